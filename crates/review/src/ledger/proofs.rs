//! Applies the results of running proofs to a review's findings.

use protocol::{Finding, FindingStatus, Proof, ProofState};

use super::{FindingLedger, edits};

impl FindingLedger {
    /// Returns the open findings whose proofs have not been run on this review's code.
    pub fn untested(&self) -> impl Iterator<Item = &Finding> {
        let is_untested = |proof: &Proof| {
            proof.state == ProofState::NotRun && proof.checked_against != self.digest
        };
        let open = self.findings.iter().filter(|finding| finding.is_open());
        open.filter(move |finding| finding.proof.as_deref().is_some_and(is_untested))
    }

    /// Confirms a finding at once. Its checker still has to judge its severity.
    pub(super) fn apply_proof(&mut self, id: u32, proof: &Proof) {
        if let Some(finding) = self.get_mut(id) {
            finding.proof = Some(Box::new(proof.clone()));
            edits::set_undismissed_status(finding, FindingStatus::Confirmed);
        }
    }

    /// Settles an earlier finding with no model call, if the new run of its test allows that.
    pub(super) fn apply_retest(&mut self, id: u32, proof: &Proof) {
        let digest = self.digest.clone();
        let Some(finding) = self.get_mut(id) else { return };
        finding.proof = Some(Box::new(proof.clone()));
        match proof.state {
            // The test may show the fault in only one of several places, so a checker looks at those.
            ProofState::Passes if finding.places.len() <= 1 => {
                finding.evidence = "Its test now passes.".to_owned();
                edits::set_undismissed_status(finding, FindingStatus::Fixed);
            }
            // A reply may say that the test expects the wrong thing, which only a checker can judge.
            ProofState::Proved | ProofState::StillFails if finding.replies.is_empty() => {}
            _ => return,
        }
        finding.checked_against = digest;
        finding.checker = None;
        self.awaiting.remove(&id);
    }
}
