//! Writes a bundle.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use bytes::Bytes;
use evalvault_cas::{Digest, Link};
use futures::stream::{self, BoxStream, Stream, StreamExt, TryStreamExt};
use tokio_util::io::ReaderStream;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use super::format::{MANIFEST, Manifest, RECEIPT, SCHEMA, SCORES, object_entry, reachable, signature_entry};
use super::redacted;
use crate::base::task::boxed;
use crate::base::{Error, Result, task};
use crate::model::run::Run;
use crate::storage::signatures::signatures;
use crate::storage::{Vault, sets};

/// Entries from this size get 64-bit headers, in case deflating takes them past 4 GiB.
const LARGE_ENTRY_BYTES: u64 = 2 << 30;

/// How much of a run a bundle includes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Contents {
    /// Each case's id and digest, and each cell's score. No case, output, judge or note.
    Redacted,
    /// All that deep verification and replay need.
    #[default]
    Evidence,
    /// The evidence, and the files that were imported, which may hold other candidates' outputs.
    WithSources,
}

impl Vault {
    /// The bytes of a bundle of `run`, which must have a receipt. They are the same for the same run and signatures.
    ///
    /// The bundle is built in a temporary file in the store, so nothing is yielded unless all of it could be read.
    pub async fn bundle(&self, run: &Run, contents: Contents) -> Result<BoxStream<'static, Result<Bytes>>> {
        let receipt = run.require_receipt()?;
        let signatures =
            signatures(self, receipt).await?.iter().map(|signature| signature.to_bytes()).collect::<Vec<_>>();
        let signatures: BTreeMap<_, _> = signatures.into_iter().map(|bytes| (Digest::of(&bytes), bytes)).collect();
        let manifest = Manifest {
            schema: SCHEMA.to_owned(),
            receipt: receipt.digest(),
            signatures: signatures.keys().copied().collect(),
            redacted: contents == Contents::Redacted,
            sources: if contents == Contents::WithSources { source_records(self, run).await? } else { BTreeMap::new() },
        };

        let mut zip = Zip::new(&self.archive.scratch)?;
        let documents = [(MANIFEST.to_owned(), manifest.to_bytes()), (RECEIPT.to_owned(), receipt.to_bytes())];
        let signatures = signatures.into_iter().map(|(digest, bytes)| (signature_entry(&digest), bytes));
        for (name, bytes) in documents.into_iter().chain(signatures) {
            zip = zip.add(name, false, stream::iter([Ok(bytes.into())])).await?;
        }
        if manifest.redacted {
            return zip.add(SCORES.to_owned(), true, redacted::scores(run).await?).await?.finish().await;
        }
        let roots = manifest.sources.into_values().flatten().chain([run.stored.link]).collect();
        let mut written = HashSet::new();
        for link in reachable(&self.archive, roots).await?.into_iter().filter(|link| written.insert(link.digest)) {
            let chunks = self.store.stream(&link.digest).await?.err_into();
            zip = zip.add(object_entry(&link.digest), link.bytes >= LARGE_ENTRY_BYTES, chunks).await?;
        }
        zip.finish().await
    }
}

#[boxed]
async fn source_records(vault: &Vault, run: &Run) -> Result<BTreeMap<Digest, Vec<Link>>> {
    let mut sources = BTreeMap::new();
    for imported in run.imported() {
        let mut records = vault.store.members(&sets::sources_of(&imported), None).await?;
        records.sort_by_key(|record| record.digest);
        sources.extend((!records.is_empty()).then_some((imported, records)));
    }
    if sources.is_empty() {
        return Err(Error::missing(format!("no source file of {} was archived", run.name())));
    }
    Ok(sources)
}

struct Zip(ZipWriter<BufWriter<File>>);

impl Zip {
    fn new(scratch: &Path) -> Result<Self> {
        Ok(Self(ZipWriter::new(BufWriter::new(tempfile::tempfile_in(scratch).map_err(failed)?))))
    }

    async fn add(self, name: String, large: bool, chunks: impl Stream<Item = Result<Bytes>>) -> Result<Self> {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .compression_level(Some(2))
            .last_modified_time(DateTime::default())
            .large_file(large);
        let started = task::step(self, move |Self(zip)| zip.start_file(name, options).map_err(failed)).await?;
        chunks
            .try_fold(started, |zip, chunk| task::step(zip, move |Self(zip)| zip.write_all(&chunk).map_err(failed)))
            .await
    }

    async fn finish(self) -> Result<BoxStream<'static, Result<Bytes>>> {
        let file = task::blocking(|| {
            let mut file = self.0.finish().map_err(failed)?.into_inner().map_err(failed)?;
            file.rewind().map_err(failed).map(|()| file)
        });
        Ok(ReaderStream::with_capacity(tokio::fs::File::from_std(file.await?), 1 << 20).map_err(failed).boxed())
    }
}

fn failed(error: impl Into<io::Error>) -> Error {
    Error::io("build the bundle in a temporary file", error.into())
}
