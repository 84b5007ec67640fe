//! `.vox` files load as assets, and become bodies.

use std::path::Path;
use std::time::Duration;

use bevy_app::App;
use bevy_asset::io::memory::{Dir, MemoryAssetReader};
use bevy_asset::io::{AssetSourceBuilder, AssetSourceId};
use bevy_asset::{AssetApp, AssetServer, Assets, Handle, LoadState};
use bevy_esker::esker::{ChunkVoxelData, MapData, Vec3};
use bevy_esker::prelude::*;
use bevy_transform::prelude::*;

use crate::game::{Game, STONE, bounds, enclosed};

/// A red cube of this many voxels a side.
fn cube(side: u32) -> Vec<u8> {
    let chunk = ChunkVoxelData::from_fn(|cell| if cell.max_element() < side { STONE } else { Voxel::AIR });
    let map = MapData::from_chunks([(ChunkCoord::new(0, 0, 0), chunk)]);
    map.with_palette(Palette::from_colors([[255, 0, 0, 255]])).to_vox().unwrap()
}

fn game_with_file(bytes: Vec<u8>) -> (Game, Dir, Handle<VoxAsset>) {
    let (mut app, folder) = (App::new(), Dir::default());
    folder.insert_asset(Path::new("cube.vox"), bytes);
    let root = folder.clone();
    let source = AssetSourceBuilder::new(move || Box::new(MemoryAssetReader { root: root.clone() }));
    app.register_asset_source(AssetSourceId::Default, source);
    let mut game = Game::on(app);
    let handle = game.ours().resource::<AssetServer>().load("cube.vox");
    (game, folder, handle)
}

fn wait_until(game: &mut Game, mut done: impl FnMut(&mut Game) -> bool) {
    for _ in 0..2000 {
        game.frames(1);
        if done(game) {
            return;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    panic!("it never happened");
}

#[test]
fn a_file_becomes_a_body_in_its_own_colours_and_follows_a_reload() {
    let (mut game, folder, handle) = game_with_file(cube(4));
    let body = VoxBody::new(handle.clone(), 0.25, PhysicsBodyType::Static);
    let ours = game.ours().spawn((body, Transform::from_xyz(10.0, 0.0, 0.0))).id();
    wait_until(&mut game, |game| game.count::<VoxelMesh>() > 0);
    let theirs = game.ours().get::<EskerEntity>(ours).unwrap().0;
    let meshes = game.meshes(theirs);
    assert_eq!(
        (bounds(&meshes), meshes[0].colors()[0]),
        ((Vec3::X * 10.0, Vec3::X * 10.0 + 1.0), [1.0, 0.0, 0.0, 1.0])
    );
    let hit =
        game.esker().physics().cast_ray(WorldPos::from_meters(10.5, 5.0, 0.5), Vec3::NEG_Y, 9.0, HitFilter::default());
    assert_eq!(hit.map(|hit| (game.link(hit.entity), hit.distance.round())), Some((ours, 4.0)));
    let models = game.ours().resource::<Assets<VoxAsset>>().get(&handle).unwrap().models(0.1).unwrap().models;
    assert_eq!(Vec::from_iter(models.iter().map(|model| model.volume.solid_count())), [64]);

    folder.insert_asset(Path::new("cube.vox"), cube(8));
    game.ours().resource::<AssetServer>().reload("cube.vox");
    wait_until(&mut game, |game| enclosed(&game.meshes(theirs)).round() == 8.0);
    assert_eq!(game.esker().physics().body_count(), 1);
}

#[test]
fn a_damaged_file_fails_by_name() {
    let (mut game, _, handle) = game_with_file(cube(4)[..40].to_vec());
    game.ours().spawn(VoxBody::new(handle.clone(), 0.25, PhysicsBodyType::Dynamic));
    let state = |game: &mut Game| game.ours().resource::<AssetServer>().load_state(&handle);
    wait_until(&mut game, |game| state(game).is_failed());
    let LoadState::Failed(error) = state(&mut game) else { unreachable!() };
    assert!(error.to_string().contains("cube.vox") && error.to_string().contains("byte"), "{error}");
    assert_eq!(game.count::<EskerEntity>(), 0);
}

#[test]
fn a_size_out_of_range_makes_no_body_and_a_good_one_then_does() {
    let (mut game, _, handle) = game_with_file(cube(4));
    let ours = game.ours().spawn(VoxBody::new(handle.clone(), -1.0, PhysicsBodyType::Dynamic)).id();
    wait_until(&mut game, |game| game.ours().resource::<Assets<VoxAsset>>().contains(&handle));
    game.frames(2);
    assert_eq!(game.count::<EskerEntity>(), 0);
    game.ours().entity_mut(ours).insert(VoxBody::new(handle, 0.1, PhysicsBodyType::Dynamic));
    game.frames(2);
    assert_eq!(game.esker().physics().body_count(), 1);
}
