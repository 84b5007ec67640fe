//! The players and NPCs of Tiled maps.

use std::fs;

use esker_voxel::map::*;
use esker_voxel::{ChunkCoord, ChunkSource, ShiftedSource, VoxelPos};
use serde_json::json;

use crate::fixtures::*;

fn with_objects(objects: &str) -> String {
    tmx(&format!("{}<objectgroup>{objects}</objectgroup>", layer(&[], "1,1,1,1,1,1")))
}

fn kinds(map: &MapData) -> Vec<SpawnKind> {
    map.spawns().iter().map(|spawn| spawn.kind.clone()).collect()
}

fn npc(enemy_type: Option<&str>, respawn: bool) -> SpawnKind {
    SpawnKind::Npc { enemy_type: enemy_type.map(str::to_owned), respawn }
}

#[test]
fn the_last_part_of_a_class_type_or_property_type_marks_a_spawn_in_any_case() {
    let map = read(with_objects(
        r#"<object class="game::PLAYERSPAWN"/><object type="spawnpoint"/>
        <object><properties><property name="p" type="class" propertytype="a::b::SpawnPoint"/></properties></object>
        <object name="PlayerSpawn"/><object class="OtherSpawnPoint"/><object class="SpawnPoint::Other"/>
        <object><properties><property name="SpawnPoint" type="string" propertytype="SpawnPoint" value="x"/></properties></object>"#,
    ));
    assert_eq!(kinds(&map), [SpawnKind::Player, npc(None, false), npc(None, false)]);
}

#[test]
fn an_npcs_type_and_respawn_come_from_the_object_or_its_class_property() {
    let (numbered, named) =
        (tmx_properties(&[("enemy_type", "7"), ("respawn", "true")]), tmx_properties(&[("enemy_type", "orc")]));
    let xml = with_objects(&format!(
        r#"<object><properties><property name="p" type="class" propertytype="SpawnPoint">{numbered}</property></properties></object>
        <object class="SpawnPoint">{named}</object>"#
    ));
    let objects = json!([
        {"type": "", "properties": [{"name": "p", "type": "class", "propertytype": "SpawnPoint", "value": {"enemy_type": 7, "respawn": true}}]},
        {"type": "SpawnPoint", "properties": {"enemy_type": "orc"}},
    ]);
    for file in [xml, tmj(json!([{"type": "objectgroup", "objects": objects}]), json!([]))] {
        assert_eq!(kinds(&read(file)), [npc(Some("7"), true), npc(Some("orc"), false)]);
    }
}

#[test]
fn a_spawn_stands_on_the_highest_voxel_of_its_cell_or_warns_that_there_is_none() {
    let objects = r#"<objectgroup><object class="PlayerSpawn" x="40" y="24"/><object class="SpawnPoint" x="-1" y="0"/></objectgroup>"#;
    let map = read(tmx(&[
        objects,
        &layer(&[("elevation", "30"), ("height", "5")], "0,0,0,0,0,1"),
        &layer(&[], "1,1,1,1,1,1"),
    ]
    .concat()));
    assert_eq!([map.spawns()[0].cell, map.spawns()[1].cell], [VoxelPos::new(2, 35, 1), VoxelPos::new(-1, 1, 0)]);
    assert!(matches!(map.warnings(), [only] if only.contains("no ground")));
}

