//! Enters the declarations of the [prelude](crate::prelude), under those of the program and the host.

use bpvm_bytecode::{LIBRARY_PREFIX, Symbol};
use bpvm_grammar::ast::ItemKind;

use super::{Declarer, Named};
use crate::model::{Definition, Head};
use crate::prelude::{self, RECEIVER, Selection};

impl<'a> Declarer<'a, '_> {
    /// It comes after the program's names, since a type whose name is taken needs another symbol.
    pub(super) fn declare_prelude(&mut self, selection: Selection, named: &mut Vec<Named<'a>>) {
        for file in selection.files() {
            let parsed = prelude::parsed(file);
            self.file = file;
            self.report.add_syntax_errors(file, parsed.parsed());
            for (_, item) in parsed.items() {
                let Some(name) = item.name() else { continue };
                let mut head = self.head(name);
                let key = head.name.clone();
                let is_method = matches!(item.kind, ItemKind::Function(function)
                    if function.parameters.first().is_some_and(|first| first.name.text == RECEIVER));
                let symbol = self.prelude_symbol(&head, item.kind, is_method);
                // Values of a type stay its own when the program takes its name.
                if symbol.name != key && !matches!(item.kind, ItemKind::Function(_)) {
                    head.annotations.was.push(key.clone());
                }
                let definition = match self.pending.library_structs.get(&key) {
                    Some(&id) => {
                        self.model[id].head.annotations.span = head.span();
                        Definition::Struct(id)
                    }
                    None => self.skeleton(item, head.with_symbol(symbol)),
                };
                named.push((file, item, definition));
                let names = &mut self.model.prelude;
                if let Definition::Function(id) = definition {
                    let overloads = if is_method { &mut names.methods } else { &mut names.functions };
                    overloads.entry(key.clone()).or_default().push(id);
                }
                if !is_method {
                    names.names.entry(key.clone()).or_insert(definition);
                    self.model.names.entry(key).or_insert(definition);
                }
            }
        }
    }

    /// A function's has the type of its first parameter in it, as in `<library>.sum(this: [int])`, to tell it from its overloads.
    fn prelude_symbol(&self, head: &Head, item: ItemKind<'a>, is_method: bool) -> Symbol {
        let name = &head.name;
        match item {
            ItemKind::Function(function) => {
                let text = prelude::parsed(self.file).source().text();
                let first = function.parameters.first().map_or("", |first| &text[self.span(first.ty.span).range()]);
                let receiver = if is_method { "this: " } else { "" };
                Symbol::script(format!("{LIBRARY_PREFIX}.{name}({receiver}{first})"))
            }
            // The functions of a module would have the names of the type's static ones.
            _ if self.model.module(name).is_some()
                || self.model.names.get(name).is_some_and(|other| other.type_kind().is_some()) =>
            {
                Symbol::script(format!("{LIBRARY_PREFIX}{name}"))
            }
            _ => Symbol::script(name.clone()),
        }
    }
}
