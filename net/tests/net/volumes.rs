//! Bodies made of voxels: how they arrive, change and come apart, and what a player can do with them.

use esker_physics::volumes::*;
use fastrand::Rng;

use crate::feel::{sail, shoot};
use crate::rig::*;

fn block(voxel_size: f32, size: [u32; 3]) -> VoxelVolume {
    VoxelVolume::from_fn(voxel_size, size.into(), |_| ROCK)
}

/// Full of materials that do not compress.
fn motley(voxel_size: f32, size: [u32; 3]) -> VoxelVolume {
    let mut dice = Rng::with_seed(1);
    VoxelVolume::from_fn(voxel_size, size.into(), |_| Voxel(dice.u16(1..5)))
}

fn edit(rig: &mut Rig, entity: Entity, edit: VoxelEdit) {
    rig.world().resource_mut::<VoxelEdits>().push_to(entity, edit);
}

fn voxels(sim: &Simulation) -> u64 {
    sim.world().iter_component::<VoxelVolume>().map(|(_, volume)| volume.solid_count()).sum()
}

fn agrees(rig: &Rig, peer: usize) -> bool {
    let mut all = rig.sim.world().iter_component::<VoxelVolume>();
    all.all(|(entity, volume)| rig.seen(peer, entity).as_ref() == Some(volume))
}

fn received(rig: &Rig) -> u64 {
    rig.peers[0].client.stats().traffic.received
}

#[test]
fn a_small_volume_comes_with_its_entity_and_can_be_meshed_and_hit() {
    let mut rig = Rig::flat();
    rig.join(bad_link(1));
    rig.peers[0].sim.world_mut().resource_mut::<VoxelSettings>().meshing = true;
    let chest =
        rig.world().spawn((at(5.0, 0.0, 5.0), PhysicsBody::dynamic(PhysicsShape::Voxels), motley(0.1, [10; 3]))).id();
    let drawing = rig.world().spawn((at(8.0, 0.0, 5.0), block(0.5, [2; 3]))).id();
    rig.until("they enter", |rig| rig.replica(0, chest).or(rig.replica(0, drawing)).is_some());
    assert!(agrees(&rig, 0) && rig.seen::<PendingParts>(0, chest).is_none());
    let hit = rig.peers[0].sim.physics().cast_ray(at(5.35, 3.0, 5.55), Vec3::NEG_Y, 9.0, HitFilter::default()).unwrap();
    assert_eq!((Some(hit.entity), hit.cell.unwrap().position), (rig.replica(0, chest), cell(3, 9, 5)));
    rig.until("it is meshed", |rig| rig.seen::<VolumeMesh>(0, chest).is_some());

    rig.world().entity_mut(drawing).insert(block(0.25, [40, 1, 1]));
    rig.until("another voxel size arrives", |rig| agrees(rig, 0));
    for spoil in [None, Some(VoxelVolume::new(f32::NAN))] {
        rig.world().entity_mut(chest).insert(block(0.1, [3; 3]));
        rig.until("it is back", |rig| agrees(rig, 0));
        rig.world().entity_mut(chest).remove::<VoxelVolume>();
        spoil.into_iter().for_each(|volume| _ = rig.world().entity_mut(chest).insert(volume));
        rig.until("it is gone", |rig| rig.seen::<VoxelVolume>(0, chest).is_none());
    }
    assert!(rig.replica(0, chest).is_some() && rig.peers[0].sim.audit().is_clean());
}

