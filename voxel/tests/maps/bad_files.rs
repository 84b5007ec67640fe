//! Damaged, foreign and oversized files.

use esker_voxel::map::*;
use serde_json::json;

use crate::fixtures::*;
use crate::tiled::{base64_layer, compress};

fn scene() -> Vox {
    Vox::dot(1)
        .transform(0, 1, &[])
        .group(1, &[2, 3])
        .transform(2, 4, &[])
        .transform(3, 4, &[("_t", "40 0 0")])
        .shape(4, 0)
}

fn json_floor(data: serde_json::Value) -> String {
    tmj(json!([{"name": "Floor", "type": "tilelayer", "width": 3, "height": 2, "data": data}]), json!([]))
}

#[test]
fn the_format_is_told_from_the_content_not_the_name() {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [
        ("a.tmx", Vox::dot(1).bytes()),
        ("B.VOX", tmx(&layer(&[], "1,0,0,0,0,0")).into()),
        ("c", json_floor(json!([1, 0, 0, 0, 0, 0])).into()),
    ] {
        let path = folder.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(MapData::from_file(path, &MapLimits::default()).unwrap().solid_count(), 1);
    }
}

#[test]
fn a_foreign_file_is_refused_by_name() {
    for foreign in [&b"\x89PNG\r\n"[..], b"<html></html>", b"<tileset/>", br#"{"name": "package"}"#, b"hello"] {
        let error = refusal(foreign);
        assert_eq!(error.kind(), MapFileErrorKind::Unsupported);
        assert!(error.to_string().starts_with("test.map: ") && error.cause().contains("it is not a"), "{error}");
    }
}

#[test]
fn a_path_that_is_no_file_is_invalid() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().to_owned(), folder.path().join("gone.vox"), "".into()] {
        let error = MapData::from_file(&path, &MapLimits::default()).unwrap_err();
        assert_eq!((error.kind(), error.file()), (MapFileErrorKind::InvalidPath, path.as_path()));
    }
}

#[test]
fn no_beginning_of_a_file_loads_as_a_map() {
    let xml = tmx(&format!("<group>{}</group><imagelayer><image/></imagelayer>", layer(&[], "1,1,1,1,1,1")));
    for whole in [scene().bytes(), xml.trim_end().into(), json_floor(json!([1, 1, 1, 1, 1, 1])).into()] {
        read(&whole);
        for length in 0..whole.len() {
            assert!(refusal(&whole[..length]).place().is_some(), "cut at {length}");
        }
    }
}

#[test]
fn damage_in_a_vox_file_is_given_with_its_byte_and_cause() {
    let sized = || Vox::default().record(b"SIZE", &[ints(&[2, 2, 2])]);
    let cases = [
        (Vox::dot(1).transform(0, 1, &[("_r", "15")]).shape(1, 0), 64, "15 is not a valid rotation"),
        (Vox::dot(1).transform(0, 1, &[("_t", "1 2")]).shape(1, 0), 64, "not three integers"),
        (Vox::dot(1).transform(0, 1, &[]).group(1, &[0]), 64, "cycle"),
        (Vox::dot(1).transform(0, 1, &[]).group(1, &[1]), 104, "cycle"),
        (Vox::dot(1).transform(0, 8, &[]), 64, "the child 8"),
        (Vox::dot(1).transform(0, 1, &[]).shape(1, 9), 104, "model 9"),
        (Vox::dot(1).shape(0, 0).shape(0, 0), 96, "two nodes have the id 0"),
        (Vox::default().model([2, 2, 2], &[[0, 0, 0, 1], [0, 2, 0, 1]]), 64, "outside its model"),
        (sized().record(b"XYZI", &[ints(&[i32::MAX, 0])]), 60, "cut short"),
        (sized().record(b"XYZI", &[ints(&[1, 0, 0])]), 44, "holds 1 more"),
        (sized(), 20, "no XYZI"),
        (Vox::default().record(b"XYZI", &[ints(&[0])]), 20, "no SIZE"),
        (Vox::dot(1).record(&[0; 4], &[]), 64, "not the name of a chunk"),
        (Vox::default(), 20, "no model"),
    ];
    for (file, byte, cause) in cases {
        let error = refusal(file.bytes());
        assert_eq!((error.kind(), error.place()), (MapFileErrorKind::Damaged, Some(&MapPlace::Byte(byte))), "{error}");
        assert!(error.cause().contains(cause), "{error}");
    }
}

#[test]
fn damage_in_a_tiled_map_is_given_with_its_line_layer_and_cause() {
    let full = "1,1,1,1,1,1";
    let cases = [
        (tmx(&layer(&[], "1,1,1,1")), 2, "holds 4 cells, and 3 by 2 needs 6"),
        (tmx(&layer(&[], "1,1,1,1,1,1,1")), 2, "too many"),
        (tmx(&layer(&[], "1,1,x,1,1,1")), 2, "\"x\" is not a tile id"),
        (tmx(&layer(&[], "1,1,,1,1,1,1")), 2, "\"\" is not a tile id"),
        (tmx(&layer(&[], "")), 2, "no tile data"),
        (tmx(&layer(&[], "1").replace("<layer ", "<layer visible=\"0\" ")), 2, "holds 1 cells"),
        (tmx(&layer(&[("height", "2.5")], full)), 2, "`height` must be an integer"),
        (tmx(&layer(&[("height", "-1")], full)), 2, "`height` is negative"),
        (tmx(&layer(&[("elevation", "9999999999")], full)), 2, "`elevation` is out of range"),
        (tmx(&layer(&[("collidable", "maybe")], full)), 2, "`collidable` must be true or false"),
        (tmx(&layer(&[], full).replace("csv", "hex")), 2, "\"hex\" is not supported"),
        (tmx(&base64_layer(&[0; 24], "lzma")), 2, "\"lzma\" is not supported"),
        (tmx(&base64_layer(&[0; 23], "")), 2, "cannot be decoded"),
        (
            tmx("<objectgroup name=\"Floor\">\n<object class=\"SpawnPoint\" x=\"1e300\"/></objectgroup>"),
            3,
            "outside the range",
        ),
        (json_floor(json!([1, 1])), 4, "holds 2 cells"),
        (json_floor(json!("!!!!")), 4, "base64"),
    ];
    for (file, line, cause) in cases {
        let error = refusal(&file);
        assert_eq!(error.place(), Some(&MapPlace::Line { line, layer: Some("Floor".to_owned()) }), "{error}");
        assert!(error.cause().contains(cause), "{error}");
    }
}

