//! Plays each ready-made scene with the keys that a newcomer is told of, without a window.

use std::time::Duration;

use esker_physics::blocks::Submerged;
use esker_physics::movement::Footing;
use esker_physics::prelude::*;
use esker_physics::vehicles::VehicleState;
use esker_physics::volumes::Debris;

use super::explorer::Steering;
use super::figures::{Solid, figures};
use super::sandbox::{Action, Sandbox};
use crate::scene::showpiece::Showpiece;

const FORWARD: Vec3 = Vec3::Z;

fn hold(sandbox: &mut Sandbox, wish: Vec3, seconds: f32) {
    for _ in 0..(seconds * 30.0) as u32 {
        sandbox.advance(Steering { wish, hurry: false }, Duration::from_secs(1) / 30);
    }
}

fn position(sandbox: &Sandbox, entity: Entity) -> Vec3 {
    sandbox.sim.world().get::<WorldPos>(entity).unwrap().to_meters().as_vec3()
}

fn ahead(sandbox: &Sandbox) -> Vec3 {
    sandbox.explorer.orientation() * Vec3::NEG_Z
}

fn footing(sandbox: &Sandbox) -> Option<Footing> {
    sandbox.sim.world().get::<CharacterState>(sandbox.explorer.entity).unwrap().footing
}

#[test]
fn a_swimmer_floats_dives_comes_up_and_reaches_the_bank() {
    let mut sandbox = Sandbox::of(Showpiece::Swim);
    hold(&mut sandbox, Vec3::ZERO, 2.0);
    assert!(footing(&sandbox).is_none() && sandbox.fluid_at_eye().is_none());
    hold(&mut sandbox, Vec3::NEG_Y, 1.0);
    assert!(sandbox.fluid_at_eye().is_some());
    hold(&mut sandbox, Vec3::ZERO, 4.0);
    assert!(sandbox.fluid_at_eye().is_none());
    hold(&mut sandbox, Vec3::X, 4.0);
    hold(&mut sandbox, FORWARD, 14.0);
    assert!(footing(&sandbox).is_some() && sandbox.sim.world().get::<Submerged>(sandbox.explorer.entity).is_none());
}

#[test]
fn the_car_jumps_scatters_the_crates_turns_on_its_wheels_and_is_left_parked() {
    let mut sandbox = Sandbox::of(Showpiece::Drive);
    let car = sandbox.explorer.craft().unwrap();
    let stacked = |sandbox: &Sandbox| {
        let bodies = sandbox.sim.world().iter_component::<PhysicsBody>();
        bodies.filter(|&(body, _)| body != car && position(sandbox, body).y > 1.2).count()
    };
    let (before, mut flew) = (stacked(&sandbox), false);
    for _ in 0..75 {
        hold(&mut sandbox, FORWARD, 0.1);
        let state = sandbox.sim.world().get::<VehicleState>(car).unwrap();
        flew |= state.speed > 10.0 && state.wheels.iter().all(|wheel| wheel.footing.is_none());
    }
    hold(&mut sandbox, FORWARD + Vec3::X, 2.0);
    assert!(flew && stacked(&sandbox) < before && ahead(&sandbox).x > 0.3, "{flew} {}", position(&sandbox, car));
    hold(&mut sandbox, Vec3::Y, 4.0);
    assert!((sandbox.sim.world().get::<Rotation>(car).unwrap().0 * Vec3::Y).y > 0.9);

    sandbox.perform(Action::BoardOrAlight, FORWARD);
    hold(&mut sandbox, Vec3::ZERO, 3.0);
    assert!(footing(&sandbox).is_some() && sandbox.sim.world().get::<Sleeping>(car).is_some());
    sandbox.sim.world_mut().entity_mut(car).insert(Rotation(Quat::from_rotation_z(3.0)));
    sandbox.perform(Action::GoHome, FORWARD);
    hold(&mut sandbox, Vec3::ZERO, 2.0);
    assert!(
        sandbox.explorer.craft().is_some() && (sandbox.sim.world().get::<Rotation>(car).unwrap().0 * Vec3::Y).y > 0.9
    );
}

