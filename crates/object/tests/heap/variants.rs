//! Enums with data.

use std::fmt::Write;

use bpvm_object::{Fault, Heap, Map, Natives, TypeId, Value};

use crate::{MIB, bytes_kept, get, heap_of, int, program, text, type_of};

const EFFECT: &str = "
    enum Effect { Stun, Damage(amount: float, crit: bool), Say(text: string, times: int), All(effects: [Effect]) }
    var effect: Effect;";

fn variant<'h, const N: usize>(heap: &'h Heap, ty: TypeId, position: u32, fields: [Value<'h>; N]) -> Value<'h> {
    Value::DataVariant(heap.typing().new_variant(ty, position, fields).unwrap())
}

#[test]
fn variants_share_their_words_and_keep_references_apart() {
    let heap = heap_of(EFFECT);
    let info = heap.type_info(type_of(&heap, "effect"));
    let offsets = info.variants().iter().map(|it| Vec::from_iter(it.own_properties().iter().map(|field| field.offset)));
    assert_eq!(Vec::from_iter(offsets), [vec![], vec![8, 16], vec![24, 8], vec![24]]);
    assert_eq!((info.size, &*info.references), (32, &[3][..]));
}

#[test]
fn in_any_enum_no_fields_overlap_and_each_word_has_one_use() {
    const TYPES: [&str; 8] = ["bool", "int", "string", "Vec2", "Named", "string?", "bool?", "Effect"];
    let mut rng = fastrand::Rng::with_seed(16);
    let mut source = format!("{EFFECT} struct Named {{ var id = 0; var name = \"\"; var on = true; }}");
    for number in 0..40 {
        let mut fields = || Vec::from_iter((0..rng.usize(1..12)).map(|at| format!("f{at}: {}", TYPES[rng.usize(..8)])));
        let variants = Vec::from_iter((0..5).map(|at| format!("V{at}({})", fields().join(", "))));
        _ = write!(source, "enum E{number} {{ {} }} var e{number}: E{number};", variants.join(", "));
    }
    let heap = heap_of(&source);
    for info in (0..40).map(|number| heap.type_info(type_of(&heap, &format!("e{number}")))) {
        for variant in info.variants() {
            let mut is_used = Vec::from_iter((0..info.size).map(|byte| byte < 8));
            for field in variant.own_properties() {
                for (byte, is_used) in (field.offset..).zip(&mut is_used[field.offset..field.offset + field.size]) {
                    assert!(!std::mem::replace(is_used, true));
                    let in_field = heap.type_info(field.ty).references.contains(&((byte - field.offset) as u32 / 8));
                    assert_eq!(info.references.contains(&(byte as u32 / 8)), in_field);
                }
            }
        }
    }
}

#[test]
fn structs_and_enums_hold_each_other_in_any_order() {
    let heap = heap_of(
        "enum Outer { Of(middle: Middle) } struct Middle { var inner: Inner? = Inner.At(Vec2(1, 2)); }
         enum Inner { Nowhere, At(place: Vec2) } var outer: Outer;",
    );
    assert_eq!(heap.type_info(type_of(&heap, "outer")).size, 40);
    let printed = get(heap.globals(), "outer").quote(&heap).unwrap();
    assert_eq!(printed, "Outer.Of(middle: Middle(inner: Inner.At(place: (1.0, 2.0))))");
}

#[test]
fn a_variant_compares_and_is_a_key_by_its_fields() {
    let heap = heap_of("enum Key { Plain, Named(name: string), Titled(name: string) } var map: [Key: int];");
    let map = Map::new(&heap, type_of(&heap, "map")).unwrap();
    let key = |position, name| variant(&heap, map.entry_types().0, position, [heap.string(name).unwrap()]);
    map.insert(&key(1, "ada"), &Value::Int(1)).unwrap();
    map.insert(&key(2, "ada"), &Value::Int(2)).unwrap();
    map.insert(&key(1, "ada"), &Value::Int(3)).unwrap();
    assert_eq!((map.len(), int(map.get(&key(1, "ada")).unwrap().unwrap())), (2, 3));
    let others = [key(1, "ada"), key(2, "ada"), key(1, "bob")];
    assert_eq!(others.map(|other| key(1, "ada").is_identical(&other).unwrap()), [true, false, false]);
}

#[test]
fn a_variant_in_an_any_keeps_what_it_holds() {
    let mut heap = heap_of(EFFECT);
    let say = [heap.string("only here").unwrap(), Value::Int(2)];
    let root = heap.root(&variant(&heap, type_of(&heap, "effect"), 2, say)).unwrap();
    bytes_kept(&mut heap);
    assert_eq!(text(heap.get(&root).children().next().unwrap().value), "only here");
    assert_eq!(heap.verify(), Ok(()));
}

#[test]
fn a_deep_copy_shares_no_array() {
    let heap = heap_of(&format!("{EFFECT} var all = Effect.All([Effect.Stun]);"));
    let effects = heap.blank(heap.type_info(type_of(&heap, "all")).variants()[3].own_properties()[0].ty).unwrap();
    let all = variant(&heap, type_of(&heap, "all"), 3, [effects]);
    let copy = heap.deep_copy(all.clone()).unwrap();
    assert!(copy.is_identical(&all).unwrap() && !copy.is(&all));
}

#[test]
fn a_bare_position_is_no_value_of_an_enum_with_data() {
    let heap = heap_of(EFFECT);
    let ty = type_of(&heap, "effect");
    assert!([ty, TypeId::ANY].iter().all(|&place| !heap.fits(&Value::Variant(ty, 0), place)));
}

#[test]
fn variants_that_cannot_share_their_room_are_refused_at_a_limit() {
    // Each variant has half a mebibyte of strings between numbers, in a pattern that fits over no other's.
    let mut source = String::from("struct Numbers0 { var a = 0; } struct Texts0 { var a = \"\"; }");
    for level in 1..=16 {
        for name in ["Numbers", "Texts"] {
            _ = write!(source, "struct {name}{level} {{ var a: {name}{0}; var b: {name}{0}; }}", level - 1);
        }
    }
    let mixed =
        (0..10).map(|at| format!("struct Mixed{at} {{ var a = 0; var b: Texts16; var c: Texts{at}; var d = 0; }}"));
    source.extend(mixed);
    source +=
        &format!("enum Huge {{ Nothing, {} }}", String::from_iter((0..10).map(|at| format!("V{at}(a: Mixed{at}),"))));
    let installed = Heap::new(64 * MIB).install_first(&Natives::default(), program(&source));
    assert_eq!(installed, Err(Fault::TooLarge("Huge".into())));
}
