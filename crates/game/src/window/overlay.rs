//! Shows reports and errors over the game, and prints them in full.
//!
//! A compile error stays until the scripts load. The rest go after a while, so an error that comes in every frame
//! stays until it is mended.

use bpvm_game::Notice;
use macroquad::prelude::*;

const SECONDS_SHOWN: f64 = 8.0;
const MOST_PANELS: usize = 3;
const MOST_LINES: usize = 10;
const FONT_SIZE: u16 = 16;
const LINE_HEIGHT: f32 = 16.0;
const MARGIN: f32 = 8.0;

#[derive(Default)]
pub struct Overlay {
    /// Each notice, with the time at which it last came.
    panels: Vec<(Notice, f64)>,
}

impl Overlay {
    /// Takes in a frame's notices, and draws those that are current.
    pub fn show(&mut self, notices: impl Iterator<Item = Notice>) {
        notices.for_each(|notice| self.add(notice));
        self.panels.retain(|(notice, came)| matches!(notice, Notice::Rejected(_)) || get_time() < came + SECONDS_SHOWN);
        let mut top = MARGIN;
        for (notice, _) in &self.panels {
            top += draw_panel(notice, top) + MARGIN;
        }
    }

    fn add(&mut self, notice: Notice) {
        match notice {
            Notice::Loaded(_) | Notice::Rejected(_) => self.panels.clear(),
            Notice::Done(_) => self.panels.retain(|(shown, _)| !matches!(shown, Notice::Done(_))),
            Notice::Error(_) => {}
        }
        if let Some((_, came)) = self.panels.iter_mut().find(|(shown, _)| *shown == notice) {
            *came = get_time();
        } else if self.panels.len() < MOST_PANELS || matches!(notice, Notice::Done(_)) {
            eprintln!("{}", describe(&notice).0);
            self.panels.push((notice, get_time()));
        }
    }
}

fn describe(notice: &Notice) -> (&str, Color) {
    match notice {
        Notice::Loaded(text) | Notice::Done(text) => (text, Color::from_hex(0x73e68c)),
        Notice::Rejected(text) | Notice::Error(text) => (text, Color::from_hex(0xff7a7a)),
    }
}

/// Draws a panel against the right edge, and returns its height.
fn draw_panel(notice: &Notice, top: f32) -> f32 {
    let (text, accent) = describe(notice);
    let mut lines: Vec<&str> = text.trim_end().lines().collect();
    if lines.len() > MOST_LINES {
        lines.splice(MOST_LINES - 1.., ["(the rest is in the terminal)"]);
    }
    let widest = lines.iter().map(|line| measure_text(line, None, FONT_SIZE, 1.0).width).fold(0.0, f32::max);
    let (width, height) = (widest.ceil() + 3.0 * MARGIN, lines.len() as f32 * LINE_HEIGHT + 2.0 * MARGIN);
    let left = MARGIN.max(screen_width() - width - MARGIN);

    draw_rectangle(left, top, width, height, Color::new(0.03, 0.04, 0.06, 0.9));
    draw_rectangle(left, top, 3.0, height, accent);
    for (row, line) in lines.into_iter().enumerate() {
        let baseline = top + MARGIN + (row as f32 + 0.75) * LINE_HEIGHT;
        draw_text(line, left + 2.0 * MARGIN, baseline, FONT_SIZE.into(), if row == 0 { accent } else { WHITE });
    }
    height
}
