//! The C-support vector classifier, one-vs-one.

mod model;
mod params;

pub use model::{DecisionFunction, DualSolution, SvmModel};
pub use params::{MarginCost, SvmParams};

use serde_json::{Map, Value};

use crate::kernel::Kernel;
use crate::kernel::{Gamma, KernelKind};
use crate::linalg::Matrix;
use crate::multiclass::group_rows_by_class;
use crate::preprocessing::create_identity_preprocessor;
use crate::preprocessing::{Preprocessor, Scaling};
use crate::solvers::smo::{Gram, SmoConfig, add_scaled_row, solve_dual};
use crate::training::CommonParams;
use crate::training::TrainingSet;
use crate::training::ValidatedData;
use crate::training::{TrainedScorer, Trainer, create_timeout_warning, map_class_pairs};
use crate::{Control, Error, Features, Result, Warning, WarningKind, random};

impl Trainer for SvmParams {
    type Scorer = SvmModel;

    fn common(&self) -> &CommonParams {
        &self.common
    }

    fn fit_preprocessor(
        &self,
        data: &ValidatedData<'_>,
        control: &Control,
    ) -> Result<Preprocessor> {
        let features = data.features();
        if self.kernel != KernelKind::Precomputed {
            // Centering improves precision, but would change the poly and sigmoid kernels' values.
            let allow_centering = !matches!(self.kernel, KernelKind::Poly | KernelKind::Sigmoid);
            return Preprocessor::fit_with(features, self.scaling(), allow_centering, control);
        }
        let (row_count, column_count) = (data.source_row_count(), features.column_count());
        if row_count != column_count {
            return Err(Error::data(format!(
                "a precomputed kernel must be a square matrix, got {row_count} by {column_count}"
            )));
        }
        Ok(create_identity_preprocessor(column_count))
    }

    fn is_kernel_method(&self) -> bool {
        true
    }

    fn resolve_params(
        &self,
        preprocessor: &Preprocessor,
        data: &TrainingSet,
        best_params: &mut Map<String, Value>,
    ) -> Result<Self> {
        if matches!(self.kernel, KernelKind::Linear | KernelKind::Precomputed) {
            return Ok(self.clone());
        }
        let gamma = self.resolve_gamma(preprocessor, &data.matrix);
        best_params.insert("gamma".into(), gamma.into());
        Ok(Self { gamma: Gamma::Value(gamma), ..self.clone() })
    }

    fn train(
        &self,
        data: &TrainingSet,
        _: u64,
        control: &Control,
    ) -> Result<TrainedScorer<SvmModel>> {
        let gram = Gram::new(self.create_kernel(), data)?;
        let config = SmoConfig {
            c: self.c.0,
            tolerance: self.tol,
            shrinking: self.shrinking,
            max_iterations: u64::try_from(self.max_iter).ok(),
        };
        let rows_by_class = group_rows_by_class(&data.labels, data.class_count);
        let estimate_cost = |row_count| row_count as f64;
        let solutions =
            map_class_pairs(&rows_by_class, control, estimate_cost, |pair, control| {
                // A shuffle with a fixed seed spreads the first working set over the data.
                let row_indices = random::shuffle_items(pair.rows.concat(), 0);
                solve_dual(&config, &gram, row_indices, pair.classes[1] as u32, control)
            })?;
        let warning = solutions.iter().find(|solution| !solution.converged).map(|solution| {
            if control.is_timed_out() {
                return create_timeout_warning();
            }
            let message = format!(
                "the SVM solver did not converge in {} iterations; scale the columns, decrease C or increase max_iter",
                solution.iteration_count
            );
            Warning::new(WarningKind::Convergence, message)
        });
        Ok(TrainedScorer { scorer: SvmModel::new(&gram, solutions, self.break_ties), warning })
    }
}

impl SvmParams {
    /// Whether γ is scikit-learn's `scale`, which describes the unscaled input.
    pub(crate) fn has_pooled_gamma(&self) -> bool {
        let has_gamma = !matches!(self.kernel, KernelKind::Linear | KernelKind::Precomputed);
        has_gamma && self.gamma == Gamma::Scale && self.scaling() == Scaling::None
    }

    /// Sets γ to scikit-learn's `scale` for `features`.
    pub(crate) fn fit_pooled_gamma(
        &mut self,
        features: Features<'_>,
        control: &Control,
    ) -> Result<()> {
        let preprocessor = Preprocessor::fit_with(features, Scaling::None, true, control)?;
        let matrix = preprocessor.transform_with(features, control)?;
        self.gamma = Gamma::Value(self.resolve_gamma(&preprocessor, &matrix));
        Ok(())
    }

    fn resolve_gamma(&self, preprocessor: &Preprocessor, matrix: &Matrix) -> f64 {
        let level_count: usize =
            preprocessor.categorical_columns.iter().map(|column| column.levels.len()).sum();
        let column_count =
            preprocessor.input_count - preprocessor.categorical_columns.len() + level_count;
        self.gamma.resolve(column_count, || match preprocessor.scaling {
            Scaling::None => compute_pooled_variance(preprocessor, matrix, column_count),
            _ => matrix.compute_total_variance(),
        })
    }

    /// The kernel function of resolved parameters; `None` for a precomputed kernel.
    fn create_kernel(&self) -> Option<Kernel> {
        let Self { degree, coef0, .. } = *self;
        let gamma = if let Gamma::Value(gamma) = self.gamma { gamma } else { 1.0 };
        self.kernel.create_kernel(gamma, degree, coef0)
    }
}

/// `column_count` times the variance of all input values: the variance within columns, plus that
/// between their means. Columns that preprocessing dropped contain only zeros.
fn compute_pooled_variance(
    preprocessor: &Preprocessor,
    matrix: &Matrix,
    column_count: usize,
) -> f64 {
    let (row_count, mut means, mut mean_squared_norm) =
        (matrix.row_count() as f64, vec![0.0; matrix.column_count()], 0.0);
    for row in (0..matrix.row_count()).map(|row| matrix.row(row)) {
        add_scaled_row(&mut means, row, 1.0 / row_count);
        mean_squared_norm += f64::from(row.squared_norm) / row_count;
    }
    let within_variance = mean_squared_norm - means.iter().map(|mean| mean * mean).sum::<f64>();
    preprocessor
        .numeric_columns
        .iter()
        .for_each(|column| means[column.output_index as usize] += column.scaler.shift);
    let grand_mean = means.iter().sum::<f64>() / column_count as f64;
    let between_variance: f64 = means.iter().map(|mean| (mean - grand_mean).powi(2)).sum();
    within_variance.max(0.0)
        + between_variance
        + column_count.saturating_sub(means.len()) as f64 * grand_mean * grand_mean
}
