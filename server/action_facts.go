package server

import (
	"slices"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/glob"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

func factsFromProto(facts *charterv1.LocalFacts) *model.LocalFacts {
	if facts == nil {
		return nil
	}
	return &model.LocalFacts{
		UnseenInput: facts.GetUnseenInput(),
		Home:        glob.UnusualHome(facts.GetHome(), ""), // Any other changes no verdict, so it is not stored.
		Files: sliceutil.Map(facts.GetFiles(), func(f *charterv1.FileFact) model.FileFact {
			file := model.FileFact{Path: f.GetPath(), Text: f.GetText(), Missing: f.GetMissing()}
			if file.Text != "" {
				file.Digest = model.Digest([]byte(file.Text))
			}
			return file
		}),
		Paths: sliceutil.Map(facts.GetPaths(), func(p *charterv1.PathFact) model.PathFact {
			return model.PathFact{Path: p.GetPath(), Missing: p.GetMissing()}
		}),
		Branches: sliceutil.Map(facts.GetBranches(), func(b *charterv1.BranchFact) model.BranchFact {
			return model.BranchFact{Dir: b.GetDir(), Name: b.GetName(), PushRemote: b.GetPushRemote(), PushBranch: b.GetPushBranch()}
		}),
		Remotes: sliceutil.Map(facts.GetRemotes(), func(r *charterv1.RemotesFact) model.RemotesFact {
			return model.RemotesFact{Dir: r.GetDir(), Remotes: sliceutil.Map(r.GetRemotes(), func(remote *charterv1.Remote) model.Remote {
				return model.Remote{Name: remote.GetName(), Host: remote.GetHost()}
			})}
		}),
		Changes: sliceutil.Map(facts.GetChanges(), func(c *charterv1.ChangesFact) model.ChangesFact {
			return model.ChangesFact{
				Dir: c.GetDir(), Paths: c.GetPaths(), Tracked: c.GetTracked(), Untracked: c.GetUntracked(), Ignored: c.GetIgnored(),
				Revision: c.GetRevision(), None: c.GetNone(),
			}
		}),
		Searches: sliceutil.Map(facts.GetSearches(), searchFromProto),
	}
}

func searchFromProto(s *charterv1.SearchFact) model.SearchFact {
	return model.SearchFact{
		Dir: s.GetDir(), SkipsHidden: s.GetSkipsHidden(), SkipsIgnored: s.GetSkipsIgnored(), Found: s.GetFound(),
		Filters: sliceutil.Map(s.GetFilters(), func(f *charterv1.LineFilter) model.LineFilter {
			return model.LineFilter{Pattern: f.GetPattern(), Inverted: f.GetInverted(), Prefix: f.GetPrefix()}
		}),
	}
}

func searchToProto(s model.SearchFact) *charterv1.SearchFact {
	return &charterv1.SearchFact{
		Dir: s.Dir, Names: s.Names, SkipsHidden: s.SkipsHidden, SkipsIgnored: s.SkipsIgnored,
		Filters: sliceutil.Map(s.Filters, func(f model.LineFilter) *charterv1.LineFilter {
			return &charterv1.LineFilter{Pattern: f.Pattern, Inverted: f.Inverted, Prefix: f.Prefix}
		}),
	}
}

// wantedToProto joins the questions of the analyser and of the rules, or returns nil if there are none.
func wantedToProto(known, analyser *model.LocalFacts, violations []model.Violation) *charterv1.LocalFacts {
	if known == nil {
		return nil
	}
	var paths []string
	if analyser != nil {
		paths = sliceutil.Map(analyser.Paths, func(p model.PathFact) string { return p.Path })
	}
	for _, violation := range violations {
		paths = append(paths, violation.UnlessMissing...)
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	paths = paths[:min(len(paths), model.MaxPathFacts-len(known.Paths))]
	if analyser == nil && len(paths) == 0 {
		return nil
	}
	wanted := &charterv1.LocalFacts{Paths: sliceutil.Map(paths, func(path string) *charterv1.PathFact { return &charterv1.PathFact{Path: path} })}
	if analyser != nil {
		wanted.Files = sliceutil.Map(analyser.Files, func(f model.FileFact) *charterv1.FileFact { return &charterv1.FileFact{Path: f.Path} })
		wanted.Branches = sliceutil.Map(analyser.Branches, func(b model.BranchFact) *charterv1.BranchFact { return &charterv1.BranchFact{Dir: b.Dir} })
		wanted.Remotes = sliceutil.Map(analyser.Remotes, func(r model.RemotesFact) *charterv1.RemotesFact { return &charterv1.RemotesFact{Dir: r.Dir} })
		wanted.Changes = sliceutil.Map(analyser.Changes, func(c model.ChangesFact) *charterv1.ChangesFact {
			return &charterv1.ChangesFact{Dir: c.Dir, Paths: c.Paths, Tracked: c.Tracked, Untracked: c.Untracked, Ignored: c.Ignored, Revision: c.Revision}
		})
		wanted.Searches = sliceutil.Map(analyser.Searches, searchToProto)
	}
	return wanted
}
