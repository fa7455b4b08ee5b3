package evidence

import (
	"path"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/evidence/runners"
	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/model"
)

// anywhere is the write that may have touched any file of the workspace.
const anywhere = "."

func isGlob(p string) bool { return strings.ContainsAny(p, "*?[{") }

// within reports whether p is dir or lies below it.
func within(p, dir string) bool {
	return dir == "" || dir == anywhere || glob.Within(p, dir)
}

func outsideWorkspace(p string) bool {
	return strings.HasPrefix(p, "/") || strings.HasPrefix(p, "~/") || strings.HasPrefix(p, "../") || p == "~" || p == ".."
}

var isToolFolder = wordLists.Set("tool_folder")

// isBookkeeping reports whether p belongs to git or to a cache, neither of which a check reads.
func isBookkeeping(p string) bool {
	for part := range strings.SplitSeq(p, "/") {
		if part != "" && (part[0] == '.' || part[0] == '_') && isToolFolder(part) {
			return true
		}
	}
	return false
}

func matchesAny(globs []string, p string) bool {
	return slices.ContainsFunc(globs, func(pattern string) bool { return glob.Match(pattern, p) })
}

var (
	isProseSuffix = wordLists.Set("prose_suffix")
	isMediaSuffix = wordLists.Set("media_suffix")
	isProseName   = wordLists.Set("prose_name")

	isConfigSuffix = wordLists.Set("config_suffix")
	isDataSuffix   = wordLists.Set("data_suffix")
	isConfigName   = wordLists.Set("config_name")
	manifestName   = model.LazyRegexp(`^(?:go\.(?:mod|sum|work)|(?:package|package-lock|npm-shrinkwrap|composer|deno|global|vcpkg|CMakePresets|[jt]sconfig.*)\.jsonc?|` +
		`(?:pnpm-lock|pnpm-workspace|pubspec|package|stack|environment)\.ya?ml|(?:Cargo|pyproject|bunfig|rust-toolchain|.*\.versions)\.toml|` +
		`(?:setup|tox|pytest)\.(?:cfg|ini)|(?:.*requirements.*|constraints.*|CMakeLists|conanfile)\.txt|gradle\.properties|` +
		`\.(?:babelrc|swcrc|mocharc|bazelrc|rspec).*)$`)
)

// isFixture reports whether p lies where tests keep their data, so that they may read it whatever its suffix.
func isFixture(p string) bool {
	return model.ContainsAny("/"+p, "/testdata/", "/test_data/", "/fixtures/", "/__fixtures__/", "/__snapshots__/", "/snapshots/", "/golden/", "/src/test/")
}

// isDocs reports whether p is prose or media, made for people alone.
func isDocs(p string) bool {
	name, suffix := path.Base(p), strings.ToLower(path.Ext(p))
	switch {
	case isFixture(p) || suffix == ".txt" && manifestName().MatchString(name):
		return false
	case isAmongTests(p) && !strings.HasPrefix(name, "README"):
		return false
	case isProseSuffix(suffix) || isMediaSuffix(suffix) || p == "docs" || p == "doc":
		return true
	case model.ContainsAny("/"+p, "/docs/", "/doc/"):
		return suffix == ".txt"
	default:
		// In lower case and with no suffix, news and todo are as likely to be folders of code.
		return isProseName(name) || suffix == ".txt" && isProseName(strings.ToUpper(strings.TrimSuffix(name, suffix)))
	}
}

var isMarkupSuffix = wordLists.Set("markup_suffix")

// isManual reports whether the written gate exempts p from a test run. It exempts less than isDocs
// does: markup anywhere, and media only in the folder of the docs.
func isManual(p string) bool {
	return isDocs(p) && (isMarkupSuffix(strings.ToLower(path.Ext(p))) || path.Ext(p) == "" || model.ContainsAny("/"+p, "/docs/", "/doc/"))
}

// isAmongTests reports whether p lies in a folder of tests, other than the manual's pages about them.
func isAmongTests(p string) bool {
	return model.ContainsAny("/"+p, "/test/", "/tests/", "/__tests__/") && !model.ContainsAny("/"+p, "/docs/", "/doc/")
}

// hasFileSuffix reports whether p ends as no folder does. Some do end in .js or .go.
func hasFileSuffix(p string) bool {
	suffix := strings.ToLower(path.Ext(p))
	return suffix != ".org" && (isProseSuffix(suffix) || isMediaSuffix(suffix)) || isDataSuffix(suffix)
}

// isPlainConfig reports whether p holds settings or data that neither build the project nor belong to its tests.
func isPlainConfig(p string) bool {
	name := path.Base(p)
	if isFixture(p) || manifestName().MatchString(name) || languageOf(p) != "" || isAmongTests(p) || strings.HasPrefix(p, "spec/") {
		return false
	}
	isDotfile := len(name) > 1 && name[0] == '.' && !isGlob(name) && (path.Ext(name) == name || strings.HasPrefix(name, ".env."))
	return isDotfile || isConfigName(name) || isConfigSuffix(strings.ToLower(path.Ext(name)))
}

var isShellSuffix = wordLists.Set("shell_suffix")

func isShellScript(p string) bool { return isShellSuffix(path.Ext(p)) }

// isDemoScript reports whether p is a shell script that belongs to the manual, where no test reaches it.
func isDemoScript(p string) bool { return isShellScript(p) && model.HasAnyPrefix(p, "docs/", "doc/") }

// owesTests reports whether a change to p owes a test run. Source code and build manifests do, and
// so does a path of no known kind, such as a folder.
func owesTests(p string) bool { return !isDocs(p) && !isPlainConfig(p) && !isDemoScript(p) }

// languageOf names the language of a source file, as runners do; it is empty for other files.
func languageOf(p string) string { return runners.LanguageOf(p) }

func isLog(p string) bool { return strings.HasSuffix(p, ".log") || strings.HasSuffix(p, ".out") }
