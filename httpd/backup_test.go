package httpd_test

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"pact/client"
	"pact/engine"
	"pact/engine/wire"
	"pact/httpd"
	"pact/httpd/fixture"
	"pact/httpd/httpdtest"
	"pact/persistence/archive"
	"pact/persistence/badgerstore"
	"pact/persistence/storetest"
)

func backUp(t *testing.T, dir string, withKeys bool) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "backup.tar.zst")
	_, err := fixture.Chore(dir).Backup(t.Context(), path, withKeys)
	require.NoError(t, err)
	return path
}

func restoreSound(t *testing.T, path string) (string, httpd.RestoreReport) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "new")
	report, err := fixture.Chore(dir).Restore(t.Context(), path)
	require.NoError(t, err)
	requireSound(t, dir)
	return dir, report
}

func requireSound(t *testing.T, dir string) httpd.FsckReport {
	t.Helper()
	report, err := fixture.Chore(dir).Fsck(t.Context())
	require.Empty(t, report.Damage)
	require.NoError(t, err)
	return report
}

func openFolderStore(t *testing.T, dir string) *badgerstore.Store {
	store, err := badgerstore.Open(filepath.Join(dir, "store"), slog.New(slog.DiscardHandler), metrics.NewSet())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func TestBackupUnderLoadHoldsEveryAnsweredCall(t *testing.T) {
	server := httpdtest.Start(t)
	var lock sync.Mutex
	answered := map[wire.PactID]uint64{}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var traders errgroup.Group
	for trader := range 4 {
		buyer, seller := client.New(server.URL, storetest.Buyer), client.New(server.URL, storetest.Seller)
		traders.Go(func() (err error) {
			for n := 0; ctx.Err() == nil && err == nil; n++ {
				var id wire.PactID
				name, ctx := fmt.Sprint(trader, "-", n), t.Context()
				for _, call := range []func() (engine.Record, error){
					func() (engine.Record, error) { return buyer.Create(ctx, storetest.Job(name)) },
					func() (engine.Record, error) { return buyer.Fund(ctx, id) },
					func() (engine.Record, error) { return seller.Fund(ctx, id) },
					func() (engine.Record, error) {
						work, err := seller.Upload(ctx, id, strings.NewReader(name))
						if err != nil {
							return engine.Record{}, err
						}
						return seller.Propose(ctx, id, engine.ProposeCall{
							Evidence: []engine.Evidence{{Blob: work.Hash}}, Distribution: []engine.Share{{Party: seller.Party(), BP: 10_000}},
						})
					},
					func() (engine.Record, error) { return buyer.Cosign(ctx, id) },
				} {
					record, err := call()
					if err != nil {
						return err
					}
					lock.Lock()
					id, answered[record.Pact.ID] = record.Pact.ID, record.Pact.Version
					lock.Unlock()
				}
			}
			return err
		})
	}
	promised := map[string]map[wire.PactID]uint64{}
	for before := map[wire.PactID]uint64{}; len(promised) < 4; {
		enough := len(before) + 5
		require.Eventually(t, func() bool {
			lock.Lock()
			defer lock.Unlock()
			before = maps.Clone(answered)
			return len(before) >= enough
		}, time.Minute, time.Millisecond)
		promised[backUp(t, server.Settings.DataDir, false)] = before
	}
	stop()
	require.NoError(t, traders.Wait())
	for path, versions := range promised {
		dir, _ := restoreSound(t, path)
		store := openFolderStore(t, dir)
		for id, version := range versions {
			snapshot, err := store.Load(id)
			require.NoError(t, err)
			require.GreaterOrEqual(t, snapshot.Pact.Version, version)
		}
	}
	_, err := fixture.Chore(server.Settings.DataDir).Fsck(t.Context())
	assert.ErrorContains(t, err, "stop the server")
}

func folderSums(t *testing.T, dir string) map[string]wire.Digest {
	sums := map[string]wire.Digest{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && !entry.IsDir() {
			content, err = os.ReadFile(path)
		}
		sums[path] = wire.Sum(content)
		return err
	}))
	return sums
}

// copyRunning copies a folder as a kill would leave it. Of each log it takes the start, since the rest is a hole.
func copyRunning(t *testing.T, from string) string {
	to := t.TempDir()
	require.NoError(t, fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(filepath.Join(from, name))
		require.NoError(t, err)
		defer file.Close()
		content, err := io.ReadAll(io.LimitReader(file, 2<<20))
		require.NoError(t, err)
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o700))
		return os.WriteFile(filepath.Join(to, name), content, 0o600)
	}))
	return to
}

func TestFsckAndBackupChangeNothingAfterAKill(t *testing.T) {
	server := httpdtest.Start(t)
	_, err := client.New(server.URL, storetest.Buyer).Create(t.Context(), storetest.Job(strings.Repeat("long ", 2000)))
	require.NoError(t, err)
	dir := copyRunning(t, server.Settings.DataDir)
	before := folderSums(t, dir)
	assert.EqualValues(t, 1, requireSound(t, dir).Pacts)
	_, report := restoreSound(t, backUp(t, dir, false))
	assert.EqualValues(t, 1, report.Pacts)
	assert.Equal(t, before, folderSums(t, dir))
}

