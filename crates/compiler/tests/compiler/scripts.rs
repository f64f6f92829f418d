//! Every script in the repository compiles, but those named `refuses_*`, which must get the errors that they mark.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use crate::host::{compile_as, rendered};

#[test]
fn scripts_compile_or_are_refused() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let files = ["tests/lang", "scripts"].into_iter().flat_map(|folder| {
        WalkDir::new(repository.join(folder)).into_iter().filter_entry(|entry| entry.file_name() != "support")
    });
    let scripts: Vec<_> =
        files.map(|entry| entry.unwrap().into_path()).filter(|path| path.extension() == Some("bps".as_ref())).collect();
    assert!(!scripts.is_empty());
    let failures: Vec<String> = scripts.iter().filter_map(|path| judge(path).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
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
