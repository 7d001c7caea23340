//! The attribute declarations of an ARFF file.

use comite::typing::quote_value;
use foldhash::HashSet;

use super::date_pattern::DatePattern;
use super::tokenizer::{Token, tokenize_line};
use crate::formats::text::{CHUNK_BYTES, TextBuffer};
use crate::{Error, Result, limits};

pub enum AttributeType {
    Numeric,
    Nominal {
        levels: HashSet<String>,
        first_level: String,
    },
    /// Without a pattern, the values are in ISO 8601.
    Date(Option<DatePattern>),
    String,
}

#[derive(Default)]
pub struct ArffHeader {
    pub names: Vec<String>,
    pub types: Vec<AttributeType>,
    /// The names in KEEL's `@outputs` line.
    pub outputs: Vec<String>,
    is_complete: bool,
}

impl ArffHeader {
    pub fn read(text: &mut TextBuffer) -> Result<Self> {
        let mut header = Self::default();
        while !header.is_complete {
            let (first_line, mut consumed_bytes) = (text.line_number(), 0);
            for (line, line_number) in
                text.fill_lines(CHUNK_BYTES)?.split_inclusive('\n').zip(first_line..)
            {
                consumed_bytes += line.len();
                header.parse_line(line).map_err(|message| Error::at_line(line_number, message))?;
                if header.is_complete {
                    break;
                }
            }
            if consumed_bytes == 0 {
                return Err(Error::data("the ARFF header has no @data line"));
            }
            limits::check_column_count(header.names.len())?;
            text.consume(consumed_bytes);
        }
        if header.names.is_empty() {
            return Err(Error::data("the ARFF header has no @attribute lines"));
        }
        Ok(header)
    }

    fn parse_line(&mut self, line: &str) -> Result<(), String> {
        if line.trim_start().get(..9).is_some_and(|token| token.eq_ignore_ascii_case("@relation")) {
            return Ok(());
        }
        let tokens = tokenize_line(line)?;
        let (keyword, rest) = match &tokens[..] {
            [] => return Ok(()),
            [Token::Text(keyword), rest @ ..] => (&**keyword, rest),
            [_, rest @ ..] => (line.trim(), rest),
        };
        match (&*keyword.to_lowercase(), rest) {
            ("@attribute", [Token::Text(name), declaration @ ..]) if !declaration.is_empty() => {
                self.types.push(parse_type(declaration)?);
                self.names.push(name.trim().into());
            }
            ("@attribute", _) => return Err("@attribute needs a name and a type".into()),
            ("@output" | "@outputs", names) => self.outputs.extend(iter_texts(names)),
            ("@input" | "@inputs", _) => {}
            ("@data", _) => self.is_complete = true,
            _ => return Err(format!("expected @attribute or @data; got {}", quote_value(keyword))),
        }
        Ok(())
    }
}

/// Returns the trimmed tokens before the first brace.
fn iter_texts(tokens: &[Token]) -> impl Iterator<Item = String> {
    tokens.iter().map_while(|token| match token {
        Token::Text(text) => Some(text.trim().into()),
        _ => None,
    })
}

fn parse_type(tokens: &[Token]) -> Result<AttributeType, String> {
    match tokens {
        // KEEL appends a range to the type name.
        [Token::Text(name), rest @ ..] => match name.to_lowercase().split('[').next() {
            Some("numeric" | "real" | "integer") => Ok(AttributeType::Numeric),
            Some("string") => Ok(AttributeType::String),
            Some("date") => {
                let pattern = iter_texts(rest).next().map(|pattern| DatePattern::new(&pattern));
                Ok(AttributeType::Date(pattern.transpose()?))
            }
            _ => Err(format!("attributes of type {} are not supported", quote_value(name))),
        },
        [Token::OpenBrace, rest @ ..] if rest.contains(&Token::CloseBrace) => {
            let first_level = iter_texts(rest).next().unwrap_or_default();
            Ok(AttributeType::Nominal { levels: iter_texts(rest).collect(), first_level })
        }
        _ => Err("the values of a nominal attribute must be enclosed in { and }".into()),
    }
}
