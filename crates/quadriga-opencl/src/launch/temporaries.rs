use crate::{Buffer, Context, Pool, Result};

/// The most memory that one queue keeps idle, on a device large enough.
const IDLE_BYTES: u64 = 256 << 20;

/// Short-lived buffers of one queue. The queue is in-order, so a buffer can be handed out again
/// as soon as the commands that use it are enqueued.
#[derive(Default)]
pub(crate) struct Temporaries(Pool<()>);

impl Temporaries {
    /// A buffer with between `bytes` and `at_most` bytes.
    pub fn take(&mut self, context: &Context, bytes: usize, at_most: usize) -> Result<Buffer> {
        if let Some((buffer, ())) = self.0.take(bytes..=bytes.saturating_mul(2).min(at_most)) {
            return Ok(buffer);
        }
        // Rounding up by at most an eighth lets a run of growing requests share buffers.
        let step = 1 << bytes.max(8).ilog2() >> 3;
        let largest = at_most.min(context.info().max_buffer.try_into().unwrap_or(usize::MAX));
        let bytes = bytes.checked_next_multiple_of(step).unwrap_or(bytes).min(largest).max(bytes);
        context.buffer(bytes).or_else(|error| {
            if !error.is_out_of_memory() || self.0.idle_bytes() == 0 {
                return Err(error);
            }
            self.0 = Pool::default();
            context.buffer(bytes)
        })
    }

    pub fn give_back(&mut self, context: &Context, buffer: Buffer) {
        let limit = IDLE_BYTES.min(context.info().global_memory / 64) as usize;
        if buffer.bytes() <= limit {
            self.0.put(buffer, ());
        }
        while self.0.idle_bytes() > limit {
            self.0.take_oldest();
        }
    }
}
