//! Splits a `.vox` file into its models, scene nodes, layers and palette, and checks each alone.
//!
//! The format calls its records chunks. Messages use that word; the code keeps it for voxels.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::cursor::Cursor;
use super::transform::Transform;
use crate::map::error::MapFileError;
use crate::map::read::Reading;

#[derive(Default)]
pub(super) struct Records<'a> {
    pub models: Vec<Model<'a>>,
    pub nodes: BTreeMap<i32, Node>,
    pub hidden_layers: BTreeSet<i32>,
    pub colors: Option<&'a [[u8; 4]]>,
    /// The colour index in each slot of the editor's palette.
    pub index_map: Option<&'a [u8]>,
}

pub(super) struct Model<'a> {
    pub offset: usize,
    pub size: [usize; 3],
    /// x, y, z and colour index. Index 0 is air.
    pub voxels: &'a [[u8; 4]],
    pub solids: u64,
    /// The highest coordinate in use on each axis.
    pub highest: [u8; 3],
}

pub(super) struct Node {
    pub offset: usize,
    pub name: Option<Arc<str>>,
    pub hidden: bool,
    pub layer: Option<i32>,
    pub transform: Transform,
    pub children: Vec<i32>,
    pub model: Option<usize>,
}

/// A `SIZE` record that waits for its voxels.
struct OpenModel {
    offset: usize,
    size: [usize; 3],
    /// The first unknown record since, which may hold the voxels in another encoding.
    followed_by: Option<[u8; 4]>,
}

impl<'a> Records<'a> {
    pub fn parse(bytes: &'a [u8], reading: &mut Reading) -> Result<Self, MapFileError> {
        let mut file = Cursor::new(bytes);
        let declared_end = read_header(&mut file)?;
        let mut records = Self::default();
        let mut open = None;
        // Some exporters understate the length of MAIN, so whatever looks like a record is read.
        while file.offset() < declared_end
            || file.rest().first_chunk::<4>().is_some_and(|id| id.iter().all(u8::is_ascii_alphanumeric))
        {
            let offset = file.offset();
            records.read_record(&mut file, &mut open).map_err(|error| error.at_byte(offset))?;
        }
        if let Some(model) = open {
            return Err(model.without_voxels());
        }
        if records.models.is_empty() && records.nodes.is_empty() {
            return Err(MapFileError::damaged("the file holds no model").at_byte(file.offset()));
        }
        if !file.rest().is_empty() {
            reading.warn(format_args!("{} bytes after the last chunk are ignored", file.rest().len()));
        }
        Ok(records)
    }

    fn read_record(&mut self, file: &mut Cursor<'a>, open: &mut Option<OpenModel>) -> Result<(), MapFileError> {
        let offset = file.offset();
        let id = file.word("a chunk's header")?;
        if !id.iter().all(|byte| (b' '..=b'~').contains(byte)) {
            return Err(MapFileError::damaged(format!("\"{}\" is not the name of a chunk", id.escape_ascii())));
        }
        let (length, children) = (file.count("a chunk's length")?, file.count("a chunk's length")?);
        let mut body = file.split(length, "a chunk")?;
        file.take(children, "a chunk's children")?;
        match &id {
            b"SIZE" => {
                let size =
                    [body.count("a model's size")?, body.count("a model's size")?, body.count("a model's size")?];
                if let Some(earlier) = open.replace(OpenModel { offset, size, followed_by: None }) {
                    return Err(earlier.without_voxels());
                }
            }
            b"XYZI" => {
                let model =
                    open.take().ok_or_else(|| MapFileError::damaged("an XYZI chunk has no SIZE chunk before it"))?;
                self.models.push(model.fill(body)?);
            }
            b"TDCZ" => {
                return Err(MapFileError::unsupported(
                    "the voxels are in Teardown's TDCZ encoding, which is not supported",
                ));
            }
            // The 256th colour belongs to no index, and some exporters leave it out.
            b"RGBA" => self.colors = Some(body.take(255 * 4, "the palette")?.as_chunks().0),
            b"IMAP" => self.index_map = Some(body.rest()),
            b"LAYR" => {
                let layer = body.int("a layer's id")?;
                if read_attributes(&mut body)?.1 {
                    self.hidden_layers.insert(layer);
                }
            }
            b"nTRN" | b"nGRP" | b"nSHP" => {
                let node_id = body.int("a node's id")?;
                if self.nodes.insert(node_id, read_node(&id, offset, body)?).is_some() {
                    return Err(MapFileError::damaged(format!("two nodes have the id {node_id}")));
                }
            }
            _ => {
                if let Some(model) = open {
                    model.followed_by.get_or_insert(id);
                }
            }
        }
        Ok(())
    }
}

/// Leaves the cursor at the first record inside `MAIN`, and gives where `MAIN` says it ends.
fn read_header(file: &mut Cursor) -> Result<usize, MapFileError> {
    file.word("the header")?;
    let version = file.int("the header")?;
    if version != 150 && version != 200 {
        return Err(
            MapFileError::unsupported(format!("version {version} is not supported, only 150 and 200")).at_byte(4)
        );
    }
    if file.word("the MAIN chunk")? != *b"MAIN" {
        return Err(MapFileError::damaged("the first chunk is not MAIN").at_byte(8));
    }
    let (length, children) = (file.count("the length of MAIN")?, file.count("the length of MAIN")?);
    file.take(length, "the MAIN chunk")?;
    let (end, declared_end) = (file.offset() + file.rest().len(), file.offset().saturating_add(children));
    if declared_end > end {
        return Err(
            MapFileError::damaged(format!("the file is cut short: it declares {declared_end} bytes")).at_byte(end)
        );
    }
    Ok(declared_end)
}

