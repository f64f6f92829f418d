//! The steps of `sort_by` and `sort_by_key` that call no script. The rest is in the prelude.

use bpvm_object::{Array, Fault, Heap, Str, TypeId, Value};
use hashbrown::HashMap;

use super::{array, array_of, nothing};
use crate::{Args, Error};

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
    let mut ranked: Vec<(u64, usize)> = Vec::with_capacity(keys.len());
    keys.iter().for_each(|key| ranked.push((rank(key), ranked.len())));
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
    nothing(array(args, 0).assign_from(array(args, 1), &array(args, 2).to_positions()))
}
