//! `race`. It is one `await`, which gives the position of the winning arm, and then a choice among the blocks.

use bpvm_bytecode::{self as bytecode, Comparison, Constant, Enclosed, Instr, Span, StatementKind};

use super::emitter::{Emitter, Site};
use super::statements::last_span;
use super::waiting::Opened;
use crate::tree::{ExprKind, LocalId, RaceArm, StmtKind};
use crate::types::Ty;

impl<'a> Emitter<'_, 'a> {
    pub(super) fn race(&mut self, opened: Opened, arms: &[RaceArm<'a>], span: Span) {
        let span = Span { end: span.start + "race".len() as u32, ..span };
        let (winner, position, end) = (self.temporary(Ty::INT), self.code.instrs.len(), self.label());
        self.wait(Some(winner), bytecode::Awaited::Race(Vec::new()), Site { span, subject: span });
        let mut waits = Vec::new();
        self.depth += 1;
        for (arm, number) in arms.iter().zip(0..) {
            let (next, is_last) = (self.label(), waits.len() + 1 == arms.len());
            if !is_last {
                let own = self.constant(Constant::Int(number), Ty::INT, arm.wait.span);
                let condition = self.compare(Comparison::Equal, winner, own, arm.wait.span);
                self.emit(Instr::JumpUnless { condition, target: next }, arm.wait.span);
            }
            waits.push(self.race_arm(opened, arm));
            if !is_last {
                self.emit(Instr::Jump { target: end }, last_span(arm.body, arm.wait.span));
            }
            self.bind(next);
        }
        self.depth -= 1;
        self.bind(end);
        // A closure is compiled where its statement is recorded, so the arms are known only now.
        self.code.instrs[position] = Instr::Await { dst: Some(winner), on: bytecode::Awaited::Race(waits) };
    }

    /// Compiles an arm's block, and gives the closure of its wait.
    fn race_arm(&mut self, whole: Opened, arm: &RaceArm<'a>) -> Enclosed {
        let ExprKind::Closure(closure) = arm.wait.kind else { unreachable!("the checker makes a closure of the wait") };
        let declared = match &closure.body.block[0].kind {
            StmtKind::Let(local, _) => std::slice::from_ref(local),
            StmtKind::LetAll(locals, _) => locals,
            _ => &[],
        };
        let (opened, outer) = (self.note_part(whole, StatementKind::Arm, "", arm.wait.span), self.scope);
        let is_named = |local: &&LocalId| closure.body.locals[local.0 as usize].name != "_";
        let given: Vec<LocalId> = declared.iter().filter(is_named).copied().collect();
        let wait = self.enclose(arm.wait, closure, Some(&given));
        self.note_kind_of_wait();
        let taken: Vec<LocalId> = arm.taken.iter().copied().filter(|&local| self.local(local).name != "_").collect();
        let shown = self.shown_locals.len();
        self.receive(&taken, 0, arm.wait.span);
        self.block_of(opened, arm.body);
        self.hide_locals(shown);
        self.scope = outer;
        wait
    }

    /// Gives the present statement, an arm, the kind of the `await` in the closure that has just been compiled.
    fn note_kind_of_wait(&mut self) {
        let functions = self.unit.functions.borrow();
        let wait = functions.last().and_then(|closure| closure.code.as_ref()).expect("a closure has code");
        let statement = self.statement.expect("an `async fn` records its statements") as usize;
        self.code.awaits.statements[statement].kind = StatementKind::RaceArm(wait.awaited(0).0.kind());
    }
}
