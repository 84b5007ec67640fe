//! Filters, stamps and causes, and entities that are tied to a cell.

use std::collections::BTreeMap;

use esker_voxel::blocks::*;
use esker_voxel::internal::{load_queued_edits, queued_edits_to_bytes, voxel_hash};
use esker_voxel::prelude::*;
use proptest::prelude::*;

use crate::saves::Save;
use crate::scene::{GOLD, GROUND, ORIGIN, Plain, ROCK, Scene, at, seeded};
use crate::snapshots::Snapshot;

/// An edit in plain terms.
#[derive(Clone, Debug)]
struct Wish {
    low: [i64; 3],
    size: [u32; 3],
    /// 0 fills, 1 stamps, and 2 stamps air too.
    kind: u8,
    material: u16,
    only: Option<Vec<u16>>,
    spared: Option<Vec<u16>>,
    cause: Option<u64>,
}

impl Wish {
    fn material_at(&self, cell: UVec3) -> Voxel {
        Voxel((self.material + if self.kind == 0 { 0 } else { (cell.x / 3 + cell.y + 2 * cell.z) as u16 }) % 4)
    }

    fn place(&self, cell: UVec3) -> VoxelPos {
        at(self.low[0], self.low[1], self.low[2]).checked_offset(cell.as_ivec3()).unwrap()
    }

    fn edit(&self) -> BlockEdit {
        let (first, size) = (self.place(UVec3::ZERO), UVec3::from(self.size));
        let stamp = Stamp::from_fn(size, |cell| self.material_at(cell)).unwrap();
        let edit = match self.kind {
            0 => VoxelEdit::fill(first, self.place(size - 1), Voxel(self.material)).into(),
            1 => BlockEdit::stamp(first, &stamp),
            _ => BlockEdit::stamp(first, &stamp.with_air()),
        };
        let edit = self.only.iter().fold(edit, |edit, only| edit.replacing(only.iter().copied().map(Voxel)));
        let edit = self.spared.iter().flatten().fold(edit, |edit, &spared| edit.sparing([Voxel(spared)]));
        self.cause.into_iter().fold(edit, BlockEdit::caused_by)
    }

    /// The model starts as [`Plain`], and remembers who last changed each cell.
    fn apply(&self, model: &mut BTreeMap<VoxelPos, (Voxel, Option<u64>)>) {
        let [x, y, z] = self.size;
        for cell in (0..x * y * z).map(|n| UVec3::new(n % x, n / x % y, n / x / y)) {
            let (place, new) = (self.place(cell), self.material_at(cell));
            let old = model.entry(place).or_insert((plain(place), None));
            let allowed = self.only.iter().all(|only| only.contains(&old.0.0))
                && !self.spared.iter().flatten().any(|&it| it == old.0.0);
            if allowed && old.0 != new && (new.is_solid() || self.kind != 1) {
                *old = (new, self.cause);
            }
        }
    }
}

fn plain(place: VoxelPos) -> Voxel {
    if place.y < 0 { ROCK } else { Voxel::AIR }
}

