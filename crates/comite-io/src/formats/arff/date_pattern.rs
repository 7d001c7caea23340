//! The patterns of date attributes, in the syntax of Java's `SimpleDateFormat`.

use comite::typing::{convert_unix_seconds_to_days, quote_value};
use jiff::civil::{self, Date};
use jiff::fmt::strtime;

const NUMERIC_LETTERS: &str = "yMdDHkhKmsS";
const TEXT_LETTERS: &str = "EazZX";
/// Two-digit years are from this year to 99 years later. Java's window moves with the clock.
const FIRST_SHORT_YEAR: i32 = 1950;

#[derive(Clone, Copy)]
enum Element {
    Literal(char),
    Field { letter: char, width: usize },
}

impl Element {
    fn is_numeric(self) -> bool {
        matches!(self, Self::Field { letter, width }
            if NUMERIC_LETTERS.contains(letter) && (letter != 'M' || width < 3))
    }
}

pub struct DatePattern {
    pub text: String,
    elements: Vec<Element>,
}

#[derive(Default)]
struct DateFields {
    year: Option<i32>,
    month: Option<i32>,
    day: Option<i32>,
    day_of_year: Option<i32>,
    /// Since midnight, in UTC.
    seconds: f64,
}

impl DatePattern {
    pub fn new(pattern: &str) -> Result<Self, String> {
        let (mut elements, mut is_quoted) = (Vec::new(), false);
        let mut characters = pattern.chars().peekable();
        while let Some(character) = characters.next() {
            if character == '\'' && characters.next_if_eq(&'\'').is_none() {
                is_quoted = !is_quoted;
            } else if is_quoted || !character.is_ascii_alphabetic() {
                elements.push(Element::Literal(character));
            } else if NUMERIC_LETTERS.contains(character) || TEXT_LETTERS.contains(character) {
                let width = 1 + std::iter::from_fn(|| characters.next_if_eq(&character)).count();
                elements.push(Element::Field { letter: character, width });
            } else {
                let pattern = quote_value(pattern);
                return Err(format!(
                    "the letter {character} in the date pattern {pattern} is not supported"
                ));
            }
        }
        Ok(Self { text: pattern.into(), elements })
    }

    /// Returns the serial date. Like Java, it ignores any text after the last field.
    pub fn parse_date(&self, mut text: &str) -> Option<f64> {
        let mut fields = DateFields::default();
        let has_12_hour_clock = (self.elements.iter())
            .any(|element| matches!(element, Element::Field { letter: 'h' | 'K', .. }));
        for (index, &element) in self.elements.iter().enumerate() {
            let (letter, width) = match element {
                Element::Field { letter, width } => (letter, width),
                Element::Literal(character) => {
                    text = text.strip_prefix(character)?;
                    continue;
                }
            };
            text = text.trim_start();
            let token;
            if element.is_numeric() {
                // The width counts only where it separates two adjacent numbers.
                let is_fixed = self.elements.get(index + 1).is_some_and(|next| next.is_numeric());
                let digits = text.bytes().take(if is_fixed { width } else { 9 });
                (token, text) = text.split_at(digits.take_while(u8::is_ascii_digit).count());
                fields.set_number(letter, token, width)?;
            } else {
                (token, text) =
                    text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count());
                match (letter, &*token.to_ascii_uppercase()) {
                    ('M', _) => {
                        let parsed =
                            strtime::parse("%b", token).or_else(|_| strtime::parse("%B", token));
                        fields.month = Some(parsed.ok()?.month()?.into());
                    }
                    ('a', "PM") if has_12_hour_clock => fields.seconds += 12.0 * 3600.0,
                    ('a', "AM" | "PM") | ('E', _) => {}
                    ('z' | 'Z' | 'X', "Z" | "UTC" | "GMT") if !text.starts_with(['+', '-']) => {}
                    ('z' | 'Z' | 'X', "" | "UTC" | "GMT") => {
                        let offset_seconds;
                        (offset_seconds, text) = parse_offset(text)?;
                        fields.seconds -= f64::from(offset_seconds);
                    }
                    _ => return None,
                }
            }
        }
        fields.compute_serial_date()
    }
}

/// Parses `+02`, `+0200` or `+02:00`; returns the seconds and the remaining text.
fn parse_offset(text: &str) -> Option<(i32, &str)> {
    let unsigned = text.strip_prefix(['+', '-'])?;
    let length = unsigned.bytes().take_while(|byte| matches!(byte, b'0'..=b':')).count();
    let (offset, rest) = unsigned.split_at(length);
    let (hours, minutes) = offset.split_once(':').or_else(|| offset.split_at_checked(2))?;
    let minutes = if minutes.is_empty() { 0 } else { minutes.parse::<u8>().ok()? };
    let seconds = i32::from(hours.parse::<u8>().ok()?) * 3600 + i32::from(minutes) * 60;
    Some((if text.starts_with('-') { -seconds } else { seconds }, rest))
}

impl DateFields {
    fn set_number(&mut self, letter: char, digits: &str, width: usize) -> Option<()> {
        let number: i32 = digits.parse().ok()?;
        match (letter, number) {
            ('y', _) if width <= 2 && digits.len() == 2 => {
                self.year = Some(FIRST_SHORT_YEAR + (number - FIRST_SHORT_YEAR).rem_euclid(100));
            }
            ('y', _) => self.year = Some(number),
            ('M', _) => self.month = Some(number),
            ('d', _) => self.day = Some(number),
            ('D', _) => self.day_of_year = Some(number),
            ('H', 0..24) | ('k', 1..=24) => self.seconds += f64::from(number % 24 * 3600),
            ('K', 0..12) | ('h', 1..=12) => self.seconds += f64::from(number % 12 * 3600),
            ('m', 0..60) => self.seconds += f64::from(number * 60),
            ('s', 0..60) => self.seconds += f64::from(number),
            ('S', 0..1000) => self.seconds += f64::from(number) / 1000.0,
            _ => return None,
        }
        Some(())
    }

    fn compute_serial_date(&self) -> Option<f64> {
        if self.year.or(self.month).or(self.day).or(self.day_of_year).is_none() {
            return Some(self.seconds / 86_400.0);
        }
        let [month, day] = [self.month, self.day].map(|number| number.unwrap_or(1).try_into().ok());
        let mut date = Date::new(self.year.unwrap_or(1970).try_into().ok()?, month?, day?).ok()?;
        if let Some(day_of_year) = self.day_of_year {
            date = date.with().day_of_year(day_of_year.try_into().ok()?).build().ok()?;
        }
        let elapsed = date.duration_since(civil::date(1970, 1, 1));
        Some(convert_unix_seconds_to_days(elapsed.as_secs_f64() + self.seconds))
    }
}
