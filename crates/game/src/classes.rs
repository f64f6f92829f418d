//! The native classes that the scripts extend.

use bpvm::glam::DVec3;
use bpvm::{Actor, Context, Handle, Pawn, Result};

use crate::{Canvas, Color};

/// An actor that is drawn in every frame.
#[derive(Default, bpvm::Native)]
#[bpvm(extends = Pawn)]
pub struct Sprite {
    #[bpvm(property)]
    pub color: Color,
    #[bpvm(property)]
    pub radius: f32,
    /// Higher layers are drawn over lower ones.
    #[bpvm(property)]
    pub layer: i32,
}

#[bpvm::methods]
impl Sprite {
    /// Draws a disc. The drawing functions work only during this call.
    #[bpvm(overridable)]
    fn draw(&self, #[bpvm(base)] actor: &Actor, #[bpvm(state)] canvas: &mut Canvas) {
        canvas.disc(actor.position.as_vec3(), self.radius, self.color);
    }

    /// Whether the two sprites' discs overlap.
    fn touches(cx: &mut Context, this: &Handle<Self>, other: Handle<Self>) -> Result<bool> {
        let position = |sprite: &Handle<Self>| sprite.upcast::<Actor>().borrow(cx).map(|actor| actor.position);
        let reach = this.borrow(cx)?.radius + other.borrow(cx)?.radius;
        Ok(position(this)?.distance(position(&other)?) <= reach.into())
    }
}

/// A sprite that gets the player's input.
#[derive(Default, bpvm::Native)]
#[bpvm(extends = Sprite)]
pub struct Controller {
    /// Where the mouse is.
    #[bpvm(property, read_only)]
    pub cursor: DVec3,
}

#[bpvm::methods]
impl Controller {
    /// Runs when the player clicks at `cursor`.
    #[bpvm(overridable)]
    fn on_click(&self) {}

    /// Runs when the player types a character.
    #[bpvm(overridable)]
    fn on_key(&self, _key: &str) {}
}
