//! OpenCL C as tokens, with a tree laid over them.
//!
//! Edits replace ranges of tokens, and the result is parsed afresh. The tree is a flat list in
//! which children precede their parent, so nothing but the parser recurses. A statement or a
//! declaration that the parser does not understand becomes one [`Kind::Opaque`] node.

mod declarations;
mod expressions;
mod parser;
mod preprocess;
mod print;
mod statements;
#[cfg(test)]
pub mod tests;
mod token;
pub mod words;

use std::collections::HashSet;
use std::ops::{Index, Range};

pub use preprocess::{Predefined, device_macros, preprocess};
pub use print::print;
pub use token::{Token, directive, integer, spelled, tokenize};
use words::Level;

pub type NodeId = usize;
pub type SymbolId = usize;

/// What a node is. Its children are listed in brackets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// \[any records, a declarator, a block\]
    Function,
    /// \[any records, declarators\]
    Declaration,
    /// \[any records, a declarator\]
    Parameter,
    /// The braces of a struct or union \[declarations\], or of an enum.
    Record,
    /// \[parameters or extents, any initialiser\]
    Declarator {
        name: Option<usize>,
        shape: Shape,
    },
    /// An array's brackets \[any size\].
    Extent,
    /// From the `=` \[a value\].
    Initializer,
    /// \[statements\]
    Block,
    /// \[a condition, a statement, any alternative\]
    If,
    /// \[a statement, a condition, a step, a body\]
    For,
    /// \[a condition, a body\]
    While,
    /// \[a body, a condition\]
    Do,
    /// \[a value, a body\]
    Switch,
    /// Up to the colon.
    Label,
    /// `return`, `break`, `continue` or `goto` \[any value\].
    Jump,
    /// An expression as a statement \[the expression\].
    Evaluation,
    Empty,
    Directive,
    Opaque,
    /// The part that a `for` leaves out.
    Absent,
    Name,
    /// A literal or a `sizeof`.
    Constant,
    /// \[what is in the parentheses\]
    Group,
    Prefix,
    Postfix,
    /// With assignments and commas \[left, right\].
    Binary(Level),
    Conditional,
    /// \[the function, arguments\]
    Call,
    /// \[an array, an index\]
    Subscript,
    Member,
    Cast,
    /// Braces \[values\].
    List,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Plain,
    Pointer,
    Array,
    Function,
}

#[derive(Debug)]
pub struct Node {
    pub kind: Kind,
    pub span: Range<usize>,
    pub children: Vec<NodeId>,
    pub parent: Option<NodeId>,
    /// Whether it assigns, or calls a function that does more than give a value.
    pub has_effect: bool,
}

/// Something that the source declares.
#[derive(Debug, Default)]
pub struct Symbol {
    pub is_type: bool,
    /// The tokens that declare it.
    pub declarations: Vec<usize>,
    /// Its last declarator. Tags and enumerators have none.
    pub declarator: Option<NodeId>,
    /// The tokens that refer to it.
    pub uses: Vec<usize>,
}

#[derive(Debug)]
pub struct Tree {
    pub tokens: Vec<Token>,
    pub nodes: Vec<Node>,
    /// The nodes at file scope.
    pub items: Vec<NodeId>,
    pub symbols: Vec<Symbol>,
    /// For each token, the symbol that it declares or uses.
    pub meanings: Vec<Option<SymbolId>>,
    /// For each token, the innermost node that holds it.
    pub owners: Vec<NodeId>,
}

impl Index<NodeId> for Tree {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl Kind {
    pub fn is_declarator(self) -> bool {
        matches!(self, Kind::Declarator { .. })
    }

    pub fn is_loop(self) -> bool {
        matches!(self, Kind::For | Kind::While | Kind::Do)
    }

    /// How tightly an expression holds together. Other nodes have no level.
    pub fn level(self) -> Option<Level> {
        match self {
            Kind::Name | Kind::Constant | Kind::Group | Kind::List => Some(Level::Postfix),
            Kind::Postfix | Kind::Call | Kind::Subscript | Kind::Member => Some(Level::Postfix),
            Kind::Prefix | Kind::Cast => Some(Level::Prefix),
            Kind::Binary(level) => Some(level),
            Kind::Conditional => Some(Level::Conditional),
            _ => None,
        }
    }
}

impl Tree {
    pub fn parse(tokens: Vec<Token>) -> Tree {
        parser::parse(tokens)
    }

    pub fn text(&self, token: usize) -> &str {
        self.tokens.get(token).map_or("", |token| &token.text)
    }

    pub fn tokens_of(&self, id: NodeId) -> &[Token] {
        &self.tokens[self[id].span.clone()]
    }

    pub fn first_word(&self, id: NodeId) -> &str {
        self.text(self[id].span.start)
    }

    /// Every node, the last in the text first, and each before its children.
    pub fn backwards(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        self.nodes.iter().enumerate().rev()
    }

