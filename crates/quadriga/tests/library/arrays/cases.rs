//! Faults that users have reported against other libraries, on the cores and on OpenCL. Each is
//! tested at its own size, and with every element blown up to a block.

use quadriga::{Array, Runtime, s};

use super::{cores, device, tasks_of};

/// Makes matrices in which each given element is that multiple of the identity of order `block`, so
/// that sums and products of them follow those of the small ones.
struct Blocks<'a> {
    runtime: &'a Runtime,
    block: usize,
}

impl Blocks<'_> {
    fn values<const N: usize>(&self, rows: &[[f64; N]]) -> Vec<f64> {
        let (block, cols) = (self.block, N * self.block);
        let entry = |(i, j): (usize, usize)| {
            if i % block == j % block { rows[i / block][j / block] } else { 0.0 }
        };
        (0..rows.len() * block * cols).map(|at| entry((at / cols, at % cols))).collect()
    }

    fn matrix<const N: usize>(&self, rows: &[[f64; N]]) -> Array<f64> {
        Array::from_shape_vec(
            self.runtime,
            [rows.len() * self.block, N * self.block],
            self.values(rows),
        )
    }

    /// The same matrix, stored column by column.
    fn column_major<const N: usize>(&self, rows: &[[f64; N]]) -> Array<f64> {
        let (height, width, values) = (rows.len() * self.block, N * self.block, self.values(rows));
        let columns = (0..values.len()).map(|at| values[at % height * width + at / height]);
        Array::from_shape_vec(self.runtime, [width, height], columns.collect()).t()
    }

    #[track_caller]
    fn assert_is<const N: usize>(&self, array: &Array<f64>, rows: &[[f64; N]]) {
        assert!(array.to_vec().unwrap() == self.values(rows), "{array}");
    }
}

const A: [[f64; 2]; 2] = [[1.0, 2.0], [3.0, 4.0]];

