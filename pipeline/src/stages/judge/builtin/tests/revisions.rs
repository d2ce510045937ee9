//! The versions of `numeric` and `math` that stored runs replay with.

use super::super::Edition;
use super::{builtin, verdict};

#[test]
fn earlier_versions_keep_their_verdicts() {
    for (output, target) in [("答案是十二。", "12"), ("So 3 workers finish in 4 hours.", "4")] {
        let scores = ["numeric@2", "math@1", "numeric@3", "math@2"].map(|spec| verdict(spec, output, target).score);
        assert_eq!(scores, [0.0, 0.0, 1.0, 1.0].map(Some), "{output}");
    }
}

#[test]
fn a_plain_name_stands_for_one_version_in_each_edition() {
    let versions = |spec| Edition::NEWEST_FIRST.map(|edition| builtin(spec).in_edition(edition).version()).join(" ");
    assert_eq!(["numeric", "math", "choice", "bleu"].map(versions), ["3 2 1", "2 1 1", "2 2 1", "1 1 1"]);
    assert_eq!(versions("numeric@2"), "2 2 2");
}
