//! Writes out the declarations of an outline, with their bodies.

use super::classes::PRIVATE_PROPERTY;
use super::closures::Context;
use super::outline::{Function, Variable};
use super::types::{NATIVE_CLASSES, Sort};
use super::{CASES, Generator, Scope, Type, generics, list};

/// Something to start where there is nothing else.
const IDLE: &str = "async fn idle() { await delay(0.75); }\n";
/// Says whether code that may recurse can run once more in this case.
const SPEND: &str = "fn spend() -> bool { budget -= 1; return budget >= 0; }\n";
/// Keeps a closure after the method that made it has returned.
const LAST_CLOSURE: &str = "var last_closure: fn() -> string = || \"first\";\n";

impl Generator {
    pub(super) fn declarations(&self) -> Vec<String> {
        let outline = &self.outline;
        let mut items = vec![
            "var budget = 0;\n".to_owned(),
            self.refill(),
            self.dump(),
            IDLE.into(),
            SPEND.into(),
            LAST_CLOSURE.into(),
        ];
        items.extend((0..outline.enums.len()).map(Type::Enum).map(|ty| self.enumeration(&ty.name(), &ty)));
        items.extend((0..outline.structs.len()).map(Type::Struct).map(|ty| self.structure(&ty.name(), &ty)));
        items.extend((0..outline.generics.len()).map(|id| self.generic_declaration(id)));
        items.extend((0..outline.interfaces.len()).map(Type::Interface).map(|ty| {
            let methods = self.functions_of(Some(&ty)).map(|(_, method)| self.signature(method) + ";\n");
            format!("interface {ty} {{\n{}}}\n", methods.collect::<String>())
        }));
        items.extend((NATIVE_CLASSES.len()..outline.classes.len()).map(|class| self.class(class)));
        items.extend(outline.constants.iter().flat_map(|constant| self.constant_declarations(constant)));
        items.extend(outline.globals.iter().map(|global| self.global_declaration(global)));
        let top_level = self.functions_of(None).filter(|(_, function)| function.home.is_none());
        items.extend(top_level.map(|(rank, function)| self.function(rank, function, None, None)));
        items.extend((0..CASES).map(|case| {
            let mut scope = self.scope(None, outline.functions.len());
            let body = self.statements(&mut scope, self.random.within(4..=12));
            format!("fn case{case}() {{\nrefill();\n{}{body}{}}}\n", self.scene(), self.report(&scope, 80))
        }));
        items.extend(self.scene_declarations());
        self.random.shuffle(&mut items);
        items
    }

    pub(super) fn scope(&self, receiver: Option<&Type>, rank: usize) -> Scope {
        let own = receiver.map(|ty| Variable::new("self", ty.clone(), false));
        let private = match receiver {
            Some(&Type::Object(class)) => self.outline.classes[class].private.clone(),
            _ => None,
        };
        let private = private.map(|ty| Variable::new(PRIVATE_PROPERTY, ty, true));
        let variables = receiver.iter().flat_map(|ty| self.outline.members(ty)).chain(own).chain(private).collect();
        Scope { variables, receiver: receiver.cloned(), rank, depth: self.style.depth, ..Scope::default() }
    }

    fn functions_of(&self, owner: Option<&Type>) -> impl Iterator<Item = (usize, &Function)> {
        self.outline.functions.iter().enumerate().filter(move |(_, function)| function.owner.as_ref() == owner)
    }

    fn global_declaration(&self, global: &Variable) -> String {
        let Variable { name, ty, .. } = global;
        let value = self.top_level_constant(ty);
        let Type::Array(element) = ty else { return format!("var {name}: {ty} = {value};\n") };
        // A sort needs an order that is pure and consistent. This one allocates, too.
        format!(
            "var {name}: {ty} = make_{name}();\nfn make_{name}() -> {ty} {{ return {value}; }}\n\
             fn less_{name}(a: {element}, b: {element}) -> bool {{ return string(a) < string(b); }}\n"
        )
    }

