//! Methods, operators and associated functions of the host's structs, enums and opaque types.

use bpvm::{Builder, Context, Error, ErrorKind, Vm};

use crate::defined::{agrees, declares};
use crate::{fails, load, run};

#[derive(Clone, Copy, Debug, Default, PartialEq, bpvm::ScriptType)]
struct Purse {
    gold: i64,
    gems: i64,
}

struct Bank(i64);

#[bpvm::methods]
impl Purse {
    /// One with no gems.
    fn of(gold: i64) -> Self {
        Self { gold, gems: 0 }
    }

    fn worth(&self) -> i64 {
        self.gold + 10 * self.gems
    }

    fn earn(&mut self, gold: i64) {
        self.gold += gold;
    }

    fn spend(&mut self, gold: i64) -> bpvm::Result<i64> {
        self.gold -= gold;
        if self.gold < 0 { Err(Error::new("too poor")) } else { Ok(self.gold) }
    }

    fn deposit(&mut self, #[bpvm(state)] bank: &mut Bank) {
        bank.0 += std::mem::take(&mut self.gold);
    }

    fn pay_tax(&mut self, cx: &mut Context) -> bpvm::Result<()> {
        self.gold -= cx.call_function::<i64>("tax", (*self,))?;
        Ok(())
    }

    #[bpvm(operator = "+")]
    fn plus(self, other: Self) -> Self {
        Self { gold: self.gold + other.gold, gems: self.gems + other.gems }
    }

    #[bpvm(operator = "*")]
    fn times(&self, n: i64) -> Self {
        Self { gold: self.gold * n, gems: self.gems * n }
    }

    #[bpvm(operator = "-")]
    fn owed(self) -> Self {
        self.times(-1)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, bpvm::ScriptType)]
enum Side {
    #[default]
    Left,
    Right,
}

#[bpvm::methods]
impl Side {
    fn of(x: f64) -> Self {
        if x < 0.0 { Self::Left } else { Self::Right }
    }

    fn other(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }

    fn flip(&mut self) {
        *self = self.other();
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, bpvm::ScriptType)]
#[bpvm(opaque)]
struct Sound(String);

#[bpvm::methods]
impl Sound {
    fn of(path: &str) -> Self {
        Self(path.into())
    }

    fn path(&self) -> &str {
        &self.0
    }
}

fn builder() -> Builder {
    Vm::builder().script_type::<Purse>().script_type::<Side>().script_type::<Sound>()
}

/// The value of `result`, as text, after some statements.
#[track_caller]
fn evaluate(statements: &str, result: &str) -> String {
    let source = format!(
        r#"class Hero {{ var purse: Purse; }} var kept = Purse.of(1); fn tax(p: Purse) -> int {{ return p.worth() / 2; }}
        fn f() -> string {{ {statements} return "{{{result}}}"; }}"#
    );
    load(builder(), &source).call_function("f", ()).unwrap()
}

