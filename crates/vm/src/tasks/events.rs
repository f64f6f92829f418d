//! Events. An event's property holds an array of its handlers. An `emit` is a loop over that, so it never reaches a
//! handler that is unbound meanwhile. A second cursor marks where the array ended, so it stops before any that is bound.

use bpvm_object::{Array, Field, Object, Progress, Property, Root, Selector, Value};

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
        let (mut next, mut end, handlers) = (0, bound.len(), self.heap.root(&Value::Array(bound))?);
        while next < end {
            let cursors =
                [end, next + 1].map(|index| (self.heap.array_in(&handlers), Progress { index, ..Progress::default() }));
            let cursors = self.heap.open_waiting_loops(cursors.into()).expect("there are two");
            let called = self.call_handler(&handlers, next, arguments);
            let places = self.heap.loops().progress(&cursors);
            (end, next) = (places[0].index, places[1].index);
            self.heap.close_waiting_loops(cursors);
            called.or_else(|error| self.contain(error))?;
        }
        let (owner, event) = (self.heap.object_in(owner).word(), self.selector(event));
        self.resume_listeners(owner, event, mark, arguments.first())
    }

    fn call_handler(&mut self, handlers: &Root, position: usize, arguments: &[Root]) -> Result<(), Error> {
        self.call_if(
            |machine| {
                Ok(match machine.heap.array_in(handlers).get(position) {
                    Some(value @ Value::Function(function)) if !value.is_none() => Some(Target::Value(function)),
                    _ => None,
                })
            },
            |list| arguments.iter().try_for_each(|argument| list.push(&list.heap().get(argument))),
            |_, _| Ok(()),
        )
        .map(drop)
    }

    /// Whether any task awaits an event of the object with this word.
    #[inline]
    pub(crate) fn has_listeners(&self, owner: u64, event: Selector) -> bool {
        let tasks = &self.world.tasks;
        tasks.queues.find(Key::event(owner, event)).is_some() || tasks.stalled_listener(owner, event).is_some()
    }

    /// Resumes the tasks that began to await an event before `mark`.
    pub(crate) fn resume_listeners(
        &mut self,
        owner: u64,
        event: Selector,
        mark: u64,
        first: Option<&Root>,
    ) -> Result<(), Error> {
        self.world.tasks.remember_emit(&self.heap, owner, event, first);
        let resumed = self.resume_queue(Key::event(owner, event), mark, first, &mut Self::contain);
        self.release_if_idle();
        resumed
    }
}

pub fn bind<'h>(owner: Object<'h>, event: &str, handler: &Value<'h>) -> Result<(), Error> {
    let event = Event::find(owner, event)?;
    if handler.is_none() {
        return Err(Error::script(format_args!("cannot bind `none` to `{}`", event.property.name())));
    }
    let mut has_destroyed = false;
    for bound in event.bound() {
        if is_same(&bound, handler) {
            return Ok(());
        }
        has_destroyed |= bound.is_none();
    }
    if has_destroyed {
        event.remove(&Value::None)?;
    }
    // The handlers of a parked component do not run, so one that is bound now waits like the others.
    if owner.block()?.heap().has_parked_cells()
        && matches!(handler, Value::Function(it) if it.receiver().is_some_and(Object::is_parked_component))
    {
        event.handlers.push(&Value::None)?;
        return Ok(event.handlers.park_at(event.handlers.len() - 1, handler)?);
    }
    Ok(event.handlers.push(handler)?)
}

pub fn unbind<'h>(owner: Object<'h>, event: &str, handler: &Value<'h>) -> Result<(), Error> {
    Event::find(owner, event)?.remove(handler)
}

struct Event<'h> {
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
        Ok(Self { property, handlers })
    }

    /// Its handlers in order. One that a reload has parked counts like the others, although `none` stands in for it.
    fn bound(&self) -> impl Iterator<Item = Value<'h>> {
        self.handlers.iter().enumerate().map(|(position, held)| self.handlers.parked_at(position).unwrap_or(held))
    }

    /// Takes out a handler, and those of destroyed objects.
    fn remove(&self, handler: &Value<'h>) -> Result<(), Error> {
        let stays =
            |(position, bound): (usize, Value<'h>)| (!bound.is_none() && !is_same(&bound, handler)).then_some(position);
        let kept: Vec<usize> = self.bound().enumerate().filter_map(stays).collect();
        Ok(self.handlers.assign_from(self.handlers, &kept)?)
    }
}

fn is_same<'h>(left: &Value<'h>, right: &Value<'h>) -> bool {
    matches!((left, right), (Value::Function(left), Value::Function(right)) if left == right && left.ty() == right.ty())
}
