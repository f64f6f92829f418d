//! Functions in constant expressions: named ones, and closures that use no variable and no `self`.
//!
//! Such a constant only names a function, and the program has to have that function. A closure, an instance of a generic
//! function and the wrapper of a library function are there only where some code asks for them. So an expression that has one
//! is also compiled, as the body of a [maker](ConstantMaker) that never runs.

use std::mem::replace;
use std::sync::Arc;

use bpvm_bytecode::{Constant, FunctionConstant, Name, Span, Symbol, SymbolKind, Type};
use bpvm_grammar::ast;
use hashbrown::DefaultHashBuilder;
use indexmap::IndexMap;

use super::evaluate::{Evaluated, Failure};
use super::{BodyChecker, Typed, error, wrapper};
use crate::Code;
use crate::model::{ClassId, Definition, Function, Head, VariableId, VariableKind};
use crate::tree::{ConstantMaker, ExprKind};
use crate::types::TyKind;

/// What a constant expression is the value of.
#[derive(Clone)]
pub(crate) enum Site<'a> {
    Variable(VariableId),
    /// A `const` in a body.
    Local(Head),
    /// A `default` or `dynamic` line of a class, with its path.
    Line(ClassId, &'a [ast::Name<'a>]),
}

/// What the constant expressions of one site have needed so far.
#[derive(Default)]
pub(super) struct Making<'a> {
    /// A cell of a table has none, and has no closures.
    site: Option<Site<'a>>,
    head: Option<Head>,
    /// By their spans, in the order of their numbers.
    closures: IndexMap<Span, Typed<'a>, DefaultHashBuilder>,
    /// The expressions that need code, and whether the one that is being evaluated does.
    values: Vec<Typed<'a>>,
    needs_code: bool,
}

