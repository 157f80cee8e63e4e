//! A fuzzer's bytes as a series of decisions.

use fastrand::Rng;

/// A source of decisions. When an input runs out, each is the first of its options.
pub enum Choices<'a> {
    Input(&'a [u8]),
    /// Bulk that would be too long to spell out in an input.
    Noise(Rng),
}

impl<'a> Choices<'a> {
    /// The first `count` bytes of `input` as decisions, and the rest.
    pub fn split(input: &'a [u8], count: usize) -> (Self, &'a [u8]) {
        let (head, rest) = input.split_at(count.min(input.len()));
        (Self::Input(head), rest)
    }

    pub fn noise(seed: u64) -> Self {
        Self::Noise(Rng::with_seed(seed))
    }

    pub fn byte(&mut self) -> u8 {
        match self {
            Self::Input(bytes) => bytes.split_off_first().copied().unwrap_or(0),
            Self::Noise(rng) => rng.u8(..),
        }
    }

    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.byte()).collect()
    }

    pub fn flag(&mut self) -> bool {
        self.byte() & 1 == 1
    }

    pub fn below(&mut self, end: usize) -> usize {
        let bytes = if end <= 256 { 1 } else { 3 };
        (0..bytes).fold(0, |number, _| number << 8 | usize::from(self.byte())) % end.max(1)
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// A signed number of up to `bits` bits, any length being as likely as another.
    pub fn number(&mut self, bits: usize) -> i128 {
        let bits = 1 + self.below(bits);
        let number = (0..bits.div_ceil(8)).fold(0, |all, _| all << 8 | i128::from(self.byte()));
        number << (128 - bits) >> (128 - bits)
    }

    /// `text` with one span repeated until the whole has about `len` bytes.
    pub fn stretch(&mut self, text: &[u8], len: usize) -> Vec<u8> {
        let (head, rest) = text.split_at(self.below(text.len()));
        let (span, tail) = rest.split_at(rest.len().min(1 + self.below(64)));
        [head, &span.repeat(1 + len / span.len().max(1)), tail].concat()
    }
}

/// True for one input in `odds`. As a hash decides, the mutants of a slow case are mostly quick.
pub fn rarely(input: &[u8], odds: u64) -> bool {
    let mut hasher = std::hash::DefaultHasher::new();
    std::hash::Hash::hash(input, &mut hasher);
    std::hash::Hasher::finish(&hasher).is_multiple_of(odds)
}
