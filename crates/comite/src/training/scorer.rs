//! A trained learner together with the link from its scores to logits.

use ndarray::Array2;

use crate::calibration::Link;
use crate::linalg::Matrix;
use crate::linalg::TILE_ROWS;
use crate::{Control, Error, Result, check_invariant, parallel};

/// A trained learner, and how its scores become logits.
#[derive(Debug, Clone, PartialEq)]
pub struct Calibrated<S> {
    /// Computes raw scores.
    pub scorer: S,
    /// Maps them to logits.
    pub link: Link,
}

/// A trained learner, which maps each preprocessed row to a row of raw scores.
pub(crate) trait Scorer: Send + Sync {
    /// The number of scores for one row.
    fn output_count(&self) -> usize;

    /// Writes the row-major scores of up to [`TILE_ROWS`] rows. No row's may depend on another's.
    fn compute_tile_scores(&self, matrix: &Matrix, rows: &[u32], scores: &mut [f64]);

    /// The scale of the scores, if the learner itself fixes it.
    fn get_score_scale(&self) -> Option<f64> {
        None
    }

    /// The link to use without held-out rows.
    fn create_default_link(&self, score_scale: f64) -> Link;

    /// Checks a loaded scorer against the columns of `layout`.
    fn validate(&self, layout: &Matrix, class_count: usize) -> Result<()>;
}

impl dyn Scorer + '_ {
    /// The scores of `rows`.
    pub(crate) fn compute_scores(
        &self,
        matrix: &Matrix,
        rows: &[u32],
        control: &Control,
    ) -> Result<Array2<f64>> {
        map_tiles(rows, self.output_count(), control, |rows, scores| {
            self.compute_tile_scores(matrix, rows, scores);
        })
    }
}

/// Computes `column_count` values for each of `rows`, one tile at a time.
fn map_tiles(
    rows: &[u32],
    column_count: usize,
    control: &Control,
    write_tile: impl Fn(&[u32], &mut [f64]) + Sync,
) -> Result<Array2<f64>> {
    let mut values = vec![0.0; rows.len() * column_count];
    let chunk_size = rows.len().div_ceil(8 * parallel::count_threads()).max(1);
    let chunk_size = chunk_size.next_multiple_of(TILE_ROWS);
    let chunks = rows.chunks(chunk_size).zip(values.chunks_mut(chunk_size * column_count));
    parallel::try_map(chunks, |(chunk, output)| {
        for (tile, output) in
            chunk.chunks(TILE_ROWS).zip(output.chunks_mut(TILE_ROWS * column_count))
        {
            control.check_cancelled()?;
            write_tile(tile, output);
        }
        control.advance(chunk.len() as f64 / rows.len() as f64);
        Ok(())
    })?;
    Array2::from_shape_vec((rows.len(), column_count), values).map_err(Error::data)
}

/// A [`Calibrated`] learner of any type.
#[derive(Clone, Copy)]
pub(crate) struct CalibratedRef<'a> {
    pub scorer: &'a dyn Scorer,
    link: &'a Link,
}

impl<'a, S: Scorer> From<&'a Calibrated<S>> for CalibratedRef<'a> {
    fn from(model: &'a Calibrated<S>) -> Self {
        Self { scorer: &model.scorer, link: &model.link }
    }
}

impl CalibratedRef<'_> {
    pub fn compute_logits(self, matrix: &Matrix, control: &Control) -> Result<Array2<f64>> {
        let rows: Vec<u32> = (0..matrix.row_count() as u32).collect();
        map_tiles(&rows, self.link.class_count(), control, |rows, logits| {
            let mut scores = vec![0.0; rows.len() * self.scorer.output_count()];
            self.scorer.compute_tile_scores(matrix, rows, &mut scores);
            self.link.write_logits(&scores, logits);
        })
    }

    pub fn validate(self, layout: &Matrix, class_count: usize) -> Result<()> {
        self.scorer.validate(layout, class_count)?;
        let output_count = self.scorer.output_count();
        let message =
            format!("the link does not map {output_count} scores to {class_count} classes");
        check_invariant(self.link.has_shape(output_count, class_count), &message)
    }
}
