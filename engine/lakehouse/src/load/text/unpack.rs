//! A file's bytes in order, decompressed if its name ends in `.gz` or `.zst`.

use crate::error::{Error, Result, bail};
use crate::load::files::SourceFile;
use bytes::Bytes;
use flate2::write::MultiGzDecoder;
use object_store::ObjectStoreExt;
use std::io::Write;
use zstd::stream::raw::Operation;

/// Fed at a time, which bounds what gzip can give at once.
const STEP_BYTES: usize = 16 << 10;
/// Past [`FREE_BYTES`], a file may be this many times its stored size.
const MAX_EXPANSION: u64 = 500;
const FREE_BYTES: u64 = 256 << 20;

enum Codec {
    Plain,
    Gzip(Box<MultiGzDecoder<Vec<u8>>>),
    /// With whether it stands between frames.
    Zstd(zstd::stream::raw::Decoder<'static>, bool),
}

pub(super) struct Unpacker {
    file: SourceFile,
    codec: Codec,
    fetched: u64,
    waiting: Bytes,
    given: u64,
    pub is_done: bool,
}

impl Unpacker {
    pub fn new(file: SourceFile) -> Result<Self> {
        let codec = match file.meta.location.extension().map(str::to_lowercase).as_deref() {
            Some("gz" | "gzip") => Codec::Gzip(MultiGzDecoder::new(Vec::new()).into()),
            Some("zst" | "zstd") => {
                Codec::Zstd(zstd::stream::raw::Decoder::new().map_err(|error| file.corrupt(error))?, false)
            }
            Some(other @ ("bz2" | "zip" | "xz" | "lz4" | "snappy" | "deflate" | "7z")) => {
                let error = Error::unsupported(format_args!(".{other} compression"));
                return Err(error.within(&file.name).with_help("Unpack it first, or use gzip or zstd."));
            }
            _ => Codec::Plain,
        };
        Ok(Self { file, codec, fetched: 0, waiting: Bytes::new(), given: 0, is_done: false })
    }

    /// About this many more bytes, or none.
    pub async fn next(&mut self, wanted: usize) -> Result<Bytes> {
        let meta = &self.file.meta;
        if self.waiting.is_empty() && self.fetched < meta.size {
            let end = meta.size.min(self.fetched + wanted as u64);
            self.waiting = self.file.store.get_range(&meta.location, self.fetched..end).await?;
            self.fetched = end;
        }
        let is_last = self.fetched == meta.size;
        let bytes = self
            .inflate(wanted, is_last)
            .map_err(|error| self.file.corrupt(format_args!("It cannot be decompressed: {error}")))?;
        self.given += bytes.len() as u64;
        if self.given > FREE_BYTES.max(self.fetched.saturating_mul(MAX_EXPANSION)) {
            bail!(
                "MLV_LIMIT",
                "{}: It unpacks to over {MAX_EXPANSION} times its size. If it is sound, unpack it first.",
                self.file.name
            );
        }
        Ok(bytes)
    }

    fn inflate(&mut self, wanted: usize, is_last: bool) -> std::io::Result<Bytes> {
        let waiting = &mut self.waiting;
        match &mut self.codec {
            Codec::Plain => {
                self.is_done = is_last;
                Ok(std::mem::take(waiting))
            }
            Codec::Gzip(decoder) => {
                while !waiting.is_empty() && decoder.get_ref().len() < wanted {
                    decoder.write_all(&waiting.split_to(waiting.len().min(STEP_BYTES)))?;
                }
                self.is_done = is_last && waiting.is_empty();
                if self.is_done {
                    decoder.try_finish()?;
                }
                Ok(std::mem::take(decoder.get_mut()).into())
            }
            Codec::Zstd(decoder, is_between_frames) => {
                let mut out = vec![0; wanted];
                let status = decoder.run_on_buffers(waiting, &mut out)?;
                *waiting = waiting.slice(status.bytes_read..);
                *is_between_frames = status.remaining == 0;
                let is_drained = is_last && waiting.is_empty();
                self.is_done = is_drained && *is_between_frames;
                if is_drained && !self.is_done && status.bytes_written == 0 {
                    return Err(std::io::Error::other("it is cut short"));
                }
                out.truncate(status.bytes_written);
                Ok(out.into())
            }
        }
    }
}
