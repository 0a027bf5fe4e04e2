package sandbox_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/engine"
	"pact/engine/wire"
	"pact/sandbox"
	"pact/sandbox/sandboxtest"
)

type (
	member = sandboxtest.Member
	files  = map[string]string
)

func file(name, text string) member   { return member{Name: name, Text: text} }
func link(name, target string) member { return member{Name: name, Text: target, Type: tar.TypeSymlink} }

func zipped(t testing.TB, members ...member) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, m := range members {
		entry, err := archive.Create(m.Name)
		require.NoError(t, err)
		_, err = io.WriteString(entry, m.Text)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return packed.Bytes()
}

// below reads the files and links under a folder of the workspace, and checks that every entry lies in a real folder.
func below(t *testing.T, workspace *sandbox.Workspace, folder string) files {
	stream, err := workspace.Tar()
	require.NoError(t, err)
	defer stream.Close()
	found, folders := files{}, map[string]bool{"": true}
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return found
		}
		require.NoError(t, err)
		require.True(t, folders[header.Name[:strings.LastIndex(strings.TrimSuffix(header.Name, "/"), "/")+1]], header.Name)
		require.NotContains(t, strings.Split(header.Name, "/"), "..")
		text, err := io.ReadAll(archive)
		require.NoError(t, err)
		name, inside := strings.CutPrefix(header.Name, folder)
		switch {
		case header.Typeflag == tar.TypeDir:
			folders[header.Name] = true
		case inside && header.Typeflag == tar.TypeSymlink:
			found[name] = "-> " + header.Linkname
		case inside:
			found[name] = string(text)
		}
	}
}

func TestDeliverablesAreUnpacked(t *testing.T) {
	tarOf := func(members ...member) []byte { return sandboxtest.Tar(t, members...) }
	project := []member{file("top/a.py", "a"), file("top/lib/b.py", "b")}
	unpacked := files{"a.py": "a", "lib/b.py": "b"}
	tgz := sandboxtest.Gzip(t, tarOf(project...))
	badSum := slices.Clone(tgz)
	badSum[len(badSum)-6]++
	var bomb bytes.Buffer
	require.NoError(t, tar.NewWriter(&bomb).WriteHeader(&tar.Header{Name: "big", Size: 1 << 40}))

	for name, c := range map[string]struct {
		blob    []byte
		terms   files
		want    files
		problem string
	}{
		"tar":            {blob: tarOf(project...), want: unpacked},
		"tar.gz":         {blob: tgz, want: unpacked},
		"zip":            {blob: zipped(t, project...), want: unpacked},
		"zip of Windows": {blob: zipped(t, file(`top\a.py`, "a"), file(`top\lib\b.py`, "b")), want: unpacked},
		"zip of macOS":   {blob: zipped(t, append(project, file("__MACOSX/top/._a.py", "x"), file("._top", "x"))...), want: unpacked},
		"tar of a dot":   {blob: tarOf(member{Name: "./", Type: tar.TypeDir}, file("./a.py", "a"), file("./lib/b.py", "b")), want: unpacked},
		"one file":       {blob: tarOf(file("caf\xe9", "a")), want: files{"caf\xe9": "a"}},
		"no archive":     {blob: []byte("just text")},
		"gzipped text":   {blob: sandboxtest.Gzip(t, []byte("just text"))},
		"empty":          {},
		"links inside": {
			blob: tarOf(file("a", "1"), link("bin/b", "../a"), member{Name: "c", Text: "./a", Type: tar.TypeLink}),
			want: files{"a": "1", "bin/b": "-> ../a", "c": "1"},
		},
		"the terms win": {
			blob:  tarOf(file("a", "x"), file("b/c", "x"), link("d", "e"), file("e/f", "kept"), file("g", "x")),
			terms: files{"a": "1", "b": "2", "./d/f": "3", "g/h": "4"},
			want:  files{"a": "1", "b": "2", "d/f": "3", "e/f": "kept", "g/h": "4"},
		},
		"write through a link": {blob: tarOf(file("a", "1"), link("l", "/pact"), file("l/x", "2")), want: files{"a": "1", "l/x": "2"}},

		"escaping path":       {blob: tarOf(file("x/../../pact/record.json", "x"), file("a", "1")), want: files{"a": "1"}, problem: "leads outside"},
		"absolute path":       {blob: zipped(t, file("/etc/x", "x")), problem: "leads outside"},
		"link out":            {blob: tarOf(link("l", "/pact")), problem: "link to outside"},
		"link out of the top": {blob: tarOf(link("top/l", "../pact")), problem: "link to outside"},
		"link out by another": {blob: tarOf(link("a", "."), link("b", "a/..")), want: files{"a": "-> ."}, problem: "link to outside"},
		"hard link out":       {blob: tarOf(member{Name: "l", Text: "../x", Type: tar.TypeLink}), problem: "hard link"},
		"pipe":                {blob: tarOf(member{Name: "p", Type: tar.TypeFifo}), problem: "no file, folder or link"},
		"deep path":           {blob: tarOf(file(strings.Repeat("a/", 100)+"b", "")), problem: "too deep"},
		"bomb":                {blob: bomb.Bytes(), terms: files{"t": "1"}, want: files{"t": "1"}, problem: "too many bytes"},
		"cut tar":             {blob: tarOf(file("a", strings.Repeat("x", 900)))[:1000], problem: "unexpected EOF"},
		"cut zip":             {blob: zipped(t, project...)[:60], problem: "not a valid zip"},
		"bad checksum":        {blob: badSum, want: unpacked, problem: "checksum"},
	} {
		t.Run(name, func(t *testing.T) {
			workspace := sandboxtest.NewDispute(c.terms, c.blob).Workspace(t)
			assert.Equal(t, fmt.Sprint(c.want), fmt.Sprint(below(t, workspace, "work/")))
			assert.Equal(t, files{wire.Sum(c.blob).String(): string(c.blob)}, below(t, workspace, "pact/blobs/"))
			assert.Contains(t, below(t, workspace, "pact/")["record.json"], `"spec":"Code"`)
			assert.Equal(t, c.problem == "", len(workspace.Problems) == 0, workspace.Problems)
			assert.Contains(t, strings.Join(workspace.Problems, "\n"), c.problem)
		})
	}
}