fn wishes() -> impl Strategy<Value = Vec<Wish>> {
    let listed = || prop::option::weighted(0.3, prop::collection::vec(0..4u16, 0..3));
    let size = prop_oneof![[1..45u32, 1..5u32, 1..5u32], [1..4u32, 1..36u32, 30..36u32]];
    let fields = ([-8..3i64, -4..2i64, -4..2i64], size, 0..3u8, 0..4u16, listed(), listed(), prop::option::of(0..2u64));
    let wish = fields.prop_map(|(low, size, kind, material, only, spared, cause)| Wish {
        low,
        size,
        kind,
        material,
        only,
        spared,
        cause,
    });
    prop::collection::vec(wish, 1..7)
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn edits_do_what_they_say_at_once_or_after_waiting_and_saving(wishes in wishes(), route in 0..4u8) {
        let (mut scene, mut model) = (Scene::streamed(Plain), BTreeMap::new());
        if route == 0 {
            scene.anchor(0.0, 64.0);
            scene.settle();
        }
        for wish in &wishes {
            wish.apply(&mut model);
            scene.edits().push_block_edit(wish.edit());
        }
        if route == 2 {
            let bytes = queued_edits_to_bytes(&scene.world);
            scene = Scene::streamed(Plain);
            load_queued_edits(&mut scene.world, &bytes).unwrap();
        }
        let mut events = scene.tick().changed;
        if route == 3 {
            let (mut save, hash) = (Save::default(), voxel_hash(&scene.world));
            save.update(&mut scene);
            scene = save.open(Scene::streamed(Plain));
            prop_assert_eq!(voxel_hash(&scene.world), hash);
        }
        scene.anchor(0.0, 64.0);
        events.extend(scene.settle().changed);

        let mut told = BTreeMap::new();
        for event in &events {
            for (place, old, new) in event.changes() {
                prop_assert_eq!(told.insert(place, (new, event.cause)).map_or(plain(place), |was| was.0), old);
            }
        }
        prop_assert!(told.keys().all(|place| model.contains_key(place)));
        for (&place, &(material, cause)) in &model {
            prop_assert_eq!(scene.voxel(place), material, "at {}", place);
            prop_assert_eq!(told.get(&place).map_or(plain(place), |last| last.0), material);
            // Where one cause changed a cell and changed it back, its message has nothing of it.
            if wishes.iter().filter(|wish| wish.cause == cause).count() == 1 && material != plain(place) {
                prop_assert_eq!(told[&place].1, cause);
            }
        }
        scene.assert_in_step();
    }
}

#[test]
fn a_run_of_one_cause_is_one_message_and_a_direct_write_is_not_blamed_on_it() {
    let mut scene = Scene::new();
    scene.edit(VoxelEdit::set(at(0, 0, 0), ROCK));
    scene.data_mut(ORIGIN).set(UVec3::splat(9), GOLD);
    for (x, cause) in [(1, 7), (2, 7), (3, 8)] {
        scene.edits().push_block_edit(VoxelEdit::set(at(x, 0, 0), GOLD).caused_by(cause));
    }
    let events = scene.edit(VoxelEdit::set(at(4, 0, 0), GOLD)).changed;
    let told = Vec::from_iter(events.iter().map(|event| (event.cause, event.changes().count())));
    assert_eq!(told, [(None, 1), (Some(7), 2), (Some(8), 1), (None, 1)]);
}

#[test]
fn an_edit_that_changes_nothing_makes_no_chunk() {
    let mut scene = Scene::new();
    scene.edits().push_block_edit(VoxelEdit::fill(at(0, 0, 0), at(99, 99, 99), GOLD).replacing([ROCK]));
    let corner = Stamp::from_fn(UVec3::splat(40), |cell| Voxel((cell == UVec3::ZERO).into())).unwrap();
    scene.edits().push_block_edit(BlockEdit::stamp(at(0, 0, 0), &corner.with_air()));
    assert_eq!(scene.tick().loaded, [ORIGIN]);
}

#[test]
fn a_stamp_that_is_empty_huge_or_past_the_edge_is_refused() {
    for size in [UVec3::new(3, 0, 3), UVec3::new(1025, 1024, 1024), UVec3::MAX] {
        assert_eq!(Stamp::from_fn(size, |_| unreachable!()).unwrap_err().size, size);
    }
    let (mut scene, stamp) = (Scene::new(), Stamp::from_fn(UVec3::splat(2), |_| GOLD).unwrap());
    for x in [i64::MAX, i64::MAX - 1, i64::MIN] {
        scene.edits().push_block_edit(BlockEdit::stamp(at(x, 0, 0), &stamp));
    }
    assert!(matches!(scene.tick().errors[..], [VoxelErrorEvent::EditOutOfRange { .. }]));
    assert_eq!([i64::MAX, i64::MIN + 1].map(|x| scene.voxel(at(x, 1, 1))), [GOLD; 2]);
}

