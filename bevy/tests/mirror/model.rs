//! Plays random operations on both worlds, and checks the whole mirror against the simulation.

use bevy_ecs::prelude::*;
use bevy_esker::esker::{ChunkVoxelData, UVec3, Vec3};
use bevy_esker::physics::volumes::{Collapse, Explosion, Explosions, VoxelVolume};
use bevy_esker::prelude::*;
use bevy_transform::prelude::*;
use fastrand::Rng;

use crate::game::{Game, STONE, enclosed};

#[test]
fn the_mirror_is_whole_after_any_operations() {
    for seed in 0..4 {
        let (mut game, mut rng) = (Game::with_floor(), Rng::with_seed(seed));
        game.theirs().insert_resource(Collapse::default());
        game.listen::<Collision>();
        let (camera, mut snapshot) = (game.ours().spawn(FloatingOrigin).id(), game.esker().snapshot());
        let mut touching = Vec::new();
        for _ in 0..120 {
            for _ in 0..rng.u8(..4) {
                match rng.u8(..30) {
                    0 => snapshot = game.esker().snapshot(),
                    1 => game.esker().restore(&snapshot).unwrap(),
                    2 => game.ours().get_mut::<Transform>(camera).unwrap().translation.x += rng.f32() * 1200.0 - 600.0,
                    _ => operate(&mut game, &mut rng),
                }
            }
            game.frame(rng.f64() * 3.0);
            for Collision { entities, started, .. } in game.heard::<Collision>() {
                match touching.iter().position(|pair| *pair == entities) {
                    None if started => touching.push(entities),
                    Some(index) if !started => _ = touching.swap_remove(index),
                    _ => panic!("seed {seed}: two starts or two ends in a row"),
                }
            }
            check(&mut game, seed);
        }
    }
}

fn operate(game: &mut Game, rng: &mut Rng) {
    let cell = VoxelPos::new(rng.i64(0..16), rng.i64(-1..3), rng.i64(0..16));
    let bodies = Vec::from_iter(game.theirs().iter_component::<PhysicsBody>().map(|(entity, _)| entity));
    let theirs = rng.choice(bodies);
    let ours = theirs.and_then(|it| game.ours().resource::<Links>().get(it)).filter(|&it| game.exists(it));
    match (rng.u8(..10), theirs, ours) {
        (0, Some(theirs), _) => _ = game.theirs().despawn(theirs),
        (1, _, Some(ours)) => _ = game.ours().despawn(ours),
        (2, Some(theirs), _) => _ = game.ours().spawn(EskerEntity(theirs)),
        (3, _, Some(ours)) => _ = game.ours().entity_mut(ours).remove::<EskerEntity>(),
        (4, Some(theirs), _) => _ = game.theirs().entity_mut(theirs).insert(cell.center()),
        (5, ..) => game.theirs().resource_mut::<Explosions>().push(Explosion::new(cell.center(), 1.5)).unwrap(),
        (6, ..) => game.esker().edit(VoxelEdit::sphere(cell, 1.0, STONE)),
        (7, ..) => _ = game.drifter(cell.center(), Vec3::NEG_Y),
        _ => {
            let plank = VoxelVolume::from_fn(0.25, UVec3::new(rng.u32(2..40), 1, 2), |_| STONE);
            game.theirs().spawn((cell.center(), PhysicsBody::dynamic(PhysicsShape::Voxels), plank));
        }
    }
}

fn check(game: &mut Game, seed: u64) {
    let (mut links, mut children) = (game.ours().query::<(Entity, &EskerEntity)>(), 0);
    let (esker, origin) = (game.0.world().resource::<Esker>(), game.0.world().resource::<Origin>());
    let (world, mut terrain) = (esker.world(), Vec::new());
    let placed = world.iter_component::<WorldPos>().count() + world.iter_component::<ChunkCoord>().count();
    assert_eq!(links.iter(game.0.world()).count(), placed, "seed {seed}");
    for (ours, &EskerEntity(theirs)) in links.iter(game.0.world()) {
        assert_eq!(game.link(theirs), ours, "seed {seed}");
        let meshes = game.meshes(theirs);
        children += meshes.len();
        let Some(&position) = world.get::<WorldPos>(theirs) else {
            terrain.extend(meshes);
            continue;
        };
        let previous = world.get::<esker::PreviousPose>(theirs).map_or(position, |it| it.position);
        let ([from, to], drawn) = ([previous, position].map(|it| origin.to_bevy(it)), game.drawn_at(theirs));
        assert!(from.distance(drawn) + drawn.distance(to) < from.distance(to) + 0.005, "seed {seed}: off its path");
        if let Some(mesh) = world.get::<bevy_esker::physics::volumes::VolumeMesh>(theirs) {
            let drawn: usize = meshes.iter().map(|it| it.triangles().len()).sum();
            assert_eq!(drawn, mesh.parts().map(|(_, part)| 2 * part.quad_count()).sum::<usize>(), "seed {seed}");
        }
    }
    let voxels: u64 = world.iter_component::<ChunkVoxelData>().map(|(_, chunk)| u64::from(chunk.solid_count())).sum();
    assert_eq!(enclosed(&terrain).round(), voxels as f64, "seed {seed}");
    assert_eq!(game.count::<VoxelMesh>(), children, "seed {seed}");
}
