//! `match`, whose patterns are tried one by one.

use bpvm_compiler::tree::{Arm, Match, Pattern};

use super::statements::Work;
use super::{Evaluator, Outcome, Value};

impl<'a> Evaluator<'a> {
    pub(super) fn match_expression(&mut self, written: Match<'a>) -> Outcome<Value> {
        let arm = self.choose_arm(written)?;
        // It cannot wait, so its block can run to the end here.
        let outer = self.frame().work.len();
        self.frame().work.push(Work::Block(arm.body));
        self.work(outer)?;
        arm.value.map_or(Ok(Value::None), |value| self.eval(value))
    }

    /// The first arm that matches, with its locals bound.
    pub(super) fn choose_arm(&mut self, Match { subject, arms }: Match<'a>) -> Outcome<&'a Arm<'a>> {
        let subject = self.eval(subject)?;
        for arm in arms {
            if !self.matches_any(&subject, arm.patterns)? {
                continue;
            }
            for &(local, position) in arm.bindings {
                self.bind(local, subject.fields()[position as usize].clone());
            }
            if arm.guard.map_or(Ok(Value::Bool(true)), |guard| self.eval(guard))?.bool() {
                return Ok(arm);
            }
        }
        panic!("the checker let a match miss {subject:?}")
    }

    fn matches_any(&mut self, subject: &Value, patterns: &[Pattern<'a>]) -> Outcome<bool> {
        let mut matches = false;
        for &pattern in patterns {
            matches |= match pattern {
                Pattern::Wildcard => true,
                Pattern::None => self.is_none(subject),
                Pattern::Variant(wanted) => matches!(*subject, Value::Variant(_, own, _) if own == wanted),
                Pattern::Range(first, last) => matches!(subject, Value::Int(own) if (first..=last).contains(own)),
                Pattern::Equal(expected) => {
                    let expected = self.eval(expected)?;
                    self.equal(subject, &expected, 0)?
                }
            };
        }
        Ok(matches)
    }
}
