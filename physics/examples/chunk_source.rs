//! An endless world from your own `ChunkSource`, streamed round a traveller. Edits outlive unloading.

use esker_physics::prelude::*;

/// Ridges that run along z, on endless rock.
struct Ridges {
    height: i64,
}

impl ChunkSource for Ridges {
    fn load(&self, coord: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        Ok(ChunkVoxelData::from_fn(|cell| {
            let at = coord.voxel(cell);
            let surface = (at.x.rem_euclid(2 * self.height) - self.height).abs();
            if at.y < surface { Voxel(1) } else { Voxel::AIR }
        }))
    }

    // Optional: the sky is then never loaded, and no body waits for it.
    fn is_air(&self, coord: ChunkCoord) -> bool {
        coord.voxel(UVec3::ZERO).y >= self.height
    }

    // A save refuses to resume on a source with another identity.
    fn identity(&self) -> String {
        format!("ridges v1, height {}", self.height)
    }
}

fn travel(sim: &mut Simulation, traveller: Entity, x: f64) {
    sim.world_mut().entity_mut(traveller).insert(WorldPos::from_meters(x, 10.0, 0.0));
    sim.tick();
    // Chunks load on other threads while ticks go on.
    while !sim.world().resource::<Streaming>().is_settled() {
        sim.tick();
    }
}

fn main() {
    let mut sim = Simulation::default();
    sim.world_mut().resource_mut::<Streaming>().set_source(Ridges { height: 8 });
    let traveller = sim.world_mut().spawn((Anchor, StreamingRange(40.0))).id();

    travel(&mut sim, traveller, 0.0);
    let crest = VoxelPos::new(0, 7, 0);
    assert_eq!(sim.voxel(crest), Voxel(1));
    sim.edit(VoxelEdit::set(crest, Voxel(9)));

    travel(&mut sim, traveller, 1e12);
    assert!(chunk_at(sim.world(), crest.chunk()).is_none(), "home is unloaded");
    let above = WorldPos::from_meters(1e12 + 0.5, 10.0, 0.5);
    let ground = sim.physics().cast_ray(above, Vec3::NEG_Y, 20.0, HitFilter::default()).unwrap();
    assert!((ground.distance - 2.0).abs() < 0.001, "the ground is exact a billion kilometres away");

    travel(&mut sim, traveller, 0.0);
    assert_eq!(sim.voxel(crest), Voxel(9), "the edit is still there");
    assert!(sim.audit().is_clean());
    println!("{} chunks are loaded", sim.world().resource::<ChunkIndex>().len());
}
