//! The grammar of statements.

use std::collections::HashMap;

use super::parser::Parser;
use super::{Kind, NodeId};

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Option<NodeId> {
        let (start, mut statements) = (self.at, Vec::new());
        self.expect("{")?;
        self.scopes.push(HashMap::new());
        while !matches!(self.peek(0), "}" | "") {
            statements.push(self.or_opaque(Parser::statement));
        }
        self.scopes.pop();
        self.expect("}")?;
        Some(self.node(Kind::Block, start, statements))
    }

    /// Labels and directives count as statements of their own.
    fn statement(&mut self) -> Option<NodeId> {
        let start = self.at;
        if self.peek(0) == "{" {
            return self.block();
        }
        self.skip_attributes()?;
        let (kind, children) = if self.takes("if") {
            let mut children = vec![self.condition()?, self.body()?];
            if self.takes("else") {
                children.push(self.body()?);
            }
            (Kind::If, children)
        } else if self.takes("for") {
            (Kind::For, self.for_parts()?)
        } else if self.takes("while") {
            (Kind::While, vec![self.condition()?, self.body()?])
        } else if self.takes("switch") {
            (Kind::Switch, vec![self.condition()?, self.body()?])
        } else if self.takes("do") {
            let body = self.body()?;
            self.expect("while")?;
            let condition = self.condition()?;
            self.expect(";")?;
            (Kind::Do, vec![body, condition])
        } else if self.takes("return") {
            let value = if self.peek(0) == ";" { Vec::new() } else { vec![self.expression()?] };
            self.expect(";")?;
            (Kind::Jump, value)
        } else if self.takes("break") || self.takes("continue") || self.takes("goto") {
            self.at += usize::from(self.is_name(0));
            self.expect(";")?;
            (Kind::Jump, Vec::new())
        } else if self.takes("case") {
            self.skip_constant()?;
            self.expect(":")?;
            (Kind::Label, Vec::new())
        } else if self.peek(1) == ":" {
            self.at += 2;
            (Kind::Label, Vec::new())
        } else {
            self.at = start;
            return self.simple_statement();
        };
        Some(self.node(kind, start, children))
    }

    fn simple_statement(&mut self) -> Option<NodeId> {
        if let Some(token) = self.lone_token() {
            return Some(token);
        }
        if self.is_type(0) || self.peek(0) == "__attribute__" {
            return self.declaration();
        }
        let (start, expression) = (self.at, self.expression()?);
        self.expect(";")?;
        Some(self.node(Kind::Evaluation, start, vec![expression]))
    }

    /// The statement that another one governs. A pragma before it becomes a part of it.
    fn body(&mut self) -> Option<NodeId> {
        let start = self.at;
        while self.peek(0).starts_with("#pragma") {
            self.at += 1;
        }
        if matches!(self.peek(0), "}" | "") {
            return None;
        }
        let body = self.or_opaque(Parser::statement);
        self.nodes[body].span.start = start;
        Some(body)
    }

    fn condition(&mut self) -> Option<NodeId> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")").map(|()| condition)
    }

    fn for_parts(&mut self) -> Option<Vec<NodeId>> {
        self.expect("(")?;
        self.scopes.push(HashMap::new());
        let mut parts = vec![self.simple_statement()?];
        for end in [";", ")"] {
            parts.push(match self.peek(0) == end {
                true => self.node(Kind::Absent, self.at, Vec::new()),
                false => self.expression()?,
            });
            self.expect(end)?;
        }
        parts.push(self.body()?);
        self.scopes.pop();
        Some(parts)
    }
}
