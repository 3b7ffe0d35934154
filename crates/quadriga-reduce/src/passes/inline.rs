//! Puts what a name stands for in its place.

use std::collections::{HashMap, HashSet};

use super::edit::{Edit, operand, parenthesised};
use crate::specimen::Specimen;
use crate::syntax::{Kind, NodeId, Shape, Symbol, SymbolId, Token, Tree};

fn is_constant(tree: &Tree, symbol: &Symbol) -> bool {
    symbol
        .uses
        .iter()
        .all(|&at| tree[tree.owners[at]].kind == Kind::Name && !tree.is_place(tree.owners[at]))
}

/// Variables that never change, and are used once or hold a single token.
pub fn variables(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let inlined = |symbol: &Symbol| {
        let declarator = symbol.declarator?;
        let value =
            tree.initial_value(declarator).filter(|&value| tree[value].kind != Kind::List)?;
        let is_short = symbol.uses.len() <= 1 || tree[value].span.len() == 1;
        let uses = symbol.uses.iter().map(|&at| Edit::replace(tree, tree.owners[at], value));
        let is_text = tree.first_word(value).starts_with('"');
        (is_short && !is_text && is_constant(tree, symbol))
            .then(|| uses.chain([Edit::remove_declarator(tree, declarator)]).collect())
    };
    tree.symbols.iter().rev().filter_map(inlined).collect()
}

/// Joins a declaration to the assignment that first mentions it, where that is in the same block.
pub fn declarations(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let joined = |symbol: &Symbol| {
        let declarator = symbol.declarator.filter(|&id| {
            matches!(tree[id].kind, Kind::Declarator { shape: Shape::Plain, .. })
                && !tree[id].has_effect
        })?;
        let (declaration, first) = (tree[declarator].parent?, *symbol.uses.first()?);
        let statement = tree.lineage(tree.owners[first]).nth(2)?;
        let is_first_store = tree[statement].kind == Kind::Evaluation
            && (tree[statement].span.start, tree.text(first + 1)) == (first, "=")
            && tree[statement].parent == tree[declaration].parent
            && symbol.uses.get(1).is_none_or(|second| !tree[statement].span.contains(second));
        let specifiers = Edit::splice(first..first, tree.specifiers(declaration).to_vec());
        is_first_store.then(|| specifiers.and(Edit::remove_declarator(tree, declarator)))
    };
    tree.symbols.iter().rev().filter_map(joined).collect()
}

/// Uses one of the work-item's ids for the next, as they are often equal in a small launch.
pub fn ids(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let holds_id = |symbol: &&Symbol| {
        let value = symbol.declarator.and_then(|declarator| tree.initial_value(declarator));
        let function = value.and_then(|value| tree.builtin(value));
        matches!(function, Some("get_global_id" | "get_local_id")) && !symbol.uses.is_empty()
    };
    let ids: Vec<_> = tree.symbols.iter().filter(holds_id).collect();
    let merged = |pair: &[&Symbol]| {
        let name = tree.text(pair[0].declarations[0]);
        pair[1].uses.iter().map(|&at| Edit::respell(tree, at..at + 1, name)).collect()
    };
    ids.windows(2).rev().map(merged).collect()
}

/// Names for types that have one already.
pub fn typedefs(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let inlined = |symbol: &Symbol| {
        let declarator =
            symbol.declarator.filter(|&id| symbol.is_type && tree[id].span.len() == 1)?;
        let declaration = tree[declarator].parent.filter(|&id| tree[id].children.len() == 1)?;
        let mut name = tree.specifiers(declaration).to_vec();
        name.retain(|token| &*token.text != "typedef");
        let uses = symbol.uses.iter().map(|&at| Edit::splice(at..at + 1, name.clone()));
        Some(uses.chain([Edit::remove_statement(tree, declaration)]).collect())
    };
    tree.symbols.iter().rev().filter_map(inlined).collect()
}

/// The kernel's scalar arguments. The parameter goes once it is unused.
pub fn scalars(specimen: &Specimen) -> Vec<Edit> {
    let tree = &specimen.tree;
    let inlined = |(index, declarator): (usize, NodeId)| {
        let symbol =
            tree.declared(declarator).filter(|it| !it.uses.is_empty() && is_constant(tree, it))?;
        let literal = specimen.literal(index)?;
        Some(symbol.uses.iter().map(|&at| Edit::respell(tree, at..at + 1, &literal)).collect())
    };
    specimen.parameters().into_iter().enumerate().filter_map(inlined).collect()
}

