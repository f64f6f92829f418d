//! What a checked program means: tables of declarations, native and script alike, which refer to each other by id.
//! A program with errors has a model too, with [`Ty::ERROR`] and missing values where the mistakes are.

use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

use bpvm_bytecode::{
    Annotations, Constant, DefaultOverride, FoldRule, Name, Origin, PropertyFlags, Signature, Span, Symbol, Type,
};
use hashbrown::HashMap;

use crate::tree::{Body, Literal};
use crate::types::{Ty, TyKind, Types};

macro_rules! tables {
    ($($table:ident[$id:ident]: $entry:ty,)*) => {$(
        #[doc = concat!("A position in [`Model::", stringify!($table), "`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $id(pub u32);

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
    classes[ClassId]: Class,
    placements[PlacementId]: Placement,
    structs[StructId]: Struct,
    enums[EnumId]: Enum,
    interfaces[InterfaceId]: Interface,
    functions[FunctionId]: Function<'a>,
    variables[VariableId]: Variable<'a>,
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

    /// A member of a class, inherited or not, or of a struct, enum or interface.
    pub fn member(&self, owner: Definition, name: &str) -> Option<Definition> {
        match owner {
            Definition::Class(class) => {
                let changes = self.class_members.get(name)?;
                let before = changes.partition_point(|&(position, _)| position <= self[class].family.start);
                changes[..before].last()?.1
            }
            Definition::Interface(_) => {
                let own = self.members.get(&(owner, name)).copied();
                own.or_else(|| self.member(Definition::Class(ClassId::OBJECT), name))
            }
            _ => self.members.get(&(owner, name)).copied(),
        }
    }

    /// The class, struct or interface that declares a member.
    pub fn declarer(&self, member: Definition) -> Option<Definition> {
        match member {
            Definition::Function(id) => self[id].owner,
            Definition::Variable(id) => match self[id].kind {
                VariableKind::Property(class) => Some(Definition::Class(class)),
                VariableKind::Field(structure, _) => Some(Definition::Struct(structure)),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn is_private(&self, member: Definition) -> bool {
        match member {
            Definition::Function(id) => self[id].is_private,
            Definition::Variable(id) => self[id].flags.private,
            _ => false,
        }
    }

    /// Every name that [`Model::member`] finds, in no order. This is slow.
    pub fn member_names(&self, owner: Definition) -> impl Iterator<Item = &'a str> {
        let own = self.members.keys().filter(move |(other, _)| *other == owner).map(|(_, name)| *name);
        own.chain(self.class_members.keys().copied().filter(move |name| self.member(owner, name).is_some()))
    }

    /// The declaration that holds the members of a type's values.
    pub fn owner_of(&self, ty: Ty) -> Option<Definition> {
        match self.types[ty] {
            TyKind::Object(id) => Some(Definition::Class(id)),
            TyKind::Struct(id) => Some(Definition::Struct(id)),
            TyKind::Interface(id) => Some(Definition::Interface(id)),
            _ => None,
        }
    }

    /// Whether `class` is `ancestor` or descends from it.
    pub fn descends(&self, class: ClassId, ancestor: ClassId) -> bool {
        self[ancestor].family.contains(&self[class].family.start)
    }

    pub fn implements(&self, class: ClassId, interface: InterfaceId) -> bool {
        let (families, position) = (&self[interface].families, self[class].family.start);
        families.get(families.partition_point(|family| family.end <= position)).is_some_and(|f| f.contains(&position))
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

    pub fn literal(&self, literal: Literal<'_>) -> Constant {
        match literal {
            Literal::None => Constant::None,
            Literal::Bool(value) => Constant::Bool(value),
            Literal::Int(value) => Constant::Int(value),
            Literal::Float(value) => Constant::Float(value),
            Literal::String(text) => Constant::String(text.into()),
            Literal::Variant(id, index) => self.variant(id, index).expect("a literal names a variant that exists"),
            Literal::Class(id) => Constant::Class(self[id].head.symbol()),
        }
    }

    /// An array of all an enum's variants.
    pub fn variants(&self, id: EnumId) -> Constant {
        Constant::Array((0..).map_while(|index| self.variant(id, index)).collect())
    }

    fn variant(&self, id: EnumId, index: u32) -> Option<Constant> {
        let name = self[id].variants.get(index as usize)?.name.clone();
        Some(Constant::Variant { enumeration: self[id].head.symbol(), name, index })
    }

    /// What a variable of this type holds at first. Only a type with a mistake in it has none.
    pub fn start_value(&self, ty: Ty) -> Option<Constant> {
        Some(match self.types[ty] {
            TyKind::Error | TyKind::Void => return None,
            TyKind::Bool => Constant::Bool(false),
            TyKind::Int => Constant::Int(0),
            TyKind::Float => Constant::Float(0.0),
            TyKind::String => Constant::String(Arc::default()),
            TyKind::Vec2 => Constant::Vec2([0.0; 2]),
            TyKind::Vec3 => Constant::Vec3([0.0; 3]),
            TyKind::Struct(id) => return self[id].start.clone(),
            TyKind::Enum(id) => return self.variant(id, 0),
            TyKind::Array(_) => Constant::Array(Arc::default()),
            TyKind::Map(..) => Constant::Map(Arc::default()),
            TyKind::None | TyKind::Any | TyKind::Class(_) | TyKind::Function(..) => Constant::None,
            TyKind::Object(_) | TyKind::Interface(_) => Constant::None,
        })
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

    /// The one id of a type. A type with a mistake in any part is the error type.
    pub(crate) fn intern(&mut self, kind: TyKind<'a>) -> Ty {
        if let Some(ty) = self.types.find(kind) {
            return ty;
        }
        let lower = |ty| self.types.lower(ty).clone();
        let (lowered, depth) = match kind {
            TyKind::Array(Ty::ERROR) | TyKind::Map(Ty::ERROR, _) | TyKind::Map(_, Ty::ERROR) => return Ty::ERROR,
            TyKind::Function(params, result) if result == Ty::ERROR || params.contains(&Ty::ERROR) => return Ty::ERROR,
            TyKind::Struct(id) => (Type::Struct(self[id].head.symbol()), 0),
            TyKind::Enum(id) => (Type::Enum(self[id].head.symbol()), 0),
            TyKind::Object(id) => (Type::Object(self[id].head.symbol()), 0),
            TyKind::Interface(id) => (Type::Interface(self[id].head.name.clone()), 0),
            TyKind::Class(id) => (Type::Class(self[id].head.symbol()), 0),
            TyKind::Array(element) => (Type::array(lower(element)), self.types.depth(element) + 1),
            TyKind::Map(key, value) => {
                (Type::map(lower(key), lower(value)), self.types.depth(key).max(self.types.depth(value)) + 1)
            }
            TyKind::Function(params, result) => {
                let params = params.iter().copied().map(lower).collect();
                (Type::Function(Arc::new(Signature { params, result: self.types.lower_result(result) })), 0)
            }
            _ => unreachable!("the table starts with every simple type"),
        };
        self.types.add(kind, lowered, depth)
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
