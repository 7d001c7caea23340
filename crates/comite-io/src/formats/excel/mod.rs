//! Excel workbooks.

mod grid;
mod number_format;
mod sheet_metadata;

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufReader, Seek};

use calamine::{Data, DataRef, Reader, SheetType, SheetVisible, Xls, Xlsx};
use comite::Control;
use comite::typing::{RawColumn, format_column_name, format_date, format_list, quote_value};

use self::grid::{Cell, Grid, GridRow};
use self::sheet_metadata::SheetMetadata;
use super::decimal_resolver::DecimalResolver;
use super::header::TableHeader;
use super::reader::{
    CHUNK_VALUE_COUNT, ColumnRequest, ColumnUsage, ReadPurpose, RowChunk, RowReader, TableFile,
};
use super::sample::SampleRow;
use crate::column_names::find_index;
use crate::error::DataErrorKind;
use crate::{Error, ReadOptions, Result, limits};

/// Sheet sizes are compared up to this many cells.
const MAX_COMPARED_CELLS: usize = 2000;
/// Excel's limit. A corrupt file may name a later row.
const MAX_SHEET_ROWS: u64 = 1 << 20;
const SAMPLE_ROW_COUNT: usize = 200;

enum Workbook {
    Xlsx(Box<Xlsx<BufReader<File>>>),
    Xls(Box<Xls<BufReader<File>>>),
}

fn create_corrupt_error(cause: impl std::fmt::Display) -> Error {
    Error::with_kind(DataErrorKind::Corrupt, format!("the workbook cannot be read: {cause}"))
}

impl Workbook {
    fn open(mut file: File, is_zip: bool) -> Result<Self> {
        if !is_zip {
            let add_password_hint =
                |cause| create_corrupt_error(format!("{cause}; if it has a password, remove it"));
            return Ok(Self::Xls(
                Xls::new(BufReader::new(file)).map_err(add_password_hint)?.into(),
            ));
        }
        let archive = zip::ZipArchive::new(BufReader::new(&file)).map_err(|cause| {
            create_corrupt_error(format!("the zip archive is corrupt or truncated: {cause}"))
        })?;
        let has_part = |name| archive.index_for_name(name).is_some();
        if has_part("xl/workbook.bin") || has_part("content.xml") {
            return Err(Error::with_kind(
                DataErrorKind::UnsupportedFormat,
                "unsupported format: an xlsb or OpenDocument file; save it as xlsx or CSV",
            ));
        }
        if !has_part("xl/workbook.xml") && !has_part("[Content_Types].xml") {
            return Err(Error::with_kind(
                DataErrorKind::UnsupportedFormat,
                "this zip archive is not an xlsx workbook; extract it, or save it as xlsx or CSV",
            ));
        }
        let expanded_bytes = archive.decompressed_size().unwrap_or_default();
        limits::check_expansion(
            file.metadata()?.len(),
            expanded_bytes.try_into().unwrap_or(u64::MAX),
        )?;
        file.rewind()?;
        Ok(Self::Xlsx(Xlsx::new(BufReader::new(file)).map_err(create_corrupt_error)?.into()))
    }

    fn list_sheets(&self) -> Vec<calamine::Sheet> {
        match self {
            Self::Xlsx(workbook) => workbook.sheets_metadata().to_vec(),
            Self::Xls(workbook) => workbook.sheets_metadata().to_vec(),
        }
    }

    fn read_metadata(&self, file: &File, name: &str, control: &Control) -> Result<SheetMetadata> {
        match self {
            Self::Xlsx(_) => SheetMetadata::read(file, name, control),
            Self::Xls(workbook) => Ok(SheetMetadata {
                merged_ranges: workbook
                    .merge_cells_by_sheet_name(name)
                    .map_err(create_corrupt_error)?,
                ..SheetMetadata::default()
            }),
        }
    }

    /// Reads the first `max_cells` cells of the sheet `name` into `grid`.
    fn read_sheet(
        &mut self,
        name: &str,
        mut grid: Grid,
        max_cells: usize,
        control: &Control,
    ) -> Result<Grid> {
        match self {
            // A `Range` is dense, so one distant cell would make it very large.
            Self::Xlsx(workbook) => {
                let mut cells =
                    workbook.worksheet_cells_reader(name).map_err(create_corrupt_error)?;
                while grid.len() < max_cells
                    && let Some((cell, style_id)) =
                        cells.next_cell_with_style_id().map_err(create_corrupt_error)?
                {
                    control.check_cancelled()?;
                    let format =
                        cells.styles().get(style_id).and_then(|style| style.number_format.as_ref());
                    let format_code = format.map_or("", |format| &format.format_code);
                    grid.add_cell(
                        cell.get_position(),
                        DataRef::clone(cell.get_value()).into(),
                        format_code,
                    )?;
                }
            }
            Self::Xls(workbook) => {
                let range = workbook.worksheet_range(name).map_err(create_corrupt_error)?;
                let (top, left) = range.start().unwrap_or_default();
                for (row, column, value) in range.used_cells().take(max_cells) {
                    grid.add_cell(
                        (top + row as u32, left + column as u32),
                        Data::clone(value),
                        "",
                    )?;
                }
            }
        }
        Ok(grid)
    }

