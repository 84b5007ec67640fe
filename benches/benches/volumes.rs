//! What editing and breaking volumes costs, and whether their pieces come to rest where they should.
//!
//! Each ratio is of two scenes that take turns on one thread. The contest has the pile against other engines.

use std::time::Instant;

use esker_benches::physics::rules::engine::{Sleep, TICK_RATE};
use esker_benches::physics::rules::rubble::{Piece, Rubble, VOXEL};
use esker_benches::physics::rules::scene::Trial;
use esker_benches::physics::rules::shapes::Terrain;
use esker_benches::physics::{Esker, headless, is_measuring};
use esker_physics::prelude::*;
use esker_physics::volumes::*;

const ROCK: Voxel = Voxel(1);

/// Something that does its work once, and gives the cost in seconds.
type Turn = Box<dyn FnMut() -> f64>;

fn tick(sim: &mut Simulation) -> f64 {
    let start = Instant::now();
    sim.tick();
    start.elapsed().as_secs_f64()
}

fn compare(name: &str, [mut base, mut other]: [Turn; 2]) {
    let turns = if is_measuring() { 401 } else { 3 };
    let times: (Vec<f64>, Vec<f64>) = (0..turns).map(|_| (base(), other())).unzip();
    let [base, cost] =
        <[_; 2]>::from(times).map(|mut times| *times.select_nth_unstable_by(turns / 2, f64::total_cmp).1);
    println!("{name:<66} {:>8.1} µs {:>8.1} µs {:>6.2}", base * 1e6, cost * 1e6, cost / base);
}

fn cell(at: IVec3) -> VoxelPos {
    VoxelPos::default() + at
}

/// The terrain, or the volume of one entity.
struct Grid {
    sim: Simulation,
    volume: Option<Entity>,
}

impl Grid {
    /// Rock of this size, whose top is half-way up the layer of chunks at y = 0.
    fn new(size: IVec3, body: Option<PhysicsBodyType>, collapses: bool) -> Self {
        let mut sim = headless();
        sim.world_mut().resource_mut::<VoxelSettings>().max_edit_chunks = u64::MAX;
        sim.world_mut().resource_mut::<PhysicsSettings>().set_gravity(Vec3::ZERO).expect("it is in range");
        let volume =
            body.map(|body| (WorldPos::ZERO, PhysicsBody::new(body, PhysicsShape::Voxels), VoxelVolume::new(VOXEL)));
        let mut grid = Self { volume: volume.map(|bundle| sim.world_mut().spawn(bundle).id()), sim };
        let low = IVec3::new(-(size.x / 64 * 32), 22 - size.y, -(size.z / 64 * 32));
        grid.fill(low, low + size - 1, ROCK);
        grid.sim.tick();
        if collapses {
            grid.sim.world_mut().insert_resource(Collapse::default());
        }
        grid
    }

    fn edit(&mut self, edit: VoxelEdit) {
        match self.volume {
            Some(entity) => self.sim.world_mut().resource_mut::<VoxelEdits>().push_to(entity, edit),
            None => self.sim.edit(edit),
        }
    }

    fn fill(&mut self, from: IVec3, to: IVec3, material: Voxel) {
        self.edit(VoxelEdit::fill(cell(from), cell(to), material));
    }

    /// Digs a hole of this radius in the top, and fills it again untimed.
    fn digging(mut self, radius: i32, span: i32) -> Turn {
        let mut count = 0;
        Box::new(move || {
            count += 1;
            let at = IVec3::new(radius + count * 7 % span, 21, radius + count * 5 % span);
            self.edit(VoxelEdit::sphere(cell(at), radius as f32, Voxel::AIR));
            let time = tick(&mut self.sim);
            assert_eq!(self.sim.world().iter_component::<Debris>().count(), 0);
            self.fill(at - radius, at + IVec3::new(radius, 0, radius), ROCK);
            self.sim.tick();
            time
        })
    }

    /// Cuts the stem of a cap of 100 voxels.
    fn cutting(mut self) -> Turn {
        let stem = IVec3::new(10, 22, 10);
        Box::new(move || {
            self.fill(stem, stem, ROCK);
            self.fill(IVec3::new(8, 23, 8), IVec3::new(12, 26, 12), ROCK);
            self.sim.tick();
            self.fill(stem, stem, Voxel::AIR);
            let time = tick(&mut self.sim);
            let piece = self.sim.world().iter_component::<Debris>().next().expect("the cap comes loose at once").0;
            assert_eq!(self.sim.world().get(piece).map(VoxelVolume::solid_count), Some(100));
            self.sim.world_mut().despawn(piece);
            time
        })
    }
}

