//! Converts features to the matrix that learners take: imputation, scaling and one-hot encoding.
//! The preprocessor is fitted on the training rows and saved with the model.

mod config;
mod dense_path;
mod extension;
mod fit;
mod identity;
mod indicator;
mod numeric;
mod one_hot;
mod preprocessor;
mod rank;
mod scaler;
mod transform;
mod transformer;

pub(crate) use identity::{add_unseen_columns, create_identity_preprocessor};
pub use numeric::NumericColumn;
pub use one_hot::CategoricalColumn;
pub use preprocessor::Preprocessor;
pub use rank::RankTable;
pub use scaler::{AsinhWarp, MAX_TRANSFORMED_VALUE, Scaler, Scaling};
pub use transform::MissingAndUnknownCounts;
pub use transformer::{ColumnTransformer, OutputColumn};
