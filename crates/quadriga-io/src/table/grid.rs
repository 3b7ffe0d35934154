//! Finds the block of numbers in a table: below its headers, right of its labels, and inside any
//! empty rows and columns.

use std::ops::Range;
use std::path::Path;

use csv::ByteRecord;
use quadriga_core::{C64, Scalar};

use super::cell::{self, Marks};
use crate::{Error, Format, HostMatrix, memory};

pub(super) struct Grid {
    /// The columns that the widest header row fills.
    names: Range<usize>,
    /// The line of the last header row, if a number is among its words.
    doubtful_header: Option<u64>,
    block: Option<Block>,
    marks: Marks,
    /// The rows of numbers so far, and those to keep if not all.
    pub rows: usize,
    band: Option<Range<usize>>,
    is_complex: bool,
    /// Row after row. `imaginary` ends with the last complex cell.
    real: Vec<f64>,
    imaginary: Vec<f64>,
    /// Whether every row so far could be one number with a decimal comma.
    could_be_one_column: bool,
    /// Whether a row's second cell starts with a zero, as only a fraction would.
    has_leading_zero: bool,
    /// Whether every cell of the second row has a decimal point.
    second_row_has_points: bool,
    /// The line of the last row of numbers, and the first empty line between two.
    last_line: Option<u64>,
    gap: Option<u64>,
}

/// What the first row of numbers settled.
struct Block {
    line: u64,
    columns: Range<usize>,
    labels: Labels,
    /// It is 0, 1, 2, ..., as pandas names columns.
    counts_up: bool,
}

/// What stands left of the numbers.
#[derive(Clone, Copy, PartialEq)]
enum Labels {
    None,
    Names,
    /// Anything, under an empty corner of the header.
    Any,
}

impl Grid {
    pub fn new(separator: u8, is_declared: bool, band: Option<Range<usize>>) -> Self {
        Grid {
            rows: 0,
            band,
            is_complex: false,
            names: 0..0,
            doubtful_header: None,
            has_leading_zero: false,
            second_row_has_points: false,
            last_line: None,
            gap: None,
            block: None,
            marks: Marks::new(separator),
            real: Vec::new(),
            imaginary: Vec::new(),
            could_be_one_column: separator == b',' && !is_declared,
        }
    }

    pub fn add(&mut self, record: &ByteRecord, line: u64) -> Result<(), Error> {
        let cells: Vec<&[u8]> = record.iter().map(trimmed).collect();
        let Some(start) = cells.iter().position(|cell| !cell.is_empty()) else { return Ok(()) };
        let filled = start..cells.iter().rposition(|cell| !cell.is_empty()).unwrap_or(start) + 1;
        self.add_cells(&cells, filled, line).map_err(|error| error.or_on_line(line))
    }

    fn add_cells(&mut self, cells: &[&[u8]], filled: Range<usize>, line: u64) -> Result<(), Error> {
        match &self.block {
            None if cells[0].starts_with(b"# ") => return Ok(()),
            None if cell::names_entries(&cells[filled.clone()]) => {
                return Err(Error::unsupported(
                    "the header names rows, columns and values, but a table is read as a dense \
                     matrix; save a list of entries as Matrix Market, or remove the header",
                ));
            }
            None if cells.iter().all(|cell| cell::is_name(cell)) => {
                let mut words = cells[filled.start].split(u8::is_ascii_whitespace);
                self.doubtful_header =
                    words.any(|word| cell::number(word).is_some()).then_some(line);
                if filled.len() > self.names.len() {
                    self.names = filled;
                }
                return Ok(());
            }
            None => self.block = Some(self.first_row(cells, filled.clone(), line)?),
            // The row before was a header of pandas, and this one starts with its index.
            Some(Block { columns, counts_up: true, labels: Labels::None, .. })
                if self.rows == 1 && filled.start + 1 == columns.start =>
            {
                let columns = columns.clone();
                self.block = Some(Block { line, columns, labels: Labels::Any, counts_up: false });
                self.real.clear();
                self.rows = 0;
            }
            Some(_) => {}
        }

        let block = self.block.as_ref().expect("a row of numbers has come");
        let (columns, left) = (block.columns.clone(), filled.start);
        if left + usize::from(block.labels != Labels::None) < columns.start {
            let cause = format!(
                "the cell in column {} is empty; if this row is a header of numbers, remove it and \
                 the column of labels, and if not, write 0 where a zero is meant",
                left + 1
            );
            return Err(Error::malformed(cause).on_line(block.line));
        }
        if block.labels == Labels::Names && left < columns.start && !cell::is_name(cells[left]) {
            return Err(Error::malformed(format!(
                "column {} holds a number here, and a name on line {}; give every row a name, or \
                 none",
                left + 1,
                block.line
            )));
        }
        if filled.end != columns.end {
            return Err(Error::malformed(format!(
                "this row ends in column {}, and that on line {} in column {}; fill every cell, \
                 and if commas are decimal commas, add the first line sep=;",
                filled.end, block.line, columns.end
            )));
        }
        self.could_be_one_column &=
            self.names.len() < 2 && matches!(cells, [a, b] if cell::could_be_halves(a, b));
        self.has_leading_zero |= matches!(cells, [_, [b'0', b'0'..=b'9', ..]]);
        if self.rows == 1 {
            self.second_row_has_points =
                cells[columns.clone()].iter().all(|cell| cell.contains(&b'.'));
        }
        let expected = self.last_line.replace(line).map(|last| last + 1);
        self.gap = self.gap.or(expected.filter(|&expected| expected < line));
        memory::grow(&mut self.real, columns.len())?;
        columns.into_iter().try_for_each(|column| self.push(cells[column], column, line))?;
        self.rows += 1;
        Ok(())
    }

