package server

import (
	"log/slog"

	"google.golang.org/grpc"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/internal/approvals"
	"github.com/charter-governance/charter/server/internal/auth"
	"github.com/charter-governance/charter/server/internal/catalog"
	"github.com/charter-governance/charter/server/internal/decide"
	"github.com/charter-governance/charter/server/internal/exceptions"
	"github.com/charter-governance/charter/server/internal/fleets"
	"github.com/charter-governance/charter/server/internal/middleware"
	"github.com/charter-governance/charter/server/internal/monitor"
	"github.com/charter-governance/charter/server/internal/notify"
	"github.com/charter-governance/charter/server/internal/privacy"
	"github.com/charter-governance/charter/server/internal/publish"
	"github.com/charter-governance/charter/server/internal/revisions"
	"github.com/charter-governance/charter/server/internal/sessions"
	"github.com/charter-governance/charter/server/internal/watch"
	"github.com/charter-governance/charter/store"
)

// useCases is every use case of one replica. This file is the only place that sees them all.
type useCases struct {
	lookup     auth.Lookup
	authorizer *auth.Authorizer
	signOn     *auth.SignOn
	accounts   *auth.Accounts
	logins     *auth.SQLLogins
	fleets     *fleets.Manager
	revisions  *revisions.Reader
	publisher  *publish.Publisher
	exceptions *exceptions.Manager
	sessions   *sessions.Manager
	inbox      *approvals.Inbox

	checker  *decide.Checker
	router   *decide.Router
	recorder *decide.Recorder
	verifier *decide.Verifier

	catalog     *catalog.Catalog
	skillEditor *catalog.Editor
	skillReader *catalog.Reader
	activator   *catalog.Activator

	watcher   *watch.Watcher
	eraser    *privacy.Eraser
	drift     monitor.Drift
	outcomes  monitor.Outcomes
	suggester monitor.Suggester
	routing   monitor.Routing

	webhooks   *notify.Webhooks
	dispatcher *notify.Dispatcher
}

func newUseCases(db *store.Store, signOn *auth.SignOn, log *slog.Logger, quotas *middleware.Quotas) (u useCases) {
	lookup, cache := auth.Lookup{Store: db}, revisions.NewCache(db)
	locker := sessions.Locker{Store: db, Revisions: cache}
	runner, unanswered := sessions.NewRunner(lookup, locker), decide.NewUnanswered()

	u.lookup = lookup
	u.signOn = signOn
	u.authorizer = auth.NewAuthorizer(db, signOn, quotas.Forget)
	u.accounts = &auth.Accounts{Store: db, Lookup: lookup}
	u.logins = &auth.SQLLogins{Store: db, Lookup: lookup, Log: log}
	u.fleets = &fleets.Manager{Store: db, Lookup: lookup}
	u.revisions = &revisions.Reader{Store: db, Lookup: lookup, Cache: cache}
	u.exceptions = &exceptions.Manager{Store: db, Lookup: lookup, Revisions: cache}
	u.sessions = &sessions.Manager{Store: db, Lookup: lookup, Locker: locker, Runner: runner}
	u.inbox = &approvals.Inbox{Store: db, Lookup: lookup, Revisions: u.revisions}

	u.catalog = catalog.New(db, cache)
	u.skillEditor = &catalog.Editor{Store: db, Lookup: lookup, Revisions: cache, Catalog: u.catalog}
	u.skillReader = &catalog.Reader{Store: db, Lookup: lookup, Revisions: u.revisions, Catalog: u.catalog}
	u.activator = &catalog.Activator{Lookup: lookup, Locker: locker, Revisions: cache, Catalog: u.catalog}
	u.publisher = &publish.Publisher{Store: db, Lookup: lookup, Revisions: cache, Reader: u.revisions, Catalog: u.catalog}

	u.checker = &decide.Checker{Authorizer: u.authorizer, Runner: runner, Unanswered: unanswered}
	u.router = &decide.Router{Runner: runner, Skills: u.catalog.Index}
	u.recorder = &decide.Recorder{Runner: runner, Unanswered: unanswered, Inbox: u.inbox}
	u.verifier = &decide.Verifier{Runner: runner}

	u.watcher = watch.New(db, lookup)
	u.eraser = &privacy.Eraser{Store: db, Lookup: lookup, Revisions: cache}
	u.drift = monitor.Drift{Store: db}
	u.outcomes = monitor.Outcomes{Store: db, Editor: u.skillEditor}
	u.suggester = monitor.Suggester{Store: db, Revisions: cache, Editor: u.skillEditor}
	u.routing = monitor.Routing{Store: db, Lookup: lookup, Revisions: cache}

	u.webhooks = &notify.Webhooks{Store: db, Lookup: lookup, Sender: notify.NewSender()}
	u.dispatcher = notify.NewDispatcher(db, cache, u.webhooks.Sender, log)
	return u
}

// register gives each service the use cases that it calls.
func (s *Server) register(r grpc.ServiceRegistrar) {
	charterv1.RegisterAccessServiceServer(r, accessService{accounts: s.accounts, logins: s.logins})
	charterv1.RegisterActionServiceServer(r, actionService{checker: s.checker, errors: s.errors})
	charterv1.RegisterAuditServiceServer(r, auditService{
		watcher: s.watcher, eraser: s.eraser, keeper: s.keeper, auditor: s.store.Auditor(), authorizer: s.authorizer, lookup: s.lookup, keys: s.keys, draining: s.draining,
	})
	charterv1.RegisterConstitutionServiceServer(r, constitutionService{publisher: s.publisher, reader: s.revisions, catalog: s.catalog, skillReader: s.skillReader, router: s.router})
	charterv1.RegisterEscalationServiceServer(r, escalationService{inbox: s.inbox, errors: s.errors, draining: s.draining})
	charterv1.RegisterEvidenceServiceServer(r, evidenceService{recorder: s.recorder, verifier: s.verifier})
	charterv1.RegisterExceptionServiceServer(r, exceptionService{exceptions: s.exceptions})
	charterv1.RegisterFleetServiceServer(r, fleetService{fleets: s.fleets})
	charterv1.RegisterInsightServiceServer(r, insightService{lookup: s.lookup, drift: s.drift, outcomes: s.outcomes, suggester: s.suggester, routing: s.routing})
	charterv1.RegisterRoutingServiceServer(r, routingService{router: s.router})
	charterv1.RegisterSessionServiceServer(r, sessionService{sessions: s.sessions})
	charterv1.RegisterSignOnServiceServer(r, signOnService{signOn: s.signOn, accounts: s.accounts})
	charterv1.RegisterSkillServiceServer(r, skillService{editor: s.skillEditor, reader: s.skillReader, activator: s.activator, statusOf: s.errors.statusOf})
	charterv1.RegisterWebhookServiceServer(r, webhookService{webhooks: s.webhooks})
}
