//! Pages entities by region: frozen ones that are far from every anchor leave the ECS, and come back as one nears.
//!
//! They leave for an [`Overlay`], as bytes, in ticks that do not depend on the disk. So a run repeats, and a snapshot
//! covers them. The bytes leave memory once a save has them.

mod api;
mod page_in;
mod page_out;
mod reader;
mod records;
mod references;
mod regions;

use std::sync::Arc;

use esker_ecs::prelude::*;
use esker_ecs::stable::StableId;
use esker_voxel::Streaming;
use esker_voxel::internal::paging::{Fetched, Outbox, Overlay, Place, Record, Row, View};
use imbl::{OrdMap, OrdSet};

pub use api::{NeverPage, PageError, PageEvent, PageRequest, Paged};
pub(in crate::state) use records::{Items, Unregistered};

use self::page_out::Sweep;
use self::reader::Reader;
use self::records::{Item, item, place_of};
use self::references::References;
use self::regions::{Band, Centres};
use crate::api::settings::TickCount;
use crate::simulation::Simulation;
use crate::state::encoding::{decode, name_of};
use crate::state::registry::{ComponentType, Registry};
use crate::sync::Lockstep;

/// A tick takes in regions that can wait until they have given this many entities.
const ENTITIES_A_TICK: usize = 64;
/// In step, it reads at most this many of them.
const REGIONS_A_TICK: usize = 8;
/// Round a centre that reaches further than this many regions, it is quicker to list those that hold something.
const LONG_SPAN: i64 = 12;
/// For this many ticks, nothing is paged to a region that an entity was asked for from.
const GRACE_TICKS: u64 = 600;

/// The parts of a simulation that paging works on.
pub(super) struct Site<'a> {
    pub world: &'a mut World,
    pub lockstep: &'a mut Lockstep,
}

/// All of the pager's state that a snapshot holds. Cloning it takes constant time.
#[derive(Clone, Default)]
pub(in crate::state) struct PagerState {
    /// Whether anything may be paged.
    in_use: bool,
    regions: Overlay<Items>,
    ids: Overlay<Items>,
    /// Each stand-in, with its region. The game may have despawned it since.
    stand_ins: OrdMap<StableId, (Entity, Place)>,
    /// Every region in their band `Read` has been read, or is `wanted`.
    centres: Arc<Centres>,
    wanted: OrdSet<Place>,
    /// The regions that nothing is paged to until some tick.
    spared: OrdMap<Place, u64>,
    sweep: Sweep,
}

#[derive(Default)]
pub(super) struct Pager {
    state: PagerState,
    /// The saved components, as of the last save that was open.
    kinds: Vec<ComponentType>,
    references: Option<References>,
    /// Whether values that this program cannot read may refer to any entity.
    pub has_unknown_resources: bool,
    requests: Option<MessageCursor<PageRequest>>,
    reader: Option<Reader>,
    scratch: Centres,
}

impl Pager {
    /// For a world that has just been given a save's other entities.
    pub fn resumed(world: &World, in_use: bool, views: [View; 2], stranded: [Vec<(Place, Items)>; 2]) -> Self {
        let mut state = PagerState { in_use, ..PagerState::default() };
        for ((overlay, view), stranded) in [&mut state.regions, &mut state.ids].into_iter().zip(views).zip(stranded) {
            overlay.set_base(view);
            for (place, items) in stranded {
                items.into_items().into_iter().for_each(|item| overlay.append(place, item));
            }
        }
        let stand_ins = world.iter_component::<Paged>();
        state.stand_ins = stand_ins
            .filter_map(|(entity, paged)| Some((*world.get::<StableId>(entity)?, (entity, paged.region))))
            .collect();
        Self { state, ..Self::default() }
    }

    /// Call it when a save has been opened.
    pub fn learn_types(&mut self, world: &mut World, registry: &Registry, pages_out: bool) {
        self.kinds = registry.saved().components;
        self.references = pages_out.then(|| References::new(world, registry));
        self.requests.get_or_insert_with(|| world.message_cursor());
        self.decode_unregistered(world);
    }

