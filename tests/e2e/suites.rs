//! Finds the scripts in the repository and runs them: the language tests, the REPL sessions, the examples in the
//! documentation and those in `scripts/`. A suite runs to its end and lists every failure.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use walkdir::WalkDir;

use crate::case::{Case, SUPPORT, Verdict, display_path};
use crate::sandbox::{repository, run};

#[test]
fn language() {
    judge_all(language_cases(), |case| case.run(&[]));
}

#[test]
fn language_with_no_cache() {
    judge_all(language_cases(), |case| case.run(&["--no-cache"]));
}

#[test]
fn language_with_gc_stress() {
    judge_all(language_cases(), |case| case.run(&["--jit=off", "--gc-stress"]));
}

#[test]
fn language_with_gc_steps() {
    judge_all(language_cases(), |case| case.run(&["--jit=off", "--gc-stress=steps"]));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "it is slow; .ci/run runs it on the release build")]
fn language_with_the_interpreter_alone() {
    judge_all(language_cases(), |case| case.run(&["--jit=off"]));
}

#[test]
fn language_as_machine_code_on_a_small_stack() {
    judge_all(language_cases(), |case| case.run_on_a_small_stack(&["--jit=always"]));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "it is slow; .ci/run runs it on the release build")]
fn language_as_machine_code_with_gc_stress() {
    judge_all(language_cases(), |case| case.run(&["--jit=always", "--gc-stress"]));
}

#[test]
fn language_as_machine_code_with_gc_steps() {
    judge_all(language_cases(), |case| case.run(&["--jit=always", "--gc-stress=steps"]));
}

/// Both kinds of error exit with 1, so a file's name says which it is: `refuses_*` does not compile, and `fails_*`
/// compiles and then fails.
#[test]
fn language_errors_come_at_the_right_stage() {
    judge_all(language_cases(), |case| match case.name.rsplit('/').next() {
        Some(file) if file.starts_with("refuses_") => case.check(1),
        Some(file) if file.starts_with("fails_") => case.check(0),
        _ => Ok(()),
    });
}

#[test]
fn repl_sessions() {
    for jit in ["--jit=on", "--jit=always"] {
        judge_all(load(files("tests", "repl")), |case| case.type_into_repl(&[jit]));
    }
}

#[test]
fn documentation_examples() {
    let cases: Vec<Case> = pages().flat_map(|page| code_blocks(&page)).collect();
    assert!(!cases.is_empty(), "found no example in the documentation");
    judge_all(cases, |case| case.run(&[]));
}

/// The examples print too much for `// expect:` comments, so their output is a snapshot.
#[test]
fn example_scripts() {
    let folder = repository().join("scripts");
    let scripts: Vec<PathBuf> = files("scripts", "bps").filter(|path| path.parent() == Some(&folder)).collect();
    assert!(!scripts.is_empty(), "found no example in scripts/");
    for script in scripts.iter().filter(|script| is_selected(&display_path(script))) {
        let source = fs::read_to_string(script).unwrap();
        let output = run(&source, &[]).success();
        for mode in ["--jit=off", "--jit=always", "--no-cache", "--gc-stress", "--gc-stress=steps"] {
            assert_eq!(run(&source, &[mode]).success(), output, "{} with {mode}", display_path(script));
        }
        insta::assert_snapshot!(script.file_stem().unwrap().to_str().unwrap(), output);
    }
}

/// They are too slow to run in a debug build. `just bench` checks their results.
#[test]
fn benchmarks_compile() {
    let cases = load(files("scripts/bench", "bps"));
    assert!(!cases.is_empty(), "found no benchmark");
    judge_all(cases, |case| case.check(0));
}

/// The README and the manual.
pub fn pages() -> impl Iterator<Item = PathBuf> {
    [repository().join("README.md")].into_iter().chain(files("docs", "md"))
}

fn language_cases() -> Vec<Case> {
    let cases = load(files("tests/lang", "bps"));
    assert!(!cases.is_empty(), "found no language test");
    cases
}

fn load(paths: impl Iterator<Item = PathBuf>) -> Vec<Case> {
    paths.map(|path| Case::load(&path)).collect()
}

/// The files with `extension` under `folder`, without those that are only imported.
fn files(folder: &str, extension: &'static str) -> impl Iterator<Item = PathBuf> {
    WalkDir::new(repository().join(folder))
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.file_name() != SUPPORT)
        .map(|entry| entry.unwrap().into_path())
        .filter(move |path| path.extension().is_some_and(|found| found == extension))
}

/// Each `bps` block of a Markdown page, as a whole program. It can import the tables above it, whose blocks begin with
/// `csv` and the name of a file.
fn code_blocks(page: &Path) -> Vec<Case> {
    let name = display_path(page);
    let text = fs::read_to_string(page).unwrap_or_else(|error| panic!("{name}: {error}"));
    let mut lines = (1..).zip(text.lines());
    let (mut cases, mut tables) = (Vec::new(), Vec::new());
    while let Some((number, fence)) = lines.find(|(_, line)| line.trim() == "```bps" || line.starts_with("```csv ")) {
        let block: Vec<&str> = lines.by_ref().map(|(_, line)| line).take_while(|line| line.trim() != "```").collect();
        if let Some(file) = fence.strip_prefix("```csv ") {
            tables.push((file.to_owned(), block.join("\n")));
            continue;
        }
        let mut case = Case::parse(format!("{name}:{number}"), &block.join("\n"));
        case.files.clone_from(&tables);
        cases.push(case);
    }
    cases
}

fn is_selected(name: &str) -> bool {
    env::var("BPS_CASE").ok().is_none_or(|filter| name.contains(&filter))
}

#[track_caller]
fn judge_all(mut cases: Vec<Case>, judge: impl Fn(&Case) -> Verdict + Sync) {
    cases.retain(|case| is_selected(&case.name));
    let workers = thread::available_parallelism().map_or(1, NonZero::get);
    let failures_in = |share: &[Case]| -> Vec<String> {
        share.iter().filter_map(|case| judge(case).err().map(|why| format!("{}: {why}", case.name))).collect()
    };
    let failures: Vec<String> = thread::scope(|scope| {
        let shares = cases.chunks(cases.len().div_ceil(workers).max(1));
        let running: Vec<_> = shares.map(|share| scope.spawn(|| failures_in(share))).collect();
        running.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "{}\n\n{} of {} cases failed", failures.join("\n\n"), failures.len(), cases.len());
}
