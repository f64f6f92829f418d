//! The symbols of instances and of static members, which are made from several names, and the names that they had before.
//!
//! `Pool<Shot>` is renamed whenever `Pool` or `Shot` is. So it is given every combination of their old names as its own
//! `@was`, and a reload needs to know nothing of type arguments.

use bpvm_bytecode::{Name, Origin, Symbol, SymbolKind};

use super::{Definition, FunctionId, Head, Holder, Model, VariableId, VariableKind};
use crate::types::{Ty, TyKind};
use crate::with_stack;

/// The most names that a declaration gets from the `@was` of its parts, with its present one.
const MOST_NAMES: usize = 257;
/// Stands before a built-in type in a type argument, if the program has hidden its name.
pub(super) const HOST: &str = "host.";

/// The ways to spell something. The first is its present name.
type Names = Vec<String>;

impl Model {
    /// Whether a function is in the program's list of functions, and not a member of a class or struct there. Only the
    /// members of a class are looked up at run time, so all that may never be needed is kept outside.
    pub fn is_free(&self, id: FunctionId) -> bool {
        let function = &self[id];
        match function.owner {
            _ if function.receiver.is_none() || !self.own_generics(id).is_empty() => true,
            Some(Definition::Struct(_)) => self.is_on_demand(Definition::Function(id)),
            Some(Definition::Enum(_)) => true,
            _ => false,
        }
    }

    /// Whether a program has it only where it is used: it is generic, or in the prelude.
    pub fn is_on_demand(&self, definition: Definition) -> bool {
        !self.generics(definition).is_empty() || self.head(definition).is_prelude()
    }

    /// Whether it is a constant that the program has whether or not anything uses it. One of the prelude's is copied to where it is used.
    pub(crate) fn is_always_there(&self, id: VariableId) -> bool {
        match self[id].kind {
            VariableKind::Const { shared } => shared || !self[id].head.is_prelude(),
            _ => false,
        }
    }

    /// The symbol of a function, given the arguments for all its generics.
    pub fn function_symbol(&self, id: FunctionId, arguments: &[Ty]) -> Symbol {
        let function = &self[id];
        match function.owner {
            None if arguments.is_empty() => function.head.symbol(),
            Some(owner) if !self.is_free(id) => {
                self.instance_symbol(owner, arguments).child(SymbolKind::Declared, function.head.member_name())
            }
            _ => Symbol::script(self.function_names(id, arguments, 1).swap_remove(0)),
        }
    }

    /// The old names of a [free](Model::is_free) function.
    pub(crate) fn old_function_names(&self, id: FunctionId, arguments: &[Ty]) -> Vec<Name> {
        let function = &self[id];
        if function.owner.is_none() && arguments.is_empty() {
            return function.head.annotations.was.clone();
        }
        let mut names = old(self.function_names(id, arguments, MOST_NAMES));
        if function.receiver.is_none() && arguments.is_empty() {
            names.extend(self.old_names_elsewhere(&function.head));
        }
        names
    }

    /// The old names of a `static var` or of a type's `const`.
    pub(crate) fn old_static_names(&self, owner: Definition, member: &Head) -> Vec<Name> {
        let owners = self.names_of(self.head(owner), MOST_NAMES);
        let mut names = old(combine(&owners, ".", &member_names(member, MOST_NAMES), MOST_NAMES));
        names.extend(self.old_names_elsewhere(member));
        names
    }

    /// The symbol of a class or of the class of a component, where `root` is the type of its [root class](Model::root_class).
    pub(crate) fn holder_symbol(&self, root: Ty, holder: Holder) -> Symbol {
        match holder {
            _ if self.types.arguments(root).is_empty() => self.holder_head(holder).symbol(),
            Holder::Class(_) => self.symbol_of(root),
            Holder::Placement(id) => {
                let name = self[self[id].property].head.name.clone();
                self.holder_symbol(root, self[id].outer).child(SymbolKind::Placement, name)
            }
        }
    }

    pub(crate) fn old_holder_names(&self, root: Ty, holder: Holder) -> Vec<Name> {
        old(self.holder_names(root, holder))
    }

    pub(crate) fn old_type_names(&self, ty: Ty) -> Vec<Name> {
        old(self.type_names(ty, MOST_NAMES))
    }

    pub(super) fn instance_symbol(&self, definition: Definition, arguments: &[Ty]) -> Symbol {
        if arguments.is_empty() {
            return self.head(definition).symbol();
        }
        let names = self.names_of(self.head(definition), 1);
        Symbol::script(self.with_arguments(names, arguments, 1).swap_remove(0))
    }

