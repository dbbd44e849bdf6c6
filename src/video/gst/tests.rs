//! These tests read videos as they really come: in many layouts and containers, rotated, cut short
//! or with sound. Nearly all are made here, by GStreamer.

use std::path::Path;
use std::{env, fs};

use forelook_core::features::{Backbone, Featurizer};

use super::*;
use crate::picture::Picture;
use crate::video::{Incident, Polled};

const RED_LEFT_OF_BLUE: &str = "compositor name=mix sink_1::xpos=32 ! video/x-raw,format=I420";

/// Runs `description`, which ends in a muxer, into `path`.
fn make(description: &str, path: &Path) -> Location {
    let running = launch(&format!("{description} ! filesink name=out")).unwrap();
    running.element::<gst::Element>("out").unwrap().set_property("location", path.to_str());
    running.enter(gst::State::Playing).map_err(Error::from).unwrap();
    while !running.bus_watch.has_ended() {
        assert!(running.bus_watch.failure().is_none(), "{}", running.bus_watch.explain("").error);
        std::thread::sleep(session::POLL / 10);
    }
    Location::File(path.to_owned())
}

fn pattern(frames: u32) -> String {
    format!(
        "videotestsrc pattern=snow num-buffers={frames} ! video/x-raw,width=64,height=48,framerate=10/1"
    )
}

type TimedPictures = Vec<(f64, Picture)>;

fn read(location: &Location) -> Result<(TimedPictures, Vec<Incident>)> {
    read_from(open(location, CaptureSettings::default())?)
}

fn read_from(mut capture: Box<dyn Capture>) -> Result<(TimedPictures, Vec<Incident>)> {
    let (mut frames, mut incidents) = (Vec::new(), Vec::new());
    loop {
        match capture.poll()? {
            Polled::Frame(frame) => frames.push((frame.t_s, (*frame.image.picture()?).clone())),
            Polled::Incident(incident) => incidents.push(incident),
            Polled::Nothing => {}
            Polled::End => return Ok((frames, incidents)),
        }
    }
}

fn is_near(pixel: &image::Rgb<u8>, expected: [u8; 3]) -> bool {
    pixel.0.iter().zip(expected).all(|(a, b)| a.abs_diff(b) < 12)
}

#[test]
fn any_layout_and_any_width_gives_the_right_pixels() {
    for format in
        ["RGB", "BGRx", "I420", "NV12", "YUY2", "I420_10LE", "P010_10LE", "GRAY8", "GRAY16_LE"]
    {
        for (width, height) in [(454, 256), (33, 17), (1, 1)] {
            // Its pixels come in pairs.
            let width = if format == "YUY2" { u32::next_multiple_of(width, 2) } else { width };
            let source =
                "videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xffc86432";
            let launch =
                format!("{source} ! video/x-raw,format={format},width={width},height={height}");
            let (_, picture) = read(&Location::Launch(launch)).unwrap().0.remove(0);
            assert_eq!(picture.dimensions(), (width, height));
            let expected = if format.starts_with("GRAY") { [124; 3] } else { [200, 100, 50] };
            let wrong = picture.enumerate_pixels().find(|(.., pixel)| !is_near(pixel, expected));
            assert_eq!(wrong, None, "{format} at {width}x{height}");
        }
    }
}

#[test]
fn a_phones_rotation_tag_turns_the_frames_upright() {
    let folder = tempfile::tempdir().unwrap();
    let half = |colour, side| {
        format!(
            "videotestsrc num-buffers=2 pattern={colour} ! video/x-raw,width=32,height=32 ! mix.sink_{side}"
        )
    };
    let (red, blue) = ([255, 0, 0], [0, 0, 255]);
    let path = folder.path().join("phone.mov");
    let location = make(
        &format!(
            "{} {} {RED_LEFT_OF_BLUE} ! videoconvert ! video/x-raw,format=RGB ! pngenc ! qtmux",
            half("red", 0),
            half("blue", 1)
        ),
        &path,
    );
    let mut bytes = fs::read(&path).unwrap();
    let matrix_at = bytes.windows(4).rposition(|name| name == b"tkhd").unwrap() + 44;
    for ([a, b, c, d], size, first, last) in [
        ([0, 1, -1, 0], (32, 64), red, blue),
        ([-1, 0, 0, -1], (64, 32), blue, red),
        ([0, -1, 1, 0], (32, 64), blue, red),
    ] {
        let matrix = [a, b, 0, c, d].map(|value: i32| (value << 16).to_be_bytes());
        bytes[matrix_at..][..20].copy_from_slice(matrix.as_flattened());
        fs::write(&path, &bytes).unwrap();
        let (_, picture) = read(&location).unwrap().0.remove(0);
        assert_eq!(picture.dimensions(), size);
        assert!(is_near(picture.get_pixel(4, 4), first));
        assert!(is_near(picture.get_pixel(size.0 - 4, size.1 - 4), last));
    }
}

