//! The limits that the checker enforces, and sources that are built to be deep. Tests run on a 2 MiB stack.

use crate::host::{compile_text, program, rendered};

#[test]
fn locals() {
    assert_limit(10_000, "10000", |n| format!("fn f() {{ {} }}", "let _ = 1;".repeat(n)));
}

#[test]
fn properties() {
    assert_limit(10_000, "10000", |n| format!("class A {{ {} }}", repeat(n, |i| format!("var p{i} = 0;"))));
}

#[test]
fn inheritance_depth() {
    let chain = |n| {
        "class C0 { var hp = 1; }".to_owned()
            + &repeat(n - 1, |i| format!("class C{} extends C{i} {{ default hp = 2; }}", i + 1))
    };
    assert_limit(1_000, "1000", chain);
    assert_refused(&chain(20_000), "1000");
}

#[test]
fn components_in_an_object() {
    let wide = |n: usize| {
        let parts = |count, class| repeat(count, |i| format!("component {class}{i}: {class};"));
        format!(
            "class P extends Component {{ }} class Q extends Component {{ {} }} class A {{ {} {} }} class B extends A {{ }}",
            parts(99, "P"),
            parts(n / 100, "Q"),
            parts(n % 100, "P")
        )
    };
    assert_limit(10_000, "10000 components", wide);
    let doubling = |new, old| format!("class C{new} extends Component {{ component a: C{old}; component b: C{old}; }}");
    assert_refused(&ladder(100, "class C0 extends Component { }", doubling), "10000 components");
}

#[test]
fn nested_components() {
    let nest = |new, old| format!("class C{new} extends Component {{ component inner: C{old}; }}");
    assert_limit(32, "32 nested", |n| ladder(n, "class C0 extends Component { }", nest));
    assert_refused(&ladder(5_000, "class C0 extends Component { }", nest), "32 nested");
}

#[test]
fn struct_and_instance_size() {
    let structs = |n| {
        ladder(n, "struct S0 { var n: int; }", |new, old| format!("struct S{new} {{ var a: S{old}; var b: S{old}; }}"))
    };
    assert_limit(17, "1 MiB", structs);
    assert_refused(&structs(100), "1 MiB");
    assert_limit(1, "1 MiB", |n| {
        structs(17) + &format!("class A {{ {} }} class B extends A {{ }}", repeat(n, |i| format!("var p{i}: S17;")))
    });
}

#[test]
fn constants_that_double() {
    assert_limit(22, "64 MiB", |n| {
        ladder(n, "const C0 = [0, 0];", |new, old| format!("const C{new} = [C{old}, C{old}];"))
    });
    assert_limit(26, "64 MiB", |n| {
        ladder(n, "const C0 = \"x\";", |new, old| format!("const C{new} = C{old} + C{old};"))
    });
    assert_refused(
        &ladder(100, "struct S0 { }", |new, old| format!("struct S{new} {{ var a: S{old}; var b: S{old}; }}")),
        "64 MiB",
    );
    assert_refused("const CUBE = [[[0; 10_000]; 10_000]; 10_000];", "64 MiB");
    assert_refused("const ALL = [0; 1 << 62];", "64 MiB");
}

#[test]
fn constants_together() {
    let large = ladder(25, "const C0 = \"x\";", |new, old| format!("const C{new} = C{old} + C{old};"));
    assert_limit(5, "256 MiB", |n| large.clone() + &repeat(n, |i| format!("const D{i} = C25 + \"\";")));
}

#[test]
fn nesting_without_brackets() {
    assert_limit(200, "200", |n| ladder(n, "let g0 = 1;", |new, old| format!("let g{new} = [g{old}];")));
    assert_limit(200, "200", |n| ladder(n, "const C0 = 1;", |new, old| format!("const C{new}: any = [C{old}];")));
    assert_limit(199, "200", |n| ladder(n, "struct S0 { }", |new, old| format!("struct S{new} {{ var a: S{old}; }}")));
}

#[test]
fn long_chains_of_declarations() {
    let constants = repeat(20_000, |i| format!("const C{i} = C{} + 1;", i + 1));
    assert_eq!(program(&(constants.clone() + "const C20000 = 0;")).constants[0].value.to_string(), "20000");
    assert_refused(&(constants + "const C20000 = C0;"), "cycle");
    assert_refused(&(repeat(20_000, |i| format!("struct S{i} {{ var a: S{}; }}", i + 1)) + "struct S20000 { }"), "200");
}

#[test]
fn the_deepest_syntax() {
    let nest = |open: &str, inner: &str, close: &str, n| [&open.repeat(n), inner, &close.repeat(n)].concat();
    let sum = " + 1".repeat(1_999);
    for expression in [
        nest("[", "1", "]", 198),
        nest("abs(", "1", ")", 198),
        nest("\"{", "1", "}\"", 198),
        nest("!", "true", "", 198),
        nest("false ? 1 : ", "0", "", 198),
        nest("(", "1", &format!("{sum})"), 20),
        nest("", "true", " && true", 1_999),
    ] {
        program(&format!("const C = {expression}; fn f() {{ print({expression}); }}"));
    }
    program(&format!("fn f() {{ {} }}", nest("for _ in 0..1 { ", "", "}", 199)));
    program(&format!("let text = \"\"{};", ".trim()".repeat(1_999)));
    program(&format!("var f: {}int;", "fn() -> ".repeat(199)));
}

