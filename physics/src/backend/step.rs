//! Steps every zone that has something to do.

use std::sync::Arc;

use rapier3d::prelude::IntegrationParameters;

use super::surfaces::Hooks;
use super::{Backend, Threads};
use crate::api::materials::VoxelSurfaces;

impl Backend {
    /// With `keep_poses`, each zone remembers where its awake bodies began.
    pub fn step(&mut self, threads: &mut Threads, time_passes: bool, keep_poses: bool, surfaces: &VoxelSurfaces) {
        self.link_joints();
        self.update_proxies();
        let starts = if time_passes { self.note_starts() } else { Vec::new() };
        starts.iter().for_each(|starts| self.limit_spins(starts));
        let (gravity, dt) = (self.gravity, if time_passes { self.params.dt } else { 0.0 });
        let params = IntegrationParameters { dt, ..self.params };
        self.zones.step_busy(|mut zones| {
            zones.iter_mut().for_each(|(_, zone)| Arc::make_mut(zone).fit_broad_phase(&params));
            let hooks =
                Hooks { surfaces: surfaces.clone(), blocks: self.ground.blocks().clone(), apart: self.joints.apart() };
            threads.step_all(zones, move |zone| {
                zone.note_awake(keep_poses);
                zone.step(gravity, &params, &hooks);
            })
        });
        self.migration.restless.extend(self.zones.stepped().filter(|(_, zone)| zone.is_bloated()).map(|(id, _)| id));
        if time_passes {
            self.check_paths(&starts);
        }
    }
}
