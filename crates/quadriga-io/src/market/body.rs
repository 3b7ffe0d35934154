//! The entries of a file, parsed on all cores.
//!
//! Threads take turns to read the next block of lines, so the stream is read in order, as a pipe
//! needs. Each finds its block's entries, then waits for the block before to do the same. That
//! tells it the numbers of its first line and entry, and so where its values go. Parsing, which is
//! most of the work, is then independent. The error reported is that of the earliest block, which
//! is the one that a single thread would meet.

use std::ops::Range;

use parking_lot::{Condvar, Mutex};

use super::header::Header;
use super::lines::{Block, Fault, Lines};
use crate::{Error, threads};

/// Fewer entries than this do not repay a thread.
const FEWEST_ENTRIES: u128 = 1 << 15;

/// Where consecutive entries go.
pub(super) trait Target: Send + Sized {
    /// Takes off the room for the first `count`.
    fn front(&mut self, count: usize) -> Self;
    /// Parses the next.
    fn parse(&mut self, header: &Header, text: &[u8]) -> Result<(), Error>;
}

/// The line of each entry, kept as the first entry and line of each unbroken run.
#[derive(Default)]
pub(super) struct Numbering {
    runs: Vec<(usize, u64)>,
}

impl Numbering {
    pub fn line_of(&self, entry: usize) -> u64 {
        let (first, line) = self.runs[self.runs.partition_point(|run| run.0 <= entry) - 1];
        line + (entry - first) as u64
    }
}

/// Parses every entry, and checks that there are as many as the header says, which `target` has
/// room for. It reads to the end of the stream, which is where gzip keeps its checksum.
pub(super) fn read(header: &Header, lines: Lines, target: impl Target) -> Result<Numbering, Error> {
    let numbering = Numbering::default();
    let tally = Tally { blocks: 0, lines: lines.count(), entries: 0, numbering, target };
    let job = Job {
        header,
        source: Mutex::new((Some(lines), 0)),
        tally: Mutex::new(tally),
        counted: Condvar::new(),
        failures: Mutex::default(),
    };
    threads::together(header.entries.div_ceil(FEWEST_ENTRIES) as usize, &|| job.work());

    let first_failure = job.failures.into_inner().into_iter().min_by_key(|failure| failure.0);
    if let Some((_, error)) = first_failure {
        return Err(error);
    }
    let Tally { lines, entries, numbering, .. } = job.tally.into_inner();
    if (entries as u128) < header.entries {
        let promise = header.promise();
        let cause = format!("too few entries: {promise}, but the file ends after {entries}");
        return Err(Error::malformed(cause).on_line(lines));
    }
    Ok(numbering)
}

struct Job<'a, T> {
    header: &'a Header,
    /// The lines, unless a block has failed, and how many blocks have been read.
    source: Mutex<(Option<Lines>, usize)>,
    tally: Mutex<Tally<T>>,
    counted: Condvar,
    /// Errors, each after its block's number.
    failures: Mutex<Vec<(usize, Error)>>,
}

/// What the blocks counted so far hold, and the room for the rest.
struct Tally<T> {
    blocks: usize,
    lines: u64,
    entries: usize,
    numbering: Numbering,
    target: T,
}

/// A line that is neither blank nor a comment.
struct Entry {
    text: Range<u32>,
    /// Counted from 1 in its block.
    line: u32,
}

impl<T: Target> Job<'_, T> {
    fn work(&self) {
        let (mut block, mut entries) = (Block::default(), Vec::new());
        while let Some((number, fault)) = self.read_block(&mut block) {
            if let Err(error) = self.parse_block(number, block.text(), fault, &mut entries) {
                self.source.lock().0 = None;
                self.failures.lock().push((number, error));
            }
        }
    }

    /// The block's number, and what stopped the reading after its last line.
    fn read_block(&self, block: &mut Block) -> Option<(usize, Option<Fault>)> {
        let (lines, count) = &mut *self.source.lock();
        let goes_on = lines.as_mut()?.next_block(block);
        if !matches!(goes_on, Ok(true)) {
            *lines = None;
        }
        *count += 1;
        Some((*count - 1, goes_on.err()))
    }

    fn parse_block(
        &self,
        number: usize,
        text: &[u8],
        fault: Option<Fault>,
        entries: &mut Vec<Entry>,
    ) -> Result<(), Error> {
        let lines = find_entries(text, entries);
        let breaks: Vec<usize> = (0..entries.len())
            .filter(|&at| at == 0 || entries[at].line != entries[at - 1].line + 1)
            .collect();

        let mut tally = self.tally.lock();
        self.counted.wait_while(&mut tally, |tally| tally.blocks < number);
        let (lines_before, entries_before) = (tally.lines, tally.entries);
        let line_of = |entry: &Entry| lines_before + u64::from(entry.line);
        let room = self.header.entries as usize - entries_before;
        let (promised, extra) = entries.split_at(entries.len().min(room));
        let mut target = tally.target.front(promised.len());
        let runs = breaks.iter().map(|&at| (entries_before + at, line_of(&entries[at])));
        tally.numbering.runs.extend(runs);
        tally.blocks += 1;
        tally.lines += u64::from(lines);
        tally.entries += promised.len();
        drop(tally);
        self.counted.notify_all();

        for entry in promised {
            let text = &text[entry.text.start as usize..entry.text.end as usize];
            target.parse(self.header, text).map_err(|error| error.on_line(line_of(entry)))?;
        }
        if let Some(entry) = extra.first() {
            let promise = self.header.promise();
            let cause = format!("too many entries: {promise}, and this line holds one more");
            return Err(Error::malformed(cause).on_line(line_of(entry)));
        }
        fault.map_or(Ok(()), |fault| Err(fault.after(lines_before + u64::from(lines))))
    }
}

/// Lists a block's entries, and gives its number of lines.
fn find_entries(text: &[u8], entries: &mut Vec<Entry>) -> u32 {
    entries.clear();
    let (mut start, mut line) = (0, 0);
    while start < text.len() {
        let rest = &text[start..];
        let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        line += 1;
        if rest[..length].trim_ascii_start().first().is_some_and(|&first| first != b'%') {
            entries.push(Entry { text: start as u32..(start + length) as u32, line });
        }
        start += length + if rest[length..].starts_with(b"\r\n") { 2 } else { 1 };
    }
    line
}
