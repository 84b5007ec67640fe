//! Random grids, checked against plain cuboids and against parry's `Voxels`.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_voxel::{ChunkVoxelData, Face, Voxel};
use glam::{IVec3, Quat, Vec3};
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::math::Pose;
use parry3d::query::sweep_toi::Sweep;
use parry3d::query::{self, ContactManifold, PersistentQueryDispatcher, Ray, RayCast, ShapeCastHit, ShapeCastOptions};
use parry3d::shape::{Cuboid, SharedShape, Voxels};

use super::cells::{CUBE, MaterialBoxes};
use super::ray::RayHit;
use super::*;

const AIR: u16 = 0;
const ROCK: u16 = 1;
const SLAB: u16 = 2;
const STAIR: u16 = 3;
const FENCE: u16 = 4;
const WATER: u16 = 5;
const ALL_KINDS: &[u16] = &[ROCK, ROCK, SLAB, STAIR, FENCE, WATER];

fn material_boxes() -> MaterialBoxes {
    let solid = |mins: [f32; 3], maxs: [f32; 3]| Aabb::new(mins.into(), maxs.into());
    let slab = solid([0.0; 3], [1.0, 0.5, 1.0]);
    let stair = vec![slab, solid([0.5, 0.5, 0.0], [1.0; 3])];
    let fence = vec![solid([0.3, 0.0, 0.3], [0.7, 1.0, 0.7]), solid([0.0, 0.4, 0.45], [1.0, 0.9, 0.55])];
    [vec![], CUBE.to_vec(), vec![slab], stair, fence, vec![]].map(Arc::from).into()
}

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn between(&mut self, low: f32, high: f32) -> f32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        low + (high - low) * (mixed >> 44) as f32 / (1 << 20) as f32
    }

    fn vector(&mut self, size: f32) -> Vec3 {
        Vec3::from_array([(); 3].map(|()| self.between(-size, size)))
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.between(0.0, choices.len() as f32) as usize].clone()
    }

    fn rotation(&mut self) -> Quat {
        let any = Quat::from_scaled_axis(self.vector(3.0));
        self.pick(&[any, any, any, Quat::IDENTITY])
    }

    fn shape(&mut self, scale: f32) -> SharedShape {
        let [a, b, c] = [(); 3].map(|()| self.between(0.1, 0.8) * scale);
        let points: Vec<Vec3> = (0..12).map(|_| self.vector(0.6 * scale)).collect();
        let hull = SharedShape::convex_hull(&points).unwrap();
        let round = [SharedShape::cylinder(a, b), SharedShape::cone(a, b)];
        let round = self.pick(&round);
        self.pick(&[
            SharedShape::ball(a),
            SharedShape::capsule_y(a, b / 2.0),
            SharedShape::cuboid(a, b, c),
            hull,
            round,
        ])
    }
}

/// Cells from -6 to 5, where eight parts meet.
struct Scene {
    size: f32,
    cells: BTreeMap<[i32; 3], Cells>,
    /// Each part, with its corner in metres.
    parts: Vec<(Vec3, Arc<GridShape>)>,
    /// Every box of every cell, in metres.
    boxes: Vec<Aabb>,
}

fn cube_of(range: std::ops::Range<i32>) -> impl Iterator<Item = IVec3> {
    let (start, side) = (range.start, range.len() as i32);
    (0..side.pow(3)).map(move |at| IVec3::new(at % side, at / side % side, at / side / side) + start)
}

