//! Reads a command's input from the user's files and from stdin. Server code never calls this
//! module.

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

const MAX_OFFERED_PAGES: usize = 3;

/// Reads the file at `path`, or stdin if it is `-`, and refuses more than `max_bytes`. `setting` is
/// the name of that limit in the configuration, for the error message.
pub async fn read_limited(
    field: &str,
    path: &Path,
    max_bytes: usize,
    setting: &str,
) -> Result<Vec<u8>, InvalidInput> {
    let read = bytes(path, max_bytes).await;
    let bytes = read.map_err(|error| refusal(field, path, &format!("cannot be read: {error}")))?;
    if bytes.len() > max_bytes {
        let problem = format!("is over the limit of {} (limits.{setting})", size(max_bytes as u64));
        return Err(refusal(field, path, &problem));
    }
    Ok(bytes)
}

pub async fn text(
    field: &str,
    path: &Path,
    max_bytes: usize,
    setting: &str,
) -> Result<String, InvalidInput> {
    decode(field, path, &read_limited(field, path, max_bytes, setting).await?)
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

/// Joins command-line words into one text. A `-` as the first or last word is replaced with stdin.
pub async fn words(
    field: &str,
    mut words: Vec<String>,
    config: &Config,
) -> Result<String, InvalidInput> {
    let alone = words.len() == 1;
    // In "this - or that" the dash is punctuation, so a dash means stdin only at either end.
    let index = [0, words.len().saturating_sub(1)]
        .into_iter()
        .find(|index| words.get(*index).is_some_and(|word| word == "-"));
    if let Some(index) = index {
        let piped = text(field, Path::new("-"), config.limits.text_bytes, "text_bytes").await?;
        words[index] = if alone { piped } else { format!("\n\n{piped}\n\n") };
    }
    Ok(words.join(" "))
}

/// Returns a warning if some of `words` are names of files, since the models would get only the
/// names and not the contents.
pub fn warning_about_file_names(
    words: &[String],
    field_label: &str,
    config: &Config,
) -> Option<String> {
    let is_file = |word: &&String| {
        let path = config.expand(Path::new(word));
        path.is_file() && (words.len() == 1 || word.contains(['.', '/']))
    };
    let quote = |word: &String| shlex::try_quote(word).unwrap_or_default().into_owned();
    let files: Vec<String> = words.iter().filter(is_file).map(quote).collect();
    if files.is_empty() {
        return None;
    }
    let flags: Vec<String> = files.iter().take(3).map(|file| format!("--context {file}")).collect();
    let names = headline(&files.join(", "), 200);
    let flags = flags.join(" ");
    Some(format!(
        "The {field_label} names {names}, but the seats get only the name. To send what is in a file, \
         give each its own flag, as in `{flags}`, or pass their folder."
    ))
}

/// Reads the `--context` values. A value that names a file or a folder is read from disk, a web
/// address is downloaded, and any other value is used as text.
pub async fn context(
    values: impl IntoIterator<Item = String>,
    as_source: bool,
    config: &Config,
) -> Result<Vec<Document>, InvalidInput> {
    let mut all = Vec::new();
    for value in values {
        if protocol::is_web_address(value.trim()) {
            all.push(config.read_page(value.trim(), true).await?);
            continue;
        }
        let read =
            documents_in(value, documents::ReadOptions { as_source, ..Default::default() }, config)
                .await;
        all.extend(read.map_err(|message| InvalidInput::new("context", message))?);
    }
    lookups::bundle_large_context(&mut all, config.limits.context_bytes);
    config.limits.context(&all)?;
    Ok(all)
}

/// Offers to attach the pages whose addresses are in the question, which the seats could not
/// otherwise read. Returns a warning instead if there is nobody to ask.
pub async fn offer_pages(
    request: &mut protocol::Request,
    may_ask: bool,
    context: &super::CommandContext,
) -> Result<Option<String>, InvalidInput> {
    let has_web =
        request.web || (request.tools && request.network != Some(protocol::Network::None));
    let has_page = request.context.iter().any(|document| document.url().is_some());
    let mut addresses: Vec<&str> =
        protocol::web_addresses(&request.topic).take(MAX_OFFERED_PAGES).collect();
    addresses.dedup();
    let Some(first) = addresses.first().filter(|_| !has_web && !has_page) else { return Ok(None) };
    if !(may_ask
        && io::IsTerminal::is_terminal(&io::stdin())
        && io::IsTerminal::is_terminal(&io::stderr()))
    {
        let flag = shlex::try_quote(first).unwrap_or_default();
        return Ok(Some(format!(
            "The seats get the address but not the page. To send the page, add `--context {flag}` or `--web`."
        )));
    }
    for address in addresses {
        context.terminal.print_stderr(
            super::TextStyle::BOLD,
            &format!("Read {} and send it to the seats? [y/N]", headline(address, 200)),
        );
        if is_yes(context).await {
            request.context.push(context.host.config.read_page(address, true).await?);
        }
    }
    Ok(None)
}

/// Reads the file that `--draft` names.
pub async fn draft(name: &str, as_source: bool, config: &Config) -> Result<Document, InvalidInput> {
    let refuse = |message| InvalidInput::new("draft", message);
    let path = config.expand(Path::new(name));
    if name != "-" && (!path.exists() || path.is_dir()) {
        return Err(refuse(format!("There is no file {}.", headline(name, 300))));
    }
    let read = documents_in(
        name.to_owned(),
        documents::ReadOptions { as_source, ..Default::default() },
        config,
    )
    .await;
    Ok(read.map_err(refuse)?.pop().unwrap_or_default())
}

/// Reads a file or a folder to review. Each document is named with its file's path, starting with
/// the path that was typed.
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
    let options = documents::ReadOptions { as_source, keeps_keys: true };
    let read = documents_in(name.to_owned(), options, config).await;
    let mut files = read.map_err(|message| InvalidInput::new("diff", message))?;
    if name == "-" {
        return Ok(files);
    }
    for file in &mut files {
        let is_inside = path.is_dir() && !file.title().ends_with('/');
        file.name = Some(
            if is_inside { path.join(file.title()) } else { path.clone() }.display().to_string(),
        );
    }
    Ok(files)
}