impl<'a> BodyChecker<'a, '_> {
    /// Runs `work`, which evaluates the constant expressions of a site. If those need code, it also gives their maker.
    pub(crate) fn at_site(
        &mut self,
        site: Site<'a>,
        work: impl FnOnce(&mut Self) -> Option<Constant>,
    ) -> (Option<Constant>, Option<ConstantMaker<'a>>) {
        let (value, mut making) = self.making(Making { site: Some(site), ..Making::default() }, work);
        let Some(first) = making.values.first().filter(|_| value.is_some()) else { return (value, None) };
        // A constant and its extensions are one statement, so that a reload pairs their closures by key wherever they stand.
        let all = ExprKind::Array(self.slice(&making.values));
        let all = self.node(all, self.model.intern(TyKind::Array(first.ty)), first.span);
        let maker = self.head_of_maker(&mut making).map(|head| self.arena.head(head)).map(|head| ConstantMaker {
            head,
            value: all,
            closures: self.arena.alloc_slice_fill_iter(making.closures.into_values()),
        });
        (value, maker)
    }

    /// The value of a cell of a table. If that needs code, it is added to `functions`.
    pub(super) fn cell_constant(&mut self, value: Typed<'a>, functions: &mut Vec<Typed<'a>>) -> Option<Constant> {
        let (constant, making) = self.making(Making::default(), |checker| checker.uncharged_constant(value));
        functions.extend(making.values);
        constant
    }

    /// Evaluates a whole expression, and notes it if it needs code.
    pub(super) fn evaluate_whole(&mut self, expr: Typed<'a>) -> Evaluated {
        let value = self.evaluate(expr);
        if let Some(making) = &mut self.evaluation.making
            && std::mem::take(&mut making.needs_code)
        {
            making.values.push(expr);
        }
        value
    }

    pub(super) fn evaluate_function(&mut self, expr: Typed<'a>) -> Evaluated {
        let model = self.model;
        let Type::Function(signature) = model.types.lower(expr.ty).clone() else { return Err(Failure::Known) };
        let symbol = match expr.kind {
            ExprKind::Function(id, arguments) => {
                if model.is_on_demand(Definition::Function(id)) {
                    self.require_code(expr.span)?;
                }
                model.function_symbol(id, &model.types[arguments])
            }
            ExprKind::LibraryFunction(builtin) => {
                self.require_code(expr.span)?;
                wrapper(self.arena, model, builtin, expr.ty, expr.span).0.head.symbol()
            }
            _ => self.closure_symbol(expr)?,
        };
        let is_closure = matches!(expr.kind, ExprKind::Closure(_));
        Ok(Constant::Function(Arc::new(FunctionConstant { symbol, signature, is_closure })))
    }

    /// Notes that the expression under evaluation has to be compiled too. It fails where nothing would compile it.
    pub(super) fn require_code(&mut self, span: Span) -> Evaluated<&mut Making<'a>> {
        let refusal = || error(Code::NotConstant, span, "this function cannot be a constant here");
        let making = self.evaluation.making.as_mut().ok_or_else(refusal)?;
        making.needs_code = true;
        Ok(making)
    }

    fn making<T>(&mut self, making: Making<'a>, work: impl FnOnce(&mut Self) -> T) -> (T, Making<'a>) {
        let outer = self.evaluation.making.replace(making);
        let result = work(self);
        (result, replace(&mut self.evaluation.making, outer).unwrap_or_default())
    }

    fn closure_symbol(&mut self, closure: Typed<'a>) -> Evaluated<Symbol> {
        let mut making = std::mem::take(self.require_code(closure.span)?);
        let number = making.closures.insert_full(closure.span, closure).0 + 1;
        let symbol = self.head_of_maker(&mut making).map(|head| head.symbol().closure(number));
        self.evaluation.making = Some(making);
        symbol.ok_or(Failure::Known)
    }

    /// It is worked out only when it is needed, since few constants have functions.
    fn head_of_maker(&self, making: &mut Making<'a>) -> Option<Head> {
        if making.head.is_none() {
            making.head = Some(match making.site.as_ref()? {
                &Site::Variable(id) => self.maker_of_variable(id),
                Site::Local(head) => {
                    let symbol = head.symbol();
                    let function = symbol.owner.as_ref()?;
                    // A reload looks for an input of the REPL by its text, but for a maker by its name.
                    let owner = if function.is_repl_item() { &Symbol::script(function.name.clone()) } else { function };
                    initializer_in(owner, &symbol.name[function.name.len() + 1..], head)
                }
                &Site::Line(class, path) => {
                    let path = Vec::from_iter(path.iter().map(|name| name.text)).join(".");
                    let name: Name = format!("<default {path}>").into();
                    let symbol = self.model[class].head.symbol().child(SymbolKind::Declared, name.clone());
                    Head::unwritten(name).with_symbol(symbol)
                }
            });
        }
        making.head.clone()
    }

    /// That of a global or a property has the name that its initializer would have as code. So a closure stays the same one
    /// when an edit makes its initializer constant, or no longer so.
    fn maker_of_variable(&self, id: VariableId) -> Head {
        let (model, head) = (self.model, &self.model[id].head);
        match model[id].kind {
            VariableKind::Global { .. } | VariableKind::Const { .. } => {
                let mut maker = head.clone().with_symbol(head.symbol());
                if let Some(owner) = model[id].static_owner {
                    maker.annotations.was = model.old_static_names(owner, head);
                }
                maker
            }
            VariableKind::Property(class) => initializer_in(&model[class].head.symbol(), &head.member_name(), head),
            VariableKind::Field(structure, _) => initializer_in(&model[structure].head.symbol(), &head.name, head),
            VariableKind::VariantField(id, variant) => {
                let name = format!("{}.{}", model[id].variants[variant as usize].name, head.name);
                initializer_in(&model[id].head.symbol(), &name, head)
            }
            VariableKind::ParameterDefault => {
                // A parameter does not know its function, and this is too rare to be worth telling each.
                let has_it = |function: &&Function| function.parameters.iter().any(|it| it.default == Some(id));
                let function = model.functions.iter().find(has_it).expect("a default belongs to a parameter");
                let owner = match function.owner {
                    Some(owner) => model.head(owner).method_symbol(&function.head),
                    None => function.head.symbol(),
                };
                initializer_in(&owner, &head.name, head)
            }
        }
    }
}

/// The head of the maker for something that is declared inside `owner`, with the place and the old names of that.
fn initializer_in(owner: &Symbol, name: &str, declared: &Head) -> Head {
    let name: Name = format!("<initializer of {name}>").into();
    let mut head = Head::unwritten(name.clone()).with_symbol(owner.child(SymbolKind::Declared, name));
    (head.annotations.span, head.annotations.was) = (declared.span(), declared.annotations.was.clone());
    head
}