    /// The node itself, then its parent, and so on.
    pub fn lineage(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |&id| self[id].parent)
    }

    pub fn parent_kind(&self, id: NodeId) -> Option<Kind> {
        self[id].parent.map(|parent| self[parent].kind)
    }

    pub fn children_where(&self, id: NodeId, wanted: impl Fn(Kind) -> bool) -> Vec<NodeId> {
        self[id].children.iter().copied().filter(|&child| wanted(self[child].kind)).collect()
    }

    /// The token of a unary or binary expression's operator.
    pub fn operator_at(&self, id: NodeId) -> usize {
        match self[id].kind {
            Kind::Prefix => self[id].span.start,
            _ => self[self[id].children[0]].span.end,
        }
    }

    pub fn operator(&self, id: NodeId) -> &str {
        self.text(self.operator_at(id))
    }

    /// What an assignment, an increment or a decrement changes.
    pub fn target(&self, id: NodeId) -> Option<NodeId> {
        let changes = match self[id].kind {
            Kind::Binary(Level::Assignment) | Kind::Postfix => true,
            Kind::Prefix => matches!(self.operator(id), "++" | "--"),
            _ => false,
        };
        changes.then(|| self[id].children[0])
    }

    /// Whether the expression, or a part of its value, is assigned to or has its address taken.
    pub fn is_place(&self, id: NodeId) -> bool {
        let is_whole =
            |&id: &NodeId| !matches!(self.parent_kind(id), Some(Kind::Group | Kind::Member));
        let whole = self.lineage(id).find(is_whole).unwrap_or(id);
        self[whole].parent.is_some_and(|parent| {
            self.target(parent) == Some(whole)
                || (self[parent].kind == Kind::Prefix && self.operator(parent) == "&")
        })
    }

    /// The symbol that a declarator declares.
    pub fn declared(&self, declarator: NodeId) -> Option<&Symbol> {
        let Kind::Declarator { name, .. } = self[declarator].kind else { return None };
        Some(&self.symbols[self.meanings[name?]?])
    }

    pub fn initial_value(&self, declarator: NodeId) -> Option<NodeId> {
        let last = &self[*self[declarator].children.last()?];
        (last.kind == Kind::Initializer).then(|| last.children[0])
    }

    /// The tokens before the first declarator of a declaration, a parameter or a function.
    pub fn specifiers(&self, id: NodeId) -> &[Token] {
        let first = self[id].children.iter().find(|&&child| self[child].kind.is_declarator());
        let end = first.map_or(self[id].span.end, |&first| self[first].span.start);
        &self.tokens[self[id].span.start..end]
    }

    /// The declarator and the body of each function that is defined.
    pub fn functions(&self) -> impl Iterator<Item = (NodeId, NodeId)> {
        self.items.iter().filter_map(|&id| match self[id].children[..] {
            [.., declarator, body] if self[id].kind == Kind::Function => Some((declarator, body)),
            _ => None,
        })
    }

    /// The declarator of the function that is defined under `name`.
    pub fn function(&self, name: &str) -> Option<NodeId> {
        self.functions().map(|(declarator, _)| declarator).find(|&declarator| {
            matches!(self[declarator].kind,
                Kind::Declarator { name: Some(at), .. } if self.text(at) == name)
        })
    }

    pub fn parameters(&self, declarator: NodeId) -> Vec<NodeId> {
        self.children_where(declarator, |kind| kind == Kind::Parameter)
    }

    /// The call whose function the token names.
    pub fn call_of(&self, token: usize) -> Option<NodeId> {
        let name = self.owners[token];
        self[name]
            .parent
            .filter(|&call| self[call].kind == Kind::Call && self[call].children[0] == name)
    }

    /// The name of the function that a call calls, unless the source declares it.
    pub fn builtin(&self, call: NodeId) -> Option<&str> {
        let is_builtin =
            self[call].kind == Kind::Call && self.meanings[self[call].span.start].is_none();
        is_builtin.then(|| self.first_word(call))
    }

    /// The names that are used and not declared, which the driver must know.
    pub fn foreign_names(&self) -> HashSet<&str> {
        let names = self.nodes.iter().filter(|node| node.kind == Kind::Name);
        let foreign = names.map(|name| name.span.start).filter(|&at| self.meanings[at].is_none());
        foreign.map(|at| self.text(at)).collect()
    }

    pub fn opaque_tokens(&self) -> usize {
        let opaque = self.nodes.iter().filter(|node| node.kind == Kind::Opaque);
        opaque.map(|node| node.span.len()).sum()
    }

    /// Whether any directive but a pragma is left.
    pub fn needs_preprocessing(&self) -> bool {
        self.tokens
            .iter()
            .filter_map(|token| directive(&token.text))
            .any(|(name, _)| name != "pragma")
    }
}
