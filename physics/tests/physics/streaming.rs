//! Bodies wait for ground that is still to be loaded.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::rig::*;

/// Solid below y = 0, and failing while it is `down`.
struct Plain {
    down: Arc<AtomicBool>,
}

impl ChunkSource for Plain {
    fn load(&self, coord: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        match self.down.load(Ordering::Relaxed) && coord.x >= 0 {
            true => Err("the disk is away".into()),
            false => Ok(ChunkVoxelData::uniform(Voxel(u16::from(coord.y < 0)))),
        }
    }

    fn is_air(&self, coord: ChunkCoord) -> bool {
        coord.y >= 0
    }

    fn identity(&self) -> String {
        "plain".into()
    }
}

fn plain(in_step: bool, down: bool) -> (Rig, Arc<AtomicBool>) {
    let (mut rig, down) = (Rig::empty(), Arc::new(AtomicBool::new(down)));
    let mut streaming = rig.world_mut().resource_mut::<Streaming>();
    streaming.set_source(Plain { down: down.clone() });
    streaming.set_in_step(in_step);
    (rig, down)
}

#[test]
fn a_player_teleported_into_unloaded_land_never_falls_through_it() {
    for character in [false, true] {
        let (mut rig, _) = plain(false, false);
        rig.world_mut().resource_mut::<Streaming>().set_budget(1);
        let player = rig.spawn([0.0, 0.5, 0.0], (chest(), Anchor, StreamingRange(40.0)));
        if character {
            rig.insert(player, (PhysicsBody::kinematic(cube(0.4)), CharacterController::walking(Vec3::X)));
        }
        for x in [1e3, -1e9, 1e15] {
            rig.teleport(player, [x, 0.5, 0.0]);
            rig.insert(player, moving(0.0, -50.0, 0.0));
            rig.run(1);
            while !rig.world().resource::<Streaming>().is_settled() {
                rig.step();
                assert!(rig.at(player).y > 0.35);
            }
            rig.run(180);
            assert!(!rig.has::<Held>(player));
            assert_near(rig.at(player).y, 0.4, 0.015);
        }
    }
}

#[test]
fn bodies_over_a_failed_chunk_are_held_with_their_velocity_and_the_rest_go_on() {
    let (mut rig, down) = plain(true, true);
    rig.spawn([0.0; 3], (Anchor, StreamingRange(64.0)));
    let [over_good, over_failed] = [-16.0, 16.0].map(|x| rig.spawn([x, 5.0, 16.0], chest()));
    rig.run(120);
    assert_near(rig.at(over_good).y, 0.4, 0.01);
    assert!(
        rig.has::<Held>(over_failed) && rig.at(over_failed).y > 1.0 && rig.of::<Velocity>(over_failed).linear.y < -5.0
    );
    down.store(false, Ordering::Relaxed);
    rig.world_mut().resource_mut::<Streaming>().retry_all();
    rig.run(60);
    assert_near(rig.at(over_failed).y, 0.4, 0.01);
}

#[test]
fn space_that_no_source_will_fill_is_air() {
    let (mut rig, _) = plain(true, false);
    let body = rig.spawn([0.0, 0.5, 0.0], chest());
    rig.run(30);
    assert!(rig.has::<Held>(body), "no anchor asks for its ground");
    rig.world_mut().resource_mut::<Streaming>().clear_source();
    rig.run(60);
    assert!(rig.at(body).y < -3.0);
}

#[test]
fn a_sleeper_stays_asleep_while_its_ground_streams_out_and_in_unless_it_was_dug_meanwhile() {
    let (mut rig, _) = plain(true, false);
    let anchor = rig.spawn([0.0; 3], (Anchor, StreamingRange(40.0)));
    let [kept, undermined] = [5.5, 9.5].map(|x| rig.spawn([x, 0.4, 5.5], chest()));
    rig.run(20);
    rig.settle();
    rig.teleport(anchor, [300.0, 0.0, 0.0]);
    rig.run(30);
    assert!(rig.open.is_empty() && rig.has::<Sleeping>(kept) && rig.has::<Sleeping>(undermined));
    rig.set([9, -1, 5], 0);
    rig.run(1);
    rig.teleport(anchor, [0.0; 3]);
    for _ in 0..90 {
        rig.step();
        assert!(rig.has::<Sleeping>(kept));
    }
    assert!(rig.touching(kept, rig.chunk([5, -1, 5])));
    assert_near(rig.at(undermined).y, -0.6, 0.01);
}

#[test]
fn a_character_runs_over_endless_hills_and_stays_on_top_of_them() {
    let (mut rig, hills) = (Rig::empty(), NoiseTerrain::new(4));
    let mut streaming = rig.world_mut().resource_mut::<Streaming>();
    streaming.set_source(hills);
    streaming.set_in_step(true);
    let body = (PhysicsBody::kinematic(capsule(0.5, 0.4)), CharacterController::walking(Vec3::new(12.0, 0.0, 5.0)));
    let runner = rig.spawn([0.5, hills.surface_height(0, 0) as f64 + 3.0, 0.5], (body, Anchor, StreamingRange(48.0)));
    for _ in 0..90 {
        rig.run(10);
        assert!(!rig.voxel(rig.of::<WorldPos>(runner).voxel().unwrap()).is_solid());
        if rig.of::<CharacterState>(runner).blocked {
            rig.edit_of::<CharacterController>(runner).jump = 9.0;
        }
    }
    assert!(rig.at(runner).x > 100.0, "{}", rig.at(runner));
}

#[test]
fn ground_that_turns_from_pending_to_air_unseen_bares_a_wall_and_releases_a_body() {
    let mut rig = Rig::empty();
    let rock = || ChunkVoxelData::uniform(Voxel(1));
    let (cliff, gap) = (ChunkCoord::new(0, 0, 0), ChunkCoord::new(1, 0, 0));
    rig.world_mut().resource_mut::<Streaming>().set_source(MapData::from_chunks([(gap, rock())]));
    rig.world_mut().resource_mut::<VoxelEdits>().insert_chunk(cliff, rock());
    let stone = rig.spawn([40.0, 16.0, 16.0], chest());
    rig.run(2);
    assert!(rig.has::<Held>(stone));

    // The source never fills a place that the map has a chunk for, even once that chunk is unloaded.
    rig.world_mut().trigger(LoadPrimaryMap::data("lid", MapData::from_chunks([(gap, rock())])));
    rig.world_mut().resource_mut::<VoxelEdits>().unload_chunk(gap);
    rig.run(1);
    assert!(!rig.has::<Held>(stone));
    let hit = rig.physics().cast_ray(rig.point([36.0, 16.5, 16.5]), Vec3::NEG_X, 10.0, HitFilter::default());
    assert_eq!(hit.map(|hit| hit.distance), Some(4.0));
}
