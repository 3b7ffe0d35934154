//! Replaces expressions by constants and by their own parts.

use super::edit::Edit;
use super::tidy::small_integer;
use crate::specimen::Specimen;
use crate::syntax::words::Level;
use crate::syntax::{Kind, NodeId, Tree};

/// Whether the node is a value that another could stand for.
fn is_replaceable(tree: &Tree, id: NodeId) -> bool {
    let Some(parent) = tree[id].parent else { return false };
    let position = |index: usize| tree[parent].children.get(index) == Some(&id);
    let is_fixed = match tree[parent].kind {
        Kind::Evaluation | Kind::Extent => true,
        // A loop would not end.
        Kind::For => !position(3),
        Kind::While | Kind::Do => !matches!(tree[id].kind, Kind::Binary(Level::And | Level::Or)),
        _ => false,
    };
    let is_leaf = matches!(tree[id].kind, Kind::Name | Kind::Constant | Kind::Group | Kind::List);
    tree[id].kind.level().is_some() && !is_leaf && !is_fixed && !tree.is_place(id)
}

/// The constant that is likeliest to serve in the place of an expression.
fn constant(specimen: &Specimen, id: NodeId) -> Option<Edit> {
    let tree = &specimen.tree;
    let parent = tree.lineage(id).skip(1).find(|&outer| tree[outer].kind != Kind::Group)?;
    let is_first = tree[tree[parent].children[0]].span.contains(&tree[id].span.start);
    let value = match tree[parent].kind {
        // The branches are tried as statements.
        Kind::If | Kind::While | Kind::Do => return None,
        Kind::Conditional | Kind::Subscript | Kind::Member if is_first => return None,
        Kind::Subscript => 0,
        _ => size_query(specimen, id).unwrap_or(1),
    };
    Some(Edit::respell(tree, tree[id].span.clone(), &value.to_string()))
}

/// What a work-item function gives for the first work-item.
fn size_query(specimen: &Specimen, call: NodeId) -> Option<usize> {
    let tree = &specimen.tree;
    let function = tree.builtin(call)?;
    let axis = usize::try_from(small_integer(tree, *tree[call].children.get(1)?)?).ok()?;
    let (global, local) = specimen.sizes(axis)?;
    match function {
        "get_global_id" | "get_local_id" | "get_group_id" | "get_global_offset" => Some(0),
        "get_global_size" => Some(global),
        "get_local_size" => local,
        "get_num_groups" => Some(global / local?),
        _ => None,
    }
}

/// Replaces whole initial and assigned values by constants, which frees all that they used.
pub fn values(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let is_whole = |id: NodeId| {
        matches!(
            tree.parent_kind(id),
            Some(Kind::Initializer | Kind::Jump | Kind::Binary(Level::Assignment))
        )
    };
    let whole = tree.backwards().filter(|&(id, _)| is_whole(id) && is_replaceable(tree, id));
    whole.filter_map(|(id, _)| constant(specimen, id)).collect()
}

/// The operands that could stand for their expression.
fn parts(tree: &Tree, id: NodeId) -> Vec<NodeId> {
    let children = &tree[id].children;
    let parts = match tree[id].kind {
        Kind::Call | Kind::Subscript | Kind::Conditional => &children[1..],
        Kind::Binary(Level::Order | Level::Equality) => &[],
        Kind::Member | Kind::Postfix => &[],
        _ => children,
    };
    parts.iter().copied().filter(|&part| tree[part].kind != Kind::Constant).collect()
}

/// Replaces each expression by one of its operands, outer ones first.
pub fn operands(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let mut edits = Vec::new();
    for (id, _) in tree.backwards().filter(|&(id, _)| is_replaceable(tree, id)) {
        let mut parts = parts(tree, id);
        parts.sort_by_key(|&part| tree[part].span.len());
        edits.extend(parts.into_iter().map(|part| Edit::keep(tree, id, part)));
    }
    edits
}

/// Turns `+=` and its like into `=`.
pub fn updates(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let stores = tree.backwards().filter(|(_, node)| node.kind == Kind::Binary(Level::Assignment));
    let updates = stores.map(|(id, _)| tree.operator_at(id)).filter(|&at| tree.text(at) != "=");
    updates.map(|at| Edit::respell(tree, at..at + 1, "=")).collect()
}

/// Replaces each expression by a constant, outer ones first.
pub fn constants(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let replaceable = tree.backwards().filter(|&(id, _)| is_replaceable(tree, id));
    replaceable.filter_map(|(id, _)| constant(specimen, id)).collect()
}

/// Removes values from the end of each list in braces.
pub fn lists(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let lists =
        tree.backwards().filter(|(_, node)| node.kind == Kind::List && node.children.len() > 1);
    let tails = lists.flat_map(|(_, list)| {
        let kept = [1, list.children.len().div_ceil(2)];
        kept.map(|kept| Edit::cut(tree[list.children[kept - 1]].span.end..list.span.end - 1))
    });
    tails.collect()
}

/// Lowers the large bounds of loops.
pub fn bounds(specimen: &Specimen) -> Vec<Edit> {
    const SHORT: i64 = 16;
    let tree = &specimen.tree;
    let mut edits = Vec::new();
    for (id, node) in tree.backwards() {
        if let Some(value) = small_integer(tree, id).filter(|&value| value > SHORT)
            && node.parent.and_then(|test| tree.parent_kind(test)).is_some_and(Kind::is_loop)
        {
            let lowered = [2, value / 2].map(|new| new.to_string());
            edits.extend(lowered.map(|new| Edit::respell(tree, node.span.clone(), &new)));
        }
    }
    edits
}
