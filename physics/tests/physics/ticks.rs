//! The tick, its stages and what it costs.

use std::time::Duration;

use crate::rig::*;

#[test]
fn a_body_falls_under_earth_gravity_in_sixtieths_of_a_second() {
    let mut rig = Rig::empty();
    let stone = rig.spawn([0.0; 3], chest());
    rig.run(60);
    assert_near(rig.of::<Velocity>(stone).linear.y, -9.81, 1e-3);
    assert_near(rig.at(stone).y, -4.905, 0.03);
}

#[test]
fn advance_runs_the_ticks_that_are_due_and_returns_the_rest() {
    let mut sim = Simulation::default();
    assert_near(sim.advance(Duration::from_millis(10)), 0.6, 1e-3);
    assert_eq!(sim.tick_count(), 0);
    assert_near(sim.advance(Duration::from_millis(30)), 0.4, 1e-3);
    assert_eq!(sim.tick_count(), 2);
}

#[test]
fn advance_drops_time_beyond_the_cap_on_catching_up() {
    let mut sim = Simulation::default();
    assert!((0.0..1.0).contains(&sim.advance(Duration::MAX)));
    assert_eq!(sim.tick_count(), 8);
    sim.advance(Duration::ZERO);
    assert_eq!(sim.tick_count(), 8);
}

#[test]
fn sync_brings_the_stores_in_step_and_moves_nothing() {
    let mut rig = Rig::floor();
    let body = rig.spawn([0.0, 3.0, 0.0], (chest(), moving(0.0, 1.0, 0.0)));
    rig.sync();
    let hit = rig.physics().cast_ray(rig.point([0.0, 9.0, 0.0]), Vec3::NEG_Y, 20.0, HitFilter::default());
    assert_eq!(
        (hit.map(|hit| hit.entity), rig.at(body).y, rig.of(body), rig.tick_count()),
        (Some(body), 3.0, moving(0.0, 1.0, 0.0), 0)
    );
    assert!(rig.audit().is_clean());
}

#[test]
fn settings_refuse_bad_values_by_name_and_keep_the_old_ones() {
    let mut settings = PhysicsSettings::default();
    assert_eq!(settings.set_gravity(Vec3::NAN).unwrap_err().field, "PhysicsSettings.gravity");
    assert_eq!(settings.set_timestep(Duration::ZERO).unwrap_err().field, "PhysicsSettings.timestep");
    assert_eq!(settings, PhysicsSettings::default());
    assert!(PhysicsIsland::default().set_radius(-1.0).is_err());
    assert!(PhysicsIsland::default().set_center(WorldPos::new(i128::MAX, 0, 0)).is_err());
}

#[derive(Resource, Default)]
struct Heights(Vec<f64>);

#[test]
fn systems_run_before_and_after_physics() {
    fn note(bodies: Query<&WorldPos, With<PhysicsBody>>, mut heights: ResMut<Heights>) {
        heights.0.extend(bodies.iter().map(|at| at.to_meters().y));
    }
    let mut rig = Rig::empty();
    rig.world_mut().init_resource::<Heights>();
    rig.add_systems(Stage::AfterPhysics, note).add_systems(Stage::BeforePhysics, note);
    rig.spawn([0.0; 3], (chest(), moving(0.0, 60.0, 0.0)));
    rig.run(1);
    let heights = &rig.world().resource::<Heights>().0;
    assert_eq!((heights[0], heights[1].round()), (0.0, 1.0));
}

#[test]
fn a_system_edits_and_reads_voxels() {
    let mut rig = Rig::empty();
    rig.add_systems(Stage::BeforePhysics, |terrain: Terrain, mut edits: ResMut<VoxelEdits>| {
        let top = (0..).map(|y| VoxelPos::new(0, y, 0)).find(|cell| !terrain.voxel(*cell).is_solid()).unwrap();
        edits.push(VoxelEdit::set(top, Voxel(2)));
    });
    rig.run(3);
    assert_eq!([2, 3].map(|y| rig.voxel(VoxelPos::new(0, y, 0))), [Voxel(2), Voxel::AIR]);
}

#[test]
fn what_systems_do_after_physics_is_no_audit_fault_and_is_not_lost() {
    let mut rig = Rig::floor();
    rig.add_systems(Stage::AfterPhysics, |mut commands: Commands, bodies: Query<Entity, With<RigidBodyHandle>>| {
        bodies.iter().for_each(|body| commands.entity(body).despawn());
        commands.spawn((WorldPos::from_meters(0.0, 2.0, 0.0), chest()));
    });
    rig.run(5);
    assert_eq!(rig.physics().body_count(), 1);
}

