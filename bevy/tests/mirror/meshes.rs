//! Chunks and volumes get meshes, which are rebuilt only where they change.

use std::sync::Arc;

use bevy_asset::Assets;
use bevy_esker::esker::{Quat, UVec3, Vec3};
use bevy_esker::physics::blocks::{Block, Blocks, Layer};
use bevy_esker::physics::volumes::VoxelVolume;
use bevy_esker::prelude::*;
use bevy_mesh::{Mesh, VertexAttributeValues};
use bevy_transform::prelude::*;

use crate::game::{Game, STONE, bounds, enclosed};

#[test]
fn each_layer_has_a_mesh_of_its_own_while_it_has_faces() {
    let mut game = Game::new();
    let mut blocks = game.theirs().resource_mut::<Blocks>();
    blocks.set(Voxel(2), Block::cube().cutout()).unwrap();
    blocks.set(Voxel(3), Block::cube().transparent()).unwrap();
    (1..=3).for_each(|n| game.esker().edit(VoxelEdit::set(VoxelPos::new(32 + 2 * i64::from(n), 0, 0), Voxel(n))));
    game.frames(1);
    let chunk = game.chunk(1, 0, 0);
    let meshes = game.meshes(chunk);
    assert_eq!(Vec::from_iter(meshes.iter().map(|it| it.kind.layer)), Layer::ALL);
    for (mesh, x) in meshes.chunks(1).zip([34.0, 36.0, 38.0]) {
        assert_eq!((bounds(mesh), enclosed(mesh).round()), ((Vec3::X * x, Vec3::X * x + 1.0), 1.0));
    }
    game.esker().edit(VoxelEdit::set(VoxelPos::new(36, 0, 0), Voxel::AIR));
    game.frames(1);
    assert_eq!(Vec::from_iter(game.meshes(chunk).iter().map(|it| it.kind.layer)), [Layer::Opaque, Layer::Transparent]);
}

#[test]
fn an_edit_replaces_one_mesh_and_unloading_frees_them() {
    let mut game = Game::new();
    game.esker().edit(VoxelEdit::fill(VoxelPos::new(0, 0, 0), VoxelPos::new(63, 3, 7), STONE));
    game.frames(1);
    let chunks = [0, 1].map(|x| game.chunk(x, 0, 0));
    let handles = |game: &Game| chunks.map(|chunk| game.meshes(chunk)[0].handle.id());
    let before = handles(&game);
    game.esker().edit(VoxelEdit::set(VoxelPos::new(5, 3, 5), Voxel::AIR));
    game.frames(3);
    assert!(handles(&game)[0] != before[0] && handles(&game)[1] == before[1]);
    (0..2).for_each(|x| game.theirs().resource_mut::<VoxelEdits>().unload_chunk(ChunkCoord::new(x, 0, 0)));
    game.frames(3);
    assert_eq!((game.count::<Transform>(), game.ours().resource::<Assets<Mesh>>().len()), (0, 0));
}

#[test]
fn colours_follow_the_palette_and_darken_in_corners() {
    let mut game = Game::with_floor();
    game.theirs().insert_resource(Palette::from_colors([[255, 0, 0, 255]]));
    game.frames(1);
    let chunk = game.chunk(0, -1, 0);
    assert!(game.meshes(chunk)[0].colors().iter().all(|color| *color == [1.0, 0.0, 0.0, 1.0]));
    game.esker().edit(VoxelEdit::set(VoxelPos::new(4, 0, 4), STONE));
    game.ours().insert_resource(VoxelStyle::default().with_occlusion(0.9));
    game.frames(1);
    let darkest = game.meshes(chunk)[0].colors().iter().map(|color| color[0]).fold(1.0, f32::min);
    assert!((darkest - 0.7).abs() < 1e-5, "beside one block, a corner is a third shut in: {darkest}");
}

#[test]
fn a_textured_face_names_its_layer_and_is_not_tinted() {
    let mut game = Game::with_floor();
    game.ours().insert_resource(VoxelStyle::default().with_texture_layers(|_, face| (face == Face::PosY).then_some(7)));
    game.frames(1);
    let chunk = game.chunk(0, -1, 0);
    let shown = &game.meshes(chunk)[0];
    let Some(VertexAttributeValues::Float32x2(layers)) = shown.mesh.attribute(Mesh::ATTRIBUTE_UV_1) else { panic!() };
    let normals = shown.mesh.attribute(Mesh::ATTRIBUTE_NORMAL).unwrap().as_float3().unwrap();
    assert_eq!(normals.len(), 24);
    for ((normal, layer), color) in normals.iter().zip(layers).zip(shown.colors()) {
        assert_eq!((layer[0], *color == [1.0; 4]), if normal[1] == 1.0 { (7.0, true) } else { (-1.0, false) });
    }
}

