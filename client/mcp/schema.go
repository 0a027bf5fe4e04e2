package mcp

import (
	"encoding"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"pact/engine"
)

// selfDescribed is a type whose JSON does not follow from its Go form.
type selfDescribed interface{ schema() *jsonschema.Schema }

// schemaOf describes the JSON of t. A field is required unless its json tag has omitzero or omitempty.
// Its `jsonschema` tag describes it, and its `enum` tag lists a string's values with commas between.
// A type that reads or writes itself as text is a string.
//
// The library's own inference knows nothing of such types, and gives every list and pointer
// a union with null, which several models' tool interfaces reject.
func schemaOf(t reflect.Type) *jsonschema.Schema {
	if t.Kind() == reflect.Pointer {
		return schemaOf(t.Elem())
	}
	switch value := reflect.New(t).Interface().(type) {
	case selfDescribed:
		return value.schema()
	case *engine.State:
		return &jsonschema.Schema{Type: "string", Enum: enumOf(engine.States[:])}
	case *jsontext.Value:
		return &jsonschema.Schema{Type: "object"}
	case encoding.TextMarshaler, encoding.TextUnmarshaler:
		return &jsonschema.Schema{Type: "string"}
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		return &jsonschema.Schema{Type: "string"}
	case t.Kind() == reflect.Bool:
		return &jsonschema.Schema{Type: "boolean"}
	case zero.CanInt():
		return &jsonschema.Schema{Type: "integer"}
	case zero.CanUint():
		return &jsonschema.Schema{Type: "integer", Minimum: new(0.0)}
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		return &jsonschema.Schema{Type: "array", Items: schemaOf(t.Elem())}
	case t.Kind() == reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: schemaOf(t.Elem())}
	case t.Kind() == reflect.Struct:
		return structSchema(t)
	}
	panic("no schema for " + t.String())
}

func structSchema(t reflect.Type) *jsonschema.Schema {
	object := &jsonschema.Schema{
		Type: "object", Properties: map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		member := schemaOf(field.Type)
		if description := field.Tag.Get("jsonschema"); description != "" {
			member.Description = description
		}
		if values := field.Tag.Get("enum"); values != "" {
			member.Enum = enumOf(strings.Split(values, ","))
		}
		object.Properties[name], object.PropertyOrder = member, append(object.PropertyOrder, name)
		if !strings.Contains(options, "omit") {
			object.Required = append(object.Required, name)
		}
	}
	return object
}

func enumOf[T ~string](values []T) (enum []any) {
	for _, value := range values {
		enum = append(enum, string(value))
	}
	return enum
}
