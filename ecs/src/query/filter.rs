//! Which entities a query matches. Filter types describe themselves as a tree, which is evaluated
//! for 64 slots at a time.

use std::any::type_name;
use std::marker::PhantomData;

use crate::storage::{BLOCK, SparseSet, Stamp, Tick, retain_bits};
use crate::{Component, Entity, World};

/// Narrows a [`Query`](crate::Query): [`With`], [`Without`], [`Added`], [`Changed`], [`Or`], or a
/// tuple of up to 16, which must all hold.
pub trait QueryFilter {
    #[doc(hidden)]
    fn describe(world: &mut World) -> Filter;
}

/// Matches entities that have a `T`.
pub struct With<T>(PhantomData<T>);

/// Matches entities that have no `T`.
pub struct Without<T>(PhantomData<T>);

/// Matches entities that gained their `T` since this system last ran.
pub struct Added<T>(PhantomData<T>);

/// Matches entities whose `T` was inserted or mutably dereferenced since this system last ran.
pub struct Changed<T>(PhantomData<T>);

/// Matches entities that pass any filter of a tuple.
pub struct Or<T>(PhantomData<T>);

/// The entities of one column: all of them, or those with a recent stamp.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Source {
    pub(crate) column: u32,
    pub(crate) stamp: Option<Stamp>,
}

impl Source {
    #[inline]
    pub(super) fn contains(self, world: &World, since: Tick, entity: Entity) -> bool {
        let column = world.any_column(self.column);
        let Some(stamp) = self.stamp else {
            return column.set.slot(entity).is_some();
        };
        let stamps = column.stamps.read();
        stamps.any_since(stamp, since)
            && column.set.slot(entity).is_some_and(|slot| stamps.is_since(stamp, slot, since))
    }

    /// The slots of `mask` whose entities are in this source.
    pub(super) fn retain(self, block: &Block<'_>, mask: u64) -> u64 {
        let column = block.world.any_column(self.column);
        if self.is_empty(block.world, block.since) {
            0
        } else if std::ptr::eq(block.set, &column.set) {
            let recent = |stamp| column.stamps.read().slots_since(stamp, block.index, block.since);
            mask & self.stamp.map_or(u64::MAX, recent)
        } else {
            let entities = &block.set.entities()[block.index * BLOCK..];
            retain_bits(mask, |bit| self.contains(block.world, block.since, entities[bit]))
        }
    }

    /// True only if there are no such entities.
    #[inline]
    pub(super) fn is_empty(self, world: &World, since: Tick) -> bool {
        let column = world.any_column(self.column);
        column.set.len() == 0 || self.stamp.is_some_and(|stamp| !column.stamps.read().any_since(stamp, since))
    }
}

/// 64 slots of a column, to be filtered.
pub(super) struct Block<'w> {
    pub world: &'w World,
    pub since: Tick,
    pub set: &'w SparseSet,
    pub index: usize,
}

#[derive(Clone)]
pub enum Filter {
    /// With the component's name.
    In(Source, &'static str),
    Lacks(u32),
    All(Vec<Filter>),
    Any(Vec<Filter>),
}

impl Filter {
    pub(super) fn matches(&self, world: &World, since: Tick, entity: Entity) -> bool {
        match self {
            Self::In(source, _) => source.contains(world, since, entity),
            Self::Lacks(column) => world.any_column(*column).set.slot(entity).is_none(),
            Self::All(parts) => parts.iter().all(|part| part.matches(world, since, entity)),
            Self::Any(parts) => parts.iter().any(|part| part.matches(world, since, entity)),
        }
    }

    /// The slots of `mask` whose entities match.
    pub(super) fn retain(&self, block: &Block<'_>, mask: u64) -> u64 {
        match self {
            _ if mask == 0 => 0,
            Self::In(source, _) => source.retain(block, mask),
            &Self::Lacks(column) => mask & !Source { column, stamp: None }.retain(block, mask),
            Self::All(parts) => parts.iter().fold(mask, |left, part| part.retain(block, left)),
            Self::Any(parts) => parts.iter().fold(0, |kept, part| kept | part.retain(block, mask & !kept)),
        }
    }

    /// Lists of sources, each of which holds every match.
    pub(super) fn routes(&self) -> Vec<Vec<Source>> {
        match self {
            Self::In(source, _) => vec![vec![*source]],
            Self::Lacks(_) => Vec::new(),
            Self::All(parts) => parts.iter().flat_map(Self::routes).collect(),
            Self::Any(parts) => {
                let whole_columns = |route: &Vec<Source>| route.iter().filter(|source| source.stamp.is_none()).count();
                let best = parts.iter().map(|part| part.routes().into_iter().min_by_key(whole_columns));
                best.collect::<Option<Vec<_>>>().iter().map(|routes| routes.concat()).collect()
            }
        }
    }

    /// Reports each column whose stamps are read.
    ///
    /// SOUNDNESS: a system claims those columns by this list.
    pub(crate) fn stamps_read(&self, report: &mut impl FnMut(u32, Stamp, &'static str)) {
        match self {
            Self::In(Source { column, stamp: Some(stamp) }, name) => report(*column, *stamp, name),
            Self::In(..) | Self::Lacks(_) => {}
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|part| part.stamps_read(report)),
        }
    }

    /// True only if no entity can match both, whatever its stamps are.
    ///
    /// SOUNDNESS: two queries may write one column at once if this holds, and `matches` and `retain` keep each
    /// to its own entities.
    pub(crate) fn excludes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Any(parts), whole) | (whole, Self::Any(parts)) => parts.iter().all(|part| part.excludes(whole)),
            (Self::All(ours), Self::All(theirs)) => {
                ours.iter().any(|part| part.excludes(other)) || theirs.iter().any(|part| part.excludes(self))
            }
            (Self::All(parts), whole) | (whole, Self::All(parts)) => parts.iter().any(|part| part.excludes(whole)),
            (Self::In(source, _), Self::Lacks(column)) | (Self::Lacks(column), Self::In(source, _)) => {
                source.column == *column
            }
            _ => false,
        }
    }
}

fn column_of<T: Component>(world: &mut World) -> u32 {
    world.columns.register::<T>().0.0
}

macro_rules! source_filters {
    ($($name:ident => $stamp:expr),*) => {$(
        impl<T: Component> QueryFilter for $name<T> {
            fn describe(world: &mut World) -> Filter {
                Filter::In(Source { column: column_of::<T>(world), stamp: $stamp }, type_name::<T>())
            }
        }
    )*};
}

source_filters!(With => None, Added => Some(Stamp::Added), Changed => Some(Stamp::Changed));

impl<T: Component> QueryFilter for Without<T> {
    fn describe(world: &mut World) -> Filter {
        Filter::Lacks(column_of::<T>(world))
    }
}

macro_rules! tuple_filters {
    ($(($part:ident $index:tt))*) => {
        #[allow(unused_variables)]
        impl<$($part: QueryFilter),*> QueryFilter for ($($part,)*) {
            fn describe(world: &mut World) -> Filter {
                Filter::All(vec![$($part::describe(world)),*])
            }
        }

        #[allow(unused_variables)]
        impl<$($part: QueryFilter),*> QueryFilter for Or<($($part,)*)> {
            fn describe(world: &mut World) -> Filter {
                Filter::Any(vec![$($part::describe(world)),*])
            }
        }
    };
}

tuple_filters!();
for_tuples!(tuple_filters);
