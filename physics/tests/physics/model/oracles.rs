//! Judges a simulation from a plain map of voxels and the entities' components, asking physics nothing but rays.

use std::collections::{BTreeMap, BTreeSet};

use esker_physics::vehicles::Vehicle;

use crate::rig::*;

/// The terrain as the test believes it to be.
#[derive(Clone)]
pub struct PlainMap {
    pub generated: fn([i64; 3]) -> bool,
    pub edits: BTreeMap<[i64; 3], bool>,
}

fn cell_of(point: DVec3) -> [i64; 3] {
    point.floor().as_i64vec3().to_array()
}

/// Each cell from one to another.
pub fn cells([x0, y0, z0]: [i64; 3], [x1, y1, z1]: [i64; 3]) -> impl Iterator<Item = [i64; 3]> {
    (x0..=x1).flat_map(move |x| (y0..=y1).flat_map(move |y| (z0..=z1).map(move |z| [x, y, z])))
}

impl PlainMap {
    pub fn is_solid(&self, cell: [i64; 3]) -> bool {
        self.edits.get(&cell).copied().unwrap_or_else(|| (self.generated)(cell))
    }

    /// The distance to the first solid cell, by trying every cell that the ray could reach.
    fn cast(&self, from: DVec3, direction: DVec3, limit: f64) -> Option<f64> {
        let to = from + direction * limit;
        let entries =
            cells(cell_of(from.min(to)), cell_of(from.max(to))).filter(|cell| self.is_solid(*cell)).map(|cell| {
                let low = DVec3::from_array(cell.map(|along| along as f64));
                let (a, b) = ((low - from) / direction, (low + 1.0 - from) / direction);
                (a.min(b).max_element(), a.max(b).min_element())
            });
        entries
            .filter(|(enter, leave)| enter <= leave && (0.0..=limit).contains(enter))
            .map(|hit| hit.0)
            .min_by(f64::total_cmp)
    }
}

fn is_loaded(rig: &Rig, low: DVec3, high: DVec3) -> bool {
    let streaming = rig.world().resource::<Streaming>();
    let [low, high] = [low, high].map(|corner| cell_of(corner / 32.0));
    cells(low, high).all(|[x, y, z]| !streaming.is_pending(ChunkCoord::new(x, y, z)))
}

/// A ray near an anchor hits what the plain map has, unless a body is in the way.
pub fn check_ray(rig: &Rig, map: &PlainMap, from: DVec3, direction: Vec3) {
    const LIMIT: f64 = 6.0;
    let from = rig.point(from.to_array());
    let start = from.to_meters();
    if map.is_solid(cell_of(start)) || !is_loaded(rig, start - LIMIT - 1.0, start + LIMIT + 1.0) {
        return;
    }
    let expected = map.cast(start, direction.as_dvec3(), LIMIT).unwrap_or(LIMIT);
    let hit = rig.physics().cast_ray(from, direction, LIMIT as f32, HitFilter::default());
    let distance = hit.as_ref().map_or(LIMIT, |hit| f64::from(hit.distance));
    let met_a_body = hit.is_some_and(|hit| hit.voxel.is_none());
    assert!(
        distance < expected + 0.01 && (met_a_body || distance > expected - 0.01),
        "a ray from {start} along {direction} went {distance} m, and should go {expected}"
    );
}

/// A body as its components describe it.
pub struct Seen {
    pub entity: Entity,
    pub center: DVec3,
    /// Half the size of a box round it, and the radius of a ball inside it.
    pub half: DVec3,
    pub inner: f64,
    pub falls: bool,
    pub is_static: bool,
}

impl Seen {
    /// `body` is the last good one that the entity was given.
    pub fn new(rig: &Rig, entity: Entity, body: &PhysicsBody) -> Self {
        let local = match body.shape {
            PhysicsShape::Cuboid { half_extents } => half_extents,
            PhysicsShape::Sphere { radius } => Vec3::splat(radius),
            PhysicsShape::Capsule { half_height, radius } => Vec3::new(radius, half_height + radius, radius),
            _ => unimplemented!("the model makes no other shape"),
        };
        let wheels = rig.world().get::<Vehicle>(entity).into_iter().flat_map(|vehicle| &vehicle.wheels);
        let outer = wheels.fold(local, |outer, it| outer.max((it.mount - Vec3::Y * (it.travel + it.radius)).abs()));
        let turn = rig.world().get::<Rotation>(entity).map_or(Quat::IDENTITY, |rotation| rotation.0);
        let half = Vec3::AXES.map(|axis| (turn * (axis * outer)).abs()).into_iter().sum::<Vec3>();
        Self {
            entity,
            center: rig.at(entity),
            half: half.as_dvec3(),
            inner: f64::from(local.min_element()),
            falls: body.body_type == PhysicsBodyType::Dynamic || rig.has::<CharacterController>(entity),
            is_static: body.body_type == PhysicsBodyType::Static,
        }
    }