#[test]
fn a_level_comes_nearest_first_within_the_budget_and_nobody_falls_through_what_is_pending() {
    let mut rig = Rig::empty(ServerSettings::default(), &Identity::generate());
    // Its position is far out of range.
    let floor = (at(-140.0, -4.0, -16.0), PhysicsBody::fixed(PhysicsShape::Voxels), motley(0.5, [320, 8, 64]));
    let level = rig.world().spawn(floor).id();
    rig.connect(slow_link(30));
    rig.until("it enters", |rig| rig.replica(0, level).is_some());
    let pending = rig.seen::<PendingParts>(0, level).unwrap();
    assert!(!pending.contains(ChunkCoord::new(8, 0, 1)) && pending.contains(ChunkCoord::new(0, 0, 0)));
    assert!(rig.peers[0].client.ground_loaded(&rig.peers[0].sim) < 1.0);

    // The player is put on the far end, and an edit there does not wait for the rest.
    let player = rig.player(0);
    rig.world().entity_mut(player).insert(at(-135.0, 0.9, 0.0));
    edit(&mut rig, level, VoxelEdit::set(cell(280, 7, 40), Voxel::AIR));
    let (before, mut edited_after) = (received(&rig), None);
    let ticks = rig.until("all of it has come", |rig| {
        assert!(rig.peers[0].position().to_meters().y > 0.8);
        if rig.seen::<VoxelVolume>(0, level).unwrap().get(cell(280, 7, 40)) == Voxel::AIR {
            edited_after.get_or_insert(received(rig) - before);
        }
        rig.seen::<PendingParts>(0, level).is_none()
    });
    let bytes = received(&rig) - before;
    assert!(bytes > 60_000 && edited_after.unwrap() < bytes / 3, "{bytes} {edited_after:?}");
    assert!(bytes * 8 * 60 / (ticks as u64) < 600_000, "{bytes} bytes in {ticks} ticks");
    assert!(agrees(&rig, 0) && rig.peers[0].client.stats().corrected_ticks <= 1);

    rig.run(60);
    let (quiet, _) = rig.rates(0, 60);
    edit(&mut rig, level, VoxelEdit::sphere(cell(100, 7, 32), 2.0, Voxel::AIR));
    let (edited, _) = rig.rates(0, 60);
    assert!(agrees(&rig, 0) && (edited - quiet) / 8.0 < 400.0, "{edited} bits, and {quiet} without");
}

#[test]
fn a_ship_that_is_cut_in_flight_parts_in_one_tick_without_a_jump_and_costs_its_cut() {
    for (link, slack) in [(slow_link(50), 0.03), (bad_link(2), 0.5), (bad_link(3), 0.5)] {
        let mut rig = Rig::flat();
        let body = (PhysicsBody::dynamic(PhysicsShape::Voxels), GravityScale(0.0), motley(0.1, [120, 30, 30]));
        let ship = rig.world().spawn((at(-10.0, 9.0, 5.0), body)).id();
        rig.join(link);
        rig.until("the ship has come", |rig| agrees(rig, 0));
        rig.world().entity_mut(ship).insert(Velocity::linear(Vec3::X * 10.0));
        rig.run(61);
        let mut events = rig.peers[0].sim.world_mut().message_cursor::<VolumeSplitEvent>();
        let (before, whole) = (received(&rig), voxels(&rig.sim));
        edit(&mut rig, ship, VoxelEdit::fill(cell(70, 0, 0), cell(70, 29, 29), Voxel::AIR));
        rig.until("it has split", |rig| voxels(&rig.peers[0].sim) != whole);
        assert!(agrees(&rig, 0) && voxels(&rig.peers[0].sim) == whole - 900);
        assert!(received(&rig) - before < 2000, "{} bytes for 44,100 voxels", received(&rig) - before);

        let event = events.read(rig.peers[0].sim.world()).next().unwrap().clone();
        let (source, piece) = (event.source.unwrap(), event.pieces[0]);
        assert_eq!((Some(source), piece.offset), (rig.replica(0, ship), cell(71, 0, 0)));
        assert!(rig.peers[0].sim.world().get::<Debris>(piece.entity).is_some());
        for _ in 0..30 {
            let apart = gap(position(&rig.peers[0].sim, source), position(&rig.peers[0].sim, piece.entity));
            assert!((apart - 7.1).abs() <= slack, "the halves are {apart} m apart");
            rig.run(1);
        }
    }
}

