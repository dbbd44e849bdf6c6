//! An `Extractor` records what made a set of features: a backbone's weights, and the preprocessing
//! of its pictures.
//!
//! Models, datasets and recordings each store this, and are used together only if theirs mean the
//! same. A field that [`Preprocessing`] gains must have a serde default that keeps the old
//! behaviour. Files from before it then mean what they did.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::picture::Preprocessing;
use crate::{Error, ErrorKind, Result};

/// What made the features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extractor {
    pub name: String,
    /// This is absent for features that were extracted outside Forelook.
    pub preprocessing: Option<Value>,
    /// This is the checksum of the backbone's file, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weights_crc32: Option<u32>,
    /// Where that file was, if it is the user's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

impl Extractor {
    /// An extractor of which nothing but the name is known.
    pub fn named(name: String) -> Self {
        Self { name, preprocessing: None, weights_crc32: None, path: None }
    }

    /// Records the steps in their shortest form, which earlier releases can read too.
    pub fn with_preprocessing(self, steps: Preprocessing) -> Result<Self> {
        let stored = serde_json::to_value(steps).map_err(Error::bug)?;
        Ok(Self { preprocessing: Some(without_defaults::<Preprocessing>(&stored)), ..self })
    }

    /// The steps to repeat on new pictures. Any that this release could not follow are refused.
    pub fn known_preprocessing(&self) -> Result<Option<Preprocessing>> {
        let Some(stored) = &self.preprocessing else { return Ok(None) };
        match Preprocessing::deserialize(stored) {
            Ok(steps)
                if steps.size.is_valid()
                    && self.clone().with_preprocessing(steps)?.identity() == self.identity() =>
            {
                Ok(Some(steps))
            }
            _ => Err(Error::new(
                "the model's preprocessing is unknown to this release",
                "Upgrade Forelook",
            )
            .of_kind(ErrorKind::NewerFormat)),
        }
    }

    /// All that decides the features, as text that is equal wherever its meaning is.
    ///
    /// Weights are the same wherever their file lies.
    pub fn identity(&self) -> String {
        self.identity_as::<Preprocessing>()
    }

    fn identity_as<Steps: Serialize + DeserializeOwned + PartialEq>(&self) -> String {
        let weights =
            self.weights_crc32.map_or(self.name.clone(), |crc| format!("weights {crc:08x}"));
        format!(
            "{weights}, {}",
            self.preprocessing.as_ref().map_or(Value::Null, without_defaults::<Steps>)
        )
    }

    /// Refuses features from this extractor for a model that was `trained` on another's.
    pub fn require_same(&self, trained: &Self) -> Result<()> {
        let is_known = self.preprocessing.is_some() && trained.preprocessing.is_some();
        let is_same = if is_known {
            self.identity() == trained.identity()
        } else {
            self.name == trained.name
        };
        let [found, expected] = [self, trained].map(|extractor| match self.name == trained.name {
            true => format!("`{}` ({})", extractor.name, extractor.identity()),
            false => format!("`{}`", extractor.name),
        });
        let cause = format!("its features are from {found}, but the model's were from {expected}");
        let or_rename = match is_known {
            true => String::new(),
            false => format!(
                ", or if they are the same, set `extractor = {:?}` in dataset.toml",
                trained.name
            ),
        };
        let remedy = format!("Use a model trained on these features{or_rename}");
        is_same
            .then_some(())
            .ok_or_else(|| Error::new(cause, remedy).of_kind(ErrorKind::WrongExtractor))
    }
}

/// The shortest JSON that a `T` reads as it reads `stored`: with no field that is at its default.
///
/// Fields that `T` does not know are kept, since a later release may have given them a meaning.
pub fn without_defaults<T: Serialize + DeserializeOwned + PartialEq>(stored: &Value) -> Value {
    let meaning = T::deserialize(stored).ok();
    let rewritten = meaning.as_ref().and_then(|meaning| serde_json::to_value(meaning).ok());
    let (Some(Value::Object(known)), Value::Object(mut fields)) = (rewritten, stored.clone())
    else {
        return stored.clone();
    };
    for (key, value) in known {
        fields.remove(&key);
        if T::deserialize(&fields).ok() != meaning {
            fields.insert(key, value);
        }
    }
    fields.into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Model;
    use crate::testing::repository_file;

    /// The preprocessing of some later release.
    #[derive(Serialize, Deserialize, PartialEq)]
    struct Grown {
        #[serde(flatten)]
        released: Preprocessing,
        #[serde(default)]
        crop_share: f64,
    }

    fn released() -> Extractor {
        Model::load(repository_file("tests/formats/1-pictures/model.safetensors"))
            .unwrap()
            .metadata
            .extractor
            .unwrap()
    }

    fn with(preprocessing: impl Serialize) -> Extractor {
        Extractor { preprocessing: Some(json!(preprocessing)), ..released() }
    }

    #[test]
    fn a_new_field_with_a_default_keeps_the_identity_of_a_released_model() {
        let stored = released().preprocessing.unwrap();
        let grown = |crop_share| with(Grown { crop_share, ..Grown::deserialize(&stored).unwrap() });
        // The released text is hashed into the names of caches and checkpoints.
        let released_identity = format!("{}, {stored}", released().name);
        assert_eq!(released().identity(), released_identity);
        assert_eq!(released().identity_as::<Grown>(), released_identity);
        assert_eq!(grown(0.0).identity_as::<Grown>(), released_identity);
        assert_ne!(grown(0.1).identity_as::<Grown>(), released_identity);
    }

    #[test]
    fn spelling_does_not_matter_and_values_and_unknown_fields_do() {
        let changed = |key: &str, value: Value| {
            let mut stored = released().preprocessing.unwrap();
            stored[key] = value;
            with(stored)
        };
        let (whole, fractions) =
            (changed("std", json!([32, 32, 32])), changed("std", json!([32.0, 32.0, 32.0])));
        assert!(whole.require_same(&fractions).is_ok());
        for other in [changed("width", json!(99)), changed("from_a_later_release", json!(true))] {
            assert_eq!(
                other.require_same(&released()).unwrap_err().kind(),
                ErrorKind::WrongExtractor
            );
        }
        let later = changed("from_a_later_release", json!(true));
        assert_eq!(later.known_preprocessing().unwrap_err().kind(), ErrorKind::NewerFormat);
    }
}
