package docs_test

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const apiIntroduction = `# API

This page lists every service, message and enum of [` + "`charter.v1`" + `](../../proto/charter/v1). [Govern an orchestrator](../guides/orchestrator.md)
shows the calls in order, and has the error codes and the rules for retries. The server supports gRPC reflection,
and serves every RPC [as JSON over HTTP](../guides/http.md) too.

| Service | Purpose |
|---|---|
`

// compileProtos reads the sources, since the generated Go holds no comments.
func compileProtos(t *testing.T) linker.Files {
	t.Helper()
	const root = "../proto"
	paths, err := fs.Glob(os.DirFS(root), "charter/v1/*.proto")
	require.NoError(t, err)
	compiler := protocompile.Compiler{
		Resolver:       protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{root}}),
		SourceInfoMode: protocompile.SourceInfoStandard,
	}
	files, err := compiler.Compile(t.Context(), paths...)
	require.NoError(t, err)
	return files
}

func TestTheAPIPageIsUpToDate(t *testing.T) {
	var index, services, types strings.Builder
	for _, file := range compileProtos(t) {
		for _, service := range all(file.Services()) {
			fmt.Fprintf(&index, "| %s | %s |\n", link(service), comment(service))
			writeService(&services, service)
		}
		writeTypes(&types, file)
	}
	assertUpToDate(t, "reference/api.md", apiIntroduction+index.String()+services.String()+"\n## Messages and enums\n"+types.String())
}

func writeService(page *strings.Builder, service protoreflect.ServiceDescriptor) {
	fmt.Fprintf(page, "\n## %s\n\n| RPC | Request | Response | What it does |\n|---|---|---|---|\n", service.Name())
	stream := map[bool]string{true: "stream of "}
	for _, method := range all(service.Methods()) {
		fmt.Fprintf(page, "| `%s` | %s | %s | %s |\n", method.Name(),
			stream[method.IsStreamingClient()]+link(method.Input()), stream[method.IsStreamingServer()]+link(method.Output()), comment(method))
	}
}

// scope is a file or a message, either of which can declare types.
type scope interface {
	Messages() protoreflect.MessageDescriptors
	Enums() protoreflect.EnumDescriptors
}

func writeTypes(page *strings.Builder, parent scope) {
	for _, message := range all(parent.Messages()) {
		if message.IsMapEntry() {
			continue
		}
		fmt.Fprintf(page, "\n### %s\n\n%s\n", name(message), comment(message))
		if message.Fields().Len() > 0 {
			page.WriteString("\n| Field | Type | Constraints | Meaning |\n|---|---|---|---|\n")
		}
		for _, field := range all(message.Fields()) {
			fmt.Fprintf(page, "| `%s` | %s | %s | %s |\n", field.Name(), fieldType(field), constraints(field), comment(field))
		}
		writeTypes(page, message)
	}
	for _, enum := range all(parent.Enums()) {
		fmt.Fprintf(page, "\n### %s\n\n%s\n\n| Value | Meaning |\n|---|---|\n", name(enum), comment(enum))
		for _, value := range all(enum.Values()) {
			fmt.Fprintf(page, "| `%s` | %s |\n", value.Name(), comment(value))
		}
	}
}

func fieldType(field protoreflect.FieldDescriptor) string {
	text := field.Kind().String()
	switch {
	case field.IsMap():
		return "map of " + fieldType(field.MapKey()) + " to " + fieldType(field.MapValue())
	case field.Message() != nil:
		text = link(field.Message())
	case field.Enum() != nil:
		text = link(field.Enum())
	}
	switch {
	case field.IsList():
		return "repeated " + text
	case field.HasOptionalKeyword():
		return "optional " + text
	case field.ContainingOneof() != nil:
		return fmt.Sprintf("%s, in oneof `%s`", text, field.ContainingOneof().Name())
	}
	return text
}

// constraints words the options of limits.proto that a caller must respect.
func constraints(field protoreflect.FieldDescriptor) string {
	var found []string
	field.Options().ProtoReflect().Range(func(option protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch option.Name() {
		case "required", "deprecated":
			found = append(found, string(option.Name()))
		case "max_bytes":
			found = append(found, fmt.Sprintf("up to %v bytes", value))
		case "max_value":
			found = append(found, fmt.Sprintf("from 0 to %v", value))
		case "max_items":
			found = append(found, fmt.Sprintf("up to %v items", value))
		}
		return true
	})
	slices.Sort(found)
	return strings.Join(found, ", ")
}

func name(d protoreflect.Descriptor) string {
	return strings.TrimPrefix(string(d.FullName()), "charter.v1.")
}

func link(d protoreflect.Descriptor) string {
	if d.ParentFile().Package() != "charter.v1" {
		return "`" + name(d) + "`"
	}
	return fmt.Sprintf("[%s](#%s)", name(d), anchor(name(d)))
}

func comment(d protoreflect.Descriptor) string {
	return prose(d.ParentFile().SourceLocations().ByDescriptor(d).LeadingComments)
}

// all turns one of protoreflect's lists into a slice.
func all[T any](list interface {
	Len() int
	Get(int) T
},
) []T {
	items := make([]T, list.Len())
	for i := range items {
		items[i] = list.Get(i)
	}
	return items
}
