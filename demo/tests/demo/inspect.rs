//! The `inspect` command.

use serde_json::json;

use crate::command::*;

#[test]
fn json_has_the_maps_figures_and_its_text_as_text() {
    let json = Folder::with_map(&block([40, 3, 2])).json("inspect map.tmx");
    let expected = json!({"voxels": 240, "chunks": 2, "min": [0, 0, 0], "max": [39, 2, 1], "centroid": [20.0, 1.5, 1.0], "players": 1, "npcs": 1});
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&json[key], value, "{key}");
    }
    assert_eq!(
        json["spawns"][1],
        json!({"role": "npc", "cell": [1, 3, 0], "enemy_type": "orc\n\"chief\"", "respawn": false})
    );
}

#[test]
fn the_summary_gives_size_voxels_chunks_materials_spawns_and_warnings() {
    let Outcome { status, stdout, .. } = Folder::with_map(&block([40, 3, 2])).run("inspect map.tmx");
    assert_eq!(status, 0);
    for part in [
        "40 x 3 x 2 m",
        "Voxels     240",
        "Chunks     2",
        "Materials  1",
        "player at [0, 3, 0]",
        r#"type "orc\n\"chief\"""#,
        "Warnings   0",
    ] {
        assert!(stdout.contains(part), "{part} is not in {stdout}");
    }
}

#[test]
fn an_empty_map_has_no_bounds_and_still_has_a_picture() {
    let folder = Folder::with_map(EMPTY_MAP);
    let json = folder.json("inspect map.tmx --png map.png");
    assert_eq!((&json["voxels"], &json["min"], &json["centroid"]), (&json!(0), &json!(null), &json!(null)));
    assert!(json["warnings"][0].as_str().unwrap().contains("gone.tsx"));
    assert!(folder.png_size("map.png").0 > 500);
}

#[test]
fn bad_input_exits_with_1_and_names_the_file_and_the_cause_once() {
    let folder = Folder::with_map(&block([2, 1, 1]).replace("1,1", "1"));
    for command in ["inspect", "run --map", "run --watch --map"] {
        for (file, cause) in
            [("map.tmx", "map.tmx: line 2, layer \"Floor\": the tile data holds 1"), ("gone.vox", "gone.vox: ")]
        {
            let Outcome { status, stdout, stderr } = folder.run(&format!("{command} {file} --json"));
            assert_eq!((status, stdout.as_str(), stderr.lines().count()), (1, "", 1), "{stderr}");
            assert!(stderr.contains(cause), "{stderr}");
        }
    }
}

#[test]
fn a_picture_never_replaces_the_map_and_needs_its_folder() {
    let folder = Folder::with_map(EMPTY_MAP);
    for (png, cause) in [("./map.tmx", "it is the map"), ("nowhere/map.png", "its folder does not exist")] {
        let outcome = folder.run(&format!("inspect map.tmx --png {png}"));
        assert!(outcome.status == 1 && outcome.stderr.contains(cause), "{}", outcome.stderr);
    }
    assert_eq!(std::fs::read_to_string(folder.path("map.tmx")).unwrap(), EMPTY_MAP);
}
