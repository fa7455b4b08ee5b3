package revisions

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/internal/sliceutil"
	"github.com/charter-governance/charter/server/model"
)

// ErrMoved means that a publish came between the read that prepared a change and its lock.
var ErrMoved = errors.New("the revision moved")

// RetryIfMoved repeats an attempt for as long as it returns ErrMoved. Preparing a change before
// the lock keeps compiling from holding up other decisions, at the price of a rare retry.
func RetryIfMoved(attempt func() error) error {
	for range 16 {
		if err := attempt(); !errors.Is(err, ErrMoved) {
			return err
		}
	}
	return model.Refuse(model.KindUnavailable, "REVISION_MOVING", "the constitution is being published again and again; retry")
}

// ErrNoConstitution refuses a request that needs a revision, in a fleet that has none.
func ErrNoConstitution(fleet string) error {
	return model.Refuse(model.KindPrecondition, "NO_CONSTITUTION", "fleet %q has no constitution; an admin must run charter apply", fleet)
}

// ErrFolder refuses a governance folder, and lists the errors among its problems.
func ErrFolder(problems []model.Problem) error {
	faults := onlyErrors(problems)
	return &model.Error{
		Kind: model.KindInvalid, Reason: "INVALID_FOLDER", Field: "files", Problems: faults,
		Message: fmt.Sprintf("files: nothing was published, because of %d error(s):\n%s", len(faults), listErrors(faults)),
	}
}

func onlyErrors(problems []model.Problem) []model.Problem {
	return slices.DeleteFunc(slices.Clone(problems), func(p model.Problem) bool { return p.Severity != model.SeverityError })
}

func listErrors(problems []model.Problem) string {
	return strings.Join(sliceutil.Map(onlyErrors(problems), model.Problem.String), "\n")
}
