//! Owns the VM, and runs it with the world lent to its natives.

use std::hash::{BuildHasher, RandomState};

use bevy_asset::{AssetServer, Assets};
use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_platform::cell::SyncCell;
use bevy_time::Time;
use bpvm::{Context, Error, Result, Vm};

use crate::exposed::Exposed;
use crate::faults::{Faults, ScriptNotice};
use crate::sources::{Edit, Sources};
use crate::{behavior, transforms};

/// A load, a restore or a call from Rust may run code of every object, so it gets the fuel of this many turns.
const TURNS_IN_A_JOB: u64 = 20;

/// It is empty while scripts run, because the world that holds it is then lent to them.
#[derive(Resource)]
struct Scripts(SyncCell<Option<Box<Runtime>>>);

/// Present once the scripts have compiled.
#[derive(Resource)]
struct Loaded;

pub struct Runtime {
    vm: Vm,
    sources: Sources,
    /// Bevy's tick when the transforms last all agreed.
    reconciled_at: Tick,
    /// How many times a debugger had stopped the scripts at the last look for saved files.
    debugger_stops: u64,
    pub state: State,
}

/// What a job needs besides the VM.
pub struct State {
    pub faults: Faults,
    pub exposed: Vec<Exposed>,
    /// Tells the saves of this app, whose entities may still exist, from those of any other.
    pub app_id: u64,
    pub should_call_main: bool,
    turn_fuel: u64,
    has_fixed_tick: bool,
}

/// Runs Rust code that reads, changes or calls the scripts. Natives that it reaches get the world.
///
/// It visits every behaviour's transform, so do all of a system's work in one call. It fails until the
/// [scripts are loaded](scripts_are_loaded), and from code that a script has called, such as an observer.
pub fn with_scripts<R>(world: &mut World, job: impl FnOnce(&mut Context) -> Result<R>) -> Result<R> {
    run_loaded(world, |cx, state| limited(cx, state.job_fuel(), job))
}

/// Whether the scripts have compiled, as a run condition. Once true it stays true.
pub fn scripts_are_loaded(world: &World) -> bool {
    world.contains_resource::<Loaded>()
}

pub(crate) fn run_loaded<R>(world: &mut World, job: impl FnOnce(&mut Context, &mut State) -> Result<R>) -> Result<R> {
    if !scripts_are_loaded(world) {
        return Err(Error::new("the scripts have not been loaded yet"));
    }
    with_runtime(world, |runtime, world| runtime.run(world, job))?
}

pub(crate) fn with_runtime<R>(world: &mut World, job: impl FnOnce(&mut Runtime, &mut World) -> R) -> Result<R> {
    let mut scripts =
        world.get_resource_mut::<Scripts>().ok_or_else(|| Error::new("`ScriptPlugin` has not started"))?;
    let mut runtime = scripts.0.get().take().ok_or_else(|| Error::new("the scripts are already running"))?;
    let result = job(&mut runtime, world);
    for notice in runtime.state.faults.unannounced.drain(..) {
        notice.announce(world);
    }
    if let Some(mut scripts) = world.get_resource_mut::<Scripts>() {
        *scripts.0.get() = Some(runtime);
    }
    Ok(result)
}

/// Turns have fuel of their own, so frames need no other limit. Anything else does.
pub(crate) fn limited<R>(cx: &mut Context, fuel: u64, job: impl FnOnce(&mut Context) -> R) -> R {
    cx.set_fuel(fuel);
    let result = job(cx);
    cx.set_fuel(None);
    result
}

pub(crate) fn update(world: &mut World) {
    let dt = delta(world);
    let outcome = with_runtime(world, |runtime, world| {
        runtime.reload_if_changed(world)?;
        for exposed in &runtime.state.exposed {
            (exposed.collect)(world)?;
        }
        let may_run = scripts_are_loaded(world) && !runtime.awaits_edit(world);
        if may_run { runtime.run(world, |cx, state| frame(cx, state, dt)) } else { Ok(()) }
    });
    announce_failure(world, outcome.flatten());
}

pub(crate) fn fixed_update(world: &mut World) {
    let dt = delta(world);
    let outcome = with_runtime(world, |runtime, world| {
        if !runtime.state.has_fixed_tick || runtime.awaits_edit(world) {
            return Ok(());
        }
        runtime.run(world, |cx, state| {
            let errors = cx.tick_actors("Behavior", "fixed_tick", dt);
            state.faults.add_all(cx, &errors);
            Ok(())
        })
    });
    announce_failure(world, outcome.flatten());
}

/// In `FixedUpdate`, Bevy makes `Time` the fixed clock.
fn delta(world: &World) -> f64 {
    world.get_resource::<Time>().map_or(0.0, Time::delta_secs_f64)
}

fn announce_failure(world: &mut World, outcome: Result<()>) {
    if let Err(error) = outcome {
        ScriptNotice::Error(error.render(false)).announce(world);
    }
}

