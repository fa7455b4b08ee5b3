package insight

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// A slot is a place in a pattern that holds a word, with its value in each session.
type slot struct {
	values []string
	// hint is the option that the word belongs to, if any.
	hint   string
	opaque bool
	// text is how the draft spells it, and parameter the one that it uses.
	text      string
	parameter *parameter
	around    [2]string
}

func (s *slot) varies() bool {
	return s.opaque || slices.ContainsFunc(s.values, func(v string) bool { return v != s.values[0] })
}

// A parameter is a part that varies, with its value in each session; an opaque one has none.
type parameter struct {
	name   string
	values []string
}

// bindParameters spells each slot that varies, and returns the parameters' names in order of use.
// Short values go first, so that "posts/intro.md" is seen to hold "intro".
func bindParameters(slots []*slot) (names []string) {
	slots = slices.DeleteFunc(slices.Clone(slots), func(s *slot) bool { return !s.varies() })
	var parameters []*parameter
	for _, s := range slices.SortedStableFunc(slices.Values(slots), func(a, b *slot) int { return len(a.values[0]) - len(b.values[0]) }) {
		if !slices.ContainsFunc(parameters, s.bind) {
			parameters = append(parameters, s.newParameter())
		}
	}
	for _, s := range slots {
		if s.parameter.name == "" {
			s.parameter.name = freeName(nameFor(s.parameter, slots), names)
			names = append(names, s.parameter.name)
		}
		s.text = `"` + s.around[0] + "${" + s.parameter.name + "}" + s.around[1] + `"`
		if s.around == [2]string{} {
			s.text = `"$` + s.parameter.name + `"`
		}
	}
	return names
}

// plain matches text that means the same between double quotes.
var plain = model.LazyRegexp(`^[\pL\pN_./:=@+, -]*$`)

// bind uses a parameter if, in every session, the slot holds its value with the same text around it.
func (s *slot) bind(p *parameter) bool {
	if s.opaque || p.values == nil {
		return false
	}
	for before := range len(s.values[0]) + 1 {
		after, found := strings.CutPrefix(s.values[0][before:], p.values[0])
		around := [2]string{s.values[0][:before], after}
		if found && plain().MatchString(around[0]+around[1]) &&
			slices.EqualFunc(s.values, p.values, func(whole, part string) bool { return whole == around[0]+part+around[1] }) {
			s.parameter, s.around = p, around
			return true
		}
	}
	return false
}

// newParameter makes a parameter of the slot, less a folder and an extension that never vary.
func (s *slot) newParameter() *parameter {
	s.parameter = &parameter{}
	if s.opaque {
		return s.parameter
	}
	dir, _ := path.Split(s.values[0])
	ext := path.Ext(s.values[0])
	if !plain().MatchString(dir) || slices.ContainsFunc(s.values, func(v string) bool { return !strings.HasPrefix(v, dir) }) {
		dir = ""
	}
	if !extension().MatchString(ext) || slices.ContainsFunc(s.values, func(v string) bool { return !strings.HasSuffix(v[len(dir):], ext) }) {
		ext = ""
	}
	s.around = [2]string{dir, ext}
	for _, v := range s.values {
		s.parameter.values = append(s.parameter.values, v[len(dir):len(v)-len(ext)])
	}
	return s.parameter
}

var (
	extension = model.LazyRegexp(`^\.[A-Za-z]\w*$`)
	notName   = model.LazyRegexp(`[^A-Z0-9]+`)
	goodName  = model.LazyRegexp(`^[A-Z]\w{2,31}$`)
	// shellNames mean something to the shell already.
	shellNames = []string{"PATH", "HOME", "USER", "SHELL", "PWD", "ENV", "LANG", "TERM", "IFS", "UID"}
)

// nameFor names a parameter after an option that takes it, or else a folder that holds it.
func nameFor(p *parameter, slots []*slot) string {
	var byOption, byFolder string
	usable := func(text string) string {
		return goodName().FindString(strings.Trim(notName().ReplaceAllString(strings.ToUpper(text), "_"), "_"))
	}
	for _, s := range slots {
		if s.parameter != p {
			continue
		}
		byOption = cmp.Or(byOption, usable(s.hint))
		if strings.HasSuffix(s.around[0], "/") {
			byFolder = cmp.Or(byFolder, usable(strings.TrimSuffix(path.Base(s.around[0]), "s")))
		}
	}
	return cmp.Or(byOption, byFolder, "VALUE")
}

func freeName(wanted string, taken []string) string {
	name := wanted
	for n := 2; slices.Contains(taken, name) || slices.Contains(shellNames, name); n++ {
		name = wanted + "_" + strconv.Itoa(n)
	}
	return name
}
