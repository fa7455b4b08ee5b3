package server_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/charter-governance/charter/client"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/servertest"
)

const (
	anyRole      = "auditor approver admin orchestrator member agent"
	anyPrincipal = "auditor approver admin orchestrator member"
	anyReader    = "auditor approver admin"
	anyApprover  = "approver admin"
	anyProposer  = "approver admin orchestrator member agent"
	anyWorker    = "orchestrator member agent"
	anyStarter   = "orchestrator member"
	// anyone marks a method that needs no token. With no provider, it has nothing to give.
	anyone = ""

	inFleet   = `{"fleet":"default"}`
	inSession = `{"session_id":"SESSION"}`
	ofSkill   = `{"fleet":"default","name":"notes","version":"1.0.0","reason":"r"}`
	// global marks a method that names no fleet, session or principal. Its answer is held to the
	// caller's fleets by TestListsShowOnlyWhatIsWithinReach.
	global = `{}`
)

// access has a row for every RPC: who may call it, and a valid request about fleet "default".
var access = map[string]struct{ roles, request string }{
	"StartSession":  {anyStarter, `{"fleet":"default","agent":"a"}`},
	"GetSession":    {anyRole, inSession},
	"ListSessions":  {anyPrincipal, inFleet},
	"EndSession":    {anyStarter, `{"session_id":"SPARE"}`},
	"HaltSession":   {anyApprover, `{"session_id":"SPARE","reason":"r"}`},
	"ResumeSession": {anyApprover, `{"session_id":"SPARE"}`},

	"RouteRules":    {anyRole, `{"session_id":"SESSION","task":"t"}`},
	"CheckAction":   {anyWorker, `{"session_id":"SESSION","action":{"tool":"Bash","command":"ls"}}`},
	"CheckActions":  {anyWorker, `{"checks":[{"request":{"session_id":"SESSION","action":{"tool":"Bash","command":"ls"}}}]}`},
	"ExplainAction": {anyRole, `{"fleet":"default","action":{"tool":"Bash","command":"ls"}}`},

	"RecordResult":     {anyStarter, `{"session_id":"SESSION","decision_id":"DECISION"}`},
	"VerifyEvidence":   {anyWorker, inSession},
	"GetGate":          {anyRole, inSession},
	"ListFailureModes": {anyRole, global},

	"ProposeSkill":         {anyProposer, `{"fleet":"default","name":"notes","version":"2.0.0","files":[{"path":"SKILL.md","text":"SKILLTEXT"}]}`},
	"GetSkill":             {anyRole, `{"fleet":"default","name":"notes","version":"1.0.0"}`},
	"ListSkills":           {anyRole, inFleet},
	"ListPendingSkills":    {anyReader, inFleet},
	"DiffSkill":            {anyReader, `{"fleet":"default","name":"notes","version":"1.0.0"}`},
	"ApproveSkill":         {anyApprover, `{"fleet":"default","name":"notes","version":"1.0.0","digest":"00000000"}`},
	"RejectSkill":          {anyApprover, ofSkill},
	"DecideSkills":         {anyApprover, `{"reject":[` + ofSkill + `]}`},
	"WaiveFindings":        {anyApprover, `{"fleet":"default","name":"notes","version":"1.0.0","reason":"r","finding_ids":["f"]}`},
	"WithdrawSkill":        {anyProposer, ofSkill},
	"RevokeSkill":          {anyApprover, ofSkill},
	"DeprecateSkill":       {anyApprover, ofSkill},
	"RollbackSkill":        {anyApprover, ofSkill},
	"ActivateSkill":        {anyWorker, `{"session_id":"SESSION","name":"notes"}`},
	"GetGenerationContext": {anyRole, `{"fleet":"default","workflow":"w"}`},

	"Publish":          {anyReader, `{"fleet":"default","dry_run":true,"files":[{"path":"constitution.md","text":"# C"}]}`},
	"RollbackRevision": {"admin", `{"fleet":"default","revision":1}`},
	"ListRevisions":    {anyReader, inFleet},
	"GetRevision":      {anyReader, inFleet},
	"DiffRevisions":    {anyReader, inFleet},
	"ExportFolder":     {anyReader, inFleet},
	"GetConstitution":  {anyRole, inFleet},
	"ListRules":        {anyRole, inFleet},
	"GetRule":          {anyRole, `{"fleet":"default","id":"quality-loop"}`},
	"ListConstraints":  {anyRole, inFleet},
	"GetConstraint":    {anyRole, `{"fleet":"default","id":"quality-gate"}`},

	"ListEscalations":        {anyPrincipal, inFleet},
	"GetEscalation":          {anyRole, `{"id":"ESCALATION"}`},
	"WaitForEscalation":      {anyRole, `{"id":"ESCALATION","timeout":"0s"}`},
	"ResolveEscalation":      {"approver admin member", `{"id":"ESCALATION","resolution":"RESOLUTION_ACKNOWLEDGE"}`},
	"AcknowledgeEscalations": {anyApprover, `{"ids":["ESCALATION"]}`},
	"DeclineConfirmation":    {anyStarter, `{"id":"ESCALATION"}`},

	"GrantException":  {"admin", `{"fleet":"default","rule_id":"no-force-push","whole_fleet":true,"ttl":"60s","reason":"r"}`},
	"ListExceptions":  {anyReader, inFleet},
	"RevokeException": {"admin", `{"id":"exc_absent"}`},

	"CreateFleet": {"admin", `{"name":"third"}`},
	"ListFleets":  {anyPrincipal, global},
	"HaltFleet":   {"admin", `{"fleet":"default","reason":"r"}`},
	"ResumeFleet": {"admin", inFleet},

	"WhoAmI":           {anyRole, global},
	"CreatePrincipal":  {"admin", `{"name":"new","role":"ROLE_AUDITOR","fleets":["default"]}`},
	"UpdatePrincipal":  {"admin", `{"name":"spare","role":"ROLE_APPROVER"}`},
	"DisablePrincipal": {"admin", `{"name":"spare"}`},
	"ListPrincipals":   {anyReader, global},
	"CreateToken":      {"admin", `{"principal":"spare"}`},
	"ListTokens":       {anyReader, global},
	"RevokeToken":      {"admin", `{"id":"TOKEN"}`},
	// The name is taken, so that no role is left behind in a shared cluster.
	"CreateSQLLogin": {"admin", `{"name":"pg_monitor","fleets":["default"]}`},
	"ListSQLLogins":  {anyReader, global},
	"RevokeSQLLogin": {"admin", `{"name":"lead"}`},

	"CreateConsoleSession": {anyPrincipal, global},
	"ListSignIns":          {anyReader, global},
	"ListExpiringTokens":   {anyPrincipal, global},
	"GetSignOn":            {anyone, global},
	"StartLogin":           {anyone, global},
	"FinishLogin":          {anyone, `{"device_code":"d"}`},
	"StartConsoleSignOn":   {anyone, `{"state":"s"}`},
	"FinishConsoleSignOn":  {anyone, `{"code":"c","verifier":"v"}`},
	"SignOut":              {anyRole, global},

	"ListEvents":       {anyPrincipal, inFleet},
	"ListHistory":      {anyReader, inFleet},
	"WatchEvents":      {anyPrincipal, inFleet},
	"GetIntegrity":     {anyPrincipal, global},
	"CreateCheckpoint": {anyReader, inFleet},
	"VerifyLedger":     {anyReader, inFleet},
	"EraseText":        {"admin", `{"fleet":"default","principal":"orchestrator","reason":"r","dry_run":true}`},
	"PruneLedger":      {"admin", `{"fleet":"default","before":"2000-01-01T00:00:00Z"}`},

	"ListDrift":         {anyReader, inFleet},
	"ListSkillOutcomes": {anyReader, inFleet},
	"GetRoutingReport":  {anyReader, inFleet},
	"SuggestSkills":     {anyPrincipal, inFleet},

	// No request is made: nothing polls, and the webhook that is tested does not exist.
	"CreateWebhook":          {"admin", `{"name":"pager","url":"https://127.0.0.1/","fleets":["default"]}`},
	"ListWebhooks":           {anyReader, global},
	"TestWebhook":            {"admin", `{"name":"absent"}`},
	"RotateWebhookSecret":    {"admin", `{"name":"pager"}`},
	"DeleteWebhook":          {"admin", `{"name":"pager"}`},
	"ListWebhookDeliveries":  {anyReader, `{"name":"pager"}`},
	"RetryWebhookDeliveries": {"admin", `{"name":"pager"}`},
}

