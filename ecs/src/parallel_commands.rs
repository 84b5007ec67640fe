//! Commands that many threads queue at once, and that apply in a fixed order.

use std::sync::{Mutex, PoisonError};

use crate::Commands;
use crate::allocator::{Allocator, PIECES};
use crate::commands::CommandQueue;
use crate::pieces::{self, Piece};
use crate::world::{WorldId, unlocked};

/// The commands of each piece, by the piece's number.
#[derive(Default)]
pub struct PieceQueues([Mutex<Vec<(Piece, CommandQueue)>>; PIECES]);

impl PieceQueues {
    /// Moves the commands to `all`, in order.
    pub(crate) fn drain_into(&mut self, all: &mut CommandQueue) {
        let mut queues: Vec<_> = self.0.iter_mut().flat_map(|queues| unlocked(queues).drain(..)).collect();
        queues.sort_by_key(|&(piece, _)| piece);
        queues.iter_mut().for_each(|(_, queue)| all.append(queue));
    }
}

/// Lets a system queue commands from inside [`par_iter`](crate::Query::par_iter).
///
/// They apply in the order in which `iter` would have queued them, and the ids that they spawn are the same at
/// every thread count. For that, each `par_iter` of the system is cut into 16 pieces, which take every 16th id.
/// The system runs beside no other. Scopes on threads that you start yourself, or in rayon's own iterators,
/// have no fixed order or ids.
///
/// ```
/// use esker_ecs::ParallelCommands;
/// # use esker_ecs::prelude::*;
/// # #[derive(Component)] struct Health(u32);
///
/// fn reap(creatures: Query<(Entity, &Health)>, commands: ParallelCommands) {
///     creatures.par_iter().for_each(|(entity, health)| {
///         if health.0 == 0 {
///             commands.command_scope(|mut commands| commands.entity(entity).despawn());
///         }
///     });
/// }
///
/// let mut world = World::new();
/// world.spawn_batch((0..100).map(|n| Health(n % 2)));
/// world.run_system_once(reap).unwrap();
/// assert_eq!(world.entity_count(), 50);
/// ```
pub struct ParallelCommands<'w, 's> {
    queues: &'s PieceQueues,
    entities: &'w Allocator,
    world: WorldId,
}

impl<'w, 's> ParallelCommands<'w, 's> {
    pub(crate) fn new(queues: &'s PieceQueues, entities: &'w Allocator, world: WorldId) -> Self {
        Self { queues, entities, world }
    }

    /// Gives `scope` commands to queue on.
    pub fn command_scope<R>(&self, scope: impl FnOnce(Commands) -> R) -> R {
        let (piece, mut queue) = (pieces::current(self.world), CommandQueue::default());
        let result = scope(Commands::new(&mut queue, self.entities, piece.number));
        if !queue.is_empty() {
            let mut queues = self.queues.0[piece.number].lock().unwrap_or_else(PoisonError::into_inner);
            match queues.last_mut() {
                Some((last, earlier)) if *last == piece => earlier.append(&mut queue),
                _ => queues.push((piece, queue)),
            }
        }
        result
    }
}
