//! AES as Spark lays it out: the initialisation vector, if the mode has one, and then the ciphertext.

use super::{Function, def};
use crate::error::bail;
use crate::kernel::{ok, rows};
use crate::{Error, Result, Type};
use aes_gcm::AesGcm;
use aes_gcm::aead::consts::U12;
use aes_gcm::aead::{Aead, Payload};
use aes_gcm::aes::{Aes128, Aes192, Aes256};
use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyInit, KeyIvInit};

pub(super) const FUNCTIONS: &[Function] = &[
    def(
        "aes_encrypt",
        "bytes BINARY, key BINARY, mode STRING = 'GCM', padding STRING = 'DEFAULT', iv BINARY = '', aad BINARY = ''",
        "The bytes encrypted in `GCM`, `CBC` or `ECB` mode",
        |c| {
            let body = rows!(|bytes: &[u8], key: &[u8], mode: &str, padding: &str, iv: &[u8], aad: &[u8]| encrypt(
                bytes,
                key,
                Mode::of(mode, padding, aad)?,
                iv,
                aad
            ));
            // Each row must get an initialisation vector of its own.
            Ok(super::misc::volatile(c, c.args.clone(), Type::Binary, body))
        },
    ),
    def(
        "aes_decrypt try_aes_decrypt",
        "bytes BINARY, key BINARY, mode STRING = 'GCM', padding STRING = 'DEFAULT', aad BINARY = ''",
        "The bytes decrypted",
        |c| {
            let is_try = c.name == "try_aes_decrypt";
            c.map(
                Type::Binary,
                rows!(|bytes: &[u8], key: &[u8], mode: &str, padding: &str, aad: &[u8]| {
                    let plain = Mode::of(mode, padding, aad).and_then(|mode| decrypt(bytes, key, mode, aad));
                    if is_try { ok(plain.ok()) } else { plain.map(Some) }
                }),
            )
        },
    ),
];

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Gcm,
    Cbc,
    Ecb,
}

impl Mode {
    fn of(mode: &str, padding: &str, aad: &[u8]) -> Result<Self> {
        let found = match (mode.to_uppercase().as_str(), padding.to_uppercase().as_str()) {
            ("GCM", "DEFAULT" | "NONE") => Self::Gcm,
            ("CBC", "DEFAULT" | "PKCS") => Self::Cbc,
            ("ECB", "DEFAULT" | "PKCS") => Self::Ecb,
            _ => bail!(
                "UNSUPPORTED_FEATURE.AES_MODE",
                "AES takes GCM with padding NONE, or CBC or ECB with PKCS, not {mode} with {padding}."
            ),
        };
        if found != Self::Gcm && !aad.is_empty() {
            bail!("UNSUPPORTED_FEATURE.AES_MODE_AAD", "Only GCM takes additional authenticated data.");
        }
        Ok(found)
    }

    fn iv_length(self) -> usize {
        [12, 16, 0][self as usize]
    }
}

/// Evaluates `body` with `Aes` as the cipher for the key's length.
macro_rules! by_key_length {
    ($key:expr, $aes:ident => $body:expr) => {
        by_key_length!($key, $aes => $body, 16: Aes128, 24: Aes192, 32: Aes256)
    };
    ($key:expr, $aes:ident => $body:expr, $($length:literal: $cipher:ty),+) => {
        match $key.len() {
            $($length => {
                type $aes = $cipher;
                (|| $body)()
            })+
            other => bail!("INVALID_PARAMETER_VALUE.AES_KEY_LENGTH", "An AES key has 16, 24 or 32 bytes, not {other}."),
        }
    };
}

fn encrypt(bytes: &[u8], key: &[u8], mode: Mode, given_iv: &[u8], aad: &[u8]) -> Result<Vec<u8>> {
    let mut iv = given_iv.to_vec();
    if iv.is_empty() {
        iv.resize(mode.iv_length(), 0);
        getrandom::fill(&mut iv).map_err(Error::internal)?;
    } else if iv.len() != mode.iv_length() {
        bail!(
            "INVALID_PARAMETER_VALUE.AES_IV_LENGTH",
            "This mode's initialisation vector has {} bytes, not {}.",
            mode.iv_length(),
            iv.len()
        );
    }
    let sealed = by_key_length!(key, Aes => match mode {
        Mode::Gcm => AesGcm::<Aes, U12>::new_from_slice(key).ok()?.encrypt(iv[..].try_into().ok()?, Payload { msg: bytes, aad }).ok(),
        Mode::Cbc => Some(cbc::Encryptor::<Aes>::new_from_slices(key, &iv).ok()?.encrypt_padded_vec::<Pkcs7>(bytes)),
        Mode::Ecb => Some(ecb::Encryptor::<Aes>::new_from_slice(key).ok()?.encrypt_padded_vec::<Pkcs7>(bytes)),
    });
    Ok([iv, sealed.ok_or_else(|| Error::internal("AES refused its checked arguments"))?].concat())
}

fn decrypt(bytes: &[u8], key: &[u8], mode: Mode, aad: &[u8]) -> Result<Vec<u8>> {
    let plain = by_key_length!(key, Aes => {
        let (iv, sealed) = bytes.split_at_checked(mode.iv_length())?;
        match mode {
            Mode::Gcm => AesGcm::<Aes, U12>::new_from_slice(key).ok()?.decrypt(iv.try_into().ok()?, Payload { msg: sealed, aad }).ok(),
            Mode::Cbc => cbc::Decryptor::<Aes>::new_from_slices(key, iv).ok()?.decrypt_padded_vec::<Pkcs7>(sealed).ok(),
            Mode::Ecb => ecb::Decryptor::<Aes>::new_from_slice(key).ok()?.decrypt_padded_vec::<Pkcs7>(sealed).ok(),
        }
    });
    plain.ok_or_else(|| {
        Error::new("INVALID_PARAMETER_VALUE.AES_CRYPTO_ERROR", "The bytes cannot be decrypted with this key and mode.")
    })
}
