//! The parser's state: its place, its scopes, and recovery from what it does not understand.

use std::collections::HashMap;

use super::{Kind, Node, NodeId, Shape, Symbol, SymbolId, Token, Tree, words};

/// How deep the parser recurses. What lies deeper is opaque.
const MAX_DEPTH: usize = 200;

/// Each method that gives an `Option` gives none for text that it does not understand.
pub(super) struct Parser<'a> {
    tokens: &'a [Token],
    pub at: usize,
    depth: usize,
    pub nodes: Vec<Node>,
    symbols: Vec<Symbol>,
    meanings: Vec<Option<SymbolId>>,
    declares: Vec<bool>,
    pub scopes: Vec<HashMap<&'a str, SymbolId>>,
    tags: HashMap<&'a str, SymbolId>,
}

pub(super) fn parse(tokens: Vec<Token>) -> Tree {
    let mut parser = Parser {
        tokens: &tokens,
        at: 0,
        depth: 0,
        nodes: Vec::new(),
        symbols: Vec::new(),
        meanings: vec![None; tokens.len()],
        declares: vec![false; tokens.len()],
        scopes: vec![HashMap::new()],
        tags: HashMap::new(),
    };
    let mut items = Vec::new();
    while parser.at < tokens.len() {
        items.push(parser.or_opaque(Parser::item));
    }
    let Parser { nodes, mut symbols, meanings, declares, .. } = parser;
    for (at, symbol) in meanings.iter().enumerate() {
        if let Some(Symbol { declarations, uses, .. }) = symbol.map(|id| &mut symbols[id]) {
            if declares[at] { declarations } else { uses }.push(at);
        }
    }
    let owners = vec![0; tokens.len()];
    let mut tree = Tree { tokens, nodes, items, symbols, meanings, owners };
    link(&mut tree);
    find_effects(&mut tree);
    tree
}

fn link(tree: &mut Tree) {
    for id in 0..tree.nodes.len() {
        let mut unowned = tree[id].span.start;
        for index in 0..tree[id].children.len() {
            let child = tree[id].children[index];
            let span = tree[child].span.clone();
            tree.nodes[child].parent = Some(id);
            tree.owners[unowned..span.start].fill(id);
            unowned = span.end;
        }
        tree.owners[unowned..tree.nodes[id].span.end].fill(id);
        if let Kind::Declarator { name: Some(name), .. } = tree[id].kind
            && let Some(symbol) = tree.meanings[name]
        {
            tree.symbols[symbol].declarator = Some(id);
        }
    }
}

/// A function of the source's own has none if it takes no pointer and calls none that has.
fn find_effects(tree: &mut Tree) {
    let mut is_pure = vec![false; tree.symbols.len()];
    let mut reaches_out = false;
    for id in 0..tree.nodes.len() {
        let node = &tree[id];
        let calls_out = match node.kind {
            Kind::Opaque => true,
            Kind::Call => match tree.meanings[node.span.start] {
                Some(function) => !is_pure[function],
                None => words::has_effect(tree.first_word(id)),
            },
            _ => false,
        };
        reaches_out |=
            calls_out || matches!(node.kind, Kind::Declarator { shape: Shape::Pointer, .. });
        if let (Kind::Function, &[.., declarator, _]) = (node.kind, &node.children[..])
            && let Kind::Declarator { name: Some(name), .. } = tree[declarator].kind
            && let Some(function) = tree.meanings[name]
        {
            is_pure[function] = !reaches_out;
        }
        reaches_out &= node.parent.is_some();
        let inherits = node.children.iter().any(|&child| tree[child].has_effect);
        tree.nodes[id].has_effect = calls_out || inherits || tree.target(id).is_some();
    }
}

