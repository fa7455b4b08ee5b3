package client

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"
)

// maxExactInteger is where a double, the only number in an action's arguments, begins to skip integers.
const maxExactInteger = 1 << 53

// Arguments returns a tool's input as an action's arguments. The input is anything that encodes as a JSON
// object, such as a map, a struct or a [json.RawMessage]. An integer past 2^53 becomes its digits as text,
// so that rules, approvers and the audit never see it rounded. Any error is an InvalidArgument.
func Arguments(input any) (*structpb.Struct, error) {
	text, err := json.Marshal(input)
	if err != nil {
		return nil, invalidArgument("arguments: " + err.Error())
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var members map[string]any
	if err := decoder.Decode(&members); err != nil {
		return nil, invalidArgument("arguments: is not a JSON object")
	} else if members == nil {
		return nil, nil
	}
	exactNumbers(members)
	return structpb.NewStruct(members)
}

// exactNumbers turns each number that a double would spoil into text, in place.
func exactNumbers(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			value[key] = exactNumbers(member)
		}
	case []any:
		for i, item := range value {
			value[i] = exactNumbers(item)
		}
	case json.Number:
		if !fitsDouble(value.String()) {
			return value.String()
		}
	}
	return value
}

func fitsDouble(number string) bool {
	if strings.ContainsAny(number, ".eE") {
		_, err := strconv.ParseFloat(number, 64)
		return err == nil
	}
	integer, err := strconv.ParseInt(number, 10, 64)
	return err == nil && -maxExactInteger <= integer && integer <= maxExactInteger
}
