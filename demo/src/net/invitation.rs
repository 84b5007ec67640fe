//! Invitations as files.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use esker_net::Invitation;

const LONGEST: u64 = 4096;

/// The start of a file as text, which may be in UTF-16, as a shell on Windows saves it.
fn read_text(path: &Path) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LONGEST).read_to_end(&mut bytes)?;
    let wide = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit)))
    };
    Ok(match bytes[..] {
        [0xff, 0xfe, ..] => wide(u16::from_le_bytes),
        [0xfe, 0xff, ..] => wide(u16::from_be_bytes),
        _ => String::from_utf8_lossy(&bytes).into_owned(),
    })
}

/// Reads what [`write_invitation`] wrote.
///
/// # Errors
/// If the file cannot be read, or holds something else.
pub fn read_invitation(path: &Path) -> anyhow::Result<Invitation> {
    let read = || anyhow::Ok(read_text(path)?.parse()?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Writes it whole or not at all, and for its owner's eyes only.
///
/// # Errors
/// If the file cannot be written, or is something other than an older invitation.
pub fn write_invitation(path: &Path, invitation: &Invitation) -> anyhow::Result<()> {
    let write = || {
        match std::fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            found => {
                let replaceable = found?.is_file()
                    && read_text(path).map(|old| old.is_empty() || old.parse::<Invitation>().is_ok())?;
                ensure!(replaceable, "it exists, and is not an invitation");
            }
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        ensure!(folder.is_dir(), "its folder does not exist");
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{invitation}")?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
