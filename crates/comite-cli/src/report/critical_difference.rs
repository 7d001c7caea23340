//! The critical-difference diagram.

use comite::evaluation::RankSummary;
use maud::{Markup, html};

const WIDTH: f64 = 900.0;
const AXIS_LEFT: f64 = 20.0;
const AXIS_WIDTH: f64 = 400.0;
const AXIS_TOP: f64 = 30.0;
const BAR_SPACING: f64 = 10.0;
const LABEL_SPACING: f64 = 22.0;
const LABEL_LEFT: f64 = AXIS_LEFT + AXIS_WIDTH + 30.0;
const MAX_LABEL_CHARS: usize = 56;

/// Plots each learner at its mean rank. A bar joins learners with no significant difference.
pub fn render_diagram(ranks: &RankSummary, specs: &[String]) -> Markup {
    let (order, cliques) = (ranks.sort_by_rank(), ranks.find_cliques());
    let get_rank_x =
        |rank: f64| (AXIS_LEFT + AXIS_WIDTH * (rank - 1.0) / (order.len() - 1) as f64).round();
    let get_learner_x = |learner: usize| get_rank_x(ranks.mean_ranks[learner]);
    let get_bar_y = |index: usize| AXIS_TOP + BAR_SPACING * (index as f64 + 1.5);
    let get_label_y =
        |index: usize| get_bar_y(cliques.len()) + LABEL_SPACING * (index as f64 + 0.5);
    html! {
        svg .ranks viewBox=(format!("0 0 {WIDTH} {}", get_label_y(order.len()))) role="img" aria-label="mean ranks" {
            path d=(format!("M{AXIS_LEFT} {AXIS_TOP}h{AXIS_WIDTH}")) stroke="#1c2430" {}
            @for rank in (1..=order.len()).map(|rank| rank as f64) {
                path d=(format!("M{} {AXIS_TOP}v-6", get_rank_x(rank))) stroke="#1c2430" {}
                text x=(get_rank_x(rank)) y=(AXIS_TOP - 12.0) text-anchor="middle" { (rank) }
            }
            // The worst learner is labeled first, so that no leader lines cross.
            @for (index, &learner) in order.iter().rev().enumerate() {
                @let (x, y) = (get_learner_x(learner), get_label_y(index));
                path d=(format!("M{x} {AXIS_TOP}V{y}H{}", LABEL_LEFT - 6.0)) fill="none" stroke="#7b8696" {}
                text x=(LABEL_LEFT) y=(y + 5.0) {
                    title { (specs[learner]) }
                    (format!("{:.2} {}", ranks.mean_ranks[learner], truncate_label(&specs[learner])))
                }
            }
            @for (index, clique) in cliques.iter().enumerate() {
                @let (left, right) = (get_learner_x(clique[0]) - 4.0, get_learner_x(clique[clique.len() - 1]) + 4.0);
                path d=(format!("M{left} {}H{right}", get_bar_y(index))) stroke="#0072b2" stroke-width="5" {}
            }
        }
    }
}

/// Removes the middle, since compared specs usually differ at the start or the end.
fn truncate_label(label: &str) -> String {
    let chars: Vec<char> = label.chars().collect();
    if chars.len() <= MAX_LABEL_CHARS {
        return label.into();
    }
    let suffix = &chars[chars.len() - MAX_LABEL_CHARS * 2 / 3..];
    chars[..MAX_LABEL_CHARS / 3].iter().chain(&['…']).chain(suffix).collect()
}
