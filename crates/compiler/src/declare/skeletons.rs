//! Skeletons: first every top-level name, then the members and signatures, which may use any of those names.

use bpvm_bytecode::{Constant, FileId, Origin, PropertyFlags, Span};
use bpvm_grammar::ast::{self, Binding, ItemKind, MemberKind, ModifierKind};
use hashbrown::HashMap;

use super::{Declarer, Named, WrittenBody, error};
use crate::Code;
use crate::check::{Written, built_in_type, type_declared_by};
use crate::model::{
    Class, ClassId, Definition, Enum, EnumId, Function, FunctionId, Head, Interface, InterfaceId, Parameter, Struct,
    StructId, Variable, VariableId, VariableKind,
};
use crate::report::locate;
use crate::types::{Ty, TyKind};

impl<'a> Declarer<'a, '_> {
    pub(super) fn declare_names(
        &mut self,
        declarations: impl Iterator<Item = (FileId, &'a ast::Item<'a>)>,
    ) -> Vec<Named<'a>> {
        let mut named = Vec::new();
        for (file, item) in declarations {
            self.file = file;
            let Some(name) = item.name() else {
                if let Some(attribute) = item.header.attributes.first() {
                    let message = "an import cannot have attributes";
                    self.report.add(error(Code::BadAttribute, self.span(attribute.span), message));
                }
                continue;
            };
            let definition = self.skeleton(item, self.head(name));
            named.push((file, item, definition));
            let is_scalar = built_in_type(name.text).is_some_and(|ty| !ty.is_vector() && ty != Ty::ANY);
            if is_scalar || name.text == "Object" {
                let message = format!("`{}` is built in, and cannot be declared again", name.text);
                self.report.add(error(Code::Duplicate, self.span(name.span), message));
            } else if let Some(&first) = self.model.names.get(name.text)
                && self.model.head(first).origin == Origin::Script
            {
                self.refuse_duplicate(name, self.model.head(first).span());
            } else {
                self.model.names.insert(self.model.head(definition).name.clone(), definition);
            }
        }
        named
    }

    /// Fills in every skeleton but the members of classes, which need their parents' first.
    pub(super) fn declare_contents(&mut self, named: &[Named<'a>]) {
        for &(file, item, definition) in named {
            self.file = file;
            self.read_header(&item.header, definition, None);
            let is_new = match item.kind {
                ItemKind::Class(class) => !class.type_parameters.is_empty(),
                ItemKind::Struct(structure) => !structure.type_parameters.is_empty(),
                ItemKind::Function(function) => !function.type_parameters.is_empty(),
                ItemKind::Enum(written) => {
                    !written.type_parameters.is_empty()
                        || !written.members.is_empty()
                        || written.variants.iter().any(|variant| !variant.fields.is_empty())
                }
                _ => false,
            };
            if is_new {
                self.checker().not_built(item.span);
            }
            match (item.kind, definition) {
                (ItemKind::Struct(&ast::Struct { members, .. }) | ItemKind::Interface(_, members), _) => {
                    for member in members {
                        self.declare_plain_member(member, definition);
                    }
                }
                (ItemKind::Enum(&ast::Enum { name, variants, .. }), Definition::Enum(id)) => {
                    if variants.is_empty() && !self.report.ignores(self.span(item.span)) {
                        let message = format!("the enum `{}` needs at least one variant", name.text);
                        self.report.add(error(Code::BadDeclaration, self.span(name.span), message));
                    }
                    self.declare_variants(id, variants);
                }
                (ItemKind::Function(function), Definition::Function(id)) => {
                    self.declare_signature(id, function);
                    self.check_entry_point(id, function.name);
                }
                _ => {}
            }
        }
    }

    /// Declares a property, field or method, without entering its name anywhere.
    pub(super) fn declare_member(
        &mut self,
        member: &ast::Member<'a>,
        owner: Definition,
    ) -> Option<(ast::Name<'a>, Definition)> {
        let span = self.span(member.span);
        if matches!(member.kind, MemberKind::Function(function) if !function.type_parameters.is_empty()) {
            self.checker().not_built(member.span);
        }
        let (name, definition) = match (member.kind, owner) {
            (MemberKind::Function(function), _) => (function.name, self.declare_method(function, owner)),
            (MemberKind::Variable(variable), Definition::Class(class)) => {
                let id = self.declare_stored(variable, VariableKind::Property(class));
                self.model[class].properties.push(id);
                (variable.name, Definition::Variable(id))
            }
            (MemberKind::Variable(variable), Definition::Struct(structure)) => {
                let position = self.model[structure].fields.len() as u32;
                let id = self.declare_stored(variable, VariableKind::Field(structure, position));
                self.model[structure].fields.push(id);
                (variable.name, Definition::Variable(id))
            }
            (MemberKind::Event { name, parameters }, Definition::Class(class)) => {
                (*name, self.declare_event(class, *name, parameters))
            }
            (MemberKind::Component { name, class, .. }, Definition::Class(owner))
                if member.header.modifier(ModifierKind::Override).is_none() =>
            {
                (*name, Definition::Variable(self.declare_component(owner, *name, class)))
            }
            // These declare nothing, and are read with the class's settings.
            (
                MemberKind::Default { .. }
                | MemberKind::Dynamic { .. }
                | MemberKind::Connect { .. }
                | MemberKind::Component { .. },
                Definition::Class(_),
            ) => return None,
            (kind, _) => {
                if let MemberKind::Component { name, .. }
                | MemberKind::Event { name, .. }
                | MemberKind::Variable(ast::Variable { name, .. }) = kind
                {
                    self.report.excuse_name(name.text);
                }
                let refuse = |message| error(Code::BadDeclaration, span, message);
                match (kind, owner) {
                    (_, Definition::Struct(_)) => self.report.add(refuse("a struct has only fields and methods")),
                    _ => self.report.add(refuse("an interface has only methods")),
                };
                return None;
            }
        };
        self.read_header(&member.header, definition, Some(owner));
        Some((name, definition))
    }

    pub(super) fn add_function(&mut self, function: Function) -> FunctionId {
        self.model.functions.push(function);
        FunctionId(self.model.functions.len() as u32 - 1)
    }

    pub(super) fn head(&self, name: ast::Name<'a>) -> Head {
        Head::written(name.text, self.span(name.span))
    }

    pub(super) fn refuse_duplicate(&mut self, name: ast::Name<'a>, first: Option<Span>) {
        let duplicate = error(Code::Duplicate, self.span(name.span), format!("`{}` is declared twice", name.text));
        self.report.add(duplicate.also_declared(first, "first declared here"));
    }

    fn skeleton(&mut self, item: &'a ast::Item<'a>, head: Head) -> Definition {
        let model = &mut self.model;
        match item.kind {
            ItemKind::Class(class) => {
                let id = ClassId(model.classes.len() as u32);
                model.classes.push(Class::new(head));
                self.pending.classes.insert(id, (self.file, class));
                Definition::Class(id)
            }
            ItemKind::Struct(..) => {
                model.structs.push(Struct { head, fields: Vec::new(), methods: Vec::new(), start: None, layout: None });
                Definition::Struct(StructId(model.structs.len() as u32 - 1))
            }
            ItemKind::Interface(..) => {
                model.interfaces.push(Interface { head, methods: Vec::new(), families: Vec::new() });
                Definition::Interface(InterfaceId(model.interfaces.len() as u32 - 1))
            }
            ItemKind::Enum(..) => {
                model.enums.push(Enum { head, variants: Vec::new() });
                Definition::Enum(EnumId(model.enums.len() as u32 - 1))
            }
            ItemKind::Function(_) => Definition::Function(self.add_function(Function::new(head, Vec::new(), Ty::VOID))),
            ItemKind::Variable(variable) => {
                let kind = match variable.binding {
                    Binding::Const => VariableKind::Const { shared: false },
                    binding => VariableKind::Global { mutable: binding == Binding::Var },
                };
                self.checker().require_value(variable);
                Definition::Variable(self.declare_variable(head, variable, kind))
            }
            ItemKind::Import(..) => unreachable!("an import has no name"),
        }
    }

    /// Declares the read-only property that holds a component.
    fn declare_component(&mut self, owner: ClassId, name: ast::Name<'a>, class: &ast::Type<'a>) -> VariableId {
        let variable = Variable {
            ty: self.checker().written_class(class).map_or(Ty::ERROR, |class| self.model.intern(TyKind::Object(class))),
            value: Some(Constant::None),
            flags: PropertyFlags { read_only: true, component: true, ..PropertyFlags::default() },
            ..Variable::new(self.head(name), VariableKind::Property(owner))
        };
        let id = self.add_variable(variable, None);
        self.model[owner].properties.push(id);
        id
    }

    fn declare_event(&mut self, class: ClassId, name: ast::Name<'a>, parameters: &[&ast::Parameter<'a>]) -> Definition {
        let function = Function::new(self.head(name), self.declare_parameters(parameters), Ty::VOID);
        let signature = self.add_function(Function { owner: Some(Definition::Class(class)), ..function });
        let handler = self.model.signature(signature);
        let event = Variable {
            ty: self.model.intern(TyKind::Array(handler)),
            value: Some(Constant::Array(Default::default())),
            flags: PropertyFlags { event: true, read_only: true, ..PropertyFlags::default() },
            event: Some(signature),
            ..Variable::new(self.head(name), VariableKind::Property(class))
        };
        let id = self.add_variable(event, None);
        self.model[class].properties.push(id);
        Definition::Variable(id)
    }

    fn declare_variable(&mut self, head: Head, variable: &ast::Variable<'a>, kind: VariableKind) -> VariableId {
        let written = Written { file: self.file, ty: variable.ty, value: variable.value };
        self.add_variable(Variable::new(head, kind), Some(written))
    }

    fn declare_stored(&mut self, variable: &ast::Variable<'a>, kind: VariableKind) -> VariableId {
        if variable.binding == Binding::Var {
            self.checker().require_value(variable);
        } else {
            let message = format!("the member `{}` must be declared with `var`", variable.name.text);
            let refusal = error(Code::BadDeclaration, self.span(variable.name.span), message);
            self.report.add(refusal.help("a value that never changes can be a top-level `const`"));
        }
        self.declare_variable(self.head(variable.name), variable, kind)
    }

    fn declare_plain_member(&mut self, member: &ast::Member<'a>, owner: Definition) {
        if let Some((name, definition)) = self.declare_member(member, owner) {
            self.enter_member(owner, name, definition);
        }
    }

    fn enter_member(&mut self, owner: Definition, name: ast::Name<'a>, definition: Definition) {
        let first = *self.model.members.entry(owner).or_default().entry(name.text.into()).or_insert(definition);
        if first != definition {
            self.refuse_duplicate(name, self.model.head(first).span());
        }
    }

    fn declare_variants(&mut self, id: EnumId, variants: &[&ast::Variant<'a>]) {
        let owner = Definition::Enum(id);
        for variant in variants {
            let definition = Definition::Variant(id, self.model[id].variants.len() as u32);
            self.enter_member(owner, variant.name, definition);
            if self.model.member(owner, variant.name.text) == Some(definition) {
                let head = self.head(variant.name);
                self.model[id].variants.push(head);
                self.read_header(&variant.header, definition, Some(owner));
            }
        }
    }

    fn declare_method(&mut self, function: &'a ast::Function<'a>, owner: Definition) -> Definition {
        let receiver = type_declared_by(owner).map(|kind| self.model.intern(kind));
        let method = Function::new(self.head(function.name), Vec::new(), Ty::VOID);
        let id = self.add_function(Function { owner: Some(owner), receiver, ..method });
        match owner {
            Definition::Class(class) => self.model[class].methods.push(id),
            Definition::Struct(structure) => self.model[structure].methods.push(id),
            Definition::Interface(interface) => self.model[interface].methods.push(id),
            _ => unreachable!("nothing else has methods"),
        }
        self.declare_signature(id, function);
        Definition::Function(id)
    }

    pub(super) fn declare_parameters(&mut self, written: &[&ast::Parameter<'a>]) -> Vec<Parameter> {
        let mut seen = HashMap::new();
        let mut parameters = Vec::with_capacity(written.len());
        for parameter in written {
            let name = parameter.name;
            if let Some(first) = seen.insert(name.text, name.span).filter(|_| name.text != "_") {
                self.refuse_duplicate(name, Some(self.span(first)));
            }
            let ty = self.checker().written_type(parameter.ty);
            let default = parameter.default.map(|value| {
                let variable = Variable { ty, ..Variable::new(self.head(name), VariableKind::ParameterDefault) };
                self.add_variable(variable, Some(Written { file: self.file, ty: None, value: Some(value) }))
            });
            parameters.push(Parameter { name: name.text.into(), span: None, ty, default });
        }
        parameters
    }

    fn declare_signature(&mut self, id: FunctionId, function: &'a ast::Function<'a>) {
        self.model[id].parameters = self.declare_parameters(function.parameters);
        self.model[id].result = function.result.map_or(Ty::VOID, |result| self.checker().written_type(result));

        let refuse = |problem| {
            error(Code::BadDeclaration, self.span(function.name.span), format!("`{}` {problem}", function.name.text))
        };
        match (function.body, matches!(self.model[id].owner, Some(Definition::Interface(_)))) {
            (Some(_), false) => self.add_body(id, function),
            (None, true) => {}
            (Some(_), true) => self.report.add(refuse("cannot have a body: an interface only lists methods")),
            (None, false) => self.report.add(refuse("needs a body")),
        }
    }

    fn add_body(&mut self, id: FunctionId, function: &ast::Function<'a>) {
        let (file, position) = (self.file, self.files.parsed(self.file).position_of(function));
        self.bodies.push(WrittenBody { function: id, file, position });
        for (parameter, written) in self.model[id].parameters.iter_mut().zip(function.parameters) {
            parameter.span = Some(locate(file, written.name.span));
        }
    }

    /// `main` and tests are called with nothing, by something that expects nothing.
    fn check_entry_point(&mut self, id: FunctionId, name: ast::Name<'a>) {
        let function = &self.model[id];
        if (function.is_test || name.text == "main") && (!function.parameters.is_empty() || function.result != Ty::VOID)
        {
            let what = if function.is_test { "a `@test` function" } else { "`main`" };
            let refusal =
                error(Code::BadDeclaration, self.span(name.span), format!("{what} cannot have parameters or a result"));
            self.report.add(if function.is_test {
                refusal
            } else {
                refusal.help("`args()` gives the program's arguments")
            });
        }
    }
}
