//! What the linker makes of small functions. Each snapshot shows the source, and then the executable
//! instructions of `subject`, or its IR.

mod support;

use bpvm_object::FunctionId;
use bpvm_vm::{Config, Error, Machine};

fn listing(source: &str, config: Config, list: fn(&mut Machine, FunctionId) -> Result<String, Error>) -> String {
    let (mut machine, subject) = support::load(source, config);
    let source: Vec<&str> = source.trim().lines().map(|line| line.strip_prefix("        ").unwrap_or(line)).collect();
    format!("{}\n\n{}", source.join("\n"), list(&mut machine, subject).unwrap())
}

macro_rules! cases {
    ($list:path: $($name:ident $(with $setting:ident: $value:expr)? => $source:literal)*) => {$(
        #[test]
        fn $name() {
            let text = listing($source, Config { $($setting: $value,)? ..Config::default() }, $list);
            insta::assert_snapshot!(text);
        }
    )*};
}

cases! {
    Machine::linked_listing:
    comparisons_join_their_jumps_and_take_constants => "
        fn subject(n: int) -> int { if n < 2 { return n; } return subject(n - 1) + subject(n - 2); }"
    invariant_work_leaves_a_loop => "
        fn subject(values: [float], scale: int) -> float {
            var sum = 0.0;
            for value in values { sum += value * scale / 3.0; }
            return sum;
        }"
    a_loop_that_may_move_elements_has_a_cursor => "
        fn subject(values: [int], spare: [int]) -> int {
            for value in values { if value == spare.pop() { return value; } }
            return 0;
        }"
    a_loop_whose_runtime_calls_move_no_elements_has_no_cursor => "
        fn subject(values: [int]) { for value in values { print(value); } }"
    a_load_is_shared_unless_it_is_fused => "
        class Body { var mass = 1.0; var hits = 0; }
        fn subject(body: Body, x: float, y: float) -> float {
            return x * body.mass / (y * body.mass) / float(body.hits * body.hits);
        }"
    a_property_is_updated_in_place => "
        class Body { var speed = 0.0; var hits = 0; }
        fn subject(body: Body, force: float, dt: float) { body.speed += force * dt; body.hits += 1; }"
    a_rotation_is_one_instruction => "
        fn subject(q: Quat, r: Quat, v: Vec3, angle: float) -> Vec3 {
            return (r * q * Quat.from_axis_angle(v, angle)) * (Quat.from_axis_angle(v, 1.0) * v);
        }"
    vectors_are_compared_without_a_call => "
        fn subject(a: Vec3, b: Vec3, c: Vec2i, d: Vec2i) -> bool { return a == b || c != d; }"
    a_struct_lives_in_registers => "
        struct Tally { var count = 0; var sum = 0; mut fn add(n: int) { count += 1; sum += n; } }
        fn subject(n: int) -> Tally { var tally = Tally(); for i in 0..n { tally.add(i); } return tally; }"
    only_a_folded_property_that_varies_is_read_through_the_table => "
        class Car { @fold var wheels = 4; @fold var seats = 5; }
        class Van extends Car { default seats = 2; }
        fn subject(car: Car) -> int { return car.seats + car.wheels; }"
    a_folded_float_joins_its_arithmetic => "
        class Car { @fold var grip = 1.0; @fold var drag = 0.5; }
        class Van extends Car { default grip = 2.0; dynamic drag; }
        fn subject(car: Car, speed: float) -> float { return car.grip * (speed + car.drag); }"
    vectors_are_whole => "
        class Ball { var at: Vec3; var velocity: Vec3; }
        fn subject(ball: Ball, dt: float) -> float { ball.at += ball.velocity * dt; return ball.at.length(); }"
    only_a_method_that_is_never_overridden_is_inlined => "
        class Shape { var size = 1; fn side() -> int { return size; } fn area() -> int { return 0; } }
        class Square extends Shape { override fn area() -> int { return size * size; } }
        fn subject(shape: Shape) -> int { return shape.side() + shape.area(); }"
    further_arguments_are_computed_in_the_frame_of_the_callee => "
        fn subject(a: int, b: int, c: int) -> int { if a == 0 { return b; } return subject(a - 1, b, c * 2); }"
    a_waiting_call_goes_on_from_its_record => "
        var total = 0;
        async fn subject(id: int) {
            var seed = id;
            for _ in 0..300 { seed = seed * 48271 % 2147483647; await delay(seed % 8 + 1); total += frame(); }
        }"
    a_closure_is_inlined_with_the_prelude_function_that_takes_it => "
        fn subject(values: [int], low: int) -> [int] { return values.filter(|value| value > low); }"
    a_variable_that_only_inlined_closures_share_has_no_cell => "
        fn each(values: [int], action: fn(int)) { for value in values { action(value); } }
        fn subject(values: [int]) -> int { var sum = 0; each(values, |value| { sum += value; }); return sum; }"
    a_closure_that_is_kept_is_made_with_its_cell => "
        fn subject(step: int) -> fn() -> int { var count = 0; return || -> int { count += step; return count; }; }"
    an_optional_lives_in_registers => "
        fn subject(prices: [string: int], name: string) -> int { if let price = prices.get(name) { return price * 2; } return 0; }"
    a_fallback_joins_its_lookup => "
        fn subject(prices: [string: int], name: string) -> int { return prices.get(name) ?? 7; }"
    a_match_reads_fields_in_place => "
        enum Effect { Stun, Damage(amount: float, crit: bool), Heal(amount: int) }
        fn subject(effect: Effect) -> float {
            return match effect {
                Effect.Stun => 5.0,
                Effect.Damage(amount, crit) => crit ? amount * 2.0 : amount,
                Effect.Heal(amount) => float(amount),
            };
        }"
    initializers_of_a_known_class_are_inlined => "
        class Box { var side = 2; var area = side * side; var edge = side * 4; }
        fn subject(n: int) -> Box { return new Box(side: n, edge: 0); }"
    an_inlined_call_pays_when_fuel_is_limited with fuel: Some(10) => "
        fn twice(n: int) -> int { return n * 2; }
        fn subject(n: int) -> int { return twice(n); }"
    nothing_is_resolved_without_the_cache with cache: false => "
        class Counter { var count = 0; fn next() -> int { return count + 1; } }
        fn subject(counter: Counter) { counter.count = counter.next(); }"
}

cases! {
    Machine::ir_listing:
    ir_words_have_types => "
        struct Hit { var damage = 0.0; var name = \"\"; var is_critical = false; }
        fn subject(hits: [Hit], bonus: int) -> Hit {
            var hit = hits.pop();
            if hit.is_critical { hit.damage += bonus; }
            hits[0] = hit;
            return hit;
        }"
    ir_is_inlined_but_not_fused => "
        class Body { var speed = 0.0; fn push(force: float, dt: float) { speed += force * dt; } }
        fn subject(bodies: [Body], dt: float) { for body in bodies { body.push(9.5, dt); } }"
    ir_names_its_runtime_calls => "
        class Pet {}
        fn subject(value: any, count: int) -> any {
            if value is Pet { print(\"{count} pets\"); }
            return subject(count, value as int);
        }"
    ir_keeps_the_objects_that_methods_are_running_on => "
        class Door { var on_open: fn(); fn open() { on_open(); } }
        fn subject(door: Door) { door.open(); }"
    ir_of_a_waiting_call => "
        async fn subject(name: string) { await delay(0.5); await next_frame(); print(name); }"
    ir_keeps_a_load_across_a_call_that_cannot_change_it => "
        var score = 0;
        fn subject() -> int { print(score); print(score); step(0.1); return score; }"
}
