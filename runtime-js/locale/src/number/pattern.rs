//! CLDR's number patterns, such as `¤#,##0.00;(¤#,##0.00)`.

use fixed_decimal::Sign;

use crate::parts::unquote;

pub enum Piece {
    Number,
    Minus,
    Plus,
    Percent,
    Currency,
    Text(String),
}

/// The pieces for a number with this sign.
pub fn pieces(pattern: &str, sign: Sign) -> Vec<Piece> {
    let (positive, negative) = pattern.split_once(';').unwrap_or((pattern, ""));
    let (chosen, prefix) = match sign {
        Sign::Negative if !negative.is_empty() => (negative, None),
        Sign::Positive if negative.contains('-') => (negative, None),
        Sign::Negative => (positive, Some(Piece::Minus)),
        Sign::Positive => (positive, Some(Piece::Plus)),
        _ => (positive, None),
    };
    let mut pieces = Vec::from_iter(prefix);
    for (c, quoted) in unquote(chosen) {
        match (Some(c).filter(|_| !quoted), pieces.last_mut()) {
            (Some('#' | '0' | ',' | '.'), Some(Piece::Number)) => {}
            (Some('#' | '0'), _) => pieces.push(Piece::Number),
            (Some('-'), _) if sign == Sign::Positive => pieces.push(Piece::Plus),
            (Some('-'), _) => pieces.push(Piece::Minus),
            (Some('%'), _) => pieces.push(Piece::Percent),
            (Some('¤'), _) => pieces.push(Piece::Currency),
            (_, Some(Piece::Text(text))) => text.push(c),
            _ => pieces.push(Piece::Text(c.into())),
        }
    }
    pieces
}

/// The size of the group next to the decimal point, and of those before it.
pub fn group_sizes(pattern: &str) -> Option<(i16, i16)> {
    let integer = pattern.split(['.', ';']).next()?;
    let size = |group: &str| group.matches(['#', '0']).count() as i16;
    let mut sizes = integer.split_once(',')?.1.rsplit(',').map(size);
    let first = sizes.next()?;
    Some((first, sizes.next().unwrap_or(first)))
}

/// How many digits a compact pattern shows before the point. `None` if it is not compact at all.
pub fn compact_digits(pattern: &str) -> Option<i16> {
    let positive = pattern.split(';').next()?;
    (pattern != "0").then(|| positive.matches('0').count() as i16)
}
