//! An endless world. W, A, S, D and Space move you, a drag with the right button turns you, and a left click digs.

use bevy::{input::mouse::AccumulatedMouseMotion, prelude::*};
use bevy_esker::prelude::*;

fn main() {
    App::new().add_plugins((DefaultPlugins, EskerPlugin)).add_systems(Startup, setup).add_systems(Update, play).run();
}

fn setup(mut commands: Commands, mut esker: ResMut<Esker>) {
    esker.world_mut().resource_mut::<Streaming>().set_source(NoiseTerrain::new(7));
    let body = (PhysicsBody::kinematic(PhysicsShape::capsule(0.5, 0.4)), CharacterController::default());
    let player = esker.world_mut().spawn((WorldPos::from_meters(0.5, 34.0, 0.5), body, Anchor)).id();
    let camera = (Camera3d::default(), FloatingOrigin, Transform::from_xyz(0.0, 0.7, 0.0));
    let sky = Camera { clear_color: Color::srgb(0.55, 0.72, 0.9).into(), ..default() };
    commands.spawn(EskerEntity(player)).with_child((camera, sky, AmbientLight { brightness: 1200.0, ..default() }));
    commands.spawn((DirectionalLight::default(), Transform::default().looking_to(vec3(1.0, -3.0, -2.0), Dir3::Y)));
}

fn play(
    (mut esker, origin, drag): (ResMut<Esker>, Res<Origin>, Res<AccumulatedMouseMotion>),
    (keys, mouse): (Res<ButtonInput<KeyCode>>, Res<ButtonInput<MouseButton>>),
    camera: Single<(&mut Transform, &GlobalTransform, &ChildOf), With<Camera>>,
    links: Query<&EskerEntity>,
) -> Result {
    let (mut head, eye, body) = camera.into_inner();
    let (player, key) = (links.get(body.parent())?.0, |key| f32::from(keys.pressed(key)));
    let turn = drag.delta * if mouse.pressed(MouseButton::Right) { -0.004 } else { 0.0 };
    let (yaw, pitch, _) = head.rotation.to_euler(EulerRot::YXZ);
    head.rotation = Quat::from_euler(EulerRot::YXZ, yaw + turn.x, (pitch + turn.y).clamp(-1.5, 1.5), 0.0);
    let wish = vec3(key(KeyCode::KeyD) - key(KeyCode::KeyA), 0.0, key(KeyCode::KeyS) - key(KeyCode::KeyW));
    let walk = CharacterController::walking(Quat::from_rotation_y(yaw) * wish.normalize_or_zero() * 5.0);
    esker.world_mut().entity_mut(player).insert(walk.with_jump(5.5 * key(KeyCode::Space)));
    let (from, others) = (origin.to_esker(eye.translation()), HitFilter::default().excluding(player));
    let target = esker.physics().cast_ray(from, *eye.forward(), 12.0, others).and_then(|hit| hit.voxel);
    if let Some(voxel) = target.filter(|_| mouse.just_pressed(MouseButton::Left)) {
        esker.edit(VoxelEdit::set(voxel.position, Voxel::AIR));
    }
    Ok(())
}
