//! The reflected form of one version of a program. It is built aside and then installed, so a failure changes nothing.
//!
//! Every type and class first gets an id, as a skeleton, and only then a layout. That lets declarations be circular.
//! The globals are the properties of one more class, with one instance, so what works on properties works on them.

use std::sync::Arc;

use bpvm_bytecode::{
    ClassDef, ConstDef, Function, HostApi, Initializer, Name, Origin, Program, PropertyDef, Signature, Symbol, Type,
    hooks,
};
use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use indexmap::IndexMap;

use super::types::Types;
use crate::{Class, ClassId, FoldTable, FunctionId, Kind, NativeClass, Struct, TypeId};

/// The Rust side of a program.
#[derive(Clone, Default)]
pub struct Natives {
    pub api: HostApi,
    /// The Rust type behind each native class but `Object`.
    pub classes: HashMap<Name, NativeClass>,
}

/// Which of a new program's declarations go on from the installed program. Native ones always do.
#[derive(Clone, Default)]
pub struct Continuity {
    pub classes: HashMap<Symbol, ClassId>,
    /// Structs and enums whose values need no change.
    pub types: HashMap<Symbol, TypeId>,
    /// The structs that have a [word for parked fields](Struct::parked_word). For one that goes on, it must not change.
    pub parking: HashSet<Symbol>,
    /// The removed classes that a late `@was` has claimed, each with the class that takes its place.
    pub claimed: HashMap<ClassId, Symbol>,
}

#[derive(Default)]
pub struct Schema {
    program: Arc<Program>,
    /// By [`ClassId`]. A class that this program lacks leaves a gap.
    pub(crate) classes: Vec<Option<Box<Class>>>,
    /// Parents before their children.
    order: Vec<ClassId>,
    class_ids: HashMap<Symbol, ClassId>,
    /// The name of each class that an earlier program had, and what takes its place: its parent, or the class that a
    /// late `@was` has named. Rust fields and parked values may still hold its id, so only a class of that name ever gets
    /// the id again.
    pub(crate) retired: HashMap<ClassId, (Symbol, ClassId)>,
    type_ids: HashMap<Symbol, TypeId>,
    functions: Vec<Arc<Function>>,
    top_level: HashMap<Symbol, FunctionId>,
    struct_methods: HashMap<(TypeId, Name), FunctionId>,
    initializers: HashMap<Name, FunctionId>,
    /// Positions in the program's list.
    constants: HashMap<Name, usize>,
    /// A reference word, which is a root.
    pub(crate) globals: u64,
}

