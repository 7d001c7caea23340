//! Standard error: progress, notes and warnings.

use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use comite::Control;
use indicatif::{HumanDuration, ProgressBar, ProgressState, ProgressStyle};

use crate::error::{CliError, Result, print_to_stderr};
use crate::format::{format_count, sanitize_text};
use crate::interrupt::check_interrupt;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A task that finishes within this delay shows no progress bar.
const PROGRESS_BAR_DELAY: Duration = Duration::from_millis(500);

const PROGRESS_BAR_STEPS: u64 = 1000;

pub struct Console {
    quiet: bool,
    strict: bool,
    warning_count: AtomicUsize,
}

impl Console {
    pub fn new(quiet: bool, strict: bool) -> Self {
        Self { quiet, strict, warning_count: AtomicUsize::new(0) }
    }

    pub fn print_note(&self, message: &str) {
        if !self.quiet {
            print_to_stderr(format_args!("note: {}", sanitize_text(message)));
        }
    }

    /// Under `--strict`, fails if any warning has been printed, so call it before saving a file.
    pub fn print_warnings(&self, messages: impl IntoIterator<Item = impl Display>) -> Result<()> {
        for message in messages {
            self.warning_count.fetch_add(1, Relaxed);
            if self.strict || !self.quiet {
                print_to_stderr(format_args!("warning: {}", sanitize_text(&message.to_string())));
            }
        }
        match self.warning_count.load(Relaxed) {
            count @ 1.. if self.strict => {
                Err(CliError::Runtime(format!("{} under --strict", format_count(count, "warning"))))
            }
            _ => Ok(()),
        }
    }

    /// Runs a task that Ctrl-C cancels. With a `label`, a terminal shows its progress bar.
    pub fn run_task<T, E: Into<CliError>>(
        &self,
        label: Option<&str>,
        task: impl FnOnce(&Control) -> Result<T, E>,
    ) -> Result<T> {
        let context = &Control::default();
        let label = label.filter(|_| !self.quiet);
        let result = std::thread::scope(|scope| {
            let (_sender, receiver) = mpsc::channel();
            scope.spawn(move || monitor_task(label, context, &receiver));
            task(context)
        });
        check_interrupt()?;
        result.map_err(Into::into)
    }
}

/// Forwards Ctrl-C to the task and updates the progress bar, until `receiver` is disconnected.
fn monitor_task(label: Option<&str>, context: &Control, receiver: &Receiver<()>) {
    let start = Instant::now();
    let mut bar = None;
    while receiver.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        if check_interrupt().is_err() {
            context.cancel();
            break;
        }
        if let Some(label) = label.filter(|_| start.elapsed() > PROGRESS_BAR_DELAY) {
            let bar = bar.get_or_insert_with(|| create_progress_bar(start.elapsed()));
            let stage = context.get_stage();
            bar.set_position((context.get_progress() * PROGRESS_BAR_STEPS as f64) as u64);
            let has_stage = !stage.is_empty() && stage != label;
            bar.set_message(if has_stage { format!("{label}: {stage}") } else { label.into() });
        }
    }
    bar.inspect(ProgressBar::finish_and_clear);
}

fn create_progress_bar(elapsed: Duration) -> ProgressBar {
    // Progress is bursty, so the mean rate gives a better estimate than the recent rate.
    let write_eta = |state: &ProgressState, writer: &mut dyn std::fmt::Write| {
        if state.fraction() >= 0.01 {
            let remaining = state.elapsed().mul_f32(1.0 / state.fraction() - 1.0);
            let remaining = HumanDuration(remaining.max(Duration::from_secs(1)));
            let _ = write!(writer, ", about {remaining:#} remaining");
        }
    };
    let template = "[{bar:24}] {percent:>3}% {elapsed}{remaining}  {wide_msg}";
    let style = ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar());
    let style = style.with_key("remaining", write_eta).progress_chars("=> ");
    ProgressBar::new(PROGRESS_BAR_STEPS).with_style(style).with_elapsed(elapsed)
}
