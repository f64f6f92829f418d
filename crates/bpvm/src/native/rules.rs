//! The language's rules, applied to a host's declarations. The compiler and the machine trust those, so each is
//! checked here once, when the VM is built.

use bpvm_bytecode::{ClassDef, Function, HostApi, KeyUse, Name, PropertyDef, Signature, Type};
use hashbrown::HashSet;

use super::registry::Registry;

/// The names of types that are not declarations.
const BUILT_IN_TYPES: [&str; 7] = ["bool", "int", "float", "string", "any", "Vec2", "Vec3"];

impl Registry {
    /// Checks a method against those that its class inherits.
    pub(super) fn check_override(&mut self, class: &ClassDef, method: &Function, is_marked: bool) {
        let name = method.qualified_name();
        let inherited = self.ancestors(class).find_map(|ancestor| find_method(ancestor, method.name()));
        let problem = match inherited.map(|inherited| (inherited, inherited.qualified_name())) {
            None if is_marked => format!("`{name}` is marked `override`, but no ancestor has that method"),
            Some((old, old_name)) if !old.is_overridable => {
                format!("`{name}` cannot override `{old_name}`, which is not marked `overridable`")
            }
            Some((_, old_name)) if !is_marked => format!("`{name}` hides `{old_name}`; mark it `#[bpvm(override)]`"),
            Some((old, old_name)) if old.signature() != method.signature() => {
                format!(
                    "`{name}` is `{}`, but overrides `{old_name}`, which is `{}`",
                    method.signature(),
                    old.signature()
                )
            }
            _ => return,
        };
        self.problems.push(problem);
    }

    pub(super) fn check_declarations(&mut self) {
        let api = &self.natives.api;
        let mut problems = Vec::new();
        let types = api.classes.iter().map(|def| &def.symbol);
        let types =
            types.chain(api.structs.iter().map(|def| &def.symbol)).chain(api.enums.iter().map(|def| &def.symbol));
        let names = types.map(|symbol| &symbol.name).chain(api.functions.iter().map(|function| function.name()));
        check_names("", BUILT_IN_TYPES, names, &mut problems);
        for def in &api.enums {
            let variants = def.variants.iter().map(|variant| &variant.name);
            check_names(&format!("{}.", def.symbol), [], variants, &mut problems);
        }
        for def in &api.structs {
            check_names(&format!("{}.", def.symbol), [], def.fields.iter().map(|field| &field.name), &mut problems);
        }
        for class in &api.classes {
            self.check_members(class, &mut problems);
        }
        for function in api.classes.iter().flat_map(|class| &class.methods).chain(&api.functions) {
            for ty in function.argument_types().chain(&function.result).filter(|ty| !has_good_keys(api, ty)) {
                problems.push(format!("`{}` uses `{ty}`, but no map can have such keys", function.qualified_name()));
            }
        }
        self.problems.extend(problems);
    }

    fn check_members(&self, class: &ClassDef, problems: &mut Vec<String>) {
        let prefix = format!("{}.", class.symbol);
        let overrides = |name: &str| find_method(class, name).is_some();
        let methods = self.ancestors(class).flat_map(|ancestor| &ancestor.methods).map(|method| &**method.name());
        let properties =
            self.ancestors(class).flat_map(|ancestor| &ancestor.properties).map(|property| &*property.name);
        let own = class.properties.iter().map(|property| &property.name);
        let own = own.chain(class.methods.iter().map(|method| method.name()));
        check_names(&prefix, methods.filter(|name| !overrides(name)).chain(properties), own, problems);

        for PropertyDef { name, ty, getter, setter, .. } in &class.properties {
            let signature = |params, result| Signature { params, result, is_async: false };
            let getter = getter.as_ref().map(|getter| (getter, signature(vec![], Some(ty.clone()))));
            let setter = setter.as_ref().map(|setter| (setter, signature(vec![ty.clone()], None)));
            for (accessor, signature) in getter.into_iter().chain(setter) {
                if find_method(class, accessor).is_none_or(|method| method.signature() != signature) {
                    let needed = format!("needs `{accessor}` to be a `{signature}` in the class's `#[bpvm::methods]`");
                    problems.push(format!("`{prefix}{name}` {needed}"));
                }
            }
        }
    }

    fn ancestors<'a>(&'a self, class: &'a ClassDef) -> impl Iterator<Item = &'a ClassDef> {
        // A name that is taken twice can make a circle of parents. That is reported, and must not hang first.
        let chain = std::iter::successors(Some(class), |class| self.find_class(class.parent.as_ref()?));
        chain.skip(1).take(self.natives.api.classes.len())
    }
}

/// Whether every map in a type has a key that the language allows.
pub(crate) fn has_good_keys(api: &HostApi, ty: &Type) -> bool {
    ty.walk().all(|ty| !matches!(ty, Type::Map(key, _) if !is_key(api, key)))
}

fn is_key(api: &HostApi, ty: &Type) -> bool {
    let Type::Struct(symbol) = ty else { return ty.kind_info().key != KeyUse::Never };
    let can_be_field = |field: &Type| field != ty && field.kind_info().key == KeyUse::Anywhere && is_key(api, field);
    let def = api.structs.iter().find(|def| def.symbol == *symbol);
    def.is_some_and(|def| def.fields.iter().all(|field| can_be_field(&field.ty)))
}

fn check_names<'a>(
    prefix: &str,
    taken: impl IntoIterator<Item = &'a str>,
    names: impl Iterator<Item = &'a Name>,
    problems: &mut Vec<String>,
) {
    let mut taken: HashSet<&str> = taken.into_iter().collect();
    for name in names {
        if !bpvm_grammar::lexer::is_name(name) {
            problems.push(format!("`{prefix}{name}` is not a name that scripts can write"));
        } else if !taken.insert(name) {
            problems.push(format!("the name `{prefix}{name}` is already taken"));
        }
    }
}

fn find_method<'a>(class: &'a ClassDef, name: &str) -> Option<&'a Function> {
    class.methods.iter().map(|method| &**method).find(|method| &**method.name() == name)
}
