//! [`CommitteeModel`] as operators, from preprocessed features to a logit for each class.

use comite::learners::committee::{
    Combine, CommitteeModel, KernelCommittees, PairCommittee, PartitionModel, TIE_SCALE,
    TIE_TOLERANCE,
};
use comite::multiclass::{MAX_PAIR_LOGIT, count_pairs, iter_pairs};

use super::graph::{Graph, TensorId};
use super::kernel::{compute_dot_products, compute_kernel_values, evaluate_expansion};
use super::outputs::fill_absent_classes;
use super::preprocessing::FeatureTensors;
use crate::error::Result;

pub fn compute_logits(
    graph: &Graph,
    model: &CommitteeModel,
    features: FeatureTensors,
) -> Result<TensorId> {
    let CommitteeModel { class_count, centers, partitions } = model;
    if let [partition] = &partitions[..] {
        return compute_partition_logits(graph, partition, *class_count, features);
    }
    let dot_products = compute_dot_products(graph, features, centers)?;
    let half_norms = (0..centers.row_count()).map(|row| f64::from(centers.squared_norm(row)) / 2.0);
    let nearest = graph.find_argmax(graph.apply_per_column("Sub", dot_products, half_norms));
    // Each partition receives only its own rows, so a row costs one partition's work.
    let (mut row_indices, mut logits) = (Vec::new(), Vec::new());
    for (partition_index, partition) in (0..).zip(partitions) {
        let mask = graph.apply_op("Equal", &[nearest, graph.add_integers([partition_index])]);
        let nonzeros = graph.apply_op("NonZero", &[mask]);
        let indices = graph.apply_op("Squeeze", &[nonzeros, graph.add_integers([0])]);
        let gather_rows = |matrix| graph.apply_op("Gather", &[matrix, indices]);
        let subset = FeatureTensors {
            values: gather_rows(features.values),
            squared_norms: gather_rows(features.squared_norms),
            ..features
        };
        logits.push(compute_partition_logits(graph, partition, *class_count, subset)?);
        row_indices.push(indices);
    }
    let row_indices =
        graph.apply_op("Unsqueeze", &[graph.concat_rows(&row_indices), graph.add_integers([1])]);
    let logits = graph.concat_rows(&logits);
    Ok(graph.apply_op("ScatterND", &[logits, row_indices, logits]))
}

fn compute_partition_logits(
    graph: &Graph,
    partition: &PartitionModel,
    class_count: usize,
    features: FeatureTensors,
) -> Result<TensorId> {
    let create_zeros = || graph.apply_scalar("Mul", features.squared_norms, 0.0);
    let logits = match partition.classes.len() {
        1 => create_zeros(),
        2 => graph
            .concat_columns(&[create_zeros(), compute_pair_logits(graph, partition, features)?]),
        count => couple_pairs(graph, compute_pair_logits(graph, partition, features)?, count)?,
    };
    let logits = graph.apply_scalar("Mul", logits, partition.inverse_temperature);
    let compute_absent_logit = || {
        graph.apply_scalar("Add", graph.reduce_rows("ReduceMax", logits), partition.absent_logit)
    };
    Ok(fill_absent_classes(graph, logits, &partition.classes, class_count, compute_absent_logit))
}

fn compute_pair_logits(
    graph: &Graph,
    partition: &PartitionModel,
    features: FeatureTensors,
) -> Result<TensorId> {
    let PartitionModel { support_vectors, components, .. } = partition;
    let dot_products = compute_dot_products(graph, features, support_vectors)?;
    let compute_component_logits = |component: &KernelCommittees| {
        let KernelCommittees { hyperparameters, combine, expansion, committees } = component;
        let kernel = hyperparameters.kernel;
        let values = compute_kernel_values(graph, kernel, dot_products, features, support_vectors);
        let sums = evaluate_expansion(graph, expansion, values, support_vectors.row_count())?;
        let voters = committees.iter().flat_map(|committee| &committee.voters);
        let mut scores = graph.apply_per_column("Add", sums, voters.map(|voter| voter.bias.into()));
        if *combine != Combine::Mean {
            scores = count_votes(graph, committees, scores)?;
        }
        let slopes = committees.iter().map(|committee| committee.sigmoid.slope);
        let intercepts = committees.iter().map(|committee| committee.sigmoid.intercept);
        Ok(graph.apply_per_column("Add", graph.apply_per_column("Mul", scores, slopes), intercepts))
    };
    let logits: Result<Vec<_>> = components.iter().map(compute_component_logits).collect();
    Ok(graph.apply_op("Sum", &logits?))
}

/// Each committee's weighted vote or, on a tie, its mean score times [`TIE_SCALE`].
fn count_votes(graph: &Graph, committees: &[PairCommittee], scores: TensorId) -> Result<TensorId> {
    let voters = committees.iter().enumerate().flat_map(|(pair, committee)| {
        committee.voters.iter().map(move |voter| (pair, voter.weight, committee.voters.len()))
    });
    let (shape, voters) = ([voters.clone().count(), committees.len()], voters.enumerate());
    let is_positive = graph.apply_scalar("Greater", scores, 0.0);
    let signs =
        graph.apply_op("Where", &[is_positive, graph.add_scalar(1.0), graph.add_scalar(-1.0)]);
    let vote_weights = voters.clone().map(|(output, (pair, weight, _))| (output, pair, weight));
    let votes = graph.multiply_matrix(signs, shape, vote_weights)?;
    let mean_weights = voters.map(|(output, (pair, _, count))| (output, pair, 1.0 / count as f32));
    let means = graph.clip_values(graph.multiply_matrix(scores, shape, mean_weights)?, 1.0);
    let is_tied = graph.apply_scalar("Less", graph.apply_op("Abs", &[votes]), TIE_TOLERANCE.into());
    Ok(graph
        .apply_op("Where", &[is_tied, graph.apply_scalar("Mul", means, TIE_SCALE.into()), votes]))
}

/// As [`comite::multiclass::couple_pairs`], for more than two classes.
fn couple_pairs(graph: &Graph, pair_logits: TensorId, class_count: usize) -> Result<TensorId> {
    let logits = graph.clip_values(pair_logits, MAX_PAIR_LOGIT);
    let signed_logits = graph.concat_columns(&[logits, graph.apply_op("Neg", &[logits])]);
    let odds = graph.apply_op("Exp", &[signed_logits]);
    let pair_count = count_pairs(class_count);
    let incidence = iter_pairs(class_count)
        .enumerate()
        .flat_map(|(pair, (first, second))| [(pair, first, 1.0), (pair_count + pair, second, 1.0)]);
    let odds_against = graph.multiply_matrix(odds, [2 * pair_count, class_count], incidence)?;
    let denominators = graph.apply_scalar("Add", odds_against, 1.0);
    Ok(graph.apply_op("Neg", &[graph.apply_op("Log", &[denominators])]))
}
