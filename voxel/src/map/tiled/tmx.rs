//! Reads Tiled's XML maps, tilesets and templates.

use std::borrow::Cow;

use super::document::*;
use super::text::Text;
use super::xml::{Element, Xml};
use crate::map::error::MapFileError;
use crate::map::limits::{Limit, MapLimits};

pub(super) fn map<'a>(text: Text<'a>, limits: &MapLimits) -> Result<Document<'a>, MapFileError> {
    Xml::read(text, "map", |xml, root| {
        let mut document = Document { projection: read_projection(root)?, tilesets: Vec::new(), layers: Vec::new() };
        let infinite = root.flag("infinite")?.unwrap_or(false);
        let mut groups: Vec<usize> = Vec::new();
        loop {
            let Some(element) = xml.child()? else {
                if groups.pop().is_none() {
                    return Ok(document);
                }
                continue;
            };
            let group = groups.last().copied();
            match (element.name(), group) {
                ("tileset", _) => document.tilesets.push(read_tileset_entry(xml, &element)?),
                ("properties", Some(group)) => document.layers[group].properties = read_properties(xml, true)?,
                ("group", _) => {
                    groups.push(document.layers.len());
                    limits.check(Limit::Nesting, groups.len() as u64).map_err(|error| element.blame(error))?;
                    document.layers.push(start_layer(&element, group)?);
                }
                ("layer" | "objectgroup", _) => {
                    let mut layer = start_layer(&element, group)?;
                    fill_layer(xml, &element, root, infinite, &mut layer)
                        .map_err(|error| error.in_layer(&layer.name))?;
                    document.layers.push(layer);
                }
                _ => xml.skip()?,
            }
        }
    })
}

pub(super) fn tileset(text: Text) -> Result<Tileset, MapFileError> {
    Xml::read(text, "tileset", read_tileset)
}

pub(super) fn template(text: Text) -> Result<Template, MapFileError> {
    Xml::read(text, "template", |xml, root| {
        let (mut tilesets, mut object) = (Vec::new(), None);
        while let Some(element) = xml.child()? {
            match element.name() {
                "tileset" => tilesets.push(read_tileset_entry(xml, &element)?),
                "object" => object = Some(read_object(xml, &element)?),
                _ => xml.skip()?,
            }
        }
        let object = object.ok_or_else(|| root.blame(MapFileError::damaged("the template has no object")))?;
        Ok(Template { tilesets, object })
    })
}

fn read_projection(map: &Element) -> Result<Projection, MapFileError> {
    Ok(Projection {
        orientation: Orientation::parse(map.string("orientation")?.as_deref()).map_err(|error| map.blame(error))?,
        tile_size: [map.required::<u32>("tilewidth")?.into(), map.required::<u32>("tileheight")?.into()],
        hex_side: map.number("hexsidelength")?.unwrap_or(0.0),
        staggers_columns: map.string("staggeraxis")?.as_deref() == Some("x"),
        staggers_even: map.string("staggerindex")?.as_deref() == Some("even"),
    })
}

fn start_layer<'a>(element: &Element, group: Option<usize>) -> Result<Layer<'a>, MapFileError> {
    let name = element.string("name")?.unwrap_or_default();
    let hidden = element.flag("visible").map_err(|error| error.in_layer(&name))? == Some(false);
    Ok(Layer { name, class: element.string("class")?, offset: element.offset, group, hidden, ..Layer::default() })
}

fn fill_layer<'a>(
    xml: &mut Xml<'a>,
    element: &Element,
    map: &Element,
    infinite: bool,
    layer: &mut Layer<'a>,
) -> Result<(), MapFileError> {
    while let Some(child) = xml.child()? {
        match child.name() {
            "properties" => layer.properties = read_properties(xml, true)?,
            "object" => layer.objects.push(read_object(xml, &child)?),
            "data" => {
                let before = layer.grids.len();
                let cells = read_cells(xml, &child, Some(&mut layer.grids))?;
                if let Some(cells) = cells.filter(|_| layer.grids.len() == before) {
                    let side = |name| element.integer(name)?.map_or_else(|| map.required(name), Ok);
                    layer.grids.push(Grid {
                        offset: child.offset,
                        corner: [0; 2],
                        size: [side("width")?, side("height")?],
                        cells,
                    });
                }
            }
            _ => xml.skip()?,
        }
    }
    if element.name() == "layer" && layer.grids.is_empty() && !infinite {
        return Err(element.blame(MapFileError::damaged("the layer has no tile data")));
    }
    Ok(())
}

