//! Evaluates a reduction, together with the pending ones that read the same data.

use std::sync::Arc;

use quadriga_fusion::{Combine, Ending, Layout, PerAxis, Reducer, Value};
use smallvec::SmallVec;

use super::expression::{Edge, Expression, Fold, Input, Kind, Recipe};
use super::lower::{Lowered, Lowering, Plan};
use super::node::Node;
use super::weight::{HEAVIEST, Survey};
use crate::Result;
use crate::array::launch::{Job, Placed};
use crate::array::store::Store;
use crate::array::view::{View, count};

/// How many of the latest reductions are considered for sharing a pass.
const REMEMBERED: usize = 32;
const MOST_RESULTS: usize = 8;

#[derive(Clone)]
struct Reduction {
    node: Arc<Node>,
    expression: Arc<Expression>,
    fold: Fold,
    axes: u64,
}

impl Node {
    /// Offers this new reduction to the passes of others.
    pub fn offer_to_siblings(self: &Arc<Self>) {
        let turn = self.context.turn();
        let mut reductions = turn.reductions.borrow_mut();
        if reductions.len() == REMEMBERED {
            reductions.pop_front();
        }
        reductions.push_back(Arc::downgrade(self));
    }
}

impl Fold {
    fn reducers(self) -> SmallVec<[Reducer; 3]> {
        match self {
            Fold::Combine(combine) => [Reducer::Combine(combine)][..].into(),
            Fold::ArgMin => [Reducer::ArgMin][..].into(),
            Fold::ArgMax => [Reducer::ArgMax][..].into(),
            Fold::Compensated => [Reducer::CompensatedSum][..].into(),
            Fold::Norm => [Reducer::Combine(Combine::Sum); 3].into(),
        }
    }

    /// How many outputs it has.
    fn width(self) -> usize {
        self.reducers().iter().map(|reducer| reducer.width()).sum()
    }

    /// What makes the result from the outputs. Without it, the result is the last output.
    fn finish(self) -> Option<Recipe> {
        match self {
            Fold::Combine(_) | Fold::ArgMin | Fold::ArgMax => None,
            Fold::Compensated => {
                Some(|builder, _, parts| builder.compensated_total(parts[0], parts[1]))
            }
            Fold::Norm => {
                Some(|builder, _, sums| builder.norm_from_sums([sums[0], sums[1], sums[2]]))
            }
        }
    }
}

impl Reduction {
    fn of(node: &Arc<Node>, expression: &Arc<Expression>) -> Option<Reduction> {
        let Kind::Reduce(fold, axes) = expression.kind else { return None };
        Some(Reduction { node: node.clone(), expression: expression.clone(), fold, axes })
    }

    fn input_shape(&self) -> &[usize] {
        self.expression.edges().next().expect("a reduction has an input").shape()
    }

    /// The input's points with the reduced axes last.
    fn order(&self) -> View {
        let mut axes: PerAxis<usize> = (0..self.input_shape().len()).collect();
        axes.sort_by_key(|axis| self.axes >> axis & 1);
        View::whole(self.input_shape()).permuted(axes)
    }

    /// Itself, and those that can share its pass and save a load by that.
    fn with_siblings(self) -> Vec<Reduction> {
        let recent = self.node.context.turn().reductions.borrow().clone();
        let pending = recent.iter().filter_map(|node| {
            let node = node
                .upgrade()
                .filter(|node| node.is_pending() && !Arc::ptr_eq(node, &self.node))?;
            Reduction::of(&node, &node.expression()?)
        });
        let alike: Vec<_> = pending
            .filter(|other| other.axes == self.axes && other.input_shape() == self.input_shape())
            .collect();
        let (mut results, mut group) = (self.fold.width(), vec![self]);
        if alike.is_empty() {
            return group;
        }
        let mut all = Survey::of(&group[0].expression);
        for other in alike {
            let its = Survey::of(&other.expression);
            let shares = its.edges.iter().any(|edge| all.edges.iter().any(|known| known.is(edge)));
            let fits =
                all.weight + its.weight <= HEAVIEST && results + other.fold.width() <= MOST_RESULTS;
            // It must not wait for a reduction, which could be one of these.
            if shares && fits && !its.needs_other_passes {
                all.add(&other.expression);
                results += other.fold.width();
                group.push(other);
            }
        }
        group
    }

