//! The SVM's parameters.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::kernel::{Gamma, KernelKind};
use crate::params::{declare_params, is_non_negative, is_positive};
use crate::training::CommonParams;

declare_params! {
    /// The parameters of a support vector machine, named as in scikit-learn.
    pub struct SvmParams {
        c as "C": MarginCost = MarginCost(1.0),
            "the cost of a margin violation", "a number above 0, or inf for a hard margin",
            |params| params.c.0 > 0.0;
        kernel: KernelKind = KernelKind::Rbf,
            "the kernel function", "rbf, laplace, poly, linear, sigmoid or precomputed";
        gamma: Gamma = Gamma::Scale,
            "the kernel coefficient", "scale, auto or a number, at least 0",
            |params| !matches!(params.gamma, Gamma::Value(gamma) if !is_non_negative(gamma));
        degree: u32 = 3,
            "the degree of the poly kernel", "an integer from 0 to 100",
            |params| params.degree <= 100;
        coef0: f64 = 0.0,
            "the constant term of the poly and sigmoid kernels", "a number",
            |params| params.coef0.is_finite();
        tol: f64 = 1e-3,
            "the stopping tolerance on the KKT violation", "a number above 0",
            |params| is_positive(params.tol);
        shrinking: bool = true,
            "use the shrinking heuristic", "true or false";
        max_iter: i64 = -1,
            "the maximum number of iterations for one pair of classes",
            "an integer, at least 0, or -1 for no limit",
            |params| params.max_iter >= -1;
        break_ties: bool = false,
            "break a tied vote by the scores instead of the class order", "true or false";
    }
    flatten {
        common: CommonParams = CommonParams::default();
    }
}

/// The SVM's C. JSON has no infinity, so a hard margin is serialized as the string `inf`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MarginCost(pub f64);

impl Serialize for MarginCost {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            f64::INFINITY => serializer.serialize_str("inf"),
            cost => serializer.serialize_f64(cost),
        }
    }
}

impl<'de> Deserialize<'de> for MarginCost {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        enum Representation {
            #[serde(rename = "inf")]
            Infinite,
            #[serde(untagged)]
            Finite(f64),
        }
        Ok(match Representation::deserialize(deserializer)? {
            Representation::Infinite => Self(f64::INFINITY),
            Representation::Finite(cost) => Self(cost),
        })
    }
}
