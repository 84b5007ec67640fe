//! Frozen entities leave memory with all that belongs to them, and references to them hold.

use std::sync::Arc;

use esker_physics::blocks::{BlockEntities, BlockEntity, BlockGoneEvent};
use esker_physics::paging::{NeverPage, PageEvent, PageRequest, Paged};
use esker_physics::registry::{GroupError, StableId};
use esker_physics::volumes::{VolumeMesh, VoxelVolume};

use crate::disk::*;
use crate::saved_entities::{Grudges, Leader, describe};
use crate::scene::*;

const AWAY: f64 = 5000.0;

fn paging(disk: &Arc<Disk>) -> Simulation {
    opened(disk.config().page_entities().resource::<Leader>("leader"))
}

fn at_home() -> (Arc<Disk>, Simulation) {
    let disk = Arc::new(Disk::default());
    let mut sim = paging(&disk);
    go(&mut sim, 16.0);
    (disk, sim)
}

fn drop_chest(sim: &mut Simulation, tag: u64, x: f64) -> Entity {
    sim.world_mut().spawn((Tag(tag), at(x, 0.4, 16.0), chest())).id()
}

fn against(enemy: Entity) -> Grudges {
    Grudges { worst: Some(enemy), by_enemy: [].into() }
}

#[test]
fn sleepers_leave_with_their_joints_children_and_ties_and_come_back_as_they_were() {
    for (in_step, resumes) in [(true, false), (false, false), (true, true)] {
        let (disk, mut sim) = at_home();
        let [first, second] = [1, 2].map(|tag| drop_chest(&mut sim, tag, 10.0 + tag as f64));
        let world = sim.world_mut();
        world.spawn((Tag(3), Joint::new(first, second, JointKind::Rope { length: 1.5 })));
        world.entity_mut(first).insert(against(second)).with_child(Tag(4));
        world.spawn((Tag(5), BlockEntity::new(voxel(3, -1, 3), ROCK)));
        run(&mut sim, 200);
        let before = describe(&sim);
        go(&mut sim, AWAY);
        assert_eq!([count::<Tag>(&sim), count::<Paged>(&sim), sim.stats().bodies_frozen], [0; 3]);
        page_out(&mut sim);
        assert_eq!([disk.rows("component/tag"), disk.rows("ids")], [0, 5]);
        if resumes {
            drop(sim);
            sim = opened(disk.config());
        }

        streaming(&mut sim).set_in_step(in_step);
        disk.take_reads("regions");
        for x in (0..8).rev() {
            go(&mut sim, 16.0 + 100.0 * f64::from(x));
            // From here the regions are read ahead. One step nearer they are needed, and a tick would not wait.
            while !in_step && x == 4 && count::<Tag>(&sim) < 5 {
                sim.tick();
            }
        }
        assert_eq!(disk.take_reads("regions"), if in_step { [2, 0] } else { [0, 2] });
        assert_eq!(describe(&sim), before);
        assert_eq!(sim.world().get(tagged(&sim, 1)), Some(&against(tagged(&sim, 2))));
        assert_eq!(sim.world().resource::<BlockEntities>().at(voxel(3, -1, 3)), [tagged(&sim, 5)]);
        assert_eq!(count::<JointHandle>(&sim), 1);
        page_out(&mut sim);
        assert_eq!([disk.rows("component/tag"), disk.rows("ids"), disk.rows("regions")], [5, 0, 0]);
    }
}

#[test]
fn a_volume_comes_back_with_its_edits_mesh_and_collider_and_a_wide_level_stays() {
    let (_disk, mut sim) = at_home();
    sim.world_mut().resource_mut::<VoxelSettings>().meshing = true;
    let beam = |length| VoxelVolume::from_fn(0.25, UVec3::new(length, 1, 1), |_| ROCK);
    let world = sim.world_mut();
    let plank = world.spawn((Tag(1), at(16.0, 0.0, 16.0), PhysicsBody::dynamic(PhysicsShape::Voxels), beam(9))).id();
    world.spawn((Tag(2), at(16.0, 9.0, 16.0), PhysicsBody::fixed(PhysicsShape::Voxels), beam(400)));
    world.insert_resource(Leader(plank));
    world.resource_mut::<VoxelEdits>().push_to(plank, VoxelEdit::set(voxel(6, 0, 0), Voxel::AIR));
    go(&mut sim, 16.0);
    go(&mut sim, AWAY);
    page_out(&mut sim);
    assert_eq!([count::<VoxelVolume>(&sim), count::<VolumeMesh>(&sim), count::<Paged>(&sim)], [1; 3]);
    assert_eq!(sim.world().get(tagged(&sim, 2)), Some(&beam(400)));

    go(&mut sim, 16.0);
    assert_eq!([count::<VoxelVolume>(&sim), count::<VolumeMesh>(&sim), count::<ColliderHandle>(&sim)], [3; 3]);
    assert_eq!(sim.world().get(plank), Some(&beam(6)));
    assert!(sim.audit().is_clean());
}

