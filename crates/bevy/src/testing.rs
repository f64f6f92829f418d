//! Runs the scripts' `@test` functions inside the game.

use std::time::Duration;

use bevy_app::App;
use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use bevy_platform::time::Instant;
use bevy_time::TimeUpdateStrategy;
use bpvm::{Error, Result};

use crate::runtime::with_runtime;
use crate::{ScriptNotice, scripts_are_loaded, with_scripts};

const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 60);
/// Ten minutes of the game's time, as in `bps test`.
const MOST_FRAMES: usize = 36_000;
const LONGEST_LOAD: Duration = Duration::from_secs(60);

/// An app whose scripts have been loaded.
struct TestApp {
    app: App,
    notices: MessageCursor<ScriptNotice>,
}

/// Runs each `@test fn` in an app of its own, in frames of 1/60 s and without `main`. It gives the names of the tests, or an error
/// that has the report of each one that failed.
pub fn run_tests(mut new_app: impl FnMut() -> App) -> Result<Vec<String>> {
    let names = with_scripts(TestApp::load(new_app())?.app.world_mut(), |cx| Ok(cx.tests()))?;
    let mut failures = Vec::new();
    for name in &names {
        if let Err(error) = TestApp::load(new_app())?.run(name) {
            failures.push(format!("the test `{name}` failed:\n{}", error.render(false)));
        }
    }
    if failures.is_empty() { Ok(names) } else { Err(Error::new(failures.join("\n\n"))) }
}

impl TestApp {
    fn load(mut app: App) -> Result<Self> {
        app.insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
        let mut it = Self { app, notices: MessageCursor::default() };
        it.check_notices()?;
        with_runtime(it.app.world_mut(), |runtime, _| runtime.state.should_call_main = false)?;
        it.app.finish();
        it.app.cleanup();
        let started = Instant::now();
        while !scripts_are_loaded(it.app.world()) {
            if started.elapsed() > LONGEST_LOAD {
                return Err(Error::new("the scripts have not loaded after a minute"));
            }
            it.update()?;
        }
        Ok(it)
    }

    fn run(mut self, name: &str) -> Result<()> {
        let test = with_scripts(self.app.world_mut(), |cx| cx.start_test(name))?;
        for _ in 0..MOST_FRAMES {
            if with_scripts(self.app.world_mut(), |cx| test.has_passed(cx))? {
                return self.check_notices();
            }
            self.update()?;
        }
        Err(Error::new(format!("the test had not returned after {MOST_FRAMES} frames")))
    }

    fn update(&mut self) -> Result<()> {
        self.app.update();
        self.check_notices()
    }

    fn check_notices(&mut self) -> Result<()> {
        let Some(messages) = self.app.world().get_resource::<Messages<ScriptNotice>>() else { return Ok(()) };
        self.notices.read(messages).try_for_each(|notice| match notice {
            ScriptNotice::Loaded(_) => Ok(()),
            ScriptNotice::Rejected(cause) | ScriptNotice::Error(cause) => {
                Err(Error::new(cause.strip_prefix("error: ").unwrap_or(cause).to_owned()))
            }
        })
    }
}