    fn lower(
        &self,
        lowering: &mut Lowering<'_>,
        order: &View,
        results: &mut Vec<Value>,
    ) -> Lowered<()> {
        let mut inputs = SmallVec::<[Value; 2]>::new();
        for input in &self.expression.inputs {
            inputs.push(lowering.input(input, &order.layout)?.expect("the axes are only permuted"));
        }
        let builder = &mut lowering.builder;
        match (self.fold, &inputs[..]) {
            (Fold::Compensated, &[a, b]) => results.extend(builder.exact_product(a, b)),
            (Fold::Compensated, _) => {
                results
                    .extend([inputs[0], builder.constant(Combine::Sum.of_nothing(self.node.ty))]);
            }
            (Fold::Norm, _) => results.extend(builder.scaled_squares(inputs[0])),
            (Fold::Combine(_), _) => results.push(inputs[0]),
            (Fold::ArgMin | Fold::ArgMax, _) => {
                let mut index = Layout::row_major(&order.shape);
                index.strides[..self.node.shape.len()].fill(0);
                results.extend([inputs[0], lowering.position(&index)]);
            }
        }
        Ok(())
    }
}

fn job(group: &[Reduction], plan: Plan<'_>, order: &View) -> Result<Job> {
    let mut job = plan.job(|lowering| {
        let mut results = Vec::new();
        group.iter().try_for_each(|reduction| reduction.lower(lowering, order, &mut results))?;
        let reducers = group.iter().flat_map(|reduction| reduction.fold.reducers()).collect();
        Ok((results, Ending::Reduce { axes: group[0].axes.count_ones() as usize, reducers }))
    })?;
    let (node, formula) = (&group[0].node, &job.formula);
    let output = |&result: &Value| Placed {
        store: Store::fresh(&node.context, formula.ty(result), count(&node.shape), node.rows()),
        layout: View::whole(&node.shape).layout,
    };
    job.outputs = formula.results().iter().map(output).collect();
    Ok(job)
}

/// The job of the reduction `node` alone, with nothing evaluated for it.
pub fn shown(node: &Arc<Node>, expression: &Arc<Expression>) -> Result<Job> {
    let reduction = Reduction::of(node, expression).expect("it is a reduction");
    let order = reduction.order();
    job(&[reduction], Plan::new(node, &order.shape, node.origin).only_shown(), &order)
}

/// Submits the pass of the reduction `node`, which is not empty.
pub fn submit(node: &Arc<Node>, expression: &Arc<Expression>) -> Result<()> {
    let reduction = Reduction::of(node, expression).expect("it is a reduction");
    let order = reduction.order();
    // What it must wait for goes first, so that others that wait for the same can join it.
    for Edge { node, .. } in Survey::of(expression).edges {
        if node.expression().is_some_and(|below| !below.fuses()) {
            node.evaluate()?;
        }
    }
    let group = reduction.with_siblings();
    let submit = |group: &[Reduction]| {
        let job = job(group, Plan::new(node, &order.shape, node.origin), &order)?;
        let mut stores = job.outputs.iter().map(|output| output.store.clone()).collect::<Vec<_>>();
        job.run(&node.context)?;
        for Reduction { node, fold, .. } in group {
            settle(node, *fold, stores.drain(..fold.width()));
        }
        Ok(())
    };
    // A sibling's fault, such as a type that no worker has, is not this one's.
    submit(&group).or_else(|error| if group.len() > 1 { submit(&group[..1]) } else { Err(error) })
}

fn settle(node: &Arc<Node>, fold: Fold, mut outputs: impl DoubleEndedIterator<Item = Arc<Store>>) {
    // Planning may have stored it already, as another's sibling.
    if !node.expression().is_some_and(|expression| matches!(expression.kind, Kind::Reduce(..))) {
        return;
    }
    let Some(finish) = fold.finish() else {
        return node.settle(outputs.next_back().expect("it has an output"));
    };
    let stored = |store| Node::stored(&node.context, store, node.shape.clone(), node.origin);
    let inputs = outputs.map(|store| Input::Array(Edge::whole(stored(store))));
    node.define(Expression::new(Kind::Recipe(finish, 8), inputs));
}
