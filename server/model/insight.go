package model

import "time"

// LateAfterActions is how many actions make up the early part of a session.
const LateAfterActions = 50

// Observation is a decision, or the verdict on a first report, as the drift monitor sees it.
type Observation struct {
	Seq   int64
	At    time.Time
	Agent string
	// Report tells a verdict from a decision.
	Report bool
	// Failed is set on a denial, and on a report that was not accepted.
	Failed bool
	// Repeat is set on a denial that directly follows another in its session.
	Repeat bool
	Modes  []FailureMode
	// Late and Compacted say where in its session it came.
	Late, Compacted bool
}

// SkillUse is a skill version that sessions have activated.
type SkillUse struct {
	// Fleet is the skill's own, which may be Org.
	Fleet   string      `json:"skill_fleet"`
	Name    string      `json:"name"`
	Version string      `json:"version"`
	Source  SkillSource `json:"source"`
}

// FirstReport is the verdict on the first report of a piece of work.
type FirstReport struct {
	Seq      int64
	At       time.Time
	TaskType string
	Accepted bool
	// Skills are those that its session had activated by then.
	Skills []SkillUse
}

// AcceptedWork is what a session did up to its accepted report.
type AcceptedWork struct {
	SessionID, WorkspaceRoot string
	History                  []Event
}
