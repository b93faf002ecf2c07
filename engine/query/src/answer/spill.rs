//! Batches in a temporary file. The file has no name, so it goes when its last reader does.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, GenericByteViewArray, RecordBatch};
use arrow::datatypes::ByteViewType;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use rocpd_sources::source::Batch;

use crate::{Error, Result};

pub(crate) struct SpillFile {
    file: Arc<File>,
    length: u64,
}

/// One batch, as an Arrow stream of its own.
#[derive(Debug)]
pub(crate) struct Extent {
    file: Arc<File>,
    offset: u64,
    length: usize,
}

impl SpillFile {
    pub(crate) fn create() -> Result<Self> {
        Ok(Self { file: Arc::new(tempfile::tempfile().map_err(Error::temporary_file)?), length: 0 })
    }

    pub(crate) fn write(&mut self, batch: &Batch) -> Result<Extent> {
        let columns = batch.columns.iter().map(|column| ("", compact(column), true));
        let batch = RecordBatch::try_from_iter_with_nullable(columns)?;
        let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema())?;
        writer.write(&batch)?;
        let bytes = writer.into_inner()?;
        self.file.write_all_at(&bytes, self.length).map_err(Error::temporary_file)?;
        let extent = Extent { file: self.file.clone(), offset: self.length, length: bytes.len() };
        self.length += bytes.len() as u64;
        Ok(extent)
    }
}

impl Extent {
    pub(crate) fn read(&self) -> Result<Batch> {
        let mut bytes = vec![0; self.length];
        self.file.read_exact_at(&mut bytes, self.offset).map_err(Error::temporary_file)?;
        let batch = StreamReader::try_new(bytes.as_slice(), None)?.next();
        let batch =
            batch.ok_or_else(|| Error::temporary_file(io::ErrorKind::UnexpectedEof.into()))??;
        Ok(Batch { rows: batch.num_rows(), columns: batch.columns().to_vec() })
    }
}

/// Arrow writes a shared buffer whole, however little of it a batch uses.
fn compact(column: &ArrayRef) -> ArrayRef {
    fn shrunk<T: ByteViewType + ?Sized>(array: &GenericByteViewArray<T>) -> Option<ArrayRef> {
        let held: usize = array.data_buffers().iter().map(|buffer| buffer.len()).sum();
        (held > array.total_buffer_bytes_used()).then(|| Arc::new(array.gc()) as ArrayRef)
    }
    let text = column.as_string_view_opt().and_then(shrunk);
    text.or_else(|| column.as_binary_view_opt().and_then(shrunk)).unwrap_or_else(|| column.clone())
}
