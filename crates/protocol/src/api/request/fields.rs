//! The single declaration of every option for starting a session. Each entry becomes a field of
//! [`Request`], and therefore of the API, batch files and the OpenAPI document. Each entry also
//! becomes a flag and, if it is marked `for_agents`, an argument of the MCP tools.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    LocalChangeUpload, SeatRequest,
    flag::{CliFlag, CliHelpSection},
    lenient,
    values::FieldSettableByCliFlag,
};
use crate::{
    ContextMode, Document, Effort, Mode, ModeDescription, Network, Style,
    mode::{RequestFieldForSeatAgent, SpeakingOrder, StopRule},
};

macro_rules! start_options {
    ($(
        #[doc = $help:tt]
        $(#[serde $serde:tt])?
        $(#[schema $schema:tt])?
        $field:ident: $kind:ty = $flag:expr;
    )+) => {
        /// A request to start a session. The fields are named after the command-line flags. The
        /// aliases are the field names in the jobs of the earlier Bun tool that modelrunner
        /// replaces.
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
        #[serde(default)]
        pub struct Request {
            /// The mode to run. The default is `debate`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub mode: Option<Mode>,
            /// The question or task or, for a review, what to focus on. The topic is optional for a
            /// review, and for a critique that has a `draft`.
            #[serde(alias = "task", alias = "prompt", alias = "focus")]
            #[schema(required = true, min_length = 1)]
            pub topic: String,
            $(
                #[doc = $help]
                $(#[serde $serde])?
                $(#[schema $schema])?
                pub $field: $kind,
            )+
            #[serde(skip_serializing_if = "Option::is_none")]
            pub checkout: Option<LocalChangeUpload>,
            /// The request's remaining fields, which must be options that the chosen mode defines.
            #[serde(flatten)]
            #[schema(ignore)]
            pub mode_options: BTreeMap<String, serde_json::Value>,
        }

        impl Request {
            /// Gives each option that is not set the value that it has in `other`.
            pub(super) fn fill_unset_options(&mut self, other: Self) {
                $(
                    if self.$field == <$kind>::default() {
                        self.$field = other.$field;
                    }
                )+
                for (name, value) in other.mode_options {
                    self.mode_options.entry(name).or_insert(value);
                }
            }
        }

        pub(super) static DECLARATIONS: &[StartOptionDefinition] = &[$(StartOptionDefinition {
            field: stringify!($field),
            help: $help,
            flag: $flag,
            get: |request| &request.$field,
            get_mut: |request| &mut request.$field,
        }),+];
    };
}

start_options! {
    /// The first seat
    #[serde(alias = "creator")]
    agent1: Option<SeatRequest> = CliFlag::value("BACKEND").when(|mode| mode.has_seat(RequestFieldForSeatAgent::Agent1)).for_agents();
    /// The second seat
    #[serde(alias = "critic")]
    agent2: Option<SeatRequest> = CliFlag::value("BACKEND").when(|mode| mode.has_seat(RequestFieldForSeatAgent::Agent2)).for_agents();
    /// How many seats
    agents: Option<usize> = CliFlag::value("N").when(has_group).for_agents();
    /// The seats, one by one
    seats: Vec<SeatRequest> = CliFlag::value("BACKEND[:MODEL][=FRAMING]").named("seat").when(has_group).for_agents();
    /// At most this many rounds
    #[serde(alias = "max_rounds", alias = "maxRounds")]
    rounds: Option<u32> = CliFlag::value("N").alias("max-rounds").when(|mode| mode.has_rounds() && !mode.has_fixed_rounds).for_agents();
    /// Your own text, which stands as the first draft
    #[serde(deserialize_with = "lenient::document", skip_serializing_if = "Option::is_none")]
    #[schema(schema_with = lenient::document_schema)]
    draft: Option<Document> = CliFlag::value("FILE").when(|mode| mode.drafter().is_some()).for_agents();
    /// A unified diff to review
    #[serde(deserialize_with = "lenient::documents", skip_serializing_if = "Vec::is_empty")]
    #[schema(schema_with = lenient::documents_schema)]
    diff: Vec<Document> = CliFlag::value("FILE").when(ModeDescription::takes_change).for_agents();
    /// A pull request on GitHub, GitLab or Gitea: its address or, in a clone, its number
    #[serde(skip_serializing_if = "Option::is_none")]
    pr: Option<String> = CliFlag::value("URL|NUMBER").when(ModeDescription::takes_change).for_agents();
    /// The branch's name. Reviews of the same branch know each other's findings
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<String> = CliFlag::value("NAME").when(ModeDescription::takes_change).for_agents();
    /// Review files that match this pattern, although they are lock files, generated or vendored
    #[serde(skip_serializing_if = "Vec::is_empty")]
    include: Vec<String> = CliFlag::value("GLOB").when(ModeDescription::takes_change).for_agents();
    /// Leave out files that match this pattern. The report lists them
    #[serde(skip_serializing_if = "Vec::is_empty")]
    exclude: Vec<String> = CliFlag::value("GLOB").when(ModeDescription::takes_change).for_agents();
    /// Send only the diff and REVIEW.md, and do not let seats read the rest of the repository
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    diff_only: bool = CliFlag::SWITCH.when(ModeDescription::takes_change).for_agents();
    /// Read every file, even if the last review has read it as it is now
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    again: bool = CliFlag::SWITCH.when(ModeDescription::takes_change).for_agents();
    /// exploratory (propose and challenge, the default) or adversarial (for and against)
    style: Option<Style> = CliFlag::value("STYLE").when(ModeDescription::has_sides).for_agents();
    /// A contrarian speaks after every Nth round but the last
    #[serde(alias = "contrarianEvery")]
    contrarian_every: Option<u32> = CliFlag::value("N").when(has_contrarian).for_agents();
    /// The contrarian
    #[serde(alias = "contrarianBackend")]
    contrarian_backend: Option<SeatRequest> = CliFlag::value("BACKEND").when(has_contrarian).for_agents();
    /// The contrarian's model
    #[serde(alias = "contrarianModel")]
    contrarian_model: Option<String> = CliFlag::value("MODEL").when(has_contrarian);

    /// The choices that the seats vote on
    options: Vec<String> = CliFlag::value("TEXT").named("option").under(CliHelpSection::Deciding).when(ModeDescription::has_votes).for_agents();
    /// Stop once no seat has moved for two rounds
    until_settled: bool = CliFlag::SWITCH.under(CliHelpSection::Deciding).when(|mode| mode.stop_rules.contains(&StopRule::Settled)).for_agents();
    /// Wait after each round for optional guidance
    interactive: bool = CliFlag::SWITCH.under(CliHelpSection::Deciding).when(|mode| mode.kind == crate::SessionKind::Argument);
    /// Who writes the answer. By default, the first seat's agent
    judge: Option<SeatRequest> = CliFlag::value("BACKEND").under(CliHelpSection::Deciding).when(ModeDescription::has_verdict).for_agents();
    /// Whether a judge writes an answer
    verdict: Option<bool> = CliFlag::off("no-verdict", "Skip the judge's answer and its calls").under(CliHelpSection::Deciding).when(ModeDescription::has_verdict).for_agents();

    /// The backend of every seat that is not given its own
    backend: Option<SeatRequest> = CliFlag::value("BACKEND").under(CliHelpSection::EveryMode).for_agents();
    /// The model of every seat that names none, except the judge and the contrarian
    model: Option<String> = CliFlag::value("MODEL").under(CliHelpSection::EveryMode).for_agents();
    /// How hard the seats think: low, medium, high, xhigh or max
    effort: Option<Effort> = CliFlag::value("EFFORT").under(CliHelpSection::EveryMode).for_agents();
    /// What the models should know. A web address attaches that page, and `session:ID` an earlier session
    #[serde(deserialize_with = "lenient::documents")]
    #[schema(schema_with = lenient::documents_schema)]
    context: Vec<Document> = CliFlag::value("TEXT|FILE").under(CliHelpSection::EveryMode).for_agents();
    /// Let every seat search the web and read pages. Queries go to the search service, or else to each seat's provider
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    web: bool = CliFlag::SWITCH.under(CliHelpSection::EveryMode).for_agents();
    /// open (background, the default), strict (stay grounded in it) or none (not sent)
    #[serde(alias = "contextMode")]
    context_mode: Option<ContextMode> = CliFlag::value("MODE").under(CliHelpSection::EveryMode).for_agents();
    /// Whether the models are sent the saved backgrounds, as they are by default
    #[serde(skip_serializing_if = "Option::is_none")]
    background: Option<bool> = CliFlag::off("no-background", "Do not send the saved backgrounds").under(CliHelpSection::EveryMode).when(ModeDescription::takes_background).for_agents();
    /// Send your own background although colleagues can read the session
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    my_background: bool = CliFlag::SWITCH.under(CliHelpSection::EveryMode).when(ModeDescription::takes_background);
    /// Start no turn once the total cost reaches this many US dollars
    #[serde(alias = "maxBudget")]
    max_budget: Option<f64> = CliFlag::value("USD").under(CliHelpSection::EveryMode).for_agents();
    /// Start no turn once the total use reaches this many tokens
    max_tokens: Option<u64> = CliFlag::value("N").under(CliHelpSection::EveryMode).for_agents();
    /// Further tries of a turn after a rate limit, an overload or a dropped stream
    #[serde(alias = "maxRetries")]
    max_retries: Option<u32> = CliFlag::value("N").under(CliHelpSection::EveryMode);
    /// A name for the session in lists
    label: Option<String> = CliFlag::value("TEXT").under(CliHelpSection::EveryMode).for_agents();
    /// A tag for the archive
    tags: Vec<String> = CliFlag::value("TAG").named("tag").under(CliHelpSection::EveryMode);
    /// Keep the session out of the team's lists and searches
    private: bool = CliFlag::SWITCH.under(CliHelpSection::EveryMode).for_agents();

    /// Give seats a shell and files inside the sandbox, and the web unless the network is off
    tools: bool = CliFlag::SWITCH.under(CliHelpSection::Tools).for_agents();
    /// Whether tools run inside the sandbox, as they do by default
    sandbox: Option<bool> = CliFlag::off("no-sandbox", "Run tools in this folder with nothing to stop them").under(CliHelpSection::Tools);
    /// Give all seats one workspace
    #[serde(alias = "sharedSandbox")]
    shared_sandbox: bool = CliFlag::SWITCH.under(CliHelpSection::Tools);
    /// Paths that seats may read too
    read: Vec<String> = CliFlag::value("PATH").under(CliHelpSection::Tools);
    /// public (the default, except for a pull request), or none for the model endpoint alone
    network: Option<Network> = CliFlag::value("NETWORK").under(CliHelpSection::Tools);
}

fn has_group(mode: &ModeDescription) -> bool {
    mode.seat_group().is_some()
}

fn has_contrarian(mode: &ModeDescription) -> bool {
    mode.has_schedule(SpeakingOrder::BetweenRounds)
}

/// One entry of `start_options!`, with accessors for its field in a [`Request`].
pub(super) struct StartOptionDefinition {
    pub field: &'static str,
    pub help: &'static str,
    pub flag: CliFlag,
    pub get: fn(&Request) -> &dyn FieldSettableByCliFlag,
    pub get_mut: fn(&mut Request) -> &mut dyn FieldSettableByCliFlag,
}
