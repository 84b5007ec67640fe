//! What must hold for any bytes that are read as a map.

use esker_voxel::map::{MapData, MapFileErrorKind, MapLimits};

/// Reads the bytes, and checks the limits, the messages and a round trip through `.vox`.
pub fn check(bytes: &[u8]) {
    let mut limits = MapLimits::default();
    limits.voxels = 20_000;
    limits.chunks = 24;
    limits.instances = 200;
    limits.nesting = 16;
    limits.decompressed_bytes = 100_000;

    let map = match MapData::from_bytes("input", bytes, &limits) {
        Ok(map) => map,
        Err(error) => {
            let message = error.to_string();
            assert!(message.starts_with("input: ") && !message.contains(char::is_control), "{message:?}");
            return;
        }
    };
    assert!(map.solid_count() <= limits.voxels);
    assert!(map.chunks().len() as u64 <= limits.chunks);
    assert!(map.spawns().len() as u64 <= limits.instances);
    assert!(map.chunks().values().all(|chunk| !chunk.is_empty()));
    assert!(map.warnings().iter().all(|warning| !warning.contains(char::is_control)));

    // Writing is far slower than reading, so only a sample of the inputs makes the round trip.
    if !bytes.len().is_multiple_of(16) {
        return;
    }
    match map.to_vox() {
        Ok(written) => {
            let again = MapData::from_bytes("written", &written, &limits).unwrap();
            assert!(again.chunks().keys().eq(map.chunks().keys()));
            for (ours, theirs) in map.chunks().values().zip(again.chunks().values()) {
                let theirs = theirs.solids().map(|(cell, voxel)| (cell, again.palette().color(voxel)));
                assert!(ours.solids().map(|(cell, voxel)| (cell, map.palette().color(voxel))).eq(theirs));
            }
        }
        Err(error) => assert_eq!(error.kind(), MapFileErrorKind::TooLarge),
    }
}
