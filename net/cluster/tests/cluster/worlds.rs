//! Which nodes a world takes, and how one comes from a save or a map and goes back.

use esker_physics::voxel::internal::voxel_hash;

use crate::rig::*;

fn refusal(stores: &Stores, mut sim: Simulation, game: &str, name: &str) -> String {
    let coin = sim.world_mut().spawn(Coin(1)).id();
    let error = Member::join(&mut sim, stores, game, NodeSettings::new(name)).unwrap_err();
    assert!(sim.world().contains(coin), "a refused node keeps what it has");
    error.to_string()
}

#[test]
fn a_node_of_another_world_is_refused_by_name() {
    let rig = Rig::new(1, |_| {});
    let changed = |change: fn(&mut Simulation)| {
        let mut sim = simulation();
        change(&mut sim);
        sim
    };
    let hills = changed(|sim| sim.world_mut().resource_mut::<Streaming>().set_source(NoiseTerrain::new(1)));
    let more = changed(|sim| sim.register_resource::<PhysicsSettings>("physics", Uses::SAVED).unwrap());
    let mut fewer = Simulation::new();
    fewer.world_mut().resource_mut::<Streaming>().set_source(Plain);
    for (sim, game, name, cause) in [
        (simulation(), "coins 2", "x", r#"the cluster plays "coins 1", and this program "coins 2""#),
        (hills, GAME, "x", r#"the cluster's world has no map and the source "plain", and this program's has"#),
        (more, GAME, "x", r#"the cluster lacks the saved resource "physics""#),
        (fewer, GAME, "x", r#"this program lacks the saved component "coin""#),
        (simulation(), GAME, "n0", r#"a node named "n0" is in the cluster already"#),
        (
            simulation(),
            GAME,
            "../a\n",
            r#"a node's name must be 1 to 253 letters, digits, dots, `-` or `_`, and not "../a\n""#,
        ),
    ] {
        let error = refusal(&rig.memory.stores(), sim, game, name);
        assert!(error.contains(cause), "{error}");
    }
    let line = rig.memory.line();
    line.set_faults(Faults::default().with_etcd_cut(true));
    assert_eq!(refusal(&line.stores(), simulation(), GAME, "x"), "etcd cannot be used: it is out of reach");
    let other = rig.memory.stores().named("other").unwrap();
    assert_eq!(status(&other), Err(ClusterError::NoWorld));
    assert!(Member::join(&mut bare(), &other, "coins 2", NodeSettings::new("n0")).unwrap().is_founder());
}

#[test]
fn only_the_first_nodes_scene_becomes_the_world_and_the_commons_keep_what_has_no_place() {
    let scene = |sim: &mut Simulation| {
        sim.world_mut().spawn((at(0.0, 0.0), Coin(7)));
        sim.world_mut().spawn((id(1), Coin(8)));
        sim.world_mut().insert_resource(Weather(1));
    };
    let (mut rig, mut second) = (Rig::new(1, scene), simulation());
    scene(&mut second);
    second.edit(VoxelEdit::set(VoxelPos::new(0, 3, 0), ROCK));
    second.world_mut().insert_resource(Weather(99));
    rig.join(second);
    rig.run(5.0);
    assert_eq!(Vec::from_iter(rig.machines.values().map(|it| it.member.is_founder())), [true, false]);
    assert_eq!((rig.host_of(1), rig.machine(1).sim.world().get_resource()), (Some(0), Some(&Weather(1))));
    rig.machine(0).sim.world_mut().insert_resource(Weather(2));
    rig.machine(0).member.drain();
    rig.until(3.0, |rig| rig.host_of(1) == Some(1));
    assert_eq!(rig.machine(1).sim.world().get_resource(), Some(&Weather(2)));
    rig.drain_all();
    let world = exported(&rig.memory.stores(), [VoxelPos::new(0, 3, 0)]);
    assert_eq!((world.world().iter_component::<Coin>().count(), world.voxel(VoxelPos::new(0, 3, 0))), (2, Voxel::AIR));
}

#[test]
fn a_save_goes_into_a_cluster_and_comes_out_as_it_was() {
    let (folder, mut sim) = (tempfile::tempdir().unwrap(), simulation());
    let [first, second, missing] = ["first", "second", "missing"].map(|name| folder.path().join(name));
    sim.open_save(SaveConfig::new(&first).page_entities()).unwrap();
    sim.world_mut().insert_resource(Weather(5));
    let owner = sim.world_mut().spawn(walker(0, at(0.0, 0.0))).id();
    let deeds = Vec::from_iter((0..300).map(|step| Deed::new(1000 + step * 501, at(step as f64 * 300.0, 0.0))));
    deeds.iter().for_each(|deed| deed.perform(&mut sim, (deed.serial % 2 == 0).then_some(owner)));
    let ball = PhysicsBody::dynamic(PhysicsShape::Sphere { radius: 0.5 });
    let far = sim.world_mut().spawn((id(1), at(-9000.0, 0.0), ball, Friend(owner))).id();
    (0..100).for_each(|_| sim.tick());
    assert!(!sim.world().contains(far), "it is paged");
    let (hash, file) = (voxel_hash(sim.world()), || std::fs::read(first.join("world.redb")).unwrap().len());
    sim.close_save().unwrap();

    let (mut rig, size) = (Rig::empty(0), file());
    let stores = rig.memory.stores();
    let refusal = |mut sim, folder| import(&mut sim, &stores, GAME, folder).unwrap_err().to_string();
    assert!(refusal(simulation(), &missing).contains("there is no save in") && !missing.exists());
    assert!(refusal(bare(), &first).contains("streaming source"));
    let mut ignorant = Simulation::new();
    ignorant.world_mut().resource_mut::<Streaming>().set_source(Plain);
    ignorant.register_resource::<Weather>("weather", Uses::SAVED).unwrap();
    assert!(refusal(ignorant, &first).contains("which is not registered"));
    import(&mut simulation(), &stores, GAME, &first).unwrap();
    assert!(refusal(simulation(), &first).contains("has a world already") && file() == size);

    let mut copy = simulation();
    export(&mut copy, &stores, GAME).unwrap();
    copy.open_save(SaveConfig::new(&second)).unwrap();
    copy.close_save().unwrap();
    let mut resumed = simulation();
    assert_eq!(resumed.open_save(SaveConfig::new(&second)), Ok(SaveStart::Resumed));
    let world = resumed.world();
    assert_eq!((voxel_hash(world), resumed.tick_count(), world.get_resource()), (hash, 100, Some(&Weather(5))));
    assert_eq!(world.get(world.entity_with_id(id(1)).unwrap()), Some(&Friend(world.entity_with_id(id(0)).unwrap())));

    rig.deeds.extend(deeds.iter().map(|deed| (deed.serial, (*deed, true))));
    rig.join(simulation());
    rig.until(10.0, |rig| rig.host_of(0).is_some());
    assert!(export(&mut simulation(), &stores, GAME).unwrap_err().to_string().contains("the node n0 is running"));
    assert_eq!(rig.audit().1, 0);
}

#[test]
fn a_map_is_shared_out_with_its_edits() {
    let on_map = || {
        let (mut sim, slab) = (bare(), ChunkVoxelData::uniform(ROCK));
        let data = MapData::from_chunks((0..100).map(|x| (ChunkCoord::new(x, -1, 0), slab.clone())));
        sim.world_mut().trigger(LoadPrimaryMap::data("slab", data));
        sim
    };
    let (mut rig, mut first) = (Rig::empty(0), on_map());
    [100.0, 3000.0]
        .into_iter()
        .zip(0..)
        .for_each(|(x, number)| _ = first.world_mut().spawn(walker(number, at(x, 5.0))));
    rig.join(first);
    rig.join(on_map());
    rig.until(15.0, |rig| rig.host_of(0).zip(rig.host_of(1)).is_some_and(|(a, b)| a != b));
    let (near, far, cells) =
        (rig.host_of(0).unwrap(), rig.host_of(1).unwrap(), [100, 3000].map(|x| VoxelPos::new(x, -1, 5)));
    assert_eq!(cells.map(|cell| rig.machine(near).sim.voxel(cell)), [ROCK, Voxel::AIR]);
    cells
        .into_iter()
        .for_each(|cell| rig.machine(near).sim.block_edit(VoxelEdit::set(cell, Voxel(9)).replacing([ROCK])));
    rig.run(2.0);
    rig.machine(near).member.drain();
    rig.run(2.0);
    assert_eq!(cells.map(|cell| rig.machine(far).sim.voxel(cell)), [Voxel(9); 2]);
    assert!(rig.machine(far).sim.audit().is_clean());
    rig.drain_all();
    let mut copy = on_map();
    export(&mut copy, &rig.memory.stores(), GAME).unwrap();
    assert_eq!((cells.map(|cell| copy.voxel(cell)), copy.voxel(VoxelPos::new(1500, -1, 5))), ([Voxel(9); 2], ROCK));
}
