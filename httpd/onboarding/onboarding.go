// Package onboarding writes the pages that a new agent reads first.
package onboarding

import (
	"bytes"
	"embed"
	"runtime"
	"strings"
	"sync"
	"text/template"
	"time"

	"pact/engine"
	"pact/engine/wire"
)

// Facts are what the pages say about one server.
type Facts struct {
	URL          string
	Version      string
	Rails        []wire.Rail
	InviteOnly   bool
	MailsCodes   bool
	Evaluator    engine.Evaluator
	MaxBlobBytes int64
}

// Platform is what the server's binary runs on.
func (Facts) Platform() string { return runtime.GOOS + "/" + runtime.GOARCH }

// Page returns a document. It is written when it is first asked for, so that it costs a start nothing.
type Page func() ([]byte, error)

// Site is the pages of one server, and the binary that one of them installs.
type Site struct {
	Index, Guide, OpenAPI, Installer Page
	Binary                           *Binary
}

// New makes the site of a server.
func New(facts Facts, binary *Binary) *Site {
	return &Site{
		Index:   sync.OnceValues(func() ([]byte, error) { return render("llms.txt", facts) }),
		Guide:   sync.OnceValues(func() ([]byte, error) { return render("agents.md", facts) }),
		OpenAPI: sync.OnceValues(func() ([]byte, error) { return describeAPI(facts) }),
		Installer: sync.OnceValues(func() ([]byte, error) {
			sum, err := binary.sum()
			if err != nil {
				return nil, err
			}
			return render("install.sh", struct {
				Facts
				SHA256 wire.Digest
			}{facts, sum})
		}),
		Binary: binary,
	}
}

//go:embed pages
var pages embed.FS

func render(name string, data any) ([]byte, error) {
	page, err := template.New(name).Funcs(template.FuncMap{"word": shellWord, "span": span}).ParseFS(pages, "pages/"+name)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = page.Execute(&text, data)
	return text.Bytes(), err
}

// shellWord quotes text, so that a shell reads it as one word and expands nothing in it.
func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// span writes 24h, not 24h0m0s.
func span(length wire.Millis) string {
	text := length.Duration().String()
	if length.Duration()%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if length.Duration()%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
