package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
)

const cerbosPrincipal = "coder"

const cerbosConfig = `
server: {grpcListenAddr: %q, httpListenAddr: %q, metricsEnabled: false}
telemetry: {disabled: true}
storage: {driver: disk, disk: {directory: policies, watchForChanges: false}}
audit: {enabled: true, accessLogsEnabled: false, decisionLogsEnabled: true, backend: local, local: {storagePath: audit}}
`

// cerbosPolicies returns a policy for commands and one for writes. Cerbos finds rules by their
// action, so only the flag or the path is left to a condition. A policy for each program was tried,
// and made Cerbos much slower.
func (w *workload) cerbosPolicies() map[string][]byte {
	policies := map[string][]byte{}
	for _, r := range w.rules {
		kind, name := r.cerbosNames()
		if policies[kind] == nil {
			policies[kind] = fmt.Appendf(nil, "apiVersion: api.cerbos.dev/v1\nresourcePolicy:\n  version: default\n  resource: %s\n  rules:\n"+
				"    - {actions: [\"*\"], roles: [agent], effect: EFFECT_ALLOW}\n", kind)
		}
		condition := fmt.Sprintf("R.attr.path.startsWith('%s/%s/')", r.group, r.verb)
		if r.shell {
			condition = fmt.Sprintf("'%s' in R.attr.flags", r.flag)
		}
		policies[kind] = fmt.Appendf(policies[kind],
			"    - {actions: [%s], roles: [agent], effect: EFFECT_DENY, condition: {match: {expr: %q}}}\n", name, condition)
	}
	return policies
}

func (s subject) cerbosNames() (kind, action string) {
	if s.shell {
		return "command", s.group + "_" + s.verb
	}
	return "file", s.group + "_" + s.verb
}

// forCerbos returns a cerbos.request.v1.CheckResourcesRequest. It is encoded by hand, as the
// unknown fields of an empty message, so that Cerbos is no dependency.
func (a *action) forCerbos() (proto.Message, error) {
	name, value := "path", structpb.NewStringValue(a.operand)
	if a.shell {
		name, value = "flags", structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{structpb.NewStringValue(a.flag)}})
	}
	attribute, err := proto.Marshal(value)
	kind, action := a.cerbosNames()
	principal := slices.Concat(field(1, cerbosPrincipal), field(3, "agent"))
	resource := slices.Concat(field(1, kind), field(3, a.operand), field(4, slices.Concat(field(1, name), field(2, attribute))))
	request := &emptypb.Empty{}
	request.ProtoReflect().SetUnknown(slices.Concat(field(3, principal), field(4, slices.Concat(field(1, action), field(2, resource)))))
	return request, err
}

func field[T string | []byte](number protowire.Number, value T) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), []byte(value))
}

// findField returns the encoded value of a message's first field of that number, or nil.
func findField(message []byte, number protowire.Number) []byte {
	for len(message) > 0 {
		found, _, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		if found == number {
			return message[protowire.SizeTag(number):size]
		}
		message = message[size:]
	}
	return nil
}

// cerbosEffect reads results[0].actions[0].value from a CheckResourcesResponse. Each is field 2.
func cerbosEffect(response []byte) (allowed, denied bool) {
	result, _ := protowire.ConsumeBytes(findField(response, 2))
	entry, _ := protowire.ConsumeBytes(findField(result, 2))
	effect, _ := protowire.ConsumeVarint(findField(entry, 2))
	return effect == 1, effect == 2
}

// startCerbos runs Cerbos with its audit log in the local store, which writes in batches and is
// faster than its file backend.
func (b *bench) startCerbos(ctx context.Context, name string, w *workload) (contender, error) {
	dir, err := b.folder()
	if err != nil {
		return contender{}, err
	}
	addr, err := freeAddr()
	if err != nil {
		return contender{}, err
	}
	httpAddr, err := freeAddr()
	err = errors.Join(err, os.Mkdir(filepath.Join(dir, "policies"), 0o700),
		os.WriteFile(filepath.Join(dir, "config.yaml"), fmt.Appendf(nil, cerbosConfig, addr, httpAddr), 0o600))
	for kind, policy := range w.cerbosPolicies() {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "policies", kind+".yaml"), policy, 0o600))
	}
	if err != nil {
		return contender{}, err
	}
	server, err := b.start(ctx, dir, addr, b.Cerbos, "server", "--config", "config.yaml", "--log-level", "error")
	if err != nil {
		return contender{}, err
	}
	conn, err := b.dial(addr)
	if err != nil {
		return contender{}, err
	}
	requests := make([]proto.Message, len(w.actions))
	for i := range w.actions {
		if requests[i], err = w.actions[i].forCerbos(); err != nil {
			return contender{}, err
		}
	}

	// Once is enough, and later the store is compressed.
	audited := sync.OnceValue(func() error { return requireAudit(filepath.Join(dir, "audit"), 3*time.Second) })
	r := round{
		decide: func(ctx context.Context, _, n int) error {
			var response emptypb.Empty
			if err := conn.Invoke(ctx, "/cerbos.svc.v1.CerbosService/CheckResources", requests[n%len(requests)], &response); err != nil {
				return err
			}
			return w.actions[n%len(requests)].checkEffect(cerbosEffect(response.ProtoReflect().GetUnknown()))
		},
		end: func(context.Context) error { return audited() },
	}
	return contender{name: name, servers: []int{server.pid}, begin: func(context.Context, int) (round, error) { return r, nil }}, nil
}

// requireAudit fails unless a decision reaches the store, whose files exist whether or not any does.
func requireAudit(dir string, patience time.Duration) error {
	const headBytes = 1 << 20 // The files are sparse, and some are gigabytes long.
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		files, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, file := range files {
			if f, err := os.Open(filepath.Join(dir, file.Name())); err == nil { // The store removes files as it goes.
				head, _ := io.ReadAll(io.LimitReader(f, headBytes))
				f.Close()
				if bytes.Contains(head, []byte(cerbosPrincipal)) {
					return nil
				}
			}
		}
		if !time.Now().Before(deadline) {
			return errors.New("its audit store holds no decision")
		}
	}
}

// dial opens the bare connection over which both Cerbos and Charter get their unary calls.
func (b *bench) dial(addr string) (*grpc.ClientConn, error) {
	conn, err := grpc.NewClient("passthrough:///"+addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithStaticStreamWindowSize(1<<20), grpc.WithStaticConnWindowSize(1<<20), grpc.WithDisableRetry())
	if err == nil {
		b.onClose(func() { conn.Close() })
	}
	return conn, err
}
