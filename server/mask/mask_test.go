package mask_test

import (
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/charter-governance/charter/server/mask"
)

func readLines(t testing.TB, file string) (lines []string) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + file)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(strings.TrimSpace(string(data)), "\n") {
		if !strings.HasPrefix(line, "# ") {
			lines = append(lines, strings.ReplaceAll(line, "⏎", "\n"))
		}
	}
	return lines
}

var slot = regexp.MustCompile(`«.»`)

// fill makes up a secret for each slot of a carrier, and returns the random pieces that they consist of.
func fill(carrier string, r *rand.Rand) (text string, pieces []string) {
	const alnum = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	piece := func(alphabet string, n int) string {
		b := make([]byte, n)
		for i := range b {
			b[i] = alphabet[r.IntN(len(alphabet))]
		}
		if alphabet == alnum {
			b[n/2] = alnum[52+r.IntN(10)]
		}
		pieces = append(pieces, string(b[:5]), string(b[n-5:]))
		return string(b)
	}
	pick := func(items ...string) string { return items[r.IntN(len(items))] }
	text = slot.ReplaceAllStringFunc(carrier, func(kind string) string {
		switch kind {
		case "«P»":
			return piece(alnum, 5) + pick("$", "&", "(", ";", "|", ")", "#") + piece(alnum, 5) + " " + piece(alnum, 5)
		case "«W»":
			return piece(alnum, 6) + pick("$", "&", "(") + piece(alnum, 6)
		case "«L»":
			return piece(alnum[:26], 9) + "42"
		case "«H»":
			return piece("0123456789abcdef", 32)
		default:
			return piece(alnum, 32)
		}
	})
	return text, pieces
}

func TestNoPieceOfASecretIsLeft(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	for _, carrier := range readLines(t, "carriers.txt") {
	tries:
		for range 20 {
			text, pieces := fill(carrier, r)
			masked := mask.Secrets(text)
			if !strings.HasPrefix(text, "database:") && !strings.HasPrefix(text, "password:") { // YAML, which a shell would split.
				masked += "\n" + mask.New(nil).Command(text)
			}
			for _, piece := range pieces {
				if strings.Contains(masked, piece) {
					t.Errorf("%q is masked as %q", text, masked)
					break tries
				}
			}
		}
	}
}

func TestHonestTextIsLeftAlone(t *testing.T) {
	t.Parallel()
	for _, text := range readLines(t, "honest.txt") {
		if masked := mask.Secrets(text); masked != text {
			t.Errorf("%q is masked as %q", text, masked)
		}
	}
}

// expand puts a password in the place of §, and the placeholder in that of ¤.
var expand = strings.NewReplacer("§", "Ab$c7X", "¤", mask.Placeholder).Replace

func TestOnlyTheSecretGoes(t *testing.T) {
	t.Parallel()
	card := "4242" + " 4242 4242 4242"
	for text, want := range map[string]string{
		"psql postgres://app:§@db/shop; ls":              "psql postgres://app:¤@db/shop; ls",
		"psql 'postgres://app:a/b@§@db/shop'":            "psql 'postgres://app:¤@db/shop'",
		"curl -u ann:§ example.com > out":                "curl -u ann:¤ example.com > out",
		`DB_PASS='it'\''s §' make`:                       `DB_PASS='¤''' make`,
		`DB_PASS=a\ b\&§ make`:                           `DB_PASS=¤ make`,
		"sh -c 'TOKEN=§ rm -rf a'":                       "sh -c 'TOKEN=¤ rm -rf a'",
		"sh -c 'TOKEN=§;reboot'":                         "sh -c 'TOKEN=¤;reboot'",
		"TOKEN=§$(rm -rf a) make":                        "TOKEN=¤$(rm -rf a) make",
		`docker login -p "§$(rm a)"`:                     `docker login -p "¤$(rm a)"`,
		`sh -c "redis-cli -a \"§ x\" ping"`:              `sh -c "redis-cli -a \"¤\" ping"`,
		"sshpass -p § ssh -p 2222 host":                  "sshpass -p ¤ ssh -p 2222 host",
		"echo a; echo § | sudo -S ls":                    "echo a; echo ¤ | sudo -S ls",
		"echo a | sudo ls -S":                            "echo a | sudo ls -S",
		"curl 'https://a.test/?q=1&key=§99&page=2'":      "curl 'https://a.test/?q=1&key=¤&page=2'",
		`curl -d '{"password":"§","user":"ann"}' a.test`: `curl -d '{"password":"¤","user":"ann"}' a.test`,
		"connect(password='§', user='ann')":              "connect(password='¤', user='ann')",
		"Set-Cookie: sid=§; Path=/; HttpOnly":            "Set-Cookie: sid=¤; Path=/; HttpOnly",
		"secret: |\n  §\n  §\nhost: db":                  "secret: |\n  ¤\n  ¤\nhost: db",
		"db:\r\n  password: §\r\n  host: db\r\n":         "db:\r\n  password: ¤\r\n  host: db\r\n",
		"DB_PASS=пароль§ make":                           "DB_PASS=¤ make",
		"charged " + card + " 12/28":                     "charged ¤ 12/28",
		`{"pan":3782` + `82246310005}`:                   `{"pan":¤}`,
	} {
		if got := mask.Secrets(expand(text)); got != expand(want) {
			t.Errorf("%q is masked as %q, want %q", expand(text), got, expand(want))
		}
	}
}

