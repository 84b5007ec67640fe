//! The picture is as steady far away as at zero.

use bevy_ecs::prelude::*;
use bevy_esker::esker::{DVec3, Vec3};
use bevy_esker::prelude::*;
use bevy_transform::prelude::*;

use crate::game::{Game, STONE, bounds};

#[test]
fn a_camera_on_a_body_at_ten_to_the_fifteen_metres_sees_millimetres() {
    let (mut game, cell) = (Game::new(), VoxelPos::new(1_000_000_000_000_000, 0, 0));
    game.esker().edit(VoxelEdit::set(cell, STONE));
    let player = game.drifter(cell.corner().offset_by(DVec3::new(3.001, 0.0, 0.0)), Vec3::ZERO);
    game.theirs().entity_mut(player).insert(Anchor);
    let body = game.ours().spawn(EskerEntity(player)).id();
    let camera = game.ours().spawn((FloatingOrigin, Transform::from_xyz(0.0, 2.0, 0.0), ChildOf(body))).id();
    game.frames(1);
    let (eye, chunk) =
        (game.ours().get::<GlobalTransform>(camera).unwrap().translation(), game.chunk(cell.x / 32, 0, 0));
    assert!((eye - bounds(&game.meshes(chunk)).0).abs_diff_eq(Vec3::new(3.001, 2.0, 0.0), 1e-5), "{eye}");
}

#[test]
fn a_shift_moves_nothing_on_screen() {
    let mut game = Game::new();
    game.listen::<OriginShifted>();
    let post = game.theirs().spawn(WorldPos::from_meters(610.0, 0.0, 0.0)).id();
    let camera = game.ours().spawn(FloatingOrigin).id();
    let lamp = game.ours().spawn(Transform::from_xyz(620.0, 0.0, 0.0)).id();
    let bulb = game.ours().spawn((Transform::from_xyz(1.0, 0.0, 0.0), ChildOf(lamp))).id();
    let sky = game.ours().spawn((Transform::default(), NeverShift)).id();
    game.frames(1);
    game.ours().get_mut::<Transform>(camera).unwrap().translation.x = 600.0;
    game.frames(1);
    let entities = [camera, game.link(post), lamp, bulb, sky];
    let drawn = entities.map(|entity| game.ours().get::<GlobalTransform>(entity).unwrap().translation().x);
    assert_eq!(drawn, [24.0, 34.0, 44.0, 45.0, 0.0]);
    game.frames(2);
    assert_eq!(Vec::from_iter(game.heard::<OriginShifted>().iter().map(|it| it.by)), [Vec3::X * -576.0]);
    assert_eq!(game.ours().resource::<Origin>().to_esker(Vec3::X * 24.0), WorldPos::from_meters(600.0, 0.0, 0.0));
}

#[test]
fn an_origin_of_the_games_own_takes_a_free_camera_there_and_a_broken_camera_moves_none() {
    let (mut game, far) = (Game::new(), VoxelPos::new(0, 0, -1 << 40).corner());
    let (post, camera) = (game.theirs().spawn(far).id(), game.ours().spawn(FloatingOrigin).id());
    game.frames(1);
    game.ours().insert_resource(Origin::at(far));
    game.frames(1);
    assert_eq!(game.drawn_at(post), Vec3::ZERO);
    game.ours().get_mut::<Transform>(camera).unwrap().translation.x = f32::NAN;
    game.frames(1);
    assert_eq!(game.ours().resource::<Origin>().position(), far);
}
