use quadriga_core::{C32, Element, Scalar};
use quadriga_opencl::{Buffer, Context, DeviceVector, Stream, test_device};
use quadriga_sparse::sweep::opencl::{self, Schedule};
use quadriga_sparse::sweep::{self, Equations, Layout, Sweep};
use quadriga_sparse::{HostCsr, Triangle, problems};

use crate::samples::*;

fn prepare<T: Scalar>(a: &HostCsr<T>, triangle: Triangle, layout: Layout) -> Sweep<T> {
    Sweep::new(a, triangle, false, layout, &threads()).unwrap()
}

fn on_core<T: Scalar>(sweep: &Sweep<T>, b: &[T]) -> Vec<T> {
    let mut x = vec![T::from_f64(f64::NAN); b.len()];
    sweep::solve(sweep.rows(), b, &mut x);
    x
}

struct Uploaded(Buffer, usize);

impl Uploaded {
    fn view<E: Element>(&self) -> DeviceVector<'_, E> {
        self.0.vector(0, self.1, true).unwrap()
    }
}

fn upload<E: Element>(stream: &mut Stream, values: &[E]) -> Uploaded {
    Uploaded(stream.upload(values).unwrap(), values.len())
}

fn on_device<T: Scalar>(stream: &mut Stream, sweep: &Sweep<T>, b: &[T]) -> Vec<T> {
    let (rows, order) = (sweep.rows(), b.len());
    let [levels, places] = [&sweep.levels[..], rows.places].map(|array| upload(stream, array));
    let (offsets, columns) = (upload(stream, rows.offsets), upload(stream, rows.columns));
    let [values, pivots] = [rows.values, rows.inverse_pivots].map(|array| upload(stream, array));
    // Each vector lies after NaNs, so that a forgotten offset shows.
    let unset = vec![T::from_f64(f64::NAN); order];
    let [b, x] = [b, &unset].map(|vector| upload(stream, &[&unset, vector].concat()));
    let rows = Equations {
        offsets: offsets.view(),
        columns: columns.view(),
        values: values.view(),
        inverse_pivots: pivots.view(),
        places: places.view(),
    };
    let [b_view, x_view] = [&b, &x].map(|vector| vector.view::<T>().slice(order..2 * order));
    let schedule = Schedule::of(sweep).unwrap();
    // SAFETY: these are the sweep's arrays.
    unsafe { opencl::solve(stream.queue(), &schedule, (levels.view(), rows), b_view, x_view) }
        .unwrap();
    stream.download::<T>(&x.0, 2 * order).unwrap().split_off(order)
}

fn solves_in<T: Scalar>() {
    let stream = &mut Context::new(&test_device(), None).unwrap().stream().unwrap();
    let skewed = problems::power_law::<T>(3000, 20_000, 1, &threads()).unwrap();
    let diagonal = changed(&grid(&[3000]), |row, col, _| T::from_f64(f64::from(row == col)));
    let skewed = skewed.combine(T::from_f64(0.1), &diagonal, T::one(), &threads()).unwrap();
    for whole in [skewed, hermitian_grid(&[1]), hermitian_grid(&[9000]), hermitian_grid(&[30; 3])] {
        for triangle in [Triangle::Lower, Triangle::Upper] {
            let a = whole.triangle(triangle, &threads()).unwrap();
            let expected = random_vector::<T>(a.rows(), 4);
            let (b, by_levels) = (product(&a, &expected), prepare(&a, triangle, Layout::Levels));
            let x = on_core(&by_levels, &b);
            assert_eq!(x, on_core(&prepare(&a, triangle, Layout::Sequential), &b));
            assert!(distance(&x, &expected) < 20.0 * T::EPSILON);
            assert!(distance(&on_device(stream, &by_levels, &b), &expected) < 20.0 * T::EPSILON);
        }
    }
}

#[test]
fn chains_grids_and_long_rows_are_solved_on_a_core_and_a_device() {
    solves_in::<f64>();
    solves_in::<C32>();
}

#[test]
fn narrow_levels_share_a_launch() {
    let launches = |sides| {
        let a = grid(sides).triangle(Triangle::Lower, &threads()).unwrap();
        Schedule::of(&prepare(&a, Triangle::Lower, Layout::Levels)).unwrap().launches()
    };
    assert_eq!(launches(&[100, 100]), 1);
    assert_eq!(launches(&[9000]), 4);
}

#[test]
fn a_zero_pivot_is_named_unless_the_diagonal_is_ones() {
    let a = from_dense(&[&[2.0, 0.0], &[3.0, 0.0]]);
    let new = |triangle, is_unit| Sweep::new(&a, triangle, is_unit, Layout::Levels, &threads());
    assert_refused(new(Triangle::Lower, false), "with 0e0 on the diagonal in row 1");
    assert_eq!(on_core(&new(Triangle::Lower, true).unwrap(), &[1.0, 5.0]), [1.0, 2.0]);
}

#[test]
fn only_the_entries_that_are_used_must_be_finite() {
    let a = from_dense(&[&[f64::NAN, f64::NAN], &[3.0, 4.0]]);
    let new = |a, is_unit| Sweep::new(a, Triangle::Lower, is_unit, Layout::Levels, &threads());
    assert_eq!(on_core(&new(&a, true).unwrap(), &[1.0, 5.0]), [1.0, 2.0]);
    assert_refused(new(&a, false), "(0, 0), counting from 0, is NaN");
    let a = from_dense(&[&[2.0, f64::NAN], &[3.0, 4.0]]);
    assert_eq!(on_core(&new(&a, false).unwrap(), &[2.0, 11.0]), [1.0, 2.0]);
}

#[test]
fn a_device_gains_on_a_cube_and_loses_on_a_chain() {
    let gain = |sides| prepare(&grid(sides), Triangle::Lower, Layout::Levels).gain_on_device();
    assert!(gain(&[30; 3]) > 0.0 && gain(&[27_000]) < 0.0);
}
