package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxDepth is far past any honest call, and within what protobuf can carry.
const maxDepth = 100

// readArguments decodes a call's arguments as the server will. It fails where two servers could read them differently.
func readArguments(raw json.RawMessage, s schema) (map[string]any, error) {
	if raw == nil || string(raw) == "null" {
		return map[string]any{}, nil
	}
	if raw[0] != '{' {
		return nil, errors.New("its arguments are not a JSON object")
	}
	value, err := decode(raw, s, 0)
	arguments, _ := value.(map[string]any)
	return arguments, err
}

func decode(text []byte, s schema, depth int) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decodeValue(decoder, s, depth)
}

func decodeValue(decoder *json.Decoder, s schema, depth int) (any, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("its arguments are nested more than %d deep", maxDepth)
	}
	token, err := decoder.Token()
	switch token {
	case json.Delim('{'):
		return decodeObject(decoder, s, depth)
	case json.Delim('['):
		items, each := []any{}, s.items()
		for decoder.More() {
			item, err := decodeValue(decoder, each, depth+1)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		_, err = decoder.Token()
		return items, err
	}
	// Models often write a list or an object as a string, and some servers then parse it.
	if text, ok := token.(string); ok && s.wantsStructure() {
		if text = strings.TrimSpace(text); (strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{")) && json.Valid([]byte(text)) {
			return decode([]byte(text), s, depth+1)
		}
	}
	return token, err
}

func decodeObject(decoder *json.Decoder, s schema, depth int) (map[string]any, error) {
	members, properties := map[string]any{}, s.properties()
	// The keys of a map, such as one of variables, may differ by case alone.
	isMap := depth > 0 && len(properties) == 0 && s.has("object")
	spellings := map[string]string{}
	for name := range properties {
		spellings[folded(name)] = name
	}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		if _, twice := members[key]; twice {
			return nil, fmt.Errorf("the argument %q is there twice", key)
		}
		property, declared := properties[key]
		if other, alike := spellings[folded(key)]; alike && !declared && !isMap {
			return nil, fmt.Errorf("the argument %q may be taken for %q", key, other)
		}
		spellings[folded(key)] = key
		if members[key], err = decodeValue(decoder, property, depth+1); err != nil {
			return nil, err
		}
	}
	_, err := decoder.Token()
	return members, err
}

// eachText visits the strings in a value, in a fixed order, each with the name and the schema of the member that holds it.
func eachText(value any, name string, s schema, visit func(text, name string, s schema)) {
	switch value := value.(type) {
	case string:
		visit(value, name, s)
	case []any:
		each := s.items()
		for _, item := range value {
			if _, isText := item.(string); isText {
				eachText(item, name, schema{root: s.root, forms: slices.Concat(s.forms, each.forms)}, visit)
			} else {
				eachText(item, name, each, visit)
			}
		}
	case map[string]any:
		properties := s.properties()
		for _, key := range slices.Sorted(maps.Keys(value)) {
			eachText(value[key], key, properties[key], visit)
		}
	}
}
