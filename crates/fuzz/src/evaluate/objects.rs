//! Objects: creation, properties, methods, and the native methods of the built-in classes.

use bpvm_bytecode::builtin::{ObjectFn, TaskFn};
use bpvm_bytecode::{Builtin, FoldRule, Symbol, hooks};
use bpvm_compiler::model::{Definition, FunctionId, Holder, VariableId};
use bpvm_compiler::tree::{Expr, ExprKind, LocalId};
use bpvm_compiler::types::Ty;

use super::cancelling::Aftermath;
use super::classes::Class;
use super::value::{Life, Object};
use super::{Evaluator, Function, Outcome, Stop, Value};

/// The object whose member is about to be used.
#[derive(Clone)]
pub struct Receiver {
    pub value: Value,
    /// The source says `self`, which may be used after it is destroyed.
    is_self: bool,
}

impl<'a> Evaluator<'a> {
    pub(super) fn receiver(&mut self, expr: &'a Expr<'a>) -> Outcome<Receiver> {
        if let ExprKind::Upcast(inner) = expr.kind {
            return self.receiver(inner);
        }
        // In `self?.f()` the source says `self` too.
        if let ExprKind::Subject = expr.kind {
            return Ok(self.frame().subjects.last().expect("it is inside an `IfSome`").clone());
        }
        let is_self = matches!(expr.kind, ExprKind::Local(LocalId::SELF)) && self.frame().object.is_some();
        Ok(Receiver { value: self.eval(expr)?, is_self })
    }

    pub(super) fn usable(&self, receiver: &Receiver) -> Outcome<usize> {
        match receiver.value {
            Value::Object(object) if receiver.is_self || !self.is_none(&receiver.value) => Ok(object),
            _ => self.fail("is none"),
        }
    }

    /// The method that code means by a name, which for a private one is its hidden name if it has one.
    pub(super) fn method(&self, object: usize, name: &str) -> Outcome<Function> {
        let method = self.nearest_method(object, |method| &*self.model[method].head.member_name() == name)?;
        Ok(Function::Bound(method, object))
    }

    pub(super) fn call_method(&mut self, object: usize, name: &str, arguments: &[Value]) -> Outcome<Value> {
        self.call(self.method(object, name)?, arguments.into())
    }

    pub(super) fn create(&mut self, class: Class, arguments: Vec<(VariableId, Value)>) -> Outcome<Value> {
        let model = self.model;
        if model[model.class_of(class.holder)].is_abstract {
            return self.fail("abstract");
        }
        let (mut tree, named): (_, Vec<_>) = (Vec::new(), arguments.iter().map(|&(property, _)| property).collect());
        let object = self.allocate(class, arguments, &mut tree)?;
        self.admit(object);
        for &part in &tree {
            self.run_initializers(part, if part == object { &named } else { &[] })?;
        }
        for part in tree {
            self.call_if_living(part, hooks::UPDATE_PINS, &[])?;
            self.call_if_living(part, hooks::CONSTRUCT, &[])?;
        }
        Ok(Value::Object(object))
    }

    pub(super) fn read_property(&mut self, object: usize, property: VariableId, stored: bool) -> Outcome<Value> {
        match self.model[property].getter.as_ref().filter(|_| !stored) {
            Some(getter) => self.call_method(object, getter, &[]),
            None => Ok(self.objects[object].properties[&property].clone()),
        }
    }

    pub(super) fn write_property(
        &mut self,
        object: usize,
        property: VariableId,
        stored: bool,
        value: Value,
    ) -> Outcome {
        match self.model[property].setter.as_ref().filter(|_| !stored) {
            Some(setter) => _ = self.call_method(object, setter, &[value])?,
            None => _ = self.objects[object].properties.insert(property, value),
        }
        Ok(())
    }

    pub(super) fn call_native(&mut self, function: FunctionId, arguments: &[Value]) -> Outcome<Value> {
        let (model, object) = (self.model, arguments[0].object());
        let (function, class) = (&model[function], self.objects[object].class);
        let Some(Definition::Class(owner)) = function.owner else { return Err(Stop::GaveUp) };
        let (owner, name) = (&*model[owner].head.name, &*function.head.name);
        if let Some(builtin) = Builtin::members_of(&Symbol::native(owner)).find(|builtin| builtin.info().name == name) {
            return self.library(builtin, arguments, Ty::ANY);
        }
        match (owner, name, &arguments[1..]) {
            ("Actor", "distance_to", [other]) if self.is_none(other) => return self.fail(""),
            ("Actor", "distance_to", [other]) => {
                let position = self.property(class, "position")?;
                let [from, to] = [object, other.object()].map(|actor| &self.objects[actor].properties[&position]);
                return Ok(Value::Float(super::library::distance(from, to)));
            }
            ("Pawn", "tick", [dt]) => {
                let (position, velocity) = (self.property(class, "position")?, self.property(class, "velocity")?);
                let properties = &mut self.objects[object].properties;
                let axes = properties[&position].axes().zip(properties[&velocity].axes());
                properties.insert(position, Value::vector(axes.map(|(at, speed)| at + speed * dt.float())));
            }
            // The remaining hooks do nothing.
            _ if function.is_overridable => {}
            _ => return Err(Stop::GaveUp),
        }
        Ok(Value::None)
    }

