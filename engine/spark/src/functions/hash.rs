use super::binary::write_hex;
use super::{Call, Function, def};
use crate::error::bail;
use crate::kernel::{Args, In, Slot, rows, text};
use crate::typed::Typed;
use crate::{Error, Result, Type};
use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::IntervalMonthDayNano;
use sha2::Digest;
use std::ops::Range;

const LOWER_HEX: &[u8; 16] = b"0123456789abcdef";
const SEED: u64 = 42;

pub(super) const FUNCTIONS: &[Function] = &[
    def("md5", "bytes BINARY", "The MD5 digest, in hexadecimal", |c| {
        c.map(Type::String, text!(|out, bytes: &[u8]| write_hex(out, &md5::Md5::digest(bytes), LOWER_HEX)))
    }),
    def("sha1 sha", "bytes BINARY", "The SHA-1 digest, in hexadecimal", |c| {
        c.map(Type::String, text!(|out, bytes: &[u8]| write_hex(out, &sha1::Sha1::digest(bytes), LOWER_HEX)))
    }),
    def("sha2", "bytes BINARY, bits INT", "The SHA-224, 256, 384 or 512 digest, in hexadecimal", |c| {
        c.map(
            Type::String,
            rows!(|bytes: &[u8], bits: i32| {
                let mut out = String::with_capacity(128);
                match bits {
                    224 => write_hex(&mut out, &sha2::Sha224::digest(bytes), LOWER_HEX),
                    0 | 256 => write_hex(&mut out, &sha2::Sha256::digest(bytes), LOWER_HEX),
                    384 => write_hex(&mut out, &sha2::Sha384::digest(bytes), LOWER_HEX),
                    512 => write_hex(&mut out, &sha2::Sha512::digest(bytes), LOWER_HEX),
                    _ => return None,
                }
                Some(out)
            }),
        )
    }),
    def("crc32", "bytes BINARY", "The CRC-32 checksum", |c| {
        c.map(Type::Long, rows!(|bytes: &[u8]| i64::from(crc32fast::hash(bytes))))
    }),
    def("hash", "value ANY, more ANY...", "Spark's 32-bit Murmur3 hash", |c| {
        c.cast(hash_all(c, |bytes, seed| murmur3(bytes, seed as u32).into())?, &Type::Int)
    }),
    def("xxhash64", "value ANY, more ANY...", "Spark's 64-bit xxHash", |c| {
        hash_all(c, |bytes, seed| twox_hash::XxHash64::oneshot(seed, bytes))
    }),
];

/// Mixes the value at a position into a hash. NULL leaves it as it was.
type Mixer<'a> = Box<dyn Fn(usize, u64) -> u64 + 'a>;
type HashBytes = fn(&[u8], u64) -> u64;

fn hash_all(c: &Call, hash: HashBytes) -> Result<Typed> {
    if c.args.iter().any(|arg| arg.ty.contains(&|ty| matches!(ty, Type::Map(..)))) {
        bail!("DATATYPE_MISMATCH.HASH_MAP_TYPE", "A map cannot be hashed, because its order is not fixed.");
    }
    let types: Vec<Type> = c.args.iter().map(|arg| arg.ty.clone()).collect();
    c.map(Type::Long, move |args: &Args| {
        let mut hashes = vec![SEED; args.rows];
        for (arg, ty) in args.args.iter().zip(&types) {
            let mix = mixer(&arg.array, ty, hash)?;
            hashes.iter_mut().enumerate().for_each(|(row, so_far)| *so_far = mix(arg.index(row), *so_far));
        }
        Ok(std::sync::Arc::new(hashes.into_iter().map(|hash| hash as i64).collect::<arrow::array::Int64Array>())
            as ArrayRef)
    })
}

fn mixer<'a>(array: &'a ArrayRef, ty: &Type, hash: HashBytes) -> Result<Mixer<'a>> {
    fn each<'a, T: In<'a> + 'a>(array: &'a ArrayRef, mix: impl Fn(T, u64) -> u64 + 'a) -> Result<Mixer<'a>> {
        let column = Option::<T>::column(array).ok_or_else(|| Error::internal("a hashed value has the wrong type"))?;
        Ok(Box::new(move |row, seed| Option::<T>::get(&column, row).map_or(seed, |value| mix(value, seed))))
    }
    let (int, long) = (
        move |value: i32, seed| hash(&value.to_le_bytes(), seed),
        move |value: i64, seed| hash(&value.to_le_bytes(), seed),
    );
    match ty {
        Type::Null | Type::Map(..) => each(array, |_: Slot, seed| seed),
        Type::Boolean => each(array, move |value: bool, seed| int(value.into(), seed)),
        Type::Byte => each(array, move |value: i8, seed| int(value.into(), seed)),
        Type::Short => each(array, move |value: i16, seed| int(value.into(), seed)),
        Type::Int | Type::Date | Type::YearMonth(..) => each(array, int),
        Type::Long | Type::Timestamp | Type::TimestampNtz | Type::DayTime(..) => each(array, long),
        Type::Float => each(array, move |value: f32, seed| {
            int(if value.is_nan() { f32::NAN } else { value + 0.0 }.to_bits() as i32, seed)
        }),
        Type::Double => each(array, move |value: f64, seed| {
            long(if value.is_nan() { f64::NAN } else { value + 0.0 }.to_bits() as i64, seed)
        }),
        Type::Decimal(..=18, _) => each(array, move |value: i128, seed| long(value as i64, seed)),
        // The fewest big-endian bytes that hold the value and its sign, as Java's BigInteger gives.
        Type::Decimal(..) => each(array, move |value: i128, seed| {
            hash(&value.to_be_bytes()[((value ^ (value >> 127)).leading_zeros() as usize - 1) / 8..], seed)
        }),
        Type::String | Type::Binary => each(array, hash),
        Type::Calendar => {
            each(array, move |value: IntervalMonthDayNano, seed| int(value.months, long(value.nanoseconds, seed)))
        }
        Type::Array(element) => {
            let mix = mixer(array.as_list::<i32>().values(), element, hash)?;
            each(array, move |items: Range<usize>, seed| items.fold(seed, |seed, item| mix(item, seed)))
        }
        Type::Struct(fields) => {
            let columns = array.as_struct().columns().iter().zip(fields.iter());
            let mixers: Vec<_> =
                columns.map(|(column, field)| mixer(column, &field.ty, hash)).collect::<Result<_>>()?;
            each(array, move |Slot(row), seed| mixers.iter().fold(seed, |seed, mix| mix(row, seed)))
        }
    }
}

fn scramble(word: u32) -> u32 {
    word.wrapping_mul(0xCC9E_2D51).rotate_left(15).wrapping_mul(0x1B87_3593)
}

/// Spark's variant mixes each trailing byte as a whole signed word, so no Murmur3 library matches it.
pub(super) fn murmur3(bytes: &[u8], seed: u32) -> u32 {
    let (words, tail) = bytes.as_chunks();
    let words = words.iter().copied().map(u32::from_le_bytes).chain(tail.iter().map(|byte| *byte as i8 as u32));
    let mixed = words
        .fold(seed, |hash, word| (hash ^ scramble(word)).rotate_left(13).wrapping_mul(5).wrapping_add(0xE654_6B64));
    let hash = [(16, 0x85EB_CA6B), (13, 0xC2B2_AE35)]
        .iter()
        .fold(mixed ^ bytes.len() as u32, |hash, (shift, factor)| (hash ^ (hash >> shift)).wrapping_mul(*factor));
    hash ^ (hash >> 16)
}
