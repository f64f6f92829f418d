//! Finds the values that move into or out of a struct or a component, as a `@was` with a path in it says.
//!
//! Each such `@was` comes down to two paths from one object, or from the globals: where the value is now, and where it was
//! before. `@was("stats.xp") var xp` gives `xp` and `stats.xp`, and `@was("owner.xp")` on a field of `stats` gives the reverse.
//!
//! Among the globals one `@was` can have several readings, since a dot may also follow a module or a type. Each reading is a
//! mark, and only one of them moves a value.

use bpvm_bytecode::{ClassDef, FieldPath, Name, Program, PropertyDef, Symbol, Type, qualified_name};
use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use indexmap::IndexMap;

use super::{Edit, Plan};

/// A value that has to move, by its paths from the object that holds it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Move {
    pub from: FieldPath,
    pub to: FieldPath,
    /// Whether this very edit brings the new place, so that it has no value of its own. If not, the `@was` has come late.
    pub is_in_time: bool,
    /// Whether the value comes from a save.
    pub is_restored: bool,
}

/// A program's declarations, by name.
struct Declarations<'p> {
    globals: IndexMap<&'p str, PropertyDef, DefaultHashBuilder>,
    classes: HashMap<&'p Symbol, &'p ClassDef>,
    structs: HashMap<&'p Symbol, &'p [PropertyDef]>,
    /// By the class or struct that declares it, and its name.
    members: HashMap<(&'p Symbol, &'p str), &'p PropertyDef>,
    /// By a class and a property: the class of the component that it places there.
    components: HashMap<(&'p Symbol, &'p str), &'p Symbol>,
    /// The names of both programs' globals.
    global_names: HashSet<&'p str>,
    /// The names of both programs' types. Whatever else comes before a dot in the name of a global is a module.
    type_names: HashSet<&'p str>,
    /// The structs with a field that has moved in, or with such a struct inline.
    marked_structs: HashSet<&'p Symbol>,
}

/// Where a value is, and where its `@was` says that it was.
struct Mark {
    now: FieldPath,
    before: FieldPath,
}

impl Plan {
    pub(super) fn find_moved_values(&mut self) {
        let (old, new) = (self.old.clone(), self.new.clone());
        if self.moved_names().is_empty() {
            return;
        }
        let (before, after) = (Declarations::of(&old, &new), Declarations::of(&new, &old));
        let kept = old.classes.iter().filter_map(|def| Some((&def.symbol, self.continued(&def.symbol)?.clone())));
        let mut scopes: Vec<_> = kept.map(|(old, new)| (Some(old), Some(new))).collect();
        scopes.push((None, None));
        for (old_class, new_class) in &scopes {
            let moves = self.moves_between(&before, *old_class, &after, new_class.as_ref());
            if !moves.is_empty() {
                self.moves.insert(new_class.as_ref().map(|class| class.name.clone()), moves.into());
            }
        }
        for (_, class) in scopes {
            let parent = class.as_ref().and_then(|class| after.classes[class].parent.as_ref());
            let inherited = parent.and_then(|parent| self.moves.get(&Some(parent.name.clone()))).cloned();
            let inherited: HashSet<&Move> = inherited.iter().flat_map(|moves| &**moves).collect();
            let name = class.map(|class| class.name.clone());
            for moved in self.moves.get(&name).cloned().unwrap_or_default().iter() {
                if moved.is_in_time && !inherited.contains(moved) {
                    self.record_at(name.as_ref(), &moved.to, Edit::Moved(FieldPath::spell(&moved.from)));
                }
            }
        }
    }

