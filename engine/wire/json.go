package wire

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"pact/engine/refusal"
)

// Limits on a JSON body.
const (
	MaxBodyBytes = 256 << 10
	MaxNesting   = 32

	maxSafeInteger = 1<<53 - 1
)

// Canonical returns value as RFC 8785 JSON.
func Canonical(value any) (jsontext.Value, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	canonical := jsontext.Value(encoded)
	return canonical, canonical.Canonicalize()
}

// MustCanonical is Canonical for a value of our own types whose text is valid Unicode.
func MustCanonical(value any) jsontext.Value {
	canonical, err := Canonical(value)
	if err != nil {
		panic(err)
	}
	return canonical
}

// Signable returns the canonical form of a value that stands depth levels
// inside a signed body. It refuses numbers that other languages would round,
// since canonical JSON would quietly change what they say.
func Signable(raw jsontext.Value, depth int) (jsontext.Value, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true))
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, notJSON(err)
		}
		if depth+decoder.StackDepth() > MaxNesting {
			return nil, refusal.New(refusal.TooLarge, "the JSON is nested deeper than the limit of %d levels", MaxNesting).
				With(refusal.Detail{Field: fieldPath("", decoder.StackPointer()), Limit: MaxNesting})
		}
		if token.Kind() == '0' && !isSafeInteger(token.String()) {
			return nil, refusal.Field(fieldPath("", decoder.StackPointer()),
				"must be an integer between -(2^53-1) and 2^53-1; put any other number in a string")
		}
	}
	canonical := raw.Clone()
	if err := canonical.Canonicalize(); err != nil {
		return nil, notJSON(err)
	}
	return canonical, nil
}

func isSafeInteger(number string) bool {
	value, err := strconv.ParseFloat(number, 64)
	return err == nil && value >= -maxSafeInteger && value <= maxSafeInteger && value == float64(int64(value))
}

// Decode reads JSON into target and refuses unknown members. A refusal names
// the field, as a path below root.
func Decode(raw []byte, root string, target any) error {
	return decode(raw, root, target, refusal.Invalid, json.RejectUnknownMembers(true))
}

// DecodeKnown is Decode for a free-form object: it skips unknown members.
func DecodeKnown(raw []byte, root string, target any) error {
	return decode(raw, root, target, refusal.Invalid)
}

// DecodeEnvelope is Decode for the outer shape of a request, where a misfit is malformed input.
func DecodeEnvelope(raw []byte, target any) error {
	return decode(raw, "", target, refusal.Malformed, json.RejectUnknownMembers(true))
}

func decode(raw []byte, root string, target any, code refusal.Code, options ...json.Options) error {
	err := json.Unmarshal(raw, target, options...)
	if err == nil {
		return nil
	}
	misfit, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return notJSON(err)
	}
	field := fieldPath(root, misfit.JSONPointer)
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return refusal.At(code, field, "is not a known member; check its spelling")
	case misfit.JSONKind == '"' && isText(misfit.GoType) && misfit.Err != nil:
		if field == "sig" {
			code = refusal.BadSignature
		}
		return refusal.At(code, field, "%v", misfit.Err)
	default:
		return refusal.At(code, field, "must be %s", describe(misfit.GoType))
	}
}

func notJSON(err error) error {
	return refusal.New(refusal.Malformed, "not valid JSON: %s", strings.TrimPrefix(err.Error(), "jsontext: "))
}

func isText(t reflect.Type) bool {
	return t != nil && reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func describe(t reflect.Type) string {
	switch {
	case t == nil:
		return "of another type"
	case isText(t) || t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "a list"
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map:
		return "an object"
	default:
		return "a whole number in range"
	}
}

// fieldPath turns /parties/1/bond into parties[1].bond.
func fieldPath(root string, pointer jsontext.Pointer) string {
	var path strings.Builder
	path.WriteString(root)
	for token := range pointer.Tokens() {
		if _, err := strconv.ParseUint(token, 10, 32); err == nil {
			fmt.Fprintf(&path, "[%s]", token)
			continue
		}
		if path.Len() > 0 {
			path.WriteByte('.')
		}
		path.WriteString(token)
	}
	if path.Len() == 0 {
		return "body"
	}
	return path.String()
}
