//! Greedy meshes, and when they are rebuilt.

use std::collections::BTreeSet;

use esker_voxel::internal::MeshCounts;
use esker_voxel::prelude::*;

use crate::scene::{GOLD, ORIGIN, ROCK, Scene, at, cells};

fn five_by_five() -> Scene {
    let mut scene = Scene::new();
    scene.edit(VoxelEdit::fill(at(-64, 0, -64), at(95, 9, 95), ROCK));
    scene
}

#[test]
fn editing_an_inner_voxel_meshes_one_chunk_and_skips_the_rest() {
    let mut scene = five_by_five();
    assert_eq!(scene.edit(VoxelEdit::set(at(5, 9, 5), Voxel::AIR)).meshed, [ORIGIN]);
    assert_eq!(scene.world.resource::<MeshCounts>().to_string(), "Changed: 1 chunk, skipped: 24");
    assert_eq!(scene.tick().meshed, []);
    assert_eq!(scene.world.resource::<MeshCounts>().to_string(), "Changed: 0 chunks, skipped: 25");
}

#[test]
fn a_neighbour_is_meshed_again_when_the_shared_border_changes() {
    for face in Face::ALL {
        let mut scene = Scene::new();
        scene.edit(VoxelEdit::fill(at(-32, -32, -32), at(63, 63, 63), ROCK));
        let cell = ORIGIN.voxel((16 + 16 * face.normal()).min(IVec3::splat(31)).as_uvec3());
        let both = Vec::from_iter(BTreeSet::from([ORIGIN, ORIGIN.checked_offset(face.normal()).unwrap()]));
        assert_eq!(scene.edit(VoxelEdit::set(cell, GOLD)).meshed, [ORIGIN]);
        assert_eq!(scene.edit(VoxelEdit::set(cell, Voxel::AIR)).meshed, both);
        scene.assert_in_step();
    }
}

#[test]
fn replacing_a_chunk_with_one_that_has_the_same_borders_spares_its_neighbours() {
    let mut scene = five_by_five();
    let mut data = scene.chunks()[&ORIGIN].clone();
    data.set(UVec3::new(5, 9, 5), Voxel::AIR);
    scene.world.spawn((ORIGIN, data));
    assert_eq!(scene.tick().meshed, [ORIGIN]);
    scene.assert_in_step();
}

#[test]
fn unloading_a_chunk_exposes_its_neighbours() {
    let mut scene = five_by_five();
    scene.edits().unload_chunk(ORIGIN);
    assert_eq!(scene.tick().meshed.len(), 4);
    scene.assert_in_step();
}

#[test]
fn a_write_after_the_terrain_update_is_meshed_in_the_same_tick() {
    let mut scene = five_by_five();
    scene.pipeline.update_terrain(&mut scene.world);
    scene.data_mut(ORIGIN).set(UVec3::new(0, 9, 0), Voxel::AIR);
    scene.pipeline.update_derived(&mut scene.world);
    scene.assert_in_step();
}

#[test]
fn meshes_go_when_meshing_is_off_and_come_back_right() {
    let mut scene = five_by_five();
    scene.world.resource_mut::<VoxelSettings>().meshing = false;
    assert_eq!(scene.edit(VoxelEdit::sphere(at(0, 9, 0), 5.0, Voxel::AIR)).meshed, []);
    scene.assert_in_step();
    scene.world.resource_mut::<VoxelSettings>().meshing = true;
    assert_eq!(scene.tick().meshed.len(), 25);
    scene.assert_in_step();
}

#[test]
fn a_box_is_six_quads_and_buried_rock_is_none() {
    let slab = ChunkVoxelData::from_fn(|cell| Voxel(u16::from(cell.x > 3 && cell.y < 7 && cell.z > 1)));
    let mesh = ChunkMesh::build(&slab, |_| None);
    assert_eq!((mesh.quad_count(), mesh.positions().len(), mesh.indices().len()), (6, 24, 36));
    let rock = ChunkVoxelData::uniform(ROCK);
    assert_eq!(ChunkMesh::build(&rock, |_| None).quad_count(), 6);
    assert!(ChunkMesh::build(&rock, |_| Some(&rock)).is_empty());
}

#[test]
fn quads_cover_each_exposed_face_once_in_its_material_and_face_outwards() {
    let lumps = |salt: u32| {
        ChunkVoxelData::from_fn(|cell| {
            let lump = (cell + salt) / UVec3::new(3, 2, 5);
            let material = (lump.dot(UVec3::new(7, 13, 29)) ^ (lump.x * lump.y)) % 5;
            Voxel(if cell.element_product() % 37 == 1 { 0 } else { material.saturating_sub(1) as u16 })
        })
    };
    let (data, neighbours) = (lumps(0), [1, 2, 3, 4, 5, 6].map(lumps));
    let mut exposed = BTreeSet::new();
    for (cell, face) in cells().flat_map(|cell| Face::ALL.map(|face| (cell, face))) {
        let next = cell.as_ivec3() + face.normal();
        let holder = if next == next & 31 { &data } else { &neighbours[face as usize] };
        if data.get(cell).is_solid() && !holder.get((next & 31).as_uvec3()).is_solid() {
            exposed.insert((cell.to_array(), face.normal().to_array(), data.get(cell)));
        }
    }

    let mesh = ChunkMesh::build(&data, |face| Some(&neighbours[face as usize]));
    assert!(mesh.quad_count() < exposed.len() / 2);
    for quad in mesh.indices().chunks(6) {
        let corners = Vec::from_iter(quad.iter().map(|&index| mesh.positions()[index as usize]));
        let (normal, material) = (mesh.normals()[quad[0] as usize], mesh.materials()[quad[0] as usize]);
        let min = corners.iter().fold(Vec3::MAX, |min, &corner| min.min(corner)) - normal.max(Vec3::ZERO);
        let max = corners.iter().fold(Vec3::MIN, |max, &corner| max.max(corner)) - normal.min(Vec3::ZERO);
        for triangle in corners.chunks(3) {
            let twice_area = (triangle[1] - triangle[0]).cross(triangle[2] - triangle[0]);
            assert_eq!(twice_area, normal * (max - min).element_product());
        }
        let along = |axis: usize| min[axis] as u32..max[axis] as u32;
        for cell in along(0).flat_map(|x| along(1).flat_map(move |y| along(2).map(move |z| [x, y, z]))) {
            assert!(exposed.remove(&(cell, normal.as_ivec3().to_array(), material)), "{cell:?} {normal}");
        }
    }
    assert_eq!(exposed.len(), 0);
}
