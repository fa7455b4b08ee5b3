package audit

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2/maybe"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/internal/ledger"
)

const (
	// SeriesFolder is the part of the data folder that holds what a replica knows of its database.
	SeriesFolder = "checkpoints"
	// LatestFile is the latest checkpoint in that folder.
	LatestFile = "latest.json"

	dailyPrefix, gapPrefix = "daily-", "before-gap-"
	// keptOfAKind is how many files with each prefix stay.
	keptOfAKind = 30
)

// Series is a folder of checkpoints, each of which extends the one before. The empty one has none.
type Series string

// SeriesIn returns the series of a data folder.
func SeriesIn(dataDir string) Series {
	if dataDir == "" {
		return ""
	}
	return Series(filepath.Join(dataDir, SeriesFolder))
}

// checkpointFile has the form in which the API gives a checkpoint, so that any of these files can be passed back to it.
type checkpointFile struct {
	Checkpoint struct {
		Heads     []headInFile `json:"heads"`
		CreatedAt time.Time    `json:"created_at"`
		PublicKey string       `json:"public_key"`
		Signature hexBytes     `json:"signature"`
	} `json:"checkpoint"`
}

type headInFile struct {
	Fleet string   `json:"fleet"`
	Seq   int64    `json:"seq,string"`
	Hash  hexBytes `json:"hash"`
}

type hexBytes []byte

func (b hexBytes) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, b), nil }

func (b *hexBytes) UnmarshalText(text []byte) (err error) {
	*b, err = hex.AppendDecode(nil, text)
	return err
}

// ParseCheckpoint reads a file of a series, and refuses one that does not match its own signature.
func ParseCheckpoint(text []byte) (*Checkpoint, error) {
	var file checkpointFile
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, err
	}
	c := &Checkpoint{CreatedAt: file.Checkpoint.CreatedAt, PublicKey: file.Checkpoint.PublicKey, Signature: file.Checkpoint.Signature}
	for _, head := range file.Checkpoint.Heads {
		c.Heads = append(c.Heads, ledger.Receipt{Fleet: head.Fleet, Seq: head.Seq, Hash: head.Hash})
	}
	if !signedWith(c.PublicKey, c.signedText(), c.Signature) {
		return nil, errors.New("it does not match its signature")
	}
	return c, nil
}

// Latest returns the last checkpoint, or nil if there is none.
func (s Series) Latest() (*Checkpoint, error) {
	if s == "" {
		return nil, nil
	}
	text, err := os.ReadFile(filepath.Join(string(s), LatestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var c *Checkpoint
	if err == nil {
		c, err = ParseCheckpoint(text)
	}
	if err != nil {
		return nil, &model.Error{Kind: model.KindPrecondition, Reason: "CHECKPOINT_UNUSABLE", Cause: err, Message: fmt.Sprintf(
			"%s/%s in the data folder cannot be read as a checkpoint; put the newest daily file there in its place", SeriesFolder, LatestFile)}
	}
	return c, nil
}

// keep makes a checkpoint the latest. The first of each day also stays under its date.
func (s Series) keep(c Checkpoint) error {
	if err := s.write(LatestFile, c); err != nil {
		return err
	}
	daily := dailyPrefix + c.CreatedAt.UTC().Format(time.DateOnly) + ".json"
	if _, err := os.Stat(filepath.Join(string(s), daily)); err == nil {
		return nil
	}
	return errors.Join(s.write(daily, c), s.trim(dailyPrefix))
}

// keepBeforeGap saves the last checkpoint of a history that is being given up. It is the proof of what that was.
func (s Series) keepBeforeGap(c Checkpoint) error {
	return errors.Join(s.write(gapPrefix+c.CreatedAt.UTC().Format("2006-01-02T150405.000Z")+".json", c), s.trim(gapPrefix))
}

func (s Series) write(name string, c Checkpoint) error {
	var file checkpointFile
	file.Checkpoint.CreatedAt, file.Checkpoint.PublicKey, file.Checkpoint.Signature = c.CreatedAt.UTC(), c.PublicKey, c.Signature
	for _, head := range c.Heads {
		file.Checkpoint.Heads = append(file.Checkpoint.Heads, headInFile{head.Fleet, head.Seq, head.Hash})
	}
	return s.Save(name, file)
}

// Save puts a value in the folder as JSON. After a crash the file is the old one or the new one, whole.
func (s Series) Save(name string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	if err := maybe.WriteFile(filepath.Join(string(s), name), append(text, '\n'), 0o600); err != nil {
		return err
	}
	return syncFolder(string(s))
}

// trim drops the oldest files with a prefix. Their names sort by time.
func (s Series) trim(prefix string) error {
	files, err := os.ReadDir(string(s))
	for i, kept := len(files)-1, 0; i >= 0; i-- {
		if !strings.HasPrefix(files[i].Name(), prefix) {
			continue
		}
		if kept++; kept > keptOfAKind {
			err = errors.Join(err, os.RemoveAll(filepath.Join(string(s), files[i].Name())))
		}
	}
	return err
}

// MoveTo moves the files of the series, if it has any, into another.
func (s Series) MoveTo(other Series) error {
	files, err := os.ReadDir(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	err = errors.Join(err, os.MkdirAll(string(other), 0o700))
	for _, file := range files {
		if err == nil && filepath.Ext(file.Name()) == ".json" {
			err = os.Rename(filepath.Join(string(s), file.Name()), filepath.Join(string(other), file.Name()))
		}
	}
	return err
}
