package serve

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	"github.com/charter-governance/charter/cmd/charter/internal/secrets"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/console"
	"github.com/charter-governance/charter/store"
	"github.com/charter-governance/charter/store/audit"
)

// keys are a replica's, as they were at its start. The signing key is read again at each use.
type keys struct {
	signing    audit.KeySource
	console    *console.Key
	webhook    [][32]byte
	adminToken string
	// hadSigning is false if this start may make the signing key.
	hadSigning bool
}

// readGivenKeys fails on any that is given and cannot be used. It comes before the database is touched.
func (c Config) readGivenKeys() (k keys, err error) {
	k.signing = c.Keys.SigningKey(c.DataDir)
	if _, err := k.signing.PublicKey(); err == nil {
		k.hadSigning = true
	} else if c.Keys.Signing.Given() {
		return k, err
	}
	if c.Keys.Console.Given() {
		key, err := readConsoleKey(c.Keys.Console)
		if err != nil {
			return k, err
		}
		k.console = &key
	}
	if c.Keys.Webhook.Given() {
		if k.webhook, err = secrets.HexKeys(c.Keys.Webhook); err != nil {
			return k, err
		}
	}
	if c.Keys.AdminToken.Given() {
		if k.adminToken, err = c.Keys.AdminToken.Read(); err != nil {
			return k, err
		}
		if !store.IsFitSecret(k.adminToken) {
			return k, fmt.Errorf("%s must be 32 to 200 random letters, digits and any of _-+/=; `charter keys generate` makes such a token", c.Keys.AdminToken)
		}
	}
	return k, nil
}

// consoleKey returns the key that was given, else the data folder's, else one for this process alone.
func (c Config) consoleKey(k keys) console.Key {
	if k.console != nil {
		return *k.console
	}
	key, err := loadConsoleKey(c.DataDir)
	if err != nil {
		// A replica with a read-only data folder can still serve.
		c.Log.Warn("console sign-ins will hold on this replica only, until it stops", "error", err)
		return console.NewKey()
	}
	return key
}

// webhookKeys returns those that were given, else the data folder's. Only a server with the private Postgres makes one there:
// other replicas would lack it, and a folder beside an outside database may be thrown away.
func (c Config) webhookKeys(k keys) [][32]byte {
	if k.webhook != nil {
		return k.webhook
	}
	source, err := secrets.InFolder(c.DataDir, secrets.WebhookKeyFile, !c.Database.Given())
	if err == nil && source.Given() {
		k.webhook, err = secrets.HexKeys(source)
	}
	if err != nil {
		c.Log.Error("this replica has no webhook.key to seal or open webhooks' URLs and secrets", "error", err)
	}
	return k.webhook
}

// bootstrap fills an empty database, and reports whether it did. A given token is never copied to the data folder.
func (c Config) bootstrap(ctx context.Context, db *store.Store, adminToken string) (bool, error) {
	firstStart, err := server.BootstrapWithToken(ctx, db, adminToken, func(admin, orchestrator string) error {
		err := datadir.SaveToken(filepath.Join(c.DataDir, datadir.OrchestratorTokenFile), orchestrator)
		if adminToken == "" {
			return errors.Join(datadir.SaveToken(filepath.Join(c.DataDir, datadir.AdminTokenFile), admin), err)
		}
		if err != nil {
			c.Log.Warn("the orchestrator's token was not saved; `charter token create orchestrator` issues another", "error", err)
		}
		return nil
	})
	if err != nil || firstStart || adminToken == "" {
		return firstStart, err
	}
	// One that is known but revoked or expired has done its job.
	if _, err := db.Authenticate(ctx, adminToken); errors.Is(err, store.ErrUnknownToken) {
		c.Log.Warn("the given admin token does not work, because this database was set up with another; `charter token recover` issues one",
			"from", c.Keys.AdminToken.String())
	}
	return false, nil
}

// reportKeys says what is amiss with the keys. The replica serves all the same: no verdict needs
// a key, and a replica that stayed down would deny every action.
func (c Config) reportKeys(ctx context.Context, charter *server.Server, k keys) {
	for _, problem := range charter.CheckKeys(ctx) {
		c.Log.Error(problem.Error())
	}
	// The database may be an old one that had no key so far.
	if _, err := k.signing.PublicKey(); err == nil && !k.hadSigning && c.Database.Given() {
		c.Log.Warn("this start made signing.key, whose only copy is in the data folder: "+
			"copy the *.key files there to a folder that lasts, and give that to every replica with --keys-dir", "data_dir", c.DataDir)
	}
}
