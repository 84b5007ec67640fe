//! Defining blocks, in code and in files, and changing them in a running world.

use esker_voxel::blocks::*;
use esker_voxel::internal::{follow_changes, take_changes, voxel_state_hash};
use esker_voxel::prelude::*;
use serde_json::{from_str, from_value, json};

use crate::scene::{GOLD, ORIGIN, ROCK, Scene, at};
use crate::snapshots::Snapshot;

pub const WATER: Voxel = Voxel(2);
pub const SHALLOWS: Voxel = Voxel(3);
pub const GLASS: Voxel = Voxel(4);
pub const LEAVES: Voxel = Voxel(5);
pub const SLAB: Voxel = Voxel(6);
pub const BARRIER: Voxel = Voxel(7);
/// Every material up to this one is in [`assorted`].
pub const LAST: u16 = 16;

/// Blocks of every kind, with all their corners at quarters of a cell.
pub fn assorted() -> Blocks {
    let post = (Vec3::new(0.25, 0.0, 0.25), Vec3::new(0.75, 1.0, 0.75));
    let beam = (Vec3::new(0.0, 0.5, 0.25), Vec3::new(1.0, 1.0, 0.5));
    let mut blocks = Blocks::default();
    for (material, block) in [
        (WATER, Block::fluid(1000.0).with_fill(0.75)),
        (SHALLOWS, Block::fluid(1000.0).with_fill(0.25)),
        (GLASS, Block::cube().transparent()),
        (LEAVES, Block::cube().cutout()),
        (SLAB, Block::slab()),
        (BARRIER, Block::cube().invisible()),
        (Voxel(8), Block::stairs().facing(Face::PosX)),
        (Voxel(10), Block::stairs().upside_down()),
        (Voxel(11), Block::boxes([post, beam])),
        (Voxel(12), Block::slab().facing(Face::PosY).transparent()),
        (Voxel(13), Block::fluid(3000.0).opaque().with_fill(0.5)),
        (Voxel(14), Block::fluid(800.0)),
        (Voxel(15), Block::passable()),
        (Voxel(16), Block::cube().transparent()),
    ] {
        blocks.set(material, block).unwrap();
    }
    blocks
}

#[test]
fn a_bad_block_is_refused_by_material_and_field_and_changes_nothing() {
    let mut blocks = assorted();
    for (block, field) in [
        (Block::boxes([]), "shape"),
        (Block::boxes(vec![(Vec3::ZERO, Vec3::ONE); 17]), "shape"),
        (Block::boxes([(Vec3::ZERO, Vec3::new(1.0, 1.5, 1.0))]), "shape"),
        (Block::boxes([(Vec3::ONE, Vec3::ZERO)]).facing(Face::PosX), "shape"),
        (Block::boxes([(Vec3::ZERO, Vec3::new(1.0, 0.0, 1.0))]), "shape"),
        (Block::boxes([(Vec3::NAN, Vec3::ONE)]).upside_down(), "shape"),
        (Block::cube().with_density(0.0), "density"),
        (Block::cube().with_surface(f32::NAN, 0.0), "surface.friction"),
        (Block::cube().with_surface(0.5, 1.1), "surface.restitution"),
        (Block::fluid(f32::INFINITY), "fluid.density"),
        (Block::fluid(1000.0).with_drag(-1.0), "fluid.drag"),
        (Block::fluid(1000.0).with_fill(0.0), "fluid.fill"),
        (Block::cube().with_fill(0.5), "fluid"),
    ] {
        let refused = blocks.set(SLAB, block).unwrap_err();
        assert_eq!((refused.material, refused.field), (SLAB, field), "{refused}");
    }
    assert!(blocks.set(Voxel::AIR, Block::cube()).unwrap_err().to_string().contains("air"));
    assert_eq!(blocks, assorted());
}

#[test]
fn turning_a_block_takes_its_front_to_that_face() {
    for face in Face::ALL {
        let [(min, max)] = Block::ladder().facing(face).shape().try_into().unwrap();
        assert_eq!((min + max) / 2.0 - 0.5, face.normal().as_vec3() * 0.4375, "{face:?}");
    }
    let corner = Block::boxes([(Vec3::ZERO, Vec3::splat(0.25))]);
    let turned = |times| (0..times).fold(corner.clone(), |block, _| block.facing(Face::PosX));
    assert_eq!(
        [turned(2), turned(3), turned(4)],
        [Face::PosZ, Face::NegX, Face::NegZ].map(|to| corner.clone().facing(to))
    );
    assert_eq!(Block::fence(Face::ALL).shape().len(), 9);
}