    /// A `@was` moves a value once, in the edit that brings it. The edit that takes it away moves the value back, if that also
    /// brings the old place back.
    fn moves_between(
        &self,
        old: &Declarations,
        old_class: Option<&Symbol>,
        new: &Declarations,
        new_class: Option<&Symbol>,
    ) -> Vec<Move> {
        let (old_marks, new_marks) = (old.marks(old_class), new.marks(new_class));
        if old_marks.is_empty() && new_marks.is_empty() {
            return Vec::new();
        }
        // The same edit may rename the property or global that a path begins with.
        let owners: Vec<Option<&Name>> = match new_class {
            Some(class) => new.chain(class).map(|def| Some(&def.symbol.name)).collect(),
            None => vec![None],
        };
        let as_it_was = |path: &FieldPath| with_first(path, owners.iter().find_map(|&it| self.old_name(it, &path[0])));
        let as_it_is = |path: &FieldPath| with_first(path, owners.iter().find_map(|&it| self.new_name(it, &path[0])));
        let had = |path: &FieldPath| old.has_path(old_class, path) || old.has_path(old_class, &as_it_was(path));
        let has = |path: &FieldPath| new.has_path(new_class, path) || new.has_path(new_class, &as_it_is(path));
        // A new declaration that takes over the name of a renamed one has no value of its own.
        let is_new = |path: &FieldPath| {
            let before = as_it_was(path);
            !old.has_path(old_class, &before) || as_it_is(&before) != *path
        };

        let is_restored = self.options.is_restore;
        let moved_earlier: HashSet<&FieldPath> = old_marks.iter().map(|mark| &mark.before).collect();
        let marked_earlier: HashSet<&FieldPath> = old_marks.iter().map(|mark| &mark.now).collect();
        let (mut moves, mut filled_in_time) = (Vec::new(), HashSet::new());
        for Mark { now, before } in &new_marks {
            // A name that the root gives up later becomes a reading of a `@was` that has done its work.
            let is_spent = marked_earlier.contains(now) && had(before);
            if moved_earlier.contains(before) || is_spent || filled_in_time.contains(now) {
                continue;
            }
            let is_in_time = had(before) && is_new(now);
            if is_in_time {
                filled_in_time.insert(now);
            }
            moves.push(Move { from: before.clone(), to: now.clone(), is_in_time, is_restored });
        }
        // The other readings would take a second value, which undoing the edit could not give back.
        moves.retain(|moved| moved.is_in_time || !filled_in_time.contains(&moved.to));

        let mut targets: HashSet<FieldPath> = moves.iter().map(|moved| moved.to.clone()).collect();
        let mut moved_back = HashSet::new();
        for Mark { now, before } in &old_marks {
            if !has(before) || had(before) || has(now) || moved_back.contains(now) {
                continue;
            }
            let to = if new.has_path(new_class, before) { before.clone() } else { as_it_is(before) };
            if targets.insert(to.clone()) {
                moved_back.insert(now);
                moves.push(Move { from: as_it_is(now), to, is_in_time: true, is_restored });
            }
        }
        moves
    }
}

/// A path with another first name, if there is one.
fn with_first(path: &FieldPath, first: Option<&Name>) -> FieldPath {
    first.map_or_else(|| path.clone(), |first| FieldPath::from(first.clone()).join(&path[1..]))
}

impl<'p> Declarations<'p> {
    fn of(program: &'p Program, other: &'p Program) -> Self {
        let mut marked_structs = HashSet::new();
        for def in &program.structs {
            let is_marked = |field: &PropertyDef| {
                field.annotations.moved_from().next().is_some()
                    || matches!(&field.ty, Type::Struct(inner) if marked_structs.contains(inner))
            };
            if def.fields.iter().any(is_marked) {
                marked_structs.insert(&def.symbol);
            }
        }
        let globals = program.globals.iter().map(|global| {
            let plain = PropertyDef::new(global.symbol.name.clone(), global.ty.clone(), global.start.clone());
            (&*global.symbol.name, PropertyDef { annotations: global.annotations.clone(), ..plain })
        });
        let (mut members, mut components) = (HashMap::new(), HashMap::new());
        for def in &program.classes {
            members.extend(def.properties.iter().map(|property| ((&def.symbol, &*property.name), property)));
            components.extend(def.components.iter().map(|(name, class)| ((&def.symbol, &**name), class)));
        }
        for def in &program.structs {
            members.extend(def.fields.iter().map(|field| ((&def.symbol, &*field.name), field)));
        }
        let mut type_names = HashSet::new();
        for either in [program, other] {
            type_names.extend(either.classes.iter().map(|def| &*def.symbol.name));
            type_names.extend(either.structs.iter().map(|def| &*def.symbol.name));
            type_names.extend(either.enums.iter().map(|def| &*def.symbol.name));
        }
        Self {
            type_names,
            members,
            components,
            globals: globals.collect(),
            global_names: program.globals.iter().chain(&other.globals).map(|def| &*def.symbol.name).collect(),
            classes: program.classes.iter().map(|def| (&def.symbol, &**def)).collect(),
            structs: program.structs.iter().map(|def| (&def.symbol, &*def.fields)).collect(),
            marked_structs,
        }
    }

