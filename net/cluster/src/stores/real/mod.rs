//! Real stores, on threads of their own.

mod blobs;
mod etcd;

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use esker_physics::voxel::internal::setters;
use tokio::runtime::{Builder, Runtime};

use self::blobs::Blobs;
use self::etcd::Etcd;
use super::{Backend, Request, Slot, Stores};
use crate::error::{ClusterError, Result};

/// Where etcd and the object store are, and how to get in.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Endpoints {
    /// The URLs of etcd's members, with commas between them.
    pub etcd: String,
    /// A folder that every node shares, a `file://` URL, or with the cargo feature `s3` an `s3://BUCKET/PREFIX`, which
    /// takes its endpoint and credentials from the usual `AWS_` variables. [`status`](crate::status) needs none.
    pub blobs: String,
    /// etcd's user name and password.
    pub user: Option<(String, String)>,
    /// The certificates, in PEM, of the authorities that may vouch for etcd. The default is those of the system.
    pub authorities: Option<String>,
    /// The certificate and the key, in PEM, that are shown to etcd.
    pub certificate: Option<(String, String)>,
}

impl Endpoints {
    /// With no credentials for etcd.
    pub fn new(etcd: &str, blobs: &str) -> Self {
        Self { etcd: etcd.into(), blobs: blobs.into(), ..Self::default() }
    }

    setters!(user: Some((String, String)), authorities: Some(String), certificate: Some((String, String)));

    /// The same with the credentials that `etcdctl` would take from `ETCDCTL_USER`, `ETCDCTL_PASSWORD`,
    /// `ETCDCTL_CACERT`, `ETCDCTL_CERT` and `ETCDCTL_KEY`.
    ///
    /// # Errors
    /// If a file cannot be read, or only half of a pair is set.
    pub fn with_environment(self) -> Result<Self> {
        let variable = |name: &str| std::env::var(format!("ETCDCTL_{name}")).ok().filter(|value| !value.is_empty());
        let file = |name: &str| {
            let unread =
                |path: &str, error| ClusterError::Setting(format!("ETCDCTL_{name}: cannot read {path:?}: {error}"));
            variable(name).map(|path| std::fs::read_to_string(&path).map_err(|error| unread(&path, error))).transpose()
        };
        let pair = |names: &str, halves| match halves {
            (Some(first), Some(second)) => Ok(Some((first, second))),
            (None, None) => Ok(None),
            _ => Err(ClusterError::Setting(format!("{names} must be set together"))),
        };
        let user = match (variable("USER"), variable("PASSWORD")) {
            (Some(both), None) if both.contains(':') => both.split_once(':').map(|(a, b)| (a.into(), b.into())),
            halves => pair("ETCDCTL_USER and ETCDCTL_PASSWORD", halves)?,
        };
        Ok(Self {
            user: user.or(self.user),
            authorities: file("CACERT")?.or(self.authorities),
            certificate: pair("ETCDCTL_CERT and ETCDCTL_KEY", (file("CERT")?, file("KEY")?))?.or(self.certificate),
            ..self
        })
    }
}

impl fmt::Debug for Endpoints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoints").field("etcd", &self.etcd).field("blobs", &self.blobs).finish_non_exhaustive()
    }
}

impl Stores {
    /// Real etcd and a real object store. Neither is asked anything yet.
    ///
    /// # Errors
    /// If an address is malformed, or the folder cannot be made.
    pub fn connect(endpoints: &Endpoints) -> Result<Self> {
        let (etcd, blobs) = (Arc::new(Etcd::new(endpoints)?), Blobs::new(&endpoints.blobs)?);
        let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("esker-stores").enable_all().build();
        let runtime = runtime.map_err(|error| ClusterError::Setting(format!("no thread can be started: {error}")))?;
        Ok(Self::new(Real { runtime: Some(runtime), etcd, blobs }))
    }
}

struct Real {
    runtime: Option<Runtime>,
    etcd: Arc<Etcd>,
    blobs: Blobs,
}

impl Backend for Real {
    fn start(&self, request: Request, slot: Slot) {
        let (etcd, blobs) = (self.etcd.clone(), self.blobs.clone());
        self.runtime.as_ref().expect("only dropping takes the runtime").spawn(async move {
            let patience = request.patience();
            let reply = match request.is_for_etcd() {
                true => etcd.ask(request).await,
                false => within(patience, blobs.ask(request)).await,
            };
            _ = slot.set(reply);
        });
    }

    fn pause(&self) -> Duration {
        let start = Instant::now();
        std::thread::sleep(Duration::from_micros(200));
        start.elapsed()
    }
}

/// A request that hangs must not hold up the program's exit.
impl Drop for Real {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

async fn within<T>(patience: Duration, work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
    tokio::time::timeout(patience, work).await.unwrap_or_else(|_| Err(format!("no answer came in {patience:?}")))
}

/// An error with its causes, as one line that a server cannot use to steer a terminal.
fn describe(error: &dyn Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text.chars().take(600).map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}