async fn documents_in(
    value: String,
    options: documents::ReadOptions,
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

/// Reads one secret line, from a terminal with echo turned off or from a pipe. Returns `None` if
/// the user presses Ctrl-C.
pub async fn secret(prompt: &str, context: &super::CommandContext) -> Option<String> {
    use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

    let original_mode = tcgetattr(io::stdin()).ok();
    if let Some(mut no_echo_mode) = original_mode.clone() {
        no_echo_mode.local_modes.remove(LocalModes::ECHO);
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &no_echo_mode);
        context.terminal.print_stderr(super::TextStyle::BOLD, prompt);
    }
    let line = line(context).await;
    if let Some(original_mode) = &original_mode {
        tcsetattr(io::stdin(), OptionalActions::Now, original_mode).unwrap_or(());
    }
    line
}

/// Asks a yes-or-no question, and returns whether the user agreed. If stdin is not a terminal, the
/// user must pass `--yes`.
pub async fn confirm(
    question: &str,
    yes: bool,
    context: &super::CommandContext,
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
    context.terminal.print_stderr(super::TextStyle::BOLD, &format!("{question} [y/N]"));
    let agreed = is_yes(context).await;
    if !agreed {
        context.terminal.progress("Nothing was changed.");
    }
    Ok(agreed)
}

async fn is_yes(context: &super::CommandContext) -> bool {
    line(context).await.is_some_and(|answer| ["y", "yes"].contains(&&*answer.trim().to_lowercase()))
}

/// Reads one line from stdin, or returns `None` if the user presses Ctrl-C.
async fn line(context: &super::CommandContext) -> Option<String> {
    let read =
        spawn_blocking(|| io::stdin().lines().next().and_then(Result::ok).unwrap_or_default());
    let line = context.shutdown.run_until_cancelled(read).await?.ok()?;
    Some(line.trim_start_matches('\u{feff}').to_owned())
}
