//! Says the same in fewer tokens.

use std::collections::HashSet;

use super::edit::Edit;
use crate::specimen::Specimen;
use crate::syntax::words::{self, Level};
use crate::syntax::{Kind, NodeId, Tree, integer};

fn unwrap(tree: &Tree, id: NodeId) -> Edit {
    let span = &tree[id].span;
    Edit::cut(span.start..span.start + 1).and(Edit::cut(span.end - 1..span.end))
}

/// Parentheses that neither the grammar nor a reader needs.
pub fn parentheses(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let groups = tree.backwards().filter(|(_, node)| node.kind == Kind::Group);
    groups.filter(|&(id, _)| is_redundant(tree, id)).map(|(id, _)| unwrap(tree, id)).collect()
}

fn is_redundant(tree: &Tree, group: NodeId) -> bool {
    let inner = tree[tree[group].children[0]].kind;
    let (Some(level), Some(parent)) = (inner.level(), tree[group].parent) else { return false };
    let is_first = tree[parent].children[0] == group;
    match tree[parent].kind {
        // Of two pairs, the inner one goes first.
        _ if inner == Kind::Group => false,
        Kind::Group | Kind::Evaluation => true,
        _ if level == Level::Postfix => true,
        Kind::Call | Kind::Subscript | Kind::Member | Kind::Postfix if is_first => false,
        Kind::Prefix | Kind::Cast => level == Level::Prefix,
        Kind::Binary(Level::Assignment) if !is_first => level > Level::Comma,
        Kind::Binary(outer) => {
            let is_arithmetic = matches!(outer, Level::Order | Level::Equality | Level::Sum);
            level == Level::Prefix
                || (level == outer && is_first && level > Level::Conditional)
                || (level > outer && level >= Level::Sum && is_arithmetic)
                || (level >= Level::Equality && matches!(outer, Level::And | Level::Or))
        }
        Kind::Conditional => level >= Level::Equality,
        _ => level > Level::Assignment,
    }
}

/// Braces around one statement, or within a block whose names they do not protect.
pub fn braces(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let mut edits = Vec::new();
    for (id, node) in tree.backwards().filter(|(_, node)| node.kind == Kind::Block) {
        match (tree.parent_kind(id), &node.children[..]) {
            (Some(Kind::Function | Kind::Switch), _) => {}
            _ if tree.first_word(id) != "{" => {}
            (Some(Kind::Block), _) if has_own_names(tree, id) => {}
            (Some(Kind::Block), _) => edits.push(unwrap(tree, id)),
            (_, &[only]) if matches!(tree[only].kind, Kind::Evaluation | Kind::Jump) => {
                edits.push(unwrap(tree, id));
            }
            _ => {}
        }
    }
    edits
}

/// Whether a name that the block declares means something else elsewhere in its parent.
fn has_own_names(tree: &Tree, block: NodeId) -> bool {
    let declarations = tree.children_where(block, |kind| kind == Kind::Declaration);
    let declarators = declarations.iter().flat_map(|&declaration| &tree[declaration].children);
    let names: HashSet<_> = declarators
        .filter_map(|&declarator| tree.declared(declarator))
        .map(|symbol| tree.text(symbol.declarations[0]))
        .collect();
    let (inner, outer) = (&tree[block].span, &tree[tree[block].parent.unwrap_or(block)].span);
    !names.is_empty()
        && (outer.start..inner.start)
            .chain(inner.end..outer.end)
            .any(|at| names.contains(tree.text(at)))
}

/// Statements that do nothing, and branches on a literal.
pub fn idle_statements(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let is_empty = |id: NodeId| {
        matches!(tree[id].kind, Kind::Empty | Kind::Block) && tree[id].children.is_empty()
    };
    let literal = |id: NodeId| small_integer(tree, id).map(|value| value != 0);
    let simplified = |id: NodeId| match (tree[id].kind, &tree[id].children[..]) {
        (Kind::Empty, _) if tree.parent_kind(id) == Some(Kind::Block) => {
            let follows_label = tree.text(tree[id].span.start - 1) == ":";
            (!follows_label).then(|| Edit::remove_statement(tree, id))
        }
        (Kind::Evaluation, _) if !tree[id].has_effect => Some(Edit::remove_statement(tree, id)),
        (Kind::If, &[test, body])
            if literal(test) == Some(false) || (is_empty(body) && !tree[test].has_effect) =>
        {
            Some(Edit::remove_statement(tree, id))
        }
        (Kind::If, &[_, body, other]) if is_empty(other) => {
            Some(Edit::cut(tree[body].span.end..tree[other].span.end))
        }
        (Kind::If | Kind::Conditional, children) => {
            Some(Edit::keep(tree, id, *children.get(if literal(children[0])? { 1 } else { 2 })?))
        }
        (Kind::Do, &[body, test]) if literal(test) == Some(false) && !leaves_loop(tree, body) => {
            Some(Edit::keep(tree, id, body))
        }
        _ => None,
    };
    tree.backwards().filter_map(|(id, _)| simplified(id)).collect()
}

pub fn leaves_loop(tree: &Tree, body: NodeId) -> bool {
    tree.tokens_of(body).iter().any(|token| matches!(&*token.text, "break" | "continue"))
}

/// The value of a literal of type `int`.
pub fn small_integer(tree: &Tree, id: NodeId) -> Option<i64> {
    let (value, suffix) = integer(tree.first_word(id))?;
    let is_int = tree[id].kind == Kind::Constant && suffix.is_empty();
    i32::try_from(value).ok().filter(|_| is_int).map(i64::from)
}

/// Arithmetic on `int` literals, and operations that leave their other operand as it is.
pub fn arithmetic(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let folded = |id: NodeId| {
        let (Kind::Binary(_), &[left, right]) = (tree[id].kind, &tree[id].children[..]) else {
            return None;
        };
        match (small_integer(tree, left), tree.operator(id), small_integer(tree, right)) {
            (_, "<<" | ">>", Some(32..)) => None,
            (Some(left), operator, Some(right)) => {
                let value = i32::try_from(words::evaluate(left, operator, right)?).ok()?;
                (value >= 0).then(|| Edit::respell(tree, tree[id].span.clone(), &value.to_string()))
            }
            (_, "+" | "-" | "|" | "^" | "<<" | ">>", Some(0)) | (_, "*" | "/", Some(1)) => {
                Some(Edit::keep(tree, id, left))
            }
            (Some(0), "+" | "|" | "^", _) | (Some(1), "*", _) => Some(Edit::keep(tree, id, right)),
            _ => None,
        }
    };
    tree.backwards().filter_map(|(id, _)| folded(id)).collect()
}
