//! Opens a Parquet or Arrow file as a stream of record batches.

use std::io::{BufReader, Read};
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, DataType, FieldRef, Fields, Schema};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::range_index::{PANDAS, RangeIndex};
use crate::base::{Error, Result};
use crate::stages::import::format::Format;
use crate::stages::import::source::{Source, SourceReader};

/// A batch of Parquet has about this many bytes, and at most this many rows.
const BATCH_BYTES: i64 = 4 << 20;
const BATCH_ROWS: i64 = 2048;

const ARROW_FILE: &[u8] = b"ARROW1";

type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>>>;

/// The columnar format of a file that starts with `head`.
pub(crate) fn format_of(head: &[u8]) -> Option<Format> {
    match head {
        [b'P', b'A', b'R', b'1' | b'E', ..=0x1F, ..] => Some(Format::Parquet),
        [0xFF, 0xFF, 0xFF, 0xFF, ..] => Some(Format::Arrow),
        _ => head.starts_with(ARROW_FILE).then_some(Format::Arrow),
    }
}

/// Opens `file`, the bytes of `source`. Returns its batches, and what to call the file in a message.
pub(super) fn open(source: &Source, file: SourceReader) -> Result<(Batches, &'static str)> {
    let mut head = Vec::new();
    source.reader().take(8).read_to_end(&mut head).map_err(|error| source.unreadable(error))?;
    let damaged = |error: ArrowError| source.damaged("Arrow file", error);
    Ok(match format_of(&head) {
        Some(Format::Parquet) => (parquet(source, file)?, "Parquet file"),
        Some(_) if head.starts_with(ARROW_FILE) => {
            let batches = FileReader::try_new(file, None).map_err(damaged)?;
            let rows =
                || FileReader::try_new(source.reader(), None).ok()?.map(|it| Some(it.ok()?.num_rows() as i64)).sum();
            let index = RangeIndex::of(batches.schema().metadata().get(PANDAS), rows);
            (with_index(batches, index), "Arrow file")
        }
        Some(_) => (Box::new(StreamReader::try_new(file, None).map_err(damaged)?), "Arrow file"),
        None => return Err(Error::invalid(format!("{source} is neither Parquet nor Arrow"))),
    })
}

fn parquet(source: &Source, file: SourceReader) -> Result<Batches> {
    let damaged = |error| source.damaged("Parquet file", error);
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let plain = ArrowReaderMetadata::load(&file, options).map_err(damaged)?;
    let groups = plain.metadata().row_groups();
    let mut codecs = groups.iter().flat_map(|group| group.columns()).map(|column| column.compression());
    if codecs.any(|codec| matches!(codec, Compression::BROTLI(_) | Compression::LZO)) {
        return Err(Error::invalid(format!("{source} is compressed with Brotli or LZO, which are not supported"))
            .with_hint("write it with snappy, zstd, gzip or lz4"));
    }
    let row_bytes = groups.iter().map(|group| group.total_byte_size() / group.num_rows().max(1)).max();
    let batch_rows = (BATCH_BYTES / row_bytes.unwrap_or(1).max(1)).clamp(1, BATCH_ROWS);
    let about = plain.metadata().file_metadata();
    let pandas = about.key_value_metadata().into_iter().flatten().find(|pair| pair.key == PANDAS);
    let index = RangeIndex::of(pandas.and_then(|pair| pair.value.as_ref()), || Some(about.num_rows()));
    let written = parquet::arrow::parquet_to_arrow_schema(about.schema_descr(), about.key_value_metadata());
    let schema =
        Schema::new(fields_to_read(plain.schema().fields(), written.as_ref().unwrap_or(plain.schema()).fields()));
    let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
    let metadata = ArrowReaderMetadata::try_new(plain.metadata().clone(), options).unwrap_or(plain);
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
    Ok(with_index(builder.with_batch_size(batch_rows as usize).build().map_err(damaged)?, index))
}

fn with_index(batches: impl RecordBatchReader + 'static, index: Option<RangeIndex>) -> Batches {
    match index {
        Some(mut index) => Box::new(batches.map(move |batch| index.add_to(batch?))),
        None => Box::new(batches),
    }
}

fn fields_to_read(stored: &Fields, written: &Fields) -> Fields {
    stored.iter().zip(written).map(|(stored, written)| field_to_read(stored, written)).collect()
}

/// Asks for text as views into Parquet's pages, so that a long value that many rows share is in memory only once.
/// Parquet stores a duration as a bare number, so its unit comes from the writer's own schema.
fn field_to_read(stored: &FieldRef, written: &FieldRef) -> FieldRef {
    let data_type = match (stored.data_type(), written.data_type()) {
        (DataType::Utf8, _) => DataType::Utf8View,
        (DataType::Binary, _) => DataType::BinaryView,
        (DataType::Int64, DataType::Duration(unit)) => DataType::Duration(*unit),
        (DataType::List(item), DataType::List(as_written) | DataType::LargeList(as_written)) => {
            DataType::List(field_to_read(item, as_written))
        }
        (DataType::List(item), _) => DataType::List(field_to_read(item, item)),
        (DataType::Struct(fields), DataType::Struct(as_written)) => {
            DataType::Struct(fields_to_read(fields, as_written))
        }
        (other, _) => other.clone(),
    };
    Arc::new(stored.as_ref().clone().with_data_type(data_type))
}

impl Length for SourceReader {
    fn len(&self) -> u64 {
        self.file_len()
    }
}

impl ChunkReader for SourceReader {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(1024, self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if start.saturating_add(length as u64) > self.file_len() {
            return Err(ParquetError::EOF("a part of it lies past its end".to_owned()));
        }
        let mut bytes = vec![0; length];
        self.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
