package migrations

import (
	"bytes"
	"embed"
)

// baseline is the migrations as a new database gets them. The second, as released, calls md5(), which
// a Postgres in FIPS mode refuses. Here it defines charter.new_epoch as a later migration does for the
// databases that began with it. Nothing else differs, so a new migration needs no change here.
type baseline struct{ embed.FS }

func (b baseline) ReadFile(name string) ([]byte, error) {
	text, err := b.FS.ReadFile(name)
	if name == "0002_ledger.up.sql" {
		text = bytes.Replace(text, []byte(`md5(gen_random_uuid()::text)`), []byte(`encode(sha256(uuid_send(gen_random_uuid())), 'hex')`), 1)
	}
	return text, err
}
