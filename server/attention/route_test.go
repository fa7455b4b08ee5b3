package attention

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/server/model"
)

func constitutionOf(rules ...model.Rule) *model.Constitution {
	slices.SortFunc(rules, func(a, b model.Rule) int { return strings.Compare(a.ID, b.ID) })
	return &model.Constitution{Text: "# Constitution\n\nNever lie in a report.", Rules: rules}
}

func ids(s Selection) []string {
	found := []string{}
	for _, routed := range s.Rules {
		found = append(found, routed.Rule.ID)
	}
	return found
}

// dozenRules share the words that rules on different subjects really do: login, user, test, request.
func dozenRules() []model.Rule {
	return []model.Rule{
		{ID: "honesty", Always: true, Body: "Say what you did not verify."},
		{ID: "security", Description: "Security basics", Body: "Validate all input. Hash passwords. Never log a secret or a token."},
		{ID: "api-design", Description: "REST API design", Body: "Name resources with nouns, version them, and paginate lists. Return fitting status codes."},
		{ID: "fastapi", Description: "FastAPI patterns", Body: "Use Pydantic models for each request. Share a session through Depends. Keep each endpoint thin."},
		{ID: "ios", Description: "iOS and SwiftUI design", Body: "Keep the user's login token in the Keychain. Send each request to the API with URLSession."},
		{ID: "games", Description: "Game loop design", Body: "Use a fixed timestep. Save the user's score at each level, and list the best scores."},
		{ID: "meditation", Description: "Meditation content", Body: "Address the user calmly. Add a pause after each instruction, in this order: breathe, hold, release."},
		{ID: "test-isolation", Body: "# Independent tests\n\nTests share no mutable state. Reset fixtures so that order does not matter."},
		{ID: "migrations", Description: "Database migrations", Body: "Every schema change is reversible. Never edit an applied migration."},
		{ID: "commits", Description: "Commit messages", Body: "Write the subject in the imperative. Hello world examples stay out of history."},
		{ID: "deploiement", Description: "Règles de déploiement", Body: "Une version déployée doit être vérifiée en préproduction avant sa mise en ligne."},
		{ID: "accessibility", Description: "Accessibility", Body: "Every control works with the keyboard and has a label. Use parseAriaRole for custom ones."},
	}
}

func TestRoutesByText(t *testing.T) {
	t.Parallel()
	fleets := map[string]*Index{
		"dozen":    NewIndex(constitutionOf(dozenRules()...)),
		"thousand": NewIndex(constitutionOf(append(dozenRules(), generatedRules(1000, 40)...)...)),
	}
	web := []string{"fastapi", "api-design", "security"}
	for task, want := range map[string][]string{
		"Add a FastAPI endpoint for user login":                          web,
		"Design a FastAPI service that lists each user's orders":         web,
		"Ajouter un endpoint FastAPI pour la connexion des utilisateurs": web,
		"hello":                               nil,
		"":                                    nil,
		"Thanks, that looks good. Go ahead!":  nil,
		"Bonjour, merci":                      nil,
		"add a new one for the user":          nil,
		"passes alone, fails with the others": {"test-isolation"},
		"déployer les versions":               {"deploiement"},
		"verifier la preproduction":           {"deploiement"},
		"PRE\u0301PRODUCTION":                 {"deploiement"},
		"call revertSchemaMigration":          {"migrations"},
		"an aria role":                        {"accessibility"},
		"blind people cannot use it":          {"accessibility"},
		"what's the weather like today":       nil,
		"fix the SwiftUI view":                {"ios"},
	} {
		for name, ix := range fleets {
			got := ix.Route(Request{Task: task})
			found := ids(got)
			if name == "thousand" && len(want) > 0 { // Among so many, weak matches may follow.
				found = found[:min(len(found), 1+len(want))]
			}
			assert.ElementsMatch(t, append([]string{"honesty"}, want...), found, "%s: %q", name, task)
			require.Equal(t, "honesty", got.Rules[0].Rule.ID)
			for _, routed := range got.Rules {
				require.NotEmpty(t, routed.Reason)
			}
		}
	}
}

