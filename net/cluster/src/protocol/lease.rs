//! Keeps a session's lease alive, and knows until when it certainly is.

use std::time::Duration;

use super::records::SessionId;
use crate::error::{ClusterError, Result};
use crate::stores::{Io, Task, finish};

pub struct Lease {
    session: SessionId,
    life: Duration,
    /// When the last request that etcd granted was sent. etcd counts from later, so it waits at least as long.
    proved_at: Duration,
    next_try: Duration,
    renewal: Option<Task<(Duration, Result<bool>)>>,
}

impl Lease {
    pub async fn grant(io: &Io, life: Duration) -> Result<Self> {
        let (proved_at, life) = (io.now(), Duration::from_secs(life.as_secs()));
        let session = SessionId(io.grant(life.as_secs()).await?);
        Ok(Self { session, life, proved_at, next_try: proved_at + life / 10, renewal: None })
    }

    pub fn session(&self) -> SessionId {
        self.session
    }

    /// Whether no other node can have this one's regions. The margin is for clocks that run at different rates.
    pub fn is_certain(&self, now: Duration) -> bool {
        now < self.proved_at + self.life * 19 / 20
    }

    /// Fails once etcd says that it has expired.
    pub fn update(&mut self, io: &Io) -> Result<()> {
        if self.renewal.is_none() && io.now() >= self.next_try {
            let (sent, reply) = (io.now(), io.renew(self.session.0));
            self.renewal = Some(Task::start(async move { (sent, reply.await) }));
        }
        match finish(&mut self.renewal) {
            Some((sent, Ok(true))) => (self.proved_at, self.next_try) = (sent, sent + self.life / 10),
            Some((_, Ok(false))) => return Err(ClusterError::Fenced),
            Some((sent, Err(_))) => self.next_try = sent + Duration::from_millis(100),
            None => {}
        }
        Ok(())
    }
}
