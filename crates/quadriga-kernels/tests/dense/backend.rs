//! One way to call an operation on either kind of device.

use quadriga_core::{Element, Scalar};
use quadriga_kernels::opencl::{self, Tuning};
use quadriga_kernels::{Dense, Op, Order, Product, Triangular, cpu};
use quadriga_opencl::{Buffer, Context, DeviceMatrix, Stream, test_device};

use crate::matrix::Matrix;

/// Lies before each vector of words on the device, so that a forgotten offset shows.
const WORD_GUARD: u32 = 0xdead;

pub enum Backend {
    Cpu,
    OpenCl(Box<Stream>),
}

impl Backend {
    pub fn opencl() -> Self {
        Self::on(&Context::new(&test_device(), None).unwrap())
    }

    /// The portable kernels of GPUs, unrolled less so that a CPU driver builds them sooner.
    pub fn cooperative<T: Dense>(side: usize) -> Self {
        let context = Context::new(&test_device(), None).unwrap();
        let mut tuning = Tuning::cooperative::<T>(side);
        tuning.panels.lu_batch = 2;
        opencl::retune::<T>(&context, tuning).unwrap();
        Self::on(&context)
    }

    pub fn on(context: &Context) -> Self {
        Backend::OpenCl(Box::new(context.stream().unwrap()))
    }

    /// Passes one view twice when `a` and `b` are the same matrix.
    pub fn gemm<T: Dense>(
        &mut self,
        product: Product<T>,
        a: &Matrix<T>,
        b: &Matrix<T>,
        c: &mut Matrix<T>,
    ) {
        match self {
            Backend::Cpu => cpu::gemm(product, a.view(), b.view(), c.view_mut()),
            Backend::OpenCl(stream) => {
                let buffers = [a, b, c].map(|matrix| stream.upload(&matrix.storage).unwrap());
                let a_view = view(&buffers[0], a, false);
                let b_view = if std::ptr::eq(a, b) { a_view } else { view(&buffers[1], b, false) };
                let c_view = view(&buffers[2], c, true);
                opencl::gemm(stream.queue(), product, a_view, b_view, c_view).unwrap();
                read_back(stream, &buffers[2], &mut c.storage);
            }
        }
        c.assert_guards_intact();
    }

    pub fn solve<T: Dense>(&mut self, form: Triangular, a: &Matrix<T>, b: &mut Matrix<T>) {
        match self {
            Backend::Cpu => cpu::solve_triangular(form, a.view(), b.view_mut()),
            Backend::OpenCl(stream) => {
                let buffers = [a, b].map(|matrix| stream.upload(&matrix.storage).unwrap());
                let views = (view(&buffers[0], a, false), view(&buffers[1], b, true));
                opencl::solve_triangular(stream.queue(), form, views.0, views.1).unwrap();
                read_back(stream, &buffers[1], &mut b.storage);
            }
        }
        b.assert_guards_intact();
    }

    pub fn multiply<T: Dense>(&mut self, form: Triangular, a: &Matrix<T>, b: &mut Matrix<T>) {
        match self {
            Backend::Cpu => cpu::multiply_triangular(form, a.view(), b.view_mut()),
            Backend::OpenCl(stream) => {
                let buffers = [a, b].map(|matrix| stream.upload(&matrix.storage).unwrap());
                let views = (view(&buffers[0], a, false), view(&buffers[1], b, true));
                opencl::multiply_triangular(stream.queue(), form, views.0, views.1).unwrap();
                read_back(stream, &buffers[1], &mut b.storage);
            }
        }
        b.assert_guards_intact();
    }

    /// Gives the new status.
    pub fn cholesky<T: Dense>(&mut self, a: &mut Matrix<T>, first: usize, status: u32) -> u32 {
        let mut words = [WORD_GUARD, status];
        match self {
            Backend::Cpu => cpu::cholesky(a.view_mut(), first, &mut words[1..]),
            Backend::OpenCl(stream) => {
                let buffers = (stream.upload(&a.storage).unwrap(), stream.upload(&words).unwrap());
                let status = buffers.1.vector(1, 1, true).unwrap();
                opencl::cholesky(stream.queue(), view(&buffers.0, a, true), first, status).unwrap();
                read_back(stream, &buffers.0, &mut a.storage);
                read_back(stream, &buffers.1, &mut words);
            }
        }
        a.assert_guards_intact();
        assert_eq!(words[0], WORD_GUARD);
        words[1]
    }