func TestAWalkStopsWhenItsBudgetIsSpent(t *testing.T) {
	many := slices.Repeat([]member{file("a", "12345")}, 10)
	padded := append(sandboxtest.Tar(t, file("a", "")), make([]byte, 1<<20)...)
	for name, c := range map[string]struct {
		blob    []byte
		budget  sandbox.Budget
		visits  int
		problem string
	}{
		"tar entries": {sandboxtest.Tar(t, many...), sandbox.Budget{Bytes: 100, Entries: 3}, 3, "too many entries"},
		"zip bytes":   {zipped(t, many...), sandbox.Budget{Bytes: 12, Entries: 100}, 2, "too many bytes"},
		"padding":     {sandboxtest.Gzip(t, padded), sandbox.Budget{Bytes: 100, Entries: 3}, 1, "too many bytes"},
	} {
		visits := 0
		problems, err := sandbox.WalkArchive(t.Context(), bytes.NewReader(c.blob), int64(len(c.blob)), &c.budget,
			func(sandbox.Entry, io.Reader) error { visits++; return nil })
		require.NoError(t, err, name)
		assert.Equal(t, c.visits, visits, name)
		assert.Contains(t, strings.Join(problems, "\n"), c.problem, name)
	}
}

func TestNoDamageToAnArchiveIsAnError(t *testing.T) {
	members := []member{file("top/a", strings.Repeat("a", 600)), file("top/b/c", "c")}
	plain, random := sandboxtest.Tar(t, members...), rand.New(rand.NewPCG(1, 2))
	for _, intact := range [][]byte{plain, sandboxtest.Gzip(t, plain), zipped(t, members...)} {
		for range 100 {
			damaged := slices.Clone(intact)
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			assert.Equal(t, "1", below(t, sandboxtest.NewDispute(files{"t": "1"}, damaged).Workspace(t), "work/")["t"])
		}
	}
}

func TestAPartyCannotCrowdOutAnothersBlobs(t *testing.T) {
	d := sandboxtest.NewDispute(nil, sandboxtest.Tar(t, file("a", "1")))
	objector := wire.NewKey().Party()
	d.Parties = append(d.Parties, slices.Repeat([]engine.Party{{}}, 126)...)
	d.Parties = append(d.Parties, engine.Party{Party: objector})
	d.Upload(objector, sandboxtest.Tar(t, file("a", "2"), file("conftest.py", "")))
	over := d.Upload(objector, make([]byte, 1<<20))
	input := d.Upload(d.Buyer, bytes.Repeat([]byte("i"), 1<<20))

	workspace := d.Workspace(t)
	assert.Equal(t, files{"a": "1"}, below(t, workspace, "work/"))
	blobs := below(t, workspace, "pact/blobs/")
	assert.Len(t, blobs, 3)
	assert.Len(t, blobs[input.String()], 1<<20)
	require.Len(t, workspace.Problems, 1)
	assert.Regexp(t, fmt.Sprintf("%s.*over its budget.*%s", objector, over), workspace.Problems[0])
}

func TestAnOutageOfTheBlobStoreIsAnError(t *testing.T) {
	outage := errors.New("the store is down")
	_, err := sandbox.Prepare(t.Context(), &sandboxtest.NewDispute(nil, []byte("x")).Pact,
		func(wire.Digest) (io.ReadCloser, error) { return nil, outage })
	assert.ErrorIs(t, err, outage)
}

func TestOutputKeepsAValidBoundedTail(t *testing.T) {
	for _, chunk := range []string{"é€", "\xffa", strings.Repeat("x", 10_000)} {
		var output sandbox.Output
		for range 1500 {
			_, err := output.Write([]byte(chunk))
			require.NoError(t, err)
		}
		result := output.Result(engine.Check{}, 0, sandbox.TimedOut)
		assert.True(t, utf8.ValidString(result.Output))
		assert.LessOrEqual(t, len(result.Output), sandbox.OutputTail)
		assert.Regexp(t, `(?s)^\[earlier output was cut\].*ran out of time\]\n$`, result.Output)
		assert.NotZero(t, result.ExitCode)
	}
}
