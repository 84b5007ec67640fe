//! Steps every island that has something to do.

use glam::Vec3;
use rapier3d::prelude::IntegrationParameters;

use super::{Store, Threads};
use crate::VoxelSurfaces;
use crate::terrain::SurfaceHooks;

impl Store {
    /// With `keep_poses`, each island remembers where its awake bodies began.
    pub fn step(
        &mut self,
        threads: &mut Threads,
        time_passes: bool,
        keep_poses: bool,
        gravity: Vec3,
        surfaces: &VoxelSurfaces,
    ) {
        self.islands.retain(|_, island| !island.centers.is_empty() || !island.colliders.is_empty());
        self.islands.values_mut().for_each(|island| island.stepped = island.needs_step());
        let busy: Vec<_> = self.islands.values_mut().filter(|island| island.stepped).collect();
        if !busy.is_empty() {
            let params = IntegrationParameters { dt: if time_passes { self.params.dt } else { 0.0 }, ..self.params };
            threads.step_all(busy, |island| {
                island.note_awake(keep_poses);
                island.step(gravity, &params, &SurfaceHooks(surfaces));
            });
        }
    }
}
