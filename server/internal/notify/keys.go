package notify

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store"
)

// sealedPrefix starts no URL and no secret.
const sealedPrefix = "sealed:"

var errNoKey = model.Refuse(model.KindPrecondition, "WEBHOOK_KEY_MISSING",
	"this replica lacks the webhook.key that seals the webhook's URL and secret; give every replica the same key, or make the webhook again")

// Keys keep webhooks' URLs and secrets from whoever reads the database. The first seals, and any opens.
// With none, they are stored as they are.
type Keys [][32]byte

func cipherOf(key [32]byte) cipher.AEAD {
	// Neither can fail with a key of this size.
	block, _ := aes.NewCipher(key[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

func credentialsOf(d *store.Destination) []*string {
	return []*string{&d.URL, &d.Secret, &d.FormerSecret}
}

// seal returns a destination as it is stored. The name is sealed in, so that no webhook can be given another's credentials.
func (k Keys) seal(d store.Destination) store.Destination {
	for _, text := range credentialsOf(&d) {
		if len(k) > 0 && *text != "" {
			*text = sealedPrefix + base64.StdEncoding.EncodeToString(cipherOf(k[0]).Seal(nil, nil, []byte(*text), []byte(d.Name)))
		}
	}
	return d
}

// open undoes seal.
func (k Keys) open(d store.Destination) (store.Destination, error) {
	for _, text := range credentialsOf(&d) {
		encoded, closed := strings.CutPrefix(*text, sealedPrefix)
		sealed, _ := base64.StdEncoding.DecodeString(encoded) // No key opens what was altered.
		for i := 0; closed && i < len(k); i++ {
			if plain, err := cipherOf(k[i]).Open(nil, nil, sealed, []byte(d.Name)); err == nil {
				*text, closed = string(plain), false
			}
		}
		if closed {
			return store.Destination{}, errNoKey
		}
	}
	return d, nil
}

// CheckKeys names the webhooks that this replica cannot open or, if there are none, those that its key has yet to seal.
func (w *Webhooks) CheckKeys(ctx context.Context) error {
	all, err := w.Store.Destinations(ctx)
	if err != nil {
		return fmt.Errorf("check the webhooks' key: %w", err)
	}
	var closed, unsealed []string
	for _, d := range all {
		if _, err := w.Sender.Keys.open(d); err != nil {
			closed = append(closed, d.Name)
		} else if len(w.Sender.Keys) > 0 && !strings.HasPrefix(d.Secret, sealedPrefix) {
			unsealed = append(unsealed, d.Name)
		}
	}
	switch {
	case len(closed) > 0:
		return fmt.Errorf("cannot send to %s: %w", strings.Join(closed, ", "), errNoKey)
	case len(unsealed) > 0:
		return fmt.Errorf("webhook.key does not yet seal the URL and secret of %s; `charter webhook rotate-secret NAME` seals them", strings.Join(unsealed, ", "))
	}
	return nil
}
