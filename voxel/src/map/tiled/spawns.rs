//! Turns the objects that mark players and NPCs into spawns on the ground.

use std::collections::BTreeMap;

use glam::DVec2;

use super::classes::Classes;
use super::document::{Document, Object, Projection, Properties, TILE_BITS, Value};
use super::library::{Library, LoadedTemplate, Tilesets};
use super::projection::Footprint;
use super::text::Text;
use crate::grid::{ChunkCoord, ChunkVoxelData, VoxelPos};
use crate::map::data::{Spawn, SpawnKind};
use crate::map::error::MapFileError;
use crate::map::limits::Limit;
use crate::map::read::Reading;

/// Where the feet of a spawn with no ground go: on top of a layer with no properties.
const DEFAULT_GROUND: i64 = 1;

pub(super) fn place(
    document: &Document,
    text: Text,
    kit: (&Tilesets, &Classes),
    chunks: &BTreeMap<ChunkCoord, ChunkVoxelData>,
    library: &mut Library,
    reading: &mut Reading,
) -> Result<Vec<Spawn>, MapFileError> {
    let mut ground = Ground::new(chunks);
    let mut spawns = Vec::new();
    for layer in &document.layers {
        for object in &layer.objects {
            let blame = |error| layer.blame(error, text, object.offset);
            let template = object.template.as_ref().map(|name| library.template(name, reading)).transpose()?.flatten();
            let Some((kind, [x, z])) =
                resolve(object, template.as_deref(), kit, &document.projection, reading).map_err(blame)?
            else {
                continue;
            };
            reading.limits.check(Limit::Instances, spawns.len() as u64 + 1).map_err(blame)?;
            let y = ground.above(x, z).unwrap_or_else(|| {
                reading.warn(format_args!("the spawn at column {x}, row {z} has no ground under it"));
                DEFAULT_GROUND
            });
            spawns.push(Spawn::new(VoxelPos::new(x, y, z), kind));
        }
    }
    Ok(spawns)
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Player,
    Npc,
}

fn role_of(class: &str) -> Option<Role> {
    let name = class.rsplit("::").next()?.trim();
    [("PlayerSpawn", Role::Player), ("SpawnPoint", Role::Npc)]
        .into_iter()
        .find_map(|(marker, role)| name.eq_ignore_ascii_case(marker).then_some(role))
}

/// The actor and cell of an object that marks one. As in the editor, an object overrides its
/// template, which overrides its tile, and all override the defaults of its class.
fn resolve(
    object: &Object,
    template: Option<&LoadedTemplate>,
    (tilesets, project): (&Tilesets, &Classes),
    projection: &Projection,
    reading: &mut Reading,
) -> Result<Option<(SpawnKind, [i64; 2])>, MapFileError> {
    let base = template.map(|template| &template.object);
    let lineage = || [Some(object), base].into_iter().flatten();
    // A tile id of zero is no tile.
    let mut tile_of = |object: &Object| object.tile.filter(|id| id & TILE_BITS != 0 || !reading.corrects());
    let picture = match tile_of(object) {
        Some(id) => Some(tilesets.find(id)),
        None => template.and_then(|template| Some(template.tilesets.find(tile_of(&template.object)?))),
    };
    let tile = picture.flatten().and_then(|(_, tile)| tile);

    let classes = match lineage().find(|object| object.class.is_some() || object.type_name.is_some()) {
        Some(object) => [object.class.as_deref(), object.type_name.as_deref()],
        None => [tile.and_then(|tile| tile.class.as_deref()), None],
    };
    let mut lists = Vec::from_iter(lineage().map(|object| &object.properties).chain(tile.map(|tile| &tile.properties)));
    lists.extend(classes.into_iter().find_map(|class| project.defaults(class, "object")));
    lists.extend(tile.and_then(|tile| project.defaults(tile.class.as_deref(), "tile")));
    let by_class = classes.into_iter().flatten().find_map(role_of);
    let kind = match by_class
        .or_else(|| lists.iter().flat_map(|list| marker_properties(list)).map(|(role, ..)| role).next())
    {
        None => return Ok(None),
        Some(Role::Player) => SpawnKind::Player,
        Some(Role::Npc) => {
            let markers = |list| marker_properties(list).filter(|(role, ..)| *role == Role::Npc);
            let sources = || {
                let written = lists.iter().flat_map(|&list| markers(list).map(|(.., members)| members).chain([list]));
                let types = lists.iter().flat_map(|&list| markers(list).map(|(_, name, _)| Some(name)));
                written.chain(types.filter_map(|name| project.defaults(name, "property")))
            };
            SpawnKind::Npc {
                enemy_type: sources().find_map(|list| list.plain("enemy_type")).map(str::to_owned),
                respawn: sources().find_map(|list| list.flag("respawn").transpose()).transpose()?.unwrap_or(false),
            }
        }
    };

    let footprint = Footprint {
        position: object.position.into(),
        size: DVec2::from([0, 1].map(|axis| lineage().find_map(|object| object.size[axis]).unwrap_or(0.0))),
        middle: lineage().find_map(|object| object.middle).filter(|_| reading.corrects()),
        degrees: lineage().find_map(|object| object.degrees).unwrap_or(0.0),
        tile_alignment: picture
            .map(|found| found.and_then(|(tileset, _)| tileset.object_alignment.as_deref()).unwrap_or("unspecified")),
    };
    Ok(Some((kind, projection.cell_of(&footprint)?)))
}

/// The class-typed properties that mark an actor, with their types and members.
fn marker_properties(list: &Properties) -> impl Iterator<Item = (Role, &str, &Properties)> {
    list.0.iter().filter_map(|property| match &property.value {
        Value::Class { type_name, members } => Some((role_of(type_name)?, type_name.as_str(), members)),
        Value::Plain(_) => None,
    })
}

/// Finds the top of the highest voxel in a column.
struct Ground<'a> {
    /// The chunks over each square of the map, lowest first.
    stacks: BTreeMap<[i64; 2], Vec<(i64, &'a ChunkVoxelData)>>,
    known: BTreeMap<[i64; 2], Option<i64>>,
}

impl<'a> Ground<'a> {
    fn new(chunks: &'a BTreeMap<ChunkCoord, ChunkVoxelData>) -> Self {
        let mut stacks: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (coord, chunk) in chunks {
            stacks.entry([coord.x, coord.z]).or_default().push((coord.y, chunk));
        }
        Self { stacks, known: BTreeMap::new() }
    }

    fn above(&mut self, x: i64, z: i64) -> Option<i64> {
        *self.known.entry([x, z]).or_insert_with(|| {
            self.stacks.get(&[x >> 5, z >> 5])?.iter().rev().find_map(|(level, chunk)| {
                let rows = &chunk.solid_rows()[32 * (z & 31) as usize..][..32];
                let top = rows.iter().rposition(|row| row >> (x & 31) & 1 == 1)?;
                Some(level * 32 + top as i64 + 1)
            })
        })
    }
}
