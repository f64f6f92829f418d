//! What a program declares: tables of declarations, native and script alike, which refer to each other by id.
//! A program with errors has a model too, with [`Ty::ERROR`] and missing values where the mistakes are.
//!
//! It holds no body and borrows no syntax. Once it is built, only its spans change, when an edit moves the text.

mod generics;
mod members;
mod modules;
mod reads;
mod shapes;
mod spelling;
mod symbols;
mod values;

use std::iter::once;
use std::ops::{Index, IndexMut, Range};
use std::sync::{Arc, OnceLock};

use bpvm_bytecode::{
    Annotations, Constant, DefaultOverride, FoldRule, Layout, Name, Origin, PropertyFlags, Span, Symbol, SymbolKind,
};
use bpvm_grammar::ast::BinaryOp as Operator;
pub use generics::{Bindings, Bound, ParameterId, TypeParameter};
use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexMap;
pub use modules::Module;
pub(crate) use reads::{Entry, Lookup, NameHash, Reads};
pub(crate) use shapes::{Resolver, Shapes};
pub(crate) use spelling::{FormerNames, Spelled};

use crate::types::{Ty, TyList, Types};

macro_rules! tables {
    ($($table:ident[$id:ident in $ids:ident]: $entry:ty => $read:expr,)*) => {$(
        #[doc = concat!("A position in [`Model::", stringify!($table), "`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $id(pub u32);

        impl Model {
            pub fn $ids(&self) -> impl DoubleEndedIterator<Item = $id> + use<> {
                (0..self.$table.len() as u32).map($id)
            }
        }

        impl Index<$id> for Model {
            type Output = $entry;

            fn index(&self, id: $id) -> &$entry {
                let entry = &self.$table[id.0 as usize];
                self.recorder.note(&entry.head, $read(id));
                entry
            }
        }

        impl IndexMut<$id> for Model {
            fn index_mut(&mut self, id: $id) -> &mut $entry {
                &mut self.$table[id.0 as usize]
            }
        }
    )*};
}

tables! {
    classes[ClassId in class_ids]: Class => |id| Entry::Definition(Definition::Class(id)),
    placements[PlacementId in placement_ids]: Placement => Entry::Placement,
    structs[StructId in struct_ids]: Struct => |id| Entry::Definition(Definition::Struct(id)),
    enums[EnumId in enum_ids]: Enum => |id| Entry::Definition(Definition::Enum(id)),
    interfaces[InterfaceId in interface_ids]: Interface => |id| Entry::Definition(Definition::Interface(id)),
    functions[FunctionId in function_ids]: Function => |id| Entry::Definition(Definition::Function(id)),
    variables[VariableId in variable_ids]: Variable => |id| Entry::Definition(Definition::Variable(id)),
}

#[derive(Debug, Default)]
pub struct Model {
    pub types: Types,
    pub classes: Vec<Class>,
    /// Each after the one that it extends.
    pub placements: Vec<Placement>,
    pub structs: Vec<Struct>,
    pub enums: Vec<Enum>,
    pub interfaces: Vec<Interface>,
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    pub type_parameters: Vec<TypeParameter>,
    /// In the order in which they are initialized.
    pub globals: Vec<VariableId>,
    /// Each class after its parent.
    pub class_order: Vec<ClassId>,
    /// Each struct after those that it holds inline.
    pub struct_order: Vec<StructId>,
    /// The top-level names: the program's, and those of the host and the prelude that it does not hide. Those in
    /// modules are qualified.
    pub(crate) names: HashMap<Name, Definition>,
    pub(crate) modules: modules::Modules,
    pub(crate) prelude: PreludeNames,
    /// The members of structs, enums and interfaces.
    pub(crate) members: HashMap<Definition, HashMap<Name, Definition>>,
    /// For each name, what it means in the classes from each position in `class_order` on. A class's descendants
    /// follow it there, so finding an inherited member is a binary search however long the chain is.
    pub(crate) class_members: HashMap<Name, Vec<(u32, Option<Definition>)>>,
    pub(crate) contents: HashMap<Holder, Arc<Contents>>,
    /// The class whose instances live in the world, if the host has one.
    pub(crate) actor_root: Option<ClassId>,
    /// `Component`, if the host has it.
    pub(crate) component_root: Option<ClassId>,
    /// The class of what the host's `async fn`s give, if it has any.
    pub(crate) promise_class: Option<ClassId>,
    /// `Component<T>`, which extends that and adds nothing but the type of its `owner`.
    pub(crate) typed_component: Option<ClassId>,
    pub(crate) input: InputScope,
    pub(crate) tables: crate::table::Tables,
    recorder: reads::Recorder,
}

