package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	"github.com/charter-governance/charter/cmd/charter/internal/disk"
	"github.com/charter-governance/charter/cmd/charter/internal/secrets"
	"github.com/charter-governance/charter/cmd/charter/internal/serve"
	"github.com/charter-governance/charter/server"
	"github.com/charter-governance/charter/server/signon"
)

const defaultHTTPAddr = "127.0.0.1:7421"

func newServeCommand() *cobra.Command {
	var (
		config     serve.Config
		db         database
		transport  transportFlags
		logLevel   slog.Level
		signOnFile string
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: "Run the server. With no database URL it runs a private PostgreSQL in the data folder.\n" +
			"The first start makes fleet \"default\" with the starter constitution, and two token files.\n" +
			"It reads the files of the certificate and of the database's URL and password again when they change.",
	}
	flags := cmd.Flags()
	db.addFlags(flags)
	db.addKeysFlag(flags)
	flags.BoolVar(&config.PrivateDatabase, "private-database", false, "use the private PostgreSQL, even if the data folder has served an outside database")
	flags.StringVar(&transport.certFile, "tls-cert", "", "serve TLS with the certificate chain in this PEM `file`")
	flags.StringVar(&transport.keyFile, "tls-key", "", "the PEM `file` of the certificate's private key")
	flags.BoolVar(&transport.allowPlaintext, "plaintext", false, "allow listening off loopback without TLS, as behind a proxy that adds it")
	flags.StringVar(&config.Addr, "listen", defaultAddr, "serve gRPC at this `host:port`")
	flags.StringVar(&config.HTTPAddr, "http", defaultHTTPAddr, "serve the console, the JSON API, metrics and health at this `host:port`; empty turns them off")
	flags.StringVar(&signOnFile, "sign-on", "", "trust the identity providers that this YAML `file` names, for people and for workloads")
	flags.StringVar(&config.PublicURL, "public-url", "", "the `URL` at which people reach the console, for links to it (default: worked out from --http and the certificate)")
	flags.TextVar(&logLevel, "log-level", slog.LevelInfo, "log from this `level` up: debug, info, warn or error")
	return local(cmd, func(out *printer, _ []string) (err error) {
		if config.PublicURL != "" {
			if config.PublicURL, err = serve.CleanPublicURL(config.PublicURL); err != nil {
				return fmt.Errorf("--public-url: %w", err)
			}
		}
		if config.Certificate, err = transport.load(config.Addr, config.HTTPAddr); err != nil {
			return err
		}
		// An unset shell variable must not start a replica on which any token's vote counts.
		if err := refuseEmpty(cmd, "sign-on"); err != nil {
			return err
		}
		if signOnFile != "" {
			if config.SignOn, err = signon.Load(signOnFile, disk.ReadText); err != nil {
				return fmt.Errorf("--sign-on: %w", err)
			}
		}
		if config.DataDir, err = db.folderFor("the data folder's secrets"); err != nil {
			return err
		}
		if config.Database, err = db.given(); err != nil {
			return err
		}
		if config.PrivateDatabase && config.Database.Given() {
			return fmt.Errorf("--private-database is given, and so is %s: leave one out", config.Database.URL)
		}
		if config.Keys, err = db.keys(); err != nil {
			return err
		}
		config.RequireHTTP = flags.Changed("http")
		config.Version, config.Log = buildVersion().Version, newLogger(out, logLevel)
		config.OnReady = func(ready serve.Ready) error {
			return out.result(ready, func() { printReady(out, ready, config.Keys.AdminToken) })
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		return serve.Run(ctx, config)
	})
}

// transportFlags say how the server protects its listeners.
type transportFlags struct {
	certFile, keyFile string
	allowPlaintext    bool
}

// load reads the certificate. With none it returns nil, after checking that tokens will not cross a network in the clear.
func (t transportFlags) load(addrs ...string) (*serve.Certificate, error) {
	if (t.certFile == "") != (t.keyFile == "") {
		return nil, errors.New("--tls-cert and --tls-key go together")
	}
	if t.certFile != "" {
		return serve.LoadCertificate(t.certFile, t.keyFile)
	}
	for _, addr := range addrs {
		if addr != "" && !isLoopback(addr) && !t.allowPlaintext {
			return nil, fmt.Errorf("%s is not a loopback host:port, so tokens would travel in the clear: give --tls-cert and --tls-key, or --plaintext", addr)
		}
	}
	return nil, nil
}

func printReady(out *printer, r serve.Ready, adminToken secrets.Source) {
	out.linef("Charter is listening on %s", r.Target())
	if r.HTTP != "" {
		out.linef("The console, metrics and health are at %s", r.HTTP)
	}
	out.linef("The database is %s", r.Database)
	if !r.FirstStart {
		return
	}
	if adminToken.Given() {
		out.linef("Fleet %q has the starter constitution. The admin's token, valid for a year, is the one in %s.", server.DefaultFleet, adminToken.String())
		return
	}
	admin := filepath.Join(r.DataDir, datadir.AdminTokenFile)
	out.linef("Fleet %q has the starter constitution. The tokens, valid for a year, are in:", server.DefaultFleet)
	out.linef("  %s", admin)
	out.linef("  %s", filepath.Join(r.DataDir, datadir.OrchestratorTokenFile))
	out.linef("Try:")
	out.linef(`  grpcurl %s-H "authorization: Bearer $(cat %s)" -d '{"task":"fix the login form"}' %s charter.v1.RoutingService/RouteRules`,
		ifSet(!r.TLS, "-plaintext "), cmp.Or(shellQuote(admin), datadir.AdminTokenFile), r.Addr)
}

func newLogger(out *printer, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if out.json {
		return slog.New(slog.NewJSONHandler(out.stderr, options))
	}
	return slog.New(slog.NewTextHandler(out.stderr, options))
}