    fn is_beside(&self, other: &Self) -> bool {
        (self.center - other.center).abs().cmplt(self.half + other.half + 0.05).all()
    }

    fn is_on_known_ground(&self, rig: &Rig) -> bool {
        is_loaded(rig, self.center - self.half - 1.5, self.center + self.half + 1.5)
    }
}

fn jointed(rig: &Rig) -> BTreeSet<[Entity; 2]> {
    let ends = rig.world().iter_component::<Joint>().map(|(_, joint)| joint.bodies);
    ends.flat_map(|[a, b]| [[a, b], [b, a]]).collect()
}

/// Every live sleeper is on terrain, on something firm, or tied to one that is.
pub fn check_nothing_hovers(rig: &Rig, map: &PlainMap, bodies: &[Seen]) {
    let needs_support = |body: &&Seen| {
        let on_terrain = cells(cell_of(body.center - body.half - 0.05), cell_of(body.center + body.half + 0.05));
        body.falls
            && rig.has::<Sleeping>(body.entity)
            && !rig.has::<Frozen>(body.entity)
            && body.is_on_known_ground(rig)
            && !{ on_terrain }.any(|cell| map.is_solid(cell))
    };
    let (mut hovering, mut firm): (Vec<&Seen>, Vec<&Seen>) = bodies.iter().partition(needs_support);
    let joints = jointed(rig);
    while let Some(support) = firm.pop() {
        let rests = |body: &mut &Seen| body.is_beside(support) || joints.contains(&[body.entity, support.entity]);
        firm.extend(hovering.extract_if(.., rests));
    }
    let hovering: Vec<_> = hovering.iter().map(|body| (body.entity, body.center)).collect();
    assert!(hovering.is_empty(), "these sleep in mid-air: {hovering:?}");
}

/// A body whose centre is well inside the rock says so.
pub fn check_nothing_is_in_rock(rig: &Rig, map: &PlainMap, bodies: &[Seen]) {
    for body in bodies.iter().filter(|body| body.falls && body.is_on_known_ground(rig)) {
        let in_rock = cells(cell_of(body.center - 0.05), cell_of(body.center + 0.05)).all(|cell| map.is_solid(cell));
        let excused = rig.has::<Buried>(body.entity) || rig.has::<Frozen>(body.entity) || rig.has::<Held>(body.entity);
        let voxel = rig.voxel(rig.point(body.center.to_array()).voxel().unwrap());
        assert!(!in_rock || excused, "{} is in rock ({voxel:?}) at {}, and is not Buried", body.entity, body.center);
    }
}

/// Each entity has a body or is frozen, those in range are not frozen, and none is frozen beside one that can move.
pub fn check_who_is_frozen(rig: &Rig, bodies: &[Seen], anchors: &[DVec3]) {
    let radius = f64::from(rig.world().resource::<PhysicsIsland>().radius());
    let joints = jointed(rig);
    for body in bodies {
        let frozen = rig.has::<Frozen>(body.entity);
        assert_ne!(frozen, rig.has::<RigidBodyHandle>(body.entity), "{} at {}", body.entity, body.center);
        let in_range = anchors.iter().any(|anchor| anchor.distance(body.center) < radius - 1.0);
        assert!(!(frozen && in_range), "{} is frozen in range, at {}", body.entity, body.center);
        // One that is awake thaws what it meets a tick later.
        let at_rest = |other: &&Seen| rig.has::<Sleeping>(other.entity) && !rig.has::<Frozen>(other.entity);
        for other in bodies.iter().filter(|_| frozen).filter(at_rest) {
            let touch = body.center.distance(other.center) < body.inner + other.inner + 0.02;
            let tied = joints.contains(&[body.entity, other.entity])
                && !body.is_static
                && body.center.distance(other.center) < 100.0;
            assert!(!touch && !tied, "{} is frozen, and its neighbour {} is not", body.entity, other.entity);
        }
    }
}
