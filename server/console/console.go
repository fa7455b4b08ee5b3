// Package console serves Charter's web pages.
//
// It is a client of the gRPC API like any other. Each call carries the token of the person's
// session, so the server alone decides what they may see and do.
package console

import (
	"cmp"
	"embed"
	"log/slog"
	"net/http"

	"google.golang.org/grpc"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
)

//go:embed templates static
var assets embed.FS

// pageSize is the length of every list's page. DecideSkills must take a whole page at once.
const pageSize = 100

// Options configure the console. The zero value is ready to use.
type Options struct {
	// Logger is told of pages that could not be rendered.
	Logger *slog.Logger
	// Key is shared by the replicas that honour each other's sign-ins. Zero is a random one.
	Key Key
}

type console struct {
	log    *slog.Logger
	sealer sealer

	access       charterv1.AccessServiceClient
	actions      charterv1.ActionServiceClient
	audit        charterv1.AuditServiceClient
	constitution charterv1.ConstitutionServiceClient
	escalations  charterv1.EscalationServiceClient
	exceptions   charterv1.ExceptionServiceClient
	fleets       charterv1.FleetServiceClient
	insight      charterv1.InsightServiceClient
	routing      charterv1.RoutingServiceClient
	sessions     charterv1.SessionServiceClient
	signOn       charterv1.SignOnServiceClient
	skills       charterv1.SkillServiceClient
}

// New returns the console, to be mounted at "/". conn must carry no credentials of its own.
func New(conn grpc.ClientConnInterface, options Options) http.Handler {
	c := &console{
		log:          cmp.Or(options.Logger, slog.Default()),
		sealer:       newSealer(cmp.Or(options.Key, NewKey())),
		access:       charterv1.NewAccessServiceClient(conn),
		actions:      charterv1.NewActionServiceClient(conn),
		audit:        charterv1.NewAuditServiceClient(conn),
		constitution: charterv1.NewConstitutionServiceClient(conn),
		escalations:  charterv1.NewEscalationServiceClient(conn),
		exceptions:   charterv1.NewExceptionServiceClient(conn),
		fleets:       charterv1.NewFleetServiceClient(conn),
		insight:      charterv1.NewInsightServiceClient(conn),
		routing:      charterv1.NewRoutingServiceClient(conn),
		sessions:     charterv1.NewSessionServiceClient(conn),
		signOn:       charterv1.NewSignOnServiceClient(conn),
		skills:       charterv1.NewSkillServiceClient(conn),
	}
	origins := http.NewCrossOriginProtection()
	origins.SetDenyHandler(c.public(func(*visit) error {
		return refuse(http.StatusForbidden, "This form was sent from another site, so nothing was done.")
	}))
	return withHeaders(origins.Handler(c.routes()))
}

func (c *console) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /static/{file}", func(w http.ResponseWriter, r *http.Request) {
		// Links to these files carry their digest.
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		http.ServeFileFS(w, r, assets, "static/"+r.PathValue("file"))
	})
	mux.Handle("GET /sign-in", c.public(c.signInPage))
	mux.Handle("POST /sign-in", c.public(c.signIn))
	mux.Handle("POST /sign-on", c.public(c.startSignOn))
	mux.Handle("GET /sign-on/callback", c.public(c.finishSignOn))
	mux.Handle("POST /sign-out", c.public(c.signOut))
	mux.Handle("/", c.public(func(*visit) error { return refuse(http.StatusNotFound, "There is no page at this address.") }))

	for pattern, handle := range map[string]handler{
		"GET /{$}":                 c.inbox,
		"POST /{$}":                form(c.startBatch, c.inbox),
		"GET /batch":               c.confirmBatch,
		"POST /batch":              form(c.applyBatch, c.confirmBatch),
		"GET /batch/result":        c.batchResultPage,
		"GET /skills":              c.skillList,
		"GET /skills/version":      c.skillPage,
		"POST /skills/version":     form(c.changeSkill, c.skillPage),
		"GET /escalations":         c.escalationList,
		"GET /escalations/{id}":    c.escalationPage,
		"POST /escalations/{id}":   form(c.resolveEscalation, c.escalationPage),
		"GET /sessions":            c.sessionList,
		"GET /sessions/{id}":       c.sessionPage,
		"POST /sessions/{id}":      form(c.changeSession, c.sessionPage),
		"GET /history":             c.history,
		"GET /integrity":           c.integrityPage,
		"GET /constitution":        c.constitutionPage,
		"GET /rules":               c.ruleList,
		"GET /rules/rule":          c.rulePage,
		"GET /exceptions":          c.exceptionList,
		"GET /registry":            c.constraintList,
		"GET /registry/constraint": c.constraintPage,
		"GET /revisions":           c.revisionList,
		"GET /revisions/{number}":  c.revisionPage,
		"GET /try":                 c.tryPage,
		"POST /try":                c.tryPage,
		"GET /drift":               c.drift,
		"GET /routing":             c.routingReport,
		"GET /outcomes":            c.outcomes,
	} {
		mux.Handle(pattern, c.private(handle))
	}
	return mux
}

var securityHeaders = map[string]string{
	"Content-Security-Policy":      "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Permissions-Policy":           "camera=(), geolocation=(), microphone=()",
	// With no-referrer, browsers send "Origin: null", which the origin check must refuse.
	"Referrer-Policy":        "same-origin",
	"X-Content-Type-Options": "nosniff",
	"X-Frame-Options":        "DENY",
}

func withHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range securityHeaders {
			w.Header().Set(name, value)
		}
		if overTLS(r) {
			w.Header().Set("Strict-Transport-Security", "max-age=31536000")
		}
		next.ServeHTTP(w, r)
	})
}

// overTLS trusts a proxy's header, since a forged one only makes the forger's own cookies stricter.
func overTLS(r *http.Request) bool {
	return r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
}
