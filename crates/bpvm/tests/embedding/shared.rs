//! The members of a native class that have no Rust field: shared properties and events.

use bpvm::{Actor, ArrayOf, Builder, Context, ErrorKind, Handle, MapOf, Vm};

use crate::defined::{agrees, declares};
use crate::{fails, load, run};

#[derive(Clone, Debug, Default, PartialEq, bpvm::ScriptType)]
struct Ticket {
    zone: i64,
}

#[derive(Default, bpvm::Native)]
#[bpvm(
    extends = Actor,
    shared(
        /// Where it halts.
        stops: ArrayOf<String>,
        fares: MapOf<String, i64>,
        riders: ArrayOf<Handle>,
        #[bpvm(read_only)]
        sold: ArrayOf<Ticket>,
        #[bpvm(transient)]
        seen: ArrayOf<i64>,
        #[bpvm(private, name = "secret")]
        code: i64,
    ),
    events(
        /// At each stop.
        arrived(stop: String, ticket: Ticket),
        left(),
    )
)]
struct Bus {
    #[bpvm(property)]
    line: i64,
}

#[bpvm::methods]
impl Bus {
    fn halt(cx: &mut Context, this: &Handle<Self>, stop: &str) -> bpvm::Result<()> {
        Self::STOPS.get(cx, this)?.push(cx, stop)?;
        cx.emit(this, "arrived", (stop, Ticket { zone: 2 }))
    }
}

#[derive(Default, bpvm::Native)]
#[bpvm(extends = Bus, shared(decks: ArrayOf<i64>))]
struct Coach;

fn builder() -> Builder {
    Vm::builder().class::<Bus>().class::<Coach>()
}

fn stops(vm: &mut Vm, bus: &Handle<Bus>) -> Vec<String> {
    Bus::STOPS.get(vm, bus).unwrap().to_vec(vm).unwrap()
}

#[test]
fn a_script_and_rust_change_the_same_array_and_map() {
    let source = r#"var bus = new Bus();
        fn change() { assert(bus.stops[0] == "Market" && bus.fares["child"] == 1); bus.stops.push("Zoo"); bus.fares["adult"] = 3; }
        fn replace() { bus.stops = ["Depot"]; }"#;
    let mut vm = load(builder(), source);
    let bus: Handle<Bus> = vm.global("bus").unwrap();
    let (list, fares) = (Bus::STOPS.get(&mut vm, &bus).unwrap(), Bus::FARES.get(&mut vm, &bus).unwrap());
    list.push(&mut vm, "Market").unwrap();
    fares.insert(&mut vm, "child", 1).unwrap();
    run(&mut vm, "change");
    assert_eq!(list.to_vec(&vm).unwrap(), ["Market", "Zoo"]);
    assert_eq!(fares.entries::<String, i64>(&vm).unwrap(), [("child".into(), 1), ("adult".into(), 3)]);
    assert_eq!(list.push(&mut vm, 1).unwrap_err().kind(), ErrorKind::Type);

    run(&mut vm, "replace");
    assert_eq!(stops(&mut vm, &bus), ["Depot"]);
    vm.set(&bus, Bus::STOPS.name(), &list).unwrap();
    list.push(&mut vm, "Pier").unwrap();
    assert_eq!(stops(&mut vm, &bus), ["Market", "Zoo", "Pier"]);
}

