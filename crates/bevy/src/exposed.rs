//! The game's own components, resources and messages, as scripts reach them.

use std::collections::VecDeque;

use bevy_app::App;
use bevy_ecs::component::Mutable;
use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use bevy_reflect::PartialReflect;
use bpvm::define::{Accessor, Class, Field, Function, With};
use bpvm::{Builder, Context, Error, Handle, Result, Type, Value};
use heck::ToSnakeCase;

use crate::reflect::{self, Reflectable, Reflected};
use crate::{ScriptEntity, scripts_are_loaded};

/// The class of the one object that has the resources as properties and the messages as events, and the name that it is kept by.
const WORLD: &str = "BevyWorld";

/// The most messages of one type that wait for the scripts to load, which they may never do.
const EARLY_MESSAGES: usize = 10_000;

/// A value of the game's type `T`, on its way to or from a script.
type Crossing<T> = With<Reflected<T>>;

/// One of the game's types, with the type erased.
#[derive(Clone)]
pub struct Exposed {
    /// Its name in scripts and in saves.
    pub name: String,
    /// The name of its property or its event.
    member_name: String,
    pub kind: Kind,
    /// The reflected fields that cannot cross.
    pub unseen_fields: Vec<String>,
    /// Fails if scripts cannot have it.
    script_type: fn() -> Result<Type>,
    /// Adds its members, given the world's class.
    define: fn(Builder, Type) -> Builder,
    pub install: fn(&mut App),
    /// Copies the messages that have been written since the last call, before Bevy drops them.
    pub collect: fn(&mut World) -> Result<()>,
    /// Emits the messages that have been collected, and gives the failures of their handlers.
    pub deliver: fn(&mut Context) -> Result<Vec<Error>>,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// Setting it to `none` removes it. That of a relationship is neither saved nor restored.
    Component {
        get: fn(&mut Context, Entity) -> Result<Value>,
        set: fn(&mut Context, Entity, &Value) -> Result<()>,
    },
    /// It is `none` if the world does not have it.
    Resource {
        get: fn(&mut Context) -> Result<Value>,
        set: fn(&mut Context, &Value) -> Result<()>,
    },
    Message,
}

/// The messages of a type that scripts have yet to get. They pile up only until the scripts have loaded.
#[derive(Resource)]
struct Inbox<T: Message> {
    cursor: MessageCursor<T>,
    waiting: VecDeque<Box<dyn PartialReflect>>,
}

impl Exposed {
    fn new<T: Reflectable>(kind: Kind, define: fn(Builder, Type) -> Builder) -> Self {
        let (name, script_type) = (reflect::name_of::<T>(), reflect::script_type::<T>);
        Self {
            name,
            member_name: member_name::<T>(),
            kind,
            unseen_fields: reflect::unseen_fields::<T>(),
            script_type,
            define,
            install: |_| {},
            collect: |_| Ok(()),
            deliver: |_| Ok(Vec::new()),
        }
    }

    pub fn component<T: Component<Mutability = Mutable> + Reflectable>() -> Self {
        let get = |cx: &mut Context, entity| {
            let world = cx.state()?;
            let value =
                if is_relationship::<T>(world) { None } else { get_component::<T>(world, ScriptEntity(entity))? };
            cx.value(value)
        };
        let set = |cx: &mut Context, entity, value: &Value| {
            let value = value.to(cx)?;
            let world = cx.state()?;
            if is_relationship::<T>(world) { Ok(()) } else { set_component::<T>(world, ScriptEntity(entity), value) }
        };
        Self::new::<T>(Kind::Component { get, set }, |builder, _| {
            let doc = format!("Its `{}`, if it has one. Assign `none` to remove it.", reflect::name_of::<T>());
            let accessor = Accessor::new(Type::of::<ScriptEntity>(), &member_name::<T>(), get_component::<T>);
            let entities = Function::new("entities", entities_with::<T>).static_of(Type::of::<Crossing<T>>());
            builder.define(accessor.setter(set_component::<T>).doc(&doc)).define(entities.doc("Those that have one."))
        })
    }

    pub fn resource<T: Resource<Mutability = Mutable> + Reflectable>() -> Self {
        let get = |cx: &mut Context| {
            let value = cx.state::<World>()?.get_resource::<T>().map(crossing).transpose()?;
            cx.value(value)
        };
        let set = |cx: &mut Context, value: &Value| {
            let value = value.to(cx)?;
            set_resource::<T>(cx.state()?, value)
        };
        Self::new::<T>(Kind::Resource { get, set }, |builder, owner| {
            let get = |world: &mut World, _: Handle| {
                let missing = || Error::new(format!("the world has no `{}`", reflect::name_of::<T>()));
                crossing(world.get_resource::<T>().ok_or_else(missing)?)
            };
            let set = |world: &mut World, _: Handle, value: Crossing<T>| set_resource(world, value);
            let doc = format!("The resource `{}`.", reflect::name_of::<T>());
            builder.define(Accessor::new(owner, &member_name::<T>(), get).setter(set).doc(&doc))
        })
    }

