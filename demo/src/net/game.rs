//! The rules, which the server and its clients share.

use std::time::Instant;

use anyhow::Context;
use esker_net::socket::{Conditions, Udp};
use esker_net::{Client, ClientSettings, Control, Invitation, Protocol};
use esker_physics::prelude::*;
use serde::{Deserialize, Serialize};

/// How far from its middle a player digs and builds, in metres.
pub const REACH: f64 = 12.0;
const WALK_SPEED: f32 = 6.0;
const HURRY: f32 = 2.0;
const JUMP_SPEED: f32 = 5.5;

/// What a player does in one tick.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// Its way along x and z, in 127ths of its speed.
    pub walk: [i8; 2],
    /// Whether it runs.
    pub hurry: bool,
    /// Whether it jumps, or swims up.
    pub jump: bool,
    /// A cell, and what it is to hold: air to dig.
    pub set: Option<(VoxelPos, Voxel)>,
}

impl Input {
    /// Walks along the level part of `direction`, which is at most 1 long.
    pub fn walking(direction: Vec3) -> Self {
        Self { walk: [direction.x, direction.z].map(|part| (part * 127.0).round() as i8), ..Self::default() }
    }
}

/// Asks for the hashes of some chunks in the player's range.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Check(pub Vec<ChunkCoord>);

/// The answer. A chunk that the server has not loaded has no hash.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Hashes(pub Vec<(ChunkCoord, Option<u64>)>);

fn act(input: &Input, control: &mut Control) {
    let way = (Vec3::new(input.walk[0].into(), 0.0, input.walk[1].into()) / 127.0).clamp_length_max(1.0);
    let speed = WALK_SPEED * if input.hurry { HURRY } else { 1.0 };
    control.controller.walk = (way + Vec3::Y * f32::from(input.jump) / 2.0) * speed;
    control.controller.jump = JUMP_SPEED * f32::from(input.jump);

    let Some((cell, material)) = input.set else { return };
    let in_reach = cell.center().offset_from(control.position()).is_some_and(|offset| offset.length() <= REACH);
    let is_free = || {
        let (cube, bodies) = (PhysicsShape::cuboid(0.49, 0.49, 0.49), HitFilter::default().without_terrain());
        control.physics().overlaps(&cube, cell.center(), Quat::IDENTITY, bodies).is_empty()
    };
    if in_reach && (!material.is_solid() || is_free()) {
        control.edit(VoxelEdit::set(cell, material));
    }
}

pub(super) fn protocol() -> Protocol<Input> {
    let game = concat!("esker-demo ", env!("CARGO_PKG_VERSION"));
    Protocol::new(game, act).client_message::<Check>("check").server_message::<Hashes>("hashes")
}

/// Starts to connect, over a link that is made as bad as `link` says. The simulation has no meshes.
///
/// # Errors
/// If there is no socket to be had, or the invitation cannot be followed.
pub fn connect(invitation: &Invitation, link: Conditions, now: Instant) -> anyhow::Result<(Simulation, Client<Input>)> {
    let mut sim = Simulation::default();
    sim.world_mut().resource_mut::<VoxelSettings>().meshing = false;
    let socket = link.impair(Udp::towards(invitation.address()).context("cannot open a socket")?);
    let client = Client::new(&mut sim, &protocol(), socket, invitation, ClientSettings::default(), now)?;
    Ok((sim, client))
}
