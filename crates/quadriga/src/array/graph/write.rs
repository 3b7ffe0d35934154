//! Writes to arrays, so that every expression keeps the value that it had when it was written.

use std::sync::Arc;

use quadriga_runtime::erased::Watcher;
use rustc_hash::FxHashSet;

use super::evaluate::job_after;
use super::expression::{Edge, Expression, Input, Kind};
use super::fourier::{self, Follows};
use super::gemm::Gemm;
use super::node::{Content, Node, Origin};
use super::weight::Survey;
use crate::Result;
use crate::array::launch::{Job, Placed};
use crate::array::store::Store;
use crate::array::view::View;

impl Watcher for Node {
    fn before_write(self: Arc<Self>) {
        self.submit_readers();
    }
}

impl Node {
    /// Evaluates every pending array of the user's that depends on this node.
    pub fn submit_readers(&self) {
        if !self.readers().is_empty() {
            let _turn = self.context.turn();
            self.submit_readers_except(|_| false);
        }
    }

    /// Says whether any was spared. What lies between is left to fuse into them.
    fn submit_readers_except(&self, mut is_spared: impl FnMut(&Arc<Node>) -> bool) -> bool {
        let (mut reached, mut seen) = (self.readers(), FxHashSet::default());
        let (mut next, mut has_spared) = (0, false);
        while let Some(reader) = reached.get(next).cloned() {
            next += 1;
            if !seen.insert(Arc::as_ptr(&reader)) {
                continue;
            }
            let is_held = reader.is_held();
            if is_held && !is_spared(&reader) {
                // A failure stays in the reader, which is not the writer's concern.
                drop(reader.evaluate());
            } else {
                has_spared |= is_held;
                reached.extend(reader.readers());
            }
        }
        has_spared
    }
}

/// Writes `source`, which has its shape, to `target`. The caller has the turn.
pub fn assign(target: &Edge, source: &Input, origin: Origin) -> Result<()> {
    let (node, view, covers) = (&target.node, target.view(), target.covers_node());
    let store = match node.content_despite_failure() {
        Some(Content::Stored(store)) if covers => Some(store),
        _ => node.check().map(|()| node.store())?,
    };
    if view.len() == 0 {
        return Ok(());
    }
    let is_exchangeable = covers && !store.as_ref().is_some_and(|store| store.is_shared());

    // In `x.assign(x.exp().sin())` the array `x.exp()` lives to the end of the statement. Such a
    // reader is not evaluated by itself: it keeps the old store, and the target gets a new one.
    let mut parts = None;
    let has_spared = node.submit_readers_except(|reader| {
        let survey = || Survey::of(&Expression::new(Kind::Copy, [source.clone()]));
        let is_reader = |edge: &Edge| Arc::ptr_eq(&edge.node, reader);
        is_exchangeable && parts.get_or_insert_with(survey).edges.iter().any(is_reader)
    });
    let old = has_spared.then(|| node.evaluate()).transpose()?;
    let store = match store {
        _ if has_spared => None,
        None if !covers => Some(node.evaluate()?),
        store => store,
    };

    let diverted =
        deliver(node, source, store.as_ref().map(|store| (store, &*view)), &view.shape, origin)?;
    if let Some(old) = old {
        node.pass_readers_to(&Node::stored(&node.context, old, node.shape.clone(), node.origin));
    }
    match (diverted, store) {
        (Some(result), Some(store)) if !is_exchangeable => {
            let placed = Placed { store: store.clone(), layout: view.layout.clone() };
            Job::copy(result, &view.shape, origin).storing(placed).run(&node.context)?;
            node.settle(store);
        }
        (Some(store), _) | (None, Some(store)) => node.settle(store),
        (None, None) => unreachable!("without a target the result is diverted"),
    }
    Ok(())
}

/// Computes `source` into `target`. If there is none, or `source` reads it at other indices, the
/// result goes to a new store instead, which is returned.
pub fn deliver(
    beside: &Node,
    source: &Input,
    target: Option<(&Arc<Store>, &View)>,
    shape: &[usize],
    origin: Origin,
) -> Result<Option<Arc<Store>>> {
    if let Some(gemm) = Gemm::of_input(source, origin) {
        return gemm.submit_or_divert(target);
    }
    let (job, transform) = job_after(Follows::Any, beside, source, shape, origin)?;
    let placed =
        target.map(|(store, view)| Placed { store: store.clone(), layout: view.layout.clone() });
    if let Some(transform) = transform {
        return fourier::job(&transform, job)?.submit_or_divert(&beside.context, placed);
    }
    if let Some(placed) = placed.filter(|placed| job.can_store_in(placed)) {
        return job.storing(placed).run(&beside.context).map(|()| None);
    }
    let store = Store::for_shape(&beside.context, beside.ty, shape);
    job.storing(Placed::whole(store.clone(), shape)).run(&beside.context)?;
    Ok(Some(store))
}
