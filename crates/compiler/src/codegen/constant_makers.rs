//! The code of constant expressions that have functions in them. See `check::constant_functions`.

use std::cell::RefCell;

use bpvm_bytecode::{Span, Symbol};
use hashbrown::DefaultHashBuilder;
use indexmap::IndexSet;

use super::{BodyCode, Code, Needs, Unit, definitions};
use crate::model::{Bindings, Function};
use crate::tree::{Body, ConstantMaker, Stmt, StmtKind};

/// The maker that a unit is compiling.
pub(super) struct MakerUnit {
    symbol: Symbol,
    /// Its closures, by their spans. The checker has numbered those that the constant holds.
    closures: RefCell<IndexSet<Span, DefaultHashBuilder>>,
}

impl Unit<'_> {
    /// Compiles some makers and nothing else. The result has no code of its own.
    pub fn compile_makers(self, makers: &[ConstantMaker<'_>]) -> (BodyCode, Needs<Span>) {
        makers.iter().for_each(|maker| self.add_maker(maker));
        self.finish(Default::default())
    }

    /// Adds a maker, with its closures and all else that it needs.
    pub(super) fn add_maker(&self, maker: &ConstantMaker<'_>) {
        // A constant is the same in every instance of what it is declared in.
        let (symbol, bindings, span) = (maker.head.symbol(), Bindings::default(), maker.value.span);
        let state = MakerUnit {
            symbol: symbol.clone(),
            closures: RefCell::new(maker.closures.iter().map(|it| it.span).collect()),
        };
        let unit = Unit { maker: Some(state), ..Unit::new(self.model, &bindings, self.origin, self.initializers) };
        let function = Function::new(maker.head.clone(), Vec::new(), maker.value.ty);
        let block = &[Stmt { kind: StmtKind::Return(Some(maker.value)), span }];
        let body = Body { locals: &[], block, end: span, makes_closures: true, constant_makers: &[] };
        let (code, needs) = unit.compile(&symbol, &function, body);

        self.functions.borrow_mut().extend(code.functions);
        self.constant_makers.borrow_mut().extend(code.constant_makers);
        needs.0.into_iter().for_each(|(need, at)| self.needs.borrow_mut().add(need, at));
        if !code.bytecode.closures.is_empty() {
            let code = Some(Code { bytecode: code.bytecode, origin: self.origin });
            self.constant_makers
                .borrow_mut()
                .push(definitions::function(self.model, symbol, &function, &bindings, code));
        }
    }

    /// The number of a closure that stands directly in a function, if that is the maker of a constant.
    pub(super) fn constant_closure_number(&self, function: &Symbol, closure: Span) -> Option<usize> {
        let maker = self.maker.as_ref().filter(|maker| maker.symbol == *function)?;
        Some(maker.closures.borrow_mut().insert_full(closure).0 + 1)
    }
}
