//! Number formats that pad an integer code with zeros, such as `00000` and `000\-00\-0000`.

/// Returns `number` as the sheet displays it, if `format_code` has only digit placeholders and
/// literal text, and pads to at least two digits.
pub fn format_padded_code(number: f64, format_code: &str) -> Option<String> {
    if !(0.0..1e15).contains(&number) || number.fract() != 0.0 || !format_code.contains("00") {
        return None;
    }
    // `None` is a digit placeholder. Only the first section applies to a non-negative number.
    let (mut elements, mut characters) = (Vec::new(), format_code.split(';').next()?.chars());
    while let Some(character) = characters.next() {
        match character {
            '0' => elements.push(None),
            '\\' => elements.push(Some(characters.next()?)),
            '"' => elements.extend(characters.by_ref().take_while(|&c| c != '"').map(Some)),
            '-' | ' ' | '(' | ')' | '+' => elements.push(Some(character)),
            _ => return None,
        }
    }
    let width = elements.iter().filter(|element| element.is_none()).count();
    let digits = format!("{number:0>width$}", width = width.min(255));
    let (mut digits, mut remaining_count, mut text) = (&*digits, width, String::new());
    for element in elements {
        if let Some(literal) = element {
            text.push(literal);
            continue;
        }
        // The first placeholder takes any excess digits.
        remaining_count -= 1;
        let prefix;
        (prefix, digits) = digits.split_at(digits.len().checked_sub(remaining_count)?);
        text.push_str(prefix);
    }
    (width > 1).then_some(text)
}
