//! The generated kernels, on the test device and under Oclgrind.

mod families;
mod limits;
mod oclgrind;
mod operations;
mod reuse;
mod skeletons;

use quadriga_fusion::opencl::{self, Tuning};
use quadriga_fusion::testing::{Case, Data};
use quadriga_opencl::{Buffer, Context, Device, Result, Stream, test_device};

/// A device that runs cases.
struct Bench {
    context: Context,
    stream: Stream,
    /// How many elements of its allocation precede each buffer.
    margin: usize,
    /// Never freed: Oclgrind would give a new buffer a freed one's address and its record of what
    /// is initialised, and then raise false alarms.
    used: Vec<Buffer>,
}

impl Bench {
    fn on(device: &Device) -> Bench {
        let context = Context::new(device, None).unwrap();
        Bench { stream: context.stream().unwrap(), context, margin: 0, used: Vec::new() }
    }

    fn new() -> Bench {
        Bench::on(&test_device())
    }

    fn tuned(tuning: Tuning) -> Bench {
        let bench = Bench::new();
        opencl::retune(&bench.context, tuning);
        bench
    }

    /// What the pass leaves in its buffers.
    fn run(&mut self, case: &Case) -> Result<Vec<Data>> {
        const FILLER: u8 = 0xA5;
        let (stream, margin) = (&mut self.stream, self.margin);
        let before = |data: &Data| vec![FILLER; margin * data.ty().size()];
        let upload = |data| stream.upload(&[&before(data), data.bytes()].concat()).unwrap();
        let buffers: Vec<_> = case.buffers.iter().map(upload).collect();
        let pairs = || buffers.iter().zip(&case.buffers);
        let views: Vec<_> = pairs().map(|(buffer, data)| data.view_in(buffer, margin)).collect();
        opencl::run(stream.queue(), &case.pass, &views)?;
        let download = |(buffer, data): (&Buffer, &Data)| {
            let (bytes, mut data) = (stream.download(buffer, buffer.bytes())?, data.clone());
            let elements = bytes.strip_prefix(&before(&data)[..]).expect("the margin is untouched");
            data.bytes_mut().copy_from_slice(elements);
            Ok(data)
        };
        let results = pairs().map(download).collect();
        self.used.extend(buffers);
        results
    }

    #[track_caller]
    fn check(&mut self, case: &Case) {
        case.assert_matches(&self.run(case).unwrap_or_else(|error| panic!("{error}")));
    }
}
