//! The ray-cast picture.

use esker_demo::picture::Picture;
use esker_demo::scene::{Land, Scene, SceneOptions};
use esker_physics::blocks::{Block, Blocks};
use esker_physics::prelude::*;

/// A green floor, `chunks` long, with a green pillar on it.
fn lawn(chunks: i64, bodies: u32, offset: i64) -> Simulation {
    let pillar = |cell: UVec3| (12..18).contains(&cell.x) && (12..18).contains(&cell.z) && cell.y < 12;
    let chunk = ChunkVoxelData::from_fn(|cell| Voxel(u16::from(cell.y == 0 || pillar(cell))));
    let data = MapData::generate(ChunkCoord::default(), ChunkCoord::new(chunks - 1, 0, 0), |_| chunk.clone());
    let land = Land::Map { path: "lawn".into(), data: data.with_palette(Palette::from_colors([[0, 200, 0, 255]])) };
    let mut scene = Scene::new(SceneOptions { land, bodies, offset, ..SceneOptions::default() }).unwrap();
    (0..60).for_each(|_| scene.tick());
    scene.sim
}

fn share(picture: &Picture, is: impl Fn([u8; 3]) -> bool) -> f64 {
    picture.pixels.iter().filter(|&&pixel| is(pixel)).count() as f64 / picture.pixels.len() as f64
}

fn green([r, g, b]: [u8; 3]) -> bool {
    r == 0 && g > 0 && b == 0
}

#[test]
fn the_map_fills_the_frame_in_its_own_colours_with_light_and_shadow() {
    let picture = Picture::of(&lawn(1, 0, 0), 200);
    assert!(share(&picture, green) > 0.25);
    assert!(share(&picture, |pixel| green(pixel) && pixel[1] > 165) > 0.15, "sunlit");
    assert!(share(&picture, |pixel| green(pixel) && (114..122).contains(&pixel[1])) > 0.005, "level ground in shadow");
    assert_eq!(share(&picture, |[r, ..]| r > 100), 0.0, "nothing else is drawn");
    let mut border = picture.pixels.chunks(picture.width as usize).flat_map(|row| [row[0], row[row.len() - 1]]);
    assert!(!border.any(green), "the map is not cropped");
}

#[test]
fn bodies_are_drawn() {
    assert!(share(&Picture::of(&lawn(1, 60, 0), 200), |[r, ..]| r > 100) > 0.005);
}

#[test]
fn voxels_that_physics_has_not_heard_of_are_not_drawn() {
    let mut sim = lawn(1, 0, 0);
    sim.world_mut().resource_mut::<PhysicsIsland>().set_center(WorldPos::from_meters(5000.0, 0.0, 0.0)).unwrap();
    sim.tick();
    sim.world_mut().resource_mut::<PhysicsIsland>().set_center(WorldPos::ZERO).unwrap();
    assert_eq!(share(&Picture::of(&sim, 100), green), 0.0);
}

#[test]
fn a_scene_far_away_looks_the_same() {
    assert!(Picture::of(&lawn(1, 10, 0), 100) == Picture::of(&lawn(1, 10, 1 << 50), 100));
}

#[test]
fn a_map_wider_than_the_default_island_has_all_its_colliders() {
    assert_eq!(lawn(60, 0, 0).physics().collider_count(), 60);
}

#[test]
fn the_lawn_shows_through_water_and_through_glass_and_is_tinted_by_them() {
    let tinted = |block: Block| {
        let mut sim = lawn(1, 0, 0);
        sim.world_mut().insert_resource(Palette::from_colors([[0, 200, 0, 255], [0, 0, 200, 100]]));
        sim.world_mut().resource_mut::<Blocks>().set(Voxel(2), block).unwrap();
        sim.edit(VoxelEdit::fill(VoxelPos::new(0, 1, 0), VoxelPos::new(31, 2, 31), Voxel(2)));
        sim.tick();
        share(&Picture::of(&sim, 60), |[r, g, b]| r == 0 && g > 90 && b > 70)
    };
    assert!(tinted(Block::fluid(1000.0)) > 0.15);
    assert!(tinted(Block::cube().transparent()) > 0.15);
    assert!(tinted(Block::cube()) < 0.03, "only the edges of the pillar mix the two");
}
