//! `serve` and `bots`, as processes on loopback.

use crate::command::Folder;

#[test]
fn bad_flags_are_bad_usage() {
    for flags in
        ["bots --loss 5", "bots --seconds nan", "bots --count 0", "serve --listen here", "view --join a --seed 1"]
    {
        assert_eq!(Folder::new().run(flags).status, 2, "{flags}");
    }
}

#[cfg(not(feature = "net"))]
#[test]
fn a_build_without_networking_says_how_to_get_it() {
    for command in ["serve", "bots", "view --join a"] {
        let outcome = Folder::new().run(command);
        assert!(outcome.status == 1 && outcome.stderr.contains("--features"), "{}", outcome.stderr);
    }
}

#[cfg(all(feature = "net", unix))]
pub mod served {
    use std::os::unix::fs::PermissionsExt;
    use std::process::{Child, Command, Stdio};
    use std::time::{Duration, Instant};

    use serde_json::Value;

    use crate::command::{Folder, block};

    pub struct Served(Option<Child>);

    impl Served {
        pub fn start(folder: &Folder, flags: &str) -> Self {
            _ = std::fs::remove_file(folder.path("esker.invite"));
            let child =
                folder.command(&format!("serve --json {flags}")).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
            let (served, start) = (Self(Some(child.unwrap())), Instant::now());
            while !folder.path("esker.invite").exists() {
                assert!(start.elapsed() < Duration::from_secs(60), "no invitation was written");
                std::thread::sleep(Duration::from_millis(10));
            }
            served
        }

        pub fn stop(mut self, signal: &str) -> Value {
            let child = self.0.take().unwrap();
            assert!(
                Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap().success()
            );
            let output = child.wait_with_output().unwrap();
            assert_eq!(output.status.code(), Some(0));
            serde_json::from_slice(&output.stdout).unwrap()
        }
    }

    impl Drop for Served {
        fn drop(&mut self) {
            self.0.iter_mut().for_each(|child| _ = child.kill().and_then(|()| child.wait()));
        }
    }

    pub fn assert_played(report: &Value, count: u64) {
        let figure = |name: &str| report[name].as_f64().unwrap();
        assert_eq!([figure("joined"), figure("dropped"), figure("chunks_wrong")], [count as f64, 0.0, 0.0], "{report}");
        assert!(figure("edits_confirmed") > 0.0 && figure("chunks_checked") > 20.0, "{report}");
        assert!((1.0..520.0).contains(&figure("kbit_per_client")) && figure("corrected_share") < 0.5, "{report}");
    }

    #[test]
    fn bots_on_a_bad_link_end_with_the_servers_endless_terrain() {
        let folder = Folder::new();
        let server = Served::start(&folder, "--bodies 10 --seed 2");
        assert_eq!(std::fs::metadata(folder.path("esker.invite")).unwrap().permissions().mode() & 0o077, 0);
        assert_played(&folder.json("bots --count 3 --seconds 4 --spread 1e9 --latency-ms 30 --loss 0.05"), 3);
        let summary = server.stop("INT");
        assert_eq!((&summary["bodies"], &summary["audit_faults"]), (&10.into(), &0.into()));
    }

    #[test]
    fn what_bots_dig_in_a_map_is_saved_and_a_wrong_password_is_refused() {
        let folder = Folder::with_map(&block([60, 3, 60]).replace(r#"x="8" y="8""#, r#"x="488" y="488""#));
        let server = Served::start(&folder, "--map map.tmx --bodies 0 --save world");
        assert_played(&folder.json("bots --count 2 --seconds 3"), 2);

        let wrong = std::fs::read_to_string(folder.path("esker.invite")).unwrap().replace('\n', "0\r\n");
        let wide = Vec::from_iter(format!("\u{feff}{wrong}").encode_utf16().flat_map(u16::to_le_bytes));
        std::fs::write(folder.path("wrong"), wide).unwrap();
        let refused = folder.run("bots --invite wrong --json");
        assert!(refused.status == 1 && refused.stdout.contains(r#""joined":0"#), "{}", refused.stdout);
        assert!(
            refused.stderr.contains("the login was refused: the invitation is not this server's"),
            "{}",
            refused.stderr
        );

        let first = server.stop("TERM");
        let second = Served::start(&folder, "--map map.tmx --save world").stop("TERM");
        assert!(first["voxels"].as_u64().unwrap() < 60 * 3 * 60 && second["tick"].as_u64() >= first["tick"].as_u64());
        assert_eq!((&second["voxel_hash"], &second["players_mm"]), (&first["voxel_hash"], &Value::Array(Vec::new())));
    }

    #[test]
    fn a_file_that_is_no_invitation_is_neither_read_nor_replaced() {
        let folder = Folder::with_map(&block([2, 1, 2]));
        for (command, cause) in [
            ("serve --map map.tmx --invite map.tmx", "is not an invitation"),
            ("serve --map map.tmx --invite no/where", "its folder does not exist"),
            ("bots --invite map.tmx", "does not start with"),
            ("bots", "cannot read esker.invite"),
        ] {
            let outcome = folder.run(command);
            assert!(outcome.status == 1 && outcome.stderr.contains(cause), "{command}: {}", outcome.stderr);
        }
        assert_eq!(std::fs::read_to_string(folder.path("map.tmx")).unwrap(), block([2, 1, 2]));
    }
}
