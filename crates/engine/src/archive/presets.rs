//! Presets, which are the team's saved settings for starting a session.

use std::collections::BTreeMap;

use protocol::{Document, InvalidInput, archive::Preset, text::headline};

use super::ArchiveManager;
use crate::{Error, Result};

const MAX_PRESETS: usize = 50;

impl ArchiveManager<'_> {
    pub async fn presets(&self) -> Result<Vec<Preset>> {
        self.engine.viewer()?;
        Ok(self.engine.store.presets().all().await?)
    }

    pub async fn preset_documents(&self, name: &str) -> Result<Vec<Document>> {
        self.engine.viewer()?;
        Ok(self.engine.store.presets().documents(name).await?)
    }

    /// Saves a preset and returns its name. An existing preset with the same name is replaced only
    /// if `replacing` names it and the caller is its author or an admin.
    pub async fn save_preset(
        &self,
        name: &str,
        fields: BTreeMap<String, String>,
        documents: &[Document],
        replacing: &str,
    ) -> Result<String> {
        let name = headline(name, Preset::MAX_NAME_CHARS);
        let others = self.require_may_replace_preset(&name).await?;
        if name.is_empty() || others >= MAX_PRESETS {
            return Err(InvalidInput::new(
                "preset_name",
                format!("A preset needs a name, and a team has at most {MAX_PRESETS}."),
            )
            .into());
        }
        let preset = Preset { name: name.clone(), author: self.engine.caller.name(), fields };
        if !self.engine.store.presets().put(&preset, documents, replacing == name).await? {
            let question =
                format!("There is a preset {name:?} already. Replace it, or choose another name.");
            return Err(InvalidInput::new("preset_name", question).into());
        }
        Ok(name)
    }

    pub async fn delete_preset(&self, name: &str) -> Result<()> {
        self.require_may_replace_preset(name).await?;
        Ok(self.engine.store.presets().delete(name).await?)
    }

    /// Fails unless the caller may write the preset `name`. Returns the number of other presets.
    async fn require_may_replace_preset(&self, name: &str) -> Result<usize> {
        self.engine.require_write_access()?;
        let (same, others): (Vec<Preset>, _) = self
            .engine
            .store
            .presets()
            .all()
            .await?
            .into_iter()
            .partition(|preset| preset.name == name);
        if !self.engine.caller.is_admin()
            && same.iter().any(|preset| preset.author != self.engine.caller.name())
        {
            return Err(Error::Forbidden(format!("The preset {name:?} is someone else's.")));
        }
        Ok(others.len())
    }
}
