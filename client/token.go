package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

// reasonExpired is the server's name for the refusal of a token whose time is up.
const reasonExpired = "TOKEN_EXPIRED"

// TokenSource returns the token for a call. It is asked on every call, so it should keep what is costly to get.
type TokenSource func(ctx context.Context) (string, error)

// TokenFile returns a source that reads a file which something else keeps fresh, as Kubernetes does a
// projected service account token.
func TokenFile(path string) TokenSource {
	return func(context.Context) (string, error) {
		text, err := os.ReadFile(path)
		return strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")), err
	}
}

func checkToken(token string) error {
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("the token holds a space or a character that no token has")
	}
	return nil
}

// sourcedBearer is bearer for a token that changes.
type sourcedBearer struct {
	bearer
	source TokenSource
}

func (b sourcedBearer) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	token, err := b.source(ctx)
	if err != nil {
		return nil, fmt.Errorf("get the token: %w", err)
	}
	return map[string]string{"authorization": "Bearer " + token}, checkToken(token)
}
