//! A write takes effect, or is refused and put back, whatever state the body is in and whatever comes before the tick.

use crate::rig::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Via {
    Parked,
    Synced,
    /// It is written while frozen.
    Frozen,
    /// It is written in the tick in which it freezes.
    Freezing,
    /// It is written in the tick in which it thaws.
    Thawing,
    /// It is written, and freezes later.
    FrozenLater,
    Saved,
    FrozenAndSaved,
}

const ROUTES: &[Via] = &[
    Via::Parked,
    Via::Synced,
    Via::Frozen,
    Via::Freezing,
    Via::Thawing,
    Via::FrozenLater,
    Via::Saved,
    Via::FrozenAndSaved,
];

impl Via {
    fn saves(self) -> bool {
        matches!(self, Self::Saved | Self::FrozenAndSaved)
    }
}

fn only<C: Component>(rig: &Rig) -> Entity {
    rig.world().iter_component::<C>().next().unwrap().0
}

/// A sleeping chest on a slider along x, 3 m up, is written to. Returns the scene a second after it can move again.
fn written(via: Via, write: fn(&mut Rig, Entity)) -> (Rig, Entity) {
    let mut rig = Rig::empty();
    let folder = tempfile::tempdir().unwrap();
    via.saves().then(|| rig.open_save(SaveConfig::new(&folder)).unwrap());
    let anchor = rig.spawn([0.0; 3], Anchor);
    let (post, body) = (rig.spawn([0.0, 3.0, 0.0], PhysicsBody::fixed(cube(0.1))), rig.spawn([0.0, 3.0, 0.0], chest()));
    rig.insert(body, Joint::new(post, body, JointKind::Prismatic { axis: Vec3::X }));
    rig.settle_long();

    let leave = |rig: &mut Rig| rig.teleport(anchor, [5000.0, 0.0, 0.0]);
    if matches!(via, Via::Frozen | Via::Thawing | Via::FrozenAndSaved) {
        leave(&mut rig);
        rig.run(1);
    }
    write(&mut rig, body);
    match via {
        Via::Synced => rig.sync(),
        Via::Frozen => rig.run(1),
        Via::Freezing | Via::FrozenLater => {
            rig.run(u32::from(via == Via::FrozenLater));
            leave(&mut rig);
            rig.run(1);
        }
        _ => {}
    }
    if via.saves() {
        rig.close_save().unwrap();
        rig = Rig::empty();
        rig.open_save(SaveConfig::new(&folder)).unwrap();
        rig.abandon_save();
    }
    rig.teleport(only::<Anchor>(&rig), [0.0; 3]);
    rig.run(60);
    let body = only::<Joint>(&rig);
    (rig, body)
}

#[test]
fn a_good_write_moves_a_sleeper_by_every_route() {
    let writes: [fn(&mut Rig, Entity); 6] = [
        |rig, body| rig.insert(body, ExternalForce::linear(Vec3::X * 3.0)),
        |rig, body| rig.insert(body, ExternalImpulse::linear(Vec3::X)),
        |rig, body| rig.insert(body, moving(1.0, 0.0, 0.0)),
        |rig, body| rig.edit_of::<Joint>(body).motor = Some(Motor::position(1.0)),
        |rig, body| rig.edit_of::<Joint>(body).motor = Some(Motor::velocity(0.6)),
        |rig, body| rig.edit_of::<Joint>(body).kind = JointKind::Prismatic { axis: Vec3::new(1.0, -0.2, 0.0) },
    ];
    for (index, write) in writes.into_iter().enumerate() {
        for &via in ROUTES {
            let (rig, body) = written(via, write);
            assert!(rig.at(body).x > 0.5, "write {index} was lost by way of {via:?}");
        }
    }
}

