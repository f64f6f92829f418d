//! What a stalled task remembers, and what revives it.

use crate::live::Live;
use crate::story::Story;
use crate::tasks::{START, check, check_stalls, frames, work};

/// Starts `work()`, and takes each step both by reloads and through saves: an edit, then some statements. It then runs a
/// frame, and checks what that alone prints.
#[track_caller]
fn check_steps(first: &str, steps: &[(&str, &str)], expected: &str) {
    for through_save in [false, true] {
        let mut live = Live::new(&format!("{START} {first}"));
        live.run("start();");
        for (version, statements) in steps {
            if through_save {
                let save = live.save();
                live = Live::new(&format!("{START} {version}"));
                live.restore(&save);
            } else {
                live.edit(&format!("{START} {version}"));
            }
            live.run(statements);
        }
        assert_eq!(live.take_printed(), [""; 0], "through a save: {through_save}");
        assert_eq!(frames(&mut live, 1), expected, "through a save: {through_save}");
    }
}

fn bell(variants: &str, body: &str) -> String {
    format!(
        "enum Tone {{ {variants} }} class Bell {{ event rang(tones: [Tone]); event fell(tone: Tone); }} let bell = new Bell(); {}",
        work(body)
    )
}

#[test]
fn stalled_task_remembers_the_first_emit() {
    let (whole, broken) = (bell("Low, High", "let tones = await bell.rang; print(tones);"), bell("Low, High", ""));
    let emits = "bell.rang.emit([Tone.High]); bell.rang.emit([]); step(1.0);";
    check_steps(&whole, &[(&broken, emits), (&whole, "")], "[Tone.High]");
    check_steps(
        &whole,
        &[(&broken, emits), (&whole, "bell.rang.emit([]);"), (&broken, ""), (&whole, "")],
        "[Tone.High]",
    );
    check_steps(&whole, &[(&broken, emits), (&broken, "bell.destroy();"), (&whole, "")], "[Tone.High]");
    check_steps(&whole, &[(&broken, emits), (&whole, "task.cancel();")], "");
    check_steps(&whole, &[(&broken, "bell.fell.emit(Tone.Low);"), (&whole, "")], "");
    check_steps(&whole, &[(&broken, "bell.destroy();"), (&whole, "")], "");
}

#[test]
fn emit_from_rust_is_remembered_and_counts_as_work() {
    let program = |body| format!("{START} class Bell {{ event rang(n: int); }} let bell = new Bell(); {}", work(body));
    let mut live = Live::new(&program("let n = await bell.rang; print(n);"));
    live.run("start();");
    live.edit(&program(""));
    let bell = live.vm.global::<bpvm::Handle>("bell").unwrap();
    live.vm.emit(&bell, "rang", (7,)).unwrap();
    assert!(!live.vm.has_work());
    live.edit(&program("let n = await bell.rang; print(n);"));
    assert!(live.vm.has_work());
    assert_eq!(frames(&mut live, 1), "7");
}

#[test]
fn remembered_argument_waits_for_its_variant() {
    let body = "let tone = await bell.fell; print(tone);";
    let (whole, broken, without) = (bell("Low, High", body), bell("Low, High", ""), bell("Low", body));
    let steps = [(&*broken, "bell.fell.emit(Tone.High);"), (&without, "step(1.0);"), (&bell("High, Low", body), "")];
    check_steps(&whole, &steps, "Tone.High");

    let mut live = Live::new(&format!("{START} {whole}"));
    live.run("start();");
    live.edit(&format!("{START} {broken}"));
    live.run("bell.fell.emit(Tone.High);");
    let report = live.edit(&format!("{START} {without}"));
    assert!(report.contains("needs a result of type `Tone`") && !report.contains("host"), "{report}");
}

#[test]
fn stalled_task_remembers_that_its_task_has_ended() {
    let program = |body| format!("async fn short() {{ await delay(1.0); }} {}", work(body));
    let whole = program("await async short(); print(\"over\");");
    check_steps(&whole, &[(&program(""), "step(2.0);"), (&whole, "")], "over");
}

