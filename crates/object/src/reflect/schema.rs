//! The reflected form of one version of a program. It is built aside and then installed, so a failure changes nothing.

use std::rc::Rc;
use std::sync::Arc;

use bpvm_bytecode::{ConstDef, Function, HostApi, Name, Origin, Program, Symbol, Type, written_name};
use hashbrown::{HashMap, HashSet};

use super::changes::SchemaChanges;
use super::functions::{FunctionNames, Functions};
use crate::{Class, ClassId, FunctionId, Heap, NativeClass, TypeId};

/// The Rust side of a program.
#[derive(Clone, Default)]
pub struct Natives {
    pub api: HostApi,
    /// The Rust type behind each native class but `Object`.
    pub classes: HashMap<Name, NativeClass>,
    pub opaque_types: Vec<crate::OpaqueType>,
    /// By the name of each class that has any.
    pub saved_fields: HashMap<Name, Vec<crate::SavedField>>,
}

/// How a new program's declarations go on from the installed program. One that is not listed here keeps the id that its
/// name has, if it has one.
#[derive(Clone, Default)]
pub struct Continuity {
    /// The classes that are renamed, return or are new, each with the id that it takes over, if any.
    pub classes: HashMap<Symbol, Option<ClassId>>,
    /// The installed structs and enums whose values have to change. Their names get new ids.
    pub changed_types: HashSet<Symbol>,
    /// The structs and enums that have a [word for parked fields](crate::Struct::parked_word). For one that goes on, it must not change.
    pub parking: HashSet<Symbol>,
    /// The removed classes that a late `@was` has claimed, each with the class that takes its place.
    pub claimed: HashMap<ClassId, Symbol>,
    /// Whether live function values may come to name other functions. Those in a default object may be among them, though
    /// a default has to stay what its text says. So each class that has one is built again.
    pub converts_functions: bool,
}

/// The classes, types and functions of one version of a program, by name and by id.
///
/// What is behind an `Rc` or an `Arc` is shared with the next schema while that is built, unless the edit changes it.
#[derive(Default)]
pub struct Schema {
    program: Arc<Program>,
    /// By [`ClassId`]. A class that this program lacks leaves a gap.
    pub(crate) classes: Vec<Option<Rc<Class>>>,
    /// The host's classes, the program's, and then that of the globals. Parents come before their children.
    pub(super) order: Vec<ClassId>,
    pub(super) class_ids: Arc<HashMap<Symbol, ClassId>>,
    /// The name of each class that an earlier program had, and what takes its place: its parent, or the class that a
    /// late `@was` has named. Rust fields and parked values may still hold its id, so the id is used again only if that
    /// class returns.
    pub(crate) retired: HashMap<ClassId, (Symbol, ClassId)>,
    pub(super) type_ids: HashMap<Symbol, TypeId>,
    pub(super) parking: HashSet<Symbol>,
    pub(super) functions: Functions,
    pub(super) script_functions: FunctionNames,
    pub(super) native_functions: FunctionNames,
    /// Those of `script_functions` that a debugger has added, and that the program does not have.
    guest_functions: Vec<FunctionId>,
    pub(super) struct_methods: Arc<HashMap<TypeId, FunctionNames>>,
    /// By the name of the global.
    pub(super) initializers: FunctionNames,
    /// Positions in the program's list.
    pub(super) constants: Arc<HashMap<Symbol, usize>>,
    pub(crate) changes: SchemaChanges,
    pub(crate) commits: u64,
    /// A reference word, which is a root.
    pub(crate) globals: u64,
}

impl Schema {
    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// How it differs from the schema before it. For the installed one, that is what the last commit changed.
    pub fn changes(&self) -> &SchemaChanges {
        &self.changes
    }

    /// How many changes have been committed to its heap.
    pub fn commits(&self) -> u64 {
        self.commits
    }

    /// The structs and enums that have a [word for parked fields](crate::Struct::parked_word).
    pub fn parking_structs(&self) -> &HashSet<Symbol> {
        &self.parking
    }

    #[inline]
    pub fn class(&self, id: ClassId) -> &Class {
        self.get_class(id).expect("the class is part of this program")
    }

    #[inline]
    pub fn get_class(&self, id: ClassId) -> Option<&Class> {
        self.classes.get(id.index())?.as_deref()
    }

