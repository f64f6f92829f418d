//! Generates methods that open things and `defer` closing them, and that wait in races which call each other.

use std::fmt::Write;

use fastrand::Rng;

/// A method calls only later ones.
const METHODS: usize = 4;

const GAME: &str = r#"
class Bell { event rang(tone: int, by: string); }
let bells = [new Bell(), new Bell()];
let units = [new Unit(), new Unit()];
var task: Task;
var calls = 0;
var points = 0;
var planned = 0;

async fn root() { await next_frame(); for _ in 0..2 { await units[0].method0(); } }
fn start() { task = async root(); }
fn play(move: int) {
    if move == 0 { step(1.0); } else if let bell = bells[move - 1] { bell.rang.emit(move, "game"); }
}
fn disturb(kind: int) {
    match kind {
        0 => task.cancel(),
        1 | 2 => units[kind - 1]?.destroy(),
        3 => bells[0]?.destroy(),
        _ => error("on purpose"),
    }
}
fn plan(point_and_kind: int) { planned = point_and_kind; }
fn point() { points += 1; if points == planned / 10 { disturb(planned % 10); } }
fn points_passed() -> int { return points; }
fn next_call() -> int { calls += 1; return calls; }
fn open(call: int, statement: int) -> string { print("open {call} {statement}"); return "{call} {statement}"; }
fn close(opened: string, mark: string) { print("close {opened}{mark}"); point(); }
"#;

/// Each names statements and arms by their ids.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    /// Changes the text of every `defer` and the length of every delay.
    Retune,
    /// Opens one more thing, with its `defer`, before a statement.
    AddDefer(u32),
    RemoveDefer(u32),
    AddArm(u32),
    /// Only of a race that has another. The second id is the last one in its block.
    RemoveArm(u32, u32),
    ReverseArms,
    /// Makes every method need a new local.
    Stall,
}

pub struct Program {
    methods: Vec<Vec<Statement>>,
    /// All that apply to it, but for those that apply to any.
    edits: Vec<Edit>,
}

struct Statement {
    id: u32,
    kind: Kind,
}

enum Kind {
    Open,
    Emit(usize),
    Wait(Wait),
    Race(Vec<(u32, Wait, Vec<Statement>)>),
    Loop(Vec<Statement>),
    /// Only in the second call of any method and so on, so that what follows is reached too.
    Leave(&'static str),
}

enum Wait {
    Delay(u32),
    Bell(usize),
    Call { unit: usize, method: usize },
}

struct Generator {
    random: Rng,
    method: usize,
    last_id: u32,
    edits: Vec<Edit>,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let mut generator = Generator { random: Rng::with_seed(seed), method: 0, last_id: 0, edits: Vec::new() };
        let methods = (0..METHODS).map(|method| generator.method(method)).collect();
        Self { methods, edits: generator.edits }
    }

    /// A few edits, which differ with the seed.
    pub fn edits(&self, seed: u64) -> Vec<Edit> {
        let mut random = Rng::with_seed(seed);
        let general = [Edit::Retune, Edit::ReverseArms, Edit::Stall][seed as usize % 3];
        random.choose_multiple(self.edits.iter().copied(), 3).into_iter().chain([general]).collect()
    }

    pub fn source(&self, edit: Option<Edit>) -> String {
        let mut text = format!("{GAME}class Unit {{\nvar mark = \"\";\n");
        for (number, body) in self.methods.iter().enumerate() {
            let [before, after] =
                if edit == Some(Edit::Stall) { ["let late = time();", "print(late);"] } else { ["", ""] };
            let body = block(body, edit);
            _ = writeln!(text, "async fn method{number}() {{\nlet call = next_call();{before}\n{body}{after}}}");
        }
        text + "}\n"
    }
}

impl Generator {
    fn method(&mut self, method: usize) -> Vec<Statement> {
        self.method = method;
        let (first, wait) = (
            self.statement(Kind::Open),
            if method + 1 < METHODS { self.race(0, false) } else { Kind::Wait(self.wait()) },
        );
        [first, self.statement(wait)].into_iter().chain(self.block(1, false)).collect()
    }

