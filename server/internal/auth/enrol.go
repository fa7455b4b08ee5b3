package auth

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/signon"
	"github.com/charter-governance/charter/store"
)

const (
	reasonRegrouped = "the identity provider's groups, or the roles that they give, have changed"
	reasonNoRole    = "no group gives a role any more"
	reasonNoAgents  = "no group lets this person run agents any more"
	// endAtOnce is how many of a person's sign-ins are read at a time.
	endAtOnce = 100
)

// enrol makes a person's principal what their groups say, and returns it. If they give no role, it has
// none. A person is found by issuer and subject alone, so no name can lead to another's principal.
func (s *SignOn) enrol(ctx context.Context, tx *store.Tx, person signon.Person) (model.Principal, error) {
	wanted := s.providers.People.Principal(person)
	known, found, err := tx.PrincipalOf(ctx, person.Issuer, person.Subject)
	switch {
	case err != nil || known.Disabled:
		return known, err
	case !found && wanted.Role == "":
		return wanted, nil
	case !found:
		return createPerson(ctx, tx, wanted, person.Names())
	}
	wanted.Name = known.Name
	stored, reason := wanted, reasonRegrouped
	if wanted.Role == "" {
		// A principal must have a role. A member of no fleet has one that allows nothing.
		stored.Role, stored.FleetScope, reason = model.RoleMember, known.FleetScope, reasonNoRole
	}
	if sameAccess(stored, known) {
		return wanted, nil
	}
	if err := tx.UpdatePrincipal(ctx, model.SignOnActor, stored, reason); err != nil {
		return wanted, err
	}
	return wanted, endLostSignIns(ctx, tx, wanted)
}

func createPerson(ctx context.Context, tx *store.Tx, p model.Principal, names []string) (_ model.Principal, err error) {
	for _, p.Name = range names {
		if err = tx.CreatePrincipal(ctx, model.SignOnActor, p); !isKind(err, model.KindExists) {
			break
		}
	}
	return p, err
}

func isKind(err error, kind model.ErrorKind) bool {
	refusal, ok := errors.AsType[*model.Error](err)
	return ok && refusal.Kind == kind
}

// sameAccess compares two principals that sign on.
func sameAccess(a, b model.Principal) bool {
	same := func(a, b model.FleetScope) bool { return a.Covers(b) && b.Covers(a) }
	return a.Role == b.Role && same(a.FleetScope, b.FleetScope) && slices.Equal(a.Groups, b.Groups) &&
		a.SignOn.Issuer == b.SignOn.Issuer && same(a.SignOn.MemberScope(), b.SignOn.MemberScope())
}

// endLostSignIns revokes the tokens that a person's groups no longer allow.
func endLostSignIns(ctx context.Context, tx *store.Tx, p model.Principal) error {
	if !p.SignOn.MemberScope().IsEmpty() {
		return nil
	}
	reason := reasonNoAgents
	if p.Role == "" {
		reason = reasonNoRole
	}
	for after := ""; ; {
		tokens, err := tx.SignIns(ctx, everywhere, p.Name, after, endAtOnce)
		if err != nil || len(tokens) == 0 {
			return err
		}
		for _, token := range tokens {
			if after = token.ID; p.Role == "" || token.Role == model.RoleMember {
				if _, err := tx.RevokeToken(ctx, signOnActor, token.ID, reason); err != nil {
					return err
				}
			}
		}
	}
}

var signOnActor = model.Principal{Name: model.SignOnActor, FleetScope: everywhere}

// Start makes the principal of each service what the settings say, and logs what else would keep somebody out.
func (s *SignOn) Start(ctx context.Context) error {
	if s.providers == nil {
		return nil
	}
	for _, fleet := range s.providers.Fleets() {
		if _, err := s.store.Fleet(ctx, fleet); isKind(err, model.KindNotFound) {
			s.log.WarnContext(ctx, "the settings of sign-on name a fleet that does not exist yet", "fleet", fleet)
		}
	}
	if len(s.providers.Services) == 0 {
		return nil
	}
	return s.store.Update(ctx, model.Org, func(tx *store.Tx) error {
		for _, service := range s.providers.Services {
			if err := enrolService(ctx, tx, service.Principal()); err != nil {
				return fmt.Errorf("service %s: %w", service.Name, err)
			}
		}
		return nil
	})
}

// Probe logs each provider that does not answer.
func (s *SignOn) Probe(ctx context.Context) {
	if s.providers != nil {
		s.providers.Probe(ctx)
	}
}

func enrolService(ctx context.Context, tx *store.Tx, wanted model.Principal) error {
	known, err := tx.Principal(ctx, everywhere, wanted.Name)
	switch {
	case isKind(err, model.KindNotFound):
		return tx.CreatePrincipal(ctx, model.SignOnActor, wanted)
	case err != nil:
		return err
	case known.SignOn == nil || known.SignOn.IsPerson():
		return errors.New("a principal that is no service of these settings has that name; choose another")
	case known.Disabled || sameAccess(wanted, known):
		return nil
	}
	return tx.UpdatePrincipal(ctx, model.SignOnActor, wanted, "the settings of sign-on have changed")
}

// errSignsOn keeps an admin from acting as, or granting anything to, a principal that a provider vouches for.
func errSignsOn(p model.Principal) error {
	return model.Refuse(model.KindPrecondition, "PRINCIPAL_SIGNS_ON",
		"%s signs on through %s, which alone gives it tokens, a role, fleets and groups; an admin can only disable it or revoke its sign-ins", p.Name, p.SignOn.Issuer)
}
