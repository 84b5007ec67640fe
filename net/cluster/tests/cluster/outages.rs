//! Nodes that die, pause or are cut off, stores that fail, and what is collected afterwards.

use crate::rig::*;

/// Two nodes, and the one that has the walker, which has a confirmed deed beside it.
fn settled() -> (Rig, usize, Deed) {
    let mut rig = Rig::new(2, |sim| _ = sim.world_mut().spawn(walker(0, at(100.0, 100.0))));
    rig.until(15.0, |rig| rig.host_of(0).is_some());
    let host = rig.host_of(0).unwrap();
    let deed = rig.perform(host, at(100.0, 100.0));
    rig.until(5.2, |rig| rig.deeds[&deed.serial].1);
    (rig, host, deed)
}

#[test]
fn a_dead_nodes_regions_resume_elsewhere_from_its_last_checkpoint() {
    let (mut rig, host, kept) = settled();
    rig.run(1.0);
    let lost = rig.perform(host, at(100.0, 100.0));
    rig.machines.remove(&host);
    rig.until(9.0, |rig| rig.host_of(0).is_some());
    assert_eq!((rig.host_of(kept.serial), rig.host_of(lost.serial)), (Some(1 - host), None));
    assert_eq!(rig.audit().1, 1);
}

#[test]
fn a_node_that_was_paused_in_a_checkpoint_changes_nothing_and_joins_again() {
    let (mut rig, host, _) = settled();
    let stale = rig.perform(host, at(100.0, 100.0));
    rig.machine(host).line.set_faults(Faults::default().with_delay(STEP));
    rig.machine(host).member.request_checkpoint();
    rig.step();
    rig.machine(host).paused_until = rig.now + Duration::from_secs(12);
    rig.until(11.0, |rig| rig.host_of(0).is_some());
    let fresh = rig.perform(1 - host, at(100.0, 100.0));
    rig.until(15.0, |rig| rig.machines[&host].is_running(rig.now) && rig.machines[&host].find(stale.serial).is_none());
    assert_eq!((rig.host_of(fresh.serial), rig.host_of(stale.serial)), (Some(1 - host), None));
    assert_eq!(rig.audit().1, 1);
}

#[test]
fn without_a_store_a_node_stops_says_why_and_goes_on_with_nothing_lost() {
    for is_etcd in [true, false] {
        let (mut rig, host, _) = settled();
        let cut = |rig: &mut Rig, cut| match is_etcd {
            true => rig.memory.set_etcd_down(cut),
            false => rig.machines.values().for_each(|it| it.line.set_faults(Faults::default().with_store_cut(cut))),
        };
        cut(&mut rig, true);
        let deed = rig.perform(host, at(100.0, 100.0));
        rig.until(if is_etcd { 5.0 } else { 10.2 }, |rig| rig.host_of(0).is_none());
        let tick = rig.machine(host).sim.tick_count();
        rig.run(30.0);
        let Activity::Stopped(why) = rig.machine(host).member.activity().clone() else { panic!("it runs") };
        let store = if is_etcd { "etcd" } else { "the object store" };
        assert_eq!(why.to_string(), format!("{store} cannot be used: it is out of reach"));
        assert_eq!(rig.machine(host).sim.tick_count(), tick);
        cut(&mut rig, false);
        rig.until(1.0, |rig| rig.host_of(deed.serial) == Some(host));
        assert_eq!(rig.audit().1, 0);
    }
}

#[test]
fn an_etcd_that_has_lost_its_data_stops_the_nodes_and_costs_no_blob() {
    let (mut rig, ..) = settled();
    let blobs = rig.memory.holdings().blobs;
    rig.memory.wipe_etcd();
    rig.run(90.0);
    let why = ClusterError::Mismatch("etcd no longer has the world that this node joined".into());
    rig.machines.values().for_each(|machine| assert_eq!(*machine.member.activity(), Activity::Stopped(why.clone())));
    assert_eq!((rig.memory.holdings().blobs, rig.memory.holdings().keys), (blobs, 0));
}

#[test]
fn a_tick_goes_on_while_the_stores_are_slow() {
    let (mut rig, host, _) = settled();
    rig.machine(host).line.set_faults(Faults::default().with_delay(Duration::from_millis(300)));
    let before = rig.machine(host).sim.tick_count();
    for _ in 0..400 {
        rig.machine(host).member.request_checkpoint();
        rig.step();
    }
    assert_eq!(rig.machine(host).sim.tick_count(), before + 400);
}

#[test]
fn blobs_keys_and_history_stay_bounded_through_crashes() {
    let mut rig = Rig::empty(1);
    rig.settings =
        NodeSettings::new("-").with_sweep(Duration::from_secs(10)).with_history(Some(Duration::from_secs(5)));
    let mut first = simulation();
    first.world_mut().spawn(walker(0, at(100.0, 100.0)));
    rig.join(first);
    let mut peaks = Vec::new();
    for _ in 0..6 {
        rig.until(20.0, |rig| rig.host_of(0).is_some());
        let host = rig.host_of(0).unwrap();
        for _ in 0..150 {
            rig.perform(host, at(100.0, 100.0));
            rig.machine(host).member.request_checkpoint();
            rig.run(0.1);
        }
        rig.run(0.5);
        peaks.push(rig.memory.holdings());
        // Its last blob is in the store, and etcd never hears of it.
        rig.machine(host).line.set_faults(Faults::default().with_etcd_cut(true));
        rig.perform(host, at(100.0, 100.0));
        rig.machine(host).member.request_checkpoint();
        rig.run(0.3);
        rig.machines.clear();
        rig.join(simulation());
    }
    // The marker, the commons, and the two blobs of the one region.
    assert!(peaks.iter().all(|held| held.blobs <= 5 && held.keys <= 20 && held.history < 150), "{peaks:#?}");
    assert_eq!(rig.audit().1, 6);
}

#[test]
fn a_damaged_region_is_not_loaded_and_is_left_as_it_is() {
    let (mut rig, _, deed) = settled();
    rig.drain_all();
    // The founder's blob of the commons is spared.
    let flip = |rig: &Rig| {
        rig.memory.visit_blobs(|name, bytes| bytes[10] ^= u8::from(!name.contains("/0-") && !name.ends_with("world")))
    };
    flip(&rig);
    let error = export(&mut simulation(), &rig.memory.stores(), GAME).unwrap_err().to_string();
    assert!(error.contains("the blob") && error.contains("its checksum fails"), "{error}");
    let node = rig.join(simulation());
    rig.run(20.0);
    assert!(rig.host_of(0).is_none() && rig.machines[&node].is_running(rig.now));
    flip(&rig);
    rig.until(10.0, |rig| rig.host_of(deed.serial).is_some());
    assert_eq!(rig.audit().1, 0);
}
