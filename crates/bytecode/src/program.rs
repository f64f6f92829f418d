//! A compiled program: its declarations, each holding only what it declares itself. Inherited members are found by
//! walking parents. Native declarations use the same descriptions, with no bytecode.

use std::sync::Arc;

use crate::{
    Awaits, Capture, ClosureDef, ClosureRole, ClosureSite, Constant, DebugInfo, FieldPath, Instr, Name, RelativeSpan,
    Signature, Sources, Span, Symbol, SymbolKind, Type, hidden_name,
};

/// Everything that a set of files declares.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    pub sources: Sources,
    /// An enum with data and a struct can each hold the other inline, though never in a circle.
    pub enums: Vec<Arc<EnumDef>>,
    /// A struct comes after every struct that it holds inline.
    pub structs: Vec<Arc<StructDef>>,
    pub interfaces: Vec<Arc<InterfaceDef>>,
    /// A class comes after its parent.
    pub classes: Vec<Arc<ClassDef>>,
    pub constants: Vec<Arc<ConstDef>>,
    /// In the order in which they are initialized.
    pub globals: Vec<Arc<GlobalDef>>,
    /// Every function that is no member of a class or struct. See [`Function`] for what they can be.
    pub functions: Vec<Arc<Function>>,
    /// For each declaration whose constant value has closures, a function that would compute that value. Nothing calls
    /// these. They say where each closure stands, so that a reload finds it again as it does any other.
    pub constant_makers: Vec<Arc<Function>>,
    /// The classes other than those of components, in the order of their declarations.
    pub declared_classes: Vec<Symbol>,
}

/// What any declaration may carry beside its meaning.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Annotations {
    /// The `///` lines, without their markers, joined by newlines.
    pub doc: Option<Arc<str>>,
    /// The pairs of `@meta`.
    pub meta: Vec<(Name, Constant)>,
    /// The names in `@was`, in order and as they are written.
    pub was: Vec<Name>,
    /// For a method of a struct, the symbol in its `@operator`.
    pub operator: Option<Name>,
    /// Where the name is declared. Native declarations have none.
    pub span: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EnumDef {
    pub symbol: Symbol,
    /// Never empty.
    pub variants: Vec<VariantDef>,
    pub annotations: Annotations,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VariantDef {
    pub name: Name,
    pub fields: Vec<PropertyDef>,
    pub annotations: Annotations,
}

/// A struct. [`LayoutBuilder`](crate::LayoutBuilder) says where its fields go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StructDef {
    pub symbol: Symbol,
    pub fields: Vec<PropertyDef>,
    pub methods: Vec<Arc<Function>>,
    pub annotations: Annotations,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InterfaceDef {
    pub symbol: Symbol,
    /// They have no code.
    pub methods: Vec<Arc<Function>>,
    pub annotations: Annotations,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassDef {
    pub symbol: Symbol,
    /// Only `Object` has none.
    pub parent: Option<Symbol>,
    /// Those that this class names itself.
    pub interfaces: Vec<Symbol>,
    pub properties: Vec<PropertyDef>,
    /// Changes to inherited defaults, applied in order.
    pub defaults: Vec<DefaultOverride>,
    /// The inherited `@fold` properties that this class makes mutable, each with the reason.
    pub unfolded: Vec<(Name, FoldRule)>,
    /// The class of each component that this class declares or changes.
    pub components: Vec<(Name, Symbol)>,
    pub methods: Vec<Arc<Function>>,
    /// It cannot be created. Its abstract methods have bodies that fail.
    pub is_abstract: bool,
    /// Set on a native class whose instances are the host's own values. Scripts cannot create, destroy or extend those, and no
    /// two of them are equal, so comparing references compares the values.
    pub is_opaque: bool,
    /// The properties of a native class that are only a getter and perhaps a setter, with nothing stored.
    pub accessors: Vec<PropertyDef>,
    /// Set on the one native class whose instances, descendants' included, live in the world.
    pub is_world_root: bool,
    /// For a native class, the bytes of its Rust parts, its ancestors' included. Script properties follow them, sized
    /// as in a [`StructDef`].
    pub native_size: usize,
    pub annotations: Annotations,
}

/// A property of a class, or a field of a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PropertyDef {
    pub name: Name,
    pub ty: Type,
    /// The written default, or else the type's start value.
    pub default: Constant,
    pub flags: PropertyFlags,
    /// The method that reads go through. The compiler emits the call; the VM makes it only for access by name.
    pub getter: Option<Name>,
    /// The method that writes go through, likewise.
    pub setter: Option<Name>,
    /// The method that computes its first value and stores it, if that is not constant. `default` is then the start value.
    pub initializer: Option<Name>,
    pub annotations: Annotations,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PropertyFlags {
    pub private: bool,
    /// Scripts cannot assign it or name it in `new`.
    pub read_only: bool,
    pub transient: bool,
    pub state: bool,
    /// Marked `@derived`, which also sets `transient` and `state`.
    pub derived: bool,
    /// It is an event, and holds an array of its handlers. Access by name does not see it.
    pub event: bool,
    /// Marked `@fold`: a constant of the class, until a descendant lists it in [`ClassDef::unfolded`].
    pub fold: bool,
    /// Marked `@pin`.
    pub pin: bool,
    /// It holds a component, whose class is in [`ClassDef::components`].
    pub component: bool,
    /// It is one of [`ClassDef::accessors`].
    pub accessor: bool,
}

/// What decided whether a class keeps a `@fold` property once or in each instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FoldRule {
    /// Mutable, because the class or an ancestor marks it `dynamic`.
    Dynamic,
    /// Constant, because it is not a `@pin`.
    NotAPin,
    /// Constant, because nothing connects the pin.
    UnconnectedPin,
    /// Mutable, because the pin is connected.
    ConnectedPin,
}

/// `default a.b.c = value;`: an inherited property, then struct or vector fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DefaultOverride {
    pub path: Vec<Name>,
    pub value: Constant,
}

