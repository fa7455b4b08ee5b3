package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestAnUnknownAuthorityNamesItsRemedy(t *testing.T) {
	t.Parallel()
	err := status.Error(codes.Unavailable, `connection error: desc = "transport: x509: certificate signed by unknown authority (possibly because of \"x509: invalid signature\")"`)
	assert.EqualError(t, explainUnreachable("https://charter.test:7420", err), "cannot reach the server at https://charter.test:7420: "+
		"x509: certificate signed by unknown authority; name that authority's PEM file with --ca-file or CHARTER_CA_FILE")
}