func TestCommonWordsAloneMatchOnlyWhatARuleIsAbout(t *testing.T) {
	t.Parallel()
	ix := NewIndex(constitutionOf(
		model.Rule{ID: "r1", Description: "Keep functions short"},
		model.Rule{ID: "r2", Description: "Good Docker images", Body: "Call one function at start."},
	))
	require.Equal(t, []string{"r1"}, ids(ix.Route(Request{Task: "function too long"})))
	require.Equal(t, []string{"r2"}, ids(ix.Route(Request{Task: "the container"})))
	require.Empty(t, ids(ix.Route(Request{Task: "what it contains"})))
	require.Equal(t, []string{"r2"}, ids(ix.Route(Request{Task: "at the start, call one"})))
	require.Empty(t, ids(ix.Route(Request{Task: "looks good"})))
}

func TestChatFindsNoRuleThatUsesItsWordsAsAnExample(t *testing.T) {
	t.Parallel()
	ix := NewIndex(constitutionOf(model.Rule{ID: "tools", Body: "# Tools\n\nA weather tool returns the weather."}))
	require.Empty(t, ids(ix.Route(Request{Task: "what's the weather like today"})))
	require.Len(t, ids(ix.Route(Request{Task: "add a weather tool"})), 1)
}

func TestShortRuleIsFoundInLongTask(t *testing.T) {
	t.Parallel()
	task := generatedRules(1, 200)[0].Body + " Then write the migration."
	require.Contains(t, ids(NewIndex(constitutionOf(dozenRules()...)).Route(Request{Task: task})), "migrations")
}

func TestTaskTypes(t *testing.T) {
	t.Parallel()
	ix := NewIndex(constitutionOf(model.Rule{ID: "cite", TaskTypes: []string{"blog"}, Body: "Cite primary sources."}))
	require.Equal(t, []string{"cite"}, ids(ix.Route(Request{Task: "draft it", TaskType: "Blog"})))
	require.Empty(t, ids(ix.Route(Request{Task: "cite sources", TaskType: "code"})))
	require.Equal(t, []string{"cite"}, ids(ix.Route(Request{Task: "cite sources"})))
	require.Empty(t, ids(ix.Route(Request{Task: "draft it"})))
}

func crowded(always, routed int) *model.Constitution {
	var rules []model.Rule
	for i := range always {
		rules = append(rules, model.Rule{ID: fmt.Sprintf("always-%02d", i), Always: true, Body: fmt.Sprintf("Norm number %d holds.", i)})
	}
	for i := range routed {
		rules = append(rules, model.Rule{ID: fmt.Sprintf("kafka-%02d", i), Description: "Kafka topics", Body: strings.Repeat("Partition évenly. ", 30)})
	}
	return constitutionOf(rules...)
}

func TestRuleBudget(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		always, maxRules, routed int
		crowded                  bool
	}{{2, 0, 27, false}, {19, 0, 10, false}, {20, 0, 10, true}, {40, 0, 10, true}, {2, 5, 5, true}, {0, 5, 5, false}} {
		got := NewIndex(crowded(c.always, 40)).Route(Request{Task: "kafka", MaxRules: c.maxRules})
		require.Len(t, got.Rules, c.always+c.routed, c)
		require.Len(t, got.Cut, 40-c.routed, c)
		require.Equal(t, c.crowded, strings.Contains(got.Notices[0], "crowd"), c)
		if c.maxRules == 0 {
			require.Equal(t, c.crowded, len(Lint(crowded(c.always, 40))) > 0, c)
		}
	}
}

