//! Skeletons: first every top-level name, then the signatures and [members](super::members), which may use any of those names.

use bpvm_bytecode::{FileId, Origin, Span};
use bpvm_grammar::ast::{self, Binding, ItemKind, ModifierKind};
use hashbrown::HashMap;

use super::generics::{member_signatures, signature_of};
use super::members::members_of;
use super::{Declarer, Named, WrittenBody, error};
use crate::Code;
use crate::check::{Written, built_in_type};
use crate::model::{
    Class, ClassId, Definition, Enum, EnumId, Function, FunctionId, Head, Interface, InterfaceId, Parameter, Struct,
    StructId, Variable, VariableId, VariableKind,
};
use crate::types::Ty;

impl<'a> Declarer<'a, '_> {
    pub(super) fn declare_names(
        &mut self,
        declarations: impl Iterator<Item = (FileId, &'a ast::Item<'a>)>,
    ) -> Vec<Named<'a>> {
        let mut named = Vec::new();
        for (file, item) in declarations {
            self.file = file;
            let Some(name) = item.name() else {
                self.refuse_header_of_nameless(item);
                continue;
            };
            let definition = self.skeleton(item, self.top_level_head(item, name));
            named.push((file, item, definition));
            if !can_be_hidden(name.text) {
                let message = format!("`{}` is built in, and cannot be declared again", name.text);
                self.report.add(error(Code::Duplicate, self.span(name.span), message));
            } else if let Some(&first) = self.model.names.get(&self.model.head(definition).name)
                && self.model.head(first).origin == Origin::Script
                && !self.model.head(first).is_prelude()
            {
                self.refuse_duplicate(name, self.model.head(first).span());
            } else {
                self.enter_top_level(definition);
            }
        }
        named
    }

    fn refuse_header_of_nameless(&mut self, item: &ast::Item<'a>) {
        let is_module = matches!(item.kind, ItemKind::Module(_));
        let what = match item.kind {
            ItemKind::Module(_) => "a module",
            ItemKind::Extension(_) => "an extension",
            _ => "an import",
        };
        if let Some(attribute) = item.header.attributes.first() {
            let mut refusal =
                error(Code::BadAttribute, self.span(attribute.span), format!("{what} cannot have attributes"));
            if is_module && attribute.name.text == "was" {
                refusal = refusal.help("mark each of its declarations, as in `@was(\"ice.Idle\") class Idle`");
            }
            self.report.add(refusal);
        }
        if let Some(span) = item.header.modifier(ModifierKind::Private) {
            self.report.add(error(Code::BadDeclaration, self.span(span), format!("{what} cannot be `private`")));
        }
    }

    /// Fills in every skeleton but the members of classes, which need their parents' first.
    pub(super) fn declare_contents(&mut self, named: &[Named<'a>]) {
        for &(file, item, definition) in named {
            self.file = file;
            self.read_header(&item.header, definition, None);
            match (item.kind, definition) {
                (ItemKind::Enum(written), Definition::Enum(id)) => {
                    if written.variants.is_empty() && !self.report.ignores(self.span(item.span)) {
                        let message = format!("the enum `{}` needs at least one variant", written.name.text);
                        self.report.add(error(Code::BadDeclaration, self.span(written.name.span), message));
                    }
                    self.declare_variants(id, written.variants);
                    self.declare_plain_members(written.members, definition);
                }
                (ItemKind::Struct(_) | ItemKind::Interface(..), _) => {
                    self.declare_plain_members(members_of(item.kind), definition)
                }
                (ItemKind::Function(function), Definition::Function(id)) => {
                    self.declare_signature(id, function, false);
                    self.check_entry_point(id, function.name);
                }
                _ => {}
            }
        }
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

    pub(super) fn skeleton(&mut self, item: &'a ast::Item<'a>, head: Head) -> Definition {
        let definition = self.bare_skeleton(item, head);
        let mut generics = |written| self.declare_generics(definition, written, || member_signatures(item.kind));
        match (item.kind, definition) {
            (ItemKind::Class(it), Definition::Class(id)) => self.model[id].generics = generics(it.type_parameters),
            (ItemKind::Struct(it), Definition::Struct(id)) => self.model[id].generics = generics(it.type_parameters),
            (ItemKind::Enum(it), Definition::Enum(id)) => self.model[id].generics = generics(it.type_parameters),
            _ => {}
        }
        if members_of(item.kind).iter().any(|member| member.header.modifier(ModifierKind::Static).is_some()) {
            self.pending.statics.insert(definition, self.model.variables.len() as u32);
        }
        definition
    }

    fn bare_skeleton(&mut self, item: &'a ast::Item<'a>, head: Head) -> Definition {
        let model = &mut self.model;
        match item.kind {
            ItemKind::Class(class) => {
                let id = ClassId(model.classes.len() as u32);
                model.classes.push(Class::new(head));
                self.pending.classes.insert(id, (self.file, class));
                Definition::Class(id)
            }
            ItemKind::Struct(..) => {
                model.structs.push(Struct::new(head));
                Definition::Struct(StructId(model.structs.len() as u32 - 1))
            }
            ItemKind::Interface(..) => {
                model.interfaces.push(Interface { head, methods: Vec::new(), families: Vec::new() });
                Definition::Interface(InterfaceId(model.interfaces.len() as u32 - 1))
            }
            ItemKind::Enum(written) => {
                let has_data = written.variants.iter().any(|variant| !variant.fields.is_empty());
                model.enums.push(Enum { has_data, ..Enum::new(head) });
                Definition::Enum(EnumId(model.enums.len() as u32 - 1))
            }
            ItemKind::Function(_) => Definition::Function(self.add_function(Function::new(head, Vec::new(), Ty::VOID))),
            ItemKind::Variable(variable) => {
                let kind = match variable.binding {
                    Binding::Const => VariableKind::Const { shared: false },
                    binding => VariableKind::Global { mutable: binding == Binding::Var },
                };
                self.checker().require_value(variable);
                Definition::Variable(self.declare_variable(Variable::new(head, kind), variable, None))
            }
            ItemKind::Import(..) | ItemKind::Module(_) | ItemKind::Extension(_) => unreachable!("it has no name"),
        }
    }

    pub(super) fn declare_variable(
        &mut self,
        variable: Variable,
        written: &ast::Variable<'a>,
        owner: Option<Definition>,
    ) -> VariableId {
        self.add_variable(variable, Some(Written { file: self.file, owner, ty: written.ty, value: written.value }))
    }

    pub(super) fn declare_parameters(&mut self, id: FunctionId, written: &[&ast::Parameter<'a>]) {
        let owner = self.model[id].owner;
        let mut seen = HashMap::new();
        let mut parameters = Vec::with_capacity(written.len());
        for parameter in written {
            let name = parameter.name;
            if let Some(first) = seen.insert(name.text, name.span).filter(|_| name.text != "_") {
                self.refuse_duplicate(name, Some(self.span(first)));
            }
            let ty = self.checker_for(id).written_type(parameter.ty);
            let default = parameter.default.map(|value| {
                let variable = Variable { ty, ..Variable::new(self.head(name), VariableKind::ParameterDefault) };
                self.add_variable(variable, Some(Written { file: self.file, owner, ty: None, value: Some(value) }))
            });
            parameters.push(Parameter { name: name.text.into(), span: Some(self.span(name.span)), ty, default });
        }
        self.model[id].parameters = parameters;
    }

    /// `is_abstract` says that the function is marked so, rightly or not.
    pub(super) fn declare_signature(&mut self, id: FunctionId, function: &'a ast::Function<'a>, is_abstract: bool) {
        let own = self.declare_generics(Definition::Function(id), function.type_parameters, || signature_of(function));
        self.model[id].generics.extend(own);
        self.resolve_bounds();
        self.declare_parameters(id, function.parameters);
        self.model[id].result = function.result.map_or(Ty::VOID, |result| self.checker_for(id).written_type(result));

        let refuse = |problem| {
            error(Code::BadDeclaration, self.span(function.name.span), format!("`{}` {problem}", function.name.text))
        };
        match (function.body, matches!(self.model[id].owner, Some(Definition::Interface(_)))) {
            (_, true) if !function.type_parameters.is_empty() => {
                self.report.add(refuse("cannot have type parameters, since a class could not implement it"));
            }
            (Some(_), false) if is_abstract => self.report.add(refuse("is abstract, so it cannot have a body")),
            (None, false) if is_abstract => {}
            (Some(_), false) => self.add_body(id, function),
            (None, true) => {}
            (Some(_), true) => self.report.add(refuse("cannot have a body: an interface only lists methods")),
            (None, false) if matches!(self.model[id].owner, Some(Definition::Class(_))) => {
                self.report.add(
                    refuse("needs a body")
                        .help("to leave it to descendants, write `abstract fn` in an `abstract class`"),
                );
            }
            (None, false) => self.report.add(refuse("needs a body")),
        }
    }

    fn add_body(&mut self, id: FunctionId, function: &ast::Function<'a>) {
        let (file, position) = (self.file, self.files.parsed(self.file).position_of(function.name.span.start));
        self.bodies.push(WrittenBody { function: id, file, position });
    }

    /// `main` and tests are called with nothing, by something that expects nothing.
    fn check_entry_point(&mut self, id: FunctionId, name: ast::Name<'a>) {
        let function = &self.model[id];
        let takes_any = !function.parameters.is_empty() || !function.generics.is_empty();
        if (function.is_test || &*function.head.name == "main") && (takes_any || function.result != Ty::VOID) {
            let what = if function.is_test { "a `@test` function" } else { "`main`" };
            let refusal = error(
                Code::BadDeclaration,
                self.span(name.span),
                format!(
                    "{what} cannot have {}parameters or a result",
                    if function.generics.is_empty() { "" } else { "type parameters, " }
                ),
            );
            self.report.add(if function.is_test {
                refusal
            } else {
                refusal.help("`args()` gives the program's arguments")
            });
        }
    }
}

/// Whether a program may declare a name, as it may all but `Object` and the scalar types.
pub(super) fn can_be_hidden(name: &str) -> bool {
    name != "Object" && built_in_type(name).is_none_or(|ty| ty.is_vector() || ty == Ty::ANY)
}
