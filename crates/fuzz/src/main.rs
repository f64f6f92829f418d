fn main() {
    let args: Vec<String> = std::env::args().collect();
    let (from, to): (u64, u64) = (args[1].parse().unwrap(), args[2].parse().unwrap());
    let (mut calls, mut errors, mut lines, mut bad) = (0, 0, 0, 0);
    for seed in from..to {
        let source = bpvm_fuzz::generate::program(seed);
        std::fs::write("/tmp/trust-last.bps", &source).unwrap();
        let check = |source: &str| std::panic::catch_unwind(|| bpvm_fuzz::differential::check(source)).unwrap_or_else(|_| Err("panic".into()));
        match check(&source) {
            Ok(c) => { calls += c.calls; errors += c.errors; lines += c.lines_printed }
            Err(e) => {
                bad += 1;
                println!("seed {seed}: {e}");
                if to == from + 1 {
                    let small = bpvm_fuzz::shrink::shrink(&source, |s| check(s).is_err_and(|x| x.lines().next() == e.lines().next()));
                    println!("{small}\n{}", check(&small).unwrap_err());
                }
            }
        }
    }
    println!("calls {calls} errors {errors} lines {lines} bad {bad}");
}
