//! Each limit, on both sides. The programs are generated, as most are too large to keep as files.
//!
//! They run with no more stack than Rust gives a new thread, since a host may keep its VM on one.

use std::process::Command;

use crate::sandbox::{Outcome, PROGRAM, Sandbox};

const MIB: usize = 1 << 20;

/// Deep enough to overflow the stack of any pass that recursed without counting.
const ABSURD: usize = 100_000;

#[test]
fn source_file_size() {
    let program = |size: usize| {
        let code = "fn main() { print(\"ok\"); } //";
        code.to_owned() + &"x".repeat(size - code.len())
    };
    assert_runs(&program(16 * MIB));
    run(&program(16 * MIB + 1), &[]).failure(2, "16 MiB");
}

#[test]
fn every_defer_runs_at_the_limit_on_call_depth() {
    let program = "var open = 0; fn dive() { open += 1; defer { open -= 1; } dive(); }
        fn main() { defer { print(open); } dive(); }";
    let outcome = run(program, &[]).failure(1, "call depth");
    assert_eq!(outcome.stdout, "0\n");
}

#[test]
fn races_that_nest_without_end() {
    run("async fn main() { race { await main() => { } } }", &[]).failure(1, "call depth");
}

#[test]
fn defers_at_the_jumps_of_one_function() {
    let program = |n: usize| {
        with_main(format!("fn f() {{ {}{} }}", "defer { }".repeat(n), "if time() > 1.0 { return; }".repeat(n)))
    };
    assert_runs(&program(100));
    assert_refused(&program(1001), "1000000");
}

#[test]
fn nested_parentheses() {
    assert_syntax_limit(200, |n| with_main(format!("let x = {}1{};", "(".repeat(n), ")".repeat(n))));
}

#[test]
fn nested_array_literals() {
    assert_syntax_limit(200, |n| with_main(format!("let x = {}1{};", "[".repeat(n), "]".repeat(n))));
}

#[test]
fn nested_calls() {
    assert_syntax_limit(200, |n| with_main(format!("let x = {}1{};", "abs(".repeat(n), ")".repeat(n))));
}

#[test]
fn nested_interpolations() {
    assert_syntax_limit(200, |n| with_main(format!("let x = {}1{};", "\"{".repeat(n), "}\"".repeat(n))));
}

#[test]
fn nested_blocks() {
    // The function's body is the first.
    assert_syntax_limit(200, |n| with_main(format!("fn f() {{ {}{}", "if true { ".repeat(n - 1), "}".repeat(n))));
}

#[test]
fn nested_types() {
    assert_syntax_limit(200, |n| with_main(format!("var x: {}int{};", "[".repeat(n), "]".repeat(n))));
    assert_refused(&with_main(format!("var x: {}int;", "fn() -> ".repeat(ABSURD))), "200");
}

#[test]
fn nested_prefix_operators() {
    assert_syntax_limit(200, |n| with_main(format!("let x = {}true;", "!".repeat(n))));
}

#[test]
fn nested_conditionals() {
    assert_syntax_limit(200, |n| with_main(format!("let x = {}0;", "false ? 1 : ".repeat(n))));
}