fn frame(cx: &mut Context, state: &mut State, dt: f64) -> Result<()> {
    let mut errors = Vec::new();
    for exposed in &state.exposed {
        errors.extend((exposed.deliver)(cx)?);
    }
    errors.extend(cx.step(dt));
    state.faults.add_all(cx, &errors);
    if cx.has_quit() {
        cx.state::<World>()?.write_message(bevy_app::AppExit::Success);
    }
    Ok(())
}

impl State {
    pub fn job_fuel(&self) -> u64 {
        self.turn_fuel.saturating_mul(TURNS_IN_A_JOB)
    }
}

impl Runtime {
    pub fn new(vm: Vm, sources: Sources, exposed: Vec<Exposed>, turn_fuel: u64) -> Self {
        let state = State {
            faults: Faults::default(),
            exposed,
            app_id: RandomState::new().hash_one(()),
            should_call_main: true,
            turn_fuel,
            has_fixed_tick: false,
        };
        Self { vm, sources, reconciled_at: Tick::new(0), debugger_stops: 0, state }
    }

    pub fn insert_into(self, world: &mut World) {
        world.insert_resource(Scripts(SyncCell::new(Some(Box::new(self)))));
    }

    /// Brings the scripts up to date with the world, runs a job, and brings the world up to date with the scripts.
    fn run<R>(&mut self, world: &mut World, job: impl FnOnce(&mut Context, &mut State) -> Result<R>) -> Result<R> {
        let (Self { vm, reconciled_at, state, .. }, is_loaded) = (self, scripts_are_loaded(world));
        transforms::reconcile_changed(vm, world, *reconciled_at);
        state.faults.pauses.follow_disabled(vm, world);
        let result = vm.lend(world, |cx| {
            let mut errors = behavior::destroy_detached(cx, Some(state.turn_fuel))?;
            if is_loaded {
                errors.extend(behavior::attach_waiting(cx, state.turn_fuel)?);
            }
            state.faults.add_all(cx, &errors);
            let result = job(cx, state);
            behavior::link_new(cx).and(result)
        });
        let orphans = transforms::reconcile_all(vm, world);
        *reconciled_at = world.increment_change_tick();
        for orphan in orphans {
            // It fails for the child of an earlier one.
            _ = world.try_despawn(orphan);
        }
        result
    }

    /// Whether the scripts are to sit this frame out, since a file was saved while a debugger had stopped them.
    fn awaits_edit(&mut self, world: &World) -> bool {
        if std::mem::replace(&mut self.debugger_stops, self.vm.debugger_stops()) != self.vm.debugger_stops() {
            self.sources.look_for_saves(world.resource());
        }
        self.sources.is_edit_expected()
    }

    fn reload_if_changed(&mut self, world: &mut World) -> Result<()> {
        let outcome = match self.sources.poll(world.resource::<AssetServer>(), world.resource::<Assets<_>>()) {
            None => return Ok(()),
            Some(Ok(edit)) => self.run(world, |cx, state| apply(cx, state, &edit))?,
            Some(Err(cause)) => Err(cause),
        };
        match outcome {
            Ok(()) => self.sources.commit(),
            Err(cause) => self.state.faults.unannounced.push(ScriptNotice::Rejected(cause)),
        }
        Ok(())
    }
}

/// The inner error is why the edit was refused.
fn apply(cx: &mut Context, state: &mut State, edit: &Edit) -> Result<std::result::Result<(), String>> {
    let sources = edit.iter().map(|(path, text)| (path.as_str(), text.as_deref()));
    let report = match limited(cx, state.job_fuel(), |cx| cx.edit_sources(sources)) {
        Ok(report) => report,
        Err(error) => return Ok(Err(error.render(false))),
    };
    for warning in cx.warnings() {
        tracing::warn!("{}", warning.render(false));
    }
    state.faults.forgive(cx);
    // The first report would only list every declaration.
    let changes = if scripts_are_loaded(cx.state()?) { report.to_string() } else { String::new() };
    state.faults.unannounced.push(ScriptNotice::Loaded(changes));
    state.faults.add_all(cx, report.errors());
    let has_own_fixed_tick = |class: bpvm::Class| class.own_functions().any(|it| it.name() == "fixed_tick");
    state.has_fixed_tick = cx.classes().filter(|class| class.name() != "Behavior").any(has_own_fixed_tick);
    cx.state::<World>()?.insert_resource(Loaded);
    behavior::relink_after_reload(cx)?;

    // `main` may look for the behaviours of entities that the game has spawned.
    let mut errors = behavior::attach_waiting(cx, state.turn_fuel)?;
    if state.should_call_main && cx.functions().any(|function| function.name() == "main") {
        state.should_call_main = false;
        errors.extend(limited(cx, state.job_fuel(), |cx| cx.call_function::<()>("main", ())).err());
    }
    state.faults.add_all(cx, &errors);
    Ok(Ok(()))
}
