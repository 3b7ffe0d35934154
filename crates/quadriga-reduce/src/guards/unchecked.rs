//! The guard for divisions and shifts that cannot be tested at run time: they must stay as they are.

use std::collections::HashSet;

use super::instrument;
use crate::syntax::{Tree, integer, spelled, words};

/// Each such operator's origin, with its right operand. Small literals are always safe.
pub fn unchecked(tree: &Tree, is_instrumented: bool) -> HashSet<(usize, String)> {
    let covered: HashSet<_> = instrument::covered(tree).filter(|_| is_instrumented).collect();
    let is_risky =
        |at: &usize| matches!(tree.text(*at).trim_end_matches('='), "/" | "%" | "<<" | ">>");
    let risky = (0..tree.tokens.len()).filter(is_risky).filter(|at| !covered.contains(at));
    let with_operand = risky.map(|at| (tree.tokens[at].origin, right_operand(tree, at)));
    with_operand.filter(|(_, operand)| !matches!(integer(operand), Some((1..32, _)))).collect()
}

/// Up to the next operator or closing bracket. Of a long one, only the start counts.
fn right_operand(tree: &Tree, operator: usize) -> String {
    const MOST_TOKENS: usize = 64;
    let is_update = tree.text(operator).ends_with('=');
    let rest = &tree.tokens[operator + 1..];
    let mut open = 0;
    let goes_on = |&(index, token): &(usize, &crate::syntax::Token)| {
        match &*token.text {
            "(" | "[" => open += 1,
            ")" | "]" => open -= 1,
            ";" | "{" | "}" => return false,
            text if open == 0 && index > 0 && !is_update && words::level(text).is_some() => {
                return false;
            }
            _ => {}
        }
        open >= 0
    };
    spelled(&rest[..rest.iter().take(MOST_TOKENS).enumerate().take_while(goes_on).count()])
}
