package badgerstore

import (
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"pact/engine"
)

// fill sets every member, so that one which is added to a pact and not to its row fails the test.
func fill(value reflect.Value, random *rand.Rand) {
	switch value.Kind() {
	case reflect.Struct:
		for _, field := range value.Fields() {
			fill(field, random)
		}
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem(), random)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 3, 3))
		fallthrough
	case reflect.Array:
		for i := range value.Len() {
			fill(value.Index(i), random)
		}
	case reflect.String:
		value.SetString("text " + strconv.Itoa(random.IntN(16)))
	case reflect.Bool:
		value.SetBool(random.IntN(2) == 0)
	case reflect.Int, reflect.Int64:
		value.SetInt(random.Int64N(1 << 48))
	default:
		value.SetUint(random.Uint64() >> (64 - value.Type().Bits()))
	}
}

func TestAProgressRowHoldsEveryMemberOfAPact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 50 {
		pact := new(engine.Pact)
		if i > 0 {
			fill(reflect.ValueOf(pact).Elem(), random)
			pact.Charter, pact.Verdict.Distribution.Refund = nil, false
		}
		row, err := encodeProgress(pact)
		require.NoError(t, err)
		require.Equal(t, pact.Version, row.version())
		decoded, err := row.decode()
		require.NoError(t, err)
		require.Equal(t, pact, decoded)
	}
}
