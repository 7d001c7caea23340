//! The committee of balanced kernel perceptrons.

mod assemble;
mod distributed;
mod ensemble;
mod fit;
mod fit_result;
mod member_selection;
mod model;
mod pair;
mod params;
mod partition;
mod plan;
mod predict;
mod schedule;
mod search;
mod train;

pub(crate) use distributed::{DistributedPlan, WorkerModel};
pub use ensemble::{TIE_SCALE, TIE_TOLERANCE};
pub(crate) use fit::{RowLoader, fit_committee};
pub(crate) use fit_result::{CommitteeFit, CommitteeReport};
pub use model::{CommitteeModel, KernelCommittees, PairCommittee, PartitionModel, Voter};
pub use params::{Combine, CommitteeParams, ComponentKind, Hyperparameters};
pub use partition::kmeans::PartitionAssignment;
pub(crate) use plan::PreprocessedData;
pub(crate) use search::HyperparameterSearch;