type archiveMember struct {
	name    string
	content []byte
}

func membersOf(t *testing.T, path string) (members []archiveMember) {
	packed, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, archive.Read(bytes.NewReader(packed), func(name string, _ int64, body io.Reader) error {
		content, err := io.ReadAll(body)
		members = append(members, archiveMember{name, content})
		return err
	}))
	return members
}

func sealMembers(t *testing.T, members ...archiveMember) []byte {
	var packed bytes.Buffer
	out, err := archive.NewWriter(&packed)
	require.NoError(t, err)
	for _, member := range members {
		_, err := out.Add(member.name, int64(len(member.content)), bytes.NewReader(member.content))
		require.NoError(t, err)
	}
	require.NoError(t, out.Seal())
	return packed.Bytes()
}

func TestBackupOfAFullFolder(t *testing.T) {
	source := t.TempDir()
	fixture.Fill(t, source)
	secrets := map[string]string{
		"PACT_EVALUATOR_SK": fixture.Evaluator.Seed(), "PACT_X402_SK": "0x" + strings.Repeat("12", 32), "PACT_MPP_RPC_URL": "https://node.example/" + rand.Text(),
		"PACT_SMTP_URL": "smtps://me:" + rand.Text() + "@mail.example", "ANTHROPIC_API_KEY": rand.Text(), "PACT_METRICS_TOKEN": rand.Text(),
		"PACT_X402_FACILITATOR_TOKEN": rand.Text(), "VERCEL_TOKEN": rand.Text(), "PACT_BLOB_SECRET": rand.Text(),
	}
	comment, identity := rand.Text(), rand.Text()
	text := fmt.Sprintf("# was %s\nPACT_SIGNER_RATE=7\nPACT_MAIL_FROM='Pact $1 <p@example.com>'\nPACT_BLOB_DIR=%s\n", comment, filepath.Join(source, "blobs"))
	for name, value := range secrets {
		text += name + "=" + value + "\n"
	}
	require.NoError(t, os.WriteFile(filepath.Join(source, "pact.env"), []byte(text), 0o600))
	require.NoError(t, os.Mkdir(filepath.Join(source, "operator"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(source, "operator", client.IdentityFile), []byte(identity), 0o600))
	path := backUp(t, source, false)
	members := membersOf(t, path)

	t.Run("leaves keys out", func(t *testing.T) {
		dir, report := restoreSound(t, path)
		for _, member := range members {
			for _, secret := range append(slices.Collect(maps.Values(secrets)), comment, identity) {
				assert.False(t, bytes.Contains(member.content, []byte(secret)), member.name)
			}
		}
		for _, name := range append(slices.Collect(maps.Keys(secrets)), "operator/agent.json") {
			assert.Contains(t, strings.Join(report.ToDo, "\n"), name)
		}
		settings, _ := httpd.LoadSettings(dir, nil)
		assert.Equal(t, []any{7, "Pact $1 <p@example.com>", ""}, []any{settings.SignerRate, settings.MailFrom, settings.BlobDir})
		hold, err := openFolderStore(t, dir).Hold(wire.X402)
		require.NoError(t, err)
		require.NotNil(t, hold)
		assert.Equal(t, fixture.Now, hold.Since)
	})

	t.Run("with keys", func(t *testing.T) {
		dir, report := restoreSound(t, backUp(t, source, true))
		assert.NotContains(t, strings.Join(report.ToDo, "\n"), "Put ")
		for name, want := range map[string]string{"pact.env": text, "operator/agent.json": identity} {
			content, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(t, err)
			assert.Contains(t, string(content), want)
			info, err := os.Stat(filepath.Join(dir, name))
			require.NoError(t, err)
			assert.EqualValues(t, 0o600, info.Mode())
		}
		server, err := httpd.Start(fixture.Settings(dir))
		require.NoError(t, err)
		require.NoError(t, server.Stop())
	})

	t.Run("never overwrites", func(t *testing.T) {
		before, archived := folderSums(t, source), folderSums(t, filepath.Dir(path))
		_, err := fixture.Chore(source).Backup(t.Context(), path, true)
		assert.ErrorContains(t, err, "never overwrites")
		_, err = fixture.Chore(source).Restore(t.Context(), path)
		assert.ErrorContains(t, err, "never overwrites")
		stopped, stop := context.WithCancel(t.Context())
		stop()
		_, err = fixture.Chore(source).Backup(stopped, path+"2", false)
		assert.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, before, folderSums(t, source))
		assert.Equal(t, archived, folderSums(t, filepath.Dir(path)))
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.EqualValues(t, 0o600, info.Mode())
	})

	t.Run("refuses a bad archive", func(t *testing.T) {
		good := sealMembers(t, members...)
		flipped := bytes.Clone(good)
		flipped[len(good)/2] ^= 1
		var link bytes.Buffer
		packer, err := zstd.NewWriter(&link)
		require.NoError(t, err)
		require.NoError(t, tar.NewWriter(packer).WriteHeader(&tar.Header{Name: "operator/x", Typeflag: tar.TypeSymlink, Linkname: "../.."}))
		require.NoError(t, packer.Close())
		with := func(name string) []byte {
			return sealMembers(t, append(slices.Clone(members), archiveMember{name, []byte("x")})...)
		}
		without := func(prefix string) []byte {
			return sealMembers(t, slices.DeleteFunc(slices.Clone(members), func(m archiveMember) bool { return strings.HasPrefix(m.name, prefix) })...)
		}
		newerRows := archiveMember{members[1].name, bytes.Replace(members[1].content, []byte(`{"format":1`), []byte(`{"format":9`), 1)}
		for _, c := range []struct {
			content []byte
			fault   string
		}{
			{nil, "no seal"}, {good[:len(good)/2], "cut off"}, {good[:len(good)-1], "cut off"}, {flipped, "damaged"},
			{with("operator/../../escaped"), "no plain file"}, {link.Bytes(), "no plain file"}, {with("store/MANIFEST"), "unknown member"},
			{without("blobs/"), "lacks the blob"}, {without("rows/"), "identity"}, {without("backup.json"), "does not start with"},
			{sealMembers(t, archiveMember{"backup.json", []byte(`{"format":2}`)}), "use a newer pact"},
			{sealMembers(t, members[0], newerRows), "use a newer pact"},
		} {
			parent := t.TempDir()
			bad := filepath.Join(parent, "bad")
			require.NoError(t, os.WriteFile(bad, c.content, 0o600))
			before := folderSums(t, parent)
			_, err := fixture.Chore(filepath.Join(parent, "new")).Restore(t.Context(), bad)
			assert.ErrorContains(t, err, c.fault)
			assert.Equal(t, before, folderSums(t, parent), c.fault)
		}
	})

	t.Run("a restore that was cut off is no data folder", func(t *testing.T) {
		dir := t.TempDir()
		chore := fixture.Chore(dir)
		meter := chore.Meter
		chore.Meter = func(stage string, total int64, inBytes bool) httpd.Bar {
			_, err := httpd.Start(fixture.Settings(dir))
			assert.ErrorContains(t, err, "restore again")
			return meter(stage, total, inBytes)
		}
		_, err := chore.Restore(t.Context(), path)
		require.NoError(t, err)
	})

	t.Run("damaged blobs", func(t *testing.T) {
		dir, _ := restoreSound(t, path)
		files, err := filepath.Glob(filepath.Join(dir, "blobs", "??", "*"))
		require.NoError(t, err)
		content, err := os.ReadFile(files[1])
		require.NoError(t, err)
		content[0] ^= 1
		stray := filepath.Join(filepath.Dir(files[0]), filepath.Base(files[0])[:2]+strings.Repeat("0", 62))
		require.NoError(t, os.Rename(files[0], stray))
		require.NoError(t, os.WriteFile(files[1], content, 0o600))
		require.NoError(t, os.Truncate(files[2], 3))
		report, err := fixture.Chore(dir).Fsck(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 4, report.Faults)
		for i, fault := range []string{"it is missing", "its bytes hash to", "it has 3 bytes"} {
			assert.Contains(t, strings.Join(report.Damage, "\n"), filepath.Base(files[i])+" is damaged: "+fault)
		}
		assert.Contains(t, strings.Join(report.Damage, "\n"), filepath.Base(stray)+" is stray")

		partial := filepath.Join(t.TempDir(), "partial")
		written, err := fixture.Chore(dir).Backup(t.Context(), partial, false)
		require.NoError(t, err)
		restored, err := fixture.Chore(t.TempDir()).Restore(t.Context(), partial)
		require.NoError(t, err)
		assert.Equal(t, []string{filepath.Base(files[0]), filepath.Base(files[1]), filepath.Base(files[2])}, written.Lost)
		assert.Equal(t, written.Lost, restored.Lost)
	})

	for pattern, fault := range map[string]string{"*.sst": "a table file is damaged", "*.vlog": "the value log is damaged"} {
		t.Run("a flipped bit in "+pattern, func(t *testing.T) {
			dir, _ := restoreSound(t, path)
			files, err := filepath.Glob(filepath.Join(dir, "store", pattern))
			require.NoError(t, err)
			content, err := os.ReadFile(files[0])
			require.NoError(t, err)
			content[len(content)/2] ^= 1
			require.NoError(t, os.WriteFile(files[0], content, 0o600))
			report, err := fixture.Chore(dir).Fsck(t.Context())
			assert.Contains(t, fmt.Sprint(err, report.Damage), fault)
			_, err = fixture.Chore(dir).Backup(t.Context(), filepath.Join(t.TempDir(), "out"), false)
			assert.ErrorContains(t, err, fault)
		})
	}
}