    /// Every class, parents before their children, and last the class of the globals.
    pub fn classes(&self) -> impl Iterator<Item = &Class> {
        self.order.iter().map(|&id| self.class(id))
    }

    pub fn class_id(&self, symbol: &Symbol) -> Option<ClassId> {
        self.class_ids.get(symbol).copied()
    }

    /// The name of a class of this program or an earlier one.
    pub fn class_symbol(&self, id: ClassId) -> &Symbol {
        self.get_class(id).map_or_else(|| &self.retired[&id].0, |class| &class.def.symbol)
    }

    /// The classes that earlier programs had and this one lacks, each with its name and what takes its place.
    pub fn retired_classes(&self) -> impl Iterator<Item = (ClassId, &Symbol, ClassId)> {
        self.retired.iter().map(|(id, (symbol, parent))| (*id, symbol, *parent))
    }

    /// A class, or its nearest ancestor that this program still has.
    #[inline]
    pub fn surviving(&self, mut id: ClassId) -> ClassId {
        while self.get_class(id).is_none() {
            id = self.retired.get(&id).map_or(ClassId::OBJECT, |(_, parent)| *parent);
        }
        id
    }

    /// The id of a struct or an enum.
    pub fn type_id(&self, symbol: &Symbol) -> Option<TypeId> {
        self.type_ids.get(symbol).copied()
    }

    /// The class that a name means in the root: the script's own, or else the host's.
    pub fn find_class(&self, name: &str) -> Option<ClassId> {
        let found = Symbol::readings_of_type(name).find_map(|symbol| self.class_id(&symbol));
        let found = found.or_else(|| self.class_id(&Symbol::native(name)));
        found.filter(|&class| class != self.globals_class().id)
    }

    pub fn globals_class(&self) -> &Class {
        self.class(*self.order.last().expect("a program is installed"))
    }

    /// A class, then its ancestors.
    pub fn chain(&self, class: ClassId) -> impl Iterator<Item = &Class> {
        std::iter::successors(Some(self.class(class)), |class| class.super_class().map(|parent| self.class(parent)))
    }

    /// A class, then its descendants.
    pub fn family(&self, class: ClassId) -> impl Iterator<Item = &Class> {
        let mut pending = vec![class];
        std::iter::from_fn(move || {
            pending.pop().map(|id| self.class(id)).inspect(|next| pending.extend(&next.children))
        })
    }

    /// Walks the chain to the nearest class that has a method.
    pub fn find_method(&self, class: ClassId, name: &str) -> Option<FunctionId> {
        self.chain(class).find_map(|class| class.own_function(name))
    }

    /// The nearest method that the source calls by this name. A private one may be [hidden](bpvm_bytecode::hidden_name),
    /// and the initializer of a property is none.
    pub fn find_written_method(&self, class: ClassId, name: &str) -> Option<FunctionId> {
        if name.starts_with('<') || written_name(name) != name {
            return None;
        }
        let hidden = |class: &Class| {
            let method = class.def.methods.iter().find(|method| written_name(method.name()) == name)?;
            class.own_function(method.name())
        };
        self.find_method(class, name).or_else(|| self.chain(class).find_map(hidden))
    }

    /// Whether any method has a hidden name. If none has, a method's written name is its name.
    #[inline]
    pub fn has_hidden_methods(&self) -> bool {
        self.functions.hidden > 0
    }

    /// The descendants of a class that can be created: the host's, then the program's in the order of their declarations.
    pub fn subclasses(&self, class: ClassId) -> Vec<ClassId> {
        let (ancestor, globals) = (self.class(class), self.globals_class().id);
        let native = self.classes().take_while(|it| it.def.symbol.origin == Origin::Native && it.id != globals);
        let declared = self.program.declared_classes.iter().filter_map(|it| Some(self.class(self.class_id(it)?)));
        let descendants = native.chain(declared).filter(|it| it.id != class && it.is_child_of(ancestor));
        descendants.filter(|it| !it.def.is_abstract).map(|it| it.id).collect()
    }

    pub fn find_function(&self, symbol: &Symbol) -> Option<FunctionId> {
        self.function_named(symbol.origin, &symbol.name)
    }