/// A `const`. Uses of one that holds an array or a map load it through [`PlaceBase::Constant`](crate::PlaceBase::Constant);
/// the others are replaced by their value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConstDef {
    pub symbol: Symbol,
    pub ty: Type,
    pub value: Constant,
    pub annotations: Annotations,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GlobalDef {
    pub symbol: Symbol,
    pub ty: Type,
    /// Declared with `var`.
    pub mutable: bool,
    /// The type's start value, which the global holds until its turn to be initialized.
    pub start: Constant,
    pub initializer: Initializer,
    /// Only `transient`, `state` and `derived` apply.
    pub flags: PropertyFlags,
    pub annotations: Annotations,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Initializer {
    /// A constant expression, or the start value where none is written.
    Constant(Constant),
    /// A function with the global's symbol and no parameters, which returns the value.
    Code(Arc<Function>),
}

/// A function or a method.
///
/// Those in [`Program::functions`] are called by their symbols, which have no owner and say in their names what they are:
///
/// | Name | What it is | Receiver |
/// |---|---|---|
/// | `spawn`, `larger<int>` | A top-level function, or an instance of a generic one | |
/// | `Enemy.spawn` | A `static fn` | |
/// | `Effect.cost`, `Pair<int, bool>.flip` | A method of an enum, or of a struct that is generic or in the prelude | Yes |
/// | `Bag.find<Sword>` | An instance of a method that has its own type parameters | Yes |
/// | `<library>.map<int, bool>` | A function of the prelude | |
/// | `Hero.attack.<closure 1>` | A closure | That of the function round it |
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub symbol: Symbol,
    pub receiver: Option<Receiver>,
    pub params: Vec<Param>,
    pub result: Option<Type>,
    pub is_private: bool,
    /// False only for native methods that scripts may not override.
    pub is_overridable: bool,
    /// Marked `@test`.
    pub is_test: bool,
    pub is_async: bool,
    /// Set on a native that scripts see as an `async fn`. To bytecode it is a plain function whose result is a
    /// [promise](crate::hooks::PROMISE), and the compiler turns each call into a wait for that.
    pub promised: Option<Promised>,
    pub closure: Option<Arc<ClosureDef>>,
    /// None for native functions and the methods of interfaces.
    pub code: Option<Arc<Bytecode>>,
    /// The source that the spans in its code are relative to. This has nothing to do with its symbol's `Origin`.
    pub origin: Span,
    pub annotations: Annotations,
}

/// What a native `async fn` gives in the end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Promised {
    pub result: Option<Type>,
}

/// The `self` of a method.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receiver {
    pub ty: Type,
    /// A `mut fn` of a struct.
    pub mutable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    pub name: Name,
    pub ty: Type,
    /// Compiled calls pass every argument; the VM reads this only for calls by name.
    pub default: Option<Constant>,
}

