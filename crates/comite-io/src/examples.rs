//! Built-in data sets, generated as CSV so that every reader option applies to them.

use std::collections::BTreeSet;
use std::f64::consts::{PI, TAU};

use comite::random;

use crate::{Error, Result};

/// The built-in examples; `example:NAME` reads one.
const EXAMPLE_NAMES: [&str; 2] = ["tic-tac-toe", "spirals"];

pub(crate) fn generate_example(name: &str) -> Result<String> {
    match name {
        "tic-tac-toe" => Ok(generate_tic_tac_toe()),
        "spirals" => Ok(generate_spirals()),
        _ => Err(Error::Usage(format!(
            "there is no example {name:?}; try example:{}",
            EXAMPLE_NAMES.join(" or example:")
        ))),
    }
}

type Board = [char; 9];

/// Every terminal board when x moves first, labeled by whether x has won. The rows are shuffled
/// with a fixed seed, so that any prefix is a representative sample.
fn generate_tic_tac_toe() -> String {
    let mut terminal_boards = BTreeSet::new();
    collect_terminal_boards(['b'; 9], ['x', 'o'], &mut BTreeSet::new(), &mut terminal_boards);
    let mut csv = String::new();
    for row in ["top", "middle", "bottom"] {
        csv.extend(["left", "middle", "right"].map(|column| format!("{row}-{column},")));
    }
    csv += "class\n";
    for board in random::shuffle_items(terminal_boards, 0) {
        csv.extend(board.iter().flat_map(|&square| [square, ',']));
        csv += if has_won(&board, 'x') { "positive\n" } else { "negative\n" };
    }
    csv
}

fn collect_terminal_boards(
    board: Board,
    players: [char; 2],
    visited: &mut BTreeSet<Board>,
    terminal_boards: &mut BTreeSet<Board>,
) {
    let [player, opponent] = players;
    if has_won(&board, opponent) || !board.contains(&'b') {
        terminal_boards.insert(board);
    } else if visited.insert(board) {
        for square in (0..9).filter(|&square| board[square] == 'b') {
            let mut next = board;
            next[square] = player;
            collect_terminal_boards(next, [opponent, player], visited, terminal_boards);
        }
    }
}

fn has_won(board: &Board, player: char) -> bool {
    const WINNING_LINES: [[usize; 3]; 8] =
        [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]];
    WINNING_LINES.iter().any(|line| line.iter().all(|&square| board[square] == player))
}

/// Two interleaved noisy spirals of 500 points and two turns each.
fn generate_spirals() -> String {
    let mut samples = (0..).map(|n| (random::derive_seed(0, n) >> 11) as f64 / (1u64 << 53) as f64);
    let mut sample_uniform = || samples.next().unwrap_or_default();
    let mut csv = String::from("x,y,class\n");
    for (phase, class) in [(0.0, "a"), (PI, "b")].into_iter().cycle().take(1000) {
        // The square root distributes the points uniformly along a spiral.
        let radius = 0.1 + 1.9 * sample_uniform().sqrt();
        let (sin, cos) = (radius * TAU + phase).sin_cos();
        let mut sample_noise =
            || 0.15 * (sample_uniform() + sample_uniform() + sample_uniform() - 1.5);
        csv += &format!(
            "{:.4},{:.4},{class}\n",
            radius * cos + sample_noise(),
            radius * sin + sample_noise()
        );
    }
    csv
}