#[test]
fn sound_is_passed_over_and_sound_alone_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let sound = "audiotestsrc num-buffers=40 ! audioconvert ! vorbisenc ! queue";
    let both =
        format!("{sound} ! mux. {} ! vp8enc ! queue ! mux. matroskamux name=mux", pattern(10));
    let (frames, incidents) = read(&make(&both, &folder.path().join("both.mkv"))).unwrap();
    assert_eq!((frames.len(), incidents), (10, vec![]));

    let only = make(&format!("{sound} ! matroskamux"), &folder.path().join("sound.mkv"));
    let error = read(&only).unwrap_err().to_string();
    assert!(error.contains("no video track"), "{error}");
}

#[test]
fn time_starts_at_the_first_frame_in_any_container_at_any_path() {
    let folder = tempfile::tempdir().unwrap();
    let late = pattern(20).replace("pattern=", "timestamp-offset=7000000000 pattern=");
    for (name, encoding) in [
        ("a b ! \"c\" 'd' #e%20?.webm", "vp8enc ! webmmux"),
        ("take.mp4", "openh264enc ! h264parse ! mp4mux"),
        ("take.ts", "openh264enc ! h264parse ! mpegtsmux"),
    ] {
        let (frames, incidents) =
            read(&make(&format!("{late} ! {encoding}"), &folder.path().join(name))).unwrap();
        let tenths: Vec<_> = frames.iter().map(|(t_s, _)| (t_s * 10.0).round() as u32).collect();
        assert_eq!((tenths, incidents), ((0..20).collect::<Vec<u32>>(), vec![]), "{name}");
    }
}

#[test]
fn scrubbing_in_any_order_gives_the_frames_that_playing_does() {
    let folder = tempfile::tempdir().unwrap();
    for (name, encoding) in [
        ("a.mp4", "avenc_mpeg4 gop-size=12 max-bframes=2 ! mp4mux"),
        ("a.webm", "vp8enc deadline=1 keyframe-max-dist=20 ! webmmux"),
        ("no index.webm", "vp8enc deadline=1 keyframe-max-dist=20 ! webmmux streamable=true"),
        ("a.ts", "openh264enc gop-size=15 ! h264parse ! mpegtsmux"),
        ("a.avi", "jpegenc ! avimux"),
    ] {
        let late = pattern(100).replace("pattern=snow", "pattern=ball timestamp-offset=3000000000");
        let location =
            make(&format!("{late} ! videoconvert ! {encoding}"), &folder.path().join(name));
        let played = read(&location).unwrap().0;
        let mut scrubber =
            crate::video::scrubber::Scrubber::open(location, CaptureSettings::default()).unwrap();
        for t_s in [0.0, 0.1, 7.35, 7.3, 7.299, 2.4, 2.5, 99.0, 9.0, 0.05, 5.0, 4.85] {
            let (frame, at) = (
                scrubber.at(t_s).unwrap(),
                played.partition_point(|(played_s, _)| *played_s <= t_s + 1e-6) - 1,
            );
            assert!((frame.t_s - played[at].0).abs() < 1e-4, "{name} at {t_s}: {}", frame.t_s);
            assert!(*frame.picture == played[at].1, "{name} at {t_s}");
            assert_eq!(frame.next_s.is_some(), at + 1 < played.len());
        }
    }
}

#[test]
fn a_video_cut_short_plays_what_is_readable_and_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cut");
    for encoding in
        ["vp8enc deadline=1 ! webmmux", "openh264enc ! h264parse ! mp4mux faststart=true"]
    {
        let location = make(&format!("{} ! {encoding}", pattern(100)), &path);
        let bytes = fs::read(&path).unwrap();
        fs::write(&path, &bytes[..bytes.len() * 2 / 3]).unwrap();
        let (frames, incidents) = read(&location).unwrap();
        assert!((10..90).contains(&frames.len()), "{encoding}: {}", frames.len());
        assert!(matches!(incidents[..], [Incident::CutShort { .. }]), "{encoding}: {incidents:?}");
    }
}

