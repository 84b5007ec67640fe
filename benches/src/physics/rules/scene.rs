//! The list of scenes, and what a scene that is set up can do.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::bodies::{Churn, Field, Idle, Movers, Pile, Tumble, Turnover};
use super::edits::{Blasts, Digs, Loads, Rays, Rebuilds, Span};
use super::engine::{Editable, Engine, Sleep};
use super::rubble::{Breakable, Rubble};
use super::shapes::Terrain;

/// `Err` says how an entrant failed to do the work.
pub type Verdict = Result<(), String>;

/// Fails with the message unless the condition holds.
pub fn require(holds: bool, message: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(message()) }
}

/// A scene that is set up in one entrant.
pub trait Trial {
    /// Does the scene's work once, and returns the time that counts.
    fn sample(&mut self) -> Duration;
    /// Whether the samples so far did the work. It needs at least one.
    fn check(&mut self) -> Verdict;
}

/// Past this many, sleepers are spawned asleep. Fewer fall asleep by themselves.
const MOST_TO_SETTLE: usize = 100_000;

/// What to time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scene {
    /// A tick in which 100 balls and boxes slide between this many sleeping balls, on a floor of voxels.
    Sleepers(usize),
    /// A tick in which nothing changes.
    Idle {
        /// Chunks along the floor's side.
        across: i32,
        /// Balls asleep on it.
        sleepers: usize,
    },
    /// A tick of this many balls and boxes in a pit, a hundredth of which are thrown up each tick.
    Awake(usize, Terrain),
    /// A tick of this many balls, boxes and capsules on hills, each of which is thrown up every two seconds.
    Tumble(usize, Terrain),
    /// A tick that despawns the last tick's awake balls and spawns others, one for each hundred of this many sleepers.
    Churn(usize),
    /// A tick that replaces the oldest hundredth of this many balls. Each takes half a second to fall asleep, so
    /// three in ten are awake.
    Turnover(usize),
    /// A tick of 300 ragged pieces of voxels, awake in a pile. The peers' pieces are `Voxels` or compounds.
    Rubble {
        /// What the peers make of a piece.
        form: Terrain,
        /// Whether one piece is thrown up in each tick.
        stirred: bool,
    },
    /// One voxel dug out of hills.
    Dig(Span),
    /// A blast of radius 16 where eight chunks meet, until their colliders are in Rapier.
    Blast,
    /// A rectangle of hilly chunks replaced with other hills, until their colliders are in Rapier.
    Rebuild([i32; 2]),
    /// A rectangle of hilly chunks loaded into an empty world.
    Load([i32; 2], Span),
    /// This many rays of 64 m, from up to 12 m above hills, most of them downwards.
    Rays(usize, Terrain),
}

impl Scene {
    /// Sets the scene up in an entrant that has only bodies to offer.
    ///
    /// # Errors
    /// If the scene edits terrain, or its sleepers do not fall asleep.
    pub fn with_bodies<E: Engine + 'static>(self) -> Result<Box<dyn Trial>, String> {
        let field =
            |count| Field::<E>::at_rest(count, 0, if count > MOST_TO_SETTLE { Sleep::Now } else { Sleep::Later });
        Ok(match self {
            Self::Sleepers(count) => Box::new(Movers::among(field(count)?)),
            Self::Idle { across, sleepers } => Box::new(Idle(Field::<E>::at_rest(sleepers, across, Sleep::Later)?)),
            Self::Awake(count, terrain) => Box::new(Pile::<E>::new(count, terrain)),
            Self::Tumble(count, terrain) => Box::new(Tumble::<E>::new(count, terrain)),
            Self::Churn(count) => Box::new(Churn::among(field(count)?)),
            Self::Turnover(count) => Box::new(Turnover::<E>::of(count)),
            Self::Rubble { .. } => return Err("this entrant has no bodies of voxels".to_owned()),
            Self::Dig(_) | Self::Blast | Self::Rebuild(_) | Self::Load(..) | Self::Rays(..) => {
                return Err("this entrant does not edit terrain".to_owned());
            }
        })
    }

    /// Sets the scene up if it is one of rubble, and leaves the others to `otherwise`.
    ///
    /// # Errors
    /// Those of `otherwise`.
    pub fn with_pieces<E: Breakable + 'static>(
        self,
        otherwise: fn(Self) -> Result<Box<dyn Trial>, String>,
    ) -> Result<Box<dyn Trial>, String> {
        match self {
            Self::Rubble { form, stirred } => Ok(Box::new(Rubble::<E>::fallen(300, form, stirred))),
            _ => otherwise(self),
        }
    }

    /// Sets the scene up.
    ///
    /// # Errors
    /// If its sleepers do not fall asleep.
    pub fn set_up<E: Editable + 'static>(self) -> Result<Box<dyn Trial>, String> {
        match self {
            Self::Dig(span) => Ok(Box::new(Digs::<E>::new(span))),
            Self::Load(size, span) => Ok(Box::new(Loads::<E>::new(size, span))),
            Self::Rays(count, terrain) => Ok(Box::new(Rays::new(count, |chunks| E::with_terrain(chunks, terrain)))),
            Self::Blast => Ok(Box::new(Blasts::<E>::default())),
            Self::Rebuild(size) => Ok(Box::new(Rebuilds::<E>::new(size))),
            _ => self.with_bodies::<E>(),
        }
    }
}
