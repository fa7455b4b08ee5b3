package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

func renewsItself(token *charterv1.Token) bool {
	return token.GetKind() == charterv1.TokenKind_TOKEN_KIND_LOGIN && token.GetRole() == charterv1.Role_ROLE_MEMBER
}

// lifeOf says how long a token will work.
func lifeOf(token *charterv1.Token) string {
	if renewsItself(token) {
		return "renews itself"
	}
	return "expires " + cmp.Or(formatTime(token.GetExpiresAt()), "never")
}

// warnOfExpiry adds a line for each token that expires soon. An older server has none to tell of.
func (c *hostCheck) warnOfExpiry(ctx context.Context, server *client.Client) {
	expiring, _ := server.SignOn.ListExpiringTokens(ctx, &charterv1.ListExpiringTokensRequest{})
	for _, token := range expiring.GetTokens() {
		c.found = append(c.found, checkResult{Host: c.host, Check: "expiry", OK: true, Warning: true, Detail: fmt.Sprintf(
			"a token of %s expires %s; before then, an admin runs `charter token create %[1]s`, puts the new one in its place, and runs `charter token revoke %[3]s`",
			token.GetPrincipal(), formatTime(token.GetExpiresAt()), token.GetId())})
	}
}
