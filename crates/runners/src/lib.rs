//! Manages the runners in a user's home folder. A runner is an agent definition file pinned to one
//! model. This crate never replaces a file that it did not create, and removes only the runners
//! that the caller names.

mod definition;
mod links;

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use protocol::{
    Effort, InvalidInput,
    runner::{
        AddRunnerSubagentsRequest, FileAction, RunnerFileChangeOutcome, RunnerSubagentFile, Runtime,
    },
    text::headline,
};

pub use self::definition::model_name;
use self::definition::{PREFIX, field};

const CODEX_NOTE: &str = "Codex loads only TOML agents, so it does not list this one";

/// The runners (subagent definitions, each pinned to one model) in one home folder, and the
/// symbolic links through which agent CLIs find them.
pub struct InstalledSubagentFiles {
    pub home: PathBuf,
    /// The folder to use instead of `~/.claude`. `codex_home` does the same for `~/.codex`.
    pub claude_home: Option<PathBuf>,
    pub codex_home: Option<PathBuf>,
}

fn file_change(action: FileAction, path: &Path, note: Option<String>) -> RunnerFileChangeOutcome {
    RunnerFileChangeOutcome { action, path: path.display().to_string(), note }
}

fn read_text(path: &Path) -> Option<String> {
    documents::decode(&fs::read(path).ok()?)
}

impl InstalledSubagentFiles {
    pub fn folder(&self) -> PathBuf {
        self.home.join(".agents/agents")
    }

    pub fn folder_of(&self, runtime: Runtime) -> PathBuf {
        let custom_home = match runtime {
            Runtime::Claude => self.claude_home.clone(),
            Runtime::Codex => self.codex_home.clone(),
            Runtime::Cursor => None,
        };
        custom_home.unwrap_or_else(|| self.home.join(format!(".{runtime}"))).join("agents")
    }

    pub fn list(&self) -> Vec<RunnerSubagentFile> {
        let runner = |path: PathBuf| {
            let by_name = path.file_name()?.to_str()?.strip_prefix(PREFIX)?.strip_suffix(".md")?;
            let text = path.is_file().then(|| read_text(&path).unwrap_or_default())?;
            let model = field(&text, "model").unwrap_or_else(|| by_name.to_owned());
            Some(RunnerSubagentFile {
                model,
                path: path.display().to_string(),
                effort: field(&text, "effort"),
            })
        };
        let files = fs::read_dir(self.folder()).into_iter().flatten().flatten();
        let mut runners: Vec<RunnerSubagentFile> =
            files.filter_map(|entry| runner(entry.path())).collect();
        runners.sort_by(|one, other| one.path.cmp(&other.path));
        runners
    }

    /// Finds a runner (a subagent definition pinned to one model) by its model, or by the path of
    /// its file or of a link to that file.
    pub fn find(&self, field: &str, name: &str) -> Result<RunnerSubagentFile, InvalidInput> {
        let runners = self.list();
        let real = Path::new(name).canonicalize().ok();
        let by_model = runners.iter().find(|runner| runner.model.eq_ignore_ascii_case(name.trim()));
        let by_path = || {
            runners.iter().find(|runner| {
                real.is_some() && Path::new(&runner.path).canonicalize().ok() == real
            })
        };
        by_model.or_else(by_path).cloned().ok_or_else(|| {
            let advice =
                "`modelrunner runners list` shows them, and `modelrunner runners add` makes them.";
            InvalidInput::new(
                field,
                format!("There is no runner {:?}. {advice}", headline(name, 80)),
            )
        })
    }

    /// Returns the instructions in the body of a subagent's definition file, or `None` if there are
    /// none.
    pub fn instructions(runner: &RunnerSubagentFile) -> Option<String> {
        Some(definition::body(&read_text(Path::new(&runner.path))?)).filter(|body| !body.is_empty())
    }

    /// Returns the path at which the subagent definition for `model` is stored, or would be
    /// created.
    pub fn definition_path(&self, model: &str) -> PathBuf {
        let known = self.list().into_iter().find(|runner| runner.model.eq_ignore_ascii_case(model));
        known.map_or_else(
            || self.folder().join(definition::file_stem(model) + ".md"),
            |runner| runner.path.into(),
        )
    }

