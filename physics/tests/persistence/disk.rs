//! A storage in memory that a test can watch, fill up and damage, and a flat world to page.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use esker_physics::paging::{Batch, Storage, Visit};

use crate::saved_entities::Grudges;
use crate::scene::*;

type Tables = BTreeMap<String, BTreeMap<Vec<u8>, Vec<u8>>>;

#[derive(Default)]
pub struct Disk {
    pub tables: Mutex<Tables>,
    pub full: AtomicBool,
    /// A commit waits for this.
    pub gate: Mutex<()>,
    /// The table of each record that was found, and the thread that asked.
    reads: Mutex<Vec<(String, ThreadId)>>,
}

impl Disk {
    pub fn config(self: &Arc<Self>) -> SaveConfig {
        let config = SaveConfig::with_storage("disk", self.clone()).every(0);
        config.component::<Tag>("tag").component::<Grudges>("grudges")
    }

    pub fn rows(&self, table: &str) -> usize {
        self.tables.lock().unwrap().get(table).map_or(0, BTreeMap::len)
    }

    /// How many records of a table were read since the last call: on this thread, and on others.
    pub fn take_reads(&self, table: &str) -> [usize; 2] {
        let reads = std::mem::take(&mut *self.reads.lock().unwrap());
        [true, false].map(|here| {
            reads.iter().filter(|read| read.0 == table && (read.1 == thread::current().id()) == here).count()
        })
    }

    /// Flips a bit in each value of a table. A second call mends them.
    pub fn damage(&self, table: &str) {
        self.tables.lock().unwrap().get_mut(table).unwrap().values_mut().for_each(|value| value[12] ^= 1);
    }

    pub fn copy(&self) -> Arc<Self> {
        Arc::new(Self { tables: Mutex::new(self.tables.lock().unwrap().clone()), ..Self::default() })
    }
}

impl Storage for Disk {
    fn tables(&self) -> io::Result<Vec<String>> {
        Ok(self.tables.lock().unwrap().keys().cloned().collect())
    }

    fn get(&self, table: &str, key: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let value = self.tables.lock().unwrap().get(table).and_then(|rows| rows.get(key).cloned());
        self.reads.lock().unwrap().extend(value.as_ref().map(|_| (table.to_owned(), thread::current().id())));
        Ok(value)
    }

    fn scan(&self, table: &str, visit: &mut Visit) -> io::Result<()> {
        let rows = self.tables.lock().unwrap().get(table).cloned().unwrap_or_default();
        rows.iter().try_for_each(|(key, value)| visit(key, value))
    }

    fn commit(&self, batch: &Batch) -> io::Result<()> {
        drop(self.gate.lock());
        if self.full.load(SeqCst) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let mut tables = self.tables.lock().unwrap();
        if batch.replaces_all() {
            tables.clear();
        }
        for (name, rows) in batch.tables() {
            let table = tables.entry(name.to_owned()).or_default();
            for (key, value) in rows {
                _ = match value {
                    Some(value) => table.insert(key.to_vec(), value.to_vec()),
                    None => table.remove(key),
                };
            }
        }
        Ok(())
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.tables.lock().unwrap().values().flatten().map(|(key, value)| (key.len() + value.len()) as u64).sum())
    }
}

/// One layer of chunks of rock, at this height.
pub struct Layer(pub i64);

pub const ROCK: Voxel = Voxel(1);

impl ChunkSource for Layer {
    fn load(&self, _: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        Ok(ChunkVoxelData::uniform(ROCK))
    }

    fn is_air(&self, coord: ChunkCoord) -> bool {
        coord.y != self.0
    }

    fn identity(&self) -> String {
        format!("layer {}", self.0)
    }
}

/// Rock below y = 0, and a small island.
pub fn flat() -> Simulation {
    let mut sim = empty();
    streaming(&mut sim).set_source(Layer(-1));
    sim.world_mut().resource_mut::<PhysicsIsland>().set_radius(24.0).unwrap();
    sim
}

pub fn streaming(sim: &mut Simulation) -> Mut<'_, Streaming> {
    sim.world_mut().resource_mut()
}

pub fn opened(config: SaveConfig) -> Simulation {
    let mut sim = flat();
    sim.open_save(config).unwrap();
    sim
}

/// Puts the one anchor there, and makes it if need be.
pub fn jump(sim: &mut Simulation, x: f64) {
    let anchor = sim.world().iter_component::<Anchor>().next().map(|(anchor, _)| anchor);
    let anchor = anchor.unwrap_or_else(|| sim.world_mut().spawn((Anchor, StreamingRange(24.0))).id());
    sim.world_mut().entity_mut(anchor).insert(at(x, 0.0, 16.0));
}

/// The same, and waits until all has come and gone that is going to.
pub fn go(sim: &mut Simulation, x: f64) {
    jump(sim, x);
    run(sim, 70);
    while !sim.world().resource::<Streaming>().is_settled() {
        sim.tick();
    }
}

/// Saves, and lets the simulation drop what is durable.
pub fn page_out(sim: &mut Simulation) {
    sim.request_save().unwrap().wait().unwrap();
    sim.tick();
}
