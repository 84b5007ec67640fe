//! Collisions, splits and other messages arrive once each, and name Bevy's entities.

use std::sync::Arc;

use bevy_esker::esker::{UVec3, VoxelChangedEvent};
use bevy_esker::physics::volumes::VoxelVolume;
use bevy_esker::prelude::*;

use crate::game::{Game, STONE, enclosed};

#[test]
fn a_start_gets_one_end_whichever_way_the_body_goes() {
    let ways: [fn(&mut Game, esker::Entity); 3] = [
        |game, chest| _ = game.theirs().despawn(chest),
        |game, chest| {
            let ours = game.link(chest);
            game.ours().despawn(ours);
        },
        |game, _| game.ours().insert_resource(Esker::default()),
    ];
    for remove in ways {
        let mut game = Game::with_floor();
        game.listen::<Collision>();
        let (chest, floor) = (game.crate_at(4.0, 0.6, 4.0), game.chunk(0, -1, 0));
        (0..10).for_each(|_| game.frame(3.5));
        let [start] = game.heard::<Collision>()[..] else { panic!("not one start") };
        assert!(start.started && start.other(game.link(chest)) == Some(game.link(floor)));
        remove(&mut game, chest);
        (0..10).for_each(|_| game.frame(0.4));
        let [end] = game.heard::<Collision>()[..] else { panic!("not one end") };
        assert!(!end.started && end.entities == start.entities);
    }
}

#[test]
fn a_body_that_a_system_despawns_as_it_lands_is_still_named() {
    let mut game = Game::with_floor();
    game.listen::<Collision>();
    let egg = game.crate_at(4.0, 1.0, 4.0);
    let smash = move |mut touches: esker::MessageReader<esker::CollisionEvent>, mut commands: esker::Commands| {
        if touches.read().any(|touch| touch.started) {
            commands.entity(egg).despawn();
        }
    };
    game.esker().add_systems(esker::Stage::AfterPhysics, smash);
    game.frames(1);
    let ours = game.link(egg);
    game.frames(40);
    let heard = Vec::from_iter(game.heard::<Collision>().iter().map(|it| (it.started, it.other(ours).is_some())));
    assert_eq!(heard, [(true, true), (false, true)]);
}

#[test]
fn a_split_names_pieces_that_are_drawn_in_their_sources_colours_in_that_frame() {
    let mut game = Game::with_floor();
    game.listen::<Split>();
    let plank = VoxelVolume::from_fn(0.5, UVec3::new(10, 1, 1), |_| STONE);
    let plank = game.theirs().spawn((WorldPos::ZERO, PhysicsBody::dynamic(PhysicsShape::Voxels), plank)).id();
    let blue = VoxelPalette(Arc::new(Palette::from_colors([[0, 0, 255, 255]])));
    let ours = game.ours().spawn((EskerEntity(plank), blue)).id();
    game.frames(1);
    game.theirs().resource_mut::<VoxelEdits>().push_to(plank, VoxelEdit::set(VoxelPos::new(2, 0, 0), Voxel::AIR));
    game.frames(1);
    let [Split { source, pieces, .. }] = &game.heard::<Split>()[..] else { panic!("not one split") };
    assert_eq!((*source, pieces.len()), (Some(ours), 1));
    let piece = game.ours().get::<EskerEntity>(pieces[0]).unwrap().0;
    assert_eq!([plank, piece].map(|it| (enclosed(&game.meshes(it)) * 8.0).round()), [7.0, 2.0]);
    assert_eq!(game.meshes(piece)[0].colors()[0], [0.0, 0.0, 1.0, 1.0]);
}

#[test]
fn any_message_can_be_forwarded_and_none_is_lost_in_a_long_frame() {
    let mut game = Game::with_floor();
    game.frames(2);
    game.0.forward_esker_messages::<VoxelChangedEvent>().forward_esker_messages::<VoxelChangedEvent>();
    game.listen::<FromEsker<VoxelChangedEvent>>();
    let dig = |tick: esker::Res<esker::TickCount>, mut edits: esker::ResMut<VoxelEdits>| {
        edits.push(VoxelEdit::set(VoxelPos::new(tick.get() as i64, -1, 0), Voxel::AIR));
    };
    game.esker().add_systems(esker::Stage::BeforePhysics, dig);
    game.frame(6.0);
    game.frame(0.0);
    assert_eq!(game.heard::<FromEsker<VoxelChangedEvent>>().len(), 6);
}
