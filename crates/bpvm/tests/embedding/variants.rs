//! A script's enums with data, as dynamic values.

use bpvm::{DataVariant, ErrorKind, Value, Variant, Vm};

use crate::{fails, load};

const SOURCE: &str = "
    enum Effect { Stun, Damage(amount: float = 1.0, crit: bool = false), All(effects: [Effect]) }
    var effect = Effect.Damage(3.0);
    @meta(start: Effect.Damage(2.0, true)) class Spell { }";

fn damage() -> Variant {
    Variant::new("Effect", "Damage")
}

#[test]
fn a_variant_is_copied_out_and_back() {
    let mut vm = load(Vm::builder(), SOURCE);
    let mut effect: DataVariant = vm.global("effect").unwrap();
    assert_eq!(effect, damage().with_fields([("amount", 3.0.into()), ("crit", false.into())]));
    effect.set("amount", 4).unwrap();
    vm.set_global("effect", effect).unwrap();
    assert_eq!(vm.global::<Value>("effect").unwrap().to_text(&vm).unwrap(), "Effect.Damage(amount: 4.0, crit: false)");

    vm.set_global("effect", Variant::new("Effect", "Stun")).unwrap();
    assert_eq!(vm.global::<Variant>("effect").unwrap().name(), "Stun");
}

#[test]
fn wrong_fields_are_refused() {
    let mut vm = load(Vm::builder(), SOURCE);
    let with = |name, value: Value| damage().with_fields([("amount", 1.0.into()), (name, value)]);
    fails(vm.set_global("effect", damage()), ErrorKind::Type, "`Effect.Damage` needs a value for `amount`");
    fails(vm.set_global("effect", with("power", 1.into())), ErrorKind::NotFound, "has no field `power`");
    fails(vm.set_global("effect", with("crit", 1.into())), ErrorKind::Type, "expected `bool`, found `int`");
    assert_eq!(vm.global::<DataVariant>("effect").unwrap().get("amount").unwrap(), &Value::Float(3.0));
}

#[test]
fn reflection_describes_the_fields() {
    let mut vm = load(Vm::builder(), SOURCE);
    let describe = |variant: &Variant| {
        let fields = variant.fields(&vm).unwrap().into_iter().map(|(name, ty)| format!(" {name}: {ty}"));
        variant.name().to_owned() + &String::from_iter(fields)
    };
    let described = Vec::from_iter(vm.variants("Effect").unwrap().iter().map(describe));
    assert_eq!(described, ["Stun", "Damage amount: float crit: bool", "All effects: [Effect]"]);

    let default = damage().default_value(&mut vm).unwrap();
    assert_eq!(default.to_text(&vm).unwrap(), "Effect.Damage(amount: 1.0, crit: false)");
    let start = vm.class("Spell").unwrap().meta(&mut vm, "start").unwrap().unwrap();
    assert_eq!(start.to_text(&vm).unwrap(), "Effect.Damage(amount: 2.0, crit: true)");
}

#[test]
fn a_copy_outlasts_an_edit_that_moves_its_variant_and_fields() {
    let mut vm = load(Vm::builder(), SOURCE);
    let effect: Value = vm.global("effect").unwrap();
    vm.load_source("test.bps", "enum Effect { Damage(crit: bool, amount: float), Stun }").unwrap();
    assert_eq!(effect.to_text(&vm).unwrap(), "Effect.Damage(crit: false, amount: 3.0)");
}
