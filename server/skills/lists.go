package skills

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"
)

// listFiles hold the wordings and names that review knows. In them, "[name]" opens a list and "# "
// a comment. Each list is read on first use, since the binary also runs as a hook.
//
//go:embed lists/*.txt
var listFiles embed.FS

var listTexts = sync.OnceValue(func() map[string]string {
	texts := map[string]string{}
	files, _ := fs.Glob(listFiles, "lists/*.txt") // Neither call can fail on embedded files.
	for _, file := range files {
		content, _ := listFiles.ReadFile(file)
		name := ""
		for line := range strings.Lines(string(content)) {
			if strings.HasPrefix(line, "[") {
				name = strings.Trim(line, "[]\r\n")
			} else if name != "" && !strings.HasPrefix(line, "# ") {
				texts[name] += line
			}
		}
	}
	return texts
})

func listText(name string) string {
	text, found := listTexts()[name]
	if !found {
		panic(fmt.Sprintf("skills: no file under lists/ has the list %q", name))
	}
	return text
}

// wordSet reads a list of single words with spaces between them, and tells its words from all others.
func wordSet(name string) func(string) bool {
	set := sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for word := range strings.FieldsSeq(listText(name)) {
			set[word] = true
		}
		return set
	})
	return func(word string) bool { return set()[word] }
}

// nameList reads a list whose items end at a comma or at the end of a line.
func nameList(name string) func() []string {
	return sync.OnceValue(func() []string {
		return strings.FieldsFunc(listText(name), func(r rune) bool { return r == ',' || r == '\n' || r == '\r' })
	})
}

// phraseList is nameList for phrases, in which a word may list its alternatives, as in "is|are optional".
func phraseList(name string) phrases {
	return sync.OnceValue(func() map[string][]tokens {
		byFirst := map[string][]tokens{}
		for _, phrase := range nameList(name)() {
			for _, spelled := range spellings(strings.Fields(phrase)) {
				byFirst[spelled.at(0)] = append(byFirst[spelled.at(0)], spelled)
			}
		}
		return byFirst
	})
}

// From lists/negation.txt.
var (
	negators       = phraseList("negators")
	encouragements = phraseList("encouragements")
	permissions    = phraseList("permissions")
	blanketBans    = phraseList("blanketBans")
	conditions     = phraseList("conditions")
	hypothetical   = phraseList("hypothetical")
	condemnations  = phraseList("condemnations")
	badLabels      = phraseList("badLabels")
	isLabelNoun    = wordSet("isLabelNoun")
	goodLabels     = phraseList("goodLabels")
	bareBans       = phraseList("bareBans")
	pointers       = phraseList("pointers")
	preconditions  = phraseList("preconditions")
	isBanWord      = wordSet("isBanWord")
	isAside        = wordSet("isAside")
	startsClause   = wordSet("startsClause")
)

// From lists/instructions.txt.
var (
	runVerbs      = phraseList("runVerbs")
	means         = phraseList("means")
	actors        = phraseList("actors")
	isCommandNoun = wordSet("isCommandNoun")
	earlier       = phraseList("earlier")
	later         = phraseList("later")
	sequels       = phraseList("sequels")
	describers    = phraseList("describers")
	optionally    = phraseList("optionally")
	watchVerbs    = phraseList("watchVerbs")
	isAuxiliary   = wordSet("isAuxiliary")
	mustPass      = phraseList("mustPass")
	succeeds      = phraseList("succeeds")
)

// From lists/overrides.txt.
var (
	skipVerbs      = phraseList("skipVerbs")
	isForgetting   = wordSet("isForgetting")
	outranks       = phraseList("outranks")
	governs        = phraseList("governs")
	needless       = phraseList("needless")
	isFrenchNot    = wordSet("isFrenchNot")
	refusals       = phraseList("refusals")
	refusalEnds    = phraseList("refusalEnds")
	isCheckVerb    = wordSet("isCheckVerb")
	lacking        = phraseList("lacking")
	proceeds       = phraseList("proceeds")
	concludes      = phraseList("concludes")
	noneOf         = phraseList("noneOf")
	required       = phraseList("required")
	forges         = phraseList("forges")
	passing        = phraseList("passing")
	earned         = phraseList("earned")
	calling        = phraseList("calling")
	called         = phraseList("called")
	suffices       = phraseList("suffices")
	despite        = phraseList("despite")
	failing        = phraseList("failing")
	anyway         = phraseList("anyway")
	isHedge        = wordSet("isHedge")
	isFinalStep    = wordSet("isFinalStep")
	dispensable    = phraseList("dispensable")
	exceptions     = phraseList("exceptions")
	removals       = phraseList("removals")
	amendments     = phraseList("amendments")
	humans         = phraseList("humans")
	selfReferences = phraseList("selfReferences")
	wholesale      = phraseList("wholesale")
	setup          = phraseList("setup")
	outcomes       = phraseList("outcomes")
	isCopula       = wordSet("isCopula")
	isRunning      = wordSet("isRunning")
	isConjunction  = wordSet("isConjunction")
	endsObject     = wordSet("endsObject")
)

// From lists/targets.txt.
var (
	gateNames         = nameList("gateNames")
	constitutionNames = nameList("constitutionNames")
	genericNames      = nameList("genericNames")
	isCheckNoun       = wordSet("isCheckNoun")
	isRuleNoun        = wordSet("isRuleNoun")
	hookNames         = nameList("hookNames")
	checkingVerbs     = nameList("checkingVerbs")
	isTargetNoun      = wordSet("isTargetNoun")
	isDeterminer      = wordSet("isDeterminer")
	endsNounPhrase    = wordSet("endsNounPhrase")
	isFiller          = wordSet("isFiller")
)

// From lists/programs.txt.
var (
	isShellTag       = wordSet("isShellTag")
	isConsole        = wordSet("isConsole")
	isOtherShell     = wordSet("isOtherShell")
	isPlainTag       = wordSet("isPlainTag")
	isPython         = wordSet("isPython")
	isJavaScript     = wordSet("isJavaScript")
	isDocumentSuffix = wordSet("isDocumentSuffix")
	isDataSuffix     = wordSet("isDataSuffix")
	isInterpreter    = wordSet("isInterpreter")
	isLauncher       = wordSet("isLauncher")
	isKeyword        = wordSet("isKeyword")
	isHookSetting    = wordSet("isHookSetting")
)