#[test]
fn a_file_whose_index_was_never_written_fails_with_that_cause_every_time() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("battery-died.mov");
    let location = make(&format!("{} ! jpegenc ! qtmux", pattern(30)), &path);
    fs::write(&path, &fs::read(&path).unwrap()[..20_000]).unwrap();
    for _ in 0..100 {
        let error = read(&location).unwrap_err().to_string();
        assert!(error.contains("Check that it is whole"), "{error}");
    }
}

#[test]
fn what_cannot_be_opened_is_refused_with_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        Location::File(folder.path().join(name))
    };
    for (location, part) in [
        (file("empty.mp4", b""), "not a video"),
        (file("text.mp4", &b"video,start_s,end_s\n".repeat(20)), "not a video"),
        (Location::Launch("nosuchsrc ! queue".into()), "no `nosuchsrc` element"),
        (Location::Launch("videotestsrc num-buffers=few".into()), "num-buffers"),
        (Location::Launch("videotestsrc ! fakesink".into()), "without a sink"),
        (Location::Url("gopher9://localhost/".into()), "`gopher9://` is unknown"),
        (Location::Camera("/dev/video987".into()), "there is no device"),
    ] {
        let error = read(&location).unwrap_err().to_string();
        assert!(error.contains(part), "{location}: {error}");
    }
}

#[test]
fn a_written_video_reads_back_with_its_times_and_pixels() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("odd ! size.webm");
    let mut writer = VideoWriter::new(&path).unwrap();
    for (t_s, scale) in [(0.0, 1), (0.25, 1), (0.25, 1), (3.0, 2)] {
        writer
            .write(&Picture::from_pixel(45 * scale, 31 * scale, [40, 160, 220].into()), t_s)
            .unwrap();
    }
    writer.finish().unwrap();
    let (frames, _) = read(&Location::File(path)).unwrap();
    assert_eq!(frames.iter().map(|(t_s, _)| *t_s).collect::<Vec<_>>(), [0.0, 0.25, 3.0]);
    assert!(is_near(frames[2].1.get_pixel(44, 30), [40, 160, 220]));
}

/// Runs itself again alone in a process, where no other test's threads or memory count.
#[cfg(target_os = "linux")]
#[test]
fn opening_and_closing_a_hundred_times_leaks_nothing() {
    const IS_ALONE: &str = "FORELOOK_TEST_IS_ALONE";
    if env::var_os(IS_ALONE).is_none() {
        let mut again = std::process::Command::new(env::current_exe().unwrap());
        let output = again
            .arg("a_hundred_times_leaks_nothing")
            .env(IS_ALONE, "1")
            .env("MALLOC_ARENA_MAX", "1")
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        return assert!(printed.contains("1 passed"), "{printed}");
    }
    let folder = tempfile::tempdir().unwrap();
    let file = make(&format!("{} ! vp8enc ! webmmux", pattern(5)), &folder.path().join("take"));
    let live =
        Location::Launch("videotestsrc is-live=true ! video/x-raw,width=640,height=480".into());
    let after = |times| {
        for location in [&file, &live].repeat(times) {
            let mut capture = open(location, CaptureSettings::default()).unwrap();
            while !matches!(capture.poll().unwrap(), Polled::Frame(_)) {}
        }
        let count = |folder| fs::read_dir(folder).unwrap().count();
        [
            count("/proc/self/task"),
            count("/proc/self/fd"),
            memory_stats::memory_stats().unwrap().physical_mem >> 20,
        ]
    };
    let (before, later) = (after(10), after(100));
    // GLib keeps a few idle threads for reuse.
    let slack = [4, 0, 8];
    assert!(
        (0..3).all(|i| later[i] <= before[i] + slack[i]),
        "threads, files, MB: {before:?} then {later:?}"
    );
}

#[test]
fn frames_that_no_step_takes_are_not_decoded_and_the_steps_are_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let jpeg = format!("{} ! jpegenc ! matroskamux", pattern(90).replace("10/1", "30/1"));
    // This is ffmpeg's test pattern, since no encoder that the tests have makes such B-frames.
    let h264 = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/videos/b-frames.mp4");
    for (location, least_skipped) in
        [(make(&jpeg, &folder.path().join("a.mkv")), 45), (Location::File(h264), 20)]
    {
        let mut capture = open(&location, CaptureSettings::for_streams(usize::MAX)).unwrap();
        capture.decode_only_steps(0.25);
        let ((all, _), (fewer, incidents)) =
            (read(&location).unwrap(), read_from(capture).unwrap());
        assert!(all.len() == 90 && fewer.len() == 90 && incidents.is_empty(), "{}", fewer.len());
        let mut featurizer = Featurizer::new(Backbone::thumbnail(None).unwrap().into(), 0.25);
        let mut skipped = 0;
        for (at, ((t_s, picture), (own_s, own))) in all.iter().zip(&fewer).enumerate() {
            let next_s = fewer.get(at + 1).map(|(next_s, _)| *next_s);
            let is_step = featurizer.place_before(*own_s, next_s).any(|it| it.step.is_some());
            assert!(
                (t_s - own_s).abs() < 1e-9 && (own == picture || !is_step),
                "{location} at {t_s}"
            );
            skipped += usize::from(own != picture);
        }
        assert!(skipped >= least_skipped, "{location}: {skipped}");
    }
}

