//! Inferring the schema of training data.

use comite_runtime::{Remedy, Result, Warning, WarningKind, parallel};

use crate::categories::{CaseVariant, merge_case_variants, normalize_categories};
use crate::date::DateOrder;
use crate::identifier::{detect_numeric_identifier, detect_text_identifier, is_saved_index_name};
use crate::kind_detection::{find_mapped_number, infer_field};
use crate::label_encoding::NA;
use crate::message::{
    Note, RowFormatter, format_column_name, format_list, format_row_number, quote_value,
};
use crate::numeric_converter::NumericConverter;
use crate::profile::sample_numbers;
use crate::raw_column::{DeclaredType, RawColumn};
use crate::schema::{Field, Kind, Role, Schema};
use crate::table::{Column, Table, Values};
use crate::text::{is_missing, normalize_text};

/// Only this many levels of a column, the most frequent, are encoded as features.
pub const MAX_ENCODED_LEVELS: usize = 10_000;
/// The only tokens that are missing among declared categories: empty, and those of ARFF and KEEL.
const DECLARED_MISSING_TOKENS: [&str; 3] = ["", "?", "<null>"];

/// User overrides for type inference.
#[derive(Debug, Clone, Default)]
pub struct Hints {
    /// The names of columns to use as categories.
    pub categorical: Vec<String>,
    /// The names of columns to use as numbers.
    pub numeric: Vec<String>,
    /// The names of columns that are the row index of a saved frame. They are dropped unless they
    /// have a specified type.
    pub index: Vec<String>,
    /// The names of columns to use as dates.
    pub date: Vec<String>,
    /// The names of columns to exclude.
    pub ignore: Vec<String>,
    /// Whether ids, row numbers and free text are features too.
    pub keep_all_columns: bool,
    /// A mapping from strings to numbers.
    pub codes: Vec<(String, f64)>,
    /// The order of day and month. If `None`, it is inferred from the dates.
    pub date_order: Option<DateOrder>,
}

/// The result of [`infer`].
#[derive(Debug, Clone)]
pub struct TypedTable {
    /// The type and role of every input column.
    pub schema: Schema,
    /// The converted features. It has no columns if all were dropped.
    pub table: Table,
    /// Inference decisions to report in a summary.
    pub notes: Vec<Note>,
    /// Guesses about ambiguous values, to report as warnings with their remedies.
    pub ambiguities: Vec<Note>,
    /// Invalid values, and hints that had no effect.
    pub warnings: Vec<Warning>,
}

#[derive(Default)]
struct TypedColumn {
    field: Field,
    /// `None` if the column is dropped.
    values: Option<Values>,
    note: Option<Note>,
    ambiguity: Option<Note>,
    warning: Option<Warning>,
}

impl TypedColumn {
    fn from_dropped(field: Field) -> Self {
        Self { field, ..Self::default() }
    }
}

/// Infers the type and role of each column, and converts the features.
pub fn infer(columns: Vec<RawColumn>, hints: &Hints) -> Result<TypedTable> {
    infer_with_row_formatter(columns, hints, &format_row_number)
}

/// [`infer`], with `format_row` giving the location of a row in warnings.
pub fn infer_with_row_formatter(
    columns: Vec<RawColumn>,
    hints: &Hints,
    format_row: RowFormatter,
) -> Result<TypedTable> {
    let row_count = columns.first().map_or(0, RawColumn::row_count);
    let mut warnings = Vec::from_iter(detect_unused_codes(&columns, &hints.codes));
    let is_only_column = columns.len() == 1;
    let typed_columns =
        parallel::try_map(columns, |raw| infer_column(raw, hints, is_only_column, format_row))?;
    let mut schema = Schema { named: true, codes: hints.codes.clone(), ..Schema::default() };
    let (mut features, mut notes, mut ambiguities) = (Vec::new(), Vec::new(), Vec::new());
    for TypedColumn { field, values, note, ambiguity, warning } in typed_columns {
        features.extend(values.map(|values| Column { name: field.name.clone(), values }));
        notes.extend(note);
        ambiguities.extend(ambiguity);
        warnings.extend(warning);
        schema.columns.push(field);
    }
    let dropped = schema.columns.iter().filter(|field| field.role.is_dropped());
    let has_values = dropped.clone().any(|field| field.role != Role::Empty);
    let remedy = has_values.then_some(Remedy::SpecifyColumnType);
    let dropped = format_list(dropped.map(|field| format!("{} ({})", field.name, field.role)));
    if !dropped.is_empty() {
        notes.insert(0, Note { message: format!("left out: {dropped}"), remedy });
    }
    Ok(TypedTable { schema, table: Table::new(row_count, features)?, notes, ambiguities, warnings })
}

