//! The grammar of expressions.

use quadriga_opencl::lexer;

use super::parser::Parser;
use super::words::{self, Level};
use super::{Kind, NodeId};

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Option<NodeId> {
        self.operation(&|_| true)
    }

    /// An argument or an initial value, which a comma ends.
    pub(super) fn value(&mut self) -> Option<NodeId> {
        self.operation(&|level| level > Level::Comma)
    }

    /// Takes an expression that is not to be edited or instrumented, and leaves no node.
    pub(super) fn skip_constant(&mut self) -> Option<()> {
        let nodes = self.nodes.len();
        self.value().map(|_| self.nodes.truncate(nodes))
    }

    /// Operands joined by the operators whose level it `admits`.
    fn operation(&mut self, admits: &dyn Fn(Level) -> bool) -> Option<NodeId> {
        let start = self.at;
        let mut left = self.nested(Parser::operand)?;
        while let Some(level) = words::level(self.peek(0)).filter(|&level| admits(level)) {
            self.at += 1;
            let (mut kind, mut children) = (Kind::Binary(level), vec![left]);
            if level == Level::Conditional {
                children.push(self.nested(Parser::expression)?);
                self.expect(":")?;
                kind = Kind::Conditional;
            }
            let groups_right = matches!(level, Level::Assignment | Level::Conditional);
            let is_tighter = |next| next > level || (groups_right && next == level);
            children.push(self.nested(|parser| parser.operation(&is_tighter))?);
            left = self.node(kind, start, children);
        }
        Some(left)
    }

    fn operand(&mut self) -> Option<NodeId> {
        let start = self.at;
        let kind = match self.peek(0) {
            "+" | "-" | "!" | "~" | "*" | "&" | "++" | "--" => {
                self.at += 1;
                Kind::Prefix
            }
            "(" if self.is_type(1) => {
                self.skip_brackets()?;
                Kind::Cast
            }
            _ => return self.primary().and_then(|primary| self.suffixes(start, primary)),
        };
        let operand = self.nested(Parser::operand)?;
        Some(self.node(kind, start, vec![operand]))
    }

    fn primary(&mut self) -> Option<NodeId> {
        let (start, token) = (self.at, self.peek(0));
        let (kind, children) = if self.takes("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            (Kind::Group, vec![inner])
        } else if self.takes("{") {
            (Kind::List, self.list("}")?)
        } else if self.takes("sizeof") || self.takes("vec_step") {
            self.skip_brackets()?;
            (Kind::Constant, Vec::new())
        } else if self.is_name(0) {
            self.take_use();
            (Kind::Name, Vec::new())
        } else if lexer::is_number(token) || token.starts_with(['"', '\'']) {
            self.at += 1;
            while token.starts_with('"') && self.peek(0).starts_with('"') {
                self.at += 1;
            }
            (Kind::Constant, Vec::new())
        } else {
            return None;
        };
        Some(self.node(kind, start, children))
    }

    fn suffixes(&mut self, start: usize, mut operand: NodeId) -> Option<NodeId> {
        loop {
            let mut children = vec![operand];
            let kind = if self.takes("(") {
                children.extend(self.list(")")?);
                Kind::Call
            } else if self.takes("[") {
                children.push(self.expression()?);
                self.expect("]")?;
                Kind::Subscript
            } else if self.takes(".") || self.takes("->") {
                self.is_name(0).then(|| self.at += 1)?;
                Kind::Member
            } else if self.takes("++") || self.takes("--") {
                Kind::Postfix
            } else {
                return Some(operand);
            };
            operand = self.node(kind, start, children);
        }
    }

    /// Values between commas, up to and with `end`.
    fn list(&mut self, end: &str) -> Option<Vec<NodeId>> {
        let mut values = Vec::new();
        while !self.takes(end) {
            if (self.peek(0), self.peek(2)) == (".", "=") {
                self.at += 3;
            }
            values.push(self.value()?);
            if self.peek(0) != end {
                self.expect(",")?;
            }
        }
        Some(values)
    }
}
