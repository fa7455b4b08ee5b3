package console

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Key seals the cookie of a person who is signed in.
type Key [32]byte

// NewKey returns a random key.
func NewKey() (key Key) {
	rand.Read(key[:])
	return key
}

var (
	errUnknownKey    = status.Error(codes.Unauthenticated, "this server does not have the key that you signed in under")
	errCookieExpired = status.Error(codes.Unauthenticated, "your sign-in has expired")
)

// sealer hides a token in a cookie, which browsers send to every port of the console's host.
// The expiry is inside the seal, since only a browser heeds the cookie's own.
type sealer struct{ aead cipher.AEAD }

func newSealer(key Key) sealer {
	// Neither call can fail with a key of this size.
	block, _ := aes.NewCipher(key[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer{aead}
}

func (s sealer) seal(token string, expires time.Time) string {
	plain := append(binary.BigEndian.AppendUint64(nil, uint64(expires.Unix())), token...)
	return base64.RawURLEncoding.EncodeToString(s.aead.Seal(nil, nil, plain, []byte(sealedCookie)))
}

func (s sealer) open(cookie string, now time.Time) (token string, _ error) {
	sealed, err := base64.RawURLEncoding.DecodeString(cookie)
	if err != nil {
		return "", errUnknownKey
	}
	plain, err := s.aead.Open(nil, nil, sealed, []byte(sealedCookie))
	if err != nil {
		return "", errUnknownKey
	}
	if now.Unix() >= int64(binary.BigEndian.Uint64(plain)) {
		return "", errCookieExpired
	}
	return string(plain[8:]), nil
}
