//! ARFF's tokens, as Weka configures Java's `StreamTokenizer`.

use std::borrow::Cow;

#[derive(Debug, PartialEq)]
pub enum Token<'a> {
    Text(Cow<'a, str>),
    OpenBrace,
    CloseBrace,
}

/// Splits `line` at whitespace, commas and braces outside quotes, up to a `%` comment.
pub fn tokenize_line(mut line: &str) -> Result<Vec<Token<'_>>, String> {
    let is_separator = |byte: u8| byte <= b' ' || byte == b',';
    let mut tokens = Vec::new();
    loop {
        line = &line[line.bytes().take_while(|&byte| is_separator(byte)).count()..];
        let (token, rest) = match line.as_bytes().first() {
            None | Some(b'%') => return Ok(tokens),
            Some(b'{') => (Token::OpenBrace, &line[1..]),
            Some(b'}') => (Token::CloseBrace, &line[1..]),
            Some(&quote @ (b'\'' | b'"')) => read_quoted(&line[1..], quote.into())?,
            Some(_) => {
                let end =
                    line.bytes().position(|byte| is_separator(byte) || b"{}%".contains(&byte));
                let (text, rest) = line.split_at(end.unwrap_or(line.len()));
                (Token::Text(text.into()), rest)
            }
        };
        tokens.push(token);
        line = rest;
    }
}

/// Returns the unescaped text before the closing `quote`, and the text after it.
fn read_quoted(mut text: &str, quote: char) -> Result<(Token<'_>, &str), String> {
    let mut value = Cow::Borrowed("");
    loop {
        let end = text.find([quote, '\\']).ok_or("unclosed quote")?;
        value += &text[..end];
        let rest = &text[end + 1..];
        if text[end..].starts_with(quote) {
            return Ok((Token::Text(value), rest));
        }
        let (character, length) = parse_escape(rest).ok_or("unclosed quote")?;
        value.to_mut().push(character);
        text = &rest[length..];
    }
}

/// Parses the text after a backslash; returns the character and the length of its escape.
fn parse_escape(text: &str) -> Option<(char, usize)> {
    let first = text.chars().next()?;
    let character = match first {
        '0'..='7' => {
            let digits = text.bytes().take(if first <= '3' { 3 } else { 2 });
            let length = digits.take_while(|byte| matches!(byte, b'0'..=b'7')).count();
            return Some((u8::from_str_radix(&text[..length], 8).ok()?.into(), length));
        }
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        other => other,
    };
    Some((character, first.len_utf8()))
}
