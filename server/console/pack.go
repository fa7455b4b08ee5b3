package console

import (
	"bytes"
	"compress/zlib"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
)

// pack returns an address that carries a value to a page, so that no replica has to remember it.
// It is signed for this sign-in, or else a link could put any words on that page.
func (v *visit) pack(path string, value any) (string, error) {
	var packed bytes.Buffer
	compressor := zlib.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(compressor).Encode(value), compressor.Close())
	text := base64.RawURLEncoding.EncodeToString(packed.Bytes())
	return link(path, "fleet", v.Fleet, "of", v.sign(path, text)+"."+text), err
}

func (v *visit) redirectWith(path string, value any) error {
	address, err := v.pack(path, value)
	if err != nil {
		return err
	}
	return v.redirect(address, "")
}

// unpack reads the value that pack put into the page's address.
func (v *visit) unpack(path string, value any) error {
	signature, text, _ := strings.Cut(v.Query("of"), ".")
	if !hmac.Equal([]byte(signature), []byte(v.sign(path, text))) {
		return refuse(http.StatusGone, "This address is incomplete, or belongs to another sign-in. Start again from the inbox.")
	}
	unpacked, err := zlib.NewReader(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(text)))
	if err != nil {
		return err
	}
	return json.NewDecoder(unpacked).Decode(value)
}

func (v *visit) sign(path, text string) string {
	mac := hmac.New(sha256.New, []byte(v.FormToken))
	mac.Write([]byte(path + " " + text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:16])
}
