//! Reading users' files, as editors save them. `-` is standard input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::failure::Kind;

pub fn open(path: &Path) -> Result<impl BufRead + use<>> {
    let bytes: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).map_err(|error| {
            Kind::BadInput.because(format!("cannot open {}: {error}", path.display()))
        })?)
    };
    Ok(BufReader::new(
        DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes),
    ))
}

pub fn read(path: &Path, most_bytes: usize) -> Result<String> {
    let mut text = String::new();
    let fault = match open(path)?
        .take(most_bytes as u64 + 1)
        .read_to_string(&mut text)
    {
        Ok(length) if length <= most_bytes => return Ok(text),
        Ok(_) => format!("it is over {} KiB", most_bytes / 1024),
        Err(error) => error.to_string(),
    };
    Err(Kind::BadInput.because(format!("cannot read {}: {fault}", path.display())))
}
