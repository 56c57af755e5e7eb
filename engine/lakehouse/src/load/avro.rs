//! Avro container files. `arrow-avro` decodes the rows, but trusts the framing: it ends quietly where a file
//! is cut short, and never ends where a block holds more than it says. So the blocks are walked here.

use super::files::SourceFile;
use crate::error::{Error, Result};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow_avro::reader::{Reader, ReaderBuilder};
use bytes::Bytes;
use memchr::memmem;
use prost::encoding::{decode_varint, encode_varint};
use std::io::{BufRead, Read};

const SYNC_BYTES: usize = 16;
const MAX_BLOCK_ROWS: usize = 1 << 24;
/// Spark has no type for these, and reads what they are stored as.
const PLAIN_TYPES: [&str; 3] = ["\"uuid\"", "\"time-millis\"", "\"time-micros\""];

pub(super) struct AvroFile {
    file: SourceFile,
    header: Vec<u8>,
    blocks: Bytes,
    pub schema: SchemaRef,
}

impl AvroFile {
    pub async fn open(file: SourceFile) -> Result<Self> {
        let bytes = file.whole().await?;
        let first = reader(&file, &bytes[..], 1)?;
        if let Some(codec @ (b"bzip2" | b"xz")) = first.avro_header().get("avro.codec") {
            return Err(Error::unsupported(format_args!("{} compression", codec.escape_ascii())).within(&file.name));
        }
        let length = memmem::find(&bytes, &first.avro_header().sync()).map_or(bytes.len(), |at| at + SYNC_BYTES);
        let header = without_plain_types(&bytes[..length]);
        let schema = reader(&file, &header[..], 1)?.schema();
        Ok(Self { file, header, blocks: bytes.slice(length..), schema })
    }

    fn block(&mut self) -> Result<Option<RecordBatch>> {
        let broken = || self.file.corrupt("It is cut short, or a block is not as long as it says.");
        let (rows, size) = length(&mut self.blocks).zip(length(&mut self.blocks)).ok_or_else(broken)?;
        let sync = &self.header[self.header.len().saturating_sub(SYNC_BYTES)..];
        if rows > MAX_BLOCK_ROWS || !self.blocks.get(size..).is_some_and(|after| after.starts_with(sync)) {
            return Err(broken());
        }
        // With a count that cannot run out, rows past the stated ones show up as a second batch.
        let (block, mut lengths) = (self.blocks.split_to(size + SYNC_BYTES), Vec::new());
        [u64::from(u32::MAX >> 1), size as u64].into_iter().for_each(|length| encode_varint(length * 2, &mut lengths));
        let mut batches = reader(&self.file, self.header.chain(&lengths[..]).chain(&block[..]), rows.max(1))?;
        let batch = batches.next().transpose().map_err(|error| self.file.corrupt(error))?;
        if batch.as_ref().map_or(0, RecordBatch::num_rows) != rows || batches.next().is_some() {
            return Err(broken());
        }
        Ok(batch)
    }
}

impl Iterator for AvroFile {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.blocks.is_empty() {
            if let Some(batch) = self.block().inspect_err(|_| self.blocks.clear()).transpose() {
                return Some(batch);
            }
        }
        None
    }
}

fn reader<R: BufRead>(file: &SourceFile, bytes: R, batch_rows: usize) -> Result<Reader<R>> {
    ReaderBuilder::new().with_batch_size(batch_rows).build(bytes).map_err(|error| file.corrupt(error))
}

fn length(bytes: &mut Bytes) -> Option<usize> {
    decode_varint(bytes).ok().filter(|zigzag| zigzag % 2 == 0).and_then(|zigzag| usize::try_from(zigzag / 2).ok())
}

/// A logical type that a reader does not know is ignored, so spoiling its name is enough.
fn without_plain_types(header: &[u8]) -> Vec<u8> {
    let (key, mut changed) = (b"\"logicalType\"", header.to_vec());
    for after in memmem::find_iter(header, key).map(|at| at + key.len()) {
        let value = after + header[after..].iter().take_while(|byte| b" \t\r\n:".contains(byte)).count();
        if PLAIN_TYPES.iter().any(|name| header[value..].starts_with(name.as_bytes())) {
            changed[value + 1] = b'_';
        }
    }
    changed
}
