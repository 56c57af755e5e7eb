//! Hides the keys that addresses and `CREDENTIAL` clauses carry, in any text that is shown or kept.

/// A query parameter whose name holds one of these is taken for a key.
const SECRET_NAMES: [&str; 7] = ["sig", "token", "key", "secret", "password", "credential", "auth"];

/// Whether a setting, parameter or variable of this name is likely to hold a key.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    ["secret", "password", "token", "credential", ".key", "access_key", "api_key"]
        .iter()
        .any(|word| name.contains(word))
        || name.split(['.', '_']).any(|word| ["sas", "sig"].contains(&word))
}

/// Each byte of a key becomes `*`, so that places in the text stay where they were.
pub fn mask_secrets(text: &str) -> String {
    let text = mask_credentials(&mask_named_keys(text));
    let (mut masked, mut rest) = (String::with_capacity(text.len()), text.as_str());
    while let Some((before, after)) = rest.split_once("://") {
        let (address, after) = after.split_at(after.find(['\'', '"', '`', '\n']).unwrap_or(after.len()));
        masked.extend([before, "://", &mask_address(address)]);
        rest = after;
    }
    masked + rest
}

/// [`mask_secrets`], and the value of each `SET` whose key is a secret's, for a script that is saved or shared.
pub fn mask_for_keeping(script: &str) -> String {
    let statement = |text: &str| {
        let Some((before, value)) = text.split_once('=') else { return text.to_owned() };
        match before.split_whitespace().rev().collect::<Vec<_>>()[..] {
            [key, verb, ..] if verb.eq_ignore_ascii_case("SET") && is_secret_name(key) && key.contains('.') => {
                format!("{before}= {}", "*".repeat(value.trim().len()))
            }
            _ => text.to_owned(),
        }
    };
    mask_secrets(script).split(';').map(statement).collect::<Vec<_>>().join(";")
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

/// What follows a key's name, however wrongly the clause around it is written.
fn mask_named_keys(text: &str) -> String {
    let (capitals, mut masked) = (text.to_ascii_uppercase(), text.to_owned());
    let names = ["AWS_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN", "AZURE_SAS_TOKEN"];
    for (at, name) in names.into_iter().flat_map(|name| capitals.match_indices(name)) {
        let Some(value) = text[at + name.len()..].trim_start_matches(['\'', '"', ' ']).strip_prefix('=') else {
            continue;
        };
        let value = value.trim_start().trim_start_matches(['\'', '"']);
        let (start, length) =
            (text.len() - value.len(), value.find(['\'', '"', '\\', ',', ')', ' ', '\n']).unwrap_or(value.len()));
        masked.replace_range(start..start + length, &"*".repeat(length));
    }
    masked
}

/// The quoted values in `CREDENTIAL (...)` and `ENCRYPTION (...)`, even while they are half typed.
fn mask_credentials(text: &str) -> String {
    let (mut masked, mut is_inside, mut quote, mut is_value, mut is_escaped) =
        (String::with_capacity(text.len()), false, None, false, false);
    for (at, c) in text.char_indices() {
        let follows = |word: &str| {
            text[..at]
                .trim_end()
                .as_bytes()
                .last_chunk::<10>()
                .is_some_and(|last| last.eq_ignore_ascii_case(word.as_bytes()))
        };
        match (is_inside, quote, c) {
            (false, _, '(') => is_inside = follows("CREDENTIAL") || follows("ENCRYPTION"),
            (false, ..) => {}
            (true, None, ')' | ';') => is_inside = false,
            // Only a string right after the bracket or a comma can be a name.
            (true, None, '\'' | '"') => {
                (quote, is_value) =
                    (Some(c), !text[..at].trim_end().ends_with(['(', ',']) || !is_key_name(&text[at + 1..]))
            }
            (true, Some(open), _) if c == open && !is_escaped => quote = None,
            (true, Some(_), _) if is_value && c != '\n' => {
                is_escaped = c == '\\' && !is_escaped;
                masked.extend(std::iter::repeat_n('*', c.len_utf8()));
                continue;
            }
            (true, ..) => {}
        }
        masked.push(c);
    }
    masked
}

fn is_key_name(text: &str) -> bool {
    ["AWS_", "AZURE_", "TYPE", "MASTER_KEY"]
        .iter()
        .any(|start| text.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start)))
}
