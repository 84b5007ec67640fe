//! Blobs in a folder or in S3, through `object_store`.

use std::sync::Arc;

use futures_util::TryStreamExt;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{Error, ObjectStore, ObjectStoreExt};

use super::describe;
use crate::error::{ClusterError, Result};
use crate::stores::{Reply, Request};

#[derive(Clone)]
pub(super) struct Blobs(Option<Arc<dyn ObjectStore>>);

impl Blobs {
    pub fn new(place: &str) -> Result<Self> {
        let store = match place.split_once("://") {
            None if place.is_empty() => return Ok(Self(None)),
            None => folder(place),
            Some(("file", path)) => {
                Path::from_url_path(path).map_err(|error| describe(&error)).and_then(|path| folder(&format!("/{path}")))
            }
            Some(("s3", rest)) => s3(rest),
            Some(_) => Err("it is neither a folder nor a URL that starts with file:// or s3://".into()),
        };
        store
            .map(Some)
            .map(Self)
            .map_err(|cause| ClusterError::Setting(format!("blobs cannot be kept in {place:?}: {cause}")))
    }

    pub async fn ask(&self, request: Request) -> Result<Reply, String> {
        let store = self.0.as_ref().ok_or("no place for blobs was given")?;
        let reply = match request {
            Request::PutBlob(name, bytes) => store.put(&name.into(), bytes.into()).await.map(|_| Reply::Done),
            Request::GetBlob(name) => match store.get(&name.into()).await {
                Err(Error::NotFound { .. }) => Ok(Reply::Blob(None)),
                Err(error) => Err(error),
                Ok(blob) => blob.bytes().await.map(|bytes| Reply::Blob(Some(bytes))),
            },
            Request::DeleteBlob(name) => match store.delete(&name.into()).await {
                Ok(()) | Err(Error::NotFound { .. }) => Ok(Reply::Done),
                Err(error) => Err(error),
            },
            Request::ListBlobs(folder) => {
                let names =
                    store.list(Some(&folder.into())).map_ok(|blob| blob.location.filename().unwrap_or("").into());
                names.try_collect().await.map(Reply::Names)
            }
            _ => unreachable!("the other requests are for etcd"),
        };
        reply.map_err(|error| describe(&error))
    }
}

fn folder(path: &str) -> Result<Arc<dyn ObjectStore>, String> {
    std::fs::create_dir_all(path).map_err(|error| describe(&error))?;
    // etcd is told of a blob only once that would outlast a power cut.
    Ok(Arc::new(LocalFileSystem::new_with_prefix(path).map_err(|error| describe(&error))?.with_fsync(true)))
}

#[cfg(not(feature = "s3"))]
fn s3(_: &str) -> Result<Arc<dyn ObjectStore>, String> {
    Err("this build lacks the cargo feature `s3`".into())
}

#[cfg(feature = "s3")]
fn s3(place: &str) -> Result<Arc<dyn ObjectStore>, String> {
    use object_store::{RetryConfig, aws::AmazonS3Builder, prefix::PrefixStore};

    // It fails if the program has chosen a provider, which then stands.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
    if bucket.is_empty() {
        return Err("it names no bucket".into());
    }
    // The cluster tries again itself, and can say why only if it hears the cause.
    let retry = RetryConfig { max_retries: 1, ..RetryConfig::default() };
    let store = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry).build();
    Ok(Arc::new(PrefixStore::new(store.map_err(|error| describe(&error))?, prefix)))
}
