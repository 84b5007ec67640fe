//! Copies a save into a cluster, and a cluster into a save.

use esker_physics::prelude::*;
use esker_physics::shard;

use crate::error::{ClusterError, Result};
use crate::protocol::content::{Content, Layer};
use crate::protocol::janitor::fold_the_dead;
use crate::protocol::records::*;
use crate::protocol::world::WorldRecord;
use crate::region::Region;
use crate::site::{self, Site};
use crate::stores::{Entry, Io, Range, Stores};

/// The most regions that are read at once.
const READS_AT_ONCE: usize = 32;

/// Makes a save the world of a cluster that has none, and blocks meanwhile. The save is not changed.
///
/// Set `sim` up as for [`Member::join`](crate::Member::join), with every saved type in its registry. It ends up with all
/// of the save's entities, so they must fit in memory, with the edited chunks.
///
/// # Errors
/// If the cluster has a world, or the save does not exist, cannot be opened or holds a type that is not registered.
pub fn import(sim: &mut Simulation, stores: &Stores, game: &str, save: &std::path::Path) -> Result<()> {
    let (io, kind) = (Io::new(stores), site::prepare(sim, game)?);
    let occupied = || ClusterError::Transfer("the cluster has a world already".into());
    if io.block_on(WorldRecord::read(&io))?.is_some() {
        return Err(occupied());
    }
    SaveInfo::read(save)?.ok_or_else(|| ClusterError::Transfer(format!("there is no save in {save:?}")))?;
    sim.open_save(SaveConfig::new(save).every(0))?;
    let genesis = read_save(sim);
    sim.abandon_save();
    let (_, is_ours) = io.block_on(WorldRecord::found(&io, kind, genesis?))?;
    if is_ours { Ok(()) } else { Err(occupied()) }
}

fn read_save(sim: &mut Simulation) -> Result<crate::protocol::world::Genesis> {
    if let Some(name) = shard::unknown_resource(sim) {
        return Err(ClusterError::Transfer(format!("the save holds the resource {name:?}, which is not registered")));
    }
    shard::page_all_in(sim).map_err(|error| ClusterError::Transfer(error.to_string()))?;
    sim.sync();
    Site::genesis(sim)
}

/// Puts the whole world of a cluster into a simulation, and blocks meanwhile. Open a save in a new folder to keep it.
///
/// Set `sim` up as for [`Member::join`](crate::Member::join), with no entities or edits of its own. The world must fit
/// in memory. The cluster keeps it.
///
/// # Errors
/// If a node is alive, as each must have been drained or have lost its lease, or if `sim` is for another world.
pub fn export(sim: &mut Simulation, stores: &Stores, game: &str) -> Result<()> {
    let (io, kind) = (Io::new(stores), site::prepare(sim, game)?);
    let world = io.block_on(WorldRecord::read(&io))?.ok_or(ClusterError::NoWorld)?;
    let io = io.within(world.id);
    let [regions, parcels] = io.block_on(async {
        world.check(&io, &kind).await?;
        io.insist(|| read_world(&io)).await
    })?;
    sim.sync();
    let mut own = Vec::from_iter(sim.world().iter_entities().map(|entity| entity.id()));
    site::retain_own(sim, &mut own);
    own.into_iter().for_each(|entity| _ = sim.world_mut().despawn(entity));
    Site::restore(sim, &regions, &parcels)?;
    site::renumber_npcs(sim.world_mut());
    Ok(())
}

/// The records and the inboxes, if no node could be changing them.
async fn read_keys(io: &Io) -> Result<[Vec<Entry>; 2]> {
    fold_the_dead(io).await?;
    let keys = [io.scan(Range::under(REGIONS)).await?, io.scan(Range::under(INBOXES)).await?];
    let found = io.read([CARDS, HEADS].map(|prefix| Range::under(prefix).first(1)).into()).await?;
    let name =
        found[0].first().map(decode::<Card>).transpose()?.map_or("a node".into(), |it| format!("the node {}", it.name));
    if found.concat().is_empty() {
        Ok(keys)
    } else {
        Err(ClusterError::Transfer(format!("{name} is running: drain it first")))
    }
}

async fn read_world(io: &Io) -> Result<[Vec<(Region, Layer)>; 2]> {
    let keys = read_keys(io).await?;
    let (mut regions, mut parcels, mut entries) = (Vec::new(), Vec::new(), keys[1].clone());
    for records in keys[0].chunks(READS_AT_ONCE) {
        let stocks =
            records.iter().map(|record| Ok(decode::<Record>(record)?.stock.blobs)).collect::<Result<Vec<_>>>()?;
        let mut layers = Layer::read_all(io, stocks.concat()).await?.into_iter();
        for (record, blobs) in records.iter().zip(stocks) {
            regions.push((region_in(&record.key)?, Content::new(layers.by_ref().take(blobs.len()).collect()).whole()));
        }
    }
    entries.sort_by_key(|entry| entry.revision);
    for entry in entries {
        if let Some(blob) = decode::<Option<BlobId>>(&entry)? {
            parcels.push((region_in(&entry.key)?, Layer::read(io, blob).await?));
        }
    }
    match read_keys(io).await? == keys {
        true => Ok([regions, parcels]),
        false => Err(ClusterError::Transfer("a node ran while it was being read".into())),
    }
}
