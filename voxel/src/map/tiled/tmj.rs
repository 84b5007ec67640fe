//! Reads Tiled's JSON maps, tilesets and templates, in today's form and that before Tiled 1.2.
//!
//! Layers and objects are first taken as raw text. That gives each its line, leaves tile arrays
//! undecoded, and lets groups nest without recursion.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::document::*;
use super::text::Text;
use crate::map::error::MapFileError;
use crate::map::limits::{Limit, MapLimits};

#[derive(Deserialize)]
struct JsonMap<'a> {
    orientation: Option<String>,
    tilewidth: Option<f64>,
    tileheight: Option<f64>,
    hexsidelength: Option<f64>,
    staggeraxis: Option<String>,
    staggerindex: Option<String>,
    infinite: Option<Json>,
    #[serde(borrow)]
    layers: Option<Vec<&'a RawValue>>,
    #[serde(borrow)]
    tilesets: Option<Vec<&'a RawValue>>,
}

/// A layer, or one chunk of an infinite layer.
#[derive(Deserialize)]
struct JsonLayer<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    name: Option<Json>,
    class: Option<Json>,
    visible: Option<Json>,
    properties: Option<Json>,
    compression: Option<String>,
    x: Option<Json>,
    y: Option<Json>,
    width: Option<Json>,
    height: Option<Json>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    #[serde(borrow)]
    chunks: Option<Vec<&'a RawValue>>,
    #[serde(borrow)]
    objects: Option<Vec<&'a RawValue>>,
    #[serde(borrow)]
    layers: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct JsonTileset {
    #[serde(rename = "type")]
    kind: Option<String>,
    firstgid: Option<Json>,
    source: Option<String>,
    objectalignment: Option<String>,
    tiles: Option<Json>,
    tileproperties: Option<BTreeMap<u32, Json>>,
}

#[derive(Deserialize)]
struct JsonObject {
    class: Option<String>,
    #[serde(rename = "type")]
    type_name: Option<String>,
    template: Option<String>,
    gid: Option<Json>,
    x: Option<f64>,
    y: Option<f64>,
    width: Option<f64>,
    height: Option<f64>,
    rotation: Option<f64>,
    #[serde(alias = "polyline")]
    polygon: Option<Vec<JsonPoint>>,
    properties: Option<Json>,
}

#[derive(Deserialize)]
struct JsonPoint {
    x: f64,
    y: f64,
}

#[derive(Deserialize)]
struct JsonTemplate<'a> {
    #[serde(borrow)]
    tileset: Option<&'a RawValue>,
    #[serde(borrow)]
    object: &'a RawValue,
}

pub(super) fn map<'a>(text: Text<'a>, limits: &MapLimits) -> Result<Document<'a>, MapFileError> {
    let map: JsonMap = parse(text, text.0)?;
    let (Some(top), Some(width), Some(height)) = (map.layers, map.tilewidth, map.tileheight) else {
        return Err(MapFileError::unsupported("it is not a Tiled map: it lacks `layers`, `tilewidth` or `tileheight`")
            .at_line(1));
    };
    let projection = Projection {
        orientation: Orientation::parse(map.orientation.as_deref()).map_err(|error| error.at_line(1))?,
        tile_size: [width, height],
        hex_side: map.hexsidelength.unwrap_or(0.0),
        staggers_columns: map.staggeraxis.as_deref() == Some("x"),
        staggers_even: map.staggerindex.as_deref() == Some("even"),
    };
    let infinite = flag("infinite", map.infinite.as_ref()).map_err(|error| error.at_line(1))? == Some(true);
    let tilesets =
        map.tilesets.into_iter().flatten().map(|raw| read_tileset_entry(text, raw)).collect::<Result<_, _>>()?;

    let mut layers = Vec::new();
    let mut open = vec![(None, top.into_iter())];
    while let Some((group, members)) = open.last_mut() {
        let Some(raw) = members.next() else {
            open.pop();
            continue;
        };
        let mut json: JsonLayer = parse(text, raw.get())?;
        let name = json.name.as_ref().map(plain).unwrap_or_default().into_owned();
        let mut layer = Layer { name, offset: text.offset_of(raw.get()), group: *group, ..Layer::default() };
        fill_layer(text, &json, infinite, &mut layer).map_err(|error| layer.blame(error, text, layer.offset))?;
        if let Some(members) = json.layers.take() {
            limits.check(Limit::Nesting, open.len() as u64).map_err(|error| layer.blame(error, text, layer.offset))?;
            open.push((Some(layers.len()), members.into_iter()));
        }
        layers.push(layer);
    }
    Ok(Document { projection, tilesets, layers })
}

