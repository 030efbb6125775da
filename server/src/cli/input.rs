//! What a command reads from its user's files and stdin. A server never comes here.

use std::{
    io,
    path::{Path, PathBuf},
};

use engine::Config;
use protocol::{
    Document, InvalidInput,
    text::{headline, size},
};
use tokio::task::spawn_blocking;

use crate::local_files::{self, bytes};

/// The bytes of `path` or stdin, which may be `most` long under the limit called `setting`.
pub async fn within(
    field: &str,
    path: &Path,
    most: usize,
    setting: &str,
) -> Result<Vec<u8>, InvalidInput> {
    let read = bytes(path, most).await;
    let bytes = read.map_err(|error| refusal(field, path, &format!("cannot be read: {error}")))?;
    if bytes.len() > most {
        let problem = format!("is over the limit of {} (limits.{setting})", size(most as u64));
        return Err(refusal(field, path, &problem));
    }
    Ok(bytes)
}

pub async fn text(
    field: &str,
    path: &Path,
    most: usize,
    setting: &str,
) -> Result<String, InvalidInput> {
    decode(field, path, &within(field, path, most, setting).await?)
}

pub fn decode(field: &str, path: &Path, bytes: &[u8]) -> Result<String, InvalidInput> {
    documents::decode(bytes)
        .ok_or_else(|| refusal(field, path, "is not text. If it is, save it as UTF-8"))
}

fn refusal(field: &str, path: &Path, problem: &str) -> InvalidInput {
    let name =
        if path == Path::new("-") { "The input".to_owned() } else { path.display().to_string() };
    InvalidInput::new(field, format!("{name} {problem}."))
}

/// Several words make one text, and `-` among them stands for stdin.
pub async fn words(
    field: &str,
    mut words: Vec<String>,
    config: &Config,
) -> Result<String, InvalidInput> {
    let alone = words.len() == 1;
    // In "this - or that" the dash is a word, so it counts only at either end.
    let at = [0, words.len().saturating_sub(1)]
        .into_iter()
        .find(|at| words.get(*at).is_some_and(|word| word == "-"));
    if let Some(at) = at {
        let piped = text(field, Path::new("-"), config.limits.text_bytes, "text_bytes").await?;
        words[at] = if alone { piped } else { format!("\n\n{piped}\n\n") };
    }
    Ok(words.join(" "))
}

/// A warning if some of `words` name files, since only their names would be sent.
pub fn files_among(words: &[String], what: &str, config: &Config) -> Option<String> {
    let is_file = |word: &&String| {
        let path = config.expand(Path::new(word));
        path.is_file() && (words.len() == 1 || word.contains(['.', '/']))
    };
    let quote = |word: &String| shlex::try_quote(word).unwrap_or_default().into_owned();
    let files: Vec<String> = words.iter().filter(is_file).map(quote).collect();
    let flags: Vec<String> = files.iter().take(3).map(|file| format!("--context {file}")).collect();
    let names = headline(&files.join(", "), 200);
    let flags = flags.join(" ");
    (!files.is_empty()).then(|| {
        format!(
            "The {what} names {names}, but the seats get only the name. To send what is in a file, \
             give each its own flag, as in `{flags}`, or pass their folder."
        )
    })
}

/// The `--context` values: each a file or a folder if it names one, and otherwise the text itself.
pub async fn context(
    values: impl IntoIterator<Item = String>,
    as_source: bool,
    config: &Config,
) -> Result<Vec<Document>, InvalidInput> {
    let mut all = Vec::new();
    for value in values {
        let read =
            documents_in(value, documents::Options { as_source, ..Default::default() }, config)
                .await;
        all.extend(read.map_err(|message| InvalidInput::new("context", message))?);
        config.limits.context(&all)?;
    }
    Ok(all)
}

