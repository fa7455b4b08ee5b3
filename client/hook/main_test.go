package hook

import (
	"testing"

	"github.com/charter-governance/charter/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }
