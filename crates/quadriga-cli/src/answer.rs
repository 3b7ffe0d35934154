//! What a command has to say, and how that becomes standard output and an exit status.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::{Value, json};

use crate::{interrupt, messages, ranks};

/// A command's result, for people and for programs.
pub struct Answer {
    pub text: String,
    /// An object. `warnings` and `error_message` are added on delivery.
    pub json: Value,
    pub complaint: Option<Complaint>,
}

/// Why the exit status is not 0.
pub struct Complaint {
    message: String,
    status: u8,
}

impl Complaint {
    pub fn new(message: String, status: u8) -> Complaint {
        Complaint { message, status }
    }

    /// The job ran, and the answer is no.
    pub fn verdict(message: impl Display) -> Complaint {
        Complaint { message: message.to_string(), status: 1 }
    }

    /// Wrong usage, bad input or a failure of the system.
    pub fn trouble(message: impl Display) -> Complaint {
        Complaint { message: message.to_string(), status: 2 }
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    pub fn status(&self) -> u8 {
        self.status
    }
}

impl<E: std::error::Error> From<E> for Complaint {
    fn from(error: E) -> Complaint {
        Complaint::trouble(error)
    }
}

impl From<Complaint> for Answer {
    fn from(complaint: Complaint) -> Answer {
        Answer { text: String::new(), json: json!({}), complaint: Some(complaint) }
    }
}

impl Answer {
    pub fn deliver(mut self, as_json: bool) -> ExitCode {
        interrupt::give_way();
        if ranks::follower().is_some() {
            return self.complaint.map_or(0, |complaint| complaint.status).into();
        }
        self.json["warnings"] = messages::warnings().into();
        if let Some(complaint) = &self.complaint {
            self.json["error_message"] = complaint.message.as_str().into();
        }
        let printed = match as_json {
            true => print(format_args!("{:#}\n", self.json)),
            false => print(format_args!("{}", self.text)),
        };
        if let Some(complaint) = &self.complaint {
            messages::error(&complaint.message);
        }
        exit_status(printed, self.complaint.map_or(0, |complaint| complaint.status))
    }
}

/// Unlike `print!`, this does not panic.
pub fn print(text: fmt::Arguments<'_>) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_fmt(text).and_then(|()| output.flush())
}

/// A reader that closed its pipe has all that it wants. Other lost output is a failure.
pub fn exit_status(printed: io::Result<()>, status: u8) -> ExitCode {
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            messages::error(&format!("cannot write to standard output: {error}"));
            ExitCode::from(2)
        }
        _ => ExitCode::from(status),
    }
}
