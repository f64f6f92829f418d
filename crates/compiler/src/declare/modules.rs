//! Declares the modules, and gives each top-level declaration its place in one.

use bpvm_bytecode::{FileId, Name, Span};
use bpvm_grammar::ast::{self, ItemKind};

use super::skeletons::can_be_hidden;
use super::{Declarer, error};
use crate::model::{Definition, Head, Module};
use crate::report::locate;
use crate::{Code, modules};

/// Saves write this before the names that Rust declares.
const HOST: &str = "host";

impl<'a> Declarer<'a, '_> {
    /// The REPL may have kept only some items of a block, and not its head, so the items tell where the modules are.
    pub(super) fn declare_modules(&mut self, items: impl Iterator<Item = (FileId, &'a ast::Item<'a>)>) {
        for (file, item) in items {
            let (written, doc) = match (item.kind, item.module) {
                (ItemKind::Module(written), _) => (written, item.header.doc),
                (_, Some(written)) => (written, None),
                (_, None) => continue,
            };
            let (all, extent) = (&mut self.model.modules, locate(file, written.extent));
            // The items of one block follow each other.
            if all.extents.last().is_some_and(|&(last, _)| last == extent) {
                continue;
            }
            let name = Name::from(written.name.text);
            all.extents.push((extent, name.clone()));
            let module = all.by_name.entry(name).or_insert(Module { heads: Vec::new(), doc: None });
            module.heads.push(locate(file, written.name.span));
            module.doc = module.doc.take().or(doc.map(Name::from));
        }
        self.model.modules.extents.sort();
    }

    /// It comes once the root has all its names.
    pub(super) fn check_module_names(&mut self) {
        let model = &self.model;
        let mut modules: Vec<(Span, &Name)> =
            model.modules.by_name.iter().map(|(name, module)| (module.heads[0], name)).collect();
        modules.sort();
        for (span, name) in modules {
            let refuse = |reason| error(Code::Duplicate, span, format!("a module cannot be called `{name}`, {reason}"));
            if &**name == HOST {
                self.report.add(refuse("which stands for what Rust declares".into()).help("choose another name"));
            } else if !can_be_hidden(name) {
                self.report.add(refuse("which is built in".into()));
            } else if let Some(&other) = model.names.get(name).filter(|_| model.declares(name)) {
                let refusal = refuse(format!("which is {} in the root", model.describe(other)));
                let refusal = refusal.also_declared(model.head(other).span(), "declared here");
                self.report.add(refusal.help(format!("`{name}.x` could mean either, so rename one of them")));
            }
        }
    }

    pub(super) fn top_level_head(&self, item: &ast::Item<'a>, name: ast::Name<'a>) -> Head {
        let module = modules::module_of(item);
        let mut head = self.head(name);
        if module.is_some() {
            head.name = bpvm_bytecode::qualified_name(module, name.text);
        }
        head.module = module.map(Name::from);
        head.is_module_private = modules::is_private(item);
        head
    }

    /// Enters a top-level declaration, in the place of any that the host has under its name.
    pub(super) fn enter_top_level(&mut self, definition: Definition) {
        let Head { name, is_module_private, .. } = self.model.head(definition);
        let (name, is_private) = (name.clone(), *is_module_private);
        if let Some(hidden) = self.model.names.insert(name.clone(), definition).filter(|_| is_private) {
            self.model.modules.behind_private.insert(name, hidden);
        }
    }

    /// The names that one name in a `@was` stands for. Only those of a top-level declaration in a module differ from it.
    pub(super) fn qualified_old_names(&self, definition: Definition, written: &str) -> Vec<Name> {
        let (head, is_type) = (self.model.head(definition), definition.type_kind().is_some());
        modules::old_names(head.module.as_deref(), &head.name, is_type, written, |name| self.model.declares(name))
    }
}
