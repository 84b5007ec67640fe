//! Finds and reads the tilesets and templates that a map names, each once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::document::{Object, TILE_BITS, Tile, Tileset, TilesetEntry, TilesetSource};
use super::text::{self, Text};
use super::{tmj, tmx};
use crate::map::error::{MapFileError, MapFileErrorKind};
use crate::map::read::Reading;

/// The files read so far. A missing one is `None`.
#[derive(Default)]
pub(super) struct Library {
    tilesets: BTreeMap<PathBuf, Option<Rc<Tileset>>>,
    templates: BTreeMap<PathBuf, Option<Rc<LoadedTemplate>>>,
}

pub(super) struct LoadedTemplate {
    pub tilesets: Tilesets,
    pub object: Object,
}

/// The tilesets of one file, by their first global tile id.
pub(super) struct Tilesets(BTreeMap<u32, Option<Rc<Tileset>>>);

impl Tilesets {
    pub fn use_classes(&self) -> bool {
        self.0.values().flatten().any(|tileset| tileset.tiles.values().any(|tile| tile.class.is_some()))
    }

    /// The tileset that holds a global id, and the tile if the set says anything about it.
    pub fn find(&self, id: u32) -> Option<(&Tileset, Option<&Tile>)> {
        let id = id & TILE_BITS;
        let (first_id, tileset) = self.0.range(..=id).next_back()?;
        let tileset = tileset.as_deref()?;
        Some((tileset, tileset.tiles.get(&(id - first_id))))
    }
}

impl Library {
    /// Resolves the map's own list of tilesets.
    pub fn tilesets(&mut self, entries: Vec<TilesetEntry>, reading: &mut Reading) -> Result<Tilesets, MapFileError> {
        self.tilesets_of(&map_path(reading), entries, reading)
    }

    fn tilesets_of(
        &mut self,
        owner: &Path,
        entries: Vec<TilesetEntry>,
        reading: &mut Reading,
    ) -> Result<Tilesets, MapFileError> {
        let mut resolved = BTreeMap::new();
        for TilesetEntry { first_id, source } in entries {
            let tileset = match source {
                TilesetSource::Embedded(tileset) => Some(Rc::new(tileset)),
                TilesetSource::File(name) => {
                    let path = beside(owner, &name);
                    if !self.tilesets.contains_key(&path) {
                        let tileset = read_external(&path, "tileset", tmj::tileset, tmx::tileset, reading)?;
                        self.tilesets.insert(path.clone(), tileset.map(Rc::new));
                    }
                    self.tilesets[&path].clone()
                }
            };
            resolved.insert(first_id, tileset);
        }
        Ok(Tilesets(resolved))
    }

    pub fn template(&mut self, name: &str, reading: &mut Reading) -> Result<Option<Rc<LoadedTemplate>>, MapFileError> {
        let path = beside(&map_path(reading), name);
        if let Some(known) = self.templates.get(&path) {
            return Ok(known.clone());
        }
        let loaded = match read_external(&path, "template", tmj::template, tmx::template, reading)? {
            Some(template) => Some(Rc::new(LoadedTemplate {
                tilesets: self.tilesets_of(&path, template.tilesets, reading)?,
                object: template.object,
            })),
            None => None,
        };
        self.templates.insert(path, loaded.clone());
        Ok(loaded)
    }
}

fn map_path(reading: &Reading) -> PathBuf {
    reading.files.first().map(|map| map.path.clone()).unwrap_or_default()
}

/// A name is relative to the file that holds it, and Windows tools may write it with backslashes.
fn beside(owner: &Path, name: &str) -> PathBuf {
    owner.parent().unwrap_or(Path::new("")).join(name.replace('\\', "/"))
}

type Parser<T> = fn(Text) -> Result<T, MapFileError>;

/// A missing file is a warning. A damaged one is an error, since it may be half saved.
pub(super) fn read_external<T>(
    path: &Path,
    what: &str,
    json: Parser<T>,
    xml: Parser<T>,
    reading: &mut Reading,
) -> Result<Option<T>, MapFileError> {
    let bytes = if reading.files.is_empty() {
        Err(MapFileError::new(MapFileErrorKind::InvalidPath, "a map that is read from memory opens no files"))
    } else {
        reading.load(path)
    };
    let parsed = bytes.and_then(|bytes| {
        let decoded = text::decode(&bytes, &format!("{what} \"{}\"", path.display()), reading)?;
        let text = Text(&decoded);
        if text.is_json() { json(text) } else { xml(text) }
    });
    match parsed {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == MapFileErrorKind::InvalidPath => {
            reading.warn(format_args!(
                "the {what} \"{}\" is missing, so its properties do not apply: {}",
                path.display(),
                error.cause()
            ));
            Ok(None)
        }
        Err(error) => Err(error.in_file(path)),
    }
}