/// The body of a function. See [`Instr`] for the rules that it follows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bytecode {
    /// `self` if there is one, then the parameters, then a closure's captures, then locals and temporaries.
    pub registers: Vec<Register>,
    pub instrs: Vec<Instr>,
    /// One for each instruction.
    pub sites: Vec<Site>,
    pub awaits: Awaits,
    /// The closures that it makes, in source order. Those inside them are listed in their own code.
    pub closures: Vec<ClosureSite>,
    pub debug: DebugInfo,
}

/// Holds one whole value of one type for the life of the call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    pub ty: Type,
    /// The local that it holds. Temporaries have no name.
    pub name: Option<Name>,
}

/// Where an instruction came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// The expression or statement that a failure underlines.
    pub span: RelativeSpan,
    /// The expression that a failure names: the object in `a.b.c` or `a.b.f()` (`a.b`), the array or map that is
    /// indexed or looped over, the function value or class value that is called. Otherwise the same as `span`.
    pub subject: RelativeSpan,
}

impl Program {
    /// Every function that has code, in source order.
    pub fn compiled_functions(&self) -> Vec<&Function> {
        let mut functions: Vec<&Function> = (self.structs.iter().flat_map(|def| &def.methods))
            .chain(self.classes.iter().flat_map(|def| &def.methods))
            .chain(self.globals.iter().filter_map(|global| global.initializer.code()))
            .chain(&self.functions)
            .map(|function| &**function)
            .collect();
        functions.sort_by_key(|function| function.annotations.span);
        functions
    }

    /// Those, and then the makers of constant closures.
    pub fn all_code(&self) -> impl Iterator<Item = &Function> {
        self.compiled_functions().into_iter().chain(self.constant_makers.iter().map(|maker| &**maker))
    }
}

impl EnumDef {
    /// Whether any variant has a field.
    pub fn has_data(&self) -> bool {
        self.variants.iter().any(|variant| !variant.fields.is_empty())
    }
}

impl Initializer {
    pub fn code(&self) -> Option<&Arc<Function>> {
        if let Self::Code(function) = self { Some(function) } else { None }
    }
}

impl Annotations {
    /// Whether it is declared by the prelude, and so is in a program only because something uses it.
    pub fn is_prelude(&self) -> bool {
        self.span.is_some_and(|span| span.file.is_prelude())
    }

    /// For a property, a field or a global: the paths in its `@was`, which say that its value has moved into or out of a
    /// struct or a component. A plain name there is a rename instead.
    pub fn moved_from(&self) -> impl Iterator<Item = FieldPath> {
        self.was.iter().map(|text| FieldPath::parse(text)).filter(|path| path.len() > 1)
    }
}

impl PropertyDef {
    /// For an event of the host's, the names of its parameters. After those, and for any other event, it gives `_` for ever.
    pub fn event_parameters(&self) -> impl Iterator<Item = &str> {
        let names = match self.annotations.meta.iter().find(|(key, _)| &**key == crate::hooks::EVENT_PARAMETERS) {
            Some((_, Constant::String(names))) => &**names,
            _ => "",
        };
        names.split_whitespace().chain(std::iter::repeat("_"))
    }

    /// A public, writable property with no accessors.
    pub fn new(name: impl Into<Name>, ty: Type, default: Constant) -> Self {
        let (flags, annotations) = Default::default();
        Self { name: name.into(), ty, default, flags, getter: None, setter: None, initializer: None, annotations }
    }
}

impl FoldRule {
    /// Whether the value is kept once, in the class.
    pub fn is_constant(self) -> bool {
        matches!(self, Self::NotAPin | Self::UnconnectedPin)
    }

    /// The rule, in a few words.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Dynamic => "marked dynamic",
            Self::NotAPin => "not a pin",
            Self::UnconnectedPin => "pin not connected",
            Self::ConnectedPin => "pin connected",
        }
    }
}

impl Function {
    /// Describes a native function that cannot be overridden.
    pub fn native(name: &str, receiver: Option<&Symbol>, params: &[(&str, Type)], result: Option<Type>) -> Self {
        let param = |(name, ty): &(&str, Type)| Param { name: Name::from(*name), ty: ty.clone(), default: None };
        Self {
            symbol: receiver.map_or_else(|| Symbol::native(name), |class| class.child(SymbolKind::Declared, name)),
            receiver: receiver.map(|class| Receiver { ty: Type::Object(class.clone()), mutable: false }),
            params: params.iter().map(param).collect(),
            result,
            is_private: false,
            is_overridable: false,
            is_test: false,
            is_async: false,
            promised: None,
            closure: None,
            code: None,
            origin: Span::default(),
            annotations: Annotations::default(),
        }
    }

