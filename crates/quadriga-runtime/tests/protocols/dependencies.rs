//! Every task starts and finishes once, never before its predecessors, and sees what they wrote and
//! whether they failed. In each graph the wiring races with the tasks wired before.

use crate::graph::Mishap::{Fails, Faults, IsGivenBack};
use crate::graph::Turn::{Deferred, Followed, Placed, RetiredEarly, Skipped};
use crate::graph::Worker::{self, Core, Device};
use crate::graph::{Plan, check};
use crate::links::Dependence::{Explicit, Order, Values};

const GPU: Worker = Device(0);
const OTHER_GPU: Worker = Device(1);
/// The bound on preemptions for graphs of three tasks. Those of two have none.
const FEW: Option<usize> = Some(3);

#[test]
fn a_task_waits_for_a_predecessor_on_a_core() {
    check(None, &[Plan::on(Core), Plan::on(GPU).after(&[(0, Values)])], &[Placed]);
}

#[test]
fn a_task_follows_into_a_queue_but_never_finishes_first() {
    let plans = [Plan::on(GPU), Plan::on(GPU).after(&[(0, Values)])];
    check(None, &plans, &[Placed, Followed, RetiredEarly]);
}

#[test]
fn a_task_deferred_as_its_predecessor_finishes_is_placed_once() {
    check(None, &[Plan::on(GPU), Plan::on(Core).after(&[(0, Values)])], &[Placed, Deferred]);
}

#[test]
fn a_task_that_a_device_gives_back_is_placed_again() {
    let plans = [Plan::on(GPU), Plan::on(GPU).after(&[(0, Values)]).that(IsGivenBack)];
    check(None, &plans, &[Placed, Followed]);
}

#[test]
fn an_explicit_edge_waits_for_the_finish() {
    check(None, &[Plan::on(GPU), Plan::on(GPU).after(&[(0, Explicit)])], &[Placed]);
}

#[test]
fn an_operand_does_not_weaken_an_explicit_edge() {
    check(None, &[Plan::on(GPU), Plan::on(GPU).after(&[(0, Explicit), (0, Order)])], &[Placed]);
}

#[test]
fn two_predecessors_on_cores_release_a_task_once() {
    let join = Plan::on(Core).after(&[(0, Values), (1, Order)]);
    check(FEW, &[Plan::on(Core), Plan::on(Core), join], &[Placed]);
}

#[test]
fn a_task_follows_one_predecessor_only_when_the_other_is_finished() {
    let join = Plan::on(GPU).after(&[(0, Values), (1, Values)]);
    check(FEW, &[Plan::on(Core), Plan::on(GPU), join], &[Placed, Followed, RetiredEarly]);
}

#[test]
fn a_task_does_not_follow_while_predecessors_are_on_two_devices() {
    let join = Plan::on(GPU).after(&[(0, Values), (1, Values)]);
    let turns = [Placed, Followed, Deferred, RetiredEarly];
    check(FEW, &[Plan::on(GPU), Plan::on(OTHER_GPU), join], &turns);
}

#[test]
fn an_explicit_edge_holds_back_a_task_that_could_follow() {
    let join = Plan::on(GPU).after(&[(0, Explicit), (1, Values)]);
    check(FEW, &[Plan::on(GPU), Plan::on(GPU), join], &[Placed, Followed, RetiredEarly]);
}

#[test]
fn a_failure_skips_those_who_read_or_were_told_to_wait() {
    for edges in [&[(0, Values)], &[(0, Explicit)]] {
        check(None, &[Plan::on(Core).that(Fails), Plan::on(Core).after(edges)], &[Skipped]);
    }
}

#[test]
fn a_failure_spares_those_who_only_overwrite() {
    check(None, &[Plan::on(Core).that(Fails), Plan::on(Core).after(&[(0, Order)])], &[Placed]);
}

#[test]
fn nothing_follows_a_task_that_failed_as_it_was_issued() {
    let plans = [Plan::on(GPU).that(Fails), Plan::on(GPU).after(&[(0, Values)])];
    check(None, &plans, &[Deferred, Skipped]);
}

#[test]
fn a_second_edge_to_one_task_still_carries_its_poison() {
    let reader = Plan::on(Core).after(&[(0, Order), (0, Values), (0, Values)]);
    check(None, &[Plan::on(GPU).that(Faults), reader], &[Deferred, Skipped]);
}

#[test]
fn the_earlier_of_two_failures_is_inherited() {
    let (failing, join) = (Plan::on(Core).that(Fails), &[(1, Values), (0, Values)]);
    check(FEW, &[failing, failing, Plan::on(Core).after(join)], &[Skipped]);
}

#[test]
fn a_late_fault_poisons_the_chain_that_followed() {
    let (second, third) = (&[(0, Values)], &[(1, Values)]);
    let plans =
        [Plan::on(GPU).that(Faults), Plan::on(GPU).after(second), Plan::on(GPU).after(third)];
    check(FEW, &plans, &[Followed, Deferred, RetiredEarly, Skipped]);
}
