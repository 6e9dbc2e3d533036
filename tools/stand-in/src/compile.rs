//! Compiles a component once, and keeps the result beside this program.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result};
use wasmtime::{Config, Engine, component::Component};

const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub fn cached(source: &Path) -> Result<Component> {
    let engine = Engine::new(&Config::new())?;
    let wasm = fs::read(source).with_context(|| format!("cannot read {}", source.display()))?;
    let mut hasher = DefaultHasher::new();
    (&wasm, engine.precompile_compatibility_hash()).hash(&mut hasher);
    let directory = env::current_exe()?.with_file_name("compiled");
    let path = directory.join(format!("{:016x}", hasher.finish()));

    fs::create_dir_all(&directory)?;
    // Runtimes that start together wait for one compilation.
    let lock = fs::File::open(&directory)?;
    lock.lock()?;
    if !path.exists() {
        eprintln!("Compiling {}", source.display());
        remove_old(&directory)?;
        let partial = directory.join("partial");
        fs::write(&partial, engine.precompile_component(&wasm)?)?;
        fs::rename(partial, &path)?;
    }
    // SAFETY: Only this function writes the file, and it never changes one that is complete.
    Ok(unsafe { Component::deserialize_file(&engine, path) }?)
}

fn remove_old(directory: &Path) -> Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry
            .metadata()?
            .modified()?
            .elapsed()
            .is_ok_and(|age| age > KEPT_FOR)
        {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
