//! The `run` command.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::command::*;

#[test]
fn bad_usage_exits_with_2() {
    let usages = [
        "fly",
        "inspect",
        "run --ticks -1",
        "run --threads 0",
        "run --watch",
        "run --spread 5",
        "run --save-every 5",
        "run --offset nan",
        "run --offset 1e30",
        "run --offset 0.5",
        "run --map a --players 2",
        "run --voxel-size 0",
        "run --voxel-size 0.1 --players 2",
        "run --blasts -1",
        "run --terrain moon",
        "run --terrain lakes --map a",
        "run --terrain lakes --players 2",
    ];
    for usage in usages {
        let outcome = Folder::new().run(usage);
        assert_eq!((outcome.status, outcome.stdout.as_str()), (2, ""), "{usage}");
    }
}

#[test]
fn bodies_dropped_on_a_map_come_to_rest_on_it_and_its_actors_are_not_counted() {
    let json = Folder::with_map(&block([60, 2, 60])).json("run --map map.tmx --bodies 30 --ticks 500");
    let expected = json!({"ticks": 500, "tick": 500, "voxels": 7200, "chunks": 4, "bodies": 30, "resting": 30, "buried": 0, "rebuilds": 0, "audit_faults": 0});
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&json[key], value, "{key}");
    }
    assert!((2200..2500).contains(&json["centroid_mm"][1].as_i64().unwrap()), "{json}");
}

#[test]
fn tick_times_are_in_order_and_the_summary_is_text() {
    let json: Value = serde_json::from_str(&Folder::new().run("run --ticks 20 --json").stdout).unwrap();
    assert!(["median", "p99", "max"].map(|key| json["tick_ms"][key].as_f64().unwrap()).is_sorted());
    assert!(Folder::new().run("run --ticks 0").stdout.contains("in 25 chunks"));
}

#[test]
fn edits_dig_and_build_about_equally() {
    let json = Folder::with_map(&block([60, 8, 60])).json("run --map map.tmx --bodies 0 --edits 10 --ticks 100");
    assert!(json["voxels"].as_u64().unwrap().abs_diff(60 * 8 * 60) < 150, "{json}");
    assert!(json["rebuilds"].as_u64().unwrap() >= 100, "{json}");
}

#[test]
fn a_seed_repeats_at_any_thread_count_and_another_differs() {
    for scene in ["--bodies 40 --edits 4 --ticks 300", "--players 2 --spread 5000 --bodies 10 --edits 1 --ticks 60"] {
        let run = |rest: &str| Folder::new().json(&format!("run {scene} {rest}"));
        let first = run("--seed 7 --threads 1");
        assert_eq!(run("--seed 7 --threads 3"), first);
        assert_ne!(run("--seed 8 --threads 1"), first);
    }
}

#[test]
fn an_offset_moves_the_whole_scene_and_changes_nothing_else() {
    let folder = Folder::with_map(&block([60, 2, 60]));
    for scene in ["--map map.tmx --bodies 20 --edits 1 --ticks 300", "--players 1 --bodies 0 --ticks 120"] {
        let run = |offset: &str| folder.run(&format!("run {scene} --offset {offset} --json")).stdout;
        // The millimetres at 1e15 m fit 64 bits, so `Value` holds them exactly.
        let place = |stdout: String| {
            let json: Value = serde_json::from_str(&stdout).unwrap();
            let at = json["players_mm"].get(0).unwrap_or(&json["centroid_mm"]);
            [0, 1, 2].map(|axis| at[axis].as_i64().unwrap())
        };
        let home = place(run("0"));
        for (offset, metres, slack) in
            [("1e15", 1_000_000_000_000_000, 1), ("-1e15", -1_000_000_000_000_000, 1), ("1001", 1001, 100)]
        {
            let [x, y, z] = place(run(offset));
            let moved = [x - metres * 1000, y, z];
            assert!(
                (0..3).all(|axis| moved[axis].abs_diff(home[axis]) <= slack),
                "{scene} at {offset}: {moved:?}, not {home:?}"
            );
        }
    }
}

#[test]
fn players_far_apart_walk_on_the_terrain_in_islands_of_their_own_and_dig() {
    let json = Folder::new().json("run --players 2 --spread 1e6 --bodies 0 --ticks 300");
    assert_eq!((&json["islands"], &json["audit_faults"]), (&json!(2), &json!(0)));
    for (start, at) in [0.0, 1e6].into_iter().zip(json["players_mm"].as_array().unwrap()) {
        let [x, y, z] = [0, 1, 2].map(|axis| at[axis].as_f64().unwrap() / 1000.0);
        assert!((15.0..32.0).contains(&(x - start).hypot(z)) && (0.0..34.0).contains(&y), "{json}");
    }
    assert!(json["rebuilds"].as_u64().unwrap() >= 10, "{json}");
}

