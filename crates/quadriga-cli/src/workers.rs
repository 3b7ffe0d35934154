//! What each worker did.

use quadriga::{Statistics, WorkerKind, WorkerStatistics};
use serde_json::{Value, json};

use crate::figures::{counted, table, time};

/// Adds `workers`, `bytes_moved`, `ranks` and what they sent to a command's object.
pub fn add_to(object: &mut Value, statistics: &Statistics) {
    let describe = |worker: &WorkerStatistics| {
        json!({
            "name": worker.name,
            "kind": worker.kind.to_string(),
            "tasks": worker.tasks,
            "busy_seconds": worker.busy.as_secs_f64(),
            "flops": worker.flops,
            "evictions": worker.evictions,
        })
    };
    object["workers"] = statistics.workers.iter().map(describe).collect();
    object["bytes_moved"] = statistics.bytes_moved.into();
    object["ranks"] = crate::ranks::count().into();
    object["messages_received"] = statistics.messages_received.into();
    object["bytes_received"] = statistics.bytes_received.into();
}

/// A line for all the cores and one for each device, with its share of the arithmetic.
pub fn shares(statistics: &Statistics) -> String {
    const BAR: usize = 10;
    let all_flops: f64 = statistics.workers.iter().map(|worker| worker.flops).sum();
    let row = |group: &[WorkerStatistics]| {
        let share = group.iter().map(|worker| worker.flops).sum::<f64>() / all_flops.max(1.0);
        let busy: f64 = group.iter().map(|worker| worker.busy.as_secs_f64()).sum();
        let filled = (share * BAR as f64).round() as usize;
        let each = if group.len() > 1 { " each" } else { "" };
        let work = format!(
            "{}, busy {}{each}",
            counted(group.iter().map(|worker| worker.tasks).sum(), "task"),
            time(busy / group.len() as f64)
        );
        let bar = format!("{}{}", "█".repeat(filled), "░".repeat(BAR - filled));
        vec![name(group), bar, format!("{:.0}%", share * 100.0), work]
    };
    table("<<><", &groups(statistics).map(row).collect::<Vec<_>>())
}

/// Such as `16 cores and NVIDIA H100`.
pub fn names(statistics: &Statistics) -> String {
    groups(statistics).map(name).collect::<Vec<_>>().join(" and ")
}

fn groups(statistics: &Statistics) -> impl Iterator<Item = &[WorkerStatistics]> {
    statistics.workers.chunk_by(|a, b| a.kind == WorkerKind::Core && b.kind == WorkerKind::Core)
}

fn name(group: &[WorkerStatistics]) -> String {
    match group[0].kind {
        WorkerKind::Core => {
            // Devices come between one rank's cores and the next's, which then need its name.
            let [first, last] = [0, group.len() - 1].map(|at| group[at].name.split_once(": "));
            let rank = first.zip(last).filter(|(first, last)| first.0 == last.0);
            let rank = rank.map(|((rank, _), _)| format!("{rank}: ")).unwrap_or_default();
            rank + &counted(group.len() as u64, "core")
        }
        _ => group[0].name.clone(),
    }
}
