//! Prediction, corrections, interpolation, the clock, and shots as a client saw them.

use crate::rig::*;

fn corrected_share(rig: &mut Rig, ticks: usize, mut each: impl FnMut(&mut Rig, usize)) -> f64 {
    let before = rig.peers[0].client.stats();
    for tick in 0..ticks {
        each(rig, tick);
        rig.run(1);
    }
    let after = rig.peers[0].client.stats();
    assert!(after.predicted_ticks - before.predicted_ticks > ticks as u64 * 9 / 10);
    (after.corrected_ticks - before.corrected_ticks) as f64 / (after.predicted_ticks - before.predicted_ticks) as f64
}

fn heading(angle: f32) -> Vec3 {
    Vec3::new(angle.cos(), 0.0, angle.sin())
}

#[test]
fn a_character_moves_in_the_tick_of_its_input_and_ends_where_the_server_has_it() {
    let mut rig = Rig::flat();
    let player = rig.join(slow_link(100));
    let start = rig.peers[0].position();
    rig.peers[0].input.walk = Vec3::X * 6.0;
    rig.run(1);
    assert_eq!((rig.peers[0].position(), position(&rig.sim, player)), (start.offset_by(DVec3::X * 0.1), start));
    rig.run(59);
    rig.peers[0].input.walk = Vec3::ZERO;
    rig.run(40);
    assert!((gap(start, position(&rig.sim, player)) - 6.0).abs() < 0.11);
    assert_eq!((rig.peers[0].position(), rig.peers[0].client.stats().corrected_ticks), (position(&rig.sim, player), 0));
}

#[test]
fn walking_and_jumping_over_hills_on_a_bad_link_is_seldom_corrected() {
    for seed in 0..3 {
        let mut rig = Rig::hills(48.0);
        rig.join(bad_link(seed));
        let share = corrected_share(&mut rig, 1800, |rig, tick| {
            let angle = seed as f32 + (tick as f32 / 40.0).sin() * 2.0;
            rig.peers[0].input = Input { walk: heading(angle) * 5.0, jump: tick % 100 == 0, ..Input::default() };
        });
        assert!(share < 0.01, "{share} with seed {seed}");
    }
}

#[test]
fn each_input_is_applied_once_and_in_order_despite_loss() {
    let mut rig = Rig::flat();
    rig.join(bad_link(7));
    let mut applied = rig.world().message_cursor::<FromClient<Input>>();
    let (mut number, peer) = (0, &mut rig.peers[0]);
    for _ in 0..630 {
        rig.now += TICK;
        rig.server.tick(&mut rig.sim, rig.now);
        peer.client.update(&mut peer.sim, rig.now, |_| {
            number += 1;
            Input { dig: Some(cell(number, 99, 0)), ..Input::default() }
        });
    }
    let numbers = Vec::from_iter(applied.read(rig.sim.world()).filter_map(|input| Some(input.message.dig?.x)));
    assert!(numbers.is_sorted_by(|a, b| a < b) && numbers.iter().filter(|number| **number <= 600).count() >= 598);
}

#[test]
fn a_correction_is_shown_gradually_and_a_teleport_at_once() {
    let mut rig = Rig::flat();
    let player = rig.join(slow_link(50));
    for (shove, longest_step) in [(1.0, 0.05..0.2), (20.0, 19.9..20.1)] {
        let target = position(&rig.sim, player).offset_by(DVec3::X * shove);
        rig.world().entity_mut(player).insert(target);
        let steps = (0..90).map(|_| {
            let before = rig.peers[0].position();
            rig.run(1);
            gap(before, rig.peers[0].position())
        });
        let longest = steps.fold(0.0, f64::max);
        assert!(longest_step.contains(&longest), "{longest}");
        assert_eq!(rig.peers[0].position(), target);
    }
    assert_eq!(rig.peers[0].client.stats().corrected_ticks, 2);
}

#[test]
fn digging_shows_at_once_never_flickers_and_is_taken_back_if_refused() {
    let mut rig = Rig::flat();
    rig.join(bad_link(8));
    for x in 0..40 {
        rig.peers[0].input.dig = Some(cell(x, -1, 3));
        rig.until("the input is taken", |rig| rig.peers[0].input.dig.is_none());
        for _ in 0..4 {
            assert!((0..=x).all(|x| rig.peers[0].sim.voxel(cell(x, -1, 3)) == Voxel::AIR));
            rig.sim.edit(VoxelEdit::set(cell(x, -2, 9), Voxel(2)));
            rig.run(1);
        }
    }
    rig.run(60);
    rig.world().insert_resource(Protected);
    rig.peers[0].input.dig = Some(cell(0, -1, 5));
    rig.run(2);
    assert_eq!(rig.peers[0].sim.voxel(cell(0, -1, 5)), Voxel::AIR);
    assert!(rig.until("it is taken back", |rig| rig.peers[0].sim.voxel(cell(0, -1, 5)) == ROCK) < 60);
    let stats = rig.peers[0].client.stats();
    assert_eq!((stats.edits_confirmed, stats.edits_undone), (40, 1));
}

