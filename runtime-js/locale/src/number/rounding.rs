//! ECMA-402's digit options, applied to exact decimals.

use fixed_decimal::{Decimal, RoundingIncrement, SignedRoundingMode, UnsignedRoundingMode};
use serde::Deserialize;

use crate::{Result, unsupported};

/// Far from the ends of a `Decimal`'s range, which rounding and scaling must not reach.
const MAX_MAGNITUDE: u16 = 10_000;

/// `None` for NaN and the infinities.
pub fn parse(value: &str) -> Result<Option<Decimal>> {
    if matches!(value, "NaN" | "Infinity" | "-Infinity") {
        return Ok(None);
    }
    let too_long = || unsupported(format!("formatting a number of over {MAX_MAGNITUDE} digits"));
    let (digits, exponent) = value.split_once(['e', 'E']).unwrap_or((value, "0"));
    let exponent: i16 = exponent.parse().map_err(|_| too_long())?;
    if digits.len() + usize::from(exponent.unsigned_abs()) > MAX_MAGNITUDE.into() {
        return Err(too_long());
    }
    let mut decimal: Decimal = digits.parse().map_err(|_| too_long())?;
    decimal.multiply_pow10(exponent);
    Ok(Some(decimal))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rounding {
    minimum_integer_digits: u8,
    minimum_fraction_digits: Option<u8>,
    maximum_fraction_digits: Option<u8>,
    minimum_significant_digits: Option<u8>,
    maximum_significant_digits: Option<u8>,
    rounding_increment: u16,
    rounding_mode: String,
    rounding_priority: String,
    trailing_zero_display: String,
}

impl Rounding {
    pub fn apply(&self, value: &Decimal) -> Decimal {
        // A place is a power of ten: the last digit that is kept, or that must be shown.
        let significant = |digits: Option<u8>, value: &Decimal| {
            digits.map(|digits| value.nonzero_magnitude_start() + 1 - i16::from(digits))
        };
        let fraction = |digits: Option<u8>| digits.map(|digits| -i16::from(digits));
        let by_significance = significant(self.maximum_significant_digits, value);
        let by_fraction = fraction(self.maximum_fraction_digits);
        let uses_significance = match (by_significance, by_fraction) {
            (Some(place), Some(other)) => {
                // Rounding may carry into a new digit, which moves the last significant one.
                let rounded = value.clone().rounded_with_mode(place, self.mode());
                let carry = rounded.nonzero_magnitude_start() - value.nonzero_magnitude_start();
                (place + carry <= other) == (self.rounding_priority == "morePrecision")
            }
            (place, _) => place.is_some(),
        };
        let place = if uses_significance { by_significance } else { by_fraction };

        let (zeros, increment) = self.increment();
        let mut rounded = value.clone();
        rounded.round_with_mode_and_increment(place.unwrap_or(0) + zeros, self.mode(), increment);
        rounded.trim_start();
        rounded.trim_end();
        let is_whole = rounded.nonzero_magnitude_end() >= 0;
        if !(is_whole && self.trailing_zero_display == "stripIfInteger") {
            let shown = match uses_significance {
                true => significant(self.minimum_significant_digits, &rounded),
                false => fraction(self.minimum_fraction_digits),
            };
            rounded.pad_end(shown.unwrap_or(0).min(0));
        }
        rounded.pad_start(self.minimum_integer_digits.into());
        rounded
    }

    /// The increment, as a power of ten and what that is multiplied by.
    fn increment(&self) -> (i16, RoundingIncrement) {
        let text = self.rounding_increment.to_string();
        let head = text.trim_end_matches('0');
        let increment = match head {
            "2" => RoundingIncrement::MultiplesOf2,
            "5" => RoundingIncrement::MultiplesOf5,
            "25" => RoundingIncrement::MultiplesOf25,
            _ => RoundingIncrement::MultiplesOf1,
        };
        ((text.len() - head.len()) as i16, increment)
    }

    fn mode(&self) -> SignedRoundingMode {
        SignedRoundingMode::Unsigned(match &*self.rounding_mode {
            "ceil" => return SignedRoundingMode::Ceil,
            "floor" => return SignedRoundingMode::Floor,
            "halfCeil" => return SignedRoundingMode::HalfCeil,
            "halfFloor" => return SignedRoundingMode::HalfFloor,
            "expand" => UnsignedRoundingMode::Expand,
            "trunc" => UnsignedRoundingMode::Trunc,
            "halfTrunc" => UnsignedRoundingMode::HalfTrunc,
            "halfEven" => UnsignedRoundingMode::HalfEven,
            _ => UnsignedRoundingMode::HalfExpand,
        })
    }
}
