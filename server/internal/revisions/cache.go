package revisions

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"
	"weak"

	"golang.org/x/sync/singleflight"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

const loadTimeout = 30 * time.Second

// Cache keeps the revision that each fleet last used. It is keyed by content, so it cannot be
// stale: the database always says which revision is live.
type Cache struct {
	store   *store.Store
	loading singleflight.Group

	mu       sync.RWMutex
	byFleet  map[string]fleetEntry
	byLayers map[model.Layers]weak.Pointer[Compiled]
}

type fleetEntry struct {
	layers   model.Layers
	compiled *Compiled
}

// NewCache returns an empty cache that loads from the store.
func NewCache(s *store.Store) *Cache {
	return &Cache{store: s, byFleet: map[string]fleetEntry{}, byLayers: map[model.Layers]weak.Pointer[Compiled]{}}
}

// layersOf returns what a revision is compiled from. The organisation's own files are its lower layer.
func layersOf(revision model.Revision) model.Layers {
	if revision.Fleet == model.Org {
		return model.Layers{OrgDigest: revision.Digest}
	}
	return revision.Layers
}

// Cached returns a revision if it is the one that its fleet last used. It never reads the database.
func (c *Cache) Cached(revision model.Revision) (*Compiled, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	entry := c.byFleet[revision.Fleet]
	return entry.compiled, entry.layers == layersOf(revision)
}

// Live returns a fleet's live revision, and refuses a fleet that has none.
func (c *Cache) Live(ctx context.Context, fleet model.Fleet) (*Compiled, error) {
	if fleet.Revision.Number == 0 {
		return nil, ErrNoConstitution(fleet.Name)
	}
	return c.Get(ctx, fleet.Revision)
}

// Get returns a revision, or nil for a fleet that has none. It may read the database and compile,
// so never call it under a fleet's lock.
func (c *Cache) Get(ctx context.Context, revision model.Revision) (*Compiled, error) {
	if revision.Number == 0 {
		return nil, nil
	}
	if compiled, ok := c.Cached(revision); ok {
		return compiled, nil
	}
	compiled, err := c.loadOnce(ctx, revision)
	if err != nil {
		return nil, fmt.Errorf("loading revision %d of %s: %w", revision.Number, revision.Fleet, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byFleet[revision.Fleet] = fleetEntry{layersOf(revision), compiled}
	return compiled, nil
}

func (c *Cache) loadOnce(ctx context.Context, revision model.Revision) (*Compiled, error) {
	layers := layersOf(revision)
	c.mu.RLock()
	compiled := c.byLayers[layers].Value()
	c.mu.RUnlock()
	if compiled != nil {
		return compiled, nil
	}
	loaded, err, _ := c.loading.Do(layers.Digest+"/"+layers.OrgDigest, func() (any, error) {
		// Others may be waiting for this load, so it outlives its first caller.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), loadTimeout)
		defer cancel()
		return c.load(ctx, revision)
	})
	return loaded.(*Compiled), err
}

func (c *Cache) load(ctx context.Context, revision model.Revision) (*Compiled, error) {
	layers := layersOf(revision)
	org, err := c.store.Files(ctx, layers.OrgDigest)
	if err != nil {
		return nil, err
	}
	own, err := c.store.Files(ctx, layers.Digest)
	if err != nil {
		return nil, err
	}
	built, problems := constitution.Build(org, own)
	if built == nil {
		return nil, &model.Error{
			Kind: model.KindPrecondition, Reason: "REVISION_UNREADABLE", Cause: errors.New(listErrors(problems)),
			Message: "this server cannot read the live revision; upgrade it, or publish again",
		}
	}
	return c.Add(revision, built), nil
}

// Add compiles a revision that has been built, and shares it for as long as something holds it.
func (c *Cache) Add(revision model.Revision, built *constitution.Revision) *Compiled {
	layers, compiled := layersOf(revision), compile(built)
	c.mu.Lock()
	defer c.mu.Unlock()
	if existing := c.byLayers[layers].Value(); existing != nil {
		return existing
	}
	maps.DeleteFunc(c.byLayers, func(_ model.Layers, p weak.Pointer[Compiled]) bool { return p.Value() == nil })
	c.byLayers[layers] = weak.Make(compiled)
	return compiled
}
