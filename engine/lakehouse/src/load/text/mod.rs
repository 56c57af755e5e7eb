//! A file's text, decoded a piece at a time and cut between records, so that threads can share it.

mod inference;
mod unpack;
mod values;

pub(super) use inference::{Inference, is_exact_as_double};
pub(super) use values::{AMBIGUOUS_DATE, ColumnReader, TextRules, unread_rows};

use super::files::SourceFile;
use crate::error::{Error, Result, bail};
use encoding_rs::{Decoder, DecoderResult, Encoding};
use futures::StreamExt;
use futures::lock::Mutex;
use futures::stream::BoxStream;
use std::sync::Arc;
use unpack::Unpacker;

const CHUNK_BYTES: usize = 2 << 20;
const MAX_RECORD_BYTES: usize = 64 << 20;

pub(super) struct Text {
    name: String,
    bytes: Unpacker,
    decoder: Decoder,
    buffer: String,
    /// That of the buffer's start.
    line: usize,
}

/// Whole records.
pub(super) struct Chunk {
    pub text: String,
    first_line: usize,
}

/// The length of some whole records at the start of a text, or 0. It is told whether the text runs to the end of the file.
pub(super) type Boundary = Box<dyn FnMut(&str, bool) -> Result<usize> + Send>;

/// Each chunk goes to whichever of its clones asks first.
#[derive(Clone)]
pub(super) struct Chunks(Arc<Mutex<(Text, Boundary, usize)>>);

impl Text {
    pub fn new(file: &SourceFile, encoding: Option<&'static Encoding>) -> Result<Self> {
        let decoder = encoding.unwrap_or(encoding_rs::UTF_8).new_decoder();
        Ok(Self {
            name: file.name.clone(),
            bytes: Unpacker::new(file.clone())?,
            decoder,
            buffer: String::new(),
            line: 1,
        })
    }

    /// What has been decoded and not taken.
    pub fn rest(&self) -> &str {
        &self.buffer
    }

    /// Whether [`Text::rest`] runs to the end of the file.
    pub fn is_complete(&self) -> bool {
        self.bytes.is_done
    }

    /// Decodes until this much is waiting, or the file ends.
    pub async fn fill(&mut self, length: usize) -> Result<()> {
        if length > MAX_RECORD_BYTES && !self.is_complete() {
            bail!(
                "MLV_LIMIT",
                "{}, line {}: A record is over {} MiB long. A quote may be left open.",
                self.name,
                self.line,
                MAX_RECORD_BYTES >> 20
            );
        }
        while self.buffer.len() < length && !self.is_complete() {
            let bytes = self.bytes.next((length - self.buffer.len()).max(4096)).await?;
            self.buffer.reserve(self.decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
            let (outcome, _) =
                self.decoder.decode_to_string_without_replacement(&bytes, &mut self.buffer, self.bytes.is_done);
            if outcome != DecoderResult::InputEmpty {
                let (line, encoding) = (self.line + line_breaks(&self.buffer), self.decoder.encoding().name());
                let help = "Name its encoding in FORMAT_OPTIONS, such as 'encoding' = 'windows-1252'. A compressed file's name must end in .gz or .zst.";
                let message = format!("{}, line {line}: The file is not {encoding} text.", self.name);
                return Err(Error::new("MALFORMED_CHARACTER_CODING", message).with_help(help));
            }
        }
        Ok(())
    }

    fn take(&mut self, length: usize) -> Chunk {
        // A file that changed since its header was read may not have a character boundary here.
        let rest = self.buffer.split_off(self.buffer.floor_char_boundary(length));
        let (text, first_line) = (std::mem::replace(&mut self.buffer, rest), self.line);
        self.line += line_breaks(&text);
        Chunk { text, first_line }
    }

    /// `skip` is the length of a header.
    pub fn cut(self, skip: usize, boundary: Boundary) -> Chunks {
        Chunks(Arc::new(Mutex::new((self, boundary, skip))))
    }
}

impl Chunks {
    pub async fn next(&self) -> Result<Option<Chunk>> {
        let (text, boundary, skip) = &mut *self.0.lock().await;
        let mut wanted = CHUNK_BYTES;
        text.fill(wanted.max(*skip)).await?;
        if *skip > 0 {
            text.take(std::mem::take(skip));
        }
        loop {
            let length = boundary(text.rest(), text.is_complete()).map_err(|error| error.within(&text.name))?;
            if length > 0 || text.is_complete() {
                return Ok(Some(text.take(if text.is_complete() { usize::MAX } else { length }))
                    .filter(|chunk| !chunk.text.is_empty()));
            }
            wanted *= 2;
            text.fill(wanted).await?;
        }
    }

    pub fn stream(self) -> BoxStream<'static, Result<Chunk>> {
        futures::stream::try_unfold(self, |chunks| async move { Ok(chunks.next().await?.map(|chunk| (chunk, chunks))) })
            .boxed()
    }
}

impl Chunk {
    pub fn line_at(&self, offset: usize) -> usize {
        self.first_line + line_breaks(&self.text[..self.text.floor_char_boundary(offset)])
    }
}

fn line_breaks(text: &str) -> usize {
    let count = |byte| memchr::memchr_iter(byte, text.as_bytes()).count();
    Some(count(b'\n')).filter(|count| *count > 0).unwrap_or_else(|| count(b'\r'))
}

/// The end of the last whole line. A final carriage return may be half of a line break.
pub(super) fn last_line_end(text: &str) -> usize {
    memchr::memrchr2(b'\n', b'\r', text.strip_suffix('\r').unwrap_or(text).as_bytes()).map_or(0, |at| at + 1)
}
