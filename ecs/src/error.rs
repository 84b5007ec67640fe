//! What can go wrong, as values.

use thiserror::Error;

use crate::Entity;

/// The entity was despawned, or is not spawned yet.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[error("entity {entity} does not exist")]
#[non_exhaustive]
pub struct EntityNotSpawnedError {
    /// The entity that was asked for.
    pub entity: Entity,
}

/// Why a query has no item for an entity.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum QueryEntityError {
    /// The entity lacks a component, or fails the filter.
    #[error("entity {0} does not match the query")]
    QueryDoesNotMatch(Entity),
    /// The entity does not exist.
    #[error(transparent)]
    NotSpawned(#[from] EntityNotSpawnedError),
    /// The entity was asked for mutably more than once.
    #[error("entity {0} was requested mutably more than once")]
    AliasedMutability(Entity),
}

/// Why a query, named by its type, does not have exactly one item.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum QuerySingleError {
    /// It has none.
    #[error("no entity matches `{0}`")]
    NoEntities(&'static str),
    /// It has several.
    #[error("more than one entity matches `{0}`")]
    MultipleEntities(&'static str),
}

/// Why a system did not run.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunSystemError {
    /// It needs a resource that the world does not hold.
    #[error("system `{system}` needs the resource `{resource}`, which does not exist")]
    MissingResource {
        /// The system's name.
        system: &'static str,
        /// The resource's type.
        resource: &'static str,
    },
    /// A [`Single`](crate::Single) did not match exactly one entity.
    #[error("system `{system}` was skipped: {cause}")]
    Skipped {
        /// The system's name.
        system: &'static str,
        /// What the query found.
        cause: QuerySingleError,
    },
}

/// Why a schedule's systems cannot be put in order.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScheduleBuildError {
    /// Each of these systems and sets must run before the next, and the last before the first.
    #[error("the schedule's order has a cycle through {}", .0.join(", then "))]
    Cycle(Vec<String>),
}

/// Why an entity cannot have a certain parent.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum HierarchyError {
    /// The parent does not exist.
    #[error("{child} cannot be a child of {parent}, which does not exist")]
    MissingParent {
        /// The entity that was to get a parent.
        child: Entity,
        /// The parent that was refused.
        parent: Entity,
    },
    /// The parent is the child itself, or one of its descendants.
    #[error("{child} cannot be a child of {parent}: it would be its own ancestor")]
    Cycle {
        /// The entity that was to get a parent.
        child: Entity,
        /// The parent that was refused.
        parent: Entity,
    },
}
