//! One connection: frames in order on its stream, and datagrams beside them.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};
use quinn_proto::{Connection, ConnectionError, ConnectionHandle, Dir, Event, ReadError, StreamId};
use serde::Serialize;

use super::host::Packet;
use crate::error::{Cause, Disconnect, Heard, malformed, over_limit};
use crate::wire;

/// What one side of a connection has sent and received, with the headers of QUIC, UDP and IP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// In bytes.
    pub sent: u64,
    /// In bytes.
    pub received: u64,
    /// The smoothed time that a packet takes to be acknowledged.
    pub round_trip: Duration,
}

pub(crate) struct Link {
    pub(super) handle: ConnectionHandle,
    pub(super) quic: Connection,
    pub(super) traffic: Traffic,
    stream: Option<StreamId>,
    /// Frames that the stream has yet to take.
    outbox: BytesMut,
    /// The start of a frame that has yet to arrive whole.
    inbox: BytesMut,
    written: u64,
    /// How many of the written bytes the stream may take.
    released: u64,
    read: u64,
    ended: Option<Disconnect>,
    #[cfg(test)]
    pub tamper: Option<Tamper>,
}

/// Damages what is sent, before it is encrypted.
#[cfg(test)]
type Tamper = Box<dyn FnMut(&mut Vec<u8>) + Send>;

impl Link {
    pub(super) fn new((handle, quic): (ConnectionHandle, Connection)) -> Self {
        Self {
            handle,
            quic,
            traffic: Traffic::default(),
            stream: None,
            outbox: BytesMut::new(),
            inbox: BytesMut::new(),
            written: 0,
            released: 0,
            read: 0,
            ended: None,
            #[cfg(test)]
            tamper: None,
        }
    }

    /// A small number that no other link of the same host has, until this one [is over](Self::is_over).
    pub fn index(&self) -> usize {
        self.handle.0
    }

    pub fn address(&self) -> SocketAddr {
        self.quic.remote_address()
    }

    pub fn traffic(&self) -> Traffic {
        Traffic { round_trip: self.quic.rtt(), ..self.traffic }
    }

    /// How many bytes the path is thought to hold.
    pub fn congestion_window(&self) -> u64 {
        self.quic.congestion_state().window()
    }

    /// The bytes of all frames that have been written.
    pub fn written(&self) -> u64 {
        self.written
    }

    /// How many of those may be sent.
    pub fn released(&self) -> u64 {
        self.released
    }

    /// Lets up to so many more of the written bytes be sent.
    pub fn release(&mut self, bytes: usize) {
        self.released = self.written.min(self.released.saturating_add(bytes as u64));
    }

    /// The bytes that have been taken from the stream.
    pub fn read(&self) -> u64 {
        self.read
    }

    /// The same, up to the end of the last whole frame that was given out.
    pub fn framed(&self) -> u64 {
        self.read - self.inbox.len() as u64
    }

    /// The bytes that wait to be released, or for the other side to take more.
    pub fn blocked(&self) -> usize {
        self.outbox.len()
    }

    /// Whether a client's handshake is done.
    pub fn is_open(&self) -> bool {
        self.stream.is_some()
    }

    pub fn ended(&self) -> Option<&Disconnect> {
        self.ended.as_ref()
    }

    /// Whether it has ended, and has no more need to say so.
    pub fn is_over(&self) -> bool {
        self.quic.is_drained()
    }

    pub fn close(&mut self, now: Instant, why: Disconnect) {
        if self.ended.is_none() {
            self.quic.close(now, (why.cause as u32).into(), why.detail.clone().into());
            (self.outbox, self.inbox) = Default::default();
            self.ended = Some(why);
        }
    }

    pub fn take(&mut self, packet: Packet) {
        self.traffic.received += packet.wire_bytes;
        self.quic.handle_event(packet.event);
    }

    pub(super) fn take_events(&mut self) {
        while let Some(event) = self.quic.poll() {
            match event {
                // The stream opens only once the server has proved who it is, so no login leaves before.
                Event::Connected if self.quic.side().is_client() => self.stream = self.quic.streams().open(Dir::Bi),
                Event::Stream(_) if self.stream.is_none() => self.stream = self.quic.streams().accept(Dir::Bi),
                Event::ConnectionLost { reason } => _ = self.ended.get_or_insert_with(|| explain(reason)),
                _ => {}
            }
        }
    }

