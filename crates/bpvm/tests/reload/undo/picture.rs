//! All that a script could see of a heap, as text: values, types, order, and which objects, containers and closures are the same.

use std::collections::HashMap;
use std::fmt::Write;

use bpvm_object::{Heap, Root, Value};

struct Painter<'h> {
    heap: &'h Heap,
    out: String,
    /// Objects, containers and closures are numbered as they are first met.
    numbers: HashMap<u64, usize>,
}

/// The globals and what they reach, and then what the host holds.
pub fn picture(heap: &Heap, held: &[Root]) -> String {
    let mut painter = Painter { heap, out: String::new(), numbers: HashMap::new() };
    painter.value(&Value::Object(heap.globals()));
    for root in held {
        painter.out.push_str("\nheld: ");
        painter.value(&heap.get(root));
    }
    painter.out
}

impl<'h> Painter<'h> {
    fn value(&mut self, value: &Value<'h>) {
        if value.is_none() {
            return self.out.push_str("none");
        }
        write!(self.out, "{}", self.heap.typing().type_name_of(value)).unwrap();
        match value {
            Value::Object(object) if self.is_new(object.word()) => {
                let block = object.block().unwrap();
                for property in block.structure().properties() {
                    write!(self.out, "\n{}.{} = ", object.class().name(), property.name()).unwrap();
                    match block.get(property).unwrap() {
                        // A parked handler leaves `none` in its position, which no `emit` notices.
                        Value::Array(handlers) if property.def.flags.event => {
                            self.list(handlers.iter().filter(|handler| !handler.is_none()));
                        }
                        held => self.value(&held),
                    }
                }
            }
            Value::Array(array) if self.is_new(array.word()) => self.list(array.iter()),
            Value::Map(map) if self.is_new(map.word()) => self.list(map.iter().flat_map(<[_; 2]>::from)),
            Value::Object(_) | Value::Array(_) | Value::Map(_) => {}
            Value::Struct(fields) | Value::DataVariant(fields) => {
                write!(self.out, " {}", fields.structure().name()).unwrap();
                self.list(fields.fields());
            }
            Value::Function(closure) if closure.is_closure() => {
                if self.is_new(closure.word()) {
                    write!(self.out, " {}", closure.name()).unwrap();
                    self.list(closure.captures().unwrap().fields());
                }
            }
            Value::Function(function) => {
                write!(self.out, " {}", function.name()).unwrap();
                self.list(function.receiver().map(Value::Object).into_iter());
            }
            plain => write!(self.out, " {}", plain.quote(self.heap).unwrap()).unwrap(),
        }
    }

    fn list(&mut self, values: impl Iterator<Item = Value<'h>>) {
        self.out.push('(');
        for value in values {
            self.value(&value);
            self.out.push_str(", ");
        }
        self.out.push(')');
    }

    fn is_new(&mut self, word: u64) -> bool {
        let next = self.numbers.len();
        let number = *self.numbers.entry(word).or_insert(next);
        write!(self.out, "#{number}").unwrap();
        number == next
    }
}