impl Scene {
    fn new(size: f32, mut material: impl FnMut(IVec3) -> u16) -> Self {
        let (table, mut boxes) = (material_boxes(), Vec::new());
        let mut parts = BTreeMap::new();
        for cell in cube_of(-6..6) {
            let material = material(cell);
            let (voxels, masks) =
                parts.entry((cell >> 5i32).to_array()).or_insert((ChunkVoxelData::default(), [[0; 1024]; 2]));
            let local = (cell & 31).as_uvec3();
            voxels.set(local, Voxel(material));
            if ![AIR, WATER].contains(&material) {
                masks[usize::from(material != ROCK)][(local.y + 32 * local.z) as usize] |= 1 << local.x;
            }
            let own = table[usize::from(material)].iter();
            boxes.extend(own.map(|solid| solid.translated(cell.as_vec3()).scaled(Vec3::splat(size))));
        }
        let filled = |(voxels, [cubes, shaped]): (ChunkVoxelData, [[u32; 1024]; 2])| match *voxels.solid_rows() == cubes
        {
            true => Cells::cubes(voxels),
            false => Cells::shaped(voxels, &cubes, &shaped, table.clone()),
        };
        let cells: BTreeMap<_, _> = parts.into_iter().map(|(at, part)| (at, filled(part))).collect();
        let parts = cells.iter().map(|(at, own)| {
            let next = |face: Face| cells.get(&(IVec3::from(*at) + face.normal()).to_array());
            let beyond = Face::ALL.map(|face| next(face).map_or(Beyond::Air, Beyond::Cells));
            (IVec3::from(*at).as_vec3() * 32.0 * size, Arc::new(GridShape::new(own.clone(), size, beyond)))
        });
        Self { size, parts: parts.collect(), cells, boxes }
    }

    /// Ground with scattered cells above it.
    fn random(dice: &mut Dice, materials: &[u16]) -> Self {
        let (size, density) = (dice.pick(&[1.0, 1.0, 0.25, 3.0]), dice.pick(&[0.03, 0.15, 0.5]));
        Self::new(size, |cell| match dice.between(0.0, 1.0) {
            roll if roll < density => dice.pick(materials),
            roll if cell.y < -2 && roll < 0.97 => ROCK,
            _ => AIR,
        })
    }

    fn each(test: impl Fn(&Self, &mut Dice)) {
        for seed in 0..12 {
            let dice = &mut Dice(seed);
            test(&Self::random(dice, if seed % 2 == 0 { &[ROCK] } else { ALL_KINDS }), dice);
        }
    }

    fn is_solid(&self, point: Vec3) -> bool {
        self.boxes.iter().any(|solid| solid.contains_local_point(point))
    }

    /// Measured in cells.
    fn ray(&self, origin: Vec3, direction: Vec3) -> Option<RayHit> {
        let lattice = Lattice(|part: IVec3| self.cells.get(&part.to_array()));
        lattice.cast_ray(origin.as_dvec3(), direction.normalize().as_dvec3(), 0.0, 100.0)
    }

    fn cuboids(&self, near: Aabb) -> impl Iterator<Item = (Pose, Cuboid)> {
        let near = self.boxes.iter().filter(move |solid| solid.intersects(&near));
        near.map(|solid| (Pose::from_translation(solid.center()), Cuboid::new(solid.half_extents())))
    }

    /// The least gap to any one cuboid, up to a cell.
    fn gap(&self, shape: &SharedShape, pose: &Pose) -> f32 {
        let gaps = self
            .cuboids(shape.compute_aabb(pose).loosened(self.size))
            .filter_map(|(at, cuboid)| Some(query::contact(&at, &cuboid, pose, &**shape, self.size).unwrap()?.dist));
        gaps.fold(self.size, f32::min)
    }

    /// Each point's gap and normal.
    fn contacts(&self, shape: &SharedShape, pose: &Pose) -> Vec<(f32, Vec3)> {
        let mut found = Vec::new();
        for (corner, grid) in &self.parts {
            let (pose, grid) = (pose.append_translation(-corner), GridCollider::new(grid.clone()));
            let mut manifolds: Vec<ContactManifold<(), ()>> = Vec::new();
            // The second time, a hull has its cache.
            for _ in 0..2 {
                Dispatcher.contact_manifolds(&pose, &grid, &**shape, 0.02, &mut manifolds, &mut None).unwrap();
            }
            found.extend(manifolds.iter().flat_map(|all| all.points.iter().map(|point| (point.dist, all.local_n1))));
        }
        found
    }

    fn cast(&self, shape: &SharedShape, pose: &Pose, direction: Vec3, limit: f32) -> Option<ShapeCastHit> {
        let hits = self.parts.iter().filter_map(|(corner, grid)| {
            let options = ShapeCastOptions::with_max_time_of_impact(limit);
            let hit = grid.cast(&**shape, &pose.append_translation(-corner), direction, options)?;
            Some(ShapeCastHit { witness1: hit.witness1 + corner, ..hit })
        });
        hits.min_by(|a, b| a.time_of_impact.total_cmp(&b.time_of_impact))
    }