#[test]
fn nested_values() {
    for operation in ["string(nest(DEPTH)) != \"\"", "nest(DEPTH) == nest(DEPTH)"] {
        assert_limit(200, |depth| {
            format!(
                "fn nest(n: int) -> any {{ var x: any = 0; for _ in 0..n {{ x = [x]; }} return x; }}
                 fn main() {{ assert({operation}); print(\"ok\"); }}
                 const DEPTH = {depth};"
            )
        });
    }
}

#[test]
fn struct_size() {
    assert_runs(&with_main(doubling_structs(17)));
    assert_refused(&with_main(doubling_structs(17) + "struct Big { var a: S17; var b: int; }"), "1 MiB");
    assert_refused(&with_main(doubling_structs(100)), "1 MiB");
}

#[test]
fn instance_size() {
    // S7 to S16 come to one KiB less than the limit, which leaves room for the native part.
    let properties: String = (7..=16).map(|n| format!("var p{n}: S{n}; ")).collect();
    let big = doubling_structs(16) + &format!("class Big {{ {properties} }}\nlet big = new Big();\n");
    assert_runs(&with_main(big.clone()));
    assert_refused(&with_main(big + "class Bigger extends Big { var more: S7; var last: int; }"), "1 MiB");
}

#[test]
fn bytes_in_a_function() {
    let program = |locals: usize| {
        let locals = repeat(locals, |n| format!("var _v{n}: S16; "));
        doubling_structs(16) + &format!("fn main() {{ {locals} print(\"ok\"); }}")
    };
    assert_runs(&program(2));
    assert_refused(&program(3_000), "32 MiB");
}

#[test]
fn constants_and_defaults_together() {
    let aliases = |count: usize| {
        with_main(
            "const A = \"x\"; const B = [A; 1_000_000];".to_owned() + &repeat(count, |n| format!("const C{n} = B;")),
        )
    };
    assert_runs(&aliases(30));
    assert_refused(&aliases(40), "256 MiB");

    let parameters = repeat(9_000, |n| format!("a{n}: int = 1,"));
    assert_refused(&with_main(format!("fn f({parameters}) {{ }} fn g() {{ {} }}", "f();".repeat(5_000))), "256 MiB");
}

#[test]
fn text_that_the_system_has_no_room_for_is_an_error() {
    for growth in ["s += s;", "s = s.repeat(2);", "s = s.replace(\"x\", \"xx\".repeat(64));", "s = \"{s:>9}{s:>9}\";"] {
        let source = format!("fn main() {{ var s = \"x\"; while true {{ {growth} }} }}");
        run_under("ulimit -v 500000", &source, &[]).failure(1, "memory");
    }
}

#[test]
fn printing_a_vast_value_ends_at_the_heap_limit() {
    let source = "fn main() { var x: any = 0; for _ in 0..60 { x = [x, x]; } print(x); }";
    run(source, &["--max-memory", "256M"]).failure(1, "256 MiB");
}

#[test]
fn constant_size() {
    let zeros = |count: usize| with_main(format!("const ZEROS = [0; {count}];"));
    assert_runs(&zeros(63 * MIB / 8));
    assert_refused(&zeros(65 * MIB / 8), "64 MiB");
    assert_refused(&zeros(1 << 60), "64 MiB");
    assert_refused(&with_main("const CUBE = [[[0; 10_000]; 10_000]; 10_000];".into()), "64 MiB");

    let doubling = repeat(60, |n| format!("const S{} = S{n} + S{n};\n", n + 1));
    assert_refused(&with_main(format!("const S0 = \"x\";\n{doubling}")), "64 MiB");
}

#[test]
fn operator_chain() {
    assert_syntax_limit(2_000, |n| {
        format!("fn main() {{ var one = 1; assert_eq(one{}, {n}); print(\"ok\"); }}", " + one".repeat(n - 1))
    });
    assert_syntax_limit(2_000, |n| with_main(format!("var yes = true; let all = yes{};", " && yes".repeat(n - 1))));
}

#[test]
fn call_chain() {
    let program = |calls: usize| with_main(format!("let x = \"a\"{};", ".trim()".repeat(calls)));
    assert_runs(&program(1_999));
    assert_refused(&program(2_001), "2000");
    assert_refused(&program(ABSURD), "2000");
}

#[test]
fn else_if_chain() {
    assert_syntax_limit(2_000, |n| {
        let misses = "if n < 0 { } else ".repeat(n - 1);
        format!("fn main() {{ var n = 0; {misses} if n == 0 {{ print(\"ok\"); }} }}")
    });
}

#[test]
fn locals_in_a_function() {
    assert_limit(10_000, |n| {
        let locals = repeat(n - 1, |i| format!("let v{} = v{i} + 1;\n", i + 1));
        format!("fn main() {{ var v0 = 1;\n{locals} assert_eq(v0 + v{}, {}); print(\"ok\"); }}", n - 1, n + 1)
    });
}

#[test]
fn properties_in_a_class() {
    assert_limit(10_000, |n| {
        let (properties, last) = (repeat(n, |i| format!("var p{i} = {i};\n")), n - 1);
        format!("class Wide {{ {properties} }} fn main() {{ assert_eq(new Wide().p{last}, {last}); print(\"ok\"); }}")
    });
}

#[test]
fn literals_have_no_limit_of_their_own() {
    let elements = repeat(70_000, |i| format!("n + {i},\n"));
    let entries = repeat(70_000, |i| format!("{i}: n,\n"));
    assert_runs(&format!(
        "fn main() {{
             var n = 1;
             let list = [{elements}];
             let map = [{entries}];
             assert_eq([list.len(), list[69_999], map.len(), map[69_999]], [70_000, 70_000, 70_000, 1]);
             print(\"ok\");
         }}"
    ));
}

#[test]
fn inheritance_depth() {
    let program = |n: usize| {
        let classes = repeat(n - 1, |i| format!("class C{} extends C{i} {{ }}\n", i + 1));
        format!("class C0 {{ var word = \"ok\"; }}\n{classes} fn main() {{ print(new C{}().word); }}", n - 1)
    };
    assert_limit(1_000, program);
    assert_refused(&program(20_000), "1000");
}

/// Declarations that lean on each other nest without a bracket, so the compiler must not follow them by recursion.
#[test]
fn long_chains_of_declarations_do_not_crash() {
    let constants = repeat(20_000, |i| format!("const C{i} = C{} + 1;\n", i + 1)) + "const C20000 = 0;";
    let structs = repeat(20_000, |i| format!("struct S{i} {{ var inner: S{}; }}\n", i + 1)) + "struct S20000 { }";
    assert_runs(&with_main(constants));
    assert_refused(&with_main(structs), "200");
}

#[test]
fn script_call_depth() {
    // `main` is the first call.
    assert_limit(10_000, |depth| {
        format!(
            "fn dive(left: int) {{ if left > 1 {{ dive(left - 1); }} else {{ print(\"ok\"); }} }}
             fn main() {{ dive({depth} - 1); }}"
        )
    });
}

#[test]
fn native_call_depth() {
    let program = |depth: usize| {
        format!(
            "class Diver {{ fn dive(left: int) {{ if left > 0 {{ call(\"dive\", [left - 1]); }} }} }}
             fn main() {{ new Diver().dive({depth}); print(\"ok\"); }}"
        )
    };
    assert_runs(&program(99));
    assert_refused(&program(101), "100");
}

#[test]
fn heap_size() {
    let program = |size: u64| with_main(format!("let text = \"x\".repeat({size});"));
    assert_runs(&program(1 << 26));
    assert_refused(&program((4 << 30) + 1), "4 GiB");
}

#[test]
fn a_long_list_of_objects_is_collected_without_recursion() {
    let source = "class Node { var next: Node; }
                  fn main() {
                      var head: Node;
                      for _ in 0..1_000_000 { head = new Node(next: head); }
                      for _ in 0..100 { \"x\".repeat(1_000_000); }
                      print(head.next != none);
                  }";
    assert_eq!(run(source, &["--max-memory", "96M"]).success(), "true\n");
}

fn run(source: &str, flags: &[&str]) -> Outcome {
    run_under("ulimit -s 2048", source, flags)
}

fn run_under(limit: &str, source: &str, flags: &[&str]) -> Outcome {
    let (sandbox, mut command) = (Sandbox::with_program(source), Command::new("sh"));
    command.args(["-c", &format!(r#"{limit} && exec "$@""#), "sh", env!("CARGO_BIN_EXE_bps"), "run", PROGRAM]);
    command.args(flags).current_dir(sandbox.path()).env("NO_COLOR", "1");
    Outcome::of(command, "")
}

/// Asserts that `program(limit)` runs, and that one more is refused.
#[track_caller]
fn assert_limit(limit: usize, program: impl Fn(usize) -> String) {
    assert_runs(&program(limit));
    assert_refused(&program(limit + 1), &limit.to_string());
}

#[track_caller]
fn assert_syntax_limit(limit: usize, program: impl Fn(usize) -> String) {
    assert_limit(limit, &program);
    assert_refused(&program(ABSURD), &limit.to_string());
}

#[track_caller]
fn assert_runs(source: &str) {
    assert_eq!(run(source, &[]).success(), "ok\n");
}

/// Asserts that an error's own message names `limit`: a line number or an excerpt could hold the same digits.
#[track_caller]
fn assert_refused(source: &str, limit: &str) {
    let outcome = run(source, &[]).failure(1, "error");
    let mut messages = outcome.stderr.lines().filter(|line| line.starts_with("error"));
    assert!(messages.any(|line| line.replace(',', "").contains(limit)), "{limit} is not named: {}", outcome.summary());
}

fn with_main(declarations: String) -> String {
    declarations + "\nfn main() { print(\"ok\"); }\n"
}

fn repeat(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

/// Structs `S0` to `S{last}`, where `Sn` takes `8 << n` bytes.
fn doubling_structs(last: usize) -> String {
    "struct S0 { var n: int; }\n".to_owned()
        + &repeat(last, |n| format!("struct S{} {{ var a: S{n}; var b: S{n}; }}\n", n + 1))
}