#[test]
fn a_volume_that_is_edited_in_every_tick_loses_no_edit_to_paging() {
    let (_disk, mut sim) = at_home();
    let body = (Tag(1), at(AWAY, 0.0, 16.0), PhysicsBody::dynamic(PhysicsShape::Voxels));
    let rod = sim.world_mut().spawn((body, VoxelVolume::from_fn(0.1, UVec3::ONE, |_| ROCK))).id();
    let (id, mut length) = (sim.world_mut().stable_id(rod).unwrap(), 1);
    while length < 100 && sim.world().contains(rod) {
        sim.world_mut().resource_mut::<VoxelEdits>().push_to(rod, VoxelEdit::set(voxel(length, 0, 0), ROCK));
        length += 1;
        sim.tick();
    }
    run(&mut sim, 1100);
    assert_eq!(count::<VoxelVolume>(&sim), 0);
    let rod = sim.find_entity(id).unwrap().unwrap();
    assert_eq!(sim.world().get(rod).map(VoxelVolume::solid_count), Some(length as u64));
}

#[test]
fn nothing_falls_through_a_paged_platform_in_the_tick_of_a_jump() {
    let (_disk, mut sim) = at_home();
    let deck = PhysicsBody::fixed(PhysicsShape::Cuboid { half_extents: Vec3::new(3.0, 0.5, 3.0) });
    sim.world_mut().spawn((Tag(1), at(16.0, 10.0, 16.0), deck));
    go(&mut sim, AWAY);
    page_out(&mut sim);
    streaming(&mut sim).set_in_step(false);
    jump(&mut sim, 16.0);
    assert_eq!(count::<Tag>(&sim), 0);
    run(&mut sim, 1);
    assert!(sim.world().get::<ColliderHandle>(tagged(&sim, 1)).is_some());
}

#[test]
fn a_reference_holds_whichever_end_is_paged_and_across_a_resume() {
    let (disk, mut sim) = at_home();
    let (home, abroad) = (drop_chest(&mut sim, 1, 10.0), drop_chest(&mut sim, 2, AWAY));
    sim.world_mut().entity_mut(home).insert(against(abroad));
    sim.world_mut().entity_mut(abroad).insert(against(home));
    go(&mut sim, 16.0);
    assert!(sim.world().get::<Paged>(abroad).is_some() && sim.world().get::<Tag>(abroad).is_none());
    assert_eq!(sim.export([abroad]), Err(GroupError::Paged(abroad)));
    go(&mut sim, -AWAY);
    run(&mut sim, 1100);
    assert_eq!(count::<Paged>(&sim), 0, "nothing in memory refers to either");

    go(&mut sim, 16.0);
    drop(sim);
    let mut sim = paging(&disk);
    let home = tagged(&sim, 1);
    let abroad = sim.world().get::<Grudges>(home).unwrap().worst.unwrap();
    sim.world_mut().insert_resource(Leader(home));
    go(&mut sim, AWAY);
    assert_eq!((tagged(&sim, 2), sim.world().get(abroad)), (abroad, Some(&against(home))));
    go(&mut sim, 16.0);
    assert_eq!(tagged(&sim, 1), home);
}

#[test]
fn a_game_finds_a_paged_entity_by_its_id_and_can_despawn_one_through_its_stand_in() {
    let (disk, mut sim) = at_home();
    let [lost, asked, doomed] = [1, 2, 3].map(|tag| drop_chest(&mut sim, tag, AWAY * tag as f64));
    let [lost_id, asked_id, doomed_id] = [lost, asked, doomed].map(|entity| sim.world_mut().stable_id(entity).unwrap());
    let bytes = sim.export([lost]).unwrap();
    sim.world_mut().entity_mut(doomed).with_child(Tag(4));
    sim.world_mut().insert_resource(Leader(doomed));
    go(&mut sim, 16.0);
    assert_eq!(sim.import(&bytes), Err(GroupError::IdTaken(lost_id)));
    assert!(sim.world_mut().despawn(doomed));
    drop(sim);

    let mut sim = paging(&disk);
    assert_eq!(sim.find_entity(lost_id), Ok(Some(tagged(&sim, 1))));
    assert_eq!([sim.find_entity(doomed_id), sim.find_entity(StableId::from_bits(7))], [Ok(None), Ok(None)]);
    let mut events = sim.world_mut().message_cursor::<PageEvent>();
    assert_eq!(events.read(sim.world()).filter(|event| matches!(event, PageEvent::Out { .. })).count(), 0);
    sim.world_mut().write_message_batch([PageRequest(asked_id), PageRequest(doomed_id)]);
    run(&mut sim, 500);
    let expected = [PageEvent::In { id: asked_id, entity: tagged(&sim, 2) }, PageEvent::NotFound { id: doomed_id }];
    assert_eq!(Vec::from_iter(events.read(sim.world()).cloned()), expected);
    go(&mut sim, 3.0 * AWAY);
    run(&mut sim, 1100);
    assert_eq!(count::<Tag>(&sim), 0);
    page_out(&mut sim);
    assert_eq!(disk.rows("ids"), 2);
}