    /// A type as it is spelled in the name of an instance.
    pub(crate) fn spell(&self, ty: Ty) -> String {
        self.type_names(ty, 1).swap_remove(0)
    }

    /// A static member may have been in another type, which its `@was` then names, or at the top level.
    fn old_names_elsewhere(&self, member: &Head) -> impl Iterator<Item = Name> {
        member.annotations.was.iter().filter(|&name| !self.names.contains_key(name)).cloned()
    }

    fn holder_names(&self, root: Ty, holder: Holder) -> Names {
        let Holder::Placement(id) = holder else { return self.type_names(root, MOST_NAMES) };
        let own = member_names(&self[self[id].property].head, MOST_NAMES);
        combine(&self.holder_names(root, self[id].outer), ".", &own, MOST_NAMES)
    }

    fn function_names(&self, id: FunctionId, arguments: &[Ty], most: usize) -> Names {
        let function = &self[id];
        let Some(owner) = function.owner else {
            return self.with_arguments(self.names_of(&function.head, most), arguments, most);
        };
        let (outer, own) = arguments.split_at(self.generics(owner).len().min(arguments.len()));
        let owners = self.with_arguments(self.names_of(self.head(owner), most), outer, most);
        self.with_arguments(combine(&owners, ".", &member_names(&function.head, most), most), own, most)
    }

    fn names_of(&self, head: &Head, most: usize) -> Names {
        let present = head.symbol().name.to_string();
        std::iter::once(present).chain(head.annotations.was.iter().map(|name| name.to_string())).take(most).collect()
    }

    fn with_arguments(&self, names: Names, arguments: &[Ty], most: usize) -> Names {
        if arguments.is_empty() { names } else { self.with_list(names, "<", arguments, ">", most) }
    }

    fn with_list(&self, mut names: Names, open: &str, types: &[Ty], close: &str, most: usize) -> Names {
        for name in &mut names {
            name.push_str(open);
        }
        for (position, &ty) in types.iter().enumerate() {
            let separator = if position == 0 { "" } else { ", " };
            names = combine(&names, separator, &with_stack(|| self.type_names(ty, most)), most);
        }
        for name in &mut names {
            name.push_str(close);
        }
        names
    }

    fn type_names(&self, ty: Ty, most: usize) -> Names {
        let around = |open, inner: Ty, close| self.with_list(vec![String::new()], open, &[inner], close, most);
        match self.types[ty] {
            TyKind::Array(element) => around("[", element, "]"),
            TyKind::Optional(value) => around("", value, "?"),
            TyKind::Class(_) => around("class<", self.object_type(ty), ">"),
            TyKind::Map(key, value) => combine(&around("[", key, ""), ": ", &around("", value, "]"), most),
            TyKind::Function(parameters, result) | TyKind::AsyncFunction(parameters, result) => {
                let keyword = if matches!(self.types[ty], TyKind::Function(..)) { "fn" } else { "async fn" };
                let head = self.with_list(vec![keyword.into()], "(", &self.types[parameters], ")", most);
                if result == Ty::VOID { head } else { self.with_list(head, " -> ", &[result], "", most) }
            }
            kind => {
                let name = || self.types.lower(ty).to_string();
                let is_hidden = |definition: Option<Definition>| {
                    self.names
                        .get(&*name())
                        .is_some_and(|&other| Some(other) != definition && other.type_kind().is_some())
                };
                match self.owner_of(ty) {
                    Some(definition)
                        if self.head(definition).origin == Origin::Native && is_hidden(Some(definition)) =>
                    {
                        vec![format!("{HOST}{}", name())]
                    }
                    Some(_) if most == 1 => vec![name()],
                    Some(definition) => {
                        self.with_arguments(self.names_of(self.head(definition), most), self.types.arguments(ty), most)
                    }
                    None if matches!(kind, TyKind::Vec2 | TyKind::Vec3 | TyKind::Any) && is_hidden(None) => {
                        vec![format!("{HOST}{}", name())]
                    }
                    None => vec![name()],
                }
            }
        }
    }
}

fn member_names(head: &Head, most: usize) -> Names {
    let was = head.annotations.was.iter().filter(|name| !name.contains('.'));
    std::iter::once(&head.name).chain(was).map(|name| name.to_string()).take(most).collect()
}

fn combine(left: &[String], separator: &str, right: &[String], most: usize) -> Names {
    left.iter().flat_map(|left| right.iter().map(move |right| format!("{left}{separator}{right}"))).take(most).collect()
}

fn old(names: Names) -> Vec<Name> {
    names.into_iter().skip(1).map(Name::from).collect()
}