    pub(super) fn object_method(&mut self, function: ObjectFn, arguments: &[Value]) -> Outcome<Value> {
        use ObjectFn::*;
        // What is parked is a matter for reloads, which the evaluator does not model. The receiver may be `none`.
        if function == TakeParked {
            return Err(Stop::GaveUp);
        }
        let (model, object) = (self.model, arguments[0].object());
        let class = self.objects[object].class;
        match function {
            Construct | OnDestroyed | OnReloaded | UpdatePins | Parked | TakeParked => {}
            Destroy => self.destroy(object)?,
            GetClass => return Ok(Value::Class(class)),
            HasProperty => return Ok(Value::Bool(self.property(class, arguments[1].text()).is_ok())),
            GetProperty => return self.read_property(object, self.property(class, arguments[1].text())?, false),
            SetProperty => {
                let property = self.property(class, arguments[1].text())?;
                if model[property].flags.read_only {
                    return self.fail("read-only");
                } else if model[property].flags.fold && self.unfolding(class, property) != Some(FoldRule::Dynamic) {
                    return self.fail("folded");
                }
                let value = self.given_by_name(&arguments[2], self.property_type(class, property))?;
                self.write_property(object, property, false, value)?;
            }
            CallByName => return self.call_reflected(object, arguments[1].text(), arguments[2].array()),
        }
        Ok(Value::None)
    }

    pub(super) fn task_method(&mut self, function: TaskFn, handle: usize) -> Value {
        match function {
            TaskFn::TaskCancel => {
                let mut aftermath = Aftermath::default();
                self.cancel(self.running_task(handle).into_iter().collect(), &mut aftermath);
                self.resume_awaiters(aftermath);
                Value::None
            }
            TaskFn::TaskIsRunning => Value::Bool(self.running_task(handle).is_some()),
        }
    }

    fn nearest_method(&self, object: usize, is_wanted: impl Fn(FunctionId) -> bool) -> Outcome<FunctionId> {
        let model = self.model;
        let own = |class: Class| {
            let declared = if let Holder::Class(id) = class.holder { &model[id].methods[..] } else { &[] };
            declared.iter().chain(&model.settings(class.holder).update_pins).copied()
        };
        let mut all = self.chain(self.objects[object].class).into_iter().flat_map(own);
        all.find(|&method| is_wanted(method) && !model.is_free(method)).map_or_else(|| self.fail("has no method"), Ok)
    }

    /// `named` are the properties that `new` has given values.
    fn run_initializers(&mut self, object: usize, named: &[VariableId]) -> Outcome {
        let class = self.objects[object].class;
        for property in self.properties(class) {
            if let Some(initializer) = self.model[property].initializer
                && !named.contains(&property)
                && !self.has_default_line(class, property)
                && !self.is_none(&Value::Object(object))
            {
                self.call(Function::Bound(initializer, object), Vec::new())?;
            }
        }
        Ok(())
    }

    /// Makes an object and its components, and lists each after those inside it.
    fn allocate(&mut self, class: Class, given: Vec<(VariableId, Value)>, tree: &mut Vec<usize>) -> Outcome<usize> {
        let (properties, object) = (self.properties(class), self.objects.len());
        self.spend(properties.len())?;
        let defaults =
            properties.into_iter().map(|id| (id, self.class_default(class, id, self.is_constant(class, id))));
        let properties = defaults.chain(given).collect();
        self.objects.push(Object { class, properties, life: Life::Living });
        for (property, placed) in self.components(class) {
            let component =
                self.allocate(placed, vec![(self.property(placed, hooks::OWNER)?, Value::Object(object))], tree)?;
            self.objects[object].properties.insert(property, Value::Object(component));
        }
        tree.push(object);
        Ok(object)
    }

    fn destroy(&mut self, object: usize) -> Outcome {
        if self.objects[object].life != Life::Living {
            return Ok(());
        }
        self.objects[object].life = Life::Doomed;
        let mut outcome = self.call_method(object, hooks::ON_DESTROYED, &[]).map(drop);
        let mut aftermath = Aftermath::default();
        self.cancel(self.dependants(object), &mut aftermath);
        for (property, _) in self.components(self.objects[object].class) {
            outcome = outcome.and(self.destroy(self.objects[object].properties[&property].object()));
        }
        self.objects[object].life = Life::Destroyed;
        // The `defer`s and the components may have started more.
        self.cancel(self.dependants(object), &mut aftermath);
        self.resume_awaiters(aftermath);
        outcome
    }

    fn call_reflected(&mut self, object: usize, name: &str, given: usize) -> Outcome<Value> {
        let (model, given) = (self.model, self.arrays[given].items.clone());
        let method = self.nearest_method(object, |method| &*model[method].head.name == name)?;
        let (parameters, bindings) =
            (&model[method].parameters, self.bindings(method, self.type_arguments(method, object)));
        if parameters.get(given.len()..).is_none_or(|rest| rest.iter().any(|param| param.default.is_none())) {
            return self.fail("argument");
        }
        let mut arguments = Vec::new();
        for (position, parameter) in parameters.iter().enumerate() {
            arguments.push(match given.get(position) {
                Some(value) => self.given_by_name(value, model.substitute(parameter.ty, &bindings))?,
                None => self.default_of(parameter.default.expect("the count was checked"), &bindings),
            });
        }
        self.call(Function::Bound(method, object), arguments)
    }

    fn given_by_name(&self, value: &Value, ty: Ty) -> Outcome<Value> {
        match *value {
            Value::Int(int) if self.model.types.unwrapped(ty) == Ty::FLOAT => Ok(Value::Float(int as f64)),
            _ if self.fits(value, ty) => Ok(value.clone()),
            _ => self.fail("wrong type"),
        }
    }
}