#[test]
fn the_ship_climbs_turns_and_carries_its_pilot_and_its_wreckage_falls() {
    let mut sandbox = Sandbox::of(Showpiece::Fly);
    let ship = sandbox.explorer.craft().unwrap();
    let (start, course) = (position(&sandbox, ship), ahead(&sandbox));
    hold(&mut sandbox, Vec3::ONE, 3.0);
    let moved = position(&sandbox, ship) - start;
    assert!(moved.y > 10.0 && moved.with_y(0.0).length() > 20.0 && course.cross(ahead(&sandbox)).y < -0.5, "{moved}");
    sandbox.perform(Action::BoardOrAlight, FORWARD);
    hold(&mut sandbox, Vec3::ZERO, 3.0);
    assert_eq!(footing(&sandbox), Some(Footing::Body(ship)));

    let height = position(&sandbox, ship).y;
    sandbox.perform(Action::Blast, Vec3::NEG_Y);
    sandbox.perform(Action::BoardOrAlight, FORWARD);
    hold(&mut sandbox, Vec3::ZERO, 2.0);
    let pieces = Vec::from_iter(sandbox.sim.world().iter_component::<Debris>().map(|(it, _)| position(&sandbox, it).y));
    assert!(!pieces.is_empty() && pieces.iter().all(|&y| y < height - 5.0), "{pieces:?} from {height}");
}

#[test]
fn a_blast_in_the_middle_of_the_picture_breaks_the_boathouse_and_a_reload_mends_it() {
    let mut sandbox = Sandbox::of(Showpiece::Blast);
    let pieces = |sandbox: &Sandbox| sandbox.sim.world().iter_component::<Debris>().count();
    sandbox.perform(Action::Blast, ahead(&sandbox));
    hold(&mut sandbox, Vec3::ZERO, 0.2);
    assert!(pieces(&sandbox) > 30 && sandbox.sim.audit().is_clean(), "{}", pieces(&sandbox));
    assert!(sandbox.successor().is_none());
    sandbox.perform(Action::Reload, FORWARD);
    let again = sandbox.successor().unwrap();
    assert_eq!((again.showpiece(), pieces(&again)), (Some(Showpiece::Blast), 0));
}

#[test]
fn holding_one_key_walks_round_the_planet_upright_in_under_forty_seconds() {
    for heading in [0.0, 0.1] {
        let mut sandbox = Sandbox::of(Showpiece::Planet);
        sandbox.explorer.turn(glam::Vec2::X * heading);
        let mut heights = Vec::new();
        for _ in 0..80 {
            hold(&mut sandbox, FORWARD, 0.5);
            let eye = sandbox.eye().to_meters().as_vec3();
            assert!(
                (20.5..24.0).contains(&eye.length())
                    && (sandbox.explorer.frame() * Vec3::Y).dot(eye.normalize()) > 0.999
            );
            heights.push(eye.normalize().y);
        }
        assert!(heights.iter().skip_while(|&&y| y > -0.9).any(|&y| y > 0.9), "{heights:?}");
    }
}

#[test]
fn every_shape_is_drawn_where_a_ray_meets_it() {
    let mut sandbox = Sandbox::of(Showpiece::Drive);
    let arm = ExtraCollider::new(PhysicsShape::cone(1.0, 0.5), Vec3::X * 3.0).with_rotation(Quat::from_rotation_z(2.0));
    let body = (PhysicsBody::fixed(PhysicsShape::sphere(0.5)), ExtraColliders(vec![arm]));
    sandbox.sim.world_mut().spawn((WorldPos::from_meters(20.0, 5.0, 0.0), Rotation(Quat::from_rotation_y(1.0)), body));
    hold(&mut sandbox, Vec3::ZERO, 3.0);
    let (figures, eye) = (figures(&sandbox), sandbox.eye());
    let count = |is: fn(&Solid) -> bool| figures.iter().filter(|figure| is(&figure.solid)).count();
    assert_eq!([count(|it| *it == Solid::Cone), count(|it| matches!(it, Solid::Hull(_)))], [14 + 4 + 1, 3 + 4]);
    assert_eq!(count(|it| *it == Solid::Cylinder), 4 + 4 + 4, "barrels, capsules and wheels");
    for figure in &figures {
        for [a, b, c] in figure.solid.triangles().iter().map(|it| it.map(|corner| figure.transform * corner)) {
            let (middle, normal) = (figure.position + (a + b + c) / 3.0, (b - a).cross(c - a).normalize());
            let outside = eye.offset_by((middle + normal * 0.05).into());
            let hit = sandbox.sim.physics().cast_ray(outside, -normal, 1.0, HitFilter::default().without_terrain());
            assert!(hit.is_some_and(|hit| (hit.distance - 0.05).abs() < 0.01), "{hit:?} for {figure:?}");
        }
    }
}
