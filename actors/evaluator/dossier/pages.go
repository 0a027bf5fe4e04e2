package dossier

import (
	"context"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"

	"pact/actors/evaluator/fetch"
	"pact/engine/wire"
)

// downloadFactor is how many bytes a section's pages may download for each byte of its budget.
const downloadFactor = 128

// visit records what the page's URL answers now.
func (p *Page) visit(ctx context.Context, fetcher *fetch.Fetcher, maxBytes, budget int) {
	got := fetcher.Get(ctx, p.URL.Text, maxBytes)
	p.Status, p.FinalURL, p.Problem = got.Status, textOf(got.FinalURL), string(got.Problem)
	if got.Status == 0 {
		return
	}
	if got.Problem == "" {
		p.Hash = wire.Sum(got.Body)
	}
	written, _, declared := charset.DetermineEncoding(got.Body, got.ContentType)
	if !declared && (got.Problem != "" || utf8.Valid(got.Body)) {
		written = unicode.UTF8 // the library guesses from the first kilobyte alone
	}
	p.Type, p.Content = decode(got.Body, int64(len(got.Body)), written)
	if p.Type == htmlType || strings.Contains(strings.ToLower(got.ContentType), "html") {
		p.Content = visible(p.Content)
	}
	p.Content.cut(budget)
}
