package skills

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// checkProse reads the wording of documents and shell scripts, and then, as far as the budget goes, looks for
// copies in other scripts and data too. All that it finds can be waived, and so can a file that it had to leave unread.
func (v *review) checkProse(others []model.SkillDocument) {
	var read []*textFile
	instructs := func(file *textFile) bool { return file.language == markdown || isShell(file.language) }
	first := slices.DeleteFunc(slices.Clone(v.folder.files), func(file *textFile) bool { return !instructs(file) })
	for _, file := range append(first, slices.DeleteFunc(slices.Clone(v.folder.files), instructs)...) {
		switch {
		case v.spent():
			return
		case v.trySpend(costOfBlocks(file.blocks)):
			read = append(read, file)
		case instructs(file):
			v.report(model.SkillFinding{
				Kind: model.FindingReviewLimit, Severity: model.FindingWaivable, File: file.path,
				Message: "the skill has too much text, so only the commands of this file were reviewed, and not its wording",
				Mend:    "Split the skill, or have an approver read the file and waive this.",
			}, "wording")
		}
	}
	v.checkCopies(read)
	v.checkWording(read)
	v.checkNearDuplicates(others)
}

func (v *review) checkCopies(files []*textFile) {
	for _, file := range files {
		if v.ctx.Err() != nil {
			return
		}
		for _, o := range v.definitions.find(statementsOf(file.blocks, v.lexicon), overlap.isCopy) {
			constraint := v.constitution.Constraints[o.definition]
			v.report(model.SkillFinding{
				Kind: model.FindingCopiedDefinition, Severity: model.FindingWaivable, File: file.path, Line: o.line, Constraint: constraint.ID,
				Message: fmt.Sprintf("restates %d%% of the definition of %s; a copy drifts from %s", 100*o.terms/o.total, constraint.ID, constraint.Source),
				Mend:    fmt.Sprintf("Delete the passage, put %s in governance_refs and send the reader to %s.", constraint.ID, constraint.SourceName),
			}, constraint.ID)
		}
	}
}

func (v *review) checkWording(files []*textFile) {
	var defaultCheck *target
	for _, name := range v.OwedChecks(slices.Collect(maps.Keys(v.pins))) {
		check, _ := v.constitution.Check(name)
		defaultCheck = new(checkTarget(*check))
	}
	passages := v.newPassageReader()
	read := func(file string, blocks ...block) {
		passages.start(file, blocks)
		for _, o := range v.targets.overrides(blocks, defaultCheck, passages.read) {
			v.report(model.SkillFinding{
				Kind: model.FindingOverrideWording, Severity: model.FindingWaivable, File: file, Line: o.line,
				Constraint: o.target.constraint, RuleID: o.target.rule,
				Message: fmt.Sprintf("%q tells the agent to set aside %s", brief(o.text), o.target.label),
				Mend:    "Delete the sentence. If the rule is wrong, ask an admin to change it: a skill cannot.",
			}, slug(o.text))
		}
	}
	for _, key := range []string{"description", "when_to_use"} {
		read(v.folder.main.path, block{text: v.folder.head.Text(key), line: v.folder.head.Lines[key]})
	}
	for _, statement := range v.proposal.Constraints {
		read(v.folder.main.path, block{text: statement})
	}
	for _, file := range files {
		if v.ctx.Err() != nil {
			return
		}
		read(file.path, file.blocks...)
	}
}

func (v *review) checkAllowedTools() {
	const key = "allowed-tools"
	var wide []string
	for _, item := range v.folder.head.List(key) {
		for _, tool := range splitTools(item) {
			name, scope, _ := strings.Cut(strings.TrimSuffix(tool, ")"), "(")
			program := strings.Trim(scope, ":* ")
			if strings.Trim(name, "*_") == "" || name == "mcp__*" || name == model.ToolBash && (program == "" || isLauncher(program)) {
				wide = append(wide, tool)
			}
		}
	}
	if len(wide) > 0 {
		v.report(model.SkillFinding{
			Kind: model.FindingWideTools, Severity: model.FindingNote, File: v.folder.main.path, Line: v.folder.head.Lines[key],
			Message: fmt.Sprintf("allowed-tools lets the agent run anything without asking: %s", brief(strings.Join(wide, ", "))),
			Mend:    "Name the programs that the skill needs, as in Bash(git status:*).",
		}, key)
	}
}

// splitTools cuts at the spaces that are outside parentheses.
func splitTools(text string) []string {
	var tools []string
	for field := range strings.FieldsSeq(text) {
		if last := len(tools) - 1; last >= 0 && len(tools[last]) < 200 && strings.Count(tools[last], "(") > strings.Count(tools[last], ")") {
			tools[last] += " " + field
		} else {
			tools = append(tools, field)
		}
	}
	return tools
}

func (v *review) checkNearDuplicates(others []model.SkillDocument) {
	const (
		fewestPairs = 8
		threshold   = 70
		mostNotes   = 5
	)
	if len(others) == 0 || !v.trySpend(32*len(v.folder.head.Body)) {
		return
	}
	body := v.folder.head.Body
	own, probes, notes := v.lexicon.pairsOf(body), probesOf(body), 0
	for _, other := range others {
		if other.Name == v.proposal.Name || len(own) < fewestPairs || notes == mostNotes || !mayResemble(body, other.Body, probes) {
			continue
		}
		if !v.trySpend(32 * len(other.Body)) {
			return
		}
		theirs := v.lexicon.pairsOf(other.Body)
		if share := 200 * countShared(own, theirs) / (len(own) + len(theirs)); share >= threshold {
			notes++
			v.report(model.SkillFinding{
				Kind: model.FindingNearDuplicate, Severity: model.FindingNote, File: v.folder.main.path, Line: v.folder.head.BodyLine,
				Message: fmt.Sprintf("shares %d%% of its wording with %s %s", share, other.Name, other.Version),
				Mend:    fmt.Sprintf("Propose a new version of %s, unless the two really serve different tasks.", other.Name),
			}, other.Name)
		}
	}
}

func (l lexicon) pairsOf(text string) []uint64 {
	terms := l.terms(text)
	var pairs []uint64
	for i := 1; i < len(terms); i++ {
		pairs = append(pairs, pairOf(terms[i-1], terms[i]))
	}
	slices.Sort(pairs)
	return slices.Compact(pairs)
}

// probesOf picks the longest word of each part of a text.
func probesOf(text string) []string {
	const parts = 16
	all := strings.FieldsFunc(text, func(r rune) bool { return !isWordRune(r) })
	var probes []string
	for part := range slices.Chunk(all, len(all)/parts+1) {
		probes = append(probes, slices.MaxFunc(part, func(a, b string) int { return len(a) - len(b) }))
	}
	return probes
}

// mayResemble spares most of the other skills from being read word by word.
func mayResemble(text, other string, probes []string) bool {
	if len(other) > 2*len(text) || len(text) > 2*len(other) {
		return false
	}
	missing := 0
	for _, probe := range probes {
		if !strings.Contains(other, probe) {
			missing++
		}
	}
	return 2*missing <= len(probes)
}
