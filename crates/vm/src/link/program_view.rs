//! The program as the linker sees it. Lowering has no other way to the machine, and each lookup here is recorded as an
//! [`Assumption`]. So linked code cannot depend on anything that is not checked after an edit.
//!
//! A method that records nothing says why its result cannot change.

use std::sync::Arc;

use bpvm_bytecode::{Bytecode, ClosureDef, Constant, FieldPath, Function, Name, Symbol, Type};
use bpvm_object::{ClassId, ClosureShape, FunctionId, Kind, PinSet, Root, Selector, TypeId, TypeInfo};
use hashbrown::HashSet;

use super::assumption::{Answer, Assumption, Global, Instances, PropertyLayout};
use super::cache::SharedConstant;
use crate::library::rotations::RotationFn;
use crate::members::property;
use crate::{Error, Machine};

pub struct ProgramView<'m> {
    machine: &'m mut Machine,
    assumptions: HashSet<Assumption>,
}

/// What a caller may know of a function without depending on its body.
pub struct Declaration {
    pub result: Option<TypeId>,
    pub is_async: bool,
    /// It is a `mut fn` of a struct.
    pub changes_self: bool,
    /// Its first argument is an object that must not be `none`.
    pub runs_on_object: bool,
}

impl<'m> ProgramView<'m> {
    pub fn new(machine: &'m mut Machine) -> Self {
        Self { machine, assumptions: HashSet::new() }
    }

    pub fn into_assumptions(self) -> Vec<Assumption> {
        self.assumptions.into_iter().collect()
    }

    /// False under `--no-cache`, which is fixed when the machine is built.
    pub fn optimizes(&self) -> bool {
        self.machine.config.cache
    }

    /// A change to it drops all linked code.
    pub fn keeps_locals(&self, function: FunctionId) -> bool {
        self.machine.keeps_locals(function)
    }

    /// It depends on the function's signature, and on what is fixed when the machine is built.
    pub fn may_pause_in(&self, function: FunctionId) -> bool {
        self.machine.may_pause_in(function)
    }

    /// Attaching or detaching a debugger drops all linked code.
    pub fn is_debugged(&self) -> bool {
        self.machine.is_debugged()
    }

    /// Whether there is a limit on fuel. Setting one drops all linked code.
    pub fn is_metered(&self) -> bool {
        self.machine.meter.fuel().is_some()
    }

    /// A selector stands for its name for the life of the heap.
    pub fn selector(&mut self, name: &str) -> Selector {
        self.machine.heap.selector(name)
    }

    /// A set of pins stands for its paths for the life of the heap.
    pub fn pin_set(&mut self, paths: Vec<FieldPath>) -> PinSet {
        self.machine.heap.pin_set(paths)
    }

    /// The points other than awaits at which calls of a function have to go on. A reload that leaves a call at another
    /// drops the code that resumes it.
    pub fn boundaries(&self, function: FunctionId) -> Vec<u32> {
        self.machine.world.tasks.boundaries_of(function).collect()
    }

    /// The layout of a type, which never changes under its id.
    pub fn type_info(&self, ty: TypeId) -> &TypeInfo {
        self.machine.heap.type_info(ty)
    }

    pub fn resolve(&mut self, ty: &Type) -> TypeId {
        let id = self.machine.heap.resolve(ty);
        // The commonest types mean the same in every program.
        if !matches!(id, TypeId::BOOL | TypeId::INT | TypeId::FLOAT | TypeId::STRING) {
            self.assume(Assumption::Type(ty.clone()));
        }
        id
    }