#[test]
fn falling_into_ones_own_hole_needs_no_correction() {
    let mut rig = Rig::flat();
    let player = rig.join(slow_link(50));
    rig.peers[0].input.dig = Some(cell(0, -1, 0));
    rig.run(90);
    assert!(position(&rig.sim, player).y < 0 && rig.peers[0].position() == position(&rig.sim, player));
    assert_eq!(rig.peers[0].client.stats().corrected_ticks, 0);
}

#[test]
fn a_character_at_rest_stays_where_the_server_has_it_even_on_what_its_client_cannot_see() {
    let mut rig = Rig::flat();
    rig.world().spawn((at(0.5, 0.5, 0.5), PhysicsBody::fixed(cube(0.5)), Visibility::hidden()));
    rig.world().resource_mut::<Start>().0 = at(0.5, 1.9, 0.5);
    let player = rig.join(bad_link(11));
    rig.run(120);
    let corrected =
        corrected_share(&mut rig, 120, |rig, _| assert_eq!(rig.peers[0].position(), position(&rig.sim, player)));
    assert!(corrected == 0.0 && position(&rig.sim, player).y > 1800);
}

/// Walks to and fro on `ship`, whose deck is at `deck` in its own frame, and jumps now and then.
pub fn sail(rig: &mut Rig, ship: Entity, deck: f32, velocity: Velocity) {
    let player = rig.join(bad_link(9));
    rig.world().entity_mut(ship).insert(velocity);
    rig.run(60);
    let aboard = |sim: &Simulation, ship, player| {
        let turn = sim.world().get::<Rotation>(ship).unwrap().0.inverse();
        turn * position(sim, player).offset_from(position(sim, ship)).unwrap().as_vec3()
    };
    let replicas = [ship, player].map(|entity| rig.replica(0, entity).unwrap());
    for (jumps, most) in [(false, 0.01), (true, 0.03)] {
        let share = corrected_share(rig, 880, |rig, tick| {
            let height = aboard(&rig.peers[0].sim, replicas[0], replicas[1]).y - deck;
            assert!((0.84..2.3).contains(&height), "the player is {height} m above the deck");
            rig.peers[0].input =
                Input { walk: heading(tick as f32 / 20.0) * 4.0, jump: jumps && tick % 300 == 100, ..Input::default() };
        });
        assert!(share < most, "{share} at {velocity:?}");
    }
    rig.peers[0].input = Input::default();
    rig.run(90);
    assert!(aboard(&rig.peers[0].sim, replicas[0], replicas[1]).distance(aboard(&rig.sim, ship, player)) < 0.01);
}

#[test]
fn a_character_is_predicted_on_a_ship_that_sails_and_turns() {
    for angular in [Vec3::ZERO, Vec3::Y * 0.3] {
        let mut rig = Rig::empty(ServerSettings::default(), &Identity::generate());
        let hull = PhysicsBody::new(PhysicsBodyType::KinematicVelocityBased, PhysicsShape::cuboid(12.0, 0.5, 12.0));
        let ship = rig.world().spawn((at(0.0, -0.5, 0.0), hull)).id();
        sail(&mut rig, ship, 0.5, Velocity { linear: Vec3::new(10.0, 0.5, 0.0), angular });
    }
}

#[test]
fn others_move_evenly_on_a_bad_link_and_rest_exactly() {
    let mut rig = Rig::flat();
    rig.join(bad_link(10));
    let body = PhysicsBody::new(PhysicsBodyType::KinematicVelocityBased, cube(0.5));
    let cart =
        rig.world().spawn((at(-30.0, 3.0, 5.0), body, Velocity { linear: Vec3::X * 6.0, angular: Vec3::Y })).id();
    rig.run(60);
    let steps = Vec::from_iter((0..500).map(|_| {
        let before = rig.seen(0, cart).unwrap();
        rig.run(1);
        rig.seen::<WorldPos>(0, cart).unwrap().offset_from(before).unwrap().x
    }));
    let uneven = steps.iter().filter(|step| (**step - 0.1).abs() > 0.02).count();
    assert!(uneven < 25 && steps.iter().all(|step| *step >= 0.0), "{uneven} of {steps:?}");
    assert!((0.5..2.0).contains(&gap(rig.seen(0, cart).unwrap(), position(&rig.sim, cart))));
    rig.world().entity_mut(cart).insert(Velocity::ZERO);
    rig.run(90);
    assert_eq!(rig.seen(0, cart), Some(position(&rig.sim, cart)));
    assert!(
        rig.seen::<Rotation>(0, cart).unwrap().0.abs_diff_eq(rig.sim.world().get::<Rotation>(cart).unwrap().0, 1e-6)
    );
}

