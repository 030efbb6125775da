//! The part of a finding's card that shows its proof.

use leptos::prelude::*;
use protocol::Finding;
use review::ProofBlock;

use crate::{IntoErasedView, session::live::LiveSession};

fn patch_line(line: &str) -> AnyView {
    let class = match line.as_bytes() {
        [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] | [b'@', ..] => "header",
        [b'+', ..] => "added",
        [b'-', ..] => "removed",
        _ => "",
    };
    view! { <span class=class>{line.to_owned()}</span> }.erased()
}

fn block(ProofBlock { label, text, is_patch }: ProofBlock) -> AnyView {
    let contents = if is_patch {
        text.split_inclusive('\n').map(patch_line).collect_view().erased()
    } else {
        text.to_owned().erased()
    };
    view! { <dt>{label}</dt> <dd><pre tabindex="0" class:patch=is_patch>{contents}</pre></dd> }
        .erased()
}

/// Renders the proof as terms and descriptions, or nothing if the finding has none.
pub(super) fn details(live: LiveSession, finding: &Finding) -> Option<AnyView> {
    let proof = finding.proof.as_ref()?;
    let id = live.transcript.with_untracked(|transcript| transcript.id.short().to_owned());
    let command = format!("modelrunner apply {id} {}", finding.id);
    let apply = (finding.is_proved() && !proof.edits.is_empty()).then(|| view! {
        <dt>"To apply it"</dt> <dd>"Run " <code>{command}</code> " in the repository. With " <code>"--with-test"</code> ", it adds the test too."</dd>
    });
    let blocks = review::proof_blocks(proof).into_iter().map(block).collect_view();
    Some(
        view! { <dt>"Proof"</dt> <dd>{review::proof_summary(proof)}</dd> {blocks} {apply} }
            .erased(),
    )
}
