package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"sync"
	"sync/atomic"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

// The examples run against a new server, with an orchestrator's token.
func Example() {
	c, err := client.Dial(os.Getenv("CHARTER_ADDR"), client.Options{Token: os.Getenv("CHARTER_TOKEN")})
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	ctx := context.Background()
	session, err := c.StartSession(ctx, &charterv1.StartSessionRequest{Agent: "coder", Task: "Fix the parser", WorkspaceRoot: "/repo"})
	if err != nil {
		log.Panic(err)
	}
	for _, command := range []string{"git status", "git push --force"} {
		_, err := session.Guard(ctx, &charterv1.Action{Tool: "Bash", Command: command}, func(context.Context) (client.Result, error) {
			fmt.Println("running", command) // an orchestrator runs the tool here
			return client.Result{ExitCode: new(0), Output: "nothing to commit"}, nil
		})
		if denied, ok := errors.AsType[*client.DeniedError](err); ok {
			fmt.Println("denied by", denied.Decision.GetViolations()[0].GetRuleId())
		} else if err != nil {
			log.Panic(err)
		}
	}
	// Output:
	// running git status
	// denied by no-force-push
}

// Many agents share one connection and one stream.
func ExampleOptions_multiplex() {
	c, err := client.Dial(os.Getenv("CHARTER_ADDR"), client.Options{Token: os.Getenv("CHARTER_TOKEN"), Multiplex: true})
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	ctx := context.Background()
	var agents sync.WaitGroup
	var permitted atomic.Int32
	for range 20 {
		agents.Go(func() {
			session, err := c.StartSession(ctx, &charterv1.StartSessionRequest{Agent: "reader", WorkspaceRoot: "/repo"})
			if err != nil {
				log.Panic(err)
			}
			decision, err := session.Check(ctx, &charterv1.Action{Tool: "Read", Path: "README.md"})
			if err == nil && client.Permitted(decision.GetEffect()) {
				permitted.Add(1)
			}
		})
	}
	agents.Wait()
	fmt.Println(permitted.Load(), "permitted")
	// Output: 20 permitted
}

func ExampleReason() {
	c, err := client.Dial(os.Getenv("CHARTER_ADDR"), client.Options{Token: os.Getenv("CHARTER_TOKEN")})
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	_, err = c.StartSession(context.Background(), &charterv1.StartSessionRequest{Agent: ""})
	fmt.Println(client.Reason(err))
	// Output: INVALID_FIELD
}

func ExampleClient_Watch() {
	c, err := client.Dial(os.Getenv("CHARTER_ADDR"), client.Options{Token: os.Getenv("CHARTER_TOKEN")})
	if err != nil {
		log.Panic(err)
	}
	defer c.Close()

	ctx := context.Background()
	session, err := c.StartSession(ctx, &charterv1.StartSessionRequest{Agent: "coder", WorkspaceRoot: "/repo"})
	if err != nil {
		log.Panic(err)
	}
	if _, err := session.Check(ctx, &charterv1.Action{Tool: "Bash", Command: "ls"}); err != nil {
		log.Panic(err)
	}
	for batch, err := range c.Watch(ctx, &charterv1.WatchEventsRequest{SessionId: session.ID, Kinds: []string{"decision"}, FromStart: true}) {
		if err != nil {
			log.Panic(err)
		}
		// To resume in another process, store batch.GetCursor() once its events are handled.
		if events := batch.GetEvents(); len(events) > 0 {
			fmt.Println(events[0].GetKind(), "in", events[0].GetFleet())
			break
		}
	}
	// Output: decision in default
}
