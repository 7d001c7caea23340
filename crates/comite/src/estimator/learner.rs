//! The learners, with their parameters.

use crate::learners::adaboost::AdaBoostParams;
use crate::learners::committee::CommitteeParams;
use crate::learners::mlp::MlpParams;
use crate::learners::perceptron::PerceptronParams;
use crate::learners::svm::SvmParams;
use crate::params::{ParamSpec, Params};
use crate::training::CommonParams;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A learner with its parameters.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Learner {
    /// A committee of balanced kernel perceptrons.
    Committee(CommitteeParams),
    /// A committee with one member.
    KernelPerceptron(CommitteeParams),
    /// A linear perceptron.
    Perceptron(PerceptronParams),
    /// A multi-layer perceptron.
    Mlp(MlpParams),
    /// AdaBoost (SAMME).
    #[serde(rename = "adaboost")]
    AdaBoost(AdaBoostParams),
    /// A C-support vector classifier.
    Svm(SvmParams),
}

/// Evaluates `$body` with `$params` bound to whichever struct the learner has.
macro_rules! with_params {
    ($learner:expr, $params:ident => $body:expr) => {
        match $learner {
            Learner::Committee($params) | Learner::KernelPerceptron($params) => $body,
            Learner::Perceptron($params) => $body,
            Learner::Mlp($params) => $body,
            Learner::AdaBoost($params) => $body,
            Learner::Svm($params) => $body,
        }
    };
}

/// Parameters that do not apply to a single member.
const COMMITTEE_ONLY_PARAMS: [&str; 3] = ["n_members", "min_distance", "combine"];

impl Default for Learner {
    fn default() -> Self {
        Self::Committee(CommitteeParams::default())
    }
}

impl Learner {
    /// Every learner, with its defaults.
    pub fn list_defaults() -> Vec<Self> {
        vec![
            Self::default(),
            Self::KernelPerceptron(CommitteeParams::single()),
            Self::Perceptron(PerceptronParams::default()),
            Self::Mlp(MlpParams::default()),
            Self::AdaBoost(AdaBoostParams::default()),
            Self::Svm(SvmParams::default()),
        ]
    }

    /// The name that [`from_name`](Self::from_name) accepts.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Committee(_) => "committee",
            Self::KernelPerceptron(_) => "kernel-perceptron",
            Self::Perceptron(_) => "perceptron",
            Self::Mlp(_) => "mlp",
            Self::AdaBoost(_) => "adaboost",
            Self::Svm(_) => "svm",
        }
    }

    /// The learner of that name, with its defaults.
    pub fn from_name(name: &str) -> Result<Self> {
        Self::list_defaults().into_iter().find(|learner| learner.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::list_defaults().iter().map(Self::name).collect();
            Error::parameter("learner", format!("one of {}", names.join(", ")), name)
        })
    }

    /// The parameters that every learner has.
    pub fn common(&self) -> &CommonParams {
        with_params!(self, params => &params.common)
    }

    /// Mutable access to the parameters that every learner has.
    pub fn common_mut(&mut self) -> &mut CommonParams {
        with_params!(self, params => &mut params.common)
    }

    /// Every parameter that [`set_param`](Self::set_param) accepts.
    pub fn list_params(&self) -> Vec<ParamSpec> {
        let mut specs = with_params!(self, params => params.list_specs());
        if matches!(self, Self::KernelPerceptron(_)) {
            specs.retain(|spec| !COMMITTEE_ONLY_PARAMS.contains(&spec.name));
        }
        specs
    }

    /// The value of every parameter, by name.
    pub fn get_params(&self) -> Map<String, Value> {
        let Ok(Value::Object(mut values)) =
            with_params!(self, params => serde_json::to_value(params))
        else {
            unreachable!("a parameter struct serializes as a map");
        };
        let specs = self.list_params();
        values.retain(|name, _| specs.iter().any(|spec| spec.name == name));
        values
    }

    /// Sets one parameter. Null means selected from the data. Call [`validate`](Self::validate)
    /// after the last one, since some ranges depend on other parameters.
    pub fn set_param(&mut self, name: &str, value: Value) -> Result<()> {
        let spec = self.find_param(name)?;
        with_params!(self, params => params.set_value(name, &value))
            .map_err(|_| Error::parameter(name, spec.allowed, value))
    }

    /// Checks every parameter's range. A fit always does this first.
    pub fn validate(&self) -> Result<()> {
        let Some(name) = with_params!(self, params => params.find_out_of_range()) else {
            return Ok(());
        };
        Err(Error::parameter(name, self.find_param(name)?.allowed, &self.get_params()[name]))
    }

    fn find_param(&self, name: &str) -> Result<ParamSpec> {
        let specs = self.list_params();
        specs.iter().copied().find(|spec| spec.name == name).ok_or_else(|| {
            let names: Vec<_> = specs.iter().map(|spec| spec.name).collect();
            let subject = format!("a parameter of {}", self.name());
            Error::parameter(&subject, format!("one of {}", names.join(", ")), name)
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json, to_value};

    use super::*;

    #[test]
    fn test_absent_keys_take_the_learners_defaults() {
        for name in ["committee", "perceptron", "mlp", "adaboost", "svm"] {
            let mut expected = Learner::from_name(name).unwrap();
            expected.common_mut().cv = 7;
            assert_eq!(from_value::<Learner>(json!({name: {"cv": 7}})).unwrap(), expected);
        }
    }

    #[test]
    fn test_defaults_are_valid_and_round_trip() {
        for learner in Learner::list_defaults() {
            learner.validate().unwrap();
            assert_eq!(learner.get_params().len(), learner.list_params().len());
            assert_eq!(from_value::<Learner>(to_value(&learner).unwrap()).unwrap(), learner);
        }
    }

    #[test]
    fn test_range_errors_name_the_parameter() {
        for (learner_name, name) in [("svm", "C"), ("mlp", "max_iter"), ("perceptron", "cv")] {
            let mut learner = Learner::from_name(learner_name).unwrap();
            learner.set_param(name, json!(0)).unwrap();
            let message = learner.validate().unwrap_err().to_string();
            assert!(message.starts_with(&format!("{name} must be")), "{message}");
        }
    }
}
