//! Ctrl-C requests cancellation; if the command is blocked, as on a pipe, the process exits.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use comite_io::AtomicFile;

use crate::error::{CliError, Result};

/// The time allowed for cooperative cancellation before the process exits.
const CANCELLATION_TIMEOUT: Duration = Duration::from_millis(500);

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static GUARD_COUNT: AtomicUsize = AtomicUsize::new(0);
static TEMPORARY_FILES: Mutex<Vec<Weak<TemporaryFile>>> = Mutex::new(Vec::new());

/// An uncommitted file. `process::exit` runs no destructors, so the handler drops it explicitly.
pub type TemporaryFile = Mutex<Option<AtomicFile>>;

/// While a guard exists, Ctrl-C exits the process after [`CANCELLATION_TIMEOUT`].
pub struct HandlerGuard;

pub fn install_handler() -> HandlerGuard {
    IS_INTERRUPTED.store(false, SeqCst);
    GUARD_COUNT.fetch_add(1, SeqCst);
    // This fails only if an earlier call has installed the handler.
    let _ = ctrlc::set_handler(handle_interrupt);
    HandlerGuard
}

impl Drop for HandlerGuard {
    fn drop(&mut self) {
        GUARD_COUNT.fetch_sub(1, SeqCst);
    }
}

/// Returns an error once Ctrl-C has been pressed.
pub fn check_interrupt() -> Result<()> {
    if IS_INTERRUPTED.load(SeqCst) { Err(CliError::Interrupted) } else { Ok(()) }
}

/// Ensures that an uncommitted file is deleted even if the handler exits the process.
pub fn register_temporary_file(file: AtomicFile) -> Arc<TemporaryFile> {
    let file = Arc::new(Mutex::new(Some(file)));
    if let Ok(mut files) = TEMPORARY_FILES.lock() {
        files.retain(|file| file.strong_count() > 0);
        files.push(Arc::downgrade(&file));
    }
    file
}

fn handle_interrupt() {
    IS_INTERRUPTED.store(true, SeqCst);
    std::thread::sleep(CANCELLATION_TIMEOUT);
    if GUARD_COUNT.load(SeqCst) == 0 || check_interrupt().is_ok() {
        return;
    }
    for file in TEMPORARY_FILES.lock().as_deref().into_iter().flatten().filter_map(Weak::upgrade) {
        // A file that stays locked is a blocked pipe, which needs no cleanup.
        if let Ok(mut file) = file.try_lock() {
            file.take();
        }
    }
    std::process::exit(CliError::Interrupted.report_error().into());
}
