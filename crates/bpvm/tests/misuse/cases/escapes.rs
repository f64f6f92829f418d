use bpvm::Context;

#[derive(Default, bpvm::Native)]
struct Door;

#[bpvm::methods]
impl Door {
    fn keeps_itself(&'static self) {}

    fn keeps_state(&self, #[bpvm(state)] _score: &'static mut i64) {}
}

fn main() {
    let _ = |running: &mut Context, other: &mut Context| *running = *other;
}