#[test]
fn a_refused_write_leaves_the_last_good_body_and_joint_by_every_route() {
    let writes: [fn(&mut Rig, Entity); 7] = [
        |rig, body| rig.insert(body, WorldPos::from_meters(f64::NAN, 0.0, 0.0)),
        |rig, body| rig.insert(body, Rotation(Quat::NAN)),
        |rig, body| rig.insert(body, moving(1e9, 0.0, 0.0)),
        |rig, body| rig.edit_of::<PhysicsBody>(body).mass = -1.0,
        |rig, body| rig.insert(body, CharacterController::default()),
        |rig, body| rig.insert(body, GravityScale(f32::NAN)),
        |rig, body| rig.edit_of::<Joint>(body).kind = JointKind::Rope { length: -1.0 },
    ];
    for (index, write) in writes.into_iter().enumerate() {
        for &via in ROUTES {
            let (rig, body) = written(via, write);
            assert!(
                rig.has::<RigidBodyHandle>(body) && rig.has::<JointHandle>(body),
                "write {index} by way of {via:?}"
            );
            assert!(rig.at(body).distance(DVec3::Y * 3.0) < 0.01 && rig.of::<Rotation>(body).0.is_normalized());
            assert_eq!(rig.errors.len(), usize::from(!via.saves()), "write {index}, {via:?}");
        }
    }
}

#[test]
fn settings_are_checked_when_they_are_deserialized() {
    fn read<T: serde::de::DeserializeOwned>(value: impl serde::Serialize) -> Result<T, String> {
        rmp_serde::from_slice(&rmp_serde::to_vec(&value).unwrap()).map_err(|error| error.to_string())
    }
    let step = std::time::Duration::from_millis(10);
    assert_eq!(read(PhysicsSettings::default()), Ok(PhysicsSettings::default()));
    assert_eq!(read::<PhysicsSettings>((Vec3::ZERO, step, 0, true)).unwrap().max_catch_up(), 1);
    let refusals = [
        (read::<PhysicsSettings>((Vec3::NAN, step, 8, true)).err(), "PhysicsSettings.gravity"),
        (read::<PhysicsSettings>((Vec3::ZERO, std::time::Duration::ZERO, 8, true)).err(), "PhysicsSettings.timestep"),
        (read::<PhysicsIsland>((WorldPos::ZERO, -1.0f32)).err(), "PhysicsIsland.radius"),
        (
            read::<VoxelSurfaces>(std::collections::BTreeMap::from([(3u16, Surface::new(-1.0, 0.0))])).err(),
            "material 3",
        ),
    ];
    refusals.into_iter().for_each(|(error, field)| assert!(error.unwrap().contains(field)));
}

#[test]
fn sync_at_any_tick_leaves_queries_snapshots_and_shifts_right() {
    for (bodies, ticks) in [(1, 1), (1, 20), (60, 1), (60, 7), (60, 8), (60, 20)] {
        let mut rig = Rig::floor();
        let anchor = rig.spawn([0.0; 3], Anchor);
        let spawn = |i: i32| rig.spawn([f64::from(i % 8) * 2.0 + 3.0, 3.0, f64::from(i / 8) * 2.0], chest());
        let falling: Vec<Entity> = (0..bodies).map(spawn).collect();
        rig.run(ticks);
        for _ in 0..9 {
            rig.sync();
            let hit = rig.physics().cast_ray(rig.point([3.0, 9.0, 0.0]), Vec3::NEG_Y, 20.0, HitFilter::default());
            assert_eq!(hit.map(|hit| hit.entity), Some(falling[0]));
            assert!(rig.audit().is_clean());
        }
        let snapshot = rig.snapshot();
        rig.restore(&snapshot).unwrap();
        rig.teleport(anchor, [100.0, 0.0, 0.0]);
        rig.run(90);
        falling.iter().for_each(|body| assert_near(rig.at(*body).y, 0.4, 0.01));
    }
}

#[test]
fn sync_keeps_a_platforms_target_and_the_previous_pose() {
    let mut rig = Rig::empty();
    let lift = rig.spawn([0.0; 3], PhysicsBody::kinematic(cube(1.0)));
    let stone = rig.spawn([9.0, 0.0, 0.0], (chest(), moving(6.0, 0.0, 0.0), PreviousPose::default()));
    rig.run(2);
    let previous: PreviousPose = rig.of(stone);
    rig.teleport(lift, [0.0, 0.1, 0.0]);
    rig.sync();
    assert_eq!((rig.at(lift).y, rig.of(stone), rig.audit().is_clean()), (0.1, previous, true));
    rig.run(1);
    assert_near(rig.of::<Velocity>(lift).linear.y, 6.0, 0.01);
}
