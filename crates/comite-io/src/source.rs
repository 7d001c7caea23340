//! Input sources: a file, standard input, an example or memory, with gzip decompression.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use comite::Control;
use flate2::bufread::GzDecoder;

use crate::error::DataErrorKind;
use crate::{Error, Result, examples, limits};

/// A data source. Any path converts to one; `-` is standard input and `example:NAME` is a built-in
/// example.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Source {
    /// A path in the file system.
    File(PathBuf),
    /// Standard input.
    Stdin,
    /// A built-in data set: `tic-tac-toe` or `spirals`.
    Example(String),
    /// A file's contents in memory.
    Memory {
        /// The file name to use in messages.
        name: String,
        /// The contents.
        bytes: Vec<u8>,
    },
}

impl<P: AsRef<Path>> From<P> for Source {
    fn from(path: P) -> Self {
        let text = path.as_ref().to_str().unwrap_or_default();
        match text.strip_prefix("example:") {
            Some(name) => Self::Example(name.into()),
            None if text == "-" => Self::Stdin,
            None => Self::File(path.as_ref().into()),
        }
    }
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Stdin => f.write_str("standard input"),
            Self::Example(name) => write!(f, "example:{name}"),
            Self::Memory { name, .. } => f.write_str(name),
        }
    }
}

pub(crate) type ByteStream = Box<dyn Read + Send>;

/// An open, decompressed source and its magic bytes.
pub(crate) struct Input {
    pub magic: Vec<u8>,
    /// All bytes, including the magic bytes.
    pub stream: ByteStream,
    /// The length of `stream`, if known.
    pub size: Option<u64>,
    /// The path, if the source is an uncompressed regular file.
    path: Option<PathBuf>,
}

impl Source {
    pub(crate) fn open(self, control: &Control) -> Result<Input> {
        let in_memory =
            |bytes: Vec<u8>| (bytes.len() as u64, Box::new(Cursor::new(bytes)) as ByteStream);
        let mut regular_path = None;
        let (size, inner) = match self {
            Self::File(path) if path.is_dir() => {
                return Err(Error::with_kind(
                    DataErrorKind::UnsupportedFormat,
                    "this is a directory; specify a file, and combine a partitioned data set into one",
                ));
            }
            Self::File(path) => {
                let file = File::open(&path)?;
                let metadata = file.metadata()?;
                regular_path = metadata.is_file().then_some(path);
                (metadata.len(), Box::new(file) as ByteStream)
            }
            Self::Stdin => (0, Box::new(io::stdin()) as ByteStream),
            Self::Example(name) => in_memory(examples::generate_example(&name)?.into_bytes()),
            Self::Memory { bytes, .. } => in_memory(bytes),
        };
        let reader = ProgressReader { inner, size, byte_count: 0, control: control.clone() };
        let (magic, stream) = peek_magic(reader)?;
        if magic.starts_with(&[0x1f, 0x8b]) {
            let member = Some(GzDecoder::new(BufReader::with_capacity(1 << 15, stream)));
            let (magic, stream) = peek_magic(GzipReader { member, byte_count: 0 })?;
            return Ok(Input { magic, stream: Box::new(stream), size: None, path: None });
        }
        Ok(Input {
            magic,
            stream: Box::new(stream),
            size: (size > 0).then_some(size),
            path: regular_path,
        })
    }
}

impl Input {
    /// Returns a seekable file, for random-access formats. A stream is copied to a temporary file.
    pub fn into_file(mut self) -> Result<File> {
        if let Some(path) = self.path {
            return Ok(File::open(path)?);
        }
        let mut file = tempfile::tempfile()?;
        io::copy(&mut self.stream, &mut file)?;
        io::Seek::rewind(&mut file)?;
        Ok(file)
    }
}

type PeekedReader<R> = io::Chain<Cursor<Vec<u8>>, R>;

fn peek_magic<R: Read>(mut stream: R) -> Result<(Vec<u8>, PeekedReader<R>)> {
    let mut magic = Vec::new();
    stream.by_ref().take(8).read_to_end(&mut magic)?;
    Ok((magic.clone(), Cursor::new(magic).chain(stream)))
}

/// Reports progress, and fails on cancellation.
struct ProgressReader {
    inner: ByteStream,
    /// 0 if unknown.
    size: u64,
    byte_count: u64,
    control: Control,
}

impl Read for ProgressReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.control.check_cancelled().map_err(|_| io::Error::other(Error::Cancelled))?;
        let count = self.inner.read(buffer)?;
        self.byte_count += count as u64;
        if self.size > 0 {
            self.control.advance(count as f64 / self.size as f64);
        }
        Ok(count)
    }
}

/// Decompresses gzip, and enforces the expansion limit.
struct GzipReader {
    /// `None` after the last member.
    member: Option<GzDecoder<BufReader<PeekedReader<ProgressReader>>>>,
    byte_count: u64,
}

impl GzipReader {
    /// Reads across members. Like `gzip`, it ignores the zeros that pad a file to a block size.
    fn read_members(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let compressed = member.get_mut();
            while compressed.fill_buf()?.first() == Some(&0) {
                compressed.consume(1);
            }
            let has_next = !compressed.buffer().is_empty();
            let finished = self.member.take().filter(|_| has_next);
            self.member = finished.map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

impl Read for GzipReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.read_members(buffer).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other(Error::with_kind(
                DataErrorKind::Corrupt,
                "the gzip file is truncated",
            )),
            io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
                io::Error::other(Error::with_kind(
                    DataErrorKind::Corrupt,
                    format!("the gzip file is corrupt: {cause}"),
                ))
            }
            _ => cause,
        })?;
        self.byte_count += count as u64;
        if let Some(member) = &self.member {
            let (_, compressed) = member.get_ref().get_ref().get_ref();
            limits::check_expansion(compressed.byte_count, self.byte_count)
                .map_err(io::Error::other)?;
        }
        Ok(count)
    }
}
