//! What each place holds: the entries in memory, over a view of the save.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use imbl::OrdMap;

use super::{Place, Read, Record, View, weight_of};

/// A record, apart from the items that were added to it in memory.
#[derive(Clone, Default)]
pub struct Head(Option<Source>);

#[derive(Clone)]
enum Source {
    Bytes(Arc<[u8]>),
    Paged(View),
}

/// A head with what reading it gave. Any thread can make one.
pub struct Fetched<R>(Head, Result<R, String>);

impl Head {
    /// Reads and decodes it. It may block.
    pub fn fetch<R: Record>(self, place: Place) -> Fetched<R> {
        let record = self.decode(place);
        Fetched(self, record)
    }

    pub(super) fn bytes(&self, place: Place) -> Read {
        match &self.0 {
            None => Ok(None),
            Some(Source::Bytes(bytes)) => Ok(Some(bytes.clone())),
            Some(Source::Paged(view)) => view.get(place),
        }
    }

    pub(super) fn decode<R: Record>(&self, place: Place) -> Result<R, String> {
        self.bytes(place)?.map_or_else(|| Ok(R::default()), |bytes| R::decode(&bytes))
    }

    fn still_is(&self, now: &Self, place: Place) -> bool {
        match (&self.0, &now.0) {
            (Some(Source::Bytes(then)), Some(Source::Bytes(now))) => Arc::ptr_eq(then, now),
            (Some(Source::Paged(then)), Some(Source::Paged(now))) => then.agrees_with(now, place),
            _ => false,
        }
    }
}

/// How a place differs from the base.
#[derive(Clone)]
pub(super) struct Entry<I> {
    /// `None` stands for the base's.
    head: Option<Head>,
    head_revision: u64,
    /// Each item with the revision that adding it made.
    added: Arc<Vec<(u64, I)>>,
}

/// No number is given twice, whatever is restored, so equal revisions mean equal content.
fn new_revision() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Relaxed)
}

impl<I> Entry<I> {
    fn new(head: Option<Head>) -> Self {
        Self { head, head_revision: new_revision(), added: Arc::default() }
    }

    pub fn revision(&self) -> u64 {
        self.added.last().map_or(self.head_revision, |(revision, _)| *revision)
    }

    pub fn items(&self) -> impl Iterator<Item = &I> {
        self.added.iter().map(|(_, item)| item)
    }
}

/// A record for each place. Cloning it takes constant time.
pub struct Overlay<R: Record> {
    pub(super) base: Option<View>,
    pub(super) entries: OrdMap<Place, Entry<R::Item>>,
}

impl<R: Record> Default for Overlay<R> {
    fn default() -> Self {
        Self { base: None, entries: OrdMap::new() }
    }
}

impl<R: Record> Clone for Overlay<R> {
    fn clone(&self) -> Self {
        Self { base: self.base.clone(), entries: self.entries.clone() }
    }
}

impl<R: Record> Overlay<R> {
    /// The view that it counts from, if it has ever been saved.
    pub fn base(&self) -> Option<&View> {
        self.base.as_ref()
    }

    /// Makes each place that has no entry hold what `base` has.
    pub fn set_base(&mut self, base: View) {
        self.base = Some(base);
    }

