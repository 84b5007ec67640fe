//! Drives the viewer without a window.

use std::time::Duration;

use esker_physics::prelude::*;
use glam::Vec2;

use super::atlas::{Atlas, SIDE, TILE};
use super::explorer::Steering;
use super::figures::{ASLEEP, AWAKE, STOPPED, figures};
use super::hud;
use super::mesh_feed::{MeshChange, MeshFeed};
use super::overlays::{AFTERGLOW, BODY_COLLIDER, Line, Overlay, REBUILT_NOW, TERRAIN_COLLIDER};
use super::pointer::{FIELD_OF_VIEW, Pointer};
use super::sandbox::{Action, Sandbox};

const DOWN: Vec3 = Vec3::NEG_Y;
const TICK: Duration = Duration::from_nanos(16_666_666);
const UNDERFOOT: VoxelPos = VoxelPos::new(8, 3, 8);

/// Four chunks of floor with its top at y = 4, and the eye 4 m above `UNDERFOOT`, facing -z.
fn sandbox() -> Sandbox {
    let floor = |_| ChunkVoxelData::from_fn(|cell| if cell.y < 4 { Voxel(2) } else { Voxel::AIR });
    let map = LoadPrimaryMap::generated("floor", ChunkCoord::new(-1, 0, -1), ChunkCoord::new(0, 0, 0), floor);
    let mut sim = Simulation::default();
    sim.world_mut().trigger(map.clone());
    sim.tick();
    let mut sandbox = Sandbox::new(sim, map);
    sandbox.explorer.fly_to(sandbox.sim.world_mut(), WorldPos::from_meters(8.5, 8.0, 8.5), Vec3::NEG_Z);
    wait(&mut sandbox, AFTERGLOW);
    sandbox
}

fn hold(sandbox: &mut Sandbox, wish: Vec3, ticks: u64) {
    (0..ticks).for_each(|_| sandbox.advance(Steering { wish, hurry: false }, TICK));
}

fn wait(sandbox: &mut Sandbox, ticks: u64) {
    hold(sandbox, Vec3::ZERO, ticks);
}

/// Performs an action while pointing down, and runs a tick.
fn act(sandbox: &mut Sandbox, action: Action) {
    sandbox.perform(action, DOWN);
    wait(sandbox, 1);
}

fn walker() -> Sandbox {
    let mut sandbox = sandbox();
    act(&mut sandbox, Action::WalkOrFly);
    wait(&mut sandbox, 90);
    sandbox
}

fn lines(sandbox: &Sandbox) -> Vec<Line> {
    sandbox.overlays.lines(&sandbox.sim, sandbox.eye())
}

fn assert_eye(sandbox: &Sandbox, expected: [f64; 3]) {
    let eye = sandbox.eye().to_meters();
    assert!(eye.distance(expected.into()) < 0.2, "the eye is at {eye}");
}

#[test]
fn clicks_dig_and_build_with_the_picked_material() {
    let mut sandbox = sandbox();
    act(&mut sandbox, Action::Dig);
    assert_eq!(sandbox.sim.voxel(UNDERFOOT), Voxel::AIR);
    act(&mut sandbox, Action::Pick);
    act(&mut sandbox, Action::Build);
    assert_eq!(sandbox.sim.voxel(UNDERFOOT), Voxel(2));
}

#[test]
fn a_walker_lands_walks_where_it_faces_and_jumps() {
    let mut sandbox = walker();
    assert_eye(&sandbox, [8.5, 5.6, 8.5]);
    sandbox.explorer.turn(Vec2::new(90f32.to_radians(), -0.5));
    hold(&mut sandbox, Vec3::Z, 60);
    assert_eye(&sandbox, [3.5, 5.6, 8.5]);
    hold(&mut sandbox, Vec3::Y, 30);
    assert!(sandbox.eye().to_meters().y > 6.8);
}

#[test]
fn from_high_up_walking_starts_on_the_ground_that_is_pointed_at() {
    let mut sandbox = sandbox();
    hold(&mut sandbox, Vec3::Y, 120);
    sandbox.perform(Action::WalkOrFly, Vec3::Y);
    assert!(!sandbox.explorer.is_walking(sandbox.sim.world()));
    act(&mut sandbox, Action::WalkOrFly);
    assert!(sandbox.explorer.is_walking(sandbox.sim.world()));
    assert_eye(&sandbox, [8.5, 5.6, 8.5]);
}

#[test]
fn a_walker_cannot_build_over_itself() {
    let mut sandbox = walker();
    act(&mut sandbox, Action::Build);
    assert_eq!(sandbox.sim.voxel(VoxelPos::new(8, 4, 8)), Voxel::AIR);
    assert_eq!(sandbox.notice(), "You are standing there");
}

