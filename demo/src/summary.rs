//! What a map holds, for people and for scripts.

use std::fmt;

use esker_physics::prelude::*;
use serde::Serialize;

/// The figures that `inspect` prints. Those that need a voxel are `None` for an empty map.
#[derive(Clone, Debug, Serialize)]
pub struct MapSummary {
    /// Solid voxels.
    pub voxels: u64,
    /// Chunks that hold any.
    pub chunks: usize,
    /// The lowest corner cell.
    pub min: Option<[i64; 3]>,
    /// The highest corner cell, inclusive.
    pub max: Option<[i64; 3]>,
    /// The mean of the cells' centres.
    pub centroid: Option<[f64; 3]>,
    /// Player spawns.
    pub players: usize,
    /// NPC spawns.
    pub npcs: usize,
    /// The materials in use, the commonest first.
    pub materials: Vec<MaterialUse>,
    /// Every spawn.
    pub spawns: Vec<SpawnSummary>,
    /// What the reader could not honour.
    pub warnings: Vec<String>,
}

/// One material of a map.
#[derive(Clone, Debug, Serialize)]
pub struct MaterialUse {
    /// Its number.
    pub material: u16,
    /// Its colour, as `#rrggbb`.
    pub color: String,
    /// How many voxels have it.
    pub voxels: u64,
}

/// One spawn of a map.
#[derive(Clone, Debug, Serialize)]
pub struct SpawnSummary {
    /// `player` or `npc`.
    pub role: &'static str,
    /// The cell that the actor's feet are in.
    pub cell: [i64; 3],
    /// An NPC's type, if it has one.
    pub enemy_type: Option<String>,
    /// Whether it is an NPC that respawns.
    pub respawn: bool,
}

impl SpawnSummary {
    fn of(spawn: &Spawn) -> Self {
        let cell = axes(spawn.cell);
        match spawn.kind.clone() {
            SpawnKind::Npc { enemy_type, respawn } => Self { role: "npc", cell, enemy_type, respawn },
            _ => Self { role: "player", cell, enemy_type: None, respawn: false },
        }
    }
}

impl MapSummary {
    /// Counts every voxel of the map.
    pub fn of(map: &MapData) -> Self {
        let mut counts = vec![0u64; 1 << 16];
        let mut sums = [0i128; 3];
        for (coord, chunk) in map.chunks() {
            let mut within = UVec3::ZERO;
            chunk.solids().for_each(|(cell, voxel)| {
                counts[usize::from(voxel.0)] += 1;
                within += cell;
            });
            for (axis, corner) in axes(coord.voxel(UVec3::ZERO)).into_iter().enumerate() {
                sums[axis] += i128::from(corner) * i128::from(chunk.solid_count()) + i128::from(within[axis]);
            }
        }
        let used = (0..=u16::MAX).zip(counts).filter(|&(_, voxels)| voxels > 0);
        let mut materials = Vec::from_iter(used.map(|(material, voxels)| {
            let [r, g, b, _] = map.palette().color(Voxel(material));
            MaterialUse { material, color: format!("#{r:02x}{g:02x}{b:02x}"), voxels }
        }));
        materials.sort_by_key(|used| std::cmp::Reverse(used.voxels));

        let (voxels, bounds) = (map.solid_count(), map.bounds());
        let players = map.spawns().iter().filter(|spawn| spawn.kind == SpawnKind::Player).count();
        Self {
            voxels,
            chunks: map.chunks().len(),
            min: bounds.map(|(min, _)| axes(min)),
            max: bounds.map(|(_, max)| axes(max)),
            centroid: (voxels > 0).then(|| sums.map(|sum| sum as f64 / voxels as f64 + 0.5)),
            players,
            npcs: map.spawns().len() - players,
            materials,
            spawns: map.spawns().iter().map(SpawnSummary::of).collect(),
            warnings: map.warnings().to_vec(),
        }
    }
}

fn axes(at: VoxelPos) -> [i64; 3] {
    [at.x, at.y, at.z]
}

impl fmt::Display for MapSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.min.zip(self.max) {
            Some((min, max)) => {
                let [x, y, z] = [0, 1, 2].map(|axis| max[axis] - min[axis] + 1);
                writeln!(f, "Size       {x} x {y} x {z} m, from {min:?} to {max:?}")?;
            }
            None => writeln!(f, "Size       empty")?,
        }
        writeln!(f, "Voxels     {}\nChunks     {}\nMaterials  {}", self.voxels, self.chunks, self.materials.len())?;
        list(f, &self.materials, |used| format!("{:>5}  {}  {:>9} voxels", used.material, used.color, used.voxels))?;
        writeln!(f, "Spawns     players: {}, NPCs: {}", self.players, self.npcs)?;
        list(f, &self.spawns, |SpawnSummary { role, cell, enemy_type, respawn }| {
            let of_type = enemy_type.as_ref().map(|name| format!(", type {name:?}")).unwrap_or_default();
            format!("{role} at {cell:?}{of_type}{}", if *respawn { ", respawns" } else { "" })
        })?;
        writeln!(f, "Warnings   {}", self.warnings.len())?;
        self.warnings.iter().try_for_each(|warning| writeln!(f, "  {warning}"))
    }
}

fn list<T>(f: &mut fmt::Formatter<'_>, items: &[T], line: impl Fn(&T) -> String) -> fmt::Result {
    const SHOWN: usize = 8;
    items.iter().take(SHOWN).try_for_each(|item| writeln!(f, "  {}", line(item)))?;
    if items.len() > SHOWN {
        writeln!(f, "  and {} more, which --json lists", items.len() - SHOWN)?;
    }
    Ok(())
}
