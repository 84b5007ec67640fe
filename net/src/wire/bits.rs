//! Numbers of any width, packed into bytes with the lowest bit first.

#[derive(Default)]
pub(super) struct BitWriter {
    bytes: Vec<u8>,
    /// Fewer than 32 bits that are not in `bytes` yet.
    pending: u64,
    count: u32,
}

impl BitWriter {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), ..Self::default() }
    }

    /// The lowest `width` bits of `value`, up to 32.
    #[inline]
    pub fn put(&mut self, value: u32, width: u32) {
        self.pending |= (u64::from(value) & ((1 << width) - 1)) << self.count;
        self.count += width;
        if self.count >= 32 {
            self.bytes.extend_from_slice(&(self.pending as u32).to_le_bytes());
            self.pending >>= 32;
            self.count -= 32;
        }
    }

    /// An exponential Golomb code: a number near `1 << order` takes about `order + 2` bits. It is below 2³⁰.
    #[inline]
    pub fn put_golomb(&mut self, value: u32, order: u32) {
        let shifted = value + (1 << order);
        let width = shifted.ilog2();
        self.put(1 << (width - order), width - order + 1);
        self.put(shifted, width);
    }

    /// In bytes, rounded up.
    pub fn len(&self) -> usize {
        self.bytes.len() + self.count.div_ceil(8) as usize
    }

    pub fn append_to(&self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(&self.bytes);
        bytes.extend_from_slice(&self.pending.to_le_bytes()[..self.count.div_ceil(8) as usize]);
    }
}

pub(super) struct BitReader<'a> {
    bytes: &'a [u8],
    pending: u64,
    count: u32,
}

impl<'a> BitReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, pending: 0, count: 0 }
    }

    /// Up to 32 bits, or `None` past the end.
    pub fn take(&mut self, width: u32) -> Option<u32> {
        while self.count < width {
            self.pending |= u64::from(*self.bytes.split_off_first()?) << self.count;
            self.count += 8;
        }
        let value = self.pending & ((1 << width) - 1);
        self.pending >>= width;
        self.count -= width;
        Some(value as u32)
    }

    pub fn take_golomb(&mut self, order: u32) -> Option<u32> {
        for width in order..31 {
            if self.take(1)? == 1 {
                return Some((1 << width | self.take(width)?) - (1 << order));
            }
        }
        None
    }
}
