//! A file in memory, with column roles assigned and before type inference.

use comite::data::SparseRows;
use comite::typing::{
    DateOrder, DecimalSeparator, DeclaredType, RawColumn, Role, SparseLayout, format_list,
};
use comite::{Control, parallel};

use crate::column_names::{resolve_column, resolve_columns};
use crate::formats::libsvm::LibsvmReader;
use crate::formats::{self, ColumnRequest, DataFile, ReadPurpose, RowLocations, TableFile};
use crate::totals::{TotalsDetector, list_remaining_rows};
use crate::{Error, ReadOptions, Result, Source};

pub struct RawDataset {
    pub format: String,
    pub has_header: bool,
    /// Every column of the file; an ignored one is empty. A sparse file has only its labels.
    pub columns: Vec<RawColumn>,
    pub roles: Vec<Role>,
    pub target: usize,
    /// Whether the target defaulted to the last column.
    pub is_default_target: bool,
    /// Whether the file or the options declare the target categorical.
    pub is_declared_target: bool,
    pub sparse: Option<(SparseRows, SparseLayout)>,
    /// Empty unless the format has them.
    pub instance_weights: Vec<f64>,
    pub date_order: Option<DateOrder>,
    pub locations: RowLocations,
    pub notes: Vec<String>,
}

/// Reads all rows into `columns`, one per request. Also returns the instance weights.
fn read_all_rows(
    file: &mut TableFile,
    requests: &[ColumnRequest],
    columns: &mut [RawColumn],
    control: &Control,
) -> Result<(RowLocations, Vec<f64>)> {
    let mut locations = RowLocations::new(file.location_unit);
    let mut weights = Vec::new();
    let mut size = file.reader.remaining_bytes();
    while let chunks = file.reader.read_rows(requests, columns)?
        && !chunks.is_empty()
    {
        control.check_cancelled()?;
        for chunk in chunks {
            locations.extend(chunk.lines);
            weights.extend(chunk.weights);
        }
        // Reserving 5% more than the first rows predict avoids reallocation.
        if let Some((size, remaining_bytes)) = size.take().zip(file.reader.remaining_bytes()) {
            let remaining_ratio =
                remaining_bytes as f64 / size.saturating_sub(remaining_bytes).max(1) as f64;
            let row_count = (1.05 * remaining_ratio * locations.row_count() as f64) as usize;
            columns.iter_mut().for_each(|column| column.reserve(row_count));
        }
    }
    Ok((locations, weights))
}

impl RawDataset {
    pub fn read(source: Source, options: &ReadOptions, control: &Control) -> Result<Self> {
        control.set_stage("reading");
        let dataset = match formats::open_file(source, options, ReadPurpose::default(), control)? {
            DataFile::Table(file) => Self::read_table(file, options, control)?,
            DataFile::Sparse(file) => Self::read_sparse(file)?,
        };
        if dataset.locations.row_count() == 0 {
            return Err(Error::data("there are no rows of data"));
        }
        Ok(dataset)
    }

    fn read_table(mut file: TableFile, options: &ReadOptions, control: &Control) -> Result<Self> {
        let (roles, target) = assign_roles(&file, options)?;
        declare_column_types(&mut file, options)?;
        let create_request = |(column, role): (usize, &Role)| match role {
            Role::Ignored => None,
            Role::Target | Role::Group => Some(ColumnRequest::verbatim(column)),
            Role::Weight | Role::Time => Some(ColumnRequest::inferred(column)),
            _ => Some(ColumnRequest {
                declared: file.declared[column],
                ..ColumnRequest::inferred(column)
            }),
        };
        let mut requests: Vec<ColumnRequest> =
            roles.iter().enumerate().filter_map(create_request).collect();
        let used_count = requests.len();
        requests.extend(file.request_row_labels(&requests));
        let mut read_columns: Vec<_> = requests.iter().map(ColumnRequest::create_column).collect();
        for (column, request) in read_columns.iter_mut().zip(&requests) {
            column.is_bounded = roles[request.column] != Role::Group;
        }
        let (locations, instance_weights) =
            read_all_rows(&mut file, &requests, &mut read_columns, control)?;
        file.notes.extend(file.reader.take_note());
        let totals_rows = TotalsDetector::default().find_rows(&Vec::from_iter(&read_columns), true);
        read_columns.truncate(used_count);
        let mut columns = vec![RawColumn::default(); roles.len()];
        requests
            .iter()
            .zip(read_columns)
            .for_each(|(request, column)| columns[request.column] = column);
        columns.iter_mut().zip(file.names).for_each(|(column, name)| column.name = name);
        let is_default_target = options.target.is_none() && file.target.is_none();
        let TableFile { format, has_header, notes, .. } = file;
        let mut dataset = Self {
            format,
            has_header,
            columns,
            roles,
            target,
            is_default_target,
            is_declared_target: file.declared[target] == DeclaredType::Categories,
            sparse: None,
            instance_weights,
            date_order: options.date_order,
            locations,
            notes,
        };
        dataset.drop_totals_rows(&totals_rows);
        Ok(dataset)
    }

