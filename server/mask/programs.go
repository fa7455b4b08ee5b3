package mask

import (
	"slices"
	"strings"
	"sync"
)

// usage says where a program takes secrets that no name gives away. Options such as --password need no entry.
// Each text is a list with spaces between its items.
type usage struct {
	programs string
	// with holds words that must all be among the arguments. The secrets follow the last of them.
	with string
	// options take a secret, and joined ones take it only in the same word, as in -psecret.
	options, joined string
	// valued are other options that take a value, which is therefore no operand.
	valued string
	// after is the text that parts a user or a key from the secret in a value.
	after string
	// leading is set when the program's own options end at its first operand.
	leading bool
	// operands, unless 0, is the least number of operands at which the last one is a secret. With after, it is the first.
	operands int
	// pairs is set when the value of each operand KEY=value is a secret, and input when what the program reads is.
	pairs, input bool
	// settings is set when some of those pairs are mere settings, such as ttl=1h, which an approver must see.
	settings bool
	// anyProgram is set when programs names a subcommand. A plain word may then have another meaning, and stays.
	anyProgram bool
}

var usages = []usage{
	{programs: "curl", options: "-u --user -U --proxy-user -E --cert", after: ":"},
	{programs: "curl", options: "-b", after: "="},
	{programs: "curl", options: "--oauth2-bearer --pass"},
	{programs: "http https httpie", options: "-a --auth", after: ":"},
	{programs: "lftp", options: "-u", after: ","},
	{programs: "smbclient rpcclient", options: "-U --user", after: "%"},
	{programs: "docker podman nerdctl buildah skopeo helm oras crane az oc cf argocd", with: "login", options: "-p"},
	{programs: "login", options: "-p", anyProgram: true},
	{programs: "login", with: "--stdin", input: true, anyProgram: true},
	{programs: "secret", options: "--from-literal", after: "="},
	{programs: "mysql mysqldump mysqladmin mysqlimport mysqlcheck mysqlshow mysqlsh mariadb mariadb-dump mariadb-admin 7za unrar rar", joined: "-p"},
	{programs: "mysqladmin mariadb-admin", with: "password", operands: 1},
	{programs: "mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell twine rabbitmqadmin", options: "-p"},
	{programs: "sqlcmd bcp zip unzip mosquitto_pub mosquitto_sub ipmitool", options: "-P"},
	{programs: "sqlplus", operands: 1, after: "/"},
	{programs: "redis-cli valkey-cli keydb-cli", options: "-a --pass"},
	{programs: "redis-cli valkey-cli keydb-cli", with: "auth", operands: 1},
	{programs: "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd", options: "-w"},
	{programs: "sshpass", options: "-p", leading: true},
	{programs: "ssh-keygen", options: "-N -P"},
	{programs: "useradd usermod", options: "-p"},
	{programs: "openssl", options: "-pass -passin -passout", after: "pass:"},
	{programs: "openssl", options: "-k -K -hmac"},
	{programs: "openssl", with: "passwd", operands: 1},
	{programs: "security", with: "add-generic-password", options: "-w"},
	{programs: "security", with: "add-internet-password", options: "-w"},
	{programs: "security", with: "unlock-keychain", options: "-p"},
	{programs: "htpasswd", operands: 3},
	{programs: "htpasswd", with: "-nb", operands: 2},
	{programs: "rabbitmqctl", with: "add_user", operands: 2},
	{programs: "rabbitmqctl", with: "change_password", operands: 2},
	{programs: "doctl influx", options: "-t"},
	{programs: "7z", with: "a", joined: "-p"},
	{programs: "7z", with: "x", joined: "-p"},
	{programs: "mc", with: "alias set", operands: 4},
	{programs: "nmcli", with: "password", operands: 1},
	{programs: "ConvertTo-SecureString", operands: 1},
	{programs: "az", with: "server", options: "-p"},
	{programs: "az", with: "flexible-server", options: "-p"},
	{programs: "az", with: "credential reset", options: "-p"},
	{programs: "vercel", with: "env add", input: true},
	{programs: "dotnet nuget", with: "push", options: "-k"},
	{programs: "dotnet", with: "user-secrets set", operands: 2},
	{programs: "cargo snyk vault bao wandb", with: "login", operands: 1, input: true},
	{programs: "snyk", with: "auth", operands: 1},
	{programs: "vault bao", with: "unseal", operands: 1},
	{programs: "vault bao", with: "kv put", pairs: true, input: true},
	{programs: "vault bao", with: "kv patch", pairs: true, input: true},
	{programs: "vault bao", with: "write", pairs: true, settings: true, input: true},
	{programs: "vault bao", with: "unwrap", operands: 1},
	{programs: "ansible-vault", with: "encrypt_string", valued: "-n --name --stdin-name --vault-id --vault-password-file", operands: 1, input: true},
	{programs: "wpa_passphrase", operands: 2, input: true},
	{programs: "heroku dokku", with: "config:set", pairs: true, settings: true},
	{programs: "aws", with: "secretsmanager", options: "--secret-binary"},
	{programs: "gh", with: "secret set", options: "-b --body", input: true},
	{programs: "glab", with: "login", options: "-t"},
	{programs: "glab", with: "variable set", options: "-v --value", input: true},
	{programs: "cf", with: "auth", operands: 2},
	{programs: "aws", with: "SecureString", options: "--value"},
	{programs: "az", with: "keyvault secret", options: "--value"},
	{programs: "fly flyctl supabase doppler infisical", with: "secrets set", pairs: true},
	{programs: "pulumi", with: "set --secret", operands: 2},
	{programs: "wrangler docker podman", with: "secret", input: true},
	{programs: "gcloud", with: "secrets", input: true},
	{programs: "sudo", with: "-S", leading: true, input: true},
	{programs: "chpasswd passwd smbpasswd kinit cryptsetup", input: true},
}

