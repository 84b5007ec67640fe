//! etcd, through `etcd-client`. One member is asked at a time, and the next when that fails.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use etcd_client::{
    Certificate, Client, Compare, CompareOp, ConnectOptions, DeleteOptions, Error, GetOptions, Identity, KeyValue,
    PutOptions, TlsOptions, TxnOp, TxnOpResponse,
};
use tokio::sync::OnceCell;

use super::{Endpoints, describe, within};
use crate::error::{ClusterError, Result};
use crate::stores::{Entry, Guard, Op, Outcome, Range, Reply, Request, Txn};

/// A page of heads can pass gRPC's default of 4 MiB.
const MAX_REPLY: usize = 256 << 20;

pub(super) struct Etcd {
    urls: Vec<String>,
    options: ConnectOptions,
    /// How often a connection has been given up, and the one that is in use.
    current: Mutex<(usize, Arc<OnceCell<Client>>)>,
}

impl Etcd {
    pub fn new(endpoints: &Endpoints) -> Result<Self> {
        let urls = Vec::from_iter(endpoints.etcd.split(',').map(str::trim));
        let refuse = |cause: &str| Err(ClusterError::Setting(format!("etcd's URLs {cause}")));
        let has_certificates = endpoints.authorities.is_some() || endpoints.certificate.is_some();
        let scheme = |url: &&str| url.split_once("://").map(|(scheme, _)| scheme.to_owned());
        let schemes = Vec::from_iter(urls.iter().filter_map(scheme));
        let has = |wanted: &str| schemes.iter().any(|scheme| scheme == wanted);
        if urls
            .iter()
            .any(|url| url.is_empty() || url.contains(|letter: char| letter == '@' || !letter.is_ascii_graphic()))
        {
            return refuse("must be like http://HOST:2379, with commas between them and no password in them");
        } else if schemes.iter().any(|scheme| scheme != "http" && scheme != "https") {
            return refuse("must start with http:// or https://");
        } else if has("http") && (has("https") || has_certificates) {
            return refuse("must all start with https:// if one does, or if there are certificates");
        }
        // A member that has lost its leader then refuses at once, and the next is asked.
        let mut options = ConnectOptions::new().with_require_leader(true);
        if let Some((name, password)) = &endpoints.user {
            options = options.with_user(name, password).with_auto_token_refresh(true);
        }
        if has("https") || has_certificates {
            let mut tls = match &endpoints.authorities {
                Some(pem) => TlsOptions::new().ca_certificate(Certificate::from_pem(pem)),
                None => TlsOptions::new().with_native_roots(),
            };
            if let Some((certificate, key)) = &endpoints.certificate {
                tls = tls.identity(Identity::from_pem(certificate, key));
            }
            options = options.with_tls(tls);
        }
        Ok(Self { urls: urls.into_iter().map(From::from).collect(), options, current: Mutex::default() })
    }

    fn current(&self) -> MutexGuard<'_, (usize, Arc<OnceCell<Client>>)> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn ask(&self, request: Request) -> Result<Reply, String> {
        let (turn, client) = self.current().clone();
        let url = &self.urls[turn % self.urls.len()];
        // A little sooner than the caller gives up, so that its next try goes to the next member.
        let reply = within(request.patience() * 9 / 10, async {
            let client = client.get_or_try_init(|| Client::connect([url], Some(self.options.clone()))).await;
            answer(client.map_err(explain)?.clone(), request).await.map_err(explain)
        });
        reply.await.map_err(|cause| {
            // Even for the same member, as the connection may have died unseen.
            let mut current = self.current();
            if current.0 == turn {
                *current = (turn + 1, Arc::default());
            }
            format!("{url}: {cause}")
        })
    }
}

fn explain(error: Error) -> String {
    match &error {
        Error::GRpcStatus(status) => match std::error::Error::source(status) {
            Some(cause) => describe(cause),
            None => describe(&std::io::Error::other(status.message())),
        },
        Error::TransportError(error) => describe(error),
        _ => describe(&error),
    }
}

async fn answer(mut client: Client, request: Request) -> Result<Reply, Error> {
    // What was to go has gone already.
    let done = |outcome: Result<(), Error>, gone: &str| match outcome {
        Err(Error::GRpcStatus(status)) if status.message().contains(gone) => Ok(Reply::Done),
        outcome => outcome.map(|()| Reply::Done),
    };
    match request {
        Request::Txn(txn) => transact(&client, txn).await.map(Reply::Txn),
        Request::Grant(seconds) => Ok(Reply::Lease(Some(client.lease_grant(seconds as i64, None).await?.id()))),
        // Opening the stream renews the lease once.
        Request::Renew(lease) => match client.lease_keep_alive(lease).await {
            Err(Error::LeaseKeepAliveError(cause)) if cause == "lease not found" => Ok(Reply::Lease(None)),
            opened => opened.map(|_| Reply::Lease(Some(lease))),
        },
        Request::Revoke(lease) => done(client.lease_revoke(lease).await.map(drop), "lease not found"),
        Request::Compact(revision) => done(client.compact(revision, None).await.map(drop), "has been compacted"),
        _ => unreachable!("the other requests are for the object store"),
    }
}

async fn transact(client: &Client, Txn { guards, then, otherwise }: Txn) -> Result<Outcome, Error> {
    let compare = |guard| match guard {
        Guard::At(key, revision) => Compare::mod_revision(key, CompareOp::Equal, revision),
        Guard::Exists(key) => Compare::mod_revision(key, CompareOp::Greater, 0),
    };
    let [then, otherwise] = [then, otherwise].map(|ops| Vec::from_iter(ops.into_iter().map(operation)));
    let txn = etcd_client::Txn::new().when(Vec::from_iter(guards.into_iter().map(compare)));
    let mut keys = client.kv_client().max_decoding_message_size(MAX_REPLY);
    let response = keys.txn(txn.and_then(then).or_else(otherwise)).await?;
    let entry = |pair: &KeyValue| Entry {
        key: String::from_utf8_lossy(pair.key()).into(),
        value: pair.value().into(),
        revision: pair.mod_revision(),
    };
    let found = response.op_responses().into_iter().filter_map(|response| match response {
        TxnOpResponse::Get(read) => Some(read.kvs().iter().map(entry).collect()),
        _ => None,
    });
    let revision = response.header().map_or(0, |header| header.revision());
    Ok(Outcome { succeeded: response.succeeded(), revision, found: found.collect() })
}

fn operation(op: Op) -> TxnOp {
    match op {
        Op::Put(key, value, lease) => TxnOp::put(key, value, lease.map(|lease| PutOptions::new().with_lease(lease))),
        Op::Delete(key) => TxnOp::delete(key, None),
        Op::DeleteAll(prefix) => TxnOp::delete(prefix, Some(DeleteOptions::new().with_prefix())),
        Op::Read(Range { from, prefix, limit, values }) => {
            let mut options = GetOptions::new().with_limit(limit as i64);
            if let Some(prefix) = prefix {
                // The first key past a prefix, as `0` follows `/`.
                options = options.with_range(format!("{}0", &prefix[..prefix.len() - 1]));
            }
            TxnOp::get(from, Some(if values { options } else { options.with_keys_only() }))
        }
    }
}
