//! Gives freed memory back to the system.

/// glibc keeps what a long-lived process has freed, unless it is asked. Other allocators give it back by themselves.
pub fn release_freed_memory() {
    // SAFETY: `malloc_trim` has no precondition.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
