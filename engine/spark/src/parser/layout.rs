//! Lays SQL out for reading. Only the space between tokens ever changes.

use super::lexer::{Kind, Token, tokenize};
use super::{Bindings, Script, parse_statement};
use crate::ast::Statement;

const WIDTH: usize = 80;

/// Each starts a line.
const CLAUSES: &str = "SELECT,FROM,WHERE,GROUP BY,HAVING,ORDER BY,LIMIT,UNION,INTERSECT,EXCEPT,LATERAL VIEW,JOIN,\
    INNER JOIN,CROSS JOIN,LEFT JOIN,LEFT OUTER JOIN,LEFT SEMI JOIN,LEFT ANTI JOIN,SEMI JOIN,ANTI JOIN,RIGHT JOIN,\
    RIGHT OUTER JOIN,FULL JOIN,FULL OUTER JOIN,PARTITIONED BY,TBLPROPERTIES,CONSTRAINT,WHEN MATCHED,WHEN NOT MATCHED,\
    FILEFORMAT,FORMAT_OPTIONS,COPY_OPTIONS,GIVEN,EXPECT";
/// A bracket that starts with one of these holds lines of its own.
const BLOCK_STARTS: &str = "SELECT WITH CONSTRAINT";

/// The text's tokens, without its comments and layout.
pub fn words(text: &str) -> Vec<&str> {
    tokenize(text).iter().map(|token| &text[token.span.start..token.span.end]).collect()
}

/// A statement that does not parse, and one whose own text is kept or read, stays as it is.
pub fn format(text: &str) -> String {
    let (mut out, mut done) = (String::new(), 0);
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    for span in Script::new(text).spans() {
        let statement = &text[span.start..span.end];
        let between = &text[done..span.start];
        out += &if between.trim() == ";" && !between.contains('\n') {
            [";", line_end, line_end].concat()
        } else {
            between.into()
        };
        match parse_statement(statement, Bindings::NONE) {
            Err(_)
            | Ok(Statement::Set { .. } | Statement::Reset(_) | Statement::Script(_) | Statement::Schedule(_)) => {
                out += statement
            }
            Ok(_) => out += &Writer::of(statement, line_end).finish(),
        }
        done = span.end;
    }
    out + &text[done..]
}

struct Writer<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    out: String,
    line_end: &'static str,
    /// For each open bracket, whether it holds lines of its own.
    brackets: Vec<bool>,
}

impl<'a> Writer<'a> {
    fn of(text: &'a str, line_end: &'static str) -> Self {
        Self { text, line_end, tokens: tokenize(text), out: String::new(), brackets: Vec::new() }
    }

    fn word(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| &self.text[token.span.start..token.span.end])
    }

    fn is(&self, at: usize, words: &str) -> bool {
        words.split_whitespace().any(|word| word.eq_ignore_ascii_case(self.word(at)))
    }

    /// How many tokens the one of the phrases that starts here has.
    fn phrase(&self, at: usize, phrases: &str) -> Option<usize> {
        let is_name = self.word(at + 1) == "." || (at > 0 && self.is(at - 1, ". AS") && !self.is(at, "SELECT WITH"));
        let is_here = |phrase: &&str| phrase.split(' ').enumerate().all(|(offset, word)| self.is(at + offset, word));
        phrases.split(',').find(is_here).filter(|_| !is_name).map(|phrase| phrase.split(' ').count())
    }

    fn new_line(&mut self, extra: usize) {
        self.out.truncate(self.out.trim_end().len());
        let depth = self.brackets.iter().filter(|is_block| **is_block).count();
        self.out += &format!("{}{}", self.line_end, "  ".repeat(depth + extra));
    }

    /// Whether the tokens from here to the next place where a line may end would not fit on this one.
    fn overflows(&self, from: usize) -> bool {
        let (mut length, mut depth) = (self.out.len() - self.out.rfind('\n').unwrap_or(0), 0);
        for at in from..self.tokens.len() {
            let is_end = self.is(at, ", ) AND OR") || self.phrase(at, CLAUSES).is_some();
            if length > WIDTH || (at > from && depth == 0 && is_end) || self.is(at, BLOCK_STARTS) {
                break;
            }
            depth += i32::from(self.word(at) == "(") - i32::from(self.word(at) == ")");
            length += self.word(at).len() + usize::from(self.tokens[at].kind != Kind::Symbol);
        }
        length > WIDTH
    }

    /// What stands before a token. Two that touched go on touching, since a space could split a name or a literal.
    fn gap(&mut self, at: usize, starts_clause: bool) {
        let gap = &self.text[self.tokens[at - 1].span.end..self.tokens[at].span.start];
        let (comment, in_block) = (gap.trim(), self.brackets.last() != Some(&false));
        if !comment.is_empty() {
            if gap[..gap.len() - gap.trim_start().len()].contains('\n') {
                self.new_line(0)
            } else {
                self.out += " "
            }
            self.out += comment;
        }
        let closes_block = self.word(at) == ")" && self.brackets.pop() == Some(true);
        let may_wrap = in_block && (self.word(at - 1) == "," || (self.is(at, "AND OR") && at > 1));
        if starts_clause || closes_block || (in_block && self.word(at - 1) == "(") {
            self.new_line(0);
        } else if comment.contains("--") || (may_wrap && self.overflows(at)) {
            self.new_line(1);
        } else if self.word(at - 1) == "," || !(gap.is_empty() || self.is(at, ", )") || self.word(at - 1) == "(") {
            self.out += " ";
        }
    }

    fn finish(mut self) -> String {
        let mut clause_end = 0;
        for at in 0..self.tokens.len() - 1 {
            let clause = self.phrase(at, CLAUSES).filter(|_| at >= clause_end);
            clause_end = clause_end.max(at + clause.unwrap_or(0));
            if at > 0 {
                let is_operand = self.is(at - 1, "DISTINCT DELETE NATURAL") && !self.is(at, "SELECT");
                self.gap(at, clause.is_some() && !is_operand && self.brackets.last() != Some(&false));
            }
            self.out += self.word(at);
            if self.word(at) == "(" {
                self.brackets.push(self.is(at + 1, BLOCK_STARTS));
            }
        }
        self.out
    }
}
