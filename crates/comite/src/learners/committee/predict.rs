//! Computes a trained committee's class logits.

use ndarray::{Array2, ArrayView1};

use super::ensemble::count_weighted_votes;
use super::model::{CommitteeModel, PartitionModel};
use super::params::Combine;
use super::partition::nearest::assign_partitions;
use crate::kernel::{KernelProduct, ProductBlock, compute_kernel_products};
use crate::linalg::Matrix;
use crate::multiclass::{count_pairs, couple_pairs, group_rows_by_class};
use crate::{Control, Result, parallel};

impl CommitteeModel {
    /// The class logits of each row of `matrix`, from the partition with the nearest center.
    pub(crate) fn compute_logits(&self, matrix: &Matrix, control: &Control) -> Result<Array2<f64>> {
        let assignments = assign_partitions(&self.centers, matrix, control)?;
        let partition_rows = group_rows_by_class(&assignments, self.partitions.len());
        let tasks: Vec<_> = self
            .partitions
            .iter()
            .zip(&partition_rows)
            .filter(|(_, rows)| !rows.is_empty())
            .collect();
        let results = parallel::try_map(&tasks, |(partition, rows)| {
            let subtask = control.create_subtask(rows.len() as f64 / matrix.row_count() as f64);
            partition.compute_logits(matrix, rows, self.class_count, &subtask)
        })?;
        let mut logits = Array2::zeros((matrix.row_count(), self.class_count));
        for ((_, rows), result) in tasks.iter().zip(results) {
            for (&row, row_logits) in rows.iter().zip(result.chunks(self.class_count)) {
                logits.row_mut(row as usize).assign(&ArrayView1::from(row_logits));
            }
        }
        Ok(logits)
    }
}

impl PartitionModel {
    /// `class_count` logits for each of `rows`, row-major. Advances `control` to completion.
    pub(crate) fn compute_logits(
        &self,
        matrix: &Matrix,
        rows: &[u32],
        class_count: usize,
        control: &Control,
    ) -> Result<Vec<f64>> {
        let products = self.components.iter().map(|component| KernelProduct {
            kernel: &component.hyperparameters.kernel,
            source: &self.support_vectors,
            expansion: &component.expansion,
        });
        let products: Vec<_> = products.collect();
        let mut logits = vec![0.0; rows.len() * class_count];
        compute_kernel_products(&products, matrix, rows, &mut logits, control, |block, logits| {
            self.fill_class_logits(&self.compute_pair_logits(block), class_count, logits);
            control.advance(block.row_count as f64 / rows.len() as f64);
        })?;
        Ok(logits)
    }

    /// Each class pair's logit for each row of `block`, row-major.
    fn compute_pair_logits(&self, block: ProductBlock<'_>) -> Vec<f64> {
        let pair_count = count_pairs(self.classes.len());
        let mut logits = vec![0.0; block.row_count * pair_count];
        let mut first_output = 0;
        for component in &self.components {
            for (pair, committee) in component.committees.iter().enumerate() {
                for (row, logit) in logits[pair..].iter_mut().step_by(pair_count).enumerate() {
                    let get_score = |voter: usize| {
                        block.get_output(first_output + voter)[row] + committee.voters[voter].bias
                    };
                    let score = match component.combine {
                        Combine::Mean => get_score(0),
                        _ => count_weighted_votes(
                            committee
                                .voters
                                .iter()
                                .enumerate()
                                .map(|(index, voter)| (voter.weight, get_score(index))),
                        ),
                    };
                    *logit += committee.sigmoid.logit(score.into());
                }
                first_output += committee.voters.len();
            }
        }
        logits
    }

    /// Couples each row of `pair_logits` into `class_count` logits.
    fn fill_class_logits(&self, pair_logits: &[f64], class_count: usize, logits: &mut [f64]) {
        let pair_count = count_pairs(self.classes.len());
        let mut coupled = vec![0.0; self.classes.len()];
        for (row, logits) in logits.chunks_mut(class_count).enumerate() {
            couple_pairs(&pair_logits[row * pair_count..][..pair_count], &mut coupled);
            let max_logit = coupled.iter().copied().fold(f64::MIN, f64::max);
            logits.fill(self.inverse_temperature * max_logit + self.absent_logit);
            for (&class, logit) in self.classes.iter().zip(&coupled) {
                logits[class as usize] = self.inverse_temperature * logit;
            }
        }
    }
}
