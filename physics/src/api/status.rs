//! Markers that say why a body is not moving.

use esker_ecs::prelude::*;
use serde::{Deserialize, Serialize};

/// The body is asleep, and costs nothing until something disturbs it.
///
/// Remove it to wake the body. Insert it to stop the body and put it to sleep, which holds only if nothing that touches
/// it is moving. A body spawned with it, and with no velocity, starts asleep where it is.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sleeping;

/// The body is outside every physics island. It has no handles, and resumes with its velocity and sleep on return.
#[derive(Component, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Frozen;

/// A sleeper that is frozen or waits for its ground, and so may have lost its support. Saves keep this doubt.
#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct UncheckedSupport;

/// The body waits in place, keeping its velocity, for ground that is still loading or for a frozen joint partner.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Held;

/// The body is inside solid voxels, and stays in place until it is dug out.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buried;
