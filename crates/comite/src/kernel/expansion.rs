//! Kernel expansions: sums Σ aᵢ k(xᵢ, x) over one list of rows. Both a solver's update log and a
//! trained model have this form.

use serde::{Deserialize, Serialize};

use crate::packed::Packed;
use crate::{Result, check_invariant, random};

/// With more outputs, each would have too few terms in a chunk of shuffled rows to be efficient.
const MAX_SHUFFLED_OUTPUTS: usize = 28;

/// A list of rows, and for each output the terms of one sum over them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Expansion {
    /// Indices into a [`Matrix`](crate::linalg::Matrix). A row may occur more than once.
    #[serde(with = "crate::packed")]
    pub row_indices: Vec<u32>,
    /// Each output's terms, sorted by position.
    #[serde(with = "crate::packed::nested")]
    pub outputs: Vec<Vec<Term>>,
}

/// One term aᵢ k(xᵢ, x) of an [`Expansion`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Term {
    /// The index of xᵢ in [`Expansion::row_indices`].
    pub position: u32,
    /// aᵢ
    pub coefficient: f32,
}

impl Packed<8> for Term {
    fn pack(self) -> [u8; 8] {
        (self.position, self.coefficient).pack()
    }

    fn unpack(bytes: [u8; 8]) -> Self {
        let (position, coefficient) = Packed::unpack(bytes);
        Self { position, coefficient }
    }
}

impl Expansion {
    /// An expansion with `output_count` outputs and no terms.
    pub(crate) fn empty(output_count: usize) -> Self {
        Self { row_indices: Vec::new(), outputs: vec![Vec::new(); output_count] }
    }

    /// An expansion with one output, which sums the (row, coefficient) `terms` in order.
    pub fn from_terms(terms: impl IntoIterator<Item = (u32, f32)>) -> Self {
        let split = |(position, (row, coefficient))| (row, Term { position, coefficient });
        let (row_indices, terms) = (0..).zip(terms).map(split).unzip();
        Self { row_indices, outputs: vec![terms] }
    }

    /// Merges `outputs`, each a list of (row, coefficient) in any order with distinct rows.
    pub(crate) fn from_outputs(outputs: &[&[(u32, f32)]]) -> Self {
        let iter_rows = || outputs.iter().copied().flatten().map(|&(row, _)| row);
        let mut positions = vec![u32::MAX; iter_rows().max().map_or(0, |row| row as usize + 1)];
        let is_new = |&row: &u32| std::mem::replace(&mut positions[row as usize], 0) != 0;
        let mut row_indices: Vec<u32> = iter_rows().filter(is_new).collect();
        // The order of first use keeps an output's terms close together, but puts one class before
        // the other, so that the running sum grows large and loses precision.
        if (2..=MAX_SHUFFLED_OUTPUTS).contains(&outputs.len()) {
            row_indices = random::shuffle_items(row_indices, 0);
        }
        (0..).zip(&row_indices).for_each(|(position, &row)| positions[row as usize] = position);
        let create_term = |&(row, coefficient): &(u32, f32)| Term {
            position: positions[row as usize],
            coefficient,
        };
        let sort_terms = |output: &&[(u32, f32)]| {
            let mut terms: Vec<Term> = output.iter().map(create_term).collect();
            terms.sort_by_key(|term| term.position);
            terms
        };
        Self { row_indices, outputs: outputs.iter().map(sort_terms).collect() }
    }

    /// Appends the rows and terms of `other`, which must have the same number of outputs.
    pub(crate) fn append(&mut self, other: Self) {
        let offset = self.row_indices.len() as u32;
        self.row_indices.extend(other.row_indices);
        for (terms, appended) in self.outputs.iter_mut().zip(other.outputs) {
            terms.extend(
                appended.into_iter().map(|term| Term { position: offset + term.position, ..term }),
            );
        }
    }

    /// The (row, coefficient) of each term of `output`.
    pub fn iter_terms(&self, output: usize) -> impl Iterator<Item = (u32, f32)> + Clone {
        self.outputs[output]
            .iter()
            .map(|term| (self.row_indices[term.position as usize], term.coefficient))
    }

    /// Checks that a loaded expansion has `output_count` outputs over `row_count` support vectors.
    pub(crate) fn validate(&self, row_count: usize, output_count: usize) -> Result<()> {
        let is_valid = |terms: &Vec<Term>| {
            terms.is_sorted_by_key(|term| term.position)
                && terms.iter().all(|term| (term.position as usize) < self.row_indices.len())
        };
        let rows_exist = self.row_indices.iter().all(|&row| (row as usize) < row_count);
        check_invariant(rows_exist, "a support vector index is out of range")?;
        check_invariant(
            self.outputs.len() == output_count,
            "wrong number of kernel expansion outputs",
        )?;
        check_invariant(
            self.outputs.iter().all(is_valid),
            "coefficient positions are unsorted or out of range",
        )
    }
}
