package badgerstore_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/VictoriaMetrics/metrics"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/httpd/fixture"
	"pact/persistence/badgerstore"
)

func TestCheckKnowsEveryTable(t *testing.T) {
	files, err := filepath.Glob("*.go")
	require.NoError(t, err)
	declared := map[byte]string{'#': "the head"}
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, table := range regexp.MustCompile(`(table\w+) += '(.)'`).FindAllSubmatch(source, -1) {
			assert.NotContains(t, declared, table[2][0], "%s has the byte of another table", table[1])
			assert.Contains(t, badgerstore.TableNames(), table[2][0], "add %s to tableKinds in fsck.go", table[1])
			declared[table[2][0]] = string(table[1])
		}
	}
	assert.Len(t, badgerstore.TableNames(), len(declared))
}

func TestCheckFindsDamageInEachKindOfRow(t *testing.T) {
	dir := t.TempDir()
	fixture.Fill(t, dir)
	store, err := badgerstore.Open(filepath.Join(dir, "store"), slog.New(slog.DiscardHandler), metrics.NewSet())
	require.NoError(t, err)
	defer store.Close()
	require.NoError(t, store.MarkRestored(fixture.Now))
	rows, err := store.Rows()
	require.NoError(t, err)
	require.Empty(t, store.CheckWith(fixture.Now, rows[0], false))

	// No other row implies these, so only Badger's checksums vouch for them.
	unseen := map[string][]string{
		"missing": {"change of address", "email rule", "access call", "heartbeat", "loose blob", "open transfer", "rail hold", "transfer", "member"},
		"altered": {"access call", "address", "loose blob", "open transfer", "change of address"},
		"stray":   {"loose blob", "change of address", "access call", "address", "escrow account", "transfer", "rail hold", "heartbeat"},
	}
	// The message names the table, or else this.
	telltale := map[string]string{"history": "its history|version|stray", "charter": "charter", "case": "case|referred|blob use", "event": "event", "offer": "offer"}
	for table, name := range badgerstore.TableNames() {
		at := slices.IndexFunc(rows, func(row badgerstore.Row) bool { return row.Key[0] == table })
		if table == '#' || !assert.GreaterOrEqual(t, at, 0, "the fixture has no %s row", name) {
			continue
		}
		row := rows[at]
		for damage, row := range map[string]badgerstore.Row{
			"missing": row,
			"altered": {Key: row.Key, Value: append(bytes.Clone(row.Value), 1)},
			"stray":   {Key: append(bytes.Clone(row.Key[:len(row.Key)-1]), row.Key[len(row.Key)-1]^0x80, 7), Value: row.Value},
		} {
			if !slices.Contains(unseen[damage], name) {
				faults := strings.Join(store.CheckWith(fixture.Now, row, damage == "missing"), "\n")
				assert.Regexp(t, strings.TrimSuffix(name+" row|"+telltale[name], "|"), faults, "a %s row that is %s", name, damage)
			}
		}
	}

	// Damage that leaves a row well formed.
	for _, c := range []struct{ prefix, old, new, fault string }{
		{"#head", `"paidIn":"`, `"paidIn":"1`, "the ledger is"},
		{"#head", `"SETTLED":`, `"SETTLED":1`, "the tally of states"},
		{"#head", `"evaluatorJobs":1`, `"evaluatorJobs":0`, "the tally of pending work"},
		{"#head", `"mockBlobBytes":`, `"mockBlobBytes":1`, "the tally of mock blob bytes"},
		{"#head", `"lastSerial":1`, `"lastSerial":`, "snapshot row .* is stray"},
		{"#head", `"lastChange":`, `"lastChange":1`, "the last change"},
		{"#events", `"cost":`, `"cost":1`, "the head of the event stream"},
		{"#offerSerial", "3", "1", "stock row"},
		{"h", `"bp":10000`, `"bp":9000`, `its history: entry \d+: .*sig`},
		{"t", `"proposer":"ed25519:`, `"proposer":"ed25519:1`, "charter row .* differs"},
		{"t", `"spec":"judged`, `"spec":"budged`, `its history: entry 0: .*sig`},
		{"u", `"remaining":3`, `"remaining":4`, "stock row .*Remaining:4.*Remaining:3"},
		{"o", "on sale", "on sail", "offer row .*sig"},
		{"E", "hello", "jello", "event row"},
		{"l", `"attempt":1`, `"attempt":9`, "credential row .* is missing"},
		{"l", `"party":"ed25519:`, `"party":"ed25519:1`, "claim rows are not those"},
		{"a", "0002", "0009", "change of address row"},
		{"x", `"pending"`, `"revoked"`, "member queue row .* is stray"},
	} {
		at := slices.IndexFunc(rows, func(row badgerstore.Row) bool {
			return bytes.HasPrefix(row.Key, []byte(c.prefix)) && bytes.Contains(row.Value, []byte(c.old))
		})
		if assert.GreaterOrEqual(t, at, 0, "no row under %q has %s", c.prefix, c.old) {
			row := badgerstore.Row{Key: rows[at].Key, Value: bytes.Replace(rows[at].Value, []byte(c.old), []byte(c.new), 1)}
			assert.Regexp(t, c.fault, strings.Join(store.CheckWith(fixture.Now, row, false), "\n"), c)
		}
	}
	assert.Contains(t, fmt.Sprint(store.CheckWith(fixture.Now, badgerstore.Row{Key: []byte{1}}, false)), "unknown table")
}
