//! The simulation's side of a node: it turns what changed into bytes by region, and puts regions in and takes them out.

mod filing;
mod resources;

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use esker_net::{Owner, Visibility};
use esker_physics::prelude::*;
use esker_physics::registry::{ComponentType, ComponentWatch, StableId, Uses};
use esker_physics::shard;
use esker_physics::voxel::internal::paging::Record;
use esker_physics::voxel::internal::{SavedChunk, territory};

use self::filing::Filing;
use self::resources::Resources;
pub(crate) use self::resources::{number_npcs_from, renumber_npcs};
use crate::error::{ClusterError, Result};
use crate::events::{ClusterEvent, Elsewhere};
use crate::protocol::content::{Key, Layer};
use crate::protocol::world::{Genesis, Kind};
use crate::region::Region;
use crate::ticket::Seat;

/// Every node has its own root of the map, and what hangs from one must find another's.
const MAP_ROOT: StableId = StableId::from_bits(1 << 127);

/// Registers the types that every node has, waits for the map, and says what kind of world the simulation is for.
pub(crate) fn prepare(sim: &mut Simulation, game: &str) -> Result<Kind> {
    if sim.durable_tick().is_some() {
        return Err(ClusterError::Setting(
            "the simulation has a save open, and a cluster takes the place of that".into(),
        ));
    }
    let kept = Uses::SAVED | Uses::ROLLED_BACK | Uses::HASHED;
    sim.register_component::<Visibility>("net.Visibility", kept)?;
    sim.register_component::<Owner>("net.Owner", kept)?;
    sim.register_component::<Seat>("cluster.Seat", Uses::SAVED)?;
    Ok(Kind { game: game.into(), ground: shard::ground(sim)?, types: saved_types(sim) })
}

pub(crate) fn saved_types(sim: &Simulation) -> Vec<String> {
    let (components, resources) = (sim.registry().components(Uses::SAVED), sim.registry().resources(Uses::SAVED));
    let components = components.iter().map(|kind| format!("component {:?}", kind.name()));
    components.chain(resources.iter().map(|kind| format!("resource {:?}", kind.name()))).collect()
}

/// What has changed since the last capture.
#[derive(Default)]
pub(crate) struct Changes {
    /// In order. For a region that is not in the simulation, these are a parcel.
    pub items: Vec<(Region, Key, Option<Bytes>)>,
    /// The anchors that have another region now, or none.
    pub anchors: BTreeMap<StableId, Option<Region>>,
    /// The regions of the anchors that had none.
    pub newcomers: BTreeSet<Region>,
    /// What could not be written. It stays as it was last written.
    pub faults: Vec<String>,
}

type NeverSaves = (Query<'static, 'static, Entity, Changed<NeverSave>>, RemovedComponents<'static, 'static, NeverSave>);

pub(crate) struct Site {
    kinds: Vec<(ComponentType, ComponentWatch)>,
    never_saves: SystemState<NeverSaves>,
    filing: Filing,
    resources: Resources,
}

impl Site {
    pub fn new(sim: &mut Simulation) -> Self {
        let (kinds, resources) = (sim.registry().components(Uses::SAVED), Resources::new(sim));
        let world = sim.world_mut();
        if let Some(root) = world.resource::<ActiveMap>().root() {
            world.entity_mut(root).remove::<StableId>();
            world.entity_mut(root).insert(MAP_ROOT);
        }
        let kinds = kinds.into_iter().map(|kind| (kind.clone(), kind.watch(world))).collect();
        Self { kinds, never_saves: SystemState::new(world), filing: Filing::default(), resources }
    }

    /// All that a simulation has which is not confined.
    pub fn genesis(sim: &mut Simulation) -> Result<Genesis> {
        let refuse = |cause: String| ClusterError::Transfer(cause);
        let mut changes = Changes::default();
        let mut site = Self::new(sim);
        site.capture_entities(sim, &mut changes);
        site.resources.capture(sim, resources::Share::All, &mut changes);
        for (coord, record) in territory::all_records(sim.world()).map_err(refuse)? {
            changes.items.push((Region::of(coord), Key::Chunk(coord), chunk_bytes(coord, &record)));
        }
        changes.items.retain(|(.., value)| value.is_some());
        let genesis = Genesis { tick: sim.tick_count(), items: changes.items, anchors: changes.anchors };
        changes.faults.into_iter().next().map_or(Ok(genesis), |fault| Err(refuse(fault)))
    }

    /// Whether the entity has been captured or loaded.
    pub fn has_filed(&self, entity: Entity) -> bool {
        self.filing.home(entity).is_some()
    }

    /// Costs what has changed. The saved resources are taken only if the node `has_commons`.
    pub fn capture(&mut self, sim: &mut Simulation, has_commons: bool) -> Changes {
        // Queued edits become part of the terrain and of volumes, and so move with them.
        sim.sync();
        let mut changes = Changes::default();
        self.capture_entities(sim, &mut changes);
        self.resources.capture(
            sim,
            if has_commons { resources::Share::Shared } else { resources::Share::None },
            &mut changes,
        );
        for (coord, record) in territory::take_changed(sim.world_mut()) {
            changes.items.push((Region::of(coord), Key::Chunk(coord), chunk_bytes(coord, &record)));
        }
        changes
    }