func TestWordsAndNames(t *testing.T) {
	t.Parallel()
	var m *mask.Masker
	if got := strings.Join(m.Words([]string{"docker", "login", "-p", "two words", "--token=a b", "host"}), "|"); got != expand("docker|login|-p|¤|--token=¤|host") {
		t.Errorf("got %s", got)
	}
	for name, isSecret := range map[string]bool{
		"DB_PASS": true, "apiKey": true, "X-Api-Key": true, "clientSecret": true, "STRIPE_KEY": true, "Cookie": true, "SECRET_KEY_BASE": true, "password2": true,
		"key": false, "token_file": false, "pageToken": false, "author": false, "bypass": false, "team": false, "PUBLIC_KEY": false,
	} {
		if got := m.Named(name, "plain"); (got == mask.Placeholder) != isSecret {
			t.Errorf("the value of %s is kept as %q", name, got)
		}
	}
}

func TestAFoldersPatterns(t *testing.T) {
	t.Parallel()
	m := mask.New([]string{`\bACME-\d{6}\b`, `customer (?P<secret>\d+)|client`})
	if got, want := m.Secrets(expand("ACME-123456, customer 77, client, TOKEN=§")), expand("¤, customer ¤, client, TOKEN=¤"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for pattern, want := range map[string]string{`(`: "missing closing", `x*`: "empty", `\w+`: "ordinary"} {
		if err := mask.CheckPattern(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pattern, err, want)
		}
	}
}

func TestACommandsSecretsAreMaskedWhereTheyAreQuoted(t *testing.T) {
	t.Parallel()
	got := mask.New(nil).Knowing(expand("DB_PASS=users htpasswd -b users ann '§'")).Secrets(expand("This runs `htpasswd §` on users."))
	if want := expand("This runs `htpasswd ¤` on users."); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestClipMasksASecretThatItCuts(t *testing.T) {
	t.Parallel()
	if got := mask.New(nil).Clip("psql postgres://app:hunter2hunter2@db", 30); strings.Contains(got, "hunt") {
		t.Errorf("got %q", got)
	}
}

func checkAnyText(t *testing.T, text string) {
	t.Helper()
	masked := mask.New(nil).Command(mask.Secrets(text))
	if utf8.ValidString(text) && !utf8.ValidString(masked) || masked != text && !strings.Contains(masked, mask.Placeholder) {
		t.Errorf("%q is masked as %q", text, masked)
	}
}

// TestSplicedTexts joins the start of one sample to the end of another, which leaves quotes and blocks open.
func TestSplicedTexts(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	samples := append(readLines(t, "carriers.txt"), readLines(t, "honest.txt")...)
	for range 5000 {
		a, _ := fill(samples[r.IntN(len(samples))], r)
		b := samples[r.IntN(len(samples))]
		checkAnyText(t, a[:r.IntN(len(a)+1)]+b[r.IntN(len(b)+1):])
	}
}

func FuzzSecrets(f *testing.F) {
	for _, text := range readLines(f, "carriers.txt") {
		f.Add(text)
	}
	f.Fuzz(checkAnyText)
}

func BenchmarkSecrets(b *testing.B) {
	for _, sample := range [][2]string{
		{"ordinary", "git status --short && go test ./internal/planner/... 2>&1 | tail -40"},
		{"hinted", `grep -rn "token" internal/auth | head -20`},
		{"secret", expand("curl -u ann:§ -H 'Accept: text/plain' https://example.com/a")},
	} {
		b.Run(sample[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mask.Secrets(sample[1])
			}
		})
	}
}

// BenchmarkHostile repeats a text up to 64 KiB. No case should cost far more than the others.
func BenchmarkHostile(b *testing.B) {
	for _, unit := range []string{
		"token=", "token ", "token: a ", "password '", `password="`, "$(token ", "`token", "a://", "a://b:c@", "sk-", "eyJ", "0Q~", "0:AA", "4242 ", "@tcp(", "curl -u ", "<<a token\n",
		"echo a|sudo -S b|", `"'token `, "<token>", "${token:-", "cookie: a=", "secret: |\n ", "identified ", "identified/", "auth(\"", "password for ", "token:`", "bearer (", "-----END PRIVATE KEY-----", "-----BEGIN PRIVATE KEY-----", "token:a(", "token;",
		`key="`, "authorization: a ", `cookie: a="b`, "token for ", " -u ",
	} {
		text := strings.Repeat(unit, 64<<10/len(unit))
		b.Run(unit, func(b *testing.B) {
			for b.Loop() {
				mask.Secrets(text)
			}
		})
	}
}
