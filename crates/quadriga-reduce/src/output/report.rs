//! `report.md`: what a driver's vendor needs to know.

use std::fmt::{self, Display, Formatter};

use quadriga_check::{Binding, Case, Report, Target, differences};

use crate::fault::Fault;
use crate::session::Size;
use crate::trial::{Evidence, Trial};

/// All that is known of a reduced case. It shows as Markdown.
pub struct Account<'a> {
    pub case: &'a Case,
    /// The same, with Oclgrind's results as its `expect`.
    pub expecting: &'a Case,
    pub before: Size,
    pub trial: &'a Trial,
    pub evidence: &'a Evidence,
    /// The final check, once the reduction has finished.
    pub report: Option<&'a Report>,
    pub is_cured_unoptimised: Option<bool>,
    pub caveats: &'a [String],
    /// The time limit of a run.
    pub seconds: u64,
}

/// `text` on one line, with no sign that Markdown or HTML would act on.
fn plain(text: &str) -> String {
    let mut plain = String::new();
    for letter in text.chars() {
        if "\\`*_[]<>|&~#$".contains(letter) {
            plain.push('\\');
        }
        plain.push(if letter.is_control() { ' ' } else { letter });
    }
    plain
}

fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

impl Display for Account<'_> {
    fn fmt(&self, page: &mut Formatter<'_>) -> fmt::Result {
        self.summary(page)?;
        writeln!(page, "\n## Kernel\n\n{}", fenced("c", &self.case.source))?;
        self.launch(page)?;
        self.symptom(page)?;
        self.drivers(page)?;
        self.instructions(page)
    }
}

