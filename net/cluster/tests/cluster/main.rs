//! Clusters from outside: on the stand-ins in virtual time, and with the feature `etcd` as real processes.

mod clients;
mod game;
mod groups;
mod outages;
#[cfg(all(feature = "etcd", unix))]
mod real;
mod rig;
mod scale;
mod schedules;
mod worlds;
