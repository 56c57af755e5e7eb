//! Decodes the columns of one stripe. `None` means that the stripe does not follow the format.

use super::layout::{StripeFooter, TypeNode};
use super::runs::Input;
use arrow::array::timezone::Tz;
use arrow::array::*;
use arrow::buffer::OffsetBuffer;
use arrow::compute::{cast, take};
use arrow::datatypes::DataType;
use chrono::{Offset, TimeZone};
use std::collections::HashMap;
use std::sync::Arc;

const PRESENT: u32 = 0;
const DATA: u32 = 1;
const LENGTH: u32 = 2;
const DICTIONARY: u32 = 3;
const SECONDARY: u32 = 5;
/// In one column of one stripe.
const MAX_VALUES: usize = 1 << 27;
const LOCAL_TIMESTAMP: u32 = 9;

pub struct Columns<'a> {
    pub types: &'a [TypeNode],
    pub footer: StripeFooter,
    /// Decompressed, by column and kind.
    pub streams: HashMap<(u32, u32), Vec<u8>>,
}

impl Columns<'_> {
    fn stream(&self, column: u32, kind: u32) -> Input<'_> {
        Input(self.streams.get(&(column, kind)).map_or(&[], Vec::as_slice))
    }

    fn integers(&self, column: u32, kind: u32, count: usize, is_signed: bool) -> Option<Vec<i64>> {
        self.stream(column, kind).integers(count, is_signed, self.footer.encodings.get(column as usize)?.kind >= 2)
    }

    fn offsets(&self, column: u32, count: usize) -> Option<OffsetBuffer<i32>> {
        let lengths: Vec<usize> = self
            .integers(column, LENGTH, count, false)?
            .into_iter()
            .map(|length| length.try_into().ok())
            .collect::<Option<_>>()?;
        lengths.iter().try_fold(0i32, |total, length| total.checked_add((*length).try_into().ok()?))?;
        Some(OffsetBuffer::from_lengths(lengths))
    }

    /// Only the values that are present are stored, and only they have children.
    pub fn read(&self, column: u32, data_type: &DataType, count: usize) -> Option<ArrayRef> {
        if count > MAX_VALUES {
            return None;
        } else if !self.streams.contains_key(&(column, PRESENT)) {
            return self.values(column, data_type, count);
        }
        let present = self.stream(column, PRESENT).flags(count)?;
        let mut stored = 0..;
        let places: UInt32Array =
            present.iter().map(|is_present| is_present.then(|| stored.next()).flatten()).collect();
        match stored.start {
            0 => Some(new_null_array(data_type, count)),
            values => take(&self.values(column, data_type, values as usize)?, &places, None).ok(),
        }
    }

    fn values(&self, column: u32, data_type: &DataType, count: usize) -> Option<ArrayRef> {
        let (node, data) = (self.types.get(column as usize)?, self.stream(column, DATA));
        let child = |at: usize, field: &arrow::datatypes::FieldRef, count| {
            self.read(*node.children.get(at)?, field.data_type(), count)
        };
        Some(match data_type {
            DataType::Boolean => Arc::new(BooleanArray::from(data.flags(count)?)),
            DataType::Int8 => {
                Arc::new(Int8Array::from_iter_values(data.bytes(count)?.into_iter().map(|byte| byte as i8)))
            }
            DataType::Float32 => Arc::new(Float32Array::from_iter_values(
                data.0.as_chunks().0.get(..count)?.iter().copied().map(f32::from_le_bytes),
            )),
            DataType::Float64 => Arc::new(Float64Array::from_iter_values(
                data.0.as_chunks().0.get(..count)?.iter().copied().map(f64::from_le_bytes),
            )),
            DataType::Utf8View | DataType::Binary => self.strings(column, data_type, count)?,
            DataType::Decimal128(precision, scale) => self.decimals(column, *precision, *scale, count)?,
            DataType::Timestamp(..) => self.timestamps(column, node.kind == LOCAL_TIMESTAMP, count)?,
            DataType::Struct(fields) => {
                let children =
                    fields.iter().enumerate().map(|(at, field)| child(at, field, count)).collect::<Option<_>>()?;
                Arc::new(StructArray::try_new_with_length(fields.clone(), children, None, count).ok()?)
            }
            DataType::List(element) => {
                let offsets = self.offsets(column, count)?;
                Arc::new(
                    ListArray::try_new(
                        element.clone(),
                        offsets.clone(),
                        child(0, element, offsets[count] as usize)?,
                        None,
                    )
                    .ok()?,
                )
            }
            DataType::Map(entries, _) => {
                let offsets = self.offsets(column, count)?;
                let pairs = self.values(column, entries.data_type(), offsets[count] as usize)?;
                Arc::new(MapArray::try_new(entries.clone(), offsets, pairs.as_struct().clone(), None, false).ok()?)
            }
            _ => cast(&Int64Array::from(self.integers(column, DATA, count, true)?), data_type)
                .ok()
                .filter(|values| values.null_count() == 0)?,
        })
    }

    fn strings(&self, column: u32, data_type: &DataType, count: usize) -> Option<ArrayRef> {
        let encoding = self.footer.encodings.get(column as usize)?;
        let is_dictionary = encoding.kind % 2 == 1;
        let (kind, stored) = if is_dictionary {
            (DICTIONARY, (encoding.dictionary_size as usize).min(MAX_VALUES))
        } else {
            (DATA, count)
        };
        let bytes =
            BinaryArray::try_new(self.offsets(column, stored)?, self.stream(column, kind).0.into(), None).ok()?;
        let values: ArrayRef = match data_type {
            DataType::Binary => Arc::new(bytes),
            _ => Arc::new(StringViewArray::from(&StringArray::try_from_binary(bytes).ok()?)),
        };
        if !is_dictionary {
            return Some(values);
        }
        let keys = Some(self.integers(column, DATA, count, false)?)
            .filter(|keys| keys.iter().all(|key| (0..stored as i64).contains(key)))?;
        take(&values, &Int64Array::from(keys), None).ok()
    }

    /// Each value has a scale of its own.
    fn decimals(&self, column: u32, precision: u8, scale: i8, count: usize) -> Option<ArrayRef> {
        let mut digits = self.stream(column, DATA);
        let rescaled = |own: i64| match (digits.signed_varint()?, i64::from(scale).checked_sub(own)?) {
            (value, more @ 0..) => value.checked_mul(10i128.checked_pow(more.try_into().ok()?)?),
            (value, fewer) => Some(value / 10i128.checked_pow(fewer.unsigned_abs().try_into().ok()?)?),
        };
        let values: Vec<i128> =
            self.integers(column, SECONDARY, count, true)?.into_iter().map(rescaled).collect::<Option<_>>()?;
        let values = Decimal128Array::from(values).with_precision_and_scale(precision, scale).ok()?;
        values.validate_decimal_precision(precision).ok().map(|()| Arc::new(values) as ArrayRef)
    }

    /// Seconds count from the start of 2015. A local timestamp is the writer's wall clock, which Spark in UTC takes as it stands.
    fn timestamps(&self, column: u32, is_local: bool, count: usize) -> Option<ArrayRef> {
        let zone: Tz = Some(self.footer.writer_zone.as_str())
            .filter(|zone| is_local && !zone.is_empty())
            .unwrap_or("UTC")
            .parse()
            .ok()?;
        let start = zone.with_ymd_and_hms(2015, 1, 1, 0, 0, 0).single()?.timestamp();
        let micros = |(seconds, coded): (i64, i64)| {
            let nanos = (coded >> 3).checked_mul(if coded & 7 == 0 { 1 } else { 10i64.pow((coded & 7) as u32 + 1) })?;
            let seconds = start.checked_add(seconds)?;
            let seconds = seconds - i64::from(seconds < 0 && nanos > 999_999);
            let offset = zone.timestamp_opt(seconds, 0).single()?.offset().fix().local_minus_utc();
            (seconds + i64::from(offset)).checked_mul(1_000_000)?.checked_add(nanos.div_euclid(1000))
        };
        let parts =
            self.integers(column, DATA, count, true)?.into_iter().zip(self.integers(column, SECONDARY, count, false)?);
        Some(Arc::new(
            TimestampMicrosecondArray::from(parts.map(micros).collect::<Option<Vec<_>>>()?).with_timezone("UTC"),
        ))
    }
}
