//! A sandbox is a temporary folder with small models in it, where a test runs the `forelook`
//! binary. This module also builds input files, and reads what a finished command printed.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

pub const DIM: usize = 8;

pub struct Sandbox(tempfile::TempDir);

pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// A new sandbox holds the model `m`, `take.npy` with 24 frames for it, and the model `v` for
    /// video.
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write("m", model_file(DIM, json!({})));
        let preprocessing = json!({
            "width": 4, "height": 3, "resize": "bilinear_whole_frame", "channels": "rgb",
            "mean": [123.675, 116.28, 103.53], "std": [32.0, 32.0, 32.0],
        });
        let extractor = json!({"name": "thumbnail", "preprocessing": preprocessing});
        sandbox.write("v", model_file(4 * 3 * 3, json!({"extractor": extractor})));
        sandbox.write("take.npy", npy(&values(24 * DIM), DIM));
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// Adds the dataset `data`: nine videos of twelve actions, each shown by the frames before it.
    pub fn with_task() -> Self {
        let (sandbox, mut labels) =
            (Self::new(), "video,start_s,end_s,verb,noun,split\n".to_owned());
        let actions = ["cut,<script>", "cut,cup", "râper,\"=a, \"\"b\"\"\""];
        for (video, split) in
            ["train", "val", "train", "test", "train", "test", "train", "test", "test"]
                .iter()
                .enumerate()
        {
            let action = |frame: usize| (frame / 12 + video) % actions.len();
            let mut frames = values((144 + video) * DIM);
            frames.chunks_mut(DIM).enumerate().for_each(|(at, frame)| frame[action(at)] += 3.0);
            sandbox.write(&format!("data/features/v{video}.npy"), npy(&frames, DIM));
            for last in (11..144).step_by(12) {
                let start_s = last as f64 / 4.0 + 1.1;
                labels +=
                    &format!("v{video},{start_s},{start_s},{},{split}\n", actions[action(last)]);
            }
        }
        sandbox.write("data/labels.csv", labels);
        sandbox.write("data/dataset.toml", "fps = 4");
        sandbox
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Builds a command with all three standard streams piped. `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_forelook"));
        command.args(arguments.split(' ')).current_dir(self.0.path()).env_remove("LD_LIBRARY_PATH");
        // The user's cache is left alone, but GStreamer need not index its plug-ins for each test.
        command.env("XDG_CACHE_HOME", self.path("cache")).env("HF_HUB_CACHE", self.path("cache"));
        command.env("GST_REGISTRY", concat!(env!("CARGO_TARGET_TMPDIR"), "/gst-registry"));
        command.env_remove("FORELOOK_TOKEN");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Builds a [command](Self::command) that runs under these `ulimit`s. A write past `ulimit -f`
    /// fails as on a full disk.
    pub fn limited(&self, limits: &str, arguments: &str) -> Command {
        let (plain, mut command) = (self.command(arguments), Command::new("sh"));
        command.args(["-c", &format!("trap '' XFSZ; {limits}; exec \"$0\" \"$@\"")]);
        command.arg(plain.get_program()).args(plain.get_args()).current_dir(self.0.path());
        for (key, value) in plain.get_envs() {
            match value {
                Some(value) => command.env(key, value),
                None => command.env_remove(key),
            };
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Returns the commands that `--help` lists.
    pub fn commands(&self) -> Vec<String> {
        let mut commands = self.listed("--help", r"(?m)^  ([a-z]+)  ");
        commands.retain(|command| command != "help");
        commands
    }

    pub fn flags_of(&self, command: &str) -> Vec<String> {
        self.listed(&format!("{command} --help"), r"(?m)^(?:  -\w, | {6})(--[a-z0-9-]+)")
    }

    fn listed(&self, arguments: &str, pattern: &str) -> Vec<String> {
        let (help, pattern) =
            (self.run(arguments).stdout, regex_lite::Regex::new(pattern).unwrap());
        let names: Vec<_> = pattern.captures_iter(&help).map(|found| found[1].to_owned()).collect();
        assert!(!names.is_empty(), "{help}");
        names
    }

    pub fn run(&self, arguments: &str) -> Finished {
        self.feed(arguments, &[])
    }

    pub fn feed(&self, arguments: &str, input: &[u8]) -> Finished {
        let mut child = self.command(arguments).spawn().unwrap();
        // A run that refuses its input may be gone before all of it is written.
        let _ = child.stdin.take().unwrap().write_all(input);
        Finished::of(child)
    }
}

impl Finished {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self { code: output.status.code(), stdout, stderr }
    }

    pub fn records(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Returns the last record of a run that must have succeeded.
    #[track_caller]
    pub fn result(&self) -> Value {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.records().pop().unwrap()
    }

    #[track_caller]
    pub fn predictions(&self) -> Vec<Value> {
        self.result();
        self.records().into_iter().filter(|record| record["type"] == "prediction").collect()
    }

    #[track_caller]
    pub fn assert_refused(&self, code: i32, parts: &[&str]) {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        for part in parts {
            assert!(self.stderr.contains(part), "no `{part}` in: {}", self.stderr);
        }
    }
}

/// Checks that the predictions agree within `tolerance` in every probability and reliability.
#[track_caller]
pub fn assert_agree(first: &[Value], second: &[Value], tolerance: f64) {
    let numbers = |prediction: &Value| -> Vec<f64> {
        let chances = prediction["actions"].as_array().unwrap().iter().map(|action| &action["p"]);
        let all = chances.chain(prediction["reliability"].as_array().unwrap());
        all.map(|number| number.as_f64().unwrap()).collect()
    };
    assert!(!first.is_empty() && first.len() == second.len());
    for (a, b) in first.iter().zip(second) {
        let mut pairs = numbers(a).into_iter().zip(numbers(b));
        assert!(pairs.all(|(a, b)| (a - b).abs() <= tolerance), "{a}\n{b}");
    }
}

pub fn times_s(predictions: &[Value]) -> Vec<f64> {
    predictions.iter().map(|prediction| prediction["t"].as_f64().unwrap()).collect()
}

pub fn values(count: usize) -> Vec<f32> {
    (0..count).map(|index| ((index * index + count) as f32).sin()).collect()
}

pub fn raw(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn npy(values: &[f32], dim: usize) -> Vec<u8> {
    let rows = values.len() / dim;
    let header =
        format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({rows}, {dim}), }}\n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &raw(values)]
        .concat()
}

/// Builds a model file from the documented format alone, as another tool would.
pub fn model_file(dim: usize, changes: Value) -> Vec<u8> {
    let mut shapes = vec![
        ("position".to_owned(), vec![10, 6]),
        ("blocks.0.beta".to_owned(), vec![1]),
        ("graph".to_owned(), vec![2, 3]),
    ];
    for (layer, dims) in [
        ("input", &[6, dim][..]),
        ("trs.fc1", &[128, 6]),
        ("trs.fc2", &[1, 128]),
        ("blocks.0.norm1", &[6]),
        ("blocks.0.qkv", &[18, 6]),
        ("blocks.0.out", &[6, 6]),
        ("blocks.0.norm2", &[6]),
        ("blocks.0.ff1", &[7, 6]),
        ("blocks.0.ff2", &[6, 7]),
        ("norm", &[6]),
        ("verb", &[2, 6]),
        ("noun", &[3, 6]),
    ] {
        shapes.extend([
            (format!("{layer}.weight"), dims.to_vec()),
            (format!("{layer}.bias"), vec![dims[0]]),
        ]);
    }
    let small = |count| raw(&values(count).iter().map(|value| 0.2 * value).collect::<Vec<_>>());
    let data: Vec<_> = shapes.iter().map(|(_, dims)| small(dims.iter().product())).collect();
    let tensors = shapes.into_iter().zip(&data);
    let tensors = tensors
        .map(|((name, dims), data)| (name, TensorView::new(Dtype::F32, dims, data).unwrap()));
    let mut metadata = json!({
        "format": 1, "verbs": ["cut", "râper"], "nouns": ["<script>", "=a, \"b\"", "cup"], "heads": 2,
        "lambda": 2, "step_s": 0.25, "horizon_s": 1, "extractor": {"name": "toy"},
    });
    metadata.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    safetensors::serialize(tensors, Some([("forelook".to_owned(), metadata.to_string())].into()))
        .unwrap()
}
