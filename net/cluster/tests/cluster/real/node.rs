//! A node as a process of its own: this test binary, run again. It writes each deed to a log before it does it.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use esker_net::socket::Udp;

use super::etcd::Process;
use crate::game::*;

pub const TICK: Duration = Duration::from_nanos(1_000_000_000 / 60);
/// Players start this far apart.
pub const SPACING: f64 = 1100.0;
/// No run starts more nodes than this.
const MOST_NODES: u64 = 64;

/// `ESKER_BLOBS` may name a place in S3 in place of the folder.
pub fn connect(folder: &Path, etcd: &str) -> Stores {
    let blobs = std::env::var("ESKER_BLOBS").unwrap_or(folder.join("blobs").display().to_string());
    let is_set = |name| std::env::var_os(name).is_some();
    assert!(!blobs.starts_with("s3:") || ["AWS_ENDPOINT", "AWS_ACCESS_KEY_ID"].into_iter().all(is_set));
    Stores::connect(&Endpoints::new(etcd, &blobs)).unwrap()
}

/// It drains when its standard input ends.
pub fn spawn(folder: &Path, etcd: &str, number: u64) -> Process {
    assert!(number < MOST_NODES);
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "real::node::the_process_of_a_node", "--ignored", "--nocapture"]).current_dir(folder);
    command.env("ESKER_NODE", format!("{number} {etcd}")).stdin(Stdio::piped()).stdout(Stdio::null());
    Process(command.spawn().unwrap())
}

#[test]
#[ignore = "the other tests run it"]
fn the_process_of_a_node() {
    let Ok(arguments) = std::env::var("ESKER_NODE") else { return };
    let (number, etcd) =
        arguments.split_once(' ').map(|(number, etcd)| (number.parse::<u64>().unwrap(), etcd)).unwrap();
    let (mut sim, socket, stores) =
        (simulation(), Udp::bind(([127, 0, 0, 1], 0).into()).unwrap(), connect(Path::new("."), etcd));
    let mut node =
        Node::join(&mut sim, &protocol(), socket, &stores, NodeSettings::new(&format!("n{number}")), login).unwrap();
    let (mut diary, mut log) = (Diary::new(&mut sim), File::create(format!("{number}.log")).unwrap());
    let mut write = |line: String| log.write_all((line + "\n").as_bytes()).unwrap();
    let input = std::thread::spawn(|| std::io::stdin().read(&mut [0]));
    let (mut rng, mut serials) =
        (fastrand::Rng::with_seed(number), (1024 + number..1 << 18).step_by(MOST_NODES as usize));
    let (mut due, mut before, mut drained_at) = (Instant::now(), Activity::Joining, None);
    for turn in 0.. {
        due = Instant::now().max(due + TICK);
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        if input.is_finished() {
            node.member_mut().drain();
            assert!(drained_at.get_or_insert(due).elapsed() < Duration::from_secs(30), "it cannot be drained");
        }
        let activity = node.tick(&mut sim, Instant::now()).clone();
        diary.confirmed(&sim).into_iter().for_each(|deed| write(format!("confirmed {}", deed.serial)));
        if std::mem::discriminant(&activity) != std::mem::discriminant(&before)
            || activity == Activity::Stopped(ClusterError::Fenced)
        {
            write(format!("is {} {activity:?}", node.invitation()));
        }
        match activity {
            Activity::Drained => return,
            Activity::Running
                if turn % 12 == 0
                    && let Some(serial) = serials.next() =>
            {
                let player = rng.choice(Vec::from_iter(node.server().players())).filter(|_| rng.usize(..4) > 0);
                let anywhere = at(rng.f64() * 12.0 * SPACING, 100.0);
                let deed = Deed::new(serial, player.map_or(anywhere, |player| *sim.world().get(player).unwrap()));
                write(format!("did {serial} {} {} {}", deed.cell.x, deed.cell.y, deed.cell.z));
                diary.note(&sim, deed);
                let holder = player.filter(|_| rng.bool());
                deed.perform(&mut sim, holder);
                // A coin that lies about is a body, which falls beside the players' path.
                if let Some(coin) = sim.world().entity_with_id(id(serial)).filter(|_| holder.is_none()) {
                    let ball = PhysicsBody::dynamic(PhysicsShape::Sphere { radius: 0.2 });
                    let beside = WorldPos::from_meters(deed.cell.x as f64, 3.0, 120.0 + rng.f64() * 8.0);
                    sim.world_mut().entity_mut(coin).insert((ball, beside));
                }
            }
            _ => {}
        }
        before = activity;
    }
}
