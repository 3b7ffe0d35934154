//! Removes statements, and takes them out of their branches and loops.

use super::edit::Edit;
use super::tidy::leaves_loop;
use super::tokens::closers;
use crate::specimen::Specimen;
use crate::syntax::{Kind, NodeId, Tree};

/// Statements other than declarations, which go when nothing uses them.
pub fn remove(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let is_removable = |id: NodeId| match (tree[id].kind, tree.parent_kind(id)) {
        // A function would give no value without it.
        (Kind::Jump, _) if !tree[id].children.is_empty() => !ends_function(tree, id),
        (Kind::Declaration, Some(Kind::Block)) => tree[id].has_effect,
        (Kind::Declaration | Kind::Empty | Kind::Directive, _) => false,
        (_, parent) => {
            parent == Some(Kind::Block) || is_branch(tree, id) || tree[id].kind == Kind::Opaque
        }
    };
    let removable = tree.backwards().filter(|&(id, _)| is_removable(id));
    removable.map(|(id, _)| Edit::remove_statement(tree, id)).collect()
}

fn ends_function(tree: &Tree, statement: NodeId) -> bool {
    tree[statement].parent.is_some_and(|body| {
        tree.parent_kind(body) == Some(Kind::Function)
            && tree[body].children.last() == Some(&statement)
    })
}

/// Whether it is one of two branches. A lone one goes with its `if`.
fn is_branch(tree: &Tree, id: NodeId) -> bool {
    tree[id].parent.is_some_and(|parent| {
        tree[parent].kind == Kind::If
            && matches!(tree[parent].children[..], [test, _, _] if id != test)
    })
}

/// Replaces an `if` by a branch, and a loop or a `switch` by one turn of its body.
pub fn hoist(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let mut edits = Vec::new();
    for (id, node) in tree.backwards() {
        let keep = |inner| Edit::keep(tree, id, inner);
        match (node.kind, &node.children[..]) {
            (Kind::If, [_, branches @ ..]) => {
                edits.extend(branches.iter().map(|&branch| keep(branch)))
            }
            (Kind::While, &[_, body]) | (Kind::Do, &[body, _]) => {
                edits.push(keep(body).and(without_jumps(tree, id, body)));
            }
            (Kind::For, &[start, _, _, body]) => {
                let brace = |text| tree.tokens[node.span.start].respelled(text);
                let turn = [&brace("{"), tree.tokens_of(start)].concat();
                let head = Edit::splice(node.span.start..tree[body].span.start, turn);
                let tail = Edit::splice(node.span.end..node.span.end, brace("}"));
                edits.push(head.and(tail).and(without_jumps(tree, id, body)));
            }
            (Kind::Switch, &[_, body]) => {
                let labels = tree.children_where(body, |kind| kind == Kind::Label);
                let labels = labels.into_iter().map(|label| Edit::remove_statement(tree, label));
                edits.push(labels.chain([keep(body), without_jumps(tree, id, body)]).collect());
            }
            _ => {}
        }
    }
    edits
}

/// Removes each `break` and `continue` that belongs to `owner`.
fn without_jumps(tree: &Tree, owner: NodeId, body: NodeId) -> Edit {
    if !leaves_loop(tree, body) {
        return Edit::default();
    }
    let belongs = |at: usize| {
        let is_left =
            |kind: Kind| kind.is_loop() || (kind == Kind::Switch && tree.text(at) == "break");
        matches!(tree.text(at), "break" | "continue")
            && tree[tree.owners[at]].kind == Kind::Jump
            && tree.lineage(tree.owners[at]).find(|&id| is_left(tree[id].kind)) == Some(owner)
    };
    let jumps = tree[body].span.clone().filter(|&at| belongs(at));
    jumps.map(|at| Edit::remove_statement(tree, tree.owners[at])).collect()
}

/// Directives, attributes, `restrict`, and declarations of functions that are also defined.
pub fn annotations(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let (mut edits, closers) = (Vec::new(), closers(tree));
    for (at, token) in tree.tokens.iter().enumerate().rev() {
        // Without that pragma, drivers may round differently.
        let is_directive = token.is_directive() && !token.text.contains("FP_CONTRACT");
        if is_directive || token.text.trim_matches('_') == "restrict" {
            edits.push(Edit::cut(at..at + 1));
        } else if &*token.text == "__attribute__" {
            edits.extend(closers[at + 1].map(|end| Edit::cut(at..end + 1)));
        }
    }
    for symbol in tree.functions().filter_map(|(function, _)| tree.declared(function)) {
        let heads = symbol.declarations.iter().map(|&name| tree.owners[name]);
        let prototypes = heads.filter(|&head| tree.parent_kind(head) == Some(Kind::Declaration));
        edits.extend(prototypes.map(|head| Edit::remove_declarator(tree, head)));
    }
    edits
}
