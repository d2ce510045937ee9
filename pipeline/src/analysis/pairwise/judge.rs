//! Judges that choose between two outputs.

use crate::base::{Error, Result, json, task};
use crate::calls::definition::{self, Definition, Role, Source};
use crate::stages::judge::Judge;

const DEFAULT_RUBRIC: &str = "\
Two assistants were given the same task. Decide whose response is better.

Judge first whether a response is correct and does what was asked, and only then how helpful and clear it is. The \
order of the responses and their length say nothing about their quality.
{% if input %}
<task>
{{ input }}
</task>
{% endif %}{% if case.target is defined %}
<reference_answer>
{{ case.target }}
</reference_answer>
{% endif %}
<response_A>
{{ output.a }}
</response_A>

<response_B>
{{ output.b }}
</response_B>

Give your reasons briefly. Then end with a line that is exactly `Verdict: A`, `Verdict: B` or `Verdict: tie`.";

/// The verdict at the end of a line, or a reply that is nothing but the verdict.
const DEFAULT_PATTERN: &str = r"(?i)(?:verdict\W*(?:response\W+)?|\A\W*)(A|B|tie)[^\w\n]*$";

impl Judge {
    /// The command or model that `spec` names, as a judge of [pairs of outputs](crate::pairwise).
    ///
    /// A model's file that has no rubric, choices, scale or dimensions gets a rubric that asks which response is better.
    pub async fn pairwise(spec: &str) -> Result<Self> {
        let spec = spec.to_owned();
        let read = move || {
            let Some(mut source) = Source::from_spec(&spec, Role::Judge).transpose()? else {
                return Err(Error::invalid(format!("`{}` cannot choose between two outputs", json::clip(&spec, 80)))
                    .with_hint("a pairwise judge is a command or a model: cmd:COMMAND or a .toml file"));
            };
            add_default_rubric(&mut source.definition);
            Self::of_source(source).map_err(|error| error.at(&spec))
        };
        task::blocking(read).await
    }
}

fn add_default_rubric(it: &mut Definition) {
    let has_grading = it.rubric.is_some() || it.choices.is_some() || it.scale.is_some() || it.dimensions.is_some();
    if it.kind == definition::Kind::Llm && !has_grading {
        it.rubric = Some(DEFAULT_RUBRIC.to_owned());
        it.choices =
            Some([("A", 1.0), ("B", 0.0), ("tie", 0.5)].map(|(label, score)| (label.to_owned(), score)).into());
        it.pattern.get_or_insert_with(|| DEFAULT_PATTERN.to_owned());
    }
}