#[test]
fn bodies_with_no_ground_to_fall_on_are_bad_input() {
    let folder = Folder::with_map(EMPTY_MAP);
    let outcome = folder.run("run --map map.tmx --bodies 5");
    assert!(outcome.status == 1 && outcome.stderr.contains("no solid ground"), "{}", outcome.stderr);
    assert_eq!(folder.json("run --map map.tmx --edits 3 --ticks 5")["bodies"], 0);
}

#[test]
fn a_save_resumes_with_its_tick_bodies_and_edits_and_refuses_another_map() {
    let folder = Folder::with_map(&block([20, 4, 20]));
    let run = |ticks: u32, save: &str| {
        folder.json(&format!("run --map map.tmx --bodies 9 --edits 2 --ticks {ticks} --save {save} --save-every 7"))
    };
    let first = run(30, "split");
    let idle = run(0, "split");
    assert_eq!((&idle["tick"], &idle["voxel_hash"]), (&json!(30), &first["voxel_hash"]));
    let (resumed, whole) = (run(20, "split"), run(50, "whole"));
    assert_eq!(
        [&resumed["ticks"], &resumed["tick"], &resumed["bodies"], &resumed["voxel_hash"]],
        [&json!(20), &json!(50), &json!(9), &whole["voxel_hash"]]
    );
    assert_ne!(resumed["voxel_hash"], first["voxel_hash"]);

    let outcome = folder.run("run --save split");
    assert!(outcome.status == 1 && outcome.stderr.contains("map"), "{}", outcome.stderr);
    assert_eq!(run(0, "split")["tick"], 50);
}

#[cfg(unix)]
#[test]
fn ctrl_c_saves_and_reports_though_a_second_signal_comes_with_it() {
    let folder = Folder::with_map(&block([8, 1, 8]));
    let mut command = folder.command("run --map map.tmx --watch --bodies 3 --edits 1 --save world --json");
    let mut running = Running(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    let mut log = BufReader::new(running.0.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("watching")));
    let interrupt = format!("kill -INT {0}; kill -TERM {0}", running.0.id());
    assert!(std::process::Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());

    let report: Value = serde_json::from_reader(running.0.stdout.take().unwrap()).unwrap();
    assert!(running.0.wait().unwrap().success());
    let resumed = folder.json("run --map map.tmx --ticks 0 --save world");
    assert_eq!(
        [&resumed["tick"], &resumed["voxel_hash"], &resumed["bodies"]],
        [&report["tick"], &report["voxel_hash"], &json!(3)]
    );
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn watching_survives_a_bad_save_and_loads_the_next_good_one() {
    let folder = Folder::with_map(&block([8, 1, 8]));
    let mut running = Running(
        folder.command("run --map map.tmx --watch --bodies 3 --ticks 7200").stderr(Stdio::piped()).spawn().unwrap(),
    );
    let mut log = BufReader::new(running.0.stderr.take().unwrap()).lines();
    let mut await_line = |words: &str| assert!(log.any(|line| line.unwrap().contains(words)), "no line says {words}");
    await_line("watching");
    std::fs::write(folder.path("map.tmx"), "<map").unwrap();
    await_line("warning: cannot load the map: map.tmx");
    std::fs::write(folder.path("map.tmx"), block([70, 1, 8])).unwrap();
    await_line("reloaded the map map.tmx: 3 chunks");
}

#[test]
fn blasts_fell_trees_and_repeat_at_any_thread_count() {
    let run = |flags: &str| Folder::new().json(&format!("run --terrain lakes --bodies 5 --ticks 40 {flags}"));
    let (calm, blasted) = (run(""), run("--blasts 40 --threads 1"));
    assert_eq!(blasted, run("--blasts 40 --threads 3"));
    assert!(blasted["voxels"].as_u64() < calm["voxels"].as_u64() && blasted["volumes"].as_u64() > Some(0), "{blasted}");
}

#[test]
fn a_map_at_another_voxel_size_is_one_volume_that_bears_bodies_and_is_saved() {
    let folder = Folder::with_map(&block([80, 8, 80]));
    let run =
        |flags: &str| folder.json(&format!("run --map map.tmx --voxel-size 0.25 --bodies 5 --save world {flags}"));
    let first = run("--ticks 300");
    let counts = ["voxels", "volumes", "volume_voxels", "resting"].map(|key| first[key].as_u64().unwrap());
    assert_eq!(counts, [0, 1, 51_200, 5]);
    assert!((2200..2500).contains(&first["centroid_mm"][1].as_i64().unwrap()), "{first}");
    let second = run("--ticks 4 --blasts 2 --edits 3 --png level.png");
    assert!(second["volumes"] == 1 && second["volume_voxels"].as_u64() < Some(51_000), "{second}");
}
