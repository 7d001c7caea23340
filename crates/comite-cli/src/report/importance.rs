//! The permutation importance section.

use std::ops::Range;

use comite::evaluation::{Importance, OwnedTraining, compute_permutation_importance};
use comite::split::compute_stratified_order;
use comite::{Control, Model, Result};
use maud::Markup;

use super::html::{SectionWidth, render_section, render_table};
use crate::summary::layout::TextTable;
use crate::summary::model::iter_column_names;

/// With more columns than this, adjacent columns are permuted together, which bounds the cost.
const MAX_BLOCKS: usize = 128;

/// The approximate total number of rows to predict.
const PREDICTION_BUDGET: usize = 60_000;

const MAX_REPEATS: usize = 5;
const MAX_TABLE_ROWS: usize = 12;

/// Sums permutation importance over folds, weighted by row count.
pub struct ImportanceAccumulator {
    column_blocks: Vec<Range<usize>>,
    sums: Vec<Importance>,
    row_count: usize,
}

impl ImportanceAccumulator {
    pub fn new(column_count: usize) -> Self {
        let block_size = column_count.div_ceil(MAX_BLOCKS).max(1);
        let starts = (0..column_count).step_by(block_size);
        let column_blocks = Vec::from_iter(starts.map(|i| i..column_count.min(i + block_size)));
        let sums = vec![Importance::default(); column_blocks.len()];
        Self { column_blocks, sums, row_count: 0 }
    }

    pub fn add_fold(
        &mut self,
        model: &Model,
        test_set: &OwnedTraining,
        fold_count: usize,
        context: &Control,
    ) -> Result<()> {
        let blocks = &self.column_blocks;
        let max_rows = (PREDICTION_BUDGET / (fold_count * blocks.len())).max(2);
        let order = compute_stratified_order(&test_set.labels.codes, 0, 0);
        let indices: Vec<usize> = order.iter().take(max_rows).map(|&row| row as usize).collect();
        let sample = OwnedTraining::from_rows(&test_set.as_training(), &indices);
        let repeat_count = (max_rows / indices.len().max(1)).clamp(1, MAX_REPEATS);
        let context = context.create_subtask(1.0 / repeat_count as f64);
        for seed in 0..repeat_count as u64 {
            let importances =
                compute_permutation_importance(model, &sample, blocks, seed, &context)?;
            for (sum, importance) in self.sums.iter_mut().zip(importances) {
                sum.error += importance.error * indices.len() as f64;
                sum.log_loss += importance.log_loss * indices.len() as f64;
            }
            self.row_count += indices.len();
        }
        Ok(())
    }

    pub fn render_ranking(&self, model: &Model) -> Markup {
        let names: Vec<String> = iter_column_names(model).collect();
        let mut ranking: Vec<_> = self.column_blocks.iter().zip(&self.sums).collect();
        ranking.sort_by(|(_, a), (_, b)| b.log_loss.total_cmp(&a.log_loss));
        let scale = ranking.first().map_or(1.0, |(_, sum)| sum.log_loss.abs());
        let mut table = TextTable::new(["column", "error", "log loss"]);
        let (row_count, mut bar_lengths) = (self.row_count.max(1) as f64, Vec::new());
        for (block, sum) in ranking.iter().take(MAX_TABLE_ROWS) {
            let (first, last) = (&names[block.start], &names[block.end - 1]);
            let name = if block.len() == 1 { first.clone() } else { format!("{first} … {last}") };
            let error = format!("{:+.1}%", 100.0 * sum.error / row_count);
            table.add_row([name, error, format!("{:+.3}", sum.log_loss / row_count)]);
            bar_lengths.push((sum.log_loss / scale).max(0.0));
        }
        let caption = "The increase in each metric when a column is randomly permuted. \
            Correlated columns reduce each other's importance.";
        let body = render_table(&table, &bar_lengths);
        render_section(SectionWidth::Column, "Column importance", caption, body)
    }
}
