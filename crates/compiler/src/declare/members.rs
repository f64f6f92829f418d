//! Declares the members of classes, structs, enums and interfaces.

use bpvm_bytecode::{Constant, PropertyFlags, Symbol};
use bpvm_grammar::ast::{self, Binding, ItemKind, MemberKind, ModifierKind};
use hashbrown::HashMap;

use super::{Declarer, error};
use crate::Code;
use crate::check::Written;
use crate::model::{ClassId, Definition, EnumId, Function, Variable, VariableId, VariableKind};
use crate::types::{Ty, TyKind};

pub(super) fn members_of(item: ItemKind<'_>) -> ast::Members<'_> {
    match item {
        ItemKind::Class(class) => class.members,
        ItemKind::Struct(structure) => structure.members,
        ItemKind::Enum(enumeration) => enumeration.members,
        ItemKind::Interface(_, members) => members,
        ItemKind::Import(..)
        | ItemKind::Module(_)
        | ItemKind::Function(_)
        | ItemKind::Variable(_)
        | ItemKind::Extension(_) => &[],
    }
}

impl<'a> Declarer<'a, '_> {
    /// Declares a property, field or method, without entering its name anywhere.
    pub(super) fn declare_member(
        &mut self,
        member: &ast::Member<'a>,
        owner: Definition,
    ) -> Option<(ast::Name<'a>, Definition)> {
        let span = self.span(member.span);
        let (name, definition) = match (member.kind, owner) {
            (MemberKind::Function(function), _) => {
                (function.name, self.declare_method(function, &member.header, owner))
            }
            (MemberKind::Variable(variable), Definition::Class(_) | Definition::Struct(_) | Definition::Enum(_))
                if variable.binding == Binding::Const || member.header.modifier(ModifierKind::Static).is_some() =>
            {
                (variable.name, Definition::Variable(self.declare_static(variable, owner)))
            }
            (MemberKind::Variable(variable), Definition::Class(class)) => {
                let id = self.declare_stored(variable, VariableKind::Property(class), owner);
                self.model[class].properties.push(id);
                (variable.name, Definition::Variable(id))
            }
            (MemberKind::Variable(variable), Definition::Struct(structure)) => {
                let position = self.model[structure].fields.len() as u32;
                let id = self.declare_stored(variable, VariableKind::Field(structure, position), owner);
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
                    (_, Definition::Enum(_)) => self.report.add(
                        refuse("an enum has only methods and static members after its variants")
                            .help("a variant holds data in its parentheses, as in `Damage(amount: float)`"),
                    ),
                    _ => self.report.add(refuse("an interface has only methods")),
                };
                return None;
            }
        };
        self.read_header(&member.header, definition, Some(owner));
        Some((name, definition))
    }

    /// Declares the members of anything but a class, which has to look at its ancestors' too.
    pub(super) fn declare_plain_members(&mut self, members: ast::Members<'a>, owner: Definition) {
        for member in members {
            if let Some((name, definition)) = self.declare_member(member, owner) {
                self.enter_member(owner, name, definition);
            }
        }
    }

    pub(super) fn declare_variants(&mut self, id: EnumId, variants: &[&ast::Variant<'a>]) {
        let owner = Definition::Enum(id);
        for variant in variants {
            let definition = Definition::Variant(id, self.model[id].variants.len() as u32);
            self.enter_member(owner, variant.name, definition);
            if self.model.member(owner, variant.name.text) == Some(definition) {
                let head = self.head(variant.name);
                self.model[id].variants.push(head);
                self.declare_variant_fields(id, variant.fields);
                self.read_header(&variant.header, definition, Some(owner));
            }
        }
    }

    /// Those of the variant that has just been declared.
    fn declare_variant_fields(&mut self, id: EnumId, written: &[&ast::Field<'a>]) {
        let (index, mut fields, mut seen) = (self.model[id].fields.len() as u32, Vec::new(), HashMap::new());
        for field in written {
            if let Some(first) = seen.insert(field.name.text, self.span(field.name.span)) {
                self.refuse_duplicate(field.name, Some(first));
            }
            let variable = Variable::new(self.head(field.name), VariableKind::VariantField(id, index));
            let (file, owner) = (self.file, Some(Definition::Enum(id)));
            let variable =
                self.add_variable(variable, Some(Written { file, owner, ty: Some(field.ty), value: field.default }));
            self.read_header(&field.header, Definition::Variable(variable), Some(Definition::Variant(id, index)));
            fields.push(variable);
        }
        self.model[id].fields.push(fields);
    }

    /// Declares the read-only property that holds a component.
    fn declare_component(&mut self, owner: ClassId, name: ast::Name<'a>, class: &ast::Type<'a>) -> VariableId {
        let variable = Variable {
            ty: self.checker_in(Some(Definition::Class(owner))).written_class(class).map_or(Ty::ERROR, |(_, ty)| ty),
            value: Some(Constant::None),
            flags: PropertyFlags { read_only: true, component: true, ..PropertyFlags::default() },
            ..Variable::new(self.head(name), VariableKind::Property(owner))
        };
        let id = self.add_variable(variable, None);
        self.model[owner].properties.push(id);
        id
    }

    fn declare_event(&mut self, class: ClassId, name: ast::Name<'a>, parameters: &[&ast::Parameter<'a>]) -> Definition {
        let (owner, generics) = (Some(Definition::Class(class)), self.model[class].generics.clone());
        let signature =
            self.add_function(Function { owner, generics, ..Function::new(self.head(name), Vec::new(), Ty::VOID) });
        self.declare_parameters(signature, parameters);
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

    fn declare_stored(&mut self, variable: &ast::Variable<'a>, kind: VariableKind, owner: Definition) -> VariableId {
        if variable.binding == Binding::Var {
            self.checker().require_value(variable);
        } else {
            let message = format!("the member `{}` must be declared with `var`", variable.name.text);
            let refusal = error(Code::BadDeclaration, self.span(variable.name.span), message);
            self.report.add(refusal.help("a value that never changes can be a `const`"));
        }
        self.declare_variable(Variable::new(self.head(variable.name), kind), variable, Some(owner))
    }

    /// A `static var` is a global and a `const` a constant, each with the name of its type before its own.
    fn declare_static(&mut self, written: &ast::Variable<'a>, owner: Definition) -> VariableId {
        let (name, span) = (written.name.text, self.span(written.name.span));
        let kind = match written.binding {
            Binding::Const => VariableKind::Const { shared: false },
            Binding::Var | Binding::Let => VariableKind::Global { mutable: written.binding == Binding::Var },
        };
        if written.binding != Binding::Const && !self.model.generics(owner).is_empty() {
            let refusal = error(
                Code::BadDeclaration,
                span,
                format!("`{}` is generic, so it cannot have a `static var`", self.name_of(owner)),
            );
            self.report.add(refusal.help("use a global, which all of its instances share"));
        }
        self.checker().require_value(written);
        let symbol = Symbol::script(format!("{}.{name}", self.model.head(owner).symbol()));
        let variable = Variable::new(self.head(written.name).with_symbol(symbol), kind);
        self.declare_variable(Variable { static_owner: Some(owner), ..variable }, written, Some(owner))
    }

    fn enter_member(&mut self, owner: Definition, name: ast::Name<'a>, definition: Definition) {
        let first = *self.model.members.entry(owner).or_default().entry(name.text.into()).or_insert(definition);
        if first != definition {
            self.refuse_duplicate(name, self.model.head(first).span());
        }
    }

    fn declare_method(
        &mut self,
        function: &'a ast::Function<'a>,
        header: &ast::Header<'a>,
        owner: Definition,
    ) -> Definition {
        let is_static = header.modifier(ModifierKind::Static).is_some() && !matches!(owner, Definition::Interface(_));
        let id = self.add_function(Function {
            owner: Some(owner),
            generics: self.model.generics(owner).to_vec(),
            receiver: self.model.own_type(owner).filter(|_| !is_static),
            ..Function::new(self.head(function.name), Vec::new(), Ty::VOID)
        });
        match owner {
            Definition::Class(class) => self.model[class].methods.push(id),
            Definition::Struct(structure) => self.model[structure].methods.push(id),
            Definition::Enum(enumeration) => self.model[enumeration].methods.push(id),
            Definition::Interface(interface) => self.model[interface].methods.push(id),
            _ => unreachable!("nothing else has methods"),
        }
        self.declare_signature(id, function, header.modifier(ModifierKind::Abstract).is_some());
        Definition::Function(id)
    }
}