pub(super) fn tileset(text: Text) -> Result<Tileset, MapFileError> {
    let json: JsonTileset = parse(text, text.0)?;
    match json.kind.as_deref() {
        None | Some("tileset") => read_tileset(json),
        Some(other) => Err(MapFileError::unsupported(format!("it is not a Tiled tileset: its type is \"{other}\""))),
    }
}

pub(super) fn template(text: Text) -> Result<Template, MapFileError> {
    let json: JsonTemplate = parse(text, text.0)?;
    let tilesets = json.tileset.into_iter().map(|raw| read_tileset_entry(text, raw)).collect::<Result<_, _>>()?;
    Ok(Template { tilesets, object: read_object(text, json.object)? })
}

/// The classes of a project.
pub(super) fn classes(text: Text) -> Result<BTreeMap<String, Class>, MapFileError> {
    let project: Json = parse(text, text.0)?;
    let classes = project["propertyTypes"].as_array().into_iter().flatten().filter(|kind| kind["type"] == "class");
    let read = |class: &Json| {
        let uses = class["useAs"].as_array().map(|uses| uses.iter().map(|name| plain(name).into_owned()).collect());
        (plain(&class["name"]).into_owned(), Class { uses, defaults: read_properties(class.get("members")) })
    };
    Ok(classes.map(read).collect())
}

/// Parses `part`, a slice of the text, and reports errors by their line in the whole.
fn parse<'a, T: Deserialize<'a>>(text: Text, part: &'a str) -> Result<T, MapFileError> {
    serde_json::from_str(part).map_err(|error| {
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
        let state = if error.is_eof() { "cut short" } else { "damaged" };
        let line = text.line_at(text.offset_of(part)) + (error.line() as u64).saturating_sub(1);
        MapFileError::damaged(format!("the JSON is {state}: {cause}")).at_line(line)
    })
}

fn fill_layer<'a>(
    text: Text<'a>,
    json: &JsonLayer<'a>,
    infinite: bool,
    layer: &mut Layer<'a>,
) -> Result<(), MapFileError> {
    layer.hidden = flag("visible", json.visible.as_ref())? == Some(false);
    layer.class = json.class.as_ref().and_then(Json::as_str).filter(|class| !class.is_empty()).map(str::to_owned);
    layer.properties = read_properties(json.properties.as_ref());
    layer.objects = json.objects.iter().flatten().map(|raw| read_object(text, raw)).collect::<Result<_, _>>()?;

    let compression = Compression::parse(json.compression.as_deref())?;
    let read_grid = |json: &JsonLayer<'a>, corner| {
        let data = json.data.ok_or_else(|| MapFileError::damaged("the layer has no tile data"))?.get();
        let cells = match data.strip_prefix('[').and_then(|list| list.strip_suffix(']')) {
            Some(list) => Cells::Csv(Cow::Borrowed(list)),
            None => Cells::Base64(Cow::Owned(parse(text, data)?), compression),
        };
        let size = [integer("width", json.width.as_ref())?, integer("height", json.height.as_ref())?];
        Ok::<_, MapFileError>(Grid { offset: text.offset_of(data), corner, size, cells })
    };
    if let Some(chunks) = &json.chunks {
        for raw in chunks {
            let chunk: JsonLayer = parse(text, raw.get())?;
            layer.grids.push(read_grid(&chunk, [integer("x", chunk.x.as_ref())?, integer("y", chunk.y.as_ref())?])?);
        }
    } else if json.data.is_some() || (json.kind.as_deref() == Some("tilelayer") && !infinite) {
        layer.grids.push(read_grid(json, [0; 2])?);
    }
    Ok(())
}

