//! A process that is killed at any moment leaves a save that opens, at a whole tick.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use esker_physics::registry::StableId;
use esker_physics::volumes::VoxelVolume;
use tempfile::tempdir;

use crate::child;
use crate::disk::{flat, opened, streaming};
use crate::saved_entities::config;
use crate::scene::*;

const CHUNKS: i64 = 6;
const LIFETIME: u64 = 20;

fn material(tick: u64) -> Voxel {
    Voxel(1 + (tick % 60_000) as u16)
}

/// Writes the tick's number into every table, so that a mix of two ticks shows.
fn mark(
    tick: Res<TickCount>,
    mut bodies: Query<(Entity, &Tag, &mut Health)>,
    mut edits: ResMut<VoxelEdits>,
    mut commands: Commands,
) {
    let tick = tick.get() + 1;
    for (entity, born, mut health) in &mut bodies {
        health.0 = tick as u32;
        if born.0 + LIFETIME == tick {
            commands.entity(entity).despawn();
        }
    }
    commands.spawn((Tag(tick), Health(tick as u32), at((tick % 64) as f64, 50.0, 0.0), chest()));
    commands.insert_resource(Score(tick));
    (0..CHUNKS).for_each(|chunk| edits.push(VoxelEdit::set(voxel(chunk * 32, 0, 0), material(tick))));
}

/// The ground that the traveller digs in, in this tick.
fn dig_site(tick: u64) -> VoxelPos {
    voxel(2048 * (tick / 3 % 4) as i64 + (tick % 32) as i64, -1, (tick / 32 % 32) as i64)
}

fn relic(tick: u64) -> StableId {
    StableId::from_bits(tick.into())
}

fn rod(tick: u64, length: u32) -> VoxelVolume {
    VoxelVolume::from_fn(0.1, UVec3::new(length, 1, 1), |_| material(tick))
}

/// Hops between four sites. In each tick it digs at one, orders digging at another, and leaves a rod behind.
fn travel(
    tick: Res<TickCount>,
    mut anchors: Query<&mut WorldPos, With<Anchor>>,
    mut edits: ResMut<VoxelEdits>,
    mut commands: Commands,
) {
    let tick = tick.get() + 1;
    match anchors.single_mut() {
        Ok(mut anchor) => *anchor = dig_site(tick).center(),
        Err(_) => _ = commands.spawn((Anchor, StreamingRange(0.0), WorldPos::ZERO)),
    }
    let site = dig_site(tick);
    [site, voxel(site.x + 9000, -1, site.z)].into_iter().for_each(|at| edits.push(VoxelEdit::set(at, material(tick))));
    let place = at(site.x as f64, 100.0, site.z as f64);
    commands.spawn((relic(tick), Health(tick as u32), place, PhysicsBody::dynamic(PhysicsShape::Voxels), rod(tick, 4)));
}

/// Shortens the newest rod, by an edit that is still queued when the tick is saved.
fn chip(tick: Res<TickCount>, rods: Query<(Entity, &StableId), Added<VoxelVolume>>, mut edits: ResMut<VoxelEdits>) {
    for (entity, _) in rods.iter().filter(|(_, id)| **id == relic(tick.get() + 1)) {
        edits.push_to(entity, VoxelEdit::set(voxel(3, 0, 0), Voxel::AIR));
    }
}

/// A world that pages, which is checked record by record.
fn paging(dir: &Path) -> (Simulation, SaveConfig) {
    let mut sim = flat();
    sim.add_systems(Stage::BeforePhysics, travel);
    sim.add_systems(Stage::AfterPhysics, chip);
    (sim, config(dir).page_entities().small_up_to(0))
}

fn whole_paged_tick_in(dir: &Path) -> Option<u64> {
    let copy = tempdir().unwrap();
    std::fs::copy(dir.join("world.redb"), copy.path().join("world.redb")).ok()?;
    let mut sim = opened(config(&copy));
    let (tick, mut expected) = (sim.tick_count(), BTreeMap::new());
    for born in 1..=tick + 1 {
        let found = sim.find_entity(relic(born)).unwrap().and_then(|entity| sim.world().get::<Health>(entity).copied());
        assert_eq!(found, (born <= tick).then_some(Health(born as u32)));
        expected.extend((born <= tick).then_some((dig_site(born), material(born))));
    }
    assert_eq!(count::<PhysicsBody>(&sim) as u64, tick);
    streaming(&mut sim).clear_source();
    sim.sync();
    for born in 1..=tick {
        let entity = sim.find_entity(relic(born)).unwrap().unwrap();
        assert_eq!(sim.world().get(entity), Some(&rod(born, 3)));
    }
    sim.abandon_save();
    for (site, material) in &expected {
        assert_eq!([sim.voxel(*site), sim.voxel(voxel(site.x + 9000, -1, site.z))], [*material; 2]);
    }
    let next = dig_site(tick + 1);
    assert!(expected.contains_key(&next) || sim.voxel(voxel(next.x + 9000, -1, next.z)) != material(tick + 1));
    Some(tick)
}

