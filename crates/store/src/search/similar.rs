//! Finding earlier sessions on a similar question.

use protocol::{SessionSummary, archive::SessionFilter};

use crate::words;
use crate::{Result, Viewer, groups::SearchStore, reads::session_ids, viewer::SqlBuilder};

const MAX_TOPIC_WORDS: usize = 60;
/// The maximum number of session topics that are compared with a new topic. The newest of those
/// that share a word with it are chosen.
const MAX_TOPICS_COMPARED: usize = 5_000;

impl SearchStore<'_> {
    /// Returns the sessions whose topic shares at least half of the words in `topic`, ignoring stop
    /// words. The closest match comes first.
    pub async fn similar(
        self,
        topic: &str,
        limit: u32,
        viewer: Viewer,
    ) -> Result<Vec<SessionSummary>> {
        let words: Vec<String> =
            words::split(topic).map(|(_, word)| word).take(MAX_TOPIC_WORDS).collect();
        let stem_query = sqlx::query_scalar("select tsvector_to_array(to_tsvector('english', $1))");
        let stems: Vec<String> =
            stem_query.bind(words.join(" ")).fetch_one(&self.store.pool).await?;
        if stems.is_empty() {
            return Ok(Vec::new());
        }
        let mut query = SqlBuilder::new(
            "select session_id from (select p.session_id, p.position, length(p.words) as size, length(p.words) - length(ts_delete(p.words, ",
        );
        query
            .push_bind(&stems)
            .push(")) as shared from passages p join sessions s on s.id = p.session_id where");
        viewer.push_filter(&mut query, &SessionFilter::default());
        query.push(" and p.seq = 1 and p.words @@ ").push_bind(stems.join(" | "));
        query.push(format!(
            "::tsquery order by p.position desc limit {MAX_TOPICS_COMPARED}) found where shared * 2 >= "
        ));
        query
            .push_bind(stems.len() as i32)
            .push(" order by shared desc, size, position desc limit ")
            .push_bind(i64::from(limit));
        let ids = query.build_query_scalar().persistent(false).fetch_all(&self.store.pool).await?;
        self.store.sessions().summaries(&session_ids(ids), viewer).await
    }
}