    /// Selects the `requested` sheet, or else the first with at least a third of the cells of the
    /// largest, which skips a sheet of notes. Returns its name and a note if there were
    /// alternatives.
    fn select_sheet(
        &mut self,
        requested: Option<&str>,
        size: u64,
        control: &Control,
    ) -> Result<(String, Option<String>)> {
        let mut sheets = self.list_sheets();
        let names: Vec<String> = sheets.iter().map(|sheet| sheet.name.clone()).collect();
        let name_list = format_list(names.iter().map(|name| quote_value(name)));
        if let Some(requested) = requested {
            let found = find_index(&names, requested).map(|index| (names[index].clone(), None));
            return found.ok_or_else(|| {
                Error::data(format!("there is no sheet {requested:?}; the sheets are {name_list}"))
            });
        }
        sheets.retain(|sheet| {
            sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible
        });
        let mut sizes = Vec::new();
        for sheet in sheets.iter().filter(|_| sheets.len() > 1) {
            sizes.push(
                self.read_sheet(&sheet.name, Grid::new(size), MAX_COMPARED_CELLS, control)?.len(),
            );
        }
        let max_size = sizes.iter().copied().max().unwrap_or(0);
        let selected = sheets.get(sizes.iter().position(|size| size * 3 >= max_size).unwrap_or(0));
        let name = &selected.ok_or_else(|| Error::data("the workbook has no visible sheet"))?.name;
        let has_alternatives = sizes.iter().filter(|&&size| size > 0).count() > 1;
        Ok((
            name.clone(),
            has_alternatives.then(|| {
                format!("read the sheet {}; --sheet chooses among {name_list}", quote_value(name))
            }),
        ))
    }
}

pub fn open_workbook(
    file: File,
    is_zip: bool,
    options: &ReadOptions,
    purpose: ReadPurpose,
    control: &Control,
) -> Result<TableFile> {
    let size = file.metadata()?.len();
    let mut workbook = Workbook::open(file.try_clone()?, is_zip)?;
    let (name, note) = workbook.select_sheet(options.sheet.as_deref(), size, control)?;
    let grid = workbook.read_sheet(&name, Grid::new(size), usize::MAX, control)?;
    // The two handles share an offset, so the workbook must not be read after this.
    let metadata = workbook.read_metadata(&file, &name, control)?;
    let grid = grid.finish(&metadata)?;
    if grid.row_count() == 0 {
        return Err(Error::data(format!("the sheet {} is empty", quote_value(&name))));
    }
    let rows = sample_rows(&grid, |cell| cell.format_value());
    let mut header = TableHeader::detect(&rows, options.header, purpose, "row")?;
    let (names, data_start) = (header.names.clone(), header.data_start);
    if let Some(row) =
        data_start.checked_sub(1).filter(|_| header.has_header).map(|row| grid.get_row(row))
        && row.cells.iter().any(|cell| matches!(cell, Some(Cell::Uncalculated)))
    {
        return Err(create_uncalculated_error(format!("row {}", row.number)));
    }
    let text_rows = sample_rows(&grid, |cell| get_stored_text(cell).into());
    let decimal_resolver =
        DecimalResolver::new(&text_rows[data_start..], &names, options.decimal, None);
    let is_hidden = |&column: &usize| {
        metadata
            .hidden_columns
            .iter()
            .any(|range| range.contains(&(grid.first_column + column as u32)))
    };
    let hidden_columns: Vec<usize> = (0..names.len()).filter(is_hidden).collect();
    header.notes.splice(..0, note);
    if !hidden_columns.is_empty() && !purpose.is_prediction {
        header.notes.push(format!(
            "hidden columns are read, but are never the default target: {}; --ignore excludes a column",
            format_list(hidden_columns.iter().map(|&column| &names[column]))
        ));
    }
    if metadata.hidden_row_count > 0 {
        header.notes.push(format!("hidden rows are read too: {}", metadata.hidden_row_count));
    }
    let previous_line = header.has_header.then_some(header.last_skipped_line);
    let reader = SheetReader { grid, next_row: data_start, previous_line, names, decimal_resolver };
    let format = format!("Excel workbook, sheet {}", quote_value(&name));
    Ok(TableFile { hidden_columns, ..header.into_file(format, "row", reader) })
}

