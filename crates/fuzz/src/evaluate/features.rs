//! Notes which features of the language a program has really run, so that a generator which stops reaching one is noticed.

use bpvm_compiler::model::{Definition, FunctionId};
use bpvm_compiler::tree::{Branch, Expr, ExprKind, Match, Operation, Stmt, StmtKind};
use bpvm_compiler::types::{Ty, TyKind, TyList};

use super::{Evaluator, Value};

impl Evaluator<'_> {
    pub(super) fn note(&mut self, feature: &'static str, is_used: bool) {
        if is_used {
            self.features.insert(feature);
        }
    }

    /// `ty` is its type in this instance.
    pub(super) fn note_expression(&mut self, expr: &Expr<'_>, ty: Ty) {
        let model = self.model;
        let has_data = |ty: Ty| matches!(model.types[ty], TyKind::Enum(id) if model[id].has_data);
        let feature = match expr.kind {
            _ if expr.span.file.is_prelude() => return,
            ExprKind::Closure(closure) => {
                let is_shared = |at: u32| closure.body.locals[at as usize].is_shared;
                self.note(
                    "with closures that share variables",
                    closure.captures.iter().any(|it| is_shared(it.inner.0)),
                );
                self.note("with closures that use self", closure.uses_self);
                self.note("with async closures", matches!(model.types[ty], TyKind::AsyncFunction(..)));
                let is_generic = self.frame().bindings.types().next().is_some();
                self.note("with closures in generic code", is_generic);
                "with closures"
            }
            ExprKind::IfSome { .. } => "with ?? or ?.",
            ExprKind::Match(written) => return self.note_match("with match expressions", written),
            ExprKind::Variant(..) => "with variants that have fields",
            ExprKind::ToAny(value) if has_data(value.ty) => "with such variants in any",
            ExprKind::Entry(_, key) if has_data(key.ty) => "with such variants as keys",
            ExprKind::Map([(key, _), ..]) if has_data(key.ty) => "with such variants as keys",
            ExprKind::Const(_) if has_data(ty) => "with such variants as constants",
            ExprKind::Changed(..) => "with ..base",
            ExprKind::Global(id) | ExprKind::Const(id) if model[id].static_owner.is_some() => "with static values",
            ExprKind::Property { property, .. } if model[property].head.member_name() != model[property].head.name => {
                "with reused private names"
            }
            _ => return,
        };
        self.note(feature, true);
    }

    pub(super) fn note_statement(&mut self, statement: &Stmt<'_>) {
        let feature = match statement.kind {
            _ if statement.span.file.is_prelude() => return,
            StmtKind::LetElse { .. } => "with let-else",
            StmtKind::LetAll(..) => "with all the arguments of an event",
            StmtKind::While(Branch { binding: Some(_), .. }) => "with while let",
            StmtKind::ForRange { step: Some(_), .. } => "with stepped ranges",
            StmtKind::ForArray { position: Some(_), .. } => "with indexed loops",
            StmtKind::Assign { operation: Some(Operation::Method(_)), .. } => "with assigning operators",
            StmtKind::Match(written) => return self.note_match("with match statements", written),
            _ => return,
        };
        self.note(feature, true);
    }

    pub(super) fn note_call(&mut self, id: FunctionId, types: TyList, arguments: &[Value]) {
        let (model, function) = (self.model, &self.model[id]);
        if function.head.is_prelude() {
            self.note("with until", &*function.head.name == "until");
            self.note("with the prelude's types", function.owner.is_some());
            return self
                .note("with functions given to the prelude", matches!(arguments.last(), Some(Value::Function(_))));
        }
        for &ty in &model.types[types] {
            self.note("with generic code", true);
            self.note("with optional type arguments", matches!(model.types[ty], TyKind::Optional(_)));
            self.note("with nullable type arguments", model.types.is_object(ty) || ty == Ty::ANY);
        }
        self.note("with modules", function.head.span().is_some_and(|span| model.module_at(span).is_some()));
        self.note("with static functions", model.is_static(Definition::Function(id)));
        self.note("with property initializers", function.head.name.starts_with("<initializer"));
        match function.owner {
            Some(Definition::Struct(own)) => {
                self.note("with operators", model[own].operators.iter().any(|it| it.1 == id))
            }
            Some(Definition::Class(own)) => {
                let parent = model[own].parent.map(|parent| &model[parent]);
                self.note("with heirs of abstract classes", parent.is_some_and(|it| it.is_abstract));
                self.note("with heirs of generic classes", parent.is_some_and(|it| !it.generics.is_empty()));
                let is_typed = parent.is_some_and(|it| &*it.head.name == "Component" && !it.generics.is_empty());
                self.note("with typed components", is_typed);
            }
            _ => {}
        }
    }

    fn note_match(&mut self, feature: &'static str, Match { arms, .. }: Match<'_>) {
        self.note(feature, true);
        self.note("with guards", arms.iter().any(|arm| arm.guard.is_some()));
        self.note("with patterns that bind", arms.iter().any(|arm| !arm.bindings.is_empty()));
    }
}
