//! Trains the models of the folds and the final model in lockstep.

use ndarray::Array2;

use super::booster::Booster;
use super::config::{BOOSTING, Hyperparameters};
use super::early_stopping::EarlyStopping;
use super::export::{SplitGain, build_model, list_split_gains};
use super::features::{bin_shared_features, bin_target_encodings};
use super::model::BoostedTreesModel;
use super::params::BoostedTreesParams;
use crate::multiclass::count_class_outputs;
use crate::preprocessing::Preprocessor;
use crate::split::{Folds, Split};
use crate::training::{HeldOutLogits, TrainingSet};
use crate::{Control, Result, parallel, random};

/// The number of folds that early stopping creates, and of parts that a single fold is cut into.
const INNER_PART_COUNT: usize = 5;

/// The final model, and what its folds found.
pub(crate) struct TreesFit {
    pub model: BoostedTreesModel,
    /// Uncalibrated logits of every row that a fold tests, with a column for each class.
    pub held_out: HeldOutLogits,
    /// For each fold, the splits of its model; with no folds, those of the final model.
    pub fold_splits: Vec<Vec<SplitGain>>,
    /// The number of trees. As `n_estimators`, without early stopping, it gives the same model.
    pub round_count: usize,
}

/// Held-out rows of one fold. They are scored at the round count that is best for the other parts,
/// so that early stopping does not make their loss optimistic.
struct HeldOutPart {
    fold: usize,
    held_out: HeldOutLogits,
    stopping: EarlyStopping,
}

/// Trains boosted trees. On timeout it returns the rounds completed so far, at least one.
pub(crate) fn fit_trees(
    params: &BoostedTreesParams,
    preprocessor: &Preprocessor,
    training_set: &TrainingSet,
    control: &Control,
) -> Result<TreesFit> {
    let TrainingSet { labels, folds, class_count, .. } = training_set;
    let has_folds = !folds.is_empty();
    let splits = match has_folds || !params.early_stopping {
        true => list_splits(folds),
        false => {
            let inner_folds = folds.merge_inner_folds(INNER_PART_COUNT);
            list_splits(&inner_folds.limit_to_validation_size(labels, *class_count))
        }
    };
    let fit_with_lanes = match count_class_outputs(training_set.class_count) {
        1 => fit_synchronously::<2>,
        2..=3 => fit_synchronously::<4>,
        _ => fit_synchronously::<8>,
    };
    let mut fit = fit_with_lanes(params, preprocessor, training_set, &splits, control)?;
    if !has_folds {
        fit.held_out = HeldOutLogits::empty(training_set.class_count);
    }
    Ok(fit)
}

fn list_splits(folds: &Folds) -> Vec<Split> {
    (0..folds.len()).map(|fold| folds.get_split(fold)).collect()
}

