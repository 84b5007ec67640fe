//! Units, and conversions between positions.

use esker_voxel::prelude::*;

use crate::scene::at;

#[test]
fn metres_round_to_the_nearest_millimetre() {
    let pos = WorldPos::from_meters(1.2346, -1.2346, 0.9996);
    assert_eq!(pos, WorldPos::new(1235, -1235, 1000));
    assert_eq!(pos.to_meters(), DVec3::new(1.235, -1.235, 1.0));
}

#[test]
fn a_millimetre_is_kept_at_any_distance() {
    let far = WorldPos::from_meters(1e15 + 0.125, -1e15 - 1.0, 9e18);
    assert_eq!(far, WorldPos::new(10i128.pow(18) + 125, -10i128.pow(18) - 1000, 9 * 10i128.pow(21)));
    assert_eq!(far.to_meters(), DVec3::new(1e15 + 0.125, -1e15 - 1.0, 9e18));
    let step = DVec3::new(0.001, -0.002, 0.003);
    assert_eq!(far.offset_by(step).offset_from(far), Some(step));
}

#[test]
fn numbers_that_are_no_position_give_an_invalid_one() {
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e19, -1e19, 1e36, f64::MAX, f64::MIN] {
        let pos = WorldPos::from_meters(0.0, bad, 0.0);
        assert!(!pos.is_valid(), "{bad}");
        assert_eq!((pos.voxel(), pos.chunk()), (None, None));
        assert!(!pos.offset_by(DVec3::ONE).is_valid() && !pos.offset_by(DVec3::NEG_ONE).is_valid());
    }
}

#[test]
fn subtraction_that_overflows_gives_nothing() {
    assert_eq!(WorldPos::new(i128::MAX, 0, 0).offset_from(WorldPos::new(-1, 0, 0)), None);
}

#[test]
fn negative_coordinates_round_down() {
    assert_eq!(WorldPos::new(-1, -1000, -1001).voxel(), Some(at(-1, -1, -2)));
    let pos = at(-1, -32, -33);
    assert_eq!((pos.chunk(), pos.local()), (ChunkCoord::new(-1, -1, -2), UVec3::new(31, 0, 31)));
    assert_eq!(pos.chunk().voxel(pos.local()), pos);
    assert_eq!(pos.center(), WorldPos::new(-500, -31_500, -32_500));
    assert_eq!(pos.chunk().corner(), WorldPos::new(-32_000, -32_000, -64_000));
}

#[test]
fn the_ends_of_the_range_are_valid_and_nothing_lies_beyond() {
    for (end, outward) in [(at(i64::MAX, 0, 0), IVec3::X), (at(0, 0, i64::MIN), IVec3::NEG_Z)] {
        assert_eq!(end.center().voxel(), Some(end));
        assert_eq!(end.chunk().voxel(end.local()), end);
        assert!(end.corner().is_valid() && end.chunk().is_valid());
        assert_eq!(end.checked_offset(outward), None);
        assert_eq!(end.chunk().checked_offset(outward), None);
        assert!(!end.center().offset_by(outward.as_dvec3()).is_valid());
    }
}

#[test]
fn opposite_faces_have_opposite_normals() {
    for face in Face::ALL {
        assert_eq!(face.opposite().normal(), -face.normal());
    }
    assert_eq!(Face::PosY.normal(), IVec3::Y);
}
