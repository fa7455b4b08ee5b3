package console

import (
	"encoding/base64"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestASealOpensOnlyWholeInTimeAndUnderBothKeys(t *testing.T) {
	t.Parallel()
	const token, browser = "charter_secret", "browser-1"
	key, now := NewKey(), time.Now()
	expires := now.Add(time.Hour)
	cookie := newSealer(key).seal(sessionCookie, token, browser, expires)
	s := newSealer(key)

	opened, err := s.open(sessionCookie, cookie, browser, expires.Add(-time.Second))
	require.NoError(t, err)
	require.Equal(t, token, opened)
	_, err = s.open(sessionCookie, cookie, browser, expires)
	require.ErrorIs(t, err, errCookieExpired)
	_, err = newSealer(NewKey()).open(sessionCookie, cookie, browser, now)
	require.ErrorIs(t, err, errUnknownKey)
	_, err = s.open(noticeCookie, cookie, browser, now)
	require.ErrorIs(t, err, errUnknownKey)
	for _, other := range []string{"", "browser-2"} {
		_, err = s.open(sessionCookie, cookie, other, now)
		require.ErrorIs(t, err, errOtherBrowser)
	}

	sealed, err := base64.RawURLEncoding.DecodeString(cookie)
	require.NoError(t, err)
	require.NotContains(t, string(sealed), token)
	for i := range sealed {
		altered := slices.Clone(sealed)
		altered[i] ^= 1
		for _, bad := range [][]byte{altered, sealed[:i]} {
			_, err = s.open(sessionCookie, base64.RawURLEncoding.EncodeToString(bad), browser, now)
			require.ErrorIs(t, err, errUnknownKey, "byte %d", i)
		}
	}
}
