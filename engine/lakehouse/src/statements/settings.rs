use super::Outcome;
use crate::error::{Result, bail};
use crate::job::Job;
use crate::rows::keys_and_values;

pub(super) fn set(job: &Job, key: Option<String>, value: Option<String>) -> Result<Outcome> {
    let settings = &mut job.session.lock().context.settings;
    let pairs: Vec<_> = match (key, value) {
        (Some(key), Some(_)) if job.context.variables.iter().any(|it| it.name.eq_ignore_ascii_case(&key)) => {
            bail!(
                "UNSUPPORTED_FEATURE.SET_VARIABLE_USING_SET",
                "`{key}` is a variable. Outside a script, write SET VAR {key} = ..."
            );
        }
        (Some(key), Some(value)) => {
            settings.set(&key, &value)?;
            return Ok(Outcome::done(format!("Set {key}")));
        }
        (Some(key), None) => vec![shown(&key, settings.get(&key).unwrap_or("<undefined>"))],
        (None, _) => settings.iter().map(|(key, value)| shown(key, value)).collect(),
    };
    Ok(keys_and_values(&pairs)?.into())
}

pub(super) fn reset(job: &Job, key: Option<String>) -> Outcome {
    job.session.lock().context.settings.reset(key.as_deref());
    Outcome::done(format!("Reset {}", key.as_deref().unwrap_or("all settings")))
}

/// Notebooks set storage keys this way, and results end up in logs.
fn shown(key: &str, value: &str) -> (String, String) {
    (key.to_owned(), if mlv_api::is_secret_name(key) { "*********(redacted)" } else { value }.to_owned())
}
