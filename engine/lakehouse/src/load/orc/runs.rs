//! ORC's run-length encodings. `None` means that the bytes ran out or make no sense.

pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn varint(&mut self) -> Option<u128> {
        let mut value = 0;
        for shift in (0..128).step_by(7) {
            let byte = self.byte()?;
            value |= u128::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    pub fn signed_varint(&mut self) -> Option<i128> {
        self.varint().map(|zigzag| (zigzag >> 1) as i128 ^ -((zigzag & 1) as i128))
    }

    /// Big-endian, and padded to a whole byte at the end.
    fn packed(&mut self, width: usize, count: usize) -> Option<Vec<u64>> {
        let (mut bytes, mut held, mut bits) = (self.take((width * count).div_ceil(8))?.iter(), 0u128, 0);
        let next = |_| {
            while bits < width {
                (held, bits) = (held << 8 | u128::from(*bytes.next()?), bits + 8);
            }
            bits -= width;
            Some((held >> bits & ((1 << width) - 1)) as u64)
        };
        (0..count).map(next).collect()
    }

    pub fn bytes(mut self, count: usize) -> Option<Vec<u8>> {
        let mut out = Vec::new();
        while out.len() < count {
            match self.byte()? as usize {
                run @ ..128 => out.resize(out.len() + run + 3, self.byte()?),
                literals => out.extend(self.take(256 - literals)?),
            }
        }
        out.truncate(count);
        Some(out)
    }

    pub fn flags(self, count: usize) -> Option<Vec<bool>> {
        let bytes = self.bytes(count.div_ceil(8))?;
        Some((0..count).map(|at| bytes[at / 8] & (0x80 >> (at % 8)) != 0).collect())
    }

    pub fn integers(mut self, count: usize, is_signed: bool, is_second_version: bool) -> Option<Vec<i64>> {
        let (mut out, decode) =
            (Vec::new(), |raw: u64| if is_signed { (raw >> 1) as i64 ^ -((raw & 1) as i64) } else { raw as i64 });
        while out.len() < count {
            if is_second_version {
                self.second_version_run(&mut out, decode)?
            } else {
                self.first_version_run(&mut out, decode)?
            }
        }
        out.truncate(count);
        Some(out)
    }

    fn first_version_run(&mut self, out: &mut Vec<i64>, decode: impl Fn(u64) -> i64) -> Option<()> {
        match i64::from(self.byte()?) {
            run @ ..128 => {
                let (step, first) = (i64::from(self.byte()? as i8), decode(self.varint()? as u64));
                out.extend((0..run + 3).map(|at| first.wrapping_add(at * step)));
            }
            literals => (literals..256).try_for_each(|_| self.varint().map(|raw| out.push(decode(raw as u64))))?,
        }
        Some(())
    }

    fn second_version_run(&mut self, out: &mut Vec<i64>, decode: impl Fn(u64) -> i64) -> Option<()> {
        let header = usize::from(self.byte()?);
        if header >> 6 == 0 {
            let value = self.packed(((header >> 3 & 7) + 1) * 8, 1)?[0];
            out.resize(out.len() + (header & 7) + 3, decode(value));
            return Some(());
        }
        let (code, count) = (header >> 1 & 31, ((header & 1) << 8 | usize::from(self.byte()?)) + 1);
        match header >> 6 {
            1 => out.extend(self.packed(width(code), count)?.into_iter().map(decode)),
            2 => self.patched_run(out, width(code), count)?,
            _ => {
                let (mut value, step) = (decode(self.varint()? as u64), self.signed_varint()? as i64);
                let later = if code == 0 {
                    vec![step.unsigned_abs(); count.saturating_sub(2)]
                } else {
                    self.packed(width(code), count.saturating_sub(2))?
                };
                out.push(value);
                for size in [step.unsigned_abs()].into_iter().chain(later).take(count - 1) {
                    value = if step < 0 { value.wrapping_sub(size as i64) } else { value.wrapping_add(size as i64) };
                    out.push(value);
                }
            }
        }
        Some(())
    }

    /// Offsets from a base, with the high bits of the few large ones stored apart.
    fn patched_run(&mut self, out: &mut Vec<i64>, bits: usize, count: usize) -> Option<()> {
        let (third, fourth) = (usize::from(self.byte()?), usize::from(self.byte()?));
        let (base_bits, patch_bits, gap_bits) = (((third >> 5) + 1) * 8, width(third & 31), (fourth >> 5) + 1);
        let (base, sign) = (self.packed(base_bits, 1)?[0], 1 << (base_bits - 1));
        let base = if base & sign == 0 { base as i64 } else { -((base ^ sign) as i64) };
        let (mut values, mut at) = (self.packed(bits, count)?, 0);
        for entry in self.packed((0..32).map(width).find(|width| *width >= patch_bits + gap_bits)?, fourth & 31)? {
            at += (entry >> patch_bits) as usize;
            *values.get_mut(at)? |= (entry & ((1 << patch_bits) - 1)).checked_shl(bits as u32)?;
        }
        out.extend(values.into_iter().map(|offset| base.wrapping_add(offset as i64)));
        Some(())
    }
}

fn width(code: usize) -> usize {
    if code < 24 { code + 1 } else { [26, 28, 30, 32, 40, 48, 56, 64][code - 24] }
}
