package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
)

// Summaries are worked out when they are read, so every stored version has one, whichever release stored it.

// cachedSummaries is enough for the versions that approvers are reading.
const cachedSummaries = 128

// summaryKey has the layers because a constitution may declare wrappers.
type summaryKey struct {
	layers model.Layers
	digest string
}

// Summary is what a version runs, writes and contacts, compared with the version Base if that is set.
type Summary struct {
	skills.Summary
	Base string
}

// Summary compares a version, as a fleet sees it, with the approved one or, if it is that, with the one that
// it replaced. It is nil for a version without sound files, and for a worker unless it has just proposed the version.
func (r *Reader) Summary(ctx context.Context, fleetName string, v model.SkillRecord, proposed bool) (*Summary, error) {
	if !proposed && auth.IsWorker(auth.Caller(ctx).Role) {
		return nil, nil
	}
	fleet, err := r.fleet(ctx, fleetName)
	if err != nil {
		return nil, err
	}
	base, err := r.approved(ctx, fleet.Name, v.Name)
	if err == nil && base.SkillKey == v.SkillKey {
		base, err = r.replaced(ctx, v)
	}
	if err != nil {
		return nil, err
	}
	return r.Catalog.compareSummaries(ctx, fleet, base, v)
}

// approved returns a skill's approved version, or the zero record. It reads that skill alone, so that a proposal costs no more in a large library.
func (r *Reader) approved(ctx context.Context, fleetName, name string) (model.SkillRecord, error) {
	for _, owner := range slices.Compact([]string{fleetName, model.Org}) {
		l, err := readLifecycle(ctx, r.Store.Reader, owner, name)
		if err != nil {
			return model.SkillRecord{}, err
		}
		if v := l.Approved(); v != nil {
			return *v, nil
		}
	}
	return model.SkillRecord{}, nil
}

// compareSummaries takes the zero record for no base.
func (c *Catalog) compareSummaries(ctx context.Context, fleet model.Fleet, base, v model.SkillRecord) (*Summary, error) {
	after, err := c.summarize(ctx, fleet, v)
	if after == nil {
		return nil, err
	}
	before, err := c.summarize(ctx, fleet, base)
	if before == nil {
		base.Version = ""
	}
	return &Summary{after.Since(before), base.Version}, err
}

func (c *Catalog) summarize(ctx context.Context, fleet model.Fleet, v model.SkillRecord) (*skills.Summary, error) {
	if v.Digest == "" || v.InventoryOnly() {
		return nil, nil
	}
	key := summaryKey{fleet.Revision.Layers, v.Digest}
	if summary, ok := c.summaries.Get(key); ok {
		return &summary, nil
	}
	compiled, err := c.revisions.Get(ctx, fleet.Revision)
	if compiled == nil {
		return nil, err
	}
	files, err := c.files(ctx, fleet, v)
	if isAltered(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the files of %s: %w", v, err)
	}
	if err := reviewSlots.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("waiting to summarise %s: %w", v, err)
	}
	defer reviewSlots.Release(1)
	summary, err := compiled.Reviewer().Summarize(ctx, v.Proposal(files))
	if err != nil {
		return nil, err
	}
	c.summaries.Add(key, summary)
	return &summary, nil
}
