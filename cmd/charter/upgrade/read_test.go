package upgrade_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// object is a JSON object: a request, a reply or a row.
type object = map[string]any

// reading is what a server shows of its data. The keys are calls, as "GetSkill {...}", and views, as "audit.decisions as LOGIN".
type reading map[string][]object

// reader reads through the release's own protos and columns. So it passes over fields, columns and
// views that were added since, and sees any change to the others, even from or to a zero value.
type reader struct {
	methods map[string]protoreflect.MethodDescriptor // by name
	columns map[string]string                        // each view's select list
}

// newReader asks a server of the release for its API and views.
func newReader(s *server) *reader {
	t := s.t
	r := &reader{methods: map[string]protoreflect.MethodDescriptor{}, columns: map[string]string{}}
	stream := must(grpc_reflection_v1.NewServerReflectionClient(s.admin.Conn()).ServerReflectionInfo(t.Context()))(t)
	query := func(request *grpc_reflection_v1.ServerReflectionRequest) *grpc_reflection_v1.ServerReflectionResponse {
		require.NoError(t, stream.Send(request))
		return must(stream.Recv())(t)
	}
	var set descriptorpb.FileDescriptorSet
	services := query(&grpc_reflection_v1.ServerReflectionRequest{MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_ListServices{}})
	for _, service := range services.GetListServicesResponse().GetService() {
		files := query(&grpc_reflection_v1.ServerReflectionRequest{
			MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: service.GetName()},
		})
		// A stream sends each imported file only once.
		for _, encoded := range files.GetFileDescriptorResponse().GetFileDescriptorProto() {
			file := &descriptorpb.FileDescriptorProto{}
			require.NoError(t, proto.Unmarshal(encoded, file))
			if !slices.ContainsFunc(set.File, func(f *descriptorpb.FileDescriptorProto) bool { return f.GetName() == file.GetName() }) {
				set.File = append(set.File, file)
			}
		}
	}
	require.NoError(t, stream.CloseSend())
	must(protodesc.NewFiles(&set))(t).RangeFilesByPackage("charter.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				r.methods[string(methods.Get(j).Name())] = methods.Get(j)
			}
		}
		return true
	})

	conn := must(pgx.Connect(t.Context(), s.saved("postgres.url")))(t)
	defer conn.Close(t.Context())
	var view, columns string
	must(pgx.ForEachRow(must(conn.Query(t.Context(), `
		SELECT table_name::text, string_agg(quote_ident(column_name), ', ' ORDER BY ordinal_position)
		FROM information_schema.columns WHERE table_schema = 'audit' GROUP BY 1`))(t),
		[]any{&view, &columns}, func() error { r.columns[view] = columns; return nil }))(t)
	return r
}

func (r *reader) read(h *history) reading {
	got := reading{}
	r.readAPI(h.server, got)
	for login, address := range h.logins {
		r.readViews(h.server, login, address, got)
	}
	return got
}

// readAPI lists everything, and gets each thing that a list names.
func (r *reader) readAPI(s *server, got reading) {
	call := func(method string, request object) []object {
		key := method + " " + string(must(json.Marshal(request))(s.t))
		got[key] = r.pages(s, method, request)
		return got[key]
	}
	list := func(method, field string, request object) []object { return items(call(method, request), field) }

	for _, method := range []string{"WhoAmI", "ListPrincipals", "ListTokens", "ListSQLLogins", "ListDrift", "ListSkillOutcomes"} {
		call(method, object{})
	}
	call("ListPendingSkills", object{"include_blocked": true})
	for _, fleet := range append(list("ListFleets", "fleets", object{}), object{"name": "@org"}) {
		name := fleet["name"]
		call("ListEvents", object{"fleet": name})
		call("ExportFolder", object{"fleet": name})
		call("GetConstitution", object{"fleet": name})
		for _, revision := range list("ListRevisions", "revisions", object{"fleet": name}) {
			call("GetRevision", object{"fleet": name, "revision": revision["number"]})
			call("DiffRevisions", object{"fleet": name, "to_revision": revision["number"]})
		}
		for _, rule := range list("ListRules", "rules", object{"fleet": name}) {
			call("GetRule", object{"fleet": name, "id": rule["id"]})
		}
		for _, constraint := range list("ListConstraints", "constraints", object{"fleet": name}) {
			call("GetConstraint", object{"fleet": name, "id": constraint["id"]})
		}
		for _, skill := range list("ListSkills", "skills", object{"fleet": name}) {
			call("GetSkill", object{"fleet": name, "name": skill["name"], "version": skill["version"], "include_files": true})
			if skill["canonical"] == false {
				call("DiffSkill", object{"fleet": skill["fleet"], "name": skill["name"], "version": skill["version"]})
			}
		}
	}
	for _, session := range list("ListSessions", "sessions", object{}) {
		call("GetSession", object{"session_id": session["id"]})
		call("GetGate", object{"session_id": session["id"]})
		call("ListEvents", object{"fleet": session["fleet"], "session_id": session["id"]})
	}
	for _, escalation := range list("ListEscalations", "escalations", object{"include_resolved": true}) {
		call("GetEscalation", object{"id": escalation["id"]})
	}
}

