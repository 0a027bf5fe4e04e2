package arbitrum

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/holiman/uint256"

	"pact/rails/evm"
)

// MaxID is the largest integer that every JSON client carries without loss.
const MaxID = 1<<53 - 1

// MaxHours is ten years, and bounds a deadline and each window.
const MaxHours = 87600

// exactNumber reads a JSON number from its text, since a float would turn 1.1 hours into 3960.0000000000005 seconds.
func exactNumber(value jsontext.Value) (*big.Rat, error) {
	if value.Kind() != '0' {
		return nil, errors.New("must be a JSON number, without quotes")
	}
	const maxLength, maxExponentLength = 64, 4
	if _, exponent, _ := strings.Cut(strings.ToLower(string(value)), "e"); len(value) <= maxLength && len(exponent) <= maxExponentLength {
		if number, ok := new(big.Rat).SetString(string(value)); ok {
			return number, nil
		}
	}
	return nil, errors.New("has too many digits")
}

// ID numbers the escrows, or the channels, from 0.
type ID uint64

// UnmarshalJSON implements json.Unmarshaler.
func (id *ID) UnmarshalJSON(value []byte) error {
	number, err := exactNumber(value)
	if err != nil {
		return err
	}
	if !number.IsInt() || !number.Num().IsUint64() || number.Num().Uint64() > MaxID {
		return fmt.Errorf("must be a whole number from 0 to %d", MaxID)
	}
	*id = ID(number.Num().Uint64())
	return nil
}

func (id ID) word() common.Hash { return evm.Number(uint64(id)) }

// Nonce orders the updates of a channel.
type Nonce struct{ value uint256.Int }

// UnmarshalJSON takes a number, or a string of digits: the other side may have signed any nonce below 2^256.
func (n *Nonce) UnmarshalJSON(value []byte) error {
	var small ID
	if small.UnmarshalJSON(value) == nil {
		n.value.SetUint64(uint64(small))
		return nil
	}
	var digits string
	if json.Unmarshal(value, &digits) != nil || !isPlainInteger(digits) || n.value.SetFromDecimal(digits) != nil {
		return fmt.Errorf("must be a whole number from 0 to %d, or a string of digits below 2^256", MaxID)
	}
	return nil
}

func (n Nonce) String() string { return n.value.Dec() }

func (n Nonce) exceeds(other Nonce) bool { return n.value.Gt(&other.value) }

// Hours is a span that is written in hours. Block times are whole seconds, so
// a part of a second changes no check of a contract: 1198.8 s ends where 1198 s does.
type Hours struct{ seconds uint64 }

const secondsPerHour = 3600

// WholeHours returns a span of n hours.
func WholeHours(n uint64) Hours { return Hours{n * secondsPerHour} }

// UnmarshalJSON implements json.Unmarshaler.
func (h *Hours) UnmarshalJSON(value []byte) error {
	hours, err := exactNumber(value)
	if err != nil {
		return err
	}
	if hours.Sign() < 0 {
		return errors.New("must not be negative")
	}
	if hours.Cmp(big.NewRat(MaxHours, 1)) > 0 {
		return fmt.Errorf("must be at most %d hours, which is ten years", MaxHours)
	}
	seconds := hours.Mul(hours, big.NewRat(secondsPerHour, 1))
	h.seconds = new(big.Int).Quo(seconds.Num(), seconds.Denom()).Uint64()
	return nil
}

func (h Hours) String() string {
	if h.seconds%9 != 0 { // only multiples of 9 seconds can be written in decimal hours
		return fmt.Sprintf("%d s", h.seconds)
	}
	return strconv.FormatFloat(float64(h.seconds)/secondsPerHour, 'f', -1, 64) + " h"
}

// Seconds is a span or a Unix time as a contract holds it. Other clients may have stored any 256 bits.
type Seconds struct{ value uint256.Int }

func secondsOf(n uint64) Seconds { return Seconds{*uint256.NewInt(n)} }

func (s Seconds) String() string { return s.value.Dec() }

// IsZero reports whether the time was never set.
func (s Seconds) IsZero() bool { return s.value.IsZero() }

// Date writes a Unix time in the form 2027-01-15T08:00:00.000Z.
func (s Seconds) Date() string {
	const endOfYear9999 = 253402300799
	if s.value.GtUint64(endOfYear9999) {
		return "after the year 9999"
	}
	return time.Unix(int64(s.value.Uint64()), 0).UTC().Format("2006-01-02T15:04:05.000Z")
}

func (s Seconds) after(other Seconds) bool { return s.value.Gt(&other.value) }

func (s Seconds) secondBefore() (before Seconds) {
	before.value.SubUint64(&s.value, 1)
	return before
}

// never is the end of a window too long to add up, on which the contract panics.
var never = Seconds{*new(uint256.Int).SetAllOne()}

func (s Seconds) plus(span Seconds) (end Seconds) {
	if _, overflow := end.value.AddOverflow(&s.value, &span.value); overflow {
		return never
	}
	return end
}
