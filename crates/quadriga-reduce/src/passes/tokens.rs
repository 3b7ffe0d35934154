//! Shrinks what the parser did not understand, knowing only brackets.

use super::edit::Edit;
use crate::specimen::Specimen;
use crate::syntax::{Kind, Tree, print};

/// For each opening bracket, the one that closes it.
pub fn closers(tree: &Tree) -> Vec<Option<usize>> {
    let (mut closers, mut open) = (vec![None; tree.tokens.len() + 1], Vec::new());
    for at in 0..tree.tokens.len() {
        match tree.text(at) {
            "(" | "[" | "{" => open.push(at),
            ")" | "]" | "}" => open.pop().into_iter().for_each(|start| closers[start] = Some(at)),
            _ => {}
        }
    }
    closers
}

fn is_opaque(tree: &Tree, at: usize) -> bool {
    tree[tree.owners[at]].kind == Kind::Opaque
}

/// Removes lines, each with the lines of any bracket that it leaves open.
pub fn lines(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let closers = closers(tree);
    let lines = print(tree).lines.into_iter().rev();
    let opaque = lines.filter(|line| !line.is_empty() && is_opaque(tree, line.start));
    let whole = opaque.filter(|line| tree.text(line.start) != "}").map(|line| {
        let end = line.clone().filter_map(|at| closers[at]).map(|closer| closer + 1).max();
        Edit::cut(line.start..end.unwrap_or(0).max(line.end))
    });
    whole.collect()
}

/// Removes brackets with or without their content, and runs of one or two other tokens.
pub fn runs(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let closers = closers(tree);
    let is_plain = |at: usize| {
        at < tree.tokens.len()
            && is_opaque(tree, at)
            && !matches!(tree.text(at), "(" | "[" | "{" | ")" | "]" | "}" | ";")
    };
    let opaque = || (0..tree.tokens.len()).filter(|&at| is_opaque(tree, at));
    let pairs = || opaque().filter_map(|at| Some((at, closers[at]?)));
    let contents = pairs()
        .filter(|(start, end)| end - start > 1)
        .map(|(start, end)| Edit::cut(start + 1..end));
    let brackets =
        pairs().map(|(start, end)| Edit::cut(start..start + 1).and(Edit::cut(end..end + 1)));
    let runs = [2, 1].into_iter().flat_map(|len| opaque().map(move |at| at..at + len));
    contents
        .chain(brackets)
        .chain(runs.filter(|run| run.clone().all(is_plain)).map(Edit::cut))
        .collect()
}
