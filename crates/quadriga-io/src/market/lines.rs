//! Splits a stream into lines, or blocks of lines, in buffers of fixed size.

use std::io::{self, Read};
use std::mem;
use std::ops::Range;

use quadriga_core::Bytes;

use crate::Error;
use crate::input::Stream;

/// The buffer's size, and so the limit on a line.
const CAPACITY: usize = 1 << 20;

/// Lines that end in LF, CRLF, CR or the end of the stream.
pub(super) struct Lines {
    stream: Stream,
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// The last line ended in CR, so an LF that comes next belongs to it.
    after_cr: bool,
    count: u64,
}

/// Whole lines.
#[derive(Default)]
pub(super) struct Block {
    buffer: Vec<u8>,
    text: Range<usize>,
}

impl Block {
    pub fn text(&self) -> &[u8] {
        &self.buffer[self.text.clone()]
    }
}

/// Why there is no next line.
pub(super) enum Fault {
    TooLong,
    Stream(io::Error),
}

impl Fault {
    /// The error, if this many lines came before.
    pub fn after(self, lines: u64) -> Error {
        let limit = Bytes(CAPACITY as u64);
        match self {
            Fault::Stream(error) => Error::reading(error),
            Fault::TooLong => {
                let cause = format!("the line is longer than {limit}; put one entry on each line");
                Error::malformed(cause).on_line(lines + 1)
            }
        }
    }
}

impl Lines {
    pub fn new(stream: Stream) -> Self {
        Lines { stream, buffer: vec![0; CAPACITY], unread: 0..0, after_cr: false, count: 0 }
    }

    /// How many lines have been read one at a time.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The next line that is not blank, and its number.
    pub fn next_text(&mut self) -> Result<Option<(&[u8], u64)>, Error> {
        self.next_starting(|_| true)
    }

    /// The next line that is neither blank nor a comment, and its number.
    pub fn next_data(&mut self) -> Result<Option<(&[u8], u64)>, Error> {
        self.next_starting(|first| first != b'%')
    }

    /// Trades buffers with `block`, which gets the next lines even if a fault follows them. False
    /// if they are the last.
    pub fn next_block(&mut self, block: &mut Block) -> Result<bool, Fault> {
        let mut goes_on = self.refill();
        while matches!(goes_on, Ok(true)) && self.unread.len() < CAPACITY {
            goes_on = self.refill();
        }
        let text = &self.buffer[self.unread.clone()];
        let end = match goes_on {
            Ok(false) => text.len(),
            _ => memchr::memrchr2(b'\n', b'\r', text).map_or(0, |last| last + 1),
        };
        let start = usize::from(self.after_cr && text.starts_with(b"\n"));
        self.after_cr = text[..end].ends_with(b"\r");
        block.buffer.resize(CAPACITY, 0);
        block.buffer[..text.len() - end].copy_from_slice(&text[end..]);
        (block.text, self.unread) = (start..end, 0..text.len() - end);
        mem::swap(&mut self.buffer, &mut block.buffer);
        goes_on
    }

    fn next_starting(&mut self, wanted: fn(u8) -> bool) -> Result<Option<(&[u8], u64)>, Error> {
        while let Some(line) = self.next_line()? {
            if self.buffer[line.clone()].trim_ascii_start().first().copied().is_some_and(wanted) {
                return Ok(Some((&self.buffer[line], self.count)));
            }
        }
        Ok(None)
    }

    fn next_line(&mut self) -> Result<Option<Range<usize>>, Error> {
        loop {
            let Range { start, end } = self.unread;
            if let Some(length) = memchr::memchr2(b'\n', b'\r', &self.buffer[start..end]) {
                let is_cr = self.buffer[start + length] == b'\r';
                let completes_crlf = self.after_cr && length == 0 && !is_cr;
                self.after_cr = is_cr;
                self.unread.start += length + 1;
                if !completes_crlf {
                    self.count += 1;
                    return Ok(Some(start..start + length));
                }
            } else if !self.refill().map_err(|fault| fault.after(self.count))? {
                let last = mem::take(&mut self.unread);
                self.count += u64::from(!last.is_empty());
                return Ok(Some(last).filter(|last| !last.is_empty()));
            }
        }
    }

    /// Moves what is unread to the start, and reads more after it. False at the end of the stream.
    fn refill(&mut self) -> Result<bool, Fault> {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        if self.unread.end == CAPACITY {
            return Err(Fault::TooLong);
        }
        loop {
            match self.stream.read(&mut self.buffer[self.unread.end..]) {
                Ok(count) => {
                    self.unread.end += count;
                    return Ok(count > 0);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(Fault::Stream(error)),
            }
        }
    }
}
