//! What stands before a declaration: documentation and attributes. They are read with the skeleton, and whatever
//! depends on other declarations is checked once those are all known.

use std::mem::take;

use bpvm_bytecode::Span;
use bpvm_grammar::ast::{self, ExprKind};
use hashbrown::HashSet;

use super::old_names::OldName;
use super::{Declarer, error};
use crate::Code;
use crate::model::{Definition, VariableId, VariableKind};
use crate::types::Ty;

/// Each attribute, what it applies to, and how it is written.
const ATTRIBUTES: [(&str, &str, &str); 11] = [
    ("was", "any declaration", "@was(\"old_name\")"),
    ("meta", "any declaration", "@meta(key: constant)"),
    ("transient", "a property, field or global", "@transient"),
    ("state", "a property, field or global", "@state"),
    ("derived", "a property or a global", "@derived"),
    ("getter", "a property of a class", "@getter(method)"),
    ("setter", "a property of a class", "@setter(method)"),
    ("fold", "a `var` property of a class", "@fold"),
    ("pin", "a `var` property of a class", "@pin"),
    ("operator", "a method of a struct", "@operator(\"+\")"),
    ("test", "a top-level function", "@test"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Accessor {
    Getter,
    Setter,
}

enum Misuse {
    Place,
    Form,
    Twice,
    Component,
}

/// Every attribute, without its `@`.
pub fn attribute_names() -> impl Iterator<Item = &'static str> {
    ATTRIBUTES.iter().map(|(name, ..)| *name)
}

impl<'a> Declarer<'a, '_> {
    pub(super) fn read_header(&mut self, header: &ast::Header<'a>, definition: Definition, owner: Option<Definition>) {
        self.model.head_mut(definition).annotations.doc = header.doc.map(Into::into);
        self.read_modifiers(header, definition, owner);
        for attribute in header.attributes {
            let (name, span) = (attribute.name.text, self.span(attribute.span));
            let Some((_, applies_to, form)) = ATTRIBUTES.iter().find(|(known, ..)| *known == name) else {
                let unknown = error(Code::BadAttribute, span, format!("unknown attribute `@{name}`"));
                self.report.add(unknown.suggest_at(
                    Some(self.span(attribute.name.span)),
                    name,
                    ATTRIBUTES.map(|(known, ..)| known),
                ));
                continue;
            };
            let message = match self.read_attribute(attribute, definition, owner) {
                Ok(()) => continue,
                Err(Misuse::Place) => format!("`@{name}` applies only to {applies_to}"),
                Err(Misuse::Form) => format!("`@{name}` is written as `{form}`"),
                Err(Misuse::Component) => format!("`@{name}` does not apply to a component"),
                Err(Misuse::Twice) => format!("`@{name}` is written twice"),
            };
            self.report.add(error(Code::BadAttribute, span, message));
        }
        if let Definition::Variable(id) = definition
            && self.model[id].flags.derived
            && self.model[id].flags.fold
        {
            let span = self.model[id].head.span().unwrap_or_default();
            self.report.add(error(Code::BadAttribute, span, "a property cannot be both `@derived` and `@fold`"));
        }
    }

    /// Refuses attributes and modifiers on a line that declares nothing.
    pub(super) fn refuse_header(&mut self, header: &ast::Header<'a>, line: &str) {
        let attributes = header.attributes.iter().map(|attribute| attribute.span);
        if let Some(span) = attributes.chain(header.modifiers.iter().map(|modifier| modifier.span)).next() {
            self.report.add(error(
                Code::BadAttribute,
                self.span(span),
                format!("{line} takes no attribute or modifier"),
            ));
        }
    }

    pub(super) fn check_attributes(&mut self) {
        let mut keys = HashSet::new();
        for (definition, file, key, value) in take(&mut self.pending.meta) {
            self.file = file;
            if !keys.insert((definition, key.text)) {
                self.report.add(error(Code::Duplicate, self.span(key.span), format!("`{}` is given twice", key.text)));
            }
            let mut checker = self.checker();
            let value = checker.infer_loosely(value);
            let span = value.span;
            if let Some(value) = checker.constant(value) {
                if value.has_functions() {
                    self.report.add(error(Code::BadAttribute, span, "`@meta` holds data, and cannot hold a function"));
                }
                self.model.head_mut(definition).annotations.meta.push((key.text.into(), value));
            }
        }
        self.check_old_names();
        for (property, accessor, span) in take(&mut self.pending.accessors) {
            self.check_accessor(property, accessor, span);
        }
    }

    fn read_attribute(
        &mut self,
        attribute: &ast::Attribute<'a>,
        definition: Definition,
        owner: Option<Definition>,
    ) -> Result<(), Misuse> {
        let is_in_class = matches!(owner, Some(Definition::Class(_))) && !self.model.is_static(definition);
        match (attribute.name.text, definition, attribute.arguments) {
            ("was" | "meta", _, []) => return Err(Misuse::Form),
            ("was", _, arguments) => {
                for argument in arguments {
                    let (None, ExprKind::String(name)) = (argument.name, argument.value.kind) else {
                        return Err(Misuse::Form);
                    };
                    let span = self.span(argument.value.span);
                    for name in self.qualified_old_names(definition, name) {
                        self.model.head_mut(definition).annotations.was.push(name.clone());
                        self.pending.old_names.push(OldName { definition, owner, name, span });
                    }
                }
            }
            ("meta", _, arguments) => {
                for argument in arguments {
                    self.pending.meta.push((
                        definition,
                        self.file,
                        *argument.name.ok_or(Misuse::Form)?,
                        argument.value,
                    ));
                }
            }
            ("test" | "transient" | "state" | "derived" | "fold" | "pin", _, [_, ..]) => return Err(Misuse::Form),
            ("test", Definition::Function(id), _) if owner.is_none() => self.model[id].is_test = true,
            ("operator", Definition::Function(id), arguments) if let Some(Definition::Struct(owner)) = owner => {
                let [ast::Argument { name: None, value, is_base: false }] = arguments else { return Err(Misuse::Form) };
                let ExprKind::String(symbol) = value.kind else { return Err(Misuse::Form) };
                self.declare_operator(owner, id, symbol, self.span(attribute.span));
            }
            (_, Definition::Variable(id), _) if matches!(self.model[id].kind, VariableKind::Const { .. }) => {
                return Err(Misuse::Place);
            }
            (name, Definition::Variable(id), _) if name != "transient" && self.model[id].event.is_some() => {
                return Err(Misuse::Place);
            }
            (_, Definition::Variable(id), _) if self.model[id].flags.component => return Err(Misuse::Component),
            ("fold", Definition::Variable(id), _) if is_in_class => self.model[id].flags.fold = true,
            ("pin", Definition::Variable(id), _) if is_in_class => self.model[id].flags.pin = true,
            ("derived", Definition::Variable(id), _)
                if matches!(self.model[id].kind, VariableKind::Property(_) | VariableKind::Global { .. }) =>
            {
                let flags = &mut self.model[id].flags;
                (flags.derived, flags.transient, flags.state) = (true, true, true);
            }
            ("transient", Definition::Variable(id), _) => self.model[id].flags.transient = true,
            ("state", Definition::Variable(id), _) => self.model[id].flags.state = true,
            (name @ ("getter" | "setter"), Definition::Variable(id), arguments) if is_in_class => {
                let [ast::Argument { name: None, value, is_base: false }] = arguments else { return Err(Misuse::Form) };
                let ExprKind::Name(method) = value.kind else { return Err(Misuse::Form) };
                let property = &mut self.model[id];
                let (accessor, slot) = match name {
                    "getter" => (Accessor::Getter, &mut property.getter),
                    _ => (Accessor::Setter, &mut property.setter),
                };
                if slot.is_some() {
                    return Err(Misuse::Twice);
                }
                *slot = Some(method.into());
                self.pending.accessors.push((id, accessor, self.span(value.span)));
            }
            _ => return Err(Misuse::Place),
        }
        Ok(())
    }

    fn check_accessor(&mut self, id: VariableId, accessor: Accessor, span: Span) {
        let property = &self.model[id];
        let (ty, VariableKind::Property(class)) = (property.ty, property.kind) else { return };
        let (role, name, wanted) = match accessor {
            Accessor::Getter => ("getter", property.getter.clone(), self.model.function_type(&[], ty)),
            Accessor::Setter => ("setter", property.setter.clone(), self.model.function_type(&[ty], Ty::VOID)),
        };
        let owner = Definition::Class(class);
        self.file = span.file;
        let Some(name) = name else { return };
        let Some(member) = self.checker_in(Some(owner)).find_member(owner, &name, span) else { return };
        let found = match member {
            Definition::Function(method) if self.model[method].is_async => {
                return self.report.add(error(Code::Await, span, format!("the {role} `{name}` cannot be `async`")));
            }
            Definition::Function(method) if !self.model.is_free(method) => {
                let (name, property) = (self.model[method].head.member_name(), &mut self.model[id]);
                *if accessor == Accessor::Getter { &mut property.getter } else { &mut property.setter } = Some(name);
                self.model.member_type(self.model.own_type(owner).unwrap_or(Ty::ERROR), self.model.signature(method))
            }
            _ => {
                return self.report.add(error(
                    Code::BadAttribute,
                    span,
                    format!(
                        "the {role} `{name}` is not a method{}",
                        if matches!(member, Definition::Function(_)) {
                            " without `static` or type parameters"
                        } else {
                            ""
                        }
                    ),
                ));
            }
        };
        if found != wanted && found != Ty::ERROR && wanted != Ty::ERROR {
            let message = format!("the {role} `{name}` must be {}, but it is {}", self.show(wanted), self.show(found));
            self.report.add(
                error(Code::BadAttribute, span, message).also_declared(self.model.head(member).span(), "declared here"),
            );
        }
    }
}
