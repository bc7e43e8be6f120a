//! Runs at every event of every session, so it does without Rust's own start-up, which reads /proc/self/maps.
#![no_main]

// With the unwinder built in, there is one shared library less to load.
#[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
#[link(name = "gcc_eh", kind = "static", modifiers = "+whole-archive")]
unsafe extern "C" {}

#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    donewatch::hook_main();
    0
}
