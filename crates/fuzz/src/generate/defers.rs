//! `defer`, which may stand wherever a statement can.

use super::{Generator, Scope, Type};

impl Generator {
    pub(super) fn defer(&self, scope: &Scope, size: usize) -> String {
        // Its block can neither wait nor leave. Unlike a closure, it can change the `self` of a `mut fn`.
        let mut inner = Scope { can_return: false, is_in_loop: false, is_async: false, ..scope.clone() };
        // Even a block that does nothing else should show when it ran.
        let mark = self.outline.name("deferred");
        let body = self.statements(&mut inner, size.clamp(1, 3));
        let text = format!("defer {{\nprint(\"{mark}\");\n{body}{}}}", self.report(&inner, 15));
        // Left to chance, few jumps would have a `defer` to pass.
        match self.random.percent(35).then(|| self.exit(scope)).flatten() {
            Some(exit) => format!("{text}\nif {} {{\n{exit}\n}}", self.exact(scope, &Type::Bool)),
            None => text,
        }
    }
}
