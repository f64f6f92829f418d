//! Which arrays and maps are shared. Finding out takes a pass over the heap, so it is done only if an edit asks.

use bpvm_object::{Child, ChildRole, Heap, Identity, ParkedFields, TypeId, Value};
use hashbrown::{HashMap, HashSet};

use super::Converter;

pub(crate) enum Holders {
    Uncounted,
    /// By a container's word.
    Counted(HashMap<u64, Count>),
    /// The words of the containers that a save lists apart from their holders. No other has two.
    Listed(HashSet<u64>),
    /// The heap is not within reach, so any container may be shared.
    Unknown,
    /// The heap is not within reach, but the answer matters. If it is asked for, the reload has to be prepared again.
    OutOfReach {
        was_asked: bool,
    },
}

/// The holders of one container.
#[derive(Clone, Copy, Default)]
pub(crate) struct Count {
    all: u32,
    /// Those that are data of the program's: all but the variables of closures and waiting calls, and what the host holds.
    stored: u32,
}

struct Counter<'h> {
    heap: &'h Heap,
    counts: HashMap<u64, Count>,
    /// How often each struct in an `any` has been seen. Its containers are shared from the second time on.
    visits: HashMap<Identity, u32>,
    work: Vec<(Value<'h>, bool)>,
}

impl Holders {
    pub fn listed(containers: &[Value<'_>]) -> Self {
        Self::Listed(containers.iter().filter_map(Value::container_word).collect())
    }
}

impl Converter<'_, '_> {
    /// Whether an array or map has more than one holder of any kind.
    pub(super) fn is_shared(&mut self, container: u64) -> bool {
        self.holders_of(container).all > 1
    }

    pub(super) fn is_stored_twice(&mut self, container: u64) -> bool {
        self.holders_of(container).stored > 1
    }

    fn holders_of(&mut self, container: u64) -> Count {
        let (one, several) = (Count { all: 1, stored: 1 }, Count { all: 2, stored: 2 });
        match &self.holders {
            Holders::Counted(counts) => counts.get(&container).copied().unwrap_or(one),
            Holders::Listed(shared) if !shared.contains(&container) => one,
            Holders::Listed(_) | Holders::Unknown => several,
            Holders::OutOfReach { .. } => {
                self.holders = Holders::OutOfReach { was_asked: true };
                several
            }
            Holders::Uncounted => {
                self.holders = Holders::Counted(self.count_holders());
                self.holders_of(container)
            }
        }
    }

    fn count_holders(&self) -> HashMap<u64, Count> {
        let heap = self.heap;
        let mut counter = Counter { heap, counts: HashMap::new(), visits: HashMap::new(), work: Vec::new() };
        let mut holding_properties = HashMap::new();
        for object in self.migration.objects().chain([heap.globals()]) {
            let Ok(block) = object.block() else { continue };
            let properties: &Vec<_> = holding_properties.entry(object.class().id).or_insert_with(|| {
                block.structure().stored_properties().filter(|own| counter.may_hold(own.ty)).collect()
            });
            for value in properties.iter().filter_map(|property| block.get(property).ok()) {
                counter.count(value, true);
            }
            if object.has_parked() {
                for parked in object.parked().values {
                    counter.count(parked.value, !bpvm_vm::is_task(object));
                }
            }
        }
        for container in self.migration.containers() {
            counter.count_contents(&container);
        }
        for closure in self.migration.closures() {
            let parked = closure.parked().variables.into_iter().map(|(_, value)| value);
            for variable in Value::Function(closure).children().map(|child| child.value).chain(parked) {
                counter.count(variable, false);
            }
        }
        for root in heap.roots() {
            counter.count(heap.parked_in_root(&root).unwrap_or_else(|| heap.get(&root)), false);
        }
        counter.counts
    }
}

impl<'h> Counter<'h> {
    fn may_hold(&self, ty: TypeId) -> bool {
        let info = self.heap.type_info(ty);
        info.has_containers || info.is_inline() && !info.references.is_empty()
    }

    fn count_contents(&mut self, container: &Value<'h>) {
        let parts = container.own_type().map_or_else(Vec::new, |ty| self.heap.type_info(ty).parts());
        if parts.last().is_some_and(|&element| self.may_hold(element)) {
            for child in container.children_with_parked().filter(|child| child.role != ChildRole::MapKey) {
                self.count(child.parked_or_value(), true);
            }
        }
        if let Some(original) = container.original() {
            self.count(original.container, false);
        }
    }

    /// Counts one holder of the containers in a value. It does not look inside those.
    fn count(&mut self, value: Value<'h>, is_stored: bool) {
        self.work.push((value, is_stored));
        while let Some((value, is_stored)) = self.work.pop() {
            if let Some(word) = value.container_word() {
                let count = self.counts.entry(word).or_default();
                count.all = count.all.saturating_add(1);
                count.stored = count.stored.saturating_add(is_stored.into());
            } else if let Some(ty) = value.own_type().filter(|&ty| self.may_hold(ty)) {
                // Structs that hold each other as `any` can be reached along exponentially many paths. After two, all
                // that is inside one counts as shared, so the rest are skipped.
                let (heap, parked) = (self.heap, value.parked_fields());
                let is_inline =
                    |child: Child<'_>| child.value.own_type().is_some_and(|ty| heap.type_info(ty).is_inline());
                if parked.is_some() || value.children().any(is_inline) {
                    let visits = self.visits.entry(heap.identity_of(&value)).or_default();
                    *visits = visits.saturating_add(1);
                    if *visits > 2 {
                        continue;
                    }
                }
                let is_stored = is_stored && !heap.type_info(ty).is_record();
                let parked = parked.map_or_else(Vec::new, ParkedFields::values).into_iter().map(|parked| parked.value);
                self.work.extend(value.children().map(|child| child.value).chain(parked).map(|part| (part, is_stored)));
            }
        }
    }
}
