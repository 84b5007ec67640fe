//! A type that is registered once is saved, rolled back, hashed and listed for replication as it asked.

use std::collections::BTreeMap;

use esker_physics::registry::{StableId, Uses};

use crate::scene::*;

#[derive(Component, Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Friends(pub BTreeMap<Entity, u8>);

#[test]
fn each_use_covers_its_own_ground_and_no_other() {
    for uses in [Uses::SAVED, Uses::ROLLED_BACK, Uses::HASHED, Uses::REPLICATED, Uses::ALL] {
        let registered = || {
            let mut sim = empty();
            sim.register_component::<Health>("health", uses).unwrap();
            sim.register_resource::<Score>("score", uses).unwrap();
            sim
        };
        let mut sim = registered();
        let orc = sim.world_mut().spawn(Health(1)).id();
        sim.world_mut().insert_resource(Score(1));
        let (snapshot, mut hash) = (sim.snapshot(), sim.state_hash());
        let mut rehashed = |sim: &Simulation| std::mem::replace(&mut hash, sim.state_hash()) != hash;
        sim.world_mut().entity_mut(orc).insert(Health(2));
        assert_eq!(rehashed(&sim), uses.contains(Uses::HASHED));
        sim.world_mut().insert_resource(Score(2));
        assert_eq!(rehashed(&sim), uses.contains(Uses::HASHED));
        sim.restore(&snapshot).unwrap();
        let back = [sim.world().get(orc) == Some(&Health(1)), sim.world().resource::<Score>().0 == 1];
        assert_eq!(back, [uses.contains(Uses::ROLLED_BACK); 2]);
        let listed =
            [sim.registry().components(Uses::REPLICATED).len(), sim.registry().resources(Uses::REPLICATED).len()];
        assert_eq!(listed, [usize::from(uses.contains(Uses::REPLICATED)); 2]);
        #[cfg(feature = "save")]
        {
            let (folder, id) = (tempfile::tempdir().unwrap(), sim.world_mut().stable_id(orc).unwrap());
            sim.open_save(SaveConfig::new(&folder)).unwrap();
            drop(sim);
            let mut sim = registered();
            sim.open_save(SaveConfig::new(&folder)).unwrap();
            let health = sim.world().entity_with_id(id).and_then(|orc| sim.world().get::<Health>(orc));
            assert_eq!([health.is_some(), sim.world().contains_resource::<Score>()], [uses.contains(Uses::SAVED); 2]);
        }
    }
}

#[test]
fn a_name_that_would_be_ambiguous_is_refused_with_the_reason() {
    let mut sim = empty();
    sim.register_component::<Health>("health", Uses::HASHED).unwrap();
    sim.register_component::<Health>("health", Uses::REPLICATED).unwrap();
    sim.register_component::<Damping>("esker.Damping", Uses::REPLICATED).unwrap();
    assert_eq!(sim.registry().component_of::<Health>().unwrap().uses(), Uses::HASHED | Uses::REPLICATED);
    let refusals = [
        (sim.register_component::<Tag>("", Uses::ALL), "empty"),
        (sim.register_component::<Tag>("esker.Tag", Uses::ALL), "Esker's own"),
        (sim.register_component::<Tag>("health", Uses::ALL), "another type"),
        (sim.register_component::<Health>("life", Uses::ALL), "another name"),
    ];
    refusals.iter().for_each(|(result, why)| assert!(result.clone().unwrap_err().to_string().contains(why), "{why}"));
    assert!(sim.registry().component_of::<Tag>().is_none());
}

#[cfg(feature = "save")]
#[test]
fn a_save_config_shares_the_registry_while_the_save_is_open() {
    let (folder, mut sim) = (tempfile::tempdir().unwrap(), empty());
    sim.register_component::<Health>("health", Uses::ALL).unwrap();
    let clash = sim.open_save(SaveConfig::new(&folder).component::<Tag>("health"));
    assert!(matches!(clash, Err(SaveError::InvalidName { .. })));
    sim.open_save(SaveConfig::new(&folder).component::<Health>("health").component::<Tag>("tag")).unwrap();
    assert_eq!(sim.registry().component_of::<Tag>().unwrap().name(), "tag");
    assert!(sim.register_resource::<Score>("score", Uses::SAVED).unwrap_err().reason.contains("before the save"));
    sim.close_save().unwrap();
    assert!(sim.registry().component_of::<Tag>().is_none());
    sim.register_resource::<Score>("score", Uses::SAVED).unwrap();
}

#[test]
fn the_fingerprint_follows_the_names_and_not_their_order() {
    let fingerprint = |health: &str, tag: &str, tag_uses| {
        let mut sim = empty();
        sim.register_component::<Health>(health, Uses::REPLICATED).unwrap();
        sim.register_component::<Tag>(tag, tag_uses).unwrap();
        sim.registry().fingerprint(Uses::REPLICATED)
    };
    let first = fingerprint("a", "bc", Uses::ALL);
    assert_eq!(first, fingerprint("bc", "a", Uses::REPLICATED));
    assert!(first != fingerprint("ab", "c", Uses::ALL) && first != fingerprint("a", "bc", Uses::SAVED));
}

#[test]
fn a_value_crosses_to_another_world_with_its_entities_mapped() {
    let mut sim = empty();
    sim.register_component::<Friends>("friends", Uses::REPLICATED).unwrap();
    sim.register_resource::<Friends>("friends", Uses::REPLICATED).unwrap();
    let (component, resource) = (sim.registry().component_of::<Friends>(), sim.registry().resource_of::<Friends>());
    let (component, resource, server) = (component.unwrap(), resource.unwrap(), sim.world_mut());
    let (mut watch, mut resource_watch) = (component.watch(server), resource.watch(server));
    let [owner, friend, dead, also_dead] = [(); 4].map(|()| server.spawn_empty().id());
    assert!(server.despawn(dead) && server.despawn(also_dead));
    let friends = Friends([(friend, 1), (dead, 2), (also_dead, 3)].into());
    server.entity_mut(owner).insert(friends.clone());
    server.insert_resource(friends);
    let mut written = Vec::new();
    (0..2).for_each(|_| watch.written(server, &mut written));
    assert_eq!((written, [(); 2].map(|()| resource_watch.changed(server))), (vec![owner], [true, false]));

    let mut client = World::new();
    let resolve = |world: &mut World, id: StableId| world.entity_with_id(id).unwrap_or_else(|| world.spawn(id).id());
    let (replica, bytes) = (client.spawn_empty().id(), component.encode(server, owner).unwrap().unwrap());
    assert!(component.insert(&mut client, replica, &bytes[..bytes.len() - 1], resolve).is_err());
    assert_eq!(client.entity_count(), 1);
    component.insert(&mut client, replica, &bytes, resolve).unwrap();
    resource.insert(&mut client, &resource.encode(server).unwrap().unwrap(), resolve).unwrap();
    let (arrived, friend) =
        (client.resource::<Friends>(), client.entity_with_id(*server.get(friend).unwrap()).unwrap());
    assert_eq!((client.get(replica), arrived.0.len(), arrived.0[&friend]), (Some(arrived), 3, 1));
    assert_eq!(client.entity_count(), 2);

    component.remove(server, owner);
    resource.remove(server);
    let mut removed = Vec::new();
    watch.removed(server, &mut removed);
    assert_eq!((removed, resource_watch.changed(server)), (vec![owner], true));
    assert_eq!(component.encode(server, owner), Ok(None));
}
