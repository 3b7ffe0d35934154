//! Runs a script step by step on plain arrays, and says what each step may see.
//!
//! Values have one right answer. So has failure, except among tasks that commute: one that runs
//! after a failed neighbour is skipped, whichever was submitted first. Such tasks are under
//! suspicion, and all that depends on them may give either the right value or that failure.

use std::collections::BTreeMap;
use std::mem;
use std::ops::{BitOr, BitOrAssign};

use super::script::{Action, Area, Fresh, Mode, Script, Step, Task};
use crate::workers::mixed;

/// Whether something fails.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fate {
    /// As bits, the dooms that its error may name. With none, it succeeds.
    pub causes: u64,
    pub must_fail: bool,
}

impl BitOr for Fate {
    type Output = Fate;

    fn bitor(self, other: Fate) -> Fate {
        Fate { causes: self.causes | other.causes, must_fail: self.must_fail | other.must_fail }
    }
}

impl BitOrAssign for Fate {
    fn bitor_assign(&mut self, other: Fate) {
        *self = *self | other;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    /// `None` if it was discarded, or computed from what was.
    pub value: Option<u32>,
    pub fate: Fate,
    /// The group of tasks that commute on it now, and its fate before them.
    commuting: Option<(usize, Fate)>,
}

/// What one step sees.
#[derive(Clone, Default)]
pub struct Expected {
    pub fate: Fate,
    /// Of the area that it reads or borrows, column after column.
    pub entries: Vec<Entry>,
}

#[derive(Default)]
struct Oracle {
    /// Column after column.
    matrices: BTreeMap<usize, Vec<Vec<Entry>>>,
    expected: Vec<Expected>,
    /// For each step, the dooms that may reach it from tasks that it commutes with.
    suspicions: Vec<u64>,
    groups: Vec<Vec<usize>>,
    since_wait_for_all: Fate,
    since_scope_began: Fate,
}

/// By the steps' ids.
pub fn foresee(script: &Script) -> Vec<Expected> {
    let mut suspicions = vec![0; script.len];
    // A suspicion can fall on an earlier task, so the script is run until none is new.
    loop {
        let expected = vec![Expected::default(); script.len];
        let mut oracle = Oracle { expected, suspicions: suspicions.clone(), ..Oracle::default() };
        oracle.run(&script.steps);
        for group in &oracle.groups {
            let causes = group.iter().fold(0, |all, &id| all | oracle.expected[id].fate.causes);
            group.iter().for_each(|&id| suspicions[id] |= causes);
        }
        if suspicions == oracle.suspicions {
            return oracle.expected;
        }
    }
}

fn fate_of(entries: &[Entry]) -> Fate {
    entries.iter().fold(Fate::default(), |all, entry| all | entry.fate)
}

/// Values in columns of so many rows.
type Plain = (Vec<Option<u32>>, usize);

fn mix_in((target, rows): &mut Plain, (source, source_rows): &Plain, keep: u32, salt: u32) {
    for (index, value) in target.iter_mut().enumerate() {
        let (row, col) =
            (index % *rows % source_rows, index / *rows % (source.len() / source_rows));
        let old = if keep == 0 { Some(0) } else { *value };
        *value = old.zip(source[row + col * source_rows]).map(|(a, b)| mixed(a, keep, salt, b));
    }
}

impl Oracle {
    fn run(&mut self, steps: &[Step]) {
        for Step { id, action } in steps {
            self.expected[*id] = self.step(*id, action);
        }
    }

    fn step(&mut self, id: usize, action: &Action) -> Expected {
        let mut expected = Expected::default();
        match action {
            Action::Register(fresh) => self.register(fresh),
            Action::Drop(_) | Action::Tile(..) => {}
            Action::Submit(task) => expected.fate = self.task(id, task),
            Action::Prefetch(area, _) => {
                self.since_wait_for_all.causes |= fate_of(&self.entries(area)).causes;
            }
            Action::Discard(area) => self.update(area, |entry| *entry = Entry::default()),
            Action::Read(area) | Action::Audit(area) => expected = self.read(area),
            Action::Increment(area) => {
                expected = self.read(area);
                self.update(area, |entry| {
                    entry.value = entry.value.map(|value| value.wrapping_add(1));
                    entry.fate = expected.fate;
                });
            }
            Action::WaitForArea(area) => expected.fate = fate_of(&self.entries(area)),
            Action::WaitForStep(task) => expected.fate = self.expected[*task].fate,
            Action::WaitForAll => expected.fate = mem::take(&mut self.since_wait_for_all),
            Action::Scope { to_write, to_read, steps } => {
                self.register(to_write);
                self.register(to_read);
                self.since_scope_began = Fate::default();
                self.run(steps);
                expected = self.read(&to_write.whole);
                expected.fate |= self.since_scope_began;
            }
            Action::Threads(lists) => lists.iter().for_each(|steps| self.run(steps)),
        }
        expected
    }

