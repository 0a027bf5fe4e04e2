package x402

import (
	"encoding/base64"
	"errors"
	"fmt"

	"pact/engine/wire"
)

// The protocol's headers. Each holds JSON in standard base64.
const (
	HeaderRequired  = "PAYMENT-REQUIRED"
	HeaderSignature = "PAYMENT-SIGNATURE"
	HeaderResponse  = "PAYMENT-RESPONSE"
	HeaderProof     = "X-PAYMENT"
)

const maxHeaderBytes = 8 << 10

func encodeHeader(value any) string {
	return base64.StdEncoding.EncodeToString(wire.MustCanonical(value))
}

// decodeHeader skips unknown members, since the protocol lets peers add their own.
func decodeHeader[T any](name string, header []byte) (value T, err error) {
	switch {
	case len(header) == 0:
		err = errors.New("is missing")
	case len(header) > maxHeaderBytes:
		err = fmt.Errorf("is over the limit of %d bytes", maxHeaderBytes)
	default:
		var decoded []byte
		if decoded, err = base64.StdEncoding.AppendDecode(nil, header); err != nil {
			err = errors.New("is not standard base64")
		} else if err = wire.DecodeKnown(decoded, "", &value); err != nil {
			err = fmt.Errorf("is not valid: %.200s", err.Error())
		}
	}
	if err != nil {
		return value, fmt.Errorf("the %s header %w", name, err)
	}
	return value, nil
}