#[test]
fn endless_instantiation() {
    let pair = "struct Pair<A, B> { var a: [A]; var b: [B]; }";
    for source in [
        "fn grow<T>(x: T) { grow([x]); } fn main() { grow(1); }",
        "fn grow<T>(x: T) { grow(Pair([x], [x])); } fn main() { grow(1); }",
        "fn grow<T>(x: T) { grow([x]); grow(Pair([x], [1])); grow(|| x); } fn main() { grow(1); }",
        "fn grow<T>(x: T) { grow(|a: T, b: T| a); } fn main() { grow(1); }",
        "class List<T> { var groups: List<List<T>>; } var list: List<int>;",
        "class List<T> { var next = new List<[T]>(); } fn main() { new List<int>(); }",
        "enum Nest<T> { Leaf, Node(inner: [Nest<Pair<T, T>>]) } var nest: Nest<int>;",
    ] {
        assert_refused(&format!("{pair} {source}"), "never end");
    }
    program("struct Box<T> { var item: T; fn boxed() -> Box<Box<T>> { return Box(self); } } var b = Box(1).boxed();");
}

#[test]
fn parts_of_a_type() {
    let doubling = |count| {
        let lets = repeat(count, |i| format!("let v{} = Pair(v{i}, v{i});", i + 1));
        format!("struct Pair<A, B> {{ var a: A; var b: B; }} fn f() {{ let v0 = 1; {lets} print(v{count}); }}")
    };
    assert_limit(8, "1000 parts", doubling);
    assert_refused(&doubling(200), "1000 parts");
}

#[test]
fn size_of_an_instance_of_a_generic_struct() {
    let wide = format!("struct Wide<T> {{ {} }}", repeat(100, |i| format!("var f{i}: T;")));
    program(&format!("{wide} var fits: Wide<Wide<int>>;"));
    assert_refused(&format!("{wide} fn f() {{ var huge: Wide<Wide<Wide<Wide<Wide<int>>>>>; print(huge); }}"), "1 MiB");
}

#[test]
fn type_arguments_count_toward_the_limits_on_objects_and_defaults() {
    let double = |new, old| format!("struct S{new} {{ var a: S{old}; var b: S{old}; }}");
    let structs = ladder(16, "struct S0 { var n: int; } struct Box<T> { var item: T; }", double);
    for (source, limit) in [
        ("class A<T> { var x: T; } class B extends A<S16> { var y: S16; var z = 1; }", "1 MiB"),
        ("class A<T> { var x: T; } class B<T> extends A<T> { var y: T; var z = 1; } var b: B<S16>;", "1 MiB"),
        ("class C<T> { var all: [Box<T>] = [Box(); 1000]; } var c: C<S16>;", "64 MiB"),
        (
            "class C<T> { var all: [Box<T>]; } class D<T> extends C<T> { default all = [Box(); 1000]; } var d: D<S16>;",
            "64 MiB",
        ),
        ("fn f<T>(x: T, all: [Box<T>] = [Box(); 1000]) { } fn g(x: S16) { f(x, []); }", "64 MiB"),
    ] {
        assert_refused(&format!("{structs} {source}"), limit);
    }
}

#[test]
fn instances_in_a_program() {
    let step = |new, old| format!("struct S{new}<T> {{ var a: [S{old}<[T]>]; var b: [S{old}<fn(T)>]; }}");
    assert_refused(&(ladder(16, "struct S0<T> { }", step) + "var all: S16<int>;"), "20000 instances");
}

#[test]
fn closures_and_matches_at_the_nesting_limit() {
    program(&format!("fn f(n: int) {{ var m = n; print({}m); }}", "|| ".repeat(190)));
    program(&format!("fn f(n: int) {{ print({}n{}); }}", "match n { _ => ".repeat(190), " }".repeat(190)));
    program(&format!("fn f(a: int?) {{ print({}0); }}", "a ?? ".repeat(1_999)));
    program(&format!("class A {{ var a: A; }} fn f(a: A) {{ print(a{}); }}", "?.a".repeat(900)));
    assert_refused(&format!("fn f() {{ print({}1); }}", "|| ".repeat(100_000)), "200");
}

/// Asserts that `source(limit)` compiles, and that one more is refused.
#[track_caller]
fn assert_limit(limit: usize, word: &str, source: impl Fn(usize) -> String) {
    program(&source(limit));
    assert_refused(&source(limit + 1), word);
}

#[track_caller]
fn assert_refused(source: &str, word: &str) {
    let compilation = compile_text(source);
    assert!(
        matches!(&compilation.diagnostics[..], [only] if only.message.contains(word)),
        "{}",
        rendered(&compilation)
    );
}

fn repeat(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| item(index) + "\n").collect()
}

/// A first declaration, then `count` that each build on the one before.
fn ladder(count: usize, first: &str, next: impl Fn(usize, usize) -> String) -> String {
    first.to_owned() + &repeat(count, |old| next(old + 1, old))
}