#[test]
fn what_would_not_come_back_whole_stays() {
    #[derive(Component)]
    struct Unregistered;

    let (_disk, mut sim) = at_home();
    let [pinned, odd, unsaved, roped, far_end, _] =
        [1, 2, 3, 4, 5, 6].map(|tag| drop_chest(&mut sim, tag, 2.0 * tag as f64));
    let world = sim.world_mut();
    world.entity_mut(pinned).insert(NeverPage);
    world.entity_mut(odd).insert(Unregistered);
    world.entity_mut(unsaved).insert(NeverSave);
    world.entity_mut(far_end).insert(at(900.0, 0.4, 16.0));
    world.spawn(Joint::new(roped, far_end, JointKind::Rope { length: 1000.0 }));
    go(&mut sim, AWAY);
    assert!(sim.world().iter_component::<Tag>().map(|(_, tag)| tag.0).eq(1..=5));

    sim.world_mut().trigger(plateau(5));
    go(&mut sim, AWAY);
    assert_eq!(count::<Npc>(&sim), 1, "it goes with its map");

    let mut sim = opened(Arc::new(Disk::default()).config());
    drop_chest(&mut sim, 1, 0.0);
    go(&mut sim, AWAY);
    assert_eq!(count::<Tag>(&sim), 1, "paging entities is opt-in");
}

#[test]
fn an_edit_made_while_they_were_paged_wakes_the_sleeper_and_ends_the_tie() {
    let (_disk, mut sim) = at_home();
    drop_chest(&mut sim, 1, 10.5);
    sim.world_mut().spawn((Tag(2), BlockEntity::new(voxel(10, -1, 16), ROCK)));
    run(&mut sim, 200);
    go(&mut sim, AWAY);
    sim.edit(VoxelEdit::fill(voxel(8, -3, 14), voxel(12, -1, 18), Voxel::AIR));
    page_out(&mut sim);
    let mut gone = sim.world_mut().message_cursor::<BlockGoneEvent>();
    go(&mut sim, 16.0);
    assert!(height(&sim, tagged(&sim, 1)) < -2.0);
    assert_eq!(Vec::from_iter(gone.read(sim.world()).map(|event| event.entity)), [tagged(&sim, 2)]);
}

#[test]
fn a_component_that_this_program_has_not_registered_is_kept_for_one_that_has() {
    let (disk, mut sim) = at_home();
    let [first, second] = [1, 2].map(|tag| drop_chest(&mut sim, tag, 10.0 + tag as f64));
    sim.world_mut().entity_mut(first).insert(against(second));
    go(&mut sim, AWAY);
    drop(sim);
    let mut sim = opened(SaveConfig::with_storage("disk", disk.clone()).page_entities());
    [16.0, AWAY, 16.0].into_iter().for_each(|x| go(&mut sim, x));
    drop(sim);
    let sim = paging(&disk);
    assert_eq!(sim.world().get(tagged(&sim, 1)), Some(&against(tagged(&sim, 2))));
}

#[test]
fn a_damaged_region_is_named_and_keeps_its_entities_and_those_that_join_them() {
    let (disk, mut sim) = at_home();
    let first = drop_chest(&mut sim, 1, 10.0);
    let id = sim.world_mut().stable_id(first).unwrap();
    go(&mut sim, AWAY);
    page_out(&mut sim);
    disk.damage("regions");
    assert!(sim.find_entity(id).unwrap_err().to_string().contains("[0, 0, 0] in the table \"regions\""));
    let mut events = sim.world_mut().message_cursor::<PageEvent>();
    go(&mut sim, 16.0);
    assert!(matches!(events.read(sim.world()).next(), Some(PageEvent::Failed(_))));
    drop_chest(&mut sim, 2, 12.0);
    go(&mut sim, AWAY);
    sim.close_save().unwrap();

    disk.damage("regions");
    let mut sim = paging(&disk);
    go(&mut sim, 16.0);
    assert_eq!(count::<Tag>(&sim), 2);
}
