package skills

import (
	"cmp"
	"maps"
	"slices"

	"github.com/charter-governance/charter/server/model"
)

const (
	sketchSize = 32
	// maxPerValue bounds the work on wording that many skills share, which tells little about any.
	maxPerValue = 64
)

// A Sketch is the least hashes of a text's pairs of terms. Texts that share most of their wording share much of their sketches.
type Sketch []uint32

// SketchOf returns the sketch of a skill's body.
func SketchOf(body string) Sketch {
	const multiplier = 0x9e3779b97f4a7c15
	var hashes []uint32
	for _, pair := range (lexicon{}).pairsOf(body) {
		hashes = append(hashes, uint32(pair*multiplier>>32))
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	return slices.Clone(hashes[:min(len(hashes), sketchSize)])
}

// A LikenessIndex finds the few skills that a text may nearly duplicate, with work that does not
// depend on how many it holds. Its answers depend only on what it holds, and not on the order of
// changes. The zero value is empty. It is not safe for concurrent use.
type LikenessIndex struct {
	skills  map[model.SkillKey]*sketched
	byValue map[uint32][]*sketched // each in order of seq
}

type sketched struct {
	key    model.SkillKey
	seq    int64
	sketch Sketch
}

func bySeq(s *sketched, seq int64) int { return cmp.Compare(s.seq, seq) }

// Set adds or replaces a version. Its seq must be greater than any given before.
func (x *LikenessIndex) Set(key model.SkillKey, seq int64, sketch Sketch) {
	if x.skills == nil {
		x.skills, x.byValue = map[model.SkillKey]*sketched{}, map[uint32][]*sketched{}
	}
	x.Remove(key)
	s := &sketched{key, seq, sketch}
	x.skills[key] = s
	for _, value := range sketch {
		x.byValue[value] = append(x.byValue[value], s)
	}
}

// Remove takes out a version, if it is there.
func (x *LikenessIndex) Remove(key model.SkillKey) {
	s, ok := x.skills[key]
	if !ok {
		return
	}
	delete(x.skills, key)
	for _, value := range s.sketch {
		i, _ := slices.BinarySearchFunc(x.byValue[value], s.seq, bySeq)
		if x.byValue[value] = slices.Delete(x.byValue[value], i, i+1); len(x.byValue[value]) == 0 {
			delete(x.byValue, value)
		}
	}
}

// Nearest returns up to limit versions of skills other than the named one, the most alike first.
func (x *LikenessIndex) Nearest(name string, sketch Sketch, limit int) []model.SkillKey {
	shared := map[*sketched]int{}
	for _, value := range sketch {
		holders := x.byValue[value]
		for _, s := range holders[max(len(holders)-maxPerValue, 0):] {
			if s.key.Name != name {
				shared[s] = 0
			}
		}
	}
	for s := range shared {
		shared[s] = countShared(sketch, s.sketch)
	}
	nearest := slices.SortedFunc(maps.Keys(shared), func(a, b *sketched) int { return cmp.Or(shared[b]-shared[a], bySeq(b, a.seq)) })
	keys := make([]model.SkillKey, min(len(nearest), limit))
	for i := range keys {
		keys[i] = nearest[i].key
	}
	return keys
}
