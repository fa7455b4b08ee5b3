package install

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/server/shell"
)

// These bound the work on an event outside every project.
const (
	maxNames     = 5000
	maxNameBytes = 4096
	maxFolders   = 16
	maxWildcards = 2
)

// reachedBy returns the project in which an event happens: the one that holds the agent's folder,
// the folder where it started, or a file that the call names.
func (ps *projects) reachedBy(g hook.Glimpse) match {
	if len(ps.all) == 0 {
		return match{}
	}
	folders, tried := []string{g.Cwd}, map[string]bool{}
	names := slices.Concat([]string{g.Start, g.Cwd}, g.Paths, wordsOf(g.Command))
	for i, name := range names {
		if name == "" || len(name) > maxNameBytes || len(tried) > maxNames {
			continue
		}
		entered := i > 0 && slices.Contains([]string{"cd", "pushd", "-C"}, names[i-1])
		for _, folder := range folders {
			if tried[folder+"\x00"+name] && !entered {
				continue
			}
			tried[folder+"\x00"+name] = true
			for _, path := range existing(hook.RealPath(folder, name)) {
				if m := ps.holding(path); m.project != nil {
					return m
				}
				if entered && len(folders) < maxFolders && !slices.Contains(folders, path) {
					folders = append(folders, path)
				}
			}
		}
	}
	return match{}
}

// existing returns the files that a path or pattern names, or else the nearest folder above it that exists.
func existing(path string) []string {
	if wildcards := strings.Count(path, "*"); wildcards > 0 && wildcards <= maxWildcards {
		if paths, _ := filepath.Glob(path); len(paths) > 0 {
			paths = paths[:min(len(paths), maxNames)]
			for i := range paths {
				paths[i] = hook.RealPath("", paths[i])
			}
			return paths
		}
	}
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); err == nil {
			break
		}
	}
	return []string{path}
}

// wordsOf returns a command's words, each followed by its parts: a word may be a script for sh -c, or --flag=PATH.
func wordsOf(command string) (words []string) {
	add := func(word string) {
		parts := strings.FieldsFunc(word, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`=;&|<>(),:", r) })
		if words = append(words, word); len(parts) != 1 || parts[0] != word {
			words = append(words, parts...)
		}
	}
	script, _, err := shell.Parse(context.Background(), command, shell.MaxWork)
	if err != nil {
		add(command)
		return words
	}
	config := &expand.Config{Env: expand.FuncEnviron(os.Getenv)}
	syntax.Walk(script, func(node syntax.Node) bool {
		if word, ok := node.(*syntax.Word); ok {
			// A word that cannot be expanded holds a command, whose words come next.
			if fields, err := expand.Fields(config, word); err == nil {
				for _, field := range fields {
					add(field)
				}
			}
		}
		return len(words) < maxNames
	})
	return words
}
