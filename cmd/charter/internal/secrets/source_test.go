package secrets_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/charter-governance/charter/cmd/charter/internal/secrets"
)

func TestAPasswordKeepsItsSpacesButNoBlankLines(t *testing.T) {
	t.Parallel()
	for _, text := range []string{" pw ", " pw \r\n", " pw \n  \n\n"} {
		got, err := secrets.Value("the password", text).ReadPassword()
		require.NoError(t, err)
		assert.Equal(t, " pw ", got, "%q", text)
	}
}