impl OpenModel {
    fn fill<'a>(self, mut body: Cursor<'a>) -> Result<Model<'a>, MapFileError> {
        let first = body.offset() + 4;
        let voxels = body.words("the voxel list")?;
        if body.rest().len() >= 4 {
            let cause =
                format!("the voxel list counts {} voxels and holds {} more", voxels.len(), body.rest().len() / 4);
            return Err(MapFileError::damaged(cause));
        }
        let (highest, solids) = survey(voxels);
        let outside = |cell: &[u8]| (0..3).any(|axis| usize::from(cell[axis]) >= self.size[axis]);
        if outside(&highest)
            && let Some(index) = voxels.iter().position(|voxel| outside(voxel))
        {
            let cause =
                format!("the voxel at {:?} lies outside its model of size {:?}", &voxels[index][..3], self.size);
            return Err(MapFileError::damaged(cause).at_byte(first + 4 * index));
        }
        Ok(Model { offset: self.offset, size: self.size, voxels, solids, highest })
    }

    fn without_voxels(self) -> MapFileError {
        match self.followed_by {
            Some(id) => MapFileError::unsupported(format!(
                "a model has no XYZI chunk, and {} is not a supported encoding of voxels",
                id.escape_ascii()
            )),
            None => MapFileError::damaged("a SIZE chunk has no XYZI chunk after it"),
        }
        .at_byte(self.offset)
    }
}

/// The highest coordinates, and the number of voxels that are not air.
fn survey(voxels: &[[u8; 4]]) -> ([u8; 3], u64) {
    // Sixteen bytes at a time is the shape that compiles to vector instructions.
    let (blocks, tail) = voxels.as_flattened().as_chunks::<16>();
    let mut lanes = [0u8; 16];
    lanes[..tail.len()].copy_from_slice(tail);
    for block in blocks {
        lanes = std::array::from_fn(|lane| lanes[lane].max(block[lane]));
    }
    let highest = std::array::from_fn(|axis| lanes[axis..].iter().step_by(4).fold(0, |a, &b| a.max(b)));
    let solids: u32 = voxels.iter().map(|&voxel| u32::from(u32::from_le_bytes(voxel) >> 24 != 0)).sum();
    (highest, solids.into())
}

fn read_node(kind: &[u8; 4], offset: usize, mut body: Cursor) -> Result<Node, MapFileError> {
    let (name, hidden) = read_attributes(&mut body)?;
    let name = name.map(|name| String::from_utf8_lossy(name).into());
    let mut node =
        Node { offset, name, hidden, layer: None, transform: Transform::IDENTITY, children: Vec::new(), model: None };
    match kind {
        b"nTRN" => {
            node.children.push(body.int("a node's child")?);
            body.int("a reserved field")?;
            node.layer = Some(body.int("a node's layer")?);
            let first = first_frame(&mut body, |body| {
                let [frame, rotation, translation] = body.dictionary(["_f", "_r", "_t"])?;
                Ok((frame, read_transform(rotation, translation)?))
            })?;
            node.transform = first.unwrap_or(Transform::IDENTITY);
        }
        b"nGRP" => {
            node.children = body.words("a group's list of children")?.iter().map(|&id| i32::from_le_bytes(id)).collect()
        }
        _ => {
            node.model = first_frame(&mut body, |body| {
                let model = body.count("a shape's model id")?;
                let [frame] = body.dictionary(["_f"])?;
                Ok((frame, model))
            })?;
        }
    }
    Ok(node)
}

/// The name of a node or a layer, and whether it is hidden.
fn read_attributes<'a>(body: &mut Cursor<'a>) -> Result<(Option<&'a [u8]>, bool), MapFileError> {
    let [name, hidden] = body.dictionary(["_name", "_hidden"])?;
    Ok((name, matches!(hidden, Some(b"1" | b"true"))))
}

/// Reads a list of key frames, which need not be sorted, and keeps the earliest.
fn first_frame<'a, T>(
    body: &mut Cursor<'a>,
    read: impl Fn(&mut Cursor<'a>) -> Result<(Option<&'a [u8]>, T), MapFileError>,
) -> Result<Option<T>, MapFileError> {
    let mut first: Option<(i32, T)> = None;
    for _ in 0..body.count("a node's number of frames")? {
        let (frame, value) = read(body)?;
        let [frame] = frame.map_or(Ok([0]), |text| integers(text, "the frame number"))?;
        if first.as_ref().is_none_or(|(earliest, _)| frame < *earliest) {
            first = Some((frame, value));
        }
    }
    Ok(first.map(|(_, value)| value))
}

fn read_transform(rotation: Option<&[u8]>, translation: Option<&[u8]>) -> Result<Transform, MapFileError> {
    let translation = translation.map_or(Ok([0; 3]), |text| integers(text, "the translation"))?;
    let mut transform = Transform::translation(translation.map(i64::from));
    if let Some(text) = rotation {
        let [bits] = integers(text, "the rotation")?;
        let rotation = Transform::rotation(bits)
            .ok_or_else(|| MapFileError::damaged(format!("{bits} is not a valid rotation")))?;
        transform = transform.after(&rotation);
    }
    Ok(transform)
}

fn integers<const N: usize>(text: &[u8], what: &str) -> Result<[i32; N], MapFileError> {
    let parse = || {
        let mut words = str::from_utf8(text).ok()?.split_ascii_whitespace();
        let mut numbers = [0; N];
        for number in &mut numbers {
            *number = words.next()?.parse().ok()?;
        }
        words.next().is_none().then_some(numbers)
    };
    parse().ok_or_else(|| {
        let wanted = if N == 1 { "an integer" } else { "three integers" };
        MapFileError::damaged(format!("{what} is not {wanted}: \"{}\"", text[..text.len().min(60)].escape_ascii()))
    })
}
