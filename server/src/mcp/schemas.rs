//! The definitions of the MCP tools. Their argument schemas are generated in the same way as those
//! of the OpenAPI document, so the doc comments on these types are sent to agents.

use protocol::{ModeDescription, Request};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

/// Wait a little for a session, and get its progress, with the answer or result once it has ended. Call it again while `finished` is false.
#[derive(Deserialize, ToSchema)]
pub(super) struct FollowSessionToolArgs {
    /// From a start or a search.
    pub session_id: String,
    /// 25 by default.
    #[schema(maximum = 50)]
    pub wait_seconds: Option<u64>,
    /// Leave out the turns up to this one: pass the `last_turn` of the call before.
    #[serde(default)]
    pub after_turn: u32,
}

/// Read a session's answer, a review's report, or a critique's last draft.
#[derive(Deserialize, ToSchema)]
pub(super) struct ReadVerdictToolArgs {
    /// From a start or a search.
    pub session_id: String,
    /// Include every turn in full. It can be long.
    #[serde(default)]
    pub transcript: bool,
    /// A long result comes in pages. Pass the `next_page` of the call before.
    #[schema(minimum = 1)]
    pub page: Option<usize>,
}

/// Send the seats a note, have the judge answer after the running turns (wrap_up) or without the slowest seats (answer_now), stop a session, or resume one that has halted.
#[derive(Deserialize, ToSchema)]
pub(super) struct SteerSessionToolArgs {
    /// From a start or a search.
    pub session_id: String,
    pub action: SteerSessionToolAction,
    /// The note. With another action, it is sent first.
    pub text: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum SteerSessionToolAction {
    Note,
    WrapUp,
    AnswerNow,
    Stop,
    Resume,
}

/// Ask a follow-up in a session that has ended. A quick reply from the judge or one seat is one paid model call. Then call follow_session for the answer.
#[derive(Deserialize, ToSchema)]
pub(super) struct FollowUpToolArgs {
    /// From a start or a search.
    pub session_id: String,
    pub text: String,
    /// A seat's name. The judge by default.
    pub seat: Option<String>,
    /// Ask every model again and get a new answer, in place of a quick reply. It costs a whole round.
    #[serde(default)]
    pub everyone: bool,
}

/// Search earlier sessions and the decisions that were recorded on them. Look here before paying for a question again.
#[derive(Deserialize, ToSchema)]
pub(super) struct SearchArchiveToolArgs {
    /// Words, "a phrase" and -exclusions.
    pub query: String,
    /// 10 by default.
    #[schema(minimum = 1, maximum = 50)]
    pub limit: Option<u32>,
    /// A search that ran out of time gives `searched_back_to` and a `cursor`. Pass that to go on.
    pub cursor: Option<String>,
}

/// Dismiss a review's finding, so that it is not raised again while its lines are unchanged. Do this only when the user has decided so. It is recorded in the audit log.
#[derive(Deserialize, ToSchema)]
pub(super) struct DismissFindingToolArgs {
    /// From a start or a search.
    pub session_id: String,
    /// The finding's `id`.
    pub finding: u32,
    pub why: Option<String>,
    /// Take a dismissal back.
    #[serde(default)]
    pub undo: bool,
    /// Dismiss the finding on every branch of its repository.
    #[serde(default)]
    pub repository: bool,
}

pub(super) const START_PREFIX: &str = "start_";

/// The extra arguments of a review on stdio, which select a change from the local repository.
#[derive(Default, Deserialize, ToSchema)]
#[serde(default)]
pub(super) struct GitChangeToolArgs {
    /// Review only what is staged. With no `diff`, all uncommitted changes in the working tree are reviewed by default.
    pub staged: bool,
    /// Review all that has changed in the working tree since its branch parted from this ref.
    pub base: Option<String>,
    /// Review this one commit.
    pub commit: Option<String>,
    /// Review these commits, as A..B.
    pub range: Option<String>,
    /// The absolute path of the repository or worktree that you are working in. By default, where this server was started.
    pub folder: Option<String>,
}

pub(super) fn tools(is_local: bool) -> Vec<Tool> {
    // Modes without rounds get no tool, because an agent can produce a single answer itself.
    let starts =
        modes::all().filter(|mode| mode.has_rounds()).map(|mode| start_tool(&mode, is_local));
    let others = [
        ("follow_session", plain_schema::<FollowSessionToolArgs>(), true),
        ("read_verdict", plain_schema::<ReadVerdictToolArgs>(), true),
        ("steer_session", plain_schema::<SteerSessionToolArgs>(), false),
        ("question_session", plain_schema::<FollowUpToolArgs>(), false),
        ("dismiss_finding", plain_schema::<DismissFindingToolArgs>(), false),
        ("search_archive", plain_schema::<SearchArchiveToolArgs>(), true),
    ];
    starts.chain(others.map(|(name, schema, only_reads)| tool(name, &schema, only_reads))).collect()
}

fn start_tool(mode: &ModeDescription, is_local: bool) -> Tool {
    let request = plain_schema::<Request>();
    let mut properties =
        json!({&mode.topic_name: {"type": "string", "description": mode.topic_help}});
    for option in mode.start_options().into_iter().filter(|option| option.for_agents) {
        let own = mode.own_options.iter().find(|own| own.name == option.field);
        let mut schema = match own {
            Some(own) => json!({"type": "string", "enum": own.choices}),
            None => request["properties"][&option.field].clone(),
        };
        let advice = match option.value_name {
            "BACKEND" => {
                ". Write BACKEND or BACKEND:MODEL, such as claude:opus, codex or ollama:qwen3"
            }
            "TEXT|FILE" => ". Give it as text: the models cannot see your conversation",
            _ if option.field == "diff" => ", or a document such as a plan. Give the text itself",
            "FILE" => ". Give the text itself",
            _ if option.field == "seats" => ", each as BACKEND[:MODEL][=FRAMING]",
            _ => "",
        };
        schema["description"] = format!("{}{advice}.", option.help).into();
        properties[option.name] = schema;
    }
    if is_local {
        let about = "Paths of files or folders for the models to read, such as a PDF or a source tree. Secrets are refused.";
        properties["files"] =
            json!({"type": "array", "items": {"type": "string"}, "description": about});
    }
    let mut required = vec![&*mode.topic_name];
    if mode.takes_change() && is_local {
        required = Vec::new();
        let selection = plain_schema::<GitChangeToolArgs>();
        for (name, schema) in selection["properties"].as_object().into_iter().flatten() {
            properties[name] = schema.clone();
        }
    } else if mode.takes_change() {
        required = vec!["diff"];
    }
    let description = format!(
        "{}. Every turn is a paid model call. It returns at once: then call follow_session.",
        mode.about
    );
    let schema =
        json!({"description": description, "properties": properties, "required": required});
    tool(&format!("{START_PREFIX}{}", mode.name), &schema, false)
}

fn tool(name: &str, schema: &Value, only_reads: bool) -> Tool {
    let input = JsonObject::from_iter([
        ("type".to_owned(), "object".into()),
        ("properties".to_owned(), schema["properties"].clone()),
        ("required".to_owned(), schema["required"].clone()),
        ("additionalProperties".to_owned(), false.into()),
    ]);
    let description = schema["description"].as_str().unwrap_or_default().to_owned();
    let mut tool = Tool::new(name.to_owned(), description, input);
    tool.annotations = Some(ToolAnnotations::new().read_only(only_reads).destructive(false));
    tool
}

/// Returns the schema of `T` with each field simplified, because several models' tool formats do
/// not support references, alternatives or null.
fn plain_schema<T: ToSchema>() -> Value {
    let mut named = Vec::new();
    T::schemas(&mut named);
    let named = named
        .into_iter()
        .map(|(name, schema)| (format!("#/components/schemas/{name}"), json!(schema)));
    let named = named.collect();
    let mut schema = json!(T::schema());
    for field in schema["properties"].as_object_mut().into_iter().flat_map(JsonObject::values_mut) {
        *field = simplify_schema(field, &named);
    }
    schema
}

fn simplify_schema(schema: &Value, named: &JsonObject) -> Value {
    let first = schema["oneOf"]
        .as_array()
        .and_then(|forms| forms.iter().find(|form| form["type"] != "null"));
    if let Some(inner) = first.or_else(|| named.get(schema["$ref"].as_str()?)) {
        return simplify_schema(inner, named);
    }
    let kept = ["type", "enum", "minimum", "maximum", "description", "items"];
    let simple = |key: &str| {
        let value = match (key, schema.get(key)?) {
            ("type", Value::Array(types)) => types.first()?.clone(),
            ("items", items) => simplify_schema(items, named),
            (_, value) => value.clone(),
        };
        Some((key.to_owned(), value))
    };
    Value::Object(kept.into_iter().filter_map(simple).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_tools_change_only_on_purpose() {
        let mut tools = serde_json::json!(super::tools(true));
        tools.sort_all_objects();
        insta::assert_snapshot!("tools", format!("{tools:#}"));
    }
}
