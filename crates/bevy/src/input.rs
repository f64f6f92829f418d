//! The keyboard and the mouse, under Bevy's names. A game without `InputPlugin` has no button down.

use std::hash::Hash;

use bevy_ecs::prelude::*;
use bevy_input::ButtonInput;
use bevy_input::keyboard::KeyCode;
use bevy_input::mouse::{AccumulatedMouseMotion, AccumulatedMouseScroll, MouseButton};
use bevy_math::Vec2;
use bpvm::define::{Function, With};
use bpvm::{Builder, Result, Type};

use crate::reflect::{self, Reflectable, Reflected};

pub fn define(builder: Builder) -> Builder {
    let motion = |world: &mut World| world.get_resource::<AccumulatedMouseMotion>().map_or(Vec2::ZERO, |it| it.delta);
    let scroll = |world: &mut World| world.get_resource::<AccumulatedMouseScroll>().map_or(Vec2::ZERO, |it| it.delta);
    define_buttons::<MouseButton>(define_buttons::<KeyCode>(builder))
        .define(Function::new("mouse_motion", motion).doc("How far the mouse has moved in this frame."))
        .define(Function::new("mouse_scroll", scroll).doc("How far the mouse has scrolled in this frame."))
}

fn define_buttons<T: Reflectable + Copy + Eq + Hash>(builder: Builder) -> Builder {
    let method = |name: &str, doc: &str, test: fn(&ButtonInput<T>, T) -> bool| {
        let ask = move |world: &mut World, button: With<Reflected<T>>| -> Result<bool> {
            let button: T = reflect::make(&*button.0)?;
            Ok(world.get_resource::<ButtonInput<T>>().is_some_and(|input| test(input, button)))
        };
        Function::new(name, ask).method_of(Type::of::<With<Reflected<T>>>()).doc(doc)
    };
    builder
        .define(method("pressed", "Whether it is down.", ButtonInput::pressed))
        .define(method("just_pressed", "Whether it went down in this frame.", ButtonInput::just_pressed))
        .define(method("just_released", "Whether it came up in this frame.", ButtonInput::just_released))
}
