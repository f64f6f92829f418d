//! A save's numbers must not depend on the features of `serde_json`, which any crate in the host can turn on.
//!
//! `.ci/run` runs these a second time with all of the features. They are a target of their own so that this is cheap.

use bpvm::{ErrorKind, Vm};

const FLOATS: [f64; 9] = [0.1, -2.5, 3.0, -0.0, 1e21, 5e-324, f64::MAX, 0.300_000_000_000_000_04, f64::INFINITY];
const INTS: [i64; 5] = [0, -7, 1 << 53, i64::MIN, i64::MAX];

fn game() -> Vm {
    let mut vm = Vm::builder().build().unwrap();
    vm.load_source("game.bps", "var floats: [float]; var ints: [int];").unwrap();
    vm
}

fn save_of(floats: &[f64], ints: &[i64]) -> String {
    let (mut vm, mut save) = (game(), Vec::new());
    vm.set_global("floats", floats.to_vec()).unwrap();
    vm.set_global("ints", ints.to_vec()).unwrap();
    vm.save(&mut save).unwrap();
    String::from_utf8(save).unwrap()
}

fn restored(save: &str) -> bpvm::Result<Vm> {
    let mut vm = game();
    vm.restore(save.as_bytes())?;
    Ok(vm)
}

#[test]
fn numbers_come_back_bit_for_bit() {
    let vm = restored(&save_of(&FLOATS, &INTS)).unwrap();
    let bits: Vec<u64> = vm.global::<Vec<f64>>("floats").unwrap().into_iter().map(f64::to_bits).collect();
    assert_eq!(bits, FLOATS.map(f64::to_bits));
    assert_eq!(vm.global::<Vec<i64>>("ints").unwrap(), INTS);
}

#[test]
fn another_tool_may_spell_a_number_its_own_way() {
    let save = save_of(&[2f64.powi(70), 123.25], &[4567]);
    let respelled = [
        (serde_json::to_string(&2f64.powi(70)).unwrap(), "1180591620717411303424"),
        ("123.25".into(), "1.232500E+2"),
        ("[4567]".into(), "[4567.0]"),
    ];
    for (ours, theirs) in respelled {
        assert!(save.contains(&ours), "{ours} is not in {save}");
        let vm = restored(&save.replace(&ours, theirs)).unwrap();
        assert_eq!(vm.global::<Vec<f64>>("floats").unwrap(), [2f64.powi(70), 123.25]);
        assert_eq!(vm.global::<Vec<i64>>("ints").unwrap(), [4567]);
    }
}

#[test]
fn a_number_too_large_for_a_float_is_refused() {
    let error = restored(&save_of(&[123.25], &[]).replace("123.25", "1e999")).map(drop).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadSave);
    assert!(error.to_string().contains("number out of range"), "{error}");
}