fn infer_column(
    raw: RawColumn,
    hints: &Hints,
    is_only_column: bool,
    format_row: RowFormatter,
) -> Result<TypedColumn> {
    if hints.ignore.contains(&raw.name) {
        let (kind, role) = (Kind::Text, Role::Ignored);
        return Ok(TypedColumn::from_dropped(Field {
            name: raw.name,
            kind,
            role,
            ..Field::default()
        }));
    }
    let mut field = infer_field(&raw, &hints.codes, hints.date_order);
    if field.role == Role::Empty {
        return Ok(TypedColumn::from_dropped(field));
    }
    let numeric_kind = if field.kind == Kind::Category { Kind::Number } else { field.kind };
    let overrides = [
        (&hints.categorical, Kind::Category),
        (&hints.date, Kind::Date),
        (&hints.numeric, numeric_kind),
    ];
    let forced = overrides.into_iter().find(|(names, _)| names.contains(&raw.name));
    field.kind = forced.map_or(field.kind, |(_, kind)| kind);
    let is_forced = forced.is_some();
    let may_drop = !is_forced && !hints.keep_all_columns;
    let is_index = hints.index.contains(&raw.name) || is_saved_index_name(&raw.name);
    if is_index && may_drop && !is_only_column {
        let role = if field.kind == Kind::Number { Role::RowNumber } else { Role::Id };
        return Ok(TypedColumn::from_dropped(Field { role, ..field }));
    }
    if field.kind == Kind::Category {
        return Ok(convert_categorical(raw, field, hints, is_forced, may_drop));
    }
    let mut column = convert_numeric(raw, field, hints, is_forced, format_row)?;
    // The only column is retained even if it is a row number.
    if may_drop
        && !is_only_column
        && column.field.kind == Kind::Number
        && let Some(Values::Numbers(numbers)) = &column.values
        && let Some(role) = detect_numeric_identifier(&column.field.name, numbers)
    {
        column = TypedColumn::from_dropped(Field { role, ..column.field });
    }
    Ok(column)
}

fn convert_numeric(
    raw: RawColumn,
    mut field: Field,
    hints: &Hints,
    is_forced: bool,
    format_row: RowFormatter,
) -> Result<TypedColumn> {
    let (symbols, ambiguous_number) = (raw.symbols.clone(), raw.ambiguous_number.clone());
    let mut converter = NumericConverter::new(hints.date_order);
    let numbers = converter.convert_column(raw, &field, &hints.codes, format_row)?;
    field.profile_numbers(&numbers);
    if field.kind == Kind::Date {
        let sample = sample_numbers(numbers.len(), |row| numbers[row]).collect();
        converter.dates.store_formats(&mut field, sample);
    }
    let create_note = |problem, remedy| Note {
        message: format!("{}: {problem}", format_column_name(&field.name)),
        remedy: Some(remedy),
    };
    let mixed_units = symbols.describe_mixed_units(field.range.map_or(0.0, |[_, max]| max));
    let ambiguity = match (mixed_units.filter(|_| !is_forced), ambiguous_number) {
        (Some(problem), _) => Some(create_note(problem, Remedy::SpecifyColumnType)),
        (None, number) => number.map(|text| {
            let problem =
                format!("the comma in {} is read as a thousands separator", quote_value(&text));
            create_note(problem, Remedy::SpecifyDecimalSeparator)
        }),
    };
    let warning = converter.create_warning(&field);
    Ok(TypedColumn {
        field,
        values: Some(Values::Numbers(numbers)),
        note: None,
        ambiguity,
        warning,
    })
}

