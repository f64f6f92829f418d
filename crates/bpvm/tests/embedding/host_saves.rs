//! The host's parts of a save: opaque values, hidden fields and named objects.

use std::any::Any;
use std::collections::{BTreeMap, HashMap, HashSet};

use bpvm::{Builder, Context, Error, ErrorKind, Handle, Native, Result, ScriptType, Task, Value, Vm};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{fails, load, run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ScriptType, Serialize, Deserialize)]
#[bpvm(opaque, save)]
struct Entity(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash, ScriptType)]
#[bpvm(opaque)]
struct Socket(u32);

#[derive(Default, Native)]
struct Body {
    #[bpvm(property)]
    mass: f64,
    #[bpvm(save)]
    contacts: BTreeMap<(i32, i32), Option<Option<String>>>,
    #[bpvm(save)]
    speed: f64,
    cache: u32,
}

fn host() -> Builder {
    Vm::builder()
        .class::<Body>()
        .function("entity", |n: u32| Entity(n))
        .function("number", |entity: Entity| entity.0)
        .function("socket", |n: u32| Socket(n))
}

const GAME: &str = r#"
struct Aim { var at: Entity?; }
class Hero extends Body { var target: Entity?; var aim: Aim; }
var hero: Hero?;
var party: [Entity];
var names: [Entity: string];
var anything: any;
var recall: (fn() -> int)?;
var followed = 0;
async fn follow(leader: Entity) { await delay(1.0); followed = number(leader); }
fn begin() {
    hero = new Hero(target: entity(1), aim: Aim(at: entity(2)));
    party = [entity(1), entity(2), entity(1)];
    names[entity(1)] = "one"; names[entity(2)] = "two";
    anything = entity(3);
    let caught = entity(4);
    recall = || number(caught);
    async follow(entity(5));
}
fn describe(first: int) -> string {
    let h = hero as Hero;
    let call = recall as fn() -> int;
    let numbers = [number(h.target as Entity), number(h.aim.at as Entity), number(anything as Entity), call(), followed];
    return "{numbers} {names[entity(first)]} {names[party[1]]} {party[0] == party[2]} {party[0] == entity(first)}";
}"#;

fn game() -> Vm {
    let mut vm = load(host(), GAME);
    run(&mut vm, "begin");
    vm
}

fn try_save(vm: &Vm) -> Result<String> {
    let mut save = Vec::new();
    vm.save(&mut save)?;
    Ok(String::from_utf8(save).unwrap())
}

#[track_caller]
fn saved(vm: &Vm) -> String {
    try_save(vm).unwrap()
}

#[track_caller]
fn restored(host: Builder, source: &str, save: &str) -> Vm {
    let mut vm = load(host, source);
    vm.restore(save.as_bytes()).unwrap();
    vm
}

fn renumber(mut change: impl FnMut(u32) -> u32) -> impl FnMut(&mut Context, &mut dyn Any) -> Result<()> {
    move |_, value| {
        let Entity(number) = value.downcast_mut().unwrap();
        *number = change(*number);
        Ok(())
    }
}

fn describe(vm: &mut Vm, first: i64) -> String {
    assert!(vm.step(1.0).is_empty());
    vm.call_function("describe", (first,)).unwrap()
}

#[test]
fn opaque_values_come_back_wherever_they_were() {
    let save = saved(&game());
    let mut vm = restored(host(), GAME, &save);
    assert_eq!(saved(&vm), save);
    assert_eq!(describe(&mut vm, 1), "[1, 2, 3, 4, 5] one two true true");
}

#[test]
fn each_distinct_value_is_mapped_once() {
    let (mut vm, mut seen) = (load(host(), GAME), Vec::new());
    let shift = renumber(|number| {
        seen.push(number);
        number + 10
    });
    vm.restore_mapping(saved(&game()).as_bytes(), shift).unwrap();
    seen.sort_unstable();
    assert_eq!(seen, [1, 2, 3, 4, 5]);
    assert_eq!(describe(&mut vm, 11), "[11, 12, 13, 14, 15] one two true true");
}

