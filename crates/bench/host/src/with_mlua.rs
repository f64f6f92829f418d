//! The cases in mlua, on Lua 5.4.

use mlua::{AnyUserData, Function, Lua, UserData, UserDataFields, UserDataMethods};

use crate::{Case, Engine, Result};

const SCRIPT: &str = "
    local rust_add = rust_add
    function add(a, b) return a + b end
    function call_function(body, n) local sum = 0 for _ = 1, n do sum = rust_add(sum, 1) end return sum end
    function call_method(body, n) local sum = 0.0 for _ = 1, n do sum = body:add_mass(sum) end return sum end
    function read_f64(body, n) local sum = 0.0 for _ = 1, n do sum = sum + body.mass end return sum end
    function read_f32(body, n) local sum = 0.0 for _ = 1, n do sum = sum + body.drag end return sum end
    function read_i32(body, n) local sum = 0 for _ = 1, n do sum = sum + body.layer end return sum end
";

struct Body {
    mass: f64,
    drag: f32,
    layer: i32,
}

impl UserData for Body {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("mass", |_, body| Ok(body.mass));
        fields.add_field_method_get("drag", |_, body| Ok(body.drag));
        fields.add_field_method_get("layer", |_, body| Ok(body.layer));
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("add_mass", |_, body, sum: f64| Ok(sum + body.mass));
    }
}

pub struct Mlua {
    lua: Lua,
    add: Function,
    body: AnyUserData,
}

impl Mlua {
    pub fn new() -> Result<Self> {
        let lua = Lua::new();
        lua.globals().set("rust_add", lua.create_function(|_, (a, b): (i64, i64)| Ok(a + b))?)?;
        lua.load(SCRIPT).exec()?;
        let body = lua.create_userdata(Body { mass: 1.0, drag: 1.0, layer: 1 })?;
        Ok(Self { add: lua.globals().get("add")?, lua, body })
    }
}

impl Engine for Mlua {
    fn run(&mut self, case: Case, repeats: i64) -> Result<f64> {
        Ok(match case {
            Case::CallScript => (0..repeats).try_fold(0, |sum: i64, _| self.add.call((sum, 1)))? as f64,
            Case::Loop(name) => self.lua.globals().get::<Function>(name)?.call((&self.body, repeats))?,
        })
    }
}