#[test]
fn scripts_call_methods_and_associated_functions() {
    assert_eq!(evaluate("", "Purse(gold: 1, gems: 2).worth() + Purse.of(100).worth()"), "121");
    assert_eq!(evaluate("", "Side.of(1.0).other() == Side.Left"), "true");
    assert_eq!(evaluate(r#"let sound = Sound.of("ding.ogg");"#, "sound.path()"), "ding.ogg");
}

#[test]
fn an_associated_function_is_a_value() {
    assert_eq!(evaluate("let make = Purse.of;", "make(4).gold"), "4");
}

#[test]
fn operators_serve_expressions_and_compound_assignments() {
    assert_eq!(evaluate("let p = Purse.of(1) + -Purse(gold: 2, gems: 1) * 3;", "[p.gold, p.gems]"), "[-5, -3]");
    assert_eq!(evaluate("kept += Purse.of(2); kept *= 2;", "kept.gold"), "6");
}

#[test]
fn a_mut_method_changes_the_place_that_it_is_called_on_and_no_copy() {
    assert_eq!(evaluate("var p = Purse.of(1); let copy = p; p.earn(2);", "[p.gold, copy.gold]"), "[3, 1]");
    assert_eq!(evaluate("kept.earn(9); let left = kept.spend(4);", "[kept.gold, left]"), "[6, 6]");
    assert_eq!(evaluate("let hero = new Hero(); hero.purse.earn(5);", "hero.purse.gold"), "5");
    assert_eq!(evaluate("let all = [kept, kept]; all[1].earn(5);", "[all[0].gold, all[1].gold]"), "[1, 6]");
    assert_eq!(evaluate("var p = Purse.of(8); p.pay_tax();", "p.gold"), "4");
}

#[test]
fn a_mut_method_changes_an_enum() {
    assert_eq!(evaluate("var side = Side.Left; side.flip();", "side == Side.Right"), "true");
}

#[test]
fn a_mut_method_that_fails_changes_nothing() {
    let mut vm =
        load(builder(), "var kept = Purse.of(3); fn splurge() { kept.spend(5); } fn save() { kept.deposit(); }");
    assert_eq!(vm.call_function::<()>("splurge", ()).unwrap_err().message(), "too poor");
    fails(vm.call_function::<()>("save", ()), ErrorKind::NotFound, "is lent");
    let mut bank = Bank(0);
    vm.lend(&mut bank, |vm| vm.call_function::<()>("save", ())).unwrap();
    assert_eq!((bank.0, vm.global::<Purse>("kept").unwrap()), (3, Purse::of(0)));
}

#[test]
fn a_method_of_an_opaque_value_that_is_none_fails() {
    let mut vm = load(builder(), "var sound: Sound; fn f() { sound.path(); }");
    fails(vm.call_function::<()>("f", ()), ErrorKind::Script, "none");
}

#[test]
fn a_waiting_task_calls_methods_after_a_reload_and_a_restore() {
    let source = "var kept = Purse.of(1); var make = Purse.of;
        async fn work() { var p = Purse.of(2); await delay(1.0); p.earn(3); kept += p + make(10); }
        fn begin() { async work(); }";
    let (mut vm, mut bytes) = (load(builder(), source), Vec::new());
    run(&mut vm, "begin");
    let edited = format!("struct First {{ var a = 1; }} {source}");
    vm.load_source("test.bps", &edited).unwrap();
    vm.save(&mut bytes).unwrap();
    let mut restored = load(builder(), &edited);
    restored.restore(&bytes[..]).unwrap();
    for vm in [&mut vm, &mut restored] {
        assert!(vm.step(1.0).is_empty());
        assert_eq!(vm.global::<Purse>("kept").unwrap(), Purse::of(16));
    }
}

#[test]
fn members_that_break_a_rule_fail_the_build() {
    #[derive(Clone, Debug, PartialEq, Eq, Hash, bpvm::ScriptType)]
    #[bpvm(opaque)]
    struct Id(u32);

    #[bpvm::methods]
    impl Id {
        fn bump(&mut self) {
            self.0 += 1;
        }
    }

    #[derive(Default, bpvm::ScriptType)]
    struct Sum {
        n: i64,
    }

    #[bpvm::methods]
    impl Sum {
        #[bpvm(operator = "+")]
        fn add_both(&self, a: i64, b: i64) -> i64 {
            self.n + a + b
        }
    }

    fails(Vm::builder().script_type::<Id>().build(), ErrorKind::Definition, "an opaque value never changes");
    fails(Vm::builder().script_type::<Sum>().build(), ErrorKind::Definition, "add_both");
}

#[test]
fn the_declarations_hold_the_members_of_value_types() {
    declares(
        &builder().build().unwrap(),
        &[
            "/// One with no gems.",
            "static fn of(gold: int) -> Purse",
            "mut fn spend(gold: int) -> int",
            "@operator(\"+\")",
        ],
    );
    agrees(
        builder(),
        &[
            ("fn f() -> int { var p = -Purse.of(1) + Purse() * 2; p.earn(1); return p.spend(1) + p.worth(); }", true),
            (
                r#"fn f() -> string { var side = Side.of(1.0).other(); side.flip(); return Sound.of("a").path(); }"#,
                true,
            ),
            ("fn f() { let p = Purse(); p.earn(1); }", false),
            ("fn f() { print(Purse() / 2); }", false),
            ("fn f() { print(new Sound()); }", false),
            ("fn f() { print(of(1)); }", false),
        ],
    );
}

#[test]
fn a_mut_method_changes_a_rust_field_and_a_class_has_associated_functions() {
    #[derive(Default, bpvm::Native)]
    struct Shop {
        #[bpvm(property)]
        till: Purse,
    }

    #[bpvm::methods]
    impl Shop {
        fn rent(days: i64) -> i64 {
            3 * days
        }

        fn open(cx: &mut Context, gold: i64) -> bpvm::Result<bpvm::Handle<Self>> {
            let shop = cx.find_class::<Self>("Shop")?.create(cx)?;
            shop.borrow_mut(cx)?.till.earn(gold);
            Ok(shop)
        }
    }

    let source = "class Stall extends Shop { fn due() -> int { return Shop.rent(1); } }
        fn f() -> Shop { let shop = Shop.open(10); shop.till.spend(Shop.rent(2)); shop.till += Purse.of(new Stall().due()); return shop; }";
    let mut vm = load(Vm::builder().class::<Shop>(), source);
    let shop: bpvm::Handle<Shop> = vm.call_function("f", ()).unwrap();
    assert_eq!(shop.borrow(&vm).unwrap().till, Purse::of(7));
}

#[test]
fn a_mut_method_changes_an_enum_with_data_and_gives_any_result() {
    #[derive(Clone, Default, bpvm::ScriptType)]
    enum Hand {
        #[default]
        Empty,
        Holding {
            item: String,
        },
    }

    #[bpvm::methods]
    impl Hand {
        fn swap(&mut self, item: String) -> Option<String> {
            match std::mem::replace(self, Self::Holding { item }) {
                Self::Empty => None,
                Self::Holding { item } => Some(item),
            }
        }

        fn sell(&mut self) -> Vec<Purse> {
            *self = Self::Empty;
            vec![Purse::of(2)]
        }
    }

    let source = r#"fn f() {
        let hands = ["left": Hand.Empty];
        assert(hands["left"].swap("axe") == none && hands["left"].swap("bow") == "axe");
        assert(hands["left"].sell()[0].worth() == 2 && hands["left"] == Hand.Empty);
    }"#;
    run(&mut load(Vm::builder().script_type::<Hand>(), source), "f");
}

#[test]
fn a_method_may_not_have_the_name_of_a_field_nor_an_opaque_type_an_operator() {
    #[derive(Default, bpvm::ScriptType)]
    struct Twice {
        size: i64,
    }

    #[bpvm::methods]
    impl Twice {
        fn size(&self) -> i64 {
            self.size
        }
    }

    #[derive(Clone, Debug, PartialEq, Eq, Hash, bpvm::ScriptType)]
    #[bpvm(opaque)]
    struct Mask(u32);

    #[bpvm::methods]
    impl Mask {
        #[bpvm(operator = "+")]
        fn with(self, other: Self) -> Self {
            Self(self.0 | other.0)
        }
    }

    fails(Vm::builder().script_type::<Twice>().build(), ErrorKind::Definition, "size");
    fails(Vm::builder().script_type::<Mask>().build(), ErrorKind::Definition, "with");
}
