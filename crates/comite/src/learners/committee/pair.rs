//! Trains the committee of one pair of classes together with those of its validation folds.

use super::ensemble::MemberEnsemble;
use super::member_selection::{MemberSelection, select_members, select_with_max_threshold};
use super::model::PairCommittee;
use super::params::{Combine, CommitteeParams, Hyperparameters};
use crate::calibration::{BinaryScore, Sigmoid};
use crate::linalg::Matrix;
use crate::solvers::kernel_perceptron::{BinaryProblem, Distances, Member, RunConfig};
use crate::{Control, Result, parallel, random};

/// The constants that determine how many candidate members are trained.
struct CandidateConfig {
    /// Members per fold with `combine=mean`; more would hardly change the held-out scores.
    max_members_per_fold: usize,
    /// One extra candidate is trained per this many members, so that selection can reject some.
    members_per_extra_candidate: usize,
    /// Bounds the training time when a specified `min_distance` is infeasible.
    max_rounds: u64,
}

const CANDIDATES: CandidateConfig =
    CandidateConfig { max_members_per_fold: 3, members_per_extra_candidate: 5, max_rounds: 8 };

/// A committee with each voter's non-zero terms, as (row index, coefficient).
#[derive(Debug, Clone)]
pub(crate) struct TrainedCommittee {
    pub committee: PairCommittee,
    pub terms: Vec<Vec<(u32, f32)>>,
}

/// The result of training one pair of classes with one set of hyperparameters.
pub(crate) struct TrainedPair {
    pub committee: TrainedCommittee,
    /// The smaller committee of each fold.
    pub folds: Vec<TrainedCommittee>,
    pub held_out: Vec<BinaryScore>,
    pub converged: bool,
    /// If fewer than `n_members` were selected, the largest `min_distance` that selects enough.
    pub feasible_min_distance: Option<f64>,
}

impl Hyperparameters {
    /// Configures `count` independently seeded runs on `fold`, or on all rows if it is `None`.
    pub(crate) fn create_runs(
        &self,
        count: usize,
        fold: Option<usize>,
        max_epochs: usize,
        seed: u64,
    ) -> impl Iterator<Item = RunConfig> + use<> {
        let (softness, margin) = (self.softness as f32, self.margin as f32);
        let seed = random::derive_seed(seed, fold.map_or(0, |fold| fold as u64 + 1));
        (0..count as u64).map(move |index| RunConfig {
            softness,
            margin,
            fold,
            max_epochs,
            seed: random::derive_seed(seed, index),
        })
    }
}

/// Balances and combines the members of each fold. `members` is ordered by fold.
pub(crate) fn build_fold_ensembles<'a>(
    problem: &BinaryProblem<'_>,
    members: &'a mut [Member],
    params: &CommitteeParams,
) -> Vec<MemberEnsemble<'a>> {
    let per_fold = (members.len() / problem.folds.len().max(1)).max(1);
    let build_ensemble = |(fold, members): (usize, &'a mut [Member])| {
        let signs = problem.get_fold_signs(Some(fold));
        if params.balance {
            members.iter_mut().for_each(|member| member.balance(&signs));
        }
        MemberEnsemble::new(members.iter().collect(), &signs, params.get_combine())
    };
    members.chunks_mut(per_fold).enumerate().map(build_ensemble).collect()
}

/// The held-out rows, as (index in `problem`, test fold).
pub(crate) fn iter_held_out<'a>(
    problem: &'a BinaryProblem<'_>,
) -> impl Iterator<Item = (usize, usize)> + 'a {
    problem
        .row_indices
        .iter()
        .enumerate()
        .filter_map(|(index, &row)| Some((index, problem.folds.get_test_fold(row as usize)?)))
}