    fn read_sparse(mut file: LibsvmReader) -> Result<Self> {
        let mut chunks = Vec::new();
        loop {
            match file.read_chunks()? {
                next_chunks if next_chunks.is_empty() => break,
                next_chunks => chunks.extend(next_chunks),
            }
        }
        let indices = chunks.iter().flat_map(|chunk| chunk.iter_indices());
        let (base, max_index) = indices
            .fold((file.declared_base.unwrap_or(1), 0), |(min, max), index| {
                (index.min(min), index.max(max))
            });
        let layout = SparseLayout { base, width: (max_index + 1 - base) as usize };
        let (mut matrix, mut locations) =
            (SparseRows::new(layout.width), RowLocations::new("line"));
        let mut labels = RawColumn::new("label", DeclaredType::Categories, DecimalSeparator::Point);
        labels.is_bounded = true;
        for chunk in chunks {
            chunk.append_to(&mut matrix, layout)?;
            chunk.append_labels_to(&mut labels);
            locations.extend(chunk.lines);
        }
        Ok(Self {
            format: format!("LIBSVM, with indices from {base}"),
            has_header: false,
            columns: vec![labels],
            roles: vec![Role::Target],
            target: 0,
            is_default_target: false,
            is_declared_target: false,
            sparse: Some((matrix, layout)),
            instance_weights: Vec::new(),
            date_order: None,
            locations,
            notes: Vec::new(),
        })
    }

    pub fn list_column_names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.name.as_str()).collect()
    }

    /// Retains only the rows in `row_indices`.
    pub fn retain_rows(&mut self, row_indices: &[usize]) {
        parallel::map(&mut self.columns, |column| column.select_rows(row_indices.iter().copied()));
        if let Some((matrix, _)) = &mut self.sparse {
            *matrix = matrix.select_rows(row_indices);
        }
        self.instance_weights =
            row_indices.iter().filter_map(|&row| self.instance_weights.get(row).copied()).collect();
        self.locations = self.locations.select(row_indices);
    }

    fn drop_totals_rows(&mut self, rows: &[usize]) {
        let description = match rows {
            [] => return,
            [_] => "a row of totals",
            _ => "rows of totals",
        };
        let locations = format_list(rows.iter().map(|&row| self.locations.describe_row(row)));
        self.notes.push(format!("skipped {locations}, {description}"));
        self.retain_rows(&list_remaining_rows(self.locations.row_count(), rows));
    }
}

/// Overrides the types that the file declares with those of the options.
fn declare_column_types(file: &mut TableFile, options: &ReadOptions) -> Result<()> {
    let mut option_by_column = vec![None; file.names.len()];
    for (option, requested, declared) in [
        ("categorical", &options.categorical, DeclaredType::Categories),
        ("numeric", &options.numeric, DeclaredType::Unknown),
        ("date", &options.date, DeclaredType::Unknown),
    ] {
        for column in resolve_columns(&file.names, requested, option)? {
            if let Some(other) =
                option_by_column[column].replace(option).filter(|&other| other != option)
            {
                let name = &file.names[column];
                return Err(Error::Usage(format!(
                    "column {name} cannot be both --{other} and --{option}"
                )));
            }
            file.declared[column] = declared;
        }
    }
    Ok(())
}

/// Returns each column's role, and the index of the target.
fn assign_roles(file: &TableFile, options: &ReadOptions) -> Result<(Vec<Role>, usize)> {
    let mut roles = vec![Role::Feature; file.names.len()];
    for column in resolve_columns(&file.names, &options.ignore, "ignore")? {
        roles[column] = Role::Ignored;
    }
    let role_options = [
        (&options.target, Role::Target),
        (&options.weight, Role::Weight),
        (&options.group, Role::Group),
        (&options.time, Role::Time),
    ];
    for (requested, role) in
        role_options.iter().filter_map(|(requested, role)| Some((requested.as_ref()?, *role)))
    {
        let column = resolve_column(&file.names, requested, &role.to_string())?;
        let previous_role = std::mem::replace(&mut roles[column], role);
        if previous_role != Role::Feature
            && (previous_role != Role::Ignored || role == Role::Target)
        {
            let name = &file.names[column];
            return Err(Error::Usage(format!(
                "column {name} cannot be both {previous_role} and {role}"
            )));
        }
    }
    let specified = roles.iter().position(|&role| role == Role::Target);
    let declared_target = file.target.filter(|&column| roles[column] == Role::Feature);
    let last = (0..roles.len())
        .rfind(|column| roles[*column] == Role::Feature && !file.hidden_columns.contains(column));
    let target = specified
        .or(declared_target)
        .or(last)
        .ok_or_else(|| Error::data("no column is left to be the target"))?;
    roles[target] = Role::Target;
    Ok((roles, target))
}