    /// Call it when the save has been closed. Nothing more is paged out.
    pub fn stop(&mut self) {
        self.references = None;
    }

    pub fn snapshot(&self) -> PagerState {
        self.state.clone()
    }

    pub fn restore(&mut self, state: &PagerState) {
        self.state.clone_from(state);
    }

    pub fn holds(&self, id: StableId) -> bool {
        self.state.region_of(id).is_ok_and(|region| region.is_some())
    }

    /// Returns whether any entity came or went.
    pub fn run(&mut self, mut site: Site, time_passes: bool) -> bool {
        let mut moved = self.answer_requests(&mut site);
        if self.references.is_some() {
            self.state.in_use = true;
        }
        if self.state.in_use {
            moved += self.follow_anchors(&mut site) + self.read_ahead(&mut site);
        }
        if time_passes {
            moved += self.sweep(&mut site);
        }
        moved > 0
    }

    pub fn page_all_in(&mut self, site: &mut Site) -> Result<(), PageError> {
        let regions = self.state.regions.places().map_err(|detail| PageError { detail })?;
        regions.into_iter().try_for_each(|region| self.page_in(site, region, None).map(drop))
    }

    fn answer_requests(&mut self, site: &mut Site) -> usize {
        let asked = Vec::from_iter(self.requests.iter_mut().flat_map(|cursor| cursor.read(site.world)).copied());
        for &PageRequest(id) in &asked {
            let was_paged =
                site.world.entity_with_id(id).is_none_or(|entity| site.world.get::<Paged>(entity).is_some());
            match self.find(site, id) {
                // Paging it in has told of it.
                Ok(Some(_)) if was_paged => {}
                Ok(Some(entity)) => site.world.write_message(PageEvent::In { id, entity }),
                Ok(None) => site.world.write_message(PageEvent::NotFound { id }),
                Err(error) => report(site.world, error),
            }
        }
        asked.len()
    }

    fn find(&mut self, site: &mut Site, id: StableId) -> Result<Option<Entity>, PageError> {
        let resident = site.world.entity_with_id(id).filter(|entity| site.world.get::<Paged>(*entity).is_none());
        if resident.is_none()
            && let Some(region) = self.state.region_of(id)?
        {
            self.page_in(site, region, None)?;
            self.state.spared.insert(region, site.world.resource::<TickCount>().get() + GRACE_TICKS);
        }
        Ok(site.world.entity_with_id(id))
    }

    /// Lists the regions that have come into range, and reads those that this tick cannot do without.
    fn follow_anchors(&mut self, site: &mut Site) -> usize {
        self.scratch.find(site.world, site.lockstep.memory());
        if self.scratch == *self.state.centres {
            return 0;
        }
        let now = Arc::new(self.scratch.clone());
        let before = std::mem::replace(&mut self.state.centres, now.clone());
        self.state.sweep.hasten();
        let mut filled = None;
        for centre in now.not_in(&before) {
            let regions = if centre.span(Band::Read) > LONG_SPAN
                && let Ok(filled) = filled.get_or_insert_with(|| self.state.regions.places())
            {
                Vec::from_iter(filled.iter().copied().filter(|region| centre.reaches(*region, Band::Read)))
            } else {
                centre.regions(Band::Read).collect()
            };
            self.state.wanted.extend(regions.into_iter().filter(|region| !before.reach(*region, Band::Read)));
        }
        let mut count = 0;
        for region in self.state.wanted.clone() {
            if now.reach(region, Band::Needed) {
                count += self.take_wanted(site, region, None);
            } else if !now.reach(region, Band::Read) {
                self.state.wanted.remove(&region);
            }
        }
        count
    }

