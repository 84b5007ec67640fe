//! Asks the processor for memory that a scan is about to reach, so that the misses overlap.

#![allow(unsafe_code)]

/// An array, as addresses only.
#[derive(Clone, Copy)]
pub(crate) struct Addresses {
    first: *const u8,
    stride: usize,
}

impl Addresses {
    pub fn of<T>(items: &[T]) -> Self {
        Self { first: items.as_ptr().cast(), stride: size_of::<T>() }
    }

    #[inline(always)]
    pub(super) fn prefetch(self, slot: usize) {
        prefetch(self.first.wrapping_add(slot.wrapping_mul(self.stride)));
    }
}

#[inline(always)]
fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch neither reads nor faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
