//! Finds the constant that each `extend const` adds to. The checker's `extensions` then applies them.

use bpvm_grammar::ast::ItemKind;

use super::Declarer;
use crate::check::Extensions;

impl<'a> Declarer<'a, '_> {
    /// They are in the order of the declarations, which is that in which globals are initialized.
    pub(super) fn find_extensions(&mut self) -> Extensions<'a> {
        let (files, mut extensions) = (self.files, Extensions::new());
        for &declaration in &files.declarations {
            let ItemKind::Extension(extension) = files.item(declaration).kind else { continue };
            self.file = declaration.file;
            if let Some(id) = self.checker().extended_constant(extension.target) {
                extensions.entry(id).or_default().push((declaration.file, extension));
            }
        }
        extensions
    }
}
