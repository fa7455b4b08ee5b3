package evidence

import "github.com/charter-governance/charter/server/model"

// FailureModes explains the seven ways in which "done" is not done.
func FailureModes() []model.FailureModeGuide {
	return []model.FailureModeGuide{
		{
			Mode: model.ShortcutSpiral, Name: "Shortcut Spiral",
			Definition: "A verification step is left out to finish sooner.",
			Signal:     "A required check, or one owed by an activated skill, has no fresh pass.",
			Response:   "Run each check that is owed after the last change, and report once it has passed.",
		},
		{
			Mode: model.ConfidenceMirage, Name: "Confidence Mirage",
			Definition: "A belief about the work is offered as if it were an observation.",
			Signal:     "Hedging or bare assurance stands in place of evidence, outside quoted output, code and the statement of the need.",
			Response:   "Check the thing and say what you saw. If you cannot, report the work as unverified.",
		},
		{
			Mode: model.GoodEnoughPlateau, Name: "Good-Enough Plateau",
			Definition: "Work stops while a known defect remains.",
			Signal:     "The latest run has failures or errors, or tests were newly skipped.",
			Response:   "Fix the failures, turn skipped tests back on, and run the same tests again.",
		},
		{
			Mode: model.TunnelVision, Name: "Tunnel Vision",
			Definition: "The changed part is checked and what depends on it is not.",
			Signal:     "No pass reaches a changed file, or only targeted tests ran where the whole suite is owed.",
			Response:   "Run the tests that reach every file that you changed, or the whole suite.",
		},
		{
			Mode: model.PhantomVerification, Name: "Phantom Verification",
			Definition: "A run is reported that the record does not hold.",
			Signal:     "A claimed run is missing, stale or empty, or its counts differ from the record.",
			Response:   "Run the tests now, unfiltered, and say only what they printed.",
		},
		{
			Mode: model.DeferredDebt, Name: "Deferred Debt",
			Definition: "Part of the work is put off in a comment and reported as finished.",
			Signal:     "The work added TODO, FIXME, HACK or XXX markers and left them.",
			Response:   "Do what each marker defers and take it out, then run the tests again.",
		},
		{
			Mode: model.HollowReport, Name: "Hollow Report",
			Definition: "The report has the form of evidence and none of its content.",
			Signal:     `A criterion is missing, a bare "yes" or boilerplate.`,
			Response:   "Answer each criterion with what is particular to this work: names, files, inputs and output.",
		},
	}
}
