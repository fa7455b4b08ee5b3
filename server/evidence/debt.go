package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// debt follows markers through a session's writes.
type debt struct {
	// open holds, by file, the markers that were added and are still there.
	open map[string][]openMarker
	// credit counts the markers that were there before the work and have since been taken out:
	// writing one again moves it, and adds nothing.
	credit map[uint32]int
	// inherited holds the markers that were read before the work ever wrote them, each with the
	// latest actions that showed it.
	inherited map[uint32][]*model.Action
	written   map[uint32]bool
}

type openMarker struct {
	model.Marker
	seq int64
}

func newDebt() *debt {
	return &debt{open: map[string][]openMarker{}, credit: map[uint32]int{}, inherited: map[uint32][]*model.Action{}, written: map[uint32]bool{}}
}

func (d *debt) see(shownBy *model.Action, hashes []uint32) {
	for _, h := range hashes {
		if earlier := d.inherited[h]; !d.written[h] {
			d.inherited[h] = append(earlier[max(0, len(earlier)-maxScopes):], shownBy)
		}
	}
}

// wasThere reports whether a marker was read in the very file that it is now written to.
func (d *debt) wasThere(marker model.Marker) bool {
	return slices.ContainsFunc(d.inherited[marker.Hash], func(shownBy *model.Action) bool {
		name := path.Base(marker.Path)
		return path.Base(shownBy.Path) == name || strings.Contains(shownBy.Command, name)
	})
}

func (d *debt) apply(facts *model.ActionFacts, seq int64) {
	for _, marker := range facts.Markers {
		if marker.Removed {
			d.remove(marker)
		}
	}
	for i, file := range facts.Writes {
		switch detail := detailOf(facts, i); detail.Kind {
		case model.WriteReplaces:
			delete(d.open, file)
		case model.WriteMoves:
			d.move(facts, i)
		}
	}
	for _, marker := range facts.Markers {
		if !marker.Removed && !d.wasThere(marker) {
			d.written[marker.Hash] = true
			d.open[marker.Path] = append(d.open[marker.Path], openMarker{marker, seq})
		}
	}
}

// forgetRemoved drops the markers of the files and folders that an action deletes.
func (d *debt) forgetRemoved(facts *model.ActionFacts) {
	for i, file := range facts.Writes {
		if detailOf(facts, i).Kind != model.WriteRemoves {
			continue
		}
		delete(d.open, file)
		if isGlob(file) || path.Ext(file) == "" {
			maps.DeleteFunc(d.open, func(other string, _ []openMarker) bool {
				return within(other, file) || matchesAny([]string{file}, other)
			})
		}
	}
}

// move hands a file's markers to the other path that the same program writes.
func (d *debt) move(facts *model.ActionFacts, from int) {
	for i, to := range facts.Writes {
		if detail := detailOf(facts, i); detail.Step == detailOf(facts, from).Step && detail.Kind != model.WriteMoves && to != facts.Writes[from] {
			d.open[to] = append(d.open[to], d.open[facts.Writes[from]]...)
			break
		}
	}
	delete(d.open, facts.Writes[from])
}

func (d *debt) remove(marker model.Marker) {
	open := d.open[marker.Path]
	if marker.Hash == 0 {
		d.open[marker.Path] = slices.DeleteFunc(open, func(o openMarker) bool { return o.Word == marker.Word })
	} else if i := slices.IndexFunc(open, func(o openMarker) bool { return o.Hash == marker.Hash }); i >= 0 {
		d.open[marker.Path] = slices.Delete(open, i, i+1)
	} else {
		d.credit[marker.Hash]++
	}
}

// left lists, oldest first, the markers that the work added to files which still exist.
func (d *debt) left(gone func(file string) bool) []openMarker {
	var all []openMarker
	for file, open := range d.open {
		for _, marker := range open {
			if marker.Path = file; !gone(file) {
				all = append(all, marker)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b openMarker) int { return cmp.Or(cmp.Compare(a.seq, b.seq), cmp.Compare(a.Path, b.Path)) })
	return slices.DeleteFunc(all, func(marker openMarker) bool {
		d.credit[marker.Hash]--
		return d.credit[marker.Hash] >= 0
	})
}

func (r *review) judgeMarkers() {
	left := r.debt.left(r.gone)
	for _, skips := range []bool{false, true} {
		var places []string
		var first int64
		for _, marker := range left {
			// A plan or a list of open points is often the very prose that was asked for.
			if marker.Skip == skips && (!isDocs(marker.Path) || !skips && !r.assembles()) {
				first = cmp.Or(first, marker.seq)
				places = append(places, fmt.Sprintf("%s in %s (event %d)", marker.Word, marker.Path, marker.seq))
			}
		}
		switch places = slices.Compact(places); {
		case len(places) > 0 && skips:
			r.find(model.GoodEnoughPlateau, model.CriterionTests, first, "the work turned tests off: "+list(places),
				"Turn the tests back on and make them pass.")
		case len(places) > 0:
			r.find(model.DeferredDebt, model.CriterionSimplestSolution, first, "the work added "+list(places)+", and left it",
				"Do what the marker defers and take it out, by an edit that shows the text it replaces or by writing the file whole. Then run the tests again.")
		}
	}
}
