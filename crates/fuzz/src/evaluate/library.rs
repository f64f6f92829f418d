//! The library, but for arrays and maps.

use bpvm_bytecode::{Builtin, FormatSpec, Shape, Type};
use bpvm_compiler::model::Holder;

use super::expressions::word;
use super::{Evaluator, Outcome, Stop, Value};

impl Evaluator<'_> {
    pub(super) fn library(&mut self, builtin: Builtin, arguments: &[Value], result: &Type) -> Outcome<Value> {
        match builtin.info().receiver {
            Some(Shape::Array | Shape::OrderedArray) => self.array_method(builtin, arguments),
            Some(Shape::Map) => self.map_method(builtin, arguments, result),
            Some(Shape::String) => self.string_method(builtin, arguments, result),
            Some(Shape::Class) => self.class_method(builtin, arguments, result),
            // What is parked is a matter for reloads, which the evaluator does not model.
            Some(Shape::Object) => Err(Stop::GaveUp),
            Some(_) => Ok(vector_method(builtin, arguments)),
            None if builtin.is_maths() => {
                let words = std::array::from_fn(|position| arguments.get(position).map_or(0, word));
                self.scalar(result, builtin.apply_maths(words).expect("it is maths"))
            }
            None => self.function(builtin, arguments, result),
        }
    }

    fn function(&mut self, builtin: Builtin, arguments: &[Value], result: &Type) -> Outcome<Value> {
        match (builtin, arguments) {
            (Builtin::Print, [value]) => {
                let mut line = String::new();
                self.format(&mut line, value, FormatSpec::default())?;
                self.output += &(line + "\n");
            }
            (Builtin::Assert | Builtin::AssertMessage, [Value::Bool(true), ..]) => {}
            (Builtin::AssertEq, [left, right]) if self.equal(left, right, 0)? => {}
            (Builtin::Assert | Builtin::AssertEq, _) => return self.fail("assertion failed"),
            (Builtin::AssertMessage | Builtin::Error, [.., message]) => return self.fail(message.text()),
            (Builtin::Args, []) => return self.new_array(result, Vec::new()),
            (Builtin::FindClass, [name]) => {
                let model = self.model;
                let classes = model.class_ids().map(Holder::Class);
                let mut all = classes.chain(model.placement_ids().map(Holder::Placement));
                return Ok(all
                    .rfind(|&class| &*model.holder_head(class).name == name.text())
                    .map_or(Value::None, Value::Class));
            }
            (Builtin::Random, []) => return Ok(Value::Float((self.world.random_word() >> 11) as f64 / 2f64.powi(53))),
            (Builtin::RandomInt, &[Value::Int(low), Value::Int(high)]) if low < high => {
                return Ok(Value::Int(low.wrapping_add_unsigned(self.world.random_below(high.abs_diff(low)))));
            }
            (Builtin::RandomInt, _) => return self.fail("empty range"),
            (Builtin::SeedRandom, [seed]) => self.world.random = seed.int() as u64,
            (Builtin::Time, []) => return Ok(Value::Float(self.world.time)),
            (Builtin::Frame, []) => return Ok(Value::Int(self.world.frame)),
            (Builtin::Quit, []) => self.world.has_quit = true,
            (Builtin::Step, [dt]) => self.step_from_script(dt.float())?,
            (Builtin::Actors, _) => {
                let class = arguments.first().map(|class| self.class(class)).transpose()?;
                return self.new_array(result, self.actors(class));
            }
            _ => panic!("{builtin:?} is not evaluated"),
        }
        Ok(Value::None)
    }

    fn string_method(&mut self, builtin: Builtin, arguments: &[Value], result: &Type) -> Outcome<Value> {
        let own = arguments[0].text();
        let characters: Vec<String> = own.chars().map(String::from).collect();
        let mut list = |pieces: Vec<String>| {
            self.new_array(result, pieces.into_iter().map(|piece| Value::String(piece.into())).collect())
        };
        Ok(match (builtin, &arguments[1..]) {
            (Builtin::StringLen, []) => Value::Int(characters.len() as i64),
            (Builtin::StringIsEmpty, []) => Value::Bool(own.is_empty()),
            (Builtin::StringContains, [part]) => Value::Bool(own.contains(part.text())),
            (Builtin::StringStartsWith, [part]) => Value::Bool(own.starts_with(part.text())),
            (Builtin::StringEndsWith, [part]) => Value::Bool(own.ends_with(part.text())),
            (Builtin::StringFind, [part]) => {
                Value::Int(own.split_once(part.text()).map_or(-1, |(before, _)| before.chars().count() as i64))
            }
            (Builtin::StringSplit, [at]) if !at.text().is_empty() => {
                list(own.split(at.text()).map(Into::into).collect())?
            }
            (Builtin::StringSplit | Builtin::StringChars, _) => list(characters)?,
            (Builtin::StringSlice, [from, to]) => self.new_string(&self.slice(&characters, from, to)?.concat())?,
            (Builtin::StringTrim, []) => self.new_string(own.trim())?,
            (Builtin::StringReplace, [from, to]) => self.new_string(&own.replace(from.text(), to.text()))?,
            (Builtin::StringToUpper, []) => self.new_string(&own.to_uppercase())?,
            (Builtin::StringToLower, []) => self.new_string(&own.to_lowercase())?,
            (Builtin::StringRepeat, [count]) => {
                let count = usize::try_from(count.int()).or_else(|_| self.fail("negative count"))?;
                self.spend(count.saturating_mul(own.len()) / 8)?;
                Value::String(own.repeat(count).into())
            }
            (Builtin::StringToInt, [fallback]) => own.trim().parse().map_or(fallback.clone(), Value::Int),
            (Builtin::StringToFloat, [fallback]) => match own.trim().parse::<f64>() {
                Ok(number) if number.is_finite() => Value::Float(number),
                _ => fallback.clone(),
            },
            _ => panic!("{builtin:?} is not evaluated"),
        })
    }

    fn class_method(&mut self, builtin: Builtin, arguments: &[Value], result: &Type) -> Outcome<Value> {
        let (model, own) = (self.model, self.class(&arguments[0])?);
        Ok(match (builtin, &arguments[1..]) {
            (Builtin::ClassName, []) => self.new_string(&model.holder_head(own).name)?,
            (Builtin::ClassSuper, []) => model.parent_of(own).map_or(Value::None, Value::Class),
            (Builtin::ClassIsChildOf, [other]) => {
                Value::Bool(matches!(*other, Value::Class(other) if self.chain(own).contains(&other)))
            }
            (Builtin::ClassProperties, []) => {
                let names = self
                    .properties(own)
                    .into_iter()
                    .filter(|&id| model[id].event.is_none())
                    .map(|id| Value::String((*model[id].head.name).into()));
                self.new_array(result, names.collect())?
            }
            (Builtin::ClassGetDefault, [name]) => self.class_default(own, self.property(own, name.text())?, false),
            (Builtin::ClassIsFolded, [name]) => Value::Bool(self.is_constant(own, self.property(own, name.text())?)),
            // Layout is the VM's own business.
            (Builtin::ClassInstanceSize, []) => return Err(Stop::GaveUp),
            _ => panic!("{builtin:?} is not evaluated"),
        })
    }
}

