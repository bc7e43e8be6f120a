pub fn hook_main() {}