fn marking(dir: &Path) -> (Simulation, SaveConfig) {
    let mut sim = empty();
    sim.add_systems(Stage::BeforePhysics, mark);
    (sim, config(dir))
}

fn play_until_killed((mut sim, config): (Simulation, SaveConfig)) {
    let mut events = sim.world_mut().message_cursor::<SaveEvent>();
    println!("\nopening");
    sim.open_save(config.every(1)).unwrap();
    loop {
        sim.tick();
        for event in events.read(sim.world()) {
            let SaveEvent::Durable { tick } = event else { panic!("{event:?}") };
            // This also ends the child if its parent has gone.
            println!("durable {tick}");
        }
    }
}

/// Looks at a copy, so that the next child is the one to recover the file.
fn whole_tick_in(dir: &Path) -> Option<u64> {
    let copy = tempdir().unwrap();
    std::fs::copy(dir.join("world.redb"), copy.path().join("world.redb")).ok()?;
    let mut sim = empty();
    assert_eq!(sim.open_save(config(&copy)), Ok(SaveStart::Resumed));
    sim.abandon_save();
    let (tick, world) = (sim.tick_count(), sim.world());
    let mut tags = Vec::from_iter(world.iter_component::<Tag>().map(|(_, tag)| tag.0));
    tags.sort_unstable();
    assert_eq!(tags, Vec::from_iter(tick.saturating_sub(LIFETIME) + 1..=tick));
    assert_eq!([count::<Health>(&sim), count::<PhysicsBody>(&sim), count::<Velocity>(&sim)], [tags.len(); 3]);
    for (entity, born) in world.iter_component::<Tag>() {
        assert_eq!(world.get(entity), Some(&Health(tick as u32)));
        let falling = -9.81 * (tick + 1 - born.0) as f32 / 60.0;
        assert!((world.get::<Velocity>(entity).unwrap().linear.y - falling).abs() < 0.01);
    }
    assert_eq!(world.get_resource::<Score>().map_or(0, |score| score.0), tick);
    assert!(
        (0..CHUNKS)
            .all(|chunk| sim.voxel(voxel(chunk * 32, 0, 0)) == if tick == 0 { Voxel::AIR } else { material(tick) })
    );
    Some(tick)
}

#[test]
fn a_hundred_kills_each_leave_a_whole_tick_no_earlier_than_the_last_confirmed() {
    match child::argument() {
        Some(dir) => play_until_killed(marking(dir.as_ref())),
        None => kill_a_hundred(
            "save_kills::a_hundred_kills_each_leave_a_whole_tick_no_earlier_than_the_last_confirmed",
            whole_tick_in,
        ),
    }
}

#[test]
fn so_do_a_hundred_kills_while_paging() {
    match child::argument() {
        Some(dir) => play_until_killed(paging(dir.as_ref())),
        None => kill_a_hundred("save_kills::so_do_a_hundred_kills_while_paging", whole_paged_tick_in),
    }
}

fn kill_a_hundred(test: &str, whole_tick_in: fn(&Path) -> Option<u64>) {
    let (mut dice, mut advanced) = (Dice(100), 0);
    for _ in 0..10 {
        let (folder, mut earlier) = (tempdir().unwrap(), None);
        for _ in 0..10 {
            let mut child = child::command(test, folder.path()).spawn().unwrap();
            let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
            assert!(lines.any(|line| line == "opening"));
            let mut confirmations = lines.filter_map(|line| line.strip_prefix("durable ")?.parse::<u64>().ok());
            // With none to wait for, the kill lands while the save is being made, repaired or read.
            let confirmed = confirmations.by_ref().take(dice.below(3) as usize).last();
            std::thread::sleep(Duration::from_micros(dice.below(12_000)));
            assert!(child.try_wait().unwrap().is_none(), "the child failed by itself");
            child.kill().unwrap();
            child.wait().unwrap();
            let confirmed = confirmations.last().or(confirmed);

            let found = whole_tick_in(folder.path());
            assert!(
                found >= confirmed && found >= earlier,
                "{found:?}, with {confirmed:?} confirmed and {earlier:?} before"
            );
            advanced += u32::from(found > earlier);
            earlier = found;
        }
    }
    assert!(advanced >= 50, "only {advanced} children saved anything");
}