    /// Any function that is no member of a class or struct.
    pub fn function_named(&self, origin: Origin, name: &str) -> Option<FunctionId> {
        let names = if origin == Origin::Native { &self.native_functions } else { &self.script_functions };
        names.get(name).copied()
    }

    /// A function that needs nothing but its arguments, so that a host or a function value may name it. A closure's
    /// function is none, and nor is one that has a receiver.
    pub fn callable_named(&self, origin: Origin, name: &str) -> Option<FunctionId> {
        let is_plain = |function: &Function| function.receiver.is_none() && function.closure.is_none();
        self.function_named(origin, name).filter(|&id| is_plain(self.function(id)))
    }

    /// A property of a native class in the chain that is only its getter and its setter.
    pub fn find_accessor(&self, class: ClassId, name: &str) -> Option<&bpvm_bytecode::PropertyDef> {
        self.chain(class).flat_map(|class| &class.def.accessors).find(|accessor| &*accessor.name == name)
    }

    pub fn find_struct_method(&self, ty: TypeId, name: &Name) -> Option<FunctionId> {
        self.struct_methods.get(&ty)?.get(name).copied()
    }

    /// The code that initializes a global, unless a constant does.
    pub fn find_initializer(&self, global: &str) -> Option<FunctionId> {
        self.initializers.get(global).copied()
    }

    pub fn function(&self, id: FunctionId) -> &Arc<Function> {
        self.get_function(id).expect("the function is part of this program")
    }

    pub fn get_function(&self, id: FunctionId) -> Option<&Arc<Function>> {
        self.functions.by_id.get(id.0 as usize)
    }

    pub fn find_constant(&self, symbol: &Symbol) -> Option<&Arc<ConstDef>> {
        Some(&self.program.constants[*self.constants.get(symbol)?])
    }

    /// Every function, the host's included, in no order.
    pub fn functions(&self) -> impl Iterator<Item = (FunctionId, &Arc<Function>)> {
        self.functions.by_id.iter().map(|(id, function)| (FunctionId(id as u32), function))
    }

    /// The id of one of the program's own functions or methods, unless it initializes a global.
    pub fn id_of(&self, function: &Function) -> Option<FunctionId> {
        match function.receiver.as_ref().filter(|_| function.symbol.owner.is_some()).map(|receiver| &receiver.ty) {
            None => self.script_functions.get(function.name()).copied(),
            Some(Type::Object(class)) => self.class(self.class_id(class)?).own_function(function.name()),
            Some(Type::Struct(symbol)) => self.find_struct_method(self.type_id(symbol)?, function.name()),
            Some(_) => None,
        }
    }

    pub fn has_guest_functions(&self) -> bool {
        !self.guest_functions.is_empty()
    }

    /// The start of the schema for another program, which has the same classes and functions so far, and no types.
    pub(super) fn copy_for(&self, program: Arc<Program>) -> Self {
        Self {
            program,
            classes: self.classes.clone(),
            order: self.order.clone(),
            class_ids: self.class_ids.clone(),
            retired: self.retired.clone(),
            type_ids: HashMap::with_capacity(self.type_ids.len()),
            parking: HashSet::new(),
            functions: self.functions.clone(),
            script_functions: self.script_functions.clone(),
            guest_functions: Vec::new(),
            native_functions: self.native_functions.clone(),
            struct_methods: self.struct_methods.clone(),
            initializers: self.initializers.clone(),
            constants: self.constants.clone(),
            changes: SchemaChanges::default(),
            commits: self.commits,
            globals: self.globals,
        }
    }
}

impl Heap {
    /// Adds a function that is no member of a class or struct, unless one has its name. It must be removed before an edit.
    pub fn add_guest_function(&mut self, function: Arc<Function>) {
        let Schema { functions, script_functions, guest_functions, .. } = &mut self.schema;
        Arc::make_mut(script_functions).entry(function.name().clone()).or_insert_with(|| {
            let id = FunctionId(functions.by_id.insert(function) as u32);
            guest_functions.push(id);
            id
        });
    }

    /// No linked code may refer to them.
    pub fn remove_guest_functions(&mut self) {
        let Schema { functions, script_functions, guest_functions, .. } = &mut self.schema;
        for id in guest_functions.drain(..) {
            Arc::make_mut(script_functions).remove(functions.by_id.remove(id.0 as usize).name());
        }
    }
}
