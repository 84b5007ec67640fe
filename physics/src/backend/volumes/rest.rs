//! Lets a pile of volumes sleep though a piece of it trembles.
//!
//! Rapier wants every body of a pile to be slow in every step of half a second, and among hundreds of ragged ones there
//! is always one that is not. So it is told to overlook a volume's speed, and the volume must stay in one place instead.

use crate::arena::Id;
use crate::backend::{Backend, Touch, id_in};

/// How many times Rapier's own limit on a sleeper's speed a volume may reach.
pub(in crate::backend) const TREMBLING: f32 = 10.0;
/// The mean speed above which a volume gets somewhere, in m/s.
const DRIFT: f32 = 0.06;
/// The same for one that touches nothing. It has nothing to tremble on, and may be at the end of a slow swing.
const FREE_DRIFT: f32 = 0.02;

impl Backend {
    /// Before the step.
    pub fn keep_drifting_volumes_awake(&mut self) {
        if !self.in_use.volumes {
            return;
        }
        let awake = self.zones.busy().flat_map(|(_, zone)| zone.awake().map(|body| &zone.bodies[body]));
        let slow = awake.filter(|body| {
            let timer = body.activation();
            body.is_dynamic() && !timer.sleeping && timer.time_since_can_sleep > 0.0
        });
        let slow = slow.map(|body| id_in(body.user_data)).filter(|id| self.recipe(*id).params.trembles);
        for id in Vec::<Id>::from_iter(slow) {
            let touches = self.contact_graph.partners(Touch::Solid, id).next().is_some();
            if self.has_advanced(id, if touches { DRIFT } else { FREE_DRIFT }) {
                self.body_mut(id).into_iter().for_each(|body| body.wake_up(true));
            }
        }
    }
}
