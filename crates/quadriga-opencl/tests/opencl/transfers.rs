use quadriga_opencl::simulated::Failure;
use quadriga_opencl::{Buffer, Context, Downloader, Region, Result, Stream, Uploader};

use crate::*;

fn end(region: Region) -> usize {
    region.offset + (region.columns - 1) * region.stride + region.column_bytes
}

fn column(region: Region, index: usize) -> std::ops::Range<usize> {
    let start = region.offset + index * region.stride;
    start..start + region.column_bytes
}

fn upload(uploader: &mut Uploader, stream: &mut Stream, bytes: &[u8], buffer: &Buffer) {
    let all = Region::contiguous(0, bytes.len());
    // SAFETY: the region is the slice.
    unsafe { uploader.upload(stream, bytes.as_ptr(), all, buffer, all) }.unwrap();
}

/// # Safety
/// As for [`Downloader::download`].
unsafe fn download(
    downloader: &mut Downloader,
    stream: &mut Stream,
    buffer: &Buffer,
    bytes: &mut [u8],
) -> Result<u64> {
    let all = Region::contiguous(0, bytes.len());
    // SAFETY: the region is the slice, and the caller leaves it alone.
    unsafe { downloader.download(stream, buffer, all, bytes.as_mut_ptr(), all) }
}

/// Sends rectangles up and down, with gaps on either side, and checks every byte of both.
fn round_trips(context: &Context, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut up, mut down) = (context.stream().unwrap(), context.stream().unwrap());
    let (mut uploader, mut downloader) = (Uploader::new(context), Downloader::new(context));
    let shapes =
        [(1, 1), (24, 7), (8, 100_000), (1_300_001, 3), (4099, 2000), (9 << 20, 1), (5, 3)];
    for (column_bytes, columns) in shapes {
        let [source, device, target] = [(); 3].map(|()| {
            let stride = column_bytes + random.usize(..3) * 13;
            Region { offset: random.usize(..100), column_bytes, columns, stride }
        });
        let mut sent = vec![0; end(source)];
        random.fill(&mut sent);
        let (mut on_device, mut expected) = (vec![1u8; end(device)], vec![2; end(target)]);
        let (buffer, mut received) = (up.upload(&on_device).unwrap(), expected.clone());
        for index in 0..columns {
            on_device[column(device, index)].copy_from_slice(&sent[column(source, index)]);
            expected[column(target, index)].copy_from_slice(&sent[column(source, index)]);
        }
        // SAFETY: the regions lie in the vectors, and `received` is left alone until it lands.
        let number = unsafe {
            uploader.upload(&mut up, sent.as_ptr(), source, &buffer, device).unwrap();
            sent.fill(0);
            let uploaded = up.issued();
            down.wait_for(&mut up, uploaded).unwrap();
            downloader.download(&mut down, &buffer, device, received.as_mut_ptr(), target).unwrap()
        };
        down.wait(number).unwrap();
        assert_eq!(downloader.land(&down), number);
        assert!(received == expected, "{source:?} to {device:?} to {target:?}");
        assert!(up.download::<u8>(&buffer, end(device)).unwrap() == on_device, "{device:?}");
    }
}

#[test]
fn rectangles_of_any_shape_travel_up_and_down() {
    for seed in 0..3 {
        let (simulator, context, _) = simulated(seed);
        round_trips(&context, seed);
        assert_eq!((simulator.violations(), simulator.counts().pinned_bytes), (vec![], 0));
        round_trips(&real().0, seed);
    }
}

