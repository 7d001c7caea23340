//! Signals, pipes and full disks.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::support::*;

const TIMEOUT: Duration = Duration::from_secs(60);

fn spawn_command(dir: &TestDir, args: &str) -> Child {
    let mut command = dir.build_command(args);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// `data` exceeds the pipe buffer, so the child has started reading when this returns.
fn write_stdin(child: &mut Child, data: String) {
    assert!(data.len() > 100_000);
    child.stdin.as_mut().unwrap().write_all(data.as_bytes()).unwrap();
}

fn interrupt_and_wait(mut child: Child) -> CommandOutput {
    let kill = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    let start = Instant::now();
    while child.try_wait().unwrap().is_none() {
        if start.elapsed() > TIMEOUT {
            child.kill().unwrap();
        }
        sleep(Duration::from_millis(10));
    }
    child.wait_with_output().unwrap().into()
}

#[test]
fn test_sigint_cancels_training_and_preserves_the_existing_model() {
    let non_converging_spec = "committee:kernel=linear,softness=0,calibrate=false,max_epochs=1e9";
    for command in ["train - -o m", "compare -"] {
        let dir = TestDir::new();
        dir.write_file("m", "existing");
        let mut child = spawn_command(&dir, &format!("{command} -l {non_converging_spec}"));
        write_stdin(&mut child, generate_overlapping(10_000, 0));
        drop(child.stdin.take());
        sleep(Duration::from_millis(200));
        let output = interrupt_and_wait(child);
        assert_eq!((output.exit_code, &*output.stderr), (Some(130), "interrupted\n"));
        assert_eq!((dir.list_files(), dir.read_text("m")), (vec!["m".into()], "existing".into()));
    }
}

#[test]
fn test_sigint_during_a_blocked_read_leaves_no_temporary_file() {
    let dir = TestDir::with_data(generate_circle(40));
    dir.run_ok("train data.csv -o m");
    let mut child = spawn_command(&dir, "predict m - -o out.csv");
    write_stdin(&mut child, generate_circle(10_000));
    assert_eq!(interrupt_and_wait(child).exit_code, Some(130));
    assert_eq!(dir.list_files(), ["data.csv", "m"]);
}

#[test]
fn test_broken_pipe_exits_with_0_and_no_message() {
    let dir = TestDir::with_data(generate_circle(40));
    dir.write_file("long.csv", generate_circle(50_000));
    dir.run_ok("train data.csv -o m");
    let mut child = spawn_command(&dir, "predict m long.csv --proba");
    let header = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let output = CommandOutput::from(child.wait_with_output().unwrap());
    assert_eq!(
        (&*header, output.exit_code, &*output.stderr),
        ("prediction,p_in,p_out", Some(0), "")
    );
}

#[test]
fn test_failed_write_preserves_the_existing_file() {
    let dir = TestDir::with_data(generate_overlapping(2000, 0));
    dir.run_ok("train data.csv -o m");
    dir.write_file("out", "existing");
    for args in ["train data.csv", "predict m data.csv --proba"] {
        // A limit on file size fails a write as a full disk does.
        let script = format!("trap '' XFSZ; ulimit -f 1; exec \"$0\" {args} -o out");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, BINARY]).current_dir(dir.get_path(""));
        let output = CommandOutput::from(shell.output().unwrap());
        assert!(
            output.exit_code == Some(1) && output.stderr.starts_with("error: out: "),
            "{}",
            output.stderr
        );
        assert_eq!(dir.read_text("out"), "existing");
        assert_eq!(dir.list_files(), ["data.csv", "m", "out"]);
    }
}

#[test]
fn test_output_to_a_descriptor_preserves_the_redirected_file() {
    let dir = TestDir::with_data(generate_circle(40));
    dir.run_ok("train data.csv -o m");
    let expected = format!("before\n{}after\n", dir.run_ok("predict m data.csv").stdout);
    for script in [
        "echo before > log; \"$0\" predict m data.csv -o /dev/stdout >> log; echo after >> log",
        "(echo before; \"$0\" predict m data.csv -o /dev/stdout; echo after) > log",
        "echo before > log; \"$0\" predict m data.csv -o /dev/fd/3 3>> log; echo after >> log",
    ] {
        Command::new("sh")
            .args(["-c", script, BINARY])
            .current_dir(dir.get_path(""))
            .status()
            .unwrap();
        assert_eq!(dir.read_text("log"), expected, "{script}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn test_n_jobs_overrides_the_threads_flag() {
    let dir = TestDir::new();
    let count_threads = |args: &str| {
        let mut child = spawn_command(&dir, args);
        write_stdin(&mut child, generate_circle(10_000));
        let thread_count = std::fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().count();
        interrupt_and_wait(child);
        thread_count
    };
    for command in ["train", "compare"] {
        let expected = count_threads(&format!("{command} - --threads 1"));
        assert_eq!(count_threads(&format!("{command} - --threads 6 -l svm:n_jobs=1")), expected);
    }
    dir.assert_fails("compare - -l svm:n_jobs=1 -l mlp", 2, "n_jobs must be the same");
}
