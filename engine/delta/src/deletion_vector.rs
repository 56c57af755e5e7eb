//! Deletion vectors: the positions of a data file's rows that no longer count.

use crate::actions::DeletionVector;
use crate::{Add, Error, Result, Snapshot, Table};
use object_store::ObjectStoreExt;
use object_store::path::Path;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use uuid::Uuid;

/// Rows of one file, counted from 0 across its row groups.
pub type Positions = roaring::RoaringTreemap;

const MAGIC: u32 = 1_681_511_377;
const FILE_VERSION: u8 = 1;
const ENCODED_UUID_LENGTH: usize = 20;

impl Add {
    pub fn deleted_rows(&self) -> u64 {
        self.deletion_vector.as_ref().map_or(0, |vector| vector.cardinality.max(0) as u64)
    }

    pub fn has_deletion_vector(&self) -> bool {
        self.deletion_vector.is_some()
    }
}

impl Snapshot {
    pub fn writes_deletion_vectors(&self) -> bool {
        self.metadata.is_on("delta.enableDeletionVectors") && self.protocol.features().contains("deletionVectors")
    }
}

impl Table {
    /// Whether a data file and its deletion vector are still there.
    pub async fn is_stored(&self, file: &Add) -> Result<bool> {
        let vector = file.deletion_vector.as_ref().map(|vector| self.vector_path(vector)).transpose()?.flatten();
        for path in [self.data_path(&file.path)?].into_iter().chain(vector) {
            if crate::error::found(self.store.head(&path).await)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub async fn deleted_positions(&self, file: &Add) -> Result<Positions> {
        let Some(vector) = &file.deletion_vector else { return Ok(Positions::new()) };
        let broken = |why: &str| Error::Corrupt(format!("The deletion vector of {} {why}.", file.path));
        let size = usize::try_from(vector.size_in_bytes).map_err(|_| broken("has a negative size"))?;
        let bytes = match self.vector_path(vector)? {
            None => z85::decode(&vector.path_or_inline_dv).map_err(|_| broken("is not Z85 text"))?,
            Some(path) => {
                let start = vector.offset.unwrap_or(0).max(0) as u64;
                let framed = self.store.get_range(&path, start..start + size as u64 + 8).await?;
                let bitmap = framed.get(4..4 + size).ok_or_else(|| broken("is cut short"))?;
                if framed[4 + size..] != crc32fast::hash(bitmap).to_be_bytes() {
                    return Err(broken("fails its checksum"));
                }
                bitmap.to_vec()
            }
        };
        let bitmap = bytes.get(..size).and_then(|bytes| bytes.strip_prefix(&MAGIC.to_le_bytes()));
        let positions = bitmap.and_then(|bitmap| Positions::deserialize_from(bitmap).ok());
        let positions = positions.ok_or_else(|| broken("is not a portable Roaring bitmap"))?;
        if positions.len() == file.deleted_rows() {
            Ok(positions)
        } else {
            Err(broken("disagrees with the log on its size"))
        }
    }

    /// `None` for a vector that the log itself holds.
    pub(crate) fn vector_path(&self, vector: &DeletionVector) -> Result<Option<Path>> {
        let text = &vector.path_or_inline_dv;
        let relative = || {
            let (prefix, id) = text.split_at_checked(text.len().checked_sub(ENCODED_UUID_LENGTH)?)?;
            Some(format!("./{prefix}/{}", file_name(Uuid::from_slice(&z85::decode(id).ok()?).ok()?)))
        };
        match (vector.storage_type.as_str(), relative()) {
            ("i", _) => Ok(None),
            ("p", _) => self.data_path(text).map(Some),
            ("u", Some(path)) => self.data_path(path.trim_start_matches(['.', '/'])).map(Some),
            _ => Err(Error::Corrupt(format!("The deletion vector '{text}' cannot be located."))),
        }
    }

    /// Stores a vector for each file, all in one object. Each comes with its number of physical rows and
    /// all its deleted positions, and goes back as the action that replaces it.
    pub async fn store_deletion_vectors(&self, files: Vec<(&Add, u64, Positions)>) -> Result<Vec<Add>> {
        let (id, mut bytes, mut adds) = (Uuid::new_v4(), vec![FILE_VERSION], Vec::new());
        let small = |number: usize| {
            i32::try_from(number).map_err(|_| Error::Corrupt("The deletion vectors pass 2 GiB.".into()))
        };
        for (file, rows, mut positions) in files {
            positions.optimize();
            let mut bitmap = MAGIC.to_le_bytes().to_vec();
            positions.serialize_into(&mut bitmap).map_err(arrow::error::ArrowError::from)?;
            let vector = DeletionVector {
                storage_type: "u".into(),
                path_or_inline_dv: z85::encode(id.as_bytes()),
                offset: Some(small(bytes.len())?),
                size_in_bytes: small(bitmap.len())?,
                cardinality: positions.len() as i64,
            };
            bytes.extend(
                [&vector.size_in_bytes.to_be_bytes()[..], &bitmap, &crc32fast::hash(&bitmap).to_be_bytes()].concat(),
            );
            let stats = Some(loosened(file.stats.as_deref(), rows)?);
            adds.push(Add { deletion_vector: Some(vector.into()), stats, data_change: true, ..file.clone() });
        }
        if !adds.is_empty() {
            self.store.put(&self.data_path(&file_name(id))?, bytes.into()).await?;
        }
        Ok(adds)
    }
}

fn file_name(id: Uuid) -> String {
    format!("deletion_vector_{id}.bin")
}

/// The bounds still hold, but a deleted row may be the one that reached them.
fn loosened(stats: Option<&str>, rows: u64) -> Result<String> {
    let mut members: BTreeMap<String, Box<RawValue>> =
        stats.and_then(|stats| serde_json::from_str(stats).ok()).unwrap_or_default();
    members.insert("numRecords".into(), RawValue::from_string(rows.to_string())?);
    members.insert("tightBounds".into(), RawValue::from_string("false".into())?);
    Ok(serde_json::to_string(&members)?)
}
