//! What a Tiled file says, in one form for XML and JSON, and only the parts that are used.

use std::borrow::Cow;
use std::collections::BTreeMap;

use glam::DVec2;

use super::text::Text;
use crate::map::error::MapFileError;

/// The bits of a global tile id that are not flips or rotations.
pub(super) const TILE_BITS: u32 = 0x0fff_ffff;

pub(super) struct Document<'a> {
    pub projection: Projection,
    pub tilesets: Vec<TilesetEntry>,
    /// In the file's order, so a group comes before its members.
    pub layers: Vec<Layer<'a>>,
}

/// How cells are laid out in pixels.
pub(super) struct Projection {
    pub orientation: Orientation,
    pub tile_size: [f64; 2],
    pub hex_side: f64,
    pub staggers_columns: bool,
    pub staggers_even: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Orientation {
    Orthogonal,
    Isometric,
    Staggered,
    Hexagonal,
}

impl Orientation {
    pub fn parse(name: Option<&str>) -> Result<Self, MapFileError> {
        match name {
            // An oblique map is skewed only when it is drawn.
            None | Some("orthogonal" | "oblique") => Ok(Self::Orthogonal),
            Some("isometric") => Ok(Self::Isometric),
            Some("staggered") => Ok(Self::Staggered),
            Some("hexagonal") => Ok(Self::Hexagonal),
            Some(other) => Err(MapFileError::unsupported(format!("the orientation \"{other}\" is not supported"))),
        }
    }
}

pub(super) struct TilesetEntry {
    pub first_id: u32,
    pub source: TilesetSource,
}

pub(super) enum TilesetSource {
    Embedded(Tileset),
    File(String),
}

#[derive(Default)]
pub(super) struct Tileset {
    pub object_alignment: Option<String>,
    pub tiles: BTreeMap<u32, Tile>,
}

#[derive(Default)]
pub(super) struct Tile {
    pub class: Option<String>,
    pub properties: Properties,
}

/// A class of a project.
pub(super) struct Class {
    /// The kinds of thing that may have it, if the project says.
    pub uses: Option<Vec<String>>,
    pub defaults: Properties,
}

pub(super) struct Template {
    pub tilesets: Vec<TilesetEntry>,
    pub object: Object,
}

#[derive(Default)]
pub(super) struct Layer<'a> {
    pub name: String,
    pub class: Option<String>,
    pub offset: usize,
    pub group: Option<usize>,
    pub hidden: bool,
    pub properties: Properties,
    pub grids: Vec<Grid<'a>>,
    pub objects: Vec<Object>,
}

impl Layer<'_> {
    /// Places an error at `offset` in this layer.
    pub fn blame(&self, error: MapFileError, text: Text, offset: usize) -> MapFileError {
        error.at_line(text.line_at(offset)).in_layer(&self.name)
    }
}

/// A rectangle of cells: a finite layer, or one piece of an infinite one.
pub(super) struct Grid<'a> {
    pub offset: usize,
    pub corner: [i32; 2],
    pub size: [u32; 2],
    pub cells: Cells<'a>,
}

/// Cells as the file holds them. They are decoded as they are used, a few at a time.
pub(super) enum Cells<'a> {
    Listed(Vec<u32>),
    Csv(Cow<'a, str>),
    Base64(Cow<'a, str>, Option<Compression>),
}

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Zlib,
    Gzip,
    Zstd,
}

impl Compression {
    pub fn parse(name: Option<&str>) -> Result<Option<Self>, MapFileError> {
        match name {
            None | Some("" | "none") => Ok(None),
            Some("zlib") => Ok(Some(Self::Zlib)),
            Some("gzip") => Ok(Some(Self::Gzip)),
            Some("zstd") => Ok(Some(Self::Zstd)),
            Some(other) => Err(MapFileError::unsupported(format!("the compression \"{other}\" is not supported"))),
        }
    }
}

/// What is `None` here comes from the object's template or tile.
pub(super) struct Object {
    pub offset: usize,
    pub class: Option<String>,
    /// Tiled writes the class as `class` or as `type`, depending on its version.
    pub type_name: Option<String>,
    pub template: Option<String>,
    pub tile: Option<u32>,
    pub position: [f64; 2],
    pub size: [Option<f64>; 2],
    /// For a polygon or a polyline, the middle of the box round its points.
    pub middle: Option<DVec2>,
    pub degrees: Option<f64>,
    pub properties: Properties,
}

#[derive(Default)]
pub(super) struct Properties(pub Vec<Property>);

pub(super) struct Property {
    pub name: String,
    pub value: Value,
}

pub(super) enum Value {
    /// A string, number or boolean as text: files differ in which of them they use for what.
    Plain(String),
    Class {
        type_name: String,
        members: Properties,
    },
}

impl Properties {
    pub fn plain(&self, name: &str) -> Option<&str> {
        self.0.iter().rev().find_map(|property| match &property.value {
            Value::Plain(text) if property.name == name => Some(text.as_str()),
            _ => None,
        })
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>, MapFileError> {
        self.plain(name).map(|text| parse_flag(name, text)).transpose()
    }

    pub fn integer(&self, name: &str) -> Result<Option<i32>, MapFileError> {
        self.plain(name).map(|text| parse_integer(name, text)).transpose()
    }
}

pub(super) fn middle_of(points: &[DVec2]) -> Option<DVec2> {
    Some(points.iter().copied().reduce(DVec2::min)?.midpoint(points.iter().copied().reduce(DVec2::max)?))
}

pub(super) fn parse_flag(name: &str, text: &str) -> Result<bool, MapFileError> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(MapFileError::damaged(format!("`{name}` must be true or false, and is \"{text}\""))),
    }
}

pub(super) fn parse_number(name: &str, text: &str) -> Result<f64, MapFileError> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| MapFileError::damaged(format!("`{name}` must be a number, and is \"{text}\"")))
}

/// Takes `3.0` for 3, as scripts and float-typed properties write it.
pub(super) fn parse_integer<T: TryFrom<i64>>(name: &str, text: &str) -> Result<T, MapFileError> {
    let whole = parse_number(name, text).ok().filter(|number| number.fract() == 0.0);
    let whole =
        whole.ok_or_else(|| MapFileError::damaged(format!("`{name}` must be an integer, and is \"{text}\"")))?;
    T::try_from(whole as i64).map_err(|_| MapFileError::damaged(format!("`{name}` is out of range: {text}")))
}

/// Exporters that lack unsigned integers write a flipped tile as a negative number.
pub(super) fn parse_tile_id(text: &str) -> Result<u32, MapFileError> {
    let id = parse_integer::<u32>("gid", text).or_else(|_| parse_integer("gid", text).map(i32::cast_unsigned));
    id.map_err(|_| MapFileError::damaged(format!("\"{text}\" is not a tile id")))
}
