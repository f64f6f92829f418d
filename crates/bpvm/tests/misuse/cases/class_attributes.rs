#[derive(Default, bpvm::Native)]
struct Folded {
    #[bpvm(property, fold)]
    speed: f64,
}

#[derive(Default, bpvm::Native)]
#[bpvm(extend = bpvm::Actor)]
struct Misspelt;

#[derive(Default, bpvm::Native)]
struct Unmarked {
    #[bpvm(read_only)]
    speed: f64,
}

#[derive(Default, bpvm::Native)]
struct Contradictory {
    #[bpvm(property, read_only, setter = set_speed)]
    speed: f64,
}

#[derive(Default, bpvm::Native)]
struct Unnamed(#[bpvm(property)] f64);

#[derive(Default, bpvm::Native)]
struct Generic<T>(T);

#[derive(bpvm::Native)]
enum Choice {}

fn main() {}
