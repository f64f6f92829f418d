//! The host's `async fn`s, whose work ends later.

use std::sync::{Arc, Mutex};
use std::{fs, io, thread};

use bpvm::{
    Builder, Context, ErrorKind, Handle, Native, Pending, Promise, Result, ScriptType, Task, TaskState, Value, Vm,
    internal, promise,
};

use crate::defined::agrees;
use crate::{fails, load};

/// The loads that scripts have asked for, which the test ends when it likes.
#[derive(Clone, Default)]
struct Loads(Arc<Mutex<Vec<Load>>>);

type Load = (String, Promise<i64>);

impl Loads {
    fn begin(&self, path: &str) -> Pending<i64> {
        let (promise, pending) = promise();
        self.0.lock().unwrap().push((path.into(), promise));
        pending
    }

    /// After a restore `fetch` is begun again, and `fetch_once` is not.
    fn host(&self) -> Builder {
        let (again, once) = (self.clone(), self.clone());
        Vm::builder()
            .function("fetch", move |path: String| again.begin(&path).begun_again_by("fetch", [Value::String(path)]))
            .function("fetch_once", move |path: String| once.begin(&path))
    }

    fn paths(&self) -> Vec<String> {
        self.0.lock().unwrap().iter().map(|(path, _)| path.clone()).collect()
    }

    fn take(&self, path: &str) -> Promise<i64> {
        let position = self.paths().iter().position(|it| it == path).unwrap();
        self.0.lock().unwrap().remove(position).1
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, ScriptType, serde::Serialize, serde::Deserialize)]
#[bpvm(opaque, save)]
struct Texture(u32);

#[derive(Clone, Default, ScriptType)]
struct Size {
    width: i64,
    height: i64,
}

#[derive(Default, Native)]
struct Disk {
    #[bpvm(property)]
    reads: i64,
}

#[bpvm::methods]
impl Disk {
    /// Measures a picture.
    fn measure(&mut self, scale: i64) -> Pending<Size> {
        self.reads += 1;
        ready(Size { width: 4 * scale, height: 3 * scale })
    }

    fn flush(&self) -> Pending {
        ready(())
    }
}

fn ready<T: bpvm::ToScript + Send + 'static>(value: T) -> Pending<T> {
    let (promise, pending) = promise();
    promise.resolve(value);
    pending
}

const GAME: &str = r#"
var heard: [string];
async fn read(path: string) {
    defer { heard.push("left {path}"); }
    let size = await fetch(path);
    heard.push("{path} is {size}");
}
async fn read_once(path: string) { let size = await fetch_once(path); heard.push("{path} is {size}"); }
async fn hurry() {
    race {
        let size = await fetch("slow") => { heard.push("got {size}"); }
        await delay(2.0) => { heard.push("late"); }
    }
}"#;

const NOT_AGAIN: &str = "the game was restored while this waited for the host, which cannot begin the work again";

fn heard(vm: &Vm) -> Vec<String> {
    vm.global("heard").unwrap()
}

/// Steps a second, and gives the messages of what failed.
fn step(vm: &mut Vm) -> Vec<String> {
    vm.step(1.0).iter().map(|error| error.message().to_owned()).collect()
}

#[track_caller]
fn step_well(vm: &mut Vm) {
    assert_eq!(step(vm), [""; 0]);
}

/// A game in which `function("map")` waits.
fn waiting_in(function: &str) -> (Vm, Loads, Task) {
    let loads = Loads::default();
    let mut vm = load(loads.host(), GAME);
    let task = vm.call_function(function, ("map",)).unwrap();
    (vm, loads, task)
}

fn saved(vm: &Vm) -> Vec<u8> {
    let mut save = Vec::new();
    vm.save(&mut save).unwrap();
    save
}

fn restored(host: Builder, source: &str, save: &[u8]) -> Vm {
    let mut vm = load(host, source);
    vm.restore(save).unwrap();
    vm
}

