//! The cases in Rhai.

use rhai::{AST, CallFnOptions, Dynamic, FuncArgs, Scope};

use crate::{Case, Engine, Result};

const SCRIPT: &str = "
    fn add(a, b) { a + b }
    fn call_function(body, n) { let sum = 0; for i in 0..n { sum = rust_add(sum, 1); } sum.to_float() }
    fn call_method(body, n) { let sum = 0.0; for i in 0..n { sum = body.add_mass(sum); } sum }
    fn read_f64(body, n) { let sum = 0.0; for i in 0..n { sum += body.mass; } sum }
    fn read_f32(body, n) { let sum = 0.0; for i in 0..n { sum += body.drag; } sum }
    fn read_i32(body, n) { let sum = 0; for i in 0..n { sum += body.layer; } sum.to_float() }
";

#[derive(Clone)]
struct Body {
    mass: f64,
    drag: f32,
    layer: i32,
}

pub struct Rhai {
    engine: rhai::Engine,
    script: AST,
    scope: Scope<'static>,
}

impl Rhai {
    pub fn new() -> Result<Self> {
        let mut engine = rhai::Engine::new();
        engine
            .register_fn("rust_add", |a: i64, b: i64| a + b)
            .register_fn("add_mass", |body: &mut Body, sum: f64| sum + body.mass)
            .register_get("mass", |body: &mut Body| body.mass)
            .register_get("drag", |body: &mut Body| f64::from(body.drag))
            .register_get("layer", |body: &mut Body| i64::from(body.layer));
        Ok(Self { script: engine.compile(SCRIPT)?, engine, scope: Scope::new() })
    }

    fn call<T: Clone + 'static>(&mut self, name: &str, arguments: impl FuncArgs) -> Result<T> {
        let options = CallFnOptions::new().eval_ast(false);
        Ok(self.engine.call_fn_with_options(options, &mut self.scope, &self.script, name, arguments)?)
    }
}

impl Engine for Rhai {
    fn run(&mut self, case: Case, repeats: i64) -> Result<f64> {
        Ok(match case {
            Case::CallScript => (0..repeats).try_fold(0, |sum: i64, _| self.call("add", (sum, 1_i64)))? as f64,
            Case::Loop(name) => self.call(name, (Dynamic::from(Body { mass: 1.0, drag: 1.0, layer: 1 }), repeats))?,
        })
    }
}
