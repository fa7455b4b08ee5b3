package skills

import (
	"fmt"
	"path"
	"slices"

	"github.com/charter-governance/charter/server/model"
)

// maxDuplicateWarnings keeps a folder made from one template from burying its other problems.
const maxDuplicateWarnings = 100

// DuplicateDefinitions warns of each file that defines again what another defines. Two wordings
// drift apart, and a generated skill inherits whichever it meets first.
func DuplicateDefinitions(c *model.Constitution) []model.Problem {
	var (
		index    copyIndex
		problems []model.Problem
	)
	texts, lex := writtenTexts(c), lexicon{}
	for _, text := range texts {
		statements := statementsOf(readBlocks(text.body, max(text.line, 1), nil), lex)
		found := index.find(statements, func(o overlap) bool {
			if texts[o.definition].constraint != "" {
				return o.isCopy()
			}
			// Ordinary rules on one topic share advice without defining anything.
			return o.terms >= 10 && 4*o.terms >= 3*o.total || o.statements >= 4 && o.terms >= 20 && o.outline
		})
		index.add(statements)
		if len(found) == 0 {
			continue
		}
		best := found[0]
		if texts[best.definition].constraint == "" {
			best = slices.MaxFunc(found, byTerms)
		}
		problems = append(problems, duplicateProblem(text, texts[best.definition], best.line))
	}
	if more := len(problems) - maxDuplicateWarnings; more > 0 {
		problems = append(problems[:maxDuplicateWarnings], model.Problem{
			Severity: model.SeverityWarning, Message: fmt.Sprintf("%d more files define what another file defines", more),
		})
	}
	return problems
}

func duplicateProblem(text, original writtenText, line int) model.Problem {
	problem := model.Problem{Position: model.Position{File: text.file}, Severity: model.SeverityWarning}
	if text.line > 0 {
		problem.Line = line
	}
	if original.constraint == "" {
		problem.Message = fmt.Sprintf("defines the same thing as %s; keep one definition, register it as a constraint and refer to it", original.file)
	} else {
		problem.Message = fmt.Sprintf("duplicates the definition of constraint %q in %s; refer to the constraint instead", original.constraint, original.file)
	}
	return problem
}

type writtenText struct {
	file, body string
	// line is where the body starts, if that is known.
	line int
	// constraint is the one whose canonical source the file is.
	constraint string
}

// writtenTexts lists each file once, canonical sources first, so that the others count as the copies.
func writtenTexts(c *model.Constitution) []writtenText {
	var texts []writtenText
	seen := map[string]bool{}
	add := func(text writtenText) {
		if !seen[text.file] {
			seen[text.file] = true
			texts = append(texts, text)
		}
	}
	for _, constraint := range c.Constraints {
		add(writtenText{file: constraint.Source, body: constraint.Text, constraint: constraint.ID})
	}
	for _, rule := range c.Rules {
		add(writtenText{file: rule.Source, body: rule.Body})
	}
	for _, skill := range c.Imports {
		name, doc := readSkillFile(skill.SkillProposal)
		if name == "" {
			continue
		}
		file := skill.At.File
		if path.Base(file) != name {
			file = path.Join("skills", skill.Name, name)
		}
		add(writtenText{file: file, body: doc.Body, line: doc.BodyLine})
	}
	return texts
}
