//! All that the protocol assumes of its stores, checked on the stand-ins and on the real ones.

use super::memory::Memory;
use super::*;

fn put(key: &str, value: &str, lease: Option<LeaseId>) -> Op {
    Op::Put(key.into(), value.into(), lease)
}

fn transactions(io: &Io) {
    let txn = |guards, then| io.block_on(io.txn(Txn::when(guards, then)));
    let get = |key: &str| io.block_on(io.get(key.into())).unwrap().map(|entry| (entry.value, entry.revision));
    let first = txn(vec![Guard::At("a".into(), 0)], vec![put("a", "1", None), put("b", "2", None)]).unwrap();
    assert!(first.succeeded);
    assert_eq!(
        [get("a"), get("b"), get("c")],
        [Some(("1".into(), first.revision)), Some(("2".into(), first.revision)), None]
    );

    for guard in [Guard::At("a".into(), 0), Guard::At("a".into(), first.revision + 1), Guard::Exists("c".into())] {
        let (guards, otherwise) = (vec![Guard::Exists("b".into()), guard], vec![Op::Read(Range::key("b".into()))]);
        let failed = io.block_on(io.txn(Txn { guards, then: vec![put("c", "", None)], otherwise })).unwrap();
        assert_eq!((failed.succeeded, &failed.found[0][0].key[..], get("c")), (false, "b", None));
    }
    let second =
        txn(vec![Guard::At("a".into(), first.revision)], vec![put("a", "1", None), Op::Delete("b".into())]).unwrap();
    assert!(second.succeeded && second.revision > first.revision, "writing the same value is a write");
    assert_eq!([get("a"), get("b")], [Some(("1".into(), second.revision)), None]);
    assert!(txn(vec![Guard::At("b".into(), 0)], Vec::new()).unwrap().succeeded, "a deleted key has no revision");

    let many = |count| Vec::from_iter((0..count).map(|n| put(&format!("many/{n:03}"), "x", None)));
    let large = vec![put("c", &"x".repeat(1_600_000), None)];
    let twice = [put("c", "", None), Op::Delete("c".into())].map(|second| vec![put("c", "", None), second]);
    for refused in [many(MAX_OPS + 1), large].into_iter().chain(twice) {
        assert!(matches!(txn(Vec::new(), refused), Err(ClusterError::Etcd(_))));
    }
    assert_eq!(get("c"), None);
    txn(Vec::new(), many(MAX_OPS)).unwrap();
    txn(Vec::new(), vec![put("many", "", None), put("many0", "", None)]).unwrap();
    let ranges = vec![Range::under("many/"), Range::under("many/").after(Some("many/004")).first(2).without_values()];
    let found = io.block_on(io.read(ranges)).unwrap();
    assert!(found[0].len() == MAX_OPS && found[0].is_sorted_by_key(|entry| &entry.key));
    assert_eq!(
        Vec::from_iter(found[1].iter().map(|it| (&it.key[..], it.value.len()))),
        [("many/005", 0), ("many/006", 0)]
    );
    let last = txn(Vec::new(), vec![Op::DeleteAll("many/".into())]).unwrap();
    assert_eq!((io.block_on(io.scan(Range::under("many/"))), get("many0").is_some()), (Ok(Vec::new()), true));

    (0..2).for_each(|_| io.block_on(io.compact(last.revision)).unwrap());
    assert_eq!(get("a"), Some(("1".into(), second.revision)), "compaction keeps the last value and its revision");
}

fn leases(io: &Io, wait: impl Fn(Duration)) {
    let [kept, dropped, revoked] = [(); 3].map(|()| io.block_on(io.grant(2)).unwrap());
    assert!(kept > 0 && kept != dropped && dropped != revoked);
    let txn = |guards, then| io.block_on(io.txn(Txn::when(guards, then)));
    txn(Vec::new(), [kept, dropped, revoked].map(|lease| put(&format!("on/{lease}"), "", Some(lease))).into()).unwrap();
    let exists = |lease| io.block_on(io.get(format!("on/{lease}"))).unwrap().is_some();
    (0..2).for_each(|_| io.block_on(io.revoke(revoked)).unwrap());
    assert_eq!([kept, dropped, revoked].map(exists), [true, true, false]);
    for _ in 0..16 {
        wait(Duration::from_millis(250));
        assert_eq!(io.block_on(io.renew(kept)), Ok(true));
    }
    assert_eq!([kept, dropped].map(exists), [true, false]);
    assert_eq!(io.block_on(io.renew(dropped)), Ok(false));
    let late = || vec![put("late", "", None), put("later", "", Some(dropped))];
    assert!(txn(Vec::new(), late()).is_err());
    assert!(!txn(vec![Guard::Exists(format!("on/{dropped}"))], late()).unwrap().succeeded, "a guard comes first");
    assert_eq!(io.block_on(io.get("late".into())), Ok(None));
}

