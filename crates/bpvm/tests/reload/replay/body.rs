//! A generated `async` body together with an edit of it. Each statement prints its own number when it runs.

use fastrand::Rng;

/// What a body calls. A frame is a second, which is longer than any of its delays.
const SUPPORT: &str = r#"
    class Bell { event rang(n: int); }
    let bell = new Bell();
    var task: Task;
    var turns: [int: int];
    fn start() { task = async work(); }
    fn ring() { bell.rang.emit(1); }
    fn is_running() -> bool { return task.is_running(); }
    fn tick() { print("tick"); }
    fn hit(id: int, _wording: int) { print(id); }
    fn seed(id: int, _wording: int) -> int { print(id); return id * 100; }
    fn bump(id: int, _wording: int, value: int) -> int { print("{id}:{value}"); return value + 1; }
    fn test(id: int, _wording: int, answer: bool) -> bool { print(id); return answer; }
    fn pick(id: int, _wording: int, arm: int) -> int { print(id); return arm; }
    fn again(id: int, _wording: int) -> bool { print(id); turns[id] = turns.get(id, 0) + 1; return turns[id] % 3 != 0; }
    async fn pause(_id: int, _wording: int) { await next_frame(); }
    async fn errand(id: int, wording: int) { print(id); await pause(id, wording); print("{id}:back"); }
    let chore = errand;
    enum Job { Dig(depth: int), Rest(long: bool), Idle }
    fn job(arm: int) -> Job { return [Job.Dig(1), Job.Rest(true), Job.Dig(0)][arm]; }
    fn run(action: fn()) { action(); }
    fn some<T>(value: T) -> T? { return value; }
    fn some_if(answer: bool) -> int? { if answer { return 1; } return none; }
"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    Old,
    New,
}

#[derive(Clone)]
pub struct Statement {
    pub id: usize,
    pub kind: Kind,
    /// The one version that has it, unless both do.
    pub only_in: Option<Version>,
    /// It is an `if` that only one version has round statements that both have.
    pub is_wrapper: bool,
    pub wording: Wording,
    /// It does its work through a closure, an optional, a variant, a step or an index.
    pub is_fancy: bool,
    pub blocks: Vec<Vec<Statement>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Hit,
    /// All of these read the same.
    Tick,
    /// With the number in the local's name. There are few, so that locals shadow each other.
    Declare(usize),
    Bump(usize),
    Return,
    Await(Wait),
    If(bool),
    Match(usize),
    Range,
    Array,
    While,
    Block,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    Delay,
    Frame,
    Event,
    Task,
    Call,
}

/// How the new version words a statement. It does the same in any wording.
#[derive(Clone, Copy, PartialEq)]
pub enum Wording {
    Same,
    Retouched,
    /// As little as possible is left of it.
    Rewritten,
}

/// What the body is the body of.
#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    Function,
    Closure,
    GenericMethod,
}

pub struct Generator {
    pub random: Rng,
    next_id: usize,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), next_id: 0 }
    }

    /// A body that declares every name first, so that any statement can stand anywhere.
    pub fn body(&mut self) -> Vec<Statement> {
        let mut body: Vec<_> = (0..NAMES).map(|name| self.of_kind(Kind::Declare(name), Vec::new())).collect();
        for _ in 0..self.random.usize(3..9) {
            body.push(self.statement(3, true));
        }
        body
    }

    /// A statement with blocks up to some depth. Without `has_effects`, whether it runs matters to no other statement,
    /// and it reads like no other.
    pub fn statement(&mut self, depth: usize, has_effects: bool) -> Statement {
        let waits = [Wait::Delay, Wait::Task, Wait::Call, Wait::Frame, Wait::Event];
        let (kind, blocks) = match self.random.usize(..if depth == 0 { 14 } else { 21 }) {
            0..5 => (Kind::Await(waits[self.random.usize(..if has_effects { 5 } else { 3 })]), 0),
            5 if has_effects => (Kind::Tick, 0),
            6 if has_effects => (Kind::Declare(self.random.usize(..NAMES)), 0),
            7..10 if has_effects => (Kind::Bump(self.random.usize(..NAMES)), 0),
            14 | 15 => (Kind::If(self.random.bool()), self.random.usize(1..3)),
            16 => (Kind::Match(self.random.usize(..3)), 3),
            17 => (Kind::Range, 1),
            18 => (Kind::Array, 1),
            19 => (Kind::While, 1),
            20 => (Kind::Block, 1),
            _ => (Kind::Hit, 0),
        };
        let mut block = |_| (0..self.random.usize(..4)).map(|_| self.statement(depth - 1, has_effects)).collect();
        let blocks = (0..blocks).map(&mut block).collect();
        self.of_kind(kind, blocks)
    }

    pub fn of_kind(&mut self, kind: Kind, blocks: Vec<Vec<Statement>>) -> Statement {
        self.next_id += 1;
        Statement {
            id: self.next_id,
            kind,
            only_in: None,
            is_wrapper: false,
            wording: Wording::Same,
            is_fancy: self.random.usize(..3) == 0,
            blocks,
        }
    }
}

pub const NAMES: usize = 2;

impl Statement {
    pub fn is_in(&self, version: Version) -> bool {
        self.only_in.is_none_or(|only| only == version)
    }

    pub fn contains(&self, id: usize) -> bool {
        self.id == id || self.blocks.iter().flatten().any(|inner| inner.contains(id))
    }
}

/// The statements of one version, in source order.
pub fn flatten(block: &[Statement], version: Version) -> Vec<&Statement> {
    let mut all = Vec::new();
    for statement in block.iter().filter(|statement| statement.is_in(version) || statement.is_wrapper) {
        all.extend(statement.is_in(version).then_some(statement));
        all.extend(statement.blocks.iter().flat_map(|inner| flatten(inner, version)));
    }
    all
}

