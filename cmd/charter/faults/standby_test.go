package faults_test

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

// inTurn returns one address that gives each new connection to the next of the databases.
func inTurn(t *testing.T, bridges ...*bridge) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for i := 0; ; i++ {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go bridges[i%len(bridges)].carry(t.Context(), near)
		}
	}()
	return listener.Addr().String()
}

func TestAStandbyBehindThePrimarysAddressAnswersNothing(t *testing.T) {
	t.Parallel()
	primary, ctx := startCluster(t, nil), t.Context()
	direct := serveOn(t, t.TempDir(), primary.URL())
	leaked := must(direct.Admin.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: "admin"}))(t)
	replication := newLink(t, primary.URL())
	standby := startCluster(t, &replication)
	replication.Stop()
	must(direct.Admin.Access.RevokeToken(ctx, &charterv1.RevokeTokenRequest{Id: leaked.GetToken().GetId()}))(t)
	require.Equal(t, []bool{true}, servertest.Column[bool](t, standby.owner, `SELECT revoked_at IS NULL FROM charter.tokens WHERE id = $1`, leaked.GetToken().GetId()))

	toPrimary := newBridge(t, primary.URL())
	p := serveOn(t, direct.DataDir, toPrimary.urlAt(inTurn(t, newBridge(t, standby.URL()), toPrimary)))
	holder, session := p.Dial(t, leaked.GetSecret()), p.Session(t)
	ended := crowd(300, func(int) error { return errOf(holder.Access.WhoAmI(ctx, &charterv1.WhoAmIRequest{})) })()
	assert.Zero(t, ended[codes.OK], ended)
	assert.Positive(t, ended[codes.Unauthenticated], ended)
	assert.Equal(t, allow, effectOf(t, session, harmless))
	standby.await(t, "no connection stays on the standby",
		`SELECT WHERE NOT EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid())`)
}

func TestAFencedPrimaryIsNotServedFrom(t *testing.T) {
	t.Parallel()
	primary, ctx := startCluster(t, nil), t.Context()
	p, conn := serveOn(t, t.TempDir(), primary.URL()), primary.owner.SQL(t)
	fence := func(setting string) {
		must(conn.Exec(ctx, `ALTER SYSTEM SET default_transaction_read_only = `+setting))(t)
		must(conn.Exec(ctx, `SELECT pg_reload_conf()`))(t)
	}
	whoAmI := func() error { return errOf(p.Admin.Access.WhoAmI(ctx, &charterv1.WhoAmIRequest{})) }
	fence("on")
	eventually(t, "health is NOT_SERVING", func() bool { return !p.serving(ctx) })
	assert.Equal(t, codes.Unavailable, status.Code(whoAmI()))
	fence("off")
	eventually(t, "health is SERVING", func() bool { return p.serving(ctx) })
	assert.NoError(t, whoAmI())
}
