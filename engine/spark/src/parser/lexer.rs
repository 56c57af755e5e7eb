//! Spark's tokens. Keywords are plain words here: outside ANSI mode Spark reserves almost none.

use logos::{FilterResult, Lexer, Logos};
use mlv_api::Span;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Token {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Logos, Debug, Clone, Copy, PartialEq)]
#[logos(skip r"[ \t\r\n\x0C\x0B\u{A0}\u{FEFF}]+")]
pub(super) enum Kind {
    /// Hints are comments too: none changes an answer.
    #[token("/*", block_comment)]
    #[token("--", line_comment)]
    UnclosedComment,
    #[regex(r"[A-Za-z0-9_]+", priority = 1)]
    Word,
    #[regex(r"([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?([lLsSyYfFdD]|[bB][dD])?", priority = 3)]
    Number,
    #[token("`", |lexer| until_quote(lexer, b'`'))]
    Backquoted,
    #[token("'", |lexer| until_quote(lexer, b'\''))]
    #[token("\"", |lexer| until_quote(lexer, b'"'))]
    #[regex(r#"[rR]('[^']*'|"[^"]*")"#)]
    String,
    #[regex(r"<=>|<=|>=|<>|!=|!<|!>|==|=>|->|\|\||::|[-+*/%&|^~!=<>(),.;:\[\]?]")]
    Symbol,
    Invalid,
    End,
}

pub(super) fn tokenize(text: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    for (kind, range) in Kind::lexer(text).spanned() {
        let mut token =
            Token { kind: kind.unwrap_or(Kind::Invalid), span: Span { start: range.start, end: range.end } };
        // `t.1st` reaches here as `.1` and `st`, and is a dot and a word.
        if let Some(last) = tokens.last_mut().filter(|last| last.kind == Kind::Number && last.span.end == range.start)
            && token.kind == Kind::Word
            && text[last.span.start..].starts_with('.')
        {
            *last = Token { kind: Kind::Symbol, span: Span { start: last.span.start, end: last.span.start + 1 } };
            token.span.start = last.span.end;
        }
        tokens.push(token);
    }
    tokens.push(Token { kind: Kind::End, span: Span { start: text.len(), end: text.len() } });
    tokens
}

fn line_comment(lexer: &mut Lexer<Kind>) -> FilterResult<(), ()> {
    lexer.bump(lexer.remainder().find(['\r', '\n']).unwrap_or(lexer.remainder().len()));
    FilterResult::Skip
}

fn block_comment(lexer: &mut Lexer<Kind>) -> FilterResult<(), ()> {
    let rest = lexer.remainder().as_bytes();
    let (mut depth, mut at) = (1, 0);
    while depth > 0 && at < rest.len() {
        (depth, at) = match &rest[at..] {
            [b'*', b'/', ..] => (depth - 1, at + 2),
            [b'/', b'*', after @ ..] if after.first() != Some(&b'+') => (depth + 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    lexer.bump(at);
    if depth == 0 { FilterResult::Skip } else { FilterResult::Emit(()) }
}

/// Strings escape with a backslash, and names by doubling the backquote.
fn until_quote(lexer: &mut Lexer<Kind>, quote: u8) -> bool {
    let rest = lexer.remainder().as_bytes();
    let mut at = 0;
    while at < rest.len() {
        at += match &rest[at..] {
            [b'`', b'`', ..] if quote == b'`' => 2,
            [b'\\', _, ..] if quote != b'`' => 2,
            [byte, ..] if *byte == quote => {
                lexer.bump(at + 1);
                return true;
            }
            _ => 1,
        };
    }
    lexer.bump(rest.len());
    false
}

/// The value of a string token.
pub(super) fn unescape(token: &str) -> String {
    if token.starts_with(['r', 'R']) {
        return token[2..token.len() - 1].to_owned();
    }
    let mut rest = &token[1..token.len() - 1];
    let mut out = String::with_capacity(rest.len());
    while let Some((before, after)) = rest.split_once('\\') {
        out.push_str(before);
        rest = &after[push_escape(after, &mut out)..];
    }
    out + rest
}

/// Appends what the text after a backslash stands for, and returns how many bytes that took.
fn push_escape(text: &str, out: &mut String) -> usize {
    let number = |range: std::ops::Range<usize>, radix| {
        u32::from_str_radix(text.get(range).filter(|digits| !digits.starts_with('+'))?, radix).ok()
    };
    let Some(first) = text.chars().next() else { return 0 };
    let low_surrogate =
        || number(7..11, 16).filter(|low| text[5..].starts_with("\\u") && (0xDC00..0xE000).contains(low));
    let code = match first {
        'u' => number(1..5, 16).map(|high| match (0xD800..0xDC00).contains(&high).then(low_surrogate).flatten() {
            Some(low) => (0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00), 11),
            None => (high, 5),
        }),
        'U' => number(1..9, 16).map(|code| (code, 9)),
        '0' | '1' => number(0..3, 8).map(|code| (code, 3)),
        _ => None,
    };
    if let Some((code, length)) = code {
        out.push(char::from_u32(code).unwrap_or('?'));
        return length;
    }
    match first {
        '0' => out.push('\0'),
        'b' => out.push('\u{8}'),
        'n' => out.push('\n'),
        'r' => out.push('\r'),
        't' => out.push('\t'),
        'Z' => out.push('\u{1A}'),
        // Kept, for LIKE.
        '%' | '_' => out.extend(['\\', first]),
        other => out.push(other),
    }
    first.len_utf8()
}
