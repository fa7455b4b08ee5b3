package constitution

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// evidenceGateType is the type of a constraint that stands for the gate itself.
const evidenceGateType = "evidence-gate"

func (b *builder) mergeChecks() {
	checks := b.org.config.checks
	position := map[string]int{}
	for i := range checks {
		b.linkCheck(&checks[i], b.orgNames)
		position[checks[i].Name] = i
	}
	for _, k := range b.fleet.config.checks {
		b.linkCheck(&k, b.names)
		i, inherited := position[k.Name]
		switch {
		case !inherited && k.Name == model.TestsCheck && len(k.Inputs) > 0 && b.orgOwnsGate():
			b.errorf(k.At, "inputs would narrow the changes that make a test run stale, and a fleet may only tighten the organisation's gate")
		case !inherited:
			k.AddsOnly = k.Name == model.TestsCheck && b.orgReliesOnTests()
			checks = append(checks, k)
		case checks[i].overridable:
			checks[i] = k
		case !sameCheck(checks[i].Check, k.Check):
			b.errorf(k.At, "check %.80q is the organisation's and is not overridable: choose another name", k.Name)
		}
	}
	b.knownChecks = []string{model.TestsCheck}
	for _, k := range checks {
		b.out.Checks = append(b.out.Checks, k.Check)
		b.knownChecks = append(b.knownChecks, k.Name)
	}
	slices.Sort(b.knownChecks)
	b.knownChecks = slices.Compact(b.knownChecks)
}

// orgReliesOnTests reports whether the organisation's gate, or a rule that it requires of the fleet, rests on the tests check.
func (b *builder) orgReliesOnTests() bool {
	return b.orgOwnsGate() || slices.ContainsFunc(b.org.rules, func(r rule) bool {
		return slices.ContainsFunc(r.requires, func(m mention) bool { return m.name == model.TestsCheck })
	})
}

// lintFleetTests tells a fleet how much of its tests check counts for the organisation.
func (b *builder) lintFleetTests() {
	k, declared := b.out.Check(model.TestsCheck)
	if !declared || !k.AddsOnly {
		return
	}
	const wayOut = "The organisation can declare them, or set `tests: {overridable: true}`"
	if len(k.Commands) > 0 {
		b.warnf(k.At, "the organisation relies on the check \"tests\": for its rules and its gate, these commands count only when their output shows a test runner that Charter knows. %s", wayOut)
	}
	var ignored []string
	for key, isSet := range map[string]bool{"tool": len(k.Tools) > 0, "inputs": len(k.Inputs) > 0, "subject": k.Subject != "", "pass_pattern": k.PassPattern != ""} {
		if isSet {
			ignored = append(ignored, key)
		}
	}
	if slices.Sort(ignored); len(ignored) > 0 {
		b.warnf(k.At, "the organisation relies on the check \"tests\": its rules and its gate ignore a fleet's %s. %s", strings.Join(ignored, ", "), wayOut)
	}
}

func sameCheck(a, b model.Check) bool {
	a.At = b.At
	return reflect.DeepEqual(a, b)
}

func (b *builder) linkCheck(k *check, n names) {
	if k.proves.name == "" {
		return
	}
	switch ids := b.resolve(n, k.proves, model.SeverityError); {
	case len(ids) == 1:
		k.Proves = ids[0]
	case len(ids) > 1:
		b.errorf(k.proves.at, "proves: %.80q is the source of several constraints: name one of %.300s", k.proves.name, strings.Join(ids, ", "))
	}
}

// requireCheck reports a name that is no check.
func (b *builder) requireCheck(m mention) bool {
	_, known := slices.BinarySearch(b.knownChecks, m.name)
	if !known && !b.org.configBroken && !b.fleet.configBroken {
		b.errorf(m.at, "unknown check %.80q: %s does not declare it%s", m.name, ConfigFile, b.hintIfShown(m.name, b.knownChecks))
	}
	return known
}

// addOnly appends a fleet's definitions to the organisation's, none of which it may change.
func addOnly[T any](r *report, kind string, org, fleet []located[T], name func(T) string) []T {
	var merged []T
	byName := map[string]T{}
	for _, item := range slices.Concat(org, fleet) {
		switch inherited, taken := byName[name(item.value)]; {
		case !taken:
			byName[name(item.value)] = item.value
			merged = append(merged, item.value)
		case !reflect.DeepEqual(inherited, item.value):
			r.errorf(item.at, "%s %.80q is defined by the organisation, and a fleet cannot redefine it", kind, name(item.value))
		}
	}
	return merged
}

// orgOwnsGate reports whether the organisation has said what a report owes.
func (b *builder) orgOwnsGate() bool {
	return b.org.config.setsProfiles || len(b.org.config.criteria) > 0 ||
		slices.ContainsFunc(b.org.registry, func(g registration) bool { return g.kind == evidenceGateType && !g.overridable })
}

func (b *builder) mergeGate() {
	b.out.Criteria = addOnly(b.report, "criterion", b.org.config.criteria, b.fleet.config.criteria, func(c model.Criterion) string { return c.Name })
	style := b.reportStyle()
	var profiles []profile
	position := map[string]int{}
	for i, p := range b.org.config.profiles {
		profiles, position[p.Name] = append(profiles, p.withDefaults(style)), i
	}
	owned, floor := b.orgOwnsGate(), profile{}.withDefaults(style).GateProfile
	for _, criterion := range b.org.config.criteria {
		floor.Criteria = append(floor.Criteria, criterion.value.Name) // Owed wherever no profile applies.
	}
	for _, p := range b.fleet.config.profiles {
		p = p.withDefaults(style)
		if i, inherited := position[p.Name]; inherited {
			b.tightenProfile(&profiles[i], p)
			continue
		}
		if owned {
			b.requireAsMuch(p, floor)
		}
		profiles = append(profiles, p)
	}
	b.checkProfiles(profiles)
	for _, p := range profiles {
		b.out.Profiles = append(b.out.Profiles, p.GateProfile)
	}
}

