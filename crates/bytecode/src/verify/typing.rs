//! The types of one instruction's operands. Checking an operand also notes how it is used, so the rules of flow need
//! no second list of instructions.

use std::sync::Arc;

use super::definitions::CONSTANT_LEVELS;
use super::flow::Uses;
use super::{Checked, Declarations, library, require};
use crate::{
    Awaited, BinaryOp, Bytecode, Callee, ClassOperand, ClosureRole, Comparison, Enclosed, Function, Instr, Name, Piece,
    Place, PlaceBase, Reg, Signature, Symbol, Type, UnaryOp,
};

const ASYNC_RULE: &str = "an `async fn`, and no other, is started or awaited";

pub fn check(declarations: &Declarations<'_>, function: &Function, code: &Bytecode, instr: &Instr) -> Checked<Uses> {
    let mut operands = Operands { declarations, function, code, uses: Uses::default() };
    operands.instr(instr)?;
    Ok(operands.uses)
}

struct Operands<'v> {
    declarations: &'v Declarations<'v>,
    function: &'v Function,
    code: &'v Bytecode,
    uses: Uses,
}

impl<'v> Operands<'v> {
    fn instr(&mut self, instr: &Instr) -> Checked {
        let declarations = self.declarations;
        match *instr {
            Instr::Const { dst, ref value } => {
                require(declarations.holds(self.output(dst)?, value, CONSTANT_LEVELS), "the constant has another type")
            }
            Instr::Move { dst, src } => self.input(src).and_then(|ty| self.write(dst, ty)),
            Instr::Load { dst, ref place } => self.place(place).and_then(|ty| self.write(dst, &ty)),
            Instr::Store { ref place, src } => {
                match place.base {
                    PlaceBase::Constant(_) | PlaceBase::Default { .. } => {
                        return Err("this place is never stored to".into());
                    }
                    PlaceBase::Register(whole) => _ = self.output(whole)?,
                    _ => {}
                }
                self.place(place).and_then(|ty| self.read(src, &ty))
            }
            Instr::Pin { object, .. } => {
                object.map_or(Ok(()), |object| self.input_if(object, library::is_object).map(drop))
            }
            Instr::Unary { op, dst, src } => {
                let (operand, result) = match op {
                    UnaryOp::NegInt | UnaryOp::BitNot => (Type::Int, Type::Int),
                    UnaryOp::NegFloat => (Type::Float, Type::Float),
                    UnaryOp::Not => (Type::Bool, Type::Bool),
                    UnaryOp::IntToFloat => (Type::Int, Type::Float),
                    UnaryOp::FloatToInt => (Type::Float, Type::Int),
                    UnaryOp::BoolToInt => (Type::Bool, Type::Int),
                    UnaryOp::EnumToInt => (self.input_if(src, |ty| matches!(ty, Type::Enum(_)))?.clone(), Type::Int),
                };
                self.read(src, &operand)?;
                self.write(dst, &result)
            }
            Instr::Binary { op, dst, left, right } => {
                use BinaryOp::{AddFloat, DivFloat, MulFloat, RemFloat, SubFloat};
                let is_float = matches!(op, AddFloat | SubFloat | MulFloat | DivFloat | RemFloat);
                let ty = if is_float { &Type::Float } else { &Type::Int };
                self.read_all(&[left, right], [ty, ty])?;
                self.write(dst, ty)
            }
            Instr::Vector { op, dst, left, right } => {
                let vector = self.input_if(left, |ty| ty.axes().is_some())?;
                self.read(right, if op.takes_float() { &Type::Float } else { vector })?;
                self.write(dst, vector)
            }
            Instr::Compare { op, dst, left, right } => {
                let (left, right) = (self.input(left)?, self.input(right)?);
                require(library::are_comparable(left, right), "the operands cannot be compared")?;
                let is_equality = matches!(op, Comparison::Equal | Comparison::NotEqual);
                require(is_equality || library::is_ordered(left), "the operands have no order")?;
                self.write(dst, &Type::Bool)
            }
            Instr::IsNone { dst, src } => {
                self.input_if(src, Type::is_nullable)?;
                self.write(dst, &Type::Bool)
            }
            Instr::Wrap { dst, src } => self.output(dst).and_then(value_of).and_then(|value| self.read(src, value)),
            Instr::Unwrap { dst, src } => self.input(src).and_then(value_of).and_then(|value| self.write(dst, value)),
            Instr::ToAny { dst, src } => {
                self.input_if(src, |ty| *ty != Type::Any)?;
                self.write(dst, &Type::Any)
            }
            Instr::Is { dst, src, ref ty } => {
                require(!matches!(ty, Type::Optional(_)), "nothing is an optional")?;
                self.input_if(src, knows_its_type)?;
                self.write(dst, &Type::Bool)
            }
            Instr::Cast { dst, src } => {
                self.input_if(src, knows_its_type)?;
                self.output(dst).map(drop)
            }
            Instr::MakeStruct { dst, ref fields } => {
                require(!fields.contains(&dst), "a struct cannot be its own field")?;
                let types = declarations.field_types(self.output(dst)?).ok_or("the destination is not a struct")?;
                self.read_all(fields, types)
            }
            Instr::MakeVariant { dst, variant, ref fields } => {
                let declared = declarations.variant_fields(self.output(dst)?, variant)?;
                self.read_all(fields, declared.iter().map(|field| &field.ty))
            }
            Instr::VariantField { dst, src, variant, ref field } => {
                let declared = declarations.variant_fields(self.input(src)?, variant)?;
                let found = declared.iter().find(|def| def.name == *field).ok_or("the variant has no such field")?;
                self.write(dst, &found.ty)
            }
            Instr::MakeArray { dst, .. } => array_of(self.output(dst)?).map(drop),
            Instr::MakeMap { dst } => map_of(self.output(dst)?).map(drop),
            Instr::MakeFunction { dst, ref function } => {
                let function = self.named_function(function)?;
                require(function.receiver.is_none(), "a function with a receiver is no value")?;
                self.write(dst, &value_type(function))
            }
            Instr::MakeClosure { dst, ref function, ref captures } => {
                let function = self.closure(function, captures, ClosureRole::Value)?;
                self.write(dst, &value_type(function))
            }
            Instr::MakeCell { dst, src } => self.output(dst).and_then(array_of).and_then(|value| self.read(src, value)),
            Instr::BindMethod { dst, object, ref method } => {
                let object = self.input_if(object, library::is_object)?;
                self.write(dst, &value_type(declarations.method(object, method)?))
            }
            Instr::Format { dst, ref pieces } => {
                for piece in pieces {
                    if let Piece::Value(value, format) = piece {
                        format.misfit(self.input(*value)?).map_or(Ok(()), Err)?;
                    }
                }
                self.write(dst, &Type::String)
            }
            Instr::New { dst, ref class, ref arguments } => {
                let object = match class {
                    ClassOperand::Named(class) => {
                        require(declarations.classes.contains_key(class), "the class is not declared")?;
                        Type::Object(class.clone())
                    }
                    ClassOperand::Value(class) => self.instance_type(*class)?,
                };
                for argument in arguments {
                    self.read(argument.value, &declarations.member_type(&object, &argument.name)?)?;
                }
                self.write(dst, &object)
            }
            Instr::Call { dst, ref callee, ref arguments } => {
                let result = self.call(dst, callee, arguments, false)?;
                dst.map_or(Ok(()), |dst| self.write(dst, &result.ok_or("the callee gives no result")?))
            }
            Instr::Start { dst, ref callee, ref arguments } => {
                self.call(None, callee, arguments, true)?;
                self.write(dst, &Type::Object(Symbol::task()))
            }
            Instr::Await { dst, ref on } => {
                require(self.function.is_async, "the function is not `async`")?;
                let result = match on {
                    Awaited::Delay(seconds) | Awaited::Every(seconds) => {
                        self.read(*seconds, &Type::Float).map(|()| None)?
                    }
                    Awaited::Task(task) => self.read(*task, &Type::Object(Symbol::task())).map(|()| None)?,
                    Awaited::Event { object, name } => self.event(*object, name)?.params.first().cloned(),
                    Awaited::Call { callee, arguments } => self.call(dst, callee, arguments, true)?,
                    Awaited::Race(arms) => {
                        require(!arms.is_empty(), "a race needs an arm")?;
                        arms.iter().try_for_each(|arm| self.enclosed(arm, ClosureRole::Arm))?;
                        Some(Type::Int)
                    }
                };
                dst.map_or(Ok(()), |dst| self.write(dst, &result.ok_or("the wait gives no result")?))
            }
            Instr::Defer { ref block } | Instr::EndDefer { ref block } => self.enclosed(block, ClosureRole::Defer),
            // What is received is checked against its type as the code runs.
            Instr::Receive { dst, .. } => {
                require(self.function.is_async, "the function is not `async`")?;
                self.output(dst).map(drop)
            }
            Instr::Give { ref values } => {
                let is_arm = self.function.closure.as_ref().is_some_and(|closure| closure.role == ClosureRole::Arm);
                require(is_arm, "the function is no arm of a race")?;
                values.iter().try_for_each(|&value| self.input_if(value, |_| true).map(drop))
            }
            Instr::Bind { object, ref event, handler } | Instr::Unbind { object, ref event, handler } => {
                let is_async = matches!(self.type_of(handler)?, Type::Function(given) if given.is_async);
                let signature = Signature { is_async, ..Signature::clone(&*self.event(object, event)?) };
                self.read(handler, &Type::Function(Arc::new(signature)))
            }
            Instr::Emit { object, ref event, ref arguments } => {
                self.event(object, event).and_then(|signature| self.read_all(arguments, &signature.params))
            }
            Instr::Return { value } => {
                self.uses.ends_path = true;
                self.read_all(value.as_slice(), &self.function.result)
            }
            Instr::Jump { .. } => {
                self.uses.ends_path = true;
                Ok(())
            }
            Instr::JumpIf { condition, .. } | Instr::JumpUnless { condition, .. } => self.read(condition, &Type::Bool),
            Instr::Switch { value, ref targets } => {
                self.uses.ends_path = true;
                let variants = &declarations.enumeration(self.input(value)?)?.variants;
                require(variants.len() == targets.len(), "each variant needs one target")
            }
            Instr::NextInt { counter, end, .. } | Instr::NextIntInclusive { counter, last: end, .. } => {
                self.read_all(&[counter, end], [&Type::Int; 2])?;
                self.write(counter, &Type::Int)
            }
            Instr::NextStep { counter, end, step, .. } => {
                self.read_all(&[counter, end, step], [&Type::Int; 3])?;
                self.write(counter, &Type::Int)
            }
            Instr::BeginElements { index, array } => {
                array_of(self.input(array)?)?;
                self.write(index, &Type::Int)
            }
            Instr::EndElements { index } => self.read(index, &Type::Int),
            Instr::NextElement { dst, position, array, index, .. } => {
                position.map_or(Ok(()), |position| self.write_for_body(position, &Type::Int))?;
                self.read(index, &Type::Int)?;
                self.write(index, &Type::Int)?;
                self.input(array).and_then(array_of).and_then(|element| self.write_for_body(dst, element))
            }
            Instr::BeginEntries { cursor, stamp, map } => {
                map_of(self.input(map)?)?;
                self.write(cursor, &Type::Int)?;
                self.write(stamp, &Type::Int)
            }
            Instr::NextEntry { key, value, map, cursor, stamp, .. } => {
                let (keys, values) = map_of(self.input(map)?)?;
                self.read_all(&[cursor, stamp], [&Type::Int; 2])?;
                self.write(cursor, &Type::Int)?;
                self.write_for_body(key, keys)?;
                self.write_for_body(value, values)
            }
        }
    }