impl<'a> Parser<'a> {
    /// The token so far ahead, which is empty at the end.
    pub fn peek(&self, ahead: usize) -> &'a str {
        self.tokens.get(self.at + ahead).map_or("", |token| &token.text)
    }

    pub fn is_name(&self, ahead: usize) -> bool {
        (self.tokens.get(self.at + ahead))
            .is_some_and(|token| token.is_word() && !words::is_keyword(&token.text))
    }

    pub fn takes(&mut self, text: &str) -> bool {
        let matches = self.peek(0) == text;
        self.at += usize::from(matches);
        matches
    }

    pub fn expect(&mut self, text: &str) -> Option<()> {
        self.takes(text).then_some(())
    }

    /// Adds a node that reaches from `start` to here.
    pub fn node(&mut self, kind: Kind, start: usize, children: Vec<NodeId>) -> NodeId {
        let span = start..self.at;
        self.nodes.push(Node { kind, span, children, parent: None, has_effect: false });
        self.nodes.len() - 1
    }

    /// Every cycle of calls passes through here.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// What `parse` finds, or else an opaque node up to the next `;` or closed pair of braces.
    pub fn or_opaque(&mut self, parse: fn(&mut Self) -> Option<NodeId>) -> NodeId {
        let (start, nodes, scopes) = (self.at, self.nodes.len(), self.scopes.len());
        if let Some(parsed) = self.nested(parse) {
            return parsed;
        }
        self.nodes.truncate(nodes);
        self.scopes.truncate(scopes);
        self.at = start;
        let mut open = 0usize;
        while let token = self.peek(0)
            && !token.is_empty()
            && (token != "}" || open > 0 || self.at == start)
        {
            self.take_use();
            match token {
                "(" | "[" | "{" => open += 1,
                ")" | "]" | "}" => open = open.saturating_sub(1),
                _ => {}
            }
            if open == 0 && matches!(token, ";" | "}") {
                break;
            }
        }
        self.node(Kind::Opaque, start, Vec::new())
    }

    /// Takes a pair of brackets with all that is between them.
    pub fn skip_brackets(&mut self) -> Option<()> {
        let mut open = 0usize;
        loop {
            match self.peek(0) {
                "" => return None,
                "(" | "[" | "{" => open += 1,
                ")" | "]" | "}" => open = open.checked_sub(1)?,
                _ => {}
            }
            self.take_use();
            if open == 0 {
                return Some(());
            }
        }
    }

    fn find(&self, name: &str) -> Option<SymbolId> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name).copied())
    }

    pub fn is_typedef(&self, name: &str) -> bool {
        self.find(name).is_some_and(|symbol| self.symbols[symbol].is_type)
    }

    /// Takes a token as a use of whatever it names.
    pub fn take_use(&mut self) {
        let name = self.peek(0);
        let follows_tag = self.at > 0 && words::is_tag(&self.tokens[self.at - 1].text);
        let symbol = if follows_tag { self.tags.get(name).copied() } else { self.find(name) };
        self.take_as(symbol, false);
    }

    /// Takes a name, and declares it in the innermost scope.
    pub fn take_declaration(&mut self, is_type: bool) {
        let (name, fresh) = (self.peek(0), self.symbols.len());
        let scope = self.scopes.last_mut().expect("the file's scope is never left");
        let symbol = *scope.entry(name).or_insert(fresh);
        if symbol == fresh {
            self.symbols.push(Symbol { is_type, ..Symbol::default() });
        }
        self.take_as(Some(symbol), true);
    }

    /// Takes the name after `struct`, `union` or `enum`.
    pub fn take_tag(&mut self) {
        let (name, fresh) = (self.peek(0), self.symbols.len());
        let symbol = *self.tags.entry(name).or_insert(fresh);
        if symbol == fresh {
            self.symbols.push(Symbol::default());
        }
        self.take_as(Some(symbol), matches!(self.peek(1), "{" | ";"));
    }

    fn take_as(&mut self, symbol: Option<SymbolId>, declares: bool) {
        (self.meanings[self.at], self.declares[self.at]) = (symbol, declares);
        self.at += 1;
    }
}
