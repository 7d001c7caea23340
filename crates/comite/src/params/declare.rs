//! The macro that declares a parameter struct, and the by-name access that it generates.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

/// The description of one parameter, for help texts and error messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ParamSpec {
    /// The key in the CLI, JSON and Python.
    pub name: &'static str,
    /// The allowed values. Completes "`name` must be …".
    pub allowed: &'static str,
    /// What the parameter controls.
    pub help: &'static str,
}

/// By-name access to a parameter struct and the groups that are flattened into it.
pub(crate) trait Params {
    /// Every parameter, in declaration order.
    fn list_specs(&self) -> Vec<ParamSpec>;

    /// Fails if `value` has the wrong type. Ignores an unknown `name`.
    fn set_value(&mut self, name: &str, value: &Value) -> serde_json::Result<()>;

    /// The name of the first parameter whose range check fails.
    fn find_out_of_range(&self) -> Option<&'static str>;
}

/// Declares a parameter struct, and implements `Default`, serde's traits and [`Params`] for it.
///
/// A parameter is `field: Type = default, "help", "allowed values", |params| range_check;`. The
/// range check is optional, and `field as "key"` overrides the key. The help is also the field's
/// doc comment. The structs under `flatten` contribute their parameters to the same flat map.
macro_rules! declare_params {
    (
        $(#[$attribute:meta])*
        pub struct $params:ident {$(
            $field:ident $(as $key:literal)?: $type:ty = $default:expr,
            $help:literal, $allowed:literal $(, $is_in_range:expr)?;
        )*}
        $(flatten {$($group:ident: $group_type:ty = $group_default:expr;)*})?
    ) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        #[non_exhaustive]
        pub struct $params {
            $(
                #[doc = concat!($help, " (", $allowed, ")")]
                $(#[serde(rename = $key)])?
                pub $field: $type,
            )*
            $($(
                #[doc = concat!("See [`", stringify!($group_type), "`].")]
                #[serde(flatten)]
                pub $group: $group_type,
            )*)?
        }

        impl Default for $params {
            fn default() -> Self {
                Self { $($field: $default,)* $($($group: $group_default,)*)? }
            }
        }

        impl<'de> serde::Deserialize<'de> for $params {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                $crate::params::deserialize_params(input)
            }
        }

        impl $crate::params::Params for $params {
            fn list_specs(&self) -> Vec<$crate::params::ParamSpec> {
                let specs = vec![$($crate::params::ParamSpec {
                    name: declare_params!(@key $field $($key)?),
                    allowed: $allowed,
                    help: $help,
                }),*];
                [specs $($(, self.$group.list_specs())*)?].concat()
            }

            fn set_value(&mut self, name: &str, value: &serde_json::Value) -> serde_json::Result<()> {
                $(if name == declare_params!(@key $field $($key)?) {
                    self.$field = serde::Deserialize::deserialize(value)?;
                })*
                $($(self.$group.set_value(name, value)?;)*)?
                Ok(())
            }

            fn find_out_of_range(&self) -> Option<&'static str> {
                $(
                    let range_checks: &[fn(&Self) -> bool] = &[$($is_in_range)?];
                    if !range_checks.iter().all(|is_in_range| is_in_range(self)) {
                        return Some(declare_params!(@key $field $($key)?));
                    }
                )*
                None $($(.or_else(|| self.$group.find_out_of_range()))*)?
            }
        }
    };
    (@key $field:ident) => { stringify!($field) };
    (@key $field:ident $key:literal) => { $key };
}
pub(crate) use declare_params;

/// Applies a map's entries to the defaults. `#[serde(default)]` would give a flattened group the
/// defaults of its own type, where each learner has different ones.
pub(crate) fn deserialize_params<'de, P: Params + Default, D: Deserializer<'de>>(
    input: D,
) -> Result<P, D::Error> {
    let mut params = P::default();
    for (name, value) in Map::deserialize(input)? {
        let add_name = |error| D::Error::custom(format!("parameter {name}: {error}"));
        params.set_value(&name, &value).map_err(add_name)?;
    }
    Ok(params)
}
