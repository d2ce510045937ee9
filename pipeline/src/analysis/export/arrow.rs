//! A run's cells as Arrow batches, and as a Parquet file made of those.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use serde_json::Value;

use super::columns::{Columns, Kind, text};
use crate::analysis::slice::{Filter, FilteredCells};
use crate::base::task::boxed;
use crate::base::{Error, Result, task};
use crate::model::run::Run;

/// About how much memory the values of one batch take.
const BATCH_BYTES: usize = 4 << 20;

/// A row group is held in memory until it is written.
const ROW_GROUP_BYTES: usize = 32 << 20;

impl Run {
    /// Every cell as a row of a Parquet file, in pieces. The columns are those of [`csv`](Self::csv).
    ///
    /// A column of booleans, numbers or lists of text has that type. In any other, a value that is not text is JSON.
    pub async fn parquet(&self) -> Result<BoxStream<'static, Result<Bytes>>> {
        self.parquet_where(&Filter::default()).await
    }

    /// The same columns, with a row for each cell that `filter` takes.
    pub async fn parquet_where(&self, filter: &Filter) -> Result<BoxStream<'static, Result<Bytes>>> {
        let (schema, batches) = self.batches_where(filter).await?;
        let properties = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default())).build();
        let writer = ArrowWriter::try_new(Vec::new(), schema, Some(properties)).map_err(parquet_error)?;
        let pieces = stream::try_unfold(Some((writer, batches)), |state| async move {
            let Some((mut writer, mut batches)) = state else { return Ok(None) };
            let Some(batch) = batches.try_next().await? else {
                let end = task::blocking(move || writer.into_inner().map_err(parquet_error)).await?;
                return Ok(Some((Bytes::from(end), None)));
            };
            writer = task::step(writer, move |writer| append(writer, &batch).map_err(parquet_error)).await?;
            Ok(Some((std::mem::take(writer.inner_mut()).into(), Some((writer, batches)))))
        });
        Ok(pieces.boxed())
    }

    /// The table that [`parquet`](Self::parquet) writes. It is for our own bindings, and no part of the promised API:
    /// its types change with each release of Arrow.
    #[doc(hidden)]
    pub async fn record_batches(&self) -> Result<(SchemaRef, BoxStream<'static, Result<RecordBatch>>)> {
        self.batches_where(&Filter::default()).await
    }

    #[boxed]
    async fn batches_where(&self, filter: &Filter) -> Result<(SchemaRef, BoxStream<'static, Result<RecordBatch>>)> {
        let columns = Columns::of(self).await?;
        let (fields, kinds): (Vec<_>, Vec<_>) =
            columns.headings().into_iter().map(|(name, kind)| (Field::new(name, data_type(kind), true), kind)).unzip();
        let mut metadata = HashMap::from([("evalvault.run".to_owned(), self.digest().to_string())]);
        metadata.extend(self.subset().map(|subset| ("evalvault.subset".to_owned(), subset.to_string())));
        let schema = Arc::new(Schema::new(fields).with_metadata(metadata));
        let batches = Batches { cells: self.cells_where(filter).await?, columns, kinds, schema: schema.clone() };
        let batches = stream::try_unfold(batches, |mut batches| async move {
            Ok(batches.next().await?.map(|batch| (batch, batches)))
        });
        Ok((schema, batches.boxed()))
    }
}

struct Batches {
    cells: FilteredCells,
    columns: Columns,
    kinds: Vec<Kind>,
    schema: SchemaRef,
}

impl Batches {
    async fn next(&mut self) -> Result<Option<RecordBatch>> {
        let (mut columns, mut bytes) = (vec![Vec::new(); self.kinds.len()], 0);
        while bytes < BATCH_BYTES
            && let Some(cell) = self.cells.next().await?
        {
            for (column, value) in columns.iter_mut().zip(self.columns.row(cell)) {
                bytes += size(&value);
                column.push(value);
            }
        }
        let arrays = self.kinds.iter().zip(columns).map(|(kind, values)| array(*kind, values)).collect();
        let batch = RecordBatch::try_new(self.schema.clone(), arrays).map_err(|it| Error::io("make a table", it))?;
        Ok((batch.num_rows() > 0).then_some(batch))
    }
}

/// About how much memory `value` takes.
fn size(value: &Value) -> usize {
    let contents = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(members) => members.iter().map(|(key, value)| key.len() + size(value)).sum(),
        _ => 0,
    };
    size_of::<Value>() + contents
}

fn data_type(kind: Kind) -> DataType {
    array(kind, Vec::new()).data_type().clone()
}

fn array(kind: Kind, values: Vec<Value>) -> ArrayRef {
    match kind {
        Kind::Boolean => Arc::new(BooleanArray::from_iter(values.iter().map(Value::as_bool))),
        Kind::Integer => Arc::new(Int64Array::from_iter(values.iter().map(Value::as_i64))),
        Kind::Float => Arc::new(Float64Array::from_iter(values.iter().map(Value::as_f64))),
        Kind::Text => Arc::new(StringArray::from_iter(values.into_iter().map(text))),
        Kind::TextList => {
            let mut lists = ListBuilder::new(StringBuilder::new());
            lists.extend(values.iter().map(|list| list.as_array().map(|items| items.iter().map(Value::as_str))));
            Arc::new(lists.finish())
        }
    }
}

fn append(writer: &mut ArrowWriter<Vec<u8>>, batch: &RecordBatch) -> Result<(), ParquetError> {
    writer.write(batch)?;
    if writer.memory_size() > ROW_GROUP_BYTES { writer.flush() } else { Ok(()) }
}

fn parquet_error(error: ParquetError) -> Error {
    Error::io("write Parquet", error)
}
