//! A case while it is being shrunk.

use std::sync::Arc;

use quadriga_check::{Binding, Case, Number, Scalar};

use crate::passes::fingerprint;
use crate::syntax::{NodeId, Token, Tree, print};

/// A parsed kernel with its launch.
#[derive(Debug)]
pub struct Specimen {
    pub tree: Tree,
    /// It has no source and no `expect`. Its outputs are marked as such.
    pub case: Arc<Case>,
}

impl Specimen {
    pub fn new(tokens: Vec<Token>, case: &Case) -> Specimen {
        let mut case = Case { source: String::new(), origin: Default::default(), ..case.clone() };
        for argument in &mut case.arguments {
            if let Binding::Buffer(buffer) = &mut argument.binding {
                buffer.output |= buffer.expect.take().is_some();
            }
        }
        Specimen { tree: Tree::parse(tokens), case: Arc::new(case) }
    }

    /// The case that runs `source` on this launch.
    pub fn with_source(&self, source: String) -> Case {
        Case { source, ..Case::clone(&self.case) }
    }

    pub fn to_case(&self) -> Case {
        self.with_source(print(&self.tree).text)
    }

    /// Differs between specimens that would run differently.
    pub fn fingerprint(&self) -> u64 {
        let Case { options, global, local, offset, arguments, .. } = &*self.case;
        let arguments = arguments.iter().map(|argument| match &argument.binding {
            Binding::Buffer(it) => fingerprint((&it.bytes, it.offset, it.output, &it.compare)),
            other => fingerprint(format!("{other:?}")),
        });
        let texts: Vec<_> = self.tree.tokens.iter().map(|token| &token.text).collect();
        fingerprint((texts, options, global, local, offset, arguments.collect::<Vec<_>>()))
    }

    /// The declarators of the kernel's parameters, if they match the case's arguments.
    pub fn parameters(&self) -> Vec<NodeId> {
        let tree = &self.tree;
        let parameters = tree.function(&self.case.kernel).map(|kernel| tree.parameters(kernel));
        let matching = parameters.filter(|all| all.len() == self.case.arguments.len());
        matching.iter().flatten().filter_map(|&id| tree[id].children.last().copied()).collect()
    }

    /// Whether another argument points into this one's buffer.
    pub fn is_aliased(&self, index: usize) -> bool {
        let arguments = &self.case.arguments;
        arguments.iter().any(|other| {
            matches!(&other.binding, Binding::Same { buffer, .. } if *buffer == arguments[index].name)
        })
    }

    /// Whether what the kernel writes through an argument can be seen elsewhere.
    pub fn is_observed(&self, index: usize) -> bool {
        match &self.case.arguments[index].binding {
            Binding::Buffer(buffer) => buffer.output || self.is_aliased(index),
            Binding::Same { .. } => true,
            _ => false,
        }
    }

    /// A scalar or vector argument's value in OpenCL C, if it is finite.
    pub fn literal(&self, index: usize) -> Option<String> {
        let Binding::Value { element, bytes } = &self.case.arguments[index].binding else {
            return None;
        };
        element.scalar()?;
        let literal = |(scalar, bytes): (Scalar, &[u8])| {
            let suffix = match (scalar, scalar.read(bytes)) {
                (_, Number::Float(float)) if !float.is_finite() => return None,
                (Scalar::Float | Scalar::Half, _) => "f",
                (Scalar::Uint, _) => "u",
                (Scalar::Long, _) => "L",
                (Scalar::Ulong, _) => "UL",
                _ => "",
            };
            Some(scalar.show(bytes) + suffix)
        };
        match &element.scalars(bytes).map(literal).collect::<Option<Vec<_>>>()?[..] {
            [scalar] => Some(format!("({scalar})")),
            lanes => Some(format!("(({element})({}))", lanes.join(", "))),
        }
    }

    /// The global and local size along an axis.
    pub fn sizes(&self, axis: usize) -> Option<(usize, Option<usize>)> {
        Some((*self.case.global.get(axis)?, self.case.local.as_ref().map(|local| local[axis])))
    }
}
