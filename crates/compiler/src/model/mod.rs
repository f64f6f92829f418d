//! What a checked program means: tables of declarations, native and script alike, which refer to each other by id.
//! A program with errors has a model too, with [`Ty::ERROR`] and missing values where the mistakes are.

mod members;
mod values;

use std::ops::{Index, IndexMut, Range};

use bpvm_bytecode::{Annotations, Constant, DefaultOverride, FoldRule, Name, Origin, PropertyFlags, Span, Symbol};
use hashbrown::HashMap;

use crate::tree::Body;
use crate::types::{Ty, Types};

macro_rules! tables {
    ($($table:ident[$id:ident in $ids:ident]: $entry:ty,)*) => {$(
        #[doc = concat!("A position in [`Model::", stringify!($table), "`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $id(pub u32);

        impl Model<'_> {
            pub fn $ids(&self) -> impl DoubleEndedIterator<Item = $id> + use<> {
                (0..self.$table.len() as u32).map($id)
            }
        }

        impl<'a> Index<$id> for Model<'a> {
            type Output = $entry;

            fn index(&self, id: $id) -> &$entry {
                &self.$table[id.0 as usize]
            }
        }

        impl<'a> IndexMut<$id> for Model<'a> {
            fn index_mut(&mut self, id: $id) -> &mut $entry {
                &mut self.$table[id.0 as usize]
            }
        }
    )*};
}

tables! {
    classes[ClassId in class_ids]: Class,
    placements[PlacementId in placement_ids]: Placement,
    structs[StructId in struct_ids]: Struct,
    enums[EnumId in enum_ids]: Enum,
    interfaces[InterfaceId in interface_ids]: Interface,
    functions[FunctionId in function_ids]: Function<'a>,
    variables[VariableId in variable_ids]: Variable<'a>,
}

#[derive(Debug, Default)]
pub struct Model<'a> {
    pub types: Types<'a>,
    pub classes: Vec<Class>,
    /// Each after the one that it extends.
    pub placements: Vec<Placement>,
    pub structs: Vec<Struct>,
    pub enums: Vec<Enum>,
    pub interfaces: Vec<Interface>,
    pub functions: Vec<Function<'a>>,
    /// Globals are in the order in which they are initialized.
    pub variables: Vec<Variable<'a>>,
    /// Each class after its parent.
    pub class_order: Vec<ClassId>,
    /// Each struct after those that it holds inline.
    pub struct_order: Vec<StructId>,
    /// The top-level names: the program's, and the host's that it does not hide.
    pub names: HashMap<&'a str, Definition>,
    /// Each use of a declared name other than a local's.
    pub references: Vec<(Span, Definition)>,
    /// By span: the initializers and loop sources in `async` functions that are constant.
    pub(crate) initializers: HashMap<Span, Constant>,
    /// The members of structs, enums and interfaces.
    pub(crate) members: HashMap<(Definition, &'a str), Definition>,
    /// For each name, what it means in the classes from each position in `class_order` on. A class's descendants
    /// follow it there, so finding an inherited member is a binary search however long the chain is.
    pub(crate) class_members: HashMap<&'a str, Vec<(u32, Option<Definition>)>>,
}

/// Anything that has a name, but a local.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    pub name: Name,
    pub origin: Origin,
    pub annotations: Annotations,
}

#[derive(Debug)]
pub struct Class {
    pub head: Head,
    pub parent: Option<ClassId>,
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
    pub fields: Vec<VariableId>,
    pub methods: Vec<FunctionId>,
    /// Every field at its default.
    pub start: Option<Constant>,
}

#[derive(Debug)]
pub struct Enum {
    pub head: Head,
    pub variants: Vec<Head>,
}

#[derive(Debug)]
pub struct Interface {
    pub head: Head,
    pub methods: Vec<FunctionId>,
    /// The families of the classes that implement it, in order and apart.
    pub(crate) families: Vec<Range<u32>>,
}

#[derive(Debug)]
pub struct Function<'a> {
    pub head: Head,
    /// The class, struct or interface of a method.
    pub owner: Option<Definition>,
    /// The type of `self`.
    pub receiver: Option<Ty>,
    pub parameters: Vec<Parameter<'a>>,
    /// [`Ty::VOID`] if there is none.
    pub result: Ty,
    pub is_mut: bool,
    pub is_private: bool,
    pub is_overridable: bool,
    pub is_test: bool,
    pub is_async: bool,
    pub body: Option<Body<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter<'a> {
    pub name: &'a str,
    pub ty: Ty,
    pub default: Option<VariableId>,
}

/// A declaration with a type and a value.
#[derive(Debug)]
pub struct Variable<'a> {
    pub head: Head,
    pub kind: VariableKind,
    pub ty: Ty,
    /// Its value or default. A global whose initializer is not constant has a `body` instead.
    pub value: Option<Constant>,
    /// Returns the initial value of a global.
    pub body: Option<Body<'a>>,
    pub flags: PropertyFlags,
    pub getter: Option<&'a str>,
    pub setter: Option<&'a str>,
    /// If it is an event, a function with its parameters and no body.
    pub event: Option<FunctionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableKind {
    Property(ClassId),
    /// A field, and its position.
    Field(StructId, u32),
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
    /// That of a declaration which is in no source.
    pub(crate) fn unwritten(name: Name) -> Self {
        Self { name, origin: Origin::Script, annotations: Annotations::default() }
    }

    pub fn symbol(&self) -> Symbol {
        Symbol { name: self.name.clone(), origin: self.origin }
    }

    /// Where the name is declared, unless it is native.
    pub fn span(&self) -> Option<Span> {
        self.annotations.span
    }
}

impl<'a> Model<'a> {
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

    /// What kind of thing it is, with its article.
    pub fn describe(&self, definition: Definition) -> &'static str {
        match definition {
            Definition::Class(_) => "a class",
            Definition::Struct(_) => "a struct",
            Definition::Enum(_) => "an enum",
            Definition::Variant(..) => "a variant",
            Definition::Interface(_) => "an interface",
            Definition::Function(id) if self[id].owner.is_some() => "a method",
            Definition::Function(_) => "a function",
            Definition::Variable(id) if self[id].event.is_some() => "an event",
            Definition::Variable(id) => match self[id].kind {
                VariableKind::Property(_) if self[id].flags.component => "a component",
                VariableKind::Property(_) => "a property",
                VariableKind::Field(..) => "a field",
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
            parent: None,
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

impl<'a> Function<'a> {
    /// A public top-level function with no body.
    pub(crate) fn new(head: Head, parameters: Vec<Parameter<'a>>, result: Ty) -> Self {
        let (owner, receiver, is_mut, is_private, is_test, is_async, body) = Default::default();
        Self {
            head,
            owner,
            receiver,
            parameters,
            result,
            is_mut,
            is_private,
            is_overridable: true,
            is_test,
            is_async,
            body,
        }
    }
}

impl Variable<'_> {
    /// Its type and value are yet to be worked out.
    pub(crate) fn new(head: Head, kind: VariableKind) -> Self {
        let (value, body, flags, getter, setter, event) = Default::default();
        Self { head, kind, ty: Ty::ERROR, value, body, flags, getter, setter, event }
    }
}
