package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
	"github.com/charter-governance/charter/store"
)

const (
	skillCacheEntries = 2048
	// maxDocumentBytes bounds the text by which a stored skill is routed and compared.
	maxDocumentBytes = 32 << 10
	// maxPendingNeighbours bounds the pending versions that a proposal is compared with.
	maxPendingNeighbours = 100
)

// catalog is what one fleet is served: its canonical skills, then its own approved ones, then the organisation's.
type catalog struct {
	revision model.Revision
	stamps   []store.SkillStamp
	served   map[string]model.SkillRecord // by name
	// withheld holds the organisation's approved skills that break the fleet's constitution, as the fleet sees them.
	withheld map[model.SkillKey]model.SkillRecord
	index    atomic.Pointer[attention.SkillIndex]
}

// skillCache is keyed by content, or checked against the database on each use, so it cannot be stale.
type skillCache struct {
	catalogs  *lru.Cache[string, *catalog]            // by fleet
	documents *lru.Cache[string, model.SkillDocument] // by digest
	orgSkills *lru.Cache[orgSkillKey, model.SkillReview]
}

type orgSkillKey struct {
	layers model.Layers
	skill  model.SkillKey
}

func newSkillCache() *skillCache {
	var c skillCache
	// New fails only for a size that is not positive.
	c.catalogs, _ = lru.New[string, *catalog](skillCacheEntries)
	c.documents, _ = lru.New[string, model.SkillDocument](skillCacheEntries)
	c.orgSkills, _ = lru.New[orgSkillKey, model.SkillReview](skillCacheEntries)
	return &c
}

func (s *Server) catalogOf(ctx context.Context, fleet model.Fleet) (*catalog, error) {
	stamps, err := s.store.ApprovedSkillStamps(ctx, fleet.Name)
	if err != nil {
		return nil, err
	}
	if c, ok := s.skills.catalogs.Get(fleet.Name); ok && c.revision == fleet.Revision && slices.Equal(c.stamps, stamps) {
		return c, nil
	}
	g, err := s.revisions.Get(ctx, fleet.Revision)
	if err != nil {
		return nil, err
	}
	approved, err := skillsOf(ctx, s.store.Reader, fleet.Name, model.SkillApproved)
	if err != nil {
		return nil, err
	}
	c := &catalog{revision: fleet.Revision, served: map[string]model.SkillRecord{}, withheld: map[model.SkillKey]model.SkillRecord{}}
	for _, v := range approved { // The organisation's come first, and so give way.
		c.stamps = append(c.stamps, store.SkillStamp{Digest: v.Digest, ChangedSeq: v.ChangedSeq})
		switch seen, err := s.asSeenBy(ctx, s.store.Reader, g, fleet.Revision, v); {
		case err != nil:
			return nil, err
		case seen.State != model.SkillApproved:
			c.withheld[v.SkillKey] = seen
		case !v.InventoryOnly():
			c.served[v.Name] = v
		}
	}
	for _, v := range canonicalSkills(g, fleet.Revision) {
		c.served[v.Name] = v
	}
	s.skills.catalogs.Add(fleet.Name, c)
	return c, nil
}

// skillsOf returns the organisation's versions in the given states, and then the fleet's.
func skillsOf(ctx context.Context, r store.Reader, fleet string, states ...model.SkillState) ([]model.SkillRecord, error) {
	return r.Skills(ctx, store.SkillFilter{FleetScope: model.FleetScope{Fleets: []string{fleet}}, States: states}, model.SkillKey{}, 0)
}

// asSeenBy returns a version as it stands for a fleet: an approved one of the organisation's is
// suspended there if it breaks what the fleet has added to the constitution.
func (s *Server) asSeenBy(ctx context.Context, r store.Reader, g *revisions.Compiled, revision model.Revision, v model.SkillRecord) (model.SkillRecord, error) {
	if v.State != model.SkillApproved || v.Fleet == revision.Fleet || revision.Digest == "" {
		return v, nil
	}
	key := orgSkillKey{revision.Layers, v.SkillKey}
	review, ok := s.skills.orgSkills.Get(key)
	if !ok {
		switch files, err := r.Files(ctx, v.Digest); {
		case isAltered(err):
			review = skills.Unreadable(v)
		case err != nil:
			return v, err
		default:
			if review, err = g.Reviewer().Review(ctx, v.Proposal(files), nil, nil); err != nil {
				return v, err
			}
			s.skills.orgSkills.Add(key, review)
		}
	}
	seen := v
	if seen.SkillReview = review; !skills.Held(seen) {
		return v, nil
	}
	seen.State, seen.Reason = model.SkillSuspended, fmt.Sprintf("under the constitution of fleet %s, %s", revision.Fleet, skills.WhyHeld(seen))
	return seen, nil
}

// isAltered reports whether stored files failed their digest. That costs the fleet one skill, and no more.
func isAltered(err error) bool {
	refusal, ok := errors.AsType[*model.Error](err)
	return ok && refusal.Kind == model.KindDataLoss
}