    /// Takes in this tick's share of the regions that can wait.
    fn read_ahead(&mut self, site: &mut Site) -> usize {
        if self.state.wanted.is_empty() {
            return 0;
        }
        let in_step = site.world.resource::<Streaming>().is_in_step();
        let mut reader = self.reader.take().or_else(|| (!in_step).then(Reader::start)?.ok()).filter(|_| !in_step);
        if let Some(reader) = &mut reader {
            self.state.wanted.iter().for_each(|&region| reader.ask(region, || self.state.regions.head(region)));
        }
        let (mut due, mut count) = (self.state.wanted.clone().into_iter().take(REGIONS_A_TICK), 0);
        while count < ENTITIES_A_TICK {
            let next = match &mut reader {
                Some(reader) => reader.next().map(|(region, fetched)| (region, Some(fetched))),
                None => due.next().map(|region| (region, None)),
            };
            let Some((region, fetched)) = next else { break };
            count += self.take_wanted(site, region, fetched);
        }
        self.reader = reader;
        count
    }

    fn take_wanted(&mut self, site: &mut Site, region: Place, fetched: Option<Fetched<Items>>) -> usize {
        if self.state.wanted.remove(&region).is_none() {
            return 0;
        }
        self.page_in(site, region, fetched).map_err(|error| report(site.world, error)).unwrap_or(0)
    }
}

impl PagerState {
    /// Where an entity is paged, if it is. It may block.
    fn region_of(&self, id: StableId) -> Result<Option<Place>, PageError> {
        if let Some((_, region)) = self.stand_ins.get(&id) {
            return Ok(Some(*region));
        }
        let region =
            self.ids.read(place_of(id), None).and_then(|items| items.0.last().map(|item| decode(item)).transpose());
        region.map_err(|detail| PageError { detail })
    }

    /// Notes in the records which stand-ins the game has despawned.
    fn bury(&mut self, world: &World) {
        let dead = self.stand_ins.iter().filter(|(_, (entity, _))| !world.contains(*entity));
        for (id, region) in Vec::from_iter(dead.map(|(id, (_, region))| (*id, *region))) {
            self.stand_ins.remove(&id);
            self.ids.clear(place_of(id));
            self.regions.append(region, item(&Item::Despawned(name_of(id))));
        }
    }
}

fn report(world: &mut World, error: PageError) {
    tracing::warn!("{error}");
    world.write_message(PageEvent::Failed(error));
}

/// What a save must write of the paged entities. Either list fails if it counts from a save that cannot be read.
pub(super) struct PagedRows {
    pub regions: Result<Vec<Row<Items>>, String>,
    pub ids: Result<Vec<Row<Items>>, String>,
    pub in_use: bool,
}

/// What the open save has been given of the paged entities.
pub(super) struct EntityOutbox {
    regions: Outbox,
    ids: Outbox,
}

impl EntityOutbox {
    pub fn new(regions: View, ids: View) -> Self {
        Self { regions: Outbox::new(regions), ids: Outbox::new(ids) }
    }

    pub fn page_out(&mut self, pager: &mut Pager) {
        self.regions.page_out(&mut pager.state.regions);
        self.ids.page_out(&mut pager.state.ids);
    }

    pub fn drain(&mut self, world: &World, Pager { state, .. }: &mut Pager) -> PagedRows {
        state.bury(world);
        PagedRows {
            regions: self.regions.drain(&mut state.regions, Vec::new, |_| None),
            ids: self.ids.drain(&mut state.ids, Vec::new, |_| None),
            in_use: state.in_use,
        }
    }
}

impl Simulation {
    /// The entity that has this id, or `None` if none has. One that is paged is read at once, with the rest of its
    /// region, and stays for at least 600 ticks. Systems write a [`PageRequest`] instead.
    ///
    /// # Errors
    /// If its record cannot be read.
    pub fn find_entity(&mut self, id: StableId) -> Result<Option<Entity>, PageError> {
        self.world.flush();
        let site = &mut Site { world: &mut self.world, lockstep: &mut self.lockstep };
        self.persistence.saves.pager.get_mut().find(site, id)
    }
}
