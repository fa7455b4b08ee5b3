package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	methodCallTool     = "tools/call"
	methodReadResource = "resources/read"
	methodInitialize   = "initialize"
	methodInitialized  = "notifications/initialized"
	methodDiscover     = "server/discover"
	methodListen       = "subscriptions/listen"
	methodCancelled    = "notifications/cancelled"

	// firstStateless is the version of MCP from which each request says what its client can do, and a server sends none.
	firstStateless = "2026-07-28"
	// codeRefused is the JSON-RPC error for what Charter does not let through. It is outside the range that MCP reserves.
	codeRefused = -31403
)

// object is a JSON object whose members are kept as they were written.
type object map[string]json.RawMessage

// as returns a JSON value, or the zero value if it is absent or of another type.
func as[T any](raw json.RawMessage) (value T) {
	if json.Unmarshal(raw, &value) != nil {
		var zero T
		return zero
	}
	return value
}

func (o object) text(key string) string   { return as[string](o[key]) }
func (o object) object(key string) object { return as[object](o[key]) }

// encode is for values that JSON can always hold.
func encode(value any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes())
}

// message is a JSON-RPC message from the host.
type message struct {
	raw     []byte
	members object
	// id is nil in a notification, and method is empty in a response.
	id           json.RawMessage
	method       string
	params, meta object
	// mirrored holds the arguments that the tool's schema wants repeated in HTTP headers.
	mirrored map[string]string
}

func (m *message) isGoverned() bool {
	return m.method == methodCallTool || m.method == methodReadResource
}

func (m *message) version() string { return m.meta.text("io.modelcontextprotocol/protocolVersion") }

// readMessage reads valid JSON, and refuses whatever a server might take for another request than the proxy does.
// It returns a message even then, with the id if there is one.
func readMessage(raw []byte) (*message, error) {
	members, err := readObject(raw, "jsonrpc", "id", "method", "params")
	m := &message{raw: oneLine(raw), members: members, id: members["id"], method: members.text("method")}
	_, hasMethod := members["method"]
	switch plain := plainMethod(m.method); {
	case err != nil:
		return m, err
	case !utf8.Valid(raw):
		return m, errors.New("it is not UTF-8")
	case hasMethod && m.method == "":
		return m, errors.New("its method is not a name")
	case plain != m.method && (plain == methodCallTool || plain == methodReadResource):
		return m, fmt.Errorf("its method %q is a misspelling of %q", m.method, plain)
	case !m.isGoverned():
		m.params = members.object("params")
	case keyOf(m.id) == "":
		return m, fmt.Errorf("%s needs an id that is a string or an integer", m.method)
	default:
		if m.params, err = readObject(members["params"], "name", "arguments", "uri"); err != nil {
			return m, fmt.Errorf("params: %w", err)
		}
	}
	m.meta = m.params.object("_meta")
	return m, nil
}

func plainMethod(method string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || !unicode.IsGraphic(r) || r == utf8.RuneError {
			return -1
		}
		return r
	}, folded(method))
}

// folded is the same for two keys that some parser takes for one: Go's ignores case, and C's stop at a NUL.
func folded(key string) string {
	key, _, _ = strings.Cut(key, "\x00")
	return strings.ToLower(strings.ToUpper(key))
}

// readObject fails if one of the given keys is there twice, or is spelt in another way.
func readObject(raw []byte, keys ...string) (members object, ambiguous error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	if start, _ := decoder.Token(); start != json.Delim('{') {
		return nil, errors.New("it is not a JSON object")
	}
	members = object{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return members, err
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return members, err
		}
		name, _ := token.(string)
		for _, key := range keys {
			if folded(name) == key && name != key {
				ambiguous = fmt.Errorf("the key %q may be taken for %q", name, key)
			} else if name == key && members[key] != nil {
				ambiguous = fmt.Errorf("the key %q is there twice", key)
			}
		}
		members[name] = value
	}
	return members, ambiguous
}

// idKey is the same for an id and for what a server may make of it, such as 1 for 1.0, or a double for a large integer.
type idKey string

// keyOf returns "" for what is no id.
func keyOf(id json.RawMessage) idKey {
	if bytes.HasPrefix(id, []byte(`"`)) {
		return idKey(`"` + as[string](id))
	}
	number, err := strconv.ParseFloat(string(id), 64)
	if err != nil || number != math.Trunc(number) {
		return ""
	}
	return idKey(strconv.FormatFloat(number, 'f', -1, 64))
}

func resultMessage(id json.RawMessage, result any) []byte {
	return encode(map[string]any{"jsonrpc": "2.0", "id": id, "result": result})
}

func errorMessage(id json.RawMessage, code int, text string) []byte {
	return encode(map[string]any{"jsonrpc": "2.0", "id": id, "error": map[string]any{"code": code, "message": text}})
}

func notification(method string, params any) []byte {
	return encode(map[string]any{"jsonrpc": "2.0", "method": method, "params": params})
}
