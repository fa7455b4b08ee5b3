package attention

import (
	"embed"

	"github.com/charter-governance/charter/server/wordlist"
)

//go:embed words.txt
var wordsFile embed.FS

// words.txt says what each list is for.
var (
	lists = wordlist.In(wordsFile, "words.txt")

	isEnglishStopWord  = lists.Set("isEnglishStopWord")
	isFrenchStopWord   = lists.Set("isFrenchStopWord")
	isAlsoEnglish      = lists.Set("isAlsoEnglish")
	isCommonWord       = lists.Set("isCommonWord")
	isCommonFrenchWord = lists.Set("isCommonFrenchWord")
	isSmallTalk        = lists.Set("isSmallTalk")
	isEverydayProgram  = lists.Set("isEverydayProgram")
	isProjectSuffix    = lists.Set("isProjectSuffix")
	isBareFile         = lists.Set("isBareFile")
	isSourceFolder     = lists.Set("isSourceFolder")
	isScriptProduct    = lists.Set("isScriptProduct")
	isExtension        = lists.Set("isExtension")
)
