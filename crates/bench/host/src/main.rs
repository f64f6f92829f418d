//! Times the boundary between Rust and script. Each engine does the same work in the fastest way that its safe API
//! offers, and must reach the same sum. The engines take turns, so a busy machine slows them alike.

mod structs;
mod with_bpvm;
mod with_mlua;
mod with_rhai;

use std::error::Error;
use std::time::Instant;

const ROUNDS: usize = 11;
const REPEATS: i64 = 500_000;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// One way to cross the boundary. Each adds 1 to a sum, once for each repeat.
#[derive(Clone, Copy)]
enum Case {
    /// Rust calls the script's `add(sum, 1)`.
    CallScript,
    /// A script's loop calls a Rust function, or a method, or reads a field.
    Loop(&'static str),
}

trait Engine {
    fn run(&mut self, case: Case, repeats: i64) -> Result<f64>;
}

const CASES: [(&str, Case); 6] = [
    ("Rust calls script", Case::CallScript),
    ("script calls a Rust function", Case::Loop("call_function")),
    ("script calls a Rust method", Case::Loop("call_method")),
    ("script reads an f64 field", Case::Loop("read_f64")),
    ("script reads an f32 field", Case::Loop("read_f32")),
    ("script reads an i32 field", Case::Loop("read_i32")),
];

fn main() -> Result<()> {
    compare_engines()?;
    compare_structs()
}

fn compare_engines() -> Result<()> {
    let mut engines: [Box<dyn Engine>; 3] =
        [Box::new(with_bpvm::Bpvm::new()?), Box::new(with_mlua::Mlua::new()?), Box::new(with_rhai::Rhai::new()?)];
    println!("Nanoseconds for each crossing, loop included: the median of {ROUNDS} rounds of {REPEATS}.\n");
    println!("{:30}{:>8}{:>8}{:>8}{:>12}{:>12}", "", "bpvm", "mlua", "Rhai", "bpvm/mlua", "bpvm/Rhai");
    for (name, case) in CASES {
        let mut times: [Vec<f64>; 3] = Default::default();
        for _ in 0..ROUNDS {
            for (engine, times) in engines.iter_mut().zip(&mut times) {
                times.push(time(|| engine.run(case, REPEATS))?);
            }
        }
        let [bpvm, mlua, rhai] = times.map(median);
        println!("{name:30}{bpvm:8.1}{mlua:8.1}{rhai:8.1}{:12.3}{:12.3}", bpvm / mlua, bpvm / rhai);
    }
    Ok(())
}

fn compare_structs() -> Result<()> {
    let mut engine = structs::Structs::new()?;
    println!("\nStructs and vectors in bpvm: nanoseconds, and the ratio to one float.\n");
    println!("{:18}{}", "", structs::TYPES.map(|(name, _)| format!("{name:>16}")).concat());
    for (name, way) in structs::WAYS {
        let mut times = structs::TYPES.map(|_| Vec::new());
        for _ in 0..ROUNDS {
            for ((_, ty), times) in structs::TYPES.iter().zip(&mut times) {
                times.push(time(|| engine.run(way, ty, REPEATS))?);
            }
        }
        let medians = times.map(median);
        println!("{name:18}{}", medians.map(|time| format!("{time:9.1} ({:4.2})", time / medians[0])).concat());
    }
    Ok(())
}

fn time(run: impl FnOnce() -> Result<f64>) -> Result<f64> {
    let start = Instant::now();
    let sum = run()?;
    let nanoseconds = start.elapsed().as_secs_f64() * 1e9 / REPEATS as f64;
    if sum == REPEATS as f64 { Ok(nanoseconds) } else { Err(format!("the sum is {sum}, not {REPEATS}").into()) }
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
