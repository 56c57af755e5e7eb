use parquet::errors::ParquetError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Sorted by who must act. `class` is Delta's own error class.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request breaks one of Delta's rules or one of the table's.
    #[error("{message}")]
    Invalid { class: &'static str, message: String },
    /// Another writer got there first. Planning again may succeed.
    #[error("{message}")]
    Conflict { class: &'static str, message: String },
    /// The stored table does not follow the protocol.
    #[error("{0}")]
    Corrupt(String),
    #[error("{path}: {source}")]
    Parquet { path: String, source: ParquetError },
    #[error(transparent)]
    Arrow(#[from] arrow::error::ArrowError),
    #[error("{}", describe_storage(.0))]
    Storage(#[from] object_store::Error),
}

/// Without the words "Generic … error" that `object_store` puts before a store's own message.
fn describe_storage(error: &object_store::Error) -> String {
    match error {
        object_store::Error::Generic { source, .. } | object_store::Error::NotSupported { source } => {
            source.to_string()
        }
        other => other.to_string(),
    }
}

impl Error {
    pub(crate) fn invalid(class: &'static str, message: impl Into<String>) -> Self {
        Self::Invalid { class, message: message.into() }
    }

    pub(crate) fn in_file(path: &object_store::path::Path) -> impl Fn(ParquetError) -> Self + use<> {
        let path = path.to_string();
        move |source| match source {
            // A store that fails says nothing about the file.
            ParquetError::External(cause) => match cause.downcast::<object_store::Error>() {
                Ok(failure) => Self::Storage(*failure),
                Err(cause) => Self::Parquet { path: path.clone(), source: ParquetError::External(cause) },
            },
            source => Self::Parquet { path: path.clone(), source },
        }
    }

    pub fn class(&self) -> &'static str {
        match self {
            Self::Invalid { class, .. } | Self::Conflict { class, .. } => class,
            Self::Corrupt(_) => "DELTA_STATE_RECOVER_ERROR",
            Self::Parquet { .. } | Self::Arrow(_) => "FAILED_READ_FILE",
            Self::Storage(object_store::Error::NotSupported { .. }) => "MLV_READ_ONLY",
            Self::Storage(_) => "STORAGE_ERROR",
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Corrupt(format!("The Delta log holds malformed JSON: {error}"))
    }
}

pub(crate) fn found<T>(outcome: object_store::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => Ok(Some(other?)),
    }
}