fn blobs(io: &Io) {
    assert_eq!((io.block_on(io.get_blob("a")), io.block_on(io.list_blobs())), (Ok(None), Ok(Vec::new())));
    let large = Bytes::from_iter((0..3_000_000u32).map(|n| (n % 251) as u8));
    for (name, bytes) in [("a", &large), ("a", &large), ("b", &Bytes::from_static(b"b"))] {
        io.block_on(io.put_blob(name, bytes.clone())).unwrap();
        assert!(io.block_on(io.get_blob(name)).unwrap().as_ref() == Some(bytes));
    }
    assert_eq!(io.block_on(io.within(0).list_blobs()), Ok(Vec::new()));
    (0..2).for_each(|_| io.block_on(io.delete_blob("a")).unwrap());
    assert_eq!((io.block_on(io.get_blob("a")), io.block_on(io.list_blobs())), (Ok(None), Ok(vec!["b".into()])));
}

fn contract(stores: &Stores, wait: impl Fn(Duration)) {
    let io = Io::new(stores).within(u64::from_le_bytes(crate::protocol::world::random()));
    transactions(&io);
    leases(&io, wait);
    blobs(&io);
}

#[test]
fn the_stand_ins_keep_the_contract() {
    let memory = Memory::new(0);
    contract(&memory.stores(), |time| memory.advance(time));
}

#[cfg(feature = "etcd")]
mod real {
    use std::time::Instant;

    use super::*;

    /// `ESKER_BLOBS` may name a place in S3 in place of the folder.
    fn connect(folder: &tempfile::TempDir) -> Stores {
        let etcd = std::env::var("ESKER_ETCD").expect("ESKER_ETCD must be the URL of an etcd for tests");
        let blobs = std::env::var("ESKER_BLOBS").unwrap_or(folder.path().display().to_string());
        let is_set = |name| std::env::var_os(name).is_some();
        assert!(!blobs.starts_with("s3:") || ["AWS_ENDPOINT", "AWS_ACCESS_KEY_ID"].into_iter().all(is_set));
        Stores::connect(&Endpoints::new(&etcd, &blobs)).unwrap()
    }

    #[test]
    #[ignore = "needs etcd: .ci/cluster runs it"]
    fn the_real_stores_keep_the_contract() {
        contract(&connect(&tempfile::tempdir().unwrap()), std::thread::sleep);
    }

    /// Each writer does as a node does: one guarded transaction at a time, with a card, a roster key and three others.
    #[test]
    #[ignore = "a measurement: docs/cluster.md has the command"]
    fn how_many_writes_etcd_takes() {
        const TIME: Duration = Duration::from_secs(10);
        let io = Io::new(&connect(&tempfile::tempdir().unwrap()))
            .within(u64::from_le_bytes(crate::protocol::world::random()));
        let writer = |node: usize| {
            let io = io.clone();
            Task::start(async move {
                let (start, mut revision, mut count) = (Instant::now(), 0, 0);
                while start.elapsed() < TIME {
                    let key = |n: usize| format!("{node}/{n}");
                    let ops = [60, 40, 30, 30, 1500]
                        .into_iter()
                        .enumerate()
                        .map(|(n, size)| Op::Put(key(n), vec![0; size], None));
                    let outcome = io.txn(Txn::when(vec![Guard::At(key(0), revision)], ops.collect())).await.unwrap();
                    assert!(outcome.succeeded);
                    (revision, count) = (outcome.revision, count + 1);
                }
                count
            })
        };
        let (mut writers, mut total) = (Vec::from_iter((0..100).map(writer)), 0);
        io.block_on(std::future::poll_fn(|_| {
            writers.retain_mut(|writer| writer.poll().inspect(|count| total += count).is_none());
            if writers.is_empty() { std::task::Poll::Ready(()) } else { std::task::Poll::Pending }
        }));
        println!("100 writers: {} transactions a second", total / TIME.as_secs());
    }
}
