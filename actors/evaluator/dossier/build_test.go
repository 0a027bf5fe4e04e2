package dossier

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"pact/actors/evaluator/fetch"
	"pact/engine"
	"pact/engine/wire"
)

func TestAnOrdinaryDisputeIsShownWhole(t *testing.T) {
	d := newDispute(t, 4)
	d.Terms = wire.MustCanonical(engine.Terms{Spec: "Write a report.", URLs: []string{d.publish("/source", "text/plain", "the source").URL}})
	d.Input = "On tides."
	d.Checks = []engine.CheckResult{{Cmd: "pytest -q", ExitCode: 1, Output: "1 failed"}}
	d.Unpacking = []string{"a path leads outside"}
	report := d.upload(0, "the report")
	d.cite(report, engine.Evidence{Note: "Done."})
	d.Proposal.Cosigners = []wire.PartyID{d.id(1)}
	d.upload(2, "a draft")
	d.object(3, "It is short.", report, d.upload(3, "my count"), engine.Evidence{URL: "http://blog.example/gone"})

	file := d.build()
	assert.Equal(t, d.Terms, file.Terms)
	assert.Equal(t, d.Input, file.Input)
	assert.Equal(t, d.Checks, file.Checks)
	assert.Equal(t, d.Unpacking, file.Unpacking)
	for i, role := range []Role{Proposer, Cosigner, Silent, Objector} {
		assert.Equal(t, Party{Party: d.id(i), Deposit: 1e15, Bond: 1e15, Role: role}, file.Parties[i])
	}
	assert.Equal(t, []Evidence{{Blob: report.Blob}, {Note: Text{Text: "Done."}}}, file.Proposal.Evidence)
	assert.Equal(t, Text{Text: "It is short."}, file.Objections[0].Reason)
	require.Len(t, file.Blobs, 3)
	for i, content := range []string{"the report", "a draft", "my count"} {
		given := d.Blobs[i]
		assert.Equal(t, Blob{Hash: given.Hash, Size: given.Size, By: given.By, Type: plainType, Content: Text{Text: content}}, file.Blobs[i])
	}
	require.Len(t, file.Pages, 2)
	assert.Equal(t, Page{
		URL: Text{Text: "http://blog.example/source"}, Status: http.StatusOK, Type: plainType,
		Hash: wire.Sum([]byte("the source")), Content: Text{Text: "the source"},
	}, file.Pages[0])
	assert.Equal(t, d.id(3), file.Pages[1].By)
	assert.Equal(t, http.StatusNotFound, file.Pages[1].Status)

	without := file.WithoutObjectors()
	assert.Equal(t, []Objection{{By: d.id(3), Reason: Text{CutBytes: 12}}}, without.Objections)
	assert.Equal(t, file.Blobs[:1], without.Blobs)
	assert.Equal(t, file.Pages[:1], without.Pages)
	assert.Equal(t, d.build(), file, "the original is untouched, and the same input gives the same dossier")
}

func TestTextIsReadHoweverItWasSaved(t *testing.T) {
	const report = "BMW für 東京 🚗\r\n"
	for _, saved := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		content, err := saved.NewEncoder().String(report)
		require.NoError(t, err)
		d := newDispute(t, 2)
		d.cite(d.upload(0, content), d.upload(0, zipOf(t, member{"report.txt", content})), d.publish("/report", "text/plain", content))
		file := d.build()
		for _, read := range []Text{file.Blobs[0].Content, file.Blobs[1].Files[0].Content, file.Pages[0].Content} {
			assert.Equal(t, Text{Text: report}, read, saved)
		}
	}
}

func TestOtherFilesAreShownByTypeAndSize(t *testing.T) {
	d := newDispute(t, 2)
	d.cite(d.upload(0, "\x89PNG\r\n\x1a\n\x00\x00"), d.upload(0, ""), d.upload(0, "n\x00o\x00"), d.upload(0, "caf\xe9 au lait"))
	blobs := d.build().Blobs
	for i, mediaType := range []string{"image/png", plainType} {
		assert.Equal(t, Blob{Hash: d.Blobs[i].Hash, Size: d.Blobs[i].Size, By: d.id(0), Type: mediaType}, blobs[i])
	}
	assert.Contains(t, blobs[2].Problem, "byte order mark")
	assert.Equal(t, "caf\uFFFD au lait", blobs[3].Content.Text)
}