fn fit_synchronously<const N: usize>(
    params: &BoostedTreesParams,
    preprocessor: &Preprocessor,
    training_set: &TrainingSet,
    splits: &[Split],
    control: &Control,
) -> Result<TreesFit> {
    let hyperparameters = Hyperparameters::new(params, training_set.row_count());
    let min_row_count = hyperparameters.min_leaf_row_count as usize;
    let shared = bin_shared_features(preprocessor, &training_set.matrix, min_row_count, control)?;
    // The final model comes first, so that its seed does not depend on the folds.
    let mut subsets = vec![training_set.list_row_indices()];
    subsets.extend(splits.iter().map(|split| split.train.iter().map(|&row| row as u32).collect()));
    let encodings =
        parallel::map(&subsets, |rows| bin_target_encodings(preprocessor, training_set, rows));
    let mut boosters = parallel::map(subsets.iter().enumerate(), |(index, rows)| {
        let features = shared.iter().chain(&encodings[index]).collect();
        let seed = random::derive_seed(params.common.random_state, index as u64);
        Booster::<N>::new(features, training_set, rows, hyperparameters, seed)
    });

    let is_searching = params.early_stopping && !splits.is_empty();
    let max_round_count = params.n_estimators.unwrap_or(match is_searching {
        true => BOOSTING.max_round_count,
        false => BOOSTING.fixed_round_count,
    });
    let mut parts = create_parts(training_set, splits);
    let mut stopping = EarlyStopping::default();
    let total_weight: f64 = training_set.weights.iter().copied().map(f64::from).sum();
    let (mut round_losses, mut progress) = (Vec::new(), 0.0);
    loop {
        // Under a time limit the threads synchronize after each round, to stop promptly.
        let step = match control.get_remaining_seconds() {
            Some(_) => 1,
            None => BOOSTING.checkpoint_interval.min(max_round_count - round_losses.len()),
        };
        let losses = parallel::try_map(boosters.iter_mut().enumerate(), |(index, booster)| {
            let mut losses = Vec::new();
            for _ in 0..step {
                booster.run_round(control)?;
                losses.extend((index == 0).then(|| booster.sum_training_loss() / total_weight));
            }
            Ok(losses)
        })?;
        round_losses.extend(losses.concat());
        let round_count = round_losses.len();
        let increment = step as f64 / max_round_count as f64;
        control.advance(increment);
        progress += increment;
        let is_last = round_count == max_round_count || control.is_timed_out();
        if is_searching && (is_last || round_count.is_multiple_of(BOOSTING.checkpoint_interval)) {
            record_checkpoint(&mut parts, &mut stopping, &boosters[1..], &training_set.weights);
        }
        if is_last || (stopping.is_stopped && parts.iter().all(|part| part.stopping.is_stopped)) {
            break;
        }
    }
    control.advance(1.0 - progress);

    let mut round_count = round_losses.len();
    if is_searching {
        let scaled_count = BOOSTING.final_round_factor * stopping.best_round_count as f64;
        round_count = round_count.min(scaled_count as usize);
    } else {
        for part in &mut parts {
            part.stopping.best_round_count = round_count;
            part.store_logits(&boosters[part.fold + 1]);
        }
    }
    round_losses.truncate(round_count);
    let Booster { features, base_scores, trees, .. } = &boosters[0];
    let trees = &trees[..round_count];
    let fold_splits = match training_set.folds.is_empty() {
        true => vec![list_split_gains(features, trees)],
        false => (parts.chunk_by(|a, b| a.fold == b.fold))
            .map(|parts| {
                let Booster { features, trees, .. } = &boosters[parts[0].fold + 1];
                list_split_gains(features, &trees[..parts[0].stopping.best_round_count])
            })
            .collect(),
    };
    let mut held_out = HeldOutLogits::empty(training_set.class_count);
    parts.iter().for_each(|part| held_out.append(&part.held_out));
    let model = build_model(features, base_scores.clone(), trees, round_losses);
    Ok(TreesFit { model, held_out, fold_splits, round_count })
}

/// One part for each fold; a single fold is divided along the inner folds.
fn create_parts(training_set: &TrainingSet, splits: &[Split]) -> Vec<HeldOutPart> {
    let part_count = if splits.len() == 1 { INNER_PART_COUNT } else { 1 };
    let create_part = |fold: usize, part: usize| {
        let is_in_part =
            |&&row: &&usize| training_set.folds.get_inner_fold(row) % part_count == part;
        let rows: Vec<u32> =
            splits[fold].test.iter().filter(is_in_part).map(|&row| row as u32).collect();
        let logits = Array2::zeros((rows.len(), training_set.class_count));
        let held_out = HeldOutLogits::new(rows, logits);
        HeldOutPart { fold, held_out, stopping: EarlyStopping::default() }
    };
    (0..splits.len() * part_count).map(|i| create_part(i / part_count, i % part_count)).collect()
}

/// Applies the stopping rule to all held-out rows, and for each part to those of the other parts.
fn record_checkpoint<const N: usize>(
    parts: &mut [HeldOutPart],
    stopping: &mut EarlyStopping,
    fold_boosters: &[Booster<'_, N>],
    weights: &[f32],
) {
    let round_count = fold_boosters[0].trees.len();
    let losses = parallel::map(&*parts, |part| {
        let rows = part.held_out.row_indices.iter().map(|&row| row as usize);
        let booster = &fold_boosters[part.fold];
        let losses =
            rows.map(|row| weights[row] * (booster.compute_loss(row) + BOOSTING.loss_offset));
        losses.map(f64::from).sum::<f64>()
    });
    let total_loss: f64 = losses.iter().sum();
    stopping.record_loss(round_count, total_loss);
    for (part, loss) in parts.iter_mut().zip(losses) {
        if part.stopping.record_loss(round_count, total_loss - loss) {
            part.store_logits(&fold_boosters[part.fold]);
        }
    }
}

impl HeldOutPart {
    fn store_logits<const N: usize>(&mut self, booster: &Booster<'_, N>) {
        let HeldOutLogits { row_indices, logits, .. } = &mut self.held_out;
        let first_class = logits.ncols() - booster.base_scores.len();
        for (index, &row) in row_indices.iter().enumerate() {
            for (class, score) in (first_class..).zip(booster.iter_scores(row as usize)) {
                logits[[index, class]] = f64::from(score);
            }
        }
    }
}
