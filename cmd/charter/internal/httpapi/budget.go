package httpapi

import (
	"strings"
	"sync"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// budget bounds the JSON of large requests in flight, which the server's quotas see only once it is
// decoded. Like them, it gives agents and people a share each, and one token half of a share.
type budget struct {
	perToken int

	mu      sync.Mutex
	byToken map[string]int
	byClass map[bool]int
}

// payer is a caller whom the server has vouched for.
type payer struct {
	token  string
	person bool
}

func newPayer(authorization string, role charterv1.Role) *payer {
	// The scheme's case and the space after it do not make another token.
	_, token, _ := strings.Cut(authorization, " ")
	return &payer{
		token:  strings.TrimSpace(token),
		person: role == charterv1.Role_ROLE_ADMIN || role == charterv1.Role_ROLE_APPROVER || role == charterv1.Role_ROLE_AUDITOR,
	}
}

func newBudget(perToken int) *budget {
	return &budget{perToken: perToken, byToken: map[string]int{}, byClass: map[bool]int{}}
}

// take never waits, since requests that each held a part could wait for one another.
func (b *budget) take(p *payer, bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byToken[p.token]+bytes > b.perToken || b.byClass[p.person]+bytes > 2*b.perToken {
		return false
	}
	b.byToken[p.token] += bytes
	b.byClass[p.person] += bytes
	return true
}

func (b *budget) give(p *payer, bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.byClass[p.person] -= bytes
	if b.byToken[p.token] -= bytes; b.byToken[p.token] == 0 {
		delete(b.byToken, p.token)
	}
}
