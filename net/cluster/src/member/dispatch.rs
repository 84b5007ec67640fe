//! Decides where groups and regions go: on meeting another node's, to spread the load, and for new players.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::atlas::Atlas;
use super::groups::Groups;
use super::holdings::Holdings;
use crate::protocol::records::{Letter, Peer, SessionId};
use crate::region::Region;

/// How often a node asks again for a region that another has.
const ASK_AGAIN: Duration = Duration::from_millis(500);
/// How long a region is wanted for, when there is no group to need it.
const VISIT: Duration = Duration::from_secs(2);
/// How long it takes for what is sent to a node to show in its load.
const PROMISE: Duration = Duration::from_millis(1500);
/// The least time between two moves that only spread the load. It is up to twice this.
const BALANCE: Duration = Duration::from_secs(2);

/// What a session is to give up in its next checkpoint.
#[derive(Default)]
pub(super) struct Orders {
    /// Each group goes by one of its regions.
    groups: Vec<(Region, Peer)>,
    /// Regions that no group here needs.
    regions: Vec<(Region, Peer)>,
}

pub(super) struct Dispatch {
    rng: fastrand::Rng,
    orders: Orders,
    letters: Vec<(SessionId, Letter)>,
    /// The regions that are wanted though no group needs them, each until a time.
    visits: BTreeMap<Region, Duration>,
    /// The regions that have lately been sent to a node, with their weight and the time.
    promises: BTreeMap<Region, (Peer, u32, Duration)>,
    next_ask: Duration,
    next_balance: Duration,
}

impl Dispatch {
    pub fn new(me: SessionId, now: Duration) -> Self {
        let (orders, letters, visits, promises) = Default::default();
        let rng = fastrand::Rng::with_seed(me.0.cast_unsigned());
        Self { rng, orders, letters, visits, promises, next_ask: now, next_balance: now + BALANCE }
    }

    pub fn has_orders(&self) -> bool {
        !self.orders.groups.is_empty() || !self.orders.regions.is_empty()
    }

    pub fn write(&mut self, to: SessionId, letter: Letter) {
        self.letters.push((to, letter));
    }

    /// Tells each node which regions it is given.
    pub fn tell_heirs(&mut self, released: &BTreeMap<Region, Option<Peer>>) {
        let mut visits = BTreeMap::<_, Vec<_>>::new();
        for (region, heir) in released.iter().filter_map(|(region, heir)| Some((*region, (*heir)?))) {
            visits.entry(heir.session).or_default().push(region);
        }
        visits.into_iter().for_each(|(heir, regions)| self.write(heir, Letter::Visit(regions)));
    }

    pub fn take_letters(&mut self) -> Vec<(SessionId, Letter)> {
        std::mem::take(&mut self.letters)
    }

    pub fn visit(&mut self, region: Region, now: Duration) {
        self.visits.insert(region, now + VISIT);
    }

    pub fn visits(&self) -> impl Iterator<Item = Region> {
        self.visits.keys().copied()
    }

    pub fn is_visiting(&self, region: Region) -> bool {
        self.visits.contains_key(&region)
    }

    pub fn expire(&mut self, now: Duration) {
        self.visits.retain(|_, until| now < *until);
        self.promises.retain(|_, (.., at)| now < *at + PROMISE);
    }

    /// The node that a region has just been sent to.
    pub fn promised(&self, region: Region) -> Option<Peer> {
        self.promises.get(&region).map(|(peer, ..)| *peer)
    }

    fn load_of(&self, peer: Peer) -> u32 {
        let promised = self.promises.values().filter(|(to, ..)| to.session == peer.session);
        peer.load + promised.map(|(_, weight, _)| weight).sum::<u32>()
    }

    /// Chooses a node for something at a free region: the one that a neighbour has just gone to, or else the least loaded.
    /// `me` is `None` for a node that is draining.
    pub fn place(
        &mut self,
        region: Region,
        weight: u32,
        me: Option<Peer>,
        others: &[Peer],
        now: Duration,
    ) -> Option<Peer> {
        // Every node sees the same few, so one that is within an eighth of them keeps the player.
        let is_me = |peer: &Peer| me.is_some_and(|me| me.session == peer.session);
        let rank = |peer: &Peer| self.load_of(*peer) - if is_me(peer) { peer.load / 8 } else { 0 };
        let neighbour = region.ring().find_map(|near| self.promised(near));
        let chosen = neighbour.or_else(|| me.iter().chain(others).copied().min_by_key(rank))?;
        let before = self.promises.get(&region).map_or(0, |(_, weight, _)| *weight);
        self.promises.insert(region, (chosen, before.max(weight), now));
        Some(chosen)
    }

