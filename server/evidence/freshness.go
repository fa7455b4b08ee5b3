package evidence

import (
	"fmt"
	"path"
	"strings"

	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// readsOnlyCode reports whether prose, media and the layout of code are none of the check's concern.
func (c *check) readsOnlyCode() bool { return c.Name == model.TestsCheck && len(c.Inputs) == 0 }

// mayTouch reports whether a write may have changed a file that a check reads.
func (r *record) mayTouch(c *check, facts *model.ActionFacts, file string, extent model.WriteExtent) bool {
	if len(c.Inputs) == 0 || file == anywhere {
		return !c.readsOnlyCode() || !isDocs(file)
	}
	if r.inputs[c.Name] == nil {
		r.inputs[c.Name] = glob.NewMatcher(c.Inputs...)
	}
	inputs := r.inputs[c.Name]
	if !facts.Rootless {
		return touches(inputs, file, extent)
	}
	// Any folder above the path may be the root. With no Base, so may the path itself.
	if !outsideWorkspace(file) {
		file = path.Join(facts.Base, file)
	} else if facts.Base == "" && extent != model.ExtentFile {
		return true
	}
	for found := true; found; _, file, found = strings.Cut(file, "/") {
		if touches(inputs, file, extent) {
			return true
		}
	}
	return false
}

// touches tries each reading of a stored path: app/[id] is both a name and a glob.
func touches(inputs *glob.Matcher, file string, extent model.WriteExtent) bool {
	target := model.Target{Path: file, Recursive: extent != model.ExtentFile}
	if inputs.Touches(target) {
		return true
	}
	if !isGlob(file) {
		return false
	}
	if target.Certainty = model.Possible; extent != model.ExtentFile && extent != model.ExtentTree {
		target.Path = path.Dir(file[:strings.IndexAny(file, "*?[{")] + "x")
	}
	return inputs.Touches(target)
}

// touched returns an action's write to a check's inputs that counts last, among the steps that count.
func (r *record) touched(a *action, c *check, counts func(step int) bool) (last write) {
	for file, detail := range a.effectiveWrites {
		if detail.Step != model.UnorderedStep && !counts(detail.Step) || r.scratch[file] || !r.mayTouch(c, &a.decision.Facts, file, detail.Extent) {
			continue
		}
		// Tests that begin while a formatter runs see the same code either way.
		if detail.Kind != model.WriteFormats || !c.readsOnlyCode() {
			return write{a, file, a.lastSeq()}
		}
		last = write{a, file, a.seq}
	}
	return last
}

func everyStep(int) bool { return true }

// lastWrite returns the last write to a check's inputs by any action but the one given.
func (r *record) lastWrite(c *check, except *action) write {
	last, cached := r.lastWrites[c.Name]
	if !cached {
		for i := len(r.actions) - 1; i >= 0; i-- {
			a := &r.actions[i]
			if a.lastSeq() < last[1].at {
				continue
			}
			if w := r.touched(a, c, everyStep); w.at > last[1].at {
				if last[1] = w; w.at > last[0].at {
					last[0], last[1] = last[1], last[0]
				}
			}
		}
		r.lastWrites[c.Name] = last
	}
	if last[0].action == except {
		return last[1]
	}
	return last[0]
}

// staleness is why a pass no longer describes the workspace; the zero value is a fresh pass.
type staleness struct {
	write
	sameLine, digest bool
}

func (s staleness) fresh() bool { return s == staleness{} }

func (s staleness) String() string {
	switch {
	case s.digest:
		return "the workspace's digest has changed since"
	case s.sameLine:
		return "the same command line then wrote " + nameOf(s.file)
	default:
		return fmt.Sprintf("event %d wrote %s after it began", s.seq, nameOf(s.file))
	}
}

func nameOf(file string) string {
	if file == anywhere {
		return "files in the workspace"
	}
	return code(file)
}

// staleness judges a pass against the writes since it began, and against the workspace's digest now, if known.
func (r *record) staleness(c *check, pass run, digest string) staleness {
	// A result's digest is taken as the action ends, so it cannot vouch for a write on the same line.
	if later := r.touched(pass.action, c, func(step int) bool { return step > pass.spec.Step }); later.action != nil {
		return staleness{write: later, sameLine: true}
	}
	compared := digest != "" && pass.result != nil && pass.result.WorkspaceDigest != ""
	if compared && digest == pass.result.WorkspaceDigest {
		return staleness{}
	}
	if last := r.lastWrite(c, pass.action); last.at > pass.seq {
		return staleness{write: last}
	}
	// The digest covers more than the check reads, so a recorded write to something else may explain it.
	return staleness{digest: compared && r.lastChange <= pass.lastSeq()}
}
