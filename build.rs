//! The programs start at every event and at every drawing of a status line, so they are linked to start quickly.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = std::env::var("TARGET").unwrap_or_default();
    if target.ends_with("-linux-gnu") {
        // With nothing to relocate, the hook saves a fifth of its time and the watcher a tenth of its memory.
        println!("cargo::rustc-link-arg-bins=-no-pie");
    } else if target.ends_with("-apple-darwin") {
        // The hook need not load the frameworks for certificates and file events.
        println!("cargo::rustc-link-arg-bins=-Wl,-dead_strip_dylibs");
    }
}