#[test]
fn an_objects_cell_follows_its_shape_and_the_maps_orientation() {
    let cases = [
        (r#""orthogonal""#, r#"x="33" y="17""#, [1, 1]),
        (r#""orthogonal""#, r#"x="0" y="0" width="96" height="48""#, [1, 1]),
        (r#""orthogonal""#, r#"x="32" y="0" width="16" height="16" rotation="90""#, [0, 0]),
        (r#""orthogonal""#, r#"gid="1" x="32" y="32" width="32" height="48""#, [1, 1]),
        (r#""orthogonal""#, r#"gid="9" x="32" y="32" width="32" height="16""#, [1, 2]),
        (r#""orthogonal""#, r#"gid="0" x="32" y="32" width="32" height="16""#, [1, 2]),
        (r#""staggered" staggeraxis="y" staggerindex="odd""#, r#"x="3216" y="8""#, [100, 0]),
        (r#""hexagonal" staggeraxis="y" staggerindex="odd" hexsidelength="7""#, r#"x="48" y="1107""#, [1, 100]),
        (r#""hexagonal" staggeraxis="x" staggerindex="odd" hexsidelength="15""#, r#"x="2315" y="24""#, [100, 1]),
        (r#""isometric""#, r#"x="33" y="17""#, [2, 1]),
        (r#""isometric""#, r#"gid="1" x="48" y="32" width="32" height="16""#, [2, 1]),
        (r#""staggered" staggeraxis="y" staggerindex="odd""#, r#"x="66" y="16""#, [1, 1]),
        (r#""staggered" staggeraxis="y" staggerindex="even""#, r#"x="66" y="9""#, [1, 0]),
        (r#""hexagonal" staggeraxis="x" staggerindex="odd" hexsidelength="16""#, r#"x="40" y="33""#, [1, 1]),
    ];
    for (orientation, place, expected) in cases {
        let body = format!(
            r#"<tileset firstgid="1"/><tileset firstgid="9" objectalignment="topleft"/><objectgroup><object class="PlayerSpawn" {place}/></objectgroup>"#
        );
        let map = read(tmx(&body).replace(r#""orthogonal""#, orientation).replace("tilewidth=\"16", "tilewidth=\"32"));
        let cell = map.spawns()[0].cell;
        assert_eq!([cell.x, cell.z], expected, "{orientation} {place}");
    }
}

#[test]
fn an_object_inherits_from_its_template_and_its_tile_and_overrides_both() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let orc = tmx_properties(&[("enemy_type", "orc"), ("respawn", "true")]);
    fs::create_dir(at("kit")).unwrap();
    fs::write(at("kit/set.tsx"), format!(r#"<tileset><tile id="2" type="SpawnPoint">{orc}</tile></tileset>"#)).unwrap();
    fs::write(at("kit/orc.tx"), r#"<template><tileset firstgid="1" source="set.tsx"/><object gid="3"/></template>"#)
        .unwrap();
    fs::write(at("hero.tj"), r#"{"type": "template", "object": {"type": "PlayerSpawn"}}"#).unwrap();
    let objects = format!(
        r#"<object template="kit/orc.tx" y="16"/><object template="kit/orc.tx" y="16">{}</object>
        <object template="hero.tj"/><object template="hero.tj" class="Statue"/><object template="gone.tx"/>"#,
        tmx_properties(&[("enemy_type", "troll")]),
    );
    fs::write(at("map.tmx"), with_objects(&objects)).unwrap();

    let map = MapData::from_file(at("map.tmx"), &MapLimits::default()).unwrap();
    assert_eq!(kinds(&map), [npc(Some("orc"), true), npc(Some("troll"), true), SpawnKind::Player]);
    assert_eq!(map.files(), ["map.tmx", "kit/orc.tx", "kit/set.tsx", "hero.tj", "gone.tx"].map(at));
    assert!(matches!(map.warnings(), [only] if only.contains("gone.tx")));
}

#[test]
fn a_polygon_or_polyline_spawns_under_the_middle_of_its_points() {
    let xml = with_objects(
        r#"<object class="PlayerSpawn" x="8" y="8"><polygon points="0,0 64,0 64,32 60,32"/></object>
        <object class="SpawnPoint" x="40" y="8" rotation="90"><polyline points="0,0 32,64"/></object>"#,
    );
    let objects = json!([
        {"type": "PlayerSpawn", "x": 8, "y": 8, "polygon": [{"x": 0, "y": 0}, {"x": 64, "y": 0}, {"x": 60, "y": 32}]},
        {"type": "SpawnPoint", "x": 40, "y": 8, "rotation": 90, "polyline": [{"x": 0, "y": 0}, {"x": 32, "y": 64}]},
    ]);
    for file in [xml, tmj(json!([{"type": "objectgroup", "objects": objects}]), json!([]))] {
        assert_eq!(
            Vec::from_iter(read(file).spawns().iter().map(|spawn| [spawn.cell.x, spawn.cell.z])),
            [[2, 1], [0, 1]]
        );
    }
    assert!(refusal(with_objects(r#"<object><polygon points="0,0 4"/></object>"#)).to_string().contains("`points`"));
}

#[test]
fn classes_take_their_defaults_from_the_nearest_project() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let class =
        |name, uses: &[&str], members| json!({"type": "class", "name": name, "useAs": uses, "members": members});
    let project = json!({"propertyTypes": [
        class("Wall", &["layer"], json!([{"name": "height", "type": "int", "value": 3}, {"name": "elevation", "value": 9}])),
        class("Ghost", &["tile"], json!([{"name": "collidable", "type": "bool", "value": false}])),
        class("SpawnPoint", &["object", "property"], json!([{"name": "enemy_type", "value": "orc"}, {"name": "respawn", "value": true}])),
        class("Nest", &["object"], json!([{"name": "p", "type": "class", "propertyType": "SpawnPoint", "value": {"enemy_type": "bat"}}])),
        class("Den", &["layer"], json!([{"name": "p", "type": "class", "propertyType": "SpawnPoint", "value": {}}])),
    ]});
    let body = format!(
        r#"<tileset firstgid="1"><tile id="1" type="Ghost"/></tileset>{}<objectgroup><object type="SpawnPoint"/>
        <object type="SpawnPoint">{}</object><object type="Nest"/><object type="Den"/></objectgroup>"#,
        layer(&[("elevation", "1")], "1,2,0,0,0,0").replace("<layer ", r#"<layer class="Wall" "#),
        tmx_properties(&[("respawn", "false")]),
    );
    fs::create_dir(at("maps")).unwrap();
    fs::write(at("maps/map.tmx"), tmx(&body)).unwrap();
    let load = || MapData::from_file(at("maps/map.tmx"), &MapLimits::default());
    let without = load().unwrap();
    assert!(matches!(without.warnings(), [only] if only.contains("\"Wall\"")));

    fs::write(at("game.tiled-project"), project.to_string()).unwrap();
    let map = load().unwrap();
    assert_eq!(cells(&map), Cells::from([1, 2, 3].map(|y| ([0, y, 0], 1))));
    assert_eq!(kinds(&map), [npc(Some("orc"), true), npc(Some("orc"), false), npc(Some("bat"), true)]);
    assert!(map.warnings().is_empty() && map.files()[1].ends_with("game.tiled-project"));
    assert_eq!(map.former_hash(), without.content_hash());

    fs::write(at("game.tiled-project"), "{").unwrap();
    assert!(load().unwrap_err().to_string().contains("game.tiled-project"));
}

#[test]
fn a_corrected_map_still_answers_to_the_name_that_old_saves_have_for_it() {
    let spawn = |rest: &str| with_objects(&format!(r#"<object class="SpawnPoint" x="16" y="16" {rest}</object>"#));
    let named = spawn(&format!(">{}", tmx_properties(&[("enemy_type", "épée")])));
    for (file, as_it_was_read) in [
        (spawn(r#"><polygon points="0,0 40,0"/>"#).into_bytes(), spawn(">")),
        (spawn(r#"gid="0">"#).into_bytes(), spawn(r#"gid="1">"#)),
        (named.chars().map(|latin1| latin1 as u8).collect(), named.clone()),
    ] {
        let [map, old] = [read(file), read(as_it_was_read)].map(|map| map.translated(VoxelPos::new(5, 0, 0)).unwrap());
        assert_ne!(map.content_hash(), old.content_hash());
        assert_eq!(map.former_hash(), old.content_hash());
        let [map, old] = [map, old].map(|map| ShiftedSource::new(Box::new(map), ChunkCoord::new(1, 0, 0)));
        assert_eq!(map.former_identity(), old.identity());
    }
}
