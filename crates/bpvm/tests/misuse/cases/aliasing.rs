use bpvm::{Actor, Context, Handle, Result, Vm};

fn across_a_call(cx: &mut Context, actor: &Handle<Actor>) -> Result<()> {
    let part = actor.borrow_mut(cx)?;
    cx.call::<()>(actor, "destroy", ())?;
    part.name.clear();
    Ok(())
}

fn across_a_collection(vm: &mut Vm, actor: &Handle<Actor>) -> Result<usize> {
    let part = actor.borrow(vm)?;
    vm.collect_garbage();
    Ok(part.name.len())
}

fn state_outlives_its_loan(vm: &mut Vm) -> &mut i64 {
    vm.lend(&mut 0_i64, |cx| cx.state::<i64>().unwrap())
}

fn main() {}
