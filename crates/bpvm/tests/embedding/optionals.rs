//! A script's `T?`, which is an `Option<T>` or a dynamic value in Rust.

use std::collections::BTreeMap;

use bpvm::{ErrorKind, Value, Vm};

use crate::{fails, load, run};

#[derive(Debug, Default, PartialEq, bpvm::ScriptType)]
struct Hit {
    damage: u8,
}

#[test]
fn an_option_passes_both_ways() {
    let mut vm = load(
        Vm::builder().script_type::<Hit>(),
        "fn half(n: float?) -> float? { if let some = n { return some / 2; } return none; }
         var hit: Hit?; var slots: [int?]; var names: [string]?; var prices: [string: float?];",
    );
    assert_eq!(vm.call_function::<Option<f64>>("half", (3,)).unwrap(), Some(1.5));
    let half = vm.function::<(Option<f64>,), Option<f64>>("half").unwrap();
    assert_eq!([Some(1.0), None].map(|n| half.call(&mut vm, (n,)).unwrap()), [Some(0.5), None]);

    assert_eq!(vm.global::<Option<Hit>>("hit").unwrap(), None);
    vm.set_global("hit", Hit { damage: 3 }).unwrap();
    assert_eq!(vm.global::<Option<Hit>>("hit").unwrap(), Some(Hit { damage: 3 }));
    vm.set_global("slots", vec![Some(0), None]).unwrap();
    assert_eq!(vm.global::<Vec<Option<i64>>>("slots").unwrap(), [Some(0), None]);
    vm.set_global("names", Some(Vec::<String>::new())).unwrap();
    assert_eq!(vm.global::<Option<Vec<String>>>("names").unwrap(), Some(Vec::new()));
    vm.set_global("prices", BTreeMap::from([("axe", Some(2)), ("gem", None)])).unwrap();
    assert_eq!(vm.global::<Value>("prices").unwrap().to_text(&vm).unwrap(), r#"["axe": 2.0, "gem": none]"#);
}

#[test]
fn a_plain_type_takes_the_value_and_refuses_none() {
    let mut vm = load(Vm::builder(), "fn find(n: int) -> int? { if n > 0 { return n; } return none; } var slot: int?;");
    let find = vm.function::<(i64,), i64>("find").unwrap();
    assert_eq!(find.call(&mut vm, (2,)).unwrap(), 2);
    fails(find.call(&mut vm, (0,)), ErrorKind::Type, "found `none`");
    fails(vm.function::<(i64,), String>("find"), ErrorKind::Type, "`fn(int) -> int?`");
    fails(vm.set_global("slot", "axe"), ErrorKind::Type, "expected `int?`, found `string`");
}

#[test]
fn a_natives_option_takes_an_optional_and_can_be_cast_to_one() {
    let mut vm = load(
        Vm::builder().function("next", |n: Option<i64>| n.map(|n| n + 1)),
        "fn check() { var n: int?; assert(next(n) == none); n = 1; assert((next(n) as (int?)) == 2); }",
    );
    run(&mut vm, "check");
}