    /// Checks the arguments of a call, and gives the type of its result.
    fn call(&mut self, dst: Option<Reg>, callee: &Callee, arguments: &[Reg], is_async: bool) -> Checked<Option<Type>> {
        let receiver = || arguments.first().copied().ok_or("a method needs a receiver");
        let function = match callee {
            Callee::Function(symbol) => self.named_function(symbol)?,
            Callee::Method(name) => self.declarations.method(self.input_if(receiver()?, library::is_object)?, name)?,
            Callee::Super { class, name } => {
                require(receiver()? == Reg(0) && self.function.receiver.is_some(), "the receiver must be `self`")?;
                self.read(Reg(0), &Type::Object(class.clone()))?;
                self.declarations.method(&Type::Object(class.clone()), name)?
            }
            Callee::Struct(name) => {
                self.declarations.method(self.input_if(receiver()?, |ty| matches!(ty, Type::Struct(_)))?, name)?
            }
            Callee::Value(value) => {
                let Type::Function(signature) = self.input(*value)? else { return Err("it is no function".into()) };
                require(signature.is_async == is_async, ASYNC_RULE)?;
                self.read_all(arguments, &signature.params)?;
                return Ok(signature.result.clone());
            }
            Callee::Builtin(builtin) => {
                let given: Vec<_> = arguments.iter().map(|&argument| self.input(argument)).collect::<Checked<_>>()?;
                let destination = dst.map(|dst| self.type_of(dst)).transpose()?;
                let Signature { params, result, .. } =
                    library::signature(self.declarations, *builtin, &given, destination)?;
                self.read_all(arguments, &params)?;
                return Ok(result);
            }
        };
        require(function.is_async == is_async, ASYNC_RULE)?;
        if function.receiver.as_ref().is_some_and(|receiver| receiver.mutable) {
            require(dst != Some(receiver()?), "the receiver of a `mut fn` cannot take its result")?;
            self.output(receiver()?)?;
        }
        self.read_all(arguments, function.argument_types())?;
        Ok(function.result.clone())
    }

