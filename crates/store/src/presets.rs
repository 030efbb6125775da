use protocol::{Document, archive::Preset};

use crate::{Result, groups::PresetStore, reads::replace_nul};

impl PresetStore<'_> {
    pub async fn all(self) -> Result<Vec<Preset>> {
        let query =
            sqlx::query_as("select name, author, fields::text from presets order by lower(name)");
        let rows: Vec<(String, Option<String>, String)> = query.fetch_all(&self.store.pool).await?;
        rows.into_iter()
            .map(|(name, author, fields)| {
                Ok(Preset { name, author, fields: serde_json::from_str(&fields)? })
            })
            .collect()
    }

    /// Returns the files that were saved with a preset. The files can be large, so
    /// [`Self::presets`] leaves them out.
    pub async fn documents(self, name: &str) -> Result<Vec<Document>> {
        let query = sqlx::query_scalar("select documents::text from presets where name = $1");
        let json: Option<String> =
            query.bind(replace_nul(name)).fetch_optional(&self.store.pool).await?;
        Ok(json.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default())
    }

    /// Saves a preset. Returns false if the name is taken and `replace` is false.
    pub async fn put(self, preset: &Preset, documents: &[Document], replace: bool) -> Result<bool> {
        let put = sqlx::query(
            "insert into presets values ($1, $2, $3::json, $4::json)
             on conflict (name) do update set fields = excluded.fields, documents = excluded.documents where $5",
        )
            .bind(&preset.name)
            .bind(&preset.author)
            .bind(serde_json::to_string(&preset.fields)?)
            .bind(serde_json::to_string(documents)?)
            .bind(replace);
        Ok(put.execute(&self.store.pool).await?.rows_affected() > 0)
    }

    pub async fn delete(self, name: &str) -> Result<()> {
        sqlx::query("delete from presets where name = $1")
            .bind(replace_nul(name))
            .execute(&self.store.pool)
            .await?;
        Ok(())
    }
}
