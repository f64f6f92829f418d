//! The runtime calls of `await`, `async` and `emit`, which connect linked code to the scheduler.

use std::ops::Range;
use std::sync::Arc;

use bpvm_object::{Effort, Fault, Root, Selector, Value};
use smallvec::SmallVec;

use crate::ir::{Suspend, Suspension, Wait};
use crate::tasks::{Due, Key, Started};
use crate::{Args, Call, Done, Error, Machine, NativeFunction, library};

pub fn suspender(suspend: Suspend) -> NativeFunction {
    match suspend.on {
        Wait::Delay => suspender_with(suspend, |args, now| Ok(Some(Key::time(Due::of(now + seconds(args)?))))),
        Wait::Every => suspender_with(suspend, |args, _| Ok(Some(Key::every(seconds(args)?)))),
        Wait::Race => suspender_with(suspend, |_, _| Ok(Some(Key::RACE))),
        Wait::Task => suspender_with(suspend, |args, _| Ok(Some(Key::end_of(library::object(args, 0))))),
        Wait::Event(event) => {
            suspender_with(suspend, move |args, _| Ok(Some(Key::event(library::object(args, 0).word(), event))))
        }
        Wait::Callee => suspender_with(suspend, |_, _| Ok(None)),
    }
}

/// `key` says what the call waits for, given its arguments and the time. Waiting is hot, so this is compiled for each kind
/// of wait, with a record and without.
fn suspender_with(
    suspend: Suspend,
    key: impl Fn(Args<'_>, f64) -> Result<Option<Key>, Error> + Copy + Send + Sync + 'static,
) -> NativeFunction {
    let Suspend { at, receiver, record, .. } = suspend;
    match record {
        Some(record) => Arc::new(move |call| join_unwinding(call, at, receiver, Some(record), key)),
        None => Arc::new(move |call| join_unwinding(call, at, receiver, None, key)),
    }
}

/// `receiver` and `record` are positions among the arguments. There is no record if linked code has stored it already.
#[inline(always)]
fn join_unwinding(
    mut call: Call<'_>,
    at: Suspension,
    receiver: Option<usize>,
    record: Option<usize>,
    key: impl Fn(Args<'_>, f64) -> Result<Option<Key>, Error>,
) -> Result<Done<'_>, Error> {
    let (args, world) = (call.args(), call.args().world());
    let key = key(args, world.time)?;
    if let Some(record) = record {
        if !at.is_resumed {
            // The scheduler's tables are counted after they grow, so this is where they meet the limit.
            args.heap().check_room(0)?;
        }
        args.store_record(record, world.tasks.records(args.heap()), world.tasks.position_for(at))?;
        call.machine().world.tasks.forget_record(at);
    }
    let args = call.args();
    let receiver = receiver.map(|position| library::object(args, position));
    let mut depends_on_destroyed = receiver.is_some_and(|receiver| receiver.is_destroyed());
    let receiver = receiver.map_or(0, |receiver| receiver.word());
    if key.is_some_and(|key| key.has_object()) {
        let awaited = library::object(args, 0);
        depends_on_destroyed |= awaited.is_destroyed();
        call.machine().world.tasks.awaited = Some(args.heap().root(&Value::Object(awaited))?);
        call.machine().world.tasks.takes_all_arguments |= at.receives;
    }
    let Machine { world, heap, .. } = call.machine();
    world.tasks.suspend(heap, at, receiver, depends_on_destroyed, key);
    if at.has_defers {
        call.machine().drop_defers_of_frame();
    }
    call.finish_empty()
}

#[inline(always)]
fn seconds(args: Args<'_>) -> Result<f64, Error> {
    let seconds = library::float(args, 0);
    if !seconds.is_finite() {
        return Err(Error::script(format!("a delay must be finite, but this one is {seconds:?}")));
    }
    Ok(seconds.max(0.0))
}

pub fn start_task(mut call: Call<'_>) -> Result<Done<'_>, Error> {
    if !call.machine().world.tasks.is_unwinding() {
        return call.try_finish(new_handle).or_else(|(mut call, _)| {
            call.machine().collect(Effort::Full);
            call.finish(new_handle)
        });
    }
    match call.machine().start_waiting_task()? {
        Started::Waiting(task) => call.finish(|args| Ok(Value::Object(args.world().tasks.handle(args.heap(), task)))),
        Started::Other(handle) => call.finish(|args| Ok(args.heap().get(&handle))),
    }
}

fn new_handle(args: Args<'_>) -> Result<Value<'_>, Error> {
    Ok(Value::Object(args.world().tasks.new_handle(args.heap())?))
}

pub fn start_handler_task(mut call: Call<'_>) -> Result<Done<'_>, Error> {
    if let Err(error) = call.machine().start_task() {
        call.machine().contain(error)?;
    }
    call.finish_empty()
}

pub fn give(mut call: Call<'_>) -> Result<Done<'_>, Error> {
    call.machine().world.tasks.received = roots(&call, 0..usize::MAX)?.into_vec();
    call.finish_empty()
}

/// It is given the object, the timestamp, and the event's arguments.
pub fn resume_listeners(mut call: Call<'_>, event: Selector) -> Result<Done<'_>, Error> {
    let (owner, timestamp) = (library::object(call.args(), 0).word(), library::int(call.args(), 1) as u64);
    if call.machine().has_listeners(owner, event) {
        let wanted = 2..call.machine().arguments_wanted().saturating_add(2);
        let arguments = roots(&call, wanted.clone()).or_else(|_| {
            call.machine().collect(Effort::Full);
            roots(&call, wanted)
        })?;
        call.machine().resume_listeners(owner, event, timestamp, &arguments)?;
    }
    call.finish_empty()
}

/// The arguments of a call that are at some positions.
#[inline(always)]
fn roots(call: &Call<'_>, positions: Range<usize>) -> Result<SmallVec<[Root; 4]>, Fault> {
    let mut roots = SmallVec::new();
    for argument in call.args().iter().take(positions.end).skip(positions.start) {
        roots.push(call.args().heap().root(&argument)?);
    }
    Ok(roots)
}
