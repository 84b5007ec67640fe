//! Fuzzes the Tiled XML reader.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|bytes: &[u8]| -> Corpus {
    if bytes.starts_with(b"VOX ") || bytes.starts_with(b"{") {
        return Corpus::Reject;
    }
    esker_voxel_fuzz::check(bytes);
    Corpus::Keep
});
