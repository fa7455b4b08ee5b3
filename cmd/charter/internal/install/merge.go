package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/charter-governance/charter/client/hook"
)

// mergeHooks returns settings in which Charter's hooks run command, or have gone if that is empty.
// What is not edited keeps its bytes, so that install and uninstall leave nothing else in a diff.
func mergeHooks(text string, host hook.Host, command string) (string, error) {
	root, err := hujson.Parse([]byte(text))
	if err != nil {
		return "", err
	}
	settings, ok := root.Value.(*hujson.Object)
	if !ok {
		return "", errors.New("the top level is not an object")
	}
	top := layoutOf(text)
	err = editMember(settings, top, "hooks", &hujson.Object{}, func(events *hujson.Object) error {
		for _, event := range slices.Concat(memberNames(events), host.Events()) {
			var wanted *hook.SettingsEntry
			if command != "" && slices.Contains(host.Events(), event) {
				wanted = new(host.Settings().Entry(event, command))
			}
			err := editMember(events, top.inner(), event, &hujson.Array{}, func(entries *hujson.Array) error {
				return mergeEntry(entries, top.inner().inner(), host, wanted)
			})
			// An event of another shape matters only if Charter needs it.
			if err != nil && wanted != nil {
				return err
			}
		}
		return nil
	})
	return root.String(), err
}

// mergeEntry takes Charter's commands out of an event's entries, and adds the wanted entry unless it
// is there. That takes the place of an old one, since Codex trusts other hooks by their position.
func mergeEntry(entries *hujson.Array, l layout, host hook.Host, wanted *hook.SettingsEntry) error {
	var element hujson.Value
	if wanted != nil {
		var err error
		if element, err = newElement(l, wanted); err != nil {
			return err
		}
	}
	var kept []hujson.Value
	for _, entry := range entries.Elements {
		switch {
		case wanted != nil && sameJSON(standard(entry), wanted):
			wanted = nil
		case !emptyOfCharter(entry, host):
		case wanted != nil:
			entry.Value, wanted = element.Value, nil
		default:
			continue
		}
		kept = append(kept, entry)
	}
	if wanted != nil {
		if len(kept) == 0 && len(bytes.TrimSpace(entries.AfterExtra)) == 0 {
			entries.AfterExtra = hujson.Extra(l.newline)
		}
		kept = append(kept, element)
	}
	setElements(entries, kept)
	return nil
}

// emptyOfCharter takes Charter's commands out of an entry, and reports whether it had no others.
func emptyOfCharter(entry hujson.Value, host hook.Host) bool {
	member := entry.Find("/hooks")
	if member == nil {
		return false
	}
	actions, ok := member.Value.(*hujson.Array)
	if !ok || len(actions.Elements) == 0 {
		return false
	}
	setElements(actions, slices.DeleteFunc(actions.Elements, func(action hujson.Value) bool {
		var fields struct{ Command string }
		_ = json.Unmarshal(standard(action), &fields) // One of another shape is not Charter's.
		_, _, ours := parseCommand(fields.Command, host)
		return ours
	}))
	return len(actions.Elements) == 0
}

// standard returns a value as JSON without comments.
func standard(v hujson.Value) []byte {
	v = v.Clone()
	v.Standardize()
	return v.Pack()
}

// sameJSON reports whether data holds exactly the given value, whatever its spacing and key order.
func sameJSON(data []byte, value any) bool {
	var a, b any
	encoded, err := json.Marshal(value)
	return err == nil && json.Unmarshal(encoded, &b) == nil && json.Unmarshal(data, &a) == nil && reflect.DeepEqual(a, b)
}

// layout is how the file indents, so that new items look like the user's.
type layout struct {
	// newline is a line break with a container's own indentation, and step is one level more.
	newline, step string
}

func layoutOf(text string) layout {
	l := layout{newline: "\n", step: "  "}
	if strings.Contains(text, "\r\n") {
		l.newline = "\r\n"
	}
	if indent := regexp.MustCompile(`\n([ \t]+)"`).FindStringSubmatch(text); indent != nil {
		l.step = indent[1]
	}
	return l
}

func (l layout) inner() layout { return layout{l.newline + l.step, l.step} }

func memberNames(object *hujson.Object) []string {
	var names []string
	for _, member := range object.Members {
		names = append(names, member.Name.Value.(hujson.Literal).String())
	}
	return names
}

// editMember changes the object or list under a name, starting from empty if there is none. It adds
// the member if change fills it, and removes the member if change empties it.
func editMember[C hujson.ValueTrimmed](parent *hujson.Object, l layout, name string, empty C, change func(C) error) error {
	names := memberNames(parent)
	at, child := slices.Index(names, name), empty
	if slices.Contains(names[at+1:], name) {
		return fmt.Errorf("%q appears twice", name)
	}
	if at >= 0 && parent.Members[at].Value.Value.Kind() != 'n' {
		var ok bool
		if child, ok = parent.Members[at].Value.Value.(C); !ok {
			return fmt.Errorf("%q is not %s", name, map[hujson.Kind]string{'{': "an object", '[': "a list"}[empty.Kind()])
		}
	}
	value := hujson.Value{Value: child}
	before := value.String()
	if err := change(child); err != nil {
		return err
	}
	switch after := value.String(); {
	case after == before:
	case at < 0:
		if len(names) == 0 && len(bytes.TrimSpace(parent.AfterExtra)) == 0 {
			parent.AfterExtra = hujson.Extra(l.newline)
		}
		value.BeforeExtra = hujson.Extra(" ")
		key := hujson.Value{BeforeExtra: hujson.Extra(l.inner().newline), Value: hujson.String(name)}
		parent.Members = append(parent.Members, hujson.ObjectMember{Name: key, Value: value})
	case strings.TrimSpace(after[1:len(after)-1]) != "":
		parent.Members[at].Value.Value = child
	case len(names) == 1:
		if parent.Members = nil; len(bytes.TrimSpace(parent.AfterExtra)) == 0 {
			parent.AfterExtra = nil
		}
	default:
		parent.Members = slices.Delete(parent.Members, at, at+1)
		dropTrailingComma(&parent.Members[len(parent.Members)-1].Value, &parent.AfterExtra)
	}
	return nil
}

// newElement returns a value laid out as an item of a list.
func newElement(l layout, value any) (hujson.Value, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", l.step)
	if err := encoder.Encode(value); err != nil {
		return hujson.Value{}, err
	}
	return hujson.Parse([]byte(strings.ReplaceAll("\n"+strings.TrimSpace(text.String()), "\n", l.inner().newline)))
}

func setElements(list *hujson.Array, elements []hujson.Value) {
	if list.Elements = elements; len(elements) > 0 {
		dropTrailingComma(&elements[len(elements)-1], &list.AfterExtra)
	}
}

// dropTrailingComma moves the space after a container's last value to its end. hujson would write a
// comma after that space, and hosts read only standard JSON.
func dropTrailingComma(last *hujson.Value, end *hujson.Extra) {
	*end, last.AfterExtra = slices.Concat(last.AfterExtra, *end), nil
}
