//! Values that scripts only hold.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use bpvm::define::{Accessor, Class, Field};
use bpvm::{Builder, ErrorKind, Handle, Type, Value, Vm};

use crate::defined::{agrees, declares};
use crate::{fails, load, run};

/// A thing in the world.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, bpvm::ScriptType)]
#[bpvm(opaque)]
struct Entity(u32);

/// Its clones are counted by the `Arc`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, bpvm::ScriptType)]
#[bpvm(opaque, name = "Asset")]
struct AssetHandle(Arc<str>);

#[derive(Clone, Debug, Default, PartialEq, bpvm::ScriptType)]
struct Hit {
    victim: Entity,
    attacker: Option<Entity>,
}

#[derive(Default, bpvm::Native)]
struct Sprite {
    #[bpvm(property)]
    image: Option<AssetHandle>,
    #[bpvm(property)]
    entity: Option<Entity>,
}

fn host() -> Builder {
    Vm::builder()
        .class::<Sprite>()
        .script_type::<Hit>()
        .function("entity", Entity)
        .function("index", |entity: Entity| entity.0)
        .function("asset", |path: String| AssetHandle(path.into()))
        .define(Accessor::new(Type::of::<Entity>(), "is_even", |entity: Entity| entity.0.is_multiple_of(2)))
}

#[test]
fn a_script_stores_one_and_gives_it_back() {
    let mut vm = load(host(), "var one: Entity; var many: [Entity]; fn keep(e: Entity) { one = e; many.push(e); }");
    assert_eq!(vm.global::<Option<Entity>>("one").unwrap(), None);
    for index in [7, 8] {
        vm.call_function::<()>("keep", (Entity(index),)).unwrap();
    }
    vm.collect_garbage();
    assert_eq!(vm.global::<Entity>("one").unwrap(), Entity(8));
    assert_eq!(vm.global::<Vec<Entity>>("many").unwrap(), [Entity(7), Entity(8)]);
    assert_eq!(vm.global::<Value>("one").unwrap().to::<Entity>(&vm).unwrap(), Entity(8));
    assert_eq!(vm.global::<Value>("many").unwrap().to_text(&vm).unwrap(), "[Entity(7), Entity(8)]");
}

#[test]
fn they_are_equal_when_rust_says_so() {
    let source = r#"fn check() {
        assert(entity(1) == entity(1)); assert(entity(1) != entity(2)); assert(entity(1) != none);
        assert(asset("a") == asset("a")); assert([entity(1), entity(2)].contains(entity(2)));
        assert(Hit(victim: entity(3)) == Hit(victim: entity(3)));
        let boxed: any = entity(4); assert(boxed == entity(4)); assert(boxed is Entity); assert(!(boxed is Asset));
        assert(entity(4).is_even); assert(!entity(5).is_even);
    }"#;
    run(&mut load(host(), source), "check");
}

#[test]
fn one_is_a_key_across_collections_and_reloads() {
    let source = "var scores: [Entity: int]; fn score(e: Entity) { if !scores.keys().contains(e) { scores[e] = 0; } scores[e] += 1; }";
    let mut vm = load(host(), source);
    for (round, index) in [1, 2, 1, 1, 2, 3].into_iter().enumerate() {
        vm.call_function::<()>("score", (Entity(index),)).unwrap();
        vm.collect_garbage();
        vm.load_source("test.bps", &format!("var added{round} = 0; {source}")).unwrap();
    }
    let expected = BTreeMap::from([(Entity(1), 3), (Entity(2), 2), (Entity(3), 1)]);
    assert_eq!(vm.global::<BTreeMap<Entity, i64>>("scores").unwrap(), expected);
}

