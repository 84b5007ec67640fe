//! Reads a save into a simulation. All that can fail is done before anything is replaced.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use ahash::AHashSet;
use esker_ecs::internal::with_entity_names;
use esker_ecs::prelude::*;
use esker_voxel::internal::load_queued_edits;
use esker_voxel::internal::paging::decompress;
use esker_voxel::{ActiveMap, VoxelEdits};

use super::format::*;
use super::members::{UnknownComponents, is_saved};
use super::names::{Names, Resolver};
use super::saved_terrain::SavedTerrain;
use super::tables::{Table, Tables};
use super::{SaveError, terrain};
use crate::api::settings::TickCount;
use crate::simulation::Simulation;
use crate::state::encoding::Name;
use crate::state::packet::hand_to_physics;
use crate::state::registry::{Insertion, Types, ValueError};

/// An entity, and the bytes of one of its components.
type Row = (Entity, Vec<u8>);

const ROOT_TABLE: &str = "component/esker.PrimaryMap";

/// What a simulation has from the save that it resumed, and passes on to any save that it makes.
#[derive(Clone, Default)]
pub(super) struct ResumedData {
    pub names: Arc<Names>,
    /// The resources that this program has not registered.
    pub resources: Vec<(Arc<str>, Vec<u8>)>,
}

/// A save's content, with an empty entity in the world for each of its own.
pub(super) struct Staged {
    header: Header,
    queue: VoxelEdits,
    components: BTreeMap<String, Vec<Row>>,
    resources: BTreeMap<Key, Vec<u8>>,
    resolver: Arc<Resolver>,
    insertions: Vec<Insertion>,
}

impl Staged {
    pub fn read(stored: &Tables, version: u32, header: Header, world: &mut World) -> Result<Self, SaveError> {
        let damaged = |detail| SaveError::damaged(stored.dir(), detail);
        let queue =
            if version == 1 { stored.get_raw(META_TABLE, QUEUE_KEY)? } else { stored.get(META_TABLE, QUEUE_KEY)? };
        let queue = read_queue(queue).map_err(|error| damaged(format!("its queued edits: {error}")))?;
        let resources = stored.all(RESOURCE_TABLE, version)?.into_iter().collect();

        let mut tables = BTreeMap::new();
        for name in stored.names()?.into_iter().filter(|name| name.starts_with(COMPONENT_PREFIX)) {
            tables.insert(name.clone(), stored.all(&name, version)?);
        }
        let names: Option<BTreeSet<Name>> = tables.values().flatten().map(|(key, _)| name_in(key)).collect();
        let names = names.ok_or_else(|| damaged("an entity's key has the wrong length".to_owned()))?;
        let saved_root = tables.get(ROOT_TABLE).and_then(|rows| name_in(&rows.first()?.0));
        let root = world.resource::<ActiveMap>().root();
        let entity_for =
            |name| (name, root.filter(|_| Some(name) == saved_root).unwrap_or_else(|| world.spawn_empty().id()));
        let entities = BTreeMap::from_iter(names.into_iter().map(entity_for));
        let by_entity = |rows: Table| {
            rows.into_iter().filter_map(|(key, bytes)| Some((entities[&name_in(&key)?], bytes))).collect()
        };
        let components = tables.into_iter().map(|(name, rows)| (name, by_entity(rows))).collect();
        #[expect(clippy::arc_with_non_send_sync, reason = "`with_entity_names` takes an `Arc`")]
        let resolver = Arc::new(Resolver::new(entities));
        Ok(Self { header, queue, components, resources, resolver, insertions: Vec::new() })
    }

    /// Decodes the values of every registered type. The rest stay as bytes.
    pub fn decode(&mut self, kinds: &Types, dir: &Path) -> Result<ResumedData, SaveError> {
        let unfit = |ValueError { name, detail }| SaveError::Value { dir: dir.to_owned(), name, detail };
        with_entity_names(self.resolver.clone(), || {
            for kind in &kinds.components {
                for (entity, bytes) in self.components.remove(&*component_table(kind.name())).into_iter().flatten() {
                    let put = kind.read(&bytes).map_err(unfit)?;
                    self.insertions.push(Box::new(move |world| put(world, entity)));
                }
            }
            for kind in &kinds.resources {
                if let Some(bytes) = self.resources.remove(kind.name().as_bytes()) {
                    self.insertions.push(kind.read_saved(&bytes).map_err(unfit)?);
                }
            }
            Ok(())
        })?;
        let resources = std::mem::take(&mut self.resources).into_iter();
        Ok(ResumedData {
            names: Arc::new(self.resolver.names(self.header.run.wrapping_add(1))),
            resources: resources.map(|(name, bytes)| (String::from_utf8_lossy(&name).into(), bytes)).collect(),
        })
    }

    /// Takes the empty entities out again.
    pub fn cancel(self, world: &mut World) {
        let root = world.resource::<ActiveMap>().root();
        for &entity in self.resolver.entities.values().rev().filter(|entity| Some(**entity) != root) {
            world.despawn(entity);
        }
    }

    /// Puts the save in place of whatever a save would hold, and gives the entities that came from it.
    pub fn apply(self, sim: &mut Simulation, kinds: &Types, chunks: &SavedTerrain) -> AHashSet<Entity> {
        despawn_savable(&mut sim.world, kinds);
        terrain::discard_edits(sim);
        chunks.load(sim);
        sim.world.insert_resource(self.queue);
        sim.world.insert_resource(TickCount(self.header.tick));
        self.insertions.into_iter().for_each(|insert| insert(&mut sim.world));
        keep_unregistered(&mut sim.world, self.components);

        let entities = self.resolver.entities.values().copied();
        hand_to_physics(&mut sim.world, &mut sim.lockstep, entities.clone());
        sim.lockstep.note_resume(&mut sim.world, self.header.unsettled);
        entities.collect()
    }
}

fn read_queue(bytes: Option<Vec<u8>>) -> Result<VoxelEdits, String> {
    let bytes = &bytes.ok_or("they are missing")?;
    let mut scratch = World::new();
    scratch.init_resource::<VoxelEdits>();
    load_queued_edits(&mut scratch, &decompress(bytes)?).map_err(|error| error.to_string())?;
    Ok(std::mem::take(&mut *scratch.resource_mut::<VoxelEdits>()))
}

/// The map's root stays, as its chunks hang from it, and only loses its saved components.
fn despawn_savable(world: &mut World, kinds: &Types) {
    let root = world.resource::<ActiveMap>().root();
    let mut savable: Vec<Entity> =
        world.iter_entities().map(|entity| entity.id()).filter(|entity| is_saved(kinds, world, *entity)).collect();
    savable.sort_unstable();
    for entity in savable {
        if Some(entity) == root {
            kinds
                .components
                .iter()
                .filter(|kind| *component_table(kind.name()) != *ROOT_TABLE)
                .for_each(|kind| kind.remove(world, entity));
            world.entity_mut(entity).remove::<UnknownComponents>();
        } else if world.contains(entity) {
            world.despawn(entity);
        }
    }
}

fn keep_unregistered(world: &mut World, tables: BTreeMap<String, Vec<Row>>) {
    let mut kept = BTreeMap::<Entity, Vec<_>>::new();
    for (table, rows) in tables {
        let table = Arc::<str>::from(&table[COMPONENT_PREFIX.len()..]);
        rows.into_iter().for_each(|(entity, bytes)| kept.entry(entity).or_default().push((table.clone(), bytes)));
    }
    for (entity, components) in kept {
        world.entity_mut(entity).insert(UnknownComponents(components.into()));
    }
}