#[test]
fn small_transfers_share_little_pinned_memory_and_one_flush() {
    let (simulator, context, mut stream) = simulated(0);
    let (mut uploader, mut downloader) = (Uploader::new(&context), Downloader::new(&context));
    assert_eq!(simulator.counts().pinned_bytes, 0);
    let (buffer, mut received) = (context.buffer(100).unwrap(), vec![[0u8; 100]; 200]);
    for (index, bytes) in received.iter_mut().enumerate() {
        upload(&mut uploader, &mut stream, &[index as u8; 100], &buffer);
        // SAFETY: `received` is left alone until it lands.
        unsafe { download(&mut downloader, &mut stream, &buffer, bytes) }.unwrap();
    }
    assert_eq!((downloader.land(&stream), simulator.counts().flushes), (0, 0));
    stream.wait(400).unwrap();
    assert_eq!(downloader.land(&stream), 400);
    assert!(received.iter().enumerate().all(|(index, bytes)| *bytes == [index as u8; 100]));
    assert_eq!((simulator.counts().flushes, simulator.counts().pinned_bytes), (1, 1 << 20));
}

#[test]
fn each_chunk_of_a_large_transfer_is_flushed_and_completes_by_polling() {
    let (simulator, context, mut stream) = simulated(0);
    let (mut uploader, mut downloader) = (Uploader::new(&context), Downloader::new(&context));
    let (buffer, mut received) = (context.buffer(3 << 20).unwrap(), vec![0; 3 << 20]);
    upload(&mut uploader, &mut stream, &vec![9; 3 << 20], &buffer);
    assert!((0..1000).any(|_| stream.poll().unwrap() == stream.issued()));
    // SAFETY: `received` is left alone until it lands.
    let number = unsafe { download(&mut downloader, &mut stream, &buffer, &mut received) }.unwrap();
    assert!((0..1000).any(|_| stream.poll().unwrap() == number));
    assert_eq!(downloader.land(&stream), number);
    assert!(received.iter().all(|&byte| byte == 9));
    let counts = simulator.counts();
    assert_eq!(
        (counts.uploads, counts.downloads, counts.flushes, counts.host_waits),
        (6, 6, 12, 0)
    );
}

#[test]
fn heavy_traffic_pins_a_bounded_ring_and_overwrites_nothing() {
    let (simulator, context, mut stream) = simulated(0);
    let (mut uploader, mut downloader) = (Uploader::new(&context), Downloader::new(&context));
    let (buffer, mut received) = (context.buffer(400_000).unwrap(), vec![vec![0u8; 400_000]; 450]);
    for (index, bytes) in received.iter_mut().enumerate() {
        upload(&mut uploader, &mut stream, &vec![index as u8; 400_000], &buffer);
        // SAFETY: `received` is left alone until it lands.
        unsafe { download(&mut downloader, &mut stream, &buffer, bytes) }.unwrap();
        assert!(simulator.counts().pinned_bytes <= 2 * (32 << 20));
    }
    stream.wait(900).unwrap();
    downloader.land(&stream);
    assert!(received.iter().enumerate().all(|(index, bytes)| *bytes == vec![index as u8; 400_000]));
    assert!(simulator.counts().flushes < 100);
    assert_eq!(simulator.violations(), [""; 0]);
}

#[test]
fn dropping_an_uploader_does_not_unpin_a_transfer_in_flight() {
    let (simulator, context, mut stream) = simulated(0);
    let buffer = context.buffer(3).unwrap();
    upload(&mut Uploader::new(&context), &mut stream, &[1, 2, 3], &buffer);
    assert_eq!(stream.download::<u8>(&buffer, 3).unwrap(), [1, 2, 3]);
    assert_eq!((simulator.violations(), simulator.counts().pinned_bytes), (vec![], 0));
}

#[test]
fn a_failed_download_leaves_the_host_memory_alone_afterwards() {
    let (simulator, context, mut stream) = simulated(0);
    let (mut downloader, buffer) = (Downloader::new(&context), context.buffer(6 << 20).unwrap());
    let mut received = vec![0; 6 << 20];
    simulator.fail_next(Failure::Transfer, 2);
    // SAFETY: the call fails, which ends the loan.
    let result = unsafe { download(&mut downloader, &mut stream, &buffer, &mut received) };
    assert!(result.unwrap_err().is_from_driver());
    received.fill(0);
    downloader.land(&stream);
    assert!(received.iter().all(|&byte| byte == 0));
}
