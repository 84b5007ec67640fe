//! The records of a save, readable as they were at any commit that something still refers to.
//!
//! The shelf holds only the newest. Before a commit replaces a record, the old one is hung on a chain, which an older
//! view reads in preference to the shelf. A view owns the chain from its commit on, so the chain goes with the last one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// The key of a record.
pub type Place = [i64; 3];

/// A record's bytes if there is one, or in words why it cannot be read.
pub type Read = Result<Option<Arc<[u8]>>, String>;

/// Where the newest records are. Any thread may call it, and it may block.
pub trait Shelf: Send + Sync {
    /// One record.
    fn get(&self, place: Place) -> Read;

    /// Each place that has a record.
    fn places(&self) -> Result<BTreeSet<Place>, String>;
}

/// One table of a save.
pub struct Pages(Mutex<Ends>);

struct Ends {
    shelf: Arc<dyn Shelf>,
    /// The last commit.
    latest: Arc<Epoch>,
    /// The end of the chain, which is past `latest` while a commit is being tried.
    tail: Arc<Epoch>,
}

#[derive(Default)]
struct Epoch {
    /// The sum of the records' weights.
    weight: u64,
    next: OnceLock<Link>,
}

#[derive(Default)]
struct Link {
    before: BTreeMap<Place, Read>,
    /// The revision that each place was given.
    written: BTreeMap<Place, u64>,
    to: Arc<Epoch>,
}

/// A long chain must not be dropped by recursion.
impl Drop for Epoch {
    fn drop(&mut self) {
        let mut link = self.next.take();
        while let Some(mut epoch) = link.and_then(|link| Arc::into_inner(link.to)) {
            link = epoch.next.take();
        }
    }
}

impl Pages {
    /// `weight` is the sum of the weights of what the shelf holds.
    pub fn new(shelf: Arc<dyn Shelf>, weight: u64) -> Arc<Self> {
        let latest = Arc::new(Epoch { weight, next: OnceLock::new() });
        Arc::new(Self(Mutex::new(Ends { shelf, tail: latest.clone(), latest })))
    }

    /// The records as of the last commit.
    pub fn latest(self: &Arc<Self>) -> View {
        View { pages: self.clone(), epoch: self.ends().latest.clone() }
    }

    /// Keeps the records that a commit is about to replace. Call it before the shelf changes.
    pub fn announce(&self, before: BTreeMap<Place, Read>) {
        if !before.is_empty() {
            self.ends().extend(Link { before, ..Link::default() });
        }
    }

    /// Notes that a commit is durable, with the revision that it wrote at each place.
    pub fn confirm(&self, written: BTreeMap<Place, u64>, weight: u64) {
        let mut ends = self.ends();
        ends.extend(Link { before: BTreeMap::new(), written, to: Arc::new(Epoch { weight, next: OnceLock::new() }) });
        ends.latest = ends.tail.clone();
    }

    /// Reads from another shelf from now on, which stands for the same records.
    pub fn move_to(&self, shelf: Arc<dyn Shelf>) {
        self.ends().shelf = shelf;
    }

    fn shelf(&self) -> Arc<dyn Shelf> {
        self.ends().shelf.clone()
    }

    fn ends(&self) -> MutexGuard<'_, Ends> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ends {
    fn extend(&mut self, link: Link) {
        let tail = std::mem::replace(&mut self.tail, link.to.clone());
        assert!(tail.next.set(link).is_ok(), "nothing follows the tail");
    }
}

/// A table as it was at one commit.
#[derive(Clone)]
pub struct View {
    pages: Arc<Pages>,
    epoch: Arc<Epoch>,
}

impl View {
    /// One record. It may block.
    pub fn get(&self, place: Place) -> Read {
        // The shelf comes first: whatever a commit had changed by then is on the chain afterwards.
        let newest = self.pages.shelf().get(place);
        self.links().find_map(|link| link.before.get(&place)).cloned().unwrap_or(newest)
    }

    /// Each place that has a record, at a cost that follows their number.
    pub fn places(&self) -> Result<BTreeSet<Place>, String> {
        let (mut places, mut seen) = (self.pages.shelf().places()?, BTreeSet::new());
        for (&place, before) in self.links().flat_map(|link| &link.before).filter(|(place, _)| seen.insert(**place)) {
            _ = if matches!(before, Ok(None)) { places.remove(&place) } else { places.insert(place) };
        }
        Ok(places)
    }

    /// The sum of the records' weights.
    pub fn weight(&self) -> u64 {
        self.epoch.weight
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.epoch, &other.epoch)
    }

    pub(super) fn shares_pages(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.pages, &other.pages)
    }

    /// The latest view, if that is not this one.
    pub(super) fn newer(&self) -> Option<Self> {
        self.epoch.next.get().map(|_| self.pages.latest()).filter(|latest| !latest.is(self))
    }

    /// The last revision that each place was given between this view and a later one of the same pages.
    pub(super) fn written_until(&self, later: &Self) -> BTreeMap<Place, u64> {
        let mut written = BTreeMap::new();
        self.links_until(later).for_each(|link| written.extend(&link.written));
        written
    }

    /// True only if `other` has the same record at `place`.
    pub(super) fn agrees_with(&self, other: &Self, place: Place) -> bool {
        let reaches = self.is(other) || self.links().any(|link| Arc::ptr_eq(&link.to, &other.epoch));
        reaches && !self.links_until(other).any(|link| link.written.contains_key(&place))
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        std::iter::successors(self.epoch.next.get(), |link| link.to.next.get())
    }

    fn links_until<'a>(&'a self, later: &'a Self) -> impl Iterator<Item = &'a Link> {
        let from = |epoch: &'a Arc<Epoch>| epoch.next.get().filter(|_| !Arc::ptr_eq(epoch, &later.epoch));
        std::iter::successors(from(&self.epoch), move |link| from(&link.to))
    }
}
