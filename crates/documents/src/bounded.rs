//! Reads a file with a size limit, since a device or a pipe may never end.

use std::{fs, io, io::Read, path::Path};

use protocol::text::size;

/// Reads a whole file, or fails if it is longer than `max_bytes`. The error names `setting` as the
/// limit that was exceeded.
pub fn read_with_limit(path: &Path, max_bytes: usize, setting: &str) -> io::Result<Vec<u8>> {
    let file = fs::File::open(path)?;
    let mut bytes = Vec::new();
    if file.metadata()?.len() <= max_bytes as u64
        && file.take(max_bytes as u64 + 1).read_to_end(&mut bytes)? <= max_bytes
    {
        return Ok(bytes);
    }
    Err(io::Error::other(format!(
        "it is over the limit of {} (limits.{setting})",
        size(max_bytes as u64)
    )))
}
