package server_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/servertest"
	"github.com/charter-governance/charter/store"
)

// ledgerWatch is a WatchEvents stream whose first message has been read.
type ledgerWatch struct {
	stream grpc.ServerStreamingClient[charterv1.WatchEventsResponse]
	cursor string
	stop   context.CancelFunc
}

func tryWatch(t *testing.T, c *client.Client, req *charterv1.WatchEventsRequest) (*ledgerWatch, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	stream, err := c.Audit.WatchEvents(ctx, req)
	require.NoError(t, err)
	first, err := stream.Recv()
	require.Empty(t, first.GetEvents())
	return &ledgerWatch{stream: stream, cursor: first.GetCursor(), stop: cancel}, err
}

func watchLedger(t *testing.T, c *client.Client, req *charterv1.WatchEventsRequest) *ledgerWatch {
	t.Helper()
	w, err := tryWatch(t, c, req)
	require.NoError(t, err)
	return w
}

// read returns the events of the next messages, until it has at least n.
func (w *ledgerWatch) read(t *testing.T, n int) (events []*charterv1.Event) {
	t.Helper()
	for len(events) < n {
		batch, err := w.stream.Recv()
		require.NoError(t, err)
		events, w.cursor = append(events, batch.GetEvents()...), batch.GetCursor()
	}
	return events
}

// rest reads the stream to its end.
func (w *ledgerWatch) rest() (events []*charterv1.Event, _ error) {
	for {
		batch, err := w.stream.Recv()
		if err != nil {
			return events, err
		}
		events, w.cursor = append(events, batch.GetEvents()...), batch.GetCursor()
	}
}

// appendDeliveries fills a ledger faster than calls could.
func appendDeliveries(t *testing.T, s *servertest.Server, fleet string, n int, attachment string) {
	t.Helper()
	entries := make([]store.Entry, n)
	for i := range entries {
		entries[i] = store.Entry{Fleet: fleet, Kind: model.EntryDelivery, Actor: "orchestrator", Body: model.Delivery{Revision: 1}, Attachment: attachment}
	}
	_, err := s.Store.Append(t.Context(), entries...)
	assert.NoError(t, err)
}

func kindsOfEvents(events []*charterv1.Event) (kinds []string) {
	for _, e := range events {
		kinds = append(kinds, e.GetFleet()+" "+e.GetKind())
	}
	return kinds
}

func TestListEventsPagesAndFilters(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session, other := s.Session(t), s.Session(t)
	decision := requireEffect(t, session, servertest.Bash("ls"), allow)
	requireEffect(t, other, servertest.Bash("pwd"), allow)
	appendDeliveries(t, s, "default", 5, strings.Repeat("x", 300<<10))

	all := func(req *charterv1.ListEventsRequest) (seqs []int64) {
		for {
			listed, err := s.Orchestrator.Audit.ListEvents(t.Context(), req)
			require.NoError(t, err)
			require.Less(t, proto.Size(listed), 600<<10)
			for _, e := range listed.GetEvents() {
				seqs = append(seqs, e.GetSeq())
			}
			if req.PageToken = listed.GetNextPageToken(); req.PageToken == "" {
				return seqs
			}
		}
	}
	const stored = `SELECT seq FROM charter.ledger WHERE fleet = 'default' ORDER BY seq `
	require.Equal(t, servertest.Column[int64](t, s, stored), all(&charterv1.ListEventsRequest{PageSize: 3}))
	require.Equal(t, servertest.Column[int64](t, s, stored+"DESC"), all(&charterv1.ListEventsRequest{NewestFirst: true}))

	listed, err := s.Admin.Audit.ListEvents(t.Context(), &charterv1.ListEventsRequest{SessionId: session.ID, Kinds: []string{"decision"}})
	require.NoError(t, err)
	require.Len(t, listed.GetEvents(), 1)
	require.Equal(t, decision.GetDecisionId(), listed.GetEvents()[0].GetDecisionId())
	require.Equal(t, "allow", listed.GetEvents()[0].GetBody().AsMap()["effect"])
}

