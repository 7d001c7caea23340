//! Matching column names that differ in case or punctuation.

use foldhash::{HashMap, HashMapExt};

use crate::text::fold_case;

/// Keeps the case-folded letters and digits of a name, so that `Body Mass`, `body_mass` and R's
/// `Body.Mass` are equal.
pub fn normalize_name(name: &str) -> String {
    fold_case(name).chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The index in `names` of the exact match for `query`, or else of its only normalized match.
pub fn find_name(names: &[impl AsRef<str>], query: &str) -> Option<usize> {
    find_names(names, &[query])[0]
}

/// [`find_name`] for several queries. A name that matches one query exactly matches no other.
pub fn find_names(names: &[impl AsRef<str>], queries: &[&str]) -> Vec<Option<usize>> {
    let names = names.iter().map(AsRef::as_ref).enumerate();
    let exact: HashMap<_, _> = names.clone().rev().map(|(index, name)| (name, index)).collect();
    let mut matches: Vec<_> = queries.iter().map(|query| exact.get(query).copied()).collect();
    for normalize in [|name: &str| fold_case(name.trim()), normalize_name] {
        if !matches.contains(&None) {
            break;
        }
        let mut is_matched = vec![false; names.len()];
        matches.iter().flatten().for_each(|&index| is_matched[index] = true);
        // `None` marks a key that several names have.
        let mut candidates = HashMap::new();
        for (index, name) in names.clone().filter(|&(index, _)| !is_matched[index]) {
            candidates.entry(normalize(name)).and_modify(|old| *old = None).or_insert(Some(index));
        }
        candidates.remove("");
        for (index, query) in matches.iter_mut().zip(queries).filter(|(index, _)| index.is_none()) {
            *index = candidates.remove(&normalize(query)).flatten();
        }
    }
    matches
}
