//! `race`. The wait of each arm is checked as an `async` closure, which runs as a task of its own. The blocks belong to the
//! function that has the race.

use bpvm_bytecode::{ClosureRole, Span};
use bpvm_grammar::ast;

use super::tasks::unwrapped;
use super::{BodyChecker, error};
use crate::Code;
use crate::tree::{LocalId, LocalKind, RaceArm, Stmt, StmtKind};
use crate::types::Ty;

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn race(&mut self, written: &[&ast::RaceArm<'a>], span: Span) -> StmtKind<'a> {
        let keyword = Span { end: span.start + "race".len() as u32, ..span };
        self.check_may_wait("race", keyword);
        if written.is_empty() && !self.report.ignores(span) {
            let refusal = error(Code::Await, keyword, "this `race` has no arm, so it would never end");
            self.report.add(refusal.help("write arms such as `await delay(1.0) => { ... }`"));
        }
        let mut all_leave = !written.is_empty();
        let arms = written.iter().map(|arm| self.in_block(|checker| checker.race_arm(arm, &mut all_leave)));
        let arms: Vec<RaceArm<'a>> = arms.collect();
        self.scope.is_unreachable |= all_leave;
        StmtKind::Race(self.slice(&arms))
    }

    fn race_arm(&mut self, arm: &ast::RaceArm<'a>, all_leave: &mut bool) -> RaceArm<'a> {
        let (span, inner) = (self.span(arm.head), self.scope.of_closure(ClosureRole::Arm, Ty::VOID, true));
        let mut types = Vec::new();
        let wait = self.enclose(inner, &[], span, |checker| {
            let statement = Stmt { kind: checker.wait_of_arm(arm, &mut types), span };
            checker.finish_locals(checker.slice(&[statement]), arm.head)
        });
        let taken = match arm.taken {
            ast::Taken::Nothing => Vec::new(),
            ast::Taken::One(name, _) => self.bind_all(&[name], &types),
            ast::Taken::All(names) => self.bind_all(names, &types),
        };
        let block = self.block_of_arm(&arm.body);
        RaceArm { wait, taken: self.slice(&taken), body: self.alternative(&block, all_leave) }
    }

    /// The statement of an arm's closure. `types` gets the types of the values that it takes.
    fn wait_of_arm(&mut self, arm: &ast::RaceArm<'a>, types: &mut Vec<Ty>) -> StmtKind<'a> {
        if !matches!(unwrapped(arm.wait).kind, ast::ExprKind::Prefix(ast::PrefixOp::Await, _)) {
            let refusal = error(Code::Await, self.span(arm.wait.span), "an arm of a `race` begins with an `await`");
            types.resize(if let ast::Taken::All(names) = arm.taken { names.len() } else { 1 }, Ty::ERROR);
            return StmtKind::Expr(self.refuse(refusal.help("write `await` before what it waits for")));
        }
        self.allow_await_at(arm.wait);
        match arm.taken {
            ast::Taken::Nothing => StmtKind::Expr(self.effect(arm.wait)),
            ast::Taken::One(name, written) => {
                let written = written.map(|ty| self.written_type(ty));
                let value = match written {
                    Some(ty) => self.check(arm.wait, ty),
                    None => self.infer(arm.wait),
                };
                *types = vec![written.unwrap_or(value.ty)];
                StmtKind::Let(self.declare_given(name, types[0]), value)
            }
            ast::Taken::All(names) => {
                let value;
                (value, *types) = self.all_arguments(names, arm.wait);
                let locals: Vec<_> =
                    names.iter().zip(&*types).map(|(&name, &ty)| self.declare_given(name, ty)).collect();
                StmtKind::LetAll(self.slice(&locals), value)
            }
        }
    }

    /// A local of an arm's closure, which holds a value only until the block has it. No name can reach it.
    fn declare_given(&mut self, name: ast::Name<'a>, ty: Ty) -> LocalId {
        self.add_local(name.text, self.span(name.span), ty, LocalKind::Bound)
    }
}
