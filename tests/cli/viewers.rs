//! Other programs must be able to read a recording. This one is read by Python's `mcap`, and each of
//! its messages is held to its schema.

use std::process::Command;

use serde_json::Value;

use crate::compatibility::stored_by;
use crate::review::record_eventful;
use crate::sandbox::Finished;

#[test]
#[ignore = "needs Python's mcap and jsonschema"]
fn every_message_fits_a_schema_that_viewers_can_parse() {
    let sandbox = stored_by("2");
    let predictions = record_eventful(&sandbox).len();
    let flags = "--record v.mcap --keep-video --speed max --corrupt blackout@1-3";
    sandbox.film(
        "ball.mkv",
        &crate::media::ball(5, (10, 1)).replace("width=96,height=72", "width=640,height=360"),
    );
    sandbox.run(&format!("run ball.mkv --model v {flags}")).result();

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/check_recording.py");
    let counts = |name: &str| -> Value {
        let mut check = Command::new("python3");
        check.arg(script).arg(sandbox.path(name));
        let piped = std::process::Stdio::piped;
        Finished::of(check.stdout(piped()).stderr(piped()).spawn().unwrap()).result()
    };
    let (eventful, video) = (counts("r.mcap"), counts("v.mcap"));
    assert!(
        eventful["/streams/0/predictions"] == predictions && eventful["/streams/0/notices"] == 3,
        "{eventful}"
    );
    assert!(eventful["/streams/0/image"].is_null());
    for topic in ["image", "evidence", "features", "predictions"] {
        assert_eq!(video[format!("/streams/0/{topic}")], 20, "{video}");
    }
}