/// What the loaded files of the prelude declare, hidden or not.
#[derive(Debug, Default)]
pub(crate) struct PreludeNames {
    pub names: HashMap<Name, Definition>,
    /// Every top-level function of a name. They are told apart by their first parameter.
    pub functions: HashMap<Name, Vec<FunctionId>>,
    /// Likewise for the methods of arrays, vectors and other built-in types.
    pub methods: HashMap<Name, Vec<FunctionId>>,
}

/// The components and unfolded properties of a holder, inherited or not. Holders that change none share their parent's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Contents {
    pub components: IndexMap<VariableId, PlacementId, DefaultHashBuilder>,
    pub unfolded: HashMap<VariableId, FoldRule>,
    /// The components in its whole tree, and the levels of that tree.
    pub count: usize,
    pub levels: usize,
}

/// Which version of a global is in sight in an input of the REPL.
#[derive(Debug, Default)]
pub(crate) struct InputScope {
    /// The input's statements, initializers and last expression, in order.
    pub code: Vec<Span>,
    /// For each name that the input declares as a global, its versions, each with the offset where it comes in sight.
    pub versions: HashMap<Name, Vec<(u32, VariableId)>>,
}

/// Anything that has a name, but a local.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Definition {
    Class(ClassId),
    Struct(StructId),
    Enum(EnumId),
    Variant(EnumId, u32),
    Interface(InterfaceId),
    Function(FunctionId),
    Variable(VariableId),
}

/// What every declaration has.
#[derive(Clone, Debug)]
pub struct Head {
    /// That of a top-level declaration is qualified, as in `frost.Idle`.
    pub name: Name,
    /// The module of a top-level declaration, unless it is in the root.
    pub module: Option<Name>,
    /// Whether it is a top-level declaration that only its own module can name, or else only the root.
    pub is_module_private: bool,
    pub origin: Origin,
    pub annotations: Annotations,
    /// Unless it has been [given](Self::with_symbol), it is made from the name when it is first needed.
    symbol: OnceLock<Symbol>,
    /// For a private member whose name a descendant uses again, [what bytecode calls it](bpvm_bytecode::hidden_name).
    pub(crate) hidden_name: Option<Name>,
    last_read: reads::Mark,
}

#[derive(Debug)]
pub struct Class {
    pub head: Head,
    pub generics: Vec<ParameterId>,
    pub parent: Option<ClassId>,
    /// The type arguments after `extends`.
    pub parent_arguments: TyList,
    pub is_abstract: bool,
    /// See [`bpvm_bytecode::ClassDef::is_opaque`].
    pub is_opaque: bool,
    /// Whether it or an ancestor has type parameters.
    pub(crate) has_generic_chain: bool,
    pub interfaces: Vec<InterfaceId>,
    pub properties: Vec<VariableId>,
    pub methods: Vec<FunctionId>,
    pub settings: Settings,
    /// Its own and its descendants' positions in [`Model::class_order`].
    pub(crate) family: Range<u32>,
    /// A parent or interface in its chain was refused, so it may have members and ancestors that are not known.
    pub(crate) is_incomplete: bool,
    pub(crate) size: usize,
}

/// The class that is generated for a component where it is placed or changed, such as `Hero.walk`. It is not a type.
#[derive(Debug)]
pub struct Placement {
    pub head: Head,
    /// The class that the source names.
    pub class: ClassId,
    /// That with its type arguments. Only those of a component's first declaration can mention type parameters.
    pub ty: Ty,
    /// What it is placed in, and where.
    pub outer: Holder,
    pub property: VariableId,
    pub parent: Holder,
    pub settings: Settings,
}

/// Anything that has settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    Class(ClassId),
    Placement(PlacementId),
}

/// What a class or a placement changes of all that it inherits.
#[derive(Debug, Default)]
pub struct Settings {
    pub defaults: Vec<DefaultOverride>,
    pub unfolded: Vec<(VariableId, FoldRule)>,
    pub components: Vec<(VariableId, PlacementId)>,
    /// Its generated `update_pins`, if the inherited one will not do.
    pub update_pins: Option<FunctionId>,
}

