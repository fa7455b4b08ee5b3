package middleware

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxRequestFields bounds the fields of a request at every depth. Two bytes on the wire can decode
// to a hundred, as in a tool's arguments that hold a long list, so its size alone bounds too little.
const maxRequestFields = 300_000

// countFields counts the fields of an encoded message, and stops once it has passed most. What is
// malformed or nested too deeply it leaves for the decoder to refuse.
func countFields(encoded []byte, message protoreflect.MessageDescriptor, most, depth int) (count int) {
	for len(encoded) > 0 && count <= most && depth < protowire.DefaultRecursionLimit {
		number, kind, length := protowire.ConsumeField(encoded)
		if length < 0 {
			break
		}
		count++
		if field := message.Fields().ByNumber(number); kind == protowire.BytesType && field != nil && field.Message() != nil {
			_, _, tagLength := protowire.ConsumeTag(encoded)
			inner, _ := protowire.ConsumeBytes(encoded[tagLength:])
			count += countFields(inner, field.Message(), most-count, depth+1)
		}
		encoded = encoded[length:]
	}
	return count
}
