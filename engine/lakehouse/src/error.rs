use mlv_api::{Diagnostic, Span};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The diagnostic that every layer's errors become.
#[derive(Debug, Clone)]
pub(crate) struct Error(pub Box<Diagnostic>);

/// Returns an error of the given class, with a formatted message.
macro_rules! bail {
    ($class:literal, $($message:tt)+) => {
        return Err($crate::error::Error::new($class, format!($($message)+)))
    };
    ($span:expr => $class:literal, $($message:tt)+) => {
        return Err($crate::error::Error::new($class, format!($($message)+)).at($span))
    };
}
pub(crate) use bail;

impl Error {
    pub const CANCELED: &str = "CANCELED";

    pub fn new(class: &str, message: impl Into<String>) -> Self {
        // A store's own message may quote an address with its key.
        Diagnostic::new(class, mlv_api::mask_secrets(&message.into())).into()
    }

    pub fn unsupported(what: impl std::fmt::Display) -> Self {
        mlv_spark::Error::unsupported(what).into()
    }

    pub fn at(self, span: Span) -> Self {
        self.0.at(span).into()
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        self.0.with_help(help).into()
    }

    pub fn suggesting<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        mlv_spark::Error(self.0).suggesting(name, candidates).into()
    }

    /// Says where it happened, before the message.
    pub fn within(mut self, place: impl std::fmt::Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// For an error whose place is in text that the user did not just write.
    pub fn unplaced(mut self) -> Self {
        self.0.span = None;
        self
    }

    /// Whether another writer got there first.
    pub fn is_conflict(&self) -> bool {
        self.0.class.starts_with("DELTA_CONCURRENT_")
            || self.is("DELTA_METADATA_CHANGED")
            || self.is("DELTA_PROTOCOL_CHANGED")
    }

    /// Its class and message, for a result's cell.
    pub fn summary(&self) -> String {
        format!("[{}] {}", self.0.class, self.0.message)
    }

    pub fn is(&self, class: &str) -> bool {
        self.0.class == class
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(Box::new(diagnostic))
    }
}

impl From<mlv_spark::Error> for Error {
    fn from(error: mlv_spark::Error) -> Self {
        Self(error.0)
    }
}

impl From<Error> for mlv_spark::Error {
    fn from(error: Error) -> Self {
        Self(error.0)
    }
}

impl From<mlv_delta::Error> for Error {
    fn from(error: mlv_delta::Error) -> Self {
        Self::new(error.class(), error.to_string())
    }
}

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        mlv_delta::Error::from(error).into()
    }
}

impl From<datafusion::error::DataFusionError> for Error {
    fn from(error: datafusion::error::DataFusionError) -> Self {
        mlv_spark::Error::from(error).into()
    }
}

impl From<Error> for datafusion::error::DataFusionError {
    fn from(error: Error) -> Self {
        mlv_spark::Error::from(error).into()
    }
}

impl From<arrow::error::ArrowError> for Error {
    fn from(error: arrow::error::ArrowError) -> Self {
        mlv_spark::Error::from(error).into()
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new("MLV_CORRUPT_LAKE", format!("A record of the lake is malformed: {error}"))
    }
}
