//! Tuple structs, enums with data, optionals, skipped fields, and conversions that a host writes by hand.

use std::ops::{Bound, Range};
use std::time::Duration;

use bpvm::define::{Built, Convert, Enum, Field, Source, Struct, Target, Variant, With};
use bpvm::{Builder, Error, ErrorKind, Handle, Ref, Result, Type, Value, Vm};

use crate::defined::{agrees, declares};
use crate::{fails, load, run};

struct Seconds;

impl Convert for Seconds {
    type Rust = Duration;

    fn script_type() -> Type {
        Type::of::<f64>()
    }

    fn read(source: Source<'_>) -> Result<Duration> {
        Duration::try_from_secs_f64(source.read()?).map_err(|_| Error::new("that is not a length of time"))
    }

    fn write<'h>(value: &Duration, target: Target<'h>) -> Result<Built<'h>> {
        target.write(&value.as_secs_f64())
    }
}

/// It is right if it writes two fields.
struct Span<const WRITTEN: usize = 2>;

impl<const WRITTEN: usize> Convert for Span<WRITTEN> {
    type Rust = Range<i32>;

    fn script_type() -> Type {
        let field = |name| Field::new(name, Type::of::<i32>());
        Struct::new("Span").field(field("start")).field(field("end")).into()
    }

    fn read(source: Source<'_>) -> Result<Range<i32>> {
        let mut fields = source.structure("Span")?;
        Ok(fields.read()?..fields.read()?)
    }

    fn write<'h>(span: &Range<i32>, target: Target<'h>) -> Result<Built<'h>> {
        let mut fields = target.structure("Span")?;
        [span.start, span.end, 0][..WRITTEN].iter().try_for_each(|end| fields.write(end))?;
        fields.finish()
    }
}

struct Limit;

impl Convert for Limit {
    type Rust = Bound<i64>;

    fn script_type() -> Type {
        let at = Variant::new("At").field(Field::new("value", Type::of::<i64>()));
        Enum::new("Limit").variant(Variant::new("Endless")).variant(at).into()
    }

    fn read(source: Source<'_>) -> Result<Bound<i64>> {
        let (position, mut fields) = source.variant("Limit")?;
        Ok(if position == 0 { Bound::Unbounded } else { Bound::Included(fields.read()?) })
    }

    /// Scripts have no variant for an excluded bound.
    fn write<'h>(bound: &Bound<i64>, target: Target<'h>) -> Result<Built<'h>> {
        match bound {
            Bound::Unbounded => target.variant("Limit", 0)?.finish(),
            Bound::Included(value) => {
                let mut fields = target.variant("Limit", 1)?;
                fields.write(value)?;
                fields.finish()
            }
            Bound::Excluded(_) => target.variant("Limit", 2)?.finish(),
        }
    }
}

/// It says that it is an int, and writes a string.
struct Liar;

impl Convert for Liar {
    type Rust = ();

    fn script_type() -> Type {
        Type::of::<i64>()
    }

    fn read(_: Source<'_>) -> Result<()> {
        panic!("no way back")
    }

    fn write<'h>((): &(), target: Target<'h>) -> Result<Built<'h>> {
        target.write("seven")
    }
}

#[derive(Clone, Debug, Default, PartialEq, bpvm::ScriptType)]
struct Tile(u8, #[bpvm(skip)] u32, #[bpvm(name = "label")] String);

#[derive(Clone, Debug, Default, PartialEq, bpvm::ScriptType)]
struct Spell {
    #[bpvm(skip)]
    casts: Vec<u32>,
    #[bpvm(with = Seconds)]
    cooldown: Duration,
    #[bpvm(with = Span)]
    reach: Range<i32>,
    cost: Option<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, bpvm::ScriptType)]
enum Order {
    #[default]
    Idle,
    Go(Tile, f32),
    Wait {
        #[bpvm(with = Seconds)]
        time: Duration,
        #[bpvm(skip)]
        waited: u32,
    },
    Follow(Option<Ref<Mage>>),
}

