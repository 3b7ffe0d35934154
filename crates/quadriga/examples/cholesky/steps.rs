//! The three steps of the factorisation as tasks, each in plain loops for a core and for a device.

use quadriga::opencl::{Kernel, Program};
use quadriga::{Matrix, Result, Runtime};

pub struct Steps {
    runtime: Runtime,
    factor: Kernel,
    solve: Kernel,
    subtract_product: Kernel,
}

impl Steps {
    pub fn new(runtime: &Runtime) -> Result<Steps> {
        let program = Program::from_source("steps.cl", include_str!("steps.cl")).load()?;
        // SAFETY: each kernel keeps within the sizes that it is given, which are those of its
        // tiles, and the factorisation only combines tiles whose sizes agree.
        let [factor, solve, subtract_product] =
            ["factor", "solve", "subtract_product"].map(|name| unsafe { program.kernel(name) });
        Ok(Steps { runtime: runtime.clone(), factor, solve, subtract_product })
    }

    /// A ← L, where A = L Lᵀ. All later steps wait for this one, so it has the highest priority.
    pub fn factor(&self, a: &Matrix<f32>) -> Result<()> {
        let kernel = self.factor.clone();
        self.runtime
            .task("factor", a.read_write())
            .cpu(|mut a| {
                for j in 0..a.cols() {
                    for i in j..a.rows() {
                        let rest = a[(i, j)] - (0..j).map(|k| a[(i, k)] * a[(j, k)]).sum::<f32>();
                        a[(i, j)] = if i == j { rest.sqrt() } else { rest / a[(j, j)] };
                    }
                }
            })
            .opencl(move |queue, a| queue.launch(&kernel, 1, (a.rows() as u32, a.strided())))
            .priority(2)
            .submit()
            .map(drop)
    }

    /// B ← B L⁻ᵀ.
    pub fn solve(&self, l: &Matrix<f32>, b: &Matrix<f32>) -> Result<()> {
        let kernel = self.solve.clone();
        self.runtime
            .task("solve", (l.read(), b.read_write()))
            .cpu(|(l, mut b)| {
                for j in 0..b.cols() {
                    for i in 0..b.rows() {
                        let known: f32 = (0..j).map(|k| b[(i, k)] * l[(j, k)]).sum();
                        b[(i, j)] = (b[(i, j)] - known) / l[(j, j)];
                    }
                }
            })
            .opencl(move |queue, (l, b)| {
                queue.launch(&kernel, b.rows(), (b.cols() as u32, l.strided(), b.strided()))
            })
            .priority(1)
            .submit()
            .map(drop)
    }

    /// C ← C − A Bᵀ.
    pub fn subtract_product(
        &self,
        a: &Matrix<f32>,
        b: &Matrix<f32>,
        c: &Matrix<f32>,
    ) -> Result<()> {
        let kernel = self.subtract_product.clone();
        self.runtime
            .task("subtract product", (a.read(), b.read(), c.read_write()))
            .cpu(|(a, b, mut c)| {
                for j in 0..c.cols() {
                    for i in 0..c.rows() {
                        c[(i, j)] -= (0..a.cols()).map(|k| a[(i, k)] * b[(j, k)]).sum::<f32>();
                    }
                }
            })
            .opencl(move |queue, (a, b, c)| {
                let arguments = (a.cols() as u32, a.strided(), b.strided(), c.strided());
                queue.launch(&kernel, [c.rows(), c.cols()], arguments)
            })
            .submit()
            .map(drop)
    }
}
