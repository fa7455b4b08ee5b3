// Package catalog holds the use cases of skills: proposing and deciding versions, reading them,
// serving them to sessions, and reviewing them again when a constitution is published. The review
// and the state machine are pure, and live in server/skills.
package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
	"github.com/charter-governance/charter/store"
)

const (
	cacheEntries = 2048
	// maxBodyBytes is how much of a skill's text it is routed and compared by.
	maxBodyBytes = 32 << 10
)

// Catalog knows which skills each fleet is served. What it caches is keyed by content, or checked
// against the database on each use, so it cannot be stale. It checks no caller's rights, but for hiding proposals from members.
type Catalog struct {
	store      *store.Store
	revisions  *revisions.Cache
	snapshots  *lru.Cache[string, *snapshot]           // by fleet
	libraries  *lru.Cache[string, *library]            // by the fleet that owns the skills
	documents  *lru.Cache[string, model.SkillDocument] // by digest
	orgReviews *lru.Cache[orgReviewKey, model.SkillReview]
	summaries  *lru.Cache[summaryKey, skills.Summary]
}

// orgReviewKey names the review of one of the organisation's skills under a fleet's constitution.
type orgReviewKey struct {
	layers model.Layers
	skill  model.SkillKey
}

// New returns a catalog with empty caches.
func New(s *store.Store, cache *revisions.Cache) *Catalog {
	c := &Catalog{store: s, revisions: cache}
	// lru.New fails only for a size that is not positive.
	c.snapshots, _ = lru.New[string, *snapshot](cacheEntries)
	c.libraries, _ = lru.New[string, *library](cacheEntries)
	c.documents, _ = lru.New[string, model.SkillDocument](cacheEntries)
	c.orgReviews, _ = lru.New[orgReviewKey, model.SkillReview](cacheEntries)
	c.summaries, _ = lru.New[summaryKey, skills.Summary](cachedSummaries)
	return c
}

// snapshot is what one fleet is served: its canonical skills, then its own approved ones, then the organisation's.
type snapshot struct {
	// revision and stamps say what it was made from, and so whether it is still current.
	revision model.Revision
	stamps   []store.SkillStamp
	// checkedAt is the latest changes to any version as of which the stamps are known to hold.
	checkedAt atomic.Pointer[string]
	served    map[string]model.SkillRecord // by name
	// withheld holds the organisation's approved skills that break the fleet's constitution, as the fleet sees them.
	withheld map[model.SkillKey]model.SkillRecord
	index    atomic.Pointer[attention.SkillIndex]
}

func (c *Catalog) snapshot(ctx context.Context, fleet model.Fleet) (*snapshot, error) {
	// This is read first, so that what is read after it is no older.
	changes, err := c.store.LatestSkillChanges(ctx, fleet.Name)
	if err != nil {
		return nil, fmt.Errorf("checking the skills of %s: %w", fleet.Name, err)
	}
	if s, ok := c.snapshots.Get(fleet.Name); ok && s.revision == fleet.Revision {
		if *s.checkedAt.Load() == changes {
			return s, nil
		}
		stamps, err := c.store.ApprovedSkillStamps(ctx, fleet.Name)
		if err != nil {
			return nil, fmt.Errorf("checking the approved skills of %s: %w", fleet.Name, err)
		}
		if slices.Equal(s.stamps, stamps) {
			s.checkedAt.Store(&changes)
			return s, nil
		}
	}
	compiled, err := c.revisions.Get(ctx, fleet.Revision)
	if err != nil {
		return nil, err
	}
	approved, err := versionsIn(ctx, c.store.Reader, fleet.Name, model.SkillApproved)
	if err != nil {
		return nil, err
	}
	s := &snapshot{revision: fleet.Revision, served: map[string]model.SkillRecord{}, withheld: map[model.SkillKey]model.SkillRecord{}}
	for _, v := range approved { // The organisation's come first, so the fleet's own replace them.
		s.stamps = append(s.stamps, store.SkillStamp{Digest: v.Digest, ChangedSeq: v.ChangedSeq})
		switch seen, err := c.asSeenBy(ctx, c.store.Reader, compiled, fleet.Revision, v); {
		case err != nil:
			return nil, err
		case seen.State != model.SkillApproved:
			s.withheld[v.SkillKey] = seen
		case !v.InventoryOnly():
			s.served[v.Name] = v
		}
	}
	if compiled != nil {
		for _, p := range compiled.CanonicalSkills {
			s.served[p.Name] = canonicalRecord(p, fleet.Revision)
		}
	}
	s.checkedAt.Store(&changes)
	c.snapshots.Add(fleet.Name, s)
	return s, nil
}

