//! A file's text, decoded a piece at a time.

use crate::error::{Error, Result, bail};
use encoding_rs::{Decoder, DecoderResult, Encoding};
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use std::sync::Arc;

const CHUNK_BYTES: usize = 4 << 20;
const MAX_RECORD_BYTES: usize = 64 << 20;

pub(super) struct Text {
    store: Arc<dyn ObjectStore>,
    meta: ObjectMeta,
    decoder: Decoder,
    bytes_read: u64,
    buffer: String,
    position: usize,
    line: usize,
}

impl Text {
    pub fn new(store: Arc<dyn ObjectStore>, meta: ObjectMeta, encoding: Option<&'static Encoding>) -> Self {
        let decoder = encoding.unwrap_or(encoding_rs::UTF_8).new_decoder();
        Self { store, meta, decoder, bytes_read: 0, buffer: String::new(), position: 0, line: 1 }
    }

    /// What has been decoded and not consumed.
    pub fn rest(&self) -> &str {
        &self.buffer[self.position..]
    }

    /// Whether [`Text::rest`] runs to the end of the file.
    pub fn is_complete(&self) -> bool {
        self.bytes_read == self.meta.size
    }

    pub fn line(&self) -> usize {
        self.line
    }

    pub fn consume(&mut self, length: usize) {
        // A file that changed since its header was read may not have a character boundary here.
        let consumed = self.rest().get(..length).unwrap_or(self.rest());
        let (length, breaks) = (consumed.len(), line_breaks(consumed));
        self.position += length;
        self.line += breaks;
    }

    /// Decodes until this much is waiting, or the file ends.
    pub async fn fill(&mut self, length: usize) -> Result<()> {
        while self.rest().len() < length && !self.is_complete() {
            self.decode(length.max(4096)).await?;
        }
        Ok(())
    }

    pub async fn read_on(&mut self) -> Result<()> {
        self.decode(CHUNK_BYTES.max(self.rest().len())).await
    }

    async fn decode(&mut self, length: usize) -> Result<()> {
        let path = &self.meta.location;
        if self.rest().len() > MAX_RECORD_BYTES {
            bail!(
                "MALFORMED_RECORD_IN_PARSING",
                "{path}, line {}: A row is over {} MiB long. A quote may be left open.",
                self.line,
                MAX_RECORD_BYTES >> 20
            );
        }
        self.buffer.drain(..std::mem::take(&mut self.position));
        let end = self.meta.size.min(self.bytes_read + length as u64);
        let bytes = self.store.get_range(path, self.bytes_read..end).await?;
        self.bytes_read = end;
        self.buffer.reserve(self.decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
        let (outcome, _) =
            self.decoder.decode_to_string_without_replacement(&bytes, &mut self.buffer, end == self.meta.size);
        if outcome == DecoderResult::InputEmpty {
            return Ok(());
        }
        let (line, encoding) = (self.line + line_breaks(&self.buffer), self.decoder.encoding().name());
        let help = "Name its encoding in FORMAT_OPTIONS, such as 'encoding' = 'windows-1252'. If it is compressed, unpack it first.";
        Err(Error::new("MALFORMED_CHARACTER_CODING", format!("{path}, line {line}: The file is not {encoding} text."))
            .with_help(help))
    }
}

fn line_breaks(text: &str) -> usize {
    let count = |byte| memchr::memchr_iter(byte, text.as_bytes()).count();
    Some(count(b'\n')).filter(|count| *count > 0).unwrap_or_else(|| count(b'\r'))
}