fn read_tileset_entry(text: Text, raw: &RawValue) -> Result<TilesetEntry, MapFileError> {
    let mut json: JsonTileset = parse(text, raw.get())?;
    let blame = |error: MapFileError| error.at_line(text.line_at(text.offset_of(raw.get())));
    let first_id = integer("firstgid", json.firstgid.as_ref()).map_err(blame)?;
    let source = match json.source.take() {
        Some(path) => TilesetSource::File(path),
        None => TilesetSource::Embedded(read_tileset(json).map_err(blame)?),
    };
    Ok(TilesetEntry { first_id, source })
}

fn read_tileset(json: JsonTileset) -> Result<Tileset, MapFileError> {
    let read_tile = |tile: &Json| Tile {
        class: ["class", "type"]
            .iter()
            .filter_map(|key| tile[key].as_str())
            .find(|class| !class.is_empty())
            .map(str::to_owned),
        properties: read_properties(tile.get("properties")),
    };
    let mut tiles = BTreeMap::new();
    for tile in json.tiles.iter().filter_map(Json::as_array).flatten() {
        tiles.insert(integer("id", tile.get("id"))?, read_tile(tile));
    }
    for (id, tile) in json.tiles.iter().filter_map(Json::as_object).flatten() {
        tiles.insert(parse_integer("id", id)?, read_tile(tile));
    }
    for (id, properties) in json.tileproperties.into_iter().flatten() {
        tiles.entry(id).or_default().properties = read_properties(Some(&properties));
    }
    Ok(Tileset { object_alignment: json.objectalignment, tiles })
}

fn read_object(text: Text, raw: &RawValue) -> Result<Object, MapFileError> {
    let json: JsonObject = parse(text, raw.get())?;
    let offset = text.offset_of(raw.get());
    let filled = |text: Option<String>| text.filter(|text| !text.is_empty());
    Ok(Object {
        offset,
        class: filled(json.class),
        type_name: filled(json.type_name),
        template: filled(json.template),
        tile: json
            .gid
            .map(|id| parse_tile_id(&plain(&id)))
            .transpose()
            .map_err(|error| error.at_line(text.line_at(offset)))?,
        position: [json.x.unwrap_or(0.0), json.y.unwrap_or(0.0)],
        size: [json.width, json.height],
        middle: middle_of(&Vec::from_iter(
            json.polygon.iter().flatten().map(|point| glam::DVec2::new(point.x, point.y)),
        )),
        degrees: json.rotation,
        properties: read_properties(json.properties.as_ref()),
    })
}

/// A list of typed properties, or a table of plain ones: the old form, and that of a class's members.
fn read_properties(json: Option<&Json>) -> Properties {
    let listed = json.and_then(Json::as_array).into_iter().flatten().map(|property| Property {
        name: plain(&property["name"]).into_owned(),
        value: match property["type"].as_str() {
            Some("class") => Value::Class {
                type_name: plain(property.get("propertyType").unwrap_or(&property["propertytype"])).into_owned(),
                members: read_properties(property.get("value")),
            },
            _ => Value::Plain(plain(&property["value"]).into_owned()),
        },
    });
    let tabled = json.and_then(Json::as_object).into_iter().flatten();
    let tabled =
        tabled.map(|(name, value)| Property { name: name.clone(), value: Value::Plain(plain(value).into_owned()) });
    Properties(listed.chain(tabled).collect())
}

fn plain(json: &Json) -> Cow<'_, str> {
    json.as_str().map_or_else(|| Cow::Owned(json.to_string()), Cow::Borrowed)
}

fn flag(name: &str, json: Option<&Json>) -> Result<Option<bool>, MapFileError> {
    json.map(|json| parse_flag(name, &plain(json))).transpose()
}

fn integer<T: TryFrom<i64>>(name: &str, json: Option<&Json>) -> Result<T, MapFileError> {
    parse_integer(name, &plain(json.ok_or_else(|| MapFileError::damaged(format!("`{name}` is missing")))?))
}
