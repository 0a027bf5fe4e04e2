package judge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"pact/actors/evaluator/dossier"
	"pact/engine"
)

// ruling is a model's answer. Structured output has no unions, so a refund is a member of its own.
type ruling struct {
	Objection    string         `json:"objection"`
	Refund       bool           `json:"refund"`
	Distribution []engine.Share `json:"distribution"`
	Explanation  string         `json:"explanation"`
}

type schema = map[string]any

// rulingSchema has no ranges or lengths, which the API refuses.
var rulingSchema = object(schema{
	"objection":   schema{"type": "string", "enum": []engine.Ruling{engine.Rejected, engine.Upheld, engine.Split}},
	"refund":      schema{"type": "boolean"},
	"explanation": schema{"type": "string"},
	"distribution": schema{"type": "array", "items": object(schema{
		"party": schema{"type": "string"},
		"bp":    schema{"type": "integer"},
	})},
})

func object(members schema) schema {
	return schema{"type": "object", "properties": members, "required": slices.Sorted(maps.Keys(members)), "additionalProperties": false}
}

// readRuling returns a verdict that the engine will take, or an invalid.
func readRuling(answer []byte, parties []dossier.Party, disclosure string) (engine.Verdict, error) {
	var r ruling
	switch {
	case json.Unmarshal(answer, &r, json.RejectUnknownMembers(true)) != nil:
		return engine.Verdict{}, invalid("the answer is not JSON of the required form")
	case strings.TrimSpace(r.Explanation) == "":
		return engine.Verdict{}, invalid("the explanation is empty")
	case r.Refund && len(r.Distribution) > 0:
		return engine.Verdict{}, invalid("distribution must be empty when refund is true")
	}
	verdict := engine.Verdict{
		Objection:    engine.Ruling(strings.ToLower(r.Objection)), // the API may change the case of an enum
		Distribution: engine.Award{Refund: r.Refund},
		Reasoning:    r.Explanation + disclosure,
	}
	for i, share := range r.Distribution {
		if !slices.ContainsFunc(parties, func(p dossier.Party) bool { return p.Party == share.Party }) {
			return engine.Verdict{}, invalid(fmt.Sprintf("distribution[%d].party is not a party of this pact", i))
		}
		verdict.Distribution.Shares = append(verdict.Distribution.Shares, share)
	}
	if err := verdict.Validate(); err != nil {
		return engine.Verdict{}, invalid(err.Error())
	}
	return verdict, nil
}
