//! A profile in speedscope's own file format.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::Profile;
use super::text::MORE_CALLS;

impl Profile {
    /// Writes JSON that [speedscope](https://www.speedscope.app) opens.
    ///
    /// Equal stacks are added up, so its "Time Order" view says nothing about when they ran.
    pub fn write_speedscope(&self, mut writer: impl Write) -> io::Result<()> {
        let mut frames = Vec::new();
        for function in self.functions() {
            frames.push(match &function.place {
                Some((path, line)) => json!({ "name": function.name, "file": path, "line": line }),
                None => json!({ "name": function.name }),
            });
        }
        let more_calls = frames.len();
        frames.push(json!({ "name": MORE_CALLS }));

        let (mut samples, mut weights) = (Vec::new(), Vec::new());
        for stack in self.stacks() {
            samples.push(Value::from_iter(stack.calls.iter().map(|call| call.unwrap_or(more_calls))));
            weights.push(u64::try_from(stack.time.as_nanos()).unwrap_or(u64::MAX));
        }
        let file = json!({
            "$schema": "https://www.speedscope.app/file-format-schema.json",
            "exporter": concat!("bpvm@", env!("CARGO_PKG_VERSION")),
            "shared": { "frames": frames },
            "profiles": [{
                "type": "sampled",
                "name": "Time in scripts",
                "unit": "nanoseconds",
                "startValue": 0,
                "endValue": weights.iter().copied().fold(0, u64::saturating_add),
                "samples": samples,
                "weights": weights,
            }],
        });
        writeln!(writer, "{file}")
    }
}
