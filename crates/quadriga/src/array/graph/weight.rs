//! Weighs pending graphs, in about the cost of one addition, and keeps them light.

use std::sync::Arc;

use quadriga_fusion::{Binary, Unary};

use super::expression::{Edge, Expression, Input, Kind};

/// So a kernel has at most 18 arrays or 40 scalars, which any device takes as arguments.
pub const HEAVIEST: u32 = 128;
/// An array, a scalar and a plain operation are computed again rather than stored.
pub const TRIVIAL: u32 = LOAD + SCALAR + 1;
const LOAD: u32 = 6;
const SCALAR: u32 = 2;
const FUNCTION: u32 = 4;

/// What it weighs without its arrays.
fn own(expression: &Expression) -> u32 {
    let scalars = expression.inputs.iter().filter(|input| matches!(input, Input::Scalar(_)));
    let operation = match expression.kind {
        Kind::Unary(Unary::Function(_) | Unary::Angle) => FUNCTION,
        Kind::Binary(Binary::Pow | Binary::Atan2 | Binary::Hypot) => FUNCTION,
        Kind::Recipe(_, weight) => weight,
        Kind::Position | Kind::Reduce(..) | Kind::Product | Kind::Fourier(_) => FUNCTION,
        Kind::Copy | Kind::Unary(_) | Kind::Binary(_) | Kind::Gather => 1,
    };
    // A node that reads no array may yet be stored, and then loaded.
    let least = if expression.edges().next().is_none() { LOAD } else { 0 };
    least.max(operation + SCALAR * scalars.count() as u32)
}

/// Each view of a pending node may come to be loaded by itself.
fn of_edge(edge: &Edge) -> u32 {
    if edge.view.is_some() || !edge.node.is_pending() { LOAD } else { 0 }
}

/// An upper bound that takes no walk: it counts shared nodes once for each path to them.
pub fn estimate(expression: &Expression) -> u32 {
    let is_new = |&(at, edge): &(usize, &Edge)| !expression.edges().take(at).any(|e| e.is(edge));
    let distinct = expression.edges().enumerate().filter(is_new);
    own(expression) + distinct.map(|(_, edge)| of_edge(edge) + edge.node.weight()).sum::<u32>()
}

/// The pending graph under some expressions.
#[derive(Default)]
pub struct Survey {
    /// Each distinct edge.
    pub edges: Vec<Edge>,
    pub weight: u32,
    /// Whether a reduction, a product or a transform must come first.
    pub needs_other_passes: bool,
}

impl Survey {
    pub fn of(expression: &Expression) -> Survey {
        let mut survey = Survey::default();
        survey.add(expression);
        survey
    }

    pub fn add(&mut self, expression: &Expression) {
        self.weight += own(expression);
        for edge in expression.edges() {
            if self.edges.iter().any(|known| known.is(edge)) {
                continue;
            }
            let is_known = self.edges.iter().any(|known| Arc::ptr_eq(&known.node, &edge.node));
            self.edges.push(edge.clone());
            self.weight += of_edge(edge);
            if let Some(below) = edge.node.expression().filter(|_| !is_known) {
                self.needs_other_passes |= !below.fuses();
                self.add(&below);
            }
        }
    }
}

/// Evaluates the heaviest inputs until the graph is light enough, and gives its weight.
pub fn lighten(expression: &Expression) -> u32 {
    loop {
        let weight = Survey::of(expression).weight;
        let pending = expression.edges().map(|edge| &edge.node).filter(|node| node.is_pending());
        match pending.max_by_key(|node| node.weight()) {
            // A failure stays in the input, where whatever reads it will find it.
            Some(heaviest) if weight > HEAVIEST => drop(heaviest.evaluate()),
            _ => return weight,
        }
    }
}
