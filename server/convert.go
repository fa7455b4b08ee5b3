package server

import (
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

type protoEnum interface {
	~int32
	protoreflect.Enum
}

func enumPrefix(values protoreflect.EnumValueDescriptors) string {
	return strings.TrimSuffix(string(values.Get(0).Name()), "UNSPECIFIED")
}

// toEnum converts by name: the model's "approved" is the API's SKILL_STATE_APPROVED.
func toEnum[E protoEnum, Name ~string](name Name) (enum E) {
	return E(enumNumber(enum.Descriptor(), string(name)))
}

func enumNumber(enum protoreflect.EnumDescriptor, name string) protoreflect.EnumNumber {
	if value := enum.Values().ByName(protoreflect.Name(enumPrefix(enum.Values()) + strings.ToUpper(name))); value != nil {
		return value.Number()
	}
	return 0
}

// fromEnum undoes toEnum for a validated value; the unspecified one is empty.
func fromEnum[Name ~string, E protoEnum](enum E) Name {
	if enum == 0 {
		return ""
	}
	values := enum.Descriptor().Values()
	return Name(strings.ToLower(strings.TrimPrefix(string(values.ByNumber(enum.Number()).Name()), enumPrefix(values))))
}

func timeToProto(t *time.Time) *timestamppb.Timestamp {
	if t == nil {
		return nil
	}
	return timestamppb.New(*t)
}

func effectToProto(effect model.Effect) charterv1.Effect {
	switch effect {
	case model.Allow:
		return charterv1.Effect_EFFECT_ALLOW
	case model.Warn:
		return charterv1.Effect_EFFECT_WARN
	case model.Ask:
		return charterv1.Effect_EFFECT_ASK
	default:
		return charterv1.Effect_EFFECT_DENY
	}
}

func violationToProto(v model.Violation) *charterv1.Violation {
	return &charterv1.Violation{RuleId: v.RuleID, Message: model.Clip(v.Message, 8192), Effect: effectToProto(v.Effect), Confirm: v.Confirm}
}

// actionToProto converts a stored action, which has no contents.
func actionToProto(action *model.Action) *charterv1.Action {
	if action == nil {
		return nil
	}
	converted := &charterv1.Action{Tool: action.Tool, Cwd: action.Cwd, Command: action.Command, Path: action.Path}
	if action.Arguments != nil {
		converted.Arguments = structOf(action.Arguments)
	}
	return converted
}

// structOf converts an object that was read from JSON, less what lies too deep.
func structOf(object map[string]any) *structpb.Struct {
	converted, _ := structpb.NewValue(withinDepth(object, model.MaxArgumentDepth)) // JSON's types all convert.
	return converted.GetStructValue()
}

func withinDepth(value any, levels int) any {
	if levels < 0 {
		return "…"
	}
	switch value := value.(type) {
	case map[string]any:
		kept := make(map[string]any, len(value))
		for name, member := range value {
			kept[name] = withinDepth(member, levels-1)
		}
		return kept
	case []any:
		return sliceutil.Map(value, func(item any) any { return withinDepth(item, levels-1) })
	}
	return value
}

func fileFromProto(file *charterv1.File) model.File {
	if data := file.GetData(); data != nil {
		return model.File{Path: file.GetPath(), Data: data}
	}
	return model.File{Path: file.GetPath(), Data: []byte(file.GetText())}
}

func fileToProto(file model.File) *charterv1.File {
	if utf8.Valid(file.Data) {
		return &charterv1.File{Path: file.Path, Content: &charterv1.File_Text{Text: string(file.Data)}}
	}
	return &charterv1.File{Path: file.Path, Content: &charterv1.File_Data{Data: file.Data}}
}

func problemToProto(p model.Problem) *charterv1.Problem {
	return &charterv1.Problem{
		Severity: toEnum[charterv1.ProblemSeverity](p.Severity), File: model.Clip(p.File, 1024), Line: int32(p.Line), Message: model.Clip(p.Message, 1024),
	}
}
