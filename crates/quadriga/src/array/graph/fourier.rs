//! Gathers a Fourier transform and the elementwise work around it into one job.
//!
//! A pass that reads a pending transform point by point becomes its last step, and the formula of
//! its input becomes its first. If that formula in turn reads the opposite transform, it becomes
//! the middle of a job that goes there and back.

use std::sync::Arc;

use quadriga_fft::{Direction, Form, Precision};
use quadriga_fusion::{Layout, PerAxis, Type};

use super::evaluate::{job_after, job_for};
use super::expression::{Expression, Kind};
use super::node::Node;
use crate::Result;
use crate::array::launch::{FourierJob, Job};
use crate::array::store::Store;
use crate::array::view::{Lengths, View, count};

/// A transform, apart from the shape of its result.
#[derive(Clone, Copy, PartialEq)]
pub struct Fourier {
    pub form: Form,
    pub direction: Direction,
    /// A bit for each that is transformed.
    pub axes: u32,
    /// One of those, and its length on the real side. It is the last unless it is halved.
    pub last: (usize, usize),
    pub scale: f64,
}

impl Fourier {
    fn has(&self, axis: usize) -> bool {
        self.axes >> axis & 1 == 1
    }
}

/// The transforms that a pass may be a part of.
#[derive(Clone, Copy)]
pub enum Follows<'a> {
    Nothing,
    Any,
    /// The one that this node's transform undoes.
    OppositeOf(Fourier, &'a Node),
}

/// A transform whose values a pass is handed.
pub struct Source {
    pub node: Arc<Node>,
    /// Which of them each point of the pass gets.
    pub layout: Layout,
    /// What the pass must multiply them by.
    pub scale: f64,
}

impl Follows<'_> {
    /// `node`, if a pass over `shape` that reads it at `layout` can be a part of its transform.
    pub fn source(
        self,
        node: &Arc<Node>,
        fourier: Fourier,
        shape: &[usize],
        layout: &Layout,
    ) -> Option<Source> {
        let scale = match self {
            Follows::Nothing => return None,
            Follows::Any => 1.0,
            Follows::OppositeOf(back, result) => {
                let forms = (fourier.form, back.form);
                let is_opposite = fourier.direction == back.direction.opposite()
                    && matches!(
                        forms,
                        (Form::Complex, Form::Complex) | (Form::RealToComplex, Form::ComplexToReal)
                    )
                    && node.ty.part() == result.ty.part()
                    && fourier.axes == back.axes
                    && fourier.last == back.last
                    && signal_shape(node, fourier) == signal_shape(result, back);
                (is_opposite && *node.shape == *shape).then_some(fourier.scale)?
            }
        };
        let is_start = |(axis, (&len, &all)): (usize, (&usize, &usize))| {
            len == all || (len < all && fourier.has(axis))
        };
        let takes_first_points = shape.len() == node.shape.len()
            && shape.iter().zip(&node.shape).enumerate().all(is_start)
            && View::new(shape.into(), Layout::row_major(&node.shape)).layout == *layout;
        takes_first_points.then(|| Source { node: node.clone(), layout: layout.clone(), scale })
    }
}

/// Whether the user holds more than so many points of `transform`, or of a formula of it. A pass
/// that kept only those would throw away what the next one needs.
pub fn is_wanted_beyond(transform: &Arc<Node>, points: usize) -> bool {
    let (mut reached, mut next) = (vec![transform.clone()], 0);
    while let Some(node) = reached.get(next).cloned() {
        next += 1;
        if count(&node.shape) <= points {
            continue;
        }
        if node.is_held() {
            return true;
        }
        for reader in node.readers() {
            if !reached.iter().any(|known| Arc::ptr_eq(known, &reader)) {
                reached.push(reader);
            }
        }
    }
    false
}

/// The lengths that `node` is transformed at.
fn signal_shape(node: &Node, fourier: Fourier) -> Lengths {
    let mut shape = node.shape.clone();
    shape[fourier.last.0] = fourier.last.1;
    shape
}

fn parts_of(node: &Node) -> (Fourier, Arc<Expression>) {
    let expression = node.expression().expect("the transform is pending");
    let Kind::Fourier(fourier) = expression.kind else { unreachable!("it is a transform") };
    (fourier, expression)
}

/// The job of the pending transform `node`, whose values are the first load of `store`.
pub fn job(node: &Node, store: Job) -> Result<FourierJob> {
    let input_shape = |expression: &Expression| -> Lengths {
        expression.edges().next().expect("a transform has an input").shape().into()
    };
    let (fourier, expression) = parts_of(node);
    let (follows, input) = (Follows::OppositeOf(fourier, node), &expression.inputs[0]);
    let (first, load, middle) =
        match job_after(follows, node, input, &input_shape(&expression), node.origin)? {
            (load, None) => (fourier, load, None),
            (middle, Some(there)) => {
                let (first, expression) = parts_of(&there);
                let (input, shape) = (&expression.inputs[0], input_shape(&expression));
                (first, job_for(&there, input, &shape, there.origin)?, Some(middle))
            }
        };
    let last = fourier.last.0;
    let others = (0..node.shape.len()).filter(|&axis| fourier.has(axis) && axis != last);
    Ok(FourierJob {
        precision: if node.ty.part() == Type::F32 { Precision::Single } else { Precision::Double },
        form: first.form,
        direction: first.direction,
        shape: signal_shape(node, fourier),
        axes: others.chain([last]).collect::<PerAxis<_>>(),
        load,
        middle,
        scale: fourier.scale,
        store,
        twiddles: None,
    })
}

/// Submits the pending transform `node` into the host's memory, as the store that `lend` makes for
/// a length of columns. The caller has the turn.
pub fn transform_on_host(
    node: &Node,
    lend: impl FnOnce(usize) -> Result<Arc<Store>>,
) -> Result<()> {
    let store = Job::copy(node.fresh_store(), &node.shape, node.origin);
    job(node, store)?.fill_on_host(&node.context, lend)
}
