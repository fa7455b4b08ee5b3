package sampleledger

import (
	"errors"
	"regexp"
	"strings"
)

// Question is a query of docs/guides/audit.md. The sample has the session and the skill that those name.
type Question struct {
	Text, SQL string
	// WholeHistory is false for one whose cost should not grow with the ledger.
	WholeHistory bool
}

// Questions returns those of the guide's text.
func Questions(guide string) ([]Question, error) {
	fence := regexp.MustCompile("(?ms)^```sql\n-- (.*?)\n(.*?);\n```")
	narrow, whole, divided := strings.Cut(guide, "\n### The whole history\n")
	var questions []Question
	for i, part := range []string{narrow, whole} {
		for _, match := range fence.FindAllStringSubmatch(part, -1) {
			questions = append(questions, Question{Text: match[1], SQL: match[2], WholeHistory: i == 1})
		}
	}
	if !divided || len(questions) == 0 {
		return nil, errors.New(`the guide has no queries, or no heading "The whole history"`)
	}
	return questions, nil
}
