//! What each person has spent, by calendar month in UTC.

use protocol::{
    Agent, SessionId, Spend, Usage,
    accounts::{MonthlySpending, SpendRow},
};

use crate::{Result, SessionTransaction, groups::SpendingStore, reads::replace_nul};

impl SessionTransaction {
    /// Charges one call to the session's owner.
    pub async fn charge(&mut self, agent: &Agent, usage: &Usage) -> Result<()> {
        // Token counts are capped, so that an absurd count from a backend cannot overflow the sum
        // and lose the turn.
        let tokens = |count: u64| count.min(u32::MAX.into()) as i64;
        let spend = Spend::from(usage);
        sqlx::query(
            "insert into spending as t
             select date_trunc('month', now() at time zone 'utc'), coalesce(owner_id, 0), $2, 1, $3, $4, $5, $6, $7 from sessions where id = $1
             on conflict (month, account_id, model) do update
             set calls = t.calls + 1, unpriced_calls = t.unpriced_calls + $3, input_tokens = t.input_tokens + $4,
                 output_tokens = t.output_tokens + $5, cost_usd = t.cost_usd + $6, assumed_usd = t.assumed_usd + $7",
        )
        .bind(self.summary.id.as_str())
        .bind(replace_nul(protocol::text::clip(&agent.to_string(), 300)))
        .bind(i64::from(spend.unpriced_calls))
        .bind(tokens(usage.input_tokens))
        .bind(tokens(usage.output_tokens))
        .bind(usage.cost_usd.unwrap_or(0.0))
        .bind(spend.assumed_usd)
        .execute(&mut *self.tx)
        .await?;
        if self.is_trial {
            sqlx::query(
                "update studies set spent_usd = spent_usd + $2, spent_tokens = spent_tokens + $3
                 where id = (select study_id from sessions where id = $1)",
            )
            .bind(self.summary.id.as_str())
            .bind(spend.counted_usd())
            .bind(tokens(usage.tokens()))
            .execute(&mut *self.tx)
            .await?;
        }
        Ok(())
    }
}

impl SpendingStore<'_> {
    /// Whether the team or the paying account has reached its monthly cap. The paying account is
    /// the owner of `session` if there is one, and otherwise `account`.
    pub async fn is_capped(
        self,
        session: Option<&SessionId>,
        account: Option<i64>,
    ) -> Result<bool> {
        let query = sqlx::query_scalar(
            "with spent as (select * from spending where month = date_trunc('month', now() at time zone 'utc'))
             select exists (select from team where monthly_cap_usd <= (select coalesce(sum(cost_usd + assumed_usd), 0) from spent))
                 or exists (select from accounts a where a.id = coalesce((select owner_id from sessions where id = $1), $2)
                            and monthly_cap_usd <= (select coalesce(sum(cost_usd + assumed_usd), 0) from spent where account_id = a.id))",
        );
        Ok(query
            .bind(session.map(SessionId::as_str))
            .bind(account)
            .fetch_one(&self.store.pool)
            .await?)
    }

    /// Whether the team or `account` has a monthly cap.
    pub async fn has_cap(self, account: Option<i64>) -> Result<bool> {
        let query = sqlx::query_scalar(
            "select exists (select from team where monthly_cap_usd is not null)
                 or exists (select from accounts where id = $1 and monthly_cap_usd is not null)",
        );
        Ok(query.bind(account).fetch_one(&self.store.pool).await?)
    }

    /// Returns the average cost per token of `backend`'s models, among those that have had a cost.
    pub async fn usd_per_token(self, backend: &str) -> Result<Option<f64>> {
        let query = sqlx::query_scalar(
            "select sum(cost_usd) / nullif(sum(input_tokens + output_tokens), 0)::float8
             from spending where split_part(model, ':', 1) = $1 and cost_usd > 0",
        );
        Ok(query.bind(replace_nul(backend)).fetch_one(&self.store.pool).await?)
    }

    pub async fn set_team_cap(self, usd: Option<f64>) -> Result<()> {
        let upsert = sqlx::query(
            "insert into team (monthly_cap_usd) values ($1) on conflict (only_row) do update set monthly_cap_usd = $1",
        );
        upsert.bind(usd).execute(&self.store.pool).await?;
        Ok(())
    }

    /// Returns the spending by person and model in `month`, which is written `YYYY-MM`.
    pub async fn of_month(self, month: String) -> Result<MonthlySpending> {
        let query = sqlx::query_as(
            "select a.name, model, calls, unpriced_calls, input_tokens, output_tokens, cost_usd, assumed_usd
             from spending left join accounts a on a.id = account_id where to_char(month, 'YYYY-MM') = $1 order by 1, 2",
        );
        type SpendingRow = (Option<String>, String, i64, i64, i64, i64, f64, f64);
        let rows: Vec<SpendingRow> = query.bind(&month).fetch_all(&self.store.pool).await?;
        let read =
            |(person, model, calls, unpriced, input, output, cost, assumed_usd): SpendingRow| {
                let spend = Spend {
                    calls: calls as u32,
                    unpriced_calls: unpriced as u32,
                    input_tokens: input as u64,
                    output_tokens: output as u64,
                    cost_usd: (calls > unpriced).then_some(cost),
                    assumed_usd,
                    ..Spend::default()
                };
                SpendRow { person, model, spend }
            };
        let cap = sqlx::query_scalar("select monthly_cap_usd from team")
            .fetch_optional(&self.store.pool)
            .await?;
        Ok(MonthlySpending {
            month,
            team_cap_usd: cap.flatten(),
            rows: rows.into_iter().map(read).collect(),
        })
    }
}
