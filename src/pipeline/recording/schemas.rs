//! These are the schemas of a recording's messages, which robotics viewers need to show and plot them.
//!
//! Lichtblick refuses a schema unless each object lists its `properties`, and each of those has one
//! plain `type`. So no property may be null, and a prediction is recorded without its null keys.

use forelook_core::{Camera, Reason};
use serde_json::{Map, Value, json};

use super::format::Topic;

/// Features are encoded as CDR, which is compact, and which ROS tools read.
const FEATURES: &str = "float64 t\nint64 seq\nfloat32[] features\n";

pub struct Schema {
    pub name: &'static str,
    pub language: &'static str,
    pub text: String,
    /// This is how the messages themselves are encoded.
    pub encoding: &'static str,
}

pub fn of(topic: Topic) -> Schema {
    let (name, mut schema) = match topic {
        Topic::Features(_) => {
            let (name, text) = ("forelook/msg/Features", FEATURES.to_owned());
            return Schema { name, language: "ros2msg", text, encoding: "cdr" };
        }
        Topic::Events => ("forelook.Event", event()),
        Topic::Evidence(_) => ("forelook.Evidence", evidence()),
        Topic::Image(_) => ("foxglove.CompressedImage", image()),
        Topic::Notices(_) => ("forelook.Notice", object([("event", text())], notice_keys())),
        Topic::Predictions(_) => ("forelook.Prediction", prediction()),
    };
    schema["title"] = name.into();
    Schema { name, language: "jsonschema", text: schema.to_string(), encoding: "json" }
}

fn prediction() -> Value {
    let cameras = || one_of(Camera::FAULTS.into_iter().chain([Camera::Ok]).map(Camera::name));
    let required = [
        ("type", text()),
        ("stream", text()),
        ("seq", integer()),
        ("t", number()),
        ("horizon_s", number()),
        ("state", one_of(["warming", "ready", "unsure"])),
        ("actions", list(action())),
        ("leading", action()),
        ("reliability", list(number())),
        ("padded", list(flag())),
        ("unsure_because", list(one_of(Reason::ALL.map(Reason::name)))),
        ("latency_ms", number()),
        ("wall_time_s", number()),
    ];
    let optional = [
        ("now", action()),
        ("starts_in_s", wait()),
        ("then", list(action())),
        ("done", list(action())),
        ("camera", cameras()),
        ("camera_fault", cameras()),
        ("familiar", flag()),
    ];
    object(required, optional)
}

fn event() -> Value {
    let compute = [
        ("encoder", text()),
        ("device", text()),
        ("kernel", text()),
        ("precision", text()),
        ("threads", integer()),
    ];
    let stream = object([("stream", text()), ("source", text()), ("live", flag())], []);
    let optional = [
        ("stream", text()),
        ("t", number()),
        ("protocol", integer()),
        ("version", text()),
        ("model", model()),
        ("compute", object(compute, [])),
        ("streams", list(stream)),
        ("steps", integer()),
        ("camera", text()),
        ("verb", text()),
        ("noun", text()),
        ("p", number()),
        ("starts_in_s", wait()),
        ("output", text()),
        ("error", text()),
    ];
    object(
        [("type", text()), ("event", text()), ("message", text()), ("wall_time_s", number())],
        optional.into_iter().chain(notice_keys()),
    )
}

fn model() -> Value {
    let required = [
        ("name", text()),
        ("dim", integer()),
        ("window", integer()),
        ("step_s", number()),
        ("horizon_s", number()),
        ("has_encoder", flag()),
        ("has_memory", flag()),
        ("has_follower", flag()),
    ];
    let mut model = object(required, []);
    // Programs expect these two even when they are null, so they stand where viewers do not look.
    model["patternProperties"] = json!({"^(recipe|extractor)$": {"type": ["string", "null"]}});
    model
}

fn notice_keys() -> [Property; 6] {
    [
        ("by_s", number()),
        ("fault", text()),
        ("reason", text()),
        ("attempt", integer()),
        ("retry_in_s", number()),
        ("after_s", number()),
    ]
}

fn evidence() -> Value {
    let names = ["t", "shake_px"].into_iter().chain(Camera::FAULTS.map(Camera::name));
    object(names.map(|name| (name, number())), [])
}

fn image() -> Value {
    let required = [
        ("timestamp", object([("sec", integer()), ("nsec", integer())], [])),
        ("frame_id", text()),
        ("data", json!({"type": "string", "contentEncoding": "base64"})),
        ("format", text()),
    ];
    object(required, [])
}

fn action() -> Value {
    object([("verb", text()), ("noun", text()), ("p", number())], [])
}

fn wait() -> Value {
    object(["p10", "p50", "p90"].map(|name| (name, number())), [])
}

type Property = (&'static str, Value);

fn object(
    required: impl IntoIterator<Item = Property>,
    optional: impl IntoIterator<Item = Property>,
) -> Value {
    let required: Vec<_> = required.into_iter().collect();
    let names: Vec<_> = required.iter().map(|(name, _)| *name).collect();
    let all = required.into_iter().chain(optional).map(|(name, schema)| (name.to_owned(), schema));
    json!({"type": "object", "properties": all.collect::<Map<_, _>>(), "required": names})
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn one_of(words: impl IntoIterator<Item = &'static str>) -> Value {
    json!({"type": "string", "enum": words.into_iter().collect::<Vec<_>>()})
}

fn text() -> Value {
    json!({"type": "string"})
}

fn number() -> Value {
    json!({"type": "number"})
}

fn integer() -> Value {
    json!({"type": "integer"})
}

fn flag() -> Value {
    json!({"type": "boolean"})
}
