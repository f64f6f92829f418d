//! What code costs in memory, fuel and depth. The linker may save memory, but must leave the other two as they are.

mod support;

use bpvm_object::FunctionId;
use bpvm_vm::{Config, Error, Machine, Target};
use support::load;

fn run(machine: &mut Machine, subject: FunctionId) -> Result<(), Error> {
    machine.call(|_| Ok(Target::Function(subject)), |_| Ok(()), |_, _| Ok(()))
}

/// The bytes that a call of `subject` allocates once all that it calls has been linked. No collection runs in so small a heap.
fn bytes_allocated(source: &str) -> usize {
    let (mut machine, subject) = load(source, Config::default());
    machine.initialize_globals().unwrap();
    run(&mut machine, subject).unwrap();
    let before = machine.heap().bytes_in_use();
    run(&mut machine, subject).unwrap();
    machine.heap().bytes_in_use() - before
}

#[test]
fn optionals_allocate_nothing() {
    let source = r#"
        class Slot { var item: string?; var at: Vec3?; }
        let slot = new Slot();
        let prices = ["axe": 3];
        let counts: [int?] = [none, 1];
        fn half(n: int) -> int? { return n % 2 == 0 ? n / 2 : none; }
        fn subject() {
            var total = 0;
            for i in 0..10 {
                counts[i % 2] = half(i);
                slot.item = i < 5 ? "axe" : none;
                slot.at = Vec3(1.0, 2.0, float(i));
                if let item = slot.item && counts[0] != counts[1] { total += prices.get(item) ?? 0; }
                total += int(slot.at?.z ?? 0.0);
            }
            assert_eq(total, 60);
        }"#;
    assert_eq!(bytes_allocated(source), 0);
}

#[test]
fn variants_allocate_nothing() {
    let source = r#"
        enum Effect { Stun, Damage(amount: float, crit: bool), Say(text: string) }
        let effects = [Effect.Stun, Effect.Stun];
        fn pick(n: int) -> Effect { return n % 2 == 0 ? Effect.Damage(float(n), n > 4) : Effect.Say("ow"); }
        fn subject() {
            var total = 0.0;
            for i in 0..10 {
                effects[i % 2] = pick(i);
                assert(effects[0] != effects[1]);
                total += match effects[i % 2] {
                    Effect.Damage(amount, crit) => crit ? amount * 2.0 : amount,
                    Effect.Say(text) => float(text.len()),
                    Effect.Stun => 0.0,
                };
            }
            assert_eq(total, 44.0);
        }"#;
    assert_eq!(bytes_allocated(source), 0);
}

#[test]
fn closures_that_are_passed_straight_allocate_nothing() {
    let source = "
        fn twice(action: fn(int)) { action(1); action(2); }
        class Squad {
            var ranks = [3, 1, 2];
            var floor = 1;
            fn is_high(rank: int) -> bool { return rank > floor; }
            fn check() {
                var calls = 0;
                twice(|n| { calls += n; });
                assert_eq(ranks.min_by(|rank| -> int { calls += 1; return -rank * floor; }), 3);
                assert_eq(ranks.count(|a| ranks.any(|b| ranks.all(|c| a + b > c + floor))), 2);
                assert_eq(ranks.count(is_high), 2);
                assert_eq(calls, 6);
            }
        }
        let squad = new Squad();
        fn subject() { squad.check(); }";
    assert_eq!(bytes_allocated(source), 0);
}

#[test]
fn filter_and_map_allocate_what_their_loops_do() {
    let program = |body: &str| format!("let items = [1, 2, 3]; fn subject() {{ var low = 0; low += 1; {body} }}");
    let by_hand = "let kept: [int] = []; for item in items { if item > low { kept.push(item); } }";
    assert!(bytes_allocated(&program("items.filter(|item| item > low);")) <= bytes_allocated(&program(by_hand)));
    let by_hand = "let sums: [int] = []; for item in items { sums.push(item + low); }";
    assert!(bytes_allocated(&program("items.map(|item| item + low);")) <= bytes_allocated(&program(by_hand)));
}

#[test]
fn a_closure_that_is_kept_is_allocated() {
    assert!(bytes_allocated("var kept: fn() -> int; fn subject() { var n = 0; kept = || n; }") > 0);
}

const NESTED: &str = "
    fn apply(f: fn(int) -> int, n: int) -> int { return f(n); }
    fn deepen(n: int) -> int {
        return n == 0 ? 0 : [1, 2].map(|a| [a].filter(|b| apply(|c| c + deepen(n - 1), b) > 0).len()).sum();
    }
    fn subject() { deepen(3); }";

/// How a call of `subject` ends, with its trace, and the fuel that is left.
fn outcome(config: Config) -> (Option<String>, Option<u64>) {
    let (mut machine, subject) = load(NESTED, config);
    let describe = |error: Error| {
        let frames = error.trace.iter().map(|frame| (frame.function.qualified_name(), frame.span));
        format!("{error} {:?}", frames.collect::<Vec<_>>())
    };
    (run(&mut machine, subject).err().map(describe), machine.fuel())
}

#[test]
fn inlined_closures_run_out_of_fuel_where_called_ones_do() {
    let with = |fuel, cache| outcome(Config { fuel: Some(fuel), cache, ..Config::default() });
    for fuel in (0..40).chain([10_000]) {
        assert_eq!(with(fuel, true), with(fuel, false), "with {fuel} fuel");
    }
    assert!(with(39, true).0.is_some() && with(10_000, true).0.is_none());
}

#[test]
fn inlined_closures_pass_the_depth_limit_where_called_ones_do() {
    let with = |call_depth, cache| outcome(Config { call_depth, cache, ..Config::default() });
    for depth in 1..30 {
        assert_eq!(with(depth, true), with(depth, false), "at depth {depth}");
    }
    assert!(with(20, true).0.is_some() && with(29, true).0.is_none());
}
