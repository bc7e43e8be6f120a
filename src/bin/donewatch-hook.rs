//! Runs at every event of every session, so it does without Rust's own start-up, which reads /proc/self/maps.
#![no_main]

#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    donewatch::hook_main();
    0
}