    pub fn message<T: Message + Reflectable>() -> Self {
        let define = |builder: Builder, _| {
            let send = |world: &mut World, message: Crossing<T>| -> Result<()> {
                world.write_message(reflect::make::<T>(&*message.0)?);
                Ok(())
            };
            let send = Function::new("send", send).method_of(Type::of::<Crossing<T>>());
            builder.define(send.doc("Writes it for the game's systems. Scripts get it in the next frame."))
        };
        let install = |app: &mut App| {
            app.add_message::<T>()
                .insert_resource(Inbox::<T> { cursor: MessageCursor::default(), waiting: VecDeque::new() });
        };
        Self { install, collect: collect::<T>, deliver: deliver::<T>, ..Self::new::<T>(Kind::Message, define) }
    }
}

pub fn define(mut builder: Builder, exposed: &[Exposed]) -> Result<Builder> {
    let mut class =
        Class::new(WORLD).doc("The game's resources are its properties, and the game's messages its events.");
    for it in exposed {
        let ty = (it.script_type)()?;
        if let Kind::Message = it.kind {
            class = class.event(&it.member_name, [Field::new("message", ty)]);
        }
    }
    let class = Type::from(class);
    let get_world = Function::dynamic("world", [], Some(class.clone()), |cx, _| world_object(cx).map(Value::Object));
    builder = builder.define(get_world.doc("The game's resources and messages."));
    Ok(exposed.iter().fold(builder, |builder, it| (it.define)(builder, class.clone())))
}

/// It is named, so that saves keep what is bound to its events.
fn world_object(cx: &mut Context) -> Result<Handle> {
    if let Some(object) = cx.named(WORLD) {
        return Ok(object);
    }
    let object = cx.create(WORLD)?;
    cx.set_named(WORLD, Some(&object))?;
    Ok(object)
}

fn member_name<T: Reflectable>() -> String {
    reflect::writable_name(&reflect::name_of::<T>().to_snake_case())
}

fn crossing<T: Reflectable>(value: &T) -> Result<Crossing<T>> {
    reflect::copy(value).map(With)
}

fn get_component<T: Component + Reflectable>(world: &mut World, entity: ScriptEntity) -> Result<Option<Crossing<T>>> {
    world.get::<T>(entity.0).map(crossing).transpose()
}

fn set_component<T>(world: &mut World, entity: ScriptEntity, value: Option<Crossing<T>>) -> Result<()>
where
    T: Component<Mutability = Mutable> + Reflectable,
{
    if is_relationship::<T>(world) {
        let name = reflect::name_of::<T>();
        return Err(Error::new(format!("scripts cannot set `{name}`, which Bevy keeps for a relationship")));
    }
    let mut entity = entity.in_world(world)?;
    match (entity.get_mut::<T>(), value) {
        (Some(old), Some(new)) => change(old, &*new.0)?,
        (None, Some(new)) => _ = entity.insert(reflect::make::<T>(&*new.0)?),
        (_, None) => _ = entity.remove::<T>(),
    }
    Ok(())
}

/// Changing one side of a relationship, such as `Children`, would leave the other side at odds with it.
fn is_relationship<T: Component>(world: &mut World) -> bool {
    let id = world.register_component::<T>();
    world.components().get_info(id).is_some_and(|info| info.relationship_accessor().is_some())
}

fn set_resource<T: Resource<Mutability = Mutable> + Reflectable>(world: &mut World, value: Crossing<T>) -> Result<()> {
    match world.get_resource_mut::<T>() {
        Some(old) => change(old, &*value.0),
        None => reflect::make::<T>(&*value.0).map(|new| world.insert_resource(new)),
    }
}

/// Bevy is told of a change only if there is one.
fn change<T: Reflectable>(mut old: Mut<'_, T>, new: &dyn PartialReflect) -> Result<()> {
    if reflect::merge(old.bypass_change_detection(), new)? {
        old.set_changed();
    }
    Ok(())
}

fn entities_with<T: Component>(world: &mut World) -> Vec<ScriptEntity> {
    let mut query = world.query_filtered::<Entity, bevy_ecs::query::With<T>>();
    let mut entities: Vec<_> = query.iter(world).map(ScriptEntity).collect();
    // A query's order changes as entities gain and lose other components.
    entities.sort_by_key(|entity| entity.0.index());
    entities
}

fn collect<T: Message + Reflectable>(world: &mut World) -> Result<()> {
    let most = if scripts_are_loaded(world) { usize::MAX } else { EARLY_MESSAGES };
    world.resource_scope(|world, inbox: Mut<'_, Inbox<T>>| {
        let Inbox { cursor, waiting } = inbox.into_inner();
        for message in cursor.read(world.resource::<Messages<T>>()) {
            if waiting.len() == most {
                waiting.pop_front();
            }
            waiting.push_back(reflect::copy(message)?);
        }
        Ok(())
    })
}

fn deliver<T: Message + Reflectable>(cx: &mut Context) -> Result<Vec<Error>> {
    let waiting = std::mem::take(&mut cx.state::<World>()?.resource_mut::<Inbox<T>>().waiting);
    if waiting.is_empty() {
        return Ok(Vec::new());
    }
    let (object, event) = (world_object(cx)?, member_name::<T>());
    let emit = |message| cx.emit(&object, &event, (With::<Reflected<T>>(message),)).err();
    Ok(waiting.into_iter().filter_map(emit).collect())
}