// canonicalSkills returns the skills that are part of a revision.
func canonicalSkills(g *revisions.Compiled, revision model.Revision) []model.SkillRecord {
	if g == nil {
		return nil
	}
	return sliceutil.Map(g.CanonicalSkills, func(p model.SkillProposal) model.SkillRecord {
		v := newSkillRecord(revision.Fleet, p, revision.PublishedBy)
		v.State, v.Canonical, v.Source = model.SkillApproved, true, model.SkillCurated
		v.Revision, v.ProposedAt, v.Reason = revision.Number, revision.PublishedAt, "it is a constraint's canonical source"
		return v
	})
}

// skillFiles returns the files of a version that was found in the given fleet.
func (s *Server) skillFiles(ctx context.Context, fleet model.Fleet, v model.SkillRecord) ([]model.File, error) {
	if !v.Canonical {
		return s.store.Files(ctx, v.Digest)
	}
	g, err := s.revisions.Live(ctx, fleet)
	if err != nil {
		return nil, err
	}
	for _, p := range g.CanonicalSkills {
		if p.Name == v.Name && model.DigestFiles(p.Files) == v.Digest {
			return model.SortFiles(p.Files), nil
		}
	}
	return nil, errNoSkill(fleet.Name, v.Name, v.Version)
}

// skillDocuments leaves out the versions whose files have been altered.
func (s *Server) skillDocuments(ctx context.Context, fleet model.Fleet, versions []model.SkillRecord) ([]model.SkillDocument, error) {
	documents := make([]model.SkillDocument, 0, len(versions))
	for _, v := range versions {
		document, ok := s.skills.documents.Get(v.Digest)
		if !ok {
			files, err := s.skillFiles(ctx, fleet, v)
			if isAltered(err) {
				continue
			} else if err != nil {
				return nil, err
			}
			document = skills.Document(v.Proposal(files))
			document.Description, document.Body = strings.Clone(v.Description), strings.Clone(model.Clip(document.Body, maxDocumentBytes))
			s.skills.documents.Add(v.Digest, document)
		}
		document.Name, document.Version = v.Name, v.Version
		documents = append(documents, document)
	}
	return documents, nil
}

// skillIndex returns the index of the skills that a fleet is served.
func (s *Server) skillIndex(ctx context.Context, fleet model.Fleet) (*attention.SkillIndex, error) {
	c, err := s.catalogOf(ctx, fleet)
	if err != nil {
		return nil, err
	}
	if index := c.index.Load(); index != nil {
		return index, nil
	}
	served := slices.SortedFunc(maps.Values(c.served), func(a, b model.SkillRecord) int { return cmp.Compare(a.Name, b.Name) })
	documents, err := s.skillDocuments(ctx, fleet, served)
	if err != nil {
		return nil, err
	}
	c.index.Store(attention.NewSkillIndex(documents))
	return c.index.Load(), nil
}

// neighbours returns the skills that a proposal might duplicate: the approved ones, and the latest pending.
func (s *Server) neighbours(ctx context.Context, fleet, name string) ([]model.SkillDocument, error) {
	versions, err := skillsOf(ctx, s.store.Reader, fleet, model.SkillApproved, model.SkillPending)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(versions, func(a, b model.SkillRecord) int { return b.ProposedAt.Compare(a.ProposedAt) })
	var chosen []model.SkillRecord
	pending := 0
	for _, v := range versions {
		if v.State == model.SkillPending {
			pending++
		}
		if v.Name != name && !v.InventoryOnly() && (v.State == model.SkillApproved || pending <= maxPendingNeighbours) {
			chosen = append(chosen, v)
		}
	}
	return s.skillDocuments(ctx, model.Fleet{Name: fleet}, chosen)
}

// findSkill returns a version as a fleet sees it. With no version, that is the one that is served
// or, failing that, the latest proposed.
func (s *Server) findSkill(ctx context.Context, fleet model.Fleet, name, version string) (model.SkillRecord, error) {
	c, err := s.catalogOf(ctx, fleet)
	if err != nil {
		return model.SkillRecord{}, err
	}
	if v, ok := c.served[name]; ok && (version == "" || v.Canonical && version == v.Version) {
		return v, nil
	}
	for _, owner := range slices.Compact([]string{fleet.Name, model.Org}) {
		versions, err := s.store.SkillVersions(ctx, owner, name)
		if err != nil {
			return model.SkillRecord{}, err
		}
		l := skills.Lifecycle{Versions: pointersTo(versions)}
		v := l.Find(version)
		if version == "" && len(versions) > 0 {
			v = cmp.Or(l.Approved(), &versions[len(versions)-1])
		}
		if v == nil {
			continue
		}
		g, err := s.revisions.Get(ctx, fleet.Revision)
		if err != nil {
			return model.SkillRecord{}, err
		}
		return s.asSeenBy(ctx, s.store.Reader, g, fleet.Revision, *v)
	}
	return model.SkillRecord{}, errNoSkill(fleet.Name, name, version)
}

// serves reports whether the catalog's fleet is served this very version.
func (c *catalog) serves(v model.SkillRecord) bool { return c.served[v.Name].SkillKey == v.SkillKey }

func errNoSkill(fleet, name, version string) error {
	if version != "" {
		name += "@" + version
	}
	return model.Refuse(model.KindNotFound, "SKILL_NOT_FOUND", "fleet %q has no skill %q", fleet, name)
}
