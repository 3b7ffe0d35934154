//! Removes what nothing refers to.

use super::data::without_argument;
use super::edit::Edit;
use crate::specimen::Specimen;
use crate::syntax::{Kind, NodeId, Shape, SymbolId, Tree};

/// Which vertices can be reached from the roots.
fn reached(mut roots: Vec<usize>, edges: &[Vec<usize>]) -> Vec<bool> {
    let mut reached = vec![false; edges.len()];
    while let Some(vertex) = roots.pop() {
        if !std::mem::replace(&mut reached[vertex], true) {
            roots.extend(&edges[vertex]);
        }
    }
    reached
}

/// The functions, types and constants that the kernel does not reach.
pub fn items(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let item_at = |token| tree.items.partition_point(|&item| tree[item].span.end <= token);
    let (mut roots, mut edges) = (Vec::new(), Vec::new());
    for (index, &item) in tree.items.iter().enumerate() {
        let is_kernel = |at| tree.text(at) == specimen.case.kernel;
        let span = tree[item].span.clone();
        if matches!(tree[item].kind, Kind::Directive | Kind::Opaque) || span.clone().any(is_kernel)
        {
            roots.push(index);
        }
        let symbols = tree.meanings[span].iter().flatten();
        let declarations = symbols.flat_map(|&symbol| &tree.symbols[symbol].declarations);
        edges.push(declarations.map(|&token| item_at(token)).collect());
    }
    let items = tree.items.iter().zip(reached(roots, &edges)).rev();
    items
        .filter(|(_, is_live)| !is_live)
        .map(|(&item, _)| Edit::remove_statement(tree, item))
        .collect()
}

/// The local variables that nothing mentions, but for other such variables.
pub fn variables(specimen: &Specimen) -> Vec<Edit> {
    unread(specimen, false)
}

/// The variables, arrays and buffers that are written and never read, with those writes.
pub fn stores(specimen: &Specimen) -> Vec<Edit> {
    unread(specimen, true)
}

fn unread(specimen: &Specimen, with_stores: bool) -> Vec<Edit> {
    let tree = &specimen.tree;
    // The nodes that go if a symbol does.
    let mut owned: Vec<Vec<NodeId>> = vec![Vec::new(); tree.symbols.len()];
    let mut subscripts: Vec<Option<usize>> = vec![None; tree.symbols.len()];
    for (symbol, declarator) in tree.symbols.iter().map(|symbol| symbol.declarator).enumerate() {
        if let Some(declarator) =
            declarator.filter(|&id| is_local(tree, id) && !tree[id].has_effect)
        {
            owned[symbol].push(declarator);
            subscripts[symbol] =
                Some(tree.children_where(declarator, |kind| kind == Kind::Extent).len());
        }
    }
    for (index, declarator) in specimen.parameters().into_iter().enumerate() {
        if let Kind::Declarator { name: Some(name), shape: Shape::Pointer } = tree[declarator].kind
            && let Some(symbol) = tree.meanings[name].filter(|_| !specimen.is_observed(index))
        {
            subscripts[symbol] = Some(1);
        }
    }
    for (id, _) in tree.backwards().filter(|_| with_stores) {
        if let Some((symbol, depth)) = stored(tree, id)
            && subscripts[symbol] == Some(depth)
        {
            owned[symbol].push(id);
        }
    }

    let mut owners = vec![None; tree.tokens.len()];
    for (symbol, nodes) in owned.iter().enumerate() {
        nodes.iter().for_each(|&node| owners[tree[node].span.clone()].fill(Some(symbol)));
    }
    let (mut roots, mut edges) = (Vec::new(), vec![Vec::new(); tree.symbols.len()]);
    for (used, symbol) in tree.symbols.iter().enumerate() {
        for &token in &symbol.uses {
            owners[token].map_or(&mut roots, |user| &mut edges[user]).push(used);
        }
    }
    let removal = |&node: &NodeId| match tree[node].kind {
        Kind::Evaluation => Edit::remove_statement(tree, node),
        _ => Edit::remove_declarator(tree, node),
    };
    let symbols = owned.iter().zip(reached(roots, &edges)).rev();
    let unread = symbols.filter(|(nodes, is_read)| !is_read && !nodes.is_empty());
    unread.map(|(nodes, _)| nodes.iter().map(removal).collect()).collect()
}

fn is_local(tree: &Tree, declarator: NodeId) -> bool {
    tree[declarator].parent.is_some_and(|declaration| {
        tree[declaration].kind == Kind::Declaration
            && matches!(tree.parent_kind(declaration), Some(Kind::Block | Kind::For))
    })
}

/// What a statement stores to, and through how many subscripts, if that is all that it does.
fn stored(tree: &Tree, statement: NodeId) -> Option<(SymbolId, usize)> {
    let (Kind::Evaluation, &[store]) = (tree[statement].kind, &tree[statement].children[..]) else {
        return None;
    };
    if tree[store].children.iter().any(|&operand| tree[operand].has_effect) {
        return None;
    }
    let (mut place, mut depth) = (tree.target(store)?, 0);
    loop {
        match tree[place].kind {
            Kind::Name => return Some((tree.meanings[tree[place].span.start]?, depth)),
            Kind::Subscript => depth += 1,
            Kind::Member if depth == 0 && tree.operator(place) == "." => {}
            Kind::Group => {}
            _ => return None,
        }
        place = tree[place].children[0];
    }
}

/// Unused parameters, with their arguments in each call or in the case.
pub fn parameters(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let mut edits = Vec::new();
    for (function, _) in tree.functions() {
        let Some(symbol) = tree.declared(function) else { continue };
        let is_kernel = tree.function(&specimen.case.kernel) == Some(function);
        for (index, &parameter) in tree.parameters(function).iter().enumerate().rev() {
            let declarator = tree[parameter].children.last();
            if declarator.and_then(|&id| tree.declared(id)).is_some_and(|it| !it.uses.is_empty()) {
                continue;
            }
            let heads = symbol.declarations.iter().map(|&name| tree.owners[name]);
            let in_heads = heads.map(|head| tree.parameters(head).get(index).copied());
            let in_calls = symbol.uses.iter().map(|&name| {
                let argument = *tree[tree.call_of(name)?].children.get(index + 1)?;
                (!tree[argument].has_effect).then_some(argument)
            });
            let removals = in_heads.chain(in_calls).map(|id| Some(Edit::remove_listed(tree, id?)));
            let launch =
                if is_kernel { without_argument(specimen, index) } else { Some(Edit::default()) };
            edits.extend(removals.chain([launch]).collect::<Option<Edit>>());
        }
    }
    edits
}

/// The fields whose name follows no `.` or `->`.
pub fn fields(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let accesses = (0..tree.tokens.len()).filter(|&at| matches!(tree.text(at), "." | "->"));
    let accessed: std::collections::HashSet<_> = accesses.map(|at| tree.text(at + 1)).collect();
    let is_unused = |id: NodeId| {
        matches!(tree[id].kind, Kind::Declarator { name: Some(name), .. } if !accessed.contains(tree.text(name)))
            && tree[id].parent.and_then(|field| tree.parent_kind(field)) == Some(Kind::Record)
    };
    let unused = tree.backwards().filter(|&(id, _)| is_unused(id));
    unused.map(|(id, _)| Edit::remove_declarator(tree, id)).collect()
}
