//! hecs and sparsey, which track no changes, and shipyard, tracking inserts and writes.

use shipyard::{Delete, EntitiesView, Get, IntoIter, View, ViewMut};

use super::contestant::{Contestant, Loop, STEP, Vector, advance, tally};

struct A(Vector);
struct B(Vector);
struct C(Vector);

pub struct Hecs(hecs::World);

impl Contestant for Hecs {
    type Id = hecs::Entity;

    fn new() -> Self {
        Self(hecs::World::new())
    }

    #[inline]
    fn spawn(&mut self, a: Vector) -> Self::Id {
        self.0.spawn((A(a), B(STEP)))
    }

    fn despawn(&mut self, ids: &[Self::Id]) {
        ids.iter().for_each(|&id| _ = self.0.despawn(id));
    }

    fn add_b(&mut self, ids: &[Self::Id]) {
        ids.iter().for_each(|&id| _ = self.0.insert_one(id, B(STEP)));
    }

    fn remove_b(&mut self, ids: &[Self::Id]) {
        ids.iter().for_each(|&id| _ = self.0.remove_one::<B>(id));
    }

    fn add_c(&mut self, ids: &[Self::Id]) {
        ids.iter().for_each(|&id| _ = self.0.insert_one(id, C(STEP)));
    }

    fn remove_c(&mut self, ids: &[Self::Id]) {
        ids.iter().for_each(|&id| _ = self.0.remove_one::<C>(id));
    }

    fn get(&mut self, ids: &[Self::Id]) -> u64 {
        let view = self.0.view_mut::<&A>();
        ids.iter().filter_map(|&id| view.get(id)).fold(0, |sum, a| tally(sum, &a.0))
    }

    fn get_c(&mut self, ids: &[Self::Id]) -> u64 {
        let view = self.0.view_mut::<&C>();
        ids.iter().filter_map(|&id| view.get(id)).fold(0, |sum, c| tally(sum, &c.0))
    }

    fn write(&mut self, ids: &[Self::Id]) {
        let mut view = self.0.view_mut::<&mut A>();
        ids.iter().for_each(|&id| advance(&mut view.get_mut(id).expect("it is alive").0, &STEP));
    }

    fn iterate(&mut self, style: Loop) {
        if style == Loop::Slices {
            for (mut a, b) in self.0.archetypes().filter_map(|table| table.get::<&mut A>().zip(table.get::<&B>())) {
                a.iter_mut().zip(b.iter()).for_each(|(a, b)| advance(&mut a.0, &b.0));
            }
            return;
        }
        let query = self.0.query_mut::<(&mut A, &B)>();
        if style == Loop::ForEach {
            query.into_iter().for_each(|(a, b)| advance(&mut a.0, &b.0));
        } else {
            for (a, b) in query {
                advance(&mut a.0, &b.0);
            }
        }
    }
}

/// With `A` and `B` in a group.
pub struct Sparsey(sparsey::World);

impl Contestant for Sparsey {
    type Id = sparsey::Entity;
    const HAS_SLICES: bool = false;

    fn new() -> Self {
        Self(sparsey::World::builder().add_group::<(A, B)>().register::<C>().build())
    }

    #[inline]
    fn spawn(&mut self, a: Vector) -> Self::Id {
        self.0.create((A(a), B(STEP)))
    }

    fn despawn(&mut self, ids: &[Self::Id]) {
        ids.iter().for_each(|&id| _ = self.0.destroy(id));
    }

    fn add_b(&mut self, ids: &[Self::Id]) {
        ids.iter().for_each(|&id| _ = self.0.insert(id, (B(STEP),)));
    }

    fn remove_b(&mut self, ids: &[Self::Id]) {
        ids.iter().for_each(|&id| self.0.delete::<(B,)>(id));
    }

    fn add_c(&mut self, ids: &[Self::Id]) {
        ids.iter().for_each(|&id| _ = self.0.insert(id, (C(STEP),)));
    }

    fn remove_c(&mut self, ids: &[Self::Id]) {
        ids.iter().for_each(|&id| self.0.delete::<(C,)>(id));
    }

    fn get(&mut self, ids: &[Self::Id]) -> u64 {
        let view = self.0.borrow::<A>();
        ids.iter().filter_map(|&id| view.get(id)).fold(0, |sum, a| tally(sum, &a.0))
    }

