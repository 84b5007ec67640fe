//! A queue with a cursor for each reader, which journals and messages are both made of.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Set in the position of a reader that has been dropped.
const CLOSED: u64 = 1 << 63;

/// A log gives back the room that a burst took, down to twice this many entries.
const KEPT_ROOM: usize = 2048;

/// Tells a world that some log of it may have entries to free.
#[derive(Clone, Default)]
pub(crate) struct TrimSignal(Arc<AtomicBool>);

impl TrimSignal {
    #[inline]
    fn raise(&self) {
        if !self.0.load(Relaxed) {
            self.0.store(true, Relaxed);
        }
    }

    #[inline]
    pub fn take(&self) -> bool {
        self.0.load(Relaxed) && self.0.swap(false, Relaxed)
    }
}

/// One reader's place in one log.
pub struct Cursor {
    /// The number of the next entry to read.
    position: Arc<AtomicU64>,
    signal: TrimSignal,
}

impl Drop for Cursor {
    fn drop(&mut self) {
        self.position.fetch_or(CLOSED, Relaxed);
        self.signal.raise();
    }
}

/// The positions of one log's cursors. It is not generic, so that it is compiled once.
#[derive(Default)]
struct Readers(Vec<Arc<AtomicU64>>);

impl Readers {
    fn add(&mut self, position: u64, signal: &TrimSignal) -> Cursor {
        let position = Arc::new(AtomicU64::new(position));
        self.0.push(Arc::clone(&position));
        Cursor { position, signal: signal.clone() }
    }

    /// Forgets the dropped readers, and gives the first entry to keep. With no reader left, that is at least `backlog`.
    fn first_needed(&mut self, mut backlog: u64) -> u64 {
        let mut slowest = None::<u64>;
        self.0.retain(|reader| {
            let position = reader.load(Relaxed);
            if position & CLOSED == 0 {
                slowest = Some(slowest.map_or(position, |other| other.min(position)));
            } else {
                backlog = backlog.max(position & !CLOSED);
            }
            position & CLOSED == 0
        });
        slowest.unwrap_or(backlog)
    }
}

/// Keeps each entry until every reader has passed it; with no reader, keeps the last `BACKLOG`.
pub(crate) struct Log<T, const BACKLOG: usize = 0> {
    entries: VecDeque<T>,
    /// The number of the first entry kept.
    first: u64,
    /// With no reader, entries below this number go at the next call to `expire`.
    old: u64,
    readers: Readers,
}

impl<T, const BACKLOG: usize> Default for Log<T, BACKLOG> {
    fn default() -> Self {
        Self { entries: VecDeque::new(), first: 0, old: 0, readers: Readers::default() }
    }
}

impl<T, const BACKLOG: usize> Log<T, BACKLOG> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// May still be true between a reader's drop and the next trim.
    #[inline]
    pub fn has_readers(&self) -> bool {
        !self.readers.0.is_empty()
    }

    /// A reader of what is pushed from now on.
    pub fn reader_from_now(&mut self, signal: &TrimSignal) -> Cursor {
        self.readers.add(self.end(), signal)
    }

    /// A reader that starts at the oldest entry still kept.
    pub fn reader_from_oldest(&mut self, signal: &TrimSignal) -> Cursor {
        self.trim();
        self.readers.add(self.first, signal)
    }

    pub fn push(&mut self, entry: T) {
        self.entries.push_back(entry);
        self.trim();
    }

    #[inline]
    pub fn unread(&self, cursor: &Cursor) -> usize {
        (self.end() - cursor.position.load(Relaxed)) as usize
    }

    /// The unread entries. The cursor passes each as it is yielded.
    #[inline]
    pub fn read<'a>(&'a self, cursor: &mut Cursor) -> impl ExactSizeIterator<Item = &'a T> {
        let mut position = cursor.position.load(Relaxed);
        self.entries.range((position - self.first) as usize..).inspect(move |_| {
            position += 1;
            cursor.position.store(position, Relaxed);
            cursor.signal.raise();
        })
    }

    #[inline]
    pub fn skip_unread(&self, cursor: &mut Cursor) {
        if self.unread(cursor) > 0 {
            cursor.position.store(self.end(), Relaxed);
            cursor.signal.raise();
        }
    }

    /// Frees what no reader needs.
    pub fn trim(&mut self) {
        self.trim_from(0);
    }

    /// With no reader, frees the entries that were there at the last call too.
    #[inline]
    pub fn expire(&mut self) {
        let end = self.end();
        let old = std::mem::replace(&mut self.old, end);
        if self.first < old {
            self.trim_from(old);
        }
    }

    /// The backlog starts no earlier than `oldest`.
    fn trim_from(&mut self, oldest: u64) {
        let needed = self.readers.first_needed(self.end().saturating_sub(BACKLOG as u64).max(oldest));
        // One at a time, so that the numbering holds if a `Drop` panics.
        while self.first < needed {
            self.first += 1;
            self.entries.pop_front();
        }
        let room = 2 * self.entries.len().max(KEPT_ROOM);
        if self.entries.capacity() > 2 * room {
            self.entries.shrink_to(room);
        }
    }

    #[inline]
    fn end(&self) -> u64 {
        self.first + self.entries.len() as u64
    }
}
