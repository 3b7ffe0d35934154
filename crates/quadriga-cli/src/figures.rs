//! Numbers and tables as people read them.

use console::{Alignment, measure_text_width, pad_str, style};

/// With commas between the thousands.
pub fn count(number: impl TryInto<u64> + ToString + Copy) -> String {
    number.try_into().map_or_else(|_| number.to_string(), |n| indicatif::HumanCount(n).to_string())
}

/// `1 task`, `2 tasks`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub fn time(seconds: f64) -> String {
    match seconds {
        1e-12..0.000_099_5 => format!("{:.2} µs", seconds * 1e6),
        ..0.009_95 => format!("{:.1} ms", seconds * 1e3),
        ..0.999_5 => format!("{:.0} ms", seconds * 1e3),
        ..9.995 => format!("{seconds:.2} s"),
        _ => format!("{seconds:.1} s"),
    }
}

pub fn speed(gflops: f64) -> String {
    match gflops {
        ..9.995 => format!("{gflops:.2} GFLOP/s"),
        ..999.95 => format!("{gflops:.1} GFLOP/s"),
        _ => format!("{:.2} TFLOP/s", gflops / 1e3),
    }
}

/// Two digits and an exponent.
pub fn rough(number: f64) -> String {
    if number == 0.0 { "0".into() } else { format!("{number:.1e}") }
}

/// Lines of cells in columns. `alignments` has a `<` or a `>` for each column.
pub fn table(alignments: &str, rows: &[Vec<String>]) -> String {
    let width = |col: usize| {
        let cells = rows.iter().filter_map(|row| row.get(col));
        cells.map(|cell| measure_text_width(cell)).max().unwrap_or(0)
    };
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(alignments.chars()).enumerate().map(|(col, (cell, side))| {
            let side = if side == '>' { Alignment::Right } else { Alignment::Left };
            pad_str(cell, width(col), side, None)
        });
        format!("{}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// A title, and under it facts beside their labels. A fact may have several lines.
pub fn sheet(title: &str, facts: &[(&str, String)]) -> String {
    let rows = facts.iter().flat_map(|(label, fact)| {
        let labels = [*label].into_iter().chain(std::iter::repeat(""));
        let row = |(label, line): (&str, &str)| {
            vec![String::new(), style(label).cyan().to_string(), line.into()]
        };
        labels.zip(fact.lines()).map(row)
    });
    format!("{}\n{}", style(title).bold(), table("<<<", &rows.collect::<Vec<_>>()))
}

/// A table's first row.
pub fn headings(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| style(name).bold().to_string()).collect()
}
