//! A tower of 25 cm voxels in a moat. A left click sets off an explosion, a right click throws a ball, and O shows colliders.

use bevy::asset::RenderAssetUsages;
use bevy::image::ImageSampler;
use bevy::prelude::*;
use bevy::render::render_resource::{Extent3d, TextureDimension, TextureFormat};
use bevy_esker::physics::blocks::{Block, Blocks};
use bevy_esker::physics::volumes::{Collapse, DebrisLimits, Explosion, Explosions, ImpactDamage, VoxelVolume};
use bevy_esker::prelude::*;

const GRASS: Voxel = Voxel(1);
const WATER: Voxel = Voxel(2);
const FOOTING: Voxel = Voxel(3);
const BRICK: Voxel = Voxel(4);
const PLANK: Voxel = Voxel(5);
const LEAVES: Voxel = Voxel(6);

fn main() {
    App::new()
        .add_plugins((DefaultPlugins, EskerPlugin))
        .insert_resource(ClearColor(Color::srgb(0.55, 0.72, 0.9)))
        .insert_resource(GlobalAmbientLight { brightness: 900.0, ..default() })
        .add_systems(Startup, (build_world, set_the_stage))
        .add_systems(Update, (click, toggle_outlines, report))
        .run();
}

fn build_world(mut esker: ResMut<Esker>) -> Result {
    let cell = VoxelPos::new;
    esker.edit(VoxelEdit::fill(cell(-24, -5, -24), cell(23, -1, 23), GRASS));
    esker.edit(VoxelEdit::fill(cell(-11, -3, -11), cell(10, -1, 10), WATER));
    esker.edit(VoxelEdit::fill(cell(-3, -3, -3), cell(2, -1, 2), FOOTING));
    esker.edit(VoxelEdit::fill(cell(-15, 0, 2), cell(-15, 3, 2), PLANK));
    esker.edit(VoxelEdit::sphere(cell(-15, 5, 2), 2.3, LEAVES));

    let world = esker.world_mut();
    let mut blocks = world.resource_mut::<Blocks>();
    blocks.set(GRASS, Block::cube().anchoring().with_hardness(3.0))?;
    blocks.set(WATER, Block::fluid(1000.0).with_fill(0.8))?;
    blocks.set(FOOTING, Block::cube().anchoring().with_hardness(100.0))?;
    blocks.set(BRICK, Block::cube().with_density(1800.0))?;
    blocks.set(PLANK, Block::cube().with_density(300.0))?;
    blocks.set(LEAVES, Block::cube().cutout().with_density(100.0))?;
    world.insert_resource(Palette::from_colors([[104, 158, 74, 255], [30, 110, 190, 170], [130, 132, 138, 255]]));
    world.insert_resource(Collapse::default());
    world.insert_resource(DebrisLimits::default().with_min_voxels(2).with_max_pieces(300));
    // Of the sides of a cut, the largest stays where it is. A footing 4 m deep makes sure which one that is.
    let tower = VoxelVolume::from_fn(0.25, UVec3::new(16, 60, 16), |cell| tower(cell.saturating_sub(UVec3::Y * 16)));
    world.spawn((WorldPos::from_meters(-2.0, -4.0, -2.0), PhysicsBody::fixed(PhysicsShape::Voxels), tower));
    Ok(())
}

/// Brick pillars on a footing, which carry two wooden rooms.
fn tower(cell: UVec3) -> Voxel {
    let inset = [cell.x, cell.z].map(|axis| axis.min(15 - axis));
    let (is_corner, is_wall) = (inset[0].max(inset[1]) < 3, inset[0].min(inset[1]) == 0);
    let is_window = inset[0].max(inset[1]) > 4 && (5..9).contains(&(cell.y % 12));
    match cell.y {
        0 => FOOTING,
        1..12 if is_corner => BRICK,
        12 | 24 | 36 => PLANK,
        13..36 if is_wall && !is_window => PLANK,
        37.. if inset[0].min(inset[1]) >= cell.y - 37 => BRICK,
        _ => Voxel::AIR,
    }
}

