//! `defer`, which may stand wherever a statement can.

use super::{Generator, Scope};

impl Generator {
    pub(super) fn defer(&self, scope: &Scope, size: usize) -> String {
        // Its block can neither wait nor leave. Unlike a closure, it can change the `self` of a `mut fn`.
        let mut inner = Scope { can_return: false, is_in_loop: false, is_async: false, ..scope.clone() };
        // Even a block that does nothing else should show when it ran.
        let mark = self.outline.name("deferred");
        let body = self.statements(&mut inner, size.clamp(1, 3));
        format!("defer {{\nprint(\"{mark}\");\n{body}{}}}", self.report(&inner, 15))
    }
}
