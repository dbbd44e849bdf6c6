//! These are the functions that load an engine, feed it, read it and free it.

use std::ffi::c_char;
use std::{ptr, slice};

use forelook_core::compute::Compute;
use forelook_core::features::never_fetch;
use forelook_core::{Engine, Error, Model, Result};

use crate::inputs::{self, ForelookOptions, ForelookPicture};
use crate::prediction::{ForelookPrediction, OwnedPrediction};
use crate::status::{ForelookStatus, guarded, invalid};

/// Predicts for one stream. Any thread may use an engine, but only one at a time. Different engines
/// share nothing, and may run at once.
pub struct ForelookEngine {
    model: Model,
    compute: Compute,
    engine: Engine,
    prediction: Option<OwnedPrediction>,
    /// This stays set if a call panics half way.
    is_broken: bool,
}

/// Loads the model file at `model_path`, which is UTF-8, and puts a new engine in `*engine`. On a
/// failure it puts null there. `options` may be null.
///
/// # Safety
///
/// Each pointer must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forelook_load(
    model_path: *const c_char,
    options: *const ForelookOptions,
    engine: *mut *mut ForelookEngine,
) -> ForelookStatus {
    guarded(|| {
        if engine.is_null() {
            return Err(invalid("the place for the engine is null"));
        }
        // SAFETY: the caller vouches for the three pointers.
        let (path, (options, weights)) = unsafe {
            engine.write(ptr::null_mut());
            (inputs::path(model_path)?, inputs::options(options)?)
        };
        let model = Model::load(path.ok_or_else(|| invalid("the model's path is null"))?)?;
        let loaded = match weights {
            Some(weights) => Engine::for_pictures(&model, Some(&weights), options)?,
            None => Engine::with_options(&model, options)?,
        };
        let compute = options.compute(Compute::default().accelerator);
        let own =
            ForelookEngine { model, compute, engine: loaded, prediction: None, is_broken: false };
        // SAFETY: it is not null, and so is valid.
        unsafe { engine.write(Box::into_raw(Box::new(own))) };
        Ok(())
    })
}

/// Takes the picture that was shot at `t_s` seconds. Push every picture, at any rate: those that no
/// step wants are never read. After a failure the stream is as it was.
///
/// # Safety
///
/// Each pointer must be null or valid, and so must the picture's planes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forelook_push_picture(
    engine: *mut ForelookEngine,
    t_s: f64,
    picture: *const ForelookPicture,
) -> ForelookStatus {
    let push = |own: &mut ForelookEngine| {
        // SAFETY: the caller vouches for the picture, which is not kept.
        let pixels = unsafe { inputs::pixels(picture) }?;
        own.engine.require_backbone(&own.model, None, &own.compute, never_fetch)?;
        own.prediction = own.engine.push_picture(t_s, &pixels)?.map(OwnedPrediction::of);
        Ok(())
    };
    // SAFETY: the caller vouches for the engine.
    unsafe { change(engine, push) }
}

/// Takes the `count` features of the frame at `t_s` seconds. After a failure the stream is as it was.
///
/// # Safety
///
/// Each pointer must be null or valid, and `features` must have `count` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forelook_push_features(
    engine: *mut ForelookEngine,
    t_s: f64,
    features: *const f32,
    count: usize,
) -> ForelookStatus {
    let push = |own: &mut ForelookEngine| {
        if features.is_null() {
            return Err(invalid("the features are null"));
        }
        // SAFETY: they are not null, and so there are `count` of them.
        let features = unsafe { slice::from_raw_parts(features, count) };
        own.prediction = own.engine.push(t_s, features)?.map(OwnedPrediction::of);
        Ok(())
    };
    // SAFETY: the caller vouches for the engine.
    unsafe { change(engine, push) }
}

/// Gives the prediction of the last push, or null if that was no step's frame or failed. The engine
/// owns it and all that it points to, until its next call that gives a status.
///
/// # Safety
///
/// `engine` must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forelook_prediction(
    engine: *const ForelookEngine,
) -> *const ForelookPrediction {
    // SAFETY: the caller vouches for the engine.
    let prediction = unsafe { engine.as_ref() }.and_then(|own| own.prediction.as_ref());
    prediction.map_or(ptr::null(), |prediction| &raw const prediction.view)
}

/// Gives the number of values in one frame's features, or 0 for a null engine.
///
/// # Safety
///
/// `engine` must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forelook_feature_dim(engine: *const ForelookEngine) -> usize {
    // SAFETY: the caller vouches for the engine.
    unsafe { engine.as_ref() }.map_or(0, |own| own.model.feature_dim())
}

/// Empties the model's memory and its place in the task, as when the wearer starts afresh.
///
/// # Safety
///
/// `engine` must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forelook_forget(engine: *mut ForelookEngine) -> ForelookStatus {
    let forget = |own: &mut ForelookEngine| {
        own.engine.forget();
        Ok(())
    };
    // SAFETY: the caller vouches for the engine.
    unsafe { change(engine, forget) }
}

/// Forgets the stream, to start another.
///
/// # Safety
///
/// `engine` must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forelook_reset(engine: *mut ForelookEngine) -> ForelookStatus {
    let reset = |own: &mut ForelookEngine| {
        own.engine.reset();
        Ok(())
    };
    // SAFETY: the caller vouches for the engine.
    unsafe { change(engine, reset) }
}

/// Frees an engine and its prediction. Null is ignored.
///
/// # Safety
///
/// `engine` must be null or from `forelook_load`, and must not be used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn forelook_free(engine: *mut ForelookEngine) {
    guarded(|| {
        // SAFETY: `forelook_load` made it from a box, and it is freed only once.
        drop((!engine.is_null()).then(|| unsafe { Box::from_raw(engine) }));
        Ok(())
    });
}

/// # Safety
///
/// `engine` must be null or valid, and no other thread may be using it.
unsafe fn change(
    engine: *mut ForelookEngine,
    work: impl FnOnce(&mut ForelookEngine) -> Result<()>,
) -> ForelookStatus {
    guarded(|| {
        // SAFETY: the caller vouches for the engine.
        let own = unsafe { engine.as_mut() }.ok_or_else(|| invalid("the engine is null"))?;
        own.prediction = None;
        if std::mem::replace(&mut own.is_broken, true) {
            return Err(Error::bug("an earlier call of this engine panicked"));
        }
        let outcome = work(own);
        own.is_broken = false;
        outcome
    })
}
