//! S3, Azure and Google Cloud Storage, set up from an address's key and the usual environment variables.

use mlv_engine::Address;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::{ObjectStore, RetryConfig};
use std::io;
use std::sync::Arc;
use std::time::Duration;

/// Without it, a store with no key is used anonymously. Asking a metadata service that is not there takes minutes to fail.
const INSTANCE_CREDENTIALS: &str = "MLV_INSTANCE_CREDENTIALS";
/// A setting whose name holds one of these proves who is asking.
const KEY_WORDS: [&str; 8] =
    ["key", "token", "secret", "credentials", "service_account", "use_azure_cli", "use_emulator", "identity"];

#[allow(deprecated, reason = "the provider that rustls prefers takes minutes more to build")]
pub fn choose_cryptography() {
    // It fails only if one has been chosen already.
    rustls::crypto::ring::default_provider().install_default().ok();
}

pub fn open(address: &Address) -> io::Result<Arc<dyn ObjectStore>> {
    choose_cryptography();
    let retry = RetryConfig { max_retries: 4, retry_timeout: Duration::from_secs(60), ..RetryConfig::default() };
    macro_rules! build {
        ($builder:ty, $key:ty, $prefix:literal) => {{
            let builder = <$builder>::new().with_url(&address.root).with_retry(retry);
            let settings = settings::<$key>(address, $prefix)?.into_iter();
            Arc::new(settings.fold(builder, |builder, (key, value)| builder.with_config(key, value)).build()?)
        }};
    }
    Ok(match address.root.split(':').next() {
        Some("s3") => build!(AmazonS3Builder, AmazonS3ConfigKey, "aws_"),
        Some("gs") => build!(GoogleCloudStorageBuilder, GoogleConfigKey, "google_"),
        _ => build!(MicrosoftAzureBuilder, AzureConfigKey, "azure_"),
    })
}

/// An address's own key takes the place of every key in the environment.
fn settings<Key: std::str::FromStr>(address: &Address, prefix: &str) -> io::Result<Vec<(Key, String)>> {
    let is_key = |name: &str| {
        KEY_WORDS.iter().any(|word| name.contains(word)) && !name.contains("encryption") && !name.contains("sse_")
    };
    let own: Vec<(String, String)> = match &address.key {
        Some(sas) if prefix == "azure_" && sas.split('&').any(|pair| pair.starts_with("sig=")) => {
            vec![("azure_storage_sas_key".into(), sas.clone())]
        }
        key => key
            .iter()
            .flat_map(|key| key.split('&'))
            .filter_map(|pair| pair.split_once('='))
            .map(|(name, value)| (name.to_lowercase(), value.into()))
            .collect(),
    };
    // Settings such as the endpoint would send the environment's keys elsewhere.
    let has_own_key = own.iter().any(|(name, _)| is_key(name));
    if let Some((name, _)) = own.iter().find(|(name, _)| name.parse::<Key>().is_err() || !has_own_key) {
        return Err(io::Error::other(format!("`{name}` is not a key that this store takes")));
    }
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.to_str()?.to_lowercase(), value.into_string().ok()?)));
    let mut all: Vec<_> = variables
        .filter(|(name, _)| name.starts_with(prefix) && name.parse::<Key>().is_ok() && !(has_own_key && is_key(name)))
        .collect();
    all.extend(own);
    if !all.iter().any(|(name, _)| is_key(name))
        && !std::env::var(INSTANCE_CREDENTIALS).is_ok_and(|value| value == "true")
    {
        all.push((format!("{prefix}skip_signature"), "true".into()));
    }
    Ok(all.into_iter().filter_map(|(name, value)| Some((name.parse().ok()?, value))).collect())
}
