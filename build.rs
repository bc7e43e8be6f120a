//! The hook starts at every event. At a fixed address it has nothing to relocate, which saves a fifth of its time.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bin=donewatch-hook=-no-pie");
    }
}
