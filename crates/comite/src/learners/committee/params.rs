//! The committee's parameters.

use serde::{Deserialize, Serialize};

use crate::kernel::{Gamma, Kernel, KernelKind};
use crate::params::{OneOrMany, declare_params, is_non_negative};
use crate::training::CommonParams;

declare_params! {
    /// The parameters of a committee. Unspecified ones are selected from the data.
    pub struct CommitteeParams {
        kernel: OneOrMany<KernelKind> = OneOrMany::default(),
            "the kernel function",
            "rbf, laplace, poly or linear, or a list with one for each component of a blend",
            |params| params.matches_component_count(&params.kernel)
                && params.kernel.all(KernelKind::is_positive_semidefinite);
        gamma: OneOrMany<Gamma> = OneOrMany::default(),
            "the kernel coefficient; a number also disables scaling, unless scaling is specified",
            "scale or a number above 0, or a list with one for each component of a blend",
            |params| params.matches_component_count(&params.gamma)
                && params.gamma.all(Gamma::is_scale_or_positive);
        degree: u32 = 3,
            "the degree of the poly kernel", "an integer from 1 to 20",
            |params| (1..=20).contains(&params.degree);
        coef0: f64 = 1.0,
            "the constant term of the poly kernel", "a number, at least 0",
            |params| is_non_negative(params.coef0);
        softness: OneOrMany<f64> = OneOrMany::default(),
            "regularization added to the kernel's diagonal, like 1/C; 0 is a hard margin",
            "a number from 0 to 1e6, or a list with one for each component of a blend",
            |params| params.matches_component_count(&params.softness)
                && params.softness.all(|softness| (0.0..=1e6).contains(&softness));
        margin: OneOrMany<f64> = OneOrMany::default(),
            "the score that a training row must exceed; 0 if only softness is specified",
            "a number from 0 to 1e6, or a list with one for each component of a blend",
            |params| params.matches_component_count(&params.margin)
                && params.margin.all(|margin| (0.0..=1e6).contains(&margin));
        n_members: usize = 10,
            "the number of members in a committee", "an integer from 1 to 1000",
            |params| (1..=1000).contains(&params.n_members);
        min_distance: Option<f64> = None,
            "the minimum distance between members; 0 accepts every candidate",
            "a number from 0 to 2",
            |params| params.min_distance.is_none_or(|distance| (0.0..=2.0).contains(&distance));
        balance: bool = true,
            "center each member between the classes", "true or false";
        combine: Combine = Combine::Mean,
            "how the members' predictions are aggregated", "mean, vote or weighted-vote";
        cell_size: Option<usize> = None,
            "the number of rows in a k-means partition; 0 disables partitioning",
            "0, or an integer of at least 10",
            |params| params.cell_size.is_none_or(|size| size == 0 || size >= 10);
        max_epochs: usize = 1000,
            "the maximum number of epochs for a member", "an integer, at least 1",
            |params| params.max_epochs >= 1;
    }
    flatten {
        common: CommonParams = CommonParams::default();
    }
}

/// How the members' predictions are aggregated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Combine {
    /// The mean score, which predicts at the cost of one member.
    Mean,
    /// A majority vote.
    Vote,
    /// Each vote is weighted by its member's geometric margin.
    WeightedVote,
}

/// One choice of kernel, softness and margin.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Hyperparameters {
    /// The kernel function, with its coefficients.
    pub kernel: Kernel,
    /// λ, added to the diagonal of the training kernel.
    pub softness: f64,
    /// The score that a training row must exceed.
    pub margin: f64,
}

impl CommitteeParams {
    /// The defaults of the single kernel perceptron.
    pub fn single() -> Self {
        Self { n_members: 1, balance: false, ..Self::default() }
    }

    /// The number of components in the specified blend; 1 if there is no blend.
    pub(crate) fn count_components(&self) -> usize {
        let Self { kernel, gamma, softness, margin, .. } = self;
        kernel.len().max(gamma.len()).max(softness.len()).max(margin.len()).max(1)
    }

    fn matches_component_count<T>(&self, values: &OneOrMany<T>) -> bool {
        values.len() <= 1 || values.len() == self.count_components()
    }
}
