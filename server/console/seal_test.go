package console

import (
	"encoding/base64"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestASealOpensOnlyWholeInTimeAndUnderItsKey(t *testing.T) {
	t.Parallel()
	const token = "charter_secret"
	key, now := NewKey(), time.Now()
	expires := now.Add(signInLifetime)
	cookie := newSealer(key).seal(token, expires)
	s := newSealer(key)

	opened, err := s.open(cookie, expires.Add(-time.Second))
	require.NoError(t, err)
	require.Equal(t, token, opened)
	_, err = s.open(cookie, expires)
	require.ErrorIs(t, err, errCookieExpired)
	_, err = newSealer(NewKey()).open(cookie, now)
	require.ErrorIs(t, err, errUnknownKey)

	sealed, err := base64.RawURLEncoding.DecodeString(cookie)
	require.NoError(t, err)
	require.NotContains(t, string(sealed), token)
	for i := range sealed {
		altered := slices.Clone(sealed)
		altered[i] ^= 1
		for _, bad := range [][]byte{altered, sealed[:i]} {
			_, err = s.open(base64.RawURLEncoding.EncodeToString(bad), now)
			require.ErrorIs(t, err, errUnknownKey, "byte %d", i)
		}
	}
}
