package server

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"
	"weak"

	"golang.org/x/sync/singleflight"

	"github.com/charter-governance/charter/server/attention"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/priors"
	"github.com/charter-governance/charter/server/skills"
	"github.com/charter-governance/charter/store"
)

const loadRevisionTimeout = 30 * time.Second

// governance is a revision compiled for use. It never changes, and fleets with the same files share one.
type governance struct {
	*model.Constitution
	policy *priors.Policy
	gate   *evidence.Gate
	scopes *attention.Scopes
	// These are built on first use, so that a check never waits for them.
	index    func() *attention.Index
	reviewer func() *skills.Reviewer
}

func newGovernance(revision *constitution.Revision) *governance {
	c := revision.Constitution
	return &governance{
		Constitution: c,
		policy:       revision.Policy,
		gate:         evidence.NewGate(c),
		scopes:       attention.NewScopes(c),
		index:        sync.OnceValue(func() *attention.Index { return attention.NewIndex(c) }),
		reviewer:     sync.OnceValue(func() *skills.Reviewer { return skills.NewReviewer(c, revision.Policy) }),
	}
}

// settings returns the defaults for a fleet that has no constitution.
func (g *governance) settings() model.Settings {
	if g == nil {
		return model.DefaultSettings()
	}
	return g.Settings
}

// layersOf returns what a revision is compiled from. The organisation's own files are its lower layer.
func layersOf(revision model.Revision) model.Layers {
	if revision.Fleet == model.Org {
		return model.Layers{OrgDigest: revision.Digest}
	}
	return revision.Layers
}

// governanceCache keeps the revision that each fleet last used. It is keyed by content, so it
// cannot be stale: which revision is live is for the database to say.
type governanceCache struct {
	store   *store.Store
	loading singleflight.Group

	mu     sync.RWMutex
	inUse  map[string]heldGovernance // by fleet
	shared map[model.Layers]weak.Pointer[governance]
}

type heldGovernance struct {
	layers     model.Layers
	governance *governance
}

func newGovernanceCache(s *store.Store) *governanceCache {
	return &governanceCache{store: s, inUse: map[string]heldGovernance{}, shared: map[model.Layers]weak.Pointer[governance]{}}
}

// held returns a revision's governance if it is the one that its fleet last used.
func (c *governanceCache) held(revision model.Revision) (*governance, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	held := c.inUse[revision.Fleet]
	return held.governance, held.layers == layersOf(revision)
}

// of returns a revision's governance, or nil for a fleet that has none. It may read the database
// and compile, so never call it under a head's lock.
func (c *governanceCache) of(ctx context.Context, revision model.Revision) (*governance, error) {
	if revision.Number == 0 {
		return nil, nil
	}
	if g, ok := c.held(revision); ok {
		return g, nil
	}
	layers := layersOf(revision)
	g, err := c.compiled(ctx, layers)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inUse[revision.Fleet] = heldGovernance{layers, g}
	return g, nil
}

func (c *governanceCache) compiled(ctx context.Context, layers model.Layers) (*governance, error) {
	c.mu.RLock()
	g := c.shared[layers].Value()
	c.mu.RUnlock()
	if g != nil {
		return g, nil
	}
	loaded, err, _ := c.loading.Do(layers.Digest+"/"+layers.OrgDigest, func() (any, error) {
		// Others may be waiting for this load, so it outlives its first caller.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), loadRevisionTimeout)
		defer cancel()
		return c.load(ctx, layers)
	})
	if err != nil {
		return nil, err
	}
	return loaded.(*governance), nil
}

func (c *governanceCache) load(ctx context.Context, layers model.Layers) (*governance, error) {
	org, err := c.store.Files(ctx, layers.OrgDigest)
	if err != nil {
		return nil, err
	}
	own, err := c.store.Files(ctx, layers.Digest)
	if err != nil {
		return nil, err
	}
	revision, problems := constitution.Build(org, own)
	if revision == nil {
		return nil, &model.Error{
			Kind: model.KindPrecondition, Reason: "REVISION_UNREADABLE", Cause: errors.New(listErrors(problems)),
			Message: "this server cannot read the live revision; upgrade it, or publish again",
		}
	}
	return c.share(layers, revision), nil
}

// share makes a compiled revision available for as long as something holds it.
func (c *governanceCache) share(layers model.Layers, revision *constitution.Revision) *governance {
	g := newGovernance(revision)
	c.mu.Lock()
	defer c.mu.Unlock()
	if existing := c.shared[layers].Value(); existing != nil {
		return existing
	}
	maps.DeleteFunc(c.shared, func(_ model.Layers, p weak.Pointer[governance]) bool { return p.Value() == nil })
	c.shared[layers] = weak.Make(g)
	return g
}

// governanceOf returns a fleet's live governance, and refuses a fleet that has none.
func (s *Server) governanceOf(ctx context.Context, fleet model.Fleet) (*governance, error) {
	if fleet.Revision.Number == 0 {
		return nil, errNoConstitution(fleet.Name)
	}
	return s.governance.of(ctx, fleet.Revision)
}

// liveGovernance returns the governance and revision of the fleet, or the organisation, that a request names.
func (s *Server) liveGovernance(ctx context.Context, fleetName string) (*governance, model.Revision, error) {
	fleet, err := s.fleetOrOrg(ctx, fleetName)
	if err != nil {
		return nil, model.Revision{}, err
	}
	g, err := s.governanceOf(ctx, fleet)
	return g, fleet.Revision, err
}
