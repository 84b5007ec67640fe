//! Reads a region's blobs, and the parcels in its inbox.

use super::content::{Content, Layer};
use super::records::{BlobId, decode, inbox};
use crate::error::Result;
use crate::region::Region;
use crate::stores::{Io, Range, Revision};

pub struct Fetched {
    pub content: Content,
    /// In the order in which they were posted.
    pub parcels: Vec<Layer>,
    /// The entries of the inbox, each with the blob of its parcel if it has one.
    pub entries: Vec<(String, Option<BlobId>)>,
    /// The revision of the last of them.
    pub through: Revision,
}

/// Entries up to the revision `after` have been taken in already.
pub async fn fetch(io: Io, region: Region, blobs: Vec<BlobId>, after: Revision) -> Result<Fetched> {
    let found = io.read(vec![Range::under(&inbox(region))]);
    let content = Content::new(Layer::read_all(&io, blobs).await?);
    let mut found = found.await?.remove(0);
    found.retain(|entry| entry.revision > after);
    found.sort_by_key(|entry| entry.revision);
    let through = found.last().map_or(after, |entry| entry.revision);
    let entries = found.iter().map(|entry| Ok((entry.key.clone(), decode(entry)?))).collect::<Result<Vec<_>>>()?;
    let parcels = Vec::from_iter(entries.iter().filter_map(|(_, blob)| *blob));
    Ok(Fetched { content, parcels: Layer::read_all(&io, parcels).await?, entries, through })
}
