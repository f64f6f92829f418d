//! Writes out the declarations of an outline, with their bodies.

use super::outline::{Event, Function, Role, Variable};
use super::types::{ACTOR, NATIVE_CLASSES};
use super::{CASES, Generator, Scope, Type, list};

/// Something to start where there is nothing else.
const IDLE: &str = "async fn idle() { await delay(0.75); }\n";

impl Generator {
    pub(super) fn declarations(&self) -> String {
        let outline = &self.outline;
        let mut items = vec!["var budget = 0;\n".to_owned(), self.refill(), self.dump(), IDLE.into()];
        items.extend(outline.enums.iter().enumerate().map(|(id, &variants)| {
            format!("enum {} {{ {} }}\n", Type::Enum(id), list((0..variants).map(|variant| format!("V{variant}"))))
        }));
        items.extend((0..outline.structs.len()).map(|id| self.structure(&Type::Struct(id))));
        items.extend((0..outline.interfaces.len()).map(Type::Interface).map(|ty| {
            let methods = self.functions_of(Some(&ty)).map(|(_, method)| self.signature(method) + ";\n");
            format!("interface {ty} {{\n{}}}\n", methods.collect::<String>())
        }));
        items.extend((NATIVE_CLASSES.len()..outline.classes.len()).map(|class| self.class(class)));
        items.extend(
            outline.constants.iter().map(|it| format!("const {}: {} = {};\n", it.name, it.ty, self.constant(&it.ty))),
        );
        items.extend(outline.globals.iter().map(|global| self.global_declaration(global)));
        items.extend(self.functions_of(None).map(|(rank, function)| self.function(rank, function, None, false)));
        items.extend((0..CASES).map(|case| {
            let mut scope = self.scope(None, outline.functions.len());
            let body = self.statements(&mut scope, self.random.within(4..=12));
            format!("fn case{case}() {{\nrefill();\n{body}{}}}\n", self.report(&scope, 80))
        }));
        self.random.shuffle(&mut items);
        items.concat()
    }

    pub(super) fn scope(&self, receiver: Option<&Type>, rank: usize) -> Scope {
        let own = receiver.map(|ty| Variable::new("self", ty.clone(), false));
        let variables = receiver.iter().flat_map(|ty| self.outline.members(ty)).chain(own).collect();
        Scope { variables, receiver: receiver.cloned(), rank, depth: self.style.depth, ..Scope::default() }
    }

    fn functions_of(&self, owner: Option<&Type>) -> impl Iterator<Item = (usize, &Function)> {
        self.outline.functions.iter().enumerate().filter(move |(_, function)| function.owner.as_ref() == owner)
    }

    fn global_declaration(&self, global: &Variable) -> String {
        let Variable { name, ty, .. } = global;
        let value = self.constant(ty);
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
            Type::Function(..) => {
                Some(format!("if {name} == none {{ {name} = {}; }}\n", self.function_value(&scope, ty)?))
            }
            Type::Object(_) | Type::Interface(_) => {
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
            let members = self.outline.members(ty).into_iter().map(|member| format!(" {{{name}.{}}}", member.name));
            match ty {
                Type::Object(_) => {
                    format!("if {name} != none {{ print(\"{{{name}}}{}\"); }}\n", members.collect::<String>())
                }
                _ => format!("print({name});\n"),
            }
        };
        format!("fn dump() {{\nbudget = 0;\n{}}}\n", self.outline.globals.iter().map(show).collect::<String>())
    }

    fn structure(&self, ty: &Type) -> String {
        let fields = self.outline.members(ty).into_iter().map(|field| self.member(&field));
        let methods = self.functions_of(Some(ty)).map(|(rank, method)| self.function(rank, method, Some(ty), false));
        format!("struct {ty} {{\n{}}}\n", fields.chain(methods).collect::<String>())
    }

    fn member(&self, Variable { name, ty, .. }: &Variable) -> String {
        if !matches!(ty, Type::Array(_) | Type::Map(..) | Type::Class(_)) && self.random.percent(30) {
            return format!("var {name}: {ty};\n");
        }
        format!("var {name}: {ty} = {};\n", self.constant(ty))
    }

