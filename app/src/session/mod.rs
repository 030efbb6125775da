//! The live session page, at `/s/:id`, or at `/shared/:token` for a guest.

mod annotations;
mod attention;
#[cfg(feature = "ssr")]
mod brief;
#[cfg(feature = "ssr")]
pub mod changes;
mod chart;
mod citations;
mod claims;
mod comments;
#[cfg(feature = "ssr")]
pub mod compare;
mod context;
mod controls;
mod conversation;
mod data;
mod decision;
#[cfg(feature = "ssr")]
mod export;
mod following;
pub mod fork;
mod forward;
mod heading;
mod html;
mod live;
mod metadata;
mod outline;
mod partial_html;
mod place;
#[cfg(feature = "ssr")]
pub mod post;
mod questions;
#[cfg(feature = "ssr")]
mod renderer;
#[cfg(feature = "ssr")]
mod rendering;
mod result;
mod review;
mod rows;
mod seats;
mod socket;
mod steering;
mod streaming;
mod summary;
mod toolbar;
mod turn;
mod verdict;

use std::time::Duration;

use leptos::prelude::*;
use protocol::SessionKind;
use serde::{Deserialize, Serialize};

#[cfg(feature = "ssr")]
pub(crate) use self::review::DismissFinding;
pub(crate) use self::steering::SteerSession;
#[cfg(feature = "ssr")]
pub use self::{
    brief::brief_html,
    context::{ContextDocumentQuery, page as context_page},
    data::{ACCESS_ENDED_CLOSE_CODE, PageUpdate},
    export::export_html,
    metadata::ManageSession,
    renderer::PartialReplyRenderer,
};
use self::{
    data::InitialSessionState,
    following::AutoScroll,
    live::{LiveSession, TranscriptRenderTarget},
};
use crate::{IntoErasedView, browser, page::reload, visitor::visitor};

/// The interval at which the page reloads the session's annotations, to pick up other users'
/// comments.
const METADATA_POLL_INTERVAL: Duration = Duration::from_secs(4);

/// The data from which a session page is first rendered.
#[derive(Serialize, Deserialize)]
pub struct SessionPageData {
    data: InitialSessionState,
    /// The URL path of this page.
    base: String,
    /// The number of the turn whose comment box is open.
    commenting: Option<u32>,
}

impl SessionPageData {
    pub fn is_active(&self) -> bool {
        self.data.transcript.state.is_active()
    }

    #[cfg(feature = "ssr")]
    pub fn title(&self) -> String {
        attention::tab_title(&self.data.transcript, &self.data.annotations, false)
    }
}

#[cfg(feature = "ssr")]
pub async fn load(
    name: String,
    commenting: Option<u32>,
) -> Result<SessionPageData, crate::page::PageError> {
    let data = data::load(name.clone()).await?;
    Ok(SessionPageData {
        base: crate::request::session_path(&data.transcript.id, &name),
        data,
        commenting,
    })
}

pub fn view(page: SessionPageData) -> AnyView {
    let is_active = page.is_active();
    let SessionPageData { data, base, commenting } = page;
    let live = LiveSession::new(data, TranscriptRenderTarget::Page, base);
    live.commenting.set(commenting);
    let auto_scroll = AutoScroll::new(live);
    let wants_notification = RwSignal::new(false);
    socket::connect(live, auto_scroll);
    provide_context(auto_scroll);
    place::preserve_reading_position();
    if visitor().has_app_access {
        browser::every(METADATA_POLL_INTERVAL, move || {
            if !document().hidden() && !live.is_disconnected.get_untracked() {
                reload(live.annotations, annotations::load_extras(live.id()));
            }
        });
    }
    view! {
        <attention::ProgressAnnouncer live wants_notification />
        {is_active.then(|| view! { <noscript inner_html=r#"<meta http-equiv="refresh" content="15">"#></noscript> })}
        <Transcript live><controls::Controls live auto_scroll wants_notification /></Transcript>
    }
    .erased()
}

fn expiry_notice(live: LiveSession) -> impl IntoView {
    move || {
        let day = live.annotations.read().metadata.expires_on?;
        let text = format!(
            "The team's retention rule deletes this session on {day}, unless someone adds to it or marks it to keep."
        );
        Some(view! { <p class="faint">{text}</p> })
    }
}

/// Renders the whole session. `children` are the controls, which appear below the latest result.
#[component]
fn Transcript(live: LiveSession, #[prop(optional)] children: Option<Children>) -> impl IntoView {
    let class = live.transcript.with_untracked(|transcript| {
        format!("session {} {}", transcript.spec.mode, seats::layout_class(transcript))
    });
    let is_over = live.memo(|transcript| transcript.state.is_over());
    let is_team_page =
        live.render_target == TranscriptRenderTarget::Page && visitor().has_app_access;
    let controls = view! {
        {children.map(|children| children())}
        {is_team_page.then(|| view! { <decision::Decision live /> {expiry_notice(live)} })}
    };
    let body = match live.transcript.with_untracked(|transcript| transcript.mode.kind) {
        SessionKind::Review => review::body(live, controls.erased()),
        SessionKind::Argument => conversation::body(live, controls.erased()),
        SessionKind::Prompt => view! { <conversation::Conversation live /> {controls} }.erased(),
    };
    view! {
        <div class=class>
            <heading::Heading live />
            {body}
            {move || is_over.get().then(|| view! { <chart::StanceChart live /> })}
            <summary::SessionFooter live />
        </div>
    }
    .erased()
}
