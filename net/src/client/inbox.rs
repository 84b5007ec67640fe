//! The news that has been read from the stream, and waits for its tick to be shown.

use std::collections::VecDeque;

use crate::error::{Heard, malformed, over_limit};
use crate::limits::MAX_FRAME;
use crate::quic::Link;
use crate::wire;
use crate::wire::datagrams::LAST_TICK;
use crate::wire::frames::News;

/// The most bytes that wait. Past it, the stream is left unread.
const CAPACITY: usize = 64 << 20;

pub(super) struct Inbox {
    /// Each with what it costs to hold.
    frames: VecDeque<(News, usize)>,
    /// For each [`News::Tick`] among them, its tick and where it ends in the stream.
    ends: VecDeque<(u64, u64)>,
    held: usize,
    applied: u64,
}

impl Inbox {
    pub fn new() -> Self {
        Self { frames: VecDeque::new(), ends: VecDeque::new(), held: 0, applied: 0 }
    }

    pub fn read(&mut self, link: &mut Link) -> Heard {
        while self.held < CAPACITY {
            let Some(frame) = link.next_frame(MAX_FRAME)? else { return Ok(()) };
            let (news, cost) = (wire::decode("a frame", &frame)?, frame.len() + size_of::<News>());
            match news {
                News::Tick(tick) if tick > LAST_TICK => return Err(malformed("a tick is out of range")),
                News::Tick(tick) => self.ends.push_back((tick, link.framed())),
                _ => {}
            }
            self.frames.push_back((news, cost));
            self.held += cost;
        }
        if self.ends.is_empty() {
            Err(over_limit(format!("one tick's news has more than {CAPACITY} bytes")))
        } else {
            Ok(())
        }
    }

    /// The next frame that is due at `shown`, with its tick.
    pub fn next(&mut self, shown: f64) -> Option<(u64, News)> {
        let (tick, end) = *self.ends.front().filter(|(tick, _)| *tick as f64 <= shown)?;
        let (news, cost) = self.frames.pop_front()?;
        self.held -= cost;
        if matches!(news, News::Tick(_)) {
            self.ends.pop_front();
            self.applied = end;
        }
        Some((tick, news))
    }

    /// How much of the stream has taken effect.
    pub fn applied(&self) -> u64 {
        self.applied
    }
}
