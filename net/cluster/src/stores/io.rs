//! Requests as futures that the tick polls, on a clock that the tick sets.
//!
//! There is no runtime and no waker. Each update polls its tasks in a fixed order, so a run follows from the times that
//! it is given and the replies that it gets.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::Bytes;

use super::*;

/// The one key of a cluster that is not in its world's folder.
pub(crate) const WORLD_KEY: &str = "world";
/// How long a call that blocks goes on trying.
const PERSISTENCE: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_millis(100);
const PAGE: usize = 1000;

/// A future that has been started.
pub(crate) struct Task<T> {
    future: Pin<Box<dyn Future<Output = T> + Send>>,
    output: Option<T>,
}

impl<T> Task<T> {
    pub fn start(future: impl Future<Output = T> + Send + 'static) -> Self {
        let mut task = Self { future: Box::pin(future), output: None };
        task.output = task.poll();
        task
    }

    /// It must not be called again once it has given the output.
    pub fn poll(&mut self) -> Option<T> {
        self.output.take().or_else(|| match self.future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => Some(output),
            Poll::Pending => None,
        })
    }
}

/// Takes the task out if it has finished, and gives its output.
pub(crate) fn finish<T>(task: &mut Option<Task<T>>) -> Option<T> {
    task.as_mut()?.poll().inspect(|_| *task = None)
}

/// The stores, as seen from within one world. Clones share the clock.
#[derive(Clone)]
pub(crate) struct Io {
    stores: Stores,
    world: u64,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    microseconds: AtomicU64,
    /// Why the last request to the store failed, and the last to etcd.
    failures: Mutex<[Option<ClusterError>; 2]>,
}

impl Io {
    pub fn new(stores: &Stores) -> Self {
        Self { stores: stores.clone(), world: 0, shared: Arc::default() }
    }

    /// Each world has a folder of its own in both stores.
    pub fn within(&self, world: u64) -> Self {
        Self { world, ..self.clone() }
    }

    pub fn now(&self) -> Duration {
        Duration::from_micros(self.shared.microseconds.load(Relaxed))
    }

    /// The clock never goes back.
    pub fn set_time(&self, now: Duration) {
        self.shared.microseconds.fetch_max(now.as_micros() as u64, Relaxed);
    }

    pub fn sleep(&self, time: Duration) -> impl Future<Output = ()> + use<> {
        let (io, until) = (self.clone(), self.now() + time);
        poll_fn(move |_| if io.now() >= until { Poll::Ready(()) } else { Poll::Pending })
    }

