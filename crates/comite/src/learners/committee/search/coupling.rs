//! Couples the pairs' logits on the held-out rows, so that a trial is scored by a multiclass metric.

use std::ops::Range;

use ndarray::Array2;

use crate::calibration::Sigmoid;
use crate::kernel::{Kernel, KernelMachine, KernelModel};
use crate::learners::committee::ensemble::MemberEnsemble;
use crate::multiclass::MAX_PAIR_LOGIT;
use crate::solvers::kernel_perceptron::BinaryProblem;
use crate::training::TrainingSet;

/// The held-out rows of all subsets, ordered by subset and then by fold.
pub(super) struct MulticlassRows<'a> {
    subsets: &'a [TrainingSet],
    class_count: usize,
    /// For each subset and fold, the test rows.
    test_rows: Vec<Vec<Vec<u32>>>,
}

/// One pair's logits for all held-out rows of its subset, whatever their class.
pub(super) struct PairLogits {
    classes: [usize; 2],
    first_row: usize,
    logits: Vec<f32>,
}

/// For each held-out row and class, 1 + Σⱼ exp(−zᵢⱼ) over the pairs added so far, as in
/// [`couple_pairs`](crate::multiclass::couple_pairs).
#[derive(Clone)]
pub(super) struct OddsSums(Array2<f64>);

impl<'a> MulticlassRows<'a> {
    pub fn new(subsets: &'a [TrainingSet], class_count: usize) -> Self {
        let list_test_rows = |subset: &TrainingSet| {
            let get_rows =
                |fold| subset.folds.get_split(fold).test.iter().map(|&row| row as u32).collect();
            (0..subset.folds.len()).map(get_rows).collect()
        };
        Self { subsets, class_count, test_rows: subsets.iter().map(list_test_rows).collect() }
    }

    /// Each held-out row, as (subset, row index in the subset).
    pub fn iter_rows(&self) -> impl Iterator<Item = (&'a TrainingSet, usize)> {
        self.subsets.iter().zip(&self.test_rows).flat_map(|(subset, folds)| {
            folds.iter().flatten().map(move |&row| (subset, row as usize))
        })
    }

    fn get_row_range(&self, subset_index: usize) -> Range<usize> {
        let count_rows = |subsets: &[Vec<Vec<u32>>]| subsets.iter().flatten().map(Vec::len).sum();
        count_rows(&self.test_rows[..subset_index])..count_rows(&self.test_rows[..=subset_index])
    }

    /// The sums over no pairs. A class without held-out rows is in no pair, and must never win.
    pub fn create_sums(&self) -> OddsSums {
        let shape = (self.iter_rows().count(), self.class_count);
        let mut sums = Array2::from_elem(shape, MAX_PAIR_LOGIT.exp());
        for (index, subset) in self.subsets.iter().enumerate() {
            let mut is_tested = vec![false; self.class_count];
            for &row in self.test_rows[index].iter().flatten() {
                is_tested[subset.labels[row as usize] as usize] = true;
            }
            for class in (0..self.class_count).filter(|&class| is_tested[class]) {
                sums.slice_mut(ndarray::s![self.get_row_range(index), class]).fill(1.0);
            }
        }
        OddsSums(sums)
    }

    /// Scores each fold's test rows with its ensemble, which must use `combine=mean`.
    pub fn predict_pair(
        &self,
        problem: &BinaryProblem<'_>,
        kernel: Kernel,
        ensembles: &[MemberEnsemble<'_>],
        sigmoid: Sigmoid,
    ) -> PairLogits {
        let subset_index = (self.subsets.iter())
            .position(|subset| std::ptr::eq(&subset.matrix, problem.matrix))
            .expect("the problem was created from a subset");
        let mut classes = [0; 2];
        for (&row, &sign) in problem.row_indices.iter().zip(&problem.signs) {
            classes[usize::from(sign > 0.0)] =
                self.subsets[subset_index].labels[row as usize] as usize;
        }
        let mut logits = Vec::new();
        for (ensemble, rows) in ensembles.iter().zip(&self.test_rows[subset_index]) {
            let (voters, mut terms) = ensemble.build_sparse_voters(problem);
            let machine =
                KernelMachine { terms: terms.swap_remove(0), bias: voters[0].bias.into() };
            let mut scores = vec![0.0; rows.len()];
            KernelModel::new(kernel, problem.matrix, &[machine]).compute_scores(
                problem.matrix,
                rows,
                &mut scores,
            );
            logits.extend(scores.into_iter().map(|score| sigmoid.logit(score) as f32));
        }
        PairLogits { classes, first_row: self.get_row_range(subset_index).start, logits }
    }
}

impl OddsSums {
    pub fn add_pair(&mut self, pair: &PairLogits) {
        let [negative, positive] = pair.classes;
        for (row, &logit) in (pair.first_row..).zip(&pair.logits) {
            let odds = f64::from(logit).clamp(-MAX_PAIR_LOGIT, MAX_PAIR_LOGIT).exp();
            self.0[[row, negative]] += odds;
            self.0[[row, positive]] += 1.0 / odds;
        }
    }

    /// Row-major, with a column for each class.
    pub fn compute_class_logits(&self) -> Vec<f32> {
        self.0.iter().map(|sum| -sum.ln() as f32).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::multiclass::{couple_pairs, iter_pairs};
    use crate::random;

    #[test]
    fn test_sums_match_the_coupling_of_prediction() {
        let mut generator = random::create_generator(0);
        for class_count in 3..8 {
            let (mut sums, mut pair_logits) = (OddsSums(Array2::ones((1, class_count))), vec![]);
            for pair in iter_pairs(class_count) {
                let logit: f32 = generator.random_range(-80.0..80.0);
                sums.add_pair(&PairLogits {
                    classes: pair.into(),
                    first_row: 0,
                    logits: vec![logit],
                });
                pair_logits.push(logit.into());
            }
            let mut expected = vec![0.0; class_count];
            couple_pairs(&pair_logits, &mut expected);
            for (actual, expected) in sums.compute_class_logits().into_iter().zip(expected) {
                assert!((f64::from(actual) - expected).abs() < 1e-4);
            }
        }
    }
}
