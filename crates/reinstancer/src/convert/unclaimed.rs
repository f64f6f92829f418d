//! The values that earlier edits have parked with one holder, as a list that places can search by name and take from.

use bpvm_bytecode::Name;
use bpvm_object::ParkedValue;
use hashbrown::HashMap;

/// A list of up to this many is quicker to go through than to index.
const MOST_UNINDEXED: usize = 8;

#[derive(Default)]
pub(super) struct Unclaimed<'h> {
    /// Oldest first. One that has been taken leaves a gap.
    values: Vec<Option<ParkedValue<'h>>>,
    left: usize,
    /// The positions of the values, by each name that [`Self::find`] knows them by. A short list has none.
    index: Option<HashMap<Name, Vec<usize>>>,
}

impl<'h> Unclaimed<'h> {
    #[inline]
    pub fn new(values: Vec<ParkedValue<'h>>) -> Self {
        let index = (values.len() > MOST_UNINDEXED).then(|| {
            let mut index: HashMap<Name, Vec<usize>> = HashMap::new();
            for (position, parked) in values.iter().enumerate() {
                for name in parked.was.iter().chain(parked.key.path().first()).chain([&parked.key.spell()]) {
                    index.entry(name.clone()).or_default().push(position);
                }
            }
            index
        });
        Self { left: values.len(), values: values.into_iter().map(Some).collect(), index }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.left == 0
    }

    /// Gives, oldest first and with its position, each value that has or had one of these names or a path inside one.
    /// It may give others too.
    pub fn find<'n>(
        &self,
        names: impl IntoIterator<Item = &'n Name>,
    ) -> impl DoubleEndedIterator<Item = (usize, &ParkedValue<'h>)> {
        let (mut listed, mut all) = (Vec::new(), 0..0);
        match &self.index {
            Some(index) => listed.extend(names.into_iter().filter_map(|name| index.get(name)).flatten()),
            None => all = 0..self.values.len(),
        }
        listed.sort_unstable();
        listed.dedup();
        listed.into_iter().chain(all).filter_map(|position| Some((position, self.values[position].as_ref()?)))
    }

    pub fn take(&mut self, position: usize) -> Option<ParkedValue<'h>> {
        let value = self.values[position].take()?;
        self.left -= 1;
        Some(value)
    }

    /// Takes out those of the values that [`Self::find`] gives for a name which are wanted.
    pub fn take_all(&mut self, name: &Name, is_wanted: impl Fn(&ParkedValue<'h>) -> bool) -> Vec<ParkedValue<'h>> {
        let wanted: Vec<usize> = self.find([name]).filter(|(_, parked)| is_wanted(parked)).map(|(at, _)| at).collect();
        wanted.into_iter().filter_map(|position| self.take(position)).collect()
    }

    #[inline]
    pub fn into_values(self) -> Vec<ParkedValue<'h>> {
        self.values.into_iter().flatten().collect()
    }
}
