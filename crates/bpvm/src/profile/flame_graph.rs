//! A profile as a flame graph, which inferno draws.

use std::io::{self, Write};

use inferno::flamegraph::color::{Color, PaletteMap, StrokeColor};
use inferno::flamegraph::{self, Options, TextTruncateDirection};

use super::text::{MORE_CALLS, label};
use super::{FunctionKind, Profile};

/// Inferno reads lines such as `main;fib 120`, and has no escapes. A `;` in a name would split it, a space before digits at its end
/// would make those a count, and a `_[k]` there would be dropped. So those characters go in as control characters, of which a
/// [`label`] has none, and are changed back in the picture.
const STAND_INS: [(char, char); 3] = [(';', '\u{1}'), (' ', '\u{2}'), ('[', '\u{3}')];

const LIBRARY_COLOR: Color = Color { r: 130, g: 205, b: 130 };
const NATIVE_COLOR: Color = Color { r: 130, g: 180, b: 240 };
const VM_COLOR: Color = Color { r: 190, g: 190, b: 190 };

/// Inferno refuses to draw nothing.
const EMPTY: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" width="400" height="40">
<text x="10" y="25" font-family="monospace">The profile has no samples.</text>
</svg>
"#;

impl Profile {
    /// Writes a flame graph, as an SVG file that a browser can zoom and search.
    pub fn write_flame_graph(&self, mut writer: impl Write) -> io::Result<()> {
        let labels = Vec::from_iter(self.functions().iter().map(|function| with_stand_ins(&label(function))));
        let more_calls = with_stand_ins(MORE_CALLS);
        let mut lines = Vec::new();
        for stack in self.stacks().iter().filter(|stack| stack.time.as_micros() > 0) {
            let calls = Vec::from_iter(stack.calls.iter().map(|call| call.map_or(&*more_calls, |row| &labels[row])));
            lines.push(format!("{} {}", calls.join(";"), stack.time.as_micros()));
        }
        if lines.is_empty() {
            return writer.write_all(EMPTY.as_bytes());
        }

        // Scripts' functions keep inferno's warm colours.
        let mut colors = PaletteMap::default();
        colors.insert(more_calls, VM_COLOR);
        for (function, label) in self.functions().iter().zip(labels) {
            match function.kind {
                FunctionKind::Library => colors.insert(label, LIBRARY_COLOR),
                FunctionKind::Native => colors.insert(label, NATIVE_COLOR),
                FunctionKind::Vm(_) => colors.insert(label, VM_COLOR),
                _ => None,
            };
        }
        let mut options = Options::default();
        options.title = "Time in scripts".into();
        options.subtitle =
            Some("The library is green, the host's natives are blue, and the VM's own work is grey".into());
        options.count_name = "µs".into();
        options.deterministic = true;
        options.palette_map = Some(&mut colors);
        // Neighbours may have the same colour.
        options.stroke_color = StrokeColor::Color(Color { r: 255, g: 255, b: 255 });
        options.text_truncate_direction = TextTruncateDirection::Right;
        // The stacks are in order already. A chart is drawn in the order that it is given, from the last line to the first.
        options.flame_chart = true;

        let mut svg = Vec::new();
        flamegraph::from_lines(&mut options, lines.iter().rev().map(String::as_str), &mut svg)?;
        // In UTF-8 a byte below 128 is never part of another character.
        for byte in &mut svg {
            if let Some(&(real, _)) = STAND_INS.iter().find(|&&(_, stand_in)| stand_in as u8 == *byte) {
                *byte = real as u8;
            }
        }
        writer.write_all(&svg)
    }
}

fn with_stand_ins(label: &str) -> String {
    let stand_in = |character| STAND_INS.iter().find(|&&(real, _)| real == character).map_or(character, |pair| pair.1);
    label.chars().map(stand_in).collect()
}
