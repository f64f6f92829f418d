//! The memory that a waiting task takes, beside a suspended coroutine in Lua.

use std::process::Command;

use bpvm::Vm;

use crate::error::Error;
use crate::table::Table;
use crate::{Settings, Suite};

pub const SUITE: Suite =
    Suite { title: "Bytes in a waiting task with two locals", benchmarks: |_| Ok(vec!["task_memory".into()]), run };

const COUNT: usize = 100_000;

const PROGRAM: &str = "
async fn wait(id: int) { let twice = 2 * id; await delay(id % 8 + 1); assert_eq(twice, 2 * id); }
fn start(count: int) { for id in 0..count { async wait(id); } }";

const LUA: &str = "
local function wait(id) local twice = 2 * id; coroutine.yield(); assert(twice == 2 * id) end
local all = {}
collectgarbage()
local before = collectgarbage('count')
for id = 1, COUNT do all[id] = coroutine.create(wait); coroutine.resume(all[id], id) end
collectgarbage()
io.write(string.format('%.0f', (collectgarbage('count') - before) * 1024 / #all))";

fn run(_: &Settings, _: &[String]) -> Result<Table, Error> {
    let mut vm = Vm::builder().build()?;
    vm.load_source("tasks.bps", PROGRAM)?;
    let before = bytes(&mut vm);
    vm.call_function::<()>("start", (COUNT as i64,))?;
    let mut rows = vec![vec!["bps".into(), ((bytes(&mut vm) - before) / COUNT).to_string()]];
    vm.step(8.0).into_iter().next().map_or(Ok(()), Err)?;
    for peer in ["lua5.4", "luajit"] {
        match Command::new(peer).args(["-e", &LUA.replace("COUNT", &COUNT.to_string())]).output() {
            Ok(output) if output.status.success() => {
                rows.push(vec![peer.into(), String::from_utf8_lossy(&output.stdout).into()])
            }
            _ => eprintln!("Skipping `{peer}`, which did not run"),
        }
    }
    Ok(Table { header: ["Runtime", "Bytes"].map(String::from).into(), rows })
}

/// The heap counts the scheduler's tables too, with their spare capacity.
fn bytes(vm: &mut Vm) -> usize {
    vm.collect_garbage();
    vm.heap_bytes()
}
