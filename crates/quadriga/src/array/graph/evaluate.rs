//! Submits the work that gives a pending node its values.

use std::sync::Arc;

use quadriga_fusion::{Ending, Pass};

use super::expression::{Edge, Expression, Input, Kind};
use super::fourier::{self, Follows};
use super::gemm::Gemm;
use super::lower::Plan;
use super::node::{Content, Node, Origin};
use super::{reduce, repeat};
use crate::Result;
use crate::array::launch::{Job, Placed};
use crate::array::store::Store;
use crate::array::view::{View, count};

impl Node {
    /// Its store, once all the tasks that fill it are submitted. A failure to do so stays in the node.
    pub fn evaluate(self: &Arc<Self>) -> Result<Arc<Store>> {
        if let Content::Stored(store) = self.content()? {
            return Ok(store);
        }
        let _turn = self.context.turn();
        loop {
            match self.content()? {
                Content::Stored(store) => return Ok(store),
                Content::Pending(expression) => {
                    self.submit(&expression).inspect_err(|error| self.fail(error.clone()))?;
                }
            }
        }
    }

    /// Room for its values.
    pub fn fresh_store(&self) -> Arc<Store> {
        Store::fresh(&self.context, self.ty, count(&self.shape), self.rows())
    }

    /// Leaves the node stored, or as a simpler formula.
    fn submit(self: &Arc<Self>, expression: &Arc<Expression>) -> Result<()> {
        let len = count(&self.shape);
        let is_zeros = matches!((expression.kind, &expression.inputs[..]),
            (Kind::Copy, [Input::Scalar(value)]) if value.to_bits() == 0);
        if len == 0 || is_zeros {
            self.settle(Store::zeros(&self.context, self.ty, len, self.rows()));
            return Ok(());
        }
        if matches!(expression.kind, Kind::Reduce(..)) {
            return reduce::submit(self, expression);
        }
        let (store, whole) = (self.fresh_store(), View::whole(&self.shape));
        let is_transform = matches!(expression.kind, Kind::Fourier(_));
        if is_transform && repeat::submit(self, expression, &store)? {
            self.settle(store);
            return Ok(());
        }
        let store = match Gemm::of_node(self, expression) {
            Some(gemm) => gemm.submit_or_divert(Some((&store, &whole)))?.unwrap_or(store),
            // The first load stands for the transform's values, and its store is never read.
            None if is_transform => {
                let copy = Job::copy(store.clone(), &self.shape, self.origin);
                fourier::job(self, copy)?.fill(&self.context, store)?
            }
            None => {
                let plan = Plan::new(self, &self.shape, self.origin);
                match self.job(expression, plan, Follows::Any)? {
                    (job, Some(transform)) => {
                        fourier::job(&transform, job)?.fill(&self.context, store)?
                    }
                    (job, None) => {
                        let output = Placed { store: store.clone(), layout: whole.layout };
                        job.storing(output).run(&self.context).map(|()| store)?
                    }
                }
            }
        };
        self.settle(store);
        Ok(())
    }

    /// Its last pass, and the transform that this is the end of.
    fn job<'a>(
        self: &Arc<Self>,
        expression: &Expression,
        plan: Plan<'a>,
        follows: Follows<'a>,
    ) -> Result<(Job, Option<Arc<Node>>)> {
        let layout = View::whole(&self.shape).layout;
        plan.job_after(follows, |lowering| {
            Ok(([lowering.expression(self, expression, &layout)?], Ending::Store))
        })
    }
}

/// The job, without its output, that computes `source` over `shape`.
pub fn job_for(beside: &Node, source: &Input, shape: &[usize], origin: Origin) -> Result<Job> {
    job_after(Follows::Nothing, beside, source, shape, origin).map(|(job, _)| job)
}

/// Like [`job_for`], with the transform that it is the end of.
pub fn job_after(
    follows: Follows<'_>,
    beside: &Node,
    source: &Input,
    shape: &[usize],
    origin: Origin,
) -> Result<(Job, Option<Arc<Node>>)> {
    let layout = View::whole(shape).layout;
    let node = if let Input::Array(edge) = source { &edge.node } else { beside };
    Plan::new(node, shape, origin).job_after(follows, |lowering| {
        let value = lowering.input(source, &layout)?.expect("a view can follow its own axes");
        Ok(([value], Ending::Store))
    })
}

/// The last pass that evaluating `edge` would run, if it would end in one. Nothing is evaluated.
pub fn source(edge: &Edge) -> Result<Option<Pass>> {
    let (node, _turn) = (&edge.node, edge.node.context.turn());
    let Content::Pending(expression) = node.content()? else { return Ok(None) };
    if count(&node.shape) == 0 || Gemm::of_node(node, &expression).is_some() {
        return Ok(None);
    }
    let job = match expression.kind {
        Kind::Reduce(..) => reduce::shown(node, &expression)?,
        Kind::Fourier(_) => return Ok(None),
        _ => {
            let plan = Plan::new(node, &node.shape, node.origin).only_shown();
            let layout = View::whole(&node.shape).layout;
            let (job, _) = node.job(&expression, plan, Follows::Nothing)?;
            job.storing(Placed { store: node.fresh_store(), layout })
        }
    };
    Ok(Some(job.into_pass()))
}
