package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/audit"
)

const (
	lastSeenFile = "last-seen.json"
	// otherDatabases, within a series, holds that of each database which the data folder served before.
	otherDatabases = "other-databases"
)

// position is an entry of a ledger.
type position struct {
	Seq  int64  `json:"seq"`
	Hash []byte `json:"hash"`
}

// lastSeen is the last state of a database that a replica saw.
type lastSeen struct {
	// Origin is the hash of its first entry, and Address where it was reached.
	Origin  string `json:"origin"`
	Address string `json:"address"`
	// Since grows with each gap that is accepted. States that differ in it are of different histories.
	Since int64 `json:"since"`
	// At is the time of the latest entry.
	At    time.Time           `json:"at"`
	Heads map[string]position `json:"heads"`
	// Written are the replica's own entries past Heads. They do not replace those until a look has shown both to be held.
	Written map[string]position `json:"written"`
	Changes []model.LostChange  `json:"changes"`
}

func newLastSeen(address string, since int64) lastSeen {
	return lastSeen{Address: address, Since: since, Heads: map[string]position{}, Written: map[string]position{}}
}

func (l lastSeen) clone() lastSeen {
	l.Heads, l.Written = maps.Clone(l.Heads), maps.Clone(l.Written) // Changes is replaced, never edited.
	return l
}

// add takes in another state of the same history, and reports whether that had anything new.
func (l *lastSeen) add(other lastSeen) (moved bool) {
	if l.Origin = cmp.Or(l.Origin, other.Origin); other.At.After(l.At) {
		l.At = other.At
	}
	for fleet, head := range other.Heads {
		if head.Seq > l.Heads[fleet].Seq {
			l.Heads[fleet], moved = head, true
		}
	}
	for fleet, entry := range other.Written {
		if entry.Seq > l.Written[fleet].Seq {
			l.Written[fleet] = entry
		}
	}
	maps.DeleteFunc(l.Written, func(fleet string, entry position) bool { return entry.Seq <= l.Heads[fleet].Seq })
	if len(other.Changes) > 0 {
		merged := model.MergeChanges(l.Changes, other.Changes)
		l.Changes = merged[max(0, len(merged)-maxChanges):]
	}
	return moved
}

func (l lastSeen) digest() string {
	return model.Digest(fmt.Append(nil, receiptsOf(l.Heads, nil), receiptsOf(l.Written, nil)))
}

// receiptsOf returns, in order, the positions of the given fleets or of all.
func receiptsOf(positions map[string]position, fleets []string) (receipts []Receipt) {
	if fleets == nil {
		fleets = slices.Sorted(maps.Keys(positions))
	}
	for _, fleet := range fleets {
		if at, ok := positions[fleet]; ok {
			receipts = append(receipts, Receipt{Fleet: fleet, Seq: at.Seq, Hash: at.Hash})
		}
	}
	return receipts
}

// loadLastSeen returns an empty state if there is no file.
func loadLastSeen(series audit.Series) (lastSeen, error) {
	seen, path := newLastSeen("", 0), filepath.Join(string(series), lastSeenFile)
	text, err := os.ReadFile(path)
	if series == "" || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return seen, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &seen)
	}
	if err == nil && (len(seen.Heads) == 0 || seen.Written == nil) {
		err = errors.New("it names no ledger")
	}
	if err != nil {
		return newLastSeen("", 0), fmt.Errorf("%s, which tells whether the database went back, cannot be read (%w); if the database did not, delete the file", path, err)
	}
	return seen, nil
}

// saveIn adds the state to the file, which replicas with one data folder share.
func (l lastSeen) saveIn(series audit.Series) error {
	if series == "" || len(l.Heads) == 0 {
		return nil
	}
	if err := os.MkdirAll(string(series), 0o700); err != nil {
		return err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(string(series), "lock")).Lock()
	if err != nil {
		return err
	}
	defer unlock()
	switch saved, _ := loadLastSeen(series); { // A damaged file is replaced.
	case len(saved.Heads) == 0, saved.Since < l.Since:
	case saved.Since == l.Since && saved.Origin == l.Origin:
		l.add(saved)
	default:
		return nil // Another replica has moved on to a later history.
	}
	return series.Save(lastSeenFile, l)
}

// recall loads what the data folder knows of this database. Another database at another address is a move that someone meant,
// so the folder's files are set aside until the old one is served again. Another one at the same address is the widest gap.
func (s *Store) recall(ctx context.Context) error {
	w, config := s.witness, s.pool.Config().ConnConfig
	address := fmt.Sprintf("%s:%d/%s", config.Host, config.Port, config.Database)
	origin, err := s.origin(ctx)
	if err != nil {
		return err
	}
	seen, err := loadLastSeen(w.series)
	if err != nil {
		return err
	}
	if seen.Origin != "" && seen.Origin != origin && seen.Address != address {
		aside := func(origin string) audit.Series {
			return audit.Series(filepath.Join(string(w.series), otherDatabases, fmt.Sprintf("%.8x", sha256.Sum256([]byte(origin)))))
		}
		w.log.Warn("this data folder last served another database, whose checkpoints are set aside", "was", seen.Address, "folder", string(aside(seen.Origin)))
		if err := w.series.MoveTo(aside(seen.Origin)); err != nil {
			return fmt.Errorf("set aside the checkpoints of another database: %w", err)
		}
		if err := aside(origin).MoveTo(w.series); err != nil {
			return fmt.Errorf("bring back this database's checkpoints: %w", err)
		}
		if seen, err = loadLastSeen(w.series); err != nil {
			return err
		}
	}
	// A checkpoint is a state that was seen too, and all that a restored data folder has.
	if latest, _ := w.series.Latest(); latest != nil && len(seen.Heads) == 0 { // The keeper of checkpoints reports a damaged one.
		for _, head := range latest.Heads {
			seen.Heads[head.Fleet], seen.At = position{head.Seq, head.Hash}, latest.CreatedAt
		}
	}
	seen.Address = address
	w.seen, w.epochs, w.saveBy = seen, map[string]int64{}, time.Now()
	return nil
}

// OriginIn returns the hash of the first entry of the database that a data folder last served, or nothing if it does not say.
func OriginIn(dataDir string) string {
	seen, _ := loadLastSeen(audit.SeriesIn(dataDir))
	return seen.Origin
}
