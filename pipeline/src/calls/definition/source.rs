//! A definition together with its files: read from the user's folder, pinned in a store, or restored from one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evalvault_cas::{Batch, Digest, Link};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::TempDir;

use super::command::{self, Gatherer, is_contained};
use super::files::{
    MAX_DEFINITION_BYTES, MAX_FILES_BYTES, SourceFile, digest_of_settings, place, read_files, scratch_folder,
};
use super::settings::{Command, Definition, Kind, Role};
use crate::base::task::boxed;
use crate::base::{Error, Result, file, json, task};
use crate::calls::in_process::{CallOptions, Handler, Identity};
use crate::calls::process::{Launch, Sandbox, Stamp};
use crate::model::evaluator::Setup;
use crate::storage::archive::Archive;

/// A definition that has been checked, and whose files are on this host.
#[derive(Debug, Clone, Default)]
pub(crate) struct Source {
    /// The portable form: it has no path of this host except in `read`, and its command names `files` by their keys.
    pub(crate) definition: Definition,
    files: BTreeMap<String, SourceFile>,
    /// The command as it was written, which runs in `folder`.
    words: Vec<String>,
    folder: PathBuf,
    /// The script and the listed files, which a new worker reads again.
    watched: Vec<Stamp>,
    /// All the files, as they were when they were read.
    stamps: Vec<Stamp>,
    pub(crate) origin: Option<Origin>,
    /// The code of an in-process definition.
    pub(crate) handler: Option<Handler>,
    /// See [`CallOptions::ahead`].
    pub(crate) ahead: usize,
    /// Keeps `folder`, if it is temporary.
    _scratch: Option<Arc<TempDir>>,
}

/// A spec and the folder in which it was given. It means something only on this host.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Origin {
    folder: String,
    spec: String,
}

impl Origin {
    /// What the spec names now.
    pub(crate) fn read(&self, role: Role) -> Option<Result<Source>> {
        Source::from_spec_in(Path::new(&self.folder), &self.spec, role)
    }
}

impl Source {
    /// Reads `cmd:COMMAND`, `exec:COMMAND` or the path of a `.toml` file. Any other `spec` is `None`.
    pub(crate) fn from_spec(spec: &str, role: Role) -> Option<Result<Self>> {
        Self::from_spec_in(Path::new(""), spec, role)
    }

    /// As [`from_spec`](Self::from_spec), with paths relative to `folder`.
    pub(crate) fn from_spec_in(folder: &Path, spec: &str, role: Role) -> Option<Result<Self>> {
        let here = folder.join(".");
        let inline = |kind, line: &str| {
            let definition = Definition { kind, command: Some(Command::Line(line.to_owned())), ..Default::default() };
            Self::gather(definition, role, &here, false)
        };
        let source = match spec.split_once(':') {
            Some(("cmd", line)) => inline(Kind::Cmd, line),
            Some(("exec", line)) => inline(Kind::Exec, line),
            Some(("regex" | "field", _)) => return None,
            _ if spec.to_ascii_lowercase().ends_with(".toml") => Self::from_file(&folder.join(spec), role),
            _ => return None,
        };
        let folder = std::path::absolute(here).ok().and_then(|folder| folder.into_os_string().into_string().ok());
        let origin = folder.map(|folder| Origin { folder, spec: spec.to_owned() });
        Some(source.map(|source| Self { origin, ..source }))
    }

    /// Keeps the scratch folder that the definition was read from, if any, for as long as the definition lives.
    pub(crate) fn keeping(self, scratch: Option<Arc<TempDir>>) -> Self {
        Self { origin: self.origin.filter(|_| scratch.is_none()), _scratch: scratch, ..self }
    }

    /// A definition of the caller's own code.
    pub(crate) fn in_process(identity: Identity, options: CallOptions, handler: Handler, role: Role) -> Result<Self> {
        let Identity { name, version, config } = identity;
        let CallOptions { batch_size, jobs, cost_per_call, timeout, ahead } = options;
        let (name, version, params) = (Some(name), Some(version), Some(config).filter(|it| !it.is_empty()));
        let (kind, function, timeout) = (Kind::InProcess, name.clone(), timeout.map(|timeout| timeout.as_secs_f64()));
        let definition = Definition {
            kind,
            name,
            function,
            version,
            params,
            batch_size,
            jobs,
            cost_per_call,
            timeout,
            ..Default::default()
        };
        definition.check(role).map(|()| Self { definition, handler: Some(handler), ahead, ..Self::default() })
    }

    fn from_file(path: &Path, role: Role) -> Result<Self> {
        let text = file::read_text(path, MAX_DEFINITION_BYTES)?.replace("\r\n", "\n");
        let mut definition: Definition = file::parse_toml(&text, path)?;
        definition.name = definition.name.or_else(|| stem(path));
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        Self::gather(definition, role, folder, true).map_err(|error| error.at(path.display()))
    }

