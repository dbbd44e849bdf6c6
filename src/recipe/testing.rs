//! Recipes for the tests which show that released files survive a new key.
//! One is the first release's own, and one stands for a later release's.

use serde::Serialize;
use serde_json::Value;

use super::Recipe;

/// The folder of files that the first release wrote.
pub const FIRST_RELEASE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/1");
/// The default that `configs/paper.toml` would give the key that [`grown`] adds.
pub const NEW_KEY_DEFAULT: f64 = 0.0;

/// Loads the recipe that the first release's model and checkpoint were trained with.
pub fn released_recipe() -> Recipe {
    Recipe::load(&format!("{FIRST_RELEASE}/recipe.toml"), &[]).unwrap()
}

/// Gives the JSON of `recipe` in a release that has added the training key `new_key`.
pub fn grown(recipe: &Recipe, new_key: f64) -> Value {
    #[derive(Serialize)]
    struct Grown<'a> {
        new_key: f64,
        #[serde(flatten)]
        recipe: &'a Recipe,
    }
    serde_json::to_value(Grown { new_key, recipe }).unwrap()
}
