#![no_main]

bpvm_fuzz_guided::fuzz!(bpvm_fuzz::Target::Restore);