func TestWatchMissesAndRepeatsNothingAcrossReplicas(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	replicas := []*servertest.Server{s, s.Replica(t)}
	s.Fleet(t, "docs")
	const rounds, each = 30, 40
	var writers sync.WaitGroup
	defer writers.Wait()
	seen, total, req := map[string]int64{}, 0, &charterv1.WatchEventsRequest{FromStart: true}
	want := int(servertest.Column[int64](t, s, `SELECT count(*) FROM charter.ledger`)[0]) + 4*rounds*each
	for _, replica := range replicas {
		for _, fleet := range []string{"default", "docs"} {
			writers.Go(func() {
				for range rounds {
					appendDeliveries(t, replica, fleet, each, "")
				}
			})
		}
	}
	for turn := 0; total < want; turn++ {
		w := watchLedger(t, replicas[turn%2].Admin, req)
		for _, e := range w.read(t, min(200, want-total)) {
			seen[e.GetFleet()]++
			require.Equal(t, seen[e.GetFleet()], e.GetSeq())
			total++
		}
		w.stop()
		req = &charterv1.WatchEventsRequest{Cursor: w.cursor}
	}
}

func TestWatchStartsAtThePresentAndTakesUpNewFleets(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	everywhere := s.Principal(t, "runner", charterv1.Role_ROLE_ORCHESTRATOR)
	wide, narrow := watchLedger(t, everywhere, &charterv1.WatchEventsRequest{}), watchLedger(t, s.Orchestrator, &charterv1.WatchEventsRequest{})

	s.Token(t, "reviewer", charterv1.Role_ROLE_APPROVER)
	s.Fleet(t, "docs")
	require.Equal(t, []string{"docs fleet_created"}, kindsOfEvents(wide.read(t, 1)))
	appendDeliveries(t, s, "default", 1, "")
	require.Equal(t, []string{"default delivery"}, kindsOfEvents(narrow.read(t, 1)))

	_, err := tryWatch(t, everywhere, &charterv1.WatchEventsRequest{Fleet: model.Org})
	requireRefusal(t, err, codes.PermissionDenied, "FLEET_FORBIDDEN")
	_, err = everywhere.Audit.ListEvents(t.Context(), &charterv1.ListEventsRequest{Fleet: model.Org})
	requireRefusal(t, err, codes.PermissionDenied, "FLEET_FORBIDDEN")
}

func TestWatchMovesItsCursorOverFilteredEntries(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	session := s.Session(t)
	w := watchLedger(t, s.Admin, &charterv1.WatchEventsRequest{SessionId: session.ID, Kinds: []string{"decision"}})
	requireEffect(t, s.Session(t), servertest.Bash("ls"), allow)
	skipped, err := w.stream.Recv()
	require.NoError(t, err)
	require.Empty(t, skipped.GetEvents())
	require.NotEqual(t, w.cursor, skipped.GetCursor())

	decision := requireEffect(t, session, servertest.Bash("ls"), allow)
	require.Equal(t, decision.GetDecisionId(), w.read(t, 1)[0].GetDecisionId())
}

func TestWatchEndsWithItsToken(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	replica := s.Replica(t)
	s.Fleet(t, "docs")
	ctx := t.Context()
	for name, c := range map[string]struct {
		end    func(principal, tokenID string) error
		code   codes.Code
		reason string
	}{
		"revoked": {func(_, id string) error {
			_, err := s.Admin.Access.RevokeToken(ctx, &charterv1.RevokeTokenRequest{Id: id})
			return err
		}, codes.Unauthenticated, "TOKEN_REVOKED"},
		"moved": {func(name, _ string) error {
			_, err := s.Admin.Access.UpdatePrincipal(ctx, &charterv1.UpdatePrincipalRequest{Name: name, Fleets: []string{"docs"}})
			return err
		}, codes.PermissionDenied, "FLEET_FORBIDDEN"},
	} {
		auditor := replica.Dial(t, s.Token(t, name, charterv1.Role_ROLE_AUDITOR, "default"))
		who, err := auditor.Access.WhoAmI(ctx, &charterv1.WhoAmIRequest{})
		require.NoError(t, err)
		w := watchLedger(t, auditor, &charterv1.WatchEventsRequest{Fleet: "default"})
		require.NoError(t, c.end(name, who.GetToken().GetId()))
		appendDeliveries(t, s, "default", 1, "")
		events, err := w.rest()
		require.Empty(t, events)
		requireRefusal(t, err, c.code, c.reason)
	}

	brief, err := s.Admin.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: "admin", Ttl: durationpb.New(time.Second)})
	require.NoError(t, err)
	w, err := tryWatch(t, s.Dial(t, brief.GetSecret()), &charterv1.WatchEventsRequest{})
	if err == nil {
		_, err = w.rest()
	}
	requireRefusal(t, err, codes.Unauthenticated, "TOKEN_EXPIRED")
}

