//! The parts of an xlsx sheet that `calamine` does not report: hidden rows and columns, and
//! formulas without a calculated result.

use std::fs::File;
use std::io::BufReader;
use std::ops::RangeInclusive;

use calamine::Dimensions;
use comite::Control;
use foldhash::{HashMap, HashSet};
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use super::create_corrupt_error;
use crate::Result;

/// Row and column indices are zero-based.
#[derive(Default)]
pub struct SheetMetadata {
    pub merged_ranges: Vec<Dimensions>,
    pub hidden_columns: Vec<RangeInclusive<u32>>,
    pub hidden_row_count: usize,
    pub uncalculated_cells: Vec<(u32, u32)>,
}

type Archive<'a> = ZipArchive<BufReader<&'a File>>;

/// The cell that is being parsed.
#[derive(Default)]
struct CellState {
    is_string: bool,
    has_formula: bool,
    value: Option<String>,
}

impl SheetMetadata {
    pub fn read(file: &File, sheet_name: &str, control: &Control) -> Result<Self> {
        let archive = &mut ZipArchive::new(BufReader::new(file)).map_err(create_corrupt_error)?;
        let (sheet_path, requests_calculation) = locate_sheet(archive, sheet_name)?;
        let (mut metadata, mut cell) = (Self::default(), CellState::default());
        let (mut row, mut column, mut is_in_value) = (0, 0, false);
        let mut zero_formula_rows = HashMap::<u32, Vec<u32>>::default();
        let mut calculated_columns = HashSet::default();
        visit_events(archive, &sheet_path, |event| {
            match event {
                Event::Start(element) => match element.local_name().as_ref() {
                    "row" => {
                        control.check_cancelled()?;
                        (row, column) = (parse_index(element, "r").unwrap_or(row), 0);
                        metadata.hidden_row_count += usize::from(is_set(element, "hidden"));
                    }
                    "c" => {
                        let position =
                            get_attribute(element, "r").and_then(|r| parse_reference(&r));
                        (row, column) = position.unwrap_or((row, column));
                        let is_string = get_attribute(element, "t").is_some_and(|t| t == "str");
                        cell = CellState { is_string, ..CellState::default() };
                    }
                    "f" => cell.has_formula = true,
                    "v" | "is" if cell.has_formula => {
                        (cell.value, is_in_value) = (Some(String::new()), true);
                    }
                    "col" if is_set(element, "hidden") => {
                        let range = parse_index(element, "min").zip(parse_index(element, "max"));
                        metadata.hidden_columns.extend(range.map(|(min, max)| min..=max));
                    }
                    "mergeCell" => {
                        let range = get_attribute(element, "ref").and_then(|r| parse_range(&r));
                        metadata.merged_ranges.extend(range);
                    }
                    _ => {}
                },
                Event::Text(text) if is_in_value => {
                    cell.value.get_or_insert_default().push_str(&text.xml10_content());
                }
                Event::End(element) => match element.local_name().as_ref() {
                    "v" | "is" => is_in_value = false,
                    "row" => row = row.saturating_add(1),
                    "c" => {
                        match cell.value.as_deref() {
                            _ if !cell.has_formula => {}
                            Some("0") if requests_calculation => {
                                zero_formula_rows.entry(column).or_default().push(row);
                            }
                            Some(value) if cell.is_string || !value.is_empty() => {
                                calculated_columns.insert(column);
                            }
                            _ => metadata.uncalculated_cells.push((row, column)),
                        }
                        column = column.saturating_add(1);
                    }
                    _ => {}
                },
                _ => {}
            }
            Ok(())
        })?;
        // XlsxWriter stores 0 as every result, and asks the spreadsheet to calculate on loading.
        zero_formula_rows.retain(|column, _| !calculated_columns.contains(column));
        for (column, rows) in zero_formula_rows {
            metadata.uncalculated_cells.extend(rows.into_iter().map(|row| (row, column)));
        }
        Ok(metadata)
    }
}

