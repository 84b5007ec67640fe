//! Members of etcd as processes on loopback, and a look at which of them leads.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::game::*;

/// Dropping it kills the process.
pub struct Process(pub Child);

impl Process {
    pub fn signal(&self, name: &str) {
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.0.id())]).status().unwrap().success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub struct Etcd {
    /// Each with the port of its metrics.
    pub members: Vec<(Process, u16)>,
    pub urls: String,
}

impl Etcd {
    /// Waits until it has a leader.
    pub fn start(folder: &Path, count: usize, scheme: &str, flags: &[String]) -> Self {
        let listeners = Vec::from_iter((0..3 * count).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()));
        let ports = Vec::from_iter(listeners.into_iter().map(|listener| listener.local_addr().unwrap().port()));
        let url = |scheme: &str, index: usize| format!("{scheme}://127.0.0.1:{}", ports[index]);
        let peers = Vec::from_iter((0..count).map(|n| format!("m{n}={}", url("http", 3 * n + 1)))).join(",");
        let member = |n: usize| {
            let (client, peer) = (url(scheme, 3 * n), url("http", 3 * n + 1));
            let mut command = Command::new("etcd");
            command.args([
                "--name",
                &format!("m{n}"),
                "--initial-cluster",
                &peers,
                "--listen-metrics-urls",
                &url("http", 3 * n + 2),
            ]);
            command.args(["--listen-client-urls", &client, "--advertise-client-urls", &client]);
            command.args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer]);
            command.arg("--data-dir").arg(folder.join(format!("etcd{n}"))).args(flags).stderr(Stdio::null());
            (Process(command.spawn().expect("etcd must be installed")), ports[3 * n + 2])
        };
        let etcd = Self {
            members: (0..count).map(member).collect(),
            urls: Vec::from_iter((0..count).map(|n| url(scheme, 3 * n))).join(","),
        };
        let start = Instant::now();
        while etcd.leader().is_none() {
            assert!(start.elapsed() < Duration::from_secs(60), "etcd has elected no leader");
            std::thread::sleep(Duration::from_millis(100));
        }
        etcd
    }

    pub fn leader(&self) -> Option<usize> {
        let metrics = |port: u16| {
            let (mut stream, mut text) = (TcpStream::connect(("127.0.0.1", port))?, String::new());
            stream.set_read_timeout(Some(Duration::from_secs(2)))?;
            stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
            stream.read_to_string(&mut text).map(|_| text)
        };
        self.members
            .iter()
            .position(|(_, port)| metrics(*port).is_ok_and(|text| text.contains("\netcd_server_is_leader 1")))
    }
}
