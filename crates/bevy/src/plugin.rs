//! The plugin, which builds the VM from what the game has exposed and adds the systems that run it.

use std::path::PathBuf;

use bevy_app::{App, FixedUpdate, Plugin, Update};
use bevy_asset::{AssetApp, AssetServer};
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bpvm::{Builder, Vm};

use crate::exposed::{self, Exposed};
use crate::reflect::Reflectable;
use crate::runtime::{self, Runtime};
use crate::sources::{ScriptSource, SourceLoader, Sources};
use crate::{ScriptNotice, api_file, assets, behavior, entity, input, save};

/// The calls and loop turns that are allowed for one turn, unless the game says otherwise.
const DEFAULT_FUEL: u64 = 5_000_000;

/// Runs a game's scripts. Add it after `DefaultPlugins`, or at least after `AssetPlugin`.
#[must_use]
pub struct ScriptPlugin {
    roots: Vec<String>,
    exposed: Vec<Exposed>,
    changes: Vec<Box<dyn Fn(Builder) -> Builder + Send + Sync>>,
    fuel: u64,
    api_file: Option<PathBuf>,
    /// Bevy lends a plugin only shared, and the VM has to be given this.
    #[cfg(feature = "debugger")]
    debugger: std::sync::Mutex<Option<bpvm::Debugger>>,
}

/// The systems that run scripts, in `Update` and in `FixedUpdate`. Order the game's own before or after them.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct ScriptSystems;

impl ScriptPlugin {
    /// Runs the script at this asset path, with all that it imports.
    pub fn new(path: &str) -> Self {
        Self {
            roots: vec![path.into()],
            exposed: Vec::new(),
            changes: Vec::new(),
            fuel: DEFAULT_FUEL,
            api_file: None,
            #[cfg(feature = "debugger")]
            debugger: None.into(),
        }
    }

    /// Adds a script that the first does not import, such as a mod.
    pub fn script(mut self, path: &str) -> Self {
        self.roots.push(path.into());
        self
    }

    /// Exposes a component. For `Health`, scripts get the type, `entity.health` and `Health.entities()`.
    pub fn component<T>(mut self) -> Self
    where
        T: Component<Mutability = Mutable> + Reflectable,
    {
        self.exposed.push(Exposed::component::<T>());
        self
    }

    /// Exposes a resource. For `Score`, scripts get the type and `world().score`.
    pub fn resource<T>(mut self) -> Self
    where
        T: Resource<Mutability = Mutable> + Reflectable,
    {
        self.exposed.push(Exposed::resource::<T>());
        self
    }

    /// Adds a message to the app and exposes it. For `Hit`, scripts get the type, `send()` and the event `world().hit`.
    pub fn message<T: Message + Reflectable>(mut self) -> Self {
        self.exposed.push(Exposed::message::<T>());
        self
    }

    /// Changes the VM as it is built, as to add a native function. A native's `&mut World` is the game's.
    pub fn configure(mut self, change: impl Fn(Builder) -> Builder + Send + Sync + 'static) -> Self {
        self.changes.push(Box::new(change));
        self
    }

    /// Sets how many calls and loop turns one tick, task or handler may take before it fails. The default is 5,000,000.
    pub fn fuel(self, fuel: u64) -> Self {
        Self { fuel, ..self }
    }

    /// Keeps the API file at this path. Without this it is `api.bps` in the game's crate, and is kept only while Cargo runs a game
    /// that watches its assets.
    pub fn api_file(self, path: impl Into<PathBuf>) -> Self {
        Self { api_file: Some(path.into()), ..self }
    }

    /// Lets an editor attach. While it has stopped a script, the whole app stands still.
    #[cfg(feature = "debugger")]
    pub fn debugger(self, debugger: bpvm::Debugger) -> Self {
        Self { debugger: Some(debugger).into(), ..self }
    }

    /// Tells the debugger where the assets are, so that the editor shows those files.
    #[cfg(feature = "debugger")]
    fn add_debugger(&self, app: &App, mut vm: Vm) -> bpvm::Result<Vm> {
        let mut folder = bevy_asset::io::file::FileAssetReader::get_base_path();
        folder.extend(app.get_added_plugins::<bevy_asset::AssetPlugin>().first().map(|assets| &assets.file_path));
        let debugger = self.debugger.lock().ok().and_then(|mut debugger| debugger.take());
        vm.set_debugger(debugger.map(|debugger| debugger.source_folder(folder)))?;
        Ok(vm)
    }

    fn build_vm(&self) -> bpvm::Result<Vm> {
        let mut builder = Vm::builder()
            // Every source comes from the asset server, so the VM itself reads no file.
            .loader(|_: &str| Err(std::io::ErrorKind::NotFound.into()))
            .fuel_per_turn(self.fuel)
            .pause_on_error(true)
            .on_print_at(|text, at| tracing::info!(target: "script", "{}:{}: {text}", at.file, at.line));
        for define in [entity::define, behavior::define, assets::define, input::define, save::define] {
            builder = define(builder);
        }
        builder = exposed::define(builder, &self.exposed)?;
        self.changes.iter().fold(builder, |builder, change| change(builder)).build()
    }
}

impl Plugin for ScriptPlugin {
    fn build(&self, app: &mut App) {
        app.add_message::<ScriptNotice>();
        let Some(server) = app.world().get_resource::<AssetServer>().cloned() else {
            return ScriptNotice::Error("add `ScriptPlugin` after `AssetPlugin`".into()).announce(app.world_mut());
        };
        let vm = self.build_vm();
        #[cfg(feature = "debugger")]
        let vm = vm.and_then(|vm| self.add_debugger(app, vm));
        let vm = match vm {
            Ok(vm) => vm,
            Err(error) => return ScriptNotice::Error(error.render(false)).announce(app.world_mut()),
        };
        if let Some(path) = self.api_file.clone().or_else(|| api_file::default_path(&server)) {
            api_file::update(&path, &vm.declarations());
        }
        for exposed in &self.exposed {
            (exposed.install)(app);
        }
        app.init_asset::<ScriptSource>()
            .register_asset_loader(SourceLoader)
            .init_resource::<behavior::Detached>()
            .init_resource::<assets::Loads>()
            .add_systems(Update, (assets::settle_loads, runtime::update).chain().in_set(ScriptSystems))
            .add_systems(FixedUpdate, runtime::fixed_update.in_set(ScriptSystems));
        Runtime::new(vm, Sources::new(self.roots.clone()), self.exposed.clone(), self.fuel)
            .insert_into(app.world_mut());
    }
}