#[test]
fn a_file_gives_the_same_blocks_as_code() {
    let written = json!({
        "1": {},
        "2": { "fluid": { "fill": 0.9 }, "density": 1030 },
        "3": { "shape": "stairs", "facing": "PosX", "upside_down": true },
        "4": { "appearance": "transparent", "surface": { "friction": 0.02 }, "groups": { "filter": 6 } },
        "5": { "passable": true, "climbable": true },
        "6": { "shape": { "fence": ["NegX"] }, "density": 600 },
        "65535": { "shape": { "boxes": [[[0, 0, 0], [1, 0.5, 1]]] } },
    });
    let mut coded = Blocks::default();
    for (material, block) in [
        (1, Block::cube()),
        (2, Block::fluid(1030.0).with_fill(0.9)),
        (3, Block::stairs().upside_down().facing(Face::PosX)),
        (4, Block::cube().transparent().with_surface(0.02, 0.0).with_groups(u32::MAX, 6)),
        (5, Block::passable().climbable()),
        (6, Block::fence([Face::NegX]).with_density(600.0)),
        (65535, Block::slab()),
    ] {
        coded.set(Voxel(material), block).unwrap();
    }
    assert_eq!(from_value::<Blocks>(written).unwrap(), coded);
    for blocks in [coded, assorted()] {
        assert_eq!(from_str::<Blocks>(&serde_json::to_string(&blocks).unwrap()).unwrap(), blocks);
    }
}

#[test]
fn a_bad_file_is_refused_by_material_and_field() {
    for (text, cause) in [
        (r#"{"7": {"fluid": {"fill": 2}}}"#, "material 7: fluid.fill is 2"),
        (r#"{"7": {"fluid": {"drag": "thick"}}}"#, "material 7: fluid: drag: invalid type"),
        (r#"{"7": {"climable": true}}"#, "material 7: unknown field `climable`"),
        (r#"{"7": {"shape": "slap"}}"#, "material 7: shape: unknown variant"),
        (r#"{"7": {"shape": "slab", "fluid": {}}}"#, "material 7: fluid needs"),
        (r#"{"7": {}, "07": {}}"#, "material 7 is defined twice"),
        (r#"{"0": {}}"#, "material 0"),
        (r#"{"65536": {}}"#, "from 1 to 65535"),
        (r#"{"water": {}}"#, "\"water\""),
    ] {
        let error = from_str::<Blocks>(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_redefinition_reaches_only_the_chunks_and_the_readers_that_it_concerns() {
    let mut scene = Scene::new();
    follow_changes(&mut scene.world);
    scene.edits().push(VoxelEdit::fill(at(-64, 0, 0), at(95, 9, 31), ROCK));
    scene.edit(VoxelEdit::set(at(5, 9, 6), GOLD));
    take_changes(&mut scene.world);
    let mut redefine = |material, block| {
        scene.world.resource_mut::<Blocks>().set(material, block).unwrap();
        let log = scene.tick();
        scene.assert_in_step();
        assert_eq!(log.changed, []);
        let count = |cells: &[u32; 1024]| cells.iter().map(|row| row.count_ones()).sum::<u32>();
        let changes = take_changes(&mut scene.world).chunks;
        (log.meshed, Vec::from_iter(changes.iter().map(|change| (change.coord, count(change.cells())))))
    };
    assert_eq!(redefine(GOLD, Block::cube()), (vec![], vec![]));
    assert_eq!(redefine(SLAB, Block::slab()), (vec![], vec![]));
    assert_eq!(redefine(GOLD, Block::cube().transparent()), (vec![ORIGIN], vec![]));
    assert_eq!(redefine(GOLD, Block::cube().transparent().climbable()), (vec![], vec![(ORIGIN, 1)]));
    assert_eq!(redefine(GOLD, Block::slab()), (vec![ORIGIN], vec![(ORIGIN, 1)]));
}

#[test]
fn definitions_are_hashed_and_rolled_back_also_before_a_tick_has_seen_them() {
    let mut scene = Scene::new();
    scene.edit(VoxelEdit::fill(at(0, 0, 0), at(40, 0, 0), SLAB));
    let plain = voxel_state_hash(&scene.world);
    scene.world.insert_resource(assorted());
    let (hash, snapshot) = (voxel_state_hash(&scene.world), Snapshot::of(&mut scene));
    scene.world.resource_mut::<Blocks>().set(SLAB, Block::slab().upside_down()).unwrap();
    scene.tick();
    assert!(plain != hash && hash != voxel_state_hash(&scene.world));
    snapshot.restore(&mut scene);
    scene.tick();
    assert_eq!(voxel_state_hash(&scene.world), hash);
    scene.assert_in_step();
}
