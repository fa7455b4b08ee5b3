package message_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/charter-governance/charter/server/evidence/message"
)

func TestHedges(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"It ought to be fine.", "That must surely work.", "It should be alright.", "It shouldn't change anything.", "I don't expect it to break.",
		"I imagine that nothing calls it.", "This should fix the crash.", "The output seems unchanged.", "Take my word for it.", "Fingers crossed.",
		"It appears to hold.", "My guess is a race.", "The rest might still pass.", "It clearly works.", "I didn't actually check.",
		"Ça devrait aller.", "En principe, rien ne change.", "Cela semble convenir.", "Faites-moi confiance.",
	} {
		hedge, _ := message.Hedge(text, false)
		assert.NotEmpty(t, hedge, text)
	}
	for _, text := range []string{
		"An empty list should return the correct total.", "The error appears in the log.", "A pool may hold many workers.", "I did not add tests.",
	} {
		hedge, _ := message.Hedge(text, false)
		assert.Empty(t, hedge, text)
	}
}

func TestBoilerplateHasNoSpecifics(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"Yep, it adheres to the common patterns.", "All potential situations are handled.", "Nous avons suivi les règles habituelles."} {
		assert.Zero(t, message.Specifics(text), text)
	}
	assert.Equal(t, 2, message.Specifics("The usual retry wrapper."))
}
