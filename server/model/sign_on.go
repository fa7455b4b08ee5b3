package model

import "time"

// SignOnActor is the actor of what rests on an identity provider's word, and so the issuer of the tokens that do.
const SignOnActor = "@sign-on"

// SignInLifetime is how long a console session lasts, and a login with a person's whole role.
const SignInLifetime = 12 * time.Hour

// principalName keeps to ASCII, so that no name can pass for another.
var principalName = LazyRegexp(`^[A-Za-z0-9][A-Za-z0-9._@+-]{0,127}$`)

// IsPrincipalName reports whether a principal may have this name.
func IsPrincipalName(name string) bool { return principalName().MatchString(name) }

// TokenKind says how a token came about. It is empty for one that an admin issued, and for an agent's.
type TokenKind string

// The kinds of sign-in.
const (
	TokenConsole  TokenKind = "console"
	TokenLogin    TokenKind = "login"
	TokenWorkload TokenKind = "workload" // It stands for the tokens that one workload brings in one day.
)

// SignOnIdentity ties a principal to an identity provider, which then decides its role, fleets and groups.
type SignOnIdentity struct {
	Issuer string `json:"issuer"`
	// Subject is set for a person, and empty for a service.
	Subject string `json:"subject,omitempty"`
	// These are the fleets in which a person's own agents may work, whatever the fleets of their role.
	MemberOfAllFleets bool     `json:"member_of_all_fleets,omitempty"`
	MemberOfFleets    []string `json:"member_of_fleets,omitempty"`
}

// IsPerson reports whether the identity is that of a person. It may be nil.
func (s *SignOnIdentity) IsPerson() bool { return s != nil && s.Subject != "" }

// MemberScope returns the fleets of a person's member tokens.
func (s *SignOnIdentity) MemberScope() FleetScope {
	return FleetScope{AllFleets: s.MemberOfAllFleets, Fleets: s.MemberOfFleets}
}

// IsEmpty reports whether the scope has no fleet.
func (r FleetScope) IsEmpty() bool { return !r.AllFleets && len(r.Fleets) == 0 }

// Lease is how long a provider's word for a token holds. It is zero for a token that needs none.
type Lease struct {
	// RenewAt is when to ask the provider again, if this token's holder can.
	RenewAt time.Time
	Until   time.Time
}

// Lapsed reports whether the token must be refused until its lease is renewed.
func (l Lease) Lapsed(now time.Time) bool { return !l.Until.IsZero() && !now.Before(l.Until) }

// Due reports whether it is time to renew the lease.
func (l Lease) Due(now time.Time) bool { return !l.RenewAt.IsZero() && !now.Before(l.RenewAt) }

// InTime reports whether neither the caller's token nor its lease has run out since it was authenticated.
func (c *Caller) InTime(now time.Time) bool {
	return now.Before(c.Token.ExpiresAt) && !c.Lease.Lapsed(now)
}

// ErrTokenExpired refuses a token whose time is up.
func ErrTokenExpired(at time.Time) error {
	return Refuse(KindUnauthenticated, "TOKEN_EXPIRED", "the token expired at %s", at.UTC().Format(time.RFC3339))
}

// VoteOrigin says what proved the voter.
type VoteOrigin struct {
	// IssuedBy is the issuer of the voter's token. It is empty for a vote from before issuers were recorded.
	IssuedBy string `json:"issued_by,omitempty"`
	// SignedOn is set when the identity provider vouched for a person.
	SignedOn bool `json:"signed_on,omitempty"`
}

// VoteOrigin returns the origin of the caller's votes.
func (c *Caller) VoteOrigin() VoteOrigin {
	return VoteOrigin{IssuedBy: c.Token.IssuedBy, SignedOn: c.Token.IssuedBy == SignOnActor && c.SignOn.IsPerson()}
}

// Counts reports whether a vote, the caller's or an earlier one, counts toward a quorum on the server that is called.
func (c *Caller) Counts(vote VoteOrigin) bool { return vote.SignedOn || !c.SignOnRequired }

// ErrSignOnRequired refuses a vote that would not count.
var ErrSignOnRequired = &Error{
	Kind: KindForbidden, Reason: "SIGN_ON_REQUIRED",
	Message: "only the votes of people who have signed on count here: sign on in the console, or run `charter login --full-role`",
}

// SharesIssuer reports whether one person could have cast two voters' votes: by issuing both tokens, or the other voter's.
func SharesIssuer(voterA string, a VoteOrigin, voterB string, b VoteOrigin) bool {
	sameIssuer := a.IssuedBy != "" && a.IssuedBy == b.IssuedBy && !a.SignedOn && !b.SignedOn
	return voterA != voterB && (sameIssuer || a.IssuedBy == voterB || b.IssuedBy == voterA)
}