impl Account<'_> {
    fn summary(&self, page: &mut Formatter<'_>) -> fmt::Result {
        let (fault, lines) = (&self.trial.fault, Size::of(self.case).lines);
        let driver = plain(&self.trial.culprit.target.name);
        writeln!(page, "# {driver} {fault} on a kernel of {lines} lines\n")?;
        write!(
            page,
            "It was reduced from {} lines by Quadriga {}.",
            self.before.lines,
            env!("CARGO_PKG_VERSION")
        )?;
        match self.report.and_then(|report| report.verdict) {
            Some(verdict) => writeln!(page, " The verdict is `{verdict}`.\n")?,
            None => writeln!(page, " The reduction had not finished.\n")?,
        }
        if let Some(is_cured) = self.is_cured_unoptimised {
            let answer = if is_cured { "cures" } else { "does not cure" };
            let subject = if self.report.is_some() { "it" } else { "an earlier step" };
            writeln!(page, "- Building with `-cl-opt-disable` {answer} {subject}.")?;
        }
        if self.evidence.faulty.is_some() {
            writeln!(
                page,
                "- Oclgrind finds no race, divergent barrier, stray access or uninitialised value."
            )?;
            if self.caveats.is_empty() {
                writeln!(
                    page,
                    "- On this data, no operation overflows, divides by zero or shifts too far."
                )?;
            }
        }
        self.caveats
            .iter()
            .try_for_each(|caveat| writeln!(page, "- **Caution:** {}.", plain(caveat)))
    }

    fn launch(&self, page: &mut Formatter<'_>) -> fmt::Result {
        let Case { global, local, offset, options, arguments, .. } = self.case;
        let local =
            local.as_ref().map_or("left to the driver".into(), |local| format!("`{local:?}`"));
        write!(page, "Global size `{global:?}`, local size {local}")?;
        if let Some(offset) = offset {
            write!(page, ", offset `{offset:?}`")?;
        }
        writeln!(
            page,
            ", build options: {}.",
            if options.is_empty() { "none".into() } else { plain(options) }
        )?;
        writeln!(page, "\n| Argument | Given |\n|---|---|")?;
        for argument in arguments {
            let given = match &argument.binding {
                Binding::Value { element, bytes } => {
                    format!("{element}: {}", first_values(element, bytes))
                }
                Binding::Buffer(it) => {
                    format!(
                        "{} × {}: {}",
                        it.count(),
                        it.element,
                        first_values(&it.element, &it.bytes)
                    )
                }
                Binding::Same { buffer, offset } => format!("{buffer} from element {offset}"),
                Binding::Local { bytes } => format!("{bytes} bytes of local memory"),
                Binding::Null => "a null pointer".into(),
            };
            writeln!(page, "| {} | {} |", plain(&argument.name), plain(&given))?;
        }
        Ok(())
    }

    fn symptom(&self, page: &mut Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 8;
        writeln!(page, "\n## What goes wrong\n")?;
        let run = self.evidence.faulty.as_ref().unwrap_or(&self.evidence.simulated);
        for finding in &run.findings {
            let line = finding.place.as_ref().map(|place| format!("Line {}: ", place.line));
            writeln!(page, "- {}{}", line.unwrap_or_default(), plain(&finding.message))?;
        }
        if let Some(trouble) = run.outcome.trouble() {
            write!(page, "{}", fenced("text", &trouble))?;
        }
        let Some(it) = self.evidence.discrepancy() else { return Ok(()) };
        writeln!(
            page,
            "| Element | Oclgrind | {} |\n|---|---|---|",
            plain(&self.trial.culprit.target.name)
        )?;
        let mut all = differences(self.case, it.reference, it.wrong);
        for difference in all.by_ref().take(SHOWN) {
            let [right, wrong] = [it.reference, it.wrong]
                .map(|outputs| difference.value(self.case, outputs).unwrap_or_default());
            writeln!(page, "| {} | {right} | {wrong} |", plain(&difference.name(self.case)))?;
        }
        match all.count() {
            0 => Ok(()),
            more => writeln!(page, "\n{more} more differ."),
        }
    }

    fn drivers(&self, page: &mut Formatter<'_>) -> fmt::Result {
        let Trial { fault, oclgrind, culprit, good } = self.trial;
        let rows: Vec<(&Target, String)> = match self.report {
            Some(report) => {
                report.runs.iter().map(|it| (&it.target, it.status.to_string())).collect()
            }
            None => {
                let sound =
                    [oclgrind].into_iter().chain(good).filter(|_| self.evidence.faulty.is_some());
                sound
                    .map(|it| (&it.target, "ok".into()))
                    .chain([(&culprit.target, fault.name())])
                    .collect()
            }
        };
        writeln!(
            page,
            "\n## Drivers\n\nOn {} {}:\n",
            std::env::consts::OS,
            std::env::consts::ARCH
        )?;
        writeln!(
            page,
            "| Platform | Device | Driver version | OpenCL version | Result |\n|---|---|---|---|---|"
        )?;
        for (Target { info, .. }, result) in rows {
            let cells = [&info.platform, &info.name, &info.driver_version, &info.version]
                .map(|it| plain(it));
            writeln!(page, "| {} | {result} |", cells.join(" | "))?;
        }
        Ok(())
    }

    fn instructions(&self, page: &mut Formatter<'_>) -> fmt::Result {
        let (advice, prefix) = match self.trial.fault {
            Fault::Finding(_) => (
                "Under Oclgrind, either program shows the finding.",
                "oclgrind --data-races --uninitialized --build-options -cl-opt-disable ",
            ),
            Fault::Strays => ("Only `quadriga check` has the guard zones that show the fault.", ""),
            _ => ("Either program tries every device, and exits with 1 if one has the fault.", ""),
        };
        let commands = format!(
            "cc repro.c -o repro -lOpenCL && {prefix}./repro\n{prefix}python3 repro.py\nquadriga check case.toml"
        );
        write!(
            page,
            "\n## To reproduce\n\n{advice} Neither needs Quadriga.\n\n{}",
            fenced("sh", &commands)
        )
    }
}

fn first_values(element: &quadriga_check::Type, bytes: &[u8]) -> String {
    const SHOWN: usize = 16;
    if bytes.iter().all(|&byte| byte == 0) {
        return "zero".into();
    }
    let mut values = element.scalars(bytes).map(|(scalar, bytes)| scalar.show(bytes));
    let shown: Vec<_> = values.by_ref().take(SHOWN).collect();
    shown.join(", ") + if values.next().is_some() { ", ..." } else { "" }
}
