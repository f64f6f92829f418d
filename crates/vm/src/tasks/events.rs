//! Events. An event's property holds an array of its handlers, which an `emit` walks up to the length that it found.
//! Binding adds to the end and unbinding makes a new array, so an `emit` that is under way sees neither.

use bpvm_object::{Array, Block, Field, Heap, Object, Property, Root, Selector, Value};

use super::wait::Key;
use crate::{Error, Machine, Target};

impl Machine {
    /// Adds a handler to an event, unless it is there already.
    pub fn bind(&mut self, owner: &Root, event: &str, handler: &Root) -> Result<(), Error> {
        self.with_room(|Machine { heap, .. }| bind(heap.object_in(owner), event, &heap.get(handler)))
    }

    pub fn unbind(&mut self, owner: &Root, event: &str, handler: &Root) -> Result<(), Error> {
        self.with_room(|Machine { heap, .. }| unbind(heap.object_in(owner), event, &heap.get(handler)))
    }

    /// Does what a script's `emit` does. The arguments must fit the event's parameters.
    pub fn emit(&mut self, owner: &Root, event: &str, arguments: &[Root]) -> Result<(), Error> {
        let (mark, bound) = (self.world.tasks.mark(), Event::find(self.heap.object_in(owner), event)?.handlers);
        let handlers: Vec<Root> = bound.iter().map(|handler| self.heap.root(&handler)).collect::<Result<_, _>>()?;
        for handler in &handlers {
            self.call_if(
                |machine| {
                    Ok(match machine.heap.get(handler) {
                        value @ Value::Function(function) if !value.is_none() => Some(Target::Value(function)),
                        _ => None,
                    })
                },
                |list| arguments.iter().try_for_each(|argument| list.push(&list.heap().get(argument))),
                |_, _| Ok(()),
            )?;
        }
        let (owner, event) = (self.heap.object_in(owner).word(), self.selector(event));
        self.resume_listeners(owner, event, mark, arguments.first())
    }

    /// Whether any task awaits an event of the object with this word.
    #[inline]
    pub(crate) fn has_listeners(&self, owner: u64, event: Selector) -> bool {
        self.world.tasks.queues.find(Key::event(owner, event)).is_some()
    }

    /// Resumes the tasks that began to await an event before `mark`.
    pub(crate) fn resume_listeners(
        &mut self,
        owner: u64,
        event: Selector,
        mark: u64,
        first: Option<&Root>,
    ) -> Result<(), Error> {
        self.first_error(|machine, errors| machine.resume_queue(Key::event(owner, event), mark, first, errors))
    }
}

pub fn bind<'h>(owner: Object<'h>, event: &str, handler: &Value<'h>) -> Result<(), Error> {
    let event = Event::find(owner, event)?;
    if handler.is_none() {
        return Err(Error::script(format_args!("cannot bind `none` to `{}`", event.property.name())));
    }
    let mut has_destroyed = false;
    for bound in event.handlers.iter() {
        if is_same(&bound, handler) {
            return Ok(());
        }
        has_destroyed |= bound.is_none();
    }
    Ok(if has_destroyed { event.without(&Value::None)? } else { event.handlers }.push(handler)?)
}

pub fn unbind<'h>(owner: Object<'h>, event: &str, handler: &Value<'h>) -> Result<(), Error> {
    Event::find(owner, event)?.without(handler).map(drop)
}

struct Event<'h> {
    block: Block<'h>,
    property: &'h Property,
    handlers: Array<'h>,
}

impl<'h> Event<'h> {
    fn find(owner: Object<'h>, name: &str) -> Result<Self, Error> {
        let block = owner.block()?;
        let property = block.structure().find_property(name).filter(|property| property.def.flags.event);
        let missing = || Error::script(format_args!("`{}` has no event `{name}`", owner.class().name()));
        let property = property.ok_or_else(missing)?;
        let Value::Array(handlers) = block.get(property)? else { unreachable!("an event holds an array") };
        Ok(Self { block, property, handlers })
    }

    /// Replaces the handlers with a new array that lacks this one and those of destroyed objects.
    fn without(&self, handler: &Value<'h>) -> Result<Array<'h>, Error> {
        let heap: &Heap = self.block.heap();
        let kept = self.handlers.iter().filter(|bound| !bound.is_none() && !is_same(bound, handler));
        let kept = Array::collect(heap, self.handlers.ty(), kept.map(Ok))?;
        self.block.set(self.property, &Value::Array(kept))?;
        Ok(kept)
    }
}

fn is_same<'h>(left: &Value<'h>, right: &Value<'h>) -> bool {
    matches!((left, right), (Value::Function(left), Value::Function(right)) if left == right)
}