fn everywhere(test: impl Fn(&Blocks<'_>)) {
    for runtime in &[cores(), device()] {
        [1, 150].into_iter().for_each(|block| test(&Blocks { runtime, block }));
    }
}

#[test]
fn the_target_may_be_on_the_right_side() {
    everywhere(|m| {
        let spread = |x: [f64; 2]| x.map(|value| vec![value; m.block]).concat();
        // A shared handle cannot be exchanged for the temporary, which is another path.
        for is_shared in [false, true] {
            let made = |array: Array<f64>| {
                let _operand = is_shared.then(|| array.read().unwrap());
                array
            };
            let x = made(Array::from_vec(m.runtime, spread([5.0, 6.0])));
            x.assign(m.matrix(&A).dot(&x)).unwrap();
            assert_eq!(x.to_vec().unwrap(), spread([17.0, 39.0]));
            let a = made(m.matrix(&A));
            a.assign(a.dot(&a)).unwrap();
            m.assert_is(&a, &[[7.0, 10.0], [15.0, 22.0]]);
            let mut a = made(m.matrix(&A));
            a += a.t();
            m.assert_is(&a, &[[2.0, 5.0], [5.0, 8.0]]);
        }
    });
}

#[test]
fn one_array_as_both_factors_is_one_product_and_no_copy() {
    let expected = [
        ([false, false], [[17.0, 23.0], [33.0, 47.0]]),
        ([true, false], [[23.0, 31.0], [31.0, 43.0]]),
        ([false, true], [[13.0, 25.0], [25.0, 53.0]]),
        ([true, true], [[17.0, 33.0], [23.0, 47.0]]),
    ];
    everywhere(|m| {
        for (transposes, rows) in expected {
            for c in [m.matrix(&[[1.0; 2]; 2]), m.column_major(&[[1.0; 2]; 2])] {
                let (a, before) = (m.matrix(&A), m.runtime.statistics());
                let [left, right] = transposes.map(|t| if t { a.t() } else { a.alias() });
                let tasks =
                    tasks_of(m.runtime, || c.assign((2.0 * &left).dot(&right) + 3.0 * &c).unwrap());
                let after = m.runtime.statistics();
                assert_eq!(
                    after.submitted_flops - before.submitted_flops,
                    2.0 * (2.0 * m.block as f64).powi(3)
                );
                if after.workers.len() == 1 {
                    assert_eq!(
                        (tasks, after.bytes_moved - before.bytes_moved),
                        (1, 2 * 8 * a.len() as u64)
                    );
                }
                m.assert_is(&c, &rows);
            }
        }
    });
}

#[test]
fn layouts_may_be_mixed() {
    let rows = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    everywhere(|m| {
        m.assert_is(
            &(m.matrix(&rows) + m.column_major(&rows)),
            &[[2.0, 4.0, 6.0], [8.0, 10.0, 12.0]],
        )
    });
}

#[test]
fn a_beta_of_zero_does_not_read_c() {
    everywhere(|m| {
        let (a, b) = (m.matrix(&A), m.matrix(&[[5.0, 6.0], [7.0, 8.0]]));
        let c = Array::from_shape_vec(m.runtime, a.shape(), vec![f64::NAN; a.len()]);
        m.assert_is(&(2.0 * a.dot(&b) + 0.0 * &c), &[[38.0, 44.0], [86.0, 100.0]]);
        c.assign(2.0 * a.dot(&b) + 0.0 * &c).unwrap();
        m.assert_is(&c, &[[38.0, 44.0], [86.0, 100.0]]);

        let filled = |value: f64| Array::from_shape_vec(m.runtime, [65, 65], vec![value; 65 * 65]);
        let (ones, c) = (filled(1.0), filled(f64::NAN));
        c.assign(2.0 * ones.dot(&ones) + 0.0 * &c).unwrap();
        assert_eq!(c.to_vec().unwrap(), vec![130.0; 65 * 65]);
    });
}

#[test]
fn sizes_may_be_off_the_tile() {
    let a: [[f64; 5]; 3] = std::array::from_fn(|i| std::array::from_fn(|p| (i + p) as f64));
    let b: [[f64; 7]; 5] = std::array::from_fn(|p| std::array::from_fn(|j| p as f64 - j as f64));
    everywhere(|m| {
        let m = Blocks { block: m.block.min(43), ..*m };
        for a in [m.matrix(&a), m.column_major(&a)] {
            for b in [m.matrix(&b), m.column_major(&b)] {
                let c = a.dot(&b);
                m.assert_is(
                    &c.eval().unwrap().slice(s![..m.block]),
                    &[[30.0, 20.0, 10.0, 0.0, -10.0, -20.0, -30.0]],
                );
            }
        }
    });
}

#[test]
fn a_product_keeps_to_its_offsets_and_strides() {
    for runtime in &[cores(), device()] {
        let matrix = |array: &Array<f64>, offset: usize| {
            array.slice(s![offset..offset + 6]).reshape([2, 3]).slice(s![.., ..2])
        };
        let buffer = Array::from_vec(runtime, (0..12).map(f64::from).collect());
        let c = Array::from_vec(runtime, vec![-7.0; 8]);
        matrix(&c, 2).assign(matrix(&buffer, 1).dot(&matrix(&buffer, 5))).unwrap();
        assert_eq!(c.to_vec().unwrap(), [-7.0, -7.0, 21.0, 24.0, -7.0, 60.0, 69.0, -7.0]);
    }
    // Three blocks of one matrix.
    everywhere(|m| {
        let (all, k) = (m.matrix(&[[1.0, 2.0, -7.0], [-7.0, 3.0, -7.0]]), m.block);
        let block = |i: usize, j: usize| all.slice(s![i * k..(i + 1) * k, j * k..(j + 1) * k]);
        block(1, 2).assign(block(0, 1).dot(&block(1, 1)) - block(1, 2)).unwrap();
        m.assert_is(&all, &[[1.0, 2.0, -7.0], [-7.0, 3.0, 13.0]]);
    });
}

#[test]
fn an_empty_inner_size_only_scales_c() {
    everywhere(|m| {
        let (c, thin) = (m.matrix(&A), Array::<f64>::zeros(m.runtime, [2 * m.block, 0]));
        c.assign(thin.dot(&thin.t()) + 3.0 * &c).unwrap();
        m.assert_is(&c, &[[3.0, 6.0], [9.0, 12.0]]);
        m.assert_is(&thin.dot(&thin.t()), &[[0.0; 2]; 2]);
    });
}

#[test]
fn sizes_that_would_wrap_are_refused() {
    for runtime in &[cores(), device()] {
        let a = Array::from_vec(runtime, vec![0f32; 16]);
        assert!(a.reshape([65536, 65536]).check().is_err());
        assert!(a.reshape([(1i64 << 62) + 4, 4]).check().is_err());
        assert!(a.slice(s![1i64 << 32..]).check().is_err());
        assert!(
            Array::from_shape_vec(runtime, [1 << 32, 1 << 32], Vec::<f32>::new()).check().is_err()
        );
        assert!(Array::<f32>::zeros(runtime, [0, 1 << 40, 1 << 40]).check().is_err());
        let tall = Array::<f32>::zeros(runtime, [1 << 40, 1]);
        assert!((&tall + tall.t()).check().is_err() && tall.dot(&tall.t()).check().is_err());
    }
}

#[test]
fn nan_wins_wherever_it_is_and_ties_go_to_the_first() {
    for runtime in &[cores(), device()] {
        for before in [0, 70_001] {
            let x = Array::from_vec(
                runtime,
                [vec![1.0; before], vec![f32::NAN, 4.0, -2.0, f32::NAN, 7.0]].concat(),
            );
            let (min, argmin) = (x.min(), x.argmin());
            assert!(min.item().unwrap().is_nan());
            assert_eq!(argmin.item().unwrap(), before as i64);

            let mut values = vec![0f32; before + 1000];
            [130, before + 257, before + 999].into_iter().for_each(|at| values[at] = 5.0);
            assert_eq!(Array::from_vec(runtime, values).argmax().item().unwrap(), 130);
        }
    }
}

#[test]
fn reductions_of_nothing_give_their_identity_or_an_error() {
    for runtime in &[cores(), device()] {
        let x = Array::<f32>::from_vec(runtime, vec![]);
        let values = [x.sum(), x.dot(&x), x.norm(), x.norm_max(), x.compensated_sum(), x.product()];
        assert_eq!(
            values.map(|value| value.item().unwrap().to_bits()),
            [0, 0, 0, 0, 0, 1f32.to_bits()]
        );
        assert!(x.argmax().item().unwrap_err().to_string().contains("argmax of no elements"));
        let wide = x.reshape([0, 300]);
        assert_eq!(wide.sum_axis(0).to_vec().unwrap(), [0.0; 300]);
        assert_eq!(
            (wide.max_axis(1).to_vec().unwrap(), wide.cumsum(0).shape()),
            (vec![], &[0, 300][..])
        );
    }
}