    fn first_row(&self, cells: &[&[u8]], filled: Range<usize>, line: u64) -> Result<Block, Error> {
        let (names, after_first) = (&self.names, filled.start + 1..filled.end);
        let labels = match names.len() {
            0 => Labels::None,
            _ if *names == after_first => Labels::Any,
            _ if *names == filled && cell::is_name(cells[filled.start]) => Labels::Names,
            // One cell is a title.
            count if count == 1 || *names == filled => Labels::None,
            _ => {
                return Err(Error::malformed(format!(
                    "the header names columns {} to {}, and this row fills {} to {}; name every \
                     column, or remove the header",
                    names.start + 1,
                    names.end,
                    filled.start + 1,
                    filled.end
                )));
            }
        };
        let columns = if labels == Labels::None { filled } else { after_first };
        let is_at =
            |(at, cell): (usize, &&[u8])| *cell == itoa::Buffer::new().format(at).as_bytes();
        let counts_up = names.is_empty() && cells[columns.clone()].iter().enumerate().all(is_at);
        Ok(Block { line, columns, labels, counts_up })
    }

    fn push(&mut self, cell: &[u8], column: usize, line: u64) -> Result<(), Error> {
        let number = cell::number(cell).filter(|number| number.value.is_finite());
        let number = number.ok_or_else(|| cell::complaint(cell, column))?;
        self.marks.note(cell, line)?;
        self.is_complex |= number.is_complex;
        if self.band.as_ref().is_some_and(|band| !band.contains(&self.rows)) {
            return Ok(());
        }
        if number.is_complex {
            let missing = self.real.len() + 1 - self.imaginary.len();
            memory::grow(&mut self.imaginary, missing)?;
            self.imaginary.resize(self.real.len(), 0.0);
            self.imaginary.push(number.value.im);
        }
        self.real.push(number.value.re);
        Ok(())
    }

    pub fn finish(self, path: &Path) -> Result<HostMatrix, Error> {
        let Some(block) = &self.block else {
            return Err(Error::malformed("the table has no row of numbers"));
        };
        self.marks.check()?;
        let (rows, cols) = (self.real.len() / block.columns.len(), block.columns.len());
        self.weigh_doubts(block, path)?;
        let values = match self.is_complex {
            false => self.by_columns::<f64>(rows, cols)?.into(),
            true => self.by_columns::<C64>(rows, cols)?.into(),
        };
        let matrix = HostMatrix::new(rows, cols, values);
        let band = self.band.map(|band| (band.start, self.rows));
        Ok(HostMatrix { band, is_vector: cols == 1, format: Some(Format::Csv), ..matrix })
    }

    /// Refuses a table that more likely means something else, and warns of one that might.
    fn weigh_doubts(&self, block: &Block, path: &Path) -> Result<(), Error> {
        let (rows, cols) = (self.rows, block.columns.len());
        let doubt = |line: u64, is_likely: bool, cause: &str| {
            let error = Error::malformed(cause).on_line(line);
            if is_likely {
                return Err(error);
            }
            // Of several ranks, only the first says it.
            if self.band.as_ref().is_none_or(|band| band.start == 0) {
                tracing::warn!("{}", error.in_file(path));
            }
            Ok(())
        };
        if block.counts_up && cols > 1 && rows > 1 && rows != cols {
            let cause = "the row 0, 1, ... may be the header that pandas adds; if so, save with \
                         header=False, and if it is numbers, write 0.0 to say so";
            doubt(block.line, self.second_row_has_points, cause)?;
        }
        let is_one_column = self.has_leading_zero || self.names.len() == 1;
        if self.could_be_one_column && (rows > 2 || is_one_column) {
            let cause = "these two columns may be one with decimal commas; if so, add the first \
                         line sep=; and if not, add sep=, to say so";
            doubt(block.line, is_one_column, cause)?;
        }
        if let Some(line) = self.doubtful_header.filter(|_| cols == 1) {
            doubt(line, false, "this is skipped as a header, though it holds a number")?;
        }
        if let Some(line) = self.gap.filter(|_| cols == 1) {
            doubt(line, false, "this empty cell is skipped; write 0 where a zero is meant")?;
        }
        Ok(())
    }

    /// Works on a few rows at a time, so that the writes down columns fill whole cache lines.
    fn by_columns<T: Scalar>(&self, rows: usize, cols: usize) -> Result<Vec<T>, Error> {
        const HEIGHT: usize = 16;
        let mut values = memory::dense(rows, cols)?;
        for top in (0..rows).step_by(HEIGHT) {
            for col in 0..cols {
                for row in top..rows.min(top + HEIGHT) {
                    let at = row * cols + col;
                    let im = self.imaginary.get(at).copied().unwrap_or(0.0);
                    values[row + col * rows] = T::from_c64(C64::new(self.real[at], im));
                }
            }
        }
        Ok(values)
    }
}

/// Without spaces, and without the quotes that the reader leaves when a space comes before them.
fn trimmed(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner.trim_ascii(),
        cell => cell,
    }
}