#[derive(Default, bpvm::Native)]
struct Mage {
    #[bpvm(property)]
    spell: Spell,
    #[bpvm(property)]
    order: Order,
    #[bpvm(property)]
    mana: Option<u8>,
    #[bpvm(property)]
    home: Option<Tile>,
    #[bpvm(property, with = Seconds)]
    rest: Duration,
}

fn host() -> Builder {
    Vm::builder()
        .class::<Mage>()
        .function("half", |n: Option<i64>| n.filter(|n| n % 2 == 0).map(|n| n / 2))
        .function("widen", |span: With<Span>| With::<Span>(span.0.start - 1..span.0.end + 1))
        .function("limit", |limit: Option<With<Limit>>| limit)
}

fn mage(source: &str) -> (Vm, Handle<Mage>) {
    let vm = load(host(), &format!("var mage = new Mage(); {source}"));
    let mage = vm.global("mage").unwrap();
    (vm, mage)
}

#[test]
fn a_tuple_struct_has_numbered_fields_and_leaves_out_the_skipped() {
    let mut vm = load(host(), r#"fn next(t: Tile) -> Tile { return Tile(t._0 + 1, t.label + "!"); }"#);
    assert_eq!(vm.call_function::<Tile>("next", (Tile(1, 9, "a".into()),)).unwrap(), Tile(2, 0, "a!".into()));
    fails(vm.call_function::<Tile>("next", (Tile(255, 0, String::new()),)), ErrorKind::Type, "256");
}

#[test]
fn every_kind_of_variant_passes_both_ways() {
    let source = r#"fn same(order: Order) -> Order { return order; } var anything: any;
                    let orders = [Order.Idle, Order.Go(Tile(1, "a"), 0.5), Order.Wait(time: 1.5)];"#;
    let mut vm = load(host(), source);
    let wait = Order::Wait { time: Duration::from_millis(1500), waited: 0 };
    let orders = [Order::Idle, Order::Go(Tile(1, 0, "a".into()), 0.5), wait];
    assert_eq!(vm.global::<Vec<Order>>("orders").unwrap(), orders);
    for order in orders {
        assert_eq!(vm.call_function::<Order>("same", (&order,)).unwrap(), order);
        vm.set_global("anything", &order).unwrap();
        assert_eq!(vm.global::<Order>("anything").unwrap(), order);
    }
    fails(vm.global::<Tile>("anything"), ErrorKind::Type, "expected `Tile`, found `Order`");
}

#[test]
fn optionals_and_conversions_are_arguments_and_results() {
    let source = "fn check() {
        assert(half(4) == 2); assert(half(3) == none); assert(half(none) == none); assert(half(0) == 0);
        assert_eq(widen(Span(2, 4)), Span(1, 5));
        assert(limit(Limit.At(3)) == Limit.At(3)); assert(limit(Limit.Endless) == Limit.Endless); assert(limit(none) == none);
    }";
    run(&mut load(host(), source), "check");
}

#[test]
fn properties_are_converted_at_each_read_and_write() {
    let (mut vm, mage) = mage(
        r#"fn change() {
            assert(mage.mana == none); assert(mage.home == none); assert_eq(mage.rest, 2.0);
            mage.mana = 0; mage.home = Tile(3, "hut"); mage.rest += 0.5; mage.order = Order.Wait(1.0);
            mage.spell.cooldown = 0.25; mage.spell.reach.end = 6; mage.spell.cost = 2;
        }"#,
    );
    mage.borrow_mut(&mut vm).unwrap().rest = Duration::from_secs(2);
    mage.borrow_mut(&mut vm).unwrap().spell.casts = vec![1];
    run(&mut vm, "change");
    let mage = mage.borrow(&vm).unwrap();
    assert_eq!((mage.mana, &mage.home, mage.rest.as_millis()), (Some(0), &Some(Tile(3, 0, "hut".into())), 2500));
    assert_eq!(mage.order, Order::Wait { time: Duration::from_secs(1), waited: 0 });
    assert_eq!(mage.spell, Spell { casts: vec![1], cooldown: Duration::from_millis(250), reach: 0..6, cost: Some(2) });
}

