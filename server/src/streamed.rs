//! Passing a growing answer on to a reader from whom nothing can be taken back.

/// What the reader is told if the answer that they were reading is replaced.
pub const REPLACED: &str = "The judge has replaced the text above. The new answer follows.";

/// What has been passed on of the current answer.
#[derive(Debug, Default)]
pub struct Streamed(String);

#[derive(Debug, PartialEq, Eq)]
pub struct Addition<'a> {
    /// Whether `text` starts a new answer, in place of what was passed on before.
    pub replaces: bool,
    pub text: &'a str,
}

impl Streamed {
    /// What `draft` has beyond the text that was passed on, if it goes on from that.
    pub fn rest_of<'a>(&self, draft: &'a str) -> Option<&'a str> {
        draft.strip_prefix(&self.0)
    }

    /// What `draft` adds. A new attempt that has so far only repeated the last one adds nothing.
    pub fn advance<'a>(&mut self, draft: &'a str) -> Addition<'a> {
        if self.0.starts_with(draft) {
            return Addition { replaces: false, text: "" };
        }
        self.finish(draft)
    }

    /// What the reader still lacks of the finished `answer`.
    pub fn finish<'a>(&mut self, answer: &'a str) -> Addition<'a> {
        let rest = self.rest_of(answer).or_else(|| (self.0.trim_end() == answer).then_some(""));
        answer.clone_into(&mut self.0);
        Addition { replaces: rest.is_none(), text: rest.unwrap_or(answer) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retry_that_repeats_the_start_is_not_shown_twice() {
        let mut streamed = Streamed::default();
        let added: Vec<&str> = ["Move in", "Move", "Move in May"]
            .iter()
            .map(|draft| streamed.advance(draft).text)
            .collect();
        assert_eq!(added, ["Move in", "", " May"]);
    }

    #[test]
    fn a_different_answer_replaces_what_was_shown() {
        let mut streamed = Streamed::default();
        streamed.advance("Move in May");
        assert_eq!(streamed.finish("Move"), Addition { replaces: true, text: "Move" });
    }
}
