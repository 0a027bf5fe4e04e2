package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/caarlos0/env/v11"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pact/httpd"
)

const readme = "../../README.md"

func manualPages(t *testing.T) []string {
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	return pages
}

// prose is a page without its code blocks.
func prose(t *testing.T, path string) string {
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	return regexp.MustCompile("(?ms)^ *```.*?^ *```$").ReplaceAllString(string(page), "")
}

// captures returns the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// anchors names a page's headings as GitHub does.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range captures(`(?m)^#+ (.*)$`, page) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return names
}

func TestEveryLinkInTheManualResolves(t *testing.T) {
	for _, page := range append(manualPages(t), readme) {
		for _, link := range captures(`\]\(([^):]+)\)`, prose(t, page)) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); assert.NoError(t, err, "%s links to %s", page, link) && anchor != "" {
				assert.Contains(t, anchors(prose(t, target)), anchor, "%s links to %s", page, link)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	listed := captures(`\]\(docs/([^)#]+)\)`, prose(t, readme))
	for _, page := range manualPages(t) {
		assert.Contains(t, listed, filepath.Base(page))
	}
}

func TestTheManualListsExactlyTheServersSettings(t *testing.T) {
	fields, err := env.GetFieldParams(&httpd.Settings{})
	require.NoError(t, err)
	var settings []string
	for _, field := range fields {
		settings = append(settings, field.Key)
	}

	var listed []string
	for _, cell := range captures("(?m)^\\| (`[^|]+)", prose(t, "../../docs/settings.md")) {
		for _, name := range captures("`([A-Z][A-Z0-9_]+)`", cell) {
			if rest, ofEachRail := strings.CutPrefix(name, "PACT_RAIL_"); ofEachRail {
				listed = append(listed, "PACT_X402_"+rest, "PACT_MPP_"+rest)
			} else {
				listed = append(listed, name)
			}
		}
	}
	assert.ElementsMatch(t, settings, listed)
}
