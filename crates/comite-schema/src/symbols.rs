//! The currency symbols and percent signs of a column, which parsing removes from its numbers.

use crate::message::quote_value;

/// A symbol precedes those that it contains.
const SYMBOLS: [&str; 9] = ["%", "R$", "$", "€", "£", "¥", "₹", "₩", "₽"];
const PERCENT_SIGN: &str = SYMBOLS[0];

/// One example for each symbol, in order of first occurrence.
#[derive(Debug, Clone, Default)]
pub(crate) struct SymbolExamples(Vec<SymbolExample>);

/// The largest number that has a symbol.
#[derive(Debug, Clone)]
pub(crate) struct SymbolExample {
    pub symbol: &'static str,
    pub text: String,
    pub value: f64,
}

impl SymbolExamples {
    /// Records the symbol, if any, of a `text` that parses as `value`.
    pub fn observe(&mut self, text: &str, value: f64) {
        if text.bytes().all(|byte| byte.is_ascii() && !matches!(byte, b'$' | b'%')) {
            return;
        }
        let Some(symbol) = SYMBOLS.into_iter().find(|symbol| text.contains(symbol)) else { return };
        let create_example = || SymbolExample { symbol, text: text.into(), value };
        match self.0.iter_mut().find(|example| example.symbol == symbol) {
            Some(example) if example.value < value => *example = create_example(),
            Some(_) => {}
            None => self.0.push(create_example()),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|example| self.observe(&example.text, example.value));
    }

    pub fn get_percentage(&self) -> Option<&SymbolExample> {
        self.0.iter().find(|example| example.symbol == PERCENT_SIGN)
    }

    pub fn iter_currencies(&self) -> impl Iterator<Item = &SymbolExample> {
        self.0.iter().filter(|example| example.symbol != PERCENT_SIGN)
    }

    /// Describes two values that are in different units. `max` is the column's largest number.
    pub fn describe_mixed_units(&self, max: f64) -> Option<String> {
        let mut currencies = self.iter_currencies().map(|example| quote_value(&example.text));
        if let Some((first, second)) = currencies.next().zip(currencies.next()) {
            return Some(format!(
                "{first} and {second} are in different currencies, which are not converted"
            ));
        }
        // A plain number up to 1 is a ratio, and so has the unit of a percentage.
        let SymbolExample { text, value, .. } = self.get_percentage()?;
        (max > value.max(1.0)).then(|| {
            format!("{} is read as {value}, but {max} has no percent sign", quote_value(text))
        })
    }
}
