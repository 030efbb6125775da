//! Tracks a growing answer for an output, such as a terminal or an HTTP stream, where text that has
//! been sent cannot be taken back.

/// The notice that is shown when the answer that was being streamed is replaced.
pub const REPLACED_NOTICE: &str = "The judge has replaced the text above. The new answer follows.";

/// The text of the current answer that has been sent so far.
#[derive(Debug, Default)]
pub struct AnswerTextSentSoFar(String);

/// The next piece of a streamed answer to send to the terminal or HTTP client.
#[derive(Debug, PartialEq, Eq)]
pub struct TextToAppendOrReplace<'a> {
    /// Whether `text` starts a new answer, which replaces the text that was sent before.
    pub replaces: bool,
    pub text: &'a str,
}

impl AnswerTextSentSoFar {
    /// Returns the part of `partial` that has not been sent, or `None` if `partial` does not start
    /// with the text that has been sent.
    pub fn rest_of<'a>(&self, partial: &'a str) -> Option<&'a str> {
        partial.strip_prefix(&self.0)
    }

    /// Returns the new text in the partial answer, and records it as sent. A retry that has so far
    /// only repeated the earlier attempt adds nothing.
    pub fn advance<'a>(&mut self, partial: &'a str) -> TextToAppendOrReplace<'a> {
        if self.0.starts_with(partial) {
            return TextToAppendOrReplace { replaces: false, text: "" };
        }
        self.finish(partial)
    }

    /// Returns the part of the finished `answer` that has not been sent, and records it as sent.
    pub fn finish<'a>(&mut self, answer: &'a str) -> TextToAppendOrReplace<'a> {
        let rest = self.rest_of(answer).or_else(|| (self.0.trim_end() == answer).then_some(""));
        answer.clone_into(&mut self.0);
        TextToAppendOrReplace { replaces: rest.is_none(), text: rest.unwrap_or(answer) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retry_that_repeats_the_start_is_not_shown_twice() {
        let mut streamed = AnswerTextSentSoFar::default();
        let added: Vec<&str> = ["Move in", "Move", "Move in May"]
            .iter()
            .map(|partial| streamed.advance(partial).text)
            .collect();
        assert_eq!(added, ["Move in", "", " May"]);
    }

    #[test]
    fn a_different_answer_replaces_what_was_shown() {
        let mut streamed = AnswerTextSentSoFar::default();
        streamed.advance("Move in May");
        assert_eq!(streamed.finish("Move"), TextToAppendOrReplace { replaces: true, text: "Move" });
    }
}
