//! Machine code gives the interpreter's bits and errors for every operator, at the edges of ints and floats. Each is also tried with
//! constants, and under tests that tell the compiler something of an operand, since it leaves checks out by those.

use std::fmt::Write;

use bpvm::{Jit, Vm};

use crate::load;

const INTS: [i64; 20] = [
    i64::MIN,
    i64::MIN + 1,
    -(1 << 32),
    -(1 << 31) - 1,
    -(1 << 31),
    -65,
    -8,
    -7,
    -1,
    0,
    1,
    2,
    7,
    63,
    64,
    (1 << 31) - 1,
    1 << 31,
    3_037_000_500,
    i64::MAX - 1,
    i64::MAX,
];

const FLOATS: [f64; 13] = [
    f64::NEG_INFINITY,
    -9.3e18,
    -9_223_372_036_854_775_808.0,
    -2.5,
    -0.5,
    -0.0,
    0.0,
    5e-324,
    0.5,
    3.0,
    9.3e18,
    f64::INFINITY,
    f64::NAN,
];

/// A VM that interprets a function `fN` for each of these bodies, and one that compiles them.
fn both(params: &str, result: &str, bodies: &[String]) -> [Vm; 2] {
    let mut source = String::new();
    for (number, body) in bodies.iter().enumerate() {
        writeln!(source, "fn f{number}({params}) -> {result} {{ {body} }}").unwrap();
    }
    [Jit::Off, Jit::Always].map(|jit| load(Vm::builder().jit(jit), &source))
}

fn compare_on_ints(bodies: &[String]) {
    // Arguments are in the interpreter's frame from the start, which would hide a word that machine code fails to write there.
    let computed = bodies.iter().map(|body| format!("let a = ~x; let b = ~y; {body}"));
    let mut vms = both("x: int, y: int", "int", &Vec::from_iter(computed));
    for (number, body) in bodies.iter().enumerate() {
        for (a, b) in INTS.into_iter().flat_map(|a| INTS.map(|b| (a, b))) {
            let [interpreted, compiled] = vms.each_mut().map(|vm| {
                vm.call_function::<i64>(&format!("f{number}"), (!a, !b)).map_err(|error| error.message().to_owned())
            });
            assert_eq!(compiled, interpreted, "`{body}` for {a} and {b}");
        }
    }
}

#[test]
fn operators_on_ints() {
    let guards = ["true", "a >= 0 && b > 0", "a < 0 && b <= 0", "a > -100 && 100 > a && b != 0", "a == b", "!(a < b)"];
    let mut bodies = Vec::new();
    for operator in ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^"] {
        for guard in guards {
            bodies.push(format!("if {guard} {{ return (a {operator} b) + 1; }} return 0;"));
        }
    }
    compare_on_ints(&bodies);
}

#[test]
fn operators_with_a_constant() {
    let mut bodies = Vec::new();
    for operator in ["+", "-", "*", "/", "%"] {
        for constant in ["-1", "1", "2", "7", "64", "2147483647", "4611686018427387904", "9223372036854775807"] {
            bodies.push(format!(
                "if b > 0 && a >= 0 {{ return a {operator} {constant}; }} return a {operator} {constant};"
            ));
        }
    }
    compare_on_ints(&bodies);
}

#[test]
fn products_and_divisions_that_learn_from_each_other() {
    let bodies = [
        "return (a % b) ^ (a / b);",
        "return (a / b) ^ (a % b);",
        "let rest = a % b; if b == -1 { return rest; } return rest ^ (a / b);",
        "if a < 0 || b < 0 { return 0; } return (a / b) ^ (a % b);",
        "var x = a; let rest = x % b; x = b; return rest ^ (x / b);",
        "var x = a; x = x / b; return x % b;",
        "var y = b; let quotient = a / y; y = 7; return quotient ^ (a % y);",
        "var sum = 0; if a > 0 { sum = a / b; } return sum ^ (a % b);",
        "let row = [a ^ 5]; let rest = a % b; if b == -1 { return rest ^ row[0]; } return rest ^ (a / b);",
        "return (a * 4294967296) ^ (a * 4294967297) ^ (a * -4294967296);",
        "return (a * 3) ^ ((a + 1) * 3) ^ (a * 4);",
        "return (a & 0xFFFFFFFF) * b;",
        "return a * (b >> 31);",
        "return a * (b >> 32);",
    ];
    compare_on_ints(&bodies.map(String::from));
}

#[test]
fn functions_and_loops_on_ints() {
    let bodies = [
        "return -a;",
        "return ~a;",
        "return abs(a) - 1;",
        "return sign(a) * b;",
        "return min(a, b) - 1;",
        "return max(a, b) + 1;",
        "return clamp(7, a, b) + 1;",
        "return clamp(a, -5, 5) * b;",
        "return wrapping_add(a, b);",
        "return wrapping_mul(a, b);",
        "return int(float(a));",
        "return [1, 2, 3][a] + a * b;",
        "var n = 0; for i in a..b { n += 1; if n == 3 { return i + 2; } } return n;",
        "var n = 0; for i in a..=b { n += 1; if n == 2 { return i + 1; } } return n;",
        "var n = 0; for i in a..0 by b { n += 1; if n == 3 { return i; } } return n;",
        "var n = 0; for i in a..=b by -7 { n += 1; if n == 2 { return i - 1; } } return n;",
        "var x = 1; var n = 0; while n < 70 && n < a { x += x; n += 1; } return x;",
    ];
    compare_on_ints(&bodies.map(String::from));
}

#[test]
fn floats() {
    let mut bodies = Vec::new();
    for operator in ["==", "!=", "<", "<=", ">", ">="] {
        bodies.push(format!("if a {operator} b {{ return 1.0; }} return 0.0;"));
        bodies.push(format!("var n = 0.0; while !(a {operator} b) && n < 2.0 {{ n += 1.0; }} return n;"));
        bodies.push(format!("let holds = [a {operator} b]; return float(int(holds[0]));"));
    }
    let values = [
        "a + b",
        "a - b",
        "a * b",
        "a / b",
        "a % b",
        "-a",
        "abs(a)",
        "sign(a)",
        "sqrt(a)",
        "floor(a)",
        "ceil(a)",
        "round(a)",
        "min(a, b)",
        "max(a, b)",
        "clamp(a, b, 0.0)",
        "clamp(a, -0.0, b)",
        "lerp(a, b, 0.3)",
        "float(int(a))",
        "Vec3(a, b, 0.1).dot(Vec3(0.7, a, b) * 0.3 - Vec3.ONE)",
        "(Quat(a, 0.1, b, 0.7) * Quat(0.3, b, 0.9, a)).rotate(Vec3(0.2, a, 1.1)).dot(Vec3(0.3, 0.5, 0.7))",
    ];
    bodies.extend(values.map(|value| format!("return {value};")));
    let mut vms = both("a: float, b: float", "float", &bodies);
    for (number, body) in bodies.iter().enumerate() {
        for (a, b) in FLOATS.into_iter().flat_map(|a| FLOATS.map(|b| (a, b))) {
            // No script can tell one NaN from another.
            let bits = |float: f64| (!float.is_nan()).then_some(float.to_bits());
            let [interpreted, compiled] = vms.each_mut().map(|vm| {
                vm.call_function(&format!("f{number}"), (a, b)).map(bits).map_err(|error| error.message().to_owned())
            });
            assert_eq!(compiled, interpreted, "`{body}` for {a} and {b}");
        }
    }
}
