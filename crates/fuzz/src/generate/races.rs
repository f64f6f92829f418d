//! `race`, with arms that await anything a program has.

use super::outline::Variable;
use super::{Generator, Scope, Type};
use crate::random::one_of;

impl Generator {
    pub(super) fn race(&self, scope: &Scope, size: usize) -> Option<String> {
        let arms: Option<String> = (0..self.random.within(1..=3)).map(|_| self.race_arm(scope, size)).collect();
        Some(format!("race {{\n{}}}", arms?))
    }

    fn race_arm(&self, scope: &Scope, size: usize) -> Option<String> {
        // A `match` in what an arm awaits cannot jump out of the arm.
        let (head, taken) = self.head_of_arm(&Scope { can_return: false, is_in_loop: false, ..scope.clone() })?;
        let body = match taken.last() {
            Some(local) if self.random.percent(30) => format!("print({}),", local.name),
            _ => self.block(scope, &taken, size),
        };
        Some(format!("{head} => {body}\n"))
    }

    /// What comes before the `=>`, and the locals that it declares.
    fn head_of_arm(&self, scope: &Scope) -> Option<(String, Vec<Variable>)> {
        let (awaited, result) = self.awaited(scope)?;
        let local = |ty: Type| self.outline.variable("v", ty, false);
        one_of! { self.random;
            3 => (format!("await {awaited}"), Vec::new()),
            1 => self.wait_for_all_arguments(scope)?,
            4 => {
                let local = local(result.clone()?);
                (format!("let {} = await {awaited}", local.name), vec![local])
            },
            2 => {
                let local = local(result.clone().map(|ty| if self.random.percent(50) { Type::Any } else { ty.optional() })?);
                (format!("let {}: {} = await {awaited}", local.name, local.ty), vec![local])
            },
        }
    }
}