    /// Gives the globals objects again, so that one case's errors do not end all those that follow.
    fn refill(&self) -> String {
        let scope = Scope { depth: 0, ..self.scope(None, self.outline.functions.len()) };
        let refill = |Variable { name, ty, .. }: &Variable| match ty {
            Type::Function(_) => Some(format!(
                "if {name} == none {{ {name} = {}; }}\n",
                self.stored_function(&scope, ty, Context::Typed)
            )),
            Type::Collection(..) => Some(format!("if {name} == none {{ {name} = new {ty}(); }}\n")),
            Type::Object(_) | Type::Interface(_) | Type::Instance(Sort::Class, ..) => {
                Some(format!("if {name} == none {{ {name} = new {}(); }}\n", self.descendant(ty)))
            }
            Type::Array(element) if element.is_nullable() => {
                Some(format!("{name} = [{}; 3];\n", self.global(element)?))
            }
            Type::Task => Some(format!("if {name} == none {{ {name} = async idle(); }}\n")),
            Type::Array(_) => Some(format!("if {name}.len() < 2 {{ {name} = make_{name}(); }}\n")),
            Type::Map(key, value) => {
                Some(format!("{name} = {name}.copy(); {name}[{}] = {};\n", self.usual_key(key), self.global(value)?))
            }
            _ => None,
        };
        let link = |global: &Variable| {
            let members =
                self.outline.members(&global.ty).into_iter().filter(|it| it.is_mutable && it.ty.is_nullable());
            let link =
                |member: Variable| Some(format!("{}.{} = {};\n", global.name, member.name, self.global(&member.ty)?));
            members.filter_map(link).collect::<String>()
        };
        let globals = &self.outline.globals;
        let body: String = globals.iter().filter_map(refill).chain(globals.iter().map(link)).collect();
        format!("fn refill() {{\nbudget = 0;\n{body}budget = 4;\n}}\n")
    }

    fn dump(&self) -> String {
        let show = |Variable { name, ty, .. }: &Variable| {
            let members = self.outline.members(ty).into_iter().map(|member| member.name);
            let has_private = |&class: &usize| {
                self.outline.classes[class].private.is_some() && self.outline.is_a(ty, &Type::Object(class))
            };
            let privates =
                (0..self.outline.classes.len()).filter(has_private).map(|class| format!("shown_by_{class}()"));
            let members = members.chain(privates).map(|member| format!(" {{{name}.{member}}}"));
            match ty {
                Type::Object(_) | Type::Instance(Sort::Class, ..) => {
                    format!("if {name} != none {{ print(\"{{{name}}}{}\"); }}\n", members.collect::<String>())
                }
                _ => format!("print({name});\n"),
            }
        };
        let statics = self.outline.statics.iter().map(|(home, member)| format!("print({home}.{});\n", member.name));
        format!(
            "fn dump() {{\nbudget = 0;\n{}}}\n",
            self.outline.globals.iter().map(show).chain(statics).collect::<String>()
        )
    }

    pub(super) fn structure(&self, head: &str, ty: &Type) -> String {
        let fields: String = self.outline.members(ty).iter().map(|field| self.member(ty, field)).collect();
        format!("struct {head} {{\n{fields}{}}}\n", self.methods(ty))
    }

    pub(super) fn enumeration(&self, head: &str, ty: &Type) -> String {
        let variant = |(position, fields): (usize, Vec<Variable>)| match fields.is_empty() {
            true => format!("V{position}"),
            false => format!("V{position}({})", list(fields.iter().map(|field| self.with_default(ty, field)))),
        };
        let (variants, members) =
            (list(self.outline.variants(ty).into_iter().enumerate().map(variant)), self.methods(ty));
        format!("enum {head} {{\n{variants}{}\n{members}}}\n", if members.is_empty() { "" } else { ";" })
    }

    /// Those of a type that overrides nothing, with its static members.
    pub(super) fn methods(&self, ty: &Type) -> String {
        let methods = self.functions_of(Some(ty)).map(|(rank, method)| self.function(rank, method, Some(ty), None));
        methods.collect::<String>() + &self.static_members(ty)
    }

    pub(super) fn static_members(&self, ty: &Type) -> String {
        let variable = |(_, it): &(Type, Variable)| {
            format!(
                "{} {}: {} = {};\n",
                if it.is_mutable { "static var" } else { "const" },
                it.name,
                it.ty,
                self.constant(&it.ty)
            )
        };
        let variables = self.outline.statics.iter().filter(|(home, _)| home == ty).map(variable);
        let functions = self.functions_of(None).filter(|(_, function)| function.home.as_ref() == Some(ty));
        variables.chain(functions.map(|(rank, function)| self.function(rank, function, None, None))).collect()
    }

