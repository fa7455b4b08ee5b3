package cli

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const jsonSpace = " \t\r\n"

// jsonContainer is a JSON object or array as its owner wrote it. What is not edited keeps its bytes,
// so that install and uninstall leave nothing else in a diff.
type jsonContainer struct {
	// head ends with the opening bracket, and tail holds the closing one.
	head, tail string
	items      []jsonItem
	layout     jsonLayout
}

type jsonItem struct {
	key string
	// lead is the space, key and colon before the value, and trail the space between it and its comma.
	lead, value, trail string
}

// jsonLayout says how to write new items.
type jsonLayout struct {
	// newline is a line break with the container's own indentation, and step one level more.
	newline, step string
}

func layoutOf(text string) jsonLayout {
	layout := jsonLayout{newline: either(strings.Contains(text, "\r\n"), "\r\n", "\n"), step: "  "}
	if indent := regexp.MustCompile(`\n([ \t]+)"`).FindStringSubmatch(text); indent != nil {
		layout.step = indent[1]
	}
	return layout
}

func (l jsonLayout) inner() jsonLayout { return jsonLayout{l.newline + l.step, l.step} }

// parseJSONContainer splits valid JSON that must start with the given bracket.
func parseJSONContainer(text string, bracket json.Delim, layout jsonLayout) (*jsonContainer, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	if first, _ := decoder.Token(); first != bracket {
		return nil, fmt.Errorf("is not %s", either(bracket == '{', "an object", "a list"))
	}
	end := int(decoder.InputOffset())
	c := &jsonContainer{head: text[:end], layout: layout}
	for decoder.More() {
		var item jsonItem
		if bracket == '{' {
			key, _ := decoder.Token() // Decode reports any fault
			item.key, _ = key.(string)
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return nil, err
		}
		next := int(decoder.InputOffset())
		item.lead, item.value = text[end:next-len(value)], string(value)
		if len(c.items) > 0 {
			c.items[len(c.items)-1].trail, item.lead, _ = strings.Cut(item.lead, ",")
		}
		c.items, end = append(c.items, item), next
	}
	c.tail = text[end:]
	return c, nil
}

func (c *jsonContainer) String() string {
	if len(c.items) == 0 {
		return c.head + c.tail
	}
	parts := make([]string, len(c.items))
	for i, item := range c.items {
		parts[i] = item.lead + item.value + item.trail
	}
	return c.head + strings.Join(parts, ",") + c.tail
}

func (c *jsonContainer) keys() []string {
	keys := make([]string, len(c.items))
	for i, item := range c.items {
		keys[i] = item.key
	}
	return keys
}

// add appends JSON text, under a key if the container is an object.
func (c *jsonContainer) add(key, value string) {
	if len(c.items) == 0 {
		c.tail = c.layout.newline + strings.TrimLeft(c.tail, jsonSpace)
	}
	c.items = append(c.items, jsonItem{key: key, lead: c.layout.inner().newline + ifSet(key != "", strconv.Quote(key)+": "), value: value})
}

// format lays a value out as an item of the container.
func (c *jsonContainer) format(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", c.layout.step)
	_ = encoder.Encode(value) // callers pass plain structs
	return strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", c.layout.inner().newline)
}

// edit changes the container under a key. It adds the key if change fills it, and removes it if change empties it.
func (c *jsonContainer) edit(key string, bracket json.Delim, change func(*jsonContainer) error) error {
	keys := c.keys()
	at, text := slices.Index(keys, key), either(bracket == '{', "{}", "[]")
	if slices.Contains(keys[at+1:], key) {
		return fmt.Errorf("%q appears twice", key)
	}
	if at >= 0 && c.items[at].value != "null" {
		text = c.items[at].value
	}
	child, err := parseJSONContainer(text, bracket, c.layout.inner())
	if err != nil {
		return fmt.Errorf("%q %w", key, err)
	}
	if err := change(child); err != nil || child.String() == text {
		return err
	}
	switch {
	case at < 0:
		c.add(key, child.String())
	case len(child.items) > 0:
		c.items[at].value = child.String()
	default:
		if c.items = slices.Delete(c.items, at, at+1); len(c.items) == 0 {
			c.tail = strings.TrimLeft(c.tail, jsonSpace)
		}
	}
	return nil
}

// sameJSON reports whether text holds exactly the given value, whatever its spacing and key order.
func sameJSON(text string, value any) bool {
	var a, b any
	encoded, err := json.Marshal(value)
	return err == nil && json.Unmarshal(encoded, &b) == nil && json.Unmarshal([]byte(text), &a) == nil && reflect.DeepEqual(a, b)
}