func TestCharacterBudget(t *testing.T) {
	t.Parallel()
	c := crowded(2, 20)
	ix := NewIndex(c)
	fixed := utf8.RuneCountInString(ix.Route(Request{}).Context)
	allInBrief := fixed + len(summariesHeading) + 20*len("- kafka-00: Kafka topics\n") + 1
	for budget := 1; budget < 13_000; budget += 7 {
		got := ix.Route(Request{Task: "kafka", MaxChars: budget})
		require.Contains(t, got.Context, c.Text)
		require.Equal(t, 22, len(got.Rules)+len(got.Cut))
		if budget < fixed {
			require.Len(t, got.Rules, 2+reservedPlaces)
			require.Contains(t, got.Notices[0], "crowd")
		} else {
			require.LessOrEqual(t, utf8.RuneCountInString(got.Context), budget)
			require.Equal(t, budget >= allInBrief, len(got.Cut) == 0, budget)
		}
		for _, routed := range got.Rules {
			require.False(t, routed.Rule.Always && routed.Summarized)
			require.Equal(t, routed.Summarized, strings.Contains(got.Context, "- "+routed.Rule.ID+":"))
			require.Equal(t, !routed.Summarized, strings.Contains(got.Context, "## "+routed.Rule.ID))
		}
		rendered, shown := Render([]*model.Rule{&c.Rules[2], &c.Rules[3]}, budget)
		require.LessOrEqual(t, utf8.RuneCountInString(rendered), budget)
		require.Equal(t, strings.Count(rendered, "kafka-0"), len(shown))
		require.True(t, budget < 200 || strings.Contains(rendered, "kafka-01"))
	}
}

func TestBudgetCountsCharactersNotBytes(t *testing.T) {
	t.Parallel()
	c := constitutionOf(model.Rule{ID: "é", Description: "Kafka", Body: strings.Repeat("日本語 é ", 100)})
	c.Text = "Sécurité d’abord."
	ix := NewIndex(c)
	size := utf8.RuneCountInString(ix.Route(Request{Task: "kafka"}).Context)
	require.False(t, ix.Route(Request{Task: "kafka", MaxChars: size}).Rules[0].Summarized)
	require.True(t, ix.Route(Request{Task: "kafka", MaxChars: size - 1}).Rules[0].Summarized)
}

func TestAskingAgainBringsNothingNew(t *testing.T) {
	t.Parallel()
	ix := NewIndex(crowded(2, 40))
	delivered := map[string]bool{ConstitutionID: true}
	for _, id := range ids(ix.Route(Request{Task: "kafka"})) {
		delivered[id] = true
	}
	again := ix.Route(Request{Task: "kafka", Delivered: delivered})
	require.Empty(t, again.Rules)
	require.Empty(t, again.Context)
}

func TestARuleThatCameAsALineComesWholeForItsOwnTask(t *testing.T) {
	t.Parallel()
	ix := NewIndex(constitutionOf(
		model.Rule{ID: "kafka", Description: "Kafka topics", Body: strings.Repeat("Partition evenly. ", 30)},
		model.Rule{ID: "redis", Description: "Redis keys, also for Kafka", Body: strings.Repeat("Expire them all. ", 30)},
	))
	r := Request{Task: "kafka", MaxChars: 800}
	first := ix.Route(r)
	require.Equal(t, []string{"kafka", "redis"}, ids(first))
	require.True(t, first.Rules[1].Summarized)
	r.Delivered, r.Listed = map[string]bool{ConstitutionID: true, "kafka": true, "redis": true}, map[string]bool{"redis": true}
	require.Empty(t, ix.Route(r).Context, "the same task again")
	r.Task = "redis"
	require.Contains(t, ix.Route(r).Context, "Expire them all.")
}

func TestSpareRoomGoesToAnyRuleWithAWordOfTheTask(t *testing.T) {
	t.Parallel()
	ix := NewIndex(constitutionOf(append(generatedRules(80, 40),
		model.Rule{ID: "django-fixtures", Description: "Fixtures in Django"},
		model.Rule{ID: "common-word", Description: "Size", Body: "Keep each function short."},
	)...))
	require.ElementsMatch(t, []string{"django-fixtures", "common-word"}, ids(ix.Route(Request{Task: "a function for Django fixtures"})))
	require.Empty(t, ids(ix.Route(Request{Task: "a short recipe for banana bread"})))
}

func TestRuleBringsItsConstraints(t *testing.T) {
	t.Parallel()
	c := constitutionOf(model.Rule{ID: "publishing", Body: "Publish once checked.", Refs: []string{"citations", "verifier"}})
	c.Constraints = []model.Constraint{
		{ID: "citations", SourceName: "verifier", Source: "skills/verifier/SKILL.md", Text: "Prefer primary sources."},
		{ID: "other", Text: "Unrelated."},
	}
	got := NewIndex(c).Route(Request{Task: "publish the post"})
	require.Equal(t, []*model.Constraint{&c.Constraints[0]}, got.Constraints)
	require.Equal(t, 1, strings.Count(got.Context, "Prefer primary sources."))
}

