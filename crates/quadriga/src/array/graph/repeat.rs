//! Submits a transform of an array on a device as the task that it was the last time.
//!
//! Planning takes a tenth as long as a GPU takes over 256 MiB, and the device waits meanwhile. A loop
//! repeats a few transforms on arrays that differ only in their memory.

use std::collections::VecDeque;
use std::sync::Arc;

use quadriga_fusion::Type;

use super::expression::{Expression, Kind};
use super::fourier::{self, Fourier};
use super::node::Node;
use crate::Result;
use crate::array::launch::{FourierTask, Job};
use crate::array::store::Store;
use crate::array::view::{Lengths, View};

const KEPT_TASKS: usize = 8;

/// All that the task depends on.
#[derive(PartialEq)]
struct Key {
    fourier: Fourier,
    shape: Lengths,
    view: View,
    /// Of the result's store and the input's: the type, the size, and whether it has no gaps.
    stores: [(Type, (usize, usize), bool); 2],
}

/// Newest first.
#[derive(Default)]
pub struct Repeats(VecDeque<(Key, Arc<FourierTask>)>);

/// Submits the pending transform `node` into `output`, and says so, if it is one task for a device
/// that holds its input.
pub fn submit(node: &Node, expression: &Expression, output: &Arc<Store>) -> Result<bool> {
    let (Kind::Fourier(fourier), Some(edge)) = (expression.kind, expression.edges().next()) else {
        unreachable!("it is a transform of an array")
    };
    let is_resident =
        |store: &Arc<Store>| !store.handle.is_distributed() && store.lives_on_device();
    let Some(input) = edge.node.store().filter(is_resident) else { return Ok(false) };
    edge.node.check()?;
    let (stores, turn) = ([output, &input], node.context.turn());
    let key = Key {
        fourier,
        shape: node.shape.clone(),
        view: edge.view().into_owned(),
        stores: stores.map(|store| (store.ty, store.handle.size(), store.handle.is_packed())),
    };
    let find = |repeats: &Repeats| Some(repeats.0.iter().find(|known| known.0 == key)?.1.clone());
    let known = find(&turn.repeats.borrow());
    let task = match known {
        Some(task) if task.still_suits_devices(&node.context) => task,
        Some(_) => return Ok(false),
        None => {
            let job = fourier::job(node, Job::copy(output.clone(), &node.shape, node.origin))?;
            let Some(task) = job.into_device_task(&node.context, stores) else { return Ok(false) };
            let (task, repeats) = (Arc::new(task), &mut turn.repeats.borrow_mut().0);
            repeats.truncate(KEPT_TASKS - 1);
            repeats.push_front((key, task.clone()));
            task
        }
    };
    task.submit(&node.context, &stores, node.origin).map(|()| true)
}
