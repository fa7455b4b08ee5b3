package docs_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

type object = map[string]any

func TestTheOpenAPIDescriptionIsUpToDateAndValid(t *testing.T) {
	var services []protoreflect.ServiceDescriptor
	for _, file := range compileProtos(t) {
		services = append(services, all(file.Services())...)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	require.NoError(t, encoder.Encode(describeAPI(services)))
	assertUpToDate(t, "reference/openapi.json", text.String())

	description, err := openapi3.NewLoader().LoadFromData([]byte(text.String()))
	require.NoError(t, err)
	require.NoError(t, description.Validate(t.Context()))

	// The description leaves room for later fields. Without that room, a field under a wrong name fails.
	for _, schema := range description.Components.Schemas {
		schema.Value.AdditionalProperties.Has = new(false)
	}
	for _, service := range services {
		for _, method := range all(service.Methods()) {
			for _, message := range []protoreflect.MessageDescriptor{method.Input(), method.Output()} {
				encoded, err := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(sample(message).Interface())
				require.NoError(t, err)
				var value any
				require.NoError(t, json.Unmarshal(encoded, &value))
				require.NoError(t, description.Components.Schemas[name(message)].Value.VisitJSON(value), name(message))
			}
		}
	}
}

// sample returns a message with its fields set, at every depth.
func sample(descriptor protoreflect.MessageDescriptor) protoreflect.Message {
	message := dynamicpb.NewMessage(descriptor)
	if descriptor.ParentFile().Package() != "charter.v1" {
		return message
	}
	valueOf := func(field protoreflect.FieldDescriptor, zero func() protoreflect.Value) protoreflect.Value {
		if field.Message() != nil {
			return protoreflect.ValueOfMessage(sample(field.Message()))
		}
		return zero()
	}
	for _, field := range all(descriptor.Fields()) {
		switch {
		case field.IsMap():
			entries := message.Mutable(field).Map()
			entries.Set(field.MapKey().Default().MapKey(), valueOf(field.MapValue(), entries.NewValue))
		case field.IsList():
			list := message.Mutable(field).List()
			list.Append(valueOf(field, list.NewElement))
		default:
			message.Set(field, valueOf(field, func() protoreflect.Value { return message.NewField(field) }))
		}
	}
	return message
}

func describeAPI(services []protoreflect.ServiceDescriptor) object {
	text := object{"type": "string"}
	schemas := schemaSet{"Error": object{
		"type": "object", "description": "Why a call failed.", "required": []string{"code", "reason", "message", "details"},
		"properties": object{
			"code":    described(text, "The name of the gRPC status code, such as NOT_FOUND."),
			"reason":  described(text, "A stable name for the cause, such as SESSION_NOT_FOUND. It is empty for a cancelled call or a timeout."),
			"message": described(text, "The cause, for a person to read. Its wording may change."),
			"details": object{"type": "array", "items": object{"type": "object", "additionalProperties": true}, "description": "The details of the gRPC status, each named by its @type."},
		},
	}}
	var tags []object
	paths := object{}
	for _, service := range services {
		tags = append(tags, object{"name": service.Name(), "description": plainComment(service)})
		for _, method := range all(service.Methods()) {
			paths["/"+string(service.FullName())+"/"+string(method.Name())] = object{"post": schemas.operation(method)}
		}
	}
	return object{
		"openapi": "3.0.3",
		"info": object{
			"title": "Charter", "version": "v1", "x-notice": generatedNotice,
			"description": "Every RPC of charter.v1, as JSON over HTTP. All need a bearer token, except those by which a person signs on.",
		},
		"servers":  []object{{"url": "http://127.0.0.1:7421", "description": "The default address of `charter serve --http`."}},
		"security": []object{{"token": []string{}}},
		"tags":     tags,
		"paths":    paths,
		"components": object{
			"schemas":         schemas,
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
			"responses": object{"Error": object{
				"description": "The call failed.",
				"content":     content(false, object{"type": "object", "required": []string{"error"}, "properties": object{"error": reference("Error")}}),
			}},
		},
	}
}

// schemaSet collects, by name, the schemas of the types that operations refer to.
type schemaSet object

func (s schemaSet) operation(method protoreflect.MethodDescriptor) object {
	request := object{"required": true, "content": content(method.IsStreamingClient(), s.message(method.Input()))}
	if method.IsStreamingClient() {
		request["description"] = "One request on each line."
	}
	answer := object{"description": "The answer.", "content": content(false, s.message(method.Output()))}
	if method.IsStreamingServer() {
		answer = object{
			"description": "One object on each line. Each has a result, except that a stream which fails ends with an error.",
			"content":     content(true, object{"type": "object", "properties": object{"result": s.message(method.Output()), "error": reference("Error")}}),
		}
	}
	return object{
		"operationId": string(method.Parent().Name()) + "_" + string(method.Name()), "tags": []any{method.Parent().Name()},
		"description": plainComment(method), "requestBody": request,
		"responses": object{"200": answer, "default": object{"$ref": "#/components/responses/Error"}},
	}
}

func (s schemaSet) message(message protoreflect.MessageDescriptor) object {
	switch message.FullName() {
	case "google.protobuf.Timestamp":
		return object{"type": "string", "format": "date-time"}
	case "google.protobuf.Duration":
		return object{"type": "string", "pattern": `^-?[0-9]+(\.[0-9]{1,9})?s$`}
	case "google.protobuf.Struct":
		return object{"type": "object", "additionalProperties": true}
	}
	if s[name(message)] != nil {
		return reference(name(message))
	}
	properties, required := object{}, []any{}
	schema := object{"type": "object", "description": plainComment(message), "properties": properties}
	s[name(message)] = schema
	for _, field := range all(message.Fields()) {
		notes, limits := plainComment(field), constraints(field)
		if limits != "" {
			notes += " (" + limits + ")"
		}
		if oneof := field.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
			notes += " At most one field of `" + string(oneof.Name()) + "` is set."
		}
		property := described(s.field(field), notes)
		if strings.Contains(limits, "deprecated") {
			property["deprecated"] = true
		}
		if strings.Contains(limits, "required") {
			required = append(required, field.Name())
			schema["required"] = required
		}
		properties[string(field.Name())] = property
	}
	return reference(name(message))
}

