//! The `/settings/webhooks` page, which lists the webhooks and the results of their deliveries.

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::{
    text::count,
    webhooks::{Webhook, WebhookDelivery, WebhookEvent},
};

use super::{fields::PostForm, result_banner};
use crate::{
    FormPostResult, IntoErasedView,
    page::PageError,
    parts::{LocalTime, options},
    sending::IdempotencyField,
};

const PAGE: &str = "/settings/webhooks";

pub(crate) async fn page() -> Result<AnyView, PageError> {
    let engine = crate::request::engine()?;
    let webhooks = engine.webhooks().list().await?;
    let deliveries = engine.webhooks().deliveries().await?;
    let (typed, error) = FormPostResult::in_this_request().refusal();
    let formats = [("slack", "A chat message, as Slack takes it"), ("json", "JSON, for a program")]
        .map(|(value, label)| (value.to_owned(), label.to_owned()));
    let event = |event: &WebhookEvent| {
        let is_on = error.is_none() || typed.is_on(event.as_str());
        view! { <label class="check"><input type="checkbox" name=event.as_str() checked=is_on />{event.describe()}</label> }
    };
    let delivery = |delivery: WebhookDelivery| {
        let origin = webhooks
            .iter()
            .find(|webhook| webhook.id == delivery.webhook)
            .map(|webhook| webhook.origin.clone());
        delivery_row(delivery, origin.unwrap_or_default())
    };
    let deliveries: Vec<AnyView> = deliveries.into_iter().map(delivery).collect();
    Ok(view! {
        <Title text="Webhooks" />
        <div class="settings">
            <h1>"Webhooks"</h1>
            {result_banner(FormPostResult::in_this_request())}
            <ul class="rules">{webhooks.into_iter().map(webhook_row).collect_view()}</ul>
            <form class="stack card" method="post" action=crate::link(PAGE)>
                <IdempotencyField name="once" />
                <label class="field"><span>"Address"</span><input type="url" name="url" required=true autocomplete="off" value=typed.get("url").to_owned() /></label>
                <label class="field"><span>"Format"</span><select name="format">{options(typed.get("format"), formats)}</select></label>
                <fieldset class="actions" aria-label="Events">{WebhookEvent::ALL.iter().map(event).collect_view()}</fieldset>
                <p class="actions"><button class="button primary" name="action" value="add_webhook">"Add"</button> <span class="faint">"It is sent the answers of the team's sessions, and nothing about private ones."</span></p>
            </form>
            <section>
                <h2>"Deliveries"</h2>
                {deliveries.is_empty().then(|| view! { <p class="faint">"Nothing has been sent yet."</p> })}
                <ul class="sessions">{deliveries}</ul>
            </section>
        </div>
    }
    .erased())
}

fn webhook_row(Webhook { id, origin, format, events, .. }: Webhook) -> AnyView {
    let events: Vec<&str> = events.iter().map(|event| event.describe()).collect();
    view! {
        <li>
            <PostForm action="test_webhook" label="Send a test" id page=PAGE>
                <p><strong>{origin}</strong> <br /> <span class="faint">{format!("{format} · {}", events.join(", "))}</span></p>
            </PostForm>
            <details><summary class="faint">"Remove"</summary><PostForm action="remove_webhook" label="Remove it and its deliveries" id page=PAGE /></details>
        </li>
    }
    .erased()
}

fn delivery_row(delivery: WebhookDelivery, origin: String) -> AnyView {
    let (class, status) = if delivery.delivered {
        ("completed", "delivered")
    } else if delivery.next_at.is_some() {
        ("waiting", "waiting")
    } else {
        ("failed", "given up")
    };
    view! {
        <li>
            <a href=delivery.session.map(|id| crate::link(format!("/s/{id}")))>{format!("{} to {origin}", delivery.event)}</a>
            <span class=format!("status {class}")>{status}</span>
            <p class="faint">
                <LocalTime at=delivery.created_at /> {format!(" · {}. {}", count(delivery.attempts.into(), "attempt"), delivery.detail)}
                {delivery.next_at.map(|at| view! { " Next try: " <LocalTime at /> })}
            </p>
        </li>
    }
    .erased()
}
