//! Writes map files byte by byte, apart from the writer under test.

use std::collections::BTreeMap;

use esker_voxel::map::*;

pub type Cells = BTreeMap<[i64; 3], u16>;

pub fn read(bytes: impl AsRef<[u8]>) -> MapData {
    MapData::from_bytes("test.map", bytes.as_ref(), &MapLimits::default()).unwrap()
}

pub fn refusal(bytes: impl AsRef<[u8]>) -> MapFileError {
    MapData::from_bytes("test.map", bytes.as_ref(), &MapLimits::default()).unwrap_err()
}

/// Every solid cell with its material.
pub fn cells(map: &MapData) -> Cells {
    let solids =
        map.chunks().iter().flat_map(|(coord, chunk)| chunk.solids().map(|(local, voxel)| (coord.voxel(local), voxel)));
    solids.map(|(at, voxel)| ([at.x, at.y, at.z], voxel.0)).collect()
}

type Attributes<'a> = &'a [(&'a str, &'a str)];

/// A `.vox` file, a record at a time.
#[derive(Clone, Default)]
pub struct Vox(Vec<u8>);

pub fn ints(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn dictionary(pairs: Attributes) -> Vec<u8> {
    let strings = pairs.iter().flat_map(|&(key, value)| [key, value]);
    let strings = strings.flat_map(|text| [ints(&[text.len() as i32]), text.into()].concat());
    ints(&[pairs.len() as i32]).into_iter().chain(strings).collect()
}

impl Vox {
    /// A model of one voxel.
    pub fn dot(color: u8) -> Self {
        Self::default().model([1, 1, 1], &[[0, 0, 0, color]])
    }

    pub fn record(mut self, id: &[u8; 4], parts: &[Vec<u8>]) -> Self {
        let body = parts.concat();
        self.0.extend([id.to_vec(), ints(&[body.len() as i32, 0]), body].concat());
        self
    }

    pub fn model(self, size: [i32; 3], voxels: &[[u8; 4]]) -> Self {
        self.record(b"SIZE", &[ints(&size)]).record(b"XYZI", &[ints(&[voxels.len() as i32]), voxels.concat()])
    }

    pub fn transform(self, id: i32, child: i32, frame: Attributes) -> Self {
        self.transform_with(id, child, &[], -1, &[frame])
    }

    pub fn transform_with(
        self,
        id: i32,
        child: i32,
        attributes: Attributes,
        layer: i32,
        frames: &[Attributes],
    ) -> Self {
        let head = [ints(&[id]), dictionary(attributes), ints(&[child, -1, layer, frames.len() as i32])].concat();
        self.record(b"nTRN", &[head, frames.iter().flat_map(|frame| dictionary(frame)).collect()])
    }

    pub fn group(self, id: i32, children: &[i32]) -> Self {
        self.record(b"nGRP", &[ints(&[id, 0, children.len() as i32]), ints(children)])
    }

    pub fn shape(self, id: i32, model: i32) -> Self {
        self.record(b"nSHP", &[ints(&[id, 0, 1, model, 0])])
    }

    pub fn bytes(&self) -> Vec<u8> {
        [b"VOX ".to_vec(), ints(&[150]), b"MAIN".to_vec(), ints(&[0, self.0.len() as i32]), self.0.clone()].concat()
    }
}

/// An orthogonal map of 3 by 2 tiles of 16 pixels, whose body starts on line 2.
pub fn tmx(body: &str) -> String {
    format!(
        "<map orientation=\"orthogonal\" width=\"3\" height=\"2\" tilewidth=\"16\" tileheight=\"16\">\n{body}\n</map>\n"
    )
}

/// A layer of 3 by 2 tiles called "Floor".
pub fn layer(properties: &[(&str, &str)], csv: &str) -> String {
    format!(
        r#"<layer name="Floor" width="3" height="2">{}<data encoding="csv">{csv}</data></layer>"#,
        tmx_properties(properties)
    )
}

pub fn tmx_properties(properties: &[(&str, &str)]) -> String {
    let listed: String =
        properties.iter().map(|(name, value)| format!(r#"<property name="{name}" value="{value}"/>"#)).collect();
    format!("<properties>{listed}</properties>")
}

/// A JSON map with tiles of 16 pixels.
pub fn tmj(layers: serde_json::Value, tilesets: serde_json::Value) -> String {
    let map =
        serde_json::json!({"type": "map", "tilewidth": 16, "tileheight": 16, "layers": layers, "tilesets": tilesets});
    serde_json::to_string_pretty(&map).unwrap()
}
