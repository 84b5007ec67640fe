//! The public components, settings and messages: plain data, with the checks that keep it valid.

pub(crate) mod body;
pub(crate) mod character;
pub(crate) mod debris;
pub(crate) mod error;
pub(crate) mod events;
pub(crate) mod explosions;
pub(crate) mod fluids;
pub(crate) mod gravity;
pub(crate) mod handles;
pub(crate) mod joint;
pub(crate) mod materials;
pub(crate) mod motion;
pub(crate) mod options;
pub(crate) mod settings;
pub(crate) mod stats;
pub(crate) mod status;
pub(crate) mod touch;
pub(crate) mod vehicle;
