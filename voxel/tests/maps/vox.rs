//! Reading MagicaVoxel files.

use esker_voxel::Voxel;
use esker_voxel::map::*;

use crate::fixtures::*;

#[test]
fn with_no_scene_the_first_model_sits_at_zero_with_z_turned_up() {
    let file = Vox::default().model([3, 4, 5], &[[0, 0, 0, 7], [2, 3, 4, 255]]).model([1, 1, 1], &[[0, 0, 0, 9]]);
    assert_eq!(cells(&read(file.bytes())), Cells::from([([0, 0, -1], 7), ([2, 4, -4], 255)]));
}

#[test]
fn versions_150_and_200_are_read_and_another_is_named() {
    let mut bytes = Vox::dot(1).bytes();
    bytes[4] = 200;
    assert_eq!(read(&bytes).solid_count(), 1);
    bytes[4] = 201;
    assert!(refusal(&bytes).cause().contains("version 201"));
}

#[test]
fn a_model_pivots_at_half_its_size_rounded_down() {
    let file = Vox::default().model([3, 4, 5], &[[0, 0, 0, 1]]).transform(0, 1, &[("_t", "10 20 30")]).shape(1, 0);
    assert_eq!(cells(&read(file.bytes())), Cells::from([([9, 28, -19], 1)]));
}

/// The packed matrix applied to a point, in floating point.
fn rotate(bits: u8, point: [f64; 3]) -> [f64; 3] {
    let (first, second) = (usize::from(bits & 3), usize::from(bits >> 2 & 3));
    let columns = [first, second, 3 - first - second];
    std::array::from_fn(|row| point[columns[row]] * if bits >> (4 + row) & 1 == 1 { -1.0 } else { 1.0 })
}

#[test]
fn nested_turns_and_mirrors_move_each_voxel_by_its_centre() {
    let rotations: Vec<u8> =
        (0..128).filter(|bits| bits & 3 < 3 && bits >> 2 & 3 < 3 && bits & 3 != bits >> 2 & 3).collect();
    assert_eq!(rotations.len(), 48);
    let add = |a: [f64; 3], b: [f64; 3]| std::array::from_fn(|axis| a[axis] + b[axis]);
    for &outer in &rotations {
        for &inner in &rotations {
            let file = Vox::default()
                .model([3, 4, 7], &[[2, 0, 6, 1]])
                .transform(0, 1, &[("_t", "100 -200 300"), ("_r", &outer.to_string())])
                .group(1, &[2])
                .transform(2, 3, &[("_t", "-10 20 40"), ("_r", &inner.to_string())])
                .shape(3, 0);
            let in_group = add(rotate(inner, [1.5, -1.5, 3.5]), [-10.0, 20.0, 40.0]);
            let [x, y, z] = add(rotate(outer, in_group), [100.0, -200.0, 300.0]).map(|axis| axis.floor() as i64);
            assert_eq!(cells(&read(file.bytes())), Cells::from([([x, z, -y - 1], 1)]), "{outer} after {inner}");
        }
    }
}

#[test]
fn instances_are_found_by_id_in_any_order() {
    let file = Vox::dot(5)
        .shape(90, 0)
        .transform(7, 90, &[("_t", "40 0 0")])
        .group(3, &[7, 2])
        .transform(2, 90, &[])
        .transform(50, 3, &[]);
    assert_eq!(cells(&read(file.bytes())), Cells::from([([0, 0, -1], 5), ([40, 0, -1], 5)]));
}

#[test]
fn where_models_overlap_the_later_one_shows() {
    let file = Vox::dot(1).model([1, 1, 1], &[[0, 0, 0, 2]]).group(0, &[2, 1]).shape(1, 0).shape(2, 1);
    assert_eq!(cells(&read(file.bytes())), Cells::from([([0, 0, -1], 1)]));
}

