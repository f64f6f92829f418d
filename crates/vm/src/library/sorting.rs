//! Sorting an array by what a script's function says of its elements.

use bpvm_object::{Array, Fault, Heap, Str, TypeId, Value};
use hashbrown::HashMap;

use super::{array, array_of, nothing};
use crate::exec::predicate::Predicate;
use crate::{Args, Call, Done, Error, Machine};

pub fn sort_by(mut call: Call<'_>) -> Result<Done<'_>, Error> {
    array(call.args(), 0).check_writable()?;
    let less = Predicate::new(&mut call)?;
    let order = with_positions(call.machine(), 2 * less.len, |machine| {
        // The answer is the same for every comparison, and the loop is tight enough for the question to count.
        if machine.must_check_entry() {
            merge_sort::<true>(machine, &less)
        } else {
            merge_sort::<false>(machine, &less)
        }
    })?;
    call.finish(|args| nothing(array(args, 0).assign_from(args.heap().array_in(&less.items), &order)))
}

/// The positions of the elements in order. It is a sort of our own, because the standard one may panic if a script's
/// order is not consistent.
fn merge_sort<const CHECKS: bool>(machine: &mut Machine, less: &Predicate<2>) -> Result<Vec<usize>, Error> {
    let mut order: Vec<usize> = (0..less.len).collect();
    let mut merged = Vec::with_capacity(less.len);
    for width in (0..).map(|power| 1 << power).take_while(|&width| width < less.len) {
        for runs in order.chunks(2 * width) {
            let (mut left, mut right) = runs.split_at(width.min(runs.len()));
            while let ([first, after_first @ ..], [second, after_second @ ..]) = (left, right) {
                let goes_before = less.holds::<CHECKS>(machine, [*second, *first])?;
                merged.push(if goes_before { *second } else { *first });
                (left, right) = if goes_before { (left, after_second) } else { (after_first, right) };
            }
            merged.extend(left.iter().chain(right));
        }
        std::mem::swap(&mut order, &mut merged);
        merged.clear();
    }
    Ok(order)
}

/// Does work that holds this many positions while it calls script. They can take far more memory than the array does, and
/// such calls can nest, so they count toward the heap's limit meanwhile.
fn with_positions<T>(
    machine: &mut Machine,
    count: usize,
    work: impl FnOnce(&mut Machine) -> Result<T, Error>,
) -> Result<T, Error> {
    let bytes = count.saturating_mul(size_of::<usize>());
    machine.with_room(|machine| Ok(machine.heap.check_room(bytes)?))?;
    machine.heap.count_outside(0, bytes);
    let result = work(machine);
    machine.heap.count_outside(bytes, 0);
    result
}

pub fn sorted_positions(args: Args<'_>) -> Result<Value<'_>, Error> {
    let keys = array(args, 0);
    args.heap().check_room(keys.len() * size_of::<(u64, usize)>())?;
    let text_ranks =
        if keys.element_type() == TypeId::STRING { rank_texts(args.heap(), keys)? } else { HashMap::new() };
    // A rank is a number that sorts as its key does.
    let rank = |key: Value<'_>| match key {
        Value::Int(number) => number.abs_diff(i64::MIN),
        Value::Float(number) => rank_float(number),
        Value::String(text) => text_ranks[&text.word()],
        Value::Variant(_, position) => position.into(),
        _ => unreachable!("only ints, floats, strings and variants without data have an order"),
    };
    let mut ranked: Vec<(u64, usize)> = keys.iter().map(rank).zip(0..).collect();
    // Positions break ties, so the result is stable.
    ranked.sort_unstable();
    array_of(args, ranked.into_iter().map(|(_, position)| Ok(Value::Int(position as i64))))
}

/// As in `sort`, NaN goes last and the two zeros are equal.
fn rank_float(number: f64) -> u64 {
    const SIGN: u64 = 1 << 63;
    match number {
        _ if number.is_nan() => u64::MAX,
        _ if number < 0.0 => !number.to_bits(),
        _ => number.to_bits() | SIGN,
    }
}

/// The rank of each string, by its word. One long string may be the key of many elements, and is compared as if it were
/// there once. Distinct strings can share their bytes too, and are refused if they would not fit the heap otherwise.
fn rank_texts(heap: &Heap, keys: Array<'_>) -> Result<HashMap<u64, u64>, Fault> {
    let mut texts: Vec<Str<'_>> =
        keys.iter().filter_map(|key| if let Value::String(text) = key { Some(text) } else { None }).collect();
    texts.sort_unstable_by_key(|text| text.word());
    texts.dedup_by_key(|text| text.word());
    if texts.iter().map(|text| text.len() as u64).sum::<u64>() > heap.limit() as u64 {
        return Err(Fault::TooMuchText);
    }
    texts.sort_unstable_by_key(|text| text.as_str());
    let mut ranks = HashMap::with_capacity(texts.len());
    for (equal, rank) in texts.chunk_by(|a, b| a.as_str() == b.as_str()).zip(0..) {
        ranks.extend(equal.iter().map(|text| (text.word(), rank)));
    }
    Ok(ranks)
}

pub fn rearrange(args: Args<'_>) -> Result<Value<'_>, Error> {
    let positions = array(args, 2).iter().map(|position| match position {
        Value::Int(position) => position as usize,
        _ => unreachable!("the compiler checks the types of arguments"),
    });
    nothing(array(args, 0).assign_from(array(args, 1), &Vec::from_iter(positions)))
}