/// Returns the sheet's path in the archive, and whether the workbook has `fullCalcOnLoad`.
fn locate_sheet(archive: &mut Archive, sheet_name: &str) -> Result<(String, bool)> {
    let workbook_path = find_target(archive, "", |relationship| {
        get_attribute(relationship, "Type").is_some_and(|name| name.ends_with("/officeDocument"))
    });
    let workbook_path = workbook_path.unwrap_or_else(|_| "xl/workbook.xml".into());
    let (mut sheet_id, mut requests_calculation) = (None, false);
    visit_events(archive, &workbook_path, |event| {
        let Event::Start(element) = event else { return Ok(()) };
        match element.local_name().as_ref() {
            "sheet" if get_attribute(element, "name").is_some_and(|name| name == sheet_name) => {
                sheet_id = get_attribute(element, "id");
            }
            "calcPr" => requests_calculation = is_set(element, "fullCalcOnLoad"),
            _ => {}
        }
        Ok(())
    })?;
    let is_sheet = |relationship: &BytesStart| get_attribute(relationship, "Id") == sheet_id;
    Ok((find_target(archive, &workbook_path, is_sheet)?, requests_calculation))
}

/// Returns the path of the first part that `source_path` relates to and `is_match` accepts.
fn find_target(
    archive: &mut Archive,
    source_path: &str,
    is_match: impl Fn(&BytesStart) -> bool,
) -> Result<String> {
    let (directory, name) = source_path.split_at(source_path.rfind('/').map_or(0, |end| end + 1));
    let mut target = None;
    visit_events(archive, &format!("{directory}_rels/{name}.rels"), |event| {
        if let Event::Start(element) = event
            && target.is_none()
            && is_match(element)
        {
            target = get_attribute(element, "Target");
        }
        Ok(())
    })?;
    let target = target.ok_or_else(|| create_corrupt_error("a relationship is missing"))?;
    Ok(match target.strip_prefix('/') {
        Some(absolute) => absolute.into(),
        None if target.starts_with(directory) => target,
        None => format!("{directory}{target}"),
    })
}

fn visit_events(
    archive: &mut Archive,
    path: &str,
    mut visit: impl FnMut(&Event) -> Result<()>,
) -> Result<()> {
    // Part names are case-insensitive, and some writers use backslashes.
    let is_part = |name: &str| name.replace('\\', "/").eq_ignore_ascii_case(path);
    let index = (0..archive.len())
        .find(|&index| {
            archive
                .by_index_raw(index)
                .is_ok_and(|part| part.name().is_ok_and(|name| is_part(&name)))
        })
        .ok_or_else(|| create_corrupt_error(format!("{path} is missing")))?;
    let part = archive.by_index(index).map_err(create_corrupt_error)?;
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(part));
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().check_end_names = false;
    let mut buffer = Vec::new();
    loop {
        match reader.read_event_into(&mut buffer).map_err(create_corrupt_error)? {
            Event::Eof => return Ok(()),
            event => visit(&event)?,
        }
        buffer.clear();
    }
}

fn get_attribute(element: &BytesStart, name: &str) -> Option<String> {
    let mut attributes = element.attributes();
    let mut attributes = attributes.with_checks(false).flatten();
    let attribute = attributes.find(|attribute| attribute.key.local_name().as_ref() == name)?;
    Some(attribute.normalized_value(XmlVersion::Implicit1_0).ok()?.into())
}

fn is_set(element: &BytesStart, name: &str) -> bool {
    get_attribute(element, name).is_some_and(|value| value == "1" || value == "true")
}

fn parse_index(element: &BytesStart, name: &str) -> Option<u32> {
    get_attribute(element, name)?.parse::<u32>().ok()?.checked_sub(1)
}

/// Parses a reference such as `B7` into its row and column.
fn parse_reference(reference: &str) -> Option<(u32, u32)> {
    let (letters, digits) = reference.split_at(reference.find(|c: char| c.is_ascii_digit())?);
    let add_letter = |number: u32, letter: char| {
        number.checked_mul(26)?.checked_add(letter.to_digit(36)?.checked_sub(9)?)
    };
    let column = letters.chars().try_fold(0, add_letter)?;
    Some((digits.parse::<u32>().ok()?.checked_sub(1)?, column.checked_sub(1)?))
}

fn parse_range(range: &str) -> Option<Dimensions> {
    let (start, end) = range.split_once(':')?;
    Some(Dimensions { start: parse_reference(start)?, end: parse_reference(end)? })
}
