//! Edits of two kinds: choices in a program that is written to depend on everything, and slips in the test scripts.

use std::fs;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::{Compilers, Texts};
use crate::scripts::{scripts, words};

/// Files, each after `=== NAME`. `«a|b»` is a choice, and an option that starts with `!` is a mistake.
const CHOICES: &str = include_str!("choices.txt");

fn options() -> Vec<Vec<&'static str>> {
    CHOICES.split(['«', '»']).skip(1).step_by(2).map(|choice| choice.split('|').collect()).collect()
}

fn texts(chosen: &[usize]) -> Texts {
    let mut picks = options().into_iter().zip(chosen).map(|(options, &pick)| options[pick].trim_start_matches('!'));
    let files = CHOICES.split("=== ").filter_map(|file| file.split_once('\n')).map(|(name, text)| {
        let parts = text.split(['«', '»']).enumerate();
        (name, parts.map(|(at, part)| if at % 2 == 0 { part } else { picks.next().unwrap() }).collect())
    });
    Texts(files.collect())
}

fn runner(cases: u32) -> TestRunner {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })
}

#[test]
fn each_edit_and_its_reverse_give_what_a_cold_compile_does() {
    let (options, mut compilers) = (options(), Compilers::new());
    let first = vec![0; options.len()];
    assert!(compilers.agrees_on(&texts(&first)), "{:#?}", compilers.compile(&texts(&first)).diagnostics);
    for (choice, options) in options.iter().enumerate() {
        for (pick, option) in options.iter().enumerate().skip(1) {
            let mut chosen = first.clone();
            chosen[choice] = pick;
            let compiles = compilers.agrees_on(&texts(&chosen));
            assert!(!(compiles && option.starts_with('!')), "`{option}` is no mistake");
            assert!(compilers.agrees_on(&texts(&first)));
        }
    }
}

#[test]
fn any_sequence_of_edits_gives_what_a_cold_compile_does() {
    let (options, compiled) = (options(), std::cell::Cell::new(0));
    let edit = prop::collection::vec(any::<(Index, Index)>(), 1..4);
    let outcome = runner(20).run(&prop::collection::vec(edit, 20), |edits| {
        let (mut compilers, mut good) = (Compilers::new(), vec![0; options.len()]);
        // An edit that does not compile is taken back along with the next.
        for edit in edits {
            let mut chosen = good.clone();
            for (choice, pick) in edit {
                let choice = choice.index(options.len());
                chosen[choice] = pick.index(options[choice].len());
            }
            if compilers.agrees_on(&texts(&chosen)) {
                compiled.set(compiled.get() + 1);
                good = chosen;
            }
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(compiled.get() >= 200, "only {} of the edits compiled", compiled.get());
}

#[test]
fn slips_in_any_script_give_what_a_cold_compile_does() {
    let sources: Vec<String> = scripts().iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    let slips = prop::collection::vec(any::<(Index, Index, bool, bool)>(), 6);
    let outcome = runner(150).run(&(any::<Index>(), slips), |(script, slips)| {
        let code = script.get(&sources).lines().map(|line| line.split("//").next().unwrap_or_default());
        let (mut compilers, mut kept): (_, Vec<String>) = (Compilers::new(), code.flat_map(words).collect());
        let main = |words: &[String]| Texts([("main.bps", words.concat())].into());
        compilers.agrees_on(&main(&kept));
        for (to, from, keeps_syntax, stays) in slips {
            let is_name = |word: &String| word.starts_with(char::is_alphanumeric);
            let places: Vec<usize> = (0..kept.len()).filter(|&at| !keeps_syntax || is_name(&kept[at])).collect();
            let mut words = kept.clone();
            words[*to.get(&places)] = kept[*from.get(&places)].clone();
            if compilers.agrees_on(&main(&words)) || stays && keeps_syntax {
                kept = words;
            }
        }
        compilers.agrees_on(&main(&kept));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn the_budget_for_constants_counts_bodies_that_are_not_checked_again() {
    let function = |number| format!("fn f{number}() {{ const A = BIG; print(A.len()); }}\n");
    let program = |count| {
        let text = format!("const BIG = [[0; 1000]; 1000];\n{}", (0..count).map(function).collect::<String>());
        Texts([("main.bps", text)].into())
    };
    let mut compilers = Compilers::new();
    let first = compilers.compile(&program(30));
    assert!(!first.has_errors());
    let (warm, cold) = (compilers.compile(&program(40)), Compilers::new().compile(&program(40)));
    assert!(cold.has_errors());
    assert_eq!(warm.diagnostics, cold.diagnostics);
}
