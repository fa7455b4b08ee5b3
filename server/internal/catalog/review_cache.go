package catalog

import (
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
	"github.com/charter-governance/charter/store"
)

// reviewSlots bounds the reviews that run at once, since one may take tens of megabytes.
var reviewSlots = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

// reviewCache keeps reviews, which are slow, from running under a fleet's lock. A change is first
// worked out with no lock held, which fills the cache, and then again under the lock.
type reviewCache struct {
	reader  store.Reader
	reviews map[reviewKey]model.SkillReview
	// newFiles holds the files of versions that are not stored yet, by digest.
	newFiles map[string][]model.File
	// others are the skills that a new version might duplicate.
	others []model.SkillDocument
	// locked is set under the lock. There, a miss past allowedMisses makes the change start again.
	locked        bool
	allowedMisses int
}

// reviewKey is all that a review depends on.
type reviewKey struct {
	compiled          *revisions.Compiled
	version, previous model.SkillKey
	statements        string
}

func newReviewCache(r store.Reader) *reviewCache {
	return &reviewCache{reader: r, reviews: map[reviewKey]model.SkillReview{}, newFiles: map[string][]model.File{}}
}

// inTx returns a cache that shares this one's reviews, for use under the lock.
func (c *reviewCache) inTx(tx *store.Tx, allowedMisses int) *reviewCache {
	locked := *c
	locked.reader, locked.locked, locked.allowedMisses = tx.Reader, true, allowedMisses
	return &locked
}

// attach makes a lifecycle act for a principal under a revision, with its reviews from the cache.
func (c *reviewCache) attach(ctx context.Context, l *skills.Lifecycle, by model.Principal, compiled *revisions.Compiled, revision int64) {
	l.Revision, l.Quorum, l.Actor, l.Role = revision, compiled.SettingsOrDefault().Quorum, by.Name, by.Role
	l.Review = func(v model.SkillRecord, previous *model.SkillRecord) (model.SkillReview, error) {
		key := reviewKey{compiled: compiled, version: v.SkillKey, statements: fmt.Sprintf("%q%q", v.GovernanceRefs, v.Constraints)}
		if previous != nil {
			key.previous = previous.SkillKey
		}
		if review, ok := c.reviews[key]; ok {
			return review, nil
		}
		review, err := c.review(ctx, compiled, v, previous)
		if err == nil {
			c.reviews[key] = review
		}
		return review, err
	}
}

func (c *reviewCache) review(ctx context.Context, compiled *revisions.Compiled, v model.SkillRecord, previous *model.SkillRecord) (model.SkillReview, error) {
	if c.locked {
		if c.allowedMisses--; c.allowedMisses < 0 {
			return model.SkillReview{}, revisions.ErrMoved
		}
	}
	files, isNew := c.newFiles[v.Digest]
	if !isNew {
		var err error
		if files, err = c.reader.Files(ctx, v.Digest); isAltered(err) {
			return skills.Unreadable(v), nil
		} else if err != nil {
			return model.SkillReview{}, fmt.Errorf("reading the files of %s: %w", v, err)
		}
	}
	if !c.locked { // Waiting for a slot under the lock would hold up the whole fleet.
		if err := reviewSlots.Acquire(ctx, 1); err != nil {
			return model.SkillReview{}, fmt.Errorf("waiting to review %s: %w", v, err)
		}
		defer reviewSlots.Release(1)
	}
	var predecessor *model.SkillProposal
	if previous != nil {
		predecessor = new(previous.Proposal(nil))
		if previous.InventoryOnly() {
			predecessor.Constraints = nil // They describe files that Charter never saw.
		}
	}
	return compiled.Reviewer().Review(ctx, v.Proposal(files), predecessor, c.others)
}
