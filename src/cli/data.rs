//! Opening `--data` for a recipe or for a model, with extraction first where it is of videos.

use std::path::{Path, PathBuf};

use super::extract::extracted_dataset;
use super::flags::BackboneFlags;
use crate::Result;
use crate::dataset::{Dataset, Footage};
use crate::encoder::Compute;
use crate::model::Model;
use crate::offline::{Examples, Recipe};
use crate::pipeline::Stop;
use crate::video::backbone::Backbone;

#[derive(clap::Args)]
pub struct DataFlag {
    /// A folder with labels.csv and videos/ or features/, or one from `forelook import`
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
}

impl DataFlag {
    pub fn path(&self) -> &Path {
        &self.data
    }

    /// Labels that could never be trained on are refused before the long work of extraction.
    pub fn to_train(
        &self,
        recipe: &Recipe,
        backbone: &BackboneFlags,
        compute: &Compute,
        stop: &Stop,
    ) -> Result<Dataset> {
        if self.needs_extraction(backbone) {
            Examples::check(&Dataset::outline(&self.data, recipe.step_s.recip())?, recipe)?;
        }
        self.for_recipe(recipe, backbone, compute, stop)
    }

    pub fn for_recipe(
        &self,
        recipe: &Recipe,
        backbone: &BackboneFlags,
        compute: &Compute,
        stop: &Stop,
    ) -> Result<Dataset> {
        if !self.needs_extraction(backbone) {
            return Dataset::open(&self.data);
        }
        extracted_dataset(&self.data, || backbone.load(compute), recipe.step_s, backbone.fps, stop)
    }

    pub fn for_model(
        &self,
        model: &Model,
        backbone: &BackboneFlags,
        compute: &Compute,
        stop: &Stop,
    ) -> Result<Dataset> {
        if !Footage::is_all_there_is(&self.data) && backbone.backbone.is_none() {
            return Dataset::open(&self.data);
        }
        let own = || Backbone::of(model, backbone.backbone.as_deref(), compute);
        extracted_dataset(&self.data, own, model.step_s(), backbone.fps, stop)
    }

    fn needs_extraction(&self, backbone: &BackboneFlags) -> bool {
        Footage::is_all_there_is(&self.data) || backbone.is_any_given()
    }
}