    fn sweep(&self, shape: &SharedShape, from: &Pose, to: &Pose) -> Option<f32> {
        let stops = self.parts.iter().filter_map(|(corner, grid)| {
            let [from, to] = [from, to].map(|pose| pose.append_translation(-corner));
            grid.sweep(&**shape, &Sweep::from_poses(&from, &to, Vec3::ZERO), false)
        });
        stops.min_by(f32::total_cmp)
    }

    /// A shape that is clear of the solid.
    fn free_shape(&self, dice: &mut Dice) -> (SharedShape, Pose) {
        loop {
            let (shape, pose) =
                (dice.shape(self.size), Pose::from_parts(dice.vector(7.0 * self.size), dice.rotation()));
            if self.gap(&shape, &pose) > 0.03 {
                return (shape, pose);
            }
        }
    }
}

#[test]
fn patches_fill_the_solid_and_know_their_open_faces() {
    Scene::each(|scene, dice| {
        let region = Aabb::from_half_extents(dice.vector(2.0), dice.vector(2.0) + 3.0).scaled(Vec3::splat(scene.size));
        let mut patches = Vec::new();
        for (corner, grid) in &scene.parts {
            grid.solid_boxes(&region.translated(-corner), |patch| {
                patches.push((patch.bounds().translated(*corner), patch))
            });
        }
        for _ in 0..500 {
            let point = region.center() + dice.vector(1.0) * region.half_extents();
            assert_eq!(patches.iter().any(|(bounds, _)| bounds.contains_local_point(point)), scene.is_solid(point));
        }
        for ((bounds, patch), face) in patches.iter().flat_map(|patch| Face::ALL.map(|face| (patch, face))) {
            let out = face.normal().as_vec3();
            let across = dice.vector(0.99) * (1.0 - out.abs());
            let beyond = bounds.center() + (across + out) * bounds.half_extents() + out * 1e-3;
            assert_eq!(patch.is_open(face), !scene.is_solid(beyond), "{face:?} of {bounds:?}");
        }
    });
}

#[test]
fn a_patch_that_is_continued_into_the_next_part_stays_in_the_solid() {
    Scene::each(|scene, _| {
        for (corner, grid) in &scene.parts {
            grid.surface_patches(&grid.bounds(), |patch| {
                let inside = Aabb::new(patch.mins + corner + 1e-3, patch.maxs + corner - 1e-3);
                assert!(inside.vertices().into_iter().all(|point| scene.is_solid(point)), "{inside:?}");
            });
        }
    });
}

#[test]
fn a_floor_of_cubes_or_slabs_is_one_patch_in_each_part() {
    for material in [ROCK, SLAB] {
        let scene = Scene::new(1.0, |cell| if cell.y == 1 { material } else { AIR });
        let mut count = 0;
        let inner = Aabb::from_half_extents(Vec3::ZERO, Vec3::splat(3.5));
        scene.parts.iter().for_each(|(corner, grid)| grid.solid_boxes(&inner.translated(-corner), |_| count += 1));
        assert_eq!(count, 4);
    }
}

#[test]
fn rays_agree_with_cuboids_and_with_parrys_voxels() {
    Scene::each(|scene, dice| {
        let cubes: Vec<IVec3> =
            scene.boxes.iter().map(|solid| (solid.center() / scene.size).floor().as_ivec3()).collect();
        let all_cubes = scene.cells.values().all(|cells| cells.shaped_rows().is_none());
        let voxels = all_cubes.then(|| Voxels::new(Vec3::splat(scene.size), &cubes));
        for _ in 0..300 {
            let origin = dice.vector(1.0) * dice.pick(&[6.0, 50.0]);
            let ray = Ray::new(origin * scene.size, (dice.vector(7.0) - origin).normalize());
            let hit = scene.ray(origin, ray.dir);
            let by_boxes =
                scene.boxes.iter().filter_map(|solid| solid.cast_local_ray(&ray, 1e3, true)).reduce(f32::min);
            let outside = voxels.as_ref().filter(|_| by_boxes != Some(0.0));
            for wanted in [by_boxes, outside.map_or(by_boxes, |voxels| voxels.cast_local_ray(&ray, 1e3, true))] {
                let found = hit.map(|hit| hit.distance as f32 * scene.size);
                assert!(
                    (found.unwrap_or(-1.0) - wanted.unwrap_or(-1.0)).abs() < 2e-3,
                    "{ray:?}: {hit:?}, not {wanted:?}"
                );
            }
        }
    });
}

