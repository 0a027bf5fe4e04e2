// Package dossier freezes all that a judge may know about a dispute.
package dossier

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"pact/engine"
	"pact/engine/money"
	"pact/engine/wire"
)

// Dossier is the case file. Its hash is that of its stored JSON. Every Text in it was written by a party or a stranger.
type Dossier struct {
	PactID   wire.PactID `json:"pactId"`
	Head     wire.Digest `json:"head"` // of the history, when judging started
	FrozenAt wire.Millis `json:"frozenAt"`

	Terms        jsontext.Value `json:"terms"`
	TermsCut     bool           `json:"termsCut,omitzero"`     // Terms did not fit, and holds the start of each of its parts
	CutTermsURLs int            `json:"cutTermsUrls,omitzero"` // how many of terms.urls had no room for a Page
	Input        string         `json:"input,omitzero"`
	Parties      []Party        `json:"parties"` // in the pact's order
	Pot          money.Amount   `json:"pot"`
	Times        Times          `json:"times"`

	Proposal   Proposal    `json:"proposal"`
	Objections []Objection `json:"objections"`
	Blobs      []Blob      `json:"blobs"`
	Pages      []Page      `json:"pages"`

	// Unpacking lists what went wrong with the deliverables, such as a bomb or an escaping path.
	Unpacking []string             `json:"unpacking"`
	Checks    []engine.CheckResult `json:"checks"`
}

// Party is a party and its stake.
type Party struct {
	Party   wire.PartyID `json:"party"`
	Deposit money.Amount `json:"deposit"`
	Bond    money.Amount `json:"bond"`
	Role    Role         `json:"role"`
	// CutItems counts its pieces of evidence, uploads and pages that its budget had no room for.
	CutItems int `json:"cutItems,omitzero"`
}

// Role is a party's part in the dispute.
type Role string

// The roles.
const (
	Proposer Role = "proposer"
	Objector Role = "objector"
	Cosigner Role = "cosigner"
	Silent   Role = "silent"
)

// Times are the moments that terms may refer to.
type Times struct {
	CreatedAt  wire.Millis `json:"createdAt"`
	ActiveAt   wire.Millis `json:"activeAt"`
	ProposedAt wire.Millis `json:"proposedAt"`
	DisputedAt wire.Millis `json:"disputedAt"`
	ObjectBy   wire.Millis `json:"objectBy"`
}

// Text is untrusted text, as far as its author's budget reached.
type Text struct {
	Text     string `json:"text"`
	CutBytes int64  `json:"cutBytes,omitzero"` // how much was left out
}

// Evidence is one of a blob, a URL or a note.
type Evidence struct {
	Blob wire.Digest `json:"blob,omitzero"`
	URL  Text        `json:"url,omitzero"`
	Note Text        `json:"note,omitzero"`
}

// Proposal is the claim in dispute.
type Proposal struct {
	By           wire.PartyID   `json:"by"`
	Distribution []engine.Share `json:"distribution"`
	Evidence     []Evidence     `json:"evidence"`
}

// Objection is one party's case.
type Objection struct {
	By       wire.PartyID `json:"by"`
	Reason   Text         `json:"reason"`
	Evidence []Evidence   `json:"evidence"`
}

// Blob is an upload, labelled by its uploader.
type Blob struct {
	Hash     wire.Digest  `json:"hash"`
	Size     int64        `json:"size"`
	By       wire.PartyID `json:"by"`
	CitedBy  wire.PartyID `json:"citedBy,omitzero"`  // set if it is shown out of the budget of another party, which cited it
	Type     string       `json:"type"`              // the sniffed media type
	Content  Text         `json:"content,omitzero"`  // if it is text
	Visible  Text         `json:"visible,omitzero"`  // if it is HTML: its text, as a Page would show it
	Files    []File       `json:"files,omitzero"`    // if it is an archive
	CutFiles int          `json:"cutFiles,omitzero"` // how many more files it holds
	Problem  string       `json:"problem,omitzero"`  // why it could not be read
}

// File is a file in an archive.
type File struct {
	Name    string `json:"name"`
	Size    int64  `json:"size"`
	LinkTo  string `json:"linkTo,omitzero"`
	Content Text   `json:"content,omitzero"` // if it is text
}

// Page is the state of a URL at judgment.
type Page struct {
	URL      Text         `json:"url"`
	By       wire.PartyID `json:"by,omitzero"` // who cited it; none if the terms did
	Status   int          `json:"status,omitzero"`
	FinalURL Text         `json:"finalUrl,omitzero"` // after redirects
	Type     string       `json:"type,omitzero"`     // the sniffed media type
	Hash     wire.Digest  `json:"hash,omitzero"`     // of the whole body, to compare with a snapshot
	Content  Text         `json:"content,omitzero"`
	Problem  string       `json:"problem,omitzero"` // why it could not be fetched
}

// WithoutObjectors returns a copy without the objectors' own words, uploads and pages. Who objected
// stays, and so does an upload that the proposal cites. The uploads of silent parties and cosigners
// go too: an objector could otherwise have a second key upload what makes the model refuse.
func (d *Dossier) WithoutObjectors() *Dossier {
	without := *d
	without.Objections = make([]Objection, len(d.Objections))
	for i, objection := range d.Objections {
		without.Objections[i] = Objection{By: objection.By, Reason: Text{CutBytes: int64(len(objection.Reason.Text)) + objection.Reason.CutBytes}}
	}
	without.Blobs = slices.DeleteFunc(slices.Clone(d.Blobs), func(b Blob) bool { return cmp.Or(b.CitedBy, b.By) != d.Proposal.By })
	without.Pages = slices.DeleteFunc(slices.Clone(d.Pages), func(p Page) bool { return p.By != "" && p.By != d.Proposal.By })
	return &without
}