    /// Creates or updates a runner (a subagent definition pinned to one model) for each model, with
    /// the symbolic links to it. Nothing is written if any model name is invalid.
    pub fn add(
        &self,
        AddRunnerSubagentsRequest { models, effort, runtimes, no_links }: &AddRunnerSubagentsRequest,
    ) -> Result<Vec<RunnerFileChangeOutcome>, InvalidInput> {
        let models = models.iter().map(|model| model_name(model)).collect::<Result<Vec<_>, _>>()?;
        if models.is_empty() {
            return Err(InvalidInput::new("models", "Name at least one model."));
        }
        let runtimes = if runtimes.is_empty() { &[Runtime::Claude] } else { &runtimes[..] };
        let mut changes: Vec<RunnerFileChangeOutcome> = Vec::new();
        for model in models {
            let path = self.definition_path(model);
            let written = write_definition(&path, model, *effort);
            let mut model_changes = vec![written.unwrap_or_else(|error| {
                file_change(FileAction::Skipped, &path, Some(error.to_string()))
            })];
            if model_changes[0].action != FileAction::Skipped && !no_links {
                for runtime in runtimes {
                    let mut link = links::make(&self.folder_of(*runtime), &path);
                    if link.note.is_none() && *runtime == Runtime::Codex {
                        link.note = Some(CODEX_NOTE.to_owned());
                    }
                    model_changes.push(link);
                }
            }
            for next in model_changes {
                if next.action != FileAction::Unchanged
                    || changes.iter().all(|earlier| earlier.path != next.path)
                {
                    changes.push(next);
                }
            }
        }
        Ok(changes)
    }

    /// Returns every file that removing the named runners (subagent definitions) would delete. The
    /// symbolic links to each definition come before the definition itself.
    pub fn files_of(&self, names: &[String]) -> Result<Vec<PathBuf>, InvalidInput> {
        let mut files = Vec::new();
        for name in names {
            let definition = PathBuf::from(self.find("models", name)?.path);
            let links = Runtime::ALL
                .iter()
                .filter_map(|runtime| links::find(&self.folder_of(*runtime), &definition));
            for file in links.chain([definition.clone()]) {
                if !files.contains(&file) {
                    files.push(file);
                }
            }
        }
        Ok(files)
    }

    pub fn remove(&self, names: &[String]) -> Result<Vec<RunnerFileChangeOutcome>, InvalidInput> {
        let remove = |file: &PathBuf| match fs::remove_file(file) {
            Ok(()) => file_change(FileAction::Removed, file, None),
            Err(error) => file_change(FileAction::Skipped, file, Some(error.to_string())),
        };
        Ok(self.files_of(names)?.iter().map(remove).collect())
    }
}

/// Creates the subagent definition at `path`, or updates its reasoning effort. The write is atomic.
fn write_definition(
    path: &Path,
    model: &str,
    effort: Option<Effort>,
) -> io::Result<RunnerFileChangeOutcome> {
    let write_temp_file = |path: &Path, bytes: &[u8], permissions| {
        let mut file = tempfile::Builder::new()
            .permissions(permissions)
            .tempfile_in(path.parent().unwrap_or(path))?;
        file.write_all(bytes).map(|()| file)
    };
    if path.symlink_metadata().is_err() {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let readable = std::os::unix::fs::PermissionsExt::from_mode(0o644);
        write_temp_file(path, definition::new_definition(model, effort).as_bytes(), readable)?
            .persist_noclobber(path)?;
        return Ok(file_change(FileAction::Created, path, None));
    }

    let real = path.canonicalize()?;
    let text = read_text(path).unwrap_or_default();
    let other = field(&text, "model").filter(|existing| !existing.eq_ignore_ascii_case(model));
    if let Some(other) = other {
        return Err(io::Error::other(format!(
            "it defines {}, and was left alone",
            headline(&other, 40)
        )));
    }
    let Some(effort) =
        effort.filter(|effort| field(&text, "effort").as_deref() != Some(effort.as_str()))
    else {
        return Ok(file_change(FileAction::Unchanged, path, None));
    };
    let changed = definition::with_effort(&fs::read(&real)?, effort);
    let changed = changed
        .ok_or_else(|| io::Error::other("it has no front matter in UTF-8 to put the effort in"))?;
    write_temp_file(&real, &changed, real.metadata()?.permissions())?.persist(&real)?;
    Ok(file_change(FileAction::Updated, path, Some(format!("effort: {effort}"))))
}
