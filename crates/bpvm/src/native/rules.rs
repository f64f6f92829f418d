//! The language's rules, applied to a host's declarations. The compiler and the machine trust those, so each is
//! checked here once, when the VM is built.

use bpvm_bytecode::limits::VALUE_NESTING;
use bpvm_bytecode::{ClassDef, Function, HostApi, KeyUse, Name, PropertyDef, Signature, Symbol, Type, hooks};
use hashbrown::{HashMap, HashSet};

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
        let functions = api.functions.iter().map(|function| &**function.name()).filter(|name| !name.contains('.'));
        // The class of promises is the one whose name is not to be written. A second of that name is checked.
        let mut names = Vec::from_iter(types.map(|symbol| &*symbol.name).chain(functions));
        if let Some(position) = names.iter().position(|&name| name == hooks::PROMISE) {
            names.remove(position);
        }
        check_names("", BUILT_IN_TYPES, names.into_iter(), &mut problems);
        for def in &api.enums {
            let names = def.variants.iter().map(|variant| &*variant.name).chain(free_members(api, &def.symbol));
            check_names(&format!("{}.", def.symbol), [], names, &mut problems);
            for variant in &def.variants {
                let fields = variant.fields.iter().map(|field| &*field.name);
                check_names(&format!("{}.{}.", def.symbol, variant.name), [], fields, &mut problems);
            }
            problems.extend(def.variants.is_empty().then(|| format!("`{}` needs a variant to start as", def.symbol)));
        }
        for def in &api.structs {
            let names = def.fields.iter().map(|field| &*field.name).chain(free_members(api, &def.symbol));
            check_names(&format!("{}.", def.symbol), [], names, &mut problems);
        }
        for class in host_classes(api) {
            self.check_members(class, &mut problems);
        }
        for function in all_functions(api) {
            check_function(api, function, &mut problems);
        }
        for (user, ty) in uses_of_types(api) {
            let unknown = ty.walk().filter(|ty| !declares(api, ty));
            problems.extend(unknown.map(|ty| format!("`{user}` uses `{ty}`, which the host does not declare")));
        }
        // What follows looks inside types, which it can do only if each has one declaration and none holds itself.
        if problems.is_empty() {
            problems.extend(order_structs(&mut self.natives.api).err());
        }
        if problems.is_empty() {
            let api = &self.natives.api;
            for (user, ty) in uses_of_types(api).filter(|(_, ty)| !has_good_keys(api, ty)) {
                problems.push(format!("`{user}` uses `{ty}`, but no map can have such keys"));
            }
        }
        self.problems.extend(problems);
    }

    fn check_members(&self, class: &ClassDef, problems: &mut Vec<String>) {
        let prefix = format!("{}.", class.symbol);
        let overrides = |name: &str| find_method(class, name).is_some();
        let methods = self.ancestors(class).flat_map(|ancestor| &ancestor.methods).map(|method| &**method.name());
        let api = &self.natives.api;
        let others = |class: &'_ ClassDef| -> Vec<Name> {
            let stored = class.properties.iter().chain(&class.accessors).map(|property| property.name.clone());
            stored.chain(free_members(api, &class.symbol).map(Name::from)).collect()
        };
        let (inherited, own) = (Vec::from_iter(self.ancestors(class).flat_map(others)), others(class));
        let taken = methods.filter(|name| !overrides(name)).chain(inherited.iter().map(|name| &**name));
        let own = own.iter().chain(class.methods.iter().map(|method| method.name()));
        check_names(&prefix, taken, own.map(|name| &**name), problems);
        if let Some(parent) = self.ancestors(class).next().filter(|it| it.is_opaque || it.symbol == Symbol::task()) {
            problems.push(format!("`{}` extends `{}`, which cannot be extended", class.symbol, parent.symbol));
        }

        for PropertyDef { name, ty, getter, setter, .. } in class.properties.iter().chain(&class.accessors) {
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
    let can_be_field = |field: &Type| field.kind_info().key == KeyUse::Anywhere && is_key(api, field);
    ty.kind_info().key != KeyUse::Never && fields_of(api, ty).all(|field| can_be_field(&field.ty))
}

/// The fields of a struct, or those of every variant of an enum.
fn fields_of<'a>(api: &'a HostApi, ty: &'a Type) -> impl Iterator<Item = &'a PropertyDef> {
    let structs = api.structs.iter().filter(move |def| matches!(ty, Type::Struct(symbol) if *symbol == def.symbol));
    let enums = api.enums.iter().filter(move |def| matches!(ty, Type::Enum(symbol) if *symbol == def.symbol));
    let variants = enums.flat_map(|def| &def.variants);
    structs.flat_map(|def| &def.fields).chain(variants.flat_map(|variant| &variant.fields))
}

/// The names of a type's static functions, and of its methods if it is a struct or an enum.
fn free_members<'a>(api: &'a HostApi, owner: &'a Symbol) -> impl Iterator<Item = &'a str> {
    api.functions.iter().filter_map(|function| function.name().strip_prefix(&*owner.name)?.strip_prefix('.'))
}

/// All but the VM's own classes, to which a host can add nothing, and which every start would otherwise check again.
fn host_classes(api: &HostApi) -> impl Iterator<Item = &ClassDef> {
    api.classes[HostApi::VM_CLASSES..].iter().map(|class| &**class)
}

fn all_functions(api: &HostApi) -> impl Iterator<Item = &Function> {
    host_classes(api).flat_map(|class| &class.methods).chain(&api.functions).map(|function| &**function)
}

