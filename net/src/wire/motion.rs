//! The poses of moving entities, each as its difference from one that the client has acknowledged.
//!
//! An update is the gap from the slot before, the age of its baseline, a move and a turn. The last two are each a class
//! of size, then three numbers whose precision follows that size, so that a slow ship is exact and fast debris is cheap.
//! Both sides take the rounded pose as the next baseline, so errors do not add up.

use esker_physics::prelude::*;

use super::bits::{BitReader, BitWriter};
use super::datagrams::MotionHead;
use crate::error::{Heard, malformed};
use crate::stance::Placement;

/// The most rounds of sending by which a baseline may be older than its update.
pub(crate) const MAX_AGE: u32 = 63;
/// The most bytes of one update.
pub(crate) const LONGEST_UPDATE: usize = 32;
/// How far from a datagram's origin a pose may be, in metres.
pub(crate) const REACH: f64 = 500_000.0;
/// Steps in a turn's parameter, which is about a quarter of its angle.
const TURN_STEPS: f32 = 65_536.0;

/// A position by the lowest 32 bits of its millimetres, and a rotation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pose {
    position: IVec3,
    rotation: Quat,
}

impl Pose {
    #[inline]
    pub fn of(Placement { position, rotation }: Placement) -> Self {
        Self { position: IVec3::new(position.x as i32, position.y as i32, position.z as i32), rotation }
    }

    /// What an update with no baseline differs from.
    pub fn at(origin: ChunkCoord) -> Self {
        Self::standing_at(origin.corner())
    }

    pub fn standing_at(position: WorldPos) -> Self {
        Self::of(Placement { position, rotation: Quat::IDENTITY })
    }

    pub fn near(self, origin: ChunkCoord) -> Placement {
        let (corner, by) = (origin.corner(), self.position.wrapping_sub(Self::at(origin).position));
        let position = WorldPos::new(corner.x + by.x as i128, corner.y + by.y as i128, corner.z + by.z as i128);
        Placement { position, rotation: self.rotation }
    }

    /// In metres.
    #[inline]
    pub fn distance(self, other: Self) -> f32 {
        self.position.wrapping_sub(other.position).as_vec3().length() / 1000.0
    }

    #[inline]
    pub fn after(self, step: Step) -> Self {
        let rotation =
            if step.turn == IVec3::ZERO { self.rotation } else { (turn(step.turn) * self.rotation).normalize() };
        Self { position: self.position.wrapping_add(step.shift), rotation }
    }
}

/// A rotation's modified Rodrigues parameters, which are as precise at half a turn as near none.
#[inline]
pub(crate) fn parameters(rotation: Quat) -> IVec3 {
    let scaled = rotation.xyz() * (TURN_STEPS.copysign(rotation.w) / (1.0 + rotation.w.abs()));
    (scaled + Vec3::splat(0.5).copysign(scaled)).as_ivec3()
}

#[inline]
pub(crate) fn turn(parameters: IVec3) -> Quat {
    let vector = parameters.as_vec3() / TURN_STEPS;
    let squared = vector.length_squared();
    Quat::from_vec4((2.0 * vector).extend(1.0 - squared) / (1.0 + squared))
}

#[derive(Clone, Copy)]
pub(crate) struct Step {
    shift: IVec3,
    turn: IVec3,
}

/// How three numbers are written.
struct Scale {
    /// The bits that the numbers of each class fit in.
    widths: [u8; 16],
    /// The class for each width.
    classes: [u8; 34],
    /// How many of those bits are kept, as long as no more than `most_dropped` go.
    kept: u32,
    most_dropped: u32,
}

const SHIFTS: Scale = Scale::new([0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 18, 24, 32], 8, 3);
const TURNS: Scale = Scale::new([0, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18], 7, 8);

impl Scale {
    const fn new(widths: [u8; 16], kept: u32, most_dropped: u32) -> Self {
        let (mut classes, mut width, mut class) = ([0; 34], 0, 0);
        while width < classes.len() {
            if class < 15 && width > widths[class] as usize {
                class += 1;
            }
            classes[width] = class as u8;
            width += 1;
        }
        Self { widths, classes, kept, most_dropped }
    }

    /// The bits that are written of each number, and those that are dropped.
    #[inline]
    fn split(&self, class: u32, exact: bool) -> (u32, u32) {
        let width = u32::from(self.widths[class as usize]);
        let dropped = if exact { 0 } else { width.saturating_sub(self.kept).min(self.most_dropped) };
        (width - dropped, dropped)
    }