    fn register(&mut self, Fresh { whole, stride, values }: &Fresh) {
        let entry = |&value| Entry { value: Some(value), ..Entry::default() };
        let columns = values.chunks(*stride).map(|column| column.iter().map(entry).collect());
        self.matrices.insert(whole.matrix, columns.collect());
    }

    fn entries(&self, area: &Area) -> Vec<Entry> {
        let columns = &self.matrices[&area.matrix];
        area.positions().map(|(row, col)| columns[col][row]).collect()
    }

    fn update(&mut self, area: &Area, mut change: impl FnMut(&mut Entry)) {
        let columns = self.matrices.get_mut(&area.matrix).unwrap();
        area.positions().for_each(|(row, col)| change(&mut columns[col][row]));
    }

    fn read(&mut self, area: &Area) -> Expected {
        self.update(area, |entry| entry.commuting = None);
        let entries = self.entries(area);
        Expected { fate: fate_of(&entries), entries }
    }

    fn plain(&self, area: &Area) -> Plain {
        (self.entries(area).iter().map(|entry| entry.value).collect(), area.rows.len())
    }

    /// Makes the task one of those that commute on each entry, and gives the fate of what it finds.
    fn commute(&mut self, id: usize, area: &Area) -> Fate {
        let (mut groups, mut found) = (mem::take(&mut self.groups), Fate::default());
        self.update(area, |entry| {
            let (group, before) = *entry.commuting.get_or_insert_with(|| {
                groups.push(vec![]);
                (groups.len() - 1, entry.fate)
            });
            groups[group].push(id);
            found |= before;
        });
        self.groups = groups;
        found
    }

    fn task(&mut self, id: usize, task: &Task) -> Fate {
        let own = task.doom.map_or(0, |doom| 1 << doom);
        let mut fate = Fate { causes: own | self.suspicions[id], must_fail: own != 0 };
        task.after.iter().for_each(|&earlier| fate |= self.expected[earlier].fate);
        task.sources.iter().for_each(|source| fate |= self.read(&source.area).fate);
        for (area, mode) in &task.targets {
            match mode {
                Mode::ReadWrite => fate |= self.read(area).fate,
                Mode::Commute => fate |= self.commute(id, area),
                Mode::Write | Mode::Reduce => {}
            }
        }
        self.since_wait_for_all |= fate;
        self.since_scope_began |= fate;

        let mut sources: Vec<Plain> =
            task.sources.iter().map(|one| self.plain(&one.area)).collect();
        if let Some(len) = task.scratch {
            let mut scratch = (vec![Some(0); len], len);
            mix_in(&mut scratch, &sources[0], 1, task.salt);
            sources.push(scratch);
        }
        for (area, mode) in &task.targets {
            self.write(area, *mode, &sources, task.salt, fate);
        }
        fate
    }

    fn write(&mut self, area: &Area, mode: Mode, sources: &[Plain], salt: u32, mut fate: Fate) {
        if mode == Mode::Reduce {
            // A contribution does not fail with its target; only the merge does.
            fate |= self.read(area).fate;
            self.since_wait_for_all |= fate;
        }
        let mut target = self.plain(area);
        for (index, source) in sources.iter().enumerate() {
            mix_in(&mut target, source, if index == 0 { mode.keep() } else { 1 }, salt);
        }
        let mut values = target.0.into_iter();
        self.update(area, |entry| {
            let value = values.next().unwrap();
            *entry = match mode {
                Mode::Commute => Entry { value, fate: fate | entry.fate, ..*entry },
                _ => Entry { value, fate, commuting: None },
            };
        });
    }
}
