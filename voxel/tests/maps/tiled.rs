//! Reading Tiled's tile layers, from XML and JSON.

use std::fs;
use std::io::Write;

use base64::Engine;
use esker_voxel::map::*;
use flate2::write::{GzEncoder, ZlibEncoder};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::json;

use crate::fixtures::*;

const IDS: [u32; 6] = [1, 0, 0x8000_0002, 0, 0x7000_03e8, 0];

fn solids() -> Cells {
    Cells::from([([0, 0, 0], 1), ([2, 0, 0], 2), ([1, 0, 1], 1000)])
}

pub fn compress(ids: &[u32], compression: &str) -> Vec<u8> {
    let raw: Vec<u8> = ids.iter().flat_map(|id| id.to_le_bytes()).collect();
    let mut packed = Vec::new();
    match compression {
        "zlib" => ZlibEncoder::new(&mut packed, Default::default()).write_all(&raw).unwrap(),
        "gzip" => GzEncoder::new(&mut packed, Default::default()).write_all(&raw).unwrap(),
        "zstd" => packed = compress_to_vec(raw.as_slice(), CompressionLevel::Fastest),
        _ => packed = raw,
    }
    packed
}

pub fn base64_layer(bytes: &[u8], compression: &str) -> String {
    let text = base64::prelude::BASE64_STANDARD.encode(bytes);
    let (start, end) = text.split_at(5);
    format!(
        "<layer name=\"Floor\" width=\"3\" height=\"2\"><data encoding=\"base64\" compression=\"{compression}\">\n {start}\r\n{end}\n </data></layer>"
    )
}