#[test]
fn a_turned_picture_is_written_whole_and_unstretched() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("take.webm");
    let mut writer = VideoWriter::new(&path).unwrap();
    for (t_s, (width, height)) in [(0.0, (128, 64)), (0.1, (64, 128))] {
        writer.write(&Picture::from_pixel(width, height, [200; 3].into()), t_s).unwrap();
    }
    writer.finish().unwrap();
    let (frames, _) = read(&Location::File(path)).unwrap();
    let greys = [(40, 0), (56, 200), (72, 200), (88, 0)];
    assert!(greys.iter().all(|(x, grey)| is_near(frames[1].1.get_pixel(*x, 32), [*grey; 3])));
}

/// This stands in for a Jetson's decoder: it outranks the others, and gives only its own memory.
mod device_decoder {
    use std::sync::LazyLock;

    use gstreamer::subclass::prelude::*;
    use gstreamer::{self as gst, glib};

    #[derive(Default)]
    pub struct Inner;

    glib::wrapper! {
        pub struct Decoder(ObjectSubclass<Inner>) @extends gst::Element, gst::Object;
    }

    #[glib::object_subclass]
    impl ObjectSubclass for Inner {
        const NAME: &str = "DeviceDecoder";
        type Type = Decoder;
        type ParentType = gst::Element;
    }

    impl ObjectImpl for Inner {
        fn constructed(&self) {
            use gst::prelude::*;
            let [sink, source] =
                [0, 1].map(|at| gst::Pad::builder_from_template(&Self::pad_templates()[at]));
            let source = source.build();
            let onward = source.clone();
            let sink = sink.chain_function(move |_, _, buffer| onward.push(buffer)).build();
            self.obj().add_pad(&sink).and(self.obj().add_pad(&source)).unwrap();
        }
    }

    impl GstObjectImpl for Inner {}

    impl ElementImpl for Inner {
        fn metadata() -> Option<&'static gst::subclass::ElementMetadata> {
            static METADATA: LazyLock<gst::subclass::ElementMetadata> = LazyLock::new(|| {
                gst::subclass::ElementMetadata::new(
                    "Stand-in",
                    "Codec/Decoder/Video",
                    "A stand-in",
                    "Forelook",
                )
            });
            Some(&METADATA)
        }

        fn pad_templates() -> &'static [gst::PadTemplate] {
            static TEMPLATES: LazyLock<[gst::PadTemplate; 2]> = LazyLock::new(|| {
                let (sink, source) = (gst::PadDirection::Sink, gst::PadDirection::Src);
                [("sink", sink, "video/x-vp8"), ("src", source, "video/x-raw(memory:NVMM)")].map(
                    |(name, direction, caps)| {
                        gst::PadTemplate::new(
                            name,
                            direction,
                            gst::PadPresence::Always,
                            &caps.parse().unwrap(),
                        )
                        .unwrap()
                    },
                )
            });
            &*TEMPLATES
        }
    }
}

#[test]
fn a_decoder_of_device_memory_gives_way_to_software() {
    let folder = tempfile::tempdir().unwrap();
    let video = make(&format!("{} ! vp8enc ! webmmux", pattern(3)), &folder.path().join("a.webm"));
    let stand_in = device_decoder::Decoder::static_type();
    gst::Element::register(None, "devicedecoder", gst::Rank::PRIMARY + 11, stand_in).unwrap();
    assert_eq!(read(&video).unwrap().0.len(), 3);

    let raw = "fakesrc num-buffers=3 sizetype=fixed format=time \
        ! video/x-raw(memory:NVMM),format=NV12,width=64,height=48,framerate=10/1";
    let error = read(&Location::Launch(raw.to_owned())).unwrap_err().to_string();
    assert!(error.contains("in a device's memory"), "{error}");
}
