package tempo

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"os"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rlp"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

// vector is a transaction that viem signed, with a fake key.
type vector struct {
	Key         string        `json:"key"`
	Raw         hexutil.Bytes `json:"raw"`
	SigningHash common.Hash   `json:"signingHash"`
	Hash        common.Hash   `json:"hash"`
}

func vectors(t testing.TB) (all map[string]vector) {
	file, err := os.ReadFile("testdata/transactions.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(file, &all))
	require.Len(t, all, 4)
	return all
}

func TestRecordedTransactionsAreReadAndSignedAlike(t *testing.T) {
	for name, recorded := range vectors(t) {
		t.Run(name, func(t *testing.T) {
			read, err := Decode(recorded.Raw)
			require.NoError(t, err)
			require.Equal(t, recorded.SigningHash, read.SigningHash())
			require.Equal(t, recorded.Hash, read.Hash)

			key, err := crypto.HexToECDSA(recorded.Key)
			require.NoError(t, err)
			signed, err := read.Sign(key)
			require.NoError(t, err)
			require.EqualValues(t, recorded.Raw, signed.Raw)
			require.Equal(t, signed, read)

			recorded.Raw[len(recorded.Raw)-1] -= 27
			respelled, err := Decode(recorded.Raw)
			require.NoError(t, err)
			require.Equal(t, read, respelled)
		})
	}
}

func TestOtherFormsAreRefused(t *testing.T) {
	raw := vectors(t)["mppx 0.8.6"].Raw
	with := func(item int, values ...any) []byte {
		var items []any
		require.NoError(t, rlp.DecodeBytes(raw[1:], &items))
		list, err := rlp.EncodeToBytes(slices.Replace(items, item, item+1, values...))
		require.NoError(t, err)
		return slices.Insert(list, 0, Type)
	}
	signature := []byte(raw[len(raw)-crypto.SignatureLength:])
	highS := slices.Clone(signature)
	new(big.Int).Sub(crypto.S256().Params().N, new(big.Int).SetBytes(highS[32:64])).FillBytes(highS[32:64])
	highS[64] = 27 + 28 - highS[64]

	for name, bad := range map[string]struct {
		raw         []byte
		unsupported bool
	}{
		"nothing":             {nil, false},
		"another type":        {slices.Concat([]byte{2}, raw[1:]), false},
		"cut short":           {raw[:len(raw)-1], false},
		"a byte too many":     {slices.Concat(raw, []byte{0}), false},
		"unsigned":            {with(signatureItem), false},
		"a padded number":     {with(0, []byte{0, 0x10, 0x79}), false},
		"a short signature":   {with(signatureItem, signature[:64]), false},
		"a high s":            {with(signatureItem, highS), false},
		"a passkey":           {with(signatureItem, bytes.Repeat([]byte{1}, 130)), true},
		"a key authorization": {with(signatureItem, []any{}, signature), true},
		"a sponsor":           {with(sponsorItem, []byte{0}), true},
		"authorizations":      {with(authorizationsItem, []any{[]any{}}), true},
	} {
		_, err := Decode(bad.raw)
		require.Error(t, err, name)
		require.Equal(t, bad.unsupported, errors.Is(err, ErrUnsupported), name)
	}
}

func TestAFeeIsRoundedUp(t *testing.T) {
	require.Equal(t, "952", Fee(0xc8cf, 0x44f32551a).String())
	require.Equal(t, "10000", Fee(400_000, 25e9).String())
	require.Equal(t, "18446744073709551615", Fee(math.MaxUint64, 1e12).String())
}

func FuzzDecode(f *testing.F) {
	for _, recorded := range vectors(f) {
		f.Add([]byte(recorded.Raw))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		signed, err := Decode(raw)
		if err != nil {
			return
		}
		require.Equal(t, raw[:len(raw)-1], signed.Raw[:len(signed.Raw)-1], "only v has a second spelling")
		require.Contains(t, []byte{27, 28}, signed.Raw[len(raw)-1])
	})
}
