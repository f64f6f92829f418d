//! Flattens modules. The tree of a source is one list, in which each item says what module it is in. So whatever walks
//! declarations need not look inside anything, and the REPL can replace one declaration of a block.

use crate::ast::{Attribute, Entry, Item, ItemKind, Module, Name};
use crate::builder::{Builder, List};
use crate::{Span, SyntaxError, SyntaxErrorKind};

/// What the parser reads at the top level, or in the block of a module.
#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    Entry(Entry<'a>),
    Module { head: &'a Item<'a>, module: &'a Module<'a>, block: &'a [Part<'a>] },
}

impl<'a> Builder<'a, '_> {
    pub(crate) fn module(
        &self,
        attributes: Option<List<'a, Attribute<'a>>>,
        name: Name<'a>,
        block: Option<&'a [Part<'a>]>,
        span: Span,
    ) -> Part<'a> {
        let extent = if block.is_some() { span } else { Span::new(span.start, self.end()) };
        let module = self.alloc(Module { name, extent, has_block: block.is_some() });
        let head = self.item(attributes, [None, None], ItemKind::Module(module), span);
        Part::Module { head, module, block: block.unwrap_or_default() }
    }

    pub(crate) fn file_entries(&self, parts: &[Part<'a>]) -> &'a [Entry<'a>] {
        let mut entries = self.empty_list();
        self.flatten(parts, None, &mut entries);
        entries.into_bump_slice()
    }

    pub(crate) fn input_entries(&self, parts: &[Part<'a>]) -> &'a [Entry<'a>] {
        for part in parts {
            if let Part::Module { head, module: Module { name, has_block: false, .. }, .. } = part {
                let error =
                    SyntaxError::new(SyntaxErrorKind::Unexpected, head.span, "at the REPL, a module needs a block");
                self.report(error.help(format!("write `module {} {{ ... }}`", name.text)));
            }
        }
        self.file_entries(parts)
    }

    /// Adds some parts that stand in `current`. It recurses no deeper than braces may nest.
    fn flatten(&self, parts: &[Part<'a>], mut current: Option<&'a Module<'a>>, entries: &mut List<'a, Entry<'a>>) {
        for &part in parts {
            match (part, current) {
                (Part::Entry(Entry::Item(item)), Some(_)) => {
                    entries.push(Entry::Item(self.alloc(Item { module: current, ..*item })));
                }
                (Part::Entry(entry), _) => entries.push(entry),
                (Part::Module { module, block, .. }, Some(outer)) => {
                    self.refuse_nesting(module, outer);
                    self.flatten(block, current, entries);
                }
                (Part::Module { head, module, block }, None) => {
                    entries.push(Entry::Item(head));
                    self.flatten(block, Some(module), entries);
                    current = (!module.has_block).then_some(module);
                }
            }
        }
    }

    fn refuse_nesting(&self, inner: &Module<'a>, outer: &Module<'a>) {
        let (name, outer_name) = (inner.name.text, outer.name.text);
        let message = format!("modules do not nest, and `{name}` is inside `{outer_name}`");
        let help = if outer.has_block {
            format!("move it out of the block of `{outer_name}`")
        } else {
            format!("`module {outer_name};` takes the rest of its file: give each module a block, or a file of its own")
        };
        let error = SyntaxError::new(SyntaxErrorKind::Unexpected, inner.name.span, message);
        self.report(error.related(outer.name.span, "the outer module").help(help));
    }
}