#[derive(Debug)]
pub struct Struct {
    pub head: Head,
    pub generics: Vec<ParameterId>,
    pub fields: Vec<VariableId>,
    pub methods: Vec<FunctionId>,
    /// The methods that are marked `@operator`. Prefix `-` is a subtraction that has no parameter.
    pub operators: Vec<(Operator, FunctionId)>,
    /// Every field at its default.
    pub start: Option<Constant>,
    /// There is none if it holds itself, or is too large.
    pub(crate) layout: Option<InlineFacts>,
}

/// What follows from all that a type holds inline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct InlineFacts {
    pub layout: Layout,
    /// How many structs lie one inside another in it.
    pub depth: usize,
    /// Whether it can be a map's key, or a field of one.
    pub can_be_in_key: bool,
}

#[derive(Debug)]
pub struct Enum {
    pub head: Head,
    pub generics: Vec<ParameterId>,
    pub variants: Vec<Head>,
    /// Those of each variant.
    pub fields: Vec<Vec<VariableId>>,
    pub methods: Vec<FunctionId>,
    pub has_data: bool,
    /// For one with data, these are as a struct's.
    pub(crate) start: Option<Constant>,
    pub(crate) layout: Option<InlineFacts>,
}

#[derive(Debug)]
pub struct Interface {
    pub head: Head,
    pub methods: Vec<FunctionId>,
    /// The families of the classes that implement it, in order and apart.
    pub(crate) families: Vec<Range<u32>>,
}

#[derive(Debug)]
pub struct Function {
    pub head: Head,
    /// The class, struct, enum or interface of a method or a `static fn`.
    pub owner: Option<Definition>,
    /// The type parameters of its owner, then its own.
    pub generics: Vec<ParameterId>,
    /// The type of `self`.
    pub receiver: Option<Ty>,
    pub parameters: Vec<Parameter>,
    /// [`Ty::VOID`] if there is none.
    pub result: Ty,
    pub is_mut: bool,
    pub is_private: bool,
    pub is_overridable: bool,
    pub is_test: bool,
    pub is_async: bool,
    pub is_abstract: bool,
    pub is_override: bool,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Name,
    /// Where it is declared, unless it is native.
    pub span: Option<Span>,
    pub ty: Ty,
    pub default: Option<VariableId>,
}

/// A declaration with a type and a value.
#[derive(Clone, Debug)]
pub struct Variable {
    pub head: Head,
    pub kind: VariableKind,
    pub ty: Ty,
    /// Its value or default. A global whose initializer is not constant has none.
    pub value: Option<Constant>,
    pub flags: PropertyFlags,
    pub getter: Option<Name>,
    pub setter: Option<Name>,
    /// If it is an event, a function with its parameters and no body.
    pub event: Option<FunctionId>,
    /// The type that a `static var` or a `const` is a member of.
    pub static_owner: Option<Definition>,
    /// For a property whose first value is not constant, the generated method that stores it.
    pub initializer: Option<FunctionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableKind {
    Property(ClassId),
    /// A field, and its position.
    Field(StructId, u32),
    /// A field of the variant at a position.
    VariantField(EnumId, u32),
    Global {
        mutable: bool,
    },
    Const {
        /// It holds an array or a map, so there is one read-only copy of it.
        shared: bool,
    },
    ParameterDefault,
}

impl ClassId {
    pub const OBJECT: ClassId = ClassId(0);
    pub const TASK: ClassId = ClassId(1);
}

impl Head {
    pub(crate) fn new(name: Name, origin: Origin, annotations: Annotations) -> Self {
        Self {
            name,
            module: None,
            is_module_private: false,
            origin,
            annotations,
            symbol: OnceLock::new(),
            hidden_name: None,
            last_read: reads::Mark::default(),
        }
    }

    /// That of a declaration whose name is at `span`.
    pub(crate) fn written(name: &str, span: Span) -> Self {
        Self::new(name.into(), Origin::Script, Annotations { span: Some(span), ..Annotations::default() })
    }

    /// That of a declaration which is in no source.
    pub(crate) fn unwritten(name: Name) -> Self {
        Self::new(name, Origin::Script, Annotations::default())
    }

