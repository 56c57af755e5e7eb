//! Hides the keys that addresses carry, in any text that is shown or kept.

/// A query parameter whose name holds one of these is taken for a key.
const SECRET_NAMES: [&str; 7] = ["sig", "token", "key", "secret", "password", "credential", "auth"];

/// Each byte of a key becomes `*`, so that places in the text stay where they were.
pub fn mask_secrets(text: &str) -> String {
    let (mut masked, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once("://") {
        let (address, after) = after.split_at(after.find(['\'', '"', '`', '\n']).unwrap_or(after.len()));
        masked.extend([before, "://", &mask_address(address)]);
        rest = after;
    }
    masked + rest
}

fn mask_address(address: &str) -> String {
    let stars = |secret: &str| "*".repeat(secret.len());
    let (place, query) = address.split_at(address.find('?').unwrap_or(address.len()));
    let login = place.split('/').next().and_then(|host| host.rsplit_once('@')?.0.split_once(':'));
    let place = login.map_or(place.into(), |(user, password)| {
        format!("{user}:{}{}", stars(password), &place[user.len() + 1 + password.len()..])
    });
    let parameter = |pair: &str| match pair.split_once('=') {
        Some((name, value)) if SECRET_NAMES.iter().any(|secret| name.to_lowercase().contains(secret)) => {
            let (secret, after) = value.split_at(value.find(' ').unwrap_or(value.len()));
            format!("{name}={}{after}", stars(secret))
        }
        _ => pair.to_owned(),
    };
    place + &query.split('&').map(parameter).collect::<Vec<_>>().join("&")
}