#[test]
fn stall_and_undo_keep_the_very_time() {
    let program = |body| format!("{START} {}", work(body));
    let mut live = Live::new(&program("await delay(7.3);"));
    live.run("step(0.1); start(); step(0.7);");
    let save = live.save();
    live.edit(&program(""));
    live.edit(&program("await delay(7.3);"));
    assert_eq!(live.save(), save);
}

#[test]
fn late_was_gives_what_it_would_have_given_in_time() {
    let program = "# class Guard { # event go(n: int); # async fn patrol() { let n = await go; print(n); } }
        let guard = new Guard(); # async fn ring() { await delay(2.0); guard.go.emit(7); }
        async fn work() { async ring(); await guard.patrol(); print(\"done\"); }";
    let before = program.replace('#', "");
    for (position, (old, new)) in
        [("Guard", "Sentry"), ("go", "run"), ("patrol", "walk"), ("ring", "toll")].into_iter().enumerate()
    {
        let mut parts: Vec<String> = program.replace(old, new).split('#').map(Into::into).collect();
        let unmarked = parts.concat();
        parts[position] += &format!("@was(\"{old}\")");
        assert!(check(&[&before, &unmarked, &parts.concat()], "7 done").contains("1 task stalled"), "{old}");
        check(&[&before, &unmarked, &before], "7 done");
    }
}

#[test]
fn reverting_the_text_reverts_its_renames() {
    let before = "class Guard { event go(n: int); async fn patrol() { let n = await go; print(n); } }
        let guard = new Guard(); async fn ring() { await delay(2.0); guard.go.emit(7); }
        async fn work() { async ring(); await guard.patrol(); print(\"done\"); }";
    let after = "@was(\"Guard\") class Sentry { @was(\"go\") event run(n: int);
            @was(\"patrol\") async fn walk() { let n = await run; print(n); } }
        let guard = new Sentry(); @was(\"ring\") async fn toll() { await delay(2.0); guard.run.emit(7); }
        async fn work() { async toll(); await guard.walk(); print(\"done\"); }";
    check(&[before, after, before], "7 done");
}

#[test]
fn function_whose_name_is_used_again_keeps_its_calls() {
    let function = |name: &str, word: &str| format!("async fn {name}() {{ await delay(2.0); print(\"{word}\"); }}");
    let before = format!("{} {} {}", function("a", "first"), function("b", "second"), work("async a(); async b();"));
    let renamed = format!("@was(\"a\") {} @was(\"b\") {}", function("c", "first"), function("a", "second"));
    let after = format!("{renamed} {}", work("async c(); async a();"));
    check(&[&before, &after], "first second");
    check(&[&before, &after, &after], "first second");
    check(&[&before, &after, &before], "first second");
}

#[test]
fn stalled_task_follows_a_series_of_renames() {
    let program = |was: &str, function: &str, event: &str, body: &str| {
        let mark = |names: &str| if was.is_empty() { String::new() } else { format!("@was(\"{names}{was}\")") };
        format!(
            "class Bell {{ {} event {event}(); }} let bell = new Bell(); fn ring() {{ bell.{event}.emit(); }}
            {} async fn {function}() {{ {} }} async fn work() {{ await {function}(); }}",
            mark("e"),
            mark("f"),
            body.replace('#', event)
        )
    };
    let body = "await bell.#; print(\"heard\");";
    let versions = [program("1", "f2", "e2", ""), program("2", "f3", "e3", ""), program("", "f3", "e3", body)];
    check_steps(
        &program("", "f1", "e1", body),
        &[(&versions[0], ""), (&versions[1], "ring();"), (&versions[2], "")],
        "heard",
    );
}

#[test]
fn call_returns_to_an_override_that_returns() {
    let program = |method: &str| {
        format!(
            "class A {{ async fn go() {{ await delay(2.0); print(\"a\"); }} }} class B extends A {{ {method} }} {}",
            work("await new B().go();")
        )
    };
    let before = program("override async fn go() { await delay(2.0); print(\"b\"); }");
    check(&[&before, &program("")], "a");
    check(&[&before, &program(""), &before], "b");
}

#[test]
fn tasks_of_a_parked_component_stall_until_it_returns() {
    let program = |member: &str, path: &str| {
        format!(
            "class Fuse extends Component {{ async fn burn() {{ await delay(2.0); print(\"bang\"); }} }}
            class Bomb extends Component {{ component fuse: Fuse; }} class Hero {{ {member} }} let hero = new Hero();
            fn fuse() -> Fuse {{ return {path}; }} {}",
            work("await fuse().burn();")
        )
    };
    let reason = "`Fuse.burn` belongs to a component that is parked";
    let before = program("component fuse: Fuse;", "hero.fuse");
    check_stalls(&before, &program("", "none"), reason);
    check_stalls(&program("component bomb: Bomb;", "hero.bomb.fuse"), &program("", "none"), reason);
    check(&[&before, &program("@was(\"fuse\") component wick: Fuse;", "hero.wick")], "bang");
    check(&[&program("", "new Fuse()"), &program("var hp = 1;", "new Fuse()")], "bang");
    let no_component =
        program("", "none").replace("Fuse extends Component", "Fuse").replace("component fuse: Fuse;", "");
    check(&[&before, &no_component], "bang");
}

/// A call waits with a function value in `g`, and then runs `rest`. An edit parks that value, in each of three ways.
#[track_caller]
fn check_parked_function(declare: &str, rest: &str, goes_on: bool) {
    let edits = [
        ("pick = || print(\"g\");", "pick = || print(\"g\");", "let z = frame(); pick = || print(\"g {z}\");"),
        ("pick = greet; ", "greet", "other"),
        ("pick = greet; ", "pick = greet; } fn greet()", "} fn greet(n: int)"),
    ];
    for (setup, from, to) in edits {
        let mut story = Story::new(&format!(
            r#"var pick: fn(); fn setup() {{ {setup}}} fn greet() {{ print("g"); }}
               async fn work(given: fn()) {{ {declare} await next_frame(); {rest} print("end"); }}"#
        ));
        let report = story.run("setup(); async work(pick);").edit(from, to);
        if goes_on {
            story.frame("end");
            continue;
        }
        assert!(report.contains("1 task stalled") && report.contains("holds a function that is gone"), "{report}");
        story.frame("").undo();
        story.frame("g end");
    }
}

#[test]
fn a_call_stalls_for_a_parked_function_that_it_would_use() {
    check_parked_function("", "given();", false);
    check_parked_function("let g = given;", "let all = [g]; all[0]();", false);
    check_parked_function("var g = given; let clear = || { g = none; };", "g();", false);
    check_parked_function("let wrap = || given();", "wrap();", false);
}

#[test]
fn a_call_goes_on_without_a_parked_function_that_it_tests_for() {
    for rest in ["", "g?.();", "if g != none { g(); }", "if let h = g { h(); }", "g = || { }; g();"] {
        check_parked_function("var g = given;", rest, true);
        check_parked_function("var g = given; let clear = || { g = none; };", rest, true);
    }
    check_parked_function("let wrap = || { given?.(); };", "wrap();", true);
}

#[test]
fn a_stall_says_what_has_changed_under_an_old_name() {
    let mut story = Story::new(
        "struct Foe { var hp = 1; } class Mob { static async fn tick(foe: Foe) { await next_frame(); print(foe); } }",
    );
    let report = story.run("async Mob.tick(Foe());").edit("static ", "");
    assert!(report.contains("`Mob.tick` is no longer a `static async fn` of that type"), "{report}");
    story.undo();
    let report = story.edit("struct Foe", "class Foe");
    assert!(report.contains("needs `foe` as `Foe`, but it holds a value of an earlier type of that name"), "{report}");
}
