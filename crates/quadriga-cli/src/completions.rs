//! `quadriga completions`: a script with which a shell completes commands and flags.

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::answer::{Answer, Complaint};

#[derive(clap::Args)]
#[command(after_help = "For Bash, add this to ~/.bashrc:\n  source <(quadriga completions bash)")]
pub struct Arguments {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(Arguments { shell }: &Arguments) -> Result<Answer, Complaint> {
    let mut script = Vec::new();
    clap_complete::generate(*shell, &mut crate::Arguments::command(), "quadriga", &mut script);
    let text = String::from_utf8(script)?;
    Ok(Answer { json: json!({ "script": text }), text, complaint: None })
}