    /// For a declaration that is not known by its name alone: a placement, a constant in a body, or an item of the REPL.
    pub(crate) fn with_symbol(self, symbol: Symbol) -> Self {
        Self { symbol: symbol.into(), ..self }
    }

    /// That of a function which is made from an input of the REPL.
    pub(crate) fn of_input(symbol: &Symbol) -> Self {
        Self::unwritten(symbol.name.clone()).with_symbol(symbol.clone())
    }

    /// The symbol of anything but a member, which does not know its owner.
    pub fn symbol(&self) -> Symbol {
        self.symbol.get_or_init(|| Symbol::new(self.origin, self.name.clone())).clone()
    }

    /// The symbol of a method of this declaration.
    pub(crate) fn method_symbol(&self, method: &Head) -> Symbol {
        self.symbol().child(SymbolKind::Declared, method.member_name())
    }

    /// Its name as its declaration has it, with no module.
    pub fn bare_name(&self) -> &str {
        &self.name[self.module.as_ref().map_or(0, |module| module.len() + 1)..]
    }

    /// Whether the code of a module, or else of the root, can name this top-level declaration.
    pub(crate) fn is_visible_in(&self, module: Option<&str>) -> bool {
        !self.is_module_private || self.module.as_deref() == module
    }

    /// What bytecode calls a member.
    pub fn member_name(&self) -> Name {
        self.hidden_name.as_ref().unwrap_or(&self.name).clone()
    }

    pub fn is_prelude(&self) -> bool {
        self.annotations.is_prelude()
    }

    /// Where the name is declared, unless it is native.
    pub fn span(&self) -> Option<Span> {
        self.annotations.span
    }
}

impl Model {
    pub fn head(&self, definition: Definition) -> &Head {
        match definition {
            Definition::Class(id) => &self[id].head,
            Definition::Struct(id) => &self[id].head,
            Definition::Enum(id) => &self[id].head,
            Definition::Variant(id, index) => &self[id].variants[index as usize],
            Definition::Interface(id) => &self[id].head,
            Definition::Function(id) => &self[id].head,
            Definition::Variable(id) => &self[id].head,
        }
    }

    /// All but the variants. Owners come before their members.
    pub(crate) fn definitions(&self) -> impl Iterator<Item = Definition> + use<> {
        (self.class_ids().map(Definition::Class))
            .chain(self.struct_ids().map(Definition::Struct))
            .chain(self.enum_ids().map(Definition::Enum))
            .chain(self.interface_ids().map(Definition::Interface))
            .chain(self.function_ids().map(Definition::Function))
            .chain(self.variable_ids().map(Definition::Variable))
    }

    /// What kind of thing it is, with its article.
    pub fn describe(&self, definition: Definition) -> &'static str {
        match definition {
            Definition::Class(_) => "a class",
            Definition::Struct(_) => "a struct",
            Definition::Enum(_) => "an enum",
            Definition::Variant(..) => "a variant",
            Definition::Interface(_) => "an interface",
            Definition::Function(id) if self[id].receiver.is_some() => "a method",
            Definition::Function(_) => "a function",
            Definition::Variable(id) if self[id].event.is_some() => "an event",
            Definition::Variable(id) => match self[id].kind {
                VariableKind::Property(_) if self[id].flags.component => "a component",
                VariableKind::Property(_) => "a property",
                VariableKind::Field(..) | VariableKind::VariantField(..) => "a field",
                VariableKind::Global { .. } if self[id].static_owner.is_some() => "a `static var`",
                VariableKind::Global { .. } => "a global",
                VariableKind::Const { .. } => "a constant",
                VariableKind::ParameterDefault => "a parameter",
            },
        }
    }

    pub fn settings(&self, holder: Holder) -> &Settings {
        match holder {
            Holder::Class(id) => &self[id].settings,
            Holder::Placement(id) => &self[id].settings,
        }
    }

    /// The class whose members a holder has.
    pub fn class_of(&self, holder: Holder) -> ClassId {
        match holder {
            Holder::Class(id) => id,
            Holder::Placement(id) => self[id].class,
        }
    }

    pub fn holder_head(&self, holder: Holder) -> &Head {
        match holder {
            Holder::Class(id) => &self[id].head,
            Holder::Placement(id) => &self[id].head,
        }
    }

