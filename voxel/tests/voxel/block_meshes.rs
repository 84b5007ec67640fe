//! Meshes of blocks, against a model that looks at every quarter of a cell.

use std::collections::{BTreeMap, HashMap};

use esker_voxel::blocks::*;
use esker_voxel::prelude::*;
use proptest::prelude::*;

use crate::blocks::{GLASS, LAST, LEAVES, SHALLOWS, SLAB, WATER, assorted};
use crate::scene::{GOLD, ORIGIN, ROCK, Scene, at, seeded};
use crate::snapshots::Snapshot;

fn scene(occlusion: bool) -> Scene {
    let mut scene = Scene::new();
    scene.world.insert_resource(assorted());
    scene.world.resource_mut::<VoxelSettings>().ambient_occlusion = occlusion;
    scene
}

fn meshes(scene: &Scene) -> BTreeMap<ChunkCoord, ChunkMesh> {
    scene
        .chunks()
        .into_keys()
        .map(|coord| (coord, scene.world.get::<ChunkMesh>(scene.entity(coord)).unwrap().clone()))
        .collect()
}

fn between(low: IVec3, end: IVec3) -> impl Iterator<Item = IVec3> {
    (low.x..end.x).flat_map(move |x| (low.y..end.y).flat_map(move |y| (low.z..end.z).map(move |z| IVec3::new(x, y, z))))
}

fn voxel(scene: &Scene, cell: IVec3) -> Voxel {
    scene.voxel(at(cell.x.into(), cell.y.into(), cell.z.into()))
}

fn corner_of(coord: ChunkCoord) -> Vec3 {
    coord.corner().to_meters().as_vec3()
}

/// Boxes round the corner where eight chunks meet.
fn fills(count: std::ops::Range<usize>) -> impl Strategy<Value = Vec<VoxelEdit>> {
    let material = prop_oneof![2 => 0..=LAST, 1 => 0..=3u16];
    let fill =
        ([-3..3i64, -3..3i64, -3..3i64], [0..3i64, 0..2i64, 0..3i64], material).prop_map(|(low, size, material)| {
            let [x, y, z] = [0, 1, 2].map(|axis| (low[axis] + size[axis]).min(2));
            VoxelEdit::fill(at(low[0], low[1], low[2]), at(x, y, z), Voxel(material))
        });
    prop::collection::vec(fill, count)
}

/// The material that a quarter cell is drawn as.
fn drawn_at(scene: &Scene, quarter: IVec3) -> Option<Voxel> {
    let (blocks, within) = (scene.world.resource::<Blocks>(), ((quarter & 3).as_vec3() + 0.5) / 4.0);
    let [material, above] = [0, 1].map(|up| voxel(scene, (quarter >> 2) + IVec3::Y * up));
    let block = blocks.get(material);
    let filled = match block.as_fluid() {
        Some(fluid) => {
            within.y < fluid.fill || blocks.get(above).as_fluid().is_some_and(|it| it.density == fluid.density)
        }
        None => block.shape().iter().any(|(min, max)| within.cmpgt(*min).all() && within.cmplt(*max).all()),
    };
    (filled && block.appearance() != Appearance::Invisible).then_some(material)
}

/// Each face of a piece `1 / scale` wide that the triangles cover, with its material and layer.
fn covered(scene: &Scene, scale: f32) -> HashMap<(IVec3, IVec3), (Voxel, Layer)> {
    let mut faces = HashMap::new();
    for (coord, mesh) in meshes(scene) {
        for (layer, quad) in
            Layer::ALL.into_iter().flat_map(|layer| mesh.layer_indices(layer).chunks(6).map(move |quad| (layer, quad)))
        {
            let corners =
                Vec::from_iter(quad.iter().map(|&index| (corner_of(coord) + mesh.positions()[index as usize]) * scale));
            let normal = mesh.normals()[quad[0] as usize];
            let min = corners.iter().fold(Vec3::MAX, |min, &corner| min.min(corner)) - normal.max(Vec3::ZERO);
            let max = corners.iter().fold(Vec3::MIN, |max, &corner| max.max(corner)) - normal.min(Vec3::ZERO);
            for triangle in corners.chunks(3) {
                assert_eq!(
                    (triangle[1] - triangle[0]).cross(triangle[2] - triangle[0]),
                    normal * (max - min).element_product()
                );
            }
            for piece in between(min.as_ivec3(), max.as_ivec3()) {
                let again = faces.insert((piece, normal.as_ivec3()), (mesh.materials()[quad[0] as usize], layer));
                assert_eq!(again, None, "{piece} is drawn twice");
            }
        }
    }
    faces
}

