//! Each kind of edit against each holder of values. Every case reads its holder before the edit, to warm the caches.

use bpvm::{Vm, internal};

use crate::live::Live;

/// An edit under which a value goes on. In each pair the old program is first.
struct Edit {
    declarations: [&'static str; 2],
    ty: [&'static str; 2],
    value: &'static str,
    /// An expression of `v`.
    read: [&'static str; 2],
    expected: &'static str,
    can_be_key: bool,
}

/// In these, `$T` is the type, `$V` the value and `v` what was read back.
struct Holder {
    name: &'static str,
    declarations: &'static str,
    store: &'static str,
    load: &'static str,
}

const HOLDERS: &[Holder] = &[
    Holder { name: "global", declarations: "var g: $T;", store: "g = $V;", load: "g" },
    Holder {
        name: "property",
        declarations: "class H { var p: $T; } let h = new H();",
        store: "h.p = $V;",
        load: "h.p",
    },
    Holder {
        name: "property over native parents, under a subclass",
        declarations: "class H extends Pawn { var flag = true; var p: $T; } class Sub extends H { var last = 1; } let h = new Sub();",
        store: "h.p = $V;",
        load: "h.p",
    },
    Holder {
        name: "struct in a struct",
        declarations: "struct In { var flag = true; var p: $T; } struct Out { var inner: In; } var g: Out;",
        store: "g.inner.p = $V;",
        load: "g.inner.p",
    },
    Holder { name: "array", declarations: "let g: [$T] = [];", store: "g.push($V);", load: "g[0]" },
    Holder {
        name: "array in an array",
        declarations: "let g: [[$T]] = [[]];",
        store: "g[0].push($V);",
        load: "g[0][0]",
    },
    Holder {
        name: "struct in an array",
        declarations: "struct In { var p: $T; } let g: [In] = [];",
        store: "g.push(In($V));",
        load: "g[0].p",
    },
    Holder { name: "map value", declarations: "let g: [int: $T] = [:];", store: "g[7] = $V;", load: "g[7]" },
    Holder {
        name: "map key",
        declarations: "let g: [$T: int] = [:];",
        store: "g[$V] = 0;",
        load: "g.keys()[g[g.keys()[0]]]",
    },
    Holder { name: "any", declarations: "var g: any;", store: "let t: $T = $V; g = t;", load: "g as $T" },
    Holder {
        name: "array in an any",
        declarations: "var g: any;",
        store: "let t: [$T] = [$V]; g = t;",
        load: "(g as [$T])[0]",
    },
    Holder {
        name: "any in a struct in an any",
        declarations: "struct In { var p: any; } var g: any;",
        store: "let t: $T = $V; g = In(t);",
        load: "(g as In).p as $T",
    },
];

const fn edit(
    declarations: [&'static str; 2],
    ty: [&'static str; 2],
    value: &'static str,
    expected: &'static str,
) -> Edit {
    Edit { declarations, ty, value, read: ["v", "v"], expected, can_be_key: true }
}

#[test]
fn struct_fields_are_added_removed_reordered_renamed_and_retyped() {
    let before = "struct S { var a = 1; var gone = 2; var b = true; var c = \"\"; var d = 0; }";
    let after = "struct S { var c = \"\"; var fresh = 9; @was(\"a\") var z = 1; var b = true; var d = \"d\"; }";
    check(&edit(
        [before, after],
        ["S", "S"],
        "S(5, 6, false, \"x\", 4)",
        r#"S(c: "x", fresh: 9, z: 5, b: false, d: "d")"#,
    ));
}

#[test]
fn struct_field_becomes_a_float() {
    let declarations = ["struct S { var a = 1; }", "struct S { var a = 1.0; }"];
    check(&Edit { can_be_key: false, ..edit(declarations, ["S", "S"], "S(5)", "S(a: 5.0)") });
}

#[test]
fn struct_is_renamed() {
    check(&edit(["struct S { var a = 1; }", "@was(\"S\") struct R { var a = 1; }"], ["S", "R"], "S(5)", "R(a: 5)"));
}

#[test]
fn variants_are_added_reordered_and_removed() {
    check(&edit(["enum E { A, Gone, B }", "enum E { New, B, A }"], ["E", "E"], "E.B", "E.B"));
}

#[test]
fn enum_and_variant_are_renamed() {
    check(&edit(["enum E { A, B }", "@was(\"E\") enum F { @was(\"B\") C, A }"], ["E", "F"], "E.B", "F.C"));
}

#[test]
fn class_is_reshaped_and_renamed() {
    let declarations = ["class C { var hp = 1; }", "@was(\"C\") class D extends Actor { var mana = 2; var hp = 1.0; }"];
    let read = ["v.hp", "\"{v.get_class()} {v.hp} {v.mana}\""];
    check(&Edit { read, ..edit(declarations, ["C", "D"], "new C(hp: 5)", "D 5.0 2") });
}

#[test]
fn class_of_an_object_is_removed() {
    let declarations = ["class A { var hp = 1; } class B extends A { var rage = 0; }", "class A { var hp = 1; }"];
    let read = ["v.hp", "\"{v.get_class()} {v.hp} {v.parked(\"rage\")}\""];
    check(&Edit { read, ..edit(declarations, ["B", "A"], "new B(hp: 5, rage: 3)", "A 5 3") });
}

#[test]
fn class_value_falls_back() {
    check(&edit(["class A { } class B extends A { }", "class A { }"], ["class<A>", "class<A>"], "B", "A"));
}

#[test]
fn function_is_edited_and_renamed() {
    let declarations = ["fn f() -> int { return 1; }", "@was(\"f\") fn other() -> int { return 2; }"];
    check(&Edit { read: ["v()", "v()"], can_be_key: false, ..edit(declarations, ["fn() -> int"; 2], "f", "2") });
}

#[test]
fn bound_method_is_edited_and_renamed_under_a_changed_struct() {
    let declarations = [
        "struct S { var a = 1; } class C { var n = 0; fn f(s: S) -> int { return n; } }",
        "struct S { var b = 10; } class C { var pad = 0; var n = 0; @was(\"f\") fn m(s: S) -> int { return n + s.b; } }",
    ];
    let edit = edit(declarations, ["fn(S) -> int"; 2], "new C(n: 5).f", "15");
    check(&Edit { read: ["v(S())", "v(S())"], can_be_key: false, ..edit });
}

fn check(edit: &Edit) {
    for holder in HOLDERS.iter().filter(|holder| edit.can_be_key || holder.name != "map key") {
        let [before, after] = [0, 1].map(|version| program(edit, holder.declarations, holder.load, version));
        let store = holder.store.replace("$T", edit.ty[0]).replace("$V", edit.value);
        for builder in [Vm::builder(), internal::without_cache(Vm::builder()), internal::with_gc_stress(Vm::builder())]
        {
            let mut live = Live::with(builder, &before);
            live.run(&store);
            let mut restored = Live::new(&after);
            restored.restore(&live.save());
            live.vm.call_function::<String>("read", ()).unwrap();
            live.edit(&after);
            for mut live in [live, restored] {
                assert_eq!(live.vm.call_function::<String>("read", ()).unwrap(), edit.expected, "in a {}", holder.name);
            }
        }
    }
    check_parked(edit);
    check_host_value(edit);
}

/// The value is parked under the old program, and read and brought back under the new.
fn check_parked(edit: &Edit) {
    let (with, without) = ("class H { @state var p: $T; } let h = new H();", "class H { } let h = new H();");
    let mut live = Live::new(&program(edit, with, "h.p", 0));
    live.run(&format!("h.p = {};", edit.value));
    live.edit(&program(edit, without, "h.parked(\"p\") as $T", 0));
    for (declarations, load) in [(without, "h.parked(\"p\") as $T"), (with, "h.p")] {
        let mut restored = Live::new(&program(edit, declarations, load, 1));
        restored.restore(&live.save());
        live.edit(&program(edit, declarations, load, 1));
        let expected = edit.expected;
        assert_eq!(live.vm.call_function::<String>("read", ()).unwrap(), expected, "by {load}");
        assert_eq!(restored.vm.call_function::<String>("read", ()).unwrap(), expected, "by {load}, from a save");
    }
}

/// Only the host holds the array that holds the value.
fn check_host_value(edit: &Edit) {
    let declarations = "var g: [$T];";
    let mut live = Live::new(&program(edit, declarations, "g[0]", 0));
    live.run(&format!("g.push({});", edit.value));
    let held: bpvm::Value = live.vm.global("g").unwrap();
    live.run("g = [];");
    live.edit(&program(edit, declarations, "g[0]", 1));
    live.vm.set_global("g", held).unwrap();
    assert_eq!(live.vm.call_function::<String>("read", ()).unwrap(), edit.expected, "held by the host");
}

fn program(edit: &Edit, holder: &str, load: &str, version: usize) -> String {
    let read = format!("fn read() -> string {{ let v = {load}; return string({}); }}", edit.read[version]);
    format!("{}\n{holder}\n{read}", edit.declarations[version]).replace("$T", edit.ty[version])
}
