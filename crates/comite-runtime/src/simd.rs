//! Selects the SIMD instruction set once, at run time.

use std::sync::LazyLock;

use pulp::{Arch, WithSimd};

use crate::{Error, Result};

static SELECTED: LazyLock<Result<(&str, Arch)>> = LazyLock::new(|| {
    let sets = detect_instruction_sets();
    match std::env::var("COMITE_SIMD").ok().filter(|name| !name.is_empty()) {
        None => Ok(sets[0]),
        Some(requested) => sets
            .into_iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(&requested))
            .ok_or_else(|| {
                let allowed =
                    format!("one of {} on this processor", list_instruction_sets().join(", "));
                Error::parameter("COMITE_SIMD", allowed, requested)
            }),
    }
});

/// The instruction sets that this processor supports, fastest first.
fn detect_instruction_sets() -> Vec<(&'static str, Arch)> {
    let sets = [
        #[cfg(target_arch = "x86_64")]
        ("avx512", pulp::x86::V4::try_new().map(Arch::V4)),
        #[cfg(target_arch = "x86_64")]
        ("avx2", pulp::x86::V3::try_new().map(Arch::V3)),
        #[cfg(target_arch = "aarch64")]
        ("neon", pulp::aarch64::Neon::try_new().map(Arch::Neon)),
        ("scalar", Some(Arch::Scalar)),
    ];
    sets.into_iter().filter_map(|(name, arch)| Some((name, arch?))).collect()
}

/// The values that `COMITE_SIMD` may take on this processor, fastest first.
pub fn list_instruction_sets() -> Vec<&'static str> {
    detect_instruction_sets().into_iter().map(|(name, _)| name).collect()
}

/// The name of the instruction set in use, or an error if `COMITE_SIMD` is invalid.
pub fn get_instruction_set() -> Result<&'static str> {
    SELECTED.clone().map(|(name, _)| name)
}

/// Runs code that is generic over the vector type.
#[inline]
pub fn dispatch<Op: WithSimd>(op: Op) -> Op::Output {
    SELECTED.as_ref().map_or(Arch::Scalar, |&(_, arch)| arch).dispatch(op)
}

/// Runs `task` compiled for the selected instruction set, so that its loops are auto-vectorized.
/// The closure, and everything it calls, must be `#[inline(always)]`.
#[inline]
pub fn run_vectorized<T>(task: impl FnOnce() -> T) -> T {
    dispatch(task)
}
