//! The cases in bpvm.

use bpvm::{Function, Handle, Vm};

use crate::{Case, Engine, Result};

const SCRIPT: &str = "
    fn add(a: int, b: int) -> int { return a + b; }
    fn call_function(body: Body, n: int) -> int { var sum = 0; for _ in 0..n { sum = rust_add(sum, 1); } return sum; }
    fn call_method(body: Body, n: int) -> float { var sum = 0.0; for _ in 0..n { sum = body.add_mass(sum); } return sum; }
    fn read_f64(body: Body, n: int) -> float { var sum = 0.0; for _ in 0..n { sum += body.mass; } return sum; }
    fn read_f32(body: Body, n: int) -> float { var sum = 0.0; for _ in 0..n { sum += body.drag; } return sum; }
    fn read_i32(body: Body, n: int) -> int { var sum = 0; for _ in 0..n { sum += body.layer; } return sum; }
";

#[derive(Default, bpvm::Native)]
struct Body {
    #[bpvm(property)]
    mass: f64,
    #[bpvm(property)]
    drag: f32,
    #[bpvm(property)]
    layer: i32,
}

#[bpvm::methods]
impl Body {
    fn add_mass(&self, sum: f64) -> f64 {
        sum + self.mass
    }
}

pub struct Bpvm {
    vm: Vm,
    add: Function<(i64, i64), i64>,
    body: Handle<Body>,
}

impl Bpvm {
    pub fn new() -> Result<Self> {
        let mut vm = Vm::builder().class::<Body>().function("rust_add", |a: i64, b: i64| a + b).build()?;
        vm.load_source("bench.bps", SCRIPT)?;
        let body = vm.find_class::<Body>("Body")?.create(&mut vm)?;
        *body.borrow_mut(&mut vm)? = Body { mass: 1.0, drag: 1.0, layer: 1 };
        Ok(Self { add: vm.function("add")?, vm, body })
    }
}

impl Engine for Bpvm {
    fn run(&mut self, case: Case, repeats: i64) -> Result<f64> {
        Ok(match case {
            Case::CallScript => (0..repeats).try_fold(0, |sum, _| self.add.call(&mut self.vm, (sum, 1)))? as f64,
            Case::Loop(name) => self.vm.call_function(name, (&self.body, repeats))?,
        })
    }
}
