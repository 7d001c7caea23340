//! Parses and formats learner specs: `name` or `name:key=value,key=value`.

use comite::{Error, Learner, Model, Result};
use serde_json::{Map, Value};

/// Parameters that control execution, which a model's spec omits.
const RUNTIME_KEYS: [&str; 2] = ["time_limit", "n_jobs"];

const JSON_START_CHARS: [char; 3] = ['"', '[', '{'];

/// The parameters in `spec` override those that `apply_defaults` sets.
pub fn parse_spec(spec: &str, apply_defaults: impl FnOnce(&mut Learner)) -> Result<Learner> {
    let (name, mut remainder) = spec.split_once(':').unwrap_or((spec, ""));
    let mut learner = Learner::from_name(&name.trim().to_lowercase().replace('_', "-"))?;
    apply_defaults(&mut learner);
    while !remainder.trim().is_empty() {
        let assignment = remainder.split_once('=').filter(|(key, _)| !key.contains(','));
        let Some((key, tail)) = assignment else {
            let actual = remainder.split(',').next().unwrap_or(remainder);
            let expected = "specified as key=9x9 for a list, or key=value";
            return Err(Error::parameter("a learner parameter", expected, actual));
        };
        let (value, tail) = split_value(tail.trim_start());
        set_parameter(&mut learner, key.trim(), value.trim())?;
        remainder = tail;
    }
    learner.validate()?;
    Ok(learner)
}

/// Returns the spec that retrains `model` without a hyperparameter search.
pub fn format_spec(model: &Model) -> String {
    let learner = &model.summary.learner;
    let defaults = Learner::from_name(learner.name()).map(|it| it.get_params()).unwrap_or_default();
    let mut values = learner.get_params();
    values.retain(|key, value| defaults.get(key) != Some(value) && !RUNTIME_KEYS.contains(&&**key));
    values.extend(model.summary.best_params.clone());
    // Once `kernel` is specified, `combine=mean` is the same as an unspecified `combine`.
    values.retain(|key, value| !(key == "combine" && value == "mean"));
    let pairs =
        values.iter().map(|(key, value)| [&**key, &format_value(learner, key, value)].join("="));
    let separator = if values.is_empty() { "" } else { ":" };
    format!("{}{separator}{}", learner.name(), Vec::from_iter(pairs).join(","))
}

/// Formats `value` in the shorthand syntax if that round-trips, and otherwise as JSON.
pub fn format_value(learner: &Learner, key: &str, value: &Value) -> String {
    let text = format_shorthand(value);
    let (mut parsed, mut expected) = (learner.clone(), learner.clone());
    let round_trips = split_value(&text).0 == text.trim()
        && set_parameter(&mut parsed, key, &text).is_ok()
        && expected.set_param(key, value.clone()).is_ok()
        && parsed == expected;
    if round_trips { text } else { value.to_string() }
}

fn format_shorthand(value: &Value) -> String {
    let format_entry = |(key, value)| format!("{key}:{}", format_shorthand(value));
    match value {
        Value::Null => "auto".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            // Component names are unreadable when joined by a letter.
            let is_component =
                |item: &Value| item.as_str().is_some_and(|name| name.ends_with("committee"));
            let separator = if items.iter().any(is_component) { "+" } else { "x" };
            Vec::from_iter(items.iter().map(format_shorthand)).join(separator)
        }
        Value::Object(map) => Vec::from_iter(map.iter().map(format_entry)).join("x"),
        _ => value.to_string().trim_end_matches(".0").into(),
    }
}

/// Splits at the comma that ends the first value. A JSON value may contain commas.
fn split_value(text: &str) -> (&str, &str) {
    let mut json = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let is_json = text.starts_with(JSON_START_CHARS) && matches!(json.next(), Some(Ok(_)));
    let offset = if is_json { json.byte_offset() } else { 0 };
    let comma_index = text[offset..].find(',').map(|index| offset + index);
    comma_index.map_or((text, ""), |index| (&text[..index], &text[index + 1..]))
}

/// Sets a parameter to the first interpretation of `text` that its type accepts.
fn set_parameter(learner: &mut Learner, name: &str, text: &str) -> Result<()> {
    let normalized = name.replace('-', "_");
    let key =
        learner.list_params().into_iter().find(|key| key.name.eq_ignore_ascii_case(&normalized));
    let Some(key) = key else { return learner.set_param(name, Value::Null) };
    let is_valid = |value: &Value| learner.clone().set_param(key.name, value.clone()).is_ok();
    let is_ambiguous = text == "None" && is_valid(&"none".into()) && is_valid(&Value::Null);
    if is_ambiguous && !is_valid(&text.into()) {
        // Python's None and the string "none" are different values of this parameter.
        return Err(Error::parameter(key.name, "none to disable it, or auto to select it", text));
    }
    match parse_candidates(text).find(is_valid) {
        Some(value) => learner.set_param(key.name, value),
        None => Err(Error::parameter(key.name, key.allowed, text)),
    }
}

/// Returns the possible interpretations of `text`, in order of precedence.
fn parse_candidates(text: &str) -> impl Iterator<Item = Value> {
    let lowercase = text.to_lowercase();
    let candidates = [
        serde_json::from_str(text).ok().filter(|_| text.starts_with(JSON_START_CHARS)),
        (lowercase == "auto").then_some(Value::Null),
        Some(text.into()),
        Some(parse_scalar(&lowercase)),
        ["none", "null"].contains(&&*lowercase).then_some(Value::Null),
        Some(lowercase.split('x').map(parse_scalar).collect()),
        Some(lowercase.split('+').map(parse_scalar).collect()),
        parse_map(text).map(Value::Object),
    ];
    candidates.into_iter().flatten()
}

fn parse_scalar(text: &str) -> Value {
    let text = text.trim();
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
    let is_integer = |number: &f64| number.fract() == 0.0 && number.abs() < 1e15;
    (text.parse::<bool>().ok().map(Value::from))
        .or_else(|| text.parse::<u64>().ok().map(Value::from))
        .or_else(|| number.filter(is_integer).map(|number| (number as i64).into()))
        .or_else(|| number.map(Value::from))
        .unwrap_or_else(|| text.into())
}

/// Parses `name:number` pairs joined by x. A name may contain an x, because a number cannot.
fn parse_map(mut text: &str) -> Option<Map<String, Value>> {
    let mut map = Map::new();
    while !text.is_empty() {
        let (name, tail) = text.split_once(':')?;
        let (number, tail) = tail.split_once('x').unwrap_or((tail, ""));
        map.insert(name.trim().into(), Some(parse_scalar(number)).filter(Value::is_number)?);
        text = tail;
    }
    Some(map).filter(|map| !map.is_empty())
}

#[cfg(test)]
mod tests;
