//! Answers in JSON. An error has Fabric's shape, whichever API it comes from.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use mlv_api::Diagnostic;
use serde_json::json;

pub(super) type Reply = Result<Response, Refusal>;

pub(super) struct Refusal {
    status: StatusCode,
    code: String,
    message: String,
}

pub(super) fn json(status: StatusCode, body: impl ToString) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}

impl Refusal {
    pub fn new(status: StatusCode, code: &str, message: impl Into<String>) -> Self {
        Self { status, code: code.into(), message: message.into() }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "InvalidRequest", mlv_api::mask_secrets(&message.to_string()))
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "EntityNotFound", format!("There is no such {what}."))
    }
}

impl From<Diagnostic> for Refusal {
    fn from(error: Diagnostic) -> Self {
        let is_ours = ["STORAGE_ERROR", "INTERNAL_ERROR"].contains(&error.class.as_str());
        let message = [Some(error.message), error.help].into_iter().flatten().collect::<Vec<_>>().join(" ");
        Self::new(
            if is_ours { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::BAD_REQUEST },
            &error.class,
            message,
        )
    }
}

impl From<object_store::Error> for Refusal {
    fn from(error: object_store::Error) -> Self {
        Diagnostic::new("STORAGE_ERROR", mlv_api::mask_secrets(&error.to_string())).into()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = json(self.status, json!({ "errorCode": self.code, "message": self.message }));
        match self.status {
            StatusCode::UNAUTHORIZED => ([(header::WWW_AUTHENTICATE, "Bearer")], body).into_response(),
            StatusCode::TOO_MANY_REQUESTS => ([(header::RETRY_AFTER, "1")], body).into_response(),
            _ => body,
        }
    }
}
