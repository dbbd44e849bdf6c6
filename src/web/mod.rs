//! The web server that every page shares. It decides who may connect, serves
//! a page's files, and holds a request back until there is a newer state or picture to answer with.
//! Each page brings its own routes, and nothing here knows of any page.

pub mod access;
mod answer;
mod assets;
mod certificate;
mod connections;
mod guard;
pub mod hosts;
mod links;
mod polling;
mod server;
mod serving;

pub use access::Address;
pub use answer::{Answer, Failure, blocking, jpeg_response, refused};
pub use assets::{Asset, HTML, PLAYER_ASSETS, SCRIPT, STYLE, with_assets};
pub use polling::{PollQuery, Preview, Version};
pub use server::Server;
pub use serving::Serving;
