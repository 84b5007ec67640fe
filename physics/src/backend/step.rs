//! Steps every zone that has something to do.

use glam::Vec3;
use rapier3d::prelude::IntegrationParameters;

use super::surfaces::Hooks;
use super::{Backend, Threads};
use crate::api::materials::VoxelSurfaces;

impl Backend {
    /// With `keep_poses`, each zone remembers where its awake bodies began.
    pub fn step(
        &mut self,
        threads: &mut Threads,
        time_passes: bool,
        keep_poses: bool,
        gravity: Vec3,
        surfaces: &VoxelSurfaces,
    ) {
        self.zones.retain(|_, zone| !zone.centers.is_empty() || !zone.colliders.is_empty());
        self.zones.values_mut().for_each(|zone| zone.stepped = zone.needs_step());
        let starts = if time_passes { self.note_starts() } else { Vec::new() };
        let busy: Vec<_> = self.zones.values_mut().filter(|zone| zone.stepped).collect();
        if !busy.is_empty() {
            let dt = if time_passes { self.params.dt } else { 0.0 };
            // Grids group their own contacts, and Rapier's clustering panics on a pair that has no workspace.
            let params = IntegrationParameters { dt, contact_clustering: false, ..self.params };
            threads.step_all(busy, |zone| {
                zone.note_awake(keep_poses);
                zone.step(gravity, &params, &Hooks { surfaces, joints: &self.joints });
            });
        }
        if time_passes {
            self.check_paths(&starts);
        }
    }
}