/// The scores of [`iter_held_out`]. A fold trained on one class gives its rows zero weight.
pub(crate) fn collect_held_out_scores(
    problem: &BinaryProblem<'_>,
    ensembles: &[MemberEnsemble<'_>],
) -> Vec<BinaryScore> {
    let get_score = |(index, fold): (usize, usize)| BinaryScore {
        score: ensembles[fold].compute_score(index),
        positive: problem.signs[index] > 0.0,
        weight: if ensembles[fold].has_both_classes { problem.weights[index] } else { 0.0 },
    };
    iter_held_out(problem).map(get_score).collect()
}

/// Trains candidates, selects the members by `min_distance`, and scores the held-out rows.
/// If `fold_matrices` is not empty, each fold trains on its own.
pub(crate) fn train_pair(
    problem: &BinaryProblem<'_>,
    fold_matrices: &[Matrix],
    hyperparameters: &Hyperparameters,
    params: &CommitteeParams,
    seed: u64,
    control: &Control,
) -> Result<TrainedPair> {
    let member_count = params.n_members;
    let extra_count = if member_count == 1 || params.min_distance == Some(0.0) {
        0
    } else {
        member_count.div_ceil(CANDIDATES.members_per_extra_candidate)
    };
    let create_candidate_runs = |round: u64| {
        let seed = random::derive_seed(seed, round);
        hyperparameters.create_runs(member_count + extra_count, None, params.max_epochs, seed)
    };
    // A vote's score depends on the number of voters, so held-out votes need them all.
    let per_fold = if params.get_combine() == Combine::Mean {
        member_count.min(CANDIDATES.max_members_per_fold)
    } else {
        member_count
    };
    let kernel = &hyperparameters.kernel;
    let create_fold_runs =
        |fold| hyperparameters.create_runs(per_fold, Some(fold), params.max_epochs, seed);
    let mut runs: Vec<RunConfig> = create_candidate_runs(0).collect();
    let (mut candidates, mut fold_members);
    if fold_matrices.is_empty() {
        runs.extend((0..problem.folds.len()).flat_map(create_fold_runs));
        candidates = problem.solve(kernel, &runs, control)?;
        fold_members = candidates.split_off(member_count + extra_count);
    } else {
        let solve_fold = |fold: usize| {
            let problem =
                BinaryProblem { matrix: &fold_matrices[fold], products: None, ..problem.clone() };
            problem.solve(
                kernel,
                &Vec::from_iter(create_fold_runs(fold)),
                &control.create_subtask(0.0),
            )
        };
        let (full, folds) = parallel::join(
            || problem.solve(kernel, &runs, control),
            || parallel::try_map(0..problem.folds.len(), solve_fold),
        );
        (candidates, fold_members) = (full?, folds?.concat());
    }

    let mut distances = Distances::default();
    distances.extend(&candidates);
    let mut rounds = 1..CANDIDATES.max_rounds;
    let selection = loop {
        let Some(threshold) = params.min_distance else {
            break select_with_max_threshold(&distances, member_count);
        };
        let selection = select_members(&distances, member_count, threshold);
        let is_finished = selection.member_indices.len() >= member_count || control.is_timed_out();
        let Some(round) = rounds.next().filter(|_| !is_finished) else { break selection };
        let runs: Vec<RunConfig> = create_candidate_runs(round).collect();
        candidates.extend(problem.solve(
            &hyperparameters.kernel,
            &runs,
            &control.create_subtask(0.0),
        )?);
        distances.extend(&candidates);
    };
    if params.balance {
        selection
            .member_indices
            .iter()
            .for_each(|&member| candidates[member].balance(&problem.signs));
    }
    let members: Vec<&Member> =
        selection.member_indices.iter().map(|&member| &candidates[member]).collect();
    let ensembles = build_fold_ensembles(problem, &mut fold_members, params);
    Ok(TrainedPair {
        converged: members.iter().all(|member| member.converged),
        feasible_min_distance: (members.len() < member_count)
            .then(|| select_with_max_threshold(&distances, member_count).threshold),
        committee: TrainedCommittee::new(
            problem,
            &MemberEnsemble::new(members, &problem.signs, params.get_combine()),
        )
        .with_selection(&selection, &distances),
        folds: ensembles.iter().map(|ensemble| TrainedCommittee::new(problem, ensemble)).collect(),
        held_out: collect_held_out_scores(problem, &ensembles),
    })
}

impl TrainedCommittee {
    fn new(problem: &BinaryProblem<'_>, ensemble: &MemberEnsemble<'_>) -> Self {
        let (voters, terms) = ensemble.build_sparse_voters(problem);
        Self {
            committee: PairCommittee {
                voters,
                sigmoid: Sigmoid::DEFAULT,
                n_members: 0,
                min_distance: 0.0,
                distances: Vec::new(),
            },
            terms,
        }
    }

    fn with_selection(
        mut self,
        MemberSelection { member_indices, threshold, .. }: &MemberSelection,
        distances: &Distances,
    ) -> Self {
        let pairs = member_indices
            .iter()
            .flat_map(|&first| member_indices.iter().map(move |&second| (first, second)));
        self.committee.distances =
            pairs.map(|(first, second)| distances.get_distance(first, second) as f32).collect();
        // Rounded like the distances, so that none of them falls below it.
        self.committee.min_distance = threshold.min(f64::from(*threshold as f32));
        self.committee.n_members = member_indices.len();
        self
    }
}
