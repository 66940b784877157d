//! Makes glibc give freed memory back to the system.
//!
//! It has a heap for each thread, and one thread cannot use what another's holds. Left alone, the heaps of the many
//! threads that take turns at large work add up to twice the memory budget.
#![expect(unsafe_code, reason = "these calls of glibc take no pointers, and lock the heaps themselves")]

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use nix::libc::{M_MMAP_THRESHOLD, M_TRIM_THRESHOLD, malloc_trim, mallopt};

/// By default both thresholds grow with the largest block that was freed, to 64 and 32 MiB.
pub fn configure(budget: usize) {
    for threshold in [M_TRIM_THRESHOLD, M_MMAP_THRESHOLD] {
        unsafe { mallopt(threshold, (budget / 512).min(32 << 20) as i32) };
    }
}

/// Notes the end of work that may have held this many bytes, and trims the heaps for each eighth of the budget.
pub fn note_freed(bytes: usize, budget: usize) {
    static FREED: AtomicUsize = AtomicUsize::new(0);
    if FREED.fetch_add(bytes, Relaxed) + bytes > budget / 8 {
        FREED.store(0, Relaxed);
        unsafe { malloc_trim(0) };
    }
}