func TestABulkyFileLeavesRoomForTheRestOfItsArchive(t *testing.T) {
	members := []member{{"lock.json", strings.Repeat("x", 1<<20)}, {"logo.png", "\x89PNG\x00"}, {"src/sum.py", "return a + b"}}
	for _, archive := range []string{tarOf(t, members...), gzipOf(tarOf(t, members...)), zipOf(t, members...)} {
		d := newDispute(t, 2)
		d.cite(d.upload(0, archive))
		blob := d.build().Blobs[0]
		assert.Empty(t, blob.Problem)
		assert.Equal(t, []File{{Name: "logo.png", Size: 5}, {Name: "src/sum.py", Size: 12, Content: Text{Text: "return a + b"}}}, blob.Files[1:])
		lock := blob.Files[0].Content
		assert.Greater(t, len(lock.Text), MaxBytes*2/5)
		assert.EqualValues(t, 1<<20, int64(len(lock.Text))+lock.CutBytes)
	}
}

func TestBadArchivesAreProblems(t *testing.T) {
	var bomb bytes.Buffer
	require.NoError(t, tar.NewWriter(&bomb).WriteHeader(&tar.Header{Name: "zeros", Size: 1 << 32}))
	good := zipOf(t, member{"a.txt", "a"})
	for problem, archive := range map[string]string{
		"too many bytes":   gzipOf(bomb.String()),
		"too many entries": zipOf(t, make([]member, 30_000)...),
		"leads outside":    tarOf(t, member{"../\xff", "a"}),
		"not a valid zip":  good[:len(good)-10],
	} {
		d := newDispute(t, 2)
		d.cite(d.upload(0, archive))
		assert.Contains(t, d.build().Blobs[0].Problem, problem)
	}
}

func TestHTMLIsReducedToItsText(t *testing.T) {
	post := "<!doctype html><title>Blog</title><script>" + strings.Repeat("x<y;", 100_000) +
		"</script><h1>Tides &amp; <b>m</b>oons</h1><!-- draft --><p>Twice   a day, café.</p>"
	d := newDispute(t, 2)
	d.cite(d.upload(0, post), d.publish("/post", "text/html", post), d.publish("/old", "text/html; charset=iso-8859-1", "<p>caf\xe9"))
	file, want := d.build(), Text{Text: "Blog\nTides & moons\nTwice a day, café."}
	assert.Equal(t, want, file.Pages[0].Content)
	assert.Equal(t, want, file.Blobs[0].Visible)
	assert.Equal(t, file.Blobs[0].Hash, file.Pages[0].Hash)
	assert.Equal(t, "café", file.Pages[1].Content.Text)
}

func TestPagesAreFetchedAllAtOnce(t *testing.T) {
	d := newDispute(t, 2)
	var waiting sync.WaitGroup
	waiting.Add(2 * engine.MaxEvidenceItems)
	d.web.HandleFunc("/", func(http.ResponseWriter, *http.Request) {
		waiting.Done()
		waiting.Wait()
	})
	for i := range engine.MaxEvidenceItems {
		d.cite(engine.Evidence{URL: fmt.Sprint("http://blog.example/", i)})
	}
	d.object(1, "No.", d.Proposal.Evidence...)
	pages := d.build().Pages
	require.Len(t, pages, 2*engine.MaxEvidenceItems)
	for _, page := range pages {
		assert.Equal(t, http.StatusOK, page.Status)
	}
}

func TestAURLThatCannotBeFetchedIsAFact(t *testing.T) {
	d := newDispute(t, 2)
	d.cite(engine.Evidence{URL: "the usual place"})
	assert.Equal(t, []Page{{URL: Text{Text: "the usual place"}, By: d.id(0), Problem: string(fetch.NotWeb)}}, d.build().Pages)
}

func TestOurOwnFailuresAreNeverBlamedOnAParty(t *testing.T) {
	outage := errors.New("the disk is gone")
	d := newDispute(t, 2)
	archive := zipOf(t, member{"a.txt", strings.Repeat("a", 4<<20)})
	d.cite(d.upload(0, archive))
	for _, served := range []int{0, len(archive) - 1} {
		d.Open = func(wire.Digest) (io.ReadCloser, error) {
			return io.NopCloser(io.MultiReader(strings.NewReader(archive[:served]), iotest.ErrReader(outage))), nil
		}
		_, err := Build(t.Context(), d.Pact, d.Sources)
		assert.ErrorIs(t, err, outage)
	}

	d = newDispute(t, 2)
	ctx, shutDown := context.WithCancel(t.Context())
	d.web.HandleFunc("/", func(http.ResponseWriter, *http.Request) { shutDown() })
	d.cite(engine.Evidence{URL: "http://blog.example/"})
	_, err := Build(ctx, d.Pact, d.Sources)
	assert.ErrorIs(t, err, context.Canceled)
}