    /// Gives the pivots and the new status.
    pub fn lu<T: Dense>(
        &mut self,
        a: &mut Matrix<T>,
        first: usize,
        status: u32,
    ) -> (Vec<u32>, u32) {
        let (mut words, end) = (vec![WORD_GUARD; a.cols + 3], a.cols + 2);
        words[1] = status;
        match self {
            Backend::Cpu => {
                let (status, pivots) = words[1..end].split_at_mut(1);
                cpu::lu_panel(a.view_mut(), pivots, first, status);
            }
            Backend::OpenCl(stream) => {
                let buffers = (stream.upload(&a.storage).unwrap(), stream.upload(&words).unwrap());
                let all = buffers.1.vector(0, end, true).unwrap();
                let (panel, pivots) = (view(&buffers.0, a, true), all.slice(2..end));
                opencl::lu_panel(stream.queue(), panel, pivots, first, all.slice(1..2)).unwrap();
                read_back(stream, &buffers.0, &mut a.storage);
                read_back(stream, &buffers.1, &mut words);
            }
        }
        a.assert_guards_intact();
        assert_eq!([words[0], words[end]], [WORD_GUARD; 2]);
        (words[2..end].to_vec(), words[1])
    }

    pub fn qr<T: Dense>(&mut self, a: &mut Matrix<T>, r: &mut Matrix<T>, t: &mut Matrix<T>) {
        match self {
            Backend::Cpu => cpu::qr_panel(a.view_mut(), r.view_mut(), t.view_mut()),
            Backend::OpenCl(stream) => {
                let all = [&mut *a, r, t];
                let buffers = all.each_ref().map(|matrix| stream.upload(&matrix.storage).unwrap());
                let [a, r, t] = [0, 1, 2].map(|index| view(&buffers[index], all[index], true));
                opencl::qr_panel(stream.queue(), a, r, t).unwrap();
                for (buffer, matrix) in buffers.iter().zip(all) {
                    read_back(stream, buffer, &mut matrix.storage);
                }
            }
        }
        [a, r, t].iter().for_each(|matrix| matrix.assert_guards_intact());
    }

    pub fn reflect<T: Dense>(&mut self, op: Op, v: &Matrix<T>, t: &Matrix<T>, c: &mut Matrix<T>) {
        match self {
            Backend::Cpu => cpu::reflect(op, v.view(), t.view(), c.view_mut()),
            Backend::OpenCl(stream) => {
                let buffers = [v, t, c].map(|matrix| stream.upload(&matrix.storage).unwrap());
                let (v, t) = (view(&buffers[0], v, false), view(&buffers[1], t, false));
                let target = view(&buffers[2], c, true);
                opencl::reflect(stream.queue(), Default::default(), op, v, t, target).unwrap();
                read_back(stream, &buffers[2], &mut c.storage);
            }
        }
        c.assert_guards_intact();
    }

    pub fn swap_rows<T: Dense>(&mut self, a: &mut Matrix<T>, pivots: &[u32], order: Order) {
        match self {
            Backend::Cpu => cpu::swap_rows(a.view_mut(), pivots, order),
            Backend::OpenCl(stream) => {
                let words = stream.upload(&[&[WORD_GUARD], pivots].concat()).unwrap();
                let buffer = stream.upload(&a.storage).unwrap();
                let pivots = words.vector(1, pivots.len(), false).unwrap();
                opencl::swap_rows(stream.queue(), view(&buffer, a, true), pivots, order).unwrap();
                read_back(stream, &buffer, &mut a.storage);
            }
        }
        a.assert_guards_intact();
    }
}

pub fn view<'a, T: Scalar>(
    buffer: &'a Buffer,
    like: &Matrix<T>,
    writable: bool,
) -> DeviceMatrix<'a, T> {
    buffer.matrix(like.offset, like.rows, like.cols, like.stride, writable).unwrap()
}

pub fn read_back<T: Element>(stream: &mut Stream, buffer: &Buffer, values: &mut [T]) {
    values.copy_from_slice(&stream.download(buffer, values.len()).unwrap());
}
