//! The `/settings/webhooks` page, which lists the webhooks and the results of their deliveries.

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::{
    text::count,
    webhooks::{Webhook, WebhookDelivery, WebhookEvent},
};

use super::fields::{PostForm, RemovalForm};
use crate::{
    IntoErasedView,
    form::{
        Checkbox, FieldError, Form, FormState, Input, Select, choices, field_error, result_banner,
    },
    page::PageError,
    parts::LocalTime,
};

const PAGE: &str = "/settings/webhooks";

pub(crate) async fn page() -> Result<AnyView, PageError> {
    let engine = crate::request::engine()?;
    let webhooks = engine.webhooks().list().await?;
    let deliveries = engine.webhooks().deliveries().await?;
    let ids: Vec<_> = deliveries.iter().filter_map(|delivery| delivery.session.clone()).collect();
    let sessions = engine.archive().summaries(&ids).await?;
    let state = FormState::page(PAGE, |form| form.get("action") == "add_webhook");
    let formats =
        choices([("slack", "A chat message, as Slack takes it"), ("json", "JSON, for a program")]);
    let event = |event: &WebhookEvent| view! { <Checkbox name=event.as_str() label=event.describe() checked=true /> };
    let delivery = |delivery: WebhookDelivery| {
        let session =
            sessions.iter().find(|session| Some(&session.id) == delivery.session.as_ref());
        let title = session
            .map(|session| session.heading())
            .or(delivery.session.as_ref().map(|id| id.to_string()));
        delivery_row(delivery, title.unwrap_or_else(|| "A test".to_owned()))
    };
    let deliveries: Vec<AnyView> = deliveries.into_iter().map(delivery).collect();
    Ok(view! {
        <Title text="Webhooks" />
        <div class="settings">
            <h1>"Webhooks"</h1>
            {result_banner()}
            <ul class="rules">{webhooks.into_iter().map(webhook_row).collect_view()}</ul>
            <Form state class="stack card">
                <Input name="url" kind="url" label="Address" required=true autocomplete="off" />
                <Select name="format" label="Format" choices=formats />
                <fieldset class="actions" aria-label="Events">{WebhookEvent::ALL.iter().map(event).collect_view()} <FieldError error=field_error("events", "Events") /></fieldset>
                <p class="actions"><button class="button primary" name="action" value="add_webhook">"Add"</button> <span class="faint">"It is sent the answers of the team's sessions, and nothing about private ones."</span></p>
            </Form>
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
    let effect =
        format!("Webhook {id}, its secret, and its deliveries, including those that are waiting");
    view! {
        <li>
            <PostForm action="test_webhook" label="Send a test" id page=PAGE>
                <p><strong>{format!("Webhook {id}: {origin}")}</strong> <br /> <span class="faint">{format!("{format} · {}", events.join(", "))}</span></p>
            </PostForm>
            <RemovalForm action="remove_webhook" summary="Remove" button="Remove it and its deliveries" id page=PAGE><li>{effect}</li></RemovalForm>
        </li>
    }
    .erased()
}

fn delivery_row(delivery: WebhookDelivery, title: String) -> AnyView {
    let (class, status) = if delivery.delivered {
        ("completed", "delivered")
    } else if delivery.next_at.is_some() {
        ("waiting", "waiting")
    } else {
        ("failed", "given up")
    };
    view! {
        <li>
            <a href=delivery.session.map(|id| crate::link(format!("/s/{id}"))) dir="auto">{title}</a>
            <span class=format!("status {class}")>{status}</span>
            <p class="faint">
                <LocalTime at=delivery.created_at /> {format!(" · {} to webhook {} · {}. {}", delivery.event, delivery.webhook, count(delivery.attempts.into(), "attempt"), delivery.detail)}
                {delivery.next_at.map(|at| view! { " Next try: " <LocalTime at /> })}
            </p>
        </li>
    }
    .erased()
}
