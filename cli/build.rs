fn main() {
    // The SQL is embedded by folder, and Cargo would not otherwise notice a new file.
    println!("cargo::rerun-if-changed=../sql");
}
