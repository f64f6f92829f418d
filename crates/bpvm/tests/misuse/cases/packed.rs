#[derive(Default, bpvm::Native)]
#[repr(packed)]
struct Packed {
    flag: bool,
    #[bpvm(property)]
    speed: f64,
}

fn main() {}
