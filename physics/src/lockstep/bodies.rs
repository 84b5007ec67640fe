//! Gives bodies to the entities that should have them, takes them from the rest, and passes on the user's writes.

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use glam::Quat;
use parry3d::math::Pose;
use rapier3d::prelude::{RigidBodyBuilder, RigidBodyType};

use super::changes::Wrote;
use super::{Tick, blueprint, writeback};
use crate::error::{Checked, report};
use crate::store::{Id, IslandId, offset, recycle};
use crate::*;

/// The entity's body, if both its handles are there and are its own.
fn own_body(tick: &Tick, entity: Entity) -> Option<Id> {
    let key = tick.world.get::<RigidBodyHandle>(entity)?.0;
    (tick.world.get(entity) == Some(&ColliderHandle(key))
        && tick.store.owned(entity, key).is_some()
        && tick.store.hull(key.id).is_none())
    .then_some(key.id)
}

/// Takes the handles from each entity that should not have them, and freezes or thaws it.
pub(super) fn strip(tick: &mut Tick) {
    let mut list = std::mem::take(&mut tick.memory.pending.bodies);
    for &(entity, wrote) in &list {
        tick.memory.joints.note_body(entity, &mut tick.memory.pending.joints);
        if tick.world.contains(entity) {
            strip_one(tick, entity, wrote);
        }
    }
    list.retain(|(entity, _)| {
        tick.world.get::<PhysicsBody>(*entity).is_some() && tick.world.get::<Frozen>(*entity).is_none()
    });
    tick.memory.pending.bodies = list;
}

fn strip_one(tick: &mut Tick, entity: Entity, wrote: Wrote) {
    let own = own_body(tick, entity);
    let (Some(&at), Some(body)) = (tick.world.get::<WorldPos>(entity), tick.world.get::<PhysicsBody>(entity)) else {
        if drop_handles(tick, entity) | tick.remove::<Frozen>(entity) {
            tick.remove::<Sleeping>(entity);
        }
        return;
    };
    let slack = blueprint::slack(tick.world, entity, body);
    let frozen = tick.world.get::<Frozen>(entity).is_some();
    let at = match own {
        Some(id) if !at.is_valid() => tick.store.position(id),
        _ => at,
    };
    let had_body = own.is_some() || !frozen && tick.world.get::<ColliderHandle>(entity).is_some();
    if !at.is_valid() || tick.store.coverage.body_island(at, slack, had_body).is_some() {
        tick.remove::<Frozen>(entity);
        if own.is_none() {
            drop_handles(tick, entity);
        }
        return;
    }
    if let Some(id) = own {
        if !wrote.contains(Wrote::POSITION) {
            tick.store.let_go(id);
        }
        // A write or a blow in this same tick would have woken it.
        if !(wrote - Wrote::SLEEP).is_empty() {
            tick.remove::<Sleeping>(entity);
        }
    }
    drop_handles(tick, entity);
    tick.put(entity, at);
    tick.world.entity_mut(entity).insert(Frozen { at });
    tick.store.frozen.file(entity, at, slack);
}

/// Returns whether it had any.
fn drop_handles(tick: &mut Tick, entity: Entity) -> bool {
    tick.remove::<Held>(entity);
    tick.remove::<Buried>(entity);
    tick.remove::<RigidBodyHandle>(entity) | tick.remove::<ColliderHandle>(entity)
}

/// Creates or updates the body of each entity that [`strip`] left.
pub(super) fn apply(tick: &mut Tick) {
    let mut list = std::mem::take(&mut tick.memory.pending.bodies);
    for &(entity, wrote) in &list {
        if tick.world.get::<WorldPos>(entity).is_none() {
            continue;
        }
        match tick.world.get::<RigidBodyHandle>(entity) {
            Some(handle) => update(tick, entity, handle.0.id, wrote),
            None => _ = accept(tick, entity, |tick| create(tick, entity, wrote)),
        }
        if wrote.contains(Wrote::STEERING) {
            accept(tick, entity, |tick| blueprint::steering(tick.world, entity));
        }
    }
    recycle(&mut list);
    tick.memory.pending.bodies = list;
}

/// Runs a check, and reports it if it fails.
fn accept<T>(tick: &mut Tick, entity: Entity, check: impl FnOnce(&mut Tick) -> Checked<T>) -> Option<T> {
    check(tick).inspect_err(|invalid| report(tick.world, entity, *invalid)).ok()
}

fn description(world: &World, entity: Entity) -> &PhysicsBody {
    world.get(entity).expect("only entities with a PhysicsBody are left after stripping")
}

fn create(tick: &mut Tick, entity: Entity, wrote: Wrote) -> Checked {
    let world = &*tick.world;
    let make = blueprint::make(world, entity, description(world, entity))?;
    let tuning = blueprint::tuning(world, entity)?;
    let (at, rotation) = (blueprint::position(world, entity)?, blueprint::rotation(world, entity)?);
    let velocity = blueprint::velocity(world, entity)?;
    let (island, _) = tick.store.coverage.nearest(at);

    let mut body = RigidBodyBuilder::new(make.body_type).pose(local_pose(tick, island, at, rotation)).build();
    tuning.apply(&mut body);
    blueprint::set_velocity(&mut body, velocity);
    let fixed = body.is_fixed();
    let struck = world.get::<ExternalImpulse>(entity).is_some_and(|impulse| *impulse != ExternalImpulse::default());
    let steered = world
        .get::<CharacterController>(entity)
        .is_some_and(|controller| controller.walk != glam::Vec3::ZERO || controller.jump != 0.0);
    let asleep = world.get::<Sleeping>(entity).is_some()
        && world.get::<NeverSleep>(entity).is_none()
        && !(fixed || struck || steered || body.is_moving());

    let key = tick.store.add_body(entity, island, body, make, asleep);
    tick.world.entity_mut(entity).insert((RigidBodyHandle(key), ColliderHandle(key)));
    if asleep {
        // A sleeper that comes back must still have its support. One that the user has just made may hang anywhere.
        tick.store.settle_later(key.id, !wrote.contains(Wrote::SLEEP));
    } else {
        tick.remove::<Sleeping>(entity);
    }
    if fixed {
        tick.store.announce(key.id, wrote.contains(Wrote::MAKE));
    }
    if struck {
        accept(tick, entity, |tick| strike(tick, entity, key.id));
    }
    writeback::write_motion(tick, key.id);
    writeback::forget_previous_pose(tick, entity);
    Ok(())
}

