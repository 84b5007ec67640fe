//! The sandbox as a client: what the user does becomes inputs, and the server moves the explorer.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use esker_net::socket::Conditions;
use esker_net::{Cause, Client, Invitation, Status};
use esker_physics::prelude::*;

use super::explorer::Steering;
use super::hud::Row;
use super::sandbox::{Action, Sandbox};
use crate::net::{Input, REACH, connect};

pub struct Guest {
    client: Client<Input>,
    /// Clicks that wait for a tick.
    edits: VecDeque<(VoxelPos, Voxel)>,
    notice: &'static str,
}

impl Guest {
    /// Calls `wait` for the time until the server has given the client a player.
    pub fn join(invitation: &Invitation, mut wait: impl FnMut() -> Instant) -> anyhow::Result<(Self, Sandbox)> {
        let (mut sim, mut client) = connect(invitation, Conditions::default(), wait())?;
        let player = loop {
            client.update(&mut sim, wait(), |_| Input::default());
            match (client.status(), client.player()) {
                (Status::Disconnected(why), _) => {
                    return Err(why).context(format!("cannot join {}", invitation.address()));
                }
                (_, Some(player)) => break player,
                _ => {}
            }
        };
        // No key loads that map.
        let mut sandbox = Sandbox::new(sim, crate::scene::hills(0));
        let flier = std::mem::replace(&mut sandbox.explorer.entity, player);
        sandbox.sim.world_mut().despawn(flier);
        Ok((Self { client, edits: VecDeque::new(), notice: "" }, sandbox))
    }

    pub fn perform(&mut self, sandbox: &mut Sandbox, action: Action, aim: Vec3) {
        let middle = sandbox.explorer.position(sandbox.sim.world());
        let in_reach =
            |hit: &VoxelHit| hit.position.center().offset_from(middle).is_some_and(|to| to.length() < REACH - 1.0);
        self.notice = "";
        match (action, sandbox.target(aim).filter(in_reach)) {
            (Action::Dig, Some(hit)) => self.edits.push_back((hit.position, Voxel::AIR)),
            (Action::Build, Some(hit)) => self.edits.push_back((hit.adjacent(), sandbox.material)),
            (Action::Dig | Action::Build, None) => self.notice = "No voxel within reach is under the pointer",
            (Action::Pick | Action::Toggle(_), _) => sandbox.perform(action, aim),
            _ => self.notice = "That key does nothing on a server",
        }
    }

    /// Runs a frame's ticks, and tells whether the server goes on.
    pub fn advance(
        &mut self,
        sandbox: &mut Sandbox,
        Steering { wish, hurry }: Steering,
        now: Instant,
    ) -> anyhow::Result<bool> {
        let right = sandbox.explorer.orientation() * Vec3::X;
        let way = (right * wish.x + Vec3::Y.cross(right) * wish.z).normalize_or_zero();
        let input = |_: &World| Input { hurry, jump: wish.y > 0.0, set: self.edits.pop_front(), ..Input::walking(way) };
        sandbox.fraction = self.client.update(&mut sandbox.sim, now, input);
        match self.client.status() {
            Status::Disconnected(why) if why.cause == Cause::Stopped => Ok(false),
            Status::Disconnected(why) => Err(why.into()),
            _ if sandbox.sim.world().get::<WorldPos>(sandbox.explorer.entity).is_none() => bail!("the player is gone"),
            _ => Ok(true),
        }
    }

    pub fn leave(mut self, now: Instant) {
        self.client.disconnect(now);
    }

    pub fn notice(&self) -> &str {
        self.notice
    }

    /// The sandbox's text, less what does not hold on a server, and with the link's figures.
    pub fn text(&self, sandbox: &Sandbox, frame: Duration, uploads: usize) -> [Vec<Row>; 2] {
        const KEYS: [&str; 11] =
            ["W A S D", "Space", "Right drag", "Left click", "Right click", "Q", "1", "2", "3", "4", "Tab, Esc"];
        let (mut status, mut keys, stats) =
            (super::hud::status(sandbox, frame, uploads), super::hud::keys(sandbox), self.client.stats());
        status.retain(|(label, _)| *label != "Map");
        keys.retain(|(label, _)| KEYS.contains(label));
        status.extend([
            ("Round trip", format!("{} ms", stats.traffic.round_trip.as_millis())),
            ("Received", format!("{} kB", stats.traffic.received / 1000)),
            ("Corrected", format!("{} of {} ticks", stats.corrected_ticks, stats.predicted_ticks)),
        ]);
        [status, keys]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::Host;

    #[test]
    fn clicks_and_keys_reach_the_server() {
        let (mut host, mut now) = (Host::new(([127, 0, 0, 1], 0).into(), None, 0, Some(0)).unwrap(), Instant::now());
        let invitation = host.invitation();
        let mut tick = |host: &mut Host| {
            now += Duration::from_secs(1) / 60;
            host.tick(now);
            now
        };
        let (mut guest, mut sandbox) = Guest::join(&invitation, || tick(&mut host)).unwrap();
        let mut play = |guest: &mut Guest, sandbox: &mut Sandbox, host: &mut Host, wish| {
            (0..60).for_each(|_| assert!(guest.advance(sandbox, Steering { wish, hurry: false }, tick(host)).unwrap()));
        };
        play(&mut guest, &mut sandbox, &mut host, Vec3::ZERO);
        let (start, ahead) = (sandbox.eye(), (sandbox.explorer.orientation() * Vec3::NEG_Z).with_y(0.0).normalize());
        play(&mut guest, &mut sandbox, &mut host, Vec3::Z);
        assert!(sandbox.eye().offset_from(start).unwrap().as_vec3().dot(ahead) > 3.0);

        let cell = sandbox.target(Vec3::NEG_Y).unwrap().position;
        guest.perform(&mut sandbox, Action::Dig, Vec3::NEG_Y);
        assert!(host.scene.sim.voxel(cell).is_solid());
        play(&mut guest, &mut sandbox, &mut host, Vec3::ZERO);
        assert_eq!([host.scene.sim.voxel(cell), sandbox.sim.voxel(cell)], [Voxel::AIR; 2]);
        guest.perform(&mut sandbox, Action::Unload, Vec3::NEG_Y);
        let [status, keys] = guest.text(&sandbox, Duration::ZERO, 0);
        assert!(
            guest.notice().contains("nothing") && keys.len() == 11 && status.iter().any(|row| row.0 == "Round trip")
        );
    }
}
