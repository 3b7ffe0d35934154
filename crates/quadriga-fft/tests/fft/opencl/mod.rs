//! The generated kernels, on the test device and under Oclgrind.

mod case;
mod lengths;
mod limits;
mod oclgrind;
mod paths;
mod random;
mod roots;

use std::ops::Range;

use quadriga_fft::opencl::{self, Tuning};
use quadriga_fusion::BufferInfo;
use quadriga_fusion::testing::Data;
use quadriga_opencl::{Buffer, Context, Device, Result, Stream, test_device};

use self::case::Case;

/// Limits so small that short lines take several sweeps, and exchanges several rounds.
const CRAMPED: Tuning = Tuning {
    item_points: 4,
    group: 4,
    max_group: 16,
    group_bytes: 1024,
    tile_bytes: 256,
    run_bytes: 16,
    sector_bytes: 16,
    across_bytes: 32,
    scratch_bytes: 4096,
    ..Tuning::PORTABLE
};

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

    /// What the transform leaves in its buffers, given the scratch that it asks for, full of NaNs.
    fn run(&mut self, case: &Case) -> Result<Vec<Data>> {
        let ty = case.transform.precision.complex();
        let info = |data: &Data| BufferInfo { ty: data.ty(), len: data.len(), writable: true };
        let is_valid = case.transform.check(&Vec::from_iter(case.buffers.iter().map(info))).is_ok();
        let mut scratch =
            Data::zeros(ty, if is_valid { opencl::scratch_len(&case.transform) } else { 0 });
        scratch.bytes_mut().fill(0xFF);
        let (all, margin) = (|| case.buffers.iter().chain([&scratch]), self.margin);
        let padded = |data: &Data| [&vec![0xFF; margin * data.ty().size()], data.bytes()].concat();
        let buffers = all().map(|data| self.stream.upload(&padded(data)));
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        let mut views: Vec<_> =
            buffers.iter().zip(all()).map(|(it, data)| data.view_in(it, margin)).collect();
        let scratch = views.pop();
        opencl::run(self.stream.queue(), &case.transform, &views, scratch)?;
        let download = |(buffer, data): (&Buffer, &Data)| {
            let (bytes, mut data) = (self.stream.download(buffer, buffer.bytes())?, data.clone());
            let start = margin * data.ty().size();
            data.bytes_mut().copy_from_slice(&bytes[start..]);
            assert!(bytes == padded(&data), "the margin of a buffer was written");
            Ok(data)
        };
        let results = buffers.iter().zip(&case.buffers).map(download).collect();
        self.used.extend(buffers);
        results
    }

    #[track_caller]
    fn check(&mut self, case: &Case) {
        let found = self.run(case).unwrap_or_else(|error| panic!("{error}: {:?}", case.transform));
        case.assert_matches(&found);
    }

    /// Checks a case, and says how many kernels it launched.
    #[track_caller]
    fn launches(&mut self, case: &Case) -> u64 {
        let before = self.stream.issued();
        self.check(case);
        let scratch = (self.margin + opencl::scratch_len(&case.transform)).min(1);
        self.stream.issued() - before - (2 * case.buffers.len() + scratch) as u64
    }
}

/// A range such as `1..513` from the environment.
fn range_from(variable: &str) -> Option<Range<usize>> {
    let text = std::env::var(variable).ok()?;
    let (start, end) = text.split_once("..").expect("a range looks like 1..513");
    Some(start.parse().unwrap()..end.parse().unwrap())
}
