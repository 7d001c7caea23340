//! Synthetic data sets and fitting helpers.

use comite::learners::committee::{CommitteeModel, ComponentKind};
use comite::{Labels, Learner, Model, Training, random};
use ndarray::Array2;
use rand::RngExt;
use serde_json::Value;

pub struct Sample {
    pub x: Array2<f64>,
    pub y: Labels,
}

impl Sample {
    pub fn new<const N: usize>(rows: &[[f64; N]], labels: &[i64]) -> Self {
        Self { x: ndarray::arr2(rows), y: Labels::from_integers(labels) }
    }

    /// Rows uniform on [−1, 1], each labelled by `label(row, a uniform number)`.
    pub fn generate(
        row_count: usize,
        column_count: usize,
        seed: u64,
        label: impl Fn(&[f64], f64) -> i64,
    ) -> Self {
        let mut generator = random::create_generator(seed);
        let x = Array2::from_shape_simple_fn((row_count, column_count), || {
            generator.random_range(-1.0..1.0)
        });
        let labels: Vec<i64> = x
            .rows()
            .into_iter()
            .map(|row| label(row.as_slice().unwrap(), generator.random()))
            .collect();
        Self { x, y: Labels::from_integers(&labels) }
    }

    /// Concentric rings, with the fraction `noise` of the labels changed to the next class.
    pub fn generate_rings(row_count: usize, class_count: i64, noise: f64, seed: u64) -> Self {
        Self::generate(row_count, 2, seed, |x, uniform| {
            let ring = (((x[0] * x[0] + x[1] * x[1]) * 0.8 * class_count as f64) as i64)
                .min(class_count - 1);
            (ring + i64::from(uniform < noise)) % class_count
        })
    }

    pub fn create_three_clusters() -> Self {
        Self::new(&[[0.0], [0.1], [5.0], [5.1], [10.0], [10.1]], &[0, 0, 1, 1, 2, 2])
    }

    pub fn select_rows(&self, rows: &[usize]) -> Self {
        Self { x: self.x.select(ndarray::Axis(0), rows), y: self.y.select_rows(rows) }
    }

    pub fn as_training(&self) -> Training<'_> {
        Training::new(self.x.view(), &self.y)
    }

    pub fn fit(&self, params: Value) -> Model {
        create_learner(params).fit(&self.as_training()).unwrap()
    }

    /// Fits the committee alone, without the other components of the blend.
    pub fn fit_plain(&self, mut params: Value) -> Model {
        (params["metric_learning"], params["boosting"]) = (false.into(), false.into());
        self.fit(params)
    }

    pub fn predict_codes(&self, model: &Model) -> Vec<u32> {
        model.predict(self.x.view()).unwrap().codes
    }

    pub fn compute_error(&self, model: &Model) -> f64 {
        let error_count =
            self.predict_codes(model).iter().zip(&self.y.codes).filter(|(a, b)| a != b).count();
        error_count as f64 / self.x.nrows() as f64
    }
}

pub fn create_learner(params: Value) -> Learner {
    let mut learner = Learner::default();
    for (name, value) in params.as_object().unwrap() {
        learner.set_param(name, value.clone()).unwrap();
    }
    learner
}

pub trait CommitteeAccess {
    /// The committee of a model that has no other component.
    fn get_committee(&self) -> &CommitteeModel;
}

impl CommitteeAccess for Model {
    fn get_committee(&self) -> &CommitteeModel {
        let blend = self.as_blend().unwrap();
        assert_eq!(blend.list_weights(), [(ComponentKind::Committee, 1.0)]);
        blend.iter_committees().next().unwrap().1
    }
}
