fn main() -> std::process::ExitCode {
    donewatch::main()
}
