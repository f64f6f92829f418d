//! Times whole frames of a Bevy app whose entities all move and turn. The apps take turns, so a busy machine slows them alike, and
//! each must leave its entities where the plain system does.

mod with_mlua;

use std::error::Error;
use std::time::{Duration, Instant};

use bevy_app::{App, TaskPoolPlugin, Update};
use bevy_asset::AssetPlugin;
use bevy_bpvm::{Script, ScriptPlugin, scripts_are_loaded};
use bevy_ecs::prelude::*;
use bevy_math::{Quat, Vec3};
use bevy_time::{Time, TimePlugin, TimeUpdateStrategy};
use bevy_transform::components::Transform;

const ENTITIES: usize = 10_000;
const ROUNDS: usize = 21;
const FRAMES: u32 = 20;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Component, Clone)]
struct Mover {
    velocity: Vec3,
    spin: f32,
}

fn main() -> Result<()> {
    let mut apps = vec![("A plain Bevy system", plain()), ("bpvm", scripted()?)];
    apps.extend(with_mlua::apps()?);
    let mut times = vec![Vec::new(); apps.len()];
    for _ in 0..ROUNDS {
        for ((_, app), times) in apps.iter_mut().zip(&mut times) {
            let start = Instant::now();
            (0..FRAMES).for_each(|_| app.update());
            times.push(start.elapsed() / FRAMES);
        }
    }
    let expected = transforms(&mut apps[0].1);
    for (name, app) in &mut apps {
        let is_near = |(a, b): (&Transform, &Transform)| a.to_matrix().abs_diff_eq(b.to_matrix(), 1e-2);
        let found = transforms(app);
        if found.len() != ENTITIES || !found.iter().zip(&expected).all(is_near) {
            return Err(format!("{name} left an entity at {:?}, not {:?}", found[0], expected[0]).into());
        }
    }

    let medians: Vec<f64> = times.into_iter().map(median).collect();
    let fastest_mlua = medians[2..].iter().copied().fold(f64::INFINITY, f64::min);
    println!(
        "A frame of {ENTITIES} entities: the median of {ROUNDS} rounds of {FRAMES}, and its ratio to the fastest of mlua.\n"
    );
    for ((name, _), seconds) in apps.iter().zip(medians) {
        println!("{name:32}{:8.3} ms{:8.3}", seconds * 1e3, seconds / fastest_mlua);
    }
    Ok(())
}

fn new_app() -> App {
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), TimePlugin, AssetPlugin::default()));
    app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_nanos(1_000_000_000 / 60)));
    // The first frame has no length.
    app.update();
    app
}

fn with_entities(mut app: App, bundle: impl Bundle + Clone) -> App {
    for _ in 0..ENTITIES {
        app.world_mut().spawn((Transform::IDENTITY, bundle.clone()));
    }
    app
}

fn plain() -> App {
    let mut app = new_app();
    app.add_systems(Update, |time: Res<Time>, movers: Query<(&Mover, &mut Transform)>| {
        for (mover, mut transform) in movers {
            transform.translation += mover.velocity * time.delta_secs();
            transform.rotation *= Quat::from_axis_angle(Vec3::Y, mover.spin * time.delta_secs());
        }
    });
    with_entities(app, Mover { velocity: Vec3::new(1.0, 2.0, 3.0), spin: 1.5 })
}

fn scripted() -> Result<App> {
    let (mut app, start) = (new_app(), Instant::now());
    app.add_plugins(ScriptPlugin::new("mover.bps"));
    while !scripts_are_loaded(app.world()) {
        if start.elapsed() > Duration::from_secs(10) {
            return Err("mover.bps does not load".into());
        }
        app.update();
    }
    Ok(with_entities(app, Script::new("Mover")))
}

fn transforms(app: &mut App) -> Vec<Transform> {
    app.world_mut().query::<&Transform>().iter(app.world()).copied().collect()
}

fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64()
}
