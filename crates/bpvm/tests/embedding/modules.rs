//! Rust names what is in a module by its qualified name.

use bpvm::{ErrorKind, Vm};

use crate::{fails, load};

const SOURCE: &str = "
fn chance() -> int { return 50; }

module frost;

struct Stats { var armor = 1; }
enum Kind { Ice }
class Breath extends Component { }
class Wolf { static var count = 2; var health = 3; component breath: Breath; fn bite() -> int { return health; } }
class Pup extends Wolf { }
class Pool<T> { var free: [T]; }
var gold = 4;
let pool = new Pool<Wolf>();
fn chance() -> int { return 10; }
private fn secret() -> int { return gold; }
";

#[test]
fn functions_and_globals_go_by_their_qualified_names() {
    let mut vm = load(Vm::builder(), SOURCE);
    assert_eq!(["chance", "frost.chance"].map(|name| vm.call_function::<i64>(name, ()).unwrap()), [50, 10]);
    vm.set_global("frost.gold", 5).unwrap();
    assert_eq!(vm.call_function::<i64>("frost.secret", ()).unwrap(), 5);
    assert_eq!(vm.global::<i64>("frost.Pup.count").unwrap(), 2);
    fails(vm.global::<i64>("gold"), ErrorKind::NotFound, "no global `gold`");
}

#[test]
fn types_go_by_their_qualified_names() {
    let mut vm = load(Vm::builder(), SOURCE);
    for name in ["frost.Wolf", "frost.Wolf.breath", "frost.Pool<frost.Wolf>"] {
        assert_eq!(vm.class(name).unwrap().name(), name);
    }
    let (bite, pup) = (vm.method::<(), i64>("frost.Wolf", "bite").unwrap(), vm.create("frost.Pup").unwrap());
    assert_eq!(bite.call(&mut vm, &pup, ()).unwrap(), 3);
    fails(vm.create("Wolf"), ErrorKind::NotFound, "`Wolf`");
}