#[test]
fn values_may_change_places_in_the_game_that_saved_them() {
    let mut vm = game();
    let save = saved(&vm);
    vm.restore_mapping(save.as_bytes(), renumber(|number| 6 - number)).unwrap();
    assert_eq!(describe(&mut vm, 5), "[5, 4, 3, 2, 1] one two true true");
}

#[test]
fn a_mapping_that_fails_or_merges_two_values_changes_nothing() {
    let mut vm = game();
    let (save, hero) = (saved(&vm), vm.global::<Handle>("hero").unwrap());
    let merged = vm.restore_mapping(save.as_bytes(), renumber(|number| number.max(2)));
    fails(merged, ErrorKind::BadSave, "the save has a `Entity`, which has become equal to another");
    let error = vm.restore_mapping(save.as_bytes(), |_, _| Err(Error::new("no room for entities"))).unwrap_err();
    assert_eq!(error.message(), "no room for entities");
    assert!(hero.is_alive(&vm));
    assert_eq!(saved(&vm), save);
}

#[test]
fn a_mapping_may_run_scripts_that_collect_garbage() {
    let source = format!("{GAME} fn churn() {{ for i in 0..20000 {{ anything = [entity(100 + i)]; }} }}");
    let mut vm = load(host().heap_limit(1 << 20), &source);
    vm.restore_mapping(saved(&game()).as_bytes(), |cx, _| cx.call_function("churn", ())).unwrap();
    assert_eq!(describe(&mut vm, 1), "[1, 2, 3, 4, 5] one two true true");
}

#[test]
fn a_value_that_cannot_be_saved_fails_the_save_with_its_path() {
    let declarations = "
        struct Line { var socket: Socket?; } enum Link { Down, Up(socket: Socket) }
        class Peer extends Actor { var lines: [Line]; }
        var one: any; var by_name: [string: Socket]; var by_socket: [Socket: int];
        async fn listen(on: [Socket]) { await delay(1.0); print(on); }";
    let places = [
        "one = socket(1);",
        "new Peer(lines: [Line(), Line(socket: socket(1))]);",
        r#"by_name["home"] = socket(1);"#,
        "by_socket[socket(1)] = 1;",
        "one = Link.Up(socket(1));",
        "let s = socket(1); one = || print(s);",
        "async listen([socket(1)]);",
    ]
    .map(|statement| {
        let mut vm = load(host(), &format!("{declarations} fn begin() {{ {statement} }}"));
        run(&mut vm, "begin");
        let cause = "the host cannot save a `Socket`, so mark what holds it `@transient`";
        fails(try_save(&vm), ErrorKind::Script, cause).message().replace(cause, "")
    });
    assert_eq!(
        places,
        [
            "`one`",
            "`Peer#1.lines[1].socket`",
            "`by_name[\"home\"]`",
            "`by_socket.<key>`",
            "`one.socket`",
            "`one.<captured>`",
            "`on[0]` in a task that waits in `listen`"
        ]
        .map(|place| format!("cannot save {place}: "))
    );
}

#[test]
fn a_transient_holder_keeps_a_value_out_of_the_save() {
    let source = "
        struct Line { @transient var socket: Socket?; var port = 0; }
        class Peer { @transient var sockets: [Socket]; var line: Line; }
        @transient var main_socket: Socket?; var peer = new Peer();
        fn begin() { main_socket = socket(1); peer.sockets = [socket(2)]; peer.line = Line(socket: socket(3), port: 80); }
        fn check() { assert(main_socket == none && peer.sockets.len() == 0 && peer.line == Line(port: 80)); }";
    let mut vm = load(host(), source);
    run(&mut vm, "begin");
    let save = saved(&vm);
    assert!(!save.contains("\"opaque\""), "{save}");
    run(&mut restored(host(), source, &save), "check");
}

