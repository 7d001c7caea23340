//! Cross-validation of several learners on shared folds. All tuning happens inside each fold.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use serde_json::{Map, Value};

use super::deviation::MeanAndDeviation;
use super::subset::{OwnedTraining, create_sample_split};
use crate::estimator::Learner;
use crate::metrics::{Metric, compute_mean};
use crate::split::{Folds, Holdout, Split};
use crate::training::Training;
use crate::{Control, Error, Result, Warning, parallel, random};

/// Up to this many feature values, fits run concurrently on one thread each, which is most
/// efficient. Larger fits run sequentially on all threads, to bound memory.
const MAX_CONCURRENT_FIT_VALUES: usize = 4_000_000;

/// The configuration of a repeated cross-validation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CrossValidator {
    /// The number of folds per repeat.
    pub fold_count: usize,
    /// The number of differently shuffled repeats. Time and user-defined splits run only once.
    pub repeat_count: usize,
    /// If set, each repeat is one [`create_sample_split`] with this many training rows.
    pub train_row_count: Option<usize>,
    /// The seed for shuffling.
    pub seed: u64,
}

/// The result of one learner on one fold.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct FoldResult {
    /// In the order of [`Metric::ALL`].
    scores: [Option<f64>; Metric::ALL.len()],
    /// The number of training rows.
    pub train_row_count: usize,
    /// The number of test rows.
    pub test_row_count: usize,
    /// The wall time of the fit.
    pub fit_seconds: f64,
    /// The hyperparameters that the fit selected.
    pub best_params: Map<String, Value>,
    /// The warnings of the fit.
    pub warnings: Vec<Warning>,
}

/// The results of all learners on one data set.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CrossValidation {
    /// For each learner, a result for each fold of each repeat.
    pub fold_results: Vec<Vec<FoldResult>>,
    /// The number of repeats that ran.
    pub repeat_count: usize,
    /// The thread count under which `fit_seconds` was measured.
    pub threads_per_fit: usize,
}

impl Default for CrossValidator {
    fn default() -> Self {
        Self { fold_count: 10, repeat_count: 1, train_row_count: None, seed: 0 }
    }
}

impl CrossValidator {
    /// Trains and tests each learner on each fold, on all cores or on the threads of an enclosing
    /// [`parallel::with_threads`]. Only the timings depend on the thread count.
    pub fn run(
        &self,
        learners: &[Learner],
        data: &Training<'_>,
        control: &Control,
    ) -> Result<CrossValidation> {
        let learners = learners.iter().map(|learner| with_positive_class(learner, data));
        let learners: Vec<Learner> = learners.collect::<Result<_>>()?;
        let repeats = self.create_repeated_folds(data)?;
        let folds: Vec<(&Folds, usize)> = repeats
            .iter()
            .flat_map(|folds| (0..folds.len()).map(move |fold| (folds, fold)))
            .collect();
        let task_count = folds.len() * learners.len();
        let control = control.create_subtask(1.0 / task_count as f64);
        let run_task = |task: usize| {
            let (folds, fold) = folds[task / learners.len()];
            FoldResult::run(
                &learners[task % learners.len()],
                data,
                &folds.get_split(fold),
                &control,
            )
        };
        let (results, threads_per_fit) = parallel::with_threads(None, || {
            let thread_count = parallel::count_threads();
            if thread_count > 1
                && task_count >= thread_count
                && count_values(data) <= MAX_CONCURRENT_FIT_VALUES
            {
                return (run_concurrently(task_count, thread_count, run_task), 1);
            }
            ((0..task_count).map(run_task).collect(), thread_count)
        });
        let mut fold_results = vec![Vec::new(); learners.len()];
        (0..)
            .zip(results?)
            .for_each(|(task, result)| fold_results[task % learners.len()].push(result));
        Ok(CrossValidation { fold_results, repeat_count: repeats.len(), threads_per_fit })
    }