    /// The signature of an event's handlers.
    fn event(&mut self, object: Reg, name: &Name) -> Checked<Arc<Signature>> {
        let handlers = self.declarations.member_type(self.input_if(object, library::is_object)?, name)?;
        let Type::Function(signature) = array_of(&handlers)? else { return Err("it is no event".into()) };
        Ok(signature.clone())
    }

    fn place(&mut self, place: &Place) -> Checked<Type> {
        let declarations = self.declarations;
        let named = |found: Option<&&Type>| found.map(|&ty| ty.clone()).ok_or("the name is not declared");
        let base = match place.base {
            PlaceBase::Register(whole) => self.input(whole)?.clone(),
            PlaceBase::Global(ref symbol) => named(declarations.globals.get(symbol))?,
            PlaceBase::Constant(ref symbol) => named(declarations.constants.get(symbol))?,
            PlaceBase::Property { object, ref name } => {
                declarations.member_type(self.input_if(object, library::is_object)?, name)?
            }
            PlaceBase::Default { class, ref name } => declarations.default_type(&self.instance_type(class)?, name)?,
            PlaceBase::Cell(cell) => array_of(self.input(cell)?)?.clone(),
            PlaceBase::Element { array, index } => {
                self.read(index, &Type::Int)?;
                array_of(self.input(array)?)?.clone()
            }
            PlaceBase::Entry { map, key } => {
                let (keys, values) = map_of(self.input(map)?)?;
                self.read(key, keys)?;
                values.clone()
            }
        };
        place.fields.iter().try_fold(base, |whole, field: &Name| {
            require(!library::is_object(&whole), "a path goes only through inline fields")?;
            declarations.member_type(&whole, field)
        })
    }