#[test]
fn a_value_whose_type_is_gone_or_changed_is_refused() {
    #[derive(Clone, Debug, PartialEq, Eq, Hash, ScriptType, Serialize, Deserialize)]
    #[bpvm(opaque, save)]
    struct Renamed(u32);
    #[derive(Clone, Debug, PartialEq, Eq, Hash, ScriptType)]
    #[bpvm(opaque, name = "Entity")]
    struct Unsaved(u32);
    #[derive(Clone, Debug, PartialEq, Eq, Hash, ScriptType, Serialize, Deserialize)]
    #[bpvm(opaque, save, name = "Entity")]
    struct Text(String);
    #[derive(Default, Native)]
    #[bpvm(name = "Entity")]
    struct Class {}

    let mut vm = load(host(), "var held: any;");
    vm.set_global("held", Entity(1)).unwrap();
    let save = saved(&vm);
    for (host, cause) in [
        (Vm::builder(), "which this host cannot restore"),
        (Vm::builder().script_type::<Renamed>(), "which this host cannot restore"),
        (Vm::builder().script_type::<Unsaved>(), "which this host cannot restore"),
        (Vm::builder().class::<Class>(), "which this host cannot restore"),
        (Vm::builder().script_type::<Text>(), "the save has a `Entity` that cannot be read"),
    ] {
        let mut later = load(host, "var held: any = 7;");
        fails(later.restore(save.as_bytes()), ErrorKind::BadSave, cause);
        assert_eq!(later.global::<i64>("held").unwrap(), 7);
    }
}

#[test]
fn an_object_does_not_come_back_as_an_opaque_value_of_its_classs_name() {
    #[derive(Default, Native)]
    #[bpvm(name = "Entity")]
    struct Class {}

    let source = "var held: any; var typed: Entity?;";
    let begin = "fn begin() { held = new Entity(); typed = new Entity(); }";
    let mut vm = load(Vm::builder().class::<Class>(), &format!("{source} {begin}"));
    run(&mut vm, "begin");
    fails(load(host(), source).restore(saved(&vm).as_bytes()), ErrorKind::BadSave, "`Entity` is opaque");

    let mut vm = load(Vm::builder(), &format!("{source} {begin} class Entity {{ }}"));
    run(&mut vm, "begin");
    let later = restored(host(), source, &saved(&vm));
    assert_eq!(later.global::<Option<Entity>>("typed").unwrap(), None);
    fails(later.global::<Entity>("held"), ErrorKind::Type, "expected `Entity`");
}

#[test]
fn a_value_whose_holder_changes_type_is_parked_until_it_changes_back() {
    let mut vm = load(host(), "var held: Entity?;");
    vm.set_global("held", Entity(1)).unwrap();
    for ty in ["Socket", "Body", "int"] {
        let between = restored(host(), &format!("var held: {ty}?;"), &saved(&vm));
        assert_eq!(between.global::<Value>("held").unwrap(), Value::None);
        let mut later = load(host(), "var held: Entity?;");
        later.restore_mapping(saved(&between).as_bytes(), renumber(|number| number + 1)).unwrap();
        assert_eq!(later.global::<Option<Entity>>("held").unwrap(), Some(Entity(2)), "{ty}");
    }
}

#[test]
fn marked_hidden_fields_are_saved_and_the_others_start_afresh() {
    let mut vm = game();
    let contacts = BTreeMap::from([((1, -2), Some(None)), ((3, 4), Some(Some("\"wall\"\n".to_owned())))]);
    let hero: Handle<Body> = vm.global("hero").unwrap();
    *hero.borrow_mut(&mut vm).unwrap() = Body { mass: 2.0, contacts: contacts.clone(), speed: f64::INFINITY, cache: 9 };
    let later = restored(host(), GAME, &saved(&vm));
    let hero: Handle<Body> = later.global("hero").unwrap();
    let body = hero.borrow(&later).unwrap();
    assert_eq!((body.mass, &body.contacts, body.speed, body.cache), (2.0, &contacts, f64::INFINITY, 0));
}

