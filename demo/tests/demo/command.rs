//! Runs the binary in a folder of its own, and makes the maps that it is given.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

pub struct Folder(tempfile::TempDir);

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with_map(content: &str) -> Self {
        let folder = Self::new();
        std::fs::write(folder.path("map.tmx"), content).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_esker-demo"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The one object that a successful command prints, less its timings.
    pub fn json(&self, arguments: &str) -> Value {
        let Outcome { status, stdout, stderr } = self.run(&format!("{arguments} --json"));
        assert_eq!(status, 0, "{stderr}");
        let mut json: Value = serde_json::from_str(&stdout).unwrap();
        json.as_object_mut().unwrap().remove("tick_ms");
        json
    }

    /// The width and height of a PNG file that decodes whole.
    pub fn png_size(&self, name: &str) -> (u32, u32) {
        let mut reader =
            png::Decoder::new(std::io::Cursor::new(std::fs::read(self.path(name)).unwrap())).read_info().unwrap();
        let frame = reader.next_frame(&mut vec![0; reader.output_buffer_size().unwrap()]).unwrap();
        (frame.width, frame.height)
    }
}

/// A Tiled map of a solid block, with a player in its first cell and an NPC in the next.
pub fn block([width, height, depth]: [usize; 3]) -> String {
    let tiles = vec!["1"; width * depth].join(",");
    format!(
        r#"<map tilewidth="16" tileheight="16"><layer name="Floor" width="{width}" height="{depth}">
        <properties><property name="height" type="int" value="{height}"/></properties><data encoding="csv">{tiles}</data></layer>
        <objectgroup><object class="PlayerSpawn" x="8" y="8"/><object class="SpawnPoint" x="24" y="8">
        <properties><property name="enemy_type" value="orc&#10;&quot;chief&quot;"/></properties></object></objectgroup></map>"#
    )
}

pub const EMPTY_MAP: &str = r#"<map tilewidth="16" tileheight="16"><tileset firstgid="1" source="gone.tsx"/></map>"#;