#[test]
fn a_script_cannot_forge_one() {
    agrees(
        host(),
        &[
            ("fn f(s: Sprite) -> bool { s.entity = entity(1); s.image = none; return s.entity.is_even; }", true),
            ("var names: [Entity: string]; fn f(h: Hit) -> int { return index(h.victim); }", true),
            ("fn f() { let e = new Entity(); }", false),
            ("class Fake extends Entity { }", false),
            ("fn f() { index(1); }", false),
            (r#"fn f() { index(asset("a")); }"#, false),
            ("fn f(e: Entity) { e.is_even = true; }", false),
            ("class Holder extends Actor { component part: Entity; }", false),
        ],
    );
    declares(&host().build().unwrap(), &["/// A thing in the world.", "class Entity", "class Asset"]);
}

#[test]
fn the_host_cannot_forge_one_either() {
    let mut vm = load(host(), "var one: Entity;");
    fails(vm.create("Entity"), ErrorKind::Script, "`Entity` is opaque");
    let fake = Class::new("Fake").extends(Type::of::<Entity>());
    fails(host().define(fake).build(), ErrorKind::Definition, "`Fake` extends `Entity`, which cannot be extended");
}

#[test]
fn a_class_value_does_not_make_one() {
    let source = "fn make() -> Object { let kind: class<Object> = Entity; return new kind(); }";
    let mut vm = host().build().unwrap();
    let error = vm.load_source("test.bps", source).and_then(|_| vm.call_function::<Value>("make", ())).unwrap_err();
    assert!(error.to_string().contains("opaque"), "{error:?}");
}

#[test]
fn a_script_cannot_destroy_one() {
    let source = "var one = entity(1); fn wreck() { let it: Object = one; it.destroy(); }";
    let mut vm = host().build().unwrap();
    let error = vm.load_source("test.bps", source).and_then(|_| vm.call_function::<()>("wreck", ())).unwrap_err();
    assert!(error.to_string().contains("opaque"), "{error:?}");
}

#[test]
fn another_value_is_refused_in_its_place() {
    let mut vm = load(host(), "var one: Entity; fn unset() -> int { return index(one); }");
    fails(vm.global::<Entity>("one"), ErrorKind::Type, "expected `Entity`, found `none`");
    fails(vm.call_function::<i64>("unset", ()), ErrorKind::Type, "expected `Entity`, found `none`");
    fails(vm.set_global("one", 3), ErrorKind::Type, "expected `Entity`, found `int`");
    fails(vm.set_global("one", AssetHandle("a".into())), ErrorKind::Type, "expected `Entity`, found `Asset`");
    let mut bare = load(Vm::builder(), "var anything: any;");
    fails(bare.set_global("anything", Entity(1)), ErrorKind::Type, "Entity");
}

#[test]
fn one_is_a_property_and_a_field() {
    let source = "fn hit(s: Sprite) -> Hit { let old = s.entity; s.entity = entity(9); return Hit(old, s.entity); }";
    let mut vm = load(host(), source);
    let sprite: Handle<Sprite> = vm.create("Sprite").map(Value::from).unwrap().to(&vm).unwrap();
    sprite.borrow_mut(&mut vm).unwrap().entity = Some(Entity(4));
    let hit: Hit = vm.call_function("hit", (&sprite,)).unwrap();
    assert_eq!(hit, Hit { victim: Entity(4), attacker: Some(Entity(9)) });
    assert_eq!(sprite.borrow(&vm).unwrap().entity, Some(Entity(9)));
}

#[test]
fn a_property_that_cannot_start_as_none_is_refused() {
    #[derive(Default, bpvm::Native)]
    struct Marker {
        #[bpvm(property)]
        entity: Entity,
    }

    fails(
        Vm::builder().class::<Marker>().build(),
        ErrorKind::Definition,
        "one that starts as `none` needs an `Option`",
    );
}

#[test]
fn clones_and_drops_balance() {
    let source = |extra: &str| {
        format!(
            "struct Slot {{ {extra} var asset: Asset; }} class Tile extends Sprite {{ var slot: Slot; }}
             var tiles: [Tile]; var uses: [Asset: int];
             fn keep(a: Asset) {{ tiles.push(new Tile(image: a, slot: Slot(asset: a))); uses[a] = 1; }}
             fn same() -> bool {{ return tiles[0].image == tiles[1].slot.asset; }}
             fn fail(a: Asset) {{ assert(a == none); }}
             fn forget() {{ tiles.clear(); uses.clear(); }}"
        )
    };
    let asset = AssetHandle("hero.png".into());
    let clones = || Arc::strong_count(&asset.0) - 1;
    let mut vm = load(host(), &source(""));
    for _ in 0..2 {
        vm.call_function::<()>("keep", (&asset,)).unwrap();
    }
    fails(vm.call_function::<()>("fail", (&asset,)), ErrorKind::Script, "assert");
    vm.collect_garbage();
    let held = clones();
    vm.load_source("test.bps", &source("var count: int;")).unwrap();
    vm.collect_garbage();
    assert_eq!(clones(), held);
    assert!(vm.call_function::<bool>("same", ()).unwrap());
    run(&mut vm, "forget");
    vm.collect_garbage();
    assert_eq!(clones(), 0);
    vm.call_function::<()>("keep", (&asset,)).unwrap();
    drop(vm);
    assert_eq!(clones(), 0);
}

#[test]
fn many_short_lived_ones_fit_in_a_small_heap() {
    let source = "let kept = entity(5);
                  fn check() { for i in 0..20000 { assert_eq(index(entity(i)), i); assert(entity(5) == kept); } }";
    run(&mut load(host().heap_limit(200_000), source), "check");
}

#[test]
fn a_default_that_holds_one_is_refused() {
    #[derive(bpvm::Native)]
    struct Marker {
        #[bpvm(property)]
        entity: Option<Entity>,
    }

    impl Default for Marker {
        fn default() -> Self {
            Self { entity: Some(Entity(3)) }
        }
    }

    let words = "the default of `Marker.entity` is refused: it cannot hold an opaque value";
    fails(host().class::<Marker>().build(), ErrorKind::Definition, words);
    let hits = Field::new("hits", Type::of::<Vec<Hit>>()).default(vec![Hit::default()]);
    fails(host().define(Class::new("Log").property(hits)).build(), ErrorKind::Definition, "`Log.hits` is refused");
}

#[test]
fn a_panic_in_its_own_traits_does_not_unwind_into_the_host() {
    /// The name of the trait that panics.
    #[derive(Clone, PartialEq, Eq, bpvm::ScriptType)]
    #[bpvm(opaque)]
    struct Touchy(String);

    impl Hash for Touchy {
        fn hash<H: Hasher>(&self, _: &mut H) {
            assert!(self.0 != "Hash", "no hash");
        }
    }

    impl std::fmt::Debug for Touchy {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            panic!("no text")
        }
    }

    let source = r#"fn hash() { touchy("Hash"); } fn show() -> string { return "{touchy("Debug")}"; }
                    fn check() { assert(touchy("a") == touchy("a")); assert(touchy("a") != touchy("b")); }"#;
    let mut vm = load(Vm::builder().function("touchy", Touchy), source);
    fails(vm.call_function::<()>("hash", ()), ErrorKind::Panic, "no hash");
    assert_eq!(vm.call_function::<String>("show", ()).unwrap_err().message(), "native code panicked: no text");
    run(&mut vm, "check");
}

#[test]
fn another_rust_type_of_the_same_name_is_refused() {
    #[derive(Clone, Debug, PartialEq, Eq, Hash, bpvm::ScriptType)]
    #[bpvm(opaque, name = "Entity")]
    struct Twin(String);

    fails(host().script_type::<Twin>().build(), ErrorKind::Definition, "`Entity` is already taken");
    let mut vm =
        load(host(), "var one = entity(1); var held: any; var many: [Entity]; fn take(e: Entity) { one = e; }");
    fails(vm.global::<Twin>("one"), ErrorKind::Type, "Entity");
    let (twin, cause) = (Twin("one".into()), "this VM's `Entity` is another Rust type than `embedding::opaque::");
    fails(vm.set_global("one", &twin), ErrorKind::Type, cause);
    fails(vm.set_global("held", &twin), ErrorKind::Type, cause);
    fails(vm.set_global("many", vec![&twin]), ErrorKind::Type, cause);
    fails(vm.call_function::<()>("take", (&twin,)), ErrorKind::Type, cause);
    assert_eq!(vm.global::<Entity>("one").unwrap(), Entity(1));
}
