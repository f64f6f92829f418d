//! The layout of an enum with data: a word that says which variant it is, then that variant's fields.
//!
//! Variants share their room. The collector has one list of a type's references, so a word that is a reference in one
//! variant is never anything else in another, and what a variant does not use is zero:
//!
//! ```text
//! enum Effect { Stun, Damage(amount: float, crit: bool), Say(text: string, times: int) }
//!
//!         0     1        2      3
//! Stun    | tag | 0      | 0    | 0    |
//! Damage  | tag | amount | crit | 0    |
//! Say     | tag | times  | 0    | text |
//! ```

use std::sync::Arc;

use bpvm_bytecode::limits::INSTANCE_BYTES;
use bpvm_bytecode::{EnumDef, PropertyDef, Symbol};

use super::changes::without_span;
use super::types::Types;
use crate::{Fault, Property, Storage, Struct, TypeId, TypeInfo, WORD};

/// The compiler limits the largest variant. Variants that cannot share their room take more, and this bounds that.
const MOST_WORDS: usize = 4 * INSTANCE_BYTES / WORD;

/// The search for a field's place looks at about this many words at most. A field that finds none goes at the end.
const SEARCH_WORDS: usize = 1 << 12;

/// The fields of each variant, with their types.
pub type VariantFields = Vec<Vec<(PropertyDef, TypeId)>>;

pub(super) struct EnumLayout {
    pub size: usize,
    pub references: Box<[u32]>,
    pub variants: Arc<[Arc<Struct>]>,
}

/// Gives each field of one variant the first place that suits it.
struct Placer<'a> {
    /// For each word of the enum so far, whether it is a reference.
    is_reference: &'a mut Vec<bool>,
    /// The words that this variant uses.
    taken: Vec<bool>,
    /// The first word that is not taken.
    first_free: usize,
    /// Where the next `bool` goes, unless that begins a word.
    next_byte: usize,
}

/// If it `parks`, it ends with a [word for parked fields](Struct::parked_word), which all variants share.
pub(super) fn lay_out(types: &Types, def: &EnumDef, fields: VariantFields, parks: bool) -> Result<EnumLayout, Fault> {
    let mut is_reference = vec![false];
    let mut placed = Vec::new();
    for fields in fields {
        let mut placer = Placer { is_reference: &mut is_reference, taken: vec![true], first_free: 1, next_byte: 0 };
        let mut properties = Vec::new();
        for (field, ty) in fields {
            let (offset, size) = (placer.place(&types[ty]), types[ty].size);
            if placer.is_reference.len() > MOST_WORDS {
                return Err(Fault::TooLarge(def.symbol.name.clone()));
            }
            properties.push(Property { def: field, ty, offset, size, storage: Storage::Script, fold: None });
        }
        placed.push(properties);
    }
    let parked_word = parks.then_some(is_reference.len());
    is_reference.extend(parks.then_some(true));

    let size = is_reference.len() * WORD;
    let variants = def.variants.iter().zip(placed).map(|(variant, properties)| {
        let symbol = Symbol::new(def.symbol.origin, format!("{}.{}", def.symbol.name, variant.name));
        Arc::new(Struct::of_variant(types, symbol, without_span(&variant.annotations), properties, size, parked_word))
    });
    let references = (0..is_reference.len() as u32).filter(|&word| is_reference[word as usize]);
    Ok(EnumLayout { size, references: references.collect(), variants: variants.collect() })
}

impl Placer<'_> {
    /// Gives the field's offset.
    fn place(&mut self, field: &TypeInfo) -> usize {
        if field.size == 1 {
            if self.next_byte.is_multiple_of(WORD) {
                self.next_byte = self.take_words(&[false]) * WORD;
            }
            self.next_byte += 1;
            return self.next_byte - 1;
        }
        let mut pattern = vec![false; field.words()];
        field.references.iter().for_each(|&word| pattern[word as usize] = true);
        self.take_words(&pattern) * WORD
    }

    /// Takes the first run of free words that has references exactly where the pattern has.
    fn take_words(&mut self, pattern: &[bool]) -> usize {
        let suits = |word: usize, is_reference: bool| {
            self.taken.get(word) != Some(&true) && self.is_reference.get(word).is_none_or(|&it| it == is_reference)
        };
        let suits_at =
            |&start: &usize| pattern.iter().zip(start..).all(|(&is_reference, word)| suits(word, is_reference));
        let mut starts = (self.first_free..).take(1 + SEARCH_WORDS / pattern.len().max(1));
        let start = starts.find(suits_at).unwrap_or(self.is_reference.len());
        let end = start + pattern.len();
        self.is_reference.resize(self.is_reference.len().max(end), false);
        self.is_reference[start..end].copy_from_slice(pattern);
        self.taken.resize(self.taken.len().max(end), false);
        self.taken[start..end].fill(true);
        while self.taken.get(self.first_free) == Some(&true) {
            self.first_free += 1;
        }
        start
    }
}
