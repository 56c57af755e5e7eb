use super::{Function, def};
use crate::kernel::rows;
use crate::{Error, Type};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::borrow::Cow;

const FORM_UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'*').remove(b'_').remove(b' ');

pub(super) const FUNCTIONS: &[Function] = &[
    def("url_encode", "text STRING", "Encoded as in a web form", |c| {
        c.map(Type::String, rows!(|text: &str| utf8_percent_encode(text, FORM_UNSAFE).to_string().replace(' ', "+")))
    }),
    def("url_decode", "text STRING", "Decoded as from a web form", |c| {
        c.map(
            Type::String,
            rows!(|text: &str| match escapes_are_whole(text) {
                true => Ok(percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned()),
                false => Err(Error::new(
                    "CANNOT_DECODE_URL",
                    format!("In '{text}', a % is not followed by two hexadecimal digits.")
                )),
            }),
        )
    }),
    def(
        "parse_url",
        "url STRING, part STRING, key STRING?",
        "Its HOST, PATH, QUERY, REF, PROTOCOL, FILE, AUTHORITY or USERINFO, or one key of the query",
        |c| match c.args.len() {
            2 => c.map(Type::String, rows!(|url: &str, part: &str| url_part(url, part))),
            _ => c.map(
                Type::String,
                rows!(|url: &str, part: &str, key: &str| {
                    let query = url_part(url, part).filter(|_| part == "QUERY")?;
                    query.split('&').find_map(|pair| Some(pair.strip_prefix(key)?.strip_prefix('=')?.to_owned()))
                }),
            ),
        },
    ),
];

fn escapes_are_whole(text: &str) -> bool {
    text.split('%').skip(1).all(|after| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2)
}

/// As `java.net.URI` splits it: nothing is decoded or normalised, which a URL library would do.
fn url_part<'a>(url: &'a str, part: &str) -> Option<Cow<'a, str>> {
    let cut = |text: &'a str, at: char| text.split_once(at).map_or((text, None), |(head, tail)| (head, Some(tail)));
    (escapes_are_whole(url) && !url.contains(|c: char| c <= ' ' || "\"<>\\^`{|}".contains(c))).then_some(())?;
    let (rest, fragment) = cut(url, '#');
    let (scheme, rest) = rest
        .split_once(':')
        .filter(|(scheme, _)| !scheme.contains(['/', '?']))
        .map_or((None, rest), |(scheme, rest)| (Some(scheme), rest));
    scheme
        .is_none_or(|scheme| scheme.starts_with(|c: char| c.is_ascii_alphabetic()) && !rest.is_empty())
        .then_some(())?;
    let is_opaque = scheme.is_some() && !rest.starts_with('/');
    let (rest, query) = cut(rest, '?');
    let (authority, path) =
        rest.strip_prefix("//").map_or(("", rest), |rest| rest.split_at(rest.find('/').unwrap_or(rest.len())));
    let (user, server) = authority.rsplit_once('@').map_or((None, authority), |(user, server)| (Some(user), server));
    let host = server
        .rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(server, |(host, _)| host);
    let is_host = host.starts_with('[')
        || (!host.is_empty() && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte)));
    Some(Cow::Borrowed(match part {
        "PROTOCOL" => scheme?,
        "REF" => fragment?,
        _ if is_opaque => return None,
        "HOST" if is_host => host,
        "USERINFO" if is_host => user?,
        "AUTHORITY" if !authority.is_empty() => authority,
        "PATH" => path,
        "QUERY" => query?,
        "FILE" => return Some(query.map_or(path.into(), |query| format!("{path}?{query}").into())),
        _ => return None,
    }))
}
