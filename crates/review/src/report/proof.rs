//! The wording of a proof, which every format of the report shares.

use protocol::{ProjectTestResult, ProjectTests, Proof, ProofState, text::headline};

/// One of a proof's texts, which is shown as code.
pub struct ProofBlock<'a> {
    pub label: String,
    pub text: &'a str,
    pub is_patch: bool,
}

/// Says what the proof shows, and what it does not.
pub fn proof_summary(proof: &Proof) -> String {
    let shown = match proof.state {
        ProofState::Proved => {
            "modelrunner ran this test twice without the patch and saw it fail, and twice with it and saw it pass."
        }
        ProofState::NotRun => {
            "An earlier review saw this test fail, and pass with the patch. It was not run on this version of the code: that needs --tools, a setup that works, and enough time."
        }
        ProofState::StillFails => {
            return "This test still fails in the same way, but its patch no longer fits or no longer makes it pass.".to_owned();
        }
        ProofState::Broken => {
            return "This test proved the finding in an earlier review. It now fails in another way or does not run, which shows nothing.".to_owned();
        }
        ProofState::Passes => return "This test used to fail, and now passes.".to_owned(),
    };
    let limit = match &proof.project_tests {
        None => "The patch has passed this test only.".to_owned(),
        Some(ProjectTests { command, result }) => {
            let tests = format!("the project's own tests ({})", headline(command, 100));
            match result {
                ProjectTestResult::Passed => format!("The patch also passed {tests}."),
                ProjectTestResult::BrokenByPatch => {
                    format!("But the patch breaks {tests}, which pass without it.")
                }
                ProjectTestResult::FailAnyway => {
                    format!(
                        "The patch has passed this test only: {tests} do not pass with or without it."
                    )
                }
            }
        }
    };
    format!("{shown} {limit} A model wrote both, so check that the test expects the right thing.")
}

/// Returns the proof's whole test, its command, its output and its patch.
pub fn proof_blocks(proof: &Proof) -> Vec<ProofBlock<'_>> {
    let block = |label: String, text| ProofBlock { label, text, is_patch: false };
    let tests = proof.files.iter().map(|(path, text)| block(format!("Test {path}"), text.as_str()));
    let mut blocks: Vec<ProofBlock> = tests.collect();
    blocks.push(block("Command".to_owned(), &proof.command));
    blocks.push(block(format!("Output, with exit status {}", proof.exit_status), &proof.output));
    if proof.state != ProofState::Passes {
        blocks.push(ProofBlock { label: "Patch".to_owned(), text: &proof.patch, is_patch: true });
    }
    blocks.retain(|block| !block.text.is_empty());
    blocks
}