#[test]
fn the_clock_follows_a_server_that_drifts_or_stalls_and_a_client_that_hangs() {
    let mut rig = Rig::flat();
    rig.join(slow_link(40));
    let wander = |rig: &mut Rig, tick: usize| rig.peers[0].input.walk = heading(tick as f32 / 10.0) * 4.0;
    for drift in [0.99, 1.01] {
        let share = corrected_share(&mut rig, 900, |rig, tick| {
            rig.now = rig.now + TICK.mul_f64(drift) - TICK;
            wander(rig, tick);
        });
        assert!(share < 0.005, "{share} at a rate of {drift}");
    }
    for stall in [10, 50, 300] {
        for _ in 0..stall {
            rig.now += TICK;
            rig.peers[0].update(rig.now);
        }
        rig.run(150);
        assert_eq!(corrected_share(&mut rig, 200, wander), 0.0, "after the server stalled for {stall} ticks");
        rig.peers[0].hung = true;
        rig.run(stall);
        rig.peers[0].hung = false;
        rig.run(60);
        assert_eq!(corrected_share(&mut rig, 200, wander), 0.0, "after the client hung for {stall} ticks");
    }
}

/// What a shot hits as its client saw the world, and as the world is.
pub fn shoot(rig: &mut Rig, origin: WorldPos, direction: Vec3) -> (Option<SeenHit>, Option<Hit>) {
    let mut inputs = rig.world().message_cursor::<FromClient<Input>>();
    inputs.clear(rig.sim.world());
    rig.peers[0].input.shoot = Some((origin, direction));
    let mut tick = |_| {
        rig.now += TICK;
        rig.server.receive(&mut rig.sim, rig.now);
        let (world, all) = (rig.sim.world(), HitFilter::default());
        let hits = inputs.read(world).find(|input| input.message.shoot.is_some()).map(|input| {
            let now = rig.sim.physics().cast_ray(origin, direction, 50.0, all);
            (cast_ray_as_seen(world, input.player, origin, direction, 50.0, all), now)
        });
        rig.sim.tick();
        rig.server.send(&mut rig.sim, rig.now);
        rig.peers[0].update(rig.now);
        hits
    };
    (0..120).find_map(&mut tick).expect("the shot arrives")
}

#[test]
fn a_shot_hits_what_the_client_saw_up_to_the_cap() {
    for (one_way, hits) in [(20, true), (120, true), (400, false)] {
        let mut rig = Rig::flat();
        rig.join(slow_link(one_way));
        let body = PhysicsBody::new(PhysicsBodyType::KinematicVelocityBased, cube(0.1));
        let bird = rig.world().spawn((at(-20.0, 5.0, 10.0), body, Velocity::linear(Vec3::X * 10.0))).id();
        rig.run(121);
        let origin = rig.seen::<WorldPos>(0, bird).unwrap().offset_by(DVec3::Z * -8.0);
        let (seen, now) = shoot(&mut rig, origin, Vec3::Z);
        assert_eq!((seen.and_then(|hit| hit.body), now), (hits.then_some(bird), None), "at {one_way} ms");
        seen.inspect(|hit| {
            assert!((hit.distance - 7.9).abs() < 0.01 && gap(hit.point, position(&rig.sim, bird)) < 0.35)
        });
    }
}

#[test]
fn a_shot_meets_the_terrain_and_the_bodies_that_the_client_saw() {
    let mut rig = Rig::flat();
    rig.sim.edit(VoxelEdit::fill(cell(8, 3, 5), cell(9, 3, 5), ROCK));
    rig.world().spawn((at(4.0, 3.5, 5.5), PhysicsBody::fixed(cube(0.5)), Visibility::hidden()));
    rig.join(slow_link(80));
    rig.sim.edit(VoxelEdit::set(cell(8, 3, 5), Voxel::AIR));
    rig.sim.edit(VoxelEdit::set(cell(6, 3, 5), ROCK));
    rig.world().spawn((at(2.0, 3.5, 5.5), PhysicsBody::fixed(cube(0.5))));
    let (seen, now) = shoot(&mut rig, at(0.0, 3.5, 5.5), Vec3::X);
    assert_eq!(seen.map(|hit| (hit.voxel, hit.distance, hit.normal)), Some((Some(cell(8, 3, 5)), 8.0, Vec3::NEG_X)));
    assert_eq!(now.unwrap().distance, 1.5);

    rig.run(60);
    rig.peers[0].input.dig = Some(cell(6, 3, 5));
    rig.run(4);
    assert_eq!(
        shoot(&mut rig, at(5.0, 3.5, 5.5), Vec3::X).0.unwrap().voxel,
        Some(cell(9, 3, 5)),
        "it saw its own hole"
    );
}
