//! A model of each library function, which the fuzzer compares with the VM's. Those of arrays and maps are in
//! `collections`, and those of objects and tasks in `objects`.

use bpvm_bytecode::builtin::{ClassFn, Family, GeneralFn, StringFn, VectorFn, WorldFn};
use bpvm_bytecode::{Builtin, FormatSpec};
use bpvm_compiler::types::Ty;

use super::expressions::word;
use super::{Evaluator, Outcome, Stop, Value};

impl Evaluator<'_> {
    pub(super) fn library(&mut self, builtin: Builtin, arguments: &[Value], result: Ty) -> Outcome<Value> {
        match builtin.family() {
            Family::General(function) => self.general_function(function, arguments, result),
            Family::Maths(function) => {
                let words = std::array::from_fn(|position| arguments.get(position).map_or(0, word));
                self.scalar(result, function.apply(words))
            }
            Family::World(function) => self.world_function(function, arguments, result),
            Family::Vector(function) => Ok(vector_method(function, arguments)),
            Family::String(function) => self.string_method(function, arguments, result),
            Family::Array(function) => self.array_method(function, arguments),
            Family::Map(function) => self.map_method(function, arguments, result),
            Family::Object(function) => self.object_method(function, arguments),
            Family::Task(function) => Ok(self.task_method(function, arguments[0].object())),
            Family::Class(function) => self.class_method(function, arguments, result),
        }
    }

    fn general_function(&mut self, function: GeneralFn, arguments: &[Value], result: Ty) -> Outcome<Value> {
        use GeneralFn::*;
        match function {
            Print => {
                let mut line = String::new();
                self.format(&mut line, &arguments[0], FormatSpec::default())?;
                self.output += &(line + "\n");
            }
            Assert | AssertMessage if arguments[0].bool() => {}
            AssertEq if self.equal(&arguments[0], &arguments[1], 0)? => {}
            Assert | AssertEq => return self.fail("assertion failed"),
            AssertMessage => return self.fail(arguments[1].text()),
            Error => return self.fail(arguments[0].text()),
            Args => return self.new_array(result, Vec::new()),
            // The typed tree has an expression of its own for this literal.
            ArrayRepeat => return Err(Stop::GaveUp),
            FindClass => return self.find_class(arguments[0].text()),
            EnumName => return self.new_string(&self.variant_name(&arguments[0])),
            FromCode => {
                let character = u32::try_from(arguments[0].int()).ok().and_then(char::from_u32);
                return character
                    .map_or_else(|| self.fail("no character"), |it| Ok(Value::String(it.to_string().into())));
            }
        }
        Ok(Value::None)
    }

    fn world_function(&mut self, function: WorldFn, arguments: &[Value], result: Ty) -> Outcome<Value> {
        use WorldFn::*;
        match function {
            Random => return Ok(Value::Float((self.world.random_word() >> 11) as f64 / 2f64.powi(53))),
            RandomInt => {
                let (low, high) = (arguments[0].int(), arguments[1].int());
                if low >= high {
                    return self.fail("empty range");
                }
                return Ok(Value::Int(low.wrapping_add_unsigned(self.world.random_below(high.abs_diff(low)))));
            }
            SeedRandom => self.world.random = arguments[0].int() as u64,
            Time => return Ok(Value::Float(self.world.time)),
            Frame => return Ok(Value::Int(self.world.frame)),
            Quit => self.world.has_quit = true,
            Step => self.step_from_script(arguments[0].float())?,
            TaskState => {
                self.note("with the states of tasks", true);
                return self.task_state(&arguments[0]);
            }
            // These are modelled as part of `await`.
            Delay | Every | NextFrame => return Err(Stop::GaveUp),
            Actors => {
                let class = arguments.first().map(|class| self.class(class)).transpose()?;
                return self.new_array(result, self.actors(class));
            }
        }
        Ok(Value::None)
    }

    fn string_method(&mut self, function: StringFn, arguments: &[Value], result: Ty) -> Outcome<Value> {
        use StringFn::*;
        let (own, fallback) = (arguments[0].text(), arguments.get(1).cloned().unwrap_or(Value::None));
        let characters: Vec<String> = own.chars().map(String::from).collect();
        let mut list = |pieces: Vec<String>| {
            self.new_array(result, pieces.into_iter().map(|piece| Value::String(piece.into())).collect())
        };
        Ok(match function {
            StringLen => Value::Int(characters.len() as i64),
            StringIsEmpty => Value::Bool(own.is_empty()),
            StringContains => Value::Bool(own.contains(arguments[1].text())),
            StringStartsWith => Value::Bool(own.starts_with(arguments[1].text())),
            StringEndsWith => Value::Bool(own.ends_with(arguments[1].text())),
            StringFind => {
                Value::Int(own.split_once(arguments[1].text()).map_or(-1, |(before, _)| before.chars().count() as i64))
            }
            StringFindFrom => {
                let from = self.index(arguments[2].int(), characters.len() + 1)?;
                let begins_at = |&at: &usize| characters[at..].concat().starts_with(arguments[1].text());
                Value::Int((from..=characters.len()).find(begins_at).map_or(-1, |at| at as i64))
            }
            StringCodeAt => {
                let at = self.index(arguments[1].int(), characters.len())?;
                Value::Int(own.chars().nth(at).map_or(0, |character| u32::from(character).into()))
            }
            StringSplit if !arguments[1].text().is_empty() => {
                list(own.split(arguments[1].text()).map(Into::into).collect())?
            }
            StringSplit | StringChars => list(characters)?,
            StringSlice => self.new_string(&self.slice(&characters, &arguments[1], &arguments[2])?.concat())?,
            StringTrim => self.new_string(own.trim())?,
            StringTrimStart => self.new_string(own.trim_start())?,
            StringTrimEnd => self.new_string(own.trim_end())?,
            StringReplace => self.new_string(&own.replace(arguments[1].text(), arguments[2].text()))?,
            StringToUpper => self.new_string(&own.to_uppercase())?,
            StringToLower => self.new_string(&own.to_lowercase())?,
            StringRepeat => {
                let count = usize::try_from(arguments[1].int()).or_else(|_| self.fail("negative count"))?;
                self.spend(count.saturating_mul(own.len()) / 8)?;
                Value::String(own.repeat(count).into())
            }
            StringToInt | StringParseInt => own.trim().parse().map_or(fallback, Value::Int),
            StringToFloat | StringParseFloat => match own.trim().parse::<f64>() {
                Ok(number) if number.is_finite() => Value::Float(number),
                _ => fallback,
            },
        })
    }

    fn class_method(&mut self, function: ClassFn, arguments: &[Value], result: Ty) -> Outcome<Value> {
        use ClassFn::*;
        let (model, own) = (self.model, self.class(&arguments[0])?);
        Ok(match function {
            ClassName => self.new_string(&own.name(model))?,
            ClassSuper => own.parent(model).map_or(Value::None, Value::Class),
            ClassIsChildOf => {
                Value::Bool(matches!(arguments[1], Value::Class(other) if self.chain(own).contains(&other)))
            }
            ClassSubclasses => self.new_array(result, self.subclasses(own)?)?,
            ClassProperties => {
                let names = self
                    .properties(own)
                    .into_iter()
                    .filter(|&id| {
                        model[id].event.is_none() && self.property(own, &model[id].head.name).ok() == Some(id)
                    })
                    .map(|id| Value::String((*model[id].head.name).into()));
                self.new_array(result, names.collect())?
            }
            ClassGetDefault => self.class_default(own, self.property(own, arguments[1].text())?, false),
            ClassIsFolded => Value::Bool(self.is_constant(own, self.property(own, arguments[1].text())?)),
            // Layout is the VM's own business.
            ClassInstanceSize => return Err(Stop::GaveUp),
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

fn vector_method(function: VectorFn, arguments: &[Value]) -> Value {
    use VectorFn::*;
    let own = &arguments[0];
    let length = dot(own, own).sqrt();
    match function {
        VectorLength => Value::Float(length),
        VectorLengthSquared => Value::Float(dot(own, own)),
        VectorDot => Value::Float(dot(own, &arguments[1])),
        VectorDistance => Value::Float(distance(own, &arguments[1])),
        VectorNormalized => Value::vector(own.axes().map(|axis| if length == 0.0 { 0.0 } else { axis / length })),
        VectorLerp => {
            Value::vector(own.axes().zip(arguments[1].axes()).map(|(a, b)| a + (b - a) * arguments[2].float()))
        }
        VectorCross => {
            let (a, b): (Vec<_>, Vec<_>) = own.axes().zip(arguments[1].axes()).unzip();
            Value::vector([(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]))
        }
    }
}
