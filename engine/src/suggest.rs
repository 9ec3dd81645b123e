//! Hints for a name that is not one of the known ones.

/// Ends a sentence: the nearest known name if one is near, or else what there is to choose from.
pub(crate) fn hint(wrong: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MOST_LISTED: usize = 16;
    let known: Vec<_> = known.into_iter().collect();
    let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let wrong: String = wrong.to_lowercase().chars().take(100).collect();
    let likeness = |name: &str| strsim::jaro_winkler(&wrong, &name.to_lowercase());
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        None => "; there are none".into(),
        Some(nearest) if likeness(nearest) > 0.8 => format!("; did you mean `{nearest}`?"),
        Some(_) => {
            let more = if known.len() > MOST_LISTED { ", …" } else { "" };
            format!(
                "; expected one of `{}`{more}",
                known[..known.len().min(MOST_LISTED)].join("`, `")
            )
        }
    }
}

/// Says that there is no such `kind` of thing as `wrong`, with a [`hint`].
pub(crate) fn no_such(
    kind: &str,
    wrong: &str,
    known: impl IntoIterator<Item = impl AsRef<str>>,
) -> String {
    format!("there is no {kind} `{wrong}`{}", hint(wrong, known))
}

/// Rewrites serde's "unknown field `a`, expected one of `b`, `c`" with a [`hint`].
pub(crate) fn reword(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let mut names = message.split('`').skip(1).step_by(2);
    match (message.split(" `").next(), names.next()) {
        (Some("unknown field"), Some(wrong)) => {
            format!("unknown key `{wrong}`{}", hint(wrong, names))
        }
        (Some("unknown variant"), Some(wrong)) => {
            format!("unknown value `{wrong}`{}", hint(wrong, names))
        }
        (Some("missing field"), Some(name)) => format!("`{name}` is missing"),
        _ => match message.split_once("expected struct") {
            Some((found, _)) => format!("{found}expected a map"),
            None => message,
        },
    }
}

/// As [`reword`], and with the place of the fault.
pub fn explain(error: &serde_path_to_error::Error<serde_json::Error>) -> String {
    match (reword(error.inner()), error.path().iter().next()) {
        (why, Some(_)) if !why.starts_with("unknown key") => format!("{}: {why}", error.path()),
        (why, _) => why,
    }
}
