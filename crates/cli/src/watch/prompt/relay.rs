//! The thread that hands the [backlog](crate::screen) of output to the line editor, which shows it above its line.
//!
//! The editor has room for one text that it has not shown yet, and takes none while it searches the history or offers
//! completions. So handing one over can block, which the frame loop must not.

use rustyline::ExternalPrinter;

use crate::screen;

/// Up a line and down again. The editor would add a line to an empty text.
const NOTHING: &str = "\x1bM\n";

/// Runs until output is no longer diverted, and gives what the editor has ended without showing.
pub fn run(mut printer: impl ExternalPrinter) -> String {
    let mut last = String::new();
    while let Some(lines) = screen::take_lines() {
        if printer.print(lines.clone()).is_err() {
            screen::divert(false);
            return last + &lines + &screen::take_lines().unwrap_or_default();
        }
        last = lines;
    }
    // The only sign that the editor has taken a text is that it has room for another.
    if printer.print(NOTHING.into()).is_ok() { String::new() } else { last }
}
