//! Buffered messages, with a cursor for each reader.

use std::any::type_name;
use std::marker::PhantomData;

use crate::journal::reader_methods;
use crate::storage::{Cursor, Log, MESSAGE_BACKLOG};
use crate::world::WorldId;
use crate::{Message, World};

type Channel<M> = Log<M, MESSAGE_BACKLOG>;

/// Lets a system write messages.
pub struct MessageWriter<'w, M: Message>(pub(crate) &'w mut Channel<M>);

impl<M: Message> MessageWriter<'_, M> {
    /// Writes one.
    #[inline]
    pub fn write(&mut self, message: M) {
        self.0.push(message);
    }

    /// Writes several, in order.
    pub fn write_batch(&mut self, messages: impl IntoIterator<Item = M>) {
        messages.into_iter().for_each(|message| self.write(message));
    }

    /// Writes the default value.
    pub fn write_default(&mut self)
    where
        M: Default,
    {
        self.write(M::default());
    }
}

/// Gives a system each message once and in order, however rarely it runs.
///
/// A message is kept until every reader has read it. While a type has no reader, its last 4,096
/// are kept, and in a `Simulation` only until the tick after the next begins. A new reader starts at the oldest that is kept.
pub struct MessageReader<'w, 's, M: Message> {
    pub(crate) log: &'w Channel<M>,
    pub(crate) cursor: &'s mut Cursor,
}

impl<'w, M: Message> MessageReader<'w, '_, M> {
    /// The unread messages, oldest first. Those that the iterator does not reach stay unread.
    #[inline]
    pub fn read(&mut self) -> impl ExactSizeIterator<Item = &'w M> {
        self.log.read(self.cursor)
    }
}

reader_methods!(MessageReader<Message>);

/// A [`MessageReader`] for code outside systems. Messages wait for it until it is dropped.
///
/// ```
/// # use esker_ecs::prelude::*;
/// #[derive(Message)]
/// struct Scored(u32);
///
/// let mut world = World::new();
/// let mut scores = world.message_cursor::<Scored>();
/// world.write_message(Scored(3));
/// assert_eq!(scores.read(&world).map(|scored| scored.0).sum::<u32>(), 3);
/// assert_eq!(scores.read(&world).count(), 0);
/// ```
pub struct MessageCursor<M: Message> {
    cursor: Cursor,
    world: WorldId,
    message: PhantomData<M>,
}

impl<M: Message> MessageCursor<M> {
    /// The unread messages, oldest first. Those that the iterator does not reach stay unread.
    ///
    /// # Panics
    /// If `world` did not make this cursor.
    #[track_caller]
    pub fn read<'w>(&mut self, world: &'w World) -> impl ExactSizeIterator<Item = &'w M> {
        self.channel(world).read(&mut self.cursor)
    }

    /// Passes all unread messages.
    #[track_caller]
    pub fn clear(&mut self, world: &World) {
        self.channel(world).skip_unread(&mut self.cursor);
    }

    #[track_caller]
    fn channel<'w>(&self, world: &'w World) -> &'w Channel<M> {
        self.world.check(world, type_name::<Self>());
        world.channels.get::<M>().expect("making the cursor made the channel").read()
    }
}

impl World {
    /// Writes a message. Its type needs no registering.
    #[inline]
    pub fn write_message<M: Message>(&mut self, message: M) {
        self.message_writer().write(message);
    }

    /// Writes several messages, in order.
    pub fn write_message_batch<M: Message>(&mut self, messages: impl IntoIterator<Item = M>) {
        self.message_writer().write_batch(messages);
    }

    /// A new reader, which starts at the oldest message that is kept.
    pub fn message_cursor<M: Message>(&mut self) -> MessageCursor<M> {
        let channel = self.channels.register::<M>().1.get_mut();
        let cursor = channel.reader_from_oldest(&self.trim_signal);
        MessageCursor { cursor, world: self.id, message: PhantomData }
    }

    #[inline]
    fn message_writer<M: Message>(&mut self) -> MessageWriter<'_, M> {
        MessageWriter(self.channels.register::<M>().1.get_mut())
    }
}