#[test]
fn a_walker_who_falls_off_the_map_is_flown_home() {
    let mut sandbox = walker();
    sandbox.sim.edit(VoxelEdit::sphere(UNDERFOOT, 6.0, Voxel::AIR));
    wait(&mut sandbox, 300);
    assert!(!sandbox.explorer.is_walking(sandbox.sim.world()));
    assert!(sandbox.eye().to_meters().y > 4.0);
    assert!(sandbox.sim.audit().is_clean());
}

#[test]
fn flight_goes_on_while_ticks_are_paused() {
    let mut sandbox = sandbox();
    let before = sandbox.sim.tick_count();
    act(&mut sandbox, Action::Step);
    hold(&mut sandbox, Vec3::new(1.0, 1.0, 0.0), 30);
    assert_eye(&sandbox, [16.5, 16.0, 8.5]);
    assert_eq!(sandbox.sim.tick_count(), before + 1);
}

#[test]
fn a_body_is_drawn_between_its_last_two_poses() {
    let mut sandbox = sandbox();
    sandbox.perform(Action::Throw, Vec3::X);
    wait(&mut sandbox, 3);
    let before = figures(&sandbox)[0].position.x;
    sandbox.advance(Steering::default(), TICK / 2);
    let moved = figures(&sandbox)[0].position.x - before;
    assert!((moved - 18.0 / 120.0).abs() < 0.01, "it moved {moved} m in half a tick");
}

#[test]
fn only_meshes_that_changed_are_uploaded() {
    let mut sandbox = sandbox();
    let mut feed = MeshFeed::new(sandbox.sim.world_mut());
    let mut uploads_and_drops = |sandbox: &mut Sandbox| {
        wait(sandbox, 5);
        let changes = feed.changes(sandbox.sim.world_mut());
        let uploads = changes.iter().filter(|change| matches!(change, MeshChange::Upload(..))).count();
        (uploads, changes.len() - uploads)
    };
    assert_eq!(uploads_and_drops(&mut sandbox), (4, 0));
    assert_eq!(uploads_and_drops(&mut sandbox), (0, 0));
    for (action, expected) in
        [(Action::Dig, (1, 0)), (Action::Unload, (0, 4)), (Action::Reload, (4, 0)), (Action::Reload, (0, 0))]
    {
        act(&mut sandbox, action);
        assert_eq!(uploads_and_drops(&mut sandbox), expected, "after {action:?}");
    }
}

#[test]
fn a_failed_load_is_shown_with_its_file() {
    let mut sim = Simulation::default();
    sim.world_mut().resource_mut::<MapSettings>().load_in_step = true;
    let mut sandbox = Sandbox::new(sim, LoadPrimaryMap::file("absent.vox"));
    act(&mut sandbox, Action::Reload);
    assert!(sandbox.notice().contains("absent.vox"), "{}", sandbox.notice());
}

#[test]
fn the_collider_overlay_outlines_terrain_and_bodies() {
    let mut sandbox = sandbox();
    act(&mut sandbox, Action::Throw);
    assert!(lines(&sandbox).is_empty());
    act(&mut sandbox, Action::Toggle(Overlay::Colliders));
    let lines = lines(&sandbox);
    assert_eq!(lines.iter().filter(|line| line.color == BODY_COLLIDER).count(), 12);
    assert!(
        lines
            .iter()
            .any(|line| line.color == TERRAIN_COLLIDER && line.ends.iter().all(|end| (end.y + 4.0).abs() < 0.01))
    );
}

#[test]
fn the_rebuild_overlay_marks_the_edited_chunk_for_a_moment() {
    let mut sandbox = sandbox();
    act(&mut sandbox, Action::Toggle(Overlay::Rebuilds));
    assert!(lines(&sandbox).is_empty());
    act(&mut sandbox, Action::Dig);
    let marked = lines(&sandbox);
    assert_eq!((marked.len(), marked[0].color, marked[0].ends[0]), (12, REBUILT_NOW, Vec3::new(-8.5, -8.0, -8.5)));
    assert!(hud::status(&sandbox, TICK, 0).contains(&("Chunks", "4, 1 rebuilt".into())));
    wait(&mut sandbox, AFTERGLOW);
    assert!(lines(&sandbox).is_empty());
}

#[test]
fn the_sleeper_overlay_tells_awake_asleep_and_frozen_apart() {
    let mut sandbox = sandbox();
    act(&mut sandbox, Action::Toggle(Overlay::Sleepers));
    act(&mut sandbox, Action::Throw);
    assert_eq!(figures(&sandbox)[0].color, AWAKE);
    wait(&mut sandbox, 400);
    assert_eq!(figures(&sandbox)[0].color, ASLEEP);
    act(&mut sandbox, Action::ScaleIslands(1.0 / 64.0));
    hold(&mut sandbox, Vec3::Y, 120);
    assert_eq!(figures(&sandbox)[0].color, STOPPED);
}