#[test]
fn each_object_has_its_own_array_which_starts_as_its_class_says() {
    let mut vm = load(builder(), r#"class Night extends Coach { default stops = ["Depot"]; }"#);
    for (class, start) in [("Bus", vec![]), ("Coach", vec![]), ("Night", vec!["Depot"])] {
        let class = vm.find_class::<Bus>(class).unwrap();
        let [first, second] = [(); 2].map(|()| class.create(&mut vm).unwrap());
        vm.call::<()>(&first, "halt", ("Zoo",)).unwrap();
        assert_eq!(stops(&mut vm, &first), [&start[..], &["Zoo"]].concat());
        assert_eq!(stops(&mut vm, &second), start);
    }
}

#[test]
fn an_array_of_another_type_is_refused() {
    let mut vm = load(builder(), "var numbers = [1];");
    assert_eq!(vm.global::<ArrayOf<String>>("numbers").unwrap().to_vec(&vm).unwrap_err().kind(), ErrorKind::Type);
    assert_eq!(vm.global::<MapOf<String, i64>>("numbers").unwrap_err().kind(), ErrorKind::Type);
    let (bus, numbers) = (vm.create("Bus").unwrap(), vm.global::<ArrayOf<i64>>("numbers").unwrap());
    assert_eq!(vm.set(&bus, "stops", numbers).unwrap_err().kind(), ErrorKind::Type);
}

#[test]
fn what_only_a_shared_array_holds_lives_until_it_is_taken_out() {
    let mut vm = load(builder(), "class Rider { }");
    let bus = vm.find_class::<Bus>("Bus").unwrap().create(&mut vm).unwrap();
    let rider = vm.create("Rider").unwrap();
    let weak = rider.to_ref(&vm).unwrap();
    Bus::RIDERS.get(&mut vm, &bus).unwrap().push(&mut vm, rider).unwrap();
    vm.collect_garbage();
    assert!(weak.get(&vm).is_some());
    Bus::RIDERS.get(&mut vm, &bus).unwrap().remove(&mut vm, 0).unwrap();
    vm.collect_garbage();
    assert!(weak.get(&vm).is_none());
}

#[test]
fn shared_properties_survive_reloads_that_change_a_parent() {
    let mut vm = load(builder(), "class Night extends Bus { var lamps = 2; }");
    let bus = vm.find_class::<Bus>("Night").unwrap().create(&mut vm).unwrap();
    let list = Bus::STOPS.get(&mut vm, &bus).unwrap();
    let mut expected = Vec::new();
    for source in [
        "class Night extends Bus { var first = 1.5; var lamps = 2; }",
        "class Late extends Bus { var hour = 23; } class Night extends Late { var lamps = 2; }",
        "class Night extends Coach { var lamps = 2; }",
        "class Night extends Bus { var lamps = 2; }",
    ] {
        list.push(&mut vm, source).unwrap();
        expected.push(source);
        vm.load_source("test.bps", source).unwrap();
        vm.collect_garbage();
        assert_eq!(stops(&mut vm, &bus), expected);
    }
    vm.load_source("test.bps", "class Night extends Actor { var lamps = 2; }").unwrap();
    assert_eq!(Bus::STOPS.get(&mut vm, &bus).unwrap_err().kind(), ErrorKind::NotFound);
    vm.load_source("test.bps", "class Night extends Coach { var lamps = 2; }").unwrap();
    assert_eq!(stops(&mut vm, &bus), expected);
    let coach = bus.cast::<Coach>(&vm).unwrap();
    assert_eq!(Coach::DECKS.get(&mut vm, &coach).unwrap().len(&vm).unwrap(), 0);
}

#[test]
fn a_save_holds_shared_properties_and_bindings_but_not_transient_ones() {
    let source = r#"var bus = new Bus(); var alias = bus.stops; var heard = 0;
        fn hear() { heard += 1; }
        fn fill() { alias.push("Zoo"); bus.fares["adult"] = 3; bus.riders.push(bus); bus.seen.push(1); bus.left.bind(hear); }
        fn check() {
            alias.push("Pier");
            bus.left.emit();
            assert(bus.fares["adult"] == 3 && bus.riders[0] == bus && bus.seen.len() == 0 && heard == 1);
        }"#;
    let (mut vm, mut bytes) = (load(builder(), source), Vec::new());
    run(&mut vm, "fill");
    let bus: Handle<Bus> = vm.global("bus").unwrap();
    Bus::SOLD.get(&mut vm, &bus).unwrap().push(&mut vm, Ticket { zone: 4 }).unwrap();
    vm.set(&bus, Bus::CODE.name(), 7).unwrap();
    vm.save(&mut bytes).unwrap();

    let mut vm = load(builder(), source);
    vm.restore(&bytes[..]).unwrap();
    run(&mut vm, "check");
    let bus: Handle<Bus> = vm.global("bus").unwrap();
    assert_eq!(stops(&mut vm, &bus), ["Zoo", "Pier"]);
    assert_eq!(Bus::SOLD.get(&mut vm, &bus).unwrap().to_vec(&vm).unwrap(), [Ticket { zone: 4 }]);
    assert_eq!(Bus::CODE.get(&mut vm, &bus).unwrap(), 7);
}

#[test]
fn a_native_event_reaches_handlers_and_tasks_across_a_reload() {
    let source = r#"class Night extends Bus { }
        var bus = new Night(); var heard: [string] = [];
        fn hear(stop: string, ticket: Ticket) { heard.push("{stop} {ticket.zone}"); }
        async fn wait() { await bus.left; heard.push("left"); }
        fn listen() { bus.arrived.bind(hear); async wait(); bus.halt("Zoo"); }"#;
    let mut vm = load(builder(), source);
    run(&mut vm, "listen");
    vm.load_source("test.bps", &source.replace("extends Bus { }", "extends Coach { event own(); }")).unwrap();
    let bus: Handle<Bus> = vm.global("bus").unwrap();
    vm.call::<()>(&bus, "halt", ("Pier",)).unwrap();
    vm.emit(&bus, "left", ()).unwrap();
    assert_eq!(vm.global::<Vec<String>>("heard").unwrap(), ["Zoo 2", "Pier 2", "left"]);
    assert_eq!(vm.emit(&bus, "arrived", (1, 2)).unwrap_err().kind(), ErrorKind::Type);
    fails(vm.emit(&bus, "crashed", ()), ErrorKind::NotFound, "crashed");
}

#[test]
fn the_declarations_hold_shared_properties_and_events() {
    declares(
        &builder().build().unwrap(),
        &[
            "/// Where it halts.\n    var stops: [string]",
            "/// At each stop.",
            "event arrived(stop: string, ticket: Ticket);",
        ],
    );
    agrees(
        builder(),
        &[
            (
                r#"fn f(c: Coach) -> int { c.stops.push("a"); c.left.emit(); return c.fares["a"] + c.decks[0] + c.line; }"#,
                true,
            ),
            (
                r#"class Night extends Coach { default stops = ["a"]; var own = 1; async fn f() { await left; own = 2; } }"#,
                true,
            ),
            ("fn f(b: Bus) { b.sold = []; }", false),
            ("fn f(b: Bus) { print(b.secret); }", false),
            ("fn f(b: Bus) { b.arrived.emit(); }", false),
            ("class Night extends Bus { event left(); }", false),
        ],
    );
}

#[test]
fn a_shared_property_may_have_any_type_that_crosses() {
    #[derive(Default, bpvm::Native)]
    #[bpvm(shared(
        grid: ArrayOf<ArrayOf<i64>>,
        ticket: Ticket,
        best: Option<i64>,
        next: Option<Handle<Depot>>,
        routes: MapOf<i64, Vec<Ticket>>,
        on_open: Option<bpvm::Function<(), i64>>,
    ))]
    struct Depot;

    let source = "var depot = new Depot();
        fn fill() {
            assert(depot.best == none && depot.next == none && depot.ticket.zone == 0);
            depot.grid.push([1]); depot.ticket.zone = 2; depot.best = 3; depot.next = depot; depot.routes[4] = [Ticket(5)];
            depot.on_open = || depot.grid[0][1];
        }";
    let mut vm = load(Vm::builder().class::<Depot>(), source);
    run(&mut vm, "fill");
    vm.collect_garbage();
    let depot: Handle<Depot> = vm.global("depot").unwrap();
    let row: ArrayOf<i64> = Depot::GRID.get(&mut vm, &depot).unwrap().get(&vm, 0).unwrap();
    row.push(&mut vm, 6).unwrap();
    assert_eq!(Depot::ON_OPEN.get(&mut vm, &depot).unwrap().unwrap().call(&mut vm, ()).unwrap(), 6);
    assert_eq!(Depot::TICKET.get(&mut vm, &depot).unwrap(), Ticket { zone: 2 });
    assert_eq!(Depot::BEST.get(&mut vm, &depot).unwrap(), Some(3));
    assert_eq!(Depot::NEXT.get(&mut vm, &depot).unwrap(), Some(depot.clone()));
    assert_eq!(Depot::ROUTES.get(&mut vm, &depot).unwrap().get(&vm, 4).unwrap(), Some(vec![Ticket { zone: 5 }]));
}

