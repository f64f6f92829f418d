//! The symbols of instances and of static members, which are made from several names, and the names that they had before.
//!
//! `Pool<Shot>` is renamed whenever `Pool` or `Shot` is. So it is given the combinations of their old names as its own
//! `@was`, up to [`MOST_OLD_NAMES`], and a reload needs to know nothing of type arguments.

use bpvm_bytecode::{LIBRARY_PREFIX, Name, Origin, Symbol, SymbolKind};

use super::{Definition, FunctionId, Head, Holder, Model, VariableId, VariableKind};
use crate::types::{Ty, TyKind};
use crate::{modules, with_stack};

/// The most old names that a declaration gets from the `@was` of its parts.
const MOST_OLD_NAMES: usize = 256;
/// Stands before a built-in type in a type argument, if the program has hidden its name.
pub(super) const HOST: &str = "host.";

/// Spells a name that is made of the names of several declarations. A program had one name for each at a time, so a
/// declaration is spelled alike wherever it occurs.
struct Speller<'m> {
    model: &'m Model,
    text: String,
    /// Whether old names are of interest. If not, the present name of an inner instance need not be spelled out again.
    is_searching: bool,
    /// The declarations with several names that it has met.
    choices: Vec<Choice>,
}

struct Choice {
    /// The present one first. That of a member begins with a dot.
    names: Vec<String>,
    chosen: usize,
}

impl Model {
    /// Whether a function is in the program's list of functions, and not a member of a class or struct there. Only the
    /// members of a class are looked up at run time, so all that may never be needed is kept outside.
    pub fn is_free(&self, id: FunctionId) -> bool {
        let function = &self[id];
        match function.owner {
            _ if function.receiver.is_none() || !self.own_generics(id).is_empty() => true,
            Some(Definition::Struct(_)) => {
                function.head.origin == Origin::Native || self.is_on_demand(Definition::Function(id))
            }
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
            _ if function.head.origin == Origin::Native => function.head.symbol(),
            None if arguments.is_empty() => function.head.symbol(),
            Some(owner) if !self.is_free(id) => {
                self.instance_symbol(owner, arguments).child(SymbolKind::Declared, function.head.member_name())
            }
            _ => Symbol::script(self.present_name(|it| it.function(id, arguments))),
        }
    }

    /// The old names of a [free](Model::is_free) function.
    pub(crate) fn old_function_names(&self, id: FunctionId, arguments: &[Ty]) -> Vec<Name> {
        let function = &self[id];
        if function.owner.is_none() && arguments.is_empty() {
            return function.head.annotations.was.clone();
        }
        let mut names = self.old_names(|it| it.function(id, arguments));
        if function.receiver.is_none() && arguments.is_empty() {
            names.extend(function.owner.into_iter().flat_map(|owner| self.old_names_elsewhere(owner, &function.head)));
        }
        names
    }

    /// The old names of a `static var` or of a type's `const`.
    pub(crate) fn old_static_names(&self, owner: Definition, member: &Head) -> Vec<Name> {
        let mut names = self.old_names(|it| {
            it.declaration(self.head(owner), &[]);
            it.member(member);
        });
        names.extend(self.old_names_elsewhere(owner, member));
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
        self.old_names(|it| it.holder(root, holder))
    }

    pub(crate) fn old_type_names(&self, ty: Ty) -> Vec<Name> {
        self.old_names(|it| it.ty(ty))
    }

    pub(super) fn instance_symbol(&self, definition: Definition, arguments: &[Ty]) -> Symbol {
        if arguments.is_empty() {
            return self.head(definition).symbol();
        }
        Symbol::script(self.present_name(|it| it.declaration(self.head(definition), arguments)))
    }

    /// A type as it is spelled in the name of an instance.
    pub(crate) fn spell(&self, ty: Ty) -> String {
        self.present_name(|it| it.ty(ty))
    }

    /// A static member may have been in another type, which its `@was` then names, or at the top level.
    fn old_names_elsewhere(&self, owner: Definition, member: &Head) -> impl Iterator<Item = Name> {
        let module = self.head(owner).module.as_deref();
        let written = member.annotations.was.iter();
        let is_taken = move |name: &str| self.declares(name) || self.modules.renamed_by_root.contains(name);
        let names = written.flat_map(move |old| modules::old_names(module, &member.name, false, old, is_taken));
        names.filter(|name| !self.names.contains_key(name))
    }

