//! What scripts draw on. A canvas only lists shapes, so the game runs the same with or without a window to paint them.

use bpvm::Builder;
use bpvm::define::Function;
use bpvm::glam::{Vec2, Vec3};

/// The shapes of one frame, from back to front.
#[derive(Debug, Default, PartialEq)]
pub struct Canvas {
    pub shapes: Vec<(Shape, Color)>,
}

/// Lengths are in pixels, and angles in radians.
#[derive(Debug, PartialEq)]
pub enum Shape {
    Disc { centre: Vec2, radius: f32 },
    Ring { centre: Vec2, radius: f32, width: f32 },
    Polygon { centre: Vec2, sides: u8, radius: f32, angle: f32 },
    Rectangle { corner: Vec2, size: Vec2 },
    Line { from: Vec2, to: Vec2, width: f32 },
    Label { text: String, centre: Vec2, size: u8 },
}

/// Red, green, blue and opacity, each from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, bpvm::ScriptType)]
pub struct Color {
    pub r: f32,
    pub g: f32,
    pub b: f32,
    pub a: f32,
}

impl Default for Color {
    fn default() -> Self {
        Self { r: 1.0, g: 1.0, b: 1.0, a: 1.0 }
    }
}

/// Gives scripts a function for each shape. They take an actor's kind of position, and ignore its `z`.
pub(crate) fn with_drawing(builder: Builder) -> Builder {
    let shapes = [
        (Function::new("disc", Canvas::disc), "centre radius color"),
        (Function::new("ring", Canvas::ring), "centre radius width color"),
        (Function::new("polygon", Canvas::polygon), "centre sides radius angle color"),
        (Function::new("rectangle", Canvas::rectangle), "corner size color"),
        (Function::new("line", Canvas::line), "from to width color"),
        (Function::new("label", Canvas::label), "text centre size color"),
    ];
    shapes.into_iter().fold(builder, |builder, (function, parameters)| {
        builder.define(parameters.split(' ').fold(function, |function, name| function.param(name, "")))
    })
}

impl Canvas {
    pub(crate) fn disc(&mut self, centre: Vec3, radius: f32, color: Color) {
        self.shapes.push((Shape::Disc { centre: centre.truncate(), radius }, color));
    }

    fn ring(&mut self, centre: Vec3, radius: f32, width: f32, color: Color) {
        self.shapes.push((Shape::Ring { centre: centre.truncate(), radius, width }, color));
    }

    fn polygon(&mut self, centre: Vec3, sides: u8, radius: f32, angle: f32, color: Color) {
        self.shapes.push((Shape::Polygon { centre: centre.truncate(), sides, radius, angle }, color));
    }

    fn rectangle(&mut self, corner: Vec3, size: Vec3, color: Color) {
        self.shapes.push((Shape::Rectangle { corner: corner.truncate(), size: size.truncate() }, color));
    }

    fn line(&mut self, from: Vec3, to: Vec3, width: f32, color: Color) {
        self.shapes.push((Shape::Line { from: from.truncate(), to: to.truncate(), width }, color));
    }

    fn label(&mut self, text: String, centre: Vec3, size: u8, color: Color) {
        self.shapes.push((Shape::Label { text, centre: centre.truncate(), size }, color));
    }
}