    pub fn read(
        &mut self,
        (from, letter): (Peer, Letter),
        me: SessionId,
        groups: &Groups,
        holdings: &mut Holdings,
        now: Duration,
    ) {
        match letter {
            Letter::Visit(regions) => regions.into_iter().for_each(|region| {
                holdings.expect_parcels(region);
                self.visit(region, now);
            }),
            Letter::Come(region) => self.orders.groups.push((region, from)),
            Letter::Want { regions, home, weight } => {
                let mut met = BTreeSet::new();
                for region in regions.into_iter().filter(|region| holdings.has(*region)) {
                    match groups.at(region).filter(|group| group.needed.contains(&region)) {
                        // It may have anchors that have yet to be loaded.
                        None if !holdings.is_running(region) => {}
                        None => self.orders.regions.push((region, from)),
                        Some(group) if !met.insert(group.home) => {}
                        // Both nodes order the two groups alike, so they do not swap.
                        Some(group) if (group.weight, me) < (weight, from.session) => {
                            self.orders.groups.push((region, from))
                        }
                        Some(_) => self.write(from.session, Letter::Come(home)),
                    }
                }
            }
        }
    }

    /// Tells the owners of the regions that groups here need.
    pub fn ask(&mut self, me: SessionId, groups: &Groups, atlas: &Atlas, now: Duration) {
        if now < self.next_ask {
            return;
        }
        for group in groups.iter() {
            let mut lacking = BTreeMap::<_, Vec<_>>::new();
            for &region in &group.needed {
                let owner = atlas.owner(region).filter(|owner| owner.session != me);
                owner.into_iter().for_each(|owner| lacking.entry(owner.session).or_default().push(region));
            }
            for (owner, regions) in lacking {
                self.write(owner, Letter::Want { regions, home: group.home, weight: group.weight });
                self.next_ask = now + ASK_AGAIN;
            }
        }
    }

    /// Now and then, sends groups to a node whose load is so much lower that it would still be no higher.
    pub fn balance(&mut self, groups: &Groups, holdings: &Holdings, others: &[Peer], now: Duration) {
        if now < self.next_balance || others.is_empty() {
            return;
        }
        self.next_balance = now + BALANCE + BALANCE.mul_f32(self.rng.f32());
        // Every node sees the same few, so they must not all choose the first.
        let (to, load) = (others[self.rng.usize(..others.len())], groups.load());
        let gap = load.saturating_sub(self.load_of(to));
        if gap <= load / 4 {
            return;
        }
        // Others may be sending to the same node, so once a group is on its way, only half of the room is used.
        let mut room = gap / 2;
        for group in groups.iter().filter(|group| group.needed.iter().all(|region| holdings.is_running(*region))) {
            if group.weight <= room && room > gap / 4 {
                room -= group.weight;
                self.orders.groups.push((group.home, to));
            }
        }
    }

    /// Sends every group to the least loaded of the other nodes.
    pub fn evacuate(&mut self, groups: &Groups, others: &[Peer], now: Duration) {
        self.orders = Orders::default();
        for group in groups.iter() {
            let heir = self.place(group.home, group.weight, None, others, now);
            self.orders.groups.extend(heir.map(|heir| (group.home, heir)));
        }
    }

    /// Carries the orders out, as the groups are now. Gives each region that goes, with the node that it goes to.
    pub fn take_orders(&mut self, groups: &Groups, now: Duration) -> BTreeMap<Region, Peer> {
        let (Orders { groups: moved, regions }, mut leaving) = (std::mem::take(&mut self.orders), BTreeMap::new());
        let is_spare = |region: &Region| groups.at(*region).is_none_or(|group| !group.needed.contains(region));
        leaving.extend(regions.into_iter().filter(|(region, _)| is_spare(region)));
        for (group, to) in moved.into_iter().filter_map(|(region, to)| Some((groups.at(region)?, to))) {
            leaving.extend(group.kept.iter().map(|region| (*region, to)));
            // The heir will want these before it starts the group.
            let spare = group.home.ring().filter(|region| groups.at(*region).is_none());
            leaving.extend(spare.map(|region| (region, to)));
            self.promises.insert(group.home, (to, group.weight, now));
        }
        self.visits.retain(|region, _| !leaving.contains_key(region));
        leaving
    }
}