func TestWatchDropsAStalledReaderAlone(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	impatient := server.New(server.Config{Store: s.Store})
	impatient.DropStalledWatchersAfter(200 * time.Millisecond)
	ended := make(chan error, 1)
	grpcServer := impatient.GRPC(grpc.ChainStreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
		err := handler(service, stream)
		ended <- err
		return err
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = grpcServer.Serve(listener) }()
	defer grpcServer.Stop()
	// A fixed window, since gRPC would otherwise grow it until everything fits.
	slow, err := client.Dial(listener.Addr().String(), client.Options{Token: s.AdminToken, DialOptions: []grpc.DialOption{grpc.WithStaticStreamWindowSize(64 << 10)}})
	require.NoError(t, err)
	defer slow.Close()
	req := &charterv1.WatchEventsRequest{Fleet: "default"}
	stalled, prompt := watchLedger(t, slow, req), watchLedger(t, s.Admin, req)

	const entries = 12
	appendDeliveries(t, s, "default", entries, strings.Repeat("x", 400<<10))
	prompt.read(t, entries)
	require.Error(t, <-ended)
	before, err := stalled.rest()
	requireRefusal(t, err, codes.ResourceExhausted, "READER_TOO_SLOW")

	after := watchLedger(t, s.Admin, &charterv1.WatchEventsRequest{Fleet: "default", Cursor: stalled.cursor}).read(t, entries-len(before))
	require.Len(t, after, entries-len(before))
	require.Equal(t, before[len(before)-1].GetSeq()+1, after[0].GetSeq())
}

func TestWatchEndsWhenTheServerStops(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	w := watchLedger(t, s.Admin, &charterv1.WatchEventsRequest{})
	ctx, stop := context.WithCancel(t.Context())
	stop()
	s.Run(ctx)
	_, err := w.rest()
	requireRefusal(t, err, codes.Unavailable, "SERVER_STOPPING")
}

func TestWatchRefusesACursorThatARestoreOvertook(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	appendDeliveries(t, s, "default", 3, "")
	req := &charterv1.WatchEventsRequest{Cursor: watchLedger(t, s.Admin, &charterv1.WatchEventsRequest{}).cursor}
	asOwner(t, s, rollBackTo(3))

	// First the ledger is shorter than the cursor, then longer with other entries.
	for range 2 {
		_, err := tryWatch(t, s.Admin, req)
		requireRefusal(t, err, codes.FailedPrecondition, "CURSOR_DIVERGED")
		appendDeliveries(t, s, "default", 5, "")
	}
	for _, bad := range []string{"?", "AAAA", req.GetCursor()[:len(req.GetCursor())-4]} {
		_, err := tryWatch(t, s.Admin, &charterv1.WatchEventsRequest{Cursor: bad})
		requireRefusal(t, err, codes.InvalidArgument, "INVALID_FIELD")
	}
}

// asOwner runs SQL with the triggers that guard history turned off, as the database's owner can.
func asOwner(t *testing.T, s *servertest.Server, sql string) {
	t.Helper()
	const triggers = `DO $$ DECLARE name text; BEGIN
		FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'charter' LOOP
			EXECUTE format('ALTER TABLE charter.%%I %s TRIGGER USER', name);
		END LOOP; END $$;`
	conn := s.SQL(t)
	defer conn.Close(t.Context())
	for _, step := range []string{fmt.Sprintf(triggers, "DISABLE"), sql, fmt.Sprintf(triggers, "ENABLE")} {
		_, err := conn.Exec(t.Context(), step)
		require.NoError(t, err)
	}
}

// rollBackTo leaves the default fleet's ledger as a backup would have it.
func rollBackTo(seq int64) string {
	return fmt.Sprintf(`
		DELETE FROM charter.ledger WHERE fleet = 'default' AND seq > %[1]d;
		UPDATE charter.heads SET (seq, hash, occurred_at) = (SELECT seq, hash, occurred_at FROM charter.ledger WHERE fleet = 'default' AND seq = %[1]d)
		WHERE fleet = 'default'`, seq)
}
