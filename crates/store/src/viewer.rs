//! The rules for which sessions someone may list. Every list and search goes through
//! [`Viewer::push_filter`].

use protocol::archive::{SessionFilter, tag};
use sqlx::{Postgres, QueryBuilder};

use crate::reads::replace_nul;

pub(crate) type SqlBuilder = QueryBuilder<Postgres>;

/// The person that a list or search is for, and what that person may see.
#[derive(Debug, Clone, Copy, Default)]
pub struct Viewer {
    /// The viewer's account id, or 0 for someone with no account.
    pub account: i64,
    /// Whether the viewer may also see other people's private sessions.
    pub sees_all: bool,
    /// Whether the viewer may also see other people's team sessions in the trash, and private
    /// sessions that have no owner.
    pub is_admin: bool,
}

impl Viewer {
    /// Adds, after a `where`, the conditions under which the session `s` is listed.
    pub(crate) fn push_filter(self, query: &mut SqlBuilder, filter: &SessionFilter) {
        query.push(" s.study_id is null and");
        self.push_filter_with_trials(query, filter);
    }

    pub(crate) fn push_filter_with_trials(self, query: &mut SqlBuilder, filter: &SessionFilter) {
        let in_trash = filter.trash == Some(true);
        query.push(if in_trash { " s.trashed_at is not null" } else { " s.trashed_at is null" });
        if !self.sees_all {
            let others_visible = if self.is_admin {
                "not s.private or s.owner_id is null"
            } else if in_trash {
                "false"
            } else {
                "not s.private"
            };
            query
                .push(format!(" and ({others_visible} or s.owner_id = "))
                .push_bind(self.account)
                .push(")");
        }

        let conditions = [
            (filter.mode.as_ref().map(|mode| mode.to_string()), "s.mode = ", ""),
            (filter.status.map(|status| status.to_string()), "s.status = ", ""),
            (filter.backend.as_deref().map(str::to_lowercase), "", " = any(s.needs)"),
            (filter.outcome.map(|outcome| outcome.to_string()), "s.outcome = ", ""),
            (filter.tag.as_deref().map(tag), "s.tags @> array[", "]"),
            (
                filter.person.as_deref().map(str::to_lowercase),
                "s.owner_id = (select id from accounts where name = ",
                ")",
            ),
        ];
        for (value, before, after) in conditions {
            if let Some(value) = value {
                query.push(" and ").push(before).push_bind(replace_nul(&value)).push(after);
            }
        }

        for (day, comparison, day_offset) in [(filter.from, ">=", 0), (filter.to, "<", 86_400)] {
            if let Some(day) = day {
                let seconds = day.duration_since(jiff::civil::date(1970, 1, 1)).as_secs()
                    + day_offset
                    - 60 * i64::from(filter.utc_offset.unwrap_or(0));
                // The time is clamped, because a `Date` can be earlier than any time that Postgres
                // supports.
                query
                    .push(format!(" and s.created_at {comparison} to_timestamp("))
                    .push_bind(seconds.max(0) as f64)
                    .push(")");
            }
        }

        if let Some(branch) = &filter.branch {
            query.push(" and s.branch = ").push_bind(replace_nul(branch)).push(" and");
            self.push_owns(query);
        }
        let is_due = format!(
            "(s.review_on is not null and (s.outcome is null or s.review_reopened)
              and s.review_on <= (now() at time zone 'utc' + {} * interval '1 minute')::date)",
            filter.utc_offset.unwrap_or(0)
        );
        for (must_hold, condition) in
            [(filter.decided, "(s.decision is not null)"), (filter.due, is_due.as_str())]
        {
            if let Some(must_hold) = must_hold {
                query.push(if must_hold { " and " } else { " and not " }).push(condition);
            }
        }
        if let Some(starred) = filter.starred {
            query.push(" and ");
            self.push_starred(query);
            query.push(" = ").push_bind(starred);
        }
    }

    /// Adds, after a `where`, the condition that the viewer owns the session or study. Someone with
    /// no account owns whatever has no owner, and owns everything while there is only one account.
    pub(crate) fn push_owns(self, query: &mut SqlBuilder) {
        match self.account {
            0 => query.push(" (owner_id is null or (select count(*) from accounts) = 1)"),
            account => query.push(" owner_id = ").push_bind(account),
        };
    }

    fn push_starred(self, query: &mut SqlBuilder) {
        query
            .push("exists (select from stars where session_id = s.id and account_id = ")
            .push_bind(self.account)
            .push(")");
    }

    /// Starts a query for rows that `listings::read_summary` can read. The query ends with `where`,
    /// and the caller adds the conditions.
    pub(crate) fn select(self) -> SqlBuilder {
        let mut query = SqlBuilder::new(
            "select s.listing::text, s.position, s.title, s.tags, s.private, s.trashed_at is not null as in_trash, s.study_id, s.score::text,
                    s.keep, s.decision, to_char(s.decided_on, 'YYYY-MM-DD') as decided_on, to_char(s.review_on, 'YYYY-MM-DD') as review_on, s.outcome, s.outcome_note,
                    (select name from accounts where id = s.owner_id) as owner,
                    (select to_char((",
        );
        query.push(crate::retention::IDLE_SINCE).push(
            " + retention_days * interval '1 day') at time zone 'utc', 'YYYY-MM-DD')
              from team where retention_days is not null and s.study_id is null) as expires_on, ",
        );
        self.push_starred(&mut query);
        query.push(" as starred from sessions s where");
        query
    }
}
