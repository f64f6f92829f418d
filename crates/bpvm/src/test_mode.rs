//! Lets a whole suite of tests run again in another mode, which `BPVM_TEST_MODE` names. It changes only a builder's defaults.

use bpvm_object::Stress;
use bpvm_vm::{Config, Jit};

pub fn apply(config: Config) -> Config {
    let stress = match std::env::var("BPVM_TEST_MODE").as_deref() {
        Ok("jit") => Stress::Off,
        Ok("jit-gc-stress") => Stress::Full,
        Ok("jit-gc-steps") => Stress::Steps,
        _ => return config,
    };
    Config { jit: Jit::Always, stress, ..config }
}