/// The occlusion of a corner of the cells, for a face that looks into `front`, by the usual rule.
fn shade(scene: &Scene, front: IVec3, [u, v]: [IVec3; 2]) -> f32 {
    let blocks = scene.world.resource::<Blocks>();
    let [a, b, diagonal] = [u, v, u + v].map(|step| {
        let block = blocks.get(voxel(scene, front + step));
        let full = blocks.fill_under(voxel(scene, front + step), Voxel::AIR) % 1.0 == 0.0;
        u8::from(block.is_cube() && full && block.appearance() == Appearance::Opaque)
    });
    f32::from(if a + b == 2 { 3 } else { a + b + diagonal }) / 3.0
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn every_face_that_can_be_seen_is_drawn_once_and_no_other_shows(edits in fills(5..70), occlusion in any::<bool>()) {
        let mut scene = scene(occlusion);
        edits.into_iter().for_each(|edit| scene.edits().push(edit));
        scene.tick();
        let (blocks, mut faces) = (assorted(), covered(&scene, 4.0));
        let quarters = between(IVec3::splat(-12), IVec3::splat(12));
        for (quarter, material) in quarters.filter_map(|quarter| Some((quarter, drawn_at(&scene, quarter)?))) {
            for normal in Face::ALL.map(Face::normal) {
                let (block, next) = (blocks.get(material), drawn_at(&scene, quarter + normal));
                let same_fluid = next.is_some_and(|next| block.as_fluid().is_some() && blocks.get(next).as_fluid().is_some() && blocks.get(next).density() == block.density());
                let within_block = next.is_some() && (quarter + normal) >> 2 == quarter >> 2;
                let behind_opaque = next.is_some_and(|next| blocks.get(next).appearance() == Appearance::Opaque);
                let same_glass = next == Some(material) && block.appearance() == Appearance::Transparent;
                let found = faces.remove(&(quarter, normal));
                if !(same_fluid || within_block || behind_opaque || same_glass) {
                    prop_assert_eq!(found, Some((material, Layer::ALL[block.appearance() as usize])), "{} {}", quarter, normal);
                } else if within_block || block.appearance() != Appearance::Opaque {
                    prop_assert_eq!(found, None, "{} {}", quarter, normal);
                }
            }
        }
        prop_assert_eq!(faces, HashMap::new());
    }

    #[test]
    fn each_point_of_a_merged_quad_has_the_occlusion_of_its_own_cell(edits in fills(5..70)) {
        let mut scene = scene(true);
        edits.into_iter().for_each(|edit| scene.edits().push(edit));
        scene.tick();
        for (coord, mesh) in meshes(&scene) {
            let lit = mesh.quad_count() - mesh.layer_quads(Layer::Transparent).len();
            prop_assert!(mesh.occlusion()[4 * lit..].iter().all(|&shade| shade == 0.0));
            for (index, &quad) in mesh.quads()[..lit].iter().enumerate() {
                let (normal, corners, shades) = (quad.face().normal(), mesh.corners(quad), &mesh.occlusion()[4 * index..]);
                let sides = [corners[1] - corners[0], corners[3] - corners[0]];
                let axes = sides.map(|side| side.normalize().round().as_ivec3());
                let depth = if corners[0].dot(normal.as_vec3()).fract() == 0.0 { normal } else { IVec3::ZERO };
                for cell in between(quad.cell().as_ivec3(), (quad.cell() + quad.size()).as_ivec3()) {
                    let point = (cell.as_vec3() + Vec3::new(0.3, 0.4, 0.6)).clamp(corners[0], corners[2]);
                    let mix = |[a, b, c, d]: [f32; 4], [u, v]: [f32; 2]| (a + (b - a) * u) * (1.0 - v) + (d + (c - d) * u) * v;
                    let front = corner_of(coord).as_ivec3() + cell + depth;
                    let own = [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(|[u, v]| shade(&scene, front, [axes[0] * u, axes[1] * v]));
                    let expected = mix(own, axes.map(|axis| (point - cell.as_vec3()).dot(axis.as_vec3())));
                    let found = mix(shades[..4].try_into().unwrap(), sides.map(|side| (point - corners[0]).dot(side) / side.length_squared()));
                    prop_assert!((found - expected).abs() < 1e-4, "{:?} at {}: {} for {}", quad, cell, found, expected);
                }
            }
        }
    }

    #[test]
    fn meshes_stay_right_through_edits_redefinitions_camera_moves_and_restores(
        first in fills(20..60),
        steps in prop::collection::vec((fills(1..3), 0..12u8, 1..=LAST, 1..=LAST), 24),
        occlusion in any::<bool>(),
    ) {
        let (mut scene, mut snapshot) = (scene(occlusion), None);
        first.into_iter().for_each(|edit| scene.edits().push(edit));
        for (edits, other, a, b) in steps {
            edits.into_iter().for_each(|edit| scene.edits().push(edit));
            match other {
                0 | 1 => scene.world.resource_mut::<Blocks>().set(Voxel(a), assorted().get(Voxel(b)).clone()).unwrap(),
                2 => scene.world.resource_mut::<VoxelSettings>().detail_distance = (a > 5).then_some(u32::from(b)),
                3 => scene.world.resource_mut::<CameraRes>().world_origin = at(i64::from(a) * 2, i64::from(b), 3).corner(),
                4 => scene.edits().unload_chunk(ChunkCoord::new(-i64::from(a % 2), -i64::from(b % 2), 0)),
                5 => snapshot = Some(Snapshot::of(&mut scene)),
                6 => snapshot.iter().for_each(|snapshot| snapshot.restore(&mut scene)),
                7 if a == 1 => scene.world.resource_mut::<VoxelSettings>().ambient_occlusion ^= true,
                _ => {}
            }
            scene.tick();
            scene.assert_in_step();
        }
    }
}

#[test]
fn a_lake_is_one_quad_and_its_bed_shows_through() {
    let pond = ChunkVoxelData::from_fn(|cell| [ROCK, WATER, Voxel::AIR][cell.y as usize / 11]);
    let mesh = ChunkMesh::of_blocks(&assorted(), true, |offset| (offset.y <= 0).then(|| (&pond).into()));
    let [surface] = mesh.layer_quads(Layer::Transparent).try_into().unwrap();
    assert_eq!(mesh.corners(surface).map(|corner| corner.y), [21.75; 4]);
    assert!(
        mesh.layer_quads(Layer::Opaque)
            .iter()
            .any(|&quad| quad.face() == Face::PosY && quad.size() == UVec3::new(32, 1, 32))
    );
}

#[test]
fn floors_of_slabs_and_flights_of_stairs_merge_and_hide_what_they_cover() {
    let count = |material| {
        let row = ChunkVoxelData::from_fn(|cell| {
            if cell.x == 0 && cell.y < 2 { [ROCK, material][cell.y as usize] } else { Voxel::AIR }
        });
        ChunkMesh::of_blocks(&assorted(), false, |offset| (offset == IVec3::ZERO).then(|| (&row).into())).quad_count()
    };
    assert_eq!([SLAB, Voxel(8), GLASS, SHALLOWS, LEAVES].map(count), [10, 15, 11, 11, 11 + 62]);
}

#[test]
fn a_quad_is_eight_bytes_laid_out_as_documented() {
    let plate = ChunkVoxelData::from_fn(|cell| Voxel(if cell.cmpge(UVec3::new(3, 31, 7)).all() { 40_000 } else { 0 }));
    let top = *ChunkMesh::build(&plate, |_| None).quads().iter().find(|quad| quad.face() == Face::PosY).unwrap();
    assert_eq!(size_of_val(&top), 8);
    assert_eq!(top.to_bits(), 3 | 31 << 5 | 7 << 10 | 28 << 15 | 24 << 20 | 3 << 25 | 40_000 << 48);
}

#[test]
fn textures_tile_once_a_cell_upright_and_unmirrored() {
    let mesh =
        ChunkMesh::build(&ChunkVoxelData::from_fn(|cell| Voxel(cell.cmplt(UVec3::new(5, 3, 2)).all().into())), |_| {
            None
        });
    for (index, quad) in mesh.quads().iter().enumerate() {
        let (normal, first) = (quad.face().normal().as_vec3(), 4 * index);
        let down = if normal.y == 0.0 { Vec3::NEG_Y } else { Vec3::Z * normal.y };
        for vertex in first..first + 4 {
            let moved = mesh.positions()[vertex] - mesh.positions()[first];
            assert_eq!(
                (mesh.uvs()[vertex] - mesh.uvs()[first]).to_array(),
                [moved.dot(normal.cross(down)), moved.dot(down)]
            );
        }
    }
}

#[test]
fn an_edit_remeshes_a_neighbour_only_if_that_can_show_it() {
    let meshed = |occlusion, place: VoxelPos, material| {
        let mut scene = scene(occlusion);
        scene.edit(VoxelEdit::fill(at(-32, -32, -32), at(31, 0, 31), ROCK));
        let count = scene.edit(VoxelEdit::set(place, material)).meshed.len();
        scene.assert_in_step();
        count
    };
    assert_eq!([false, true].map(|occlusion| meshed(occlusion, at(0, 1, 0), ROCK)), [1, 4]);
    assert_eq!([false, true].map(|occlusion| meshed(occlusion, at(0, 0, 0), Voxel::AIR)), [4, 8]);
    assert_eq!(
        [meshed(true, at(0, 5, 0), ROCK), meshed(true, at(0, 0, 0), GOLD), meshed(true, at(0, 1, 0), LEAVES)],
        [1; 3]
    );
}

#[test]
fn levels_of_detail_have_fewer_quads_and_together_enclose_the_terrain() {
    let mut scene = scene(false);
    for (x, z) in (-1..4).flat_map(|x| [(x, 0), (x, 1)]) {
        scene.edits().insert_chunk(ChunkCoord::new(x, 0, z), NoiseTerrain::new(3).generate(ChunkCoord::new(x, 0, z)));
    }
    scene.world.insert_resource(Blocks::default());
    scene.tick();
    let full = meshes(&scene);
    scene.world.resource_mut::<VoxelSettings>().detail_distance = Some(20);
    scene.tick();
    let coarse = meshes(&scene);
    assert_eq!([0, 1, 2, 3].map(|x| coarse[&ChunkCoord::new(x, 0, 0)].level()), [0, 1, 2, 3]);
    assert!(
        coarse
            .iter()
            .all(|(coord, mesh)| mesh.level() == 0 || mesh.quad_count() << mesh.level() < full[coord].quad_count())
    );

    // A surface has no crack if every edge is run along as often one way as the other.
    let mut edges = HashMap::new();
    for (cell, normal) in covered(&scene, 1.0).into_keys() {
        for side in Face::ALL.map(Face::normal).into_iter().filter(|side| side.dot(normal) == 0) {
            *edges.entry(2 * cell + normal + side).or_insert(IVec3::ZERO) += normal.cross(side);
        }
    }
    assert!(edges.len() > 10_000 && edges.values().all(|&sum| sum == IVec3::ZERO));

    scene.world.resource_mut::<CameraRes>().world_origin = at(15, 0, 0).corner();
    assert_eq!(scene.tick().meshed, []);
    assert_eq!(scene.edit(VoxelEdit::set(at(100, 0, 4), Voxel::AIR)).meshed, []);
    scene.world.resource_mut::<CameraRes>().world_origin = at(110, 0, 0).corner();
    scene.tick();
    assert_eq!([ORIGIN, ChunkCoord::new(3, 0, 0)].map(|coord| meshes(&scene)[&coord].level()), [2, 0]);
}

#[test]
fn a_coarse_chunk_keeps_thin_floors_and_the_material_on_top() {
    let fern = Voxel(15);
    let lawn = ChunkVoxelData::from_fn(|cell| [ROCK, GOLD, fern, Voxel::AIR][cell.y.min(3) as usize]);
    let coarse = MeshVoxels::at_level(&lawn, 2, &assorted());
    let mesh = ChunkMesh::of_blocks(&assorted(), true, |offset| (offset.y == 0).then(|| coarse.clone()));
    assert_eq!(
        Vec::from_iter(mesh.quads().iter().map(|&quad| (quad.material(), mesh.corners(quad)[0].y))),
        [(GOLD, 0.0), (GOLD, 4.0)]
    );
}

#[test]
fn a_chunk_with_more_shapes_than_parts_is_still_drawn_nearly_right() {
    let (mut blocks, height) = (Blocks::default(), |material: Voxel| 0.1 + f32::from(material.0) / 2000.0);
    for material in (1..=1024).map(Voxel) {
        blocks.set(material, Block::boxes([(Vec3::splat(0.05), Vec3::new(0.9, height(material), 0.9))])).unwrap();
    }
    let posts = ChunkVoxelData::from_fn(|cell| Voxel(if cell.y == 0 { (1 + cell.x + 32 * cell.z) as u16 } else { 0 }));
    let mesh = ChunkMesh::of_blocks(&blocks, false, |offset| (offset == IVec3::ZERO).then(|| (&posts).into()));
    assert_eq!((mesh.quad_count(), mesh.parts().len()), (6 * 1024, 4096));
    assert!(mesh.quads().iter().all(
        |&quad| (mesh.parts()[quad.part()].1.y - height(quad.material())).abs() < 0.06 || quad.face() == Face::NegY
    ));
}