/// The whole program. `prefix` is what the names of its locals begin with.
pub fn source(body: &[Statement], version: Version, prefix: &str, host: Host) -> String {
    let body = write_block(body, version, prefix);
    let work = match host {
        Host::Function => format!("async fn work() {{\n{body}}}"),
        Host::Closure => {
            // The closure then has another number.
            let other = if version == Version::New { "let _other = async || { await delay(9.0); };" } else { "" };
            format!("async fn work() {{ {other} let main = async || {{\n{body}}}; await main(); }}")
        }
        Host::GenericMethod => format!(
            "async fn work() {{ await new Crew<int>().work(0.5); }} class Crew<T> {{ async fn work<U>(_tool: U) {{\n{body}}} }}"
        ),
    };
    format!("{work}\n{SUPPORT}")
}

fn write_block(block: &[Statement], version: Version, prefix: &str) -> String {
    let write = |statement: &Statement| match (statement.is_in(version), statement.is_wrapper) {
        (true, _) => write_statement(statement, version, prefix) + "\n",
        (false, true) => write_block(&statement.blocks[0], version, prefix),
        (false, false) => String::new(),
    };
    block.iter().map(write).collect()
}

fn write_statement(statement: &Statement, version: Version, prefix: &str) -> String {
    let wording = if version == Version::New { statement.wording } else { Wording::Same };
    let (id, form, is_rewritten) = (statement.id, usize::from(wording != Wording::Same), wording == Wording::Rewritten);
    // No other statement has this number, so a retouched one is more like its original than any other is.
    let n = id * 1000 + form;
    let blocks: Vec<_> =
        statement.blocks.iter().map(|block| format!("{{\n{}}}", write_block(block, version, prefix))).collect();
    let (blocks, arms) = (blocks.join(" else "), &blocks);
    let is_fancy = statement.is_fancy;
    match statement.kind {
        // A local is in a cell for as long as any closure uses it, so an edit to one of these may change that.
        Kind::Bump(name) if is_fancy => format!("run(|| {{ {prefix}{name} = bump({id}, {n}, {prefix}{name}); }});"),
        Kind::Declare(name) if is_fancy => {
            format!("var {prefix}{name} = some(seed({id}, {n})) else {{ hit(-{id}, 0); return; }};")
        }
        Kind::Await(Wait::Call) if is_fancy => format!("await chore({id}, {n});"),
        Kind::If(answer) if is_fancy => {
            format!("if let _held = some_if(test({id}, {n}, {answer})) && _held > 0 {blocks}")
        }
        Kind::Match(arm) if is_fancy => format!(
            "match job(pick({id}, {n}, {arm})) {{ Job.Dig(depth) if depth > 0 => {} Job.Rest(_long) => {} _ => {} }}",
            arms[0], arms[1], arms[2]
        ),
        Kind::Range if is_fancy => format!("for _down in pick({id}, {n}, 6)..0 by -3 {blocks}"),
        Kind::Array if is_fancy && is_rewritten => format!("for _item in [pick({id}, {n}, 0), 0] {blocks}"),
        Kind::Array if is_fancy => format!("for _at, _item in [pick({id}, {n}, 0), 0] {blocks}"),
        Kind::While if is_fancy => format!("while let _turn = some_if(again({id}, {n})) {blocks}"),
        Kind::Hit if is_rewritten => format!("print(\"{id}\");"),
        Kind::Hit => format!("hit({id}, {n});"),
        Kind::Tick if is_rewritten => "print(\"tick\");".into(),
        Kind::Tick => "tick();".into(),
        Kind::Declare(name) if is_rewritten => format!("var {prefix}{name}: int = pick({id}, 7, {id} * 100);"),
        Kind::Declare(name) => format!("var {prefix}{name} = seed({id}, {n});"),
        Kind::Bump(name) => format!("{prefix}{name} = bump({id}, {n}, {prefix}{name});"),
        Kind::Return => "return;".into(),
        Kind::Await(Wait::Delay) if is_rewritten => "await async pause(0, 0);".into(),
        Kind::Await(Wait::Delay) => format!("await delay(0.{n});"),
        Kind::Await(Wait::Frame) => ["await next_frame();", "await delay(0.0);"][form].into(),
        Kind::Await(Wait::Event) => ["await bell.rang;", "let _heard = await bell.rang;"][form].into(),
        Kind::Await(Wait::Task) if is_rewritten => "await next_frame();".into(),
        Kind::Await(Wait::Task) => format!("await async pause({id}, {n});"),
        Kind::Await(Wait::Call) => format!("await errand({id}, {n});"),
        Kind::If(answer) if is_rewritten => format!("if pick({id} + 0, 7, {}) == 1 {blocks}", usize::from(answer)),
        Kind::If(answer) => format!("if test({id}, {n}, {answer}) {blocks}"),
        Kind::Match(arm) => {
            format!("match pick({id}, {n}, {arm}) {{ 0 => {} 1 => {} _ => {} }}", arms[0], arms[1], arms[2])
        }
        Kind::Range if is_rewritten => format!("for _renamed in 0..pick({id}, {id}000, 2) {blocks}"),
        Kind::Range => format!("for _ in 0..pick({id}, {n}, 2) {blocks}"),
        Kind::Array => format!("for _item in [pick({id}, {n}, 0), 0] {blocks}"),
        Kind::While => format!("while again({id}, {n}) {blocks}"),
        Kind::Block => blocks,
    }
}
