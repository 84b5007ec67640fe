//! What is kept in the stores, and each conversation with them. Nothing here knows of a simulation.
//!
//! A node has a *session*, which is one lease. Its [`Ledger`](ledger::Ledger) makes all of its writes, each guarded by
//! its card, which goes with the lease. A checkpoint writes blobs, and then replaces the session's *head* in one
//! transaction, so it covers all of the node's regions at one tick, however many they are. What else follows from it is
//! listed in the head as *chores*. If the node dies, any other does those, and releases the regions as the head has them.

pub mod content;
pub mod fetch;
pub mod janitor;
pub mod lease;
pub mod ledger;
pub mod look;
pub mod records;
pub mod sweep;
pub mod world;