    /// The places where it may differ from its base, in order.
    pub fn changed(&self) -> impl Iterator<Item = Place> + '_ {
        self.entries.keys().copied()
    }

    /// Whether there is a base, and nothing has happened to the place since.
    pub fn is_saved(&self, place: Place) -> bool {
        self.base.is_some() && !self.entries.contains_key(&place)
    }

    /// Whether the place is known to hold something, without asking the base.
    pub fn holds_in_memory(&self, place: Place) -> bool {
        let holds =
            |entry: &Entry<_>| !entry.added.is_empty() || matches!(entry.head, Some(Head(Some(Source::Bytes(_)))));
        self.entries.get(&place).is_some_and(holds)
    }

    /// Replaces what the place holds.
    pub fn put(&mut self, place: Place, record: &R) {
        self.entries.insert(place, Entry::new(Some(Head(Some(Source::Bytes(record.encode(place).into()))))));
    }

    /// Empties the place.
    pub fn clear(&mut self, place: Place) {
        if self.base.is_some() {
            self.entries.insert(place, Entry::new(Some(Head::default())));
        } else if self.entries.contains_key(&place) {
            self.entries.remove(&place);
        }
    }

    /// Adds an item without reading the record. Repeating the last one adds nothing.
    pub fn append(&mut self, place: Place, item: R::Item) {
        let head = self.base.is_none().then(Head::default);
        let entry = self.entries.entry(place).or_insert_with(|| Entry::new(head));
        if entry.added.last().is_none_or(|(_, last)| *last != item) {
            Arc::make_mut(&mut entry.added).push((new_revision(), item));
        }
    }

    /// What another thread needs to fetch the place's record.
    pub fn head(&self, place: Place) -> Head {
        let own = self.entries.get(&place).and_then(|entry| entry.head.clone());
        own.unwrap_or_else(|| Head(self.base.clone().map(Source::Paged)))
    }

    /// The place's record. It may block, unless `fetched` was read without fault and is still its head.
    pub fn read(&self, place: Place, fetched: Option<Fetched<R>>) -> Result<R, String> {
        let head = self.head(place);
        let fetched = fetched.filter(|fetched| fetched.1.is_ok() && fetched.0.still_is(&head, place));
        let mut record = fetched.map_or_else(|| head.decode(place), |fetched| fetched.1)?;
        self.entries.get(&place).into_iter().flat_map(Entry::items).for_each(|item| record.push(item.clone()));
        Ok(record)
    }

    /// The weight of the place's record, or of the items added to one that cannot be read.
    pub fn weight(&self, place: Place) -> u64 {
        let Some(entry) = self.entries.get(&place).filter(|entry| !entry.added.is_empty()) else {
            return self.head(place).bytes(place).ok().flatten().map_or(0, |bytes| weight_of(&bytes));
        };
        let mut record: R = self.head(place).decode(place).unwrap_or_default();
        entry.items().for_each(|item| record.push(item.clone()));
        weight_of(&record.encode(place))
    }

    /// Each place that has a record, at a cost that follows their number.
    pub fn places(&self) -> Result<BTreeSet<Place>, String> {
        let mut places = self.base.as_ref().map(View::places).transpose()?.unwrap_or_default();
        for (&place, entry) in &self.entries {
            let is_empty = entry.added.is_empty() && matches!(self.head(place).bytes(place), Ok(None));
            _ = if is_empty { places.remove(&place) } else { places.insert(place) };
        }
        Ok(places)
    }

    /// Gives the place an entry, if it has none, that changes nothing.
    pub(super) fn touch(&mut self, place: Place) {
        self.entries.entry(place).or_insert_with(|| Entry::new(None));
    }

    /// Makes the place hold what it does now, whatever becomes of the base.
    pub(super) fn pin(&mut self, place: Place) {
        let head = self.head(place);
        self.entries.entry(place).or_insert_with(|| Entry::new(None)).head = Some(head);
    }

    /// Moves the base on to a later view of the same pages, and drops what that has made durable.
    pub(super) fn advance(&mut self, later: &View) {
        let Some(base) = &self.base else { return };
        for (place, revision) in base.written_until(later) {
            // How many of the added items are durable, if the rest of the entry is.
            let durable = self.entries.get(&place).and_then(|entry| match entry.head_revision == revision {
                true => Some(0),
                false => entry.added.iter().position(|(own, _)| *own == revision).map(|index| index + 1),
            });
            let Some(durable) = durable else {
                self.pin(place);
                continue;
            };
            let rest = self.entries.remove(&place).map_or(Vec::new(), |entry| entry.added[durable..].to_vec());
            if !rest.is_empty() {
                self.entries.insert(place, Entry { head: None, head_revision: revision, added: Arc::new(rest) });
            }
        }
        self.base = Some(later.clone());
    }
}
