package load

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/store/localpg"
)

const principal = "load-generator"

// deployment is `charter serve` with its private Postgres, any further replicas, and a folder
// published to every fleet.
type deployment struct {
	workload            *workload
	actions             []*charterv1.Action
	fleets              []string
	dir                 string
	databaseURL         string
	db                  *pgx.Conn
	postmaster          int
	servers             []int
	addrs               []string
	token               string
	admin, orchestrator *client.Client
	// These have an element for each replica.
	conns           []*grpc.ClientConn
	unary, streamed []charterv1.ActionServiceClient
}

// startWorkload is startCharter for the seeded workload.
func (b *bench) startWorkload(ctx context.Context, w *workload, fleets, replicas int) (*deployment, error) {
	d, err := b.startCharter(ctx, w.folder, fleets, replicas)
	if err != nil {
		return nil, err
	}
	d.workload = w
	for i := range w.actions {
		d.actions = append(d.actions, w.forCharter(&w.actions[i]))
	}
	return d, nil
}

func (b *bench) startCharter(ctx context.Context, folder func(fleet string) []model.File, fleets, replicas int) (_ *deployment, err error) {
	d := &deployment{}
	if d.dir, err = b.folder(); err != nil {
		return nil, err
	}
	if err := b.addReplica(ctx, d); err != nil {
		return nil, err
	}
	if err := b.joinDatabase(ctx, d); err != nil {
		return nil, err
	}
	// This form of the URL holds no password, and so can go on a command line.
	published, err := d.readLine("postgres.url")
	if err != nil {
		return nil, err
	}
	for range replicas - 1 {
		if err := b.addReplica(ctx, d, "--database-url", published); err != nil {
			return nil, err
		}
	}
	adminToken, err := d.readLine("admin.token")
	if err != nil {
		return nil, err
	}
	if d.admin, err = b.client(d.addrs[0], client.Options{Token: adminToken, Timeout: startTimeout}); err != nil {
		return nil, err
	}
	if err := d.publish(ctx, folder, fleets); err != nil {
		return nil, err
	}
	return d, b.connect(ctx, d)
}

func (b *bench) addReplica(ctx context.Context, d *deployment, args ...string) error {
	addr, err := freeAddr()
	if err != nil {
		return err
	}
	server, err := b.start(ctx, d.dir, addr, b.Charter, append([]string{"serve", "--data-dir", d.dir, "--listen", addr, "--http", "127.0.0.1:0"}, args...)...)
	if err != nil {
		return err
	}
	d.addrs, d.servers = append(d.addrs, addr), append(d.servers, server.pid)
	return nil
}

// connect makes an orchestrator for every fleet, and its clients.
func (b *bench) connect(ctx context.Context, d *deployment) error {
	_, err := d.admin.Access.CreatePrincipal(ctx, &charterv1.CreatePrincipalRequest{Name: principal, Role: charterv1.Role_ROLE_ORCHESTRATOR, AllFleets: true})
	if err != nil {
		return err
	}
	token, err := d.admin.Access.CreateToken(ctx, &charterv1.CreateTokenRequest{Principal: principal})
	if err != nil {
		return err
	}
	d.token = token.GetSecret()
	for _, addr := range d.addrs {
		conn, err := b.dial(addr)
		if err != nil {
			return err
		}
		if d.orchestrator, err = b.client(addr, client.Options{Token: d.token, Multiplex: true, MaxAttempts: 1}); err != nil {
			return err
		}
		d.conns = append(d.conns, conn)
		d.unary, d.streamed = append(d.unary, charterv1.NewActionServiceClient(conn)), append(d.streamed, d.orchestrator.Actions)
	}
	return nil
}

func (b *bench) client(addr string, options client.Options) (*client.Client, error) {
	c, err := client.Dial(addr, options)
	if err == nil {
		b.onClose(func() { c.Close() })
	}
	return c, err
}

func (b *bench) joinDatabase(ctx context.Context, d *deployment) error {
	var running bool
	if d.databaseURL, running = localpg.Running(d.dir); !running {
		return errors.New("charter serve has not started a private Postgres")
	}
	pid, err := d.readLine("postgres.pid")
	if err != nil {
		return err
	}
	if d.postmaster, err = strconv.Atoi(pid); err != nil {
		return err
	}
	if d.db, err = pgx.Connect(ctx, d.databaseURL); err != nil {
		return err
	}
	b.onClose(func() { d.db.Close(context.Background()) })
	return requireDurable(ctx, d.db)
}