#[test]
fn a_task_goes_on_in_the_first_frame_after_another_thread_resolves_its_promise() {
    let (mut vm, loads, task) = waiting_in("read");
    step_well(&mut vm);
    assert!(task.is_running(&vm) && vm.has_work());
    let promise = loads.take("map");
    thread::spawn(move || promise.resolve(7)).join().unwrap();
    assert_eq!(heard(&vm), [""; 0]);
    step_well(&mut vm);
    assert_eq!(heard(&vm), ["map is 7", "left map"]);
    assert!(!vm.has_work());
}

#[test]
fn a_failed_promise_fails_its_task_with_the_hosts_own_error() {
    let (mut vm, loads, task) = waiting_in("read");
    loads.take("map").fail(io::Error::new(io::ErrorKind::NotFound, "no such map"));
    let [error] = &vm.step(1.0)[..] else { panic!("one task fails") };
    assert_eq!(error.message(), "no such map");
    assert_eq!(
        std::error::Error::source(error).unwrap().downcast_ref::<io::Error>().unwrap().kind(),
        io::ErrorKind::NotFound
    );
    assert!(error.render(false).contains("test.bps:5"), "{}", error.render(false));
    assert!(!task.is_running(&vm));
    assert_eq!(heard(&vm), ["left map"]);
}

#[test]
fn a_dropped_promise_fails_its_task_and_no_other() {
    let (mut vm, loads, _) = waiting_in("read");
    vm.call_function::<Task>("read", ("song",)).unwrap();
    drop(loads.take("map"));
    loads.take("song").resolve(2);
    assert_eq!(step(&mut vm), ["the host dropped the promise that this waited for"]);
    assert_eq!(heard(&vm), ["left map", "song is 2", "left song"]);
}