fn tied(scene: &Scene, cell: VoxelPos) -> Vec<Entity> {
    scene.world.resource::<BlockEntities>().at(cell).to_vec()
}

#[test]
fn a_chest_is_found_by_position_until_its_block_goes_by_any_route() {
    const CELL: VoxelPos = VoxelPos::new(3, -1, 3);
    let routes: [fn(&mut Scene); 5] = [
        |scene| scene.edits().push(VoxelEdit::sphere(CELL, 2.0, Voxel::AIR)),
        |scene| _ = scene.data_mut(GROUND).set(CELL.local(), Voxel::AIR),
        |scene| scene.edits().insert_chunk(GROUND, ChunkVoxelData::default()),
        |scene| scene.edits().unload_chunk(GROUND),
        |scene| _ = scene.world.despawn(scene.entity(GROUND)),
    ];
    for route in routes {
        let mut scene = Scene::new();
        let chest = scene.world.spawn(BlockEntity::new(CELL, GOLD)).id();
        assert_eq!(scene.edit(VoxelEdit::set(CELL, GOLD)).gone, []);
        assert_eq!(scene.edit(VoxelEdit::set(at(4, -1, 3), ROCK)).gone, []);
        let snapshot = Snapshot::of(&mut scene);
        for _ in 0..2 {
            assert_eq!(tied(&scene, CELL), [chest]);
            route(&mut scene);
            let [gone] = scene.tick().gone.try_into().unwrap();
            assert_eq!((gone.entity, gone.cell, gone.material, gone.replaced_by), (chest, CELL, GOLD, Voxel::AIR));
            assert!(tied(&scene, CELL).is_empty() && scene.world.get::<BlockEntity>(chest).is_none());
            assert_eq!(scene.tick().gone, []);
            snapshot.restore(&mut scene);
        }
    }
}

#[test]
fn a_tie_follows_its_component() {
    let mut scene = Scene::new();
    let [door, sign] = [(); 2].map(|()| scene.world.spawn(BlockEntity::new(at(0, 0, 0), ROCK)).id());
    scene.edit(VoxelEdit::fill(at(0, 0, 0), at(40, 0, 0), ROCK));
    assert_eq!(tied(&scene, at(0, 0, 0)), [door.min(sign), door.max(sign)]);
    scene.world.get_mut::<BlockEntity>(door).unwrap().material = GOLD;
    scene.world.get_mut::<BlockEntity>(sign).unwrap().cell.x = 40;
    assert_eq!(scene.edit(VoxelEdit::set(at(0, 0, 0), GOLD)).gone, []);
    assert_eq!([0, 40].map(|x| tied(&scene, at(x, 0, 0))), [[door], [sign]]);
    scene.world.despawn(door);
    assert_eq!(scene.tick().gone, []);
    assert_eq!(scene.world.resource::<BlockEntities>().in_chunk(ORIGIN).count(), 0);
}

#[test]
fn a_tie_holds_while_its_chunk_is_streamed_out_and_ends_once_the_truth_is_known() {
    let mut scene = Scene::streamed(Plain);
    let anchor = scene.anchor(0.0, 16.0);
    let [mined, kept] = [1, 2].map(|x| scene.world.spawn(BlockEntity::new(at(x, -1, 1), ROCK)).id());
    let gone_at = |scene: &mut Scene, x| {
        scene.move_to(anchor, x);
        Vec::from_iter(scene.settle().gone.iter().map(|gone| gone.entity))
    };
    assert_eq!([gone_at(&mut scene, 0.0), gone_at(&mut scene, 1000.0)], [[], []]);
    assert_eq!(scene.edit(VoxelEdit::set(at(1, -1, 1), Voxel::AIR)).gone, []);
    assert_eq!(gone_at(&mut scene, 0.0), [mined]);
    scene.streaming().discard_edits();
    assert_eq!(gone_at(&mut scene, 1000.0), []);
    scene.streaming().clear_source();
    assert_eq!(gone_at(&mut scene, 1000.0), [kept]);
}
