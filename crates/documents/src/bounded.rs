//! Reading a file that could be endless.

use std::{fs, io, io::Read, path::Path};

use protocol::text::size;

/// All of a file that has at most `most` bytes, under the limit called `setting`.
pub fn read_within(path: &Path, most: usize, setting: &str) -> io::Result<Vec<u8>> {
    let file = fs::File::open(path)?;
    let mut bytes = Vec::new();
    if file.metadata()?.len() <= most as u64
        && file.take(most as u64 + 1).read_to_end(&mut bytes)? <= most
    {
        return Ok(bytes);
    }
    Err(io::Error::other(format!(
        "it is over the limit of {} (limits.{setting})",
        size(most as u64)
    )))
}