    fn class(&self, class: usize) -> String {
        let (random, outline, ty) = (&self.random, &self.outline, &Type::Object(class));
        let parent = &Type::Object(outline.classes[class].parent.expect("only `Object` has no parent"));
        let mut text: String = outline.classes[class].properties.iter().map(|it| self.property(ty, it)).collect();
        text += &self.changes_to_inherited(class, parent);
        text.extend(outline.events.iter().filter(|event| event.owner == *ty).map(Event::declaration));
        for (rank, method) in outline.functions.iter().enumerate() {
            let has = |class| method.owner.as_ref().is_some_and(|owner| outline.is_a(class, owner));
            if has(ty) && (!has(parent) || random.percent(50)) {
                text += &self.function(rank, method, Some(ty), has(parent));
            }
        }
        let dt = [Variable::new("dt", Type::Float, false)];
        let hooks = [("construct", &[][..]), ("on_destroyed", &[]), ("begin_play", &[]), ("tick", &dt)];
        let count = if outline.is_a(ty, &Type::Object(ACTOR)) { hooks.len() } else { 2 };
        for (hook, params) in hooks[..count].iter().filter(|_| random.percent(40)) {
            let declared = list(params.iter().map(|param| format!("{}: {}", param.name, param.ty)));
            let call = format!("super.{hook}({});\n", list(params.iter().map(|param| param.name.clone())));
            let call = if random.percent(60) { &call } else { "" };
            text += &format!("override fn {hook}({declared}) {{\n{call}{}}}\n", self.budgeted(ty, params));
        }
        let named = (0..outline.interfaces.len()).filter(|&id| outline.interfaces[id] == class);
        let named = list(named.map(|id| Type::Interface(id).to_string()));
        let implements = if named.is_empty() { "" } else { " implements " };
        format!("class {ty} extends {parent}{implements}{named} {{\n{text}}}\n")
    }

    fn property(&self, class: &Type, property: &Variable) -> String {
        let (Variable { name, ty, .. }, mut attributes, mut methods) = (property, String::new(), String::new());
        match property.role {
            Role::Plain => {}
            Role::Folded => return format!("@fold {}", self.member(property)),
            Role::Pin => return format!("@fold @pin {}", self.member(property)),
            Role::Component => return format!("component {name}: {ty} {{\n{}}}\n", self.settings(class, "", ty)),
        }
        if self.random.percent(10) {
            // How often a path into a struct calls the getter is not specified.
            let is_whole = matches!(ty, Type::Struct(_)) || ty.is_vector();
            let scope = || Scope { result: Some(ty.clone()), ..self.scope(Some(class), self.outline.functions.len()) };
            let effects = if is_whole { String::new() } else { self.within_budget(scope()) };
            attributes += &format!("@getter(get_{name}) ");
            methods += &format!("fn get_{name}() -> {ty} {{\n{effects}return {name};\n}}\n");
        }
        if self.random.percent(10) {
            attributes += &format!("@setter(set_{name}) ");
            methods +=
                &format!("fn set_{name}(new_value: {ty}) {{\n{name} = new_value;\n{}}}\n", self.budgeted(class, &[]));
        }
        attributes + &self.member(property) + &methods
    }

    /// Statements that may call anything, and so recurse, until a case's budget is spent.
    pub(super) fn budgeted(&self, receiver: &Type, params: &[Variable]) -> String {
        let mut scope = self.scope(Some(receiver), self.outline.functions.len());
        scope.variables.extend_from_slice(params);
        self.within_budget(scope)
    }

    fn within_budget(&self, scope: Scope) -> String {
        let mut scope = Scope { rank: self.outline.functions.len(), ..scope };
        format!("if budget > 0 {{ budget -= 1;\n{}}}\n", self.statements(&mut scope, 2))
    }

    fn signature(&self, function: &Function) -> String {
        let params = function.params.iter().enumerate().map(|(position, Variable { name, ty, .. })| {
            let default = (position >= function.required).then(|| format!(" = {}", self.constant(ty)));
            format!("{name}: {ty}{}", default.unwrap_or_default())
        });
        let result = function.result.as_ref().map(|ty| format!(" -> {ty}")).unwrap_or_default();
        format!(
            "{}fn {}({}){result}",
            if function.is_mut {
                "mut "
            } else if function.is_async {
                "async "
            } else {
                ""
            },
            function.name,
            list(params)
        )
    }

    fn function(&self, rank: usize, function: &Function, receiver: Option<&Type>, overrides: bool) -> String {
        let mut scope =
            Scope { result: function.result.clone(), is_async: function.is_async, ..self.scope(receiver, rank) };
        if matches!(receiver, Some(Type::Struct(_))) {
            scope.variables.iter_mut().for_each(|member| member.is_mutable = function.is_mut);
        }
        scope.variables.extend_from_slice(&function.params);
        let mut body = String::new();
        if overrides && self.random.percent(50) {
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
        let (keyword, end) = (if overrides { "override " } else { "" }, self.return_statement(&scope));
        format!("{keyword}{} {{\n{body}{end}\n}}\n", self.signature(function))
    }
}