    fn create_repeated_folds(&self, data: &Training<'_>) -> Result<Vec<Folds>> {
        let is_shuffled = matches!(data.holdout, Holdout::Random | Holdout::Groups(_));
        let create_folds = |repeat: usize| {
            // The first repeat uses the seed itself, so that its sample matches that of training.
            let seed =
                if repeat == 0 { self.seed } else { random::derive_seed(self.seed, repeat as u64) };
            let sample = self
                .train_row_count
                .map(|rows| create_sample_split(data, rows, seed))
                .transpose()?;
            let sample = sample.map(|split| Holdout::Splits(vec![split]));
            let holdout = sample.as_ref().unwrap_or(&data.holdout);
            let fold_count = self.fold_count.min(data.features.row_count());
            let folds = Folds::new(data.features, &data.labels.codes, holdout, fold_count, seed);
            if folds.is_empty() {
                return Err(Error::data("cannot create folds: too few rows, groups or times"));
            }
            Ok(folds)
        };
        (0..if is_shuffled { self.repeat_count.max(1) } else { 1 }).map(create_folds).collect()
    }
}

/// Validates the parameters and the data, and sets `pos_label` so that all folds agree on it.
fn with_positive_class(learner: &Learner, data: &Training<'_>) -> Result<Learner> {
    learner.validate()?;
    let positive_class =
        crate::training::ValidatedData::new(data, learner.common())?.positive_class;
    let mut learner = learner.clone();
    learner.common_mut().pos_label =
        positive_class.map(|code| data.labels.classes.names[code as usize].clone());
    Ok(learner)
}

fn count_values(data: &Training<'_>) -> usize {
    match data.features {
        crate::Features::Sparse(rows) => (0..rows.row_count()).map(|row| rows.row(row).len()).sum(),
        features => features.row_count().saturating_mul(features.column_count()),
    }
}

/// Uses OS threads, because a blocked pool thread would steal another fit and distort the timing.
fn run_concurrently(
    task_count: usize,
    thread_count: usize,
    run_task: impl Fn(usize) -> Result<FoldResult> + Sync,
) -> Result<Vec<FoldResult>> {
    let next_task = AtomicUsize::new(0);
    let claim_task = || Some(next_task.fetch_add(1, Relaxed)).filter(|&task| task < task_count);
    let try_task =
        |task| (task, run_task(task).inspect_err(|_| next_task.store(task_count, Relaxed)));
    let run_worker = || {
        parallel::with_threads(Some(1), || std::iter::from_fn(claim_task).map(try_task).collect())
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..thread_count).map(|_| scope.spawn(run_worker)).collect();
        let results = workers.into_iter().map(|worker| worker.join());
        results
            .flat_map(|results| -> Vec<_> {
                results.unwrap_or_else(|payload| std::panic::resume_unwind(payload))
            })
            .collect()
    });
    results.sort_by_key(|&(task, _)| task);
    results.into_iter().map(|(_, result)| result).collect()
}

impl FoldResult {
    fn run(
        learner: &Learner,
        data: &Training<'_>,
        split: &Split,
        control: &Control,
    ) -> Result<Self> {
        control.check_cancelled()?;
        let (train, test) = (
            OwnedTraining::from_rows(data, &split.train),
            OwnedTraining::from_rows(data, &split.test),
        );
        let start = Instant::now();
        let model = learner.fit_with(&train.as_training(), &control.create_subtask(0.95));
        let fit_seconds = start.elapsed().as_secs_f64();
        let model = model.map_err(|error| match error {
            Error::Data(message) => {
                Error::data(format!("{}, in a fold: {message}", learner.name()))
            }
            error => error,
        })?;
        let prediction = model.predict_with(test.features.view(), &control.create_subtask(0.05))?;
        let predictions = test.score_prediction(&model, &prediction);
        Ok(Self {
            scores: Metric::ALL.map(|metric| predictions.compute_metric(metric)),
            train_row_count: split.train.len(),
            test_row_count: split.test.len(),
            fit_seconds,
            best_params: model.summary.best_params,
            warnings: model.summary.warnings,
        })
    }

    /// A metric on the test rows; `None` if it is undefined.
    pub fn get_score(&self, metric: Metric) -> Option<f64> {
        self.scores[Metric::ALL.iter().position(|&known| known == metric)?]
    }
}

impl CrossValidation {
    /// Summarizes a learner's metric over the folds on which it is defined.
    pub fn summarize_metric(&self, learner: usize, metric: Metric) -> Option<MeanAndDeviation> {
        let scores =
            self.fold_results[learner].iter().filter_map(|result| result.get_score(metric));
        MeanAndDeviation::from_values(&scores.collect::<Vec<_>>())
    }

    /// The mean time of one of a learner's fits.
    pub fn mean_fit_seconds(&self, learner: usize) -> f64 {
        compute_mean(self.fold_results[learner].iter().map(|result| result.fit_seconds))
            .unwrap_or_default()
    }
}
