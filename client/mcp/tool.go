package mcp

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// effect is what a call does to the world, as clients are told in a tool's annotations.
type effect struct{ readOnly, destructive, idempotent bool }

var (
	reads   = effect{readOnly: true, idempotent: true}
	adds    = effect{idempotent: true}                    // a repeat adds nothing more
	commits = effect{destructive: true, idempotent: true} // cannot be taken back
)

type tool struct {
	name, title, description string
	effect                   effect
}

// addTool registers run. In and Out are structs, whose schemas come from schemaOf.
// An error's text goes to the model, as a result with isError.
func addTool[In, Out any](s *Server, t tool, run func(context.Context, In) (Out, error)) {
	input := schemaOf(reflect.TypeFor[In]())
	s.sdk.AddTool(&sdk.Tool{
		Name: t.name, Title: t.title, Description: t.description,
		InputSchema: input, OutputSchema: schemaOf(reflect.TypeFor[Out]()),
		Annotations: &sdk.ToolAnnotations{
			ReadOnlyHint: t.effect.readOnly, DestructiveHint: &t.effect.destructive,
			IdempotentHint: t.effect.idempotent, OpenWorldHint: new(true),
		},
	}, s.handler(t.name, func(ctx context.Context, arguments jsontext.Value) (any, error) {
		var in In
		if err := decodeArguments(arguments, input, &in); err != nil {
			return nil, err
		}
		return run(ctx, in)
	}))
}

var errPanicked = errors.New("the tool failed on a fault of its own; if it changes anything, read the state before you call it again")

func (s *Server) handler(name string, run func(context.Context, jsontext.Value) (any, error)) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (result *sdk.CallToolResult, _ error) {
		defer func() {
			if cause := recover(); cause != nil {
				s.config.Log.Error("a tool panicked", "tool", name, "cause", cause, "stack", string(debug.Stack()))
				result = failure(errPanicked)
			}
		}()
		if !s.calls.take() {
			return failure(errBusy), nil
		}
		defer s.calls.release()
		ctx, cancel := boundCall(ctx)
		defer cancel()
		out, err := run(ctx, jsontext.Value(request.Params.Arguments))
		if err != nil {
			return failure(err), nil
		}
		text, err := json.Marshal(out, json.Deterministic(true), jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true))
		if err != nil {
			return failure(fmt.Errorf("the call took effect, but its result cannot be shown: %w", err)), nil
		}
		return &sdk.CallToolResult{
			Content: []sdk.Content{&sdk.TextContent{Text: string(text)}}, StructuredContent: jsontext.Value(text),
		}, nil
	}
}

// maxErrorBytes bounds an error that quotes a long argument.
const maxErrorBytes = 4000

func failure(err error) *sdk.CallToolResult {
	text := err.Error()
	text = strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], "")
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}