fn local_pose(tick: &Tick, island: IslandId, at: WorldPos, rotation: Quat) -> Pose {
    Pose::from_parts(offset(at, tick.store.island(island).origin), rotation)
}

fn update(tick: &mut Tick, entity: Entity, id: Id, wrote: Wrote) {
    let make = wrote
        .contains(Wrote::MAKE)
        .then(|| accept(tick, entity, |tick| blueprint::make(tick.world, entity, description(tick.world, entity))))
        .flatten();
    let tuning = wrote
        .intersects(Wrote::TUNING | Wrote::MAKE)
        .then(|| accept(tick, entity, |tick| blueprint::tuning(tick.world, entity)))
        .flatten();
    let at = wrote
        .contains(Wrote::POSITION)
        .then(|| accept(tick, entity, |tick| blueprint::position(tick.world, entity)))
        .flatten();
    let rotation = wrote
        .contains(Wrote::ROTATION)
        .then(|| accept(tick, entity, |tick| blueprint::rotation(tick.world, entity)))
        .flatten();
    let velocity = wrote
        .contains(Wrote::VELOCITY)
        .then(|| accept(tick, entity, |tick| blueprint::velocity(tick.world, entity)))
        .flatten();
    let marked_asleep = tick.world.get::<Sleeping>(entity).is_some();
    let put_to_sleep = wrote.contains(Wrote::SLEEP) && marked_asleep;

    let reshaped = make.is_some() || at.is_some() || rotation.is_some();
    let roused = wrote.intersects(Wrote::IMPULSE | Wrote::STEERING | Wrote::TUNING)
        || wrote.contains(Wrote::SLEEP) && !marked_asleep;
    if reshaped || roused || velocity.is_some() {
        tick.store.disturb(id);
    }
    let (island, _) = tick.store.coverage.nearest(at.unwrap_or_else(|| tick.store.position(id)));
    tick.store.move_body(id, island);
    if let Some(make) = make {
        tick.store.remake(id, make);
    }
    let teleported = (at.is_some() || rotation.is_some()) && relocate(tick, id, island, at, rotation);
    if (velocity.is_some() || tuning.is_some())
        && let Some(body) = tick.store.body_mut(id)
    {
        tuning.inspect(|tuning| tuning.apply(body));
        velocity.inspect(|velocity| blueprint::set_velocity(body, *velocity));
    }
    if put_to_sleep && !tick.store.is_asleep(id) && tick.world.get::<NeverSleep>(entity).is_none() {
        tick.store.lull(id);
    }
    if wrote.contains(Wrote::IMPULSE) {
        accept(tick, entity, |tick| strike(tick, entity, id));
    }
    if tick.store.body(id).is_some_and(|(_, body)| body.is_fixed()) {
        tick.remove::<Sleeping>(entity);
        tick.store.objects[id].marked_asleep = false;
        if reshaped {
            tick.store.announce(id, true);
        }
    } else {
        tick.store.objects[id].marked_asleep = marked_asleep;
    }
    // This also puts back what was refused or removed.
    writeback::write_motion(tick, id);
    if teleported || wrote.is_empty() {
        writeback::forget_previous_pose(tick, entity);
    }
}

/// Teleports the body, or sets the target of a position-based one. Returns whether it teleported.
fn relocate(tick: &mut Tick, id: Id, island: IslandId, at: Option<WorldPos>, rotation: Option<Quat>) -> bool {
    let (origin, reach) = (tick.store.island(island).origin, MAX_SPEED * tick.store.params.dt);
    let character = tick.store.objects[id].character;
    let Some(body) = tick.store.body_mut(id) else { return false };
    let pose =
        Pose::from_parts(at.map_or(body.translation(), |at| offset(at, origin)), rotation.unwrap_or(*body.rotation()));
    // A target that is out of reach at the top speed would fling whatever the body touches.
    let glides = body.body_type() == RigidBodyType::KinematicPositionBased
        && !character
        && pose.translation.distance(body.translation()) <= reach;
    if glides {
        body.set_next_kinematic_position(pose);
    } else {
        tick.store.teleport(id, pose);
    }
    !glides && (at.is_some() || !character)
}

/// Applies the entity's impulse and uses it up, also if it is refused.
fn strike(tick: &mut Tick, entity: Entity, id: Id) -> Checked {
    let blow =
        tick.world.get_mut::<ExternalImpulse>(entity).map(|mut blow| std::mem::take(&mut *blow)).unwrap_or_default();
    let Some(body) = tick.store.body_mut(id) else { return Ok(()) };
    let properties = body.mass_properties();
    let velocity = Velocity {
        linear: body.linvel() + blow.impulse * properties.effective_inv_mass,
        angular: body.angvel() + properties.effective_world_inv_inertia * blow.torque_impulse,
    };
    blueprint::within_limits(velocity, "ExternalImpulse.impulse", "ExternalImpulse.torque_impulse")?;
    body.apply_impulse(blow.impulse, true);
    body.apply_torque_impulse(blow.torque_impulse, true);
    Ok(())
}
