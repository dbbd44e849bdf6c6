//! This sink writes each record as one line of JSON. It is the output that other programs read.

use std::io::Write;

use super::{Sink, emit};
use crate::pipeline::record::Record;
use crate::{Error, Result};

pub struct JsonLines<W>(pub W);

impl<W: Write + Send> Sink for JsonLines<W> {
    fn write(&mut self, record: &Record) -> Result<()> {
        emit(&mut self.0, &(serde_json::to_string(record).map_err(Error::bug)? + "\n"))
    }
}