    fn block(&mut self, depth: usize, is_in_loop: bool) -> Vec<Statement> {
        let mut statements = Vec::new();
        for _ in 0..self.random.usize(1..4) {
            let kind = match self.random.u8(0..10) {
                0 | 1 if depth < 2 => self.race(depth, is_in_loop),
                2 if depth < 2 => Kind::Loop(self.block(depth + 1, true)),
                3 => Kind::Emit(self.random.usize(0..2)),
                4 => Kind::Leave(["return", "break", "continue"][self.random.usize(0..if is_in_loop { 3 } else { 1 })]),
                5 | 6 => Kind::Wait(self.wait()),
                _ => Kind::Open,
            };
            statements.push(self.statement(kind));
        }
        statements
    }

    fn race(&mut self, depth: usize, is_in_loop: bool) -> Kind {
        let (count, mut arms) = (self.random.usize(1..4), Vec::new());
        for _ in 0..count {
            let id = self.new_id();
            arms.push((id, self.wait(), self.block(depth + 1, is_in_loop)));
            self.edits.extend((count > 1).then_some(Edit::RemoveArm(id, self.last_id)));
        }
        Kind::Race(arms)
    }

    fn wait(&mut self) -> Wait {
        match self.random.u8(0..5) {
            0..=2 if self.method + 1 < METHODS => {
                Wait::Call { unit: self.random.usize(0..2), method: self.random.usize(self.method + 1..METHODS) }
            }
            0 | 3 => Wait::Bell(self.random.usize(0..2)),
            _ => Wait::Delay(self.random.u32(1..4)),
        }
    }

    fn statement(&mut self, kind: Kind) -> Statement {
        let id = self.new_id();
        match kind {
            Kind::Open => self.edits.push(Edit::RemoveDefer(id)),
            Kind::Race(_) => self.edits.extend([Edit::AddArm(id), Edit::AddDefer(id)]),
            Kind::Wait(_) => self.edits.push(Edit::AddDefer(id)),
            Kind::Emit(_) | Kind::Loop(_) | Kind::Leave(_) => {}
        }
        Statement { id, kind }
    }

    fn new_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }
}

fn block(statements: &[Statement], edit: Option<Edit>) -> String {
    let mut text = String::new();
    for &Statement { id, ref kind } in statements {
        if edit == Some(Edit::AddDefer(id)) {
            text += &open(1000 + id, edit);
        }
        text += &match kind {
            Kind::Open => open(id, edit),
            Kind::Emit(bell) => format!("if let bell{id} = bells[{bell}] {{ bell{id}.rang.emit({id}, mark); }}\n"),
            Kind::Wait(wait) => format!("{};\n", awaited(id, wait, edit)),
            Kind::Loop(body) => format!("for turn{id} in [1, 2] {{\n{}}}\n", block(body, edit)),
            Kind::Leave(jump) => format!("if (call + {id}) % 2 == 0 {{ {jump}; }}\n"),
            Kind::Race(arms) => {
                let kept =
                    arms.iter().filter(|(id, ..)| !matches!(edit, Some(Edit::RemoveArm(removed, _)) if removed == *id));
                let arm = |(id, wait, body): &(_, _, Vec<_>)| {
                    format!("{} => {{\n{}}}\n", awaited(*id, wait, edit), block(body, edit))
                };
                let mut arms: Vec<String> = kept.map(arm).collect();
                if edit == Some(Edit::AddArm(id)) {
                    arms.insert(0, "await until(|| frame() % 3 == 0) => { }\n".into());
                } else if edit == Some(Edit::ReverseArms) {
                    arms.reverse();
                }
                format!("race {{\n{}}}\n", arms.concat())
            }
        };
        _ = writeln!(text, "point(); print(\"past {{call}} {id}\");");
    }
    text
}

fn open(id: u32, edit: Option<Edit>) -> String {
    let cleanup = match edit {
        Some(Edit::RemoveDefer(removed)) if removed == id => String::new(),
        Some(Edit::Retune) => format!("defer {{ close(opened{id}, mark + \"\"); }}"),
        _ => format!("defer {{ close(opened{id}, mark); }}"),
    };
    format!("let opened{id} = open(call, {id}); {cleanup}\n")
}

/// The id makes its text unlike that of any other.
fn awaited(id: u32, wait: &Wait, edit: Option<Edit>) -> String {
    match wait {
        Wait::Delay(frames) => {
            format!("await delay({frames}.0 - {id}e-{})", if edit == Some(Edit::Retune) { 5 } else { 4 })
        }
        Wait::Bell(bell) => format!("let (_tone{id}, _by{id}) = await bells[{bell}].rang"),
        Wait::Call { unit, method } => format!("await units[{unit} + 0 * {id}].method{method}()"),
    }
}
