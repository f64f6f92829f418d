//! Assets as scripts hold them, and `load_asset`.

use std::any::TypeId;
use std::fmt;
use std::hash::{Hash, Hasher};

use bevy_asset::uuid::Uuid;
use bevy_asset::{
    AssetPath, AssetServer, Assets, Handle, LoadedUntypedAsset, RecursiveDependencyLoadState, UntypedHandle,
};
use bevy_ecs::prelude::*;
use bpvm::define::Function;
use bpvm::{Builder, Error, Pending, Promise, Result, Value};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const LOAD_ASSET: &str = "load_asset";

/// The handle of an asset of any type. It keeps the asset loaded.
#[derive(Clone, PartialEq, Eq, Hash, bpvm::ScriptType)]
#[bpvm(opaque, save, name = "Asset")]
pub struct ScriptAsset(Held);

#[derive(Clone)]
enum Held {
    Handle(UntypedHandle),
    /// A constant handle from a save, such as a sprite's default image. A save cannot hold its type, so it fits any field.
    Uuid(Uuid),
    /// A save holds only the path. The restore loads it before any script sees it.
    Path(String),
}

/// What tells assets apart. A constant handle is the same before and after a save.
#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    Strong(&'a UntypedHandle),
    Uuid(Uuid),
    Path(&'a str),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Saved {
    Path(String),
    Constant { uuid: String },
}

/// The loads that tasks are waiting for.
#[derive(Resource, Default)]
pub struct Loads(Vec<(Handle<LoadedUntypedAsset>, Promise<ScriptAsset>)>);

impl ScriptAsset {
    /// Bevy's handle. There is none for a value that has only been deserialized, or for a restored `Handle::Uuid`.
    pub fn handle(&self) -> Option<&UntypedHandle> {
        match &self.0 {
            Held::Handle(handle) => Some(handle),
            Held::Uuid(_) | Held::Path(_) => None,
        }
    }

    /// The handle, if it can be one of the asset type with this id.
    pub(crate) fn handle_of_type(&self, type_id: TypeId) -> Option<UntypedHandle> {
        match self.0 {
            Held::Uuid(uuid) => Some(UntypedHandle::Uuid { type_id, uuid }),
            _ => self.handle().filter(|handle| handle.type_id() == type_id).cloned(),
        }
    }

    fn path(&self) -> Option<String> {
        match &self.0 {
            Held::Handle(handle) => handle.path().map(AssetPath::to_string),
            Held::Uuid(_) => None,
            Held::Path(path) => Some(path.clone()),
        }
    }

    /// Only loading an asset tells its type, and a handle needs that, so this waits for the load.
    pub(crate) fn load_after_restore(&mut self, server: &AssetServer) -> Result<()> {
        if let Held::Path(path) = &self.0 {
            let load = server.load_builder().load_untyped_async(checked_path(path).map_err(Error::new)?);
            let refuse =
                |cause| Error::new(format!("the save has the asset `{path}`, which cannot be loaded: {cause}"));
            self.0 = Held::Handle(bevy_tasks::block_on(load).map_err(refuse)?);
        }
        Ok(())
    }
}

impl Held {
    fn identity(&self) -> Identity<'_> {
        match self {
            Self::Uuid(uuid) | Self::Handle(UntypedHandle::Uuid { uuid, .. }) => Identity::Uuid(*uuid),
            Self::Handle(handle) => Identity::Strong(handle),
            Self::Path(path) => Identity::Path(path),
        }
    }
}

impl PartialEq for Held {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Held {}

impl Hash for Held {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Debug for ScriptAsset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.path(), self.0.identity()) {
            (_, Identity::Uuid(uuid)) => write!(f, "{uuid}"),
            (None, Identity::Strong(handle)) => write!(f, "{}", handle.id()),
            (path, _) => write!(f, "{:?}", path.unwrap_or_default()),
        }
    }
}

impl From<UntypedHandle> for ScriptAsset {
    fn from(handle: UntypedHandle) -> Self {
        Self(Held::Handle(handle))
    }
}

impl Serialize for ScriptAsset {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let no_path = || serde::ser::Error::custom("the asset was not loaded from a path");
        let saved = match self.0.identity() {
            Identity::Uuid(uuid) => Saved::Constant { uuid: uuid.to_string() },
            Identity::Strong(_) | Identity::Path(_) => Saved::Path(self.path().ok_or_else(no_path)?),
        };
        saved.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ScriptAsset {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Ok(Self(match Saved::deserialize(deserializer)? {
            Saved::Path(path) => Held::Path(path),
            Saved::Constant { uuid } => Held::Uuid(uuid.parse().map_err(serde::de::Error::custom)?),
        }))
    }
}

/// Bevy panics on a malformed path, and gives a handle that never loads for one that it does not allow.
pub(crate) fn checked_path(path: &str) -> std::result::Result<AssetPath<'static>, String> {
    let parsed = AssetPath::try_parse(path).map_err(|cause| cause.to_string())?;
    if parsed.path().as_os_str().is_empty() {
        return Err("the path is empty".into());
    }
    if parsed.is_unapproved() {
        return Err("the path leads outside the folder of the assets".into());
    }
    Ok(parsed.into_owned())
}

pub(crate) fn define(builder: Builder) -> Builder {
    let load = Function::new(LOAD_ASSET, load_asset)
        .doc("Loads an asset and all that it depends on. The task fails if that cannot be done.")
        .param("path", "");
    let path = bpvm::define::Accessor::new(bpvm::Type::of::<ScriptAsset>(), "path", |asset: ScriptAsset| asset.path());
    builder.define(load).define(path.doc("Where it was loaded from."))
}

fn load_asset(world: &mut World, path: String) -> Result<Pending<ScriptAsset>> {
    let checked = checked_path(&path).map_err(|cause| Error::new(format!("cannot load `{path}`: {cause}")))?;
    let handle = world.resource::<AssetServer>().load_builder().load_untyped(checked);
    let (promise, pending) = bpvm::promise();
    world.resource_mut::<Loads>().0.push((handle, promise));
    Ok(pending.begun_again_by(LOAD_ASSET, [Value::String(path)]))
}

pub(crate) fn settle_loads(
    mut loads: ResMut<Loads>,
    server: Res<AssetServer>,
    loaded: Res<Assets<LoadedUntypedAsset>>,
) {
    for (handle, promise) in std::mem::take(&mut loads.0) {
        match (server.recursive_dependency_load_state(&handle), loaded.get(&handle)) {
            (RecursiveDependencyLoadState::Failed(cause), _) => promise.fail(cause.to_string()),
            (RecursiveDependencyLoadState::Loaded, Some(asset)) => promise.resolve(asset.handle.clone().into()),
            _ => loads.0.push((handle, promise)),
        }
    }
}
