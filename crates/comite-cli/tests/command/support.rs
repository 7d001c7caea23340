use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use comite::{Learner, random};
use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_comite");

/// A temporary working directory. Command arguments are separated by spaces.
pub struct TestDir(TempDir);

pub struct CommandOutput {
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for CommandOutput {
    fn from(output: Output) -> Self {
        let decode = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            exit_code: output.status.code(),
            stdout: decode(output.stdout),
            stderr: decode(output.stderr),
        }
    }
}

impl TestDir {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Creates a directory that contains `data.csv`.
    pub fn with_data(data: impl AsRef<[u8]>) -> Self {
        let dir = Self::new();
        dir.write_file("data.csv", data);
        dir
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.get_path(name), contents).unwrap();
    }

    pub fn read_bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.get_path(name)).unwrap()
    }

    pub fn read_text(&self, name: &str) -> String {
        String::from_utf8(self.read_bytes(name)).unwrap()
    }

    pub fn list_files(&self) -> Vec<String> {
        let get_name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
        let mut names: Vec<_> = fs::read_dir(&self.0).unwrap().flatten().map(get_name).collect();
        names.sort();
        names
    }

    pub fn build_command(&self, args: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(args.split_whitespace()).current_dir(&self.0);
        command
    }

    pub fn run_command(&self, args: &str) -> CommandOutput {
        self.build_command(args).output().unwrap().into()
    }

    #[track_caller]
    pub fn run_ok(&self, args: &str) -> CommandOutput {
        let output = self.run_command(args);
        assert_eq!(output.exit_code, Some(0), "{args}: {}", output.stderr);
        output
    }

    #[track_caller]
    pub fn run_json(&self, args: &str) -> Value {
        serde_json::from_str(&self.run_ok(&format!("{args} --json")).stdout).unwrap()
    }

    #[track_caller]
    pub fn assert_fails(&self, args: &str, exit_code: i32, message: &str) {
        let output = self.run_command(args);
        assert_eq!(
            (output.exit_code, &*output.stdout),
            (Some(exit_code), ""),
            "{args}: {}",
            output.stderr
        );
        assert!(output.stderr.contains(message), "{args}: {}", output.stderr);
    }

    /// Trains on `data.csv` and returns the CSV records of its predictions, without the header.
    #[track_caller]
    pub fn fit_predict(&self, flags: &str) -> Vec<Vec<String>> {
        self.run_ok(&format!("train data.csv -o m {flags}"));
        parse_csv(&self.run_ok("predict m data.csv --proba").stdout).split_off(1)
    }
}

pub fn parse_csv(csv: &str) -> Vec<Vec<String>> {
    csv.lines().map(|line| line.split(',').map(String::from).collect()).collect()
}

pub fn get_column(records: &[Vec<String>], index: usize) -> Vec<&str> {
    records.iter().map(|record| &*record[index]).collect()
}

#[track_caller]
pub fn to_f64(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

pub fn list_learners() -> Vec<&'static str> {
    Learner::list_defaults().iter().map(Learner::name).collect()
}

/// Uniform noise from −1 to 1, determined by `row` and `stream`.
pub fn generate_noise(row: usize, stream: u64) -> f64 {
    (random::derive_seed(stream, row as u64) % 20_001) as f64 / 10_000.0 - 1.0
}

pub fn generate_csv(
    header: &str,
    row_count: usize,
    format_row: impl Fn(usize) -> String,
) -> String {
    (0..row_count).fold(format!("{header}\n"), |text, row| text + &format_row(row) + "\n")
}

/// Returns `(x, y, class)`, where the class is whether the point is in a circle of half the area.
pub fn generate_point(row: usize) -> (f64, f64, &'static str) {
    let (x, y) = (generate_noise(row, 1), generate_noise(row, 2));
    (x, y, if x.hypot(y) < 0.8 { "in" } else { "out" })
}

pub fn generate_circle(row_count: usize) -> String {
    generate_csv("x,y,class", row_count, |row| {
        let (x, y, class) = generate_point(row);
        format!("{x},{y},{class}")
    })
}

/// One row in about five is `yes`, and the classes overlap.
pub fn generate_overlapping(row_count: usize, stream: u64) -> String {
    generate_csv("x,y,class", row_count, |row| {
        let [x, y, jitter] = [1, 2, 3].map(|offset| generate_noise(row, 10 * stream + offset));
        format!("{x},{y},{}", if x + 0.6 * jitter > 0.65 { "yes" } else { "no" })
    })
}