    /// The type that holds the locals of a waiting call. It lasts as long as the types of its fields.
    pub fn record_type<'t>(&mut self, fields: impl Iterator<Item = (Name, &'t Type)>) -> TypeId {
        let fields: Vec<_> = fields.collect();
        for (_, ty) in &fields {
            self.resolve(ty);
        }
        self.machine.heap.record_type(fields.into_iter())
    }

    /// A function with its bytecode.
    pub fn body(&mut self, function: FunctionId) -> Arc<Function> {
        self.assume(Assumption::Body(function));
        self.machine.heap.schema().function(function).clone()
    }

    /// The bytecode that may stand in for a native, which is fixed when the machine is built.
    pub fn equivalent(&self, native: &Function) -> Option<Arc<Bytecode>> {
        self.machine.functions.equivalent(&native.symbol).cloned()
    }

    /// A function keeps its id only while its signature stays the same.
    pub fn declaration(&mut self, function: FunctionId) -> Declaration {
        let function = self.machine.heap.schema().function(function).clone();
        Declaration {
            result: function.result.as_ref().map(|ty| self.resolve(ty)),
            is_async: function.is_async,
            changes_self: function.receiver.as_ref().is_some_and(|receiver| receiver.mutable),
            runs_on_object: function.runs_on_object(),
        }
    }

    /// What the values of a closure are made of. This does not depend on its body.
    pub fn closure(&mut self, function: FunctionId) -> (ClosureShape, Arc<ClosureDef>) {
        self.assume(Assumption::Closure(function));
        let function = self.machine.heap.schema().function(function).clone();
        for ty in function.input_types().chain([&Type::Function(function.signature().into())]) {
            self.resolve(ty);
        }
        (self.machine.heap.planned_closure_shape(&function), function.closure.clone().expect("it is a closure"))
    }

    /// Whether a function is a closure, and whether it is in the prelude. Like its size, this only decides what is inlined.
    pub fn sort_of(&self, function: FunctionId) -> (bool, bool) {
        let function = self.machine.heap.schema().function(function);
        (function.closure.is_some(), function.is_prelude())
    }

    /// The instructions in a function, for deciding whether to inline it. The code is right whichever way that goes.
    pub fn size(&self, function: FunctionId) -> usize {
        let function = self.machine.heap.schema().function(function);
        // One that becomes a single instruction is as small as a native.
        let code = function.code.as_ref().filter(|_| RotationFn::of(function).is_none());
        code.map_or(0, |code| code.instrs.len())
    }

    /// Makes a lookup whose answer is a function.
    pub fn function(&mut self, lookup: Assumption) -> FunctionId {
        let &Answer::Function(function) = self.assume(lookup) else { unreachable!("the function is declared") };
        function
    }

    /// Makes a lookup whose answer is yes or no.
    pub fn holds(&mut self, lookup: Assumption) -> bool {
        *self.assume(lookup) == Answer::Flag(true)
    }

    /// Walks the chain to the nearest class that has a method.
    pub fn method(&mut self, class: ClassId, name: &Name) -> FunctionId {
        self.function(Assumption::Method(class, name.clone()))
    }

    /// A class and all its descendants, if they are few.
    pub fn few_classes(&mut self, class: ClassId) -> Option<Vec<ClassId>> {
        match self.assume(Assumption::FewClasses(class)) {
            Answer::Classes(classes) => Some(classes.clone()),
            _ => None,
        }
    }

    /// The result type of a method that is called through an interface. It may be one of `Object`'s.
    pub fn interface_result(&mut self, interface: &Symbol, name: &Name) -> Option<TypeId> {
        if let Answer::Signature(signature) = self.assume(Assumption::InterfaceMethod(interface.clone(), name.clone()))
        {
            return signature.result.clone().map(|ty| self.resolve(&ty));
        }
        let method = self.method(ClassId::OBJECT, name);
        self.declaration(method).result
    }

    pub fn class_id(&mut self, symbol: &Symbol) -> ClassId {
        let ty = self.resolve(&Type::Object(symbol.clone()));
        let Kind::Object(class) = self.type_info(ty).kind else { unreachable!("a class names a type of object") };
        class
    }

    /// The type of a reference to an instance. Code that has asked for it goes when the class does.
    pub fn instance_type(&mut self, class: ClassId) -> TypeId {
        self.resolve(&Type::Object(self.machine.heap.class(class).def.symbol.clone()))
    }

    pub fn instances(&mut self, class: ClassId) -> Instances {
        let &Answer::Instances(instances) = self.assume(Assumption::Instances(class)) else {
            unreachable!("the class is declared")
        };
        instances
    }

    /// Each property that `new` computes for a class, in order, with the method that does so.
    pub fn initializers(&mut self, class: ClassId) -> Vec<(Name, Name)> {
        let Answer::Initializers(initializers) = self.assume(Assumption::Initializers(class)) else {
            unreachable!("the class is declared")
        };
        initializers.clone()
    }

    /// Walks the chain to a property or an event.
    pub fn property(&mut self, class: ClassId, name: &Name) -> Option<PropertyLayout> {
        match *self.assume(Assumption::Property(class, name.clone())) {
            Answer::Property(layout) => Some(layout),
            _ => None,
        }
    }

    /// The value of a constant of a class, or of a path of fields in it.
    pub fn folded_value(&mut self, class: ClassId, name: &Name, fields: &[Name]) -> Result<Root, Error> {
        self.assume(Assumption::FoldedValue(class, name.clone()));
        let heap = &self.machine.heap;
        Ok(heap.code_root(&heap.defaults(class).get_path(property(heap, class, name)?, fields)?)?)
    }

    pub fn global(&mut self, name: &Name) -> Global {
        let &Answer::Global(global) = self.assume(Assumption::Global(name.clone())) else {
            unreachable!("the global is declared")
        };
        global
    }

    /// Builds a literal on the heap.
    pub fn literal(&mut self, ty: TypeId, value: &Constant) -> Result<Root, Error> {
        self.assume_named_types(&value.named_types());
        Ok(self.machine.heap.code_constant(ty, value, false)?)
    }

    /// The one read-only copy of a `const`, and its type.
    pub fn shared_constant(&mut self, symbol: &Symbol) -> Result<(Root, TypeId), Error> {
        let Answer::Constant(constant) = self.assume(Assumption::Constant(symbol.clone())) else {
            unreachable!("the constant is declared")
        };
        let def = constant.clone();
        let ty = self.resolve(&def.ty);
        let Machine { code, heap, .. } = &mut *self.machine;
        if !code.constants.contains_key(symbol) {
            let value = heap.code_constant(ty, &def.value, true)?;
            code.constants.insert(symbol.clone(), SharedConstant { value, types: def.value.named_types().into() });
        }
        let shared = code.constants[symbol].clone();
        // Every user depends on these, so if one of them changes, the copy goes with its last user.
        self.assume_named_types(&shared.types);
        Ok((shared.value, ty))
    }

    /// The words of a value that came from one of the methods above.
    pub fn encode(&self, ty: TypeId, value: &Root) -> Result<Vec<u64>, Error> {
        let heap = &self.machine.heap;
        Ok(heap.encode(ty, &heap.get(value))?.to_vec())
    }

    /// Depends on the [types that a constant names](Constant::named_types), and so on any functions in it.
    fn assume_named_types(&mut self, types: &[Type]) {
        for ty in types {
            self.resolve(ty);
            if matches!(ty, Type::Function(_)) {
                self.assume(Assumption::FunctionConstants);
            }
        }
    }

    fn assume(&mut self, assumption: Assumption) -> &Answer {
        self.assumptions.insert(assumption.clone());
        self.machine.code.answer(&self.machine.heap, assumption)
    }
}
