//! Calls, function values and closures.

use std::rc::Rc;

use bpvm_bytecode::{Builtin, ClosureRole, Span, Symbol};
use bpvm_compiler::model::{Bindings, Definition, FunctionId};
use bpvm_compiler::tree::{self, Argument, Callee, Expr, ExprKind};
use bpvm_compiler::types::{Ty, TyKind, TyList};
use bpvm_compiler::whole::wrapper;

use super::frames::{Frame, Variable};
use super::{Evaluator, Outcome, Value};

/// Something that can be called. Two are equal just when the language says that they are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    /// This very function, with its type arguments. If it has a receiver, that is its first argument.
    Declared(FunctionId, TyList),
    /// A method as an object's class has it, and that object.
    Bound(FunctionId, usize),
    /// A function of the library, as a value of a type.
    Library(Builtin, Ty),
    /// A position in the evaluator's list.
    Closure(usize),
}

pub struct Closure<'a> {
    tree: &'a tree::Closure<'a>,
    ty: Ty,
    /// That of the function which made it.
    maker: Rc<str>,
    bindings: Rc<Bindings>,
    receiver: Option<Value>,
    captured: Vec<Variable>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn call(&mut self, function: Function, arguments: Vec<Value>) -> Outcome<Value> {
        let frame = match function {
            Function::Bound(method, object) => {
                let method = Function::Declared(method, self.type_arguments(method, object));
                return self.call(method, [vec![Value::Object(object)], arguments].concat());
            }
            Function::Declared(id, _) if !self.program.bodies.contains_key(&Definition::Function(id)) => {
                return self.call_native(id, &arguments);
            }
            Function::Declared(id, types) => self.frame_for(id, types, arguments),
            Function::Library(builtin, ty) => {
                let (function, body) = wrapper(self.arena, self.model, builtin, ty, self.frame().at);
                Frame::new(&function.head.name, body, arguments)
            }
            Function::Closure(closure) => self.closures[closure].frame(arguments),
        };
        Ok(self.run(frame)?.0)
    }

    pub(super) fn call_expression(
        &mut self,
        call: &Expr<'a>,
        callee: Callee<'a>,
        given: &'a [Argument<'a>],
    ) -> Outcome<Value> {
        if let Callee::Method(receiver, method, types) = callee
            && self.model[method].is_mut
        {
            let (place, types) = (self.place(receiver)?, self.types(types));
            let mut arguments = self.arguments(method, types, given)?;
            arguments.insert(0, self.load(&place)?);
            let frame = self.frame_for(method, types, arguments);
            let (result, frame) = self.at(call.span).run(frame)?;
            self.store(&place, frame.locals[0].take())?;
            return Ok(result);
        }
        let (function, arguments) = self.prepare_call(call.span, callee, given)?;
        self.call(function, arguments)
    }

    /// Evaluates a call's operands, and finds the function that it will run and all the arguments for that.
    pub(super) fn prepare_call(
        &mut self,
        span: Span,
        callee: Callee<'a>,
        given: &'a [Argument<'a>],
    ) -> Outcome<(Function, Vec<Value>)> {
        let model = self.model;
        let (id, types) = match callee {
            Callee::Function(id, types) | Callee::Method(_, id, types) | Callee::Super(_, id, types) => {
                (id, self.types(types))
            }
            Callee::Value(value) => {
                let (value, arguments) = (self.eval(value)?, self.eval_all(given.iter().map(|given| given.value))?);
                self.note(
                    "with closures of destroyed objects",
                    matches!(value, Value::Function(Function::Closure(_))) && self.is_none(&value),
                );
                return Ok((self.at(span).callable(&value)?, arguments));
            }
        };
        let (receiver, mut arguments) = match callee {
            Callee::Method(object, ..) if model.types.is_object(self.ty(object.ty)) => {
                let (object, arguments) = (self.receiver(object)?, self.arguments(id, types, given)?);
                let object = self.at(span).usable(&object)?;
                // A method with type parameters of its own cannot be overridden.
                if model.own_generics(id).is_empty() {
                    return Ok((self.method(object, &model[id].head.member_name())?, arguments));
                }
                (Some(Value::Object(object)), arguments)
            }
            Callee::Method(value, ..) => (Some(self.eval(value)?), self.arguments(id, types, given)?),
            Callee::Super(..) => (self.frame().object.map(Value::Object), self.arguments(id, types, given)?),
            Callee::Function(..) | Callee::Value(_) => (None, self.arguments(id, types, given)?),
        };
        self.at(span);
        arguments.splice(..0, receiver);
        Ok((Function::Declared(id, types), arguments))
    }

    /// The function in a value, if it may be called.
    pub(super) fn callable(&self, value: &Value) -> Outcome<Function> {
        let Value::Function(function) = *value else { return self.fail("is none") };
        let is_still_running = matches!(function, Function::Closure(_))
            && self.frames.iter().any(|frame| frame.object == self.object_of(function));
        if self.is_none(value) && !is_still_running { self.fail("destroyed") } else { Ok(function) }
    }

    /// `types` are the arguments for the function's generics, which the defaults of its parameters may need.
    pub(super) fn arguments(
        &mut self,
        function: FunctionId,
        types: TyList,
        given: &'a [Argument<'a>],
    ) -> Outcome<Vec<Value>> {
        let bindings = self.bindings(function, types);
        let defaults = self.model[function].parameters.iter().map(|parameter| parameter.default);
        let mut arguments: Vec<_> =
            defaults.map(|default| default.map_or(Value::None, |id| self.default_of(id, &bindings))).collect();
        for argument in given {
            arguments[argument.position as usize] = self.eval(argument.value)?;
        }
        Ok(arguments)
    }

    /// It shares every variable that it uses. For one that cannot change, that is the same as a copy.
    pub(super) fn make_closure(&mut self, tree: &'a tree::Closure<'a>, ty: Ty) -> Value {
        let Frame { name, bindings, locals, .. } = self.frame();
        let closure = Closure {
            tree,
            ty,
            // Only the last part of a name tells a `defer` or an arm from any other closure.
            maker: name.replace("<defer>", "<closure>").replace("<race arm>", "<closure>").into(),
            bindings: bindings.clone(),
            receiver: tree.has_self.then(|| locals[0].borrow().clone()),
            captured: tree.captures.iter().map(|capture| locals[capture.outer.0 as usize].clone()).collect(),
        };
        self.closures.push(closure);
        Value::Function(Function::Closure(self.closures.len() - 1))
    }

    /// The function of a type that a constant names.
    pub(super) fn constant_function(&mut self, symbol: &Symbol, ty: Ty) -> Option<Function> {
        self.note("with functions in constants", true);
        if let Some(&known) = self.constant_functions.get(symbol) {
            return Some(known);
        }
        let is_wrapped = |&builtin: &Builtin| {
            wrapper(self.arena, self.model, builtin, ty, Span::default()).0.head.symbol() == *symbol
        };
        // Closures come first, since the name of one in a static function is also found as that function's.
        let wrapped = Builtin::ALL.iter().copied().find(is_wrapped).map(|builtin| Function::Library(builtin, ty));
        let declared = self.program.function_named(&symbol.name).map(|(id, types)| Function::Declared(id, types));
        let function = self.constant_closure(symbol).or(declared).or(wrapped)?;
        self.constant_functions.insert(symbol.clone(), function);
        Some(function)
    }

    fn constant_closure(&mut self, symbol: &Symbol) -> Option<Function> {
        let in_bodies = self.program.bodies.values().flat_map(|body| body.constant_makers);
        let (maker, closure) = self.program.constant_makers.iter().chain(in_bodies).find_map(|maker| {
            let name = maker.head.symbol();
            let (closure, _) = maker.closures.iter().zip(1..).find(|&(_, number)| name.closure(number) == *symbol)?;
            Some((Rc::from(&*name.name), closure))
        })?;
        let ExprKind::Closure(tree) = closure.kind else { return None };
        let (receiver, bindings) = (tree.has_self.then_some(Value::None), Rc::default());
        self.closures.push(Closure { tree, ty: closure.ty, maker, bindings, receiver, captured: Vec::new() });
        Some(Function::Closure(self.closures.len() - 1))
    }

    /// Makes the closure of a `defer` or an arm, and gives its position.
    pub(super) fn enclosed(&mut self, expr: &'a Expr<'a>) -> usize {
        let ExprKind::Closure(closure) = expr.kind else { panic!("the checker makes a closure of it") };
        self.make_closure(closure, expr.ty);
        self.closures.len() - 1
    }

    /// The object that a function value does not outlive.
    pub(super) fn object_of(&self, function: Function) -> Option<usize> {
        match function {
            Function::Bound(_, object) => Some(object),
            Function::Closure(closure) => self.closures[closure].object(),
            Function::Declared(..) | Function::Library(..) => None,
        }
    }

    pub(super) fn type_of_function(&self, function: Function) -> Ty {
        let (model, id, types) = match function {
            Function::Declared(id, types) => (self.model, id, types),
            Function::Bound(id, object) => (self.model, id, self.type_arguments(id, object)),
            Function::Library(_, ty) => return ty,
            Function::Closure(closure) => return self.closures[closure].ty,
        };
        let parameters: Vec<Ty> = model[id].parameters.iter().map(|parameter| parameter.ty).collect();
        let declared = self.function_type(&parameters, model[id].result, model[id].is_async);
        model.substitute(declared, &self.bindings(id, types))
    }

    pub(super) fn function_type(&self, parameters: &[Ty], result: Ty, is_async: bool) -> Ty {
        let kind = if is_async { TyKind::AsyncFunction } else { TyKind::Function };
        self.model.intern(kind(self.model.types.list(parameters), result))
    }

    pub(super) fn bindings(&self, function: FunctionId, types: TyList) -> Bindings {
        Bindings::new(&self.model[function].generics, &self.model.types[types])
    }

    /// Those that an object gives the class which declares one of its methods.
    pub(super) fn type_arguments(&self, method: FunctionId, object: usize) -> TyList {
        let model = self.model;
        let Some(Definition::Class(owner)) = model[method].owner else { return TyList::EMPTY };
        model.types.list(&model.arguments_for(self.objects[object].class.object_type(model), owner))
    }

    fn frame_for(&mut self, id: FunctionId, types: TyList, arguments: Vec<Value>) -> Frame<'a> {
        self.note_call(id, types, &arguments);
        let (model, function, bindings) = (self.model, &self.model[id], self.bindings(id, types));
        let name = match function.receiver.filter(|_| !model.is_free(id)) {
            Some(receiver) => {
                let owner = model.symbol_of(model.substitute(receiver, &bindings));
                format!("{owner}.{}", function.head.name.replace(&*bpvm_bytecode::hidden_name("", &owner.name), ""))
            }
            None => model.function_symbol(id, &model.types[types]).name.to_string(),
        };
        Frame {
            object: function.receiver.and_then(|_| arguments[0].as_object()),
            bindings: bindings.into(),
            ..Frame::new(&name, self.program.bodies[&Definition::Function(id)], arguments)
        }
    }
}

impl<'a> Closure<'a> {
    fn object(&self) -> Option<usize> {
        self.receiver.as_ref().filter(|_| self.tree.uses_self)?.as_object()
    }

    /// How closures are numbered is the compiler's own business, so its name has no number.
    pub fn frame(&self, arguments: Vec<Value>) -> Frame<'a> {
        let arguments = self.receiver.iter().cloned().chain(arguments).collect();
        let role = match self.tree.role {
            ClosureRole::Value => "closure",
            ClosureRole::Defer => "defer",
            ClosureRole::Arm => "race arm",
        };
        let mut frame = Frame::new(&format!("{}.<{role}>", self.maker), self.tree.body, arguments);
        for (capture, variable) in self.tree.captures.iter().zip(&self.captured) {
            frame.locals[capture.inner.0 as usize] = variable.clone();
        }
        Frame { object: self.object(), bindings: self.bindings.clone(), ..frame }
    }
}
