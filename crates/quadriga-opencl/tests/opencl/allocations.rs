use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crate::*;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[test]
fn launches_after_the_first_few_allocate_nothing() {
    let ((_, mut stream), add) = (real(), add());
    let buffer = stream.upload(&[0u32]).unwrap();
    let x = buffer.vector::<u32>(0, 1, true).unwrap();
    // Enough for a long run to have started its thread, where it gets one.
    (0..100).for_each(|_| stream.queue().launch(&add, 1, (0u32, x)).unwrap());
    let before = ALLOCATIONS.get();
    (1..=100u32).for_each(|amount| stream.queue().launch(&add, 1, (amount, x)).unwrap());
    assert_eq!(ALLOCATIONS.get(), before);
    assert_eq!(stream.download::<u32>(&buffer, 1).unwrap(), [5050]);
}
