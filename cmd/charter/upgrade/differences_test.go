package upgrade_test

// allowDifferences rewrites the two readings where they may differ. Keep it short: a change to what
// users read of their stored data belongs here only together with its upgrade step in the changelog.
func allowDifferences(before, after reading) {
	// The release showed the action that halted its session as deny, although its manual said halt.
	for _, decision := range before.all("audit.decisions") {
		if decision["command"] == haltingCommand {
			decision["effect"] = "halt"
		}
	}

	for _, r := range []reading{before, after} {
		// A wait that has not ended is measured up to the time of the query.
		for _, wait := range r.all("audit.skill_waits") {
			if wait["outcome"] == nil {
				delete(wait, "waited")
			}
		}
	}
}
