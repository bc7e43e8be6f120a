//! The hook runs at every event of every session, so it skips Rust's own start-up, which reads /proc/self/maps.
//! A musl build keeps that start-up, because the arguments are not available without it.
#![cfg_attr(not(target_env = "musl"), no_main)]

// With the unwinder built in, there is one shared library less to load.
#[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
#[link(name = "gcc_eh", kind = "static", modifiers = "+whole-archive")]
unsafe extern "C" {}

#[cfg(not(target_env = "musl"))]
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    donewatch::hook_main();
    0
}

#[cfg(target_env = "musl")]
fn main() {
    donewatch::hook_main();
}
