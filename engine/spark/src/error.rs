use arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use mlv_api::{Diagnostic, Span};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A diagnostic, boxed so that results stay small in deep recursion.
#[derive(Debug, Clone)]
pub struct Error(pub Box<Diagnostic>);

/// Returns an error of the given class, with a formatted message.
macro_rules! bail {
    ($class:literal, $($message:tt)+) => {
        return Err($crate::Error::new($class, format!($($message)+)))
    };
    ($span:expr => $class:literal, $($message:tt)+) => {
        return Err($crate::Error::new($class, format!($($message)+)).at($span))
    };
}
pub(crate) use bail;

impl Error {
    #[cold]
    pub fn new(class: &str, message: impl Into<String>) -> Self {
        Diagnostic::new(class, message).into()
    }

    /// Places the error, unless something nearer to the cause already has.
    pub fn at(self, span: Span) -> Self {
        self.0.at(span).into()
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        self.0.with_help(help).into()
    }

    /// Suggests the candidate nearest to a misspelt name, if one is near.
    pub fn suggesting<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(name, candidates) {
            Some(candidate) => self.with_help(format!("Did you mean `{candidate}`?")),
            None => self,
        }
    }

    /// Something that Spark can do and mlv cannot.
    pub fn unsupported(what: impl std::fmt::Display) -> Self {
        Self::new("MLV_UNSUPPORTED", format!("mlv does not support {what}."))
    }

    pub fn internal(what: impl std::fmt::Display) -> Self {
        Self::new("INTERNAL_ERROR", format!("This is a fault in mlv: {what}"))
    }
}

pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = name.to_lowercase().chars().take(128).collect();
    let length = name.chars().count();
    let scored = candidates.into_iter().map(|other| (strsim::osa_distance(&name, &other.to_lowercase()), other));
    scored.min().filter(|(distance, _)| *distance <= length / 3 + 1 && *distance < length).map(|(_, other)| other)
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(Box::new(diagnostic))
    }
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(error.0)
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        DataFusionError::from(error).into()
    }
}

/// Recovers a diagnostic that travelled through DataFusion.
impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        let root: &(dyn std::error::Error + 'static) = &error;
        let mut causes = std::iter::successors(Some(root), |cause| cause.source());
        if let Some(diagnostic) = causes.find_map(|cause| cause.downcast_ref::<Diagnostic>()) {
            return diagnostic.clone().into();
        }
        match error.find_root() {
            DataFusionError::ResourcesExhausted(_) => {
                Self::new("MLV_OUT_OF_MEMORY", "The statement needs more memory than the engine has.").with_help(
                    "Return fewer rows, or store them with CREATE TABLE ... AS. The mlv command takes --memory.",
                )
            }
            DataFusionError::NotImplemented(what) => Self::unsupported(format_args!("this query ({what})")),
            other => Self::internal(other.message()),
        }
    }
}
