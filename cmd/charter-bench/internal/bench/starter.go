package bench

import (
	"fmt"

	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/model"
)

func buildStarter() (*constitution.Revision, error) {
	revision, problems := constitution.Build(nil, constitution.Starter())
	if model.HasErrors(problems) {
		return nil, fmt.Errorf("the starter does not build: %v", problems)
	}
	return revision, nil
}