    /// For what happens outside the tick.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        let mut future = std::pin::pin!(future);
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                return output;
            }
            self.set_time(self.now() + self.stores.backend.pause());
        }
    }

    /// Tries for a few seconds, while a store fails. The attempt must be safe to repeat.
    pub async fn insist<T, F: Future<Output = Result<T>>>(&self, mut attempt: impl FnMut() -> F) -> Result<T> {
        let until = self.now() + PERSISTENCE;
        loop {
            match attempt().await {
                Err(ClusterError::Etcd(_) | ClusterError::Store(_)) if self.now() < until => self.back_off().await,
                outcome => return outcome,
            }
        }
    }

    pub async fn back_off(&self) {
        self.sleep(RETRY).await;
    }

    /// Why a store is not in use, if the last request to either failed.
    pub fn failure(&self) -> Option<ClusterError> {
        self.shared.failures.lock().unwrap_or_else(PoisonError::into_inner).iter().flatten().next_back().cloned()
    }

    /// The request leaves at once, so several can be on their way before the first is awaited.
    fn ask<T>(&self, request: Request, read: fn(Reply) -> Option<T>) -> impl Future<Output = Result<T>> + use<T> {
        let (io, slot, patience) = (self.clone(), Slot::default(), request.patience());
        let (failure, side, until) = (request.failure(), usize::from(request.is_for_etcd()), self.now() + patience);
        self.stores.backend.start(request, slot.clone());
        poll_fn(move |_| {
            let reply = match slot.get() {
                Some(reply) => reply.clone(),
                None if io.now() >= until => Err(format!("no answer came in {patience:?}")),
                None => return Poll::Pending,
            };
            let reply = reply.map(|reply| read(reply).expect("a backend answers in kind")).map_err(failure);
            io.shared.failures.lock().unwrap_or_else(PoisonError::into_inner)[side] = reply.as_ref().err().cloned();
            Poll::Ready(reply)
        })
    }

    pub fn txn(&self, mut txn: Txn) -> impl Future<Output = Result<Outcome>> + use<> {
        let root = format!("esker/{}/", self.stores.cluster);
        let folder = format!("{root}{:016x}/", self.world);
        let place = |key: &mut String| key.insert_str(0, if key == WORLD_KEY { &root } else { &folder });
        txn.guards.iter_mut().for_each(|(Guard::At(key, _) | Guard::Exists(key))| place(key));
        for op in txn.then.iter_mut().chain(&mut txn.otherwise) {
            match op {
                Op::Put(key, ..) | Op::Delete(key) | Op::DeleteAll(key) => place(key),
                Op::Read(Range { from, prefix, .. }) => prefix.iter_mut().chain([from]).for_each(place),
            }
        }
        let reply = self.ask(Request::Txn(txn), |reply| if let Reply::Txn(it) = reply { Some(it) } else { None });
        async move {
            let mut outcome = reply.await?;
            for Entry { key, .. } in outcome.found.iter_mut().flatten() {
                key.drain(..if key.starts_with(&folder) { folder.len() } else { root.len() });
            }
            Ok(outcome)
        }
    }

    /// Reads each range, all at one revision.
    pub fn read(&self, ranges: Vec<Range>) -> impl Future<Output = Result<Vec<Vec<Entry>>>> + use<> {
        let reply =
            (!ranges.is_empty()).then(|| self.txn(Txn::when(Vec::new(), ranges.into_iter().map(Op::Read).collect())));
        async move {
            match reply {
                Some(reply) => Ok(reply.await?.found),
                None => Ok(Vec::new()),
            }
        }
    }

    pub async fn get(&self, key: String) -> Result<Option<Entry>> {
        Ok(self.read(vec![Range::key(key)]).await?.remove(0).pop())
    }

    /// Reads a range of any size, a page at a time.
    pub async fn scan(&self, range: Range) -> Result<Vec<Entry>> {
        let mut all = Vec::<Entry>::new();
        loop {
            let next = range.clone().after(all.last().map(|entry| &*entry.key)).first(PAGE);
            let page = self.read(vec![next]).await?.remove(0);
            let is_last = page.len() < PAGE;
            all.extend(page);
            if is_last {
                return Ok(all);
            }
        }
    }

    pub fn grant(&self, seconds: u64) -> impl Future<Output = Result<LeaseId>> + use<> {
        self.ask(Request::Grant(seconds), |reply| if let Reply::Lease(lease) = reply { lease } else { None })
    }

    /// Tells whether the lease is still alive.
    pub fn renew(&self, lease: LeaseId) -> impl Future<Output = Result<bool>> + use<> {
        self.ask(Request::Renew(lease), |reply| if let Reply::Lease(it) = reply { Some(it.is_some()) } else { None })
    }

    pub fn revoke(&self, lease: LeaseId) -> impl Future<Output = Result<()>> + use<> {
        self.ask(Request::Revoke(lease), |_| Some(()))
    }

    pub fn compact(&self, revision: Revision) -> impl Future<Output = Result<()>> + use<> {
        self.ask(Request::Compact(revision), |_| Some(()))
    }

    fn path(&self, blob: &str) -> String {
        format!("{:016x}/{blob}", self.world)
    }

    pub fn put_blob(&self, name: &str, bytes: Bytes) -> impl Future<Output = Result<()>> + use<> {
        self.ask(Request::PutBlob(self.path(name), bytes), |_| Some(()))
    }

    pub fn get_blob(&self, name: &str) -> impl Future<Output = Result<Option<Bytes>>> + use<> {
        self.ask(Request::GetBlob(self.path(name)), |reply| if let Reply::Blob(it) = reply { Some(it) } else { None })
    }

    /// It happens whether or not it is awaited.
    pub fn delete_blob(&self, name: &str) -> impl Future<Output = Result<()>> + use<> {
        self.ask(Request::DeleteBlob(self.path(name)), |_| Some(()))
    }

    pub fn list_blobs(&self) -> impl Future<Output = Result<Vec<String>>> + use<> {
        self.ask(Request::ListBlobs(self.path("")), |reply| if let Reply::Names(it) = reply { Some(it) } else { None })
    }
}