/// Every type that a declaration mentions, with the name of that declaration.
fn uses_of_types(api: &HostApi) -> impl Iterator<Item = (&Symbol, &Type)> {
    let functions = all_functions(api).flat_map(|function| {
        let promised = function.promised.iter().flat_map(|promised| &promised.result);
        function.argument_types().chain(&function.result).chain(promised).map(|ty| (&function.symbol, ty))
    });
    let structs = api.structs.iter().flat_map(|def| def.fields.iter().map(|field| (&def.symbol, &field.ty)));
    let enums = api
        .enums
        .iter()
        .flat_map(|def| def.variants.iter().flat_map(|variant| &variant.fields).map(|field| (&def.symbol, &field.ty)));
    let classes = api.classes.iter().flat_map(|def| def.properties.iter().map(|property| (&def.symbol, &property.ty)));
    functions.chain(structs).chain(enums).chain(classes)
}

fn declares(api: &HostApi, ty: &Type) -> bool {
    match ty {
        Type::Struct(symbol) => api.structs.iter().any(|def| def.symbol == *symbol),
        Type::Enum(symbol) => api.enums.iter().any(|def| def.symbol == *symbol),
        Type::Object(symbol) | Type::Class(symbol) => api.classes.iter().any(|def| def.symbol == *symbol),
        Type::Interface(_) => false,
        _ => true,
    }
}

fn check_function(api: &HostApi, function: &Function, problems: &mut Vec<String>) {
    let mut refuse = |problem: &str| problems.push(format!("`{}` {problem}", function.symbol));
    let receiver = function.receiver.as_ref();
    if let Some((owner, _)) = function.name().split_once('.') {
        let owner = Symbol::native(owner);
        let kinds = [Type::Struct, Type::Enum, Type::Object];
        if api.library_structs.contains(&owner) || !kinds.iter().any(|kind| declares(api, &kind(owner.clone()))) {
            refuse("is not a member of a type that the host declares");
        }
    }
    if function.is_overridable && !receiver.is_some_and(|receiver| matches!(receiver.ty, Type::Object(_))) {
        refuse("cannot be overridden, since it is not a method of a class");
    }
    if function.promised.is_some() && (function.is_overridable || receiver.is_some_and(|receiver| receiver.mutable)) {
        refuse("is `async`, so it can neither be overridden nor change its struct");
    }
    let names: HashSet<_> = function.params.iter().map(|param| &param.name).filter(|name| &***name != "_").collect();
    if names.len() < function.params.iter().filter(|param| &*param.name != "_").count() {
        refuse("has two parameters of one name");
    }
    if function.params.iter().any(|param| !bpvm_grammar::lexer::is_name(&param.name)) {
        refuse("has a parameter whose name scripts cannot write");
    }
    let Some(operator) = function.annotations.operator.as_deref() else { return };
    let takes = |other: &Function| (other.receiver.clone(), other.params.first().map(|param| param.ty.clone()));
    let is_twin =
        |other: &&Function| other.annotations.operator.as_deref() == Some(operator) && takes(other) == takes(function);
    if !["+", "-", "*", "/", "%"].contains(&operator) {
        refuse("is not one of the operators that a struct can have: `+`, `-`, `*`, `/` and `%`");
    } else if !receiver.is_some_and(|receiver| matches!(receiver.ty, Type::Struct(_)) && !receiver.mutable) {
        refuse("is an operator, so it has to be a method of a struct that leaves the struct unchanged");
    } else if function.params.len() != 1 && !(function.params.is_empty() && operator == "-") {
        refuse("is an operator, so it takes one parameter, or none for a prefix `-`");
    } else if function.result.is_none() || function.promised.is_some() {
        refuse("is an operator, so it needs a result at once");
    } else if all_functions(api).filter(is_twin).count() > 1 {
        refuse("is not the only such operator for its right side");
    }
}

/// Puts each struct after those that it holds inline, and fails if a struct or an enum holds itself.
fn order_structs(api: &mut HostApi) -> Result<(), String> {
    let structs = api.structs.iter().map(|def| Type::Struct(def.symbol.clone()));
    let mut depths = HashMap::new();
    for ty in structs.chain(api.enums.iter().map(|def| Type::Enum(def.symbol.clone()))) {
        if inline_depth(api, &ty, 0, &mut depths).is_none() {
            return Err(format!("`{ty}` holds itself, or more than {VALUE_NESTING} structs one inside another"));
        }
    }
    api.structs.sort_by_key(|def| depths[&Type::Struct(def.symbol.clone())]);
    Ok(())
}

/// How many structs and enums lie one inside another in a type, if that and those round it are within the limit.
fn inline_depth(api: &HostApi, ty: &Type, round_it: usize, known: &mut HashMap<Type, usize>) -> Option<usize> {
    let ty = if let Type::Optional(value) = ty { value } else { ty };
    if !matches!(ty, Type::Struct(_) | Type::Enum(_)) {
        return Some(0);
    }
    if !known.contains_key(ty) && round_it < VALUE_NESTING {
        let mut deepest = 0;
        for field in fields_of(api, ty) {
            deepest = deepest.max(inline_depth(api, &field.ty, round_it + 1, known)?);
        }
        known.insert(ty.clone(), deepest + 1);
    }
    known.get(ty).copied().filter(|depth| depth + round_it <= VALUE_NESTING)
}

pub(crate) fn check_names<'a>(
    prefix: &str,
    taken: impl IntoIterator<Item = &'a str>,
    names: impl Iterator<Item = &'a str>,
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
