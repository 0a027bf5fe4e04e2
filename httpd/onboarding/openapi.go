package onboarding

import (
	_ "embed"
	"slices"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"
)

// The description is one YAML document in three files, so each can use the anchors of those before it.
var (
	//go:embed openapi/components.yaml
	components []byte
	//go:embed openapi/discovery.yaml
	discovery []byte
	//go:embed openapi/paths.yaml
	paths []byte
)

func describeAPI(facts Facts) ([]byte, error) {
	var document struct {
		OpenAPI    string              `json:"openapi"`
		Info       map[string]string   `json:"info"`
		Servers    []map[string]string `json:"servers"`
		Paths      map[string]any      `json:"paths"`
		Components map[string]any      `json:"components"`
	}
	if err := yaml.Unmarshal(slices.Concat(components, discovery, paths), &document); err != nil {
		return nil, err
	}
	document.Info["version"] = facts.Version
	document.Servers = []map[string]string{{"url": facts.URL}}
	return json.Marshal(document, json.Deterministic(true))
}
