package money

import "github.com/holiman/uint256"

// Total is a running sum of amounts, too wide to overflow. In JSON it is an integer string.
type Total uint256.Int

// TotalOf returns a total that holds just amount, which must not be negative.
func TotalOf(amount Amount) Total { return Total{uint64(amount)} }

func (t *Total) units() *uint256.Int { return (*uint256.Int)(t) }

// Plus returns t + other.
func (t Total) Plus(other Total) Total {
	t.units().Add(t.units(), other.units())
	return t
}

// Minus returns t - other, and whether t held that much.
func (t Total) Minus(other Total) (Total, bool) {
	_, short := t.units().SubOverflow(t.units(), other.units())
	return t, !short
}

// Float64 is the nearest float, for metrics.
func (t Total) Float64() float64 { return t.units().Float64() }

func (t Total) String() string { return t.units().Dec() }

// MarshalText implements encoding.TextMarshaler.
func (t Total) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Total) UnmarshalText(text []byte) error { return t.units().SetFromDecimal(string(text)) }