    /// The marks of a class or of the globals. Of several that name one old place, the first counts.
    fn marks(&self, class: Option<&Symbol>) -> Vec<Mark> {
        let is_component = class.is_some_and(|class| self.is_component(class));
        let (mut marks, mut seen) = (Vec::new(), HashSet::new());
        for property in self.properties(class) {
            let now = FieldPath::from(property.name.clone());
            if class.is_none() {
                self.add_marks_of_global(property, &mut seen, &mut marks);
                continue;
            }
            let own = property.annotations.moved_from().filter(|path| !(is_component && path.in_owner().is_some()));
            marks.extend(own.map(|before| Mark { now: now.clone(), before }));
            match self.component_class(class, property) {
                Some(component) => {
                    for inner in self.properties(Some(component)) {
                        add_marks_from_owner(inner, &now, &mut marks);
                    }
                }
                None => self.add_marks_in_struct(&property.ty, &now, &mut seen, &mut marks),
            }
        }
        let mut named = HashSet::new();
        marks.retain(|mark| named.insert(mark.before.clone()));
        marks
    }

    /// Adds the marks of a global and of the fields in it, with the best reading of each `@was` first.
    fn add_marks_of_global<'t>(
        &'t self,
        global: &'t PropertyDef,
        seen: &mut HashSet<&'t Symbol>,
        marks: &mut Vec<Mark>,
    ) {
        let (now, module) = (FieldPath::from(global.name.clone()), self.module_of(&global.name));
        for path in global.annotations.moved_from() {
            // In `frost`, the compiler gives `ember.gold` also as `frost.ember.gold`. If `ember` is a module, that is not meant.
            let is_misread = module == Some(&*path[0])
                && global.annotations.was.contains(&FieldPath::spell(&path[1..]))
                && self.begins_with_global_of_module(&path[1..]);
            if !is_misread {
                let readings = self.among_globals(&path, &global.name);
                marks.extend(readings.into_iter().map(|before| Mark { now: now.clone(), before }));
            }
        }

        let mut of_fields = Vec::new();
        self.add_marks_in_struct(&global.ty, &now, seen, &mut of_fields);
        let Some(module) = module else { return marks.extend(of_fields) };
        // The `xp` of `owner.xp` is looked for as a bare name in the global's own `@was` would be.
        for Mark { now, before } in of_fields {
            let in_module = with_first(&before, Some(&qualified_name(Some(module), &before[0])));
            marks.push(Mark { now: now.clone(), before: in_module });
            if !self.is_kept_by_root(&before[0]) {
                marks.push(Mark { now, before });
            }
        }
    }

    /// The ways to read a path in the `@was` of a global as another global and fields in that. A `static var` and a global of a
    /// module have dots in their own names, so a `@was` of just such a name is a plain rename, and has no reading here.
    fn among_globals(&self, path: &[Name], marked: &str) -> Vec<FieldPath> {
        // The longest name of a global is like `frost.Wolf.count`.
        let lengths = (1..path.len().min(4)).rev();
        let readings = lengths.map(|length| FieldPath::from(FieldPath::spell(&path[..length])).join(&path[length..]));
        let (readings, whole) = (Vec::from_iter(readings), FieldPath::spell(path));
        let is_rename = *whole != *marked
            && self.global_names.contains(&*whole)
            && !readings.iter().any(|reading| self.global_names.contains(&*reading[0]));
        // After a late `@was`, neither program has the global that held the value. Only what is parked can tell which it was.
        if is_rename { Vec::new() } else { readings }
    }

    fn module_of<'n>(&self, global: &'n str) -> Option<&'n str> {
        let (first, _) = global.split_once('.')?;
        (!self.type_names.contains(first)).then_some(first)
    }

    fn begins_with_global_of_module(&self, path: &[Name]) -> bool {
        let is_global = |length: usize| self.global_names.contains(&*FieldPath::spell(&path[..length]));
        !self.type_names.contains(&*path[0]) && (2..=path.len().min(3)).any(is_global)
    }

    /// Whether the root declares a global of this name, or has renamed it.
    fn is_kept_by_root(&self, name: &Name) -> bool {
        let claims =
            |global: &PropertyDef| global.annotations.was.contains(name) && self.module_of(&global.name).is_none();
        self.globals.contains_key(&**name) || self.globals.values().any(claims)
    }

    /// A value moves into only the first place of a struct's type, so each struct is looked into once.
    fn add_marks_in_struct<'t>(
        &'t self,
        ty: &'t Type,
        path: &FieldPath,
        seen: &mut HashSet<&'t Symbol>,
        marks: &mut Vec<Mark>,
    ) {
        let Type::Struct(symbol) = ty else { return };
        if !(self.marked_structs.contains(symbol) && seen.insert(symbol)) {
            return;
        }
        for field in self.structs[symbol] {
            add_marks_from_owner(field, path, marks);
            crate::stack::recurse(|| self.add_marks_in_struct(&field.ty, &path.child(&field.name), seen, marks));
        }
    }

    /// Whether a path leads to a place, through structs and components. What Rust declares is not looked into.
    fn has_path(&self, class: Option<&Symbol>, path: &[Name]) -> bool {
        let member_of = |owner: &Symbol, name: &str| {
            let mut owners = [owner].into_iter().chain(self.chain(owner).skip(1).map(|def| &def.symbol));
            owners.find_map(|owner| self.members.get(&(owner, name)).copied())
        };
        let mut names = path.iter().map(|name| &**name);
        let mut member = names.next().and_then(|name| match class {
            Some(class) => member_of(class, name),
            None => self.globals.get(name),
        });
        let mut class = class;
        for name in names {
            let Some(outer) = member else { return false };
            class = self.component_class(class, outer);
            member = match (class, &outer.ty) {
                (Some(owner), _) | (None, Type::Struct(owner)) => member_of(owner, name),
                (None, _) => None,
            };
        }
        member.is_some()
    }

    /// The properties that scripts declare for a class, ancestors' first, or else the globals.
    fn properties(&self, class: Option<&Symbol>) -> Vec<&PropertyDef> {
        let Some(class) = class else { return self.globals.values().collect() };
        self.chain(class).collect::<Vec<_>>().into_iter().rev().flat_map(|def| &def.properties).collect()
    }

    /// The class of the component in a property, if it holds one. For a saved program it is the declared class, since a save
    /// records no other.
    fn component_class<'s>(&'s self, class: Option<&Symbol>, property: &'s PropertyDef) -> Option<&'s Symbol> {
        let declared = match &property.ty {
            Type::Object(class) if property.flags.component => class,
            _ => return None,
        };
        let placed = self.chain(class?).find_map(|def| self.components.get(&(&def.symbol, &*property.name)).copied());
        Some(placed.unwrap_or(declared))
    }

    fn is_component(&self, class: &Symbol) -> bool {
        let native_parent = self.chain(class).last().and_then(|root| root.parent.as_ref());
        native_parent == Some(&Symbol::component())
    }

    /// A class, then its ancestors that scripts declare. An edited save could make them a circle.
    fn chain(&self, class: &Symbol) -> impl Iterator<Item = &'p ClassDef> + use<'_, 'p> {
        let parent = |def: &&'p ClassDef| self.classes.get(def.parent.as_ref()?).copied();
        std::iter::successors(self.classes.get(class).copied(), parent).take(self.classes.len())
    }
}

/// Adds the marks of a member of the struct or component at `path` whose value has moved in from the owner of that.
fn add_marks_from_owner(member: &PropertyDef, path: &FieldPath, marks: &mut Vec<Mark>) {
    for old in member.annotations.moved_from() {
        if let Some(before) = old.in_owner() {
            marks.push(Mark { now: path.child(&member.name), before: before.into() });
        }
    }
}

/// The names at either end of each move that a `@was` of these programs speaks of.
pub(super) fn moved_names(old: &Program, new: &Program) -> HashSet<Name> {
    let mut names = HashSet::new();
    for program in [old, new] {
        let members =
            program.classes.iter().map(|def| &def.properties).chain(program.structs.iter().map(|def| &def.fields));
        let members = members.flatten().map(|def| (&def.name, &def.annotations));
        for (name, annotations) in members.chain(program.globals.iter().map(|def| (&def.symbol.name, &def.annotations)))
        {
            for path in annotations.moved_from() {
                names.extend(path.last().into_iter().chain([name]).cloned());
            }
        }
    }
    names
}