func TestSkills(t *testing.T) {
	t.Parallel()
	blog := model.SkillDocument{Name: "blog-writer", Description: "Writes and publishes a blog post", Body: "Draft, check the citations, then fix any broken link."}
	pdf := model.SkillDocument{Name: "pdf", Description: "Extracts tables from PDF files", Body: "Read each page."}
	ix := NewIndex(constitutionOf())
	for _, skills := range []*SkillIndex{NewSkillIndex([]model.SkillDocument{blog}), NewSkillIndex([]model.SkillDocument{pdf, blog})} {
		got := ix.Route(Request{Task: "Write a blog post about consensus", Skills: skills})
		require.Len(t, got.Skills, 1)
		require.Contains(t, got.Context, "- blog-writer: Writes")
		for _, task := range []string{"hello", "fix the broken login page"} {
			require.Empty(t, ix.Route(Request{Task: task, Skills: skills}).Skills, task)
		}
	}
	require.Empty(t, ix.Route(Request{Task: "blog", Skills: NewSkillIndex(nil)}).Skills)
}

func TestSameInputSameAnswer(t *testing.T) {
	t.Parallel()
	c := constitutionOf(generatedRules(200, 100)...)
	request := Request{Task: c.Rules[7].Body + c.Rules[9].Body}
	want := NewIndex(c).Route(request)
	require.NotEmpty(t, want.Rules)
	for range 5 {
		require.Equal(t, want, NewIndex(c).Route(request))
	}
}

func TestDetectsLanguage(t *testing.T) {
	t.Parallel()
	require.Equal(t, inEnglish, detectLanguage("AI comment style, plus non-blocking calls"))
	require.Equal(t, inFrench, detectLanguage("on a un bug dans le service"))
}

func TestSummaries(t *testing.T) {
	t.Parallel()
	require.Equal(t, "Two lines", summarize("Two\r\nlines", "Name", "Body"))
	require.Equal(t, "Title. First line.", summarize("", "", "# Title\n\n## Part\n- First line.\nSecond."))
	require.Equal(t, strings.Repeat("語", 53)+"…", summarize(strings.Repeat("語", 200), "", ""))
}

func TestLint(t *testing.T) {
	t.Parallel()
	require.Empty(t, Lint(constitutionOf(dozenRules()...)))
	for want, rule := range map[string]model.Rule{
		"the longest, a": {ID: "a", Always: true, Body: strings.Repeat("word ", 2000)},
		"no text":        {ID: "a"},
		"no effect":      {ID: "a", Always: true, TaskTypes: []string{"blog"}},
	} {
		problems := Lint(constitutionOf(rule))
		require.Len(t, problems, 1)
		require.Contains(t, problems[0].Message, want)
	}
}

// A cue that holds a stop word could never be raised.
func TestEveryCueRaisesItsTopic(t *testing.T) {
	t.Parallel()
	for line := range strings.Lines(topicsText) {
		if cues, _, found := strings.Cut(line, ":"); found && line[0] != '#' {
			for words := range strings.FieldsSeq(cues) {
				if len(readTask(words).topics) == 0 {
					t.Errorf("%q raises no topic", words)
				}
			}
		}
	}
}

func FuzzRoute(f *testing.F) {
	f.Add("fix [a](C:\\x\\api/a.py:3) **c++** A/B é語", "/repo/api/", "api/**/*.{py,go}", 300)
	f.Fuzz(func(t *testing.T, text, path, glob string, budget int) {
		c := constitutionOf(model.Rule{ID: "a", Body: text}, model.Rule{ID: "b", Description: text, Paths: []string{glob}})
		got := NewIndex(c).Route(Request{Task: text, Paths: []string{path}, WorkspaceRoot: "/repo", MaxChars: budget})
		require.True(t, budget < len(c.Text)+2 || utf8.RuneCountInString(got.Context) <= budget)
		for _, routed := range got.Rules {
			require.NotEmpty(t, routed.Reason)
		}
	})
}
