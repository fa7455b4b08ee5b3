package middleware

import (
	"fmt"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

// bounds are the options of one field, as limits.proto defines them.
type bounds struct {
	field              protoreflect.FieldDescriptor
	required, raw      bool
	maxBytes, maxItems int
	maxValue           uint64
	// plainText is set for a single string with no presence, which is most fields of most requests.
	plainText bool
}

var boundsByMessage sync.Map // protoreflect.MessageDescriptor to []bounds

func boundsOf(message protoreflect.MessageDescriptor) []bounds {
	if known, ok := boundsByMessage.Load(message); ok {
		return known.([]bounds)
	}
	all := make([]bounds, message.Fields().Len())
	for i := range all {
		field := message.Fields().Get(i)
		options := field.Options()
		all[i] = bounds{
			field:     field,
			plainText: field.Kind() == protoreflect.StringKind && !field.IsList() && !field.HasPresence(),
			required:  proto.GetExtension(options, charterv1.E_Required).(bool),
			raw:       proto.GetExtension(options, charterv1.E_Raw).(bool),
			maxBytes:  int(proto.GetExtension(options, charterv1.E_MaxBytes).(uint32)),
			maxItems:  int(proto.GetExtension(options, charterv1.E_MaxItems).(uint32)),
			maxValue:  proto.GetExtension(options, charterv1.E_MaxValue).(uint64),
		}
	}
	boundsByMessage.Store(message, all)
	return all
}

// violation is a field out of bounds. Its path grows as it returns through the enclosing messages.
type violation struct{ path, cause string }

func violates(format string, args ...any) *violation {
	return &violation{cause: fmt.Sprintf(format, args...)}
}

// Validate holds a request to the bounds that its proto states.
func Validate(request proto.Message) error {
	if v := validateMessage(request.ProtoReflect()); v != nil {
		return model.Invalid(strings.TrimPrefix(v.path, "."), "%s", v.cause)
	}
	return nil
}

func validateMessage(message protoreflect.Message) *violation {
	all := boundsOf(message.Descriptor())
	for i := range all {
		if v := all[i].checkField(message); v != nil {
			v.path = "." + string(all[i].field.Name()) + v.path
			return v
		}
	}
	return nil
}

func (b *bounds) checkField(message protoreflect.Message) *violation {
	if b.plainText {
		if text := message.Get(b.field).String(); text != "" {
			return b.checkText(text)
		}
		if !b.required {
			return nil
		}
	}
	switch {
	case !message.Has(b.field):
		if b.required {
			return violates("is required")
		}
		return nil
	case b.field.IsList():
		return b.checkList(message.Get(b.field).List())
	case b.field.IsMap():
		return b.checkMap(message.Get(b.field).Map())
	}
	return b.checkValue(b.field, message.Get(b.field))
}

func (b *bounds) checkList(list protoreflect.List) *violation {
	v := b.checkCount(list.Len())
	for i := 0; v == nil && i < list.Len(); i++ {
		if v = b.checkValue(b.field, list.Get(i)); v != nil {
			v.path = fmt.Sprintf("[%d]%s", i, v.path)
		}
	}
	return v
}

func (b *bounds) checkMap(entries protoreflect.Map) *violation {
	v := b.checkCount(entries.Len())
	entries.Range(func(key protoreflect.MapKey, value protoreflect.Value) bool {
		if v == nil {
			v = b.checkValue(b.field.MapKey(), key.Value())
		}
		if v == nil {
			v = b.checkValue(b.field.MapValue(), value)
		}
		return v == nil
	})
	return v
}

func (b *bounds) checkCount(count int) *violation {
	if count > b.maxItems {
		return violates("has %d entries; the limit is %d", count, b.maxItems)
	}
	return nil
}

func (b *bounds) checkSize(size int) *violation {
	if size > b.maxBytes {
		return violates("has %d bytes; the limit is %d", size, b.maxBytes)
	}
	return nil
}

func (b *bounds) checkValue(field protoreflect.FieldDescriptor, value protoreflect.Value) *violation {
	switch field.Kind() {
	case protoreflect.StringKind:
		return b.checkText(value.String())
	case protoreflect.BytesKind:
		return b.checkSize(len(value.Bytes()))
	case protoreflect.Int32Kind, protoreflect.Int64Kind:
		if n := value.Int(); b.maxValue > 0 && (n < 0 || uint64(n) > b.maxValue) {
			return violates("is %d; it must lie between 0 and %d", n, b.maxValue)
		}
	case protoreflect.EnumKind:
		if field.Enum().Values().ByNumber(value.Enum()) == nil {
			return violates("%d is not a value of %s", value.Enum(), field.Enum().Name())
		}
	case protoreflect.MessageKind:
		return b.checkMessage(value.Message())
	}
	return nil
}

func (b *bounds) checkText(text string) *violation {
	switch {
	case !b.raw && strings.IndexByte(text, 0) >= 0:
		return violates("holds a NUL character")
	case b.required && strings.TrimSpace(text) == "":
		return violates("is blank")
	}
	return b.checkSize(len(text))
}

func (b *bounds) checkMessage(message protoreflect.Message) *violation {
	if b.maxBytes > 0 {
		return b.checkSize(proto.Size(message.Interface()))
	}
	// Timestamp and Duration know their own range.
	if wellKnown, ok := message.Interface().(interface{ IsValid() bool }); ok && !wellKnown.IsValid() {
		return violates("is out of range")
	}
	return validateMessage(message)
}
