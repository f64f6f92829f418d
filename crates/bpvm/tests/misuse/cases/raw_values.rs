use bpvm::{Context, Handle, Holder, Property};

// `load` is hidden but public, so what it gives must not lead to the heap's own value.
fn peek(cx: &Context, object: &Handle, property: &Property) {
    let _ = object.load(cx, property).unwrap().0;
}

fn main() {
    let _ = peek;
}
