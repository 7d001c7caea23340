//! Conversion between a format's records and the next format's, or the runtime structs.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde_json::{Map, Value};

use crate::model_file_error::ModelFileError;

pub type Result<T, E = ModelFileError> = std::result::Result<T, E>;

/// Like `TryInto`, which the orphan rule forbids for `Vec` and `Option`.
pub trait Convert<T> {
    fn convert(self) -> Result<T>;
}

pub fn create_invalid_error(cause: impl Display) -> ModelFileError {
    ModelFileError::Invalid(cause.to_string())
}

pub fn check_length(name: &str, actual: usize, expected: usize) -> Result<()> {
    if actual == expected {
        return Ok(());
    }
    Err(create_invalid_error(format!("length of {name} is {actual}, expected {expected}")))
}

impl<A: Convert<B>, B> Convert<Vec<B>> for Vec<A> {
    fn convert(self) -> Result<Vec<B>> {
        self.into_iter().map(A::convert).collect()
    }
}

impl<A: Convert<B>, B> Convert<Option<B>> for Option<A> {
    fn convert(self) -> Result<Option<B>> {
        self.map(A::convert).transpose()
    }
}

macro_rules! impl_identity {
    ($($type:ty),*) => {$(
        impl Convert<Self> for $type {
            fn convert(self) -> Result<Self> {
                Ok(self)
            }
        }
    )*};
}

impl_identity!(bool, i16, u32, u64, usize, f32, f64, [u32; 2], [f64; 2], String, (String, f64));
impl_identity!(Map<String, Value>, BTreeMap<String, String>);

/// Defines records, which reject unknown fields, with their field-by-field conversions.
///
/// - `one_way:` records are read-only, and convert to their targets.
/// - `two_way:` records are also writable, and convert from their targets too.
/// - `name as other` stores `name` in the file for what the target calls `other`.
///
/// The conversions are exhaustive, so a change to a target is a compile error and never a silent
/// change to the file.
macro_rules! define_records {
    ($mode:ident: $($(#[$meta:meta])* $kind:ident $name:ident for $target:ty { $($body:tt)* })*) => {
        $(define_records!(@$kind $mode [$(#[$meta])*] $name, $target, $($body)*);)*
    };

    (@struct $mode:ident [$($meta:tt)*] $name:ident, $target:ty,
        $($(#[$field_meta:meta])* $field:ident $(as $other:ident)?: $type:ty),* $(,)?
    ) => {
        define_records!(@item $mode $($meta)*
            pub struct $name { $($(#[$field_meta])* pub $field: $type),* }
        );
        define_records!(@convert $mode $name, $target, Target,
            [$($field)*] [$name { $($field),* }] [Target { $($($other:)? $field),* }]
        );
    };

    (@enum $mode:ident [$($meta:tt)*] $name:ident, $target:ty, $(
        $(#[$variant_meta:meta])* $variant:ident $(as $other_variant:ident)?
        $(($value:ident: $value_type:ty))?
        $({ $($field:ident $(as $other:ident)?: $type:ty),* $(,)? })?
    ),* $(,)?) => {
        define_records!(@item $mode $($meta)*
            #[serde(rename_all = "snake_case")]
            #[allow(clippy::large_enum_variant, reason = "records exist only during conversion")]
            #[allow(clippy::enum_variant_names, reason = "the names are those of the file format")]
            pub enum $name {
                $($(#[$variant_meta])* $variant $(($value_type))? $({ $($field: $type),* })?),*
            }
        );
        define_records!(@convert $mode $name, $target, Target, $(
            [$($value)? $($($field)*)?]
            [$name::$variant { $(0: $value)? $($($field),*)? }]
            [define_records!(@variant Target [$($other_variant)? $variant]
                { $(0: $value)? $($($($other:)? $field),*)? }
            )]
        )*);
    };

    (@variant $target:ident [$variant:ident $($overridden:ident)?] $fields:tt) => {
        $target::$variant $fields
    };

    (@item one_way $item:item) => {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        $item
    };
    (@item two_way $item:item) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        $item
    };

    // Each case lists its bindings, then the record and the target, as pattern or as expression.
    (@convert $mode:ident $name:ident, $target:ty, $alias:ident,
        $([$($binding:ident)*] [$($record:tt)*] [$($converted:tt)*])*
    ) => {
        const _: () = {
            type $alias = $target;
            define_records!(@impl $name, $alias, $([$($binding)*] [$($record)*] [$($converted)*])*);
            define_records!(@reverse $mode
                $alias, $name, $([$($binding)*] [$($converted)*] [$($record)*])*
            );
        };
    };
    (@reverse one_way $($unused:tt)*) => {};
    (@reverse two_way $($arguments:tt)*) => { define_records!(@impl $($arguments)*); };
    (@impl $from:ident, $to:ident, $([$($binding:ident)*] [$pattern:pat] [$result:expr])*) => {
        #[allow(clippy::init_numbered_fields)]
        impl Convert<$to> for $from {
            fn convert(self) -> Result<$to> {
                match self {
                    $($pattern => {
                        $(let $binding = $binding.convert()?;)*
                        Ok($result)
                    })*
                }
            }
        }
    };
}

pub(super) use define_records;
