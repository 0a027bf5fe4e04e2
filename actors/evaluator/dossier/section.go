package dossier

import (
	"slices"

	"pact/engine"
	"pact/engine/wire"
)

// The most that an item weighs without its texts.
const (
	evidenceBytes = 80
	blobBytes     = 360 + labelBytes
	pageBytes     = 440
)

// section is what one budget pays for: a party's case, or the pages of the terms.
type section struct {
	by       wire.PartyID
	budget   int
	spare    int  // what more items may take; the rest of the budget is kept for text
	cutItems *int // counts those that it could not pay for

	reason   *Text
	evidence []Evidence
	blobs    []Blob
	pages    []Page
}

func newSection(by wire.PartyID, budget int, cutItems *int) *section {
	return &section{by: by, budget: budget, spare: budget * 3 / 4, cutItems: cutItems, reason: &Text{}}
}

type uploads struct {
	by    map[wire.PartyID][]engine.Blob
	first map[wire.Digest]engine.Blob
}

func indexUploads(blobs []engine.Blob) uploads {
	index := uploads{map[wire.PartyID][]engine.Blob{}, map[wire.Digest]engine.Blob{}}
	for _, blob := range blobs {
		index.by[blob.By] = append(index.by[blob.By], blob)
		if _, known := index.first[blob.Hash]; !known {
			index.first[blob.Hash] = blob
		}
	}
	return index
}

// addCase takes a party's evidence in the party's order, and then its other uploads. It pays for
// a cited blob whoever uploaded it, or the uploader could bury it under other uploads.
func (s *section) addCase(evidence []engine.Evidence, uploaded uploads) []Evidence {
	own := uploaded.by[s.by]
	seen := map[engine.Evidence]bool{}
	for _, item := range evidence {
		if seen[item] {
			continue
		}
		seen[item] = true
		if s.admit(evidenceBytes) {
			s.evidence = append(s.evidence, Evidence{item.Blob, textOf(item.URL), textOf(item.Note)})
		}
		if i := slices.IndexFunc(own, func(b engine.Blob) bool { return b.Hash == item.Blob }); i >= 0 {
			s.addBlob(own[i])
		} else if blob, cited := uploaded.first[item.Blob]; cited {
			s.addBlob(blob)
		} else if item.URL != "" {
			s.addPage(item.URL)
		}
	}
	for _, blob := range own {
		if !seen[engine.Evidence{Blob: blob.Hash}] {
			s.addBlob(blob)
		}
	}
	return s.evidence
}

func (s *section) addBlob(blob engine.Blob) {
	shown := Blob{Hash: blob.Hash, Size: blob.Size, By: blob.By}
	if blob.By != s.by {
		shown.CitedBy = s.by
	}
	if s.admit(blobBytes) {
		s.blobs = append(s.blobs, shown)
	}
}

func (s *section) addPage(address string) {
	if s.admit(pageBytes) {
		s.pages = append(s.pages, Page{URL: textOf(address), By: s.by})
	}
}

// admit pays for an item. One that is not admitted is neither read nor fetched, which bounds the work too.
func (s *section) admit(bytes int) bool {
	if bytes > s.spare {
		*s.cutItems++
		return false
	}
	s.spare -= bytes
	return true
}

// fit cuts the section's texts to its budget.
func (s *section) fit() {
	size, claims := costOf(s.reason.Text), []claim{s.reason.claim()}
	for i := range s.evidence {
		item := &s.evidence[i]
		size, claims = size+sizeOf(item), append(claims, item.URL.claim(), item.Note.claim())
	}
	for i := range s.blobs {
		blob := &s.blobs[i]
		var texts []claim
		for _, text := range blob.texts() {
			texts = append(texts, text.claim())
		}
		size, claims = size+sizeOf(blob), append(claims, together(texts...))
	}
	for i := range s.pages {
		page := &s.pages[i]
		size, claims = size+sizeOf(page), append(claims, together(page.URL.claim(), page.FinalURL.claim(), page.Content.claim()))
	}
	together(claims...).fit(size, s.budget)
}

func (b *Blob) texts() []*Text {
	texts := []*Text{&b.Content, &b.Visible}
	for i := range b.Files {
		texts = append(texts, &b.Files[i].Content)
	}
	return texts
}

func (b *Blob) whole() bool {
	return b.Problem == "" && b.CutFiles == 0 && !slices.ContainsFunc(b.texts(), func(t *Text) bool { return t.CutBytes > 0 })
}