#[test]
fn a_hidden_field_that_is_gone_is_reported_and_one_that_is_new_has_its_default() {
    #[derive(Default, Native)]
    #[bpvm(name = "Body")]
    struct Later {
        #[bpvm(save)]
        spin: i32,
    }

    let source = "var body = new Body();";
    let mut vm = load(host(), source);
    vm.global::<Handle<Body>>("body").unwrap().borrow_mut(&mut vm).unwrap().speed = 3.0;
    let mut later = load(Vm::builder().class::<Later>(), source);
    let report = later.restore(saved(&vm).as_bytes()).unwrap().to_string();
    assert_eq!(later.global::<Handle<Later>>("body").unwrap().borrow(&later).unwrap().spin, 0);
    assert_eq!(report, "Body.contacts: 1 value parked\nBody.speed: 1 value parked");
    let save = saved(&later);
    assert!(later.restore(save.as_bytes()).unwrap().is_empty());
    assert_eq!(saved(&later), save);

    let report = vm.restore(save.as_bytes()).unwrap().to_string();
    assert_eq!(report, "Body.contacts: 1 value restored\nBody.speed: 1 value restored\nBody.spin: 1 value parked");
    assert_eq!(vm.global::<Handle<Body>>("body").unwrap().borrow(&vm).unwrap().speed, 3.0);

    later.forget_parked();
    vm.restore(saved(&later).as_bytes()).unwrap();
    assert_eq!(vm.global::<Handle<Body>>("body").unwrap().borrow(&vm).unwrap().speed, 0.0);
}

#[test]
fn a_parked_hidden_field_that_comes_back_with_another_type_stays_parked() {
    #[derive(Default, Native)]
    #[bpvm(name = "Body")]
    struct Bare;
    #[derive(Default, Native)]
    #[bpvm(name = "Body")]
    struct Worded {
        #[bpvm(save)]
        speed: String,
    }

    let source = "var body = new Body();";
    let mut vm = load(host(), source);
    vm.global::<Handle<Body>>("body").unwrap().borrow_mut(&mut vm).unwrap().speed = 3.0;
    let bare = restored(Vm::builder().class::<Bare>(), source, &saved(&vm));
    let worded = restored(Vm::builder().class::<Worded>(), source, &saved(&bare));
    assert_eq!(worded.global::<Handle<Worded>>("body").unwrap().borrow(&worded).unwrap().speed, "");
    let save: serde_json::Value = serde_json::from_str(&saved(&worded)).unwrap();
    assert_eq!(save["objects"][0]["parked_hidden"]["Body.speed"], json!(["3.0"]));
}

