//! The terrain with lakes, trees and a glasshouse.

use std::collections::HashSet;

use esker_demo::scene::{Land, Scene, SceneOptions, dropped_bodies};
use esker_physics::blocks::{Blocks, Layer, Submerged};
use esker_physics::prelude::*;

use crate::command::*;

#[test]
fn every_seed_has_all_its_materials_and_layers_in_25_chunks() {
    for seed in 0..3 {
        let options = SceneOptions { land: Land::Lakes, seed, meshing: true, ..SceneOptions::default() };
        let sim = Scene::new(options).unwrap().sim;
        let meshes = Vec::from_iter(sim.world().iter_component::<ChunkMesh>().map(|(_, mesh)| mesh));
        let materials: HashSet<_> = meshes.iter().flat_map(|mesh| mesh.quads()).map(|quad| quad.material()).collect();
        assert_eq!((meshes.len(), materials.len()), (25, 10), "seed {seed}");
        assert!(Layer::ALL.iter().all(|&layer| meshes.iter().any(|mesh| !mesh.layer_quads(layer).is_empty())));
    }
}

#[test]
fn bodies_that_fall_on_a_lake_float() {
    let mut scene = Scene::new(SceneOptions { land: Land::Lakes, bodies: 40, ..SceneOptions::default() }).unwrap();
    (0..180).for_each(|_| scene.tick());
    let wet = dropped_bodies(&scene.sim).into_iter().filter_map(|(body, _)| scene.sim.world().get::<Submerged>(body));
    let fractions = Vec::from_iter(wet.map(|submerged| submerged.fraction));
    assert!(fractions.len() >= 4 && fractions.iter().all(|&fraction| fraction < 0.1), "{fractions:?}");
    assert!(scene.sim.audit().is_clean());
}

#[test]
fn the_hills_have_no_blocks() {
    assert!(Scene::new(SceneOptions::default()).unwrap().sim.world().resource::<Blocks>().is_empty());
}

#[test]
fn a_save_of_the_lakes_resumes_there_and_not_on_the_hills() {
    let (folder, run) = (Folder::new(), "run --bodies 5 --ticks 5 --edits 2 --save world");
    folder.json(&format!("{run} --terrain lakes"));
    assert_eq!(folder.json(&format!("{run} --terrain lakes"))["tick"], 10);
    assert_eq!(folder.run(run).status, 1);
}
