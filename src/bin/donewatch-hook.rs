fn main() {
    donewatch::hook_main();
}
