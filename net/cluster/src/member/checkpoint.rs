//! One checkpoint: from the capture of a tick, through the store and etcd, to what follows once it is durable.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use esker_physics::prelude::*;
use esker_physics::registry::StableId;

use super::holdings::{Holdings, Written};
use crate::protocol::content::Layer;
use crate::protocol::ledger::{Commit, upload};
use crate::protocol::records::{BlobId, Chore, Peer};
use crate::region::Region;
use crate::site::{Changes, Site};
use crate::stores::{Io, Task, finish};

/// It is tried until it is committed or the session ends, so the node goes on as if it had been.
pub(super) struct Checkpoint {
    pub tick: u64,
    pub taken_at: Duration,
    uploading: Option<Task<()>>,
    commit: Option<Commit>,
    /// The regions that it posts parcels to, each with whether that has a new anchor.
    pub posted: BTreeMap<Region, bool>,
    /// The anchors that it says something new of.
    pub anchors: BTreeSet<StableId>,
    /// The regions that it releases, each with the node that is to take it, if there is one.
    pub released: BTreeMap<Region, Option<Peer>>,
    /// The blobs that nothing needs once it is committed.
    pub garbage: Vec<BlobId>,
}

impl Checkpoint {
    /// Captures the simulation, and takes the `released` regions out of it. Also gives the anchors that left, with those
    /// that were outside its regions, each with where it is now.
    pub fn take(
        io: &Io,
        (sim, site): (&mut Simulation, &mut Site),
        holdings: &mut Holdings,
        next_blob: &mut BlobId,
        released: BTreeMap<Region, Option<Peer>>,
    ) -> (Self, Vec<(Entity, Region)>) {
        let Changes { items, anchors, newcomers, faults } = site.capture(sim, holdings.is_running(Region::COMMONS));
        faults.iter().for_each(|fault| tracing::error!("a checkpoint leaves a value as it was: {fault}"));
        let (tick, mut parcels) = (sim.tick_count(), BTreeMap::<_, Layer>::new());
        for (region, key, value) in items {
            if let Some(item) = holdings.set(region, (key, value)).filter(|(_, value)| value.is_some()) {
                parcels.entry(region).or_insert_with(|| Layer { tick, items: Vec::new() }).items.push(item);
            }
        }
        let Written { mut blobs, mut listed, mut superseded, consumed } =
            holdings.write(next_blob, tick, &site.anchored(sim.world()));

        // In this order, no other node can get hold of anything that a later chore would overwrite.
        superseded.extend(consumed.iter().filter_map(|(_, blob)| *blob));
        let mut chores = Vec::from_iter(
            BTreeSet::from_iter(consumed.into_iter().map(|(key, _)| key)).into_iter().map(Chore::Consume),
        );
        chores.extend(anchors.iter().map(|(id, region)| Chore::Locate(*id, *region)));
        for (region, parcel) in &parcels {
            let id = next_blob.take();
            blobs.push((id, parcel.seal(id)));
            chores.push(Chore::Post(*region, id));
        }
        let lost = BTreeSet::from_iter(released.keys().copied().filter(|region| holdings.is_running(*region)));
        for &region in released.keys() {
            chores.extend(holdings.remove(region).map(|stock| Chore::Release(region, stock)));
            listed.push((region, None));
        }
        let departed = site.evict(sim, &lost, |region| holdings.is_running(region));

        let uploader = io.clone();
        let uploading = Task::start(async move {
            while upload(&uploader, &mut blobs).await.is_err() {
                uploader.back_off().await;
            }
        });
        let checkpoint = Self {
            tick,
            taken_at: io.now(),
            uploading: Some(uploading),
            commit: Some(Commit { regions: listed, chores, settled: next_blob.1 }),
            posted: parcels.into_keys().map(|region| (region, newcomers.contains(&region))).collect(),
            anchors: anchors.into_keys().collect(),
            released,
            garbage: superseded,
        };
        (checkpoint, departed)
    }

    /// Tells whether its blobs are in the store.
    pub fn upload(&mut self) -> bool {
        finish(&mut self.uploading);
        self.uploading.is_none()
    }

    /// Gives it once, after the upload.
    pub fn take_commit(&mut self) -> Option<Commit> {
        self.commit.take_if(|_| self.uploading.is_none())
    }
}
