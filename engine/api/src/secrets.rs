//! Hides the keys that addresses and `CREDENTIAL` clauses carry, in any text that is shown or kept.

use std::ops::Range;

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
    let (mut masked, mut previous) = (mask_secrets(script), "");
    for (start, piece) in pieces(script) {
        for (offset, word) in piece.to_ascii_uppercase().match_indices("SET") {
            let (before, after) = (&script[..start + offset], start + offset + word.len());
            let (is_statement, end) = if is_comment(piece) {
                // A statement that is commented out still holds its key.
                (!before.ends_with(is_in_word), start + piece.strip_suffix("*/").unwrap_or(piece).len())
            } else if piece.len() == word.len() {
                // A MERGE's UPDATE SET assigns columns.
                (!previous.eq_ignore_ascii_case("UPDATE"), script.len())
            } else {
                // A quote left open above makes a statement look like part of a string.
                (before.trim_end_matches([' ', '\t']).ends_with(['\n', ';']), script.len())
            };
            // An UPDATE's SET follows a name, and one that sets a variable needs no hiding.
            let is_setting =
                |key: &str| key.contains('.') || (starts_statement(previous) && names_only_a_key(key, script));
            if is_statement && let Some(value) = secret_value(&script[after..end], is_setting) {
                masked.replace_range(after + value.start..after + value.end, &"*".repeat(value.len()));
            }
        }
        if !is_blank(piece) {
            previous = piece;
        }
    }
    masked
}

fn starts_statement(previous: &str) -> bool {
    ["", ";", "BEGIN", "THEN", "ELSE", "DO"].iter().any(|word| previous.eq_ignore_ascii_case(word))
}

/// `db_password` does, unless the script declares it. `token_count` does not.
fn names_only_a_key(name: &str, script: &str) -> bool {
    let last = name.trim_matches(['`', '\'', '"']).rsplit('_').next().unwrap_or_default();
    let words = pieces(script).map(|(_, piece)| piece).filter(|piece| !is_blank(piece)).collect::<Vec<_>>();
    let declares = |pair: &[&str]| {
        ["DECLARE", "VARIABLE", "VAR", "REPLACE"].iter().any(|word| pair[0].eq_ignore_ascii_case(word))
            && pair[1].eq_ignore_ascii_case(name)
    };
    (is_secret_name(last) || last.eq_ignore_ascii_case("key")) && !words.windows(2).any(declares)
}

/// The place of the value in what follows a `SET`, if the key is a secret's.
fn secret_value(text: &str, is_setting: impl Fn(&str) -> bool) -> Option<Range<usize>> {
    let past_blanks = |from: usize| pieces(&text[from..]).find(|(_, piece)| !is_blank(piece)).map(|(at, _)| from + at);
    let start = past_blanks(0).filter(|_| !text.starts_with(is_in_word))?;
    let key = text[start..].split(|c: char| c.is_whitespace() || c == '=' || c == ';').next()?.split("/*").next()?;
    if !is_secret_name(key.trim_matches(['`', '\'', '"'])) || !is_setting(key) {
        return None;
    }
    let value = text[past_blanks(start + key.len())?..].strip_prefix('=')?.trim_start();
    let end = pieces(text).find(|(_, piece)| *piece == ";").map_or(text.len(), |(at, _)| at);
    let first = text.len() - value.len();
    Some(first..first + text.get(first..end)?.trim_end().len())
}

/// Each comment, quoted text, word and other character, with its place. They end where Spark's lexer ends them, which
/// the playground does not link. One that is never closed takes the rest.
fn pieces(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (next, &text[next..]);
        let first = rest.chars().next()?;
        let length = match rest.as_bytes() {
            [b'-', b'-', ..] => rest.find(['\r', '\n']),
            [b'/', b'*', ..] => comment_length(rest.as_bytes()),
            [b'r' | b'R', quote @ (b'\'' | b'"'), ..] => rest[2..].find(char::from(*quote)).map(|at| at + 3),
            [b'`', ..] => rest[1..].find('`').map(|at| at + 2),
            [b'\'' | b'"', ..] => string_length(rest.as_bytes()),
            _ if is_in_word(first) => rest.find(|c: char| !is_in_word(c)),
            _ => Some(first.len_utf8()),
        };
        next += length.unwrap_or(rest.len());
        Some((start, &text[start..next]))
    })
}

/// Comments nest, but a hint inside one opens nothing.
fn comment_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        (depth, at) = match &text[at..] {
            [] => return None,
            [b'*', b'/', ..] => (depth - 1, at + 2),
            [b'/', b'*', after @ ..] if after.first() != Some(&b'+') => (depth + 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    Some(at)
}

fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    while *text.get(at)? != text[0] {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_comment(piece: &str) -> bool {
    piece.starts_with("--") || piece.starts_with("/*")
}

fn is_blank(piece: &str) -> bool {
    is_comment(piece) || piece.starts_with(char::is_whitespace)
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
