//! Checks a [`Joint`] and turns it into Rapier's terms.

use std::f32::consts::TAU;

use glam::{Quat, Vec3};
use parry3d::math::Pose;
use rapier3d::prelude::{self as rapier, GenericJoint, JointAxesMask, JointAxis};

use super::body_desc::MAX_MASS;
use super::shapes::{MAX_SIZE, MIN_SIZE};
use crate::api::error::{Checked, MAX_SPEED, Problem, in_range, invalid, no_longer_than, unit_rotation, unit_vector};
use crate::api::joint::{Joint, JointKind};

/// A [`Joint`] that passed every check.
#[derive(Clone)]
pub(crate) struct JointDesc {
    joint: Joint,
}

impl JointDesc {
    pub fn new(joint: &Joint) -> Checked<Self> {
        joint_data(joint).map(|_| Self { joint: *joint })
    }

    /// The component that it was made from.
    pub fn joint(&self) -> &Joint {
        &self.joint
    }

    pub(super) fn data(&self) -> GenericJoint {
        joint_data(&self.joint).expect("the joint was checked")
    }
}

fn joint_data(joint: &Joint) -> Checked<GenericJoint> {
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
            (rapier::SpringJoint::new(rest_length, stiffness, damping).into(), Quat::IDENTITY, &[])
        }
    };
    let [first, second] = joint.anchors.map(|anchor| no_longer_than("Joint.anchors", anchor, MAX_SIZE));
    data.set_local_frame1(Pose::from_parts(first?, frame));
    data.set_local_frame2(Pose::from_parts(
        second?,
        unit_rotation("Joint.rest_rotation", joint.rest_rotation)?.inverse() * frame,
    ));
    data.set_contacts_enabled(joint.collide);

    let travel = if matches!(joint.kind, JointKind::Prismatic { .. }) { MAX_SIZE } else { TAU };
    let nothing_free = Problem::Mismatch("needs a revolute, prismatic or spherical joint");
    if let Some([min, max]) = joint.limits {
        if free.is_empty() {
            return invalid("Joint.limits", nothing_free);
        }
        in_range("Joint.limits", max, in_range("Joint.limits", min, -travel, travel)?, travel)?;
        free.iter().for_each(|axis| _ = data.set_limits(*axis, [min, max]));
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
        free.iter().for_each(|axis| {
            _ = data.set_motor(*axis, position, velocity, stiffness, damping).set_motor_max_force(*axis, max_force)
        });
    }
    Ok(data)
}