#[test]
fn terrain_that_collapses_is_never_missing_or_doubled() {
    let mut rig = Rig::flat();
    rig.sim.edit(VoxelEdit::fill(cell(10, 0, -2), cell(13, 39, 1), Voxel(2)));
    rig.join(bad_link(4));
    rig.world().insert_resource(Collapse::default());
    let mut events = rig.peers[0].sim.world_mut().message_cursor::<VolumeSplitEvent>();
    rig.sim.edit(VoxelEdit::fill(cell(10, 1, -2), cell(13, 1, 1), Voxel::AIR));
    for _ in 0..90 {
        rig.run(1);
        let client = &rig.peers[0].sim;
        let standing = [cell(10, 5, -2), cell(13, 39, 1)].map(|cell| client.voxel(cell).is_solid());
        assert_eq!(standing, [voxels(client) == 0; 2]);
    }
    assert!(agrees(&rig, 0) && voxels(&rig.peers[0].sim) == 38 * 16);
    assert_eq!(Vec::from_iter(events.read(rig.peers[0].sim.world()).map(|event| event.source)), [None]);
}

#[test]
fn more_pieces_than_the_budget_carries_all_arrive_and_drop_nobody() {
    let mut rig = Rig::with(ServerSettings::default().with_bandwidth(64_000));
    let teeth = |cell: UVec3| if cell.y == 0 || (cell.x | cell.z).is_multiple_of(2) { ROCK } else { Voxel::AIR };
    let comb = VoxelVolume::from_fn(0.25, UVec3::new(32, 2, 32), teeth);
    let comb = rig.world().spawn((at(4.0, 0.0, 0.0), PhysicsBody::dynamic(PhysicsShape::Voxels), comb)).id();
    rig.join(slow_link(30));
    let mut events = rig.peers[0].sim.world_mut().message_cursor::<VolumeSplitEvent>();
    edit(&mut rig, comb, VoxelEdit::fill(cell(0, 0, 0), cell(31, 0, 31), Voxel::AIR));
    rig.run(1);
    assert_eq!(rig.sim.world().iter_component::<VoxelVolume>().count(), 256);
    assert!(rig.rates(0, 180).0 < 80_000.0);
    rig.until("all have come", |rig| agrees(rig, 0));
    let announced: usize = events.read(rig.peers[0].sim.world()).map(|event| event.pieces.len()).sum();
    assert!((20..200).contains(&announced), "{announced}");
}

#[test]
fn the_pieces_of_a_hidden_volume_are_hidden_unless_the_game_shows_them() {
    let mut rig = Rig::flat();
    let [insider, _] = [0, 1].map(|_| rig.join(slow_link(20)));
    let body =
        (PhysicsBody::dynamic(PhysicsShape::Voxels), block(0.2, [20, 2, 2]), Visibility::nearby().only([insider]));
    let plank = rig.world().spawn((at(4.0, 0.0, 0.0), body)).id();
    rig.run(30);
    edit(&mut rig, plank, VoxelEdit::fill(cell(15, 0, 0), cell(15, 1, 1), Voxel::AIR));
    rig.run(30);
    assert_eq!([voxels(&rig.peers[0].sim), voxels(&rig.peers[1].sim)], [76, 0]);

    let mut events = rig.peers[1].sim.world_mut().message_cursor::<VolumeSplitEvent>();
    rig.sim.add_systems(Stage::AfterPhysics, |mut splits: MessageReader<VolumeSplitEvent>, mut commands: Commands| {
        splits
            .read()
            .flat_map(|it| &it.pieces)
            .for_each(|it| _ = commands.entity(it.entity).insert(Visibility::nearby()));
    });
    edit(&mut rig, plank, VoxelEdit::fill(cell(2, 0, 0), cell(2, 1, 1), Voxel::AIR));
    rig.run(30);
    assert_eq!(voxels(&rig.peers[1].sim), 8);
    assert_eq!(events.read(rig.peers[1].sim.world()).next().unwrap().source, Some(Entity::PLACEHOLDER));
}

#[test]
fn a_character_is_predicted_on_a_ship_of_voxels() {
    for (kind, angular) in
        [(PhysicsBodyType::KinematicVelocityBased, Vec3::Y * 0.3), (PhysicsBodyType::Dynamic, Vec3::ZERO)]
    {
        let mut rig = Rig::empty(ServerSettings::default(), &Identity::generate());
        let mut deck = VoxelVolume::new(0.25);
        deck.apply(VoxelEdit::fill(cell(-48, -4, -48), cell(47, -1, 47), ROCK)).unwrap();
        let body = (PhysicsBody::new(kind, PhysicsShape::Voxels), GravityScale(0.0), deck);
        let ship = rig.world().spawn((at(0.0, 0.0, 0.0), body)).id();
        sail(&mut rig, ship, 0.0, Velocity { linear: Vec3::new(10.0, 0.5, 0.0), angular });
    }
}