// pages makes a call, and follows its page tokens.
func (r *reader) pages(s *server, name string, fields object) (pages []object) {
	t, method := s.t, r.methods[name]
	request := dynamicpb.NewMessage(method.Input())
	require.NoError(t, protojson.Unmarshal(must(json.Marshal(fields))(t), request))
	for {
		reply := dynamicpb.NewMessage(method.Output())
		require.NoError(t, s.admin.Conn().Invoke(t.Context(), fmt.Sprintf("/%s/%s", method.Parent().FullName(), name), request, reply), "%s %v", name, fields)
		var page object
		require.NoError(t, json.Unmarshal(must(protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}.Marshal(reply))(t), &page))
		token, _ := page["next_page_token"].(string)
		delete(page, "next_page_token") // It is opaque.
		pages = append(pages, page)
		if token == "" {
			return pages
		}
		request.Set(method.Input().Fields().ByName("page_token"), protoreflect.ValueOfString(token))
	}
}

// readViews reads as a SQL login that the release made, so a migration that loses its grants or widens its reach shows.
func (r *reader) readViews(s *server, login, address string, got reading) {
	t := s.t
	config := must(pgx.ParseConfig(address))(t)
	// Where the data folder's path is long, the socket is in a new folder at each start.
	config.Host = must(url.Parse(s.saved("postgres.url")))(t).Query().Get("host")
	conn := must(pgx.ConnectConfig(t.Context(), config))(t)
	defer conn.Close(t.Context())
	for view, columns := range r.columns {
		selected := fmt.Sprintf("SELECT %s FROM audit.%s", columns, view)
		key := fmt.Sprintf("audit.%s as %s", view, login)
		rows := must(conn.Query(t.Context(), "SELECT to_jsonb(r) FROM ("+selected+") AS r ORDER BY r::text"))(t) // A view has no order.
		got[key] = must(pgx.CollectRows(rows, pgx.RowTo[object]))(t)

		types := object{}
		for _, column := range must(conn.Prepare(t.Context(), "", selected))(t).Fields {
			types[column.Name] = column.DataTypeOID
		}
		got["the column types of audit."+view] = []object{types}
	}
}

// all joins the replies or rows of every key that starts with a method or view.
func (r reading) all(name string) (found []object) {
	for key, objects := range r {
		if strings.HasPrefix(key, name+" ") {
			found = append(found, objects...)
		}
	}
	return found
}

// items joins a repeated field of several messages.
func items(messages []object, field string) (found []object) {
	for _, message := range messages {
		for _, item := range message[field].([]any) {
			found = append(found, item.(object))
		}
	}
	return found
}

func values(objects []object, field string) (found []any) {
	for _, o := range objects {
		found = append(found, o[field])
	}
	return found
}

// assertComplete keeps the comparison from passing on data that is not there. The release itself says what there can be.
func (r *reader) assertComplete(t *testing.T, got reading) {
	t.Helper()
	for name := range r.methods {
		// These two answer with Charter's own prose, not with what was stored.
		if regexp.MustCompile(`^(List|Get|Diff|Export)`).MatchString(name) && name != "ListFailureModes" && name != "GetGenerationContext" {
			assert.NotEmpty(t, got.all(name), "%s is never called", name)
		}
	}
	for view := range r.columns {
		assert.NotEmpty(t, got.all("audit."+view), "audit.%s has no rows", view)
	}
	for _, enum := range []struct{ method, list, field string }{
		{"ListSkills", "skills", "state"}, {"ListSessions", "sessions", "state"},
		{"ListEscalations", "escalations", "state"}, {"ListEscalations", "escalations", "kind"},
	} {
		stored := values(items(got.all(enum.method), enum.list), enum.field)
		known := r.methods[enum.method].Output().Fields().ByTextName(enum.list).Message().Fields().ByTextName(enum.field).Enum().Values()
		for i := 1; i < known.Len(); i++ {
			assert.True(t, slices.Contains(stored, any(string(known.Get(i).Name()))), "nothing is %s", known.Get(i).Name())
		}
	}
	kinds := values(got.all("audit.events"), "kind")
	for _, kind := range releasedEventKinds(t) {
		assert.True(t, slices.Contains(kinds, any(kind)), "no entry is of kind %s", kind)
	}
}

// releasedEventKinds reads the first column of the table in the release's manual.
func releasedEventKinds(t *testing.T) (kinds []string) {
	_, table, _ := strings.Cut(releasedManual(t, "auditor.md"), "## Event kinds")
	table, _, _ = strings.Cut(table, "\n## ")
	for _, cell := range regexp.MustCompile("(?m)^\\| `[^|]+").FindAllString(table, -1) {
		kinds = append(kinds, regexp.MustCompile(`\w+`).FindAllString(cell, -1)...)
	}
	require.NotEmpty(t, kinds)
	return kinds
}
