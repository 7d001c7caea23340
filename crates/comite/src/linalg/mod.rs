//! Feature matrices and vectorized linear algebra.

mod exponential;
mod linear_layer;
mod logistic;
mod matrix;
mod matrix_product;
mod strip;

pub(crate) use exponential::{compute_exp2_decay, tanh};
pub use linear_layer::LinearLayer;
pub(crate) use logistic::{apply_log_loss, apply_sigmoid};
pub(crate) use matrix::dot;
pub use matrix::{Matrix, Row};
pub(crate) use matrix_product::{
    LANES, LaneGroup, LeftOperand, add_product, add_scaled, scaled_sum,
};
pub use strip::{Strip, TILE_ROWS};
