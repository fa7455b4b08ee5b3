package shell

import (
	"encoding/json"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxWorkspacePatterns bounds the folders in which one package is looked for.
	maxWorkspacePatterns = 12
	// rootPackage stands for the package at a workspace's root.
	rootPackage = "//"
)

// chosenPackages returns the names or folders that -w, --workspace, -F and --filter give among a package manager's own words.
func chosenPackages(program string, own []word) (chosen []string) {
	options := "-F --filter"
	if program == "npm" {
		options = "-w --workspace"
	}
	for i, w := range own {
		if program == "pnpm" && listed("-w --workspace-root", w.text) {
			chosen = append(chosen, rootPackage)
		}
		name, value, joined := strings.Cut(w.text, "=")
		if !joined && i+1 < len(own) {
			w, value = own[i+1], own[i+1].text
		}
		if listed(options, name) && w.open == nil && value != "" {
			chosen = append(chosen, value)
		}
	}
	return chosen
}

// workspacePackage returns the package.json that a name or a folder picks. No fact lists a folder, so a package is found
// by its name only in a folder that the workspace spells out, or that is named after it.
func (c *call) workspacePackage(chosen string) (found scriptFile) {
	// In pnpm, dots add the packages that it depends on, or that depend on it.
	chosen = strings.TrimSuffix(strings.TrimPrefix(chosen, "..."), "...")
	if chosen == "" || hasGlob(chosen) || strings.ContainsAny(chosen, "!^") {
		return found
	}
	if strings.HasPrefix(chosen, ".") || strings.Contains(chosen, "/") && chosen[0] != '@' && chosen != rootPackage {
		found, _ = c.readFile(c.space.join(c.dir, path.Join(chosen, "package.json")))
		return found
	}
	for _, dir := range c.foldersAbove() {
		patterns := c.workspacePatterns(dir)
		if chosen == rootPackage && len(patterns) > 0 {
			found, _ = c.readFile(path.Join(dir, "package.json"))
			break
		}
		for _, pattern := range patterns[:min(len(patterns), maxWorkspacePatterns)] {
			folder := strings.NewReplacer("**", path.Base(chosen), "*", path.Base(chosen)).Replace(pattern)
			file, _ := c.readFile(c.space.join(dir, path.Join(folder, "package.json")))
			var manifest struct{ Name string }
			if c.spend(8*len(file.text)) && json.Unmarshal([]byte(file.text), &manifest) == nil &&
				(manifest.Name == chosen || found.text == "" && (path.Base(manifest.Name) == chosen || path.Clean(folder) == chosen)) {
				found = file
			}
		}
		if len(patterns) > 0 {
			break
		}
	}
	return found
}

// workspacePatterns returns the globs over the packages of the workspace whose root is a folder.
func (c *call) workspacePatterns(dir string) []string {
	var listing struct{ Packages []string }
	if c.Invocations[c.index].Program == "pnpm" {
		if file, _ := c.readFile(path.Join(dir, "pnpm-workspace.yaml")); c.spend(256 * len(file.text)) {
			_ = yaml.Unmarshal([]byte(file.text), &listing) // A broken file lists none.
		}
	}
	var manifest struct{ Workspaces json.RawMessage }
	file, _ := c.readFile(path.Join(dir, "package.json"))
	if len(listing.Packages) == 0 && c.spend(8*len(file.text)) && json.Unmarshal([]byte(file.text), &manifest) == nil &&
		json.Unmarshal(manifest.Workspaces, &listing.Packages) != nil {
		_ = json.Unmarshal(manifest.Workspaces, &listing) // Yarn also takes {"packages": [...]}.
	}
	return listing.Packages
}
