//! `--plot`: the residual against the iterations, as an SVG file.

use std::error::Error;
use std::path::{Path, PathBuf};

use plotters::prelude::*;
use quadriga::solve::Report;
use quadriga_core::files::Replacement;

use super::summary::name;
use crate::answer::Complaint;

const SIZE: (u32, u32) = (800, 500);
const FONT: &str = "sans-serif";
/// Told apart under the common kinds of colour blindness.
const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167)];
const GREY: RGBColor = RGBColor(110, 110, 110);
/// The residual's axis ends at these powers of ten, where zero and overflow are drawn.
const POWERS: (f64, f64) = (-20.0, 20.0);
const LONGEST_TITLE: usize = 70;

/// A place for the plot, checked before the work.
pub struct Plot {
    path: PathBuf,
    file: Replacement,
}

/// A name, and points of an iteration and a residual's power of ten.
type Curve = (String, Vec<(usize, f64)>);

impl Plot {
    pub fn create(path: &Path) -> Result<Plot, Complaint> {
        if !path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("svg")) {
            return Err(trouble(path, "the name of a plot must end in .svg"));
        }
        let file = Replacement::check(path).map_err(|error| trouble(path, error))?;
        Ok(Plot { path: path.into(), file })
    }

    pub fn draw(self, title: &str, report: &Report, tolerance: f64) -> Result<(), Complaint> {
        let picture = render(&printable(title), &curves(report), tolerance);
        let picture = picture.map_err(|error| trouble(&self.path, error))?;
        self.file.write(picture.as_bytes()).map_err(|error| trouble(&self.path, error))
    }
}

fn trouble(path: &Path, cause: impl std::fmt::Display) -> Complaint {
    Complaint::trouble(format!("--plot {}: {cause}", path.display()))
}

/// The end of a long name, less the characters that XML forbids. The plotter escapes the rest.
fn printable(title: &str) -> String {
    let is_allowed = |c: &char| !c.is_control() && !matches!(c, '\u{fffe}' | '\u{ffff}');
    let skipped = title.chars().count().saturating_sub(LONGEST_TITLE);
    let dots = (skipped > 0).then_some('…');
    dots.into_iter().chain(title.chars().skip(skipped).filter(is_allowed)).collect()
}

fn power(residual: f64) -> f64 {
    if residual.is_nan() { POWERS.1 } else { residual.log10().clamp(POWERS.0, POWERS.1) }
}

/// One for each attempt that iterated, end to end. A direct method's answer is one more step.
fn curves(report: &Report) -> Vec<Curve> {
    let (mut curves, mut last) = (Vec::new(), (0, 0.0));
    for attempt in report.attempts.iter().filter(|attempt| !attempt.history.is_empty()) {
        let points: Vec<_> = (last.0..).zip(attempt.history.iter().copied().map(power)).collect();
        last = points[points.len() - 1];
        curves.push((name(attempt), points));
    }
    if let (None, Some(residual)) = (report.iterations, report.residual) {
        curves.push((report.method.to_string(), vec![last, (last.0 + 1, power(residual))]));
    }
    curves
}

fn render(title: &str, curves: &[Curve], tolerance: f64) -> Result<String, Box<dyn Error>> {
    let points = || curves.iter().flat_map(|(_, points)| points.iter().copied());
    let (goal, end) = (power(tolerance), points().map(|point| point.0).fold(1, usize::max));
    let low = points().map(|point| point.1).fold(goal, f64::min).min(0.0).ceil() - 1.0;
    let high = points().map(|point| point.1).fold(goal, f64::max).max(0.0).floor() + 1.0;

    let mut picture = String::new();
    let page = SVGBackend::with_string(&mut picture, SIZE).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption(title, (FONT, 22))
        .margin(20)
        .x_label_area_size(45)
        .y_label_area_size(65)
        .build_cartesian_2d(0..end, low..high)?;
    chart
        .configure_mesh()
        .max_light_lines(1)
        .light_line_style(TRANSPARENT)
        .bold_line_style(BLACK.mix(0.1))
        .label_style((FONT, 16))
        .x_desc("iteration")
        .y_desc("relative residual")
        .y_labels(((high - low) as usize + 1).min(12))
        .y_label_formatter(&|power| format!("1e{}", power.round() as i32))
        .draw()?;
    let limit = (format!("tolerance {tolerance:e}"), vec![(0, goal), (end, goal)]);
    let styles = COLOURS.iter().cycle().map(|colour| colour.stroke_width(2));
    for ((name, points), style) in curves.iter().zip(styles).chain([(&limit, GREY.into())]) {
        let key = move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style);
        chart.draw_series(LineSeries::new(points.iter().copied(), style))?.label(name).legend(key);
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperRight)
        .background_style(WHITE.mix(0.85))
        .label_font((FONT, 16))
        .draw()?;
    page.present()?;
    drop(chart);
    drop(page);
    Ok(picture)
}
