package engine

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/refusal"
	"pact/engine/wire"
)

// Image names a runtime that checks may ask for.
type Image string

// The images.
const (
	NodeImage   Image = "node:22-slim"
	PythonImage Image = "python:3.12-slim"
)

// Images lists every image.
var Images = []Image{NodeImage, PythonImage}

// ImageID names one build of an image, which never changes.
type ImageID string

// Check is a command that the parties agreed on, with the image that it will run in.
type Check struct {
	Name    string  `json:"name,omitzero"`
	Cmd     string  `json:"cmd"`
	Image   Image   `json:"image"`
	ImageID ImageID `json:"imageId"`
}

// Terms is the part of a pact's free-form terms that the server reads.
type Terms struct {
	Spec   string            `json:"spec"`
	Checks []CheckSpec       `json:"checks,omitzero"`
	Files  map[string]string `json:"files,omitzero"` // laid over the deliverable
	URLs   []string          `json:"urls,omitzero"`  // pages that the judge must see
}

// CheckSpec is a check as the terms give it. In JSON it may also be just the command.
type CheckSpec struct {
	Name  string `json:"name,omitzero"`
	Cmd   string `json:"cmd"`
	Image Image  `json:"image,omitzero"`
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom. A misspelt member is refused, since it would change what is run.
func (c *CheckSpec) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '"' {
		return json.UnmarshalDecode(decoder, &c.Cmd)
	}
	type plain CheckSpec
	return json.UnmarshalDecode(decoder, (*plain)(c), json.RejectUnknownMembers(true))
}

func (c CheckSpec) image() Image {
	if c.Image != "" {
		return c.Image
	}
	if slices.Contains([]string{"pytest", "python", "python3"}, strings.Fields(c.Cmd)[0]) {
		return PythonImage
	}
	return NodeImage
}

// ReadTerms reads and checks terms.
func ReadTerms(raw jsontext.Value) (terms Terms, err error) {
	if raw.Kind() != '{' {
		return terms, refusal.Field("terms", `must be an object that says what is agreed, such as {"spec": "..."}`)
	}
	if len(raw) > MaxTermsBytes {
		return terms, refusal.Bytes("terms", MaxTermsBytes)
	}
	switch err := wire.DecodeKnown(raw, "terms", &terms); {
	case err != nil:
		return terms, err
	case strings.TrimSpace(terms.Spec) == "":
		return terms, refusal.Field("terms.spec", "must be a text that says what is agreed")
	case len(terms.Checks) > MaxChecks:
		return terms, refusal.Count("terms.checks", MaxChecks)
	case len(terms.URLs) > MaxEvidenceItems:
		return terms, refusal.Count("terms.urls", MaxEvidenceItems)
	}
	for i, check := range terms.Checks {
		if strings.TrimSpace(check.Cmd) == "" || strings.ContainsRune(check.Cmd, 0) {
			return terms, refusal.Field(fmt.Sprintf("terms.checks[%d].cmd", i), "must be a shell command")
		}
		if !slices.Contains(Images, check.image()) {
			return terms, refusal.Field(fmt.Sprintf("terms.checks[%d].image", i), "must be %s or %s", NodeImage, PythonImage)
		}
	}
	return terms, terms.checkFiles()
}

// checkFiles refuses paths that could not all be written inside one folder.
func (t Terms) checkFiles() error {
	const field, maxPathBytes, maxNameBytes = "terms.files", 1024, 255
	names := make(map[string]bool, len(t.Files))
	for given := range t.Files {
		name := path.Clean(given)
		tooLong := len(name) > maxPathBytes || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return len(part) > maxNameBytes })
		if tooLong || path.IsAbs(name) || name == "." || name == ".." || strings.HasPrefix(name, "../") || strings.ContainsAny(name, "\x00\\") {
			return refusal.Field(field, "holds %.80q, which is not a relative path inside the work folder", given)
		}
		if names[name] {
			return refusal.Field(field, "names %.80q twice", name)
		}
		names[name] = true
	}
	for name := range names {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if names[folder] {
				return refusal.Field(field, "has %.80q both as a file and as a folder", folder)
			}
		}
	}
	return nil
}

// PinChecks gives each check the build of its image that a server has now.
func (t Terms) PinChecks(builds map[Image]ImageID) (checks []Check, err error) {
	for i, spec := range t.Checks {
		check := Check{Name: spec.Name, Cmd: spec.Cmd, Image: spec.image(), ImageID: builds[spec.image()]}
		if check.ImageID == "" {
			return nil, refusal.Field(fmt.Sprintf("terms.checks[%d]", i),
				"cannot be run: this server has no sandbox with the image %s; /health lists its images", check.Image)
		}
		checks = append(checks, check)
	}
	return checks, nil
}
