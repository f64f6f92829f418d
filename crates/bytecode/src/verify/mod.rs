//! Checks that a program keeps the rules on [`Instr`](crate::Instr), which the linker takes on trust.
//!
//! Registers carry no tags at run time, so a wrong type from the compiler would be a wild pointer. This is a second
//! opinion that shares no code with the checker. Only the compiler makes bytecode, so only self-checks ask for it.

mod declarations;
mod flow;
mod library;
mod typing;

use declarations::Declarations;

use crate::{Bytecode, Function, HostApi, Program, SELF_CHECKS};

/// A broken rule, and the function that breaks it.
#[derive(Debug, thiserror::Error)]
#[error("invalid bytecode in `{function}`: {problem}")]
pub struct Violation {
    function: String,
    problem: String,
}

/// A result, or what is wrong in words.
type Checked<T = ()> = Result<T, String>;

/// Finds the first rule that a program breaks, if it breaks any.
pub fn verify(program: &Program, api: &HostApi) -> Result<(), Violation> {
    let declarations = Declarations::new(program, api);
    program.compiled_functions().into_iter().try_for_each(|function| {
        let checked = function.code.as_ref().map_or(Ok(()), |code| body(&declarations, function, code));
        checked.map_err(|problem| Violation { function: function.qualified_name(), problem })
    })
}

/// With [`SELF_CHECKS`], panics if the compiler's output fails [`verify`].
pub fn debug_verify(program: &Program, api: &HostApi) {
    if SELF_CHECKS {
        verify(program, api).unwrap_or_else(|violation| panic!("{violation}"));
    }
}

fn body(declarations: &Declarations<'_>, function: &Function, code: &Bytecode) -> Checked {
    require(code.sites.len() == code.instrs.len(), "each instruction needs one site")?;
    let arguments = function.argument_types().count();
    let first_types = code.registers.iter().take(arguments).map(|register| &register.ty);
    require(first_types.eq(function.argument_types()), "the first registers must be the arguments")?;
    let check = |(position, instr)| {
        typing::check(declarations, function, code, instr).map_err(|problem| at(code, position, problem))
    };
    let uses: Vec<_> = code.instrs.iter().enumerate().map(check).collect::<Checked<_>>()?;
    flow::check(code, arguments, &uses)
}

fn require(holds: bool, rule: &str) -> Checked {
    if holds { Ok(()) } else { Err(rule.into()) }
}

fn at(code: &Bytecode, position: usize, problem: String) -> String {
    format!("{problem}, at {position} `{}`", code.instrs[position])
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{BinaryOp, Builtin, Callee, Constant, Instr, Label, Reg, Register, Site, Type};

    const FLAG: Reg = Reg(0);
    const ITEMS: Reg = Reg(1);
    const INT: Reg = Reg(2);
    const INDEX: Reg = Reg(3);
    const TEXT: Reg = Reg(4);
    const ZERO: Instr = Instr::Const { dst: INT, value: Constant::Int(0) };
    const RETURN: Instr = Instr::Return { value: Some(INT) };

    /// What is wrong with this body for `fn f(flag: bool, items: [int]) -> int`.
    fn problem(instrs: &[Instr]) -> Option<String> {
        let params = [("flag", Type::Bool), ("items", Type::array(Type::Int))];
        let types = params.iter().map(|(_, ty)| ty.clone()).chain([Type::Int, Type::Int, Type::String]);
        let registers = types.map(|ty| Register { ty, name: None }).collect();
        let code = Bytecode {
            awaits: Default::default(),
            registers,
            instrs: instrs.into(),
            sites: vec![Site::default(); instrs.len()],
        };
        let function = Function { code: Some(code.into()), ..Function::native("f", None, &params, Some(Type::Int)) };
        let program = Program { functions: vec![Arc::new(function)], ..Program::default() };
        verify(&program, &HostApi::default()).err().map(|violation| violation.problem)
    }

    #[test]
    fn each_broken_rule_is_named() {
        assert_eq!(problem(&[ZERO, RETURN]), None);
        let text = Instr::Const { dst: TEXT, value: Constant::String("".into()) };
        let push = Instr::Call { dst: None, callee: Callee::Builtin(Builtin::ArrayPush), arguments: vec![ITEMS, TEXT] };
        let start = Instr::Const { dst: INDEX, value: Constant::Int(0) };
        let next = Instr::NextElement { dst: INT, array: ITEMS, index: INDEX, body: Label(2) };
        let add = Instr::Binary { op: BinaryOp::AddFloat, dst: INT, left: INT, right: INT };
        let cases: [(&[Instr], &str); 10] = [
            (&[ZERO], "runs off the end"),
            (&[ZERO, Instr::Return { value: None }], "number of values"),
            (&[Instr::Jump { target: Label(1) }], "cannot go there"),
            (&[Instr::JumpIf { condition: FLAG, target: Label(2) }, ZERO, RETURN], "read before it is written"),
            (&[ZERO, start, next, RETURN], "read before it is written"),
            (&[Instr::Const { dst: FLAG, value: Constant::Bool(true) }, ZERO, RETURN], "an argument is written"),
            (&[Instr::Const { dst: INT, value: Constant::None }, RETURN], "another type"),
            (&[Instr::Move { dst: INT, src: Reg(9) }, RETURN], "no such register"),
            (&[ZERO, add, RETURN], "`int` stands for `float`"),
            (&[text, push, ZERO, RETURN], "`string` stands for `int`"),
        ];
        for (instrs, expected) in cases {
            let found = problem(instrs).unwrap_or_default();
            assert!(found.contains(expected), "expected `{expected}`, found `{found}`");
        }
    }
}
