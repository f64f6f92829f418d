//! Tasks that await an event which nothing can emit.

use bpvm::Vm;
use bpvm::internal::{self, Stress};

use crate::live::Live;

const GONGS: &str = "
class Gong { event struck(); async fn ring() { let big = [0; 100]; await struck; print(big.len()); } }
class Ear { async fn listen() { let gongs = [new Gong()]; for gong in gongs { await gong.struck; } } }
let ear = new Ear();
let kept = new Gong();
var task: Task;
fn abandon(count: int) { for _ in 0..count { async new Gong().ring(); async ear.listen(); } }
fn start() { abandon(3); async kept.ring(); task = async new Gong().ring(); }";

fn started(stress: Stress) -> Live {
    let mut live = Live::with(internal::with_stress(Vm::builder(), stress), GONGS);
    live.vm.call_function::<()>("start", ()).unwrap();
    live
}

#[test]
fn they_give_their_memory_back() {
    let mut live = Live::with(Vm::builder().heap_limit(1 << 20), GONGS);
    live.run("start(); abandon(10000); kept.struck.emit();");
    assert_eq!(live.take_printed(), ["100"]);
    live.verify();
    assert_eq!(bpvm_session::describe_tasks(&mut live.vm).unwrap().matches("waits for").count(), 1);
}

#[test]
fn they_are_not_saved_whether_or_not_the_collector_has_run() {
    let save = started(Stress::Off).save();
    let mut restored = Live::new(GONGS);
    assert_eq!(save.matches("\"handle\"").count(), 2, "{save}");
    restored.restore(&save);
    assert_eq!(restored.show(&["task.is_running()"]), "true");
    restored.run("kept.struck.emit();");
    assert_eq!(restored.take_printed(), ["100"]);
    for stress in [Stress::Full, Stress::Steps] {
        assert_eq!(started(stress).save(), save);
    }
}

#[test]
fn an_edit_neither_stalls_nor_counts_them() {
    for stress in [Stress::Off, Stress::Full, Stress::Steps] {
        let report = started(stress).edit(&GONGS.replace("ring()", "sound()"));
        assert!(report.contains("2 tasks stalled"), "{report}");
    }
}

#[test]
fn a_handle_that_the_host_holds_keeps_them() {
    let mut live = Live::new(GONGS);
    let gong = live.vm.create("Gong").unwrap();
    live.vm.call::<()>(&gong, "ring", ()).unwrap();
    live.verify();
    live.vm.emit(&gong, "struck", ()).unwrap();
    assert_eq!(live.take_printed(), ["100"]);
}

#[test]
fn a_race_is_garbage_if_each_arm_is() {
    let program = "
class Gong {
    event struck();
    event cracked();
    async fn ring(other: Gong) {
        let big = [0; 100];
        defer { print(big.len()); }
        race { await struck => { } await either(other) => { } }
    }
}
async fn either(gong: Gong) { race { await gong.struck => { } await gong.cracked => { } } }
async fn timed(gong: Gong) { race { await gong.struck => { } await delay(1.0) => { print(\"late\"); } } }
let kept = new Gong();
fn start(count: int) {
    async new Gong().ring(kept);
    async timed(new Gong());
    for _ in 0..count { async new Gong().ring(new Gong()); }
}";
    for (stress, count) in [(Stress::Off, 3000), (Stress::Steps, 20)] {
        let mut live = Live::with(internal::with_stress(Vm::builder().heap_limit(1 << 20), stress), program);
        live.vm.call_function::<()>("start", (count,)).unwrap();
        let mut restored = Live::new(program);
        restored.restore(&live.save());
        for live in [&mut live, &mut restored] {
            live.verify();
            assert_eq!(bpvm_session::describe_tasks(&mut live.vm).unwrap().matches("Task#").count(), 2);
            live.run("kept.cracked.emit(); step(1.0);");
            assert_eq!(live.take_printed(), ["100", "late"]);
        }
    }
}
