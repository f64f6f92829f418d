//! The same work in mlua, on Lua 5.4, in three ways. All pass bare numbers, which is far quicker than userdata.

use std::cell::RefCell;

use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use bevy_math::{Quat, Vec3};
use bevy_time::Time;
use bevy_transform::components::Transform;
use mlua::{Function, Lua};

use crate::{ENTITIES, new_app, with_entities};

type Numbers = (f32, f32, f32, f32, f32, f32, f32);
type Way = fn(&Lua, f64, &mut [Mut<'_, Transform>]) -> mlua::Result<()>;

pub fn apps() -> crate::Result<Vec<(&'static str, App)>> {
    let ways: [(_, Way); 3] = [
        ("mlua, a call for each entity", call_each),
        ("mlua, a loop that calls Rust", by_callbacks),
        ("mlua, one packed string", packed),
    ];
    ways.into_iter().map(|(name, way)| Ok((name, app(way)?))).collect()
}

fn app(way: Way) -> mlua::Result<App> {
    let lua = Lua::new();
    lua.load(include_str!("../assets/mover.lua")).exec()?;
    let add_mover: Function = lua.globals().get("add_mover")?;
    (0..ENTITIES).try_for_each(|_| add_mover.call::<()>(()))?;
    let tick = move |lua: NonSend<Lua>, time: Res<Time>, mut transforms: Query<&mut Transform>| -> Result {
        let mut transforms: Vec<_> = transforms.iter_mut().collect();
        Ok(way(&lua, time.delta_secs_f64(), &mut transforms).map_err(|error| error.to_string())?)
    };
    let mut app = new_app();
    app.insert_non_send(lua).add_systems(Update, tick);
    Ok(with_entities(app, ()))
}

fn call_each(lua: &Lua, dt: f64, transforms: &mut [Mut<'_, Transform>]) -> mlua::Result<()> {
    let tick: Function = lua.globals().get("tick_one")?;
    for (transform, number) in transforms.iter_mut().zip(1_i64..) {
        let (x, y, z, qx, qy, qz, qw) = numbers(transform);
        store(transform, tick.call((number, dt, x, y, z, qx, qy, qz, qw))?);
    }
    Ok(())
}

fn by_callbacks(lua: &Lua, dt: f64, transforms: &mut [Mut<'_, Transform>]) -> mlua::Result<()> {
    let transforms = RefCell::new(transforms);
    lua.scope(|scope| {
        let get = scope.create_function(|_, number: usize| Ok(numbers(&transforms.borrow()[number - 1])))?;
        let put = scope.create_function(|_, (number, x, y, z, qx, qy, qz, qw): (usize, _, _, _, _, _, _, _)| {
            store(&mut transforms.borrow_mut()[number - 1], (x, y, z, qx, qy, qz, qw));
            Ok(())
        })?;
        lua.globals().get::<Function>("tick_by_callbacks")?.call((dt, get, put))
    })
}

fn packed(lua: &Lua, dt: f64, transforms: &mut [Mut<'_, Transform>]) -> mlua::Result<()> {
    let bytes: Vec<_> = transforms.iter().map(|it| <[f32; 7]>::from(numbers(it)).map(f32::to_ne_bytes)).collect();
    let bytes = lua.create_string(bytes.as_flattened().as_flattened())?;
    let result: mlua::LuaString = lua.globals().get::<Function>("tick_packed")?.call((dt, bytes))?;
    for (transform, bytes) in transforms.iter_mut().zip(result.as_bytes().as_chunks::<4>().0.as_chunks::<7>().0) {
        store(transform, bytes.map(f32::from_ne_bytes).into());
    }
    Ok(())
}

fn numbers(Transform { translation: t, rotation: q, .. }: &Transform) -> Numbers {
    (t.x, t.y, t.z, q.x, q.y, q.z, q.w)
}

fn store(transform: &mut Transform, (x, y, z, qx, qy, qz, qw): Numbers) {
    (transform.translation, transform.rotation) = (Vec3::new(x, y, z), Quat::from_xyzw(qx, qy, qz, qw));
}
