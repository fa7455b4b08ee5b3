package console

import (
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// section is an entry of the navigation.
type section struct {
	Name, Path string
	// Group is the heading above the entry, if it starts a group.
	Group    string
	Current  bool
	OneFleet bool
	// auditorsOnly hides the entry from other roles. fleetOnly is set where the organisation has no such page.
	auditorsOnly, fleetOnly bool
}

var sections = []section{
	{Name: "Inbox", Path: "/", Group: "Review"},
	{Name: "Skills", Path: "/skills"},
	{Name: "Escalations", Path: "/escalations", fleetOnly: true},
	{Name: "Sessions", Path: "/sessions", fleetOnly: true},
	{Name: "History", Path: "/history", auditorsOnly: true},
	{Name: "Integrity", Path: "/integrity", auditorsOnly: true},
	{Name: "Constitution", Path: "/constitution", Group: "Governance", OneFleet: true},
	{Name: "Rules", Path: "/rules", OneFleet: true},
	{Name: "Exceptions", Path: "/exceptions", auditorsOnly: true, fleetOnly: true},
	{Name: "Registry", Path: "/registry", OneFleet: true},
	{Name: "Revisions", Path: "/revisions", auditorsOnly: true},
	{Name: "Try", Path: "/try", OneFleet: true, fleetOnly: true},
	{Name: "Drift", Path: "/drift", Group: "Trends", auditorsOnly: true, fleetOnly: true},
	{Name: "Routing", Path: "/routing", OneFleet: true, auditorsOnly: true, fleetOnly: true},
	{Name: "Skill outcomes", Path: "/outcomes", auditorsOnly: true, fleetOnly: true},
}

// Section returns the entry of the navigation that the page lies under.
func (v *visit) Section() section {
	for _, s := range sections {
		if strings.HasPrefix(v.r.URL.Path+"/", s.Path+"/") {
			return s
		}
	}
	return sections[0]
}

// Sections returns the navigation. Its links keep a fleet that was chosen from the menu, but the inbox's never does.
// On the page of one skill or rule, the address names that item's fleet, which is no choice and must narrow no list.
func (v *visit) Sections() (offered []section) {
	fleet, chosen := v.Query("fleet"), v.r.URL.Path == v.Section().Path
	for _, s := range sections {
		if s.auditorsOnly && !v.CanAudit() {
			continue
		}
		s.Current = s.Path == v.Section().Path
		if (s.OneFleet || chosen && s.Path != "/") && v.Includes(fleet) && (fleet != model.Org || !s.fleetOnly) {
			s.Path = link(s.Path, "fleet", fleet)
		}
		offered = append(offered, s)
	}
	return offered
}

// FleetChoices returns the fleets that the page's section can be narrowed to.
func (v *visit) FleetChoices() (names []string) {
	if v.Viewer.GetAllFleets() && v.CanAudit() && !v.Section().fleetOnly {
		names = append(names, model.Org)
	}
	for _, fleet := range v.Fleets {
		names = append(names, fleet.GetName())
	}
	return names
}
