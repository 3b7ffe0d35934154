//! The grammar of declarations and functions.

use std::collections::HashMap;

use super::parser::Parser;
use super::{Kind, NodeId, Shape, words};

impl Parser<'_> {
    /// What stands at file scope or in a struct.
    pub(super) fn item(&mut self) -> Option<NodeId> {
        self.lone_token().or_else(|| self.declaration())
    }

    /// A directive or a lone semicolon.
    pub(super) fn lone_token(&mut self) -> Option<NodeId> {
        let kind = match self.peek(0) {
            ";" => Kind::Empty,
            token if token.starts_with('#') => Kind::Directive,
            _ => return None,
        };
        self.at += 1;
        Some(self.node(kind, self.at - 1, Vec::new()))
    }

    /// Whether a type starts so far ahead. Of two names in a row, the first is taken for one.
    pub(super) fn is_type(&self, ahead: usize) -> bool {
        let word = self.peek(ahead);
        (words::is_keyword(word) && !words::is_control(word))
            || self.is_typedef(word)
            || (self.is_name(ahead) && self.is_name(ahead + 1))
    }

    pub(super) fn declaration(&mut self) -> Option<NodeId> {
        let start = self.at;
        let (mut children, is_typedef) = self.specifiers()?;
        while !self.takes(";") {
            let is_item = self.scopes.len() == 1;
            let (declarator, parameters) = self.declarator(is_typedef)?;
            children.push(declarator);
            if is_item && self.peek(0) == "{" {
                self.scopes.push(parameters);
                children.push(self.block()?);
                self.scopes.pop();
                return Some(self.node(Kind::Function, start, children));
            }
            if self.peek(0) != ";" {
                self.expect(",")?;
            }
        }
        Some(self.node(Kind::Declaration, start, children))
    }

    pub(super) fn skip_attributes(&mut self) -> Option<()> {
        while self.takes("__attribute__") {
            self.skip_brackets()?;
        }
        Some(())
    }

    /// The records among the specifiers, and whether `typedef` is one of them.
    fn specifiers(&mut self) -> Option<(Vec<NodeId>, bool)> {
        let (mut records, mut is_typedef, mut has_type) = (Vec::new(), false, false);
        loop {
            self.skip_attributes()?;
            let word = self.peek(0);
            if words::is_qualifier(word) {
                is_typedef |= word == "typedef";
                self.at += 1;
                continue;
            } else if words::is_tag(word) {
                records.extend(self.tagged_type()?);
            } else if words::is_type(word) || (!has_type && self.is_name(0)) {
                self.take_use();
            } else {
                return has_type.then_some((records, is_typedef));
            }
            has_type = true;
        }
    }

    /// A struct, union or enum, with its record if it has one.
    fn tagged_type(&mut self) -> Option<Option<NodeId>> {
        let is_enum = self.peek(0) == "enum";
        self.at += 1;
        self.skip_attributes()?;
        if self.is_name(0) {
            self.take_tag();
        }
        let (start, mut fields) = (self.at, Vec::new());
        if !self.takes("{") {
            return Some(None);
        }
        if is_enum {
            while self.is_name(0) {
                self.take_declaration(false);
                if self.takes("=") {
                    self.skip_constant()?;
                }
                self.takes(",");
            }
        } else {
            self.scopes.push(HashMap::new());
            while !matches!(self.peek(0), "}" | "") {
                fields.push(self.or_opaque(Parser::item));
            }
            self.scopes.pop();
        }
        self.expect("}")?;
        Some(Some(self.node(Kind::Record, start, fields)))
    }
}

impl<'a> Parser<'a> {
    /// A declarator, with the scope of its parameters.
    fn declarator(&mut self, is_typedef: bool) -> Option<(NodeId, HashMap<&'a str, usize>)> {
        let (start, mut shape) = (self.at, Shape::Plain);
        let mut parentheses = 0;
        loop {
            self.skip_attributes()?;
            match self.peek(0) {
                "*" => shape = Shape::Pointer,
                "(" if self.peek(1) == "*" => parentheses += 1,
                word if words::is_qualifier(word) => {}
                _ => break,
            }
            self.at += 1;
        }
        let name = self.is_name(0).then_some(self.at);
        if name.is_some() {
            self.take_declaration(is_typedef);
        }
        (0..parentheses).try_for_each(|_| self.expect(")"))?;

        let (mut children, mut scope) = (Vec::new(), HashMap::new());
        if self.takes("(") {
            self.scopes.push(scope);
            children = self.nested(Parser::parameters)?;
            (scope, shape) = (self.scopes.pop()?, Shape::Function);
        }
        while let start = self.at
            && self.takes("[")
        {
            let size = if self.peek(0) == "]" { Vec::new() } else { vec![self.expression()?] };
            self.expect("]")?;
            children.push(self.node(Kind::Extent, start, size));
            if shape == Shape::Plain {
                shape = Shape::Array;
            }
        }
        self.skip_attributes()?;
        if let start = self.at
            && self.takes("=")
        {
            let value = self.value()?;
            children.push(self.node(Kind::Initializer, start, vec![value]));
        }
        Some((self.node(Kind::Declarator { name, shape }, start, children), scope))
    }

    /// Up to and with the closing parenthesis.
    fn parameters(&mut self) -> Option<Vec<NodeId>> {
        let mut parameters = Vec::new();
        if (self.peek(0), self.peek(1)) == ("void", ")") {
            self.at += 1;
        }
        while !self.takes(")") {
            if !parameters.is_empty() {
                self.expect(",")?;
            }
            let start = self.at;
            let (mut children, _) = self.specifiers()?;
            let (declarator, _) = self.declarator(false)?;
            if let Kind::Declarator { shape: shape @ Shape::Array, .. } =
                &mut self.nodes[declarator].kind
            {
                *shape = Shape::Pointer;
            }
            children.push(declarator);
            parameters.push(self.node(Kind::Parameter, start, children));
        }
        Some(parameters)
    }
}