    fn present_name(&self, spell: impl FnOnce(&mut Speller<'_>)) -> String {
        let mut speller = Speller { model: self, text: String::new(), is_searching: false, choices: Vec::new() };
        spell(&mut speller);
        speller.text
    }

    /// Spells a name once for each other combination of the names of its parts.
    fn old_names(&self, spell: impl Fn(&mut Speller<'_>)) -> Vec<Name> {
        let mut speller = Speller { model: self, text: String::new(), is_searching: true, choices: Vec::new() };
        spell(&mut speller);
        let mut names = Vec::new();
        while names.len() < MOST_OLD_NAMES && speller.choose_next() {
            speller.text.clear();
            spell(&mut speller);
            names.push(Name::from(&*speller.text));
        }
        names
    }
}

impl Speller<'_> {
    /// Counts on through the combinations as an odometer does, and says whether there was another.
    fn choose_next(&mut self) -> bool {
        for choice in &mut self.choices {
            choice.chosen = (choice.chosen + 1) % choice.names.len();
            if choice.chosen != 0 {
                return true;
            }
        }
        false
    }

    fn one_of(&mut self, present: String, old: impl Iterator<Item = String>) {
        let mut old = old.peekable();
        if !self.is_searching || old.peek().is_none() {
            return self.text.push_str(&present);
        }
        let position = self.choices.iter().position(|choice| choice.names[0] == present).unwrap_or_else(|| {
            self.choices.push(Choice { names: std::iter::once(present).chain(old).collect(), chosen: 0 });
            self.choices.len() - 1
        });
        let Choice { names, chosen } = &self.choices[position];
        self.text.push_str(&names[*chosen]);
    }

    /// A top-level one, with its type arguments.
    fn declaration(&mut self, head: &Head, arguments: &[Ty]) {
        self.one_of(head.symbol().name.to_string(), head.annotations.was.iter().map(|name| name.to_string()));
        self.arguments(arguments);
    }

    fn member(&mut self, head: &Head) {
        let was = head.annotations.was.iter().filter(|name| !name.contains('.'));
        self.one_of(format!(".{}", head.name), was.map(|name| format!(".{name}")));
    }

    fn holder(&mut self, root: Ty, holder: Holder) {
        let (model, Holder::Placement(id)) = (self.model, holder) else { return self.ty(root) };
        self.holder(root, model[id].outer);
        self.member(&model[model[id].property].head);
    }

    fn function(&mut self, id: FunctionId, arguments: &[Ty]) {
        let (model, function) = (self.model, &self.model[id]);
        let Some(owner) = function.owner else { return self.declaration(&function.head, arguments) };
        let (outer, own) = arguments.split_at(model.generics(owner).len().min(arguments.len()));
        // A struct of the prelude that the host declares keeps its symbol even if the program takes its name.
        if model.head(owner).origin == Origin::Native {
            self.text.push_str(LIBRARY_PREFIX);
        }
        self.declaration(model.head(owner), outer);
        self.member(&function.head);
        self.arguments(own);
    }

    fn arguments(&mut self, types: &[Ty]) {
        if !types.is_empty() {
            self.list("<", types, ", ", ">");
        }
    }

    fn list(&mut self, open: &str, types: &[Ty], separator: &str, close: &str) {
        self.text.push_str(open);
        for (position, &ty) in types.iter().enumerate() {
            self.text.push_str(if position == 0 { "" } else { separator });
            with_stack(|| self.ty(ty));
        }
        self.text.push_str(close);
    }

    fn ty(&mut self, ty: Ty) {
        let (model, types) = (self.model, &self.model.types);
        match types[ty] {
            TyKind::Array(_) | TyKind::Map(..) => self.list("[", &types.parts(ty), ": ", "]"),
            TyKind::Optional(value) => self.list("", &[value], "", "?"),
            TyKind::Class(_) => self.list("class<", &[model.object_type(ty)], "", ">"),
            kind @ (TyKind::Function(parameters, result) | TyKind::AsyncFunction(parameters, result)) => {
                let open = if matches!(kind, TyKind::Function(..)) { "fn(" } else { "async fn(" };
                self.list(open, &types[parameters], ", ", ")");
                if result != Ty::VOID {
                    self.list(" -> ", &[result], "", "");
                }
            }
            _ => self.named_type(ty),
        }
    }

    fn named_type(&mut self, ty: Ty) {
        let (model, definition) = (self.model, self.model.owner_of(ty));
        let script = definition.map(|it| model.head(it)).filter(|head| head.origin == Origin::Script);
        if let Some(head) = script.filter(|_| self.is_searching) {
            return self.declaration(head, model.types.arguments(ty));
        }
        let name = model.types.lower(ty).to_string();
        let is_other_type = |&other: &Definition| Some(other) != definition && other.type_kind().is_some();
        if script.is_none() && !model.types.has_parameters(ty) && model.names.get(&*name).is_some_and(is_other_type) {
            // It had the plain name until the program took that.
            return self.one_of(format!("{HOST}{name}"), std::iter::once(name));
        }
        self.text.push_str(&name);
    }
}
