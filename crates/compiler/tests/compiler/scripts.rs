//! Every script in the repository compiles, but those named `refuses_*`, which must get the errors that they mark.

use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use walkdir::WalkDir;

use crate::host::{compile_as, compile_text, rendered};

#[test]
fn scripts_compile_or_are_refused() {
    let scripts = scripts();
    assert!(!scripts.is_empty());
    let failures: Vec<String> = scripts.iter().filter_map(|path| judge(path).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

/// Half-edited code is what an editor sends, and whatever it is, there must be an answer.
#[test]
fn edited_scripts_never_panic() {
    let texts: Vec<String> = scripts().iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    let config = Config { cases: 4_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let edits = prop::collection::vec((any::<Index>(), any::<Index>(), any::<bool>()), 1..4);
    let outcome = TestRunner::new(config).run(&(any::<Index>(), edits), |(script, edits)| {
        let code = script.get(&texts).lines().map(|line| line.split("//").next().unwrap_or_default());
        let mut words: Vec<String> = code.flat_map(words).collect();
        for (to, from, keeps_syntax) in edits {
            let is_name = |word: &String| word.starts_with(char::is_alphanumeric);
            let places: Vec<usize> = (0..words.len()).filter(|&at| !keeps_syntax || is_name(&words[at])).collect();
            words[*to.get(&places)] = words[*from.get(&places)].clone();
        }
        let compilation = compile_text(&words.concat());
        prop_assert_eq!(rendered(&compilation).is_empty(), compilation.diagnostics.is_empty());
        Ok(())
    });
    outcome.unwrap();
}

/// Cuts a line into words and single other characters.
pub fn words(line: &str) -> Vec<String> {
    let characters: Vec<char> = line.chars().chain(['\n']).collect();
    let is_word = |character: &char| character.is_alphanumeric() || *character == '_';
    characters.chunk_by(|left, right| is_word(left) && is_word(right)).map(String::from_iter).collect()
}

pub fn scripts() -> Vec<PathBuf> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let files = ["tests/lang", "scripts"].into_iter().flat_map(|folder| {
        WalkDir::new(repository.join(folder)).into_iter().filter_entry(|entry| entry.file_name() != "support")
    });
    let mut scripts: Vec<_> =
        files.map(|entry| entry.unwrap().into_path()).filter(|path| path.extension() == Some("bps".as_ref())).collect();
    scripts.sort();
    scripts
}

fn judge(path: &Path) -> Result<(), String> {
    let (name, text) = (path.to_str().unwrap(), fs::read_to_string(path).unwrap());
    // Marks are cut off, or a word would match its own comment in an excerpt.
    let lines: Vec<_> = text
        .lines()
        .map(|line| line.split_once("// error:").map_or((line, None), |(code, word)| (code, Some(word.trim()))))
        .collect();
    let compilation = compile_as(name, &lines.iter().flat_map(|(code, _)| [code, "\n"]).collect::<String>());
    let report = rendered(&compilation);
    let fail = |problem: &str| Err(format!("{name} {problem}\n{report}"));
    match (path.file_name().unwrap().to_str().unwrap().starts_with("refuses_"), compilation.has_errors()) {
        (false, false) => return Ok(()),
        (false, true) => return fail("must compile"),
        (true, false) => return fail("must be refused"),
        (true, true) => {}
    }
    let marks: Vec<_> = (1..).zip(&lines).filter_map(|(number, (code, word))| Some((number, code, (*word)?))).collect();
    for (number, code, word) in &marks {
        if !report.to_lowercase().contains(&word.to_lowercase()) {
            return fail(&format!("must mention `{word}`"));
        }
        if !code.trim().is_empty() && !report.contains(&format!("{name}:{number}:")) {
            return fail(&format!("must name line {number}"));
        }
    }
    if compilation.diagnostics.len() > marks.len() { fail("has more errors than mistakes") } else { Ok(()) }
}
