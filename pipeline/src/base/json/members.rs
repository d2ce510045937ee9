//! Picks members out of a stored row, without building the rest of it.

use jiter::Jiter;

use super::read::Syntax;

/// The text of each of the `wanted` members of `object`, or `None` where it has no such member.
///
/// All of `object` must be JSON, and no wanted member may be repeated.
pub(crate) fn members<'t, const N: usize>(object: &'t str, wanted: [&str; N]) -> Result<[Option<&'t str>; N], Syntax> {
    let (mut jiter, mut found) = (Jiter::new(object.as_bytes()), [None; N]);
    let position = |key: &str| wanted.iter().position(|wanted| *wanted == key);
    let mut next = jiter.next_object()?.map(position);
    while let Some(position_of_key) = next {
        let (first, start) = (jiter.peek()?, jiter.current_index());
        jiter.known_skip(first)?;
        if let Some(at) = position_of_key
            && found[at].replace(&object[start..jiter.current_index()]).is_some()
        {
            return Err(Syntax { reason: format!("`{}` is repeated", wanted[at]), offset: start });
        }
        next = jiter.next_key()?.map(position);
    }
    jiter.finish()?;
    Ok(found)
}

/// The text that a JSON string spells, if `quoted` is one.
pub(crate) fn unquote(quoted: &[u8]) -> Option<String> {
    // Escapes are undone in this buffer, which would otherwise grow by steps.
    let tape = Vec::with_capacity(if quoted.contains(&b'\\') { quoted.len() } else { 0 });
    let mut jiter = Jiter::with_tape(quoted, tape);
    let text = jiter.next_str().ok()?.to_owned();
    jiter.finish().ok().map(|()| text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wanted_members_keep_their_text() {
        let row = r#"{"a":[1,{"b":"]"}], "c" : "é\n","\u0062":null}"#;
        let found = members(row, ["c", "d", "b", "a"]).unwrap();
        assert_eq!(found, [Some(r#""é\n""#), None, Some("null"), Some(r#"[1,{"b":"]"}]"#)]);
        assert_eq!(unquote(found[0].unwrap().as_bytes()).unwrap(), "é\n");
    }

    #[test]
    fn what_is_not_one_plain_object_is_refused() {
        for row in [r#"{"a":1,"a":1}"#, r#"{"a":1}{}"#, r#"{"b":NaN}"#, "{\"b\":\"\t\"}", r#"{"b":[1,]}"#, "[1]", ""] {
            assert!(members(row, ["a"]).is_err(), "{row}");
        }
        assert_eq!([&b"1"[..], b"\"a\" 1", b"\"\\ud800\""].map(unquote), [None, None, None]);
    }
}
