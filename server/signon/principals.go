package signon

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// personRoles are the roles that a group can give, the highest first.
var personRoles = []model.Role{model.RoleAdmin, model.RoleApprover, model.RoleAuditor, model.RoleMember}

// maxNameBytes leaves room in a principal's name for its suffix.
const maxNameBytes = 112

// Person is what a provider says of somebody. Issuer and Subject say who they are; the name is only a label.
type Person struct {
	Issuer, Subject string
	Name            string
	// Unverified is set when the provider does not vouch for the name.
	Unverified bool
	Groups     []string
}

var notInNames = model.LazyRegexp(`[^A-Za-z0-9._@-]+`)

// Names returns the names that the person's principal may take, the preferred first. The last ends in
// a digest of who they are. Only a name that the provider vouches for is offered without that.
func (p Person) Names() []string {
	fit := strings.TrimLeft(notInNames().ReplaceAllString(p.Name, "-"), "._@-")
	if fit = fit[:min(len(fit), maxNameBytes)]; fit == "" {
		fit = "person"
	}
	sum := sha256.Sum256([]byte(p.Issuer + "\x00" + p.Subject))
	distinct := fmt.Sprintf("%s+%x", fit, sum[:5])
	if fit != p.Name || p.Unverified {
		return []string{distinct}
	}
	return []string{fit, distinct}
}

// Principal returns what a person's groups make them, with no name. It has the highest of their roles,
// in the fleets for which they have that role, so that no role spreads to the fleets of a lower one.
// Its Role is empty if they have none.
func (p *People) Principal(person Person) model.Principal {
	scopeOf := func(roles ...model.Role) (scope model.FleetScope) {
		for _, entry := range p.Roles {
			if slices.Contains(roles, entry.Role) && slices.Contains(person.Groups, entry.Group) {
				if entry.AllFleets {
					return model.FleetScope{AllFleets: true}
				}
				scope.Fleets = sortedSet(append(scope.Fleets, entry.Fleets...))
			}
		}
		return scope
	}
	// An auditor only reads, and so runs no agents.
	member := scopeOf(model.RoleAdmin, model.RoleApprover, model.RoleMember)
	principal := model.Principal{Groups: person.Groups, SignOn: &model.SignOnIdentity{
		Issuer: person.Issuer, Subject: person.Subject, MemberOfAllFleets: member.AllFleets, MemberOfFleets: member.Fleets,
	}}
	for _, role := range personRoles {
		if scope := scopeOf(role); !scope.IsEmpty() {
			principal.Role, principal.FleetScope = role, scope
			break
		}
	}
	return principal
}

// Principal returns the service's principal.
func (s *Service) Principal() model.Principal {
	return model.Principal{
		Name: s.Name, Role: s.Role, FleetScope: model.FleetScope{AllFleets: s.AllFleets, Fleets: sortedSet(s.Fleets)},
		Groups: s.Groups, SignOn: &model.SignOnIdentity{Issuer: s.Issuer},
	}
}

// admits reports whether a token of the service's issuer and audience has the claims that it asks for.
func (s *Service) admits(c claims) bool {
	for name, patterns := range s.Claims {
		if !slices.ContainsFunc(c.values(name), func(value string) bool {
			return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, value) })
		}) {
			return false
		}
	}
	return true
}

// matches takes * for any text. A glob would also give meaning to the / ? [ and { that claims hold.
func matches(pattern, value string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(value, parts[0])
	if len(parts) == 1 {
		return pattern == value
	}
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

// claims are those of a token, or of a provider's userinfo. They stay as JSON so that no long number is rounded.
type claims map[string]json.RawMessage

// find returns a claim. Dots lead into objects, but may also be part of a name, as in kubernetes.io.namespace.
func (c claims) find(name string) json.RawMessage {
	if value, ok := c[name]; ok {
		return value
	}
	for i, char := range name {
		var inner claims
		if char == '.' && json.Unmarshal(c[name[:i]], &inner) == nil {
			if value := inner.find(name[i+1:]); value != nil {
				return value
			}
		}
	}
	return nil
}

// values returns a claim as text: each item of a list, or else its one value.
func (c claims) values(name string) (values []string) {
	claim := c.find(name)
	var items []json.RawMessage
	if json.Unmarshal(claim, &items) != nil {
		items = []json.RawMessage{claim}
	}
	for _, item := range items {
		var value any
		_ = json.Unmarshal(item, &value) // A claim that is absent has no value.
		switch value := value.(type) {
		case string:
			values = append(values, value)
		case bool:
			values = append(values, strconv.FormatBool(value))
		case float64:
			values = append(values, string(item))
		}
	}
	return values
}

// value returns a claim that has one value, and else "".
func (c claims) value(name string) string {
	if values := c.values(name); len(values) == 1 {
		return values[0]
	}
	return ""
}
