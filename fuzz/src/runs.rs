//! ORC's run-length encodings, decoded a bit at a time as the specification describes them.

/// Each method reads one run, or gives `None` if that is cut off or not valid.
pub struct Runs<'a> {
    bytes: &'a [u8],
    bits_read: usize,
}

fn unzigzag(stored: u64) -> i64 {
    if stored.is_multiple_of(2) { (stored / 2) as i64 } else { !(stored / 2) as i64 }
}

fn integer(stored: u64, signed: bool) -> i64 {
    if signed { unzigzag(stored) } else { stored as i64 }
}

fn width_of(code: u64) -> u64 {
    if code < 24 { code + 1 } else { [26, 28, 30, 32, 40, 48, 56, 64][code as usize - 24] }
}

fn steady(first: i64, step: i64, len: u64) -> Vec<i64> {
    (0..len as i64).map(|index| first.wrapping_add(step.wrapping_mul(index))).collect()
}

impl<'a> Runs<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, bits_read: 0 }
    }

    fn bits(&mut self, count: u64) -> Option<u64> {
        (0..count).try_fold(0, |value, _| {
            let bit = self.bytes.get(self.bits_read / 8)? >> (7 - self.bits_read % 8) & 1;
            self.bits_read += 1;
            Some(value << 1 | u64::from(bit))
        })
    }

    fn packed(&mut self, count: u64, width: u64) -> Option<Vec<u64>> {
        let values = (0..count).map(|_| self.bits(width)).collect();
        self.bits_read = self.bits_read.next_multiple_of(8);
        values
    }

    /// The groups of seven bits of a varint, lowest first.
    fn groups(&mut self, most: usize) -> Option<Vec<u64>> {
        let mut groups = Vec::new();
        while groups.len() < most {
            let more = self.bits(1)?;
            groups.push(self.bits(7)?);
            if more == 0 {
                return Some(groups);
            }
        }
        None
    }

    fn varint(&mut self) -> Option<u64> {
        Some(self.groups(10)?.iter().rfold(0, |value, group| value << 7 | group))
    }

    pub fn decimal(&mut self) -> Option<i128> {
        let stored = (self.groups(19)?.iter())
            .try_rfold(0u128, |value, &group| Some(value.checked_mul(128)? + u128::from(group)))?;
        Some(if stored % 2 == 0 { (stored / 2) as i128 } else { !(stored / 2) as i128 })
    }

    pub fn bytes(&mut self) -> Option<Vec<u64>> {
        match self.bits(8)? {
            header @ ..128 => Some(vec![self.bits(8)?; header as usize + 3]),
            header => self.packed(256 - header, 8),
        }
    }

    pub fn version_1(&mut self, signed: bool) -> Option<Vec<i64>> {
        match self.bits(8)? {
            header @ ..128 => {
                let step = self.bits(8)? as i8;
                Some(steady(integer(self.varint()?, signed), step.into(), header + 3))
            }
            header => (header..256).map(|_| Some(integer(self.varint()?, signed))).collect(),
        }
    }

    pub fn version_2(&mut self, signed: bool) -> Option<Vec<i64>> {
        let form = self.bits(2)?;
        if form == 0 {
            let (bytes, len) = (self.bits(3)? + 1, self.bits(3)? + 3);
            return Some(steady(integer(self.bits(8 * bytes)?, signed), 0, len));
        }
        let (code, len) = (self.bits(5)?, self.bits(9)? + 1);
        match form {
            1 => Some(
                self.packed(len, width_of(code))?.iter().map(|&v| integer(v, signed)).collect(),
            ),
            2 => self.patched_base(len, width_of(code)),
            _ => self.delta(len, code, signed),
        }
    }

    fn delta(&mut self, len: u64, code: u64, signed: bool) -> Option<Vec<i64>> {
        let (first, step) = (integer(self.varint()?, signed), unzigzag(self.varint()?));
        if code == 0 {
            return Some(steady(first, step, len));
        }
        let mut values = steady(first, step, 2);
        for size in self.packed(len.checked_sub(2)?, width_of(code))? {
            let change = (size as i64).wrapping_mul(if step < 0 { -1 } else { 1 });
            values.push(values[values.len() - 1].wrapping_add(change));
        }
        Some(values)
    }

    fn patched_base(&mut self, len: u64, width: u64) -> Option<Vec<i64>> {
        let (base_bytes, patch_width) = (self.bits(3)? + 1, width_of(self.bits(5)?));
        let (gap_width, patches) = (self.bits(3)? + 1, self.bits(5)?);
        let entry_width = (0..32).map(width_of).find(|&width| width >= gap_width + patch_width)?;
        let (negative, size) = (self.bits(1)? == 1, self.bits(8 * base_bytes - 1)? as i64);
        let mut values = self.packed(len, width)?;
        let mut at = 0;
        for entry in self.packed(patches, entry_width)? {
            at += usize::from((entry >> patch_width) as u8);
            let patch = (entry % (1 << patch_width)).unbounded_shl(width as u32);
            let value = values.get_mut(at)?;
            *value = value.wrapping_add(patch);
        }
        let base = if negative { -size } else { size };
        Some(values.iter().map(|&value| base.wrapping_add(value as i64)).collect())
    }
}
