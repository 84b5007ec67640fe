//! The contest's events, and their targets.

use esker_benches::physics::report::Target::{self, RatioAtLeast, RatioAtMost};
use esker_benches::physics::rules::edits::Span;
use esker_benches::physics::rules::scene::Scene;
use esker_benches::physics::rules::serve::Entrant::{self, Avian, BevyRapier, Esker, Rapier, Usual};
use esker_benches::physics::rules::serve::Entry;
use esker_benches::physics::rules::shapes::Terrain;

/// One process in a race.
pub struct Lane {
    pub label: &'static str,
    pub entry: Entry,
    /// What its time over the first lane's is held to.
    pub target: Option<Target>,
}

pub enum Kind {
    /// Lanes that take turns, each timing `batch` samples a turn.
    Race {
        batch: u32,
        lanes: Vec<Lane>,
    },
    Players,
    OriginShift,
    /// A measurement that `contest-heap` knows by the event's name.
    Heap,
}

pub struct Event {
    pub name: &'static str,
    pub title: &'static str,
    pub kind: Kind,
}

pub fn label(entrant: Entrant) -> &'static str {
    match entrant {
        Esker => "Esker",
        Rapier => "Rapier alone",
        Usual => "Usual design",
        BevyRapier => "bevy_rapier",
        Avian => "avian",
    }
}

fn lane(label: &'static str, entrant: Entrant, scene: Scene, threads: usize, target: Option<Target>) -> Lane {
    Lane { label, entry: Entry { entrant, scene, threads }, target }
}

/// Every entrant on the same scene and threads.
fn lanes(scene: Scene, threads: usize, entrants: &[(Entrant, Option<Target>)]) -> Vec<Lane> {
    entrants.iter().map(|(entrant, target)| lane(label(*entrant), *entrant, scene, threads, *target)).collect()
}

fn race(scene: Scene, threads: usize, batch: u32, entrants: &[(Entrant, Option<Target>)]) -> Kind {
    Kind::Race { batch, lanes: lanes(scene, threads, entrants) }
}

/// A race in a pit of voxels. A few boxes make the same pit, so Rapier alone runs on those too.
fn pile(count: usize, threads: usize, batch: u32, entrants: &[(Entrant, Option<Target>)]) -> Kind {
    let mut lanes = lanes(Scene::Awake(count, Terrain::Voxels), threads, entrants);
    lanes.push(lane("Rapier, boxes", Rapier, Scene::Awake(count, Terrain::Cuboids), threads, None));
    Kind::Race { batch, lanes }
}