#[test]
fn a_ray_through_edges_and_corners_gives_an_open_face_and_never_enters_the_solid() {
    Scene::each(|scene, dice| {
        let around = |point: Vec3| Aabb::from_half_extents(point, Vec3::splat(1e-3)).vertices();
        let is_inside = |point: Vec3| around(point).iter().all(|probe| scene.is_solid(probe * scene.size));
        for _ in 0..300 {
            let origin = (dice.vector(7.0) * dice.pick(&[1.0, 2.0])).round() / dice.pick(&[1.0, 2.0]);
            let Some(direction) = dice.vector(2.4).round().try_normalize().filter(|_| !is_inside(origin)) else {
                continue;
            };
            let hit = scene.ray(origin, direction);
            let free = hit.map_or(12.0, |hit| hit.distance as f32);
            assert!(
                (0..20).all(|step| !is_inside(origin + direction * free * step as f32 / 20.0)),
                "{origin} {direction}"
            );
            let Some(RayHit { cell, face, .. }) = hit else { continue };
            let (point, out) = (origin + direction * free, face.expect("it started outside").normal().as_vec3());
            let shows = |probe: &Vec3| {
                probe.floor().as_ivec3() == cell
                    && scene.is_solid(probe * scene.size)
                    && !scene.is_solid((probe + out * 2e-3) * scene.size)
            };
            assert!(out.dot(direction) < 0.0 && around(point).iter().any(shows), "{origin} {direction}: {hit:?}");
        }
    });
}

#[test]
fn a_ray_that_leaves_or_grazes_a_face_misses_and_one_between_two_cubes_does_not() {
    for (material, top) in [(ROCK, 1.0), (SLAB, 0.5)] {
        let scene = Scene::new(1.0, |cell| if cell == IVec3::ZERO { material } else { AIR });
        let half = Vec3::new(0.5, top / 2.0, 0.5);
        for face in Face::ALL {
            let out = face.normal().as_vec3();
            let (on_face, along) = (half + half * out, Vec3::new(out.y, out.z, out.x));
            assert_eq!([out, along, out + along].map(|way| scene.ray(on_face, way)), [None; 3]);
            assert_eq!(scene.ray(on_face - along * 3.0, along), None);
            assert_eq!(scene.ray(on_face, -out), Some(RayHit { distance: 0.0, cell: IVec3::ZERO, face: Some(face) }));
        }
    }
    let diagonal_wall = Scene::new(1.0, |cell| u16::from(cell.x + cell.z == 1));
    for y in [0.0, 0.5] {
        assert!(diagonal_wall.ray(Vec3::new(-2.0, y, -2.0), Vec3::new(1.0, 0.0, 1.0)).is_some());
    }
}

#[test]
fn overlaps_agree_with_cuboids() {
    Scene::each(|scene, dice| {
        for _ in 0..150 {
            let (shape, pose) =
                (dice.shape(scene.size), Pose::from_parts(dice.vector(6.0 * scene.size), dice.rotation()));
            let found =
                scene.parts.iter().any(|(corner, grid)| grid.overlaps(&*shape, &pose.append_translation(-corner)));
            let gap = scene.gap(&shape, &pose);
            assert!(gap.abs() < 2e-3 || found == (gap < 0.0), "{shape:?} at {pose:?} has a gap of {gap}");
        }
    });
}