/// Functions that are called once, and those that only return a short expression.
pub fn functions(specimen: &Specimen) -> Vec<Edit> {
    const SHORT: usize = 7;
    let tree = &specimen.tree;
    let mut edits = Vec::new();
    for (head, body) in tree.functions() {
        let Some(symbol) = tree.declared(head).filter(|it| !it.uses.is_empty()) else { continue };
        let mut statements = &tree[body].children[..];
        let mut result = None;
        if let [rest @ .., last] = statements
            && tree.first_word(*last) == "return"
        {
            (statements, result) = (rest, tree[*last].children.first().copied());
        }
        let is_short =
            statements.is_empty() && result.is_some_and(|id| tree[id].span.len() <= SHORT);
        let is_recursive = symbol.uses.iter().any(|at| tree[body].span.contains(at));
        if (is_short || symbol.uses.len() == 1) && !is_recursive {
            let callee = Callee { tree, head, statements, result };
            let calls = symbol.uses.iter().map(|&name| callee.inlined(tree.call_of(name)?));
            edits.extend(calls.collect::<Option<Edit>>());
        }
    }
    edits
}

struct Callee<'a> {
    tree: &'a Tree,
    head: NodeId,
    /// Without a final `return`.
    statements: &'a [NodeId],
    result: Option<NodeId>,
}

impl Callee<'_> {
    /// The statements go before the one that holds the call, and the result replaces the call.
    fn inlined(&self, call: NodeId) -> Option<Edit> {
        let tree = self.tree;
        let (parameters, arguments) = (tree.parameters(self.head), &tree[call].children[1..]);
        if parameters.len() != arguments.len() {
            return None;
        }
        let mut spellings = self.fresh_names(call);
        let mut before = Vec::new();
        for (&parameter, &argument) in parameters.iter().zip(arguments) {
            let declarator = *tree[parameter].children.last()?;
            let Kind::Declarator { name: Some(name), shape } = tree[declarator].kind else {
                continue;
            };
            let symbol = tree.declared(declarator)?;
            let is_simple = symbol.uses.len() <= 1 || tree[argument].span.len() == 1;
            if (is_simple || shape == Shape::Pointer) && is_constant(tree, symbol) {
                spellings.insert(tree.meanings[name]?, operand(tree, argument));
            } else {
                let sign = |text| tree.tokens[name].respelled(text);
                before.extend(self.copy(parameter, &spellings));
                before.extend([&sign("="), tree.tokens_of(argument), &sign(";")].concat());
            }
        }
        before.extend(self.statements.iter().flat_map(|&id| self.copy(id, &spellings)));

        let value = match self.result {
            Some(result) => parenthesised(&self.copy(result, &spellings)),
            None => tree.tokens[tree[call].span.start].respelled("0"),
        };
        let replacement = Edit::splice(tree[call].span.clone(), value);
        if before.is_empty() {
            return Some(replacement);
        }
        let is_statement = |&id: &NodeId| {
            tree.parent_kind(id) == Some(Kind::Block) || tree[id].kind == Kind::Evaluation
        };
        let statement = tree.lineage(call).find(is_statement)?;
        let (start, end) = (tree[statement].span.start, tree[statement].span.end);
        if tree[statement].kind != Kind::Evaluation {
            return Some(Edit::splice(start..start, before).and(replacement));
        }
        let brace = |text| tree.tokens[start].respelled(text);
        let opening = Edit::splice(start..start, [brace("{"), before].concat());
        Some(opening.and(replacement).and(Edit::splice(end..end, brace("}"))))
    }

    /// New names for those of the callee's that the caller uses too.
    fn fresh_names(&self, call: NodeId) -> HashMap<SymbolId, Vec<Token>> {
        let tree = self.tree;
        let item = |id| tree[tree.lineage(id).last().unwrap_or(id)].span.clone();
        let (caller, callee) = (item(call), item(self.head));
        let taken: HashSet<_> = caller.map(|at| tree.text(at)).collect();
        let own: HashSet<_> = callee.clone().map(|at| tree.text(at)).collect();
        let renamed = |at: usize| {
            let symbol = tree.meanings[at].filter(|&it| tree.symbols[it].declarations == [at])?;
            let name = taken.get(tree.text(at))?;
            let mut names = (2..).map(|number| format!("{name}{number}"));
            let fresh = names.find(|new| !taken.contains(&**new) && !own.contains(&**new))?;
            Some((symbol, tree.tokens[at].respelled(&fresh)))
        };
        callee.filter_map(renamed).collect()
    }

    fn copy(&self, id: NodeId, spellings: &HashMap<SymbolId, Vec<Token>>) -> Vec<Token> {
        let tree = self.tree;
        let spelled = |at: usize| match tree.meanings[at].and_then(|symbol| spellings.get(&symbol))
        {
            Some(tokens) => &tokens[..],
            None => &tree.tokens[at..=at],
        };
        tree[id].span.clone().flat_map(spelled).cloned().collect()
    }
}