#[test]
fn hidden_nodes_and_layers_are_left_out_with_all_below_them() {
    let file = Vox::dot(1)
        .transform_with(0, 1, &[], 4, &[])
        .group(1, &[2, 3, 4])
        .transform_with(2, 9, &[("_hidden", "0")], 0, &[&[("_t", "1 0 0")]])
        .transform_with(3, 5, &[("_hidden", "1")], 0, &[&[("_t", "2 0 0")]])
        .transform_with(4, 5, &[], 4, &[&[("_t", "3 0 0")]])
        .group(5, &[6])
        .transform(6, 9, &[])
        .shape(9, 0)
        .record(b"LAYR", &[ints(&[4]), dictionary(&[("_hidden", "1")]), ints(&[-1])]);
    assert_eq!(cells(&read(file.bytes())), Cells::from([([1, 0, -1], 1)]));
}

#[test]
fn of_an_animation_the_earliest_frame_counts() {
    let file = Vox::dot(1)
        .model([1, 1, 1], &[[0, 0, 0, 2]])
        .transform_with(0, 1, &[], 0, &[&[("_f", "9"), ("_t", "90 0 0")], &[("_f", "0"), ("_t", "5 0 0")]])
        .record(b"nSHP", &[ints(&[1, 0, 2, 1]), dictionary(&[("_f", "0")]), ints(&[0]), dictionary(&[("_f", "3")])]);
    assert_eq!(cells(&read(file.bytes())), Cells::from([([5, 0, -1], 2)]));
}

#[test]
fn a_name_that_is_not_utf8_does_not_lose_its_node() {
    let mut bytes = Vox::dot(1).transform_with(0, 1, &[("_name", "ch#teau")], 0, &[]).shape(1, 0).bytes();
    *bytes.iter_mut().find(|byte| **byte == b'#').unwrap() = 0xe2;
    assert_eq!(read(bytes).solid_count(), 1);
}

#[test]
fn the_palette_is_kept_with_or_without_its_unused_last_colour() {
    for length in [255, 256] {
        let colors = (0..length).flat_map(|slot| [slot as u8, 1, 2, 255]).collect();
        let map = read(Vox::dot(1).record(b"RGBA", &[colors]).bytes());
        assert_eq!([1, 255].map(|index| map.palette().color(Voxel(index))), [[0, 1, 2, 255], [254, 1, 2, 255]]);
    }
}

#[test]
fn a_file_with_no_palette_has_the_formats_default_colours() {
    let map = read(Vox::dot(1).bytes());
    let colors =
        [1, 2, 7, 37, 215, 216, 226, 245, 255].map(|index| u32::from_le_bytes(map.palette().color(Voxel(index))));
    assert_eq!(
        colors,
        [0xffffffff, 0xffccffff, 0xffffccff, 0xffffffcc, 0xff330000, 0xff0000ee, 0xff00ee00, 0xff110000, 0xff111111]
    );
}

#[test]
fn unknown_chunks_are_skipped_and_an_empty_model_is_valid() {
    let file = Vox::default().record(b"ABCD", &[b"12345".to_vec()]).model([2, 2, 2], &[]);
    assert!(read(file.bytes()).chunks().is_empty());
}

#[test]
fn colour_index_zero_is_air() {
    assert!(read(Vox::dot(0).bytes()).chunks().is_empty());
}

#[test]
fn an_understated_main_chunk_loses_nothing() {
    let mut bytes = Vox::dot(1).transform(0, 1, &[("_t", "5 0 0")]).shape(1, 0).bytes();
    bytes[16..20].copy_from_slice(&ints(&[44]));
    assert_eq!(cells(&read(bytes)), Cells::from([([5, 0, -1], 1)]));
}

#[test]
fn voxels_in_another_encoding_are_refused_by_name() {
    for id in ["TDCZ", "IRLE"] {
        let file =
            Vox::dot(1).record(b"SIZE", &[ints(&[1, 1, 1])]).record(id.as_bytes().try_into().unwrap(), &[vec![0; 20]]);
        let error = refusal(file.bytes());
        assert_eq!(error.kind(), MapFileErrorKind::Unsupported);
        assert!(error.cause().contains(id), "{error}");
    }
}

