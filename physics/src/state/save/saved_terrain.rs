//! What opening a save reads of its terrain: only the chunks that cannot be streamed.

use std::collections::BTreeSet;

use esker_ecs::prelude::*;
use esker_voxel::ChunkCoord;
use esker_voxel::internal::paging::{Place, Record, Shelf, View, decompress};
use esker_voxel::internal::{BuiltSky, ChunkOutbox, SavedChunk, map_coords};

use super::SaveError;
use super::format::*;
use super::paged_table::PagedTable;
use super::tables::Tables;
use crate::simulation::Simulation;

#[derive(Default)]
pub(super) struct SavedTerrain {
    loaded: Vec<(ChunkCoord, SavedChunk)>,
    sky: BuiltSky,
    sky_stale: bool,
    stranded: Vec<(Place, SavedChunk)>,
}

impl SavedTerrain {
    /// Version 1 cannot be paged from, so it is read whole.
    pub fn read_version_1(tables: &Tables) -> Result<Self, SaveError> {
        let read = |(key, bytes): (Key, Vec<u8>)| {
            let [x, y, z] = place_of(tables, CHUNK_TABLE, &key)?;
            let record =
                decompress(&bytes).and_then(|bytes| SavedChunk::from_bytes(&bytes).map_err(|error| error.to_string()));
            Ok((ChunkCoord::new(x, y, z), record.map_err(|cause| tables.damaged(CHUNK_TABLE, &key, &cause))?))
        };
        Ok(Self {
            loaded: tables.all(CHUNK_TABLE, 1)?.into_iter().map(read).collect::<Result<_, SaveError>>()?,
            ..Self::default()
        })
    }

    pub fn read(chunks: &mut PagedTable, header: &Header, world: &World) -> Result<Self, SaveError> {
        let (stranded, tables) = (chunks.read_stranded()?, &*chunks.shelf.tables);
        let mut places = BTreeSet::from_iter(map_coords(world).map(|coord| [coord.x, coord.y, coord.z]));
        for (key, _) in tables.all(MAP_TABLE, VERSION)? {
            places.insert(place_of(tables, MAP_TABLE, &key)?);
        }
        if header.source.is_none() {
            places.extend(chunks.shelf.places().map_err(|detail| SaveError::damaged(tables.dir(), detail))?);
        }
        let mut loaded = Vec::new();
        for place @ [x, y, z] in places {
            let record = chunks.shelf.record(place)?.map(|bytes| SavedChunk::decode(&bytes)).transpose();
            let record = record.map_err(|cause| tables.damaged(CHUNK_TABLE, &place_key(place), &cause))?;
            loaded.extend(record.map(|record| (ChunkCoord::new(x, y, z), record)));
        }
        let mask = |(key, bytes): (Key, Vec<u8>)| {
            let mask = bytes.try_into().map_err(|_| tables.damaged(SKY_TABLE, &key, "it has the wrong length"))?;
            Ok((place_of(tables, SKY_TABLE, &key)?, u64::from_le_bytes(mask)))
        };
        let sky = tables.all(SKY_TABLE, VERSION)?.into_iter().map(mask).collect::<Result<_, SaveError>>()?;
        Ok(Self { loaded, sky, sky_stale: header.sky_stale, stranded })
    }

    /// Puts what was read into a world that has no edits.
    pub fn load(&self, sim: &mut Simulation) {
        sim.voxels.get_mut().load_saved_chunks(&mut sim.world, &self.loaded);
    }

    /// Lets the world, after [`Self::load`], read the rest as it needs it.
    pub fn attach(self, sim: &mut Simulation, saved: View) -> ChunkOutbox {
        let sky = (self.sky, self.sky_stale);
        let outbox = ChunkOutbox::resume(&mut sim.world, saved, sky, &self.loaded, self.stranded);
        sim.voxels.get_mut().look_again(&sim.world);
        outbox
    }
}

fn place_of(tables: &Tables, table: &str, key: &[u8]) -> Result<Place, SaveError> {
    place_in(key).ok_or_else(|| tables.damaged(table, key, "its key has the wrong length"))
}