#[test]
fn levels_of_detail_follow_the_camera() {
    let mut game = Game::new();
    game.theirs().resource_mut::<VoxelSettings>().detail_distance = Some(64);
    [0, 320].into_iter().for_each(|x| game.esker().edit(VoxelEdit::set(VoxelPos::new(x, 0, 0), STONE)));
    let camera = game.ours().spawn(FloatingOrigin).id();
    let seen = |game: &mut Game| {
        game.frames(2);
        let meshes = [0, 10].map(|x| game.chunk(x, 0, 0)).map(|chunk| game.meshes(chunk));
        meshes.map(|it| (it[0].kind.level, enclosed(&it).round()))
    };
    assert_eq!(seen(&mut game), [(0, 1.0), (3, 512.0)]);
    game.ours().get_mut::<Transform>(camera).unwrap().translation.x = 320.0;
    assert_eq!(seen(&mut game), [(3, 512.0), (0, 1.0)]);
}

#[test]
fn a_volume_is_drawn_at_its_size_and_pose_and_only_its_edited_part_is_rebuilt() {
    let mut game = Game::new();
    let beam = VoxelVolume::from_fn(0.25, UVec3::new(96, 4, 4), |_| STONE);
    let pose = (WorldPos::from_meters(5.0, 0.0, 0.0), Rotation(Quat::from_rotation_z(std::f32::consts::FRAC_PI_2)));
    let beam = game.theirs().spawn((pose, PhysicsBody::fixed(PhysicsShape::Voxels), beam)).id();
    game.frames(1);
    let before = game.meshes(beam);
    let (min, max) = bounds(&before);
    assert!(min.abs_diff_eq(Vec3::X * 4.0, 1e-3) && max.abs_diff_eq(Vec3::new(5.0, 24.0, 1.0), 1e-3), "{min} {max}");
    game.theirs().resource_mut::<VoxelEdits>().push_to(beam, VoxelEdit::set(VoxelPos::new(48, 0, 0), Voxel::AIR));
    game.frames(1);
    let after = game.meshes(beam);
    assert_eq!(after.iter().filter(|new| before.iter().any(|old| old.handle == new.handle)).count(), 2);
    assert!((enclosed(&after) - (24.0 - 1.0 / 64.0)).abs() < 1e-3);
    game.theirs().entity_mut(beam).insert(VoxelVolume::from_fn(0.5, UVec3::new(96, 4, 4), |_| STONE));
    game.frames(1);
    assert!((enclosed(&game.meshes(beam)) - 192.0).abs() < 1e-2);
    game.theirs().entity_mut(beam).remove::<VoxelVolume>();
    game.frames(1);
    assert_eq!(game.count::<VoxelMesh>(), 0);
}

#[test]
fn copies_of_a_volume_share_a_mesh_until_one_has_colours_of_its_own() {
    let mut game = Game::new();
    let cube = VoxelVolume::from_fn(0.5, UVec3::ONE, |_| STONE);
    let [first, second] =
        [0.0, 3.0].map(|x| game.theirs().spawn((WorldPos::from_meters(x, 0.0, 0.0), cube.clone())).id());
    game.frames(1);
    assert_eq!(game.meshes(first)[0].handle, game.meshes(second)[0].handle);
    let ours = game.link(second);
    game.ours().entity_mut(ours).insert(VoxelPalette(Arc::new(Palette::from_colors([[0, 0, 255, 255]]))));
    game.frame(0.0);
    let is_blue = |game: &Game| [first, second].map(|it| game.meshes(it)[0].colors()[0] == [0.0, 0.0, 1.0, 1.0]);
    assert_eq!(is_blue(&game), [false, true]);
    game.ours().entity_mut(ours).remove::<VoxelPalette>();
    game.frame(0.0);
    assert_eq!(is_blue(&game), [false, false]);
}

#[test]
fn a_mesh_with_more_vertices_than_sixteen_bits_count_is_whole() {
    let mut game = Game::new();
    let checkers = VoxelVolume::from_fn(1.0, UVec3::new(32, 32, 8), |cell| Voxel(cell.element_sum() as u16 % 2));
    let checkers = game.theirs().spawn((WorldPos::ZERO, checkers)).id();
    game.frames(1);
    assert_eq!(enclosed(&game.meshes(checkers)).round(), 4096.0);
}