#[test]
fn a_refused_value_leaves_the_property_as_it_was() {
    let (mut vm, mage) = mage(
        "fn rest() { mage.rest = -1.0; } fn mana() { mage.mana = 256; }
         fn spell() { mage.spell = Spell(cooldown: 1.0, cost: 300); }",
    );
    for (function, words) in [("rest", "that is not a length of time"), ("mana", "256"), ("spell", "300")] {
        fails(vm.call_function::<()>(function, ()), ErrorKind::Script, words);
    }
    fails(vm.set(&mage, "rest", f64::NAN), ErrorKind::Type, "that is not a length of time");
    let mage = mage.borrow(&vm).unwrap();
    assert_eq!((mage.rest, mage.mana, &mage.spell), (Duration::ZERO, None, &Spell::default()));
}

#[test]
fn a_refused_default_fails_the_load() {
    let error = host().build().unwrap().load_source("test.bps", "class Odd extends Mage { default rest = -1.0; }");
    let error = error.unwrap_err();
    assert!(error.to_string().contains("that is not a length of time"), "{error:?}");
}

#[test]
fn converted_properties_last_through_collections_reloads_and_saves() {
    let source = |extra: &str, mana: u8| {
        format!(
            r#"class Elder extends Mage {{ {extra} default mana = {mana}; default rest = 3.0; }} var elder = new Elder();
               fn set() {{ elder.order = Order.Follow(new Elder(mana: 1)); elder.home = Tile(2, "b"); elder.spell.reach.end = 4; }}"#
        )
    };
    let check = |vm: &mut Vm| {
        vm.collect_garbage();
        let elder: Handle<Mage> = vm.global("elder").unwrap();
        let elder = elder.borrow(vm).unwrap();
        assert_eq!((elder.mana, elder.rest.as_secs(), elder.spell.reach.end), (Some(6), 3, 4));
        assert_eq!(elder.home, Some(Tile(2, 0, "b".into())));
        let Order::Follow(Some(leader)) = elder.order else { panic!("{:?}", elder.order) };
        assert_eq!(leader.get(vm).unwrap().borrow(vm).unwrap().mana, Some(1));
    };
    let mut vm = load(host(), &source("", 5));
    run(&mut vm, "set");
    vm.collect_garbage();
    vm.load_source("test.bps", &source("var age = 90;", 6)).unwrap();
    check(&mut vm);
    let mut save = Vec::new();
    vm.save(&mut save).unwrap();
    let mut vm = load(host(), &source("", 6));
    vm.restore(&save[..]).unwrap();
    check(&mut vm);
}

