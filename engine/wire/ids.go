// Package wire holds what client and server must spell alike: ids, keys,
// canonical JSON and the signed forms of a call.
package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"
)

// Millis is a Unix time or a duration, in milliseconds.
type Millis int64

// MillisOf converts a time.
func MillisOf(t time.Time) Millis { return Millis(t.UnixMilli()) }

// Duration converts a duration.
func (m Millis) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

// Clock tells the time. The rules never hold one: they are handed its reading.
type Clock func() Millis

// Rail names a way to move money.
type Rail string

// The rails.
const (
	Mock Rail = "mock" // play money
	X402 Rail = "x402" // USDC on Base
	MPP  Rail = "mpp"  // USDC.e on Tempo
)

// PaymentID is a rail's one name for a payment into escrow, so that none is taken twice.
type PaymentID string

// Live reports whether the rail moves real money.
func (r Rail) Live() bool { return r != Mock }

// Digest is a SHA-256 hash, of a blob or of a value's canonical JSON.
type Digest [sha256.Size]byte

// Sum hashes bytes.
func Sum(data []byte) Digest { return sha256.Sum256(data) }

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// MarshalText implements encoding.TextMarshaler.
func (d Digest) MarshalText() ([]byte, error) { return d.AppendText(nil) }

// AppendText implements encoding.TextAppender.
func (d Digest) AppendText(b []byte) ([]byte, error) { return hex.AppendEncode(b, d[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Digest) UnmarshalText(text []byte) error { return DecodeHex(d[:], "", text) }

// PactID is "p_" and 32 hex digits.
type PactID [16]byte

func (id PactID) String() string { return "p_" + hex.EncodeToString(id[:]) }

// MarshalText implements encoding.TextMarshaler.
func (id PactID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *PactID) UnmarshalText(text []byte) error { return DecodeHex(id[:], "p_", text) }

// OfferID is "o_" and 32 hex digits.
type OfferID [16]byte

func (id OfferID) String() string { return "o_" + hex.EncodeToString(id[:]) }

// MarshalText implements encoding.TextMarshaler.
func (id OfferID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *OfferID) UnmarshalText(text []byte) error { return DecodeHex(id[:], "o_", text) }

// SettlementID names one payout for good, so that a rail can tell a retry from a second payment.
type SettlementID [16]byte

func (id SettlementID) String() string { return "s_" + hex.EncodeToString(id[:]) }

// MarshalText implements encoding.TextMarshaler.
func (id SettlementID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *SettlementID) UnmarshalText(text []byte) error { return DecodeHex(id[:], "s_", text) }

// DecodeHex fills target from prefixed lower-case hex. Upper case is refused,
// so that one value has one spelling and a history re-encodes to the same bytes.
func DecodeHex(target []byte, prefix string, text []byte) error {
	digits, ok := bytes.CutPrefix(text, []byte(prefix))
	if ok && len(digits) == 2*len(target) && !bytes.ContainsAny(digits, "ABCDEF") {
		if _, err := hex.Decode(target, digits); err == nil {
			return nil
		}
	}
	if prefix != "" {
		return fmt.Errorf("must be %s and %d lower-case hex digits", prefix, 2*len(target))
	}
	return fmt.Errorf("must be %d lower-case hex digits", 2*len(target))
}
