package cli

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/cmd/charter/internal/datadir"
	"github.com/charter-governance/charter/cmd/charter/internal/logins"
	"github.com/charter-governance/charter/cmd/charter/internal/secrets"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/store/localpg"
)

// accountSetUp says whether the server's secrets are out of this account's reach, and so out of
// the reach of its agents. It opens files to see if it may, and reads none of them.
func (c *connection) accountSetUp(ctx context.Context) (separate bool, detail string) {
	var reasons []string
	if names := c.readableSecrets(); len(names) > 0 {
		reasons = append(reasons, "this account can read "+strings.Join(names, ", "))
	} else if addr, _, err := c.resolve(); err == nil && controlsListener(addr) {
		reasons = append(reasons, "this account runs the server, or is root")
	}
	if dir, err := datadir.Find(c.dataDir); err == nil && logins.HasFullRole(dir) {
		reasons = append(reasons, "this account has a login with a person's whole role, until `charter logout --full-role`")
	}
	for _, variable := range secrets.WithinReach() {
		reasons = append(reasons, variable+" is set")
	}
	if role := c.roleInEnvironment(ctx); role == charterv1.Role_ROLE_ADMIN || role == charterv1.Role_ROLE_APPROVER {
		reasons = append(reasons, "CHARTER_TOKEN is an "+enumName(role)+"'s")
	}
	if len(reasons) > 0 {
		return false, "shared: " + strings.Join(reasons, "; ") + ". That stops accidents, but not an agent that sets out to act as a person"
	}
	return true, "separate: found no admin's or approver's token, and no database password, that this account can read"
}

// readableSecrets looks in the data folder, and beside the hook's token.
func (c *connection) readableSecrets() (names []string) {
	var dirs []string
	if dir, err := datadir.Find(c.dataDir); err == nil {
		dirs = append(dirs, dir)
	}
	if c.tokenFile != "" {
		dirs = append(dirs, filepath.Dir(c.tokenFile))
	}
	for _, name := range []string{datadir.AdminTokenFile, localpg.PasswordFile, secrets.SigningKeyFile} {
		if slices.ContainsFunc(dirs, func(dir string) bool { return canRead(filepath.Join(dir, name)) }) {
			names = append(names, name)
		}
	}
	return names
}

func canRead(path string) bool {
	file, err := os.Open(path)
	if err == nil {
		file.Close()
	}
	return err == nil
}

// controlsListener reports whether a server on this machine runs as this account, wherever its
// data folder is. Only Linux tells.
func controlsListener(addr string) bool {
	const listening = 0x0a
	_, port, _ := net.SplitHostPort(addr[strings.LastIndexByte(addr, '/')+1:])
	proc, err := procfs.NewDefaultFS()
	if err != nil || !isLoopback(addr) {
		return false
	}
	v4, _ := proc.NetTCP()  //nolint:staticcheck // Netlink is faster, which one look does not need.
	v6, _ := proc.NetTCP6() //nolint:staticcheck // As above. It is missing where IPv6 is off.
	for _, socket := range append(v4, v6...) {
		if socket.St == listening && strconv.FormatUint(socket.LocalPort, 10) == port && (os.Geteuid() == 0 || socket.UID == uint64(os.Geteuid())) {
			return true
		}
	}
	return false
}

// roleInEnvironment asks about CHARTER_TOKEN, which every agent inherits, at the server to which any command would send it.
func (c *connection) roleInEnvironment(ctx context.Context) charterv1.Role {
	plain := connection{dataDir: c.dataDir, caFile: c.caFile, timeout: c.timeout}
	if token, _ := plain.givenToken(); token == "" {
		return charterv1.Role_ROLE_UNSPECIFIED
	}
	if c.tokenFile == "" {
		plain = *c // The hook uses this token too.
	}
	addr, opts, err := plain.resolve()
	if err != nil {
		return charterv1.Role_ROLE_UNSPECIFIED
	}
	server, err := client.Dial(addr, opts)
	if err != nil {
		return charterv1.Role_ROLE_UNSPECIFIED
	}
	defer server.Close()
	me, _ := server.Access.WhoAmI(ctx, &charterv1.WhoAmIRequest{}) // a token that fails has no role
	return me.GetPrincipal().GetRole()
}
