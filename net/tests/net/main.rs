//! Servers and clients, on a simulated link in virtual time, and on loopback UDP.

mod admission;
mod entities;
mod feel;
mod limits;
mod model;
mod rig;
mod terrain;
mod udp;
mod volumes;