    /// The frame waits to be [released](Self::release).
    pub fn write(&mut self, frame: &impl Serialize) {
        let body = self.tampered(wire::encode(frame));
        let mut length = [0; 10];
        let length = postcard::to_slice(&body.len(), &mut length).expect("a length takes at most ten bytes");
        self.outbox.extend_from_slice(length);
        self.outbox.extend_from_slice(&body);
        self.written += (length.len() + body.len()) as u64;
    }

    pub(super) fn feed_stream(&mut self) {
        let ready = self.outbox.len().saturating_sub((self.written - self.released) as usize);
        if let Some(stream) = self.stream.filter(|_| ready > 0)
            && let Ok(taken) = self.quic.send_stream(stream).write(&self.outbox[..ready])
        {
            self.outbox.advance(taken);
        }
    }

    /// The next whole frame. One of more than `limit` bytes is refused by its length alone.
    pub fn next_frame(&mut self, limit: usize) -> Heard<Option<Bytes>> {
        loop {
            match postcard::take_from_bytes::<u32>(&self.inbox).map(|(length, rest)| (length as usize, rest.len())) {
                Ok((length, _)) if length > limit => {
                    return Err(over_limit(format!("a frame has {length} bytes, over the limit of {limit}")));
                }
                Ok((length, rest)) if length <= rest => {
                    let prefix = self.inbox.len() - rest;
                    return Ok(Some(self.inbox.split_to(prefix + length).split_off(prefix).freeze()));
                }
                Ok(_) | Err(postcard::Error::DeserializeUnexpectedEnd) => {}
                Err(error) => return Err(malformed(format!("the length of a frame: {error}"))),
            }
            if !self.read_stream()? {
                return Ok(None);
            }
        }
    }

    /// Tells whether anything had arrived.
    fn read_stream(&mut self) -> Heard<bool> {
        let Some(stream) = self.stream else { return Ok(false) };
        let mut stream = self.quic.recv_stream(stream);
        let mut chunks = stream.read(true).map_err(malformed)?;
        let chunk = chunks.next(1 << 16);
        _ = chunks.finalize();
        match chunk {
            Ok(Some(chunk)) => {
                self.inbox.extend_from_slice(&chunk.bytes);
                self.read += chunk.bytes.len() as u64;
            }
            Err(ReadError::Blocked) => return Ok(false),
            Ok(None) | Err(ReadError::Reset(_)) => return Err(malformed("the stream was ended")),
        }
        Ok(true)
    }

    /// One that the other side does not take is lost, as any may be.
    pub fn send_datagram(&mut self, datagram: Vec<u8>) {
        let datagram = self.tampered(datagram);
        _ = self.quic.datagrams().send(datagram.into(), true);
    }

    pub fn next_datagram(&mut self) -> Option<Bytes> {
        self.quic.datagrams().recv()
    }

    #[cfg(test)]
    pub fn replace_unsent(&mut self, bytes: &[u8]) {
        self.outbox = bytes.into();
    }

    #[cfg(not(test))]
    fn tampered(&self, bytes: Vec<u8>) -> Vec<u8> {
        bytes
    }

    #[cfg(test)]
    fn tampered(&mut self, mut bytes: Vec<u8>) -> Vec<u8> {
        self.tamper.iter_mut().for_each(|tamper| tamper(&mut bytes));
        bytes
    }
}

fn explain(error: ConnectionError) -> Disconnect {
    /// The codes of QUIC that stand for alerts of TLS.
    const TLS: std::ops::Range<u64> = 0x100..0x200;
    match error {
        ConnectionError::ApplicationClosed(close) => {
            Cause::from_code(close.error_code.into()).because(String::from_utf8_lossy(&close.reason))
        }
        ConnectionError::TimedOut => Cause::TimedOut.because(""),
        ConnectionError::TransportError(error) if TLS.contains(&error.code.into()) => {
            Cause::Untrusted.because(error.reason)
        }
        other => Cause::Lost.because(other),
    }
}
