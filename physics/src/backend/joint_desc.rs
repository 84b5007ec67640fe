//! Checks a [`Joint`] and turns it into Rapier's terms.

use std::f32::consts::TAU;

use glam::{Quat, Vec3};
use parry3d::math::Pose;
use rapier3d::na::ComplexField;
use rapier3d::prelude::{self as rapier, GenericJoint, JointAxesMask, JointAxis};

use super::shapes::{MAX_SIZE, MIN_SIZE};
use crate::api::error::{
    Checked, MAX_MASS, MAX_SPEED, Problem, in_range, invalid, no_longer_than, unit_rotation, unit_vector,
};
use crate::api::joint::{Joint, JointKind};

/// With less stiffness and damping than this, Rapier's arithmetic underflows.
const LIMP: f32 = 1e-12;
/// From this damping on, a motor is a servo.
const SERVO_DAMPING: f32 = 40.0;
/// Multiplies a servo's stiffness and damping. Their ratio still sets its speed, and it no longer gives under a load.
const SERVO_GAIN: f32 = 1e6;
/// Rapier's angles wrap at half a turn. It is told of those within this many radians of a hinge's present one.
const WINDOW: f32 = 2.5;

/// A [`Joint`] that passed every check.
#[derive(Clone)]
pub(crate) struct JointDesc {
    joint: Joint,
}

impl JointDesc {
    pub fn new(joint: &Joint) -> Checked<Self> {
        joint_data(joint, None).map(|_| Self { joint: *joint })
    }

    /// The component that it was made from.
    pub fn joint(&self) -> &Joint {
        &self.joint
    }

    /// Whether it is a hinge whose limits or motor depend on its angle.
    pub fn counts_turns(&self) -> bool {
        let Joint { kind, limits, motor, .. } = self.joint;
        matches!(kind, JointKind::Revolute { .. }) && (limits.is_some() || motor.is_some_and(|it| it.stiffness > 0.0))
    }

    /// With a `center`, in radians, Rapier measures a hinge's angle from there.
    pub(super) fn data(&self, center: Option<i32>) -> GenericJoint {
        joint_data(&self.joint, center).expect("the joint was checked")
    }
}

fn joint_data(joint: &Joint, center: Option<i32>) -> Checked<GenericJoint> {
    if joint.bodies[0] == joint.bodies[1] {
        return invalid("Joint.bodies", Problem::Mismatch("names one entity twice"));
    }
    let along = |axis: Vec3| unit_vector("Joint.kind.axis", axis).map(GenericJoint::complete_ang_frame);
    let (mut data, frame, free): (GenericJoint, Quat, &[JointAxis]) = match joint.kind {
        JointKind::Fixed => (GenericJoint::new(JointAxesMask::LOCKED_FIXED_AXES), Quat::IDENTITY, &[]),
        JointKind::Revolute { axis } => {
            (GenericJoint::new(JointAxesMask::LOCKED_REVOLUTE_AXES), along(axis)?, &[JointAxis::AngX])
        }
        JointKind::Prismatic { axis } => {
            (GenericJoint::new(JointAxesMask::LOCKED_PRISMATIC_AXES), along(axis)?, &[JointAxis::LinX])
        }
        JointKind::Spherical => (
            GenericJoint::new(JointAxesMask::LOCKED_SPHERICAL_AXES),
            Quat::IDENTITY,
            &[JointAxis::AngX, JointAxis::AngY, JointAxis::AngZ],
        ),
        JointKind::Rope { length } => (
            rapier::RopeJoint::new(in_range("Joint.kind.length", length, MIN_SIZE, MAX_SIZE)?).into(),
            Quat::IDENTITY,
            &[],
        ),
        JointKind::Spring { rest_length, stiffness, damping } => {
            let rest_length = in_range("Joint.kind.rest_length", rest_length, 0.0, MAX_SIZE)?;
            let stiffness = in_range("Joint.kind.stiffness", stiffness, 0.0, MAX_MASS)?;
            let damping = in_range("Joint.kind.damping", damping, 0.0, MAX_MASS)?;
            // To Rapier, a spring or a motor with neither is infinitely stiff.
            let spring = rapier::SpringJoint::new(rest_length, stiffness, damping).into();
            (if stiffness + damping > LIMP { spring } else { GenericJoint::default() }, Quat::IDENTITY, &[])
        }
    };
    let [first, second] = joint.anchors.map(|anchor| no_longer_than("Joint.anchors", anchor, MAX_SIZE));
    let (sin, cos) = ComplexField::sin_cos(center.unwrap_or(0) as f32 / 2.0);
    let from_center = |angle: f32| center.map_or(angle, |center| (angle - center as f32).clamp(-WINDOW, WINDOW));
    data.set_local_frame1(Pose::from_parts(first?, frame * Quat::from_xyzw(sin, 0.0, 0.0, cos)));
    data.set_local_frame2(Pose::from_parts(
        second?,
        unit_rotation("Joint.rest_rotation", joint.rest_rotation)?.inverse() * frame,
    ));
    data.set_contacts_enabled(joint.collide);
    in_range("Joint.break_force", joint.break_force.unwrap_or(0.0), 0.0, f32::MAX)?;

    let travel = if matches!(joint.kind, JointKind::Prismatic { .. }) { MAX_SIZE } else { TAU };
    let nothing_free = Problem::Mismatch("needs a revolute, prismatic or spherical joint");
    if let Some([min, max]) = joint.limits {
        if free.is_empty() {
            return invalid("Joint.limits", nothing_free);
        }
        in_range("Joint.limits", max, in_range("Joint.limits", min, -travel, travel)?, travel)?;
        free.iter().for_each(|axis| _ = data.set_limits(*axis, [min, max].map(from_center)));
    }
    if let Some(motor) = joint.motor {
        if free.is_empty() {
            return invalid("Joint.motor", nothing_free);
        }
        let position = in_range("Joint.motor.target_position", motor.target_position, -travel, travel)?;
        let velocity = in_range("Joint.motor.target_velocity", motor.target_velocity, -MAX_SPEED, MAX_SPEED)?;
        let stiffness = in_range("Joint.motor.stiffness", motor.stiffness, 0.0, MAX_MASS)?;
        let damping = in_range("Joint.motor.damping", motor.damping, 0.0, MAX_MASS)?;
        let max_force = in_range("Joint.motor.max_force", motor.max_force, 0.0, f32::MAX)?;
        let gain = if damping >= SERVO_DAMPING { SERVO_GAIN } else { 1.0 };
        for axis in free.iter().filter(|_| stiffness + damping > LIMP) {
            data.set_motor(*axis, from_center(position), velocity, stiffness * gain, damping * gain);
            data.set_motor_max_force(*axis, max_force);
        }
    }
    Ok(data)
}
