//! A lighthouse and a boathouse on piles, as one static volume that is built to be blown up.
//!
//! Voxels hold together by their faces. Neighbouring boards touch only along an edge, so each hangs on the beams at its
//! ends, and comes loose whole when those go.

use esker_physics::prelude::*;
use esker_physics::volumes::{Explosion, VoxelVolume};

use super::Viewpoint;
use crate::scene::materials::{BEAM, BRICK, IRON, LAMP, PALE_PLANK, PILE, PLANK, SHINGLE, WHITEWASH};
use crate::scene::{Shore, blasts};

const VOXEL: f32 = 0.25;
/// The lowest cell and the size of the volume, measured from the middle of the boathouse's deck.
const LOWEST: IVec3 = IVec3::new(-52, -32, -18);
const SIZE: UVec3 = UVec3::new(80, 100, 60);
/// The deck's height over the water, in metres.
const DECK: f32 = 1.0;
/// From one beam to the next.
const BAY: i32 = 8;
/// From the middle of the boathouse to its gables and to its long walls, and the height of those.
const HALF_LENGTH: i32 = 24;
const HALF_WIDTH: i32 = 12;
const EAVES: i32 = 16;
/// The axis of the lighthouse.
const TOWER: IVec3 = IVec3::new(-38, 0, -2);

/// The building, once it stands.
#[derive(Clone, Copy, Debug)]
pub struct Lighthouse {
    shore: Shore,
    /// Its entity.
    pub entity: Entity,
}

impl Lighthouse {
    /// Spawns it on a shore of the lakes.
    pub fn build(world: &mut World, shore: Shore) -> Self {
        let voxel = |cell: IVec3| tower(cell - TOWER).or_else(|| deck(cell)).or_else(|| boathouse(cell));
        let volume = VoxelVolume::from_fn(VOXEL, SIZE, |cell| voxel(cell.as_ivec3() + LOWEST).unwrap_or(Voxel::AIR));
        let corner = LOWEST.as_vec3() * VOXEL;
        let pose = (shore.at(corner.x, corner.y + DECK, corner.z), Rotation(shore.rotation));
        Self { shore, entity: world.spawn((pose, PhysicsBody::fixed(PhysicsShape::Voxels), volume)).id() }
    }

    /// Where it stands.
    pub fn shore(&self) -> Shore {
        self.shore
    }

    /// From over the water, with the land behind it.
    pub fn viewpoint(&self) -> Viewpoint {
        Viewpoint::towards(self.shore.at(15.0, 10.5, 32.0), self.shore.at(-0.5, 6.0, 0.0))
    }

    /// Sets off a charge under the jetty and the near end of the boathouse.
    pub fn blow_up_the_jetty(&self, world: &mut World) {
        self.blow_up(world, Explosion::new(self.shore.at(4.5, 1.6, 2.5), 4.2).with_speed(13.0));
    }

    /// Sets off a charge in the middle of the boathouse.
    pub fn blow_up_the_boathouse(&self, world: &mut World) {
        self.blow_up(world, Explosion::new(self.shore.at(0.5, 3.5, 0.0), 5.2).with_speed(17.0));
    }

    fn blow_up(&self, world: &mut World, explosion: Explosion) {
        blasts::set_off(world, explosion).expect("the charge is within range");
    }
}

fn board(row: i32) -> Voxel {
    if row.rem_euclid(2) == 0 { PLANK } else { PALE_PLANK }
}

/// Boards on joists and piles, under the boathouse and out over the water.
fn deck(IVec3 { x, y, z }: IVec3) -> Option<Voxel> {
    let is_jetty = (BAY..=2 * BAY).contains(&x) && (0..=40).contains(&z);
    if !is_jetty && (x.abs() > HALF_LENGTH || z.abs() > 2 * BAY) {
        return None;
    }
    let near_a_beam = |axis: i32| (axis + 1).rem_euclid(BAY) <= 1;
    match y {
        ..-1 => (near_a_beam(x) && near_a_beam(z)).then_some(PILE),
        -1 | 0 if x % BAY == 0 => Some(BEAM),
        -1 | 0 => (z.div_euclid(2).rem_euclid(2) == -y).then(|| board(y)),
        _ => None,
    }
}

fn boathouse(IVec3 { x, y, z }: IVec3) -> Option<Voxel> {
    let (roof, row) = (EAVES + HALF_WIDTH - z.abs(), y.div_euclid(2));
    if y < 1 || x.abs() > HALF_LENGTH + 2 || z.abs() > HALF_WIDTH + 1 {
        return None;
    }
    // Each course of the roof is two cells wide and two high.
    let course = EAVES + HALF_WIDTH - z.abs() / 2 * 2;
    if (course..course + 2).contains(&y) {
        return Some(if x % BAY == 0 { BEAM } else { SHINGLE });
    }
    if y > course || x.abs() > HALF_LENGTH || z.abs() > HALF_WIDTH {
        return None;
    }
    // How far into the nearest wall the cell is, and how far along it.
    let (inset, along) = (HALF_WIDTH - z.abs(), x).min((HALF_LENGTH - x.abs(), z + HALF_WIDTH));
    let is_door = z > 0 && (BAY + 1..2 * BAY).contains(&x) && y < 10;
    let is_window = along.div_euclid(BAY) % 2 == 0 && (6..12).contains(&y);
    match inset {
        _ if x % BAY == 0 && y >= roof - 2 => Some(BEAM),
        0 | 1 if along % BAY == 0 => Some(BEAM),
        _ if is_door || is_window => None,
        _ => (inset == row % 2).then(|| board(row)),
    }
}

fn tower(IVec3 { x, y, z }: IVec3) -> Option<Voxel> {
    let radius = (x as f32).hypot(z as f32);
    let wall = 9.5 - y as f32 / 16.0;
    let (outer, inner, material) = match y {
        ..0 => (12.5, 0.0, PILE),
        0..48 if x.abs() < 2 && z > 0 && (y < 9 || (y + 2) % 16 < 4) => return None,
        0..48 => (wall, wall - 2.0, if y / 8 % 2 == 0 { WHITEWASH } else { BRICK }),
        48 => (9.5, 0.0, IRON),
        49..52 if radius > 6.0 => (9.5, 8.4, if y == 51 || (x + z) % 3 == 0 { IRON } else { return None }),
        49..57 if radius < 2.5 => (2.5, 0.0, LAMP),
        49..57 if x.abs() == z.abs() => (5.9, 4.0, IRON),
        49..57 => return None,
        57.. => (7.0 - (y - 57) as f32, 0.0, BRICK),
    };
    (inner..outer).contains(&radius).then_some(material)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// A part that no cut has freed is never searched for, so it would hang in the air for good.
    #[test]
    fn every_voxel_is_joined_to_a_pile() {
        let mut world = World::new();
        let building = Lighthouse::build(&mut world, Shore::of(0));
        let volume = world.get::<VoxelVolume>(building.entity).unwrap();
        let mut loose: HashSet<_> = volume.solids().map(|(cell, _)| cell).collect();
        let mut reached = Vec::from_iter(loose.extract_if(|&cell| volume.get(cell) == PILE));
        while let Some(cell) = reached.pop() {
            reached.extend(Face::ALL.iter().filter_map(|face| loose.take(&cell.checked_offset(face.normal())?)));
        }
        assert!(loose.is_empty(), "{} voxels, such as {:?}", loose.len(), Vec::from_iter(loose.iter().take(12)));
    }
}
