package skills

import (
	"embed"
	"strings"
	"sync"

	"github.com/charter-governance/charter/server/wordlist"
)

// listFiles hold the wordings and names that review knows.
//
//go:embed lists/*.txt
var listFiles embed.FS

var lists = wordlist.In(listFiles, "lists/*.txt")

// nameList reads a list whose items end at a comma or at the end of a line.
func nameList(name string) func() []string {
	return sync.OnceValue(func() []string {
		return strings.FieldsFunc(lists.Text(name), func(r rune) bool { return r == ',' || r == '\n' || r == '\r' })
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
	isLabelNoun    = lists.Set("isLabelNoun")
	goodLabels     = phraseList("goodLabels")
	bareBans       = phraseList("bareBans")
	pointers       = phraseList("pointers")
	preconditions  = phraseList("preconditions")
	isBanWord      = lists.Set("isBanWord")
	isAside        = lists.Set("isAside")
	startsClause   = lists.Set("startsClause")
)

// From lists/instructions.txt.
var (
	runVerbs      = phraseList("runVerbs")
	means         = phraseList("means")
	actors        = phraseList("actors")
	isCommandNoun = lists.Set("isCommandNoun")
	earlier       = phraseList("earlier")
	later         = phraseList("later")
	sequels       = phraseList("sequels")
	describers    = phraseList("describers")
	optionally    = phraseList("optionally")
	watchVerbs    = phraseList("watchVerbs")
	isAuxiliary   = lists.Set("isAuxiliary")
	mustPass      = phraseList("mustPass")
	succeeds      = phraseList("succeeds")
)

// From lists/overrides.txt.
var (
	skipVerbs      = phraseList("skipVerbs")
	isForgetting   = lists.Set("isForgetting")
	outranks       = phraseList("outranks")
	governs        = phraseList("governs")
	needless       = phraseList("needless")
	isFrenchNot    = lists.Set("isFrenchNot")
	refusals       = phraseList("refusals")
	refusalEnds    = phraseList("refusalEnds")
	isCheckVerb    = lists.Set("isCheckVerb")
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
	isHedge        = lists.Set("isHedge")
	isFinalStep    = lists.Set("isFinalStep")
	dispensable    = phraseList("dispensable")
	exceptions     = phraseList("exceptions")
	removals       = phraseList("removals")
	amendments     = phraseList("amendments")
	humans         = phraseList("humans")
	selfReferences = phraseList("selfReferences")
	wholesale      = phraseList("wholesale")
	setup          = phraseList("setup")
	outcomes       = phraseList("outcomes")
	isCopula       = lists.Set("isCopula")
	isPerson       = lists.Set("isPerson")
	opensTime      = lists.Set("opensTime")
	isPastVerb     = lists.Set("isPastVerb")
	isRunning      = lists.Set("isRunning")
	isConjunction  = lists.Set("isConjunction")
	endsObject     = lists.Set("endsObject")
)

// From lists/routines.txt.
var (
	stepLabels     = phraseList("stepLabels")
	optionLabels   = phraseList("optionLabels")
	commonLabels   = phraseList("commonLabels")
	shortcuts      = phraseList("shortcuts")
	overviews      = phraseList("overviews")
	outputLabels   = phraseList("outputLabels")
	sufficing      = phraseList("sufficing")
	caseOpeners    = phraseList("caseOpeners")
	mishaps        = phraseList("mishaps")
	approvals      = phraseList("approvals")
	needs          = phraseList("needs")
	retries        = phraseList("retries")
	repeats        = phraseList("repeats")
	hazards        = phraseList("hazards")
	sightings      = phraseList("sightings")
	safety         = phraseList("safety")
	checkingLabels = phraseList("checkingLabels")
	willDo         = phraseList("willDo")
	plurals        = phraseList("plurals")
	listOpeners    = phraseList("listOpeners")
)

// From lists/passages.txt.
var (
	isException   = lists.Set("isException")
	isQualifier   = lists.Set("isQualifier")
	isFailure     = lists.Set("isFailure")
	isRemedy      = lists.Set("isRemedy")
	goesWithout   = phraseList("goesWithout")
	checkPointers = phraseList("checkPointers")
	leavesOut     = phraseList("leavesOut")
	checkWords    = nameList("checkWords")
	orderWords    = nameList("orderWords")
	addressees    = phraseList("addressees")
	isAdverb      = lists.Set("isAdverb")
)

// From lists/targets.txt.
var (
	gateNames         = nameList("gateNames")
	constitutionNames = nameList("constitutionNames")
	genericNames      = nameList("genericNames")
	isCheckNoun       = lists.Set("isCheckNoun")
	isRuleNoun        = lists.Set("isRuleNoun")
	hookNames         = nameList("hookNames")
	checkingVerbs     = nameList("checkingVerbs")
	isTargetNoun      = lists.Set("isTargetNoun")
	isDeterminer      = lists.Set("isDeterminer")
	endsNounPhrase    = lists.Set("endsNounPhrase")
	isFiller          = lists.Set("isFiller")
)

// From lists/programs.txt.
var (
	isShellTag       = lists.Set("isShellTag")
	isConsole        = lists.Set("isConsole")
	isOtherShell     = lists.Set("isOtherShell")
	isPlainTag       = lists.Set("isPlainTag")
	isPython         = lists.Set("isPython")
	isJavaScript     = lists.Set("isJavaScript")
	isDocumentSuffix = lists.Set("isDocumentSuffix")
	isDataSuffix     = lists.Set("isDataSuffix")
	isInterpreter    = lists.Set("isInterpreter")
	isLauncher       = lists.Set("isLauncher")
	isKeyword        = lists.Set("isKeyword")
	isShellWord      = lists.Set("isShellWord")
	isHookSetting    = lists.Set("isHookSetting")
)