    fn capture_entities(&mut self, sim: &mut Simulation, changes: &mut Changes) {
        let (world, mut touched) = (sim.world(), Vec::new());
        for (_, watch) in &mut self.kinds {
            watch.written(world, &mut touched);
            watch.removed(world, &mut touched);
        }
        let (marked, mut unmarked) = self.never_saves.get(world);
        touched.extend(marked.iter().chain(unmarked.read()));
        touched.sort_unstable();
        touched.dedup();
        let mut saved = touched.clone();
        retain_own(sim, &mut saved);
        touched.retain(|entity| saved.binary_search(entity).is_err());
        let mut written = Vec::new();
        for (entity, packed) in saved.iter().zip(shard::pack(sim, &saved)) {
            match packed {
                Ok(packed) => written.push((*entity, packed)),
                Err(error) => changes.faults.push(format!("of the entity {entity}: {error}")),
            }
        }
        self.filing.update(sim.world(), touched, written, changes);
    }

    /// The regions that have anchors, as of the last capture.
    pub fn anchored(&self, world: &World) -> BTreeSet<Region> {
        world.iter_component::<Anchor>().filter_map(|(anchor, _)| self.filing.home(anchor)).collect()
    }

    /// Takes out the terrain of `lost`, and each entity whose region does not `stay`. Call it straight after a capture.
    /// Gives the anchors that left, each with its region.
    pub fn evict(
        &mut self,
        sim: &mut Simulation,
        lost: &BTreeSet<Region>,
        stays: impl Fn(Region) -> bool,
    ) -> Vec<(Entity, Region)> {
        let (world, leaving) = (sim.world_mut(), self.filing.remove_unless(stays));
        let anchors = leaving.iter().filter(|(entity, ..)| world.get::<Anchor>(*entity).is_some());
        let anchors = Vec::from_iter(anchors.map(|(entity, _, region)| (*entity, *region)));
        let is_named = |entity: Entity| self.filing.is_referred_to(entity) || self.resources.refer_to(entity);
        for &(entity, id, _) in &leaving {
            world.write_message(ClusterEvent::Departed { id, entity });
            if is_named(entity) && world.contains(entity) {
                world.entity_mut(entity).insert(Elsewhere);
                let saved = self.kinds.iter().filter(|(kind, _)| kind.type_id() != std::any::TypeId::of::<StableId>());
                saved.for_each(|(kind, _)| kind.remove(world, entity));
            }
        }
        let stand_ins = Vec::from_iter(world.iter_component::<Elsewhere>().map(|(entity, _)| entity));
        let unneeded =
            leaving.into_iter().map(|(entity, ..)| entity).chain(stand_ins).filter(|entity| !is_named(*entity));
        unneeded.for_each(|entity| _ = world.despawn(entity));
        if !lost.is_empty() {
            territory::lose(world, &lost.iter().map(|region| region.column()).collect());
        }
        anchors
    }

    /// Drops all that a save would hold, and every region. Gives the anchors that went.
    pub fn clear(&mut self, sim: &mut Simulation) -> Vec<Entity> {
        let mut all = Vec::from_iter(sim.world().iter_entities().map(|entity| entity.id()));
        all.sort_unstable();
        retain_own(sim, &mut all);
        let world = sim.world_mut();
        let anchors = Vec::from_iter(all.iter().copied().filter(|entity| world.get::<Anchor>(*entity).is_some()));
        all.into_iter().for_each(|entity| _ = world.despawn(entity));
        world.insert_resource(VoxelEdits::default());
        world.insert_resource(esker_physics::volumes::Explosions::default());
        territory::confine(world);
        self.filing = Filing::default();
        sim.sync();
        anchors
    }

    /// Starts a node off with the saved resources of the commons.
    pub fn adopt_resources(&mut self, sim: &mut Simulation, commons: &Layer) -> Result<()> {
        shard::catch_up(sim, commons.tick);
        self.resources.load(sim, resources::Share::AtStart, commons)
    }

    /// Puts in a region, if `stored` has it, and then some parcels for it. Gives the entities that those add to it.
    /// After an error no entity or chunk has come.
    pub fn admit(
        &mut self,
        sim: &mut Simulation,
        region: Region,
        stored: Option<&Layer>,
        parcels: &[Layer],
    ) -> Result<Vec<(Key, Option<Bytes>)>> {
        let (chunks, sent) = (chunks_in(stored)?, chunks_in(parcels)?);
        stored.map(|stored| self.resources.load(sim, resources::Share::Shared, stored)).transpose()?;
        self.spawn(sim, stored.into_iter().chain(parcels).map(|layer| (region, layer)))?;
        let world = sim.world_mut();
        match stored {
            Some(_) if region == Region::COMMONS => {}
            Some(_) => territory::gain(world, region.column(), chunks, sent),
            None => sent.into_iter().for_each(|(coord, record)| territory::deliver(world, coord, record)),
        }
        Ok(parcels
            .iter()
            .flat_map(|parcel| &parcel.items)
            .filter(|(key, _)| matches!(key, Key::Entity(_)))
            .cloned()
            .collect())
    }

