//! Native classes: their chain, overrides, accessors and defaults.

use bpvm::glam::DVec3;
use bpvm::{Actor, Context, ErrorKind, Handle, Pawn, Result, Vm};

use crate::{fails, load, run};

#[derive(bpvm::Native)]
#[bpvm(extends = Pawn)]
struct Vehicle {
    #[bpvm(property, setter = set_fuel)]
    fuel: f32,
    #[bpvm(property, getter = get_range, read_only)]
    range: f64,
    #[bpvm(property, name = "kind")]
    r#type: String,
    log: Vec<String>,
}

impl Default for Vehicle {
    fn default() -> Self {
        Self { fuel: 10.0, range: 0.0, r#type: "cart".into(), log: vec!["built".into()] }
    }
}

#[bpvm::methods]
impl Vehicle {
    fn set_fuel(&mut self, fuel: f32) {
        self.fuel = fuel.clamp(0.0, 50.0);
    }

    fn get_range(&self) -> f64 {
        f64::from(self.fuel) * 2.0
    }

    #[bpvm(overridable)]
    fn horn(&self) -> &str {
        "beep"
    }

    #[bpvm(override)]
    fn construct(&mut self) {
        self.log.push(format!("constructed a {}", self.r#type));
    }

    #[bpvm(override)]
    fn tick(cx: &mut Context, this: &Handle<Self>, dt: f64) -> Result<()> {
        this.borrow_mut(cx)?.fuel -= 1.0;
        cx.call_super(this, "tick", (dt,))
    }
}

/// Wider than a word, so its instances need their own alignment.
#[derive(Default, bpvm::Native)]
#[bpvm(extends = Vehicle, name = "Lorry")]
#[repr(align(64))]
struct Truck {
    #[bpvm(property)]
    cargo: u16,
}

#[bpvm::methods]
impl Truck {
    #[bpvm(override)]
    fn horn(&self) -> String {
        "honk".repeat(self.cargo.into())
    }

    fn reset(&mut self, #[bpvm(base)] vehicle: &mut Vehicle, #[bpvm(base)] actor: &mut Actor) {
        (self.cargo, vehicle.fuel, actor.position) = (0, 50.0, DVec3::ZERO);
    }

    fn twice(&mut self, #[bpvm(base)] same: &mut Truck) {
        self.cargo += same.cargo;
    }
}

fn garage(source: &str) -> Vm {
    load(Vm::builder().class::<Truck>(), source)
}

#[test]
fn overrides_and_super_go_through_rust_and_script() {
    let mut vm = garage(
        r#"class Tanker extends Lorry {
               default cargo = 2;
               override fn horn() -> string { return super.horn() + "!"; }
               override fn tick(dt: float) { velocity.x = 4.0; super.tick(dt); }
           }
           fn check() {
               let all: [Vehicle] = [new Vehicle(), new Lorry(cargo: 1), new Tanker()];
               assert_eq([all[0].horn(), all[1].horn(), all[2].horn()], ["beep", "honk", "honkhonk!"]);
               step(0.5);
               assert_eq([all[2].position.x, all[2].fuel], [2.0, 9.0]);
               (all[2] as Lorry).reset();
               assert_eq([all[2].position.x, all[2].fuel], [0.0, 50.0]);
           }"#,
    );
    run(&mut vm, "check");
}

#[test]
fn hidden_fields_start_from_default_and_properties_from_the_class() {
    let mut vm = garage("class Van extends Vehicle { default kind = \"van\"; }");
    let van = vm.find_class::<Vehicle>("Van").unwrap().create(&mut vm).unwrap();
    let vehicle = van.borrow(&vm).unwrap();
    assert_eq!((vehicle.fuel, &vehicle.log[..]), (10.0, &["built".to_owned(), "constructed a van".to_owned()][..]));
}

/// The builder does not convert the defaults of these classes, so each has to be the start value of its type.
#[test]
fn the_built_in_classes_start_as_rust_says() {
    let mut vm = Vm::builder().build().unwrap();
    let (pawn, component) = (vm.create("Pawn").unwrap(), vm.create("Component").unwrap());
    assert_eq!(vm.get::<String>(&pawn, "name").unwrap(), bpvm::Actor::default().name);
    assert_eq!(vm.get::<bpvm::glam::DVec3>(&pawn, "position").unwrap(), bpvm::Actor::default().position);
    assert_eq!(vm.get::<bpvm::glam::DVec3>(&pawn, "velocity").unwrap(), bpvm::Pawn::default().velocity);
    assert!(
        vm.get::<Option<Handle>>(&component, "owner").unwrap().is_none() && bpvm::Component::default().owner.is_none()
    );
}

#[test]
fn accessors_serve_scripts_and_the_host() {
    let mut vm = garage("fn check(v: Vehicle) { v.fuel = 99.0; assert_eq(v.range, 100.0); }");
    let cart = vm.create("Vehicle").unwrap();
    vm.call_function::<()>("check", (&cart,)).unwrap();
    vm.set(&cart, "fuel", -3).unwrap();
    assert_eq!(vm.get::<f64>(&cart, "range").unwrap(), 0.0);
    fails(vm.set(&cart, "range", 1.0), ErrorKind::Type, "read-only");
    fails(vm.load_source("more.bps", "fn f(v: Vehicle) { v.range = 1.0; }"), ErrorKind::Compile, "read-only");
}

#[test]
fn parts_are_aligned_as_rust_needs() {
    let mut vm = garage("class Tagged extends Lorry { var tag = 7; }");
    for class in ["Lorry", "Tagged"] {
        let truck = vm.find_class::<Truck>(class).unwrap().create(&mut vm).unwrap();
        assert!(std::ptr::from_ref(truck.borrow(&vm).unwrap()).is_aligned());
    }
}

#[test]
fn handles_cast_along_the_chain() {
    let mut vm = garage("");
    let truck = vm.create("Lorry").unwrap().cast::<Truck>(&vm).unwrap();
    truck.upcast::<Actor>().borrow_mut(&mut vm).unwrap().name = "Betsy".into();
    assert_eq!(vm.get::<String>(&truck, "name").unwrap(), "Betsy");
    assert_eq!(truck, vm.actors()[0]);
    fails(vm.create("Pawn").unwrap().cast::<Truck>(&vm), ErrorKind::Type, "expected `Lorry`, found `Pawn`");
    fails(vm.find_class::<Truck>("Vehicle"), ErrorKind::Type, "class<Lorry>");
    fails(vm.create("Bus"), ErrorKind::NotFound, "`Bus`");
}

#[test]
fn one_part_is_never_borrowed_twice() {
    let mut vm = garage("");
    let truck = vm.create("Lorry").unwrap();
    fails(vm.call::<()>(&truck, "twice", ()), ErrorKind::Definition, "twice");
}

#[test]
fn scripts_cannot_override_a_final_method() {
    let source = "class Van extends Vehicle { override fn set_fuel(fuel: float) { } }";
    fails(garage("").load_source("van.bps", source), ErrorKind::Compile, "set_fuel");
}
