//! `serve --etcd` and the `cluster` command.

use crate::command::Folder;

#[test]
fn half_a_cluster_is_bad_usage() {
    for flags in
        ["serve --etcd a", "serve --blobs b", "serve --node a", "serve --etcd a --blobs b --save c", "cluster status"]
    {
        assert_eq!(Folder::new().run(flags).status, 2, "{flags}");
    }
}

#[cfg(not(feature = "cluster"))]
#[test]
fn a_build_without_the_cluster_says_how_to_get_it() {
    for command in ["serve --etcd a --blobs b", "cluster status --etcd a"] {
        let outcome = Folder::new().run(command);
        assert!(outcome.status == 1 && outcome.stderr.contains("--features cluster"), "{}", outcome.stderr);
    }
}

#[cfg(all(feature = "cluster", unix))]
mod on_etcd {
    use std::time::{Duration, Instant};

    use serde_json::Value;

    use crate::command::{Folder, block};
    use crate::net::served::{Served, assert_played};

    /// The flags that name a cluster of the test's own.
    fn cluster(test: &str) -> String {
        let etcd = std::env::var("ESKER_ETCD").expect("ESKER_ETCD must be the URL of an etcd for tests");
        format!("--etcd {etcd} --blobs blobs --cluster {test}-{}", std::process::id())
    }

    /// Gives the status once each of these nodes, and no other, has so many players.
    fn wait_for(folder: &Folder, cluster: &str, players: &[(&str, u64)]) -> Value {
        let start = Instant::now();
        loop {
            let status = folder.json(&format!("cluster status {cluster}"));
            let nodes = status["nodes"].as_array().unwrap().iter();
            if nodes
                .map(|node| (node["name"].as_str().unwrap(), node["players"].as_u64().unwrap()))
                .eq(players.iter().copied())
            {
                return status;
            }
            assert!(start.elapsed() < Duration::from_secs(20), "{status}");
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    #[test]
    #[ignore = "needs etcd: .ci/cluster runs it"]
    fn bots_spread_over_the_nodes_and_outlast_a_kill_and_a_drain() {
        let (folder, cluster) = (Folder::new(), cluster("bots"));
        let [a, b, c] =
            ["a", "b", "c"].map(|name| Served::start(&folder, &format!("{cluster} --node {name} --bodies 0")));
        std::thread::scope(|scope| {
            let bots = scope.spawn(|| folder.json("bots --count 3 --seconds 25 --spread 1e6"));
            let status = wait_for(&folder, &cluster, &[("a", 1), ("b", 1), ("c", 1)]);
            assert!(
                status["regions"].as_u64() >= Some(12) && status["nodes"][0]["tick_ms"]["max"].as_f64() > Some(0.0),
                "{status}"
            );
            assert!(folder.run(&format!("cluster status {cluster}")).stdout.contains("3 nodes, 3 players"));
            // A node counts a player before that has reached its bot, and only then has the bot seen the node.
            std::thread::sleep(Duration::from_secs(3));
            drop(c);
            a.stop("TERM");
            wait_for(&folder, &cluster, &[("b", 3)]);
            let report = bots.join().unwrap();
            assert_played(&report, 3);
            assert_eq!(report["nodes_seen"], 3);
        });
        let refused = folder.run(&format!("serve {cluster} --seed 1"));
        assert!(
            refused.status == 1 && refused.stderr.contains("does not match the cluster: the cluster's world has"),
            "{}",
            refused.stderr
        );
        b.stop("INT");
        wait_for(&folder, &cluster, &[]);
    }

    #[test]
    #[ignore = "needs etcd: .ci/cluster runs it"]
    fn a_save_of_a_map_is_imported_dug_in_and_exported() {
        let (folder, cluster) =
            (Folder::with_map(&block([60, 3, 60]).replace(r#"x="8" y="8""#, r#"x="488" y="488""#)), cluster("save"));
        let transfer = |action: &str| folder.run(&format!("cluster {action} {cluster} --map map.tmx"));
        let summary = |save: &str| folder.json(&format!("run --map map.tmx --ticks 0 --save {save}"));
        folder.json("run --map map.tmx --bodies 20 --edits 2 --ticks 120 --save first");
        assert_eq!(
            [transfer("import first").status, transfer("export same").status, transfer("import first").status],
            [0, 0, 1]
        );
        for figure in ["tick", "voxel_hash", "bodies", "centroid_mm"] {
            assert_eq!(summary("first")[figure], summary("same")[figure], "{figure}");
        }

        let node = Served::start(&folder, &format!("{cluster} --map map.tmx"));
        assert_played(&folder.json("bots --count 2 --seconds 3"), 2);
        assert!(transfer("export dug").stderr.contains("is running: drain it first"));
        node.stop("TERM");
        assert!(transfer("export same").stderr.contains("has a save already") && transfer("export dug").status == 0);
        let (before, after) = (summary("first"), summary("dug"));
        assert!(after["voxels"].as_u64() < before["voxels"].as_u64() && after["bodies"] == 20, "{after}");
    }
}
