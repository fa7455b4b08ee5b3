package client

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// replacement stands for a run of bytes that are not UTF-8.
const replacement = "\uFFFD"

// withValidText returns a request that protobuf can encode: req itself, or a repaired copy.
func withValidText(method string, req any) (any, error) {
	message, ok := req.(proto.Message)
	if !ok {
		return req, nil
	}
	field := invalidField(message.ProtoReflect())
	if field != "" && describesWork(method) {
		message = proto.Clone(message)
		repair(message.ProtoReflect())
		field = invalidField(message.ProtoReflect())
	}
	if field == "" {
		return message, nil
	}
	return nil, invalidArgument(field + ": is not valid UTF-8")
}

// describesWork reports whether a call tells of what an agent does, which may hold any bytes. Other
// calls store what they are given, such as a rule or a name, and that must not change unnoticed.
func describesWork(method string) bool {
	switch service, _, _ := strings.Cut(strings.TrimPrefix(method, "/"), "/"); service {
	case charterv1.ActionService_ServiceDesc.ServiceName, charterv1.EvidenceService_ServiceDesc.ServiceName, charterv1.RoutingService_ServiceDesc.ServiceName:
		return true
	}
	return method == charterv1.SessionService_StartSession_FullMethodName
}

// invalidField returns the path of a field that holds text which is not UTF-8, or "".
func invalidField(message protoreflect.Message) (path string) {
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.IsList():
			for i := 0; path == "" && i < value.List().Len(); i++ {
				path = invalidValue(field.Name(), field.Kind(), value.List().Get(i))
			}
		case field.IsMap():
			value.Map().Range(func(key protoreflect.MapKey, value protoreflect.Value) bool {
				path = cmp.Or(invalidValue(field.Name(), field.MapKey().Kind(), key.Value()), invalidValue(field.Name(), field.MapValue().Kind(), value))
				return path == ""
			})
		default:
			path = invalidValue(field.Name(), field.Kind(), value)
		}
		return path == ""
	})
	return path
}

func invalidValue(name protoreflect.Name, kind protoreflect.Kind, value protoreflect.Value) (path string) {
	if kind == protoreflect.StringKind && !utf8.ValidString(value.String()) {
		return string(name)
	}
	if kind == protoreflect.MessageKind {
		if inner := invalidField(value.Message()); inner != "" {
			return string(name) + "." + inner
		}
	}
	return ""
}

// repair replaces what is not UTF-8. It leaves ids and digests, since two that differ could become the same.
func repair(message protoreflect.Message) {
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch name := string(field.Name()); {
		case strings.HasSuffix(name, "_id"), strings.HasSuffix(name, "_digest"):
		case field.IsList():
			for i := range value.List().Len() {
				value.List().Set(i, repaired(value.List().Get(i)))
			}
		case field.IsMap():
			repairMap(value.Map())
		default:
			message.Set(field, repaired(value))
		}
		return true
	})
}

func repaired(value protoreflect.Value) protoreflect.Value {
	switch value := value.Interface().(type) {
	case string:
		return protoreflect.ValueOfString(strings.ToValidUTF8(value, replacement))
	case protoreflect.Message:
		if value.IsValid() {
			repair(value)
		}
	}
	return value
}

// repairMap keeps every entry, so that no value is hidden from the rules by a key that has become another's.
func repairMap(entries protoreflect.Map) {
	var invalid []string
	entries.Range(func(key protoreflect.MapKey, value protoreflect.Value) bool {
		entries.Set(key, repaired(value))
		if !utf8.ValidString(key.String()) {
			invalid = append(invalid, key.String())
		}
		return true
	})
	slices.Sort(invalid) // The same action must come out the same, for an approval to match it.
	keyOf := func(text string) protoreflect.MapKey { return protoreflect.ValueOfString(text).MapKey() }
	for _, old := range invalid {
		name := strings.ToValidUTF8(old, replacement)
		for entries.Has(keyOf(name)) {
			name += replacement
		}
		entries.Set(keyOf(name), entries.Get(keyOf(old)))
		entries.Clear(keyOf(old))
	}
}

// interceptStream applies withValidText to each request of a stream.
func interceptStream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := open(ctx, desc, conn, method, append(slices.Clip(opts), grpc.OnFinish(func(error) { cancel() }))...)
	if err != nil {
		cancel()
		return nil, err
	}
	return validTextStream{ClientStream: stream, method: method, cancel: cancel}, nil
}

type validTextStream struct {
	grpc.ClientStream
	method string
	cancel context.CancelFunc
}

func (s validTextStream) SendMsg(req any) error {
	req, err := withValidText(s.method, req)
	if err != nil {
		s.cancel() // Callers count on gRPC's promise that such an error ends the stream.
		return err
	}
	return s.ClientStream.SendMsg(req)
}
