package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
)

// number is a JSON number as it was written, such as "1.1" or "1e3". It never passes through a float.
type number string

func (number) schema() *jsonschema.Schema { return &jsonschema.Schema{Type: "number"} }

func (n *number) UnmarshalJSON(text []byte) error {
	if jsontext.Value(text).Kind() == '0' {
		*n = number(text)
	}
	return nil // checkShape has refused all else but null
}

func (n number) MarshalJSON() ([]byte, error) { return []byte(n), nil }

// decodeArguments fills into, or names the argument that is at fault. An optional one may be null.
func decodeArguments(arguments jsontext.Value, schema *jsonschema.Schema, into any) error {
	if len(arguments) == 0 || arguments.Kind() == 'n' {
		arguments = jsontext.Value("{}")
	}
	if err := checkShape(arguments, schema, ""); err != nil {
		return err
	}
	err := json.Unmarshal(arguments, into)
	if bad, ok := errors.AsType[*json.SemanticError](err); ok {
		name := strings.Join(slices.Collect(bad.JSONPointer.Tokens()), ".")
		if errors.Is(bad.Err, strconv.ErrSyntax) || errors.Is(bad.Err, strconv.ErrRange) {
			return fmt.Errorf("argument %q must be a whole number in plain digits, and within its range", name)
		}
		return fmt.Errorf("argument %q: %w", name, cmp.Or(bad.Err, errors.New("is not valid")))
	}
	return err
}

var kindsOfType = map[string]string{"object": "{", "array": "[", "string": `"`, "boolean": "tf", "integer": "0", "number": "0"}

// checkShape holds value to a schema from schemaOf. The library's validator would read numbers as floats.
func checkShape(value jsontext.Value, schema *jsonschema.Schema, path string) error {
	if kinds, typed := kindsOfType[schema.Type]; typed && !strings.Contains(kinds, string(rune(value.Kind()))) {
		return fmt.Errorf("argument %q must be a JSON %s", cmp.Or(path, "arguments"), schema.Type)
	}
	switch {
	case schema.Properties != nil:
		return checkMembers(value, schema, path)
	case schema.Items != nil:
		var items []jsontext.Value
		err := json.Unmarshal(value, &items)
		for i := 0; err == nil && i < len(items); i++ {
			err = checkShape(items[i], schema.Items, fmt.Sprintf("%s.%d", path, i))
		}
		return err
	case schema.Enum != nil:
		var text string
		if json.Unmarshal(value, &text) != nil || !slices.Contains(schema.Enum, any(text)) {
			return fmt.Errorf("argument %q must be one of %v", path, schema.Enum)
		}
	}
	return nil
}

func checkMembers(object jsontext.Value, schema *jsonschema.Schema, path string) error {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(object, &members); err != nil {
		return fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	if path != "" {
		path += "."
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if schema.Properties[name] == nil {
			return fmt.Errorf("unknown argument %q; the known ones are %v", path+name, schema.PropertyOrder)
		}
	}
	for _, name := range schema.PropertyOrder {
		if value := members[name]; value != nil && value.Kind() != 'n' {
			if err := checkShape(value, schema.Properties[name], path+name); err != nil {
				return err
			}
		} else if slices.Contains(schema.Required, name) {
			return fmt.Errorf("argument %q is required", path+name)
		}
	}
	return nil
}
