package signon

import (
	"context"
	"slices"
	"time"
)

// Workload is a job or a pod whose own token has been verified.
type Workload struct {
	Service   *Service
	Subject   string
	ExpiresAt time.Time
}

// RefreshKeysFor fetches the keys that VerifyWorkload needs for a token, if they are not at hand.
func (p *Providers) RefreshKeysFor(ctx context.Context, raw string) {
	if header, url, err := peek(raw); err == nil && len(p.audiencesOf(url)) > 0 {
		p.issuers[url].refresh(ctx, header)
	}
}

// VerifyWorkload returns the first service that a token is good for. It makes no request, so it may run under a lock.
func (p *Providers) VerifyWorkload(ctx context.Context, raw string) (Workload, error) {
	header, url, err := peek(raw)
	if err != nil {
		return Workload{}, err
	}
	audiences := p.audiencesOf(url)
	if len(audiences) == 0 {
		return Workload{}, errUntrusted("no service of this server has the issuer %.200q", url)
	}
	token, c, err := p.issuers[url].verify(ctx, raw, header, audiences)
	if err != nil {
		return Workload{}, err
	}
	for i := range p.Services {
		if s := &p.Services[i]; s.Issuer == url && slices.Contains(token.Audience, s.Audience) && s.admits(c) {
			return Workload{Service: s, Subject: token.Subject, ExpiresAt: token.Expiry}, nil
		}
	}
	return Workload{}, errUntrusted("no service of this server has the claims of the token of %.200q", token.Subject)
}

func (p *Providers) audiencesOf(issuer string) (audiences []string) {
	for _, service := range p.Services {
		if service.Issuer == issuer {
			audiences = append(audiences, service.Audience)
		}
	}
	return audiences
}
