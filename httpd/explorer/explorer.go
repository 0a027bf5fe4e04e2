// Package explorer shows a server's public records to people, as HTML pages.
// It only reads, and shows nothing that the JSON API keeps private.
package explorer

import (
	"embed"
	"html/template"
	"io"
	"sync"

	"pact/actors/market"
	"pact/engine/wire"
	"pact/persistence"
	"pact/rails"
	"pact/rails/evm"
)

// ContentSecurityPolicy lets a page use the server's own assets, and nothing inline.
const ContentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Assets holds the folder "assets": the stylesheet, the script and the icon.
//
//go:embed assets
var Assets embed.FS

//go:embed pages
var pages embed.FS

// Every command of the binary links this package, and only a server should pay for the parsing.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(wording).ParseFS(pages, "pages/*.html"))
})

// Explorer builds the pages of one server.
type Explorer struct {
	Store    persistence.Store
	Market   *market.Market
	Rails    map[wire.Rail]rails.Rail
	Networks map[wire.Rail]evm.Network // of the live rails
	Clock    wire.Clock
}

// Page is a template with what it shows.
type Page struct {
	template string
	view     any
}

// Write writes the page as HTML.
func (p Page) Write(w io.Writer) error { return templates().ExecuteTemplate(w, p.template, p.view) }

// Problem is the page that says why another cannot be shown.
func Problem(message string) Page { return Page{"problem.html", message} }

// railView says what kind of money a rail moves.
type railView struct {
	Name    wire.Rail
	Network string
	Play    bool
	txURL   string
}

func (e *Explorer) rail(name wire.Rail) railView {
	network := e.Networks[name]
	testnet := network.ChainID == evm.BaseSepolia.ChainID || network.ChainID == evm.TempoModerato.ChainID
	return railView{Name: name, Network: network.Name, Play: !name.Live() || testnet, txURL: network.Explorer}
}

// transaction is a rail's name for a transfer. URL is "" where no public site shows it.
type transaction struct{ Reference, URL string }

func (r railView) Transaction(reference string) transaction {
	if hash := transactionHash().FindString(reference); r.txURL != "" && hash != "" {
		return transaction{reference, r.txURL + hash}
	}
	return transaction{Reference: reference}
}