fn create_uncalculated_error(location: String) -> Error {
    let message = "the formula was never calculated; recalculate the workbook in a spreadsheet program, and save it";
    Error::at_location(location, message)
}

/// Only numbers stored as text have a decimal separator.
fn get_stored_text(cell: &Cell) -> &str {
    if let Cell::Text(text) = cell { text.trim_ascii() } else { "" }
}

fn sample_rows<'a>(
    grid: &'a Grid,
    format_cell: impl Fn(&'a Cell) -> Cow<'a, str>,
) -> Vec<SampleRow<'a>> {
    let column_count = (0..grid.row_count().min(SAMPLE_ROW_COUNT))
        .map(|row| grid.get_row(row).cells.len())
        .max()
        .unwrap_or(0);
    let sample_row = |row| {
        let GridRow { number: line, cells } = grid.get_row(row);
        let get_field = |index| cells.get(index).copied().flatten().map_or("".into(), &format_cell);
        SampleRow { line, fields: (0..column_count).map(get_field).collect() }
    };
    (0..grid.row_count().min(SAMPLE_ROW_COUNT)).map(sample_row).collect()
}

struct SheetReader {
    grid: Grid,
    next_row: usize,
    /// The number of the last row that was read, which may be the header.
    previous_line: Option<u64>,
    names: Vec<String>,
    decimal_resolver: DecimalResolver,
}

impl RowReader for SheetReader {
    fn read_rows(
        &mut self,
        requests: &[ColumnRequest],
        columns: &mut [RawColumn],
    ) -> Result<Vec<RowChunk>> {
        let end = self
            .grid
            .row_count()
            .min(self.next_row + CHUNK_VALUE_COUNT / self.names.len().max(1) + 1);
        if self.next_row == end {
            return Ok(Vec::new());
        }
        if self.decimal_resolver.is_undetermined() {
            for GridRow { number: line, cells } in
                (self.next_row..end).map(|row| self.grid.get_row(row))
            {
                self.decimal_resolver
                    .add_row(line, cells.into_iter().map(|cell| cell.map_or("", get_stored_text)));
            }
        }
        self.decimal_resolver.assign_separators(requests, columns)?;
        let mut chunk = RowChunk::default();
        for row in std::mem::replace(&mut self.next_row, end)..end {
            let GridRow { number: line, cells } = self.grid.get_row(row);
            if cells.len() > self.names.len() {
                let message = format!(
                    "there is a value to the right of the table's {} columns",
                    self.names.len()
                );
                return Err(Error::at_location(format!("row {line}"), message));
            }
            for (column, request) in columns.iter_mut().zip(requests) {
                let cell = cells.get(request.column).copied().flatten();
                if matches!(cell, Some(Cell::Uncalculated))
                    && request.usage != ColumnUsage::RowLabel
                {
                    let name = format_column_name(&self.names[request.column]);
                    return Err(create_uncalculated_error(format!("row {line}, {name}")));
                }
                push_cell(column, cell, request.usage == ColumnUsage::Passthrough);
            }
            if let Some(previous_line) = self.previous_line.replace(line) {
                chunk.empty_lines.extend(previous_line + 1..line.min(MAX_SHEET_ROWS));
            }
            chunk.lines.push(line);
        }
        Ok(vec![chunk])
    }
}

fn push_cell(column: &mut RawColumn, cell: Option<&Cell>, is_passthrough: bool) {
    match cell {
        None | Some(Cell::Uncalculated) => column.push_text(""),
        Some(Cell::Number(number)) => column.push_number(*number),
        Some(Cell::Date(date)) if is_passthrough => column.push_text(&format_exact_date(*date)),
        Some(Cell::Date(date)) => column.push_date(*date),
        Some(Cell::Text(text)) if is_passthrough => column.push_text(text),
        Some(Cell::Text(text)) => column.push_text(text.trim_ascii()),
        Some(Cell::Code(code)) if is_passthrough || code.text.parse::<u64>().is_ok() => {
            column.push_text(&code.text)
        }
        Some(Cell::Code(code)) => column.push_number(code.number),
    }
}

/// Formats a serial date with its milliseconds, which are a sheet's resolution.
fn format_exact_date(days: f64) -> String {
    let milliseconds = (days * 86_400e3).round();
    let fraction = milliseconds.rem_euclid(1e3);
    let text = format_date((milliseconds - fraction) / 86_400e3);
    let time = if text.contains(':') { "" } else { " 00:00:00" };
    if fraction == 0.0 { text } else { format!("{text}{time}.{fraction:03}") }
}
