package localpg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"time"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

// pinned holds a release for each major version, and for 0 the one that a new
// cluster gets. The library carries each archive's SHA-256.
var pinned = map[int]embeddedpostgres.PostgresVersion{
	0:  embeddedpostgres.V17,
	15: embeddedpostgres.V15,
	16: embeddedpostgres.V16,
	17: embeddedpostgres.V17,
	18: embeddedpostgres.V18,
}

const downloadLimit = 15 * time.Minute

// downloadCache returns "" if the user has no cache folder.
func downloadCache() string {
	if os.Geteuid() == 0 {
		return "/var/cache/charter-postgres" // the borrowed account cannot enter root's home
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "charter-postgres")
}

func (s sources) download(ctx context.Context, major int, as account, log *slog.Logger) (installation, error) {
	version, ok := pinned[major]
	if !ok {
		return installation{}, fmt.Errorf("no download is pinned for version %d", major)
	}
	if s.cache == "" {
		return installation{}, errors.New("there is no cache folder to keep it in: set HOME")
	}
	request := embeddedpostgres.BinaryRequest{Version: version, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH}
	provider := embeddedpostgres.DownloadProvider{
		CacheDir: s.cache, BaseURL: s.mirror, Client: &http.Client{Timeout: downloadLimit}, Offline: true,
	}
	system := readSystem(cmp.Or(s.root, "/"))
	provider.Target = system.target()
	got, err := provider.Acquire(ctx, request)
	if err == nil {
		// An earlier download that runs is used, whatever the system is said to need.
		kept, err := s.adopt(got, as)
		if err != nil {
			err = cmp.Or(system.canRunDownload(), err)
		}
		return kept, err
	}
	if err := system.canRunDownload(); err != nil {
		return installation{}, err
	}
	why := "no suitable Postgres is installed"
	if major != 0 {
		why = fmt.Sprintf("the data was made by PostgreSQL %d, which is not installed", major)
	}
	log.Info(why+"; downloading one", "version", version, "into", s.cache)
	provider.Offline = false
	if got, err = provider.Acquire(ctx, request); err != nil {
		return installation{}, err
	}
	return s.adopt(got, as)
}

// adopt makes sure that the account can run an unpacked download.
func (s sources) adopt(got *embeddedpostgres.Installation, as account) (_ installation, err error) {
	result := installation{bin: filepath.Join(got.Dir, "bin"), release: got.Release}
	if as != (account{}) {
		err = errors.Join(os.Chmod(s.cache, 0o755), shareReadOnly(filepath.Dir(got.Dir)))
	}
	if err == nil {
		result.major, err = majorOf(filepath.Join(result.bin, "postgres"), as)
	}
	if err != nil {
		return installation{}, errors.Join(err, got.Release())
	}
	return result, nil
}

// shareReadOnly lets a borrowed account run a download that the library unpacked for root alone.
func shareReadOnly(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Type() == fs.ModeSymlink {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if info.Mode()&0o100 != 0 {
			return os.Chmod(path, 0o755)
		}
		return os.Chmod(path, 0o644)
	})
}
