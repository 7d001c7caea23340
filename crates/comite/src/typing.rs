//! Column type inference: from the values of a file or a data frame to a [`Table`](crate::Table).
//!
//! [`infer`] determines the type of each column and records it in a [`Schema`], which converts new
//! columns the same way at prediction time.
//!
//! ```
//! use comite::typing::{Hints, RawColumn, infer};
//!
//! let size = RawColumn::text("size", [Some("1.5"), Some("n/a"), Some("3")].into_iter().collect());
//! let typed = infer(vec![size], &Hints::default())?;
//! let (table, _warnings) = typed.schema.apply(vec![RawColumn::numbers("Size", vec![2.0])])?;
//! assert_eq!(table.rows(), 1);
//! # Ok::<(), comite::Error>(())
//! ```

#[doc(hidden)]
pub use comite_schema::*;
#[doc(inline)]
pub use comite_schema::{Hints, RawColumn, Schema, TypedTable, infer};
