package cli

import (
	"crypto/ed25519"
	"encoding/hex"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/cmd/charter/internal/secrets"
	"github.com/charter-governance/charter/store"
)

func newAuditRotateKeyCommand() *cobra.Command {
	var db database
	var oldKey, newKeyFile, reason string
	cmd := &cobra.Command{
		Use:   "rotate-key",
		Short: "Replace the key that signs checkpoints, on the database's own credentials",
		Long: "Replace signing.key in the data folder, on the database's own credentials, and print the new public key.\n" +
			"The ledger records this. Earlier checkpoints still verify.",
	}
	db.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&oldKey, "public-key", "", "the key to replace, in `hex`, if the data folder has lost it")
	db.addKeysFlag(cmd.Flags())
	cmd.Flags().StringVar(&newKeyFile, "new-key-file", "", "take the new key from this `file`, and write none; needed if the server is given its key")
	requiredReasonFlag(cmd, &reason)
	return local(cmd, func(out *printer, _ []string) error {
		if err := refuseEmpty(cmd, "database-url", "data-dir", "public-key", "new-key-file", "reason"); err != nil {
			return err
		}
		source, err := db.signingKey()
		if err != nil {
			return err
		}
		if source.Given != nil && newKeyFile == "" {
			return fmt.Errorf("the key is given in %s, which Charter does not write: make another with `charter keys generate`, and give --new-key-file", source)
		}
		return withLedger(cmd.Context(), db, oldKey, func(s *store.Store, trusted func() (ed25519.PublicKey, error)) error {
			var key ed25519.PublicKey
			if newKeyFile == "" {
				key, err = s.Auditor().RotateKey(cmd.Context(), source.Dir, trusted, reason)
			} else {
				key, err = s.Auditor().RotateTo(cmd.Context(), secrets.File("--new-key-file", newKeyFile), trusted, reason)
			}
			if err != nil {
				return err
			}
			if newKeyFile == "" {
				out.notef("Copy signing.key from %s to the other replicas, and give this public key to the auditors.", source.Dir)
			} else {
				out.notef("Give every replica %s as its signing key, and give this public key to the auditors.", newKeyFile)
			}
			return out.result(map[string]string{"public_key": hex.EncodeToString(key)}, func() { out.linef("%x", key) })
		})
	})
}