    /// Returns what the reader will get.
    #[inline(always)]
    fn put(&self, bits: &mut BitWriter, numbers: IVec3, exact: bool) -> IVec3 {
        let all = numbers.x.unsigned_abs() | numbers.y.unsigned_abs() | numbers.z.unsigned_abs();
        if all == 0 {
            bits.put(0, 4);
            return IVec3::ZERO;
        }
        let class = u32::from(self.classes[33 - all.leading_zeros() as usize]);
        let (width, dropped) = self.split(class, exact);
        let largest = IVec3::splat(i32::MAX >> (32 - width));
        let rounded = (numbers.saturating_add(IVec3::splat(1 << dropped >> 1)) >> dropped).min(largest);
        let [x, y, z] = rounded.to_array().map(|number| number as u32 & u32::MAX >> (32 - width));
        if width <= 9 {
            bits.put(class | (x | (y | z << width) << width) << 4, 4 + 3 * width);
        } else {
            bits.put(class, 4);
            [x, y, z].into_iter().for_each(|number| bits.put(number, width));
        }
        rounded << dropped
    }

    fn take(&self, bits: &mut BitReader, exact: bool) -> Option<IVec3> {
        let (width, dropped) = self.split(bits.take(4)?, exact);
        if width == 0 {
            return Some(IVec3::ZERO);
        }
        let mut number = || Some((bits.take(width)? << (32 - width)) as i32 >> (32 - width) << dropped);
        Some(IVec3::new(number()?, number()?, number()?))
    }
}

/// The updates of one datagram, in order of slot.
pub(crate) struct MotionWriter {
    head: MotionHead,
    bits: BitWriter,
    next_slot: u32,
    age: u32,
}

impl MotionWriter {
    /// `gap` is the usual distance from one slot to the next.
    pub fn new(origin: ChunkCoord, gap: u32, capacity: usize) -> Self {
        let head = MotionHead { origin, count: 0, order: gap.max(1).ilog2().min(20) as u8 };
        Self { head, bits: BitWriter::with_capacity(capacity), next_slot: 0, age: 0 }
    }

    /// The baseline comes with its age. Returns the pose that the client will get.
    #[inline]
    pub fn put(&mut self, slot: u32, baseline: Option<(u32, Pose)>, pose: Pose) -> Pose {
        let (age, from) = baseline.unwrap_or_else(|| (0, Pose::at(self.head.origin)));
        self.bits.put_golomb(slot - self.next_slot, self.head.order.into());
        if age == self.age {
            self.bits.put(0, 1);
        } else {
            self.bits.put(age << 1 | 1, 7);
        }
        (self.next_slot, self.age) = (slot + 1, age);
        self.head.count += 1;
        let shift = SHIFTS.put(&mut self.bits, pose.position.wrapping_sub(from.position), age == 0);
        let turned = pose.rotation != from.rotation;
        let turn = if turned { parameters(pose.rotation * from.rotation.conjugate()) } else { IVec3::ZERO };
        from.after(Step { shift, turn: TURNS.put(&mut self.bits, turn, age == 0) })
    }

    pub fn head(&self) -> Option<MotionHead> {
        (self.head.count > 0).then_some(self.head)
    }

    pub fn len(&self) -> usize {
        self.bits.len()
    }

    pub fn append_to(&self, datagram: &mut Vec<u8>) {
        self.bits.append_to(datagram);
    }
}

/// Gives `take` each slot, the age of its baseline (zero if it has none) and its step.
pub(crate) fn read(head: MotionHead, bytes: &[u8], mut take: impl FnMut(u32, u32, Step) -> Heard) -> Heard {
    let (mut bits, mut next_slot, mut age) = (BitReader::new(bytes), 0u32, 0);
    for _ in 0..head.count {
        let mut update = || {
            let slot = next_slot.checked_add(bits.take_golomb(head.order.into())?)?;
            next_slot = slot.checked_add(1)?;
            if bits.take(1)? == 1 {
                age = bits.take(6)?;
            }
            Some((slot, Step { shift: SHIFTS.take(&mut bits, age == 0)?, turn: TURNS.take(&mut bits, age == 0)? }))
        };
        let (slot, step) = update().ok_or_else(|| malformed("the motion in a datagram is cut short"))?;
        take(slot, age, step)?;
    }
    Ok(())
}