#[test]
fn compressed_tiles_with_a_wrong_or_missing_checksum_are_refused() {
    for compression in ["zlib", "gzip", "zstd"] {
        let mut bytes = compress(&[1; 6], compression);
        assert!(
            refusal(tmx(&base64_layer(&bytes[..bytes.len() - 1], compression))).cause().contains("cannot be decoded")
        );
        *bytes.last_mut().unwrap() ^= 1;
        assert!(refusal(tmx(&base64_layer(&bytes, compression))).cause().contains("cannot be decoded"));
    }
}

#[test]
fn text_from_a_map_cannot_break_out_of_its_line() {
    let name = "a\nERROR forged\u{1b}[2J\u{202e}";
    let error = refusal(tmj(json!([{"name": name, "type": "tilelayer", "width": name, "data": []}]), json!([])));
    let warning = read(tmj(json!([]), json!([{"firstgid": 1, "source": name}]))).warnings()[0].clone();
    for message in [error.to_string(), warning] {
        assert!(message.contains("ERROR forged") && !message.contains(['\n', '\u{1b}', '\u{202e}']), "{message:?}");
    }
}

#[test]
fn each_limit_admits_a_map_at_it_and_refuses_one_past_it_by_name() {
    type Field = fn(&mut MapLimits) -> &mut u64;
    let sparse = Vox::default().model([256; 3], &[[0, 0, 0, 1], [1, 0, 0, 1], [255, 255, 255, 1]]).bytes();
    let tower = || tmx(&layer(&[("height", "70")], "1,0,0,0,0,1")).into_bytes();
    let spawns = tmx(r#"<objectgroup><object class="SpawnPoint"/><object/><object class="SpawnPoint"/></objectgroup>"#);
    let cases: [(&str, Field, Vec<u8>, u64); 11] = [
        ("file_bytes", |limits| &mut limits.file_bytes, Vox::dot(1).bytes(), 64),
        ("voxels", |limits| &mut limits.voxels, scene().bytes(), 2),
        ("voxels", |limits| &mut limits.voxels, tower(), 140),
        ("chunks", |limits| &mut limits.chunks, sparse, 2),
        ("chunks", |limits| &mut limits.chunks, tower(), 3),
        ("instances", |limits| &mut limits.instances, scene().bytes(), 2),
        ("instances", |limits| &mut limits.instances, spawns.into(), 2),
        ("nesting", |limits| &mut limits.nesting, scene().bytes(), 1),
        ("nesting", |limits| &mut limits.nesting, tmx("<group><group/></group><group/>").into(), 2),
        ("nesting", |limits| &mut limits.nesting, tmj(json!([{"layers": [{"layers": []}]}]), json!([])).into(), 2),
        (
            "decompressed_bytes",
            |limits| &mut limits.decompressed_bytes,
            tmx(&base64_layer(&compress(&[1; 6], "zlib"), "zlib")).into(),
            24,
        ),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    for (name, field, bytes, needed) in cases {
        std::fs::write(&file, bytes).unwrap();
        let mut limits = MapLimits::default();
        *field(&mut limits) = needed;
        MapData::from_file(&file, &limits).unwrap();
        *field(&mut limits) = needed - 1;
        let error = MapData::from_file(&file, &limits).unwrap_err();
        assert_eq!(error.kind(), MapFileErrorKind::TooLarge);
        assert!(error.cause().contains(&format!("MapLimits::{name}")), "{error}");
    }
    assert!(MapLimits::default().voxels >= 256_000_000);
}

#[test]
fn a_small_file_that_describes_an_astronomical_map_is_refused() {
    let doubling = |leaf: Vox| (0..100).fold(leaf, |file, id| file.group(id, &[id + 1, id + 1])).shape(100, 0).bytes();
    let vast = base64_layer(&compress(&[1; 6], "zlib"), "zlib")
        .replace(r#""3" height="2""#, r#""4000000000" height="4000000000""#);
    for bytes in
        [doubling(Vox::dot(1)), tmx(&vast).into(), tmx(&layer(&[("height", "2000000000")], "1,1,1,1,1,1")).into()]
    {
        assert_eq!(refusal(bytes).kind(), MapFileErrorKind::TooLarge);
    }
    assert!(read(doubling(Vox::dot(0))).chunks().is_empty());
}

#[test]
fn deep_nesting_does_not_overflow_the_stack_whatever_the_limit() {
    let mut limits = MapLimits::default();
    limits.nesting = u64::MAX;
    let vox = (0..50_000).fold(Vox::dot(1), |file, id| file.group(id, &[id + 1])).shape(50_000, 0).bytes();
    let xml = tmx(&["<group>".repeat(50_000), layer(&[], "1,0,0,0,0,0"), "</group>".repeat(50_000)].concat());
    for bytes in [vox, xml.into()] {
        assert_eq!(MapData::from_bytes("deep", &bytes, &limits).unwrap().solid_count(), 1);
    }
}
