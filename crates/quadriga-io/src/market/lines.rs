//! Splits a stream into lines, in a buffer of fixed size.

use std::io::{self, Read};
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

impl Lines {
    pub fn new(stream: Stream) -> Self {
        Lines { stream, buffer: vec![0; CAPACITY], unread: 0..0, after_cr: false, count: 0 }
    }

    /// How many lines have been read.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The next line that is not blank, and its number.
    pub fn next_text(&mut self) -> Result<Option<(&[u8], u64)>, Error> {
        self.next_starting(|_| true)
    }

    /// The next line that is neither blank nor a comment, and its number.
    #[inline]
    pub fn next_data(&mut self) -> Result<Option<(&[u8], u64)>, Error> {
        self.next_starting(|first| first != b'%')
    }

    #[inline]
    fn next_starting(&mut self, wanted: fn(u8) -> bool) -> Result<Option<(&[u8], u64)>, Error> {
        while let Some(line) = self.next_line()? {
            if self.buffer[line.clone()].trim_ascii_start().first().copied().is_some_and(wanted) {
                return Ok(Some((&self.buffer[line], self.count)));
            }
        }
        Ok(None)
    }

    #[inline]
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
            } else if !self.refill()? {
                let last = std::mem::take(&mut self.unread);
                self.count += u64::from(!last.is_empty());
                return Ok(Some(last).filter(|last| !last.is_empty()));
            }
        }
    }

    /// Reads more after the unfinished line. False at the end of the stream.
    #[cold]
    fn refill(&mut self) -> Result<bool, Error> {
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        if self.unread.end == CAPACITY {
            let limit = Bytes(CAPACITY as u64);
            let cause = format!("the line is longer than {limit}; put one entry on each line");
            return Err(Error::malformed(cause).on_line(self.count + 1));
        }
        loop {
            match self.stream.read(&mut self.buffer[self.unread.end..]) {
                Ok(count) => {
                    self.unread.end += count;
                    return Ok(count > 0);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(Error::reading(error)),
            }
        }
    }
}
