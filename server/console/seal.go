package console

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Key seals the console's cookies.
type Key [32]byte

// NewKey returns a random key.
func NewKey() (key Key) {
	rand.Read(key[:])
	return key
}

var (
	errUnknownKey    = status.Error(codes.Unauthenticated, "this server does not have the key that you signed in under")
	errCookieExpired = status.Error(codes.Unauthenticated, "your sign-in has expired")
	errOtherBrowser  = status.Error(codes.Unauthenticated, "this browser does not have the key that goes with its cookie")
)

// sealer hides a value in a cookie, which browsers send to every port of the console's host. The cookie
// opens only beside the browser key that it was sealed for, which a browser gives to one origin alone.
// The expiry is inside the seal, since only a browser heeds the cookie's own.
type sealer struct{ aead cipher.AEAD }

func newSealer(key Key) sealer {
	// Neither call can fail with a key of this size.
	block, _ := aes.NewCipher(key[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer{aead}
}

const sealedHeadBytes = sha256.Size + 8

// label keeps one cookie from passing for another, or for one of a release that had no browser key.
func label(name string) []byte { return []byte(name + " with a browser key") }

func (s sealer) seal(name, value, browserKey string, expires time.Time) string {
	digest := sha256.Sum256([]byte(browserKey))
	plain := slices.Concat(digest[:], binary.BigEndian.AppendUint64(nil, uint64(expires.Unix())), []byte(value))
	return base64.RawURLEncoding.EncodeToString(s.aead.Seal(nil, nil, plain, label(name)))
}

func (s sealer) open(name, cookie, browserKey string, now time.Time) (value string, _ error) {
	sealed, err := base64.RawURLEncoding.DecodeString(cookie)
	if err != nil {
		return "", errUnknownKey
	}
	plain, err := s.aead.Open(nil, nil, sealed, label(name))
	digest := sha256.Sum256([]byte(browserKey))
	switch {
	case err != nil:
		return "", errUnknownKey
	case subtle.ConstantTimeCompare(plain[:sha256.Size], digest[:]) == 0:
		return "", errOtherBrowser
	case now.Unix() >= int64(binary.BigEndian.Uint64(plain[sha256.Size:])):
		return "", errCookieExpired
	}
	return string(plain[sealedHeadBytes:]), nil
}
