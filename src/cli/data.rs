//! Several commands take a dataset folder with `--data`, and this module opens it for a recipe. If
//! the folder holds videos, their features are extracted first.

use std::path::{Path, PathBuf};

use forelook_core::compute::Compute;

use super::extract::{extracted_dataset, refreshed_dataset};
use super::flags::BackboneFlags;
use crate::Result;
use crate::dataset::{Dataset, Footage, labels_in};
use crate::recipe::Recipe;
use crate::stop::Stop;
use crate::train::Examples;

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
            Examples::check(&Dataset::outline(&self.data, recipe.clips.step_s.recip())?, recipe)?;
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
        let paths = [&*self.data, &labels_in(&self.data)?];
        if !self.needs_extraction(backbone) {
            return refreshed_dataset(paths, compute, stop);
        }
        let step_s = recipe.clips.step_s;
        let load = || backbone.load_for(&self.data, None, compute);
        extracted_dataset(paths, (load, compute), step_s, backbone.fps, stop)
    }

    fn needs_extraction(&self, backbone: &BackboneFlags) -> bool {
        Footage::is_all_there_is(&self.data) || backbone.is_any_given()
    }
}
