//! Checks that a program keeps the rules on [`Instr`](crate::Instr), which the linker takes on trust.
//!
//! Registers carry no tags at run time, so a wrong type from the compiler would be a wild pointer. This is a second
//! opinion that shares no code with the checker. Only the compiler makes bytecode, so only self-checks ask for it.

mod declarations;
mod definitions;
mod flow;
mod library;
mod typing;

use declarations::Declarations;

use crate::{Bytecode, Function, HostApi, Program, SELF_CHECKS};

/// A broken rule, and the declaration that breaks it.
#[derive(Debug, thiserror::Error)]
#[error("invalid bytecode in `{declaration}`: {problem}")]
pub struct Violation {
    declaration: String,
    problem: String,
}

/// A result, or what is wrong in words.
type Checked<T = ()> = Result<T, String>;

/// Finds the first rule that a program breaks, if it breaks any.
pub fn verify(program: &Program, api: &HostApi) -> Result<(), Violation> {
    let declarations = Declarations::new(program, api);
    definitions::check(&declarations, program)?;
    program.all_code().try_for_each(|function| {
        let checked = function.code.as_ref().map_or(Ok(()), |code| body(&declarations, function, code));
        checked.map_err(|problem| Violation { declaration: function.qualified_name(), problem })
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
    let arguments = function.input_types().count();
    let first_types = code.registers.iter().take(arguments).map(|register| &register.ty);
    require(first_types.eq(function.input_types()), "the first registers must be the arguments and captures")?;
    code.registers.iter().try_for_each(|register| definitions::well_formed(&register.ty))?;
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
    use crate::{BinaryOp, Builtin, Callee, Constant, Instr, Label, PlaceBase, Reg, Register, Site, Symbol, Type};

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
            registers,
            instrs: instrs.into(),
            sites: vec![Site::default(); instrs.len()],
            ..Bytecode::default()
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
        let next = Instr::NextElement { dst: INT, position: None, array: ITEMS, index: INDEX, body: Label(2) };
        let add = Instr::Binary { op: BinaryOp::AddFloat, dst: INT, left: INT, right: INT };
        let closure = Instr::MakeClosure { dst: INT, function: Symbol::native("f"), captures: Vec::new() };
        let cases: [(&[Instr], &str); 14] = [
            (&[ZERO], "runs off the end"),
            (&[ZERO, Instr::Return { value: None }], "number of values"),
            (&[Instr::Jump { target: Label(1) }], "cannot go there"),
            (&[Instr::JumpIf { condition: FLAG, target: Label(2) }, ZERO, RETURN], "read before it is written"),
            (&[ZERO, start, next, RETURN], "read before it is written"),
            (&[Instr::Const { dst: FLAG, value: Constant::Bool(true) }, ZERO, RETURN], "an argument is written"),
            (&[Instr::Const { dst: INT, value: Constant::None }, RETURN], "another type"),
            (&[Instr::Move { dst: INT, src: Reg(9) }, RETURN], "no such register"),
            (&[Instr::Unwrap { dst: INT, src: FLAG }, RETURN], "`bool` is not an optional"),
            (&[Instr::MakeVariant { dst: INT, variant: 0, fields: Vec::new() }, RETURN], "`int` is not an enum"),
            (&[Instr::Load { dst: INT, place: PlaceBase::Cell(FLAG).into() }, RETURN], "`bool` is not an array"),
            (&[closure, RETURN], "is no closure"),
            (&[ZERO, add, RETURN], "`int` stands for `float`"),
            (&[text, push, ZERO, RETURN], "`string` stands for `int`"),
        ];
        for (instrs, expected) in cases {
            let found = problem(instrs).unwrap_or_default();
            assert!(found.contains(expected), "expected `{expected}`, found `{found}`");
        }
    }
}