func (d *deployment) readLine(name string) (string, error) {
	text, err := os.ReadFile(filepath.Join(d.dir, name))
	return strings.TrimSpace(string(text)), err
}

func (d *deployment) publish(ctx context.Context, folder func(fleet string) []model.File, fleets int) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2)
	for i := range fleets {
		fleet := fmt.Sprintf("fleet-%d", i)
		d.fleets = append(d.fleets, fleet)
		group.Go(func() error {
			if _, err := d.admin.Fleets.CreateFleet(ctx, &charterv1.CreateFleetRequest{Name: fleet}); err != nil {
				return err
			}
			request := &charterv1.PublishRequest{Fleet: fleet}
			for _, file := range folder(fleet) {
				request.Files = append(request.Files, &charterv1.File{Path: file.Path, Content: &charterv1.File_Data{Data: file.Data}})
			}
			_, err := d.admin.Constitution.Publish(ctx, request)
			return err
		})
	}
	return group.Wait()
}

// startSessions returns new sessions, dealt out over the fleets.
func (d *deployment) startSessions(ctx context.Context, count int) (fleets, ids []string, _ error) {
	fleets, ids = make([]string, count), make([]string, count)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i := range count {
		fleets[i] = d.fleets[i%len(d.fleets)]
		group.Go(func() error {
			session, err := d.orchestrator.StartSession(ctx, &charterv1.StartSessionRequest{
				Fleet: fleets[i], Agent: "coder", Task: "Fix the failing test", WorkspaceRoot: workspaceRoot,
			})
			if err == nil {
				ids[i] = session.ID
			}
			return err
		})
	}
	return fleets, ids, group.Wait()
}

// contenders returns the unary call and the stream, in that order.
func (d *deployment) contenders(suffix string) []contender {
	unary := contender{name: charterUnary + suffix, servers: d.servers, postmaster: d.postmaster}
	streamed := contender{name: charterStream + suffix, servers: d.servers, postmaster: d.postmaster}
	unary.begin = func(ctx context.Context, callers int) (round, error) { return d.begin(ctx, callers, d.unary) }
	streamed.begin = func(ctx context.Context, callers int) (round, error) { return d.begin(ctx, callers, d.streamed) }
	return []contender{unary, streamed}
}

// begin gives every round new sessions. A session's first breach of a rule also raises an
// escalation, so rounds in the same sessions would get cheaper as they went.
func (d *deployment) begin(ctx context.Context, callers int, replicas []charterv1.ActionServiceClient) (round, error) {
	fleets, sessions, err := d.startSessions(ctx, max(callers, len(d.fleets)))
	if err != nil {
		return round{}, err
	}
	credential := metadata.Pairs("authorization", "Bearer "+d.token)
	var acknowledged tally
	decide := func(ctx context.Context, caller, n int) error {
		i := n % len(d.actions)
		response, err := replicas[caller%len(replicas)].CheckAction(metadata.NewOutgoingContext(ctx, credential), &charterv1.CheckActionRequest{
			SessionId: sessions[(n+n/len(d.actions))%len(sessions)], Action: d.actions[i], CallId: callID(n),
		})
		if err != nil {
			return err
		}
		acknowledged.add(response.GetDecisionId())
		return d.workload.actions[i].checkResponse(response)
	}
	end := func(ctx context.Context) error { return requireRecorded(ctx, d.db, fleets, sessions, &acknowledged) }
	return round{decide: decide, end: end}, nil
}

// callID is as long as the one that the Go client would add.
func callID(n int) string { return strconv.FormatUint(1<<63|uint64(n), 16) }

func (a *action) checkResponse(response *charterv1.CheckActionResponse) error {
	var broken []string
	for _, violation := range response.GetViolations() {
		broken = append(broken, violation.GetRuleId())
	}
	effect := response.GetEffect()
	return errors.Join(a.check(broken...), a.checkEffect(effect == charterv1.Effect_EFFECT_ALLOW, effect == charterv1.Effect_EFFECT_DENY))
}
