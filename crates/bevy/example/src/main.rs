//! Gems: roll round the floor, take the gems and keep away from the chasers. The rules are all in `assets/`.
//!
//! This file only gives each `Look` a mesh, shows the `Banner`, and saves on F5 and restores on F9.

use std::io::Write;

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::prelude::*;
use bevy_bpvm::{ScriptNotice, ScriptPlugin, ScriptSystems};

const SAVE: &str = "gems.save.json";

/// How an entity is drawn. Its transform gives its size.
#[derive(Component, Reflect)]
#[require(Visibility)]
struct Look {
    form: Form,
    /// Red, green and blue, each from 0 to 1.
    color: Vec3,
}

#[derive(Reflect)]
enum Form {
    Ball,
    Block,
    Cone,
}

/// The text at the top of the window.
#[derive(Resource, Reflect, Default)]
struct Banner {
    text: String,
}

/// The last thing that the player was told of a reload or a save.
#[derive(Resource, Default)]
struct Status(String);

fn main() -> AppExit {
    App::new()
        .add_plugins((DefaultPlugins, ScriptPlugin::new("main.bps").component::<Look>().resource::<Banner>()))
        .init_resource::<Banner>()
        .init_resource::<Status>()
        .add_systems(Startup, set_stage)
        .add_systems(Update, (save_or_restore, dress, show_text).chain().after(ScriptSystems))
        .run()
}

fn set_stage(mut commands: Commands) {
    let looking_from = |x, y, z| Transform::from_xyz(x, y, z).looking_at(Vec3::ZERO, Vec3::Y);
    commands.spawn((Camera3d::default(), Tonemapping::Reinhard, looking_from(0.0, 17.0, 15.0)));
    commands.spawn((DirectionalLight::default(), looking_from(4.0, 10.0, 6.0)));
    commands.spawn((Text::default(), Node { margin: UiRect::all(px(12)), ..default() }));
}

fn dress(
    mut commands: Commands,
    looks: Query<(Entity, &Look), Changed<Look>>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    for (entity, Look { form, color }) in looks {
        let mesh = match form {
            Form::Ball => meshes.add(Sphere::default()),
            Form::Block => meshes.add(Cuboid::default()),
            Form::Cone => meshes.add(Cone::default()),
        };
        let material = materials.add(Color::srgb(color.x, color.y, color.z));
        commands.entity(entity).insert((Mesh3d(mesh), MeshMaterial3d(material)));
    }
}

fn show_text(
    mut text: Single<&mut Text>,
    banner: Res<Banner>,
    mut status: ResMut<Status>,
    mut notices: MessageReader<ScriptNotice>,
) {
    for ScriptNotice::Loaded(notice) | ScriptNotice::Rejected(notice) | ScriptNotice::Error(notice) in notices.read() {
        status.0.clone_from(notice);
    }
    text.set_if_neq(Text(format!("{}\n\n{}", banner.text, status.0)));
}

fn save_or_restore(world: &mut World) {
    let keys = world.resource::<ButtonInput<KeyCode>>();
    let outcome = if keys.just_pressed(KeyCode::F5) {
        save(world)
    } else if keys.just_pressed(KeyCode::F9) {
        restore(world)
    } else {
        return;
    };
    world.resource_mut::<Status>().0 = outcome.unwrap_or_else(|error| format!("{SAVE}: {error}"));
}

/// If it fails, the previous save is still whole.
fn save(world: &mut World) -> Result<String, Box<dyn std::error::Error>> {
    let mut file = tempfile::NamedTempFile::new_in(".")?;
    file.write_all(bevy_bpvm::save(world)?.as_bytes())?;
    file.persist(SAVE)?;
    Ok("Saved".into())
}

fn restore(world: &mut World) -> Result<String, Box<dyn std::error::Error>> {
    let report = bevy_bpvm::restore(world, &std::fs::read_to_string(SAVE)?, &mut default())?;
    Ok(format!("Restored\n{report}"))
}