/// Reads the inside of `<data>`, whose `<chunk>` elements go to `pieces`, or of one such chunk.
/// Gives `None` if it has no cells of its own.
fn read_cells<'a>(
    xml: &mut Xml<'a>,
    data: &Element,
    mut pieces: Option<&mut Vec<Grid<'a>>>,
) -> Result<Option<Cells<'a>>, MapFileError> {
    let (mut content, mut listed) = (Cow::Borrowed(""), Vec::new());
    while let Some(child) = xml.content(&mut content)? {
        match (child.name(), &mut pieces) {
            ("chunk", Some(pieces)) => pieces.push(Grid {
                offset: child.offset,
                corner: [child.required("x")?, child.required("y")?],
                size: [child.required("width")?, child.required("height")?],
                cells: read_cells(xml, data, None)?.unwrap_or(Cells::Listed(Vec::new())),
            }),
            ("tile", _) => {
                listed.push(child.parsed("gid", parse_tile_id)?.unwrap_or(0));
                xml.skip()?;
            }
            _ => xml.skip()?,
        }
    }
    if content.trim_start().is_empty() {
        return Ok((!listed.is_empty()).then_some(Cells::Listed(listed)));
    }
    let cells = match data.string("encoding")?.as_deref() {
        Some("csv") => Ok(Cells::Csv(content)),
        Some("base64") => Compression::parse(data.string("compression")?.as_deref())
            .map(|compression| Cells::Base64(content, compression)),
        Some(other) => Err(MapFileError::unsupported(format!("the encoding \"{other}\" is not supported"))),
        None => Err(MapFileError::damaged("the tile data is text and has no `encoding`")),
    };
    cells.map(Some).map_err(|error| data.blame(error))
}

fn read_tileset_entry<'a>(xml: &mut Xml<'a>, element: &Element<'a>) -> Result<TilesetEntry, MapFileError> {
    let embedded = read_tileset(xml, element)?;
    let source = element.string("source")?.map_or(TilesetSource::Embedded(embedded), TilesetSource::File);
    Ok(TilesetEntry { first_id: element.required("firstgid")?, source })
}

fn read_tileset<'a>(xml: &mut Xml<'a>, element: &Element<'a>) -> Result<Tileset, MapFileError> {
    let mut tileset = Tileset { object_alignment: element.string("objectalignment")?, ..Tileset::default() };
    while let Some(child) = xml.child()? {
        if child.name() == "tile" {
            let class = child.string("class")?.or(child.string("type")?);
            tileset.tiles.insert(child.required("id")?, Tile { class, properties: read_own_properties(xml)? });
        } else {
            xml.skip()?;
        }
    }
    Ok(tileset)
}

fn read_object(xml: &mut Xml, element: &Element) -> Result<Object, MapFileError> {
    let (mut properties, mut middle) = (Properties::default(), None);
    while let Some(child) = xml.child()? {
        match child.name() {
            "properties" => properties = read_properties(xml, true)?,
            "polygon" | "polyline" => {
                middle = child.parsed("points", parse_points)?.and_then(|points| middle_of(&points));
                xml.skip()?;
            }
            _ => xml.skip()?,
        }
    }
    Ok(Object {
        offset: element.offset,
        class: element.string("class")?,
        type_name: element.string("type")?,
        template: element.string("template")?,
        tile: element.parsed("gid", parse_tile_id)?,
        position: [element.number("x")?.unwrap_or(0.0), element.number("y")?.unwrap_or(0.0)],
        size: [element.number("width")?, element.number("height")?],
        degrees: element.number("rotation")?,
        middle,
        properties,
    })
}

fn parse_points(text: &str) -> Result<Vec<glam::DVec2>, MapFileError> {
    let point = |pair: &str| {
        let (x, y) = pair.split_once(',').unwrap_or((pair, ""));
        Ok(glam::DVec2::new(parse_number("points", x)?, parse_number("points", y)?))
    };
    text.split_whitespace().map(point).collect()
}

/// Reads the open element to its end for its `<properties>` alone.
fn read_own_properties(xml: &mut Xml) -> Result<Properties, MapFileError> {
    let mut properties = Properties::default();
    while let Some(child) = xml.child()? {
        match child.name() {
            "properties" => properties = read_properties(xml, true)?,
            _ => xml.skip()?,
        }
    }
    Ok(properties)
}

/// Members of members mean nothing here and are skipped, which bounds the recursion.
fn read_properties(xml: &mut Xml, with_members: bool) -> Result<Properties, MapFileError> {
    let mut properties = Vec::new();
    while let Some(element) = xml.child()? {
        let (mut content, mut members) = (Cow::Borrowed(""), Properties::default());
        while let Some(child) = xml.content(&mut content)? {
            match child.name() {
                "properties" if with_members => members = read_properties(xml, false)?,
                _ => xml.skip()?,
            }
        }
        let value = match element.string("type")?.as_deref() {
            Some("class") => Value::Class { type_name: element.string("propertytype")?.unwrap_or_default(), members },
            _ => Value::Plain(element.string("value")?.unwrap_or_else(|| content.into_owned())),
        };
        properties.push(Property { name: element.string("name")?.unwrap_or_default(), value });
    }
    Ok(Properties(properties))
}
