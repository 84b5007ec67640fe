//! Tiled maps: XML or JSON is read into one document, which gives the voxels and the spawns.

mod cells;
mod classes;
mod document;
mod layers;
mod library;
mod projection;
mod spawns;
mod text;
mod tmj;
mod tmx;
mod xml;

use self::classes::Classes;
use self::document::Orientation;
use self::library::Library;
use self::text::Text;
use super::data::Contents;
use super::error::MapFileError;
use super::read::Reading;

pub(super) fn read(bytes: &[u8], reading: &mut Reading) -> Result<Contents, MapFileError> {
    let decoded = text::decode(bytes, "map", reading)?;
    let text = Text(&decoded);
    let mut document = if text.is_json() { tmj::map(text, reading.limits)? } else { tmx::map(text, reading.limits)? };
    if let Orientation::Staggered | Orientation::Hexagonal = document.projection.orientation {
        reading.warn("the map is hexagonal or staggered: its cells are laid out as squares, by column and row");
        if document.projection.has_odd_sizes() && reading.corrects() {
            document.projection.round_sizes();
        }
    }

    let mut library = Library::default();
    let tilesets = library.tilesets(std::mem::take(&mut document.tilesets), reading)?;
    let classes = Classes::load(&document, &tilesets, reading)?;
    let chunks = layers::build(&document, text, (&tilesets, &classes), reading)?;
    let spawns = spawns::place(&document, text, (&tilesets, &classes), &chunks, &mut library, reading)?;
    Ok(Contents { chunks, spawns, ..Contents::default() })
}