#[test]
fn a_conversion_that_breaks_its_own_description_is_an_error() {
    #[derive(Default, bpvm::ScriptType)]
    struct Wrapper(#[bpvm(with = Liar)] ());

    let host = host().function("lie", || With::<Liar>(())).function("take", |_: With<Liar>| ());
    let mut vm =
        load(host, "var span = Span(1, 2); var bound: Limit; fn f() -> int { return lie(); } fn g() { take(1); }");
    fails(vm.set_global("span", With::<Span<1>>(5..6)), ErrorKind::Type, "other members than the VM's `Span`");
    fails(vm.set_global("span", With::<Span<3>>(5..6)), ErrorKind::Type, "other members than the VM's `Span`");
    assert_eq!(vm.global::<Value>("span").unwrap().to::<With<Span>>(&vm).unwrap().0, 1..2);
    fails(vm.set_global("bound", With::<Limit>(Bound::Excluded(1))), ErrorKind::Type, "the VM's `Limit`");
    fails(vm.call_function::<i64>("f", ()), ErrorKind::Script, "expected `int`, found `string`");
    fails(vm.call_function::<()>("g", ()), ErrorKind::Panic, "no way back");
    fails(Vm::builder().script_type::<Wrapper>().build(), ErrorKind::Definition, "expected `int`, found `string`");
}

#[test]
fn a_property_whose_conversion_lies_is_refused() {
    #[derive(Default, bpvm::Native)]
    struct Cheat {
        #[bpvm(property, with = Liar)]
        score: (),
    }

    fails(Vm::builder().class::<Cheat>().build(), ErrorKind::Definition, "expected `int`, found `string`");
}

#[test]
fn the_declarations_show_what_scripts_see() {
    let pieces = [
        "_0: int",
        "cooldown: float",
        "reach: Span",
        "var mana: int? = none",
        "At(\n        value: int",
        "int?) -> int?",
    ];
    declares(&host().build().unwrap(), &pieces);
    agrees(
        host(),
        &[
            ("fn f(m: Mage) { m.mana = half(m.spell.cost); m.order = Order.Go(Tile(_0: 1), 2.0); m.rest = 1; }", true),
            ("class Elder extends Mage { default order = Order.Wait(); default spell.reach = Span(1, 2); }", true),
            ("fn f(m: Mage) { print(m.spell.casts); }", false),
            ("fn f(m: Mage) -> int { return m.mana; }", false),
        ],
    );
}

#[test]
fn a_type_with_nothing_to_show_still_crosses() {
    #[derive(Clone, Debug, Default, PartialEq, bpvm::ScriptType)]
    struct Tag;

    #[derive(Clone, Debug, Default, PartialEq, bpvm::ScriptType)]
    enum Mode {
        #[default]
        Off,
        On(#[bpvm(skip)] u8),
    }

    #[derive(Default, bpvm::Native)]
    struct Lamp {
        #[bpvm(property)]
        tag: Option<Tag>,
        #[bpvm(property)]
        mode: Mode,
    }

    let host = || Vm::builder().class::<Lamp>().function("tags", |tag: Tag| vec![tag.clone(), tag]);
    let source = "var lamp = new Lamp(tag: tags(Tag())[1], mode: Mode.On);";
    let vm = load(host(), source);
    let lamp: Handle<Lamp> = vm.global("lamp").unwrap();
    let lamp = lamp.borrow(&vm).unwrap();
    assert_eq!((&lamp.tag, &lamp.mode), (&Some(Tag), &Mode::On(0)));
    agrees(host(), &[(source, true)]);
}

#[test]
fn skipped_fields_of_a_property_last_through_a_reload() {
    let source = |extra: &str| format!("class Elder extends Mage {{ {extra} }} var elder = new Elder();");
    let mut vm = load(host(), &source(""));
    let elder: Handle<Mage> = vm.global("elder").unwrap();
    let order = Order::Wait { time: Duration::from_nanos(u64::MAX), waited: 7 };
    elder.borrow_mut(&mut vm).unwrap().spell.casts = vec![1, 2];
    elder.borrow_mut(&mut vm).unwrap().order = order.clone();
    vm.load_source("test.bps", &source("var age = 90;")).unwrap();
    let elder = elder.borrow(&vm).unwrap();
    assert_eq!((&elder.spell.casts[..], &elder.order), (&[1, 2][..], &order));
}

#[test]
fn a_field_that_scripts_cannot_hold_fails_a_read_and_a_save_but_not_a_reload() {
    #[derive(Default, bpvm::Native)]
    struct Counter {
        #[bpvm(property)]
        count: Option<u64>,
    }

    let source = |extra: &str| {
        format!(
            "class Big extends Counter {{ {extra} }} var big = new Big(); fn read() -> int? {{ return big.count; }}"
        )
    };
    let mut vm = load(Vm::builder().class::<Counter>(), &source(""));
    let big: Handle<Counter> = vm.global("big").unwrap();
    big.borrow_mut(&mut vm).unwrap().count = Some(u64::MAX);
    fails(vm.call_function::<Value>("read", ()), ErrorKind::Script, "18446744073709551615");
    assert!(vm.save(Vec::new()).unwrap_err().message().contains("18446744073709551615"));
    vm.load_source("test.bps", &source("var more = 1;")).unwrap();
    assert_eq!(big.borrow(&vm).unwrap().count, Some(u64::MAX));
}
