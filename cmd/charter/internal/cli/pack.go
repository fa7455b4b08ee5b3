package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/cmd/charter/internal/packs"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

func newPackCommand() *cobra.Command {
	return group("pack", "List, add and update the packs of rules that ship with Charter",
		newPackListCommand(), newPackAddCommand(), newPackUpdateCommand())
}

// listedPack is an item of what `pack list` prints under --json.
type listedPack struct {
	Name  string           `json:"name"`
	Rules []listedPackRule `json:"rules"`
}

type listedPackRule struct {
	ID          string                 `json:"id"`
	Path        string                 `json:"path"`
	Description string                 `json:"description"`
	Effects     []string               `json:"effects"`
	State       constitution.PackState `json:"state,omitempty"`
}

func newPackListCommand() *cobra.Command {
	return local(&cobra.Command{
		Use:   "list [DIR]",
		Short: "List the packs and their rules, and how a governance folder's copies stand",
	}, func(out *printer, args []string) error {
		listed, err := listPacks(optionalArg(args))
		if err != nil {
			return err
		}
		return out.result(map[string]any{"packs": listed}, func() { printPacks(out, listed, len(args) > 0) })
	})
}

func listPacks(dir string) ([]listedPack, error) {
	states := map[string]constitution.PackState{}
	if dir != "" {
		files, err := packs.Survey(dir, constitution.Packs())
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			states[file.Path] = file.State
		}
	}
	rules := constitution.List(nil, constitution.Starter()).Rules
	var listed []listedPack
	for _, pack := range constitution.Packs() {
		item := listedPack{Name: pack.Name}
		for _, r := range rules {
			if !slices.ContainsFunc(pack.Files, func(f model.File) bool { return f.Path == r.Source }) {
				continue
			}
			rule := listedPackRule{ID: r.ID, Path: r.Source, Description: r.Description, State: states[r.Source]}
			for _, effect := range r.Effects() {
				rule.Effects = append(rule.Effects, string(effect))
			}
			item.Rules = append(item.Rules, rule)
		}
		listed = append(listed, item)
	}
	return listed, nil
}

func printPacks(out *printer, listed []listedPack, withStates bool) {
	var table [][]string
	for _, pack := range listed {
		for _, r := range pack.Rules {
			row := []string{pack.Name, r.ID, list(r.Effects), r.Description}
			if withStates {
				row = slices.Insert(row, 2, string(r.State))
			}
			table = append(table, row)
		}
	}
	out.table("PACK\tRULE\t"+ifSet(withStates, "STATE\t")+"EFFECTS\tDESCRIPTION", table)
}

func newPackAddCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "add (NAME... | --all) DIR",
		Short:   "Write the files of packs that a governance folder lacks",
		Long:    "Write the files of packs that a governance folder lacks. No file is ever overwritten.",
		Example: "  charter pack add --all governance\n  charter pack add git secrets governance",
		Args:    takes("DIR..."),
	}
	cmd.Flags().BoolVar(&all, "all", false, "add every pack")
	return local(cmd, func(out *printer, args []string) error {
		names, dir := args[:len(args)-1], args[len(args)-1]
		chosen, err := choosePacks(names, all, dir)
		if err != nil {
			return err
		}
		files, err := packs.Add(dir, chosen)
		if err != nil {
			return err
		}
		return printPackChanges(out, dir, files)
	})
}

func choosePacks(names []string, all bool, dir string) ([]constitution.Pack, error) {
	shipped := constitution.Packs()
	var known []string
	for _, pack := range shipped {
		known = append(known, pack.Name)
	}
	switch {
	case dir == "":
		return nil, errors.New("DIR is empty")
	case slices.Contains(known, dir):
		return nil, fmt.Errorf("DIR is missing: %s is a pack, and the governance folder comes last (for a folder of that name, write ./%[1]s)", dir)
	case all && len(names) > 0:
		return nil, errors.New("give the names of packs or --all, not both")
	case all:
		return shipped, nil
	case len(names) == 0:
		return nil, fmt.Errorf("give --all, or packs before the folder: %s", list(known))
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no pack %q; the packs are %s", name, list(known))
		}
	}
	return slices.DeleteFunc(shipped, func(p constitution.Pack) bool { return !slices.Contains(names, p.Name) }), nil
}

func newPackUpdateCommand() *cobra.Command {
	return local(&cobra.Command{
		Use:   "update DIR",
		Short: "Bring a governance folder's unedited pack files to this version",
		Long: `Bring a governance folder's unedited pack files to this version. An edited file is kept, and a
missing one stays missing; both are named.`,
		Example: "  charter pack update governance",
	}, func(out *printer, args []string) error {
		files, err := packs.Update(args[0], constitution.Packs())
		if err != nil {
			return err
		}
		return printPackChanges(out, args[0], files)
	})
}

var packStateNotes = map[constitution.PackState]string{
	constitution.PackOutdated:       "kept; `charter pack update` replaces it",
	constitution.PackEdited:         "kept",
	constitution.PackEditedOutdated: "kept; to take the new version, move yours away and run `charter pack add`",
	constitution.PackMissing:        "deleted, or new in this version; `charter pack add` writes it",
	constitution.PackRetired:        "kept and still enforced; this version of the pack has no such file",
}

func printPackChanges(out *printer, dir string, files []packs.File) error {
	return out.result(map[string]any{"dir": dir, "files": files}, func() {
		absent := packs.Absent(files)
		counts := map[constitution.PackState]int{}
		var table [][]string
		for _, file := range files {
			if counts[file.State]++; file.State != constitution.PackCurrent && !slices.Contains(absent, file.Pack) {
				table = append(table, []string{string(file.State), file.Path, packStateNotes[file.State]})
			}
		}
		if len(table) > 0 {
			out.table("STATE\tFILE\tNOTE", table)
			out.linef("")
		}
		written, current, missing := counts[packs.Added]+counts[packs.Updated], counts[constitution.PackCurrent], counts[constitution.PackMissing]
		out.linef("Wrote %s to %s: %d already current, %d kept, %d missing.",
			model.Count(written, "file"), dir, current, len(files)-written-current-missing, missing)
		if len(absent) > 0 {
			out.linef("Packs that the folder lacks: %s. `charter pack add` writes them.", list(absent))
		}
		if written > 0 {
			out.notef("Nothing is enforced differently until you run: charter apply %s", shellQuote(dir))
		}
	})
}
