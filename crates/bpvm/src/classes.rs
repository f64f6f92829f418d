//! The built-in classes, written as any host would write its own.

use glam::DVec3;

use crate::internal::ClassBuilder;
use crate::{Context, Handle, IsA, Native, Ref, Result};

/// The root of every class. It has no fields, and the VM itself provides its methods.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Object;

/// An object in the world, which gets every frame until it is destroyed.
#[derive(Clone, Debug, Default, Native)]
#[non_exhaustive]
pub struct Actor {
    /// A label, for the game to use as it likes.
    #[bpvm(property)]
    pub name: String,
    /// Where it is.
    #[bpvm(property)]
    pub position: DVec3,
}

/// An actor that moves.
#[derive(Clone, Debug, Default, Native)]
#[bpvm(extends = Actor)]
#[non_exhaustive]
pub struct Pawn {
    /// How far it moves in a second.
    #[bpvm(property)]
    pub velocity: DVec3,
}

/// An object that is placed in another by a `component` line, and is created and destroyed with it.
#[derive(Clone, Debug, Default, Native)]
#[non_exhaustive]
pub struct Component {
    /// The object that holds it, or `none` if it was made by `new`.
    #[bpvm(property, read_only)]
    pub owner: Option<Ref<Object>>,
}

impl Native for Object {
    type Parent = Self;
    const NAME: &'static str = "Object";
    const PARTS: usize = 0;

    fn describe(_: &mut ClassBuilder<'_, Self>) {}
}

impl IsA<Self> for Object {}

#[bpvm::methods]
impl Actor {
    /// Runs once, before the actor's first `tick`.
    #[bpvm(overridable)]
    fn begin_play(&self) {}

    /// Runs in every frame. `dt` is the frame's length in seconds.
    #[bpvm(overridable)]
    fn tick(&self, _dt: f64) {}

    /// The distance between the two actors' positions.
    fn distance_to(cx: &mut Context, this: &Handle<Self>, other: Handle<Self>) -> Result<f64> {
        Ok(this.borrow(cx)?.position.distance(other.borrow(cx)?.position))
    }
}

#[bpvm::methods]
impl Pawn {
    /// Adds `velocity * dt` to `position`.
    #[bpvm(override)]
    fn tick(&self, #[bpvm(base)] actor: &mut Actor, dt: f64) {
        // Optimised code has the same from `describe_pawn_tick`.
        actor.position += self.velocity * dt;
    }
}
