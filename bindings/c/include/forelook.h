/* Forelook's engine: pictures or features in, predictions out. docs/c.md is its manual.
 * This file is generated from the Rust source beside it. */

#ifndef FORELOOK_H
#define FORELOOK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * 32-bit floats.
 */
#define FORELOOK_PRECISION_F32 0

/**
 * Weights of half the size.
 */
#define FORELOOK_PRECISION_F16 1

/**
 * The fastest, with slightly other results.
 */
#define FORELOOK_PRECISION_INT8 2

/**
 * One plane of three bytes a pixel, red first.
 */
#define FORELOOK_FORMAT_RGB 0

/**
 * One plane of three bytes a pixel, blue first.
 */
#define FORELOOK_FORMAT_BGR 1

/**
 * A plane of luma, and one of U and V in pairs at half the width and height, rounded up.
 */
#define FORELOOK_FORMAT_NV12 2

/**
 * A plane of luma, and one each of U and V at half the width and height, rounded up.
 */
#define FORELOOK_FORMAT_I420 3

/**
 * BT.601 with luma from 16 to 235, as in most webcams.
 */
#define FORELOOK_COLOUR_BT601_LIMITED 0

/**
 * BT.601 with luma from 0 to 255, as in JPEG.
 */
#define FORELOOK_COLOUR_BT601_FULL 1

/**
 * BT.709 with luma from 16 to 235, as in most HD video.
 */
#define FORELOOK_COLOUR_BT709_LIMITED 2

/**
 * BT.709 with luma from 0 to 255.
 */
#define FORELOOK_COLOUR_BT709_FULL 3

/**
 * The number of frames that a prediction is made from.
 */
#define FORELOOK_WINDOW 10

/**
 * How a call ended. Later releases may add failures, so treat any status but OK as one.
 */
enum ForelookStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  /**
   * The call worked.
   */
  FORELOOK_STATUS_OK = 0,
  /**
   * A failure that has no status of its own.
   */
  FORELOOK_STATUS_OTHER = 1,
  /**
   * A pointer is null, a struct's size is not set, or an option is unknown.
   */
  FORELOOK_STATUS_INVALID_ARGUMENT = 2,
  /**
   * The system refused something, such as reading a file.
   */
  FORELOOK_STATUS_IO = 3,
  /**
   * A model or a backbone's file is damaged, or is another kind of file.
   */
  FORELOOK_STATUS_INVALID_FILE = 4,
  /**
   * A file was written by a later release.
   */
  FORELOOK_STATUS_NEWER_FORMAT = 5,
  /**
   * The features are not as many as the model takes.
   */
  FORELOOK_STATUS_FEATURE_WIDTH = 6,
  /**
   * The time is not a number, or is too large to be in seconds.
   */
  FORELOOK_STATUS_INVALID_TIME = 7,
  /**
   * A picture is empty or too large, or a stride is shorter than its row.
   */
  FORELOOK_STATUS_INVALID_PICTURE = 8,
  /**
   * The model was trained on features from elsewhere, and takes no pictures.
   */
  FORELOOK_STATUS_NO_BACKBONE = 9,
  /**
   * The weights of the model's backbone were not found.
   */
  FORELOOK_STATUS_BACKBONE_MISSING = 10,
  /**
   * The backbone is not the one that the model was trained with.
   */
  FORELOOK_STATUS_WRONG_EXTRACTOR = 11,
  /**
   * The model cannot announce at the precision that was asked for.
   */
  FORELOOK_STATUS_CANNOT_ANNOUNCE = 12,
  /**
   * A fault in Forelook. The engine can only be freed.
   */
  FORELOOK_STATUS_BUG = 13,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum ForelookStatus ForelookStatus;
#else
typedef int32_t ForelookStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

/**
 * Predicts for one stream. Any thread may use an engine, but only one at a time. Different engines
 * share nothing, and may run at once.
 */
typedef struct ForelookEngine ForelookEngine;

/**
 * How an engine computes. Set `struct_size`, and leave as zeros what you do not need.
 */
typedef struct ForelookOptions {
  /**
   * This is `sizeof(ForelookOptions)`.
   */
  size_t struct_size;
  /**
   * The file or folder of the backbone's weights, in UTF-8. If it is null, they are looked for in
   * Forelook's cache when the first picture comes. Nothing is downloaded.
   */
  const char *backbone;
  /**
   * The share of announcements that must be right, such as 0.8. With 0 there are none.
   */
  double announce;
  /**
   * One of `FORELOOK_PRECISION_*`.
   */
  uint32_t precision;
  /**
   * The most threads that share a step, the caller's included. 0 means 1.
   */
  uint32_t threads;
  /**
   * If this is not 0, no scene is called unfamiliar.
   */
  uint32_t any_scene;
  /**
   * If this is not 0, no picture is called frozen.
   */
  uint32_t tripod;
} ForelookOptions;

/**
 * A picture of eight bits a sample. It is read only during the call that takes it.
 */
typedef struct ForelookPicture {
  /**
   * This is `sizeof(ForelookPicture)`.
   */
  size_t struct_size;
  /**
   * One of `FORELOOK_FORMAT_*`.
   */
  uint32_t format;
  /**
   * One of `FORELOOK_COLOUR_*`, for NV12 and I420.
   */
  uint32_t colour;
  /**
   * The number of pixels in a row.
   */
  uint32_t width;
  /**
   * The number of rows.
   */
  uint32_t height;
  /**
   * The first byte of each plane that the format has.
   */
  const uint8_t *planes[3];
  /**
   * The distance from one row of each plane to the next. 0 means that rows have no padding.
   */
  size_t strides_bytes[3];
} ForelookPicture;

