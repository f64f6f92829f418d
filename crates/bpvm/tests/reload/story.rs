//! A series of edits to one program, which three worlds go through in three ways. They must always show the same.

use crate::live::Live;

const WAYS: [&str; 3] = ["by reloads", "through saves", "undoing and redoing each edit"];

pub struct Story {
    /// The last is the present one.
    versions: Vec<String>,
    worlds: [Live; 3],
    /// The report of the last restore.
    pub restored: String,
}

impl Story {
    #[track_caller]
    pub fn new(source: &str) -> Self {
        Self { versions: vec![source.into()], worlds: WAYS.map(|_| Live::new(source)), restored: String::new() }
    }

    #[track_caller]
    pub fn run(&mut self, statements: &str) -> &mut Self {
        for world in &mut self.worlds {
            world.run(statements);
        }
        self
    }

    /// Replaces every occurrence of a text, and gives the report of the reload.
    #[track_caller]
    pub fn edit(&mut self, from: &str, to: &str) -> String {
        self.edit_all(&[(from, to)])
    }

    /// Makes several replacements in one edit.
    #[track_caller]
    pub fn edit_all(&mut self, replacements: &[(&str, &str)]) -> String {
        let before = self.versions.last().unwrap().clone();
        let mut after = before.clone();
        for (from, to) in replacements {
            assert!(after.contains(from), "the program lacks `{from}`");
            after = after.replace(from, to);
        }
        self.versions.push(after.clone());
        self.go(&before, &after)
    }

    #[track_caller]
    pub fn undo(&mut self) -> String {
        let before = self.versions.pop().unwrap();
        self.go(&before, &self.versions.last().unwrap().clone())
    }

    #[track_caller]
    pub fn shows(&mut self, expressions: &[&str], expected: &str) -> &mut Self {
        for (world, way) in self.worlds.iter_mut().zip(WAYS) {
            assert_eq!(world.show(expressions), expected, "{way}, in:\n{}", self.versions.last().unwrap());
        }
        self
    }

    /// Checks what some statements print.
    #[track_caller]
    pub fn prints(&mut self, statements: &str, expected: &str) -> &mut Self {
        for (world, way) in self.worlds.iter_mut().zip(WAYS) {
            world.take_printed();
            world.run(statements);
            assert_eq!(world.take_printed().join(" "), expected, "{way}, in:\n{}", self.versions.last().unwrap());
        }
        self
    }

    /// Runs a frame, and checks what it prints.
    #[track_caller]
    pub fn frame(&mut self, expected: &str) -> &mut Self {
        self.prints("step(1.0);", expected)
    }

    #[track_caller]
    fn go(&mut self, before: &str, after: &str) -> String {
        let [reloaded, saved, redone] = &mut self.worlds;
        let save = saved.save();
        *saved = Live::new(after);
        self.restored = saved.restore(&save).to_string();
        for version in [after, before, after] {
            redone.edit(version);
        }
        reloaded.edit(after)
    }
}
