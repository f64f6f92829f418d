//! Paints a canvas with macroquad.

use bpvm_game::{Canvas, Shape};
use macroquad::prelude::*;

/// The sides of a polygon that passes for a circle.
const ROUND: u8 = 48;

pub fn paint(canvas: &Canvas) {
    for (shape, color) in &canvas.shapes {
        let color = Color::new(color.r, color.g, color.b, color.a);
        match *shape {
            Shape::Disc { centre, radius } => draw_poly(centre.x, centre.y, ROUND, radius, 0.0, color),
            Shape::Ring { centre, radius, width } => {
                draw_poly_lines(centre.x, centre.y, ROUND, radius, 0.0, width, color);
            }
            Shape::Polygon { centre, sides, radius, angle } => {
                draw_poly(centre.x, centre.y, sides, radius, angle.to_degrees(), color);
            }
            Shape::Rectangle { corner, size } => draw_rectangle(corner.x, corner.y, size.x, size.y, color),
            Shape::Line { from, to, width } => draw_line(from.x, from.y, to.x, to.y, width, color),
            Shape::Label { ref text, centre, size } => {
                let left = centre.x - measure_text(text, None, size.into(), 1.0).width / 2.0;
                let baseline = centre.y + f32::from(size) / 4.0;
                // The font is sharp only on whole pixels.
                draw_text(text, left.round(), baseline.round(), size.into(), color);
            }
        }
    }
}