    /// Takes the paths out of `definition`, and reads the files that they lead to.
    pub(crate) fn gather(mut definition: Definition, role: Role, folder: &Path, keep_folders: bool) -> Result<Self> {
        definition.check_runnable(role)?;
        let folder = std::path::absolute(folder).map_err(|error| Error::io("find the current folder", error))?;
        if let Some(path) = definition.rubric_file.take() {
            definition.rubric = Some(file::read_text(&folder.join(path), MAX_DEFINITION_BYTES)?.replace("\r\n", "\n"));
        }
        let words = definition.command.as_ref().map(|it| command::words(it, &folder)).transpose()?.unwrap_or_default();
        let reserved = if definition.kind == Kind::Exec { definition.cell_files()?.to_vec() } else { Vec::new() };
        let mut gatherer = Gatherer::new(&folder, keep_folders, &reserved, &words);
        gatherer.runs_in_candidate = definition.kind == Kind::Exec && role == Role::Proposer;
        definition.files.take().iter().flatten().try_for_each(|listed| gatherer.list(listed))?;
        let mut watched: Vec<_> = gatherer.found.values().map(|path| Stamp::of(path)).collect();
        let portable = gatherer.command(&words)?;
        // The sandbox of an `exec` judge has no `.env` file, so none can change its verdicts.
        if definition.kind != Kind::Exec {
            definition.env_digest = digest_of_settings(gatherer.env_files.values())?;
        }
        let stamps = gatherer.found.values().map(|path| Stamp::of(path)).collect();
        let script = portable.iter().find_map(|word| gatherer.found.get(word.trim_start_matches("./")));
        watched.extend(script.map(|path| Stamp::of(path)));
        definition.name =
            definition.name.or_else(|| stem(script.map(PathBuf::as_path).or(portable.first().map(Path::new))?));
        definition.command = definition.command.map(|_| Command::Words(portable));
        Ok(Self { definition, files: read_files(gatherer.found)?, words, folder, watched, stamps, ..Self::default() })
    }

    /// Rebuilds a source from what [`decisive`](Self::decisive) and [`setup`](Self::setup) gave, with its files in a new
    /// scratch folder that lasts as long as the source and its clones. Runs nothing.
    #[boxed]
    pub(crate) async fn restore(decisive: &Value, setup: &Setup, role: Role, archive: &Archive) -> Result<Self> {
        let (mut definition, digests) = stored(decisive, setup)?;
        Definition { env_digest: None, ..definition.clone() }.check_runnable(role)?;
        // Another host's paths mean nothing here, and the author of a record must not choose what the sandbox can read.
        definition.read = None;
        let (mut files, mut total) = (BTreeMap::new(), 0);
        for (name, digest) in digests {
            let bytes = archive.objects.read(&digest).await?;
            total += bytes.len() as u64;
            if !is_contained(Path::new(&name)) || total > MAX_FILES_BYTES {
                return Err(Error::corrupt(format!(
                    "the stored file {name:?} is too large or lies outside its folder"
                )));
            }
            let executable = setup.executable.contains(&name);
            files.insert(name, SourceFile { bytes, digest, executable });
        }
        task::blocking(move || {
            let scratch = scratch_folder()?;
            let (words, folder) = (definition.words().to_vec(), scratch.path().to_owned());
            let source = Self { definition, files, words, folder, _scratch: Some(scratch.into()), ..Self::default() };
            source.write_files(&source.folder).map(|()| source)
        })
        .await
    }

    pub(crate) fn name(&self) -> &str {
        self.definition.name.as_deref().unwrap_or_default()
    }

    /// All that can change an answer: an object of settings, and under `files` the digest of each file.
    pub(crate) fn decisive(&self) -> Value {
        let files: BTreeMap<_, _> = self.files.iter().map(|(name, file)| (name, file.digest)).collect();
        let mut decisive = self.definition.keys().identity;
        decisive.insert("files".to_owned(), json::to_value(&files));
        decisive.into()
    }

