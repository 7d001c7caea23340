//! The destination of results: standard output, or a file that is written atomically.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use comite_io::{AtomicFile, Source};
use same_file::Handle;

use crate::error::{CliError, Result};
use crate::interrupt::{TemporaryFile, check_interrupt, register_temporary_file};

pub const CSV_EXTENSIONS: &[&str] = &["csv", "tsv"];
pub const OTHER_DATA_EXTENSIONS: &[&str] = &["xlsx", "xls", "parquet", "arff", "gz"];

pub enum Output {
    Stdout,
    File { path: PathBuf, file: Arc<TemporaryFile> },
}

impl Output {
    /// Fails if `path` is not writable or is one of `inputs`. `-` is standard output.
    pub fn create(path: &Path, inputs: &[&Path]) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Stdout);
        }
        if inputs.iter().any(|input| is_same_file(path, input)) {
            let path = path.display();
            return Err(CliError::Usage(format!(
                "{path} is also an input or another output of this command; choose another name"
            )));
        }
        let file = register_temporary_file(AtomicFile::create(path)?);
        Ok(Self::File { path: path.into(), file })
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Stdout => {
                let mut stdout = io::stdout().lock();
                let result = stdout.write_all(bytes).and_then(|()| stdout.flush());
                result.map_err(|cause| CliError::from_io("standard output", cause))
            }
            Self::File { path, file } => {
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                let result = file.as_mut().ok_or(CliError::Interrupted)?.write_all(bytes);
                result.map_err(|cause| CliError::from_io(path.display(), cause))
            }
        }
    }

    /// Renames the temporary file to the output path. Unless `overwrite`, fails if that exists.
    pub fn commit_file(self, overwrite: bool) -> Result<()> {
        check_interrupt()?;
        let Self::File { file, .. } = self else { return Ok(()) };
        let file = file.lock().unwrap_or_else(PoisonError::into_inner).take();
        let file = file.ok_or(CliError::Interrupted)?;
        Ok(if overwrite { file.commit() } else { file.commit_new() }?)
    }
}

/// Atomically creates or overwrites `path`, which must not be one of `inputs`.
pub fn write_file(path: &Path, inputs: &[&Path], contents: impl AsRef<[u8]>) -> Result<()> {
    let output = Output::create(path, inputs)?;
    output.write(contents.as_ref())?;
    output.commit_file(true)
}

/// Checks, before a long computation, that `outputs` are writable and distinct from `inputs` and
/// from each other. It keeps no temporary file, which would leak if the process were killed.
pub fn validate_output_paths(outputs: &[Option<&Path>], inputs: &[&Path]) -> Result<()> {
    let mut used_paths = inputs.to_vec();
    for &path in outputs.iter().flatten() {
        if path == Path::new("-") {
            let message = "standard output is reserved for the summary; specify a file, not -";
            return Err(CliError::Usage(message.into()));
        }
        // Opening a pipe twice would send its reader an early end of file.
        if path.is_file() || path.is_dir() || !path.exists() {
            Output::create(path, &used_paths)?;
        }
        used_paths.push(path);
    }
    Ok(())
}

/// Rejects a path whose extension implies another format, since it may be an existing data file.
pub fn reject_extensions(path: &Path, extensions: &[&str], format: &str) -> Result<()> {
    let extension = path.extension().unwrap_or_default();
    if extensions.iter().any(|rejected| extension.eq_ignore_ascii_case(rejected)) {
        let path = path.display();
        let message = format!("the output is {format}, so the extension of {path} is invalid");
        return Err(CliError::Usage(message));
    }
    Ok(())
}

/// Whether writing `output` would overwrite `input`.
fn is_same_file(output: &Path, input: &Path) -> bool {
    // Opening a pipe to compare it could block, and a pipe is never overwritten.
    let open_handle = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    if !output.exists() {
        let resolve_path = |path: &Path| {
            let path = std::path::absolute(path).ok()?;
            Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
        };
        return resolve_path(output).is_some() && resolve_path(output) == resolve_path(input);
    }
    let input = match Source::from(input) {
        Source::Stdin => Handle::stdin().ok(),
        _ => open_handle(input),
    };
    input.is_some() && input == open_handle(output)
}

pub fn print_line(text: impl Display) -> Result<()> {
    Output::Stdout.write(format!("{text}\n").as_bytes())
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    print_line(format_args!("{value:#}"))
}
