//! Transforms follow bodies smoothly, and only those that moved are written.

use std::time::Duration;

use bevy_app::FixedUpdate;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemState;
use bevy_esker::esker::{PhysicsSettings, Quat, Sleeping, Vec3};
use bevy_esker::prelude::*;
use bevy_transform::prelude::*;

use crate::game::Game;

#[test]
fn a_body_is_drawn_one_tick_late_at_any_frame_rate() {
    for ticks_a_frame in [0.23, 1.0, 2.6] {
        let mut game = Game::new();
        let ball = game.drifter(WorldPos::ZERO, Vec3::X * 6.0);
        for frame in 1..=20 {
            game.frame(ticks_a_frame);
            let (expected, drawn) = ((f64::from(frame) * ticks_a_frame - 1.0).max(0.0) * 0.1, game.drawn_at(ball).x);
            assert!((f64::from(drawn) - expected).abs() < 0.002, "{drawn} for {expected} in frame {frame}");
        }
    }
}

#[test]
fn bevys_fixed_clock_follows_the_simulations() {
    let mut game = Game::new();
    game.theirs().resource_mut::<PhysicsSettings>().set_timestep(Duration::from_millis(40)).unwrap();
    game.frames(5);
    assert_eq!(game.esker().tick_count(), 5);
}

#[test]
fn a_teleport_is_shown_at_once_and_a_turn_of_the_head_leaves_the_walk_smooth() {
    let mut game = Game::new();
    let ball = game.drifter(WorldPos::ZERO, Vec3::X * 6.0);
    game.frame(3.25);
    game.theirs().entity_mut(ball).insert(Rotation(Quat::from_rotation_y(1.0)));
    game.frame(0.25);
    let ours = game.link(ball);
    let transform = *game.ours().get::<Transform>(ours).unwrap();
    assert!((transform.translation.x - 0.25).abs() < 0.002 && transform.rotation == Quat::from_rotation_y(1.0));
    game.theirs().entity_mut(ball).insert(WorldPos::from_meters(100.0, 0.0, 0.0));
    for _ in 0..6 {
        game.frame(0.25);
        assert!((100.0..100.2).contains(&game.drawn_at(ball).x));
    }
}

#[test]
fn a_platform_that_is_moved_before_each_tick_glides_and_then_stops() {
    let mut game = Game::new();
    let platform = game.theirs().spawn((WorldPos::ZERO, PhysicsBody::kinematic(PhysicsShape::sphere(1.0)))).id();
    let slide = move |mut esker: ResMut<Esker>| {
        let at = WorldPos::from_meters(esker.tick_count().min(5) as f64, 0.0, 0.0);
        esker::DetectChangesMut::set_if_neq(&mut esker.world_mut().get_mut(platform).unwrap(), at);
    };
    game.0.add_systems(FixedUpdate, slide.before(EskerSystems::Tick));
    game.frame(4.5);
    assert!((game.drawn_at(platform).x - 2.5).abs() < 0.002);
    game.frames(3);
    for _ in 0..8 {
        game.frame(0.3);
        assert_eq!(game.drawn_at(platform).x, 5.0);
    }
}

#[test]
fn a_paused_simulation_stands_still() {
    #[derive(Resource)]
    struct Paused;

    let mut game = Game::new();
    game.0.configure_sets(FixedUpdate, EskerSystems::Tick.run_if(not(resource_exists::<Paused>)));
    let ball = game.drifter(WorldPos::ZERO, Vec3::X * 6.0);
    game.frames(3);
    game.ours().insert_resource(Paused);
    game.frames(1);
    for _ in 0..8 {
        game.frame(0.3);
        assert_eq!(game.drawn_at(ball).x, 0.3);
    }
}

#[test]
fn sleepers_are_drawn_where_they_rest_and_are_not_written_again() {
    let mut game = Game::with_floor();
    let chests = [2.0, 6.0, 10.0].map(|x| game.crate_at(x, 1.0, 4.0));
    let ball = game.drifter(WorldPos::from_meters(0.0, 9.0, 0.0), Vec3::X);
    game.frames(1);
    let scaled = game.link(chests[0]);
    game.ours().get_mut::<Transform>(scaled).unwrap().scale = Vec3::splat(2.0);
    (0..40).for_each(|_| game.frame(3.3));
    for chest in chests {
        assert!(game.theirs().get::<Sleeping>(chest).is_some());
        assert_eq!(game.theirs().get::<WorldPos>(chest).unwrap().to_meters().as_vec3(), game.drawn_at(chest));
    }
    let mut written = SystemState::<Query<Entity, Changed<Transform>>>::new(game.ours());
    written.get(game.ours()).unwrap();
    game.frames(3);
    assert_eq!(Vec::from_iter(written.get(game.0.world()).unwrap().iter()), [game.link(ball)]);
    assert_eq!(game.ours().get::<Transform>(scaled).unwrap().scale, Vec3::splat(2.0));
}