// asSeenBy returns a version as a fleet sees it: an approved one of the organisation's is
// suspended there if it breaks what the fleet has added to the constitution.
func (c *Catalog) asSeenBy(ctx context.Context, r store.Reader, compiled *revisions.Compiled, revision model.Revision, v model.SkillRecord) (model.SkillRecord, error) {
	if v.State != model.SkillApproved || v.Fleet == revision.Fleet || revision.Digest == "" {
		return v, nil
	}
	key := orgReviewKey{revision.Layers, v.SkillKey}
	review, ok := c.orgReviews.Get(key)
	if !ok {
		switch files, err := r.Files(ctx, v.Digest); {
		case isAltered(err):
			review = skills.Unreadable(v)
		case err != nil:
			return v, fmt.Errorf("reading the files of %s: %w", v, err)
		default:
			if review, err = compiled.Reviewer().Review(ctx, v.Proposal(files), nil, nil); err != nil {
				return v, err
			}
			c.orgReviews.Add(key, review)
		}
	}
	seen := v
	if seen.SkillReview = review; !skills.Held(seen) {
		return v, nil
	}
	seen.State, seen.Reason = model.SkillSuspended, fmt.Sprintf("under the constitution of fleet %s, %s", revision.Fleet, skills.WhyHeld(seen))
	return seen, nil
}

// find returns a version as a fleet sees it. With no version, that is the one that is served
// or, failing that, the latest proposed.
func (c *Catalog) find(ctx context.Context, w viewer, fleet model.Fleet, name, version string) (model.SkillRecord, error) {
	s, err := c.snapshot(ctx, fleet)
	if err != nil {
		return model.SkillRecord{}, err
	}
	if v, ok := s.served[name]; ok && (version == "" || v.Canonical && version == v.Version) {
		return v, nil
	}
	for _, owner := range slices.Compact([]string{fleet.Name, model.Org}) {
		l, err := readLifecycle(ctx, c.store.Reader, owner, name)
		if err != nil {
			return model.SkillRecord{}, err
		}
		l.Versions = slices.DeleteFunc(l.Versions, func(v *model.SkillRecord) bool { return !w.sees(v) })
		v := l.Find(version)
		if version == "" && len(l.Versions) > 0 {
			v = cmp.Or(l.Approved(), l.Versions[len(l.Versions)-1])
		}
		if v == nil {
			continue
		}
		compiled, err := c.revisions.Get(ctx, fleet.Revision)
		if err != nil {
			return model.SkillRecord{}, err
		}
		return c.asSeenBy(ctx, c.store.Reader, compiled, fleet.Revision, *v)
	}
	return model.SkillRecord{}, errNoSkill(fleet.Name, name, version)
}

// files returns the files of a version that was found in the given fleet.
func (c *Catalog) files(ctx context.Context, fleet model.Fleet, v model.SkillRecord) ([]model.File, error) {
	if !v.Canonical {
		return c.store.Files(ctx, v.Digest)
	}
	compiled, err := c.revisions.Live(ctx, fleet)
	if err != nil {
		return nil, err
	}
	for _, p := range compiled.CanonicalSkills {
		if p.Name == v.Name && model.DigestFiles(p.Files) == v.Digest {
			return model.SortFiles(p.Files), nil
		}
	}
	return nil, errNoSkill(fleet.Name, v.Name, v.Version)
}

// Index returns the routing index of the skills that a fleet is served.
func (c *Catalog) Index(ctx context.Context, fleet model.Fleet) (*attention.SkillIndex, error) {
	s, err := c.snapshot(ctx, fleet)
	if err != nil {
		return nil, err
	}
	if index := s.index.Load(); index != nil {
		return index, nil
	}
	served := slices.SortedFunc(maps.Values(s.served), func(a, b model.SkillRecord) int { return cmp.Compare(a.Name, b.Name) })
	documents, err := c.documentsOf(ctx, fleet, served)
	if err != nil {
		return nil, err
	}
	s.index.Store(attention.NewSkillIndex(documents))
	return s.index.Load(), nil
}

// documentsOf returns the text by which versions are routed and compared. It leaves out those whose files have been altered.
func (c *Catalog) documentsOf(ctx context.Context, fleet model.Fleet, versions []model.SkillRecord) ([]model.SkillDocument, error) {
	documents := make([]model.SkillDocument, 0, len(versions))
	for _, v := range versions {
		document, ok := c.documents.Get(v.Digest)
		if !ok {
			files, err := c.files(ctx, fleet, v)
			if isAltered(err) {
				continue
			} else if err != nil {
				return nil, fmt.Errorf("reading the files of %s: %w", v, err)
			}
			document = skills.Document(v.Proposal(files))
			// The clones keep the cache from holding the whole file in memory.
			document.Description, document.Body = strings.Clone(v.Description), strings.Clone(model.Clip(document.Body, maxBodyBytes))
			c.documents.Add(v.Digest, document)
		}
		document.Name, document.Version = v.Name, v.Version
		documents = append(documents, document)
	}
	return documents, nil
}

// Dependents returns, by the id of each constraint, the served or waiting skills that are pinned to it, and that the caller sees.
func (c *Catalog) Dependents(ctx context.Context, fleet string) (map[string][]string, error) {
	versions, err := versionsIn(ctx, c.store.Reader, fleet, model.SkillApproved, model.SkillPending, model.SkillSuspended)
	dependents, w := map[string][]string{}, viewerOf(ctx)
	for _, v := range versions {
		if !w.sees(&v) {
			continue
		}
		for id := range v.Pins {
			dependents[id] = append(dependents[id], v.String())
		}
	}
	return dependents, err
}
