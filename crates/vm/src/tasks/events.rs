//! Events. An event's property holds an array of its handlers, and an `emit` is a loop over that, so it skips a handler
//! that is unbound meanwhile. A second cursor follows the array's old end, so it also skips one that is bound meanwhile.

use bpvm_bytecode::written_name;
use bpvm_object::{Array, Handlers, Object, Progress, Root, Selector, Value};

use super::wait::Key;
use crate::turn_fuel::OuterFuel;
use crate::{Error, Machine, Target};

impl Machine {
    /// Adds a handler to an event, unless it is there already.
    pub fn bind(&mut self, owner: &Root, event: &str, handler: &Root) -> Result<(), Error> {
        let hidden = self.hidden_property(owner, event);
        let event = hidden.as_deref().unwrap_or(event);
        self.with_room(|Machine { heap, .. }| bind(heap.object_in(owner), event, &heap.get(handler)))
    }

    pub fn unbind(&mut self, owner: &Root, event: &str, handler: &Root) -> Result<(), Error> {
        let hidden = self.hidden_property(owner, event);
        let event = hidden.as_deref().unwrap_or(event);
        self.with_room(|Machine { heap, .. }| unbind(heap.object_in(owner), event, &heap.get(handler)))
    }

    /// Does what a script's `emit` does. The arguments must fit the event's parameters.
    pub fn emit(&mut self, owner: &Root, event: &str, arguments: &[Root]) -> Result<(), Error> {
        let hidden = self.hidden_property(owner, event);
        let event = hidden.as_deref().unwrap_or(event);
        let (timestamp, bound) = (self.world.tasks.timestamp(), handlers_of(self.heap.object_in(owner), event)?);
        let (mut next, mut end, handlers) = (0, bound.len(), self.heap.root(&Value::Array(bound))?);
        let (mut skipped, is_outermost) = (0, !self.is_running());
        if is_outermost {
            self.renew_turns();
        }
        while next < end {
            let cursors =
                [end, next + 1].map(|index| (self.heap.array_in(&handlers), Progress { index, ..Progress::default() }));
            let cursors = self.heap.loops().open_suspended(cursors.into()).expect("there are two");
            let outer = if is_outermost { self.begin_turn() } else { OuterFuel::Shared };
            let called = self.call_handler(&handlers, next, arguments);
            let called = self.end_turn(outer, called);
            let places = self.heap.loops().progress(&cursors);
            (end, next) = (places[0].index, places[1].index);
            self.heap.loops().close_suspended(cursors);
            match called {
                Ok(was_called) => skipped += usize::from(!was_called),
                Err(error) => self.contain(error)?,
            }
        }
        after_skipping(self.heap.array_in(&handlers), skipped);
        let (owner, event) = (self.heap.object_in(owner).word(), self.selector(event));
        self.resume_listeners(owner, event, timestamp, arguments)
    }

    /// Calls the handler at a position, and says whether there was one to call.
    fn call_handler(&mut self, handlers: &Root, position: usize, arguments: &[Root]) -> Result<bool, Error> {
        // The handler may unbind itself, so its object is noted now.
        let receiver = match self.heap.array_in(handlers).get(position) {
            Some(Value::Function(function)) => function.receiver().map(|object| self.heap.root(&Value::Object(object))),
            _ => None,
        };
        let receiver = receiver.transpose()?;
        let called = self.call_if(
            |machine| {
                Ok(match machine.heap.array_in(handlers).get(position) {
                    Some(value @ Value::Function(function)) if !value.is_none() => Some(Target::Value(function)),
                    _ => None,
                })
            },
            |list| arguments.iter().try_for_each(|argument| list.push(&list.heap().get(argument))),
            |_, _| Ok(()),
        );
        called.map(|result| result.is_some()).map_err(|mut error| {
            error.note_origin(&self.heap, receiver.map(|root| self.heap.object_in(&root)), None);
            error
        })
    }

    /// Whether any task awaits an event of the object with this word.
    #[inline]
    pub(crate) fn has_listeners(&self, owner: u64, event: Selector) -> bool {
        let tasks = &self.world.tasks;
        tasks.queues.find(Key::event(owner, event)).is_some() || tasks.stalled_listener(owner, event).is_some()
    }

    /// How many of an emit's arguments the tasks may want, at most. A stalled one may want any, once it has been edited.
    #[inline]
    pub(crate) fn arguments_wanted(&self) -> usize {
        let tasks = &self.world.tasks;
        if tasks.takes_all_arguments || !tasks.stalled_listeners.is_empty() { usize::MAX } else { 1 }
    }

    /// Resumes the tasks that began to await an event before `timestamp`.
    pub(crate) fn resume_listeners(
        &mut self,
        owner: u64,
        event: Selector,
        timestamp: u64,
        arguments: &[Root],
    ) -> Result<(), Error> {
        self.world.tasks.remember_emit(&self.heap, owner, event, arguments);
        let resumed = self.resume_queue(Key::event(owner, event), timestamp, arguments, &mut Self::contain);
        self.world.tasks.received.clear();
        self.release_if_idle();
        resumed
    }
}

pub fn bind<'h>(owner: Object<'h>, event: &str, handler: &Value<'h>) -> Result<(), Error> {
    let handlers = handlers_of(owner, event)?;
    if handler.is_none() {
        return Err(Error::script(format_args!("cannot bind `none` to `{}`", written_name(event))));
    }
    // The handlers of a parked component do not run, so one that is bound now waits like the others.
    let is_parked = owner.block()?.heap().has_parked_cells()
        && matches!(handler, Value::Function(it) if it.receiver().is_some_and(Object::is_parked_component));
    Ok(Handlers(handlers).bind(handler, is_parked)?)
}

pub fn unbind<'h>(owner: Object<'h>, event: &str, handler: &Value<'h>) -> Result<(), Error> {
    Ok(Handlers(handlers_of(owner, event)?).unbind(handler)?)
}

/// Compacts an event's handlers if an emit has just skipped more than half of them, as gaps or as methods of destroyed
/// objects.
pub fn after_skipping(handlers: Array<'_>, skipped: usize) {
    if 2 * skipped > handlers.len() {
        // With no memory to spare for it, the next emit skips them again.
        Handlers(handlers).tidy().ok();
    }
}

fn handlers_of<'h>(owner: Object<'h>, event: &str) -> Result<Array<'h>, Error> {
    let block = owner.block()?;
    let property = block.structure().find_property(event).filter(|property| property.def.flags.event);
    let missing = || Error::script(format_args!("`{}` has no event `{event}`", owner.class().name()));
    let Value::Array(handlers) = block.get(property.ok_or_else(missing)?)? else {
        unreachable!("an event holds an array")
    };
    Ok(handlers)
}
