//! A user names a video source with one argument, such as `0`, a URL, a path or `scene:7`. This
//! module tells those forms apart, and prints a source without any password that it holds.

use std::fmt;
use std::path::{Path, PathBuf};

use forelook_core::secrets::redact;

use crate::scene::Take;
use crate::{Error, Result, files};

/// `lrv` is left out, because an action camera keeps such a small copy beside each video.
const VIDEO_EXTENSIONS: [&str; 16] = [
    "mp4", "mov", "m4v", "avi", "mkv", "webm", "mts", "m2ts", "ts", "mpg", "mpeg", "wmv", "ogv",
    "flv", "3gp", "y4m",
];

pub fn has_video_extension(path: &Path) -> bool {
    files::has_extension(path, &VIDEO_EXTENSIONS)
}

#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    /// A camera is named by its device's number or path.
    Camera(PathBuf),
    Url(String),
    File(PathBuf),
    Frames(PathBuf),
    Launch(String),
    Scene(Take),
}

impl Location {
    /// Only text that starts with `gst:` is ever read as launch syntax.
    pub fn parse(written: &Path) -> Result<Self> {
        let text = written.to_str().unwrap_or_default();
        let is_scheme = |scheme: &str| {
            scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '+')
        };
        if let Some(launch) = text.strip_prefix("gst:") {
            Ok(Self::Launch(launch.to_owned()))
        } else if let Some(take) = text.strip_prefix("scene:") {
            take.parse().map(Self::Scene)
        } else if let Some((scheme, rest)) =
            text.split_once("://").filter(|(scheme, _)| is_scheme(scheme))
        {
            Ok(Self::Url(url(&scheme.to_lowercase(), rest)))
        } else if (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()))
            || ["/dev/video", "/dev/v4l/"].iter().any(|device| text.starts_with(device))
        {
            Ok(Self::Camera(written.to_owned()))
        } else if let Some(host) = host_of(text).filter(|_| !written.exists()) {
            Err(Error::new(
                "it is no file",
                "Start an address with rtsp://, http://, srt:// or udp://",
            )
            .at(host))
        } else {
            Self::on_disk(written)
        }
    }

    pub fn on_disk(path: &Path) -> Result<Self> {
        let found = path.metadata().map_err(|error| Error::unreadable(error).in_file(path))?;
        Ok(if found.is_dir() { Self::Frames(path.into()) } else { Self::File(path.into()) })
    }
}

/// If `text` is an address that lacks its scheme, returns what follows any user name and password.
fn host_of(text: &str) -> Option<&str> {
    if let Some((_, host)) = text.rsplit_once('@').filter(|(login, _)| login.contains(':')) {
        return Some(host);
    }
    let authority = text.split('/').next()?;
    let has_port = authority.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    (has_port || authority.parse::<std::net::IpAddr>().is_ok()).then_some(text)
}

/// Players write "listen on any address" as `udp://@:5000`, which GStreamer refuses.
fn url(scheme: &str, rest: &str) -> String {
    let rest = if scheme == "udp" { rest.trim_start_matches('@') } else { rest };
    let any_address = if scheme == "udp" && rest.starts_with(':') { "0.0.0.0" } else { "" };
    format!("{scheme}://{any_address}{rest}")
}

/// The text is safe to log and to record, since it holds no password.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Camera(device) => write!(f, "camera {}", device.display()),
            Self::Url(url) => f.write_str(&redact(&url.replace(' ', "%20"))),
            Self::File(path) | Self::Frames(path) => path.display().fmt(f),
            Self::Launch(launch) => write!(f, "gst:{}", redact(launch)),
            Self::Scene(take) => write!(f, "synthetic scene {}", take.seed),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_told_apart() {
        for (written, expected) in [
            ("0", Location::Camera("0".into())),
            ("/dev/video2", Location::Camera("/dev/video2".into())),
            ("RTSP://host/a ! b", Location::Url("rtsp://host/a ! b".into())),
            ("udp://@:5000", Location::Url("udp://0.0.0.0:5000".into())),
            ("gst:a uri=x://y ! b", Location::Launch("a uri=x://y ! b".into())),
            (".", Location::Frames(".".into())),
        ] {
            assert_eq!(Location::parse(written.as_ref()).unwrap(), expected);
        }
        let absent = Location::parse("videotestsrc ! fakesink".as_ref()).unwrap_err();
        assert!(absent.to_string().contains("No such file"), "{absent}");
        let bare = Location::parse("127.0.0.1:8080/video".as_ref()).unwrap_err();
        assert!(bare.to_string().contains("http://"), "{bare}");
    }
}
