//! The last step of `retain`. The script's function has judged a copy of the array, and may have changed the array itself
//! meanwhile, as when it destroys an object that then takes itself out. Those changes must stand.

use std::collections::VecDeque;

use bpvm_object::{Array, Fault, TypeId, Value};
use hashbrown::HashMap;

use super::{array, nothing};
use crate::{Args, Error};

pub fn remove_rejected(args: Args<'_>) -> Result<Value<'_>, Error> {
    let (own, copy) = (array(args, 0), array(args, 1));
    if own.has_same_bytes(copy) {
        return nothing(own.retain_where(array(args, 2)));
    }
    args.heap().check_room(own.len() * size_of::<usize>())?;
    let verdicts = array(args, 2).iter().map(|verdict| matches!(verdict, Value::Bool(true)));
    let kept = kept_after_changes(args, own, copy.iter().zip(verdicts).collect())?;
    nothing(own.assign_from(own, &kept))
}

/// Finds each element among those that were judged, taking identical ones in order. One that is not there is new, and stays.
fn kept_after_changes(args: Args<'_>, own: Array<'_>, judged: Vec<(Value<'_>, bool)>) -> Result<Vec<usize>, Fault> {
    args.heap().check_room(judged.len() * size_of::<(Bits<'_>, VecDeque<bool>)>())?;
    let elements: Vec<Value<'_>> = own.iter().collect();
    let mut verdicts: HashMap<Bits<'_>, VecDeque<bool>> = HashMap::new();
    for (element, is_kept) in &judged {
        verdicts.entry(bits(element)).or_default().push_back(*is_kept);
    }
    let mut kept = Vec::new();
    for (position, element) in elements.iter().enumerate() {
        if verdicts.get_mut(&bits(element)).and_then(VecDeque::pop_front).unwrap_or(true) {
            kept.push(position);
        }
    }
    Ok(kept)
}

/// What a value is stored as. Unlike `==`, it tells equal arrays apart, and finds a NaN again.
#[derive(PartialEq, Eq, Hash)]
struct Bits<'a> {
    ty: Option<TypeId>,
    word: u64,
    fields: &'a [u64],
}

fn bits<'a>(value: &'a Value<'_>) -> Bits<'a> {
    let (word, fields): (u64, &[u64]) = match value {
        Value::None => (0, &[]),
        Value::Bool(truth) => (u64::from(*truth), &[]),
        Value::Int(number) => (number.cast_unsigned(), &[]),
        Value::Float(number) => (number.to_bits(), &[]),
        Value::String(text) => (text.word(), &[]),
        Value::Variant(_, position) => (u64::from(*position), &[]),
        Value::Struct(value) | Value::DataVariant(value) => (0, value.words()),
        Value::Object(object) => (object.word(), &[]),
        Value::Class(class) => (class.index() as u64, &[]),
        Value::Array(array) => (array.word(), &[]),
        Value::Map(map) => (map.word(), &[]),
        Value::Function(function) => (function.word(), &[]),
    };
    Bits { ty: value.own_type(), word, fields }
}