    /// Reads what a closure captures, and gives its function.
    fn closure(&mut self, symbol: &Symbol, captures: &[Reg], role: ClosureRole) -> Checked<&'v Function> {
        let function = self.top_level(symbol)?;
        require(function.closure.as_ref().is_some_and(|it| it.role == role), "the function is no closure for that")?;
        let receiver = function.receiver.iter().map(|receiver| &receiver.ty);
        self.read_all(captures, receiver.chain(function.captures().iter().map(|capture| &capture.ty)))?;
        Ok(function)
    }

    fn enclosed(&mut self, part: &Enclosed, role: ClosureRole) -> Checked {
        let function = self.closure(&part.function, &part.captures, role)?;
        require(function.params.is_empty() && function.result.is_none(), "the closure takes or gives a value")?;
        require(function.is_async == (role == ClosureRole::Arm), "an arm is `async`, and a `defer` is not")
    }

    fn top_level(&self, symbol: &Symbol) -> Checked<&'v Function> {
        self.declarations.functions.get(symbol).copied().ok_or_else(|| format!("`{symbol}` is not declared"))
    }

    /// A closure is reached only through its value, which has its captures.
    fn named_function(&self, symbol: &Symbol) -> Checked<&'v Function> {
        let function = self.top_level(symbol)?;
        require(function.closure.is_none(), "a closure cannot be named")?;
        Ok(function)
    }

    /// The type of the objects that a class value makes.
    fn instance_type(&mut self, class: Reg) -> Checked<Type> {
        let Type::Class(class) = self.input(class)? else { return Err("the operand is not a class value".into()) };
        Ok(Type::Object(class.clone()))
    }

    fn read_all<'t>(&mut self, registers: &[Reg], types: impl IntoIterator<Item = &'t Type>) -> Checked {
        let types: Vec<_> = types.into_iter().collect();
        require(types.len() == registers.len(), "the number of values is wrong")?;
        registers.iter().zip(types).try_for_each(|(&register, ty)| self.read(register, ty))
    }

    fn read(&mut self, register: Reg, needed: &Type) -> Checked {
        self.input(register).and_then(|given| self.fit(given, needed))
    }

    fn write(&mut self, register: Reg, given: &Type) -> Checked {
        self.output(register).and_then(|needed| self.fit(given, needed))
    }

    fn write_for_body(&mut self, register: Reg, given: &Type) -> Checked {
        self.uses.only_for_body.push(register);
        self.write(register, given)
    }

    fn fit(&self, given: &Type, needed: &Type) -> Checked {
        if self.declarations.fits(given, needed) { Ok(()) } else { Err(format!("`{given}` stands for `{needed}`")) }
    }

    fn input_if(&mut self, register: Reg, suits: impl Fn(&Type) -> bool) -> Checked<&'v Type> {
        let ty = self.input(register)?;
        if suits(ty) { Ok(ty) } else { Err(format!("an operand cannot be `{ty}`")) }
    }

    fn input(&mut self, register: Reg) -> Checked<&'v Type> {
        self.uses.reads.push(register);
        self.type_of(register)
    }

    fn output(&mut self, register: Reg) -> Checked<&'v Type> {
        let Function { receiver, params, .. } = self.function;
        let is_argument = (register.0 as usize) < receiver.iter().len() + params.len() + self.function.captures().len();
        let is_mutable_self = register == Reg(0) && self.function.receiver.as_ref().is_some_and(|own| own.mutable);
        require(!is_argument || is_mutable_self, "an argument is written")?;
        self.uses.writes.push(register);
        self.type_of(register)
    }

    fn type_of(&self, register: Reg) -> Checked<&'v Type> {
        Ok(&self.code.registers.get(register.0 as usize).ok_or("there is no such register")?.ty)
    }
}

fn knows_its_type(ty: &Type) -> bool {
    library::is_object(ty) || matches!(ty, Type::Class(_) | Type::Any)
}

fn value_type(function: &Function) -> Type {
    Type::Function(Arc::new(function.signature()))
}

fn value_of(ty: &Type) -> Checked<&Type> {
    if let Type::Optional(value) = ty { Ok(value) } else { Err(format!("`{ty}` is not an optional")) }
}

fn array_of(ty: &Type) -> Checked<&Type> {
    if let Type::Array(element) = ty { Ok(element) } else { Err(format!("`{ty}` is not an array")) }
}

fn map_of(ty: &Type) -> Checked<(&Type, &Type)> {
    if let Type::Map(keys, values) = ty { Ok((keys, values)) } else { Err(format!("`{ty}` is not a map")) }
}
