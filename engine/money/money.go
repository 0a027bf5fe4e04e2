// Package money counts USDC in whole units of 0.000001.
package money

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Amount is a count of units. In JSON it is an integer string.
type Amount int64

const (
	// Max is the most that one pact holds. A share of it in basis points fits 64 unsigned bits.
	Max Amount = 1e15

	unitsPerCoin = 1_000_000
)

// MarshalText implements encoding.TextMarshaler.
func (a Amount) MarshalText() ([]byte, error) { return a.AppendText(nil) }

// AppendText implements encoding.TextAppender.
func (a Amount) AppendText(b []byte) ([]byte, error) { return strconv.AppendInt(b, int64(a), 10), nil }

// UnmarshalText accepts one spelling of each amount: plain digits with no leading zero.
func (a *Amount) UnmarshalText(text []byte) error {
	units, err := strconv.ParseUint(string(text), 10, 64)
	switch {
	case errors.Is(err, strconv.ErrRange) || units > uint64(Max):
		return fmt.Errorf("is over the limit of %d units", Max)
	case err != nil || len(text) > 1 && text[0] == '0':
		return errors.New(`must be a whole number of units in plain digits, such as "1500000" for 1.50 USDC`)
	}
	*a = Amount(units)
	return nil
}

// String gives the amount as people read it, such as "1.50 USDC".
func (a Amount) String() string {
	fraction := fmt.Sprintf("%06d", a%unitsPerCoin)
	return fmt.Sprintf("%d.%s%s %s", a/unitsPerCoin, fraction[:2], strings.TrimRight(fraction[2:], "0"), USDC)
}

// Asset names a currency.
type Asset string

// USDC is the only asset.
const USDC Asset = "USDC"

// Money is an amount with its asset.
type Money struct {
	Amount Amount `json:"amount"`
	Asset  Asset  `json:"asset"`
}

// Units returns that many units of USDC.
func Units(amount Amount) Money { return Money{Amount: amount, Asset: USDC} }