/// Whether `NA` is a level of a text column that the user declares categorical. It is if the
/// column is otherwise empty where a value is missing, or if it has similar codes, such as `EU`.
fn is_na_a_level(raw: &RawColumn) -> bool {
    let vocabulary = raw.build_vocabulary();
    let is_code = |text: &str| {
        !is_missing(text) && text.len() > 1 && text.bytes().all(|byte| byte.is_ascii_uppercase())
    };
    let string_count: usize = vocabulary.iter().map(|entry| entry.count).sum();
    string_count + raw.iter_numbers().count() < raw.row_count()
        || vocabulary.iter().any(|entry| is_code(entry.text))
}

fn convert_categorical(
    raw: RawColumn,
    mut field: Field,
    hints: &Hints,
    is_forced: bool,
    may_drop: bool,
) -> TypedColumn {
    let overflow_count = raw.count_overflow_values();
    let is_declared = is_forced || raw.declared_type == DeclaredType::Categories;
    let non_integer = raw.iter_numbers().find(|number| !is_declared && number.fract() != 0.0);
    let has_na_level = is_forced && raw.contains_string(NA) && is_na_a_level(&raw);
    let categories = normalize_categories(raw, |text| match is_declared && !is_forced {
        true => DECLARED_MISSING_TOKENS.contains(&text),
        false => is_missing(text) && !(has_na_level && text == NA),
    });
    if may_drop && let Some(role) = detect_text_identifier(&categories, overflow_count) {
        let kind = if is_declared { Kind::Category } else { Kind::Text };
        return TypedColumn::from_dropped(Field { kind, role, ..field });
    }
    let (categories, case_variant) =
        if is_declared { (categories, None) } else { merge_case_variants(categories) };
    field.profile_categories(&categories);
    let level_count = field.levels.len();
    let decisions = [
        case_variant.map(|CaseVariant { variant, canonical }| {
            format!("{} is read as {}", quote_value(&variant), quote_value(&canonical))
        }),
        (level_count > MAX_ENCODED_LEVELS).then(|| {
            format!("only the {MAX_ENCODED_LEVELS} most frequent of {level_count} categories are used")
        }),
        (overflow_count > 0).then(|| {
            format!("{overflow_count} values exceed the limit on distinct strings, and are treated as missing")
        }),
        non_integer.map(|number| format!("{number} and {number}0 would be one category")),
    ];
    let decisions: Vec<String> = decisions.into_iter().flatten().collect();
    let note = (!decisions.is_empty()).then(|| Note {
        message: format!("{}: {}", format_column_name(&field.name), decisions.join("; ")),
        remedy: non_integer.map(|_| Remedy::DeclareCategorical),
    });
    let warning = detect_incomplete_codes(&field, &hints.codes).filter(|_| !is_forced);
    let values = Some(Values::Categories(categories));
    TypedColumn { field, values, note, ambiguity: None, warning }
}

/// A warning if `codes` maps some levels of a categorical column.
fn detect_incomplete_codes(field: &Field, codes: &[(String, f64)]) -> Option<Warning> {
    let is_mapped = |level: &&String| find_mapped_number(level, codes).is_some();
    field.levels.iter().find(is_mapped)?;
    let unmapped = field.levels.iter().filter(|level| !is_mapped(level));
    let message = format!(
        "{} remains categorical: no code is specified for {}",
        format_column_name(&field.name),
        format_list(unmapped.map(|level| quote_value(level)))
    );
    Some(Warning::new(WarningKind::Data, message))
}

fn detect_unused_codes(columns: &[RawColumn], codes: &[(String, f64)]) -> Option<Warning> {
    let mut unused: Vec<&str> = codes.iter().map(|(key, _)| key.as_str()).collect();
    for column in columns {
        unused.retain(|key| {
            !column.strings.iter().any(|text| normalize_text(text).eq_ignore_ascii_case(key))
        });
    }
    let keys = format_list(unused.iter().map(|key| quote_value(key)));
    let message = format!("a code is specified for {keys}, which no feature contains");
    (!unused.is_empty()).then(|| Warning::new(WarningKind::Parameter, message))
}
