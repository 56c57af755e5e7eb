//! A file that goes to its store in parts while the rest of it is made.

use crate::Result;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt, PutPayload, UploadPart};
use parking_lot::Mutex;

const PARTS_UNDER_WAY: usize = 4;

pub(super) struct Upload {
    /// The locks only let a writer be shared between threads.
    sink: Mutex<Box<dyn MultipartUpload>>,
    parts: Mutex<FuturesUnordered<UploadPart>>,
    size: u64,
}

impl Upload {
    /// `None` if the store takes a file in one piece only.
    pub async fn start(store: &dyn ObjectStore, path: &Path) -> Result<Option<Self>> {
        match store.put_multipart(path).await {
            Err(object_store::Error::NotSupported { .. }) => Ok(None),
            sink => Ok(Some(Self { sink: sink?.into(), parts: Mutex::default(), size: 0 })),
        }
    }

    /// Waits only if the store has fallen behind.
    pub async fn send(&mut self, part: PutPayload) -> Result<()> {
        self.size += part.content_length() as u64;
        let parts = self.parts.get_mut();
        parts.push(self.sink.get_mut().put_part(part));
        while let Some(Some(sent)) = parts.next().now_or_never() {
            sent?;
        }
        if parts.len() > PARTS_UNDER_WAY {
            parts.try_next().await?;
        }
        Ok(())
    }

    /// Gives the file's size.
    pub async fn finish(mut self, last: PutPayload) -> Result<u64> {
        self.send(last).await?;
        self.parts.into_inner().try_collect::<()>().await?;
        self.sink.get_mut().complete().await?;
        Ok(self.size)
    }
}