    /// Whether calling `other` is the same as calling this.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        (&self.definition, &self.handler) == (&other.definition, &other.handler) && self.links() == other.links()
    }

    /// What it takes to run the definition again, besides its identity.
    pub(crate) fn setup(&self) -> Setup {
        let executable = self.files.iter().filter(|(_, file)| file.executable).map(|(name, _)| name.clone());
        Setup { settings: self.definition.keys().operational, executable: executable.collect() }
    }

    pub(crate) fn links(&self) -> Vec<Link> {
        let link = |file: &SourceFile| Link { digest: file.digest, bytes: file.bytes.len() as u64, node: false };
        self.files.values().map(link).collect()
    }

    /// Stages the objects of [`links`](Self::links).
    pub(crate) async fn put_files(&self, batch: &Batch) -> Result<()> {
        for file in self.files.values() {
            batch.put(file.bytes.clone()).await?;
        }
        Ok(())
    }

    /// How to run the command as it was written, beside the user's own files.
    pub(crate) fn launch(&self) -> Result<Launch> {
        let (program, args) = self.words.split_first().ok_or_else(|| Error::invalid("`command` is missing"))?;
        let program = if program.contains('/') { self.folder.join(program) } else { program.into() };
        Ok(Launch { program, args: args.to_vec(), folder: self.folder.clone(), watched: self.watched.clone() })
    }

    /// Refuses a definition whose [restored](Self::restore) copy on another host would behave differently, since the
    /// verdicts of both would be cached under one identity.
    pub(crate) fn check_travels(&self, sandboxed: bool) -> Result<()> {
        if self.definition.env_digest.is_some() {
            return Err(Error::invalid(format!("the .env file of {} does not travel with a job", self.name()))
                .with_hint("move its settings to a file with another ending, and its credentials to the environment"));
        }
        self.definition.check_runnable(Role::Judge)?;
        if sandboxed && self.definition.read.as_ref().is_some_and(|paths| !paths.is_empty()) {
            return Err(Error::invalid(format!("the `read` paths of {} do not travel with a job", self.name()))
                .with_hint("list them under `files`, or have each host score one shard with the judge's own file")
                .with_options(&["shard"]));
        }
        let folder_of = |program: PathBuf| program.parent()?.canonicalize().ok();
        let by_path = self.words.iter().zip(self.definition.words()).filter(|(written, stored)| written != stored);
        for (written, stored) in by_path.filter(|(written, _)| command::interpreter(written).is_some()) {
            if Sandbox::find(stored).and_then(folder_of) != folder_of(self.folder.join(written)) {
                return Err(Error::invalid(format!("tasks would run the {stored} on their PATH, and not {written}"))
                    .with_hint("put its folder first on PATH, as activating its environment does"));
            }
        }
        Ok(())
    }

    /// A file of the identity that has been written since it was read.
    pub(crate) fn changed_file(&self) -> Option<&Path> {
        self.stamps.iter().find_map(Stamp::changed)
    }

    /// Writes the files into `folder`, where the definition's own command can run.
    pub(crate) fn write_files(&self, folder: &Path) -> Result<()> {
        self.files.iter().try_for_each(|(name, file)| place(&folder.join(name), &file.bytes, file.executable))
    }
}

/// The definition that a record holds, and the digests of its files.
pub(crate) fn stored(decisive: &Value, setup: &Setup) -> Result<(Definition, BTreeMap<String, Digest>)> {
    let unreadable =
        |error| Error::newer(format!("this release cannot read a stored definition: {error}")).with_source(error);
    let mut keys = setup.settings.clone();
    keys.extend(decisive.as_object().cloned().unwrap_or_default());
    let files = serde_json::from_value(keys.remove("files").unwrap_or_default()).map_err(unreadable)?;
    let definition: Definition = serde_json::from_value(keys.into()).map_err(unreadable)?;
    // The setup is not covered by the identity, so a forged setup must not be able to change the command.
    let operational = definition.keys().operational;
    match setup.settings.keys().find(|key| !operational.contains_key(*key)) {
        Some(key) => Err(Error::corrupt(format!("a stored definition has `{key}` outside its identity"))),
        None => Ok((definition, files)),
    }
}

impl Definition {
    /// As [`check`](Self::check), and refuses in-process code, which neither a file nor a record can supply.
    fn check_runnable(&self, role: Role) -> Result<()> {
        if self.kind != Kind::InProcess {
            return self.check(role);
        }
        let [name, version] = [&self.function, &self.version].map(|it| it.as_deref().unwrap_or_default());
        Err(Error::missing(format!(
            "the {role} {name:?} (version {version:?}) runs only inside the program that defines it"
        ))
        .with_hint(format!("call the library from that program, and pass it the {role} {name:?}")))
    }

    /// The words of a command that has been gathered.
    pub(crate) fn words(&self) -> &[String] {
        match &self.command {
            Some(Command::Words(words)) => words,
            _ => &[],
        }
    }

    /// Where `exec` puts the output and the case.
    pub(crate) fn cell_files(&self) -> Result<[PathBuf; 2]> {
        let output = self.output_file.clone().unwrap_or_else(|| "output".into());
        if !is_contained(&output) {
            return Err(Error::invalid("`output_file` must be a relative path without `..`"));
        }
        Ok([output, "case.json".into()])
    }
}

fn stem(path: &Path) -> Option<String> {
    Some(path.file_stem()?.to_string_lossy().into_owned())
}
