//! A small host. It defines two levels of native classes, lends its game state to them, calls a script's override that
//! calls Rust and is called back, reaches a private property by reflection, and reloads.
//!
//! Run it with `cargo run -p bpvm --example embed`.

#![forbid(unsafe_code)]

use bpvm::{Actor, Context, Handle, Result, Vm};

const VAULT: &str = r#"
class Vault extends Door {
    default lock = Lock.Combination;

    /// How strong one must be to force it.
    private var toughness = 3.0;

    override fn can_open(strength: float) -> bool {
        make_noise("creak");                       // Rust, which calls `on_noise` below
        return super.can_open(strength) && strength > toughness;
    }

    override fn on_noise(noise: string) {
        print("{name} goes {noise} ({lock})");
    }
}
"#;

/// The host's own state. Scripts never see it, and natives borrow it.
#[derive(Debug, Default)]
struct Game {
    noises: Vec<String>,
    doors_opened: u32,
}

#[derive(Clone, Copy, Default, bpvm::ScriptType)]
enum Lock {
    #[default]
    Latch,
    Combination,
}

/// Something in the level that can be heard.
#[derive(Default, bpvm::Native)]
#[bpvm(extends = Actor)]
struct Prop {
    #[bpvm(property)]
    weight: f32,
}

#[bpvm::methods]
impl Prop {
    /// It takes the context and a handle instead of `self`, so it may call back into the script.
    fn make_noise(cx: &mut Context, this: &Handle<Self>, noise: &str) -> Result<()> {
        cx.state::<Game>()?.noises.push(noise.into());
        cx.call(this, "on_noise", (noise,))
    }

    #[bpvm(overridable)]
    fn on_noise(&self, _noise: &str) {}
}

#[derive(Default, bpvm::Native)]
#[bpvm(extends = Prop)]
struct Door {
    #[bpvm(property, read_only)]
    is_open: bool,
    #[bpvm(property)]
    lock: Lock,
    /// Not a property, so only Rust sees it.
    history: Vec<&'static str>,
}

#[bpvm::methods]
impl Door {
    #[bpvm(overridable)]
    fn can_open(&self, #[bpvm(base)] prop: &Prop, strength: f32) -> bool {
        strength > prop.weight
    }

    fn open(&mut self, #[bpvm(state)] game: &mut Game) {
        self.is_open = true;
        self.history.push("opened");
        game.doors_opened += 1;
    }
}

fn main() -> Result<()> {
    let mut game = Game::default();
    let mut vm = Vm::builder().class::<Door>().build()?;
    vm.load_source("vault.bps", VAULT)?;

    let class = vm.find_class::<Door>("Vault")?;
    let vault = class.create_with(&mut vm, [("name", "The vault".into()), ("weight", 1.5.into())])?;
    for property in vault.class(&vm)?.properties() {
        let (owner, name) = (property.owner().name(), property.name());
        println!("{:>3}  {owner}.{name}: {}", property.offset(), property.ty());
    }

    let can_open = vm.method::<(f64,), bool>("Door", "can_open")?;
    let mut try_door = |vm: &mut Vm| {
        vm.lend(&mut game, |vm| -> Result<()> {
            let opens = can_open.call(vm, &vault, (2.0,))?;
            println!(
                "toughness {}: {}",
                vm.get::<f64>(&vault, "toughness")?,
                if opens { "it opens" } else { "it holds" }
            );
            if opens { vm.call(&vault, "open", ()) } else { Ok(()) }
        })
    };
    try_door(&mut vm)?;
    vm.set(&vault, "toughness", 1.0)?;
    try_door(&mut vm)?;

    // Loading a name again is a hot reload, as `vm.reload()` is for files. The object, its Rust fields and the method
    // handle all go on.
    let edited = VAULT.replace("\"creak\"", "\"clang\"").replace("private var", "var alarms = 2;\n private var");
    println!("{}", vm.load_source("vault.bps", &edited)?);
    try_door(&mut vm)?;

    println!("alarms: {}, history: {:?}", vm.get::<i64>(&vault, "alarms")?, vault.borrow(&vm)?.history);
    println!("{game:?}");
    assert_eq!((game.noises.join(" "), game.doors_opened), ("creak creak clang".into(), 2));
    Ok(())
}

#[test]
fn runs() -> Result<()> {
    main()
}
