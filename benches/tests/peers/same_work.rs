//! A ratio means something only if both sides computed the same thing.

use esker_benches::ecs::{ENTRANTS, Work};

#[test]
fn every_entrant_gets_eskers_checksums() {
    for (row, work) in Work::ALL {
        let checksums = ENTRANTS.map(|entrant| {
            let mut trial = (entrant.prepare)(work, 2000)?;
            Some([trial().checksum, trial().checksum])
        });
        assert!(checksums[0].is_some() && checksums[1].is_some(), "{row} lacks Esker or Bevy");
        assert!(work != Work::AddRemove || checksums[0] != Some([0; 2]), "{row} did not read what it added");
        assert!(checksums.iter().all(|sums| sums.is_none() || *sums == checksums[0]), "{row}: {checksums:?}");
    }
}