fn costs() {
    use PhysicsBodyType::{Dynamic, Static};
    let large = |size: IVec3| if is_measuring() { size } else { IVec3::splat(40) };
    let (small, chunk) = (IVec3::splat(22), IVec3::new(32, 22, 32));
    for body in [Static, Dynamic] {
        let edits = [small, large(IVec3::splat(216))].map(|size| Grid::new(size, Some(body), false).digging(0, 22));
        compare(&format!("one voxel edited: {body:?}, 10 million over 10,000"), edits);
    }
    let cuts = [chunk, large(IVec3::new(3200, 22, 3200))].map(|size| Grid::new(size, None, true).cutting());
    compare("100 voxels cut loose: 10,000 chunks over one", cuts);
    let cuts = [chunk, large(IVec3::new(1280, 62, 1280))].map(|size| Grid::new(size, Some(Static), true).cutting());
    compare("100 voxels cut loose: a level of 100 million over one part", cuts);
    for (name, body) in [("terrain", None), ("a level", Some(Static))] {
        for radius in [0, 3] {
            let digs = [false, true].map(|on| Grid::new(large(IVec3::new(256, 54, 256)), body, on).digging(radius, 29));
            compare(&format!("digging {name} to a radius of {radius}: with Collapse over without"), digs);
        }
    }
}

fn falling_asleep(count: usize) {
    let mut rubble = Rubble::<Esker>::dropped(count, Terrain::Voxels, Sleep::Later);
    let ticks = (1..=60 * TICK_RATE).find(|_| {
        rubble.sample();
        rubble.is_asleep()
    });
    rubble.check().expect("they make a pile");
    println!(
        "{count} pieces are wholly asleep after {:.1} s",
        f64::from(ticks.expect("they sleep")) / f64::from(TICK_RATE)
    );
}

/// Throws pieces in a shut room of terrain or of a static volume, whose walls are one voxel thick and whose floor is
/// bumpy. Returns how many end with a voxel's centre inside the solid or outside the room.
fn strays(count: usize, voxel_size: f32) -> usize {
    let mut grid = Grid { sim: headless(), volume: None };
    if voxel_size != 1.0 {
        let level = (WorldPos::ZERO, PhysicsBody::fixed(PhysicsShape::Voxels), VoxelVolume::new(voxel_size));
        grid.volume = Some(grid.sim.world_mut().spawn(level).id());
    }
    let half = (8.0 / voxel_size).round() as i32;
    grid.fill(IVec3::splat(-half - 1), IVec3::splat(half), ROCK);
    grid.fill(IVec3::splat(-half), IVec3::splat(half - 1), Voxel::AIR);
    for bump in 0..60 {
        let at = IVec3::new(bump * 37 % (2 * half), 0, bump * 53 % (2 * half - 1)) - half;
        grid.fill(at, (at + IVec3::new(bump % 5, bump % 3, bump % 4)).min(IVec3::splat(half)), ROCK);
    }
    let mut strays = 0;
    for batch in (0..count).step_by(250) {
        let throw = |index: usize| {
            let wave = |rates: [f32; 3]| Vec3::from(rates.map(|rate| (rate * index as f32).sin()));
            let (piece, mut volume) = (Piece::new(index), VoxelVolume::new(VOXEL));
            // Every other one is a chip of the first few voxels.
            let cells = &piece.cells[..if index.is_multiple_of(2) { piece.cells.len() } else { 1 + index % 20 }];
            cells.iter().for_each(|at| volume.apply(VoxelEdit::set(cell(*at), ROCK)).expect("a piece is small"));
            let linear = wave([1.1, 2.7, 3.9]).normalize_or(Vec3::NEG_Y) * (10 + index % 91) as f32;
            let motion = (
                WorldPos::ZERO + (wave([5.3, 6.7, 7.1]) * 2.5).as_dvec3(),
                Velocity { linear, angular: wave([8.3, 9.7, 0.7]) * 15.0 },
            );
            grid.sim
                .world_mut()
                .spawn((motion, PhysicsBody::dynamic(PhysicsShape::Voxels), volume, CollisionGroups::new(1, 2)))
                .id()
        };
        let pieces = Vec::from_iter((batch..count.min(batch + 250)).map(throw));
        (0..4 * TICK_RATE).for_each(|_| grid.sim.tick());
        for piece in pieces {
            let world = grid.sim.world();
            let ((at, turn), volume) = world
                .get::<WorldPos>(piece)
                .zip(world.get::<Rotation>(piece))
                .zip(world.get::<VoxelVolume>(piece))
                .expect("it is a body");
            let is_astray = |(own, _): (VoxelPos, Voxel)| {
                let center = at.to_meters().as_vec3() + turn.0 * (own.center().to_meters().as_vec3() * VOXEL);
                let there = cell((center / voxel_size).floor().as_ivec3());
                let level = grid.volume.and_then(|level| world.get::<VoxelVolume>(level));
                center.abs().max_element() > 8.0
                    || level.map_or(grid.sim.voxel(there), |level| level.get(there)).is_solid()
            };
            strays += usize::from(volume.solids().any(is_astray));
            grid.sim.world_mut().despawn(piece);
        }
    }
    strays
}

fn main() {
    let wanted =
        |name: &str| std::env::args().skip(1).filter(|it| !it.starts_with('-')).all(|filter| name.contains(&filter));
    rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("the thread starts").install(|| {
        if wanted("costs") {
            costs();
        }
        if wanted("sleep") {
            falling_asleep(if is_measuring() { 300 } else { 12 });
        }
        for (name, voxel_size) in
            [("terrain", 1.0), ("a static volume", VOXEL)].into_iter().filter(|_| wanted("throws"))
        {
            let count = if is_measuring() { 10_000 } else { 10 };
            println!("{} of {count} pieces thrown at {name} end inside or beyond it", strays(count, voxel_size));
        }
    });
}