func (s schemaSet) field(field protoreflect.FieldDescriptor) object {
	switch {
	case field.IsMap():
		return object{"type": "object", "additionalProperties": s.value(field.MapValue())}
	case field.IsList():
		return object{"type": "array", "items": s.value(field)}
	}
	return s.value(field)
}

func (s schemaSet) value(field protoreflect.FieldDescriptor) object {
	switch kind := field.Kind(); kind {
	case protoreflect.MessageKind:
		return s.message(field.Message())
	case protoreflect.EnumKind:
		return s.enum(field.Enum())
	case protoreflect.StringKind:
		return object{"type": "string"}
	case protoreflect.BytesKind:
		return object{"type": "string", "format": "byte"}
	case protoreflect.BoolKind:
		return object{"type": "boolean"}
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return object{"type": "number", "format": kind.String()}
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return object{"type": "integer", "format": "int32"}
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return object{"type": "integer", "format": "int64", "minimum": 0}
	default: // JSON has integers of 64 bits as strings.
		return object{"type": "string", "format": kind.String()}
	}
}

func (s schemaSet) enum(enum protoreflect.EnumDescriptor) object {
	var values []any
	notes := plainComment(enum) + "\n"
	for _, value := range all(enum.Values()) {
		values = append(values, value.Name())
		if meaning := plainComment(value); meaning != "" {
			notes += "\n- `" + string(value.Name()) + "`: " + meaning
		}
	}
	s[name(enum)] = object{"type": "string", "enum": values, "description": strings.TrimSpace(notes)}
	return reference(name(enum))
}

func reference(schema string) object { return object{"$ref": "#/components/schemas/" + schema} }

// described returns a copy of a schema with a description. OpenAPI 3.0 allows nothing beside a $ref.
func described(schema object, description string) object {
	result := object{"description": description}
	if schema["$ref"] != nil {
		schema = object{"allOf": []object{schema}}
	}
	maps.Copy(result, schema)
	return result
}

func content(stream bool, schema object) object {
	if stream {
		return object{"application/x-ndjson": object{"schema": schema}}
	}
	return object{"application/json": object{"schema": schema}}
}

func plainComment(d protoreflect.Descriptor) string {
	return strings.ReplaceAll(comment(d), `\|`, "|")
}
