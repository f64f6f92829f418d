//! Folded properties and pins on native classes.

use bpvm::{Component, Context, FoldRule, Handle, Native, Result, Vm};

use crate::load;

#[derive(Default, Native)]
#[bpvm(extends = Component, fold(
    /// How sharply it eases.
    curve: f64 = 1.0,
    #[bpvm(pin)]
    alpha: f32 = 0.5,
))]
struct Blend {
    #[bpvm(property, pin)]
    rate: f64,
}

#[derive(Default, Native)]
#[bpvm(extends = Blend, fold(clip: String = "idle".into(), layer: u8))]
struct Player;

#[bpvm::methods]
impl Blend {
    fn weight(cx: &mut Context, this: &Handle<Self>) -> Result<f64> {
        Ok(Self::CURVE.get(cx, this)? * f64::from(Self::ALPHA.get(cx, this)?))
    }
}

const HERO: &str = r#"class Hero {
    var speed = 2.0;
    component idle: Player { default curve = 3.0; default layer = 256; }
    component walk: Player { connect alpha = speed; connect rate = speed * 2; dynamic clip = "walk"; }
}"#;

fn hero() -> (Vm, Handle<Player>, Handle<Player>) {
    let mut vm = load(Vm::builder().class::<Player>(), HERO);
    let hero = vm.create("Hero").unwrap();
    let (idle, walk) = (vm.get(&hero, "idle").unwrap(), vm.get(&hero, "walk").unwrap());
    (vm, idle, walk)
}

#[test]
fn a_typed_id_reads_constant_and_mutable_alike() -> Result<()> {
    let (mut vm, idle, walk) = hero();
    assert_eq!([vm.call::<f64>(&idle, "weight", ())?, vm.call(&walk, "weight", ())?], [1.5, 2.0]);
    vm.set(&walk, Player::CLIP.name(), "run")?;
    assert_eq!([Player::CLIP.get(&vm, &idle)?, Player::CLIP.get(&vm, &walk)?], ["idle", "run"]);
    assert_eq!((Player::LAYER.get(&vm, &walk)?, vm.get::<f64>(&walk, "rate")?), (0, 4.0));
    assert!(Player::LAYER.get(&vm, &idle).unwrap_err().to_string().contains("256"));
    Ok(())
}

#[test]
fn a_typed_id_survives_a_reload() -> Result<()> {
    let (mut vm, idle, _) = hero();
    vm.load_source("test.bps", HERO.replace("default curve = 3.0", "dynamic curve = 7.0").as_str())?;
    assert_eq!(Blend::CURVE.get(&vm, &idle)?, 7.0);
    Ok(())
}

#[test]
fn no_write_reaches_a_constant() -> Result<()> {
    let (mut vm, idle, _) = hero();
    let curve = idle.class(&vm)?.property("curve")?;
    for refused in [vm.set(&idle, "curve", 9.0), curve.set(&mut vm, &idle, 9.0)] {
        assert!(refused.unwrap_err().to_string().contains("`dynamic`"));
    }
    assert_eq!(curve.get::<f64>(&vm, &idle)?, 3.0);
    Ok(())
}

#[test]
fn reflection_gives_the_rule_of_each_class() -> Result<()> {
    let (vm, ..) = hero();
    let rule = |class, name| vm.class(class)?.property(name).map(|property| property.fold_rule());
    assert_eq!(rule("Hero.idle", "alpha")?, Some(FoldRule::UnconnectedPin));
    assert_eq!(rule("Hero.walk", "alpha")?, Some(FoldRule::ConnectedPin));
    assert_eq!(rule("Hero.walk", "rate")?, None);
    assert_eq!(vm.class("Hero.idle")?.size(), vm.class("Component")?.size() + size_of::<Blend>());
    assert!(vm.declarations().contains("    /// How sharply it eases.\n    @fold var curve: float = 1.0;"));
    Ok(())
}