#[test]
fn a_script_can_neither_take_nor_claim_a_parked_hidden_field() {
    let source = |rest: &str| {
        format!(
            r#"class Thief {rest} var body = new Thief();
               fn steal() {{ assert(body.take_parked("Body.speed") == none && body.take_parked("speed") == none); }}"#
        )
    };
    let mut vm = load(host(), &source("extends Body { }"));
    vm.global::<Handle<Body>>("body").unwrap().borrow_mut(&mut vm).unwrap().speed = 3.0;
    let mut bare = restored(Vm::builder(), &source("{ }"), &saved(&vm));
    bare.call_function::<()>("steal", ()).unwrap();
    for members in [r#"{ @was("Body.speed") var loot: [any]; }"#, r#"{ @was("Body.speed") var count: int; }"#] {
        bare.load_source("test.bps", &source(members)).unwrap();
    }
    let back = restored(host(), &source("extends Body { }"), &saved(&bare));
    assert_eq!(back.global::<Handle<Body>>("body").unwrap().borrow(&back).unwrap().speed, 3.0);
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Order {
    Follow(Entity),
    Guard { post: Box<Entity>, hours: u32 },
    Swap(Entity, Entity),
}

#[derive(Debug, Default, PartialEq, Native)]
struct Squad {
    #[bpvm(save)]
    leader: Option<Entity>,
    #[bpvm(save)]
    members: HashSet<Entity>,
    #[bpvm(save)]
    orders: HashMap<Entity, Vec<Order>>,
    /// Its text is that of an entity.
    #[bpvm(save)]
    size: (u32,),
}

const SQUAD: &str = "var squad = new Squad(); var hero = entity(1);";

/// A squad of the entities that are numbered from `first`.
fn squad(first: u32) -> Squad {
    let [a, b, c, d] = [0, 1, 2, 3].map(|n| Entity(first + n));
    let orders = vec![Order::Follow(a), Order::Guard { post: Box::new(c), hours: 2 }, Order::Swap(d, b)];
    Squad { leader: Some(a), members: [a, b].into(), orders: [(b, orders)].into(), size: (2,) }
}

fn save_of_squad() -> String {
    let mut vm = load(host().class::<Squad>(), SQUAD);
    *vm.global::<Handle<Squad>>("squad").unwrap().borrow_mut(&mut vm).unwrap() = squad(1);
    saved(&vm)
}

#[test]
fn the_opaque_values_in_a_hidden_field_are_mapped_with_the_others() {
    let (mut vm, mut seen) = (load(host().class::<Squad>(), SQUAD), Vec::new());
    let shift = renumber(|number| {
        seen.push(number);
        number + 10
    });
    vm.restore_mapping(save_of_squad().as_bytes(), shift).unwrap();
    seen.sort_unstable();
    assert_eq!(seen, [1, 2, 3, 4]);
    assert_eq!(*vm.global::<Handle<Squad>>("squad").unwrap().borrow(&vm).unwrap(), squad(11));
    assert_eq!(vm.global::<Entity>("hero").unwrap(), Entity(11));

    let merged = vm.restore_mapping(save_of_squad().as_bytes(), renumber(|number| number.min(3)));
    fails(merged, ErrorKind::BadSave, "has become equal to another");
}

#[test]
fn the_opaque_values_in_a_parked_hidden_field_are_mapped_by_every_restore() {
    #[derive(Default, Native)]
    #[bpvm(name = "Squad")]
    struct Bare;

    // One host lacks the fields, and the other the whole class.
    for (between, source) in [(host().class::<Bare>(), SQUAD), (host(), "var squad: Object?;")] {
        let mut between = load(bpvm::internal::with_gc_stress(between), source);
        between.restore_mapping(save_of_squad().as_bytes(), renumber(|number| number + 10)).unwrap();
        between.load_source("more.bps", "class More { var lists: [any]; }").unwrap();
        between.collect_garbage();
        bpvm::internal::verify_heap(&between).unwrap();
        let mut vm = load(host().class::<Squad>(), SQUAD);
        vm.restore_mapping(saved(&between).as_bytes(), renumber(|number| number + 100)).unwrap();
        assert_eq!(*vm.global::<Handle<Squad>>("squad").unwrap().borrow(&vm).unwrap(), squad(111), "{source}");
    }
}

#[test]
fn a_hidden_field_with_an_opaque_value_that_could_not_be_mapped_fails_the_save() {
    #[derive(Clone, Debug, PartialEq, Eq, Hash, ScriptType, Serialize, Deserialize)]
    #[bpvm(opaque)]
    struct Port(u32);
    #[derive(Serialize, Deserialize)]
    #[serde(transparent)]
    struct Owner(Entity);
    #[derive(Default, Native)]
    struct Link {
        #[bpvm(save)]
        port: Option<Port>,
        #[bpvm(save)]
        owner: Option<Owner>,
    }

    let mut vm = load(host().class::<Link>().script_type::<Port>(), "var link = new Link();");
    let link: Handle<Link> = vm.global("link").unwrap();
    *link.borrow_mut(&mut vm).unwrap() = Link { port: Some(Port(80)), owner: None };
    fails(try_save(&vm), ErrorKind::Script, "`Link#1.port`: it holds a `Port`, which the host cannot save");
    *link.borrow_mut(&mut vm).unwrap() = Link { port: None, owner: Some(Owner(Entity(1))) };
    fails(try_save(&vm), ErrorKind::Script, "`Link#1.owner`: `Owner` writes a `Entity` as if it were itself");
}

#[test]
fn a_hidden_field_that_serde_refuses_fails_the_save_with_its_path() {
    #[derive(Default, Native)]
    struct Log {
        #[bpvm(save)]
        lines: std::cell::RefCell<u32>,
    }

    let vm = load(Vm::builder().class::<Log>(), "var log = new Log();");
    let log: Handle<Log> = vm.global("log").unwrap();
    let log = log.borrow(&vm).unwrap();
    let _in_use = log.lines.borrow_mut();
    fails(try_save(&vm), ErrorKind::Script, "`Log#1.lines`");
}

#[test]
fn named_objects_come_back_by_name_and_keep_their_identity() {
    let mut vm = game();
    let (hero, camera) = (vm.global::<Handle>("hero").unwrap(), vm.create("Hero").unwrap());
    let (doomed, forgotten) = (vm.create("Body").unwrap(), vm.create("Body").unwrap());
    vm.set(&camera, "target", Entity(8)).unwrap();
    for (name, object) in [("hero", &hero), ("a \"camera\"", &camera), ("doomed", &doomed), ("forgotten", &forgotten)] {
        vm.set_named(name, Some(object)).unwrap();
    }
    vm.destroy(&doomed).unwrap();
    vm.set_named("forgotten", None).unwrap();
    let save = saved(&vm);
    vm.set_named("newer", Some(&hero)).unwrap();

    vm.restore(save.as_bytes()).unwrap();
    assert_eq!(vm.named("hero"), vm.global("hero").unwrap());
    let restored_camera = vm.named("a \"camera\"").unwrap();
    assert_eq!(vm.get::<Entity>(&restored_camera, "target").unwrap(), Entity(8));
    assert_eq!(["doomed", "forgotten", "newer"].map(|name| vm.named(name)), [None, None, None]);
    assert!(!camera.is_alive(&vm));
    assert_eq!(saved(&vm), save);
}

#[test]
fn a_name_follows_its_object_through_reloads() {
    let mut vm = load(host(), "class Camera { var zoom = 1; }");
    let camera = vm.create("Camera").unwrap();
    vm.set(&camera, "zoom", 2).unwrap();
    vm.set_named("camera", Some(&camera)).unwrap();
    drop(camera);
    let save = saved(&vm);
    vm.load_source("test.bps", r#"@was("Camera") class Lens { var near = 0; var zoom = 1.0; }"#).unwrap();
    for _ in 0..2 {
        let camera = vm.named("camera").unwrap();
        assert_eq!(vm.get::<f64>(&camera, "zoom").unwrap(), 2.0);
        vm.restore(save.as_bytes()).unwrap();
    }
    let mut other = load(host(), "");
    assert_eq!(other.set_named("camera", vm.named("camera").as_ref()).map_err(|it| it.kind()), Err(ErrorKind::WrongVm));
}

#[test]
fn damage_in_the_hosts_parts_is_refused_and_changes_nothing() {
    let mut vm = game();
    let hero = vm.global::<Handle>("hero").unwrap();
    vm.set_named("hero", Some(&hero)).unwrap();
    let save = saved(&vm);
    let whole: serde_json::Value = serde_json::from_str(&save).unwrap();
    let mut outcomes = Vec::new();
    let mut spare = whole["opaque"].as_array().unwrap().clone();
    spare.push(json!({ "id": whole["opaque"][0]["id"], "class": "Entity", "value": "(99)" }));
    for (place, damage) in [
        ("/opaque", json!(7)),
        ("/opaque", json!([])),
        ("/opaque", json!(spare)),
        ("/opaque/0", json!(null)),
        ("/opaque/0/id", json!(1)),
        ("/opaque/0/id", json!(i64::MIN)),
        ("/opaque/0/class", json!("Socket")),
        ("/opaque/0/class", json!("Hero")),
        ("/opaque/0/value", json!(1)),
        ("/opaque/0/value", json!("(")),
        ("/opaque/0/value", whole["opaque"][1]["value"].clone()),
        ("/named", json!([1])),
        ("/named/hero", json!(999)),
        ("/named/hero", json!(0)),
        ("/named/hero", json!(null)),
        ("/objects/0/hidden", json!(3)),
        ("/objects/0/hidden", json!({ "speed": "1.0" })),
        ("/objects/0/hidden", json!({ ".": "1.0" })),
        ("/objects/0/hidden/Body.speed", json!(1.0)),
        ("/objects/0/hidden/Body.speed", json!("fast")),
        ("/objects/0/hidden/Body.speed", json!([-1])),
        ("/objects/0/hidden", json!({ "Body.gone": [-99] })),
        ("/objects/0/hidden", json!({ "Body.gone": [1] })),
        ("/objects/0/hidden", json!({ "Body.gone": [["1.0"]] })),
    ] {
        let mut damaged = whole.clone();
        damaged["checksum"] = json!("unchecked");
        *damaged.pointer_mut(place).unwrap() = damage.clone();
        let mut vm = restored(host(), GAME, &save);
        match vm.restore(damaged.to_string().as_bytes()) {
            Err(error) if error.kind() == ErrorKind::BadSave => assert_eq!(saved(&vm), save, "{place}: {damage}"),
            outcome => outcomes.push(format!("{place}: {damage}: {outcome:?}")),
        }
    }
    assert_eq!(outcomes, [""; 0]);

    let mut edited = whole;
    edited["checksum"] = json!("unchecked");
    edited["opaque"][4]["value"] = json!("(77)");
    vm.restore(edited.to_string().as_bytes()).unwrap();
    assert_eq!(vm.global::<Vec<Entity>>("party").unwrap(), [Entity(77), Entity(2), Entity(77)]);
}

#[test]
fn the_host_maps_nothing_from_a_save_whose_checksum_is_wrong() {
    let (mut vm, mut mapped) = (game(), 0);
    let damaged = saved(&vm).replace("\"(3)\"", "\"(9)\"");
    let count = |_: &mut Context, _: &mut dyn Any| {
        mapped += 1;
        Ok(())
    };
    fails(vm.restore_mapping(damaged.as_bytes(), count), ErrorKind::BadSave, "checksum does not match");
    assert_eq!(mapped, 0);
}

#[test]
fn a_game_that_uses_none_of_this_saves_as_in_a_host_that_has_none() {
    let source = "class Door { var open = true; } var doors = [new Door()]; async fn wait() { await delay(1.0); }";
    let [plain, rich] = [Vm::builder(), host().function("later", || bpvm::promise::<i64>().1)].map(|host| {
        let mut vm = load(host.seed(1), source);
        vm.call_function::<Task>("wait", ()).unwrap();
        let mut save: serde_json::Map<_, _> = serde_json::from_str(&saved(&vm)).unwrap();
        // A save lists all of the host's classes.
        save.retain(|key, _| key != "classes" && key != "checksum");
        serde_json::to_string(&save).unwrap()
    });
    assert_eq!(plain, rich);
    assert_eq!(["\"opaque\"", "\"hidden\"", "\"named\""].map(|key| plain.contains(key)), [false; 3]);
}