pub fn events() -> Vec<Event> {
    let event = |name, title, kind| Event { name, title, kind };
    let beaten = |entrant, times| (entrant, Some(RatioAtLeast(times)));
    let sleepers = [(Esker, None), beaten(Rapier, 5.0), (Usual, None), beaten(BevyRapier, 50.0), beaten(Avian, 10.0)];
    let awake = [(Rapier, None), (Esker, Some(RatioAtMost(1.0))), (Usual, None), (BevyRapier, None), (Avian, None)];
    let churn = [(Esker, None), beaten(Rapier, 1.0), (Usual, None), beaten(BevyRapier, 4.0), beaten(Avian, 1.0)];
    let edits = |times| [(Esker, None), (Rapier, None), beaten(Usual, times)];
    let scaling = vec![
        lane("10,000 sleepers", Esker, Scene::Sleepers(10_000), 1, None),
        lane("100,000 sleepers", Esker, Scene::Sleepers(100_000), 1, Some(RatioAtMost(1.5))),
        lane("1,000,000 sleepers", Esker, Scene::Sleepers(1_000_000), 1, Some(RatioAtMost(2.0))),
    ];
    let idle = vec![
        lane("an empty world", Esker, Scene::Idle { across: 0, sleepers: 0 }, 1, None),
        lane(
            "10,000 chunks and 100,000 sleepers",
            Esker,
            Scene::Idle { across: 100, sleepers: 100_000 },
            1,
            Some(RatioAtMost(2.0)),
        ),
    ];
    let hills = Scene::Rebuild([16, 16]);
    let rebuild = vec![
        lane("Esker, one thread", Esker, hills, 1, None),
        lane("Esker, two threads", Esker, hills, 2, None),
        lane("Voxels::new and combine_voxel_states", Rapier, hills, 1, Some(RatioAtLeast(10.0))),
    ];
    let tumble = |terrain| Scene::Tumble(2000, terrain);
    let on_hills = |label, entrant, terrain, times| lane(label, entrant, tumble(terrain), 1, Some(RatioAtLeast(times)));
    let ours = |label, scene| lane(label, Esker, scene, 1, None);
    let tumbling = vec![
        ours("Esker", tumble(Terrain::Voxels)),
        on_hills("Rapier alone, Voxels", Rapier, Terrain::Voxels, 1.7),
        on_hills("Rapier alone, compounds of boxes", Rapier, Terrain::Compounds, 1.7),
        on_hills("Rapier alone, a collider a box", Rapier, Terrain::Cuboids, 1.7),
        on_hills("Rapier alone, meshes", Rapier, Terrain::Meshes, 1.7),
        lane("Rapier alone, one flat cuboid", Rapier, tumble(Terrain::Flat), 1, Some(RatioAtLeast(1.0 / 1.7))),
    ];
    let plugins = vec![
        ours("Esker", tumble(Terrain::Voxels)),
        on_hills("bevy_rapier, Voxels", BevyRapier, Terrain::Voxels, 2.0),
        on_hills("bevy_rapier, compounds of boxes", BevyRapier, Terrain::Compounds, 2.0),
        on_hills("bevy_rapier, a collider a box", BevyRapier, Terrain::Cuboids, 2.0),
        on_hills("bevy_rapier, meshes", BevyRapier, Terrain::Meshes, 2.0),
        on_hills("avian, Voxels", Avian, Terrain::Voxels, 2.0),
        on_hills("avian, compounds of boxes", Avian, Terrain::Compounds, 2.0),
        on_hills("avian, a collider a box", Avian, Terrain::Cuboids, 2.0),
        on_hills("avian, meshes", Avian, Terrain::Meshes, 2.0),
    ];
    let threads = vec![
        lane("Esker, two threads", Esker, tumble(Terrain::Voxels), 2, None),
        on_hills("Esker, one thread", Esker, Terrain::Voxels, 1.3),
    ];
    let rays = |terrain| Scene::Rays(1000, terrain);
    let rays = vec![
        ours("Esker", rays(Terrain::Voxels)),
        lane("Rapier alone, Voxels", Rapier, rays(Terrain::Voxels), 1, None),
        lane("Rapier alone, a collider a box", Rapier, rays(Terrain::Cuboids), 1, None),
        lane("Rapier alone, meshes", Rapier, rays(Terrain::Meshes), 1, None),
    ];
    let rubble = |stirred| {
        let peer = |label, entrant, form, times| {
            lane(label, entrant, Scene::Rubble { form, stirred }, 1, Some(RatioAtLeast(times)))
        };
        let lanes = vec![
            ours("Esker", Scene::Rubble { form: Terrain::Voxels, stirred }),
            peer("Rapier alone, Voxels", Rapier, Terrain::Voxels, 10.0),
            peer("Rapier alone, merged boxes", Rapier, Terrain::Compounds, 2.0),
            peer("avian, Voxels", Avian, Terrain::Voxels, 10.0),
        ];
        Kind::Race { batch: 4, lanes }
    };
    let ticks = [(Esker, None), (Rapier, None), (Usual, None)];
    let load = |span| Scene::Load([16, 8], span);
    let shapes = [(Esker, None), beaten(Rapier, 100.0)];
    vec![
        event("sleepers", "100 moving among 100,000 sleepers", race(Scene::Sleepers(100_000), 1, 16, &sleepers)),
        event("scaling", "100 moving, as the sleepers multiply", Kind::Race { batch: 240, lanes: scaling }),
        event("idle", "Nothing changes", Kind::Race { batch: 20_000, lanes: idle }),
        event("awake-1", "3,000 bodies, all awake", pile(3000, 1, 10, &awake)),
        event("awake-2", "3,000 bodies, all awake, two threads", pile(3000, 2, 10, &awake)),
        event("awake-30k", "30,000 bodies, all awake", pile(30_000, 1, 2, &awake[..2])),
        event("tumble-rapier", "2,000 bodies tumbling on hills", Kind::Race { batch: 10, lanes: tumbling }),
        event("tumble-plugins", "2,000 bodies tumbling on hills, in Bevy", Kind::Race { batch: 10, lanes: plugins }),
        event("tumble-threads", "2,000 bodies tumbling on hills, by threads", Kind::Race { batch: 10, lanes: threads }),
        event("rubble-still", "300 ragged pieces, awake in a pile", rubble(false)),
        event("rubble-stirred", "300 ragged pieces in a stirred pile", rubble(true)),
        event("rays", "1,000 rays on hills", Kind::Race { batch: 10, lanes: rays }),
        event("churn", "1,000 replaced among 100,000 sleepers", race(Scene::Churn(100_000), 1, 5, &churn)),
        event(
            "turnover",
            "The oldest 1,000 of 100,000 replaced (30,000 awake)",
            race(Scene::Turnover(100_000), 1, 5, &churn),
        ),
        event("dig", "One voxel edited, to its collider", race(Scene::Dig(Span::ToColliders), 1, 20, &edits(50.0))),
        event("edit", "The tick with one voxel edited", race(Scene::Dig(Span::Tick), 1, 20, &ticks)),
        event("load", "The tick that loads 128 hilly chunks", race(load(Span::Tick), 1, 1, &ticks)),
        event("shapes", "The shapes of 128 hilly chunks", race(load(Span::Shapes), 1, 1, &shapes)),
        event("blast-1", "A blast of radius 16, to its colliders", race(Scene::Blast, 1, 3, &edits(10.0))),
        event("blast-2", "A blast of radius 16, to its colliders, two threads", race(Scene::Blast, 2, 3, &edits(10.0))),
        event("rebuild", "256 hilly chunks rebuilt", Kind::Race { batch: 1, lanes: rebuild }),
        event("players", "16 players 1,000 km apart at 20 m/s, two threads", Kind::Players),
        event("shift", "An origin shift with 10,000 sleepers, two threads", Kind::OriginShift),
        event("heap-idle", "Nothing changes, with 10,000 chunks and 100,000 sleepers", Kind::Heap),
        event("heap-chunks", "Memory for each chunk collider", Kind::Heap),
        event("heap-bodies", "Memory for each of 100,000 bodies", Kind::Heap),
        event("heap-travel", "Memory as four players travel", Kind::Heap),
    ]
}