    pub(super) fn member(&self, owner: &Type, member: &Variable) -> String {
        format!("var {};\n", self.with_default(owner, member))
    }

    /// No constant has a type parameter in its type, and an enum's defaults cannot be made of that enum.
    fn with_default(&self, owner: &Type, Variable { name, ty, .. }: &Variable) -> String {
        let has_constants = !ty.has_parameters() && (owner.is_object() || *ty != owner.array());
        let has_useful_start = !matches!(ty, Type::Array(_) | Type::Map(..) | Type::Class(_));
        if !has_constants || has_useful_start && self.random.percent(30) {
            return format!("{name}: {ty}");
        }
        format!("{name}: {ty} = {}", self.constant(ty))
    }

    /// Statements that may call anything, and so recurse, until a case's budget is spent.
    pub(super) fn budgeted(&self, receiver: &Type, params: &[Variable]) -> String {
        let mut scope = self.scope(Some(receiver), self.outline.functions.len());
        scope.variables.extend_from_slice(params);
        self.within_budget(scope)
    }

    pub(super) fn within_budget(&self, scope: Scope) -> String {
        let mut scope = Scope { rank: self.outline.functions.len(), can_return: false, ..scope };
        format!("if budget > 0 {{ budget -= 1;\n{}}}\n", self.statements(&mut scope, 2))
    }

    pub(super) fn signature(&self, function: &Function) -> String {
        let params = function.params.iter().enumerate().map(|(position, Variable { name, ty, .. })| {
            let default = (position >= function.required).then(|| format!(" = {}", self.constant(ty)));
            format!("{name}: {ty}{}", default.unwrap_or_default())
        });
        let result = function.result.as_ref().map(|ty| format!(" -> {ty}")).unwrap_or_default();
        let modifiers =
            [(function.home.is_some(), "static "), (function.is_mut, "mut "), (function.is_async, "async ")];
        let modifiers: String = modifiers.into_iter().filter_map(|(applies, word)| applies.then_some(word)).collect();
        format!("{modifiers}fn {}{}({}){result}", function.name, generics::declared(&function.generics), list(params))
    }

    /// If it overrides a method, `overridden` says whether that has a body.
    pub(super) fn function(
        &self,
        rank: usize,
        function: &Function,
        receiver: Option<&Type>,
        overridden: Option<bool>,
    ) -> String {
        let attribute = function.operator.map(|operator| format!("@operator(\"{operator}\") ")).unwrap_or_default();
        let keyword = if overridden.is_some() { "override " } else { "" };
        let body = self.seeing(&function.generics, || self.body(rank, function, receiver, overridden == Some(true)));
        format!("{attribute}{keyword}{} {{\n{body}\n}}\n", self.signature(function))
    }

    fn body(&self, rank: usize, function: &Function, receiver: Option<&Type>, has_super: bool) -> String {
        let mut scope = Scope {
            result: function.result.clone(),
            can_return: true,
            is_async: function.is_async,
            ..self.scope(receiver, rank)
        };
        if receiver.is_some_and(Type::is_struct) {
            scope.variables.iter_mut().for_each(|member| member.is_mutable = function.is_mut);
        }
        scope.variables.retain(|member| function.params.iter().all(|param| param.name != member.name));
        scope.variables.extend_from_slice(&function.params);
        let mut body = String::new();
        if has_super && self.random.percent(50) {
            let call = format!(
                "{}super.{}({})",
                if function.is_async { "await " } else { "" },
                function.name,
                list(function.params.iter().map(|it| it.name.clone()))
            );
            let result = function.result.clone().map(|ty| self.outline.variable("v", ty, false));
            body += &result.as_ref().map_or(format!("{call};\n"), |result| format!("let {} = {call};\n", result.name));
            scope.variables.extend(result);
        }
        // Most are small enough to be inlined.
        let size = self.random.pick([0, 1, 1, 2, 2, 3, 6]).unwrap_or_default();
        scope.depth = scope.depth.min(self.random.within(1..=3));
        body += &self.statements(&mut scope, size + if function.is_async { 3 } else { 0 });
        body += &self.report(&scope, if function.is_async { 40 } else { 0 });
        if self.random.percent(12) {
            body += &self.within_budget(scope.clone());
        }
        body + &self.return_statement(&scope)
    }
}