#[test]
fn a_dense_model_keeps_every_voxel_across_chunk_borders() {
    let grid =
        || (0..40u8).flat_map(|x| (0..40u8).flat_map(move |y| (0..40u8).map(move |z| [x, y, z, 1 + (x ^ y) + z])));
    let map = read(Vox::default().model([40; 3], &grid().collect::<Vec<_>>()).bytes());
    let expected: Cells =
        grid().map(|[x, y, z, color]| ([x.into(), z.into(), -i64::from(y) - 1], color.into())).collect();
    assert!(cells(&map) == expected);
}

#[test]
fn a_reordered_palette_changes_the_editors_index_and_no_material() {
    let mut order = Vec::from_iter((1..=255).chain([0]));
    order.swap(2, 199);
    let indices = |map: &MapData| [0, 3, 4, 200, 256].map(|material| map.editor_index(esker_voxel::Voxel(material)));
    let (plain, reordered) = (read(Vox::dot(3).bytes()), read(Vox::dot(3).record(b"IMAP", &[order.clone()]).bytes()));
    assert_eq!((cells(&reordered), reordered.content_hash()), (cells(&plain), plain.content_hash()));
    assert_eq!(indices(&plain), [None, Some(3), Some(4), Some(200), None]);
    assert_eq!(indices(&reordered), [None, Some(200), Some(4), Some(3), None]);
    assert_eq!(indices(&read(reordered.to_vox().unwrap())), indices(&reordered));
    for damaged in [order[..100].to_vec(), vec![7; 256]] {
        let map = read(Vox::dot(3).record(b"IMAP", &[damaged]).bytes());
        assert!(indices(&map) == indices(&plain) && map.warnings()[0].contains("IMAP"));
    }
}

#[test]
fn each_model_is_a_named_volume_that_lies_where_the_whole_scene_has_it() {
    use esker_voxel::volumes::{VoxScene, VoxelVolume};
    let bytes = (Vox::default().model([3, 2, 1], &[[0, 0, 0, 5], [2, 1, 0, 6], [1, 0, 0, 7]]))
        .transform(0, 1, &[])
        .group(1, &[2, 3, 5])
        .transform_with(2, 4, &[("_name", "Tür")], -1, &[&[("_t", "40 -7 3"), ("_r", "17")]])
        .transform(3, 4, &[("_t", "-5 0 0")])
        .transform_with(5, 4, &[("_name", "ghost"), ("_hidden", "1")], -1, &[&[]])
        .shape(4, 0)
        .bytes();
    let scene = VoxScene::from_bytes("doors.vox", &bytes, 0.5, &MapLimits::default()).unwrap();
    assert_eq!(Vec::from_iter(scene.models.iter().map(|model| model.name.as_deref())), [Some("Tür"), None]);
    let placed = scene.models.iter().flat_map(|model| {
        let corner = (model.position.to_meters() * 2.0).as_ivec3();
        model.volume.solids().map(move |(cell, material)| (cell + corner, material))
    });
    let whole = VoxelVolume::from_map(0.5, &read(&bytes)).unwrap();
    let sorted = std::collections::BTreeMap::from_iter;
    assert_eq!((whole.solid_count(), sorted(Vec::from_iter(placed))), (6, sorted(Vec::from_iter(whole.solids()))));

    let refusal = |bytes: &[u8], size| {
        VoxScene::from_bytes("doors.vox", bytes, size, &MapLimits::default()).unwrap_err().to_string()
    };
    assert!(refusal(&bytes, 0.0).contains("voxel size") && refusal(b"<map/>", 0.5).contains("MagicaVoxel"));
    assert!(refusal(&bytes[..bytes.len() - 9], 0.5).contains("doors.vox"));
}
