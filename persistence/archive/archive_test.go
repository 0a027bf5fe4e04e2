package archive_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/persistence/archive"
)

func packed(t testing.TB) []byte {
	var file bytes.Buffer
	out, err := archive.NewWriter(&file)
	require.NoError(t, err)
	for _, name := range []string{"first", "then/second"} {
		_, err := out.Add(name, 6, strings.NewReader("owed 1"))
		require.NoError(t, err)
	}
	require.NoError(t, out.Seal())
	return file.Bytes()
}

const whole = "first=owed 1;then/second=owed 1;"

func read(file []byte) (string, error) {
	var all strings.Builder
	err := archive.Read(bytes.NewReader(file), func(name string, _ int64, body io.Reader) error {
		all.WriteString(name + "=")
		_, err := io.Copy(&all, io.LimitReader(body, 1<<10))
		all.WriteString(";")
		return err
	})
	return all.String(), err
}

func TestNoCutOrFlippedBitGivesOtherContent(t *testing.T) {
	file := packed(t)
	content, err := read(file)
	require.NoError(t, err)
	require.Equal(t, whole, content)
	for at := range file {
		_, err := read(file[:at])
		require.ErrorIs(t, err, archive.ErrDamaged, "cut at %d", at)
		flipped := bytes.Clone(file)
		flipped[at] ^= 1 << (at % 8)
		if content, err := read(flipped); err == nil { // zstd has bits that mean nothing
			require.Equal(t, whole, content, "flipped at %d", at)
		}
	}
}

func TestSealSeesAChangeUnderAFreshChecksum(t *testing.T) {
	plain, err := zstd.DecodeTo(nil, packed(t))
	require.NoError(t, err)
	_, err = read(zstd.EncodeTo(nil, bytes.Replace(plain, []byte("owed 1"), []byte("owed 9"), 1)))
	assert.ErrorContains(t, err, "do not match its seal")
}
