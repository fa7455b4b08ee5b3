package cli

import (
	"crypto/ed25519"
	"encoding/hex"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/store"
)

func newAuditRotateKeyCommand() *cobra.Command {
	var db database
	var oldKey, reason string
	cmd := &cobra.Command{
		Use:   "rotate-key",
		Short: "Replace the key that signs checkpoints, on the database's own credentials",
		Long: "Replace signing.key in the data folder, on the database's own credentials, and print the new public key.\n" +
			"The ledger records this. Earlier checkpoints still verify.",
	}
	db.addFlags(cmd.Flags())
	cmd.Flags().StringVar(&oldKey, "public-key", "", "the key to replace, in `hex`, if the data folder has lost it")
	requiredReasonFlag(cmd, &reason)
	return local(cmd, func(out *printer, _ []string) error {
		if err := refuseEmpty(cmd, "database-url", "data-dir", "public-key", "reason"); err != nil {
			return err
		}
		dir, err := db.folderFor("the signing key")
		if err != nil {
			return err
		}
		return withLedger(cmd.Context(), db, oldKey, func(s *store.Store, trusted func() (ed25519.PublicKey, error)) error {
			key, err := s.Auditor().RotateKey(cmd.Context(), dir, trusted, reason)
			if err != nil {
				return err
			}
			out.notef("Copy signing.key from %s to the other replicas, and give this public key to the auditors.", dir)
			return out.result(map[string]string{"public_key": hex.EncodeToString(key)}, func() { out.linef("%x", key) })
		})
	})
}