#[test]
fn a_member_whose_name_or_key_breaks_a_rule_fails_the_build() {
    macro_rules! refused {
        ($words:literal, $($options:tt)*) => {{
            #[derive(Default, bpvm::Native)]
            #[bpvm(extends = Bus, $($options)*)]
            struct Tram;
            fails(Vm::builder().class::<Tram>().build(), ErrorKind::Definition, $words);
        }};
    }
    refused!("line", shared(line: i64));
    refused!("left", shared(left: i64));
    refused!("stops", events(stops()));
    refused!("halt", events(halt()));
    refused!("rang", events(rang(), rang(n: i64)));
    refused!(
        "a b",
        events(
            #[bpvm(name = "a b")]
            rang()
        )
    );
    refused!("no map can have such keys", shared(by_list: MapOf<ArrayOf<i64>, i64>));
}

#[test]
fn an_edit_of_a_default_reaches_a_shared_array_that_nothing_has_changed() {
    let source = r#"class Night extends Bus { default stops = ["Depot"]; }"#;
    let mut vm = load(builder(), source);
    let [plain, changed] = [(); 2].map(|()| vm.find_class::<Bus>("Night").unwrap().create(&mut vm).unwrap());
    vm.call::<()>(&changed, "halt", ("Zoo",)).unwrap();
    vm.load_source("test.bps", &source.replace("Depot", "Pier")).unwrap();
    assert_eq!([stops(&mut vm, &plain), stops(&mut vm, &changed)], [vec!["Pier"], vec!["Depot", "Zoo"]]);
}

#[test]
fn an_event_parameter_may_have_the_name_of_a_script_keyword() {
    #[derive(Default, bpvm::Native)]
    #[bpvm(events(enrolled(class: String)))]
    struct School;

    let vm = Vm::builder().class::<School>().build().unwrap();
    assert!(vm.declarations().contains("event enrolled(class_: string);"), "{}", vm.declarations());
}