    /// Where a span in its code is, in the program's sources.
    pub fn span(&self, span: RelativeSpan) -> Span {
        span.at(self.origin)
    }

    /// The source of a place where a waiting call can go on.
    pub fn point_span(&self, point: usize) -> Option<Span> {
        Some(self.span(self.code.as_ref()?.point_span(point)))
    }

    /// Its own name, without its owner's. Calls find a method by this.
    #[inline]
    #[expect(clippy::misnamed_getters, reason = "the name of its symbol includes the owner")]
    pub fn name(&self) -> &Name {
        &self.symbol.identifier
    }

    pub fn signature(&self) -> Signature {
        let params = self.params.iter().map(|param| param.ty.clone()).collect();
        Signature { params, result: self.result.clone(), is_async: self.is_async }
    }

    /// The types of the first registers: `self`, if any, then the parameters.
    pub fn argument_types(&self) -> impl Iterator<Item = &Type> {
        self.receiver.iter().map(|receiver| &receiver.ty).chain(self.params.iter().map(|param| &param.ty))
    }

    /// The variables that it takes from its maker, if it is a closure. Their registers follow the arguments'.
    pub fn captures(&self) -> &[Capture] {
        self.closure.as_ref().map_or(&[], |closure| &closure.captures)
    }

    /// The types of the registers that are filled when it starts: the arguments, then the captures.
    pub fn input_types(&self) -> impl Iterator<Item = &Type> {
        self.argument_types().chain(self.captures().iter().map(|capture| &capture.ty))
    }

    /// Whether it runs on an object. A closure that holds its maker's `self` without using it does not.
    pub fn runs_on_object(&self) -> bool {
        self.receiver.as_ref().is_some_and(|receiver| matches!(receiver.ty, Type::Object(_)))
            && self.closure.as_ref().is_none_or(|closure| closure.uses_self)
    }

    /// Whether its source is in the prelude.
    pub fn is_prelude(&self) -> bool {
        self.origin.file.is_prelude() || self.annotations.is_prelude()
    }

    /// `Class.method` or `function`, as traces show it.
    pub fn qualified_name(&self) -> String {
        let name = self.name_with_owner();
        // Nobody wrote these as closures.
        let part = match self.closure.as_ref().map(|closure| closure.role) {
            Some(ClosureRole::Defer) => "<defer>",
            Some(ClosureRole::Arm) => "<race arm>",
            Some(ClosureRole::Value) | None => return name,
        };
        format!("{}{part}", name.rsplit_once('<').map_or("", |(maker, _)| maker))
    }

    fn name_with_owner(&self) -> String {
        let Some(Receiver { ty, .. }) = &self.receiver else { return self.name().to_string() };
        // The suffix of a hidden name can be in the middle of that of a closure or an initializer.
        let name = self.name().replace(&*hidden_name("", &ty.to_string()), "");
        if self.symbol.owner.is_some() { format!("{ty}.{name}") } else { name }
    }
}

impl Bytecode {
    /// Whether the two differ in nothing but their spans, as after an edit to spacing or comments.
    pub fn is_same_apart_from_spans(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || self.instrs == other.instrs
                && self.registers == other.registers
                && self.awaits.is_same_apart_from_spans(&other.awaits)
                && self.debug.is_same_apart_from_spans(&other.debug)
                && self
                    .closures
                    .iter()
                    .map(ClosureSite::without_span)
                    .eq(other.closures.iter().map(ClosureSite::without_span))
    }

    /// Every span in it.
    pub fn spans_mut(&mut self) -> impl Iterator<Item = &mut RelativeSpan> {
        (self.sites.iter_mut().flat_map(|site| [&mut site.span, &mut site.subject]))
            .chain(self.awaits.boundaries.iter_mut().map(|boundary| &mut boundary.span))
            .chain(self.awaits.statements.iter_mut().map(|statement| &mut statement.head))
            .chain(self.closures.iter_mut().map(|closure| &mut closure.span))
            .chain(self.debug.stops.iter_mut().map(|stop| &mut stop.span))
    }
}

impl ClassDef {
    /// A class that declares nothing.
    pub fn new(symbol: Symbol, parent: Option<Symbol>) -> Self {
        Self {
            symbol,
            parent,
            interfaces: Vec::new(),
            properties: Vec::new(),
            defaults: Vec::new(),
            unfolded: Vec::new(),
            components: Vec::new(),
            methods: Vec::new(),
            is_abstract: false,
            is_opaque: false,
            accessors: Vec::new(),
            is_world_root: false,
            native_size: 0,
            annotations: Annotations::default(),
        }
    }
}