#[test]
fn a_cast_ends_where_the_shape_first_touches_a_cuboid_and_has_contacts_there() {
    Scene::each(|scene, dice| {
        for _ in 0..150 {
            let (shape, pose) = scene.free_shape(dice);
            let (any, straight) = (dice.vector(1.0).normalize(), dice.pick(&Face::ALL).normal().as_vec3());
            let (direction, limit) = (dice.pick(&[any, any, straight]), 8.0 * scene.size);
            let hit = scene.cast(&shape, &pose, direction, limit);
            let at = |distance: f32| pose.append_translation(direction * distance);
            let free = hit.map_or(limit, |hit| hit.time_of_impact);
            let case = format!("{shape:?} from {pose:?} along {direction}: {hit:?}");
            assert!((1..8).all(|step| scene.gap(&shape, &at(free * step as f32 / 8.0)) > -2e-3), "{case}");
            let Some(hit) = hit else { continue };
            assert!(scene.gap(&shape, &at(free)).abs() < 3e-3, "{case}");
            assert!(shape.distance_to_point(&at(free), hit.witness1, true) < 0.01 * scene.size, "{case}");
            assert!(scene.boxes.iter().any(|solid| solid.loosened(1e-3).contains_local_point(hit.witness1)), "{case}");
            assert!(hit.normal1.dot(direction) < 0.0, "{case}");

            let sunk = at(free).append_translation(hit.normal1 * -0.004);
            let deepest = scene.contacts(&shape, &sunk).iter().fold(1.0, |least, (gap, _)| gap.min(least));
            let wanted = scene.gap(&shape, &sunk);
            assert!((deepest - wanted).abs() < 6e-3, "a gap of {deepest}, not {wanted}, for {case}");
        }
    });
}

#[test]
fn no_seam_of_a_level_surface_can_be_felt() {
    type Level = (fn(IVec3) -> u16, Vec3, f32);
    let levels: [Level; 5] = [
        (|cell| u16::from(cell.y < 0), Vec3::Y, 0.0),
        (|cell| if cell.y == 0 { SLAB } else { u16::from(cell.y < 0) }, Vec3::Y, 0.5),
        (
            |cell| if cell.y == 0 { [ROCK, SLAB, STAIR][(cell.x * 5 + cell.z).rem_euclid(3) as usize] } else { AIR },
            -Vec3::Y,
            0.0,
        ),
        (|cell| if cell.x == 1 { [ROCK, STAIR][(cell.y + cell.z).rem_euclid(2) as usize] } else { AIR }, Vec3::X, 2.0),
        (|cell| u16::from(cell.z == -1), -Vec3::Z, 1.0),
    ];
    let dice = &mut Dice(1);
    for (material, up, height) in levels {
        let scene = Scene::new(1.0, material);
        for _ in 0..400 {
            let (shape, rotation, depth) = (dice.shape(1.0), dice.rotation(), dice.pick(&[0.0, 0.001, 0.005]));
            let lowest = shape.as_support_map().unwrap().support_point(&Pose::from_parts(Vec3::ZERO, rotation), -up);
            let place = dice.vector(2.0).reject_from(up);
            let place = dice.pick(&[place, place.round()]);
            let pose = Pose::from_parts(place + up * (height - depth - lowest.dot(up)), rotation);
            let case = format!("{shape:?} at {pose:?}, {depth} into {up}");
            let contacts = scene.contacts(&shape, &pose);
            let deepest = contacts.iter().fold(1.0, |least, (gap, _)| gap.min(least));
            assert!(contacts.iter().all(|(_, normal)| normal.dot(up) > 0.99999), "{case}: {contacts:?}");
            assert!((deepest + depth).abs() < 1e-4, "{case}: {contacts:?}");

            let along = dice.vector(1.0).reject_from(up).normalize();
            for way in [along, up, (along + up * 0.01).normalize()] {
                assert!(scene.cast(&shape, &pose, way, 2.0).is_none(), "{case} along {way}");
            }
            assert!(scene.cast(&shape, &pose, -up, 2.0).is_some_and(|hit| hit.time_of_impact < 1e-4), "{case}");
            for pose in [pose, pose.append_translation(up * -0.04)] {
                assert_eq!(scene.sweep(&shape, &pose, &pose.append_translation(along * 2.0)), None, "{case}");
            }
        }
    }
}

#[test]
fn a_sweep_stops_a_turning_shape_on_the_surface_and_nowhere_else() {
    Scene::each(|scene, dice| {
        for _ in 0..40 {
            let (shape, from) = scene.free_shape(dice);
            let turn = Quat::from_scaled_axis(dice.vector(1.0));
            let to = Pose::from_parts(from.translation + dice.vector(3.0 * scene.size), turn * from.rotation);
            let gap_at = |share: f32| scene.gap(&shape, &Sweep::from_poses(&from, &to, Vec3::ZERO).transform_at(share));
            let stop = scene.sweep(&shape, &from, &to);
            let case = format!("{shape:?} from {from:?} to {to:?}: {stop:?}");
            assert!((1..=12).all(|step| gap_at(stop.unwrap_or(1.0) * step as f32 / 12.0) > -0.025), "{case}");
            assert!(stop.is_none_or(|stop| gap_at(stop) < 0.01), "{case}");
        }
    });
}

