//! One reader for each kind of file that users bring, and one safe writer.

pub mod array;
pub mod atomic;
pub mod settings;
pub mod table;
pub mod text;
