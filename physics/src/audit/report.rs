//! What an audit finds.

use std::fmt;

use esker_ecs::prelude::*;

/// The kind of thing that a [`Fault`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Subject {
    /// A rigid body.
    Body,
    /// A collider of a body.
    Collider,
    /// The collider of a chunk.
    ChunkCollider,
    /// A joint.
    Joint,
}

/// How the stores disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[non_exhaustive]
pub enum FaultKind {
    /// Physics has it, and no entity has its handle.
    #[error("is in the physics world with no owner")]
    Unowned,
    /// The entity's handle points at nothing.
    #[error("has a handle that points at nothing")]
    Dangling,
    /// The entity's handle points at someone else's object.
    #[error("has a handle that points at someone else's")]
    Foreign,
    /// The entity should have one, and has none.
    #[error("is missing")]
    Missing,
    /// The entity has one, and should have none.
    #[error("should not exist")]
    Unwanted,
    /// It is not where, or what, its entity's position or voxels say.
    #[error("differs from its entity")]
    Differs,
    /// It exists, but searches or contacts would miss it.
    #[error("is not found by the broad phase")]
    Unlisted,
    /// It sleeps in mid-air, and the user did not put it to sleep.
    #[error("sleeps with nothing to hold it up")]
    Unsupported,
}

/// One disagreement between the stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[error("the {subject:?} of entity {entity} {kind}")]
#[non_exhaustive]
pub struct Fault {
    /// The entity that has the handle, or that the object was made for.
    pub entity: Entity,
    /// What it is about.
    pub subject: Subject,
    /// What is wrong.
    pub kind: FaultKind,
}

/// The result of [`Simulation::audit`](crate::Simulation::audit). It prints one fault a line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AuditReport(pub(super) Vec<Fault>);

impl AuditReport {
    /// Whether no fault was found.
    pub fn is_clean(&self) -> bool {
        self.0.is_empty()
    }

    /// The faults, in order of entity.
    pub fn faults(&self) -> &[Fault] {
        &self.0
    }
}

impl fmt::Display for AuditReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_clean() {
            return out.write_str("no faults");
        }
        out.write_str(&self.0.iter().map(Fault::to_string).collect::<Vec<_>>().join("\n"))
    }
}
