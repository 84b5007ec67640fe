//! The tour: one pass through the library's main promises, each checked as it is shown.

use std::path::Path;

use anyhow::{Context, ensure};
use esker_demo::picture::Picture;
use esker_demo::scene::showpiece::Lighthouse;
use esker_demo::scene::{Land, Scene, SceneOptions, Shore, drop_bodies, dropped_bodies};
use esker_physics::blocks::Submerged;
use esker_physics::prelude::*;
use esker_physics::volumes::{Debris, VoxelVolume};
use esker_physics::voxel::internal::MeshCounts;
use fastrand::Rng;
use tracing::info;

use super::output::{PICTURE_WIDTH, write};

const SEED: u64 = 0;
const BODIES: u32 = 600;

pub fn tour() -> anyhow::Result<()> {
    let options = SceneOptions { land: Land::Lakes, seed: SEED, meshing: true, ..SceneOptions::default() };
    let map = options.map_request().expect("the lakes are a map");
    let mut scene = Scene::new(options)?;
    let mut rng = Rng::with_seed(SEED);
    tell_counts(&scene.sim);

    info!("\nEditing one voxel inside a chunk meshes that chunk alone.");
    let top = NoiseTerrain::new(SEED).surface_height(16, 16) - 1;
    scene.sim.edit(VoxelEdit::set(VoxelPos::new(16, top.clamp(1, 30), 16), NoiseTerrain::STONE));
    scene.tick();
    info!("{}", scene.sim.world().resource::<MeshCounts>());

    info!("\nDropping {BODIES} bodies.");
    drop_and_settle(&mut scene, &mut rng);
    mine_under_bodies(&mut scene)?;

    info!("\nAsking for a second map.");
    scene.sim.world_mut().trigger(LoadPrimaryMap::data("second", MapData::default()));
    scene.tick();
    ensure!(
        *scene.sim.world().resource::<MapStatus>() == MapStatus::Active { path: "lakes".into() },
        "the second map was not refused"
    );

    info!("\nUnloading the map, which takes its bodies along.");
    scene.sim.world_mut().trigger(UnloadPrimaryMap);
    scene.tick();
    tell_counts(&scene.sim);
    ensure!(scene.sim.physics().collider_count() == 0, "colliders outlived the map");

    info!("\nLoading it again, with new bodies.");
    scene.sim.world_mut().trigger(map);
    scene.tick();
    drop_and_settle(&mut scene, &mut rng);
    tell_counts(&scene.sim);

    let picture = blow_up_the_boathouse(&mut scene)?;

    let audit = scene.sim.audit();
    audit.faults().iter().for_each(|fault| tracing::error!("audit: {fault}"));
    info!("\nThe audit of the ECS against Rapier finds {} faults.", audit.faults().len());
    write(&picture, Path::new("esker.png"))?;
    ensure!(audit.is_clean(), "the audit is not clean");
    Ok(())
}

/// Returns a picture of the second blast.
fn blow_up_the_boathouse(scene: &mut Scene) -> anyhow::Result<Picture> {
    let building = Lighthouse::build(scene.sim.world_mut(), Shore::of(SEED));
    scene.tick();
    let voxels = scene.sim.world().get::<VoxelVolume>(building.entity).map_or(0, VoxelVolume::solid_count);
    info!("\nBuilding a lighthouse and a boathouse by the lake, of {voxels} voxels 25 cm wide.");
    let pieces = |scene: &Scene| Vec::from_iter(scene.sim.world().iter_component::<Debris>().map(|(piece, _)| piece));

    building.blow_up_the_jetty(scene.sim.world_mut());
    (0..200).for_each(|_| scene.tick());
    let first = pieces(scene).len();
    building.blow_up_the_boathouse(scene.sim.world_mut());
    (0..24).for_each(|_| scene.tick());
    let picture = Picture::seen_from(&scene.sim, building.viewpoint(), PICTURE_WIDTH);
    info!("One blast cuts {first} pieces loose, and a second {} more.", pieces(scene).len().saturating_sub(first));

    (0..360).for_each(|_| scene.tick());
    let floats = |&piece: &Entity| scene.sim.world().get::<Submerged>(piece).is_some_and(|it| it.fraction < 1.0);
    let afloat = pieces(scene).into_iter().filter(floats).count();
    info!("Six seconds later, {afloat} of them float on the lake.");
    ensure!(afloat > 0, "no piece floats");
    Ok(picture)
}

fn tell_counts(sim: &Simulation) {
    let (chunks, physics) = (sim.world().resource::<ChunkIndex>().len(), sim.physics());
    info!("{chunks} chunks; Rapier holds {} bodies and {} colliders.", physics.body_count(), physics.collider_count());
}

fn drop_and_settle(scene: &mut Scene, rng: &mut Rng) {
    let ground = scene.ground().clone();
    for body in drop_bodies(&mut scene.sim, &ground, BODIES, rng) {
        scene.sim.world_mut().entity_mut(body).insert(MapSpawned);
    }
    let ticks = settle(scene);
    let afloat = scene.sim.world().iter_component::<Submerged>().count();
    info!("After {ticks} ticks, {} are asleep, and {afloat} are in the water.", sleepers(&scene.sim).len());
}

/// Ticks until every body sleeps or ten simulated seconds have passed, and says how many it took.
fn settle(scene: &mut Scene) -> u32 {
    const MOST: u32 = 600;
    let all_asleep = |_: &u32| {
        scene.tick();
        scene.sim.stats().bodies_awake == 0
    };
    (1..MOST).find(all_asleep).unwrap_or(MOST - 1)
}

fn sleepers(sim: &Simulation) -> Vec<(Entity, WorldPos)> {
    let mut bodies = dropped_bodies(sim);
    bodies.retain(|&(body, _)| sim.world().get::<Sleeping>(body).is_some());
    bodies
}

fn mine_under_bodies(scene: &mut Scene) -> anyhow::Result<()> {
    let is_dry = |&(body, _): &(Entity, WorldPos)| scene.sim.world().get::<Submerged>(body).is_none();
    let chosen: Vec<_> = sleepers(&scene.sim).into_iter().filter(is_dry).step_by(30).collect();
    info!("\nMining under {} of them.", chosen.len());
    for (_, at) in &chosen {
        let corner =
            |side: f64, up: f64| at.offset_by(DVec3::new(side, up, side)).voxel().context("a body has left the world");
        scene.sim.edit(VoxelEdit::fill(corner(-1.0, -2.0)?, corner(1.0, 0.0)?, Voxel::AIR));
    }
    scene.tick();
    let stats = scene.sim.stats();
    info!("That tick rebuilds {} colliders and wakes {} bodies.", stats.chunks_rebuilt, stats.bodies_awake);

    settle(scene);
    let fell = |&&(body, was): &&(Entity, WorldPos)| {
        scene.sim.world().get::<WorldPos>(body).is_some_and(|now| now.y < was.y - 900)
    };
    let fallen = chosen.iter().filter(fell).count();
    info!("{fallen} fall into their holes.");
    ensure!(fallen == chosen.len(), "a body hangs in the air");
    Ok(())
}
