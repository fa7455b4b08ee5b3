// Package preview judges past conversations as the hook and a server would have, with no server.
// It writes nothing and runs nothing.
package preview

import (
	"context"
	"runtime"

	"github.com/charter-governance/charter/client/hook"
	"github.com/charter-governance/charter/server/constitution"
	"github.com/charter-governance/charter/server/evidence"
	"github.com/charter-governance/charter/server/model"
)

// Options says how to judge, and how much to keep.
type Options struct {
	Revision *constitution.Revision
	// Fleet is what conditions see as session.fleet.
	Fleet string
	// Principal is what they see as principal.
	Principal model.Identity
	// Only, if set, is the one rule or failure mode to list.
	Only string
	// Examples is how many to keep of each rule, or negative for all.
	Examples int
	// OnRead is told of the bytes read, from several goroutines.
	OnRead func(bytes int)
}

// maxAhead bounds the conversations that are judged while an earlier one is still to be counted.
const maxAhead = 1024

// Run judges a history on every core. It counts the conversations in order, so that an entry which
// forks repeat belongs to the original, and the report is the same each time.
func Run(ctx context.Context, history *hook.History, options Options) (*Report, error) {
	gate := evidence.NewGate(options.Revision.Constitution)
	inOrder, cores := make(chan chan []judged, maxAhead), make(chan struct{}, runtime.GOMAXPROCS(0))
	go func() {
		defer close(inOrder)
		for _, conversation := range history.Conversations {
			done := make(chan []judged, 1)
			inOrder <- done
			cores <- struct{}{}
			go func() {
				defer func() { <-cores }()
				done <- judge(ctx, conversation, gate, &options)
			}()
		}
	}()
	t := newTally(&options)
	for _, file := range history.Skipped {
		t.addGap(file.Gap, Place{File: file.Path})
	}
	for _, conversation := range history.Conversations {
		t.add(conversation.Host, <-<-inOrder)
	}
	return t.finish(), ctx.Err()
}

// readAhead parses on a goroutine of its own, so that one long conversation uses two cores.
func readAhead(ctx context.Context, conversation *hook.Conversation, onRead func(int)) <-chan hook.PastEvent {
	events := make(chan hook.PastEvent, 32)
	go func() {
		defer close(events)
		for e := range conversation.Events(onRead) {
			if ctx.Err() != nil {
				return
			}
			events <- e
		}
	}()
	return events
}