#[test]
fn every_encoding_gives_the_same_voxels_and_flips_are_ignored() {
    let csv = IDS.map(|id| id.to_string()).join(",");
    let listed = IDS.map(|id| if id == 0 { "<tile/>".to_owned() } else { format!("<tile gid=\"{id}\"/>") }).concat();
    let mut files = vec![
        tmx(&layer(&[], &csv)),
        tmx(&layer(&[], &IDS.map(|id| id.cast_signed().to_string()).join(", "))),
        tmx(&format!(r#"<layer width="3" height="2"><data>{listed}</data></layer>"#)),
        tmj(json!([{"type": "tilelayer", "width": 3, "height": 2, "data": IDS}]), json!([])),
    ];
    for compression in ["", "zlib", "gzip", "zstd"] {
        let bytes = compress(&IDS, compression);
        let data = base64::prelude::BASE64_STANDARD.encode(&bytes);
        files.push(tmx(&base64_layer(&bytes, compression)));
        let layer = json!({"type": "tilelayer", "width": 3, "height": 2, "encoding": "base64", "compression": compression, "data": data});
        files.push(tmj(json!([layer]), json!([])).replace('/', "\\/"));
    }
    for file in files {
        assert_eq!(cells(&read(&file)), solids(), "{file}");
    }
}

#[test]
fn a_compressed_layer_larger_than_any_buffer_keeps_its_cells_in_place() {
    let ids: Vec<u32> = (0..300 * 300).map(|cell| cell * 7919 % 251).collect();
    let expected: Cells = (0..)
        .zip(&ids)
        .filter(|(_, id)| **id != 0)
        .map(|(cell, &id)| ([cell % 300, 0, cell / 300], id as u16))
        .collect();
    for compression in ["zlib", "zstd"] {
        let layer = base64_layer(&compress(&ids, compression), compression)
            .replace(r#""3" height="2""#, r#""300" height="300""#);
        assert!(cells(&read(tmx(&layer))) == expected, "{compression}");
    }
}

#[test]
fn an_infinite_map_places_its_pieces_and_may_have_empty_layers() {
    let xml = tmx(r#"<layer width="9" height="9"><data encoding="csv">
        <chunk x="-33" y="-1" width="2" height="1">1,2</chunk><chunk x="64" y="0" width="1" height="2">0,3</chunk>
        </data></layer><layer width="9" height="9"><data encoding="csv"/></layer>"#);
    let pieces = json!([{"x": -33, "y": -1, "width": 2, "height": 1, "data": [1, 2]}, {"x": 64, "y": 0, "width": 1, "height": 2, "data": [0, 3]}]);
    let json = tmj(json!([{"type": "tilelayer", "chunks": pieces}, {"type": "tilelayer", "chunks": []}]), json!([]));
    for file in [xml.replace("<map ", "<map infinite=\"1\" "), json] {
        assert_eq!(cells(&read(file)), Cells::from([([-33, 0, -1], 1), ([-32, 0, -1], 2), ([64, 0, 1], 3)]));
    }
}

#[test]
fn elevation_and_height_come_from_the_layer_or_its_nearest_group() {
    let file = tmx(&format!(
        "<group>{}{}<group>{}{}</group></group>{}",
        layer(&[], "1,0,0,0,0,0"),
        tmx_properties(&[("elevation", "-1"), ("height", "2")]),
        layer(&[("elevation", "31")], "0,2,0,0,0,0"),
        layer(&[("height", "0")], "9,9,9,9,9,9"),
        layer(&[], "0,0,3,0,0,0"),
    ));
    let expected = [([0, -1, 0], 1), ([0, 0, 0], 1), ([1, 31, 0], 2), ([1, 32, 0], 2), ([2, 0, 0], 3)];
    assert_eq!(cells(&read(file)), Cells::from(expected));
}

#[test]
fn hidden_and_uncollidable_layers_groups_and_tiles_are_left_out() {
    let (ghost, full) = (tmx_properties(&[("collidable", "false")]), "1,1,1,1,1,1");
    let xml = tmx(&[
        format!(r#"<tileset firstgid="1"/><tileset firstgid="5"><tile id="1">{ghost}</tile></tileset>"#),
        layer(&[("collidable", "false")], full),
        format!("<group>{ghost}{}</group>", layer(&[("collidable", "true")], full)),
        format!("<group visible=\"0\">{}</group>", layer(&[], full)),
        layer(&[], full).replace("<layer ", "<layer visible=\"0\" "),
        layer(&[], "2,0,0,0,0,0"),
        layer(&[], "6,6,0,0,0,0"),
    ]
    .concat());
    let ghost = json!([{"name": "collidable", "type": "bool", "value": false}]);
    let row = |data| json!({"type": "tilelayer", "width": 2, "height": 1, "data": data});
    let layers = json!([
        {"type": "group", "properties": ghost, "layers": [row([1, 1])]},
        {"type": "group", "visible": false, "layers": [row([1, 1])]},
        row([2, 6]),
    ]);
    let json =
        tmj(layers.clone(), json!([{"firstgid": 1}, {"firstgid": 5, "tiles": [{"id": 1, "properties": ghost}]}]));
    let old_json =
        tmj(layers, json!([{"firstgid": 5, "tiles": {"0": {}}, "tileproperties": {"1": {"collidable": false}}}]));
    for file in [xml, json, old_json] {
        assert_eq!(cells(&read(file)), Cells::from([([0, 0, 0], 2)]));
    }
}

#[test]
fn hexagonal_and_staggered_maps_load_by_column_and_row_with_a_warning() {
    for (orientation, warnings) in [("hexagonal", 1), ("staggered", 1), ("isometric", 0), ("oblique", 0)] {
        let map = read(tmx(&layer(&[], "1,0,2,0,1000,0")).replace("orthogonal", orientation));
        assert_eq!((cells(&map), map.warnings().len()), (solids(), warnings));
    }
}

#[test]
fn tile_ids_past_the_last_material_stay_solid_with_a_warning() {
    let map = read(tmx(&layer(&[], "65535,65536,0,0,0,0")));
    assert_eq!((cells(&map), map.warnings().len()), (Cells::from([([0, 0, 0], 65535), ([1, 0, 0], 1)]), 1));
}

#[test]
fn external_tilesets_apply_in_either_format_and_a_missing_one_is_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::create_dir(at("sets")).unwrap();
    fs::write(
        at("sets/a.tsx"),
        format!(r#"<tileset><tile id="0">{}</tile></tileset>"#, tmx_properties(&[("collidable", "false")])),
    )
    .unwrap();
    fs::write(at("b.tsj"), r#"{"tiles": [{"id": 0, "properties": [{"name": "collidable", "value": false}]}]}"#)
        .unwrap();
    let sets = r#"<tileset firstgid="1" source="sets\a.tsx"/><tileset firstgid="2" source="b.tsj"/><tileset firstgid="3" source="gone.tsx"/>"#;
    fs::write(at("map.tmx"), tmx(&(sets.to_owned() + &layer(&[], "1,2,3,0,0,0")))).unwrap();

    let map = MapData::from_file(at("map.tmx"), &MapLimits::default()).unwrap();
    assert_eq!(cells(&map), Cells::from([([2, 0, 0], 3)]));
    assert_eq!(map.files(), ["map.tmx", "sets/a.tsx", "b.tsj", "gone.tsx"].map(at));
    assert!(matches!(map.warnings(), [only] if only.contains("gone.tsx")));

    fs::write(at("b.tsj"), r#"{"tiles": ["#).unwrap();
    assert_eq!(MapData::from_file(at("map.tmx"), &MapLimits::default()).unwrap_err().file(), at("b.tsj"));
}

#[test]
fn a_map_in_memory_opens_no_file() {
    let mut tileset = tempfile::NamedTempFile::new().unwrap();
    write!(tileset, "<damaged").unwrap();
    let map = read(tmx(&format!(r#"<tileset firstgid="1" source="{}"/>"#, tileset.path().display())));
    assert_eq!((map.warnings().len(), map.files().len()), (1, 0));
}

#[test]
fn what_text_editors_do_to_a_file_does_not_change_the_map() {
    let xml = tmx(&layer(&[], "\n1,0,2,\n0,1000,0\n").replace("Floor", "Sol pavé"));
    let json = tmj(json!([{"name": "Sol pavé", "type": "tilelayer", "width": 3, "height": 2, "data": IDS}]), json!([]));
    let rewritten = [
        format!("<?xml version=\"1.0\"?>\n<!DOCTYPE map SYSTEM \"map.dtd\">\n<!-- note -->{xml}"),
        xml.replace(",\n", ",&#13;\n<!-- second row -->"),
        xml.replace("1,0,2,", "<![CDATA[1,0,2,]]>").replace('"', "'"),
    ];
    for text in [xml, json].into_iter().chain(rewritten) {
        let marked = format!("\u{feff}{text}");
        let forms = [
            marked.replace('\n', "\r\n").into_bytes(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            text.chars().map(|latin1| latin1 as u8).collect(),
        ];
        for bytes in forms {
            assert_eq!(cells(&read(bytes)), solids(), "{text}");
        }
    }
}

#[test]
fn text_that_is_not_valid_is_named_as_the_cause() {
    let text = format!("\n\n{}", tmx(&layer(&[], "1,0,2,0,1000,0").replace("Floor", "Sol pavé")));
    assert_eq!(read(&text).warnings(), [""; 0]);
    let line = 1 + text[..text.find('é').unwrap()].matches('\n').count();
    let map = read(Vec::from_iter(text.chars().map(|latin1| latin1 as u8)));
    assert!(matches!(map.warnings(), [only] if only.contains(&format!("line {line} of the map is not valid UTF-8"))));
    let unmarked = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    assert!(refusal(unmarked).to_string().contains("UTF-16 with no byte-order mark"));
}