func charterMethods() (methods []protoreflect.MethodDescriptor) {
	protoregistry.GlobalFiles.RangeFilesByPackage("charter.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			for j := range file.Services().Get(i).Methods().Len() {
				methods = append(methods, file.Services().Get(i).Methods().Get(j))
			}
		}
		return true
	})
	slices.SortFunc(methods, func(a, b protoreflect.MethodDescriptor) int {
		return strings.Compare(string(a.Name()), string(b.Name()))
	})
	return methods
}

// callRaw sends one JSON request to any method, and returns the first answer as JSON.
func callRaw(t *testing.T, conn *grpc.ClientConn, token string, method protoreflect.MethodDescriptor, request string) (string, error) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	in, out := dynamicpb.NewMessage(method.Input()), dynamicpb.NewMessage(method.Output())
	require.NoError(t, protojson.Unmarshal([]byte(request), in))
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, "/"+string(method.Parent().FullName())+"/"+string(method.Name()))
	require.NoError(t, err)
	if err := errors.Join(stream.SendMsg(in), stream.CloseSend()); !errors.Is(err, io.EOF) {
		require.NoError(t, err)
	}
	if err := stream.RecvMsg(out); err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	return protojson.Format(out), nil
}

func dialBare(t *testing.T, s *servertest.Server) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient(s.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// twoFleets is fleet "default" with something of every kind in it, and a token of every role in it and in fleet "other".
type twoFleets struct {
	*servertest.Server
	own, foreign map[string]string
	fill         *strings.Replacer
}

func startTwoFleets(t *testing.T) twoFleets {
	t.Helper()
	s := twoFleets{Server: servertest.Start(t), own: map[string]string{}, foreign: map[string]string{}}
	s.Fleet(t, "other")
	s.Publish(t, "other", servertest.Folder(nil, map[string]string{"constitution.md": "# Other"}))
	for role := range strings.FieldsSeq(anyPrincipal) {
		value := charterv1.Role(charterv1.Role_value["ROLE_"+strings.ToUpper(role)])
		s.own[role], s.foreign[role] = s.Token(t, "default-"+role, value, "default"), s.Token(t, "other-"+role, value, "other")
	}
	s.own["admin"] = s.AdminToken
	member := s.Dial(t, s.own["member"])
	session, spare := startAs(t, member, &charterv1.StartSessionRequest{}), startAs(t, member, &charterv1.StartSessionRequest{})
	stranger, err := s.Dial(t, s.foreign["orchestrator"]).StartSession(t.Context(), &charterv1.StartSessionRequest{Agent: "stranger"})
	require.NoError(t, err)
	s.own["agent"], s.foreign["agent"] = session.AgentToken, stranger.AgentToken

	decision := requireEffect(t, session, servertest.Bash("ls"), allow)
	requireEffect(t, session, servertest.Bash("git push -f"), deny, "no-force-push")
	escalations, err := s.Admin.Escalations.ListEscalations(t.Context(), &charterv1.ListEscalationsRequest{})
	require.NoError(t, err)
	who, err := s.Principal(t, "spare", charterv1.Role_ROLE_AUDITOR, "default").Access.WhoAmI(t.Context(), &charterv1.WhoAmIRequest{})
	require.NoError(t, err)
	const skill = "---\nname: notes\ndescription: Take notes\n---\nWrite it down.\n"
	_, err = s.Orchestrator.Skills.ProposeSkill(t.Context(), &charterv1.ProposeSkillRequest{
		Name: "notes", Version: "1.0.0", Files: servertest.Folder(nil, map[string]string{"SKILL.md": skill}),
	})
	require.NoError(t, err)

	s.fill = strings.NewReplacer("SESSION", session.ID, "SPARE", spare.ID, "DECISION", decision.GetDecisionId(),
		"ESCALATION", escalations.GetEscalations()[0].GetId(), "TOKEN", who.GetToken().GetId(), "SKILLTEXT", strings.ReplaceAll(skill, "\n", `\n`))
	return s
}

func TestEveryRPCAgainstEveryRoleAndAForeignFleet(t *testing.T) {
	t.Parallel()
	s := startTwoFleets(t)
	conn := dialBare(t, s.Server)
	methods := charterMethods()
	require.Len(t, access, len(methods), "the table has a row for a method that does not exist, or lacks one")
	entries := func() []int64 { // An approval that a role forbids is history, and changes nothing.
		return servertest.Column[int64](t, s.Server, `SELECT count(*) FROM charter.ledger WHERE body ->> 'refusal' IS DISTINCT FROM 'ROLE_FORBIDDEN'`)
	}

	before := entries()
	for _, method := range methods {
		row, listed := access[string(method.Name())]
		require.True(t, listed, "%s has no row", method.Name())
		request := s.fill.Replace(row.request)
		if row.roles == anyone {
			answer, err := callRaw(t, conn, "", method, request)
			assert.True(t, answer == "{}" || client.Reason(err) == "NO_PROVIDER", "%s: %s %v", method.Name(), answer, err)
			continue
		}
		for _, token := range []string{"", "charter_unknown"} {
			_, err := callRaw(t, conn, token, method, request)
			assert.Equal(t, codes.Unauthenticated, status.Code(err), "%s with token %q: %v", method.Name(), token, err)
		}
		for role := range strings.FieldsSeq(anyRole) {
			if !strings.Contains(row.roles, role) {
				_, err := callRaw(t, conn, s.own[role], method, request)
				assert.Equal(t, "ROLE_FORBIDDEN", client.Reason(err), "%s as %s: %v", method.Name(), role, err)
				assert.Equal(t, codes.PermissionDenied, status.Code(err))
			} else if row.request != global {
				answer, err := callRaw(t, conn, s.foreign[role], method, request)
				// The two methods that take many requests refuse each in its own result.
				refusedWithin := strings.Contains(answer, "_FORBIDDEN") || strings.Contains(answer, "_NOT_FOUND")
				assert.True(t, refusedWithin || status.Code(err) == codes.PermissionDenied || status.Code(err) == codes.NotFound,
					"%s as a foreign %s: %s %v", method.Name(), role, answer, err)
			}
		}
	}
	require.Equal(t, before, entries(), "a refused call changed something")

	for _, method := range methods {
		row := access[string(method.Name())]
		for role := range strings.FieldsSeq(row.roles) {
			_, err := callRaw(t, conn, s.own[role], method, s.fill.Replace(row.request))
			assert.NotContains(t, []string{"ROLE_FORBIDDEN", "FLEET_FORBIDDEN", "SESSION_FORBIDDEN", "SESSION_NOT_FOUND", "INTERNAL"}, client.Reason(err), "%s as %s: %v", method.Name(), role, err)
			assert.NotContains(t, []codes.Code{codes.Unauthenticated, codes.Unimplemented}, status.Code(err), "%s as %s: %v", method.Name(), role, err)
		}
	}
}

func TestListsShowOnlyWhatIsWithinReach(t *testing.T) {
	t.Parallel()
	s := startTwoFleets(t)
	conn := dialBare(t, s.Server)
	for _, method := range charterMethods() {
		if !strings.HasPrefix(string(method.Name()), "List") {
			continue
		}
		answer, err := callRaw(t, conn, s.foreign["admin"], method, global)
		require.NoError(t, err, method.Name())
		assert.NotRegexp(t, `default|spare|@org`, answer, method.Name())
	}
}

func TestAnAgentTokenIsForItsOwnSessionAlone(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	own, other := s.Session(t), s.Session(t)
	agent := s.Dial(t, own.AgentToken)

	requireEffect(t, agent.Session(""), servertest.Bash("ls"), allow)
	_, err := agent.Session(other.ID).Check(t.Context(), servertest.Bash("ls"))
	requireRefusal(t, err, codes.PermissionDenied, "SESSION_FORBIDDEN")
	_, err = agent.Evidence.VerifyEvidence(t.Context(), &charterv1.VerifyEvidenceRequest{WorkspaceDigest: "mine"})
	requireRefusal(t, err, codes.PermissionDenied, "ROLE_FORBIDDEN")

	_, err = own.End(t.Context())
	require.NoError(t, err)
	_, err = agent.Session("").Check(t.Context(), servertest.Bash("ls"))
	requireRefusal(t, err, codes.Unauthenticated, "TOKEN_REVOKED")
}