impl Schema {
    pub fn program(&self) -> &Arc<Program> {
        &self.program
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

    /// The classes that earlier programs had and this one lacks, each with its name and its last parent.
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

    /// The class that a name means in source: the script's own, or else the host's.
    pub fn find_class(&self, name: &str) -> Option<ClassId> {
        let found = self.class_id(&Symbol::script(name)).or_else(|| self.class_id(&Symbol::native(name)));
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

    pub fn find_function(&self, symbol: &Symbol) -> Option<FunctionId> {
        self.top_level.get(symbol).copied()
    }

    pub fn find_struct_method(&self, ty: TypeId, name: &Name) -> Option<FunctionId> {
        self.struct_methods.get(&(ty, name.clone())).copied()
    }

    /// The code that initializes a global, unless a constant does.
    pub fn find_initializer(&self, global: &str) -> Option<FunctionId> {
        self.initializers.get(global).copied()
    }

    pub fn function(&self, id: FunctionId) -> &Arc<Function> {
        &self.functions[id.0 as usize]
    }

    pub fn get_function(&self, id: FunctionId) -> Option<&Arc<Function>> {
        self.functions.get(id.0 as usize)
    }

    pub fn find_constant(&self, name: &str) -> Option<&Arc<ConstDef>> {
        Some(&self.program.constants[*self.constants.get(name)?])
    }

    pub fn function_count(&self) -> usize {
        self.functions.len()
    }

    pub(crate) fn resolve(&self, types: &mut Types, ty: &Type) -> TypeId {
        let kind = match ty {
            Type::Bool => return TypeId::BOOL,
            Type::Int => return TypeId::INT,
            Type::Float => return TypeId::FLOAT,
            Type::String => return TypeId::STRING,
            Type::Any => return TypeId::ANY,
            Type::Vec2 => return TypeId::VEC2,
            Type::Vec3 => return TypeId::VEC3,
            Type::Struct(symbol) | Type::Enum(symbol) => return self.type_ids[symbol],
            Type::Object(symbol) => Kind::Object(self.class_ids[symbol]),
            Type::Interface(name) => Kind::Interface(name.clone()),
            Type::Class(symbol) => Kind::Class(self.class_ids[symbol]),
            Type::Array(element) => Kind::Array(self.resolve(types, element)),
            Type::Map(key, value) => Kind::Map(self.resolve(types, key), self.resolve(types, value)),
            Type::Function(signature) => Kind::Function(
                signature.params.iter().map(|param| self.resolve(types, param)).collect(),
                signature.result.as_ref().map(|result| self.resolve(types, result)),
            ),
        };
        types.intern(kind)
    }

    pub(crate) fn describe(&self, types: &Types, ty: TypeId) -> Type {
        let describe = |ty: &TypeId| self.describe(types, *ty);
        let class = |id: &ClassId| self.class_symbol(*id).clone();
        match &types[ty].kind {
            Kind::Bool => Type::Bool,
            Kind::Int => Type::Int,
            Kind::Float => Type::Float,
            Kind::String => Type::String,
            Kind::Any => Type::Any,
            Kind::Struct if ty == TypeId::VEC2 => Type::Vec2,
            Kind::Struct if ty == TypeId::VEC3 => Type::Vec3,
            Kind::Struct => Type::Struct(types[ty].structure().symbol.clone()),
            Kind::Enum => Type::Enum(types[ty].enumeration().symbol.clone()),
            Kind::Object(id) => Type::Object(class(id)),
            Kind::Interface(name) => Type::Interface(name.clone()),
            Kind::Class(id) => Type::Class(class(id)),
            Kind::Array(element) => Type::array(describe(element)),
            Kind::Map(key, value) => Type::map(describe(key), describe(value)),
            Kind::Function(params, result) => Type::Function(Arc::new(Signature {
                params: params.iter().map(describe).collect(),
                result: result.as_ref().map(describe),
            })),
        }
    }

    pub(crate) fn build(
        types: &mut Types,
        installed: &Schema,
        natives: &Natives,
        program: Arc<Program>,
        kept: Continuity,
    ) -> Self {
        let api = &natives.api;
        let globals = Arc::new(globals_class(&program));
        let classes = || api.classes.iter().chain(&program.classes).chain([&globals]);
        let enums = || api.enums.iter().chain(&program.enums);
        let structs = || api.structs.iter().chain(&program.structs);

        let mut schema = Self { program: program.clone(), ..Self::default() };
        schema.constants = program.constants.iter().map(|def| def.name.clone()).zip(0..).collect();
        schema.classes.resize_with(installed.classes.len(), || None);
        for symbol in classes().map(|def| &def.symbol) {
            let id = continued(symbol, &installed.class_ids, &kept.classes).unwrap_or_else(|| {
                schema.classes.push(None);
                ClassId::from_index(schema.classes.len() - 1)
            });
            schema.class_ids.insert(symbol.clone(), id);
        }
        let skeletons =
            enums().map(|def| (&def.symbol, Kind::Enum)).chain(structs().map(|def| (&def.symbol, Kind::Struct)));
        for (symbol, kind) in skeletons {
            let id = continued(symbol, &installed.type_ids, &kept.types).unwrap_or_else(|| types.declare(kind));
            schema.type_ids.insert(symbol.clone(), id);
        }

        for def in enums() {
            types.define_enum(schema.type_ids[&def.symbol], def.clone());
        }
        for def in structs() {
            let (id, fields) = (schema.type_ids[&def.symbol], schema.typed(types, &def.fields));
            let structure = Struct::of_fields(types, def.symbol.clone(), def.annotations.clone(), fields);
            let parks = kept.parking.contains(&def.symbol);
            types.define_struct(id, if parks { structure.with_parked_word() } else { structure });
            for method in &def.methods {
                let function = schema.add_function(method);
                schema.struct_methods.insert((id, method.name.clone()), function);
            }
        }
        for def in classes() {
            let native = natives.classes.get(&def.symbol.name).filter(|_| def.symbol.origin == Origin::Native);
            schema.add_class(types, def, native);
        }
        for (origin, functions) in [(Origin::Native, &api.functions), (Origin::Script, &program.functions)] {
            for function in functions {
                let id = schema.add_function(function);
                schema.top_level.insert(Symbol { name: function.name.clone(), origin }, id);
            }
        }
        for global in &program.globals {
            if let Initializer::Code(function) = &global.initializer {
                let id = schema.add_function(function);
                schema.initializers.insert(global.name.clone(), id);
            }
        }
        let removed =
            installed.classes().filter_map(|old| Some((old.id, (old.def.symbol.clone(), old.super_class()?))));
        let earlier = installed.retired.clone().into_iter().chain(removed);
        schema.retired = earlier.filter(|(id, _)| schema.get_class(*id).is_none()).collect();
        for (id, heir) in &kept.claimed {
            if let Some((_, successor)) = schema.retired.get_mut(id) {
                *successor = schema.class_ids[heir];
            }
        }
        schema
    }

    fn add_class(&mut self, types: &mut Types, def: &Arc<ClassDef>, native: Option<&NativeClass>) {
        let id = self.class_ids[&def.symbol];
        let placed: Vec<_> = def.components.iter().map(|(name, class)| (name.clone(), self.class_ids[class])).collect();
        let functions = def.methods.iter().map(|method| (method.name.clone(), self.add_function(method))).collect();
        let properties = self.typed(types, &def.properties);
        let mut parent =
            def.parent.as_ref().and_then(|parent| self.classes[self.class_ids[parent].index()].as_deref_mut());
        parent.iter_mut().for_each(|parent| parent.children.push(id));
        let parent = parent.as_deref();
        let super_struct = parent.map(|parent| parent.structure.clone());
        let (symbol, annotations) = (def.symbol.clone(), def.annotations.clone());
        let structure = Struct::lay_out(types, symbol, annotations, super_struct, native, properties, &def.unfolded);
        let mut components: IndexMap<_, _, DefaultHashBuilder> =
            parent.iter().flat_map(|parent| &parent.components).cloned().collect();
        components.extend(placed);
        let connects = def.methods.iter().any(|method| &*method.name == hooks::UPDATE_PINS && method.code.is_some());
        let class = Class {
            id,
            def: def.clone(),
            folds: FoldTable::new(types, parent.map(Class::folds), &structure),
            structure: Arc::new(structure),
            has_connections: connects || parent.is_some_and(|parent| parent.has_connections),
            components: components.into_iter().collect(),
            is_actor: def.is_actor_root || parent.is_some_and(|parent| parent.is_actor),
            dispatch: Default::default(),
            functions,
            lineage: parent.iter().flat_map(|parent| &parent.lineage).copied().chain([id]).collect(),
            interfaces: parent.iter().flat_map(|parent| &parent.interfaces).chain(&def.interfaces).cloned().collect(),
            children: Vec::new(),
            default_object: 0,
        };
        self.classes[id.index()] = Some(Box::new(class));
        self.order.push(id);
    }

    fn add_function(&mut self, function: &Arc<Function>) -> FunctionId {
        self.functions.push(function.clone());
        FunctionId(self.functions.len() as u32 - 1)
    }

    fn typed(&self, types: &mut Types, properties: &[PropertyDef]) -> Vec<(PropertyDef, TypeId)> {
        properties.iter().map(|def| (def.clone(), self.resolve(types, &def.ty))).collect()
    }
}

fn continued<Id: Copy>(symbol: &Symbol, installed: &HashMap<Symbol, Id>, kept: &HashMap<Symbol, Id>) -> Option<Id> {
    (if symbol.origin == Origin::Native { installed } else { kept }).get(symbol).copied()
}

/// A global's default is its constant initializer, or else its start value.
fn globals_class(program: &Program) -> ClassDef {
    let properties = program.globals.iter().map(|global| {
        let default = match &global.initializer {
            Initializer::Constant(value) => value,
            Initializer::Code(_) => &global.start,
        };
        let plain = PropertyDef::new(global.name.clone(), global.ty.clone(), default.clone());
        PropertyDef { flags: global.flags, annotations: global.annotations.clone(), ..plain }
    });
    ClassDef { properties: properties.collect(), ..ClassDef::new(Symbol::native("<globals>"), None) }
}