#[test]
fn a_grid_at_any_pose_gives_the_same_answers_on_either_side_of_a_pair() {
    let mut touching = 0;
    for seed in 0..6 {
        let dice = &mut Dice(seed);
        let scene = Scene::random(dice, ALL_KINDS);
        for _ in 0..40 {
            let (shape, free) = scene.free_shape(dice);
            let Some(hit) = scene.cast(&shape, &free, Vec3::NEG_Y, 8.0 * scene.size) else { continue };
            let sunk = free.append_translation(Vec3::NEG_Y * hit.time_of_impact - hit.normal1 * 0.004);
            let frame = Pose::from_parts(dice.vector(20.0), Quat::from_scaled_axis(dice.vector(3.0)));
            let mut deepest = [1.0f32; 2];
            for ((corner, grid), flipped) in scene.parts.iter().flat_map(|part| [(part, false), (part, true)]) {
                let grid = SharedShape::new(GridCollider::new(grid.clone()));
                let pair = [(&grid, frame * Pose::from_translation(*corner)), (&shape, frame * sunk)];
                let ((first, at1), (second, at2)) = (pair[usize::from(flipped)], pair[usize::from(!flipped)]);
                let mut manifolds: Vec<ContactManifold<(), ()>> = Vec::new();
                Dispatcher
                    .contact_manifolds(&at1.inv_mul(&at2), &**first, &**second, 0.02, &mut manifolds, &mut None)
                    .unwrap();
                for manifold in &manifolds {
                    let normal = at1.rotation * manifold.local_n1;
                    assert!(normal.abs_diff_eq(at2.rotation * -manifold.local_n2, 1e-4));
                    for point in manifold.points.iter().filter(|point| point.dist < 0.02) {
                        assert!(((at2 * point.local_p2 - at1 * point.local_p1).dot(normal) - point.dist).abs() < 1e-3);
                        deepest[usize::from(flipped)] = point.dist.min(deepest[usize::from(flipped)]);
                    }
                }
            }
            let wanted = scene.gap(&shape, &sunk);
            assert!(deepest.iter().all(|gap| (gap - wanted).abs() < 6e-3), "{shape:?}: {deepest:?}, not {wanted}");
            touching += 1;
        }
    }
    assert!(touching > 50);
}

/// Rapier reads freed memory if a manifold goes while its solver still refers to it.
#[test]
fn a_manifold_is_dropped_only_after_an_update_left_it_empty_and_impulses_follow_their_normal() {
    let scene = Scene::new(1.0, |cell| u16::from(cell.y < 1 || cell.x < 1 || cell.z < 1));
    let (_, grid) = scene.parts.iter().find(|(corner, _)| *corner == Vec3::ZERO).unwrap();
    let (grid, ball, dice) = (GridCollider::new(grid.clone()), SharedShape::ball(0.5), &mut Dice(4));
    let mut manifolds: Vec<ContactManifold<(), Vec3>> = Vec::new();
    let mut before = Vec::new();
    for _ in 0..300 {
        let touched: Vec<Vec3> = Vec3::AXES.into_iter().filter(|_| dice.pick(&[true, false])).collect();
        let pose = Pose::from_translation(Vec3::splat(2.5) - touched.iter().sum::<Vec3>());
        Dispatcher.contact_manifolds(&pose, &grid, &*ball, 0.02, &mut manifolds, &mut None).unwrap();
        assert_eq!(manifolds.len().max(1), touched.len().max(before.len()).max(1));
        for (index, manifold) in manifolds.iter_mut().enumerate() {
            assert_eq!(manifold.points.len(), usize::from(index < touched.len()));
            for point in &mut manifold.points {
                let normal = manifold.local_n1;
                assert!(touched.contains(&normal));
                assert_eq!(point.data, if before.contains(&normal) { normal } else { Vec3::ZERO });
                point.data = normal;
            }
        }
        before = touched;
    }
}
