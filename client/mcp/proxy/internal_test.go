package proxy

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCredentialsNeedTLSOffLoopback(t *testing.T) {
	t.Parallel()
	key := http.Header{"X-Key": {"a"}}
	assert.True(t, exposesCredentials(&url.URL{Scheme: "http", Host: "shop.invalid"}, key))
	assert.True(t, exposesCredentials(&url.URL{Scheme: "http", Host: "shop.invalid", User: url.User("a")}, nil))
	assert.False(t, exposesCredentials(&url.URL{Scheme: "http", Host: "shop.invalid"}, nil))
	assert.False(t, exposesCredentials(&url.URL{Scheme: "https", Host: "shop.invalid"}, key))
	assert.False(t, exposesCredentials(&url.URL{Scheme: "http", Host: "[::1]:80"}, key))
}
