//! A value that is read through serde is checked as one that is made in code.

use esker_voxel::prelude::*;
use serde_json::{from_value, json};

use crate::scene::{ORIGIN, Scene};

#[test]
fn a_palette_with_more_colours_than_materials_is_refused() {
    let read = |count: usize| from_value::<Palette>(json!({ "colors": vec![[1, 2, 3, 4]; count] }));
    assert_eq!(read(65_535).unwrap().color(Voxel(u16::MAX)), [1, 2, 3, 4]);
    assert!(read(65_536).unwrap_err().to_string().contains("at most 65,535 colours"));
}

#[test]
fn a_counter_that_could_run_out_of_npc_ids_is_refused() {
    assert_eq!(from_value::<NpcIdCounter>(json!(7)).unwrap().allocate(), 7);
    assert!(from_value::<NpcIdCounter>(json!(u64::MAX)).unwrap_err().to_string().contains("NPC ids"));
}

#[test]
fn voxels_that_no_chunk_could_have_written_are_refused() {
    assert!(from_value::<ChunkVoxelData>(json!([1, 0xff, 0xff, 2, 1])).unwrap_err().to_string().contains("damaged"));
}

#[test]
fn a_bad_edit_range_position_or_coordinate_is_refused_where_it_is_used() {
    let mut scene = Scene::new();
    let sphere = json!({ "shape": { "Sphere": { "center": ORIGIN, "radius": -1.0 } }, "voxel": 1 });
    scene.edits().push(from_value(sphere).unwrap());
    let beyond: ChunkCoord = from_value(json!({ "x": i64::MAX, "y": 0, "z": 0 })).unwrap();
    scene.edits().insert_chunk(beyond, ChunkVoxelData::default());
    let nowhere: WorldPos = serde_json::from_str(&format!(r#"{{"x":{},"y":0,"z":0}}"#, i128::MAX)).unwrap();
    scene.world.spawn((Anchor, nowhere, from_value::<StreamingRange>(json!(1e9)).unwrap()));
    use VoxelErrorEvent::*;
    assert!(matches!(
        scene.tick().errors[..],
        [InvalidRange { .. }, AnchorOutOfRange { .. }, InvalidRadius { .. }, ChunkOutOfRange { .. }]
    ));
    assert!(scene.chunks().is_empty());
}