pub fn distance(from: &Value, to: &Value) -> f64 {
    let offset = Value::vector(from.axes().zip(to.axes()).map(|(from, to)| from - to));
    dot(&offset, &offset).sqrt()
}

fn dot(left: &Value, right: &Value) -> f64 {
    left.axes().zip(right.axes()).map(|(a, b)| a * b).reduce(|sum, term| sum + term).expect("a vector has axes")
}

fn vector_method(builtin: Builtin, arguments: &[Value]) -> Value {
    let own = &arguments[0];
    let length = dot(own, own).sqrt();
    match (builtin, &arguments[1..]) {
        (Builtin::VectorLength, []) => Value::Float(length),
        (Builtin::VectorLengthSquared, []) => Value::Float(dot(own, own)),
        (Builtin::VectorDot, [other]) => Value::Float(dot(own, other)),
        (Builtin::VectorDistance, [other]) => Value::Float(distance(own, other)),
        (Builtin::VectorNormalized, []) => {
            Value::vector(own.axes().map(|axis| if length == 0.0 { 0.0 } else { axis / length }))
        }
        (Builtin::VectorLerp, [other, t]) => {
            Value::vector(own.axes().zip(other.axes()).map(|(a, b)| a + (b - a) * t.float()))
        }
        (Builtin::VectorCross, [other]) => {
            let (a, b): (Vec<_>, Vec<_>) = own.axes().zip(other.axes()).unzip();
            Value::vector([(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]))
        }
        _ => panic!("{builtin:?} is not evaluated"),
    }
}