// usagesOf indexes the table by program.
var usagesOf = sync.OnceValue(func() map[string][]*usage {
	index := map[string][]*usage{}
	for i := range usages {
		for program := range strings.FieldsSeq(usages[i].programs) {
			index[program] = append(index[program], &usages[i])
		}
	}
	return index
})

// programHints returns a word that each usage needs. A long subcommand is mostly rarer than a program such as docker.
func programHints() []string {
	found := []string{"-stdin", "--passphrase-fd", "base64", " -u", "--user", "--username"}
	for _, u := range usages {
		if word := slices.MaxFunc(strings.Split(u.with, " "), func(a, b string) int { return len(a) - len(b) }); len(word) > 4 && word != "write" {
			found = append(found, word)
		} else if len(u.programs) < 3 {
			found = append(found, u.programs+" "+u.with)
		} else {
			found = append(found, strings.Fields(u.programs)...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// maxPrograms bounds the programs that are looked for in one command.
const maxPrograms = 8

// searchPrograms applies the table, and reports whether the command reads a secret. A program counts anywhere in
// a command, since any program may run another, but not where it is plainly a name, as in "find /srv/mysql -print".
func (l *line) searchPrograms(args []argument) (readsSecret bool) {
	takesNames, before := false, ""
	var seen []string
	for i := 0; i < len(args) && len(seen) < maxPrograms; i++ {
		program := baseName(args[i].text)
		takesNames = before != "-exec" && (takesNames || (i == 0 || before == "sudo") && among(program, "find", "ls", "mkdir", "cp", "grep", "rg", "chown", "tar"))
		if known := usagesOf()[program]; known != nil && !takesNames && before != "--name" && !slices.Contains(seen, program) {
			seen = append(seen, program)
			for _, u := range known {
				readsSecret = l.searchUsage(u, args[i+1:], i == 0) || readsSecret
			}
		}
		before = args[i].text
	}
	return readsSecret
}

func (l *line) searchUsage(u *usage, args []argument, startsCommand bool) (readsSecret bool) {
	if u.leading {
		for i := range args {
			if at(args[i].text, 0) != '-' && (i == 0 || !among(args[i-1].text, "-p", "-P", "-u")) {
				args = args[:i]
				break
			}
		}
	}
	rest := 0
	for word := range strings.FieldsSeq(u.with) {
		i := slices.IndexFunc(args, func(a argument) bool { return isWord(a.text, word) })
		if i < 0 {
			return false
		}
		if at(args[i].text, 0) != '-' {
			rest = max(rest, i+1)
		}
	}
	operands, last := 0, 0
	for i := range args {
		switch a := &args[i]; {
		case at(a.text, 0) == '-':
			l.searchOption(u, args[i:])
		case i < rest, i > 0 && slices.Contains(strings.Fields(u.valued), args[i-1].text):
		case u.pairs:
			if sign := strings.IndexByte(a.text, '='); sign > 0 && at(a.text, sign+1) != '@' {
				c := password
				if u.settings && !among(a.text[:sign], "value", "data", "plaintext") {
					c = unlessPlain
				}
				l.hideFrom(a, sign+1, c)
			}
		case u.operands > 0 && u.after != "":
			if at(a.text, 0) != '@' && strings.Contains(a.text, u.after) {
				l.hideSecretPart(u, a, 0)
				return u.input
			}
		default:
			operands, last = operands+1, i
		}
	}
	// A plain word may be prose about the program, or the value of an option.
	if u.operands > 0 && operands >= u.operands {
		value := args[last].text
		isOwn := (startsCommand || args[last].quoted) && (last == 0 || at(args[last-1].text, 0) != '-')
		if isSetting := at(value, skip(value, 0, isLower)) == '='; !isSetting && (isOwn || !isPlain(value)) {
			l.hideSecretPart(u, &args[last], 0)
		}
	}
	return u.input
}

// isWord reports whether an argument is a usage's word, or an option with that word as its value.
func isWord(arg, word string) bool {
	if _, value, joined := strings.Cut(arg, "="); joined && arg[0] == '-' {
		arg = value
	}
	return arg == word || word[0] != '-' && strings.EqualFold(arg, word)
}

// isPorts tells the -p of "docker run mongo -p 27017:27017" from a password.
func isPorts(value string) bool {
	return strings.Contains(value, ":") && allAre(value, func(c byte) bool { return isDigit(c) || oneOf(c, ":.-") })
}

func (l *line) searchOption(u *usage, args []argument) {
	word := args[0].text
	for option := range strings.FieldsSeq(u.joined) {
		if strings.HasPrefix(word, option) {
			l.hideSecretPart(u, &args[0], len(option))
		}
	}
	for option := range strings.FieldsSeq(u.options) {
		isShort := len(option) == 2
		endsCluster := isShort && u.after != "" && allAre(word[1:], isLetter) && word[len(word)-1] == option[1]
		switch {
		case word == option || endsCluster:
			if len(args) > 1 && (at(args[1].text, 0) != '-' || looksRandom(args[1].text)) {
				l.hideSecretPart(u, &args[1], 0)
			}
		case strings.HasPrefix(word, option+"="):
			l.hideSecretPart(u, &args[0], len(option)+1)
		case isShort && strings.HasPrefix(word, option) && !allAre(word[2:], isLower):
			l.hideSecretPart(u, &args[0], len(option))
		}
	}
}

func (l *line) hideSecretPart(u *usage, a *argument, start int) {
	value := a.text[start:]
	user, secret, found := strings.Cut(value, u.after)
	switch {
	case !found, isPorts(value):
	case u.anyProgram:
		l.hideFrom(a, start, unlessPlain)
	case u.after == ":" && isKeyAsUser(user, secret) && !isReference(user):
		a.hideAs(credential, start, len(a.text))
	default:
		l.hideFrom(a, len(a.text)-len(secret), password)
	}
}