#[test]
fn the_island_overlay_follows_the_explorer_at_the_islands_radius() {
    let mut sandbox = sandbox();
    act(&mut sandbox, Action::Toggle(Overlay::Islands));
    act(&mut sandbox, Action::ScaleIslands(0.125));
    let lines = lines(&sandbox);
    let globe = &lines[3..];
    assert!(!globe.is_empty() && globe.iter().all(|line| (line.ends[0].length() - 64.0).abs() < 2.0));
}

#[test]
fn a_drag_turns_the_view_and_is_no_click() {
    let mut pointer = Pointer::default();
    assert_eq!(pointer.move_to(Vec2::new(100.0, 100.0)), Vec2::ZERO);
    pointer.press();
    assert_eq!(pointer.move_to(Vec2::new(102.0, 100.0)), Vec2::ZERO);
    assert!(pointer.release());
    pointer.press();
    assert_eq!(pointer.move_to(Vec2::new(152.0, 100.0)), Vec2::new(50.0, 0.0));
    assert!(!pointer.release());
}

#[test]
fn the_top_of_the_window_aims_half_the_field_of_view_up() {
    let mut pointer = Pointer::default();
    pointer.move_to(Vec2::new(400.0, 0.0));
    let expected = Quat::from_rotation_x(FIELD_OF_VIEW / 2.0) * Vec3::NEG_Z;
    assert!(pointer.direction(Vec2::new(800.0, 600.0)).abs_diff_eq(expected, 1e-5));
}

#[test]
fn a_material_is_painted_where_it_is_sampled_and_again_for_a_new_palette() {
    let mut atlas = Atlas::default();
    let mut mesh = |material| atlas.coordinates(&ChunkMesh::build(&ChunkVoxelData::uniform(material), |_| None));
    let (_, coordinates) = (mesh(Voxel(9000)), mesh(Voxel(1)));
    assert_eq!(atlas.tiles_to_paint(&Palette::default()).len(), 2);
    assert!(atlas.tiles_to_paint(&Palette::default()).is_empty());

    let tiles = atlas.tiles_to_paint(&Palette::from_colors([[255, 0, 0, 255]]));
    let (corner, _) = tiles.iter().find(|(_, texels)| texels[0] > 200 && texels[1..3] == [0, 0]).unwrap();
    let in_tile = coordinates.iter().map(|&at| at * SIDE as f32 - corner.as_vec2());
    assert!(in_tile.flat_map(|at| at.to_array()).all(|texel| texel > 0.5 && texel < TILE as f32 - 0.5));
}

#[test]
fn the_foot_of_a_wall_is_sampled_darker_than_open_ground() {
    let mut sandbox = sandbox();
    sandbox.sim.edit(VoxelEdit::fill(VoxelPos::new(10, 4, 0), VoxelPos::new(10, 6, 31), Voxel(2)));
    wait(&mut sandbox, 1);
    let chunk = sandbox.sim.world().resource::<ChunkIndex>().get(ChunkCoord::default()).unwrap();
    let (mesh, mut atlas) = (sandbox.sim.world().get::<ChunkMesh>(chunk).unwrap(), Atlas::default());
    let coordinates = atlas.coordinates(mesh);
    let tiles = atlas.tiles_to_paint(&Palette::from_colors([[200, 200, 200, 99]; 2]));
    let texel = |vertex: usize| {
        let at = (coordinates[vertex] * SIDE as f32).round().as_uvec2();
        let (corner, texels) = tiles.iter().find(|(corner, _)| *corner == at / TILE * TILE).unwrap();
        texels.as_chunks::<4>().0[((at.y - corner.y) * TILE + at.x - corner.x) as usize]
    };
    let brightest_at = |x: f32| {
        let is_there = |&n: &usize| mesh.normals()[n] == Vec3::Y && mesh.positions()[n].x == x;
        (0..coordinates.len()).filter(is_there).filter(|&n| mesh.positions()[n].y == 4.0).map(texel).max().unwrap()
    };
    let (foot, open) = (brightest_at(10.0), brightest_at(9.0));
    assert!(foot[0] < 170 && open[0] >= 180 && foot[3] == 99, "{foot:?} {open:?}");
}

#[test]
fn a_blast_drops_what_it_cuts_loose_and_clicks_edit_the_piece() {
    let mut sandbox = sandbox();
    sandbox.sim.edit(VoxelEdit::fill(VoxelPos::new(10, 4, 8), VoxelPos::new(10, 14, 8), Voxel(2)));
    wait(&mut sandbox, 1);
    act(&mut sandbox, Action::Blast);
    let size = |sandbox: &Sandbox| {
        let mut volumes = sandbox.sim.world().iter_component::<esker_physics::volumes::VoxelVolume>();
        volumes.next().map(|(_, volume)| volume.solid_count())
    };
    assert_eq!((sandbox.sim.voxel(UNDERFOOT), size(&sandbox)), (Voxel::AIR, Some(6)));
    sandbox.perform(Action::Build, Vec3::new(2.0, 4.0, 0.0));
    wait(&mut sandbox, 1);
    assert_eq!(size(&sandbox), Some(7));
}
