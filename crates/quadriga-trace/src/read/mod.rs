//! Reading a trace one event at a time, so that its text is never held whole.

mod events;

use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::{Error, FORMAT_VERSION, Trace};
use events::{Collector, Event};

pub(crate) fn read(path: &Path) -> Result<Trace, Error> {
    let path = path.to_owned();
    let file = match File::open(&path) {
        Ok(file) => file,
        Err(cause) => return Err(Error::Io { path, cause }),
    };
    let mut json = serde_json::Deserializer::from_reader(BufReader::with_capacity(1 << 16, file));
    let mut document = Document::default();
    let outcome = json.deserialize_map(&mut document).and_then(|()| json.end());
    match (outcome, document.version) {
        (Err(error), _) if error.is_io() => Err(Error::Io { path, cause: error.into() }),
        (_, None) => Err(Error::NotATrace { path }),
        (_, Some(version)) if version > FORMAT_VERSION => Err(Error::NewerFormat { path, version }),
        (Err(error), _) if error.is_eof() => Err(Error::Truncated { path, line: error.line() }),
        (Err(error), _) => Err(Error::Damaged { path, cause: error.to_string() }),
        (Ok(()), _) => Ok(document.events.finish()),
    }
}

/// The version comes before the events, so a foreign or newer file is refused without reading it.
#[derive(Default)]
struct Document {
    version: Option<u64>,
    events: Collector,
}

#[derive(Deserialize)]
struct OtherData {
    quadriga_format: u64,
}

impl<'de> Visitor<'de> for &mut Document {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a trace")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let mut has_events = false;
        while let Some(key) = fields.next_key::<String>()? {
            match (key.as_str(), self.version) {
                ("otherData", _) => {
                    self.version = Some(fields.next_value::<OtherData>()?.quadriga_format);
                }
                ("traceEvents", Some(1..=FORMAT_VERSION)) => {
                    fields.next_value_seed(&mut self.events)?;
                    has_events = true;
                }
                ("traceEvents", _) => return Err(de::Error::custom("unknown format version")),
                _ => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        if has_events { Ok(()) } else { Err(de::Error::missing_field("traceEvents")) }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Collector {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for &mut Collector {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of events")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut events: A) -> Result<(), A::Error> {
        while events.next_element_seed(NextEvent(self))?.is_some() {}
        Ok(())
    }
}

/// Adds an event while the parser is still on it, so that an error names the right line.
struct NextEvent<'a>(&'a mut Collector);

impl<'de> DeserializeSeed<'de> for NextEvent<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for NextEvent<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an event")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<(), A::Error> {
        let event = Event::deserialize(MapAccessDeserializer::new(fields))?;
        self.0.add(event).map_err(de::Error::custom)
    }
}