/// The `--draft` file.
pub async fn draft(name: &str, as_source: bool, config: &Config) -> Result<Document, InvalidInput> {
    let refuse = |message| InvalidInput::new("draft", message);
    let path = config.expand(Path::new(name));
    if name != "-" && (!path.exists() || path.is_dir()) {
        return Err(refuse(format!("There is no file {}.", headline(name, 300))));
    }
    let read = documents_in(
        name.to_owned(),
        documents::Options { as_source, ..Default::default() },
        config,
    )
    .await;
    Ok(read.map_err(refuse)?.pop().unwrap_or_default())
}

/// A file or a folder to review, with each file under the path that leads to it.
pub async fn named_files(
    name: &str,
    as_source: bool,
    config: &Config,
) -> Result<Vec<Document>, InvalidInput> {
    let path = config.expand(Path::new(name));
    if name != "-" && !path.exists() {
        let message = format!(
            "There is no file {}. To say what to look at, use --focus.",
            headline(name, 300)
        );
        return Err(InvalidInput::new("diff", message));
    }
    let options = documents::Options { as_source, keeps_keys: true };
    let read = documents_in(name.to_owned(), options, config).await;
    let mut files = read.map_err(|message| InvalidInput::new("diff", message))?;
    for file in files.iter_mut().filter(|_| name != "-") {
        let is_inside = path.is_dir() && !file.title().ends_with('/');
        file.name = Some(
            if is_inside { path.join(file.title()) } else { path.clone() }.display().to_string(),
        );
    }
    Ok(files)
}

async fn documents_in(
    value: String,
    options: documents::Options,
    config: &Config,
) -> Result<Vec<Document>, String> {
    let path: PathBuf = config.expand(Path::new(value.trim()));
    let limits = config.limits.clone();
    if value != "-" && !path.exists() {
        if documents::looks_like_path(value.trim()) {
            let value = headline(&value, 300);
            return Err(format!(
                "There is no file {value}. If that is meant as text, pipe it to `--context -`."
            ));
        }
        return Ok(vec![Document::pasted(value.trim().replace("\r\n", "\n"))]);
    }
    let name = if value == "-" { "stdin".to_owned() } else { value };
    local_files::read(name, path, options, limits).await
}

/// One line that must not be seen: typed at a terminal with no echo, or piped in. `None` on Ctrl-C.
pub async fn secret(prompt: &str, context: &super::Context) -> Option<String> {
    use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

    let usual = tcgetattr(io::stdin()).ok();
    if let Some(mut quiet) = usual.clone() {
        quiet.local_modes.remove(LocalModes::ECHO);
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &quiet);
        context.terminal.say(super::TextStyle::BOLD, prompt);
    }
    let line = line(context).await;
    for usual in &usual {
        tcsetattr(io::stdin(), OptionalActions::Now, usual).unwrap_or(());
    }
    line
}

/// Whether to go ahead. With nobody to ask, only `--yes` says so.
pub async fn confirm(
    question: &str,
    yes: bool,
    context: &super::Context,
) -> Result<bool, InvalidInput> {
    if yes {
        return Ok(true);
    }
    if !io::IsTerminal::is_terminal(&io::stdin()) {
        return Err(InvalidInput::new(
            "yes",
            "Nothing was changed: there is no terminal to ask at. Add --yes.",
        ));
    }
    context.terminal.say(super::TextStyle::BOLD, &format!("{question} [y/N]"));
    let agreed = line(context)
        .await
        .is_some_and(|answer| ["y", "yes"].contains(&&*answer.trim().to_lowercase()));
    if !agreed {
        context.terminal.progress("Nothing was changed.");
    }
    Ok(agreed)
}

/// `None` on Ctrl-C.
async fn line(context: &super::Context) -> Option<String> {
    let read =
        spawn_blocking(|| io::stdin().lines().next().and_then(Result::ok).unwrap_or_default());
    Some(
        context
            .shutdown
            .run_until_cancelled(read)
            .await?
            .ok()?
            .trim_start_matches('\u{feff}')
            .to_owned(),
    )
}
