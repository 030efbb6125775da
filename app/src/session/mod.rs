//! A session, live: at `/s/:id`, or for a guest at `/shared/:token`.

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
mod live;
mod metadata;
mod outline;
mod place;
mod questions;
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
    context::{Wanted as WantedDocument, page as context_page},
    data::{ACCESS_ENDED, PageUpdate},
    export::export_html,
    metadata::FileSession,
    streaming::DraftRenderer,
};
use self::{
    data::SessionData,
    following::Following,
    live::{Live, Purpose},
};
use crate::{Erase, browser, page::reload, visitor::visitor};

/// For other people's comments.
const METADATA_POLL_INTERVAL: Duration = Duration::from_secs(4);

/// A session as its page starts with it.
#[derive(Serialize, Deserialize)]
pub struct SessionPage {
    data: SessionData,
    /// The path of the page.
    base: String,
    /// The turn whose comment box is open.
    commenting: Option<u32>,
}

impl SessionPage {
    pub fn is_active(&self) -> bool {
        self.data.transcript.state.is_active()
    }

    #[cfg(feature = "ssr")]
    pub fn title(&self) -> String {
        attention::tab_title(&self.data.transcript, &self.data.extras, false)
    }
}

#[cfg(feature = "ssr")]
pub async fn load(
    name: String,
    commenting: Option<u32>,
) -> Result<SessionPage, crate::page::PageError> {
    let data = data::load(name.clone()).await?;
    Ok(SessionPage { base: page_of(&data.transcript.id, &name), data, commenting })
}

/// The path of a session's page. A guest knows it only by `name`, which is the link's token.
#[cfg(feature = "ssr")]
fn page_of(id: &protocol::SessionId, name: &str) -> String {
    if visitor().is_inside {
        crate::link(format!("/s/{id}"))
    } else {
        crate::link(format!("/shared/{name}"))
    }
}

pub fn view(opening: SessionPage) -> AnyView {
    let is_active = opening.is_active();
    let SessionPage { data, base, commenting } = opening;
    let live = Live::new(data, Purpose::Page, base);
    live.commenting.set(commenting);
    let following = Following::new(live);
    let wants_notice = RwSignal::new(false);
    socket::connect(live, following);
    provide_context(following);
    place::keep_and_restore();
    if visitor().is_inside {
        browser::every(METADATA_POLL_INTERVAL, move || {
            if !document().hidden() && !live.cut_off.get_untracked() {
                reload(live.extras, metadata::load_extras(live.id()));
            }
        });
    }
    view! {
        <attention::Attention live wants_notice />
        {is_active.then(|| view! { <noscript inner_html=r#"<meta http-equiv="refresh" content="15">"#></noscript> })}
        <Transcript live><controls::Controls live following wants_notice /></Transcript>
    }
    .erased()
}

fn expiry(live: Live) -> impl IntoView {
    move || {
        let day = live.extras.read().metadata.expires_on?;
        let text = format!(
            "The team's retention rule deletes this session on {day}, unless someone adds to it or marks it to keep."
        );
        Some(view! { <p class="faint">{text}</p> })
    }
}

/// `children` are the controls, which stand under the latest result.
#[component]
fn Transcript(live: Live, #[prop(optional)] children: Option<Children>) -> impl IntoView {
    let class = live.transcript.with_untracked(|transcript| {
        format!("session {} {}", transcript.spec.mode, seats::layout_class(transcript))
    });
    let is_over = live.memo(|transcript| transcript.state.is_over());
    let is_team_page = live.purpose == Purpose::Page && visitor().is_inside;
    let controls = view! {
        {children.map(|children| children())}
        {is_team_page.then(|| view! { <decision::Decision live /> {expiry(live)} })}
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
            <summary::Summary live />
        </div>
    }
    .erased()
}
