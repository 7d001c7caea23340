//! Parameter declarations. Every front end sets parameters by name through
//! [`Learner::set_param`](crate::Learner::set_param).

mod declare;
mod one_or_many;

pub use declare::ParamSpec;
pub(crate) use declare::{Params, declare_params, deserialize_params};
pub use one_or_many::OneOrMany;

pub(crate) fn is_positive(value: f64) -> bool {
    value.is_finite() && value > 0.0
}

pub(crate) fn is_non_negative(value: f64) -> bool {
    value.is_finite() && value >= 0.0
}
