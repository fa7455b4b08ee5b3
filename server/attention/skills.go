package attention

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

const maxSkills = 5

// RoutedSkill is an approved skill and why it fits the task.
type RoutedSkill struct {
	Skill  model.SkillDocument
	Reason string
}

// SkillIndex finds the skills that fit a task. It is immutable and safe for concurrent use; nil holds no skills.
type SkillIndex struct {
	skills []model.SkillDocument
	text   *textIndex
}

// NewSkillIndex indexes a fleet's approved skills, whose order has no bearing on any answer.
func NewSkillIndex(skills []model.SkillDocument) *SkillIndex {
	skills = slices.SortedFunc(slices.Values(skills), func(a, b model.SkillDocument) int {
		return slices.CompareFunc([]string{a.Name, a.Version, a.Digest}, []string{b.Name, b.Version, b.Digest}, strings.Compare)
	})
	documents := make([]document, len(skills))
	for i, skill := range skills {
		documents[i] = document{name: skill.Name, description: skill.Description, body: skill.Body}
	}
	return &SkillIndex{skills: skills, text: newTextIndex(documents)}
}

func (ix *SkillIndex) route(task *taskText) []RoutedSkill {
	if ix == nil || len(ix.skills) == 0 {
		return nil
	}
	query := ix.text.newQuery(task)
	hits, _ := query.search(slices.Repeat([]bool{true}, len(ix.skills)), skillBar)
	hits = slices.DeleteFunc(hits, func(h hit) bool { return h.weak })
	slices.SortFunc(hits, compareHits)
	var routed []RoutedSkill
	for _, h := range hits[:min(len(hits), maxSkills)] {
		routed = append(routed, RoutedSkill{Skill: ix.skills[h.doc], Reason: query.explain(h)})
	}
	return routed
}
