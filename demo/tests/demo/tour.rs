//! The tour.

use crate::command::*;

#[test]
fn the_tour_meshes_one_chunk_is_refused_a_map_audits_clean_and_draws() {
    let folder = Folder::new();
    let Outcome { status, stdout, stderr } = folder.run("");
    assert_eq!((status, stdout.as_str()), (0, ""), "{stderr}");
    assert!(stderr.lines().any(|line| line == "Changed: 1 chunk, skipped: 24"), "{stderr}");
    assert_eq!(stderr.matches("already active").count(), 1, "{stderr}");
    assert!(
        stderr.contains("0 chunks; Rapier holds 0 bodies and 0 colliders") && stderr.contains("finds 0 faults"),
        "{stderr}"
    );
    let afloat =
        stderr.lines().find_map(|line| line.strip_prefix("Six seconds later, ")?.split(' ').next()?.parse().ok());
    assert!(afloat > Some(30), "{stderr}");
    assert_eq!(folder.png_size("esker.png").0, 1400);
}
