package catalog

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/skills"
)

// maxCompared is how many of a fleet's skills a proposal is compared with word by word, and how many of the organisation's.
const maxCompared = 10

// library indexes the approved and pending versions that one fleet owns. Each use reads only the versions that have changed.
type library struct {
	mu sync.Mutex
	// seq and hash name the last entry that it reflects.
	seq          int64
	hash         []byte
	index        skills.LikenessIndex
	descriptions map[model.SkillKey]string
}

// possibleDuplicates returns the approved and pending skills that are most like a proposal.
func (c *Catalog) possibleDuplicates(ctx context.Context, w viewer, fleet string, p model.SkillProposal) ([]model.SkillDocument, error) {
	sketch := skills.SketchOf(model.Clip(skills.Document(p).Body, maxBodyBytes))
	var nearest []model.SkillRecord
	for _, owner := range slices.Compact([]string{fleet, model.Org}) {
		l := &library{}
		if known, ok, _ := c.libraries.PeekOrAdd(owner, l); ok {
			l = known
		}
		l.mu.Lock()
		err := c.catchUp(ctx, owner, l)
		for _, key := range l.index.Nearest(p.Name, sketch, maxCompared) {
			nearest = append(nearest, model.SkillRecord{SkillKey: key, Description: l.descriptions[key]})
		}
		l.mu.Unlock()
		if err != nil {
			return nil, fmt.Errorf("indexing the skills of %s: %w", owner, err)
		}
	}
	nearest, err := c.visibleAmong(ctx, w, nearest)
	if err != nil {
		return nil, err
	}
	return c.documentsOf(ctx, model.Fleet{Name: fleet}, nearest)
}

// catchUp keeps what it read before an error, so that a large library is indexed even by calls that time out.
func (c *Catalog) catchUp(ctx context.Context, owner string, l *library) error {
	hash, _, err := c.store.HashAt(ctx, owner, l.seq)
	if err != nil {
		return err
	}
	if l.seq == 0 || !bytes.Equal(hash, l.hash) { // A restore has undone that entry.
		l.seq, l.index, l.descriptions = 0, skills.LikenessIndex{}, map[model.SkillKey]string{}
	}
	changes, err := c.store.SkillsChangedAfter(ctx, owner, l.seq)
	if err != nil {
		return err
	}
	for _, changed := range changes {
		v := model.SkillRecord{SkillKey: changed.SkillKey, Description: changed.Description}
		var documents []model.SkillDocument
		if (changed.State == model.SkillApproved || changed.State == model.SkillPending) && !v.InventoryOnly() {
			if documents, err = c.documentsOf(ctx, model.Fleet{Name: owner}, []model.SkillRecord{v}); err != nil {
				return err
			}
		}
		if len(documents) > 0 {
			l.index.Set(v.SkillKey, changed.ChangedSeq, skills.SketchOf(documents[0].Body))
			l.descriptions[v.SkillKey] = v.Description
		} else {
			l.index.Remove(v.SkillKey)
			delete(l.descriptions, v.SkillKey)
		}
		l.seq, l.hash = changed.ChangedSeq, changed.Hash
	}
	return nil
}
