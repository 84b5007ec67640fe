//! Hands an overlay's entries to a save, and takes them out of memory once they are durable.

use std::collections::BTreeMap;

use super::{Head, Overlay, Place, Record, View};

/// What a save must write at one place.
pub struct Row<R: Record> {
    /// Where.
    pub place: Place,
    /// What to [confirm](super::Pages::confirm) once it is durable.
    pub revision: u64,
    content: Content<R>,
}

enum Content<R: Record> {
    Whole(R),
    Added(Head, Vec<R::Item>),
}

/// The bytes of a [`Row`].
pub enum Resolved {
    /// The record, or none.
    Whole(Option<Vec<u8>>),
    /// The stored record cannot be read, and must stay as it is. This is a record of the items added to it, if any were.
    Stranded(Option<Vec<u8>>),
}

impl<R: Record> Row<R> {
    /// Reads what it builds on, and encodes it. It may block.
    pub fn resolve(self) -> Resolved {
        let encode = |mut record: R, items: Vec<R::Item>| {
            items.into_iter().for_each(|item| record.push(item));
            (!record.is_empty()).then(|| record.encode(self.place))
        };
        match self.content {
            Content::Whole(record) => Resolved::Whole(encode(record, Vec::new())),
            Content::Added(head, items) if items.is_empty() => match head.bytes(self.place) {
                Ok(bytes) => Resolved::Whole(bytes.map(|bytes| bytes.to_vec())),
                Err(_) => Resolved::Stranded(None),
            },
            Content::Added(head, items) => match head.decode(self.place) {
                Ok(record) => Resolved::Whole(encode(record, items)),
                Err(_) => Resolved::Stranded(encode(R::default(), items)),
            },
        }
    }
}

/// What one table of the open save has been given. A file is not rolled back, so this is in no snapshot.
pub struct Outbox {
    durable: View,
    /// The revisions that are on their way.
    sent: BTreeMap<Place, u64>,
}

impl Outbox {
    /// For a table that is as `durable` shows it.
    pub fn new(durable: View) -> Self {
        Self { durable, sent: BTreeMap::new() }
    }

    /// Whether [`Self::page_out`] has anything to do.
    pub fn is_ahead_of<R: Record>(&self, overlay: &Overlay<R>) -> bool {
        self.durable.newer().is_some()
            || self.is_base_of(overlay) && overlay.base().is_some_and(|base| !base.is(&self.durable))
    }

    /// Drops the entries that have become durable.
    pub fn page_out<R: Record>(&mut self, overlay: &mut Overlay<R>) {
        if let Some(latest) = self.durable.newer() {
            let written = self.durable.written_until(&latest);
            self.sent.retain(|place, revision| written.get(place) != Some(revision));
            self.durable = latest;
        }
        if self.is_base_of(overlay) {
            overlay.advance(&self.durable);
        }
    }

    /// What the table must be given to hold what the overlay does.
    ///
    /// A place's record may be live: in use elsewhere, while the overlay has only the news that it changed. `live` gives
    /// such a record, and `live_places` lists them all.
    ///
    /// # Errors
    /// If the overlay counts from another save or from none, and the places of either cannot be listed.
    pub fn drain<R: Record>(
        &mut self,
        overlay: &mut Overlay<R>,
        live_places: impl FnOnce() -> Vec<Place>,
        live: impl Fn(Place) -> Option<R>,
    ) -> Result<Vec<Row<R>>, String> {
        self.page_out(overlay);
        if !self.is_base_of(overlay) {
            let mut places = self.durable.places()?;
            places.extend(overlay.base().map(View::places).transpose()?.into_iter().flatten());
            places.extend(overlay.changed().chain(live_places()));
            places.into_iter().for_each(|place| overlay.pin(place));
            overlay.set_base(self.durable.clone());
        }
        // A restore may have undone what is on its way.
        self.sent.keys().for_each(|place| overlay.touch(*place));
        let mut rows = Vec::new();
        for (&place, entry) in &overlay.entries {
            let revision = entry.revision();
            if self.sent.insert(place, revision) != Some(revision) {
                let kept = || Content::Added(overlay.head(place), entry.items().cloned().collect());
                rows.push(Row { place, revision, content: live(place).map_or_else(kept, Content::Whole) });
            }
        }
        Ok(rows)
    }

    fn is_base_of<R: Record>(&self, overlay: &Overlay<R>) -> bool {
        overlay.base().is_some_and(|base| base.shares_pages(&self.durable))
    }
}
