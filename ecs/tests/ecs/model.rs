//! Random edits, snapshots and readers at different rates, against a plain model.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use esker_ecs::internal::{SnapshotRegistry, WorldSnapshot};
use esker_ecs::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The count of the `Arc` tells how many values are alive, so a lost or second drop shows.
#[derive(Component, Clone)]
struct Value(u32, #[expect(dead_code, reason = "only its count is read")] Arc<()>);

#[derive(Clone, Debug)]
enum Op {
    Spawn(usize),
    /// Applies to every `step`th entity from `start` on.
    Edit {
        edit: Edit,
        start: usize,
        step: usize,
    },
    Read(usize),
    ReplaceReader(usize),
    Snapshot,
    Restore(usize),
}

#[derive(Clone, Copy, Debug)]
enum Edit {
    Insert,
    Write,
    WriteInQuery,
    Remove,
    Take,
    Despawn,
}

fn op() -> impl Strategy<Value = Op> {
    use Edit::*;
    let edit =
        prop::sample::select(&[Insert, Insert, Write, Write, WriteInQuery, WriteInQuery, Remove, Take, Despawn][..]);
    prop_oneof![
        2 => (1..150_usize).prop_map(Op::Spawn),
        10 => (edit, 0..70_usize, prop_oneof![1..4_usize, 4..200_usize]).prop_map(|(edit, start, step)| Op::Edit { edit, start, step }),
        6 => prop_oneof![6 => Just(0), 3 => Just(1), 1 => Just(2)].prop_map(Op::Read),
        1 => (0..3_usize).prop_map(Op::ReplaceReader),
        1 => Just(Op::Snapshot),
        1 => any::<usize>().prop_map(Op::Restore),
    ]
}

type Reads<'a> = (Query<'a, 'a, Entity, Added<Value>>, Query<'a, 'a, Entity, Changed<Value>>, Removed<'a, 'a, Value>);

/// A reader, and what it is owed.
struct Reader {
    state: SystemState<Reads<'static>>,
    added: BTreeSet<Entity>,
    changed: BTreeSet<Entity>,
    removed: Vec<(Entity, u32, RemovalCause)>,
}

/// Each live entity's value, and the number of the operation that last stamped it.
type Contents = BTreeMap<Entity, Option<(u32, usize)>>;

#[derive(Default)]
struct Game {
    world: World,
    contents: Contents,
    readers: Vec<Reader>,
    snapshots: Vec<(WorldSnapshot, Contents)>,
    token: Arc<()>,
    values: u32,
    clock: usize,
}

impl Game {
    fn reader(&mut self) -> Reader {
        let holders: BTreeSet<_> =
            self.contents.iter().filter(|(_, value)| value.is_some()).map(|(&id, _)| id).collect();
        Reader {
            state: SystemState::new(&mut self.world),
            added: holders.clone(),
            changed: holders,
            removed: Vec::new(),
        }
    }

    /// Sets the model's value. With no cause, an old value is written in place.
    fn record(&mut self, entity: Entity, new: Option<u32>, cause: Option<RemovalCause>) {
        let old = self.contents.insert(entity, new.map(|value| (value, self.clock))).flatten();
        for reader in &mut self.readers {
            reader.removed.extend(old.zip(cause).map(|((value, _), cause)| (entity, value, cause)));
            if new.is_none() {
                reader.added.remove(&entity);
                reader.changed.remove(&entity);
            } else {
                reader.changed.insert(entity);
                reader.added.extend(old.is_none().then_some(entity));
            }
        }
    }

    fn edit(&mut self, entity: Entity, edit: Edit, query: &mut QueryState<&mut Value>) {
        self.values += 1;
        let new = self.values;
        let written = |value: Option<Mut<Value>>| value.map(|mut value| value.0 = new).map(|()| new);
        let (value, cause) = match edit {
            Edit::Insert => {
                self.world.entity_mut(entity).insert(Value(new, self.token.clone()));
                (Some(new), Some(RemovalCause::Overwritten))
            }
            Edit::Write => (written(self.world.get_mut(entity)), None),
            Edit::WriteInQuery => (written(query.get_mut(&mut self.world, entity).ok()), None),
            Edit::Remove => {
                self.world.entity_mut(entity).remove::<Value>();
                (None, Some(RemovalCause::Removed))
            }
            Edit::Take => {
                let taken = self.world.entity_mut(entity).take::<Value>();
                assert_eq!(taken.map(|value| value.0), self.contents[&entity].map(|(value, _)| value));
                (None, Some(RemovalCause::Removed))
            }
            Edit::Despawn => (None, Some(RemovalCause::Despawned)),
        };
        self.record(entity, value, cause);
        if let Edit::Despawn = edit {
            self.world.despawn(entity);
            self.contents.remove(&entity);
        }
    }

    fn read(&mut self, index: usize) {
        let reader = &mut self.readers[index];
        let (added, changed, mut removed) = reader.state.get(&self.world);
        let sorted = |mut entities: Vec<Entity>| {
            entities.sort();
            entities
        };
        assert_eq!(sorted(added.iter().collect()), Vec::from_iter(std::mem::take(&mut reader.added)));
        assert!(self.contents.keys().all(|id| changed.contains(*id) == reader.changed.contains(id)));
        assert_eq!(sorted(changed.iter().collect()), Vec::from_iter(std::mem::take(&mut reader.changed)));
        let entries: Vec<_> = removed.read().map(|gone| (gone.entity, gone.value.0, gone.cause)).collect();
        assert_eq!(entries, std::mem::take(&mut reader.removed));
    }

    fn restore(&mut self, index: usize) {
        let mut probe = SystemState::<Removed<Value>>::new(&mut self.world);
        let owed: Vec<_> = self.readers.iter().map(|reader| reader.removed.len()).collect();
        self.snapshots[index].0.restore(&mut self.world);
        let saved = self.snapshots[index].1.clone();
        for entity in self.contents.keys().filter(|id| !saved.contains_key(id)).copied().collect::<Vec<_>>() {
            self.record(entity, None, Some(RemovalCause::Despawned));
            self.contents.remove(&entity);
        }
        // The order of one restore's entries is not specified, but is the same for every reader.
        let order: BTreeMap<_, _> = probe.get(&self.world).iter().enumerate().map(|(at, (id, _))| (id, at)).collect();
        for (entity, then) in saved {
            // A value that an earlier restore put back may be written again, or left alone.
            let (now, value) = (self.contents.get(&entity), |held: &Option<(u32, usize)>| held.map(|(value, _)| value));
            if now.map(value) != Some(value(&then)) || now != Some(&then) && order.contains_key(&entity) {
                let cause = if then.is_some() { RemovalCause::Overwritten } else { RemovalCause::Removed };
                self.record(entity, then.map(|(value, _)| value), Some(cause));
            }
        }
        for (reader, owed) in self.readers.iter_mut().zip(owed) {
            reader.removed[owed..].sort_by_key(|entry| order[&entry.0]);
        }
    }

    fn play(&mut self, op: Op) {
        self.clock += 1;
        let mut query = self.world.query();
        match op {
            Op::Spawn(count) => (0..count).for_each(|_| {
                let entity = self.world.spawn_empty().id();
                assert_eq!(self.contents.insert(entity, None), None);
                self.edit(entity, Edit::Insert, &mut query);
            }),
            Op::Edit { edit, start, step } => {
                let targets: Vec<_> = self.contents.keys().copied().skip(start).step_by(step).collect();
                targets.into_iter().for_each(|entity| self.edit(entity, edit, &mut query));
            }
            Op::Read(index) => self.read(index),
            Op::ReplaceReader(index) => self.readers[index] = self.reader(),
            Op::Snapshot => {
                let snapshot = SnapshotRegistry::default().register_component::<Value>().snapshot(&mut self.world);
                self.snapshots.push((snapshot, self.contents.clone()));
            }
            Op::Restore(_) if self.snapshots.is_empty() => {}
            Op::Restore(index) => self.restore(index % self.snapshots.len()),
        }
        self.world.flush();
        let actual = self.world.iter_entities().map(|entity| (entity.id(), entity.get::<Value>().map(|value| value.0)));
        assert!(actual.eq(self.contents.iter().map(|(&id, value)| (id, value.map(|(value, _)| value)))));

        let unread = self.readers.iter().map(|reader| reader.removed.len()).max().unwrap();
        let stored = self.snapshots.iter().map(|(_, saved)| saved).chain([&self.contents]);
        let held = stored.flat_map(|contents| contents.values().flatten()).count();
        assert_eq!(self.world.journal_len(), unread);
        // Snapshots share some of their values.
        let (copies, live) = (Arc::strong_count(&self.token) - 1 - unread, self.contents.values().flatten().count());
        assert!(if self.snapshots.is_empty() { copies == live } else { (live..=held).contains(&copies) });
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn readers_get_exactly_what_they_are_owed_and_each_value_drops_once(ops in prop::collection::vec(op(), 1..120)) {
        let mut game = Game::default();
        game.readers = (0..3).map(|_| game.reader()).collect();
        ops.into_iter().chain((0..3).map(Op::Read)).for_each(|op| game.play(op));
        let token = game.token.clone();
        drop(game);
        prop_assert_eq!(Arc::strong_count(&token), 1);
    }
}
