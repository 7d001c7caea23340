//! Partitioned training, local and distributed.

use comite::estimator::{DatasetCounts, DistributedFit, PartitionData};
use comite::{CommitteeParams, Control, Labels};
use ndarray::Array2;
use serde_json::json;

use crate::samples::Sample;

fn generate_checkerboard(row_count: usize, seed: u64) -> Sample {
    Sample::generate(row_count, 2, seed, |x, uniform| {
        i64::from(((6.0 * x[0]).sin() * (6.0 * x[1]).sin() > 0.0) != (uniform < 0.1))
    })
}

#[test]
fn test_partitioning_preserves_error_and_estimate() {
    let (data, test_data) = (generate_checkerboard(8000, 0), generate_checkerboard(20_000, 1));
    let [unpartitioned, partitioned] = [0, 1000].map(|size| data.fit(json!({"cell_size": size})));
    assert_eq!(partitioned.as_committee().unwrap().partitions.len(), 8);
    assert!(test_data.compute_error(&partitioned) < test_data.compute_error(&unpartitioned) + 0.01);
    assert!(
        (partitioned.summary.held_out_error.unwrap() - test_data.compute_error(&partitioned)).abs()
            < 0.025
    );
}

#[test]
fn test_partitions_may_lack_classes() {
    let generate_stripes = |row_count, seed| {
        Sample::generate(row_count, 1, seed, |x, _| i64::from(x[0] > -0.2) + i64::from(x[0] > 0.97))
    };
    let model = generate_stripes(3000, 0).fit(json!({"cell_size": 300}));
    assert!(
        model
            .as_committee()
            .unwrap()
            .partitions
            .iter()
            .any(|partition| partition.classes.len() == 1)
    );
    let test_data = generate_stripes(3000, 1);
    assert!(test_data.compute_error(&model) < 0.003);
    assert!(model.predict(test_data.x.view()).unwrap().probabilities().iter().all(|&p| p > 0.0));
}

#[test]
fn test_distinct_rows_limit_partition_count() {
    let x = Array2::from_shape_fn((3000, 1), |(row, _)| (row % 3) as f64);
    let data = Sample {
        x,
        y: Labels::from_integers(&(0..3000).map(|row| row % 3 % 2).collect::<Vec<_>>()),
    };
    let model = data.fit(json!({"cell_size": 100}));
    assert_eq!(
        (model.as_committee().unwrap().partitions.len(), data.compute_error(&model)),
        (3, 0.0)
    );
}

#[test]
fn test_sparse_partitions_are_balanced() {
    let mut data = Sample::generate(2000, 200, 0, |x, _| {
        i64::from(x[..100].iter().filter(|&&x| x > 0.9).count() > 5)
    });
    data.x.mapv_inplace(|x| f64::from(x > 0.9));
    let model = data.fit(json!({"cell_size": 500, "scaling": "none"}));
    let partitions = &model.as_committee().unwrap().partitions;
    assert!(
        partitions.len() == 4
            && partitions
                .iter()
                .all(|partition| (100..1000).contains(&partition.support_indices.len()))
    );
}

#[test]
fn test_distributed_fit_matches_local_fit_in_any_order() {
    let (data, test_data, control) =
        (generate_checkerboard(8000, 0), generate_checkerboard(20_000, 1), &Control::default());
    let mut params = CommitteeParams::default();
    params.cell_size = Some(2000);
    let positive_count = f64::from(data.y.codes.iter().sum::<u32>());
    let counts = DatasetCounts {
        row_count: 8000,
        class_totals: vec![8000.0 - positive_count, positive_count],
    };
    let mut distributed = DistributedFit::new(
        &params,
        &data.select_rows(&(0..1000).collect::<Vec<_>>()).as_training(),
        counts,
        control,
    )
    .unwrap();
    let assignments = distributed.assign_rows(data.x.view().into(), control).unwrap();
    let list_row_indices = |partition: u32| {
        (0..8000)
            .filter(|&row| {
                assignments[row].primary == partition || assignments[row].overlap == Some(partition)
            })
            .collect()
    };
    let row_indices: Vec<Vec<usize>> =
        (0..distributed.partition_count() as u32).map(list_row_indices).collect();
    let samples: Vec<Sample> =
        row_indices.iter().map(|row_indices| data.select_rows(row_indices)).collect();
    let get_partition_data = |partition: usize| PartitionData {
        partition_index: partition,
        training: samples[partition].as_training(),
        row_indices: &row_indices[partition],
    };
    distributed
        .refine_search(
            &distributed
                .search_partitions()
                .iter()
                .map(|&partition| get_partition_data(partition))
                .collect::<Vec<_>>(),
            control,
        )
        .unwrap();
    let fits: Vec<_> = (0..distributed.partition_count())
        .map(|partition| {
            distributed.train_partition(&get_partition_data(partition), control).unwrap()
        })
        .collect();
    let model = distributed.assemble_model(fits.clone()).unwrap();
    assert_eq!(distributed.assemble_model(fits.iter().rev().cloned().collect()).unwrap(), model);
    assert!(distributed.assemble_model(fits[1..].to_vec()).is_err());
    assert!(
        (test_data.compute_error(&model)
            - test_data.compute_error(&data.fit(json!({"cell_size": 2000}))))
        .abs()
            < 0.01
    );
}
