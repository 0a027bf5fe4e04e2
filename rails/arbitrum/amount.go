package arbitrum

import (
	"errors"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/holiman/uint256"
)

const decimals = 18

// supply is all the PACT that exists: the token can be neither minted nor burnt.
var supply = Amount{units: *uint256.MustFromDecimal("1000000000" + "000000000000000000")}

// Amount is an exact quantity of PACT. The zero value is none.
type Amount struct{ units uint256.Int }

// UnmarshalText reads a decimal in whole PACT, such as "749.5". It refuses what it would have to guess or round.
func (a *Amount) UnmarshalText(text []byte) error {
	whole, fraction, hasPoint := strings.Cut(string(text), ".")
	if !isPlainInteger(whole) || hasPoint && !isDigits(fraction) {
		return errors.New(`must be a plain decimal in whole PACT, such as "500" or "0.25": no sign, unit, exponent, separator or extra leading zero`)
	}
	if len(fraction) > decimals {
		return errors.New("has more than 18 decimals, which PACT cannot hold")
	}
	if a.units.SetFromDecimal(whole+fraction+strings.Repeat("0", decimals-len(fraction))) != nil || a.exceeds(supply) {
		return errors.New("is more than the 1000000000 PACT that exist: give the exact amount, in whole PACT and not in base units")
	}
	return nil
}

// String gives the form "749.5 PACT".
func (a Amount) String() string {
	digits := a.BaseUnits()
	digits = strings.Repeat("0", max(0, decimals+1-len(digits))) + digits
	point := len(digits) - decimals
	return digits[:point] + strings.TrimRight("."+strings.TrimRight(digits[point:], "0"), ".") + " PACT"
}

// MarshalText implements encoding.TextMarshaler.
func (a Amount) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// BaseUnits gives the integer that the contracts hold.
func (a Amount) BaseUnits() string { return a.units.Dec() }

// IsZero reports whether the amount is none.
func (a Amount) IsZero() bool { return a.units.IsZero() }

func (a Amount) exceeds(b Amount) bool { return a.units.Gt(&b.units) }

// plus cannot overflow, since its callers add amounts within the supply.
func (a Amount) plus(b Amount) (sum Amount) {
	sum.units.Add(&a.units, &b.units)
	return sum
}

func (a Amount) word() common.Hash { return a.units.Bytes32() }

func amountOf(word common.Hash) Amount { return Amount{units: integerOf(word)} }

func integerOf(word common.Hash) uint256.Int { return *new(uint256.Int).SetBytes(word[:]) }

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func isPlainInteger(text string) bool { return isDigits(text) && (text == "0" || text[0] != '0') }