// tightenProfile lets a fleet add to what one of the organisation's profiles owes.
func (b *builder) tightenProfile(inherited *profile, p profile) {
	if len(p.Paths)+len(p.TaskTypes) == 0 {
		p.Paths, p.TaskTypes = inherited.Paths, inherited.TaskTypes
	}
	if !slices.Equal(p.Paths, inherited.Paths) || !slices.Equal(p.TaskTypes, inherited.TaskTypes) {
		b.errorf(p.at, "profile %.80q is the organisation's: a fleet may add to its criteria and checks, but not change its paths or task_types", p.Name)
	}
	b.requireAsMuch(p, inherited.GateProfile)
	p.WholeSuite = p.WholeSuite || inherited.WholeSuite
	p.TestsOnlyForCode = p.TestsOnlyForCode && (inherited.TestsOnlyForCode || !slices.Contains(inherited.Checks, model.TestsCheck))
	*inherited = p
}

func (b *builder) requireAsMuch(p profile, floor model.GateProfile) {
	dropped := unique(slices.Concat(missing(floor.Criteria, p.Criteria), missing(floor.Checks, p.Checks)))
	if len(dropped) > 0 {
		b.errorf(p.at, "profile %.80q drops %.300s, and a fleet may only tighten the organisation's gate", p.Name, strings.Join(dropped, ", "))
	}
}

func missing(wanted, have []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return slices.Contains(have, name) })
}

func (b *builder) checkProfiles(profiles []profile) {
	known, owed := model.BuiltinCriteria(), map[string]bool{}
	for _, criterion := range b.out.Criteria {
		known = append(known, criterion.Name)
	}
	slices.Sort(known)
	catchAll := ""
	for _, p := range profiles {
		for _, m := range p.checks {
			b.requireCheck(m)
		}
		for _, m := range p.criteria {
			owed[m.name] = true
			if _, found := slices.BinarySearch(known, m.name); !found && !b.org.configBroken {
				b.errorf(m.at, "unknown criterion %.80q%s", m.name, b.hintIfShown(m.name, known))
			}
		}
		if catchAll != "" {
			b.warnf(p.at, "profile %.80q never applies: %.80q comes before it and matches every session", p.Name, catchAll)
		} else if len(p.Paths)+len(p.TaskTypes) == 0 {
			catchAll = p.Name
		}
	}
	for _, criterion := range b.published.config.criteria {
		if catchAll != "" && !owed[criterion.value.Name] {
			b.warnf(criterion.at, "no report owes criterion %.80q: no profile lists it, and %.80q matches every session", criterion.value.Name, catchAll)
		}
	}
}

// reportStyle is empty, and so written, when neither layer chooses.
func (b *builder) reportStyle() model.ReportStyle {
	return cmp.Or(b.fleet.config.reportStyle.value, b.org.config.reportStyle.value)
}

func (b *builder) mergeReportStyle(s *model.Settings) {
	org, fleet := b.org.config.reportStyle, b.fleet.config.reportStyle
	s.Report, s.OrgKeepsGate = b.reportStyle(), b.orgOwnsGate()
	if fleet.value == model.ReportAssembled && org.value != model.ReportAssembled && (org.isSet || s.OrgKeepsGate) {
		b.errorf(fleet.at, "report: the organisation keeps a written gate, and a fleet cannot choose %q: take this line out, or set it in the organisation's %s", fleet.value, ConfigFile)
	}
}

func (b *builder) mergeSettings() {
	org, fleet, s := b.org.config, b.fleet.config, model.DefaultSettings()
	s.Strict = org.strict.value || fleet.strict.value
	if org.strict.value && fleet.strict.isSet && !fleet.strict.value {
		b.errorf(fleet.strict.at, "strict: the organisation sets it, and a fleet cannot switch it off")
	}
	tighten(b.report, &s.Quorum, "quorum", org.quorum, fleet.quorum, "lower")
	tighten(b.report, &s.ApprovalTTL, "ttl", org.approvalTTL, fleet.approvalTTL, "raise")
	tighten(b.report, &s.MaxRejections, "max_rejections", org.maxRejections, fleet.maxRejections, "raise")
	tighten(b.report, &s.IdleTimeout, "idle_timeout", org.idleTimeout, fleet.idleTimeout, "raise")
	tighten(b.report, &s.RedeliverAfter, "redeliver_after", org.redeliverAfter, fleet.redeliverAfter, "raise")
	b.mergeReportStyle(&s)
	b.out.Settings = s
	b.mergePrivacy()
}

// tighten takes the fleet's value, else the organisation's, and refuses a move in the looser
// direction: "raise" or "lower". A value of zero is absent, or has been reported.
func tighten[T cmp.Ordered](r *report, into *T, key string, org, fleet setting[T], looser string) {
	var zero T
	*into = cmp.Or(fleet.value, org.value, *into)
	if org.value != zero && fleet.value != zero && fleet.value != org.value && (fleet.value > org.value) == (looser == "raise") {
		r.errorf(fleet.at, "%s: the organisation sets %v, and a fleet cannot %s it", key, org.value, looser)
	}
}
