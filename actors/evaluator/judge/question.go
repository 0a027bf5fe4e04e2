package judge

import (
	_ "embed"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/actors/evaluator/dossier"
	"pact/engine/wire"
)

//go:embed prompt.md
var prompt string

var promptVersion = wire.Sum([]byte(prompt)).String()

const (
	maxHalvings = 4
	// shortText and fewFiles are how much of every text and archive survives halving.
	shortText = 512
	fewFiles  = 8
)

// question is the whole user message, so no party's text stands outside a JSON string.
type question struct {
	Dossier           *dossier.Dossier `json:"dossier"`
	ObjectorsWithheld bool             `json:"objectorsWithheld,omitzero"`
	LastAnswerFault   invalid          `json:"lastAnswerFault,omitzero"`

	halvings int
}

func (q question) encode() ([]byte, error) {
	type plain dossier.Text
	cut := json.MarshalToFunc(func(encoder *jsontext.Encoder, text dossier.Text) error {
		if keep := max(len(text.Text)>>q.halvings, shortText); keep < len(text.Text) {
			kept := strings.ToValidUTF8(text.Text[:keep], "")
			text = dossier.Text{Text: kept, CutBytes: text.CutBytes + int64(len(text.Text)-len(kept))}
		}
		return json.MarshalEncode(encoder, plain(text))
	})
	// An archive of many small files would otherwise not shrink.
	type plainBlob dossier.Blob
	cutFiles := json.MarshalToFunc(func(encoder *jsontext.Encoder, blob dossier.Blob) error {
		if keep := max(len(blob.Files)>>q.halvings, fewFiles); keep < len(blob.Files) {
			blob.Files, blob.CutFiles = blob.Files[:keep], blob.CutFiles+len(blob.Files)-keep
		}
		return json.MarshalEncode(encoder, plainBlob(blob))
	})
	return json.Marshal(q, json.WithMarshalers(json.JoinMarshalers(cut, cutFiles)), jsontext.AllowInvalidUTF8(true))
}

// shorten cuts all sides in proportion, so that one side's flood cannot silence another.
// Only a crowd of objectors can be too long after that.
func (q *question) shorten() (ok bool) {
	switch {
	case q.halvings < maxHalvings:
		q.halvings++
	case !q.ObjectorsWithheld:
		q.withholdObjectors()
	default:
		return false
	}
	return true
}

func (q *question) withholdObjectors() {
	q.Dossier, q.ObjectorsWithheld = q.Dossier.WithoutObjectors(), true
}

// disclosure tells the parties how the model's view differed from the dossier that they can download.
func (q question) disclosure() (note string) {
	if q.halvings > 0 {
		note += "\n\n[The dossier was too long for the model, so all long texts were shortened in proportion.]"
	}
	if q.ObjectorsWithheld {
		note += "\n\n[The model could not take the whole dossier, and ruled without the objectors' words, uploads and pages, and saw no upload but the proposer's and those that it cites.]"
	}
	return note
}
