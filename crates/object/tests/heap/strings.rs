//! Strings, against `str`.

use bpvm_object::Str;
use fastrand::Rng;

use crate::heap_of;

#[test]
fn positions_count_characters_in_any_order_of_asking() {
    let (mut random, heap) = (Rng::with_seed(0), heap_of(""));
    for alphabet in [&['a', '\0'][..], &['é'], &['a', 'é', '語', '😀']] {
        for count in [0, 1, 2, 7, 8, 9, 63, 64, 65, 1000] {
            let model: String = (0..count).map(|_| alphabet[random.usize(0..alphabet.len())]).collect();
            let text = Str::new(&heap, &model).unwrap();
            assert_eq!((text.as_str(), text.char_count()), (model.as_str(), count));

            let starts: Vec<usize> = model.char_indices().map(|(byte, _)| byte).chain([model.len()]).collect();
            let mut shuffled: Vec<usize> = (0..count + 3).collect();
            random.shuffle(&mut shuffled);
            for position in (0..=count).chain((0..=count).rev()).chain(shuffled).chain([usize::MAX]) {
                assert_eq!(text.byte_of_char(position), starts.get(position).copied(), "{position} in {model}");
            }
        }
    }
}

#[test]
fn strings_are_compared_by_their_text() {
    let heap = heap_of("");
    let texts = ["", "a", "b", "é", "ab", "a longer text", "a longer test"];
    for (a, b) in texts.iter().flat_map(|a| texts.iter().map(move |b| (a, b))) {
        assert_eq!(heap.string(a).unwrap().is_identical(&heap.string(b).unwrap()), Ok(a == b), "{a} and {b}");
    }
}

#[test]
fn the_empty_string_takes_no_room() {
    let heap = heap_of("");
    let before = heap.bytes_in_use();
    assert!(heap.string("").unwrap().is_blank());
    assert_eq!(heap.bytes_in_use(), before);
}
