#![allow(unused)]

use bpvm::{Context, Handle};

#[derive(Default, bpvm::Native)]
struct Door;

#[bpvm::methods]
impl Door {
    fn both(&mut self, cx: &mut Context) {}

    fn consumes(self) {}

    fn generic<T>(&self, value: T) {}

    async fn waits(&self) {}

    unsafe fn risky(&self) {}

    fn borrows_too(cx: &mut Context, this: &Handle<Self>, #[bpvm(state)] score: &mut i64) {}

    #[bpvm(virtual)]
    fn misspelt(&self) {}
}

fn main() {}