fn set_the_stage(mut commands: Commands, mut images: ResMut<Assets<Image>>) {
    let view = Transform::from_xyz(11.0, 10.0, 23.0).looking_at(vec3(-2.0, 3.0, 0.0), Dir3::Y);
    commands.spawn((Camera3d::default(), FloatingOrigin, view));
    let sun = DirectionalLight { illuminance: 6000.0, shadow_maps_enabled: true, ..default() };
    commands.spawn((sun, Transform::default().looking_to(vec3(1.0, -2.0, -1.2), Dir3::Y)));
    let layer = |voxel, _| [BRICK, PLANK, LEAVES].iter().position(|&it| it == voxel).map(|layer| layer as u32);
    commands
        .insert_resource(VoxelStyle::default().with_texture_array(images.add(textures())).with_texture_layers(layer));
}

/// Three layers of 8 by 8 texels: bricks, planks, and leaves with holes.
fn textures() -> Image {
    let texel = |index: u32| match (index / 64, index % 8, index / 8 % 8) {
        (0, x, y) if y % 4 == 0 || x == y / 4 * 4 => [205, 195, 180, 255],
        (0, ..) => [170, 72, 52, 255],
        (1, _, 0) => [120, 84, 46, 255],
        (1, ..) => [190, 145, 88, 255],
        (_, x, y) => [52, 124, 56, if (x * x + 3 * y) % 5 < 2 { 0 } else { 255 }],
    };
    let (size, data) = (Extent3d { width: 8, height: 8, depth_or_array_layers: 3 }, (0..192).flat_map(texel).collect());
    let image =
        Image::new(size, TextureDimension::D2, data, TextureFormat::Rgba8UnormSrgb, RenderAssetUsages::default());
    Image { sampler: ImageSampler::nearest(), ..image }
}

fn click(
    mut commands: Commands,
    (mut esker, origin, mouse): (ResMut<Esker>, Res<Origin>, Res<ButtonInput<MouseButton>>),
    (window, camera): (Single<&Window>, Single<(&Camera, &GlobalTransform)>),
    (mut meshes, mut materials): (ResMut<Assets<Mesh>>, ResMut<Assets<StandardMaterial>>),
) -> Result {
    let Some(ray) = window.cursor_position().and_then(|at| camera.0.viewport_to_world(camera.1, at).ok()) else {
        return Ok(());
    };
    let (from, direction) = (origin.to_esker(ray.origin), *ray.direction);
    if mouse.just_pressed(MouseButton::Left)
        && let Some(hit) = esker.physics().cast_ray(from, direction, 200.0, HitFilter::default())
    {
        esker.world_mut().resource_mut::<Explosions>().push(Explosion::new(hit.point, 2.2))?;
    }
    if mouse.just_pressed(MouseButton::Right) {
        let body = PhysicsBody { mass: 300.0, ..PhysicsBody::dynamic(PhysicsShape::sphere(0.5)) };
        let ball =
            esker.world_mut().spawn((from, body, Velocity::linear(direction * 45.0), ImpactDamage::new(15.0, 0.6)));
        let look = (Mesh3d(meshes.add(Sphere::new(0.5))), MeshMaterial3d(materials.add(Color::srgb(0.9, 0.2, 0.2))));
        commands.spawn((EskerEntity(ball.id()), look));
    }
    Ok(())
}

fn toggle_outlines(mut commands: Commands, keys: Res<ButtonInput<KeyCode>>, outlines: Option<Res<DebugOutlines>>) {
    match (keys.just_pressed(KeyCode::KeyO), outlines) {
        (true, Some(_)) => commands.remove_resource::<DebugOutlines>(),
        (true, None) => commands.insert_resource(DebugOutlines::within(64.0)),
        (false, _) => {}
    }
}

fn report(mut splits: MessageReader<Split>) {
    for split in splits.read() {
        info!("{} came loose", split.pieces.len());
    }
}
