#[derive(Default, bpvm::Native)]
struct Rooted {
    #[bpvm(property)]
    target: std::time::Duration,
}

#[derive(Default, bpvm::Native)]
struct NoSetter {
    #[bpvm(property, setter = set_speed)]
    speed: f64,
}

#[derive(bpvm::Native)]
struct NoDefault;

fn main() {}
