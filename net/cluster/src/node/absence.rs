//! Tells the game of the players whose clients have not followed them to this node.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use esker_net::{Payload, PlayerEvent, Server};
use esker_physics::prelude::*;

use crate::ticket::Seat;

/// How long a client has to find its player.
const GRACE: Duration = Duration::from_secs(15);
const INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Absences {
    events: MessageCursor<PlayerEvent>,
    /// How many looks in a row have found each player without its client.
    missed: BTreeMap<Entity, u64>,
    next_look: Option<Instant>,
}

impl Absences {
    pub fn new(world: &mut World) -> Self {
        Self { events: world.message_cursor(), missed: BTreeMap::new(), next_look: None }
    }

    /// Call it before each tick that runs.
    pub fn update<I: Payload + Default>(&mut self, world: &mut World, server: &Server<I>, now: Instant) {
        if self.next_look.is_none_or(|due| now >= due) {
            self.next_look = Some(now + INTERVAL);
            let present = BTreeSet::from_iter(server.players());
            let absent =
                world.iter_component::<Seat>().filter(|(player, seat)| seat.attended && !present.contains(player));
            self.missed =
                absent.map(|(player, _)| (player, self.missed.get(&player).map_or(1, |looks| looks + 1))).collect();
            let late = self.missed.iter().filter(|(_, looks)| **looks > GRACE.as_secs() / INTERVAL.as_secs());
            late.for_each(|(player, _)| world.write_message(PlayerEvent::abandoned(*player)));
        }
        for event in Vec::from_iter(self.events.read(world).cloned()) {
            let (player, attended) = match event {
                PlayerEvent::Joined { player, .. } => (player, true),
                PlayerEvent::Left { player, .. } => (player, false),
                _ => continue,
            };
            if let Some(mut seat) = world.get_mut::<Seat>(player).filter(|seat| seat.attended != attended) {
                seat.attended = attended;
            }
        }
    }
}