/// What a tick looks at with one body moving and one voxel edited, beside this many sleepers, frozen bodies and chunks.
fn work_beside(bystanders: i64) -> (usize, usize) {
    let mut rig = Rig::floor();
    for i in 0..bystanders {
        rig.spawn([(i % 60 - 30) as f64, 0.4, (i / 60 + 5) as f64], (chest(), Sleeping));
        rig.spawn([5000.0 + i as f64, 0.0, 0.0], chest());
        rig.set([(i % 10) * 32 - 160, 64 + (i / 100) * 32, (i / 10 % 10) * 32 - 160], 1);
    }
    let anchor = rig.spawn([0.0; 3], Anchor);
    rig.spawn([0.0, 0.4, -10.0], (slippery(cube(0.4)), moving(1.0, 0.0, 0.0)));
    rig.run(3);
    rig.set([10, -1, -20], 0);
    rig.teleport(anchor, [10.0, 0.0, 0.0]);
    rig.run(1);
    (rig.stats().examined, rig.stats().chunks_rebuilt)
}

#[test]
fn a_tick_looks_at_what_changed_not_at_what_exists() {
    assert_eq!(work_beside(10), work_beside(600));
    assert!(work_beside(10).0 < 8);
}

#[test]
fn a_tick_with_nothing_changed_looks_at_nothing() {
    let mut rig = Rig::floor();
    rig.stack([0.5, 0.0, 0.5], 3);
    rig.settle_long();
    let stats = rig.stats();
    assert_eq!(
        (stats.examined, stats.chunks_rebuilt, stats.bodies_awake, stats.bodies_parked, stats.journal_entries),
        (0, 0, 0, 3, 0)
    );
}

#[test]
fn the_result_is_the_same_on_any_number_of_threads() {
    let run = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let (mut rig, mut dice) = (Rig::floor(), Dice(1));
            let mut spawn = |_| {
                rig.spawn(
                    (dice.vector(6.0) + Vec3::Y * 7.0).as_dvec3().to_array(),
                    PhysicsBody::dynamic(dice.pick(&[cube(0.3), ball(0.3)])),
                )
            };
            let bodies: Vec<Entity> = (0..500).map(&mut spawn).collect();
            rig.run(90);
            (
                bodies.iter().map(|body| (rig.of::<WorldPos>(*body), rig.of::<Rotation>(*body))).collect::<Vec<_>>(),
                rig.collisions,
            )
        })
    };
    assert!(run(1) == run(3));
}

#[test]
fn a_reader_after_physics_gets_every_message_of_its_first_tick() {
    #[derive(Resource, Default)]
    struct Loads(usize);

    let mut sim = Simulation::default();
    sim.world_mut().init_resource::<Loads>();
    sim.add_systems(Stage::AfterPhysics, |mut loaded: MessageReader<ChunkLoadedEvent>, mut loads: ResMut<Loads>| {
        loads.0 += loaded.read().count();
    });
    for x in 0..5000 {
        sim.world_mut().resource_mut::<VoxelEdits>().insert_chunk(ChunkCoord::new(x, 0, 0), ChunkVoxelData::default());
    }
    sim.tick();
    assert_eq!(sim.world().resource::<Loads>().0, 5000);
}

#[test]
fn messages_last_two_ticks_with_no_reader_and_wait_for_any_reader() {
    #[derive(Message)]
    struct Unread(u32);
    #[derive(Message)]
    struct Awaited(u32);

    let mut sim = Simulation::default();
    let mut patient = sim.world_mut().message_cursor::<Awaited>();
    sim.add_systems(
        Stage::AfterPhysics,
        |tick: Res<TickCount>, mut a: MessageWriter<Unread>, mut b: MessageWriter<Awaited>| {
            a.write(Unread(tick.get() as u32));
            b.write(Awaited(tick.get() as u32));
        },
    );
    (0..10).for_each(|_| sim.tick());
    let mut late = sim.world_mut().message_cursor::<Unread>();
    assert!(late.read(sim.world()).map(|message| message.0).eq(8..10));
    assert!(patient.read(sim.world()).map(|message| message.0).eq(0..10));
}
