//! V8's ICU takes its zone from `TZ`, and quietly uses UTC for a name that it doesn't trust.

use jiff::tz::TimeZone;

use crate::Fault;

/// ICU takes a name of three or four characters for an abbreviation, unless the host's own zone
/// files agree. These are the zones that the IANA database links such names to.
const SHORT_NAMES: [(&str, &str); 14] = [
    ("CET", "Europe/Brussels"),
    ("Cuba", "America/Havana"),
    ("EET", "Europe/Athens"),
    ("Eire", "Europe/Dublin"),
    ("EST", "America/Panama"),
    ("HST", "Pacific/Honolulu"),
    ("Iran", "Asia/Tehran"),
    ("MET", "Europe/Brussels"),
    ("MST", "America/Phoenix"),
    ("PRC", "Asia/Shanghai"),
    ("ROC", "Asia/Taipei"),
    ("ROK", "Asia/Seoul"),
    ("W-SU", "Europe/Moscow"),
    ("WET", "Europe/Lisbon"),
];

/// Also mends the name's case, which matters to ICU.
pub fn name_for_icu(name: &str) -> Result<String, Fault> {
    let zone = TimeZone::get(name).map_err(|error| Fault(error.to_string()))?;
    let name = zone.iana_name().unwrap_or(name);
    Ok(SHORT_NAMES.iter().find(|(short, _)| *short == name).map_or(name, |(_, long)| long).into())
}
