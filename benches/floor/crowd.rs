//! `crowd PROGRAM PAYLOAD`: starts 64 copies at once, again and again, and prints the seconds that each took.

use std::fs::File;
use std::process::Command;
use std::sync::Barrier;
use std::time::Instant;
use std::{env, thread};

const AT_ONCE: usize = 64;
const WAVES: usize = 10;

fn main() {
    let [_, program, payload] = &env::args().collect::<Vec<_>>()[..] else { panic!("usage: crowd PROGRAM PAYLOAD") };
    let start = Barrier::new(AT_ONCE);
    let time = || {
        let input = File::open(payload).expect("the payload exists");
        start.wait();
        let started = Instant::now();
        assert!(Command::new(program).stdin(input).status().is_ok_and(|status| status.success()));
        started.elapsed().as_secs_f64()
    };
    let times: Vec<Vec<f64>> = thread::scope(|scope| {
        let threads = [(); AT_ONCE].map(|()| scope.spawn(|| (0..WAVES).map(|_| time()).collect()));
        threads.map(|thread| thread.join().expect("each run succeeds")).into()
    });
    println!("{:?}", times.concat());
}