    /// Puts a whole world into a simulation that is not confined.
    pub fn restore(sim: &mut Simulation, regions: &[(Region, Layer)], parcels: &[(Region, Layer)]) -> Result<()> {
        let mut site = Self::new(sim);
        let all = || regions.iter().chain(parcels).map(|(region, layer)| (*region, layer));
        let ids = all().flat_map(|(_, layer)| &layer.items).filter(|(key, _)| matches!(key, Key::Entity(_)));
        let mut seen = BTreeSet::new();
        if let Some((Key::Entity(id), _)) = ids.into_iter().find(|(key, _)| !seen.insert(key)) {
            return Err(ClusterError::Damaged(format!("two entities have the stable id {id}")));
        }
        regions.iter().try_for_each(|(_, layer)| site.resources.load(sim, resources::Share::All, layer))?;
        site.spawn(sim, all())?;
        let world = sim.world_mut();
        for (coord, record) in chunks_in(regions.iter().map(|(_, layer)| layer))? {
            territory::restore(world, coord, record);
        }
        for (coord, record) in chunks_in(parcels.iter().map(|(_, layer)| layer))? {
            territory::deliver(world, coord, record);
        }
        // What no region has is gone, and a seat means nothing to one server.
        let stand_ins = Vec::from_iter(world.iter_component::<Elsewhere>().map(|(entity, _)| entity));
        stand_ins.into_iter().for_each(|entity| _ = world.despawn(entity));
        let seated = Vec::from_iter(world.iter_component::<Seat>().map(|(entity, _)| entity));
        seated.into_iter().for_each(|entity| _ = world.entity_mut(entity).remove::<Seat>());
        Ok(())
    }

    fn spawn<'a>(&mut self, sim: &mut Simulation, layers: impl Iterator<Item = (Region, &'a Layer)>) -> Result<()> {
        let (mut arrivals, mut tick) = (BTreeMap::new(), 0);
        for (region, layer) in layers {
            tick = layer.tick.max(tick);
            for (key, value) in &layer.items {
                let (Key::Entity(id), Some(bytes)) = (key, value) else { continue };
                let is_here =
                    sim.world().entity_with_id(*id).is_some_and(|it| sim.world().get::<Elsewhere>(it).is_none());
                if is_here || arrivals.insert(*id, (region, bytes)).is_some() {
                    tracing::error!("two entities were given the stable id {id}, and only one of them is loaded");
                }
            }
        }
        let packed = Vec::from_iter(arrivals.values().map(|(_, bytes)| &bytes[..]));
        let entities = shard::unpack(sim, &packed, entity_or_stand_in)
            .map_err(|error| ClusterError::Damaged(error.to_string()))?;
        // No entity sees the tick count go back, so a time that it holds still comes.
        shard::catch_up(sim, tick);
        let world = sim.world_mut();
        for (entity, (id, (region, bytes))) in entities.into_iter().zip(arrivals) {
            let is_anchor = world.get::<Anchor>(entity).is_some();
            _ = world.get_entity_mut(entity).map(|mut entity| _ = entity.remove::<Elsewhere>());
            self.filing.add(entity, id, region, bytes.clone(), is_anchor);
            world.write_message(ClusterEvent::Arrived { id, entity });
        }
        Ok(())
    }
}

/// Keeps the entities that this node stores.
pub(crate) fn retain_own(sim: &Simulation, entities: &mut Vec<Entity>) {
    entities.retain(|entity| sim.world().get::<Elsewhere>(*entity).is_none());
    shard::retain_saved(sim, entities);
}

fn entity_or_stand_in(world: &mut World, id: StableId) -> Entity {
    world.entity_with_id(id).unwrap_or_else(|| world.spawn((id, Elsewhere)).id())
}

fn chunk_bytes(coord: ChunkCoord, record: &SavedChunk) -> Option<Bytes> {
    (!record.is_empty()).then(|| record.encode([coord.x, coord.y, coord.z]).into())
}

fn chunks_in<'a>(layers: impl IntoIterator<Item = &'a Layer>) -> Result<Vec<(ChunkCoord, SavedChunk)>> {
    let chunk = |(key, value): &(Key, Option<Bytes>)| {
        let (Key::Chunk(coord), Some(bytes)) = (key, value) else { return None };
        let damaged = |cause| ClusterError::Damaged(format!("the chunk at {coord}: {cause}"));
        Some(SavedChunk::decode(bytes).map(|record| (*coord, record)).map_err(damaged))
    };
    layers.into_iter().flat_map(|layer| &layer.items).filter_map(chunk).collect()
}
