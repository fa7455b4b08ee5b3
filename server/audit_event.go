package server

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// payloadFields has a field for each kind of entry, under the kind's name.
var payloadFields = new(charterv1.Event).ProtoReflect().Descriptor().Oneofs().ByName("payload").Fields()

// renamedKeys are the ledger's keys for which the API has another name. A hashed key cannot change.
var renamedKeys = map[string]string{"rules": "rule_ids", "seq": "cited_seq", "constraint": "constraint_id", "style": "report_style"}

func eventToProto(e store.Event) *charterv1.Event {
	event := &charterv1.Event{
		Fleet: e.Fleet, Seq: e.Seq, OccurredAt: timestamppb.New(e.OccurredAt), Kind: string(e.Kind), Actor: e.Actor,
		SessionId: e.SessionID, Attachment: e.Attachment, Hash: hex.EncodeToString(e.Hash),
	}
	if e.Kind == model.EntryDecision {
		event.DecisionId = e.ID()
	}
	// Only an altered entry has a body that is no object. It is shown without one, and verification names it.
	var body map[string]any
	if json.Unmarshal(e.Body, &body) != nil {
		return event
	}
	delete(body, model.SaltKey)
	event.Body = structOf(body)
	event.ErasedBy = int64(event.GetBody().GetFields()["erased"].GetStructValue().GetFields()["by"].GetNumberValue())
	if payload := payloadFields.ByName(protoreflect.Name(e.Kind)); payload != nil {
		fillMessage(event.ProtoReflect().Mutable(payload).Message(), event.GetBody())
	}
	return event
}

func fieldForKey(message protoreflect.MessageDescriptor, key string) protoreflect.FieldDescriptor {
	return message.Fields().ByName(protoreflect.Name(cmp.Or(renamedKeys[key], key)))
}

// fillMessage sets each field from the body's key of the same name. protojson cannot do this: the
// ledger spells enums in its own way, and one altered value must not hide the rest of an entry.
func fillMessage(message protoreflect.Message, body *structpb.Struct) {
	for key, value := range body.GetFields() {
		switch field := fieldForKey(message.Descriptor(), key); {
		case field == nil:
		case field.IsList():
			list := message.Mutable(field).List()
			for _, item := range value.GetListValue().GetValues() {
				list.Append(fieldValue(field, item, list.NewElement()))
			}
		case field.IsMap():
			entries := message.Mutable(field).Map()
			for name, item := range value.GetStructValue().GetFields() {
				entries.Set(protoreflect.ValueOfString(name).MapKey(), fieldValue(field.MapValue(), item, entries.NewValue()))
			}
		default:
			message.Set(field, fieldValue(field, value, message.NewField(field)))
		}
	}
}

// fieldValue converts one value, given the empty value of its field.
func fieldValue(field protoreflect.FieldDescriptor, value *structpb.Value, empty protoreflect.Value) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(value.GetStringValue())
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(value.GetBoolValue())
	case protoreflect.Int32Kind:
		return protoreflect.ValueOfInt32(int32(value.GetNumberValue()))
	case protoreflect.Int64Kind:
		return protoreflect.ValueOfInt64(int64(value.GetNumberValue()))
	case protoreflect.EnumKind:
		return protoreflect.ValueOfEnum(enumNumber(field.Enum(), value.GetStringValue()))
	}
	switch message := empty.Message().Interface().(type) {
	case *structpb.Struct:
		message.Fields = value.GetStructValue().GetFields()
	case *timestamppb.Timestamp:
		if at, err := time.Parse(time.RFC3339Nano, value.GetStringValue()); err == nil {
			proto.Merge(message, timestamppb.New(at))
		}
	default:
		fillMessage(empty.Message(), value.GetStructValue())
	}
	return empty
}