    fn get_c(&mut self, ids: &[Self::Id]) -> u64 {
        let view = self.0.borrow::<C>();
        ids.iter().filter_map(|&id| view.get(id)).fold(0, |sum, c| tally(sum, &c.0))
    }

    fn write(&mut self, ids: &[Self::Id]) {
        let mut view = self.0.borrow_mut::<A>();
        ids.iter().for_each(|&id| advance(&mut view.get_mut(id).expect("it is alive").0, &STEP));
    }

    fn iterate(&mut self, style: Loop) {
        let mut query = self.0.query_all::<(&mut A, &B)>();
        if style == Loop::ForEach {
            query.for_each(|(a, b)| advance(&mut a.0, &b.0));
        } else {
            for (a, b) in query.iter() {
                advance(&mut a.0, &b.0);
            }
        }
    }
}

macro_rules! tracked {
    ($($component:ty),*) => {$(
        impl shipyard::Component for $component {
            type Tracking = shipyard::track::InsertionAndModification;
        }
    )*};
}

tracked!(A, B, C);

pub struct Shipyard(shipyard::World);

impl Shipyard {
    fn add<T: shipyard::Component + Send + Sync>(&mut self, ids: &[shipyard::EntityId], make: impl Fn() -> T) {
        let entities = self.0.borrow::<EntitiesView>().expect("nothing else borrows");
        let mut view = self.0.borrow::<ViewMut<T>>().expect("nothing else borrows");
        ids.iter().for_each(|&id| entities.add_component(id, &mut view, make()));
    }

    fn remove<T: shipyard::Component + Send + Sync>(&mut self, ids: &[shipyard::EntityId]) {
        let mut view = self.0.borrow::<ViewMut<T>>().expect("nothing else borrows");
        ids.iter().for_each(|&id| _ = view.delete(id));
    }
}

impl Contestant for Shipyard {
    type Id = shipyard::EntityId;
    const HAS_SLICES: bool = false;

    fn new() -> Self {
        Self(shipyard::World::new())
    }

    #[inline]
    fn spawn(&mut self, a: Vector) -> Self::Id {
        self.0.add_entity((A(a), B(STEP)))
    }

    fn despawn(&mut self, ids: &[Self::Id]) {
        ids.iter().for_each(|&id| _ = self.0.delete_entity(id));
    }

    fn add_b(&mut self, ids: &[Self::Id]) {
        self.add(ids, || B(STEP));
    }

    fn remove_b(&mut self, ids: &[Self::Id]) {
        self.remove::<B>(ids);
    }

    fn add_c(&mut self, ids: &[Self::Id]) {
        self.add(ids, || C(STEP));
    }

    fn remove_c(&mut self, ids: &[Self::Id]) {
        self.remove::<C>(ids);
    }

    fn get(&mut self, ids: &[Self::Id]) -> u64 {
        self.0.run(|view: View<A>| ids.iter().filter_map(|&id| view.get(id).ok()).fold(0, |sum, a| tally(sum, &a.0)))
    }

    fn get_c(&mut self, ids: &[Self::Id]) -> u64 {
        self.0.run(|view: View<C>| ids.iter().filter_map(|&id| view.get(id).ok()).fold(0, |sum, c| tally(sum, &c.0)))
    }

    fn write(&mut self, ids: &[Self::Id]) {
        self.0.run(|mut view: ViewMut<A>| {
            ids.iter().for_each(|&id| advance(&mut (&mut view).get(id).expect("it is alive").0, &STEP));
        });
    }

    fn iterate(&mut self, style: Loop) {
        self.0.run(|mut a: ViewMut<A>, b: View<B>| {
            if style == Loop::ForEach {
                (&mut a, &b).iter().for_each(|(mut a, b)| advance(&mut a.0, &b.0));
            } else {
                for (mut a, b) in (&mut a, &b).iter() {
                    advance(&mut a.0, &b.0);
                }
            }
        });
    }

    fn read_changed(&mut self) -> Option<u64> {
        self.0.run(|view: ViewMut<A>| {
            let sum = view.inserted_or_modified().iter().fold(0, |sum, a| tally(sum, &a.0));
            view.clear_all_inserted_and_modified();
            Some(sum)
        })
    }
}
