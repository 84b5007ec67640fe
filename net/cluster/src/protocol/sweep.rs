//! Deletes the blobs, the blank records and the letters that crashes have left. A live node deletes its own as it goes.

use std::collections::{BTreeMap, BTreeSet};

use super::records::*;
use crate::error::{ClusterError, Result};
use crate::stores::{Guard, Io, Op, Range, Txn};

const DELETES_AT_ONCE: usize = 64;

/// A blob is named first by a head, and may pass from there to a record or an inbox, but never back. So a blob whose
/// writer can no longer name it is garbage if the heads, and then the rest, are read and none has it.
pub async fn sweep(io: &Io, me: SessionId) -> Result<()> {
    let mut garbage = BTreeSet::from_iter(io.list_blobs().await?.iter().filter_map(|name| BlobId::parse(name)));
    let mut settled = BTreeMap::new();
    for entry in io.scan(Range::under(CARDS)).await? {
        settled.insert(SessionId::in_key(&entry.key), decode::<Card>(&entry)?.settled);
    }
    garbage.retain(|BlobId(writer, number)| settled.get(&Some(*writer)).is_none_or(|settled| number < settled));

    let mut keep = |blobs: &[BlobId]| blobs.iter().for_each(|blob| _ = garbage.remove(blob));
    for entry in io.scan(Range::under(HEADS)).await? {
        let head: Head = decode(&entry)?;
        head.regions.values().for_each(|stock| keep(&stock.blobs));
        for chore in head.chores {
            match chore {
                Chore::Post(_, blob) => keep(&[blob]),
                Chore::Release(_, stock) => keep(&stock.blobs),
                Chore::Consume(_) | Chore::Locate(..) => {}
            }
        }
    }
    for entry in io.scan(Range::under(INBOXES)).await? {
        keep(decode::<Option<BlobId>>(&entry)?.as_slice());
    }
    let mut blank = Vec::new();
    for entry in io.scan(Range::under(REGIONS)).await? {
        let Record { owner, stock } = decode(&entry)?;
        keep(&stock.blobs);
        if let Some(owner) = owner.filter(|owner| stock.blobs.is_empty() && !settled.contains_key(&Some(*owner))) {
            let guards = vec![Guard::At(entry.key.clone(), entry.revision), Guard::At(owner.head(), 0)];
            blank.push(Txn::when(guards, vec![Op::Delete(entry.key)]));
        }
    }

    for letter in io.scan(Range::under(MAIL).without_values()).await? {
        let reader = letter.key.split('/').nth(1).and_then(SessionId::in_key);
        if let Some(reader) = reader.filter(|reader| !settled.contains_key(&Some(*reader))) {
            blank.push(Txn::when(vec![Guard::At(reader.card(), 0)], vec![Op::Delete(letter.key)]));
        }
    }
    // If its own card has lasted, all that it has read was this world's, and not what is left of an etcd that was wiped.
    io.get(me.card()).await?.ok_or(ClusterError::Fenced)?;

    for blobs in Vec::from_iter(garbage).chunks(DELETES_AT_ONCE) {
        for delete in Vec::from_iter(blobs.iter().map(|blob| io.delete_blob(&blob.name()))) {
            delete.await?;
        }
    }
    for txn in blank {
        io.txn(txn).await?;
    }
    Ok(())
}
