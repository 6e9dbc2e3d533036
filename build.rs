fn main() {
    // The runtime wipes an instance's whole memory after each request, and the default stack of
    // 1 MiB would be most of it. An overflow traps.
    if std::env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|family| family == "wasm") {
        println!("cargo::rustc-link-arg-cdylib=-zstack-size=131072");
    }
    // The console is embedded by folder, and Cargo would not otherwise notice a new file.
    println!("cargo::rerun-if-changed=console");
}