    pub fn parent_of(&self, holder: Holder) -> Option<Holder> {
        match holder {
            Holder::Class(id) => self[id].parent.map(Holder::Class),
            Holder::Placement(id) => Some(self[id].parent),
        }
    }

    /// There are none for a class that is in a cycle of components.
    pub(crate) fn contents_of(&self, holder: Holder) -> Option<&Contents> {
        // They count as a part of the holder, so that has to be read.
        self.holder_head(holder);
        self.contents.get(&holder).map(|contents| &**contents)
    }

    /// Every span in the model.
    pub(crate) fn spans_mut(&mut self) -> impl Iterator<Item = &mut Span> {
        let heads = (self.classes.iter_mut().map(|it| &mut it.head))
            .chain(self.placements.iter_mut().map(|it| &mut it.head))
            .chain(self.structs.iter_mut().map(|it| &mut it.head))
            .chain(self.enums.iter_mut().flat_map(|it| once(&mut it.head).chain(&mut it.variants)))
            .chain(self.interfaces.iter_mut().map(|it| &mut it.head))
            .chain(self.type_parameters.iter_mut().map(|it| &mut it.head))
            .chain(self.variables.iter_mut().map(|it| &mut it.head));
        let functions = self.functions.iter_mut().flat_map(|it| {
            once(&mut it.head.annotations.span).chain(it.parameters.iter_mut().map(|parameter| &mut parameter.span))
        });
        heads.map(|head| &mut head.annotations.span).chain(functions).flatten().chain(self.modules.spans_mut())
    }

    pub(crate) fn head_mut(&mut self, definition: Definition) -> &mut Head {
        match definition {
            Definition::Class(id) => &mut self[id].head,
            Definition::Struct(id) => &mut self[id].head,
            Definition::Enum(id) => &mut self[id].head,
            Definition::Variant(id, index) => &mut self[id].variants[index as usize],
            Definition::Interface(id) => &mut self[id].head,
            Definition::Function(id) => &mut self[id].head,
            Definition::Variable(id) => &mut self[id].head,
        }
    }

    pub(crate) fn settings_mut(&mut self, holder: Holder) -> &mut Settings {
        match holder {
            Holder::Class(id) => &mut self[id].settings,
            Holder::Placement(id) => &mut self[id].settings,
        }
    }
}

impl Class {
    pub(crate) fn new(head: Head) -> Self {
        let (interfaces, properties, methods, settings) = Default::default();
        Self {
            head,
            generics: Vec::new(),
            parent: None,
            parent_arguments: TyList::EMPTY,
            is_abstract: false,
            is_opaque: false,
            has_generic_chain: false,
            interfaces,
            properties,
            methods,
            settings,
            family: 0..0,
            is_incomplete: false,
            size: 0,
        }
    }
}

impl Struct {
    pub(crate) fn new(head: Head) -> Self {
        let (generics, fields, methods, operators, start, layout) = Default::default();
        Self { head, generics, fields, methods, operators, start, layout }
    }
}

impl Enum {
    pub(crate) fn new(head: Head) -> Self {
        let (generics, variants, fields, methods, has_data, start, layout) = Default::default();
        Self { head, generics, variants, fields, methods, has_data, start, layout }
    }
}

impl Function {
    /// Whether it is a native `async fn`, which bytecode [calls differently](bpvm_bytecode::Function::promised).
    pub fn gives_promise(&self) -> bool {
        self.is_async && self.head.origin == Origin::Native
    }

    /// A public top-level function with no body.
    pub(crate) fn new(head: Head, parameters: Vec<Parameter>, result: Ty) -> Self {
        Self {
            head,
            owner: None,
            generics: Vec::new(),
            receiver: None,
            parameters,
            result,
            is_mut: false,
            is_private: false,
            is_overridable: true,
            is_test: false,
            is_async: false,
            is_abstract: false,
            is_override: false,
        }
    }
}

impl Variable {
    /// Its type and value are yet to be worked out.
    pub(crate) fn new(head: Head, kind: VariableKind) -> Self {
        let (value, flags, getter, setter, event, static_owner, initializer) = Default::default();
        Self { head, kind, ty: Ty::ERROR, value, flags, getter, setter, event, static_owner, initializer }
    }

    /// The function that a global's initializer is the body of.
    pub(crate) fn initializing_function(&self) -> Function {
        Function::new(self.head.clone(), Vec::new(), self.ty)
    }
}
