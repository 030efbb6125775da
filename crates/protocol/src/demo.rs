//! What the pages, the commands and the demo backend share about the demo.

/// The question for which the demo backend replays a recorded session.
pub const DEMO_QUESTION: &str = "I run a profitable 30-person software company where salaries are public and follow a \
    formula. Our best engineer has an offer for 35% more, and will leave on Friday, with no \
    handover, unless we match it. She has refused every alternative. Only she understands \
    our billing system. Without her, a launch worth a fifth of next year’s revenue slips by \
    about four months. Four others are on her level, and we cannot afford to raise them too. \
    Do I match the offer or let her go? Keep it brief.";

/// The model that the demo backend names on a turn from its recording.
pub const RECORDED_MODEL: &str = "recorded";

/// The label that is shown before and after the recorded session.
pub const DEMO_NOTICE: &str = "This is a demo, and no model is called. It replays model-written replies to this question, which one model wrote from three points of view.";
