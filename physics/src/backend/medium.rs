//! Swimming and climbing: how water or a ladder changes a character's move.

use esker_voxel::WorldPos;
use glam::{IVec3, Vec3};
use parry3d::bounding_volume::Aabb;

use super::{Backend, Layer, Part, offset, place};
use crate::api::character::{CharacterController, CharacterState};
use crate::arena::Id;

/// The share of a character that is under water when it floats. It has its head out, whatever its mass.
const AFLOAT: f32 = 0.75;
/// With less of it in the water, a character that has ground under it wades.
const WADING: f32 = 0.6;
/// The share of its walking speed that a character loses when it is all under water.
const SLOWING: f32 = 0.4;
/// How soon a swimmer's vertical speed becomes the one that it aims for, per second.
const RESPONSE: f32 = 8.0;
/// The vertical speed at which it drifts towards floating, in m/s for each share of it that is too deep or too high.
const DRIFT: f32 = 5.0;
/// The share of its momentum that a swimmer or a climber keeps from one tick to the next.
const CLINGING: f32 = 0.9;

/// What a character's move starts from.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    pub controller: CharacterController,
    pub state: CharacterState,
    /// Upwards. It is zero while something else decides the vertical speed.
    pub gravity: f32,
}

impl Effort {
    /// The vertical speed that the game asks for, if any.
    fn wish(&self) -> Option<f32> {
        [self.controller.walk.y, self.controller.jump].into_iter().find(|speed| *speed != 0.0)
    }

    /// The direction and the speed of its walk, if something is in the way of that.
    fn against_a_wall(&self) -> Option<(Vec3, f32)> {
        Some(self.controller.walk.with_y(0.0).normalize_and_length())
            .filter(|(_, speed)| self.state.blocked && *speed > 0.0)
    }

    fn rising_at(self, vertical_speed: f32) -> Self {
        let momentum = if self.state.momentum.length() > 0.05 { self.state.momentum * CLINGING } else { Vec3::ZERO };
        Self { state: CharacterState { vertical_speed, momentum, ..self.state }, gravity: 0.0, ..self }
    }
}

impl Backend {
    /// For a character whose collider is `own`, in the frame at its `position`.
    pub(super) fn through_medium(&self, position: WorldPos, own: &Part, mut effort: Effort) -> Effort {
        let wet = || self.immersion_of(|| std::iter::once(*own), position, own.pose.translation, 0.0);
        let immersion = self.ground.has_had_fluids().then(wet).flatten();
        effort.controller.walk *= Vec3::splat(1.0 - SLOWING * immersion.map_or(0.0, |it| it.fraction)).with_y(1.0);
        if self.is_on_ladder(position, own) {
            match effort.wish().or(effort.against_a_wall().map(|(_, speed)| speed)) {
                Some(speed) => return effort.rising_at(speed),
                None if immersion.is_none() => return effort.rising_at(0.0),
                None => {}
            }
        }
        let Some(immersion) = immersion.filter(|it| it.fraction >= WADING || !effort.state.grounded) else {
            return effort;
        };
        let (fraction, speed) = (immersion.fraction, effort.state.vertical_speed);
        if let Some((ahead, _)) = effort.against_a_wall()
            && self.has_low_bank(
                position,
                own,
                ahead,
                self.describe(position, &immersion).depth + effort.controller.step_height,
            )
        {
            // Its feet leave the water fast enough to rise by a step.
            return effort.rising_at((2.0 * effort.gravity.abs() * effort.controller.step_height.max(0.5)).sqrt());
        }
        let drift = (fraction - AFLOAT) * DRIFT;
        let aim = effort.wish().filter(|wish| *wish < 0.0 || fraction > AFLOAT).unwrap_or(drift);
        let swum = speed + (aim - speed) * (RESPONSE * self.params.dt).min(1.0);
        // The less of it is in the water, the more it falls as it would in air.
        let grip = (fraction / WADING).min(1.0);
        effort.rising_at(swum * grip + (speed + effort.gravity * self.params.dt) * (1.0 - grip))
    }

    /// Whether a character that does nothing stays where it is, with no ground under it.
    pub(super) fn medium_holds(&self, id: Id) -> bool {
        let origin = self.view(id).origin;
        let hangs = || self.parts(id, origin).next().is_some_and(|own| self.is_on_ladder(origin, &own));
        self.immersion(id).map_or_else(hangs, |immersion| (immersion.fraction - AFLOAT).abs() < 0.05)
    }

    /// Whether the box round its lower half reaches into a climbable cell.
    fn is_on_ladder(&self, origin: WorldPos, part: &Part) -> bool {
        let Some(bounds) = self.ground.table().has_ladders.then(|| part.bounds()) else { return false };
        let corners = [bounds.mins, bounds.maxs.with_y(bounds.center().y)];
        if self.has_ladder_in(origin, &Aabb::from_points(corners), part) {
            return true;
        }
        let [Some(first), Some(last)] = corners.map(|corner| place(origin, corner).voxel()) else {
            return false;
        };
        let size = IVec3::new((last.x - first.x) as i32, (last.y - first.y) as i32, (last.z - first.z) as i32) + 1;
        let steps =
            (0..size.element_product()).map(|n| IVec3::new(n % size.x, n / size.x % size.y, n / size.x / size.y));
        let mut cursor = self.ground.cursor();
        let mut blocks =
            steps.filter_map(|step| Some(self.ground.blocks().get(cursor.voxel(first.checked_offset(step)?))));
        blocks.any(|block| block.is_climbable() && Layer::of(block).meets(part.groups()))
    }

    /// Whether the terrain `ahead` of it is open at this height above its feet.
    fn has_low_bank(&self, origin: WorldPos, own: &Part, ahead: Vec3, height: f32) -> bool {
        let bounds = own.bounds();
        let (half, mut cursor) = (bounds.half_extents().with_y(0.0), self.ground.cursor());
        // A thin wall may stand at the far side of the cell that the character is in.
        [half.max_element() + 0.05, half.length() + 0.25].into_iter().all(|reach| {
            let point = place(origin, (bounds.center() + ahead * reach).with_y(bounds.mins.y + height + 0.05));
            point.voxel().is_some_and(|cell| {
                let (block, level) = (cursor.blocks().get(cursor.voxel(cell)), offset(point, cell.corner()).y);
                let stops = !block.is_passable() && Layer::of(block).meets(own.groups());
                !stops || block.shape().iter().all(|(_, top)| top.y <= level)
            })
        })
    }
}
