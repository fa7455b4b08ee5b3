package model

import "fmt"

// SkillNotice tells a session that a skill which it holds was withdrawn. It is stored as these
// facts and worded only when it is shown, so that verification does not depend on the wording.
type SkillNotice struct {
	Name    string     `json:"-"`
	Version string     `json:"-"`
	State   SkillState `json:"state"`
	Reason  string     `json:"reason"`
	// Withheld is set when a fleet's constitution keeps out a skill that the organisation still approves.
	Withheld bool `json:"withheld,omitempty"`
}

// Message is the denial that the session's next action gets.
func (n SkillNotice) Message() string {
	return fmt.Sprintf("The skill %s@%s, which this session uses, was %s. Stop following it, and check what you did under it; "+
		"then repeat this action if it is still right. The reason: %s", n.Name, n.Version, n.State, n.Reason)
}
