//! What the tables of paged entities hold.

use std::sync::Arc;

use esker_ecs::prelude::*;
use esker_ecs::stable::StableId;
use esker_voxel::internal::paging::{Place, Record, compress, decompress};
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

use crate::state::encoding::{Name, decode, encode, name_of};
use crate::state::packet::Packet;

/// A list of values, each as MessagePack: the [`Item`]s of a region, or the one region of an id.
#[derive(Default)]
pub(in crate::state) struct Items(pub(super) Vec<Arc<[u8]>>);

impl Record for Items {
    type Item = Arc<[u8]>;

    fn push(&mut self, item: Arc<[u8]>) {
        self.0.push(item);
    }

    fn into_items(self) -> Vec<Arc<[u8]>> {
        self.0
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn encode(&self, _: Place) -> Vec<u8> {
        let list = encode(&Vec::from_iter(self.0.iter().map(|item| Bytes::new(item)))).expect("they are bytes");
        [&[0; 8][..], &compress(&list)].concat()
    }

    fn decode(bytes: &[u8]) -> Result<Self, String> {
        let list: Vec<ByteBuf> = decode(&decompress(bytes.get(8..).unwrap_or_default())?)?;
        Ok(Self(list.into_iter().map(|item| item.into_vec().into()).collect()))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum Item {
    /// Entities that were paged together, named by their stable ids.
    Group(Packet),
    /// This member of an earlier group was despawned.
    Despawned(Name),
}

pub(super) fn item(value: &impl Serialize) -> Arc<[u8]> {
    encode(value).expect("it is numbers, text and bytes").into()
}

/// The key of an id. Those that follow each other share a cube of the table's index.
pub(super) fn place_of(id: StableId) -> Place {
    let (high, low) = name_of(id);
    [high, low >> 3, low & 7].map(u64::cast_signed)
}

/// The components of an entity that was paged in which this program has not registered, each with its name. Entities
/// inside them go by their stable ids.
#[derive(Component, Clone, Serialize, Deserialize)]
pub(in crate::state) struct Unregistered(pub(super) Vec<(String, ByteBuf)>);

impl Unregistered {
    pub fn first_name(&self) -> Option<&str> {
        self.0.first().map(|(name, _)| &**name)
    }
}