/**
 * A verb and a noun in UTF-8, with their probability.
 */
typedef struct ForelookAction {
  /**
   * What is done.
   */
  const char *verb;
  /**
   * What it is done to. It is empty for an action that has no noun.
   */
  const char *noun;
  /**
   * The probability of this pair.
   */
  float p;
} ForelookAction;

/**
 * The wait until the next action starts, in seconds.
 */
typedef struct ForelookWait {
  /**
   * One wait in ten is shorter than this.
   */
  float p10;
  /**
   * Half of the waits are shorter than this.
   */
  float p50;
  /**
   * One wait in ten is longer than this.
   */
  float p90;
} ForelookWait;

/**
 * What the wearer is doing and will do next. Its words are those of `forelook run`'s JSON record, and
 * each of its lists ends with a null pointer.
 */
typedef struct ForelookPrediction {
  /**
   * The time of the step, in seconds.
   */
  double t_s;
  /**
   * "warming", "ready" or "unsure".
   */
  const char *state;
  /**
   * A list of why it is unsure: "camera", "unfamiliar", "lost_frames" or "low_probability".
   */
  const char *const *unsure_because;
  /**
   * A list of the five likeliest next actions, best first.
   */
  const struct ForelookAction *const *actions;
  /**
   * The next action to show or act on. It is held until another is clearly likelier.
   */
  const struct ForelookAction *leading;
  /**
   * The action under way. It is null between actions, and for a model with no follower.
   */
  const struct ForelookAction *now;
  /**
   * This is null for a model with no follower.
   */
  const struct ForelookWait *starts_in_s;
  /**
   * A list of up to three actions that are expected after the next.
   */
  const struct ForelookAction *const *then;
  /**
   * A list of up to three actions that were last done, oldest first.
   */
  const struct ForelookAction *const *done;
  /**
   * The next action, at the one step at which it is worth saying, and otherwise null.
   */
  const struct ForelookAction *announcement;
  /**
   * What is wrong with the newest picture, or "ok". It is null for features.
   */
  const char *camera;
  /**
   * The fault to tell the wearer of, which does not flicker, or null.
   */
  const char *camera_fault;
  /**
   * 1 if the scene is like those that the model was trained on, 0 if not, and -1 if that is not known.
   */
  int32_t familiar;
  /**
   * How far each frame can be trusted, from 0 to 1, oldest first.
   */
  float reliability[FORELOOK_WINDOW];
  /**
   * The places that hold no frame.
   */
  bool padded[FORELOOK_WINDOW];
} ForelookPrediction;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Loads the model file at `model_path`, which is UTF-8, and puts a new engine in `*engine`. On a
 * failure it puts null there. `options` may be null.
 *
 * # Safety
 *
 * Each pointer must be null or valid.
 */
ForelookStatus forelook_load(const char *model_path,
                             const struct ForelookOptions *options,
                             struct ForelookEngine **engine);

/**
 * Takes the picture that was shot at `t_s` seconds. Push every picture, at any rate: those that no
 * step wants are never read. After a failure the stream is as it was.
 *
 * # Safety
 *
 * Each pointer must be null or valid, and so must the picture's planes.
 */
ForelookStatus forelook_push_picture(struct ForelookEngine *engine,
                                     double t_s,
                                     const struct ForelookPicture *picture);

/**
 * Takes the `count` features of the frame at `t_s` seconds. After a failure the stream is as it was.
 *
 * # Safety
 *
 * Each pointer must be null or valid, and `features` must have `count` values.
 */
ForelookStatus forelook_push_features(struct ForelookEngine *engine,
                                      double t_s,
                                      const float *features,
                                      size_t count);

/**
 * Gives the prediction of the last push, or null if that was no step's frame or failed. The engine
 * owns it and all that it points to, until its next call that gives a status.
 *
 * # Safety
 *
 * `engine` must be null or valid.
 */
const struct ForelookPrediction *forelook_prediction(const struct ForelookEngine *engine);

/**
 * Gives the number of values in one frame's features, or 0 for a null engine.
 *
 * # Safety
 *
 * `engine` must be null or valid.
 */
size_t forelook_feature_dim(const struct ForelookEngine *engine);

/**
 * Empties the model's memory and its place in the task, as when the wearer starts afresh.
 *
 * # Safety
 *
 * `engine` must be null or valid.
 */
ForelookStatus forelook_forget(struct ForelookEngine *engine);

/**
 * Forgets the stream, to start another.
 *
 * # Safety
 *
 * `engine` must be null or valid.
 */
ForelookStatus forelook_reset(struct ForelookEngine *engine);

/**
 * Frees an engine and its prediction. Null is ignored.
 *
 * # Safety
 *
 * `engine` must be null or from `forelook_load`, and must not be used again.
 */
void forelook_free(struct ForelookEngine *engine);

/**
 * Gives the cause and the remedy of this thread's last failure, in UTF-8. It is never null, and is
 * valid until this thread's next failure.
 */
const char *forelook_last_error(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* FORELOOK_H */