#[test]
fn digging_a_volume_shows_at_once_and_is_taken_back_if_refused() {
    let mut rig = Rig::flat();
    let wall =
        rig.world().spawn((at(3.0, 0.0, 0.0), PhysicsBody::fixed(PhysicsShape::Voxels), block(0.1, [40, 9, 3]))).id();
    rig.join(bad_link(5));
    let (replica, shown) = (rig.replica(0, wall).unwrap(), |rig: &Rig| rig.seen::<VoxelVolume>(0, wall).unwrap());
    for x in 0..20 {
        rig.peers[0].input.carve = Some((replica, cell(x, 8, 0)));
        rig.until("the input is taken", |rig| rig.peers[0].input.carve.is_none());
        for _ in 0..4 {
            assert!((0..=x).all(|x| shown(&rig).get(cell(x, 8, 0)) == Voxel::AIR));
            edit(&mut rig, wall, VoxelEdit::set(cell(x, 0, 0), Voxel(2)));
            rig.run(1);
        }
    }
    rig.run(60);
    rig.world().insert_resource(Protected);
    rig.peers[0].input.carve = Some((replica, cell(30, 8, 0)));
    rig.run(2);
    assert_eq!(shown(&rig).get(cell(30, 8, 0)), Voxel::AIR);
    assert!(rig.until("it is taken back", |rig| agrees(rig, 0)) < 60);
    let stats = rig.peers[0].client.stats();
    assert_eq!((stats.edits_confirmed, stats.edits_undone), (20, 1));
}

#[test]
fn a_shot_hits_the_cell_that_the_client_saw_in_a_volume_that_moves_and_changes() {
    let changes = [
        VoxelEdit::set(cell(0, 0, 0), ROCK),
        VoxelEdit::fill(cell(90, 0, 0), cell(99, 9, 9), Voxel::AIR),
        VoxelEdit::fill(cell(0, -5, -5), cell(99, 15, -1), Voxel(2)),
    ];
    for (change, spin) in changes.into_iter().flat_map(|change| [(change, 0.0), (change, 0.1)]) {
        let mut rig = Rig::flat();
        rig.join(slow_link(100));
        let body = (
            PhysicsBody::new(PhysicsBodyType::KinematicVelocityBased, PhysicsShape::Voxels),
            block(0.1, [100, 10, 10]),
        );
        let velocity = Velocity { linear: Vec3::NEG_X * 6.0, angular: Vec3::Y * spin };
        let kite = rig.world().spawn((at(10.0, 5.0, 10.0), body, velocity)).id();
        rig.run(121);
        let turn = rig.seen::<Rotation>(0, kite).unwrap_or_default().0;
        let origin = rig.seen::<WorldPos>(0, kite).unwrap().offset_by((turn * Vec3::new(9.55, 0.45, -4.0)).into());
        edit(&mut rig, kite, change);
        let (seen, now) = shoot(&mut rig, origin, turn * Vec3::Z);
        let seen = seen.unwrap();
        assert_eq!(
            (seen.body, seen.voxel, seen.cell, now),
            (Some(kite), None, Some(cell(95, 4, 0)), None),
            "{change:?}"
        );
        assert!((seen.distance - 4.0).abs() < 0.02 && seen.normal.z < -0.9);
    }
}

#[test]
fn a_client_leaves_a_server_whose_volumes_pass_its_memory_and_gets_back_what_leaves() {
    let mut rig = Rig::empty(ServerSettings::default().with_bandwidth(20_000_000), &Identity::generate());
    let settings = ClientSettings::default().with_max_memory(300_000);
    rig.dial(simulation(), &protocol(), &rig.invitation(), settings, slow_link(0));
    for _ in 0..12 {
        let passing = rig.world().spawn(motley(1.0, [64; 3])).id();
        rig.until("it has come", |rig| agrees(rig, 0));
        rig.world().despawn(passing);
    }
    rig.world().spawn(motley(1.0, [128, 128, 64]));
    assert_eq!(rig.until_dropped(0).cause, Cause::OverLimit);
}
