//! This is a real RTSP server on loopback, for the tests to stop and restart. It takes a port, or 0
//! for any, prints the one that it got, and serves `/camera`.
#![allow(clippy::print_stdout)]

use std::error::Error;

use gstreamer_rtsp_server::prelude::*;
use gstreamer_rtsp_server::{RTSPMediaFactory, RTSPServer};

/// Sound comes first, as from many cameras.
const CAMERA: &str = "( audiotestsrc is-live=true ! mulawenc ! rtppcmupay name=pay0 \
    videotestsrc is-live=true pattern=ball ! video/x-raw,width=320,height=180,framerate=15/1 \
    ! openh264enc gop-size=8 ! rtph264pay name=pay1 pt=96 config-interval=-1 )";

fn main() -> Result<(), Box<dyn Error>> {
    gstreamer::init()?;
    let (server, factory) = (RTSPServer::new(), RTSPMediaFactory::new());
    server.set_address("127.0.0.1");
    server.set_service(&std::env::args().nth(1).ok_or("give a port")?);
    factory.set_launch(CAMERA);
    server.mount_points().ok_or("no mount points")?.add_factory("/camera", factory);
    server.attach(None)?;
    println!("{}", server.bound_port());
    gstreamer::glib::MainLoop::new(None, false).run();
    Ok(())
}
