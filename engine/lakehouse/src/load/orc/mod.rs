//! ORC files, a stripe at a time.

mod columns;
mod layout;
mod runs;

use super::files::SourceFile;
use crate::error::{Error, Result};
use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{DataType, Schema, SchemaRef};
use columns::Columns;
use layout::{Footer, Postscript, StripeFooter};
use mlv_spark::Type;
use object_store::ObjectStoreExt;
use prost::Message;
use std::io::Read;
use std::sync::Arc;

/// It bounds the reader's recursion. A table's own limit is lower.
const MAX_DEPTH: usize = 100;
const LZO: u32 = 3;
/// A block's header has 23 bits for its length.
const MAX_BLOCK_BYTES: usize = 1 << 23;
/// Of one stripe's streams, decompressed.
const MAX_STRIPE_BYTES: usize = 1 << 30;

#[derive(Debug)]
pub(super) struct OrcFile {
    file: SourceFile,
    postscript: Postscript,
    footer: Footer,
    pub schema: SchemaRef,
}

impl OrcFile {
    pub async fn open(file: &SourceFile) -> Result<Self> {
        let (size, broken) = (file.meta.size, || file.corrupt("It is not an ORC file, or it is cut short."));
        let tail = file.store.get_range(&file.meta.location, size.saturating_sub(256)..size).await?;
        let (length, rest) = tail.split_last().ok_or_else(broken)?;
        let stored = rest
            .len()
            .checked_sub(usize::from(*length))
            .map(|start| &rest[start..])
            .filter(|stored| stored.ends_with(b"ORC"));
        let postscript = stored.and_then(|stored| Postscript::decode(stored).ok()).ok_or_else(broken)?;
        if postscript.compression == LZO {
            return Err(Error::unsupported("LZO compression").within(&file.name));
        }
        let end = size - 1 - u64::from(*length);
        let start = end.checked_sub(postscript.footer_length).filter(|start| *start < end).ok_or_else(broken)?;
        let bytes =
            decompress(&postscript, &file.store.get_range(&file.meta.location, start..end).await?, MAX_STRIPE_BYTES);
        let footer = bytes.and_then(|bytes| Footer::decode(&bytes[..]).ok()).ok_or_else(broken)?;
        let Some(DataType::Struct(fields)) = type_of(&footer, &mut 0, 0).map(|ty| ty.to_arrow()) else {
            return Err(file.corrupt("Its rows are not a struct of types that Spark has. A UNION is none."));
        };
        Ok(Self { file: file.clone(), postscript, footer, schema: Arc::new(Schema::new(fields)) })
    }

    pub fn stripes(&self) -> usize {
        self.footer.stripes.len()
    }

    pub async fn read(&self, stripe: usize) -> Result<RecordBatch> {
        let (place, file) = (&self.footer.stripes[stripe], &self.file);
        let broken = || file.corrupt(format_args!("Its stripe {stripe} is damaged, or holds over 1 GiB."));
        let end = [place.index_length, place.data_length, place.footer_length]
            .into_iter()
            .try_fold(place.offset, u64::checked_add);
        let end =
            end.filter(|end| (place.offset.saturating_add(1)..=file.meta.size).contains(end)).ok_or_else(broken)?;
        let bytes = file.store.get_range(&file.meta.location, place.offset..end).await?;
        self.decode(&bytes, place).ok_or_else(broken)
    }

    fn decode(&self, bytes: &[u8], place: &layout::Stripe) -> Option<RecordBatch> {
        let (mut stored, footer) = bytes.split_at_checked(bytes.len().checked_sub(place.footer_length as usize)?)?;
        let footer = StripeFooter::decode(&decompress(&self.postscript, footer, MAX_STRIPE_BYTES)?[..]).ok()?;
        let (mut streams, mut room) = (std::collections::HashMap::new(), MAX_STRIPE_BYTES);
        for stream in &footer.streams {
            let bytes = decompress(&self.postscript, stored.split_off(..stream.length.try_into().ok()?)?, room)?;
            room = room.checked_sub(bytes.len())?;
            streams.insert((stream.column, stream.kind), bytes);
        }
        let columns = Columns { types: &self.footer.types, footer, streams };
        let rows = columns.read(0, &DataType::Struct(self.schema.fields().clone()), place.rows.try_into().ok()?)?;
        RecordBatch::try_new(self.schema.clone(), rows.as_struct().columns().to_vec()).ok()
    }
}

/// The type of column `next`, which moves past it and its children.
fn type_of(footer: &Footer, next: &mut u32, depth: usize) -> Option<Type> {
    let node = footer.types.get(*next as usize).filter(|_| depth <= MAX_DEPTH)?;
    *next += 1;
    let mut child = |id: &u32| if id == next { type_of(footer, next, depth + 1) } else { None };
    let children: Vec<Type> = node.children.iter().map(&mut child).collect::<Option<_>>()?;
    Some(match (node.kind, &children[..]) {
        (kind @ 0..=6, []) => {
            [Type::Boolean, Type::Byte, Type::Short, Type::Int, Type::Long, Type::Float, Type::Double][kind as usize]
                .clone()
        }
        (7 | 16 | 17, []) => Type::String,
        (8, []) => Type::Binary,
        (9 | 18, []) => Type::Timestamp,
        (10, [element]) => Type::array(element.clone()),
        (11, [key, value]) => Type::map(key.clone(), value.clone()),
        (12, _) if node.names.len() == children.len() => Type::structure(node.names.iter().cloned().zip(children)),
        // Hive 0.11 stated no precision.
        (14, []) if node.precision == 0 => Type::Decimal(38, 10),
        (14, []) if node.scale <= node.precision && node.precision <= 38 => {
            Type::Decimal(node.precision as u8, node.scale as u8)
        }
        (15, []) => Type::Date,
        _ => return None,
    })
}

fn decompress(postscript: &Postscript, mut stored: &[u8], room: usize) -> Option<Vec<u8>> {
    if postscript.compression == 0 {
        return Some(stored.to_vec());
    }
    let (mut out, block) = (
        Vec::new(),
        MAX_BLOCK_BYTES.min(if postscript.block_size == 0 { usize::MAX } else { postscript.block_size as usize }),
    );
    while !stored.is_empty() && out.len() <= room {
        let header = stored.split_off(..3)?.iter().rev().fold(0, |header, byte| header << 8 | usize::from(*byte));
        let bytes = stored.split_off(..header >> 1)?;
        match postscript.compression {
            _ if header & 1 == 1 => out.extend(bytes),
            1 => drop(flate2::read::DeflateDecoder::new(bytes).take(block as u64).read_to_end(&mut out).ok()?),
            2 if snap::raw::decompress_len(bytes).ok()? <= block => {
                out.extend(snap::raw::Decoder::new().decompress_vec(bytes).ok()?)
            }
            4 => out.extend(lz4_flex::block::decompress(bytes, block).ok()?),
            5 => out.extend(zstd::bulk::decompress(bytes, block).ok()?),
            _ => return None,
        }
    }
    stored.is_empty().then_some(out)
}
