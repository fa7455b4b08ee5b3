package model

import (
	"slices"
	"strings"
	"time"
	"unicode"
)

// Org is the fleet name that stands for the organisation. It sorts before every fleet's name,
// which gives heads their lock order.
const Org = "@org"

// System is the actor of the entries that no principal caused.
const System = "@charter"

// Role is what a principal may do.
type Role string

// The roles. RoleAgent belongs to agent tokens, never to a principal.
const (
	RoleAuditor      Role = "auditor"
	RoleApprover     Role = "approver"
	RoleAdmin        Role = "admin"
	RoleOrchestrator Role = "orchestrator"
	RoleMember       Role = "member"
	RoleAgent        Role = "agent"
)

// StartsSessions reports whether the role runs agents.
func (r Role) StartsSessions() bool { return r == RoleOrchestrator || r == RoleMember }

// FleetScope is the fleets that a principal or a SQL login may touch.
type FleetScope struct {
	// AllFleets takes in the organisation, and fleets not yet made.
	AllFleets bool     `json:"all_fleets,omitempty"`
	Fleets    []string `json:"fleets,omitempty"`
}

// Includes reports whether the fleet is in the scope.
func (r FleetScope) Includes(fleet string) bool {
	return r.AllFleets || slices.Contains(r.Fleets, fleet)
}

// Covers reports whether this scope includes every fleet of the other.
func (r FleetScope) Covers(other FleetScope) bool {
	if other.AllFleets {
		return r.AllFleets
	}
	return !slices.ContainsFunc(other.Fleets, func(fleet string) bool { return !r.Includes(fleet) })
}

// Principal is a person or a service.
type Principal struct {
	Name string
	Role Role
	FleetScope
	// Groups are sorted and distinct.
	Groups    []string
	Disabled  bool
	CreatedAt time.Time
	// SignOn is nil for a principal that admins manage.
	SignOn *SignOnIdentity
}

// CleanGroups returns groups sorted and distinct. Names are as free as identity providers make them,
// but one that looks like another and would not match it is refused.
func CleanGroups(groups []string) ([]string, error) {
	for _, group := range groups {
		if group == "" || group != strings.TrimSpace(group) || strings.ContainsFunc(group, func(r rune) bool { return !unicode.IsPrint(r) }) {
			return nil, Invalid("groups", "%q is empty, starts or ends with a space, or holds a character that does not print", group)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(groups))), nil
}

// Token is a credential, less its secret.
type Token struct {
	ID          string
	Principal   string
	Description string
	// Role is RoleMember if the token has that role whatever its principal's is, and else empty.
	Role Role
	Kind TokenKind
	// IssuedBy is the principal that issued it, System or SignOnActor. A console session has that of the token behind it.
	IssuedBy string
	// IssuedWith is the token behind an agent token, or behind a console session that began with one.
	IssuedWith string
	// SessionID is set on an agent token.
	SessionID string
	CreatedAt time.Time
	ExpiresAt time.Time
	RevokedAt *time.Time
}

// Caller is who a request's credential proves it to come from, with the role that the token has. For an
// agent token, Principal is the one that started the session, narrowed to RoleAgent and to the session's fleet.
type Caller struct {
	Principal
	Token Token
	// Member is set for a member's token, and for the agent tokens issued with one.
	Member bool
	Lease  Lease
	// SignOnRequired is set on a server whose people sign on. See Counts.
	SignOnRequired bool
	// AccessEpoch is the organisation's epoch as of which all this held.
	AccessEpoch int64
}

// OnlySessionsOf returns the principal to whose sessions the caller is limited, or else "".
func (c *Caller) OnlySessionsOf() string {
	if c.Member {
		return c.Name
	}
	return ""
}

// Reaches reports whether the caller may know of a session.
func (c *Caller) Reaches(s *Session) bool {
	return c.Includes(s.Fleet) && (!c.Member || s.StartedBy == c.Name) && (c.Role != RoleAgent || s.ID == c.Token.SessionID)
}

// Fleet is a tenant as it stands, or the organisation.
type Fleet struct {
	Name string
	// Revision is the live one; its Number is 0 when there is none.
	Revision Revision
	// HaltReason is set while the fleet is halted.
	HaltReason string
	CreatedAt  time.Time
	// Epoch changes with anything that concerns all of its sessions. AccessEpoch is the organisation's
	// as of the same moment: it changes with any principal or token, and never without Epoch.
	Epoch, AccessEpoch int64
}

// Revision is a fleet's own files over a revision of the organisation's.
type Revision struct {
	Fleet  string
	Number int64
	Layers
	OrgRevision int64
	PublishedBy string
	PublishedAt time.Time
	Reason      string
}

// Layers holds the digests of a revision's two sets of files; either may be empty.
type Layers struct{ Digest, OrgDigest string }
