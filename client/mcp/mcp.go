// Package mcp lets an agent question Charter for itself, over the Model Context Protocol.
// No tool here approves anything or records a result, whatever the token could do.
package mcp

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/grpc/status"

	"github.com/charter-governance/charter/client"
)

const instructions = "Charter governs your work. Ask for the rules before a task, try a doubtful action before you take it, " +
	"and submit a report when you are done. The rules are enforced whether or not you read them."

// Config says on whose behalf the tools ask. With an agent token, it can be left empty.
type Config struct {
	// Fleet is needed when there is no session and the token reaches several fleets.
	Fleet string
	// SessionID is the agent's session. When it is set, a tool call cannot name another.
	SessionID string
	// WorkspaceRoot is what paths are relative to when there is no session. A hook's session there gets its local facts.
	WorkspaceRoot string
	// Version is shown to MCP clients.
	Version string
}

// NewServer returns an MCP server whose tools call Charter through c.
func NewServer(c *client.Client, config Config) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "charter", Version: config.Version}, &mcp.ServerOptions{Instructions: instructions})
	t := tools{c, config}
	add(server, "route_rules", reads, "Get the constitution, and the few rules and approved skills that matter to a task.", t.routeRules)
	add(server, "get_rule", reads, "Get the whole text of one rule.", t.getRule)
	add(server, "get_constraint", reads, "Get the canonical definition of one constraint.", t.getConstraint)
	add(server, "explain_action", reads, "Find out whether an action would be permitted, and why not. This does not permit it.", t.explainAction)
	add(server, "get_generation_context", reads, "Before you write a skill, get the references and checks that it must carry.", t.getGenerationContext)
	add(server, "propose_skill", adds, "Hand in a skill for review. It cannot be used until a person approves it.", t.proposeSkill)
	add(server, "get_skill", reads, "See where a skill stands: its findings, its votes, or why it was rejected.", t.getSkill)
	add(server, "get_gate", reads, "See what your report must answer, which checks it needs, and the ways in which reports fail.", t.getGate)
	add(server, "submit_report", adds, "Report your work as done. The report is held against the recorded results of your actions.", t.submitReport)
	return server
}

var (
	reads = mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	adds  = mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}
)

// inputSchema gives each argument one type. The inferred schema lets a list be null too, and Gemini refuses a union of types.
func inputSchema[In any]() *jsonschema.Schema {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		panic(err) // The type is one of this package's.
	}
	dropNull(schema)
	return schema
}

func dropNull(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if len(schema.Types) == 2 && schema.Types[0] == "null" {
		schema.Type, schema.Types = schema.Types[1], nil
	}
	for _, property := range schema.Properties {
		dropNull(property)
	}
	dropNull(schema.Items)
	dropNull(schema.AdditionalProperties)
}

// add registers a tool that answers in text, which is what a model reads best.
func add[In any](server *mcp.Server, name string, annotations mcp.ToolAnnotations, description string, answer func(context.Context, In) (string, error)) {
	tool := &mcp.Tool{Name: name, Description: description, Annotations: &annotations, InputSchema: inputSchema[In]()}
	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		text, err := answer(ctx, in)
		if err != nil {
			refusal := status.Convert(err)
			return nil, nil, fmt.Errorf("%s: %s", cmp.Or(client.Reason(err), refusal.Code().String()), refusal.Message())
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	})
}
