//! The programs start at every event and at every drawing of a status line. At a fixed address they have nothing to
//! relocate, which saves the hook a fifth of its time and the watcher a tenth of its memory.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
