//! Fourier transforms: takes noise and mains hum out of a signal, and plots it.
//!
//! `filter [PLOT.svg]` writes the plot there, or else into the temporary folder. The transform, the
//! filter's formula and the inverse are one task, which crosses memory once.

use std::error::Error;
use std::f32::consts::TAU;
use std::path::PathBuf;

use plotters::prelude::*;
use quadriga::{Array, C32, Runtime, fft};

const SAMPLES: usize = 4000;
/// In samples per second.
const RATE: f32 = 2000.0;
/// In hertz. It lies above the signal's tones, and below the hum.
const CUTOFF: f32 = 25.0;

/// A name, a colour and the points.
type Curve<'a> = (&'a str, RGBColor, &'a Array<f32>);

fn main() -> Result<(), Box<dyn Error>> {
    let runtime = &Runtime::new()?;
    let time = Array::arange(runtime, 0.0, SAMPLES as f32, 1.0) / RATE;
    let tone = |hertz: f32| (&time * (TAU * hertz)).sin();
    let clean = tone(3.0) + 0.5 * tone(11.0);
    let noisy = &clean + 0.8 * tone(50.0) + 0.5 * Array::<f32>::random_normal(runtime, SAMPLES, 1);

    // The gain of a Butterworth filter of order 8, with no delay.
    let hertz = fft::rfftfreq::<f32>(runtime, SAMPLES, 1.0 / f64::from(RATE));
    let gain = 1.0 / ((&hertz / CUTOFF).powi(16) + 1.0).sqrt();
    let filtered = fft::irfft(fft::rfft(&noisy) * gain.cast::<C32>());
    filtered.eval()?;

    let miss = |signal: &Array<f32>| ((signal - &clean).norm() / clean.norm()).item();
    let (before, after) = (miss(&noisy)?, miss(&filtered)?);
    println!("The relative error falls from {before:.2} to {after:.2}");
    assert!(after < before / 5.0);

    let default = || std::env::temp_dir().join("filter.svg");
    let path = std::env::args_os().nth(1).map_or_else(default, PathBuf::from);
    let page = SVGBackend::new(&path, (900, 640)).into_drawing_area();
    page.fill(&WHITE)?;
    let (top, bottom) = page.split_vertically(320);
    let (grey, blue) = (RGBColor(170, 170, 170), RGBColor(0, 90, 200));
    let signals =
        [("measured", grey, &noisy), ("true", BLACK, &clean), ("filtered", blue, &filtered)];
    plot(&top, ["seconds", "signal"], (&time, 1.0), -4.0..4.0, &signals)?;
    let [measured, kept] = [&noisy, &filtered]
        .map(|x| (20.0 * (fft::rfft(x).abs() * (2.0 / SAMPLES as f32)).log10()).maximum(-80.0));
    let spectra = [("measured", grey, &measured), ("filtered", blue, &kept)];
    plot(&bottom, ["hertz", "amplitude in dB"], (&hertz, 100.0), -80.0..10.0, &spectra)?;
    page.present().map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("The plot is in {}", path.display());
    Ok(())
}

/// Draws `curves` over `xs`, from 0 to `end`.
fn plot(
    area: &DrawingArea<SVGBackend<'_>, plotters::coord::Shift>,
    [across, up]: [&str; 2],
    (xs, end): (&Array<f32>, f32),
    heights: std::ops::Range<f32>,
    curves: &[Curve<'_>],
) -> Result<(), Box<dyn Error>> {
    let mut chart = (ChartBuilder::on(area).margin(15))
        .set_left_and_bottom_label_area_size(55)
        .build_cartesian_2d(0.0..end, heights)?;
    chart.configure_mesh().disable_mesh().x_desc(across).y_desc(up).draw()?;
    for &(name, colour, ys) in curves {
        let points = xs.to_vec()?.into_iter().zip(ys.to_vec()?).take_while(|&(x, _)| x <= end);
        (chart.draw_series(LineSeries::new(points, colour))?.label(name))
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], colour));
    }
    let mut legend = chart.configure_series_labels();
    Ok(legend.position(SeriesLabelPosition::UpperRight).background_style(WHITE).draw()?)
}
