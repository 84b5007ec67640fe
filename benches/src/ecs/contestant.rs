//! What an ECS must do to take part.
//!
//! Entities hold `A` and `B`, and for a while `C`, each three `f32`. Methods take many entities at
//! once, so that a peer may borrow its storage once.

pub type Vector = [f32; 3];

/// The `B` of every entity.
pub const STEP: Vector = [1.0, 2.0, 3.0];

#[inline(always)]
pub fn advance(a: &mut Vector, b: &Vector) {
    a[0] += b[0];
    a[1] += b[1];
    a[2] += b[2];
}

/// Folds a value into a checksum that does not depend on order.
#[inline(always)]
pub fn tally(sum: u64, a: &Vector) -> u64 {
    sum.wrapping_add(a[0].to_bits().into())
}

/// How a system goes through its matches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loop {
    /// A `for` loop.
    For,
    /// `for_each`.
    ForEach,
    /// A loop over slices, as from `contiguous_iter_mut`.
    Slices,
}

pub trait Contestant: Send + 'static {
    type Id: Copy + Send;
    /// Whether it is compared on [`Loop::Slices`].
    const HAS_SLICES: bool = true;

    fn new() -> Self;
    /// Spawns one entity with this `A`, and `STEP` as its `B`.
    fn spawn(&mut self, a: Vector) -> Self::Id;
    fn despawn(&mut self, ids: &[Self::Id]);
    fn add_b(&mut self, ids: &[Self::Id]);
    fn remove_b(&mut self, ids: &[Self::Id]);
    fn add_c(&mut self, ids: &[Self::Id]);
    fn remove_c(&mut self, ids: &[Self::Id]);
    /// Tallies the `A` of those that have one.
    fn get(&mut self, ids: &[Self::Id]) -> u64;
    /// Tallies the `C` of those that have one.
    fn get_c(&mut self, ids: &[Self::Id]) -> u64;
    /// Advances the `A` of each by `STEP`.
    fn write(&mut self, ids: &[Self::Id]);
    /// Advances every `A` by its `B`.
    fn iterate(&mut self, style: Loop);

    /// Tallies each `A` that changed since the last call, if the ECS can tell.
    fn read_changed(&mut self) -> Option<u64> {
        None
    }

    /// Makes a schedule of 20 systems, each of which advances its own component on so many new
    /// entities. `threads` is for an ECS that must be told to use them.
    /// False if the ECS is not compared on schedules.
    fn build_schedule(&mut self, _each: usize, _style: Loop, _threads: bool) -> bool {
        false
    }

    fn run_schedule(&mut self) {}

    /// Tallies the components of the first and last of those systems.
    fn tally_schedule(&mut self) -> u64 {
        0
    }
}