#[test]
fn promises_give_any_type_from_functions_and_methods() {
    let host = Vm::builder()
        .class::<Disk>()
        .function("texture", || ready(Texture(3)))
        .function("names", || ready(vec!["a".to_owned()]))
        .function("maybe", |is_there: bool| ready(is_there.then_some(1.5)))
        .function("checked", |n: i64| if n > 0 { Ok(ready(n)) } else { Err(bpvm::Error::new("too few")) });
    let source = r#"
        var heard: [string]; var kept: Texture?;
        class Cache extends Disk { async fn own() -> int { let size = await measure(1); return size.width; } }
        async fn all() {
            let disk = new Cache();
            let size = await disk.measure(2);
            await disk.flush();
            let own = await disk.own();
            let t = await texture(); kept = t;
            let list = await names();
            let some = await maybe(true);
            let nothing = await maybe(false);
            let through = async |n: int| await checked(n);
            let n = await through(5);
            heard.push("{size.height} {own} {disk.reads} {list} {some} {nothing} {n}");
            await delay(1.0);
            await checked(0);
        }"#;
    let mut vm = load(host, source);
    vm.call_function::<Task>("all", ()).unwrap();
    assert_eq!(heard(&vm), [r#"6 4 2 ["a"] 1.5 none 5"#]);
    assert_eq!(vm.global::<Option<Texture>>("kept").unwrap(), Some(Texture(3)));
    assert_eq!(step(&mut vm), ["too few"]);
}

#[test]
fn a_script_starts_the_hosts_work_as_a_task() {
    let loads = Loads::default();
    let mut vm = load(loads.host(), r#"fn begin() -> Task { return async fetch("map"); }"#);
    let task: Task = vm.call_function("begin", ()).unwrap();
    step_well(&mut vm);
    assert!(task.is_running(&vm));
    loads.take("map").resolve(1);
    step_well(&mut vm);
    assert!(!task.is_running(&vm));
}

#[test]
fn a_script_cannot_get_hold_of_a_promise() {
    for source in [
        r#"fn f() { fetch("map"); }"#,
        r#"fn f() { let kept = fetch; }"#,
        r#"fn f(disk: Disk) { let kept = disk.flush; }"#,
        r#"async fn f() { let text: string = await fetch("map"); }"#,
        r#"class Cache extends Disk { override async fn flush() { } }"#,
        r#"fn f() { let forged = new Promise(function: "fetch"); }"#,
    ] {
        let mut vm = Loads::default().host().class::<Disk>().build().unwrap();
        assert_eq!(vm.load_source("test.bps", source).err().map(|it| it.kind()), Some(ErrorKind::Compile), "{source}");
    }
}

#[test]
fn a_script_may_use_the_names_that_a_wait_is_built_from() {
    let source = r#"
        var heard: [string];
        class Promise { } fn until() { } fn until_promised() { } fn next_frame() { }
        async fn go(disk: Disk) { await disk.flush(); let size = await disk.measure(1); heard.push("{size.width}"); }
        fn begin() { async go(new Disk()); }"#;
    let mut vm = load(Vm::builder().class::<Disk>(), source);
    crate::run(&mut vm, "begin");
    assert_eq!(heard(&vm), ["4"]);
}

#[test]
fn a_wait_survives_a_reload_and_goes_on_in_the_new_code() {
    let (mut vm, loads, _) = waiting_in("read");
    let edited = GAME.replace("{path} is", "{path} weighs").replace("var heard", "class Added { } var heard");
    vm.load_source("test.bps", &edited).unwrap();
    step_well(&mut vm);
    assert_eq!(loads.paths(), ["map"]);
    loads.take("map").resolve(7);
    step_well(&mut vm);
    assert_eq!(heard(&vm), ["map weighs 7", "left map"]);
}

#[test]
fn a_wait_survives_edits_of_its_own_statement_and_of_those_around_it() {
    for (from, to, expected) in [
        ("let size = await fetch(path);", "let size = await fetch(path + \".png\");", "map is 7"),
        ("let size = await fetch(path);", "await fetch(\"first\"); let size = await fetch(path);", "map is 7"),
        ("let size = await fetch(path);", "let size: float = await fetch(path);", "map is 7.0"),
    ] {
        let (mut vm, loads, _) = waiting_in("read");
        let report = vm.load_source("test.bps", &GAME.replace(from, to)).unwrap();
        loads.take("map").resolve(7);
        step_well(&mut vm);
        assert_eq!(heard(&vm), [expected, "left map"], "{to}: {report}");
    }
}

#[test]
fn a_restored_race_with_work_that_cannot_be_begun_again_fails_and_ends() {
    let source = GAME.replace(r#"fetch("slow")"#, r#"fetch_once("slow")"#);
    let loads = Loads::default();
    let mut vm = load(loads.host(), &source);
    vm.call_function::<Task>("hurry", ()).unwrap();
    let mut vm = restored(loads.host(), &source, &saved(&vm));
    assert_eq!(step(&mut vm), [NOT_AGAIN]);
    assert!(!vm.has_work());
}

#[test]
fn work_that_gives_nothing_is_begun_again_too() {
    let kept = Arc::new(Mutex::new(Vec::new()));
    let for_host = kept.clone();
    let sync = move || {
        let (promise, pending) = promise::<()>();
        for_host.lock().unwrap().push(promise);
        pending.begun_again_by("sync", [])
    };
    let source = r#"var heard: [string]; async fn go() { await sync(); heard.push("done"); }"#;
    let mut vm = load(Vm::builder().function("sync", sync), source);
    vm.call_function::<Task>("go", ()).unwrap();
    let save = saved(&vm);
    vm.restore(&save[..]).unwrap();
    step_well(&mut vm);
    assert_eq!((kept.lock().unwrap().len(), heard(&vm).len()), (2, 0));
    kept.lock().unwrap().pop().unwrap().resolve(());
    step_well(&mut vm);
    assert_eq!(heard(&vm), ["done"]);
}

#[test]
fn a_cancelled_task_hears_nothing_more_of_its_promise() {
    let (mut vm, loads, task) = waiting_in("read");
    task.cancel(&mut vm).unwrap();
    loads.take("map").fail("too late");
    step_well(&mut vm);
    assert_eq!(heard(&vm), ["left map"]);
    assert!(!vm.has_work());
}

#[test]
fn a_promise_wins_or_loses_a_race() {
    let loads = Loads::default();
    let mut vm = load(loads.host(), GAME);
    vm.call_function::<Task>("hurry", ()).unwrap();
    loads.take("slow").resolve(1);
    step_well(&mut vm);
    vm.call_function::<Task>("hurry", ()).unwrap();
    step_well(&mut vm);
    step_well(&mut vm);
    drop(loads.take("slow"));
    step_well(&mut vm);
    assert_eq!(heard(&vm), ["got 1", "late"]);
    assert!(!vm.has_work());
}

#[test]
fn restored_work_is_begun_again_once_however_often_it_is_saved() {
    let (vm, _old, _) = waiting_in("read");
    let (first, loads) = (Loads::default(), Loads::default());
    let mut between = restored(first.host(), GAME, &saved(&vm));
    assert_eq!(saved(&between), saved(&vm));
    step_well(&mut between);
    let mut vm = restored(loads.host(), GAME, &saved(&between));
    step_well(&mut vm);
    step_well(&mut vm);
    assert_eq!([first.paths(), loads.paths()], [["map"], ["map"]]);
    loads.take("map").resolve(9);
    step_well(&mut vm);
    assert_eq!(heard(&vm), ["map is 9", "left map"]);
}

#[test]
fn a_promise_from_before_a_restore_does_not_settle_the_restored_task() {
    let loads = Loads::default();
    let mut vm = load(loads.host(), GAME);
    vm.call_function::<Task>("hurry", ()).unwrap();
    let save = saved(&vm);
    vm.restore(&save[..]).unwrap();
    loads.take("slow").resolve(1);
    step_well(&mut vm);
    loads.take("slow").resolve(2);
    assert!(vm.step(0.1).is_empty());
    assert_eq!(heard(&vm), ["got 2"]);
}

#[test]
fn restored_work_that_cannot_be_begun_again_fails_with_the_cause() {
    let (vm, _old, _) = waiting_in("read_once");
    let mut vm = restored(Loads::default().host(), GAME, &saved(&vm));
    assert_eq!(step(&mut vm), [NOT_AGAIN]);
    assert!(!vm.has_work());
}

#[test]
fn work_that_is_begun_again_by_the_wrong_function_fails_with_the_cause() {
    let mut messages = Vec::new();
    for function in ["missing", "plain", "two", "text", "nothing", "refusing"] {
        let loads = Loads::default();
        let host = Vm::builder()
            .function("work", move || loads.begin("").begun_again_by(function, [Value::Int(1)]))
            .function("plain", |n: i64| n)
            .function("two", |a: i64, b: i64| ready(a + b))
            .function("text", |n: i64| ready(n.to_string()))
            .function("nothing", |_: i64| ready(()))
            .function("refusing", |_: i64| -> Result<Pending<i64>> { Err(bpvm::Error::new("offline")) });
        let mut vm = load(host, "async fn go() { let n = await work(); print(n); }");
        vm.call_function::<Task>("go", ()).unwrap();
        let save = saved(&vm);
        vm.restore(&save[..]).unwrap();
        messages.extend(step(&mut vm));
        assert!(!vm.has_work(), "{function}");
    }
    assert_eq!(
        messages,
        [
            "cannot begin the work again: the host has no `async fn missing`",
            "cannot begin the work again: the host has no `async fn plain`",
            "cannot begin the work again with `two`: `two` takes 2 arguments, but got 1",
            "this cast fails: expected `int`, found `string`",
            "this cast fails: expected `int`, found `none`",
            "offline"
        ]
    );
}

#[test]
fn a_restored_wait_fails_with_the_cause_in_a_host_that_has_no_async_fns() {
    let (mut vm, _old, _) = waiting_in("read");
    vm.call_function::<Task>("read_once", ("song",)).unwrap();
    vm.call_function::<Task>("hurry", ()).unwrap();
    vm.call_function::<Task>("fetch", ("by the host",)).unwrap();
    let source = format!(
        "{GAME} async fn fetch(path: string) -> int {{ return 1; }} async fn fetch_once(path: string) -> int {{ return 2; }}"
    );
    let mut later = load(Vm::builder(), &source);
    let report = later.restore(&saved(&vm)[..]).unwrap();
    assert!(!report.to_string().contains("stalled"), "{report}");
    let gone = "cannot begin the work again: the host has no `async fn fetch`";
    assert_eq!(step(&mut later), [gone, NOT_AGAIN, gone, gone]);
    assert_eq!(heard(&later), ["left map"]);
    assert!(!later.has_work());
}

#[test]
fn the_arguments_that_begin_work_again_are_mapped() {
    let loads = Loads::default();
    let for_host = loads.clone();
    let upload = move |cx: &mut Context, texture: Texture| -> Result<Pending<i64>> {
        Ok(for_host.begin(&format!("{texture:?}")).begun_again_by("upload", [cx.value(texture)?]))
    };
    let mut vm = load(Vm::builder().function("upload", upload), "async fn go(t: Texture) { await upload(t); }");
    vm.call_function::<Task>("go", (Texture(1),)).unwrap();
    let renumber = |_: &mut Context, value: &mut dyn std::any::Any| {
        value.downcast_mut::<Texture>().unwrap().0 += 10;
        Ok(())
    };
    let save = saved(&vm);
    vm.restore_mapping(&save[..], renumber).unwrap();
    step_well(&mut vm);
    assert_eq!(loads.paths(), ["Texture(1)", "Texture(11)"]);
}

#[test]
fn the_host_gets_a_task_from_its_own_async_fn_whether_or_not_a_script_is_loaded() {
    for source in [None, Some("")] {
        let loads = Loads::default();
        let mut vm = source.map_or_else(|| loads.host().build().unwrap(), |source| load(loads.host(), source));
        let by_name: Task = vm.call_function("fetch", ("map",)).unwrap();
        let by_handle = vm.function::<(String,), Task>("fetch").unwrap().call(&mut vm, ("song",)).unwrap();
        vm.call_function::<()>("fetch", ("ignored",)).unwrap();
        assert!(vm.load_source("more.bps", "").unwrap().is_empty());
        step_well(&mut vm);
        assert!(by_name.is_running(&vm) && by_handle.is_running(&vm));

        loads.take("map").resolve(1);
        loads.take("song").fail("no such song");
        loads.take("ignored").fail("nobody asked");
        assert_eq!(step(&mut vm), ["no such song", "nobody asked"]);
        assert_eq!([by_name, by_handle].map(|task| task.state(&vm).unwrap()), [TaskState::Done, TaskState::Failed]);
        assert!(!vm.has_work());
    }
}

#[test]
fn every_way_of_calling_an_async_method_gives_a_task() {
    let source = r#"
        class Cache extends Disk { } class Buffer { fn flush() -> int { return 7; } }
        fn by_name(disk: Disk) -> bool { return disk.call("flush", []) is Task; }"#;
    let mut vm = load(Vm::builder().class::<Disk>(), source);
    let (disk, buffer) = (vm.create("Cache").unwrap(), vm.create("Buffer").unwrap());
    let flush = vm.method::<(), Task>("Disk", "flush").unwrap();
    for task in [vm.call::<Task>(&disk, "measure", (2,)).unwrap(), flush.call(&mut vm, &disk, ()).unwrap()] {
        assert_eq!(task.state(&vm).unwrap(), TaskState::Done);
    }
    assert!(vm.call_function::<bool>("by_name", (&disk,)).unwrap());
    fails(vm.call::<Size>(&disk, "measure", (2,)).map(|size| size.width), ErrorKind::Type, "found `Task`");

    let namesake = vm.method::<(), Value>("Buffer", "flush").unwrap();
    assert_eq!(namesake.call(&mut vm, &buffer, ()).unwrap(), Value::Int(7));
    assert!(namesake.call(&mut vm, &disk, ()).unwrap().to::<Task>(&vm).is_ok());
}

#[test]
fn the_host_cannot_make_a_function_value_of_its_async_fn() {
    let mut vm = load(Loads::default().host().class::<Disk>(), "var held: any;");
    let (disk, fetch) = (vm.create("Disk").unwrap(), vm.function::<(String,), Task>("fetch").unwrap());
    fails(vm.bound_method::<(), Task>(&disk, "flush"), ErrorKind::Type, "`flush` is a native `async fn`");
    fails(vm.set_global("held", &fetch), ErrorKind::Type, "`fetch` is a native `async fn`");
}

#[test]
fn the_name_promise_is_free_for_scripts_and_hosts() {
    #[derive(Default, Native)]
    #[bpvm(name = "Promise")]
    struct Vow {
        #[bpvm(property)]
        size: i64,
    }

    let loads = Loads::default();
    agrees(loads.host(), &[("var kept: Promise?;", false)]);
    let vm = loads.host().build().unwrap();
    assert!(!vm.declarations().to_lowercase().contains("promise"));
    assert!(!vm.classes().any(|class| class.name().to_lowercase().contains("promise")));

    let game = r#"var vow = new Promise(); async fn go() { let size = await fetch("map"); vow.size = size; }"#;
    for (host, class) in [(loads.host(), "class Promise { var size = 0; }"), (loads.host().class::<Vow>(), "")] {
        let mut vm = load(host, &format!("{game} {class}"));
        vm.call_function::<Task>("go", ()).unwrap();
        drop(loads.take("map"));
        let save = saved(&vm);
        vm.restore(&save[..]).unwrap();
        step_well(&mut vm);
        loads.take("map").resolve(7);
        step_well(&mut vm);
        let vow: Handle = vm.global("vow").unwrap();
        assert_eq!(vm.get::<i64>(&vow, "size").unwrap(), 7);
    }
}

#[test]
fn declarations_show_async_natives_and_load_back() {
    let mut vm = Loads::default().host().class::<Disk>().build().unwrap();
    let declarations = vm.declarations();
    let shown = Vec::from_iter(declarations.lines().map(str::trim).filter(|it| it.starts_with("async")));

    let folder = tempfile::tempdir().unwrap();
    let [api, script] = ["api.bps", "script.bps"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    fs::write(&api, &declarations).unwrap();
    let api = internal::read_declarations(&api).unwrap();
    for (source, compiles) in [
        (GAME, true),
        ("async fn f(d: Disk) -> int { await d.flush(); let size = await d.measure(1); return size.width; }", true),
        ("fn f(d: Disk) { d.flush(); }", false),
    ] {
        fs::write(&script, source).unwrap();
        let [against_file, against_host] = [&api, internal::host_api(&vm)]
            .map(|api| internal::compile_file(&script, api).map(|(program, _)| internal::disassemble(&program)));
        assert_eq!(format!("{against_file:?}"), format!("{against_host:?}"));
        assert_eq!(vm.load_file(&script).is_ok(), compiles, "{source}");
    }
    assert_eq!(
        shown,
        [
            "async fn measure(scale: int) -> Size { var stub: Size; return stub; }",
            "async fn flush() { }",
            "async fn fetch(a: string) -> int { var stub: int; return stub; }",
            "async fn fetch_once(a: string) -> int { var stub: int; return stub; }"
        ]
    );
}
