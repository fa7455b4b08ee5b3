// Package signon reads the settings of single sign-on, speaks OpenID Connect to identity providers,
// and turns what they say of a person or a workload into a principal. It stores nothing.
package signon

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/charter-governance/charter/server/model"
)

const (
	defaultRecheck = 5 * time.Minute
	defaultGrace   = 4 * time.Hour
)

// Settings are the contents of the file that `charter serve --sign-on` names.
type Settings struct {
	People   *People   `yaml:"people"`
	Services []Service `yaml:"services"`
	// Recheck is how long what a provider said is used before it is asked again.
	Recheck time.Duration `yaml:"recheck"`
	// Grace is how long what it said is used while it cannot be asked.
	Grace  time.Duration `yaml:"grace"`
	CAFile string        `yaml:"ca_file"`

	tls *tls.Config
}

// People says where people sign on, and what their groups let them do.
type People struct {
	Issuer string `yaml:"issuer"`
	Client `yaml:",inline"`
	// LoginClient is for the device flow, where a provider wants a client of another type for that.
	LoginClient *Client  `yaml:"login_client"`
	Scopes      []string `yaml:"scopes"`
	// Prompt is sent with a browser to the provider. Some give a refresh token only for "consent".
	Prompt       string      `yaml:"prompt"`
	SubjectClaim string      `yaml:"subject_claim"`
	NameClaim    string      `yaml:"name_claim"`
	GroupsClaim  string      `yaml:"groups_claim"`
	Roles        []GroupRole `yaml:"roles"`
}

// Client is Charter as a provider knows it. A public client has no secret.
type Client struct {
	ID         string `yaml:"client_id"`
	SecretFile string `yaml:"client_secret_file"`

	secret string
}

// Access is a role in some fleets.
type Access struct {
	Role      model.Role `yaml:"role"`
	Fleets    List       `yaml:"fleets"`
	AllFleets bool       `yaml:"all_fleets"`
}

// GroupRole gives access to the people of one group.
type GroupRole struct {
	Group  string `yaml:"group"`
	Access `yaml:",inline"`
}

// Service is the principal as which a workload acts, if its token has this issuer, audience and claims.
type Service struct {
	Name     string `yaml:"name"`
	Issuer   string `yaml:"issuer"`
	Audience string `yaml:"audience"`
	// Claims must each have one of their values, in which * stands for any text.
	Claims map[string]List `yaml:"claims"`
	Access `yaml:",inline"`
	Groups List `yaml:"groups"`
}

// List is a list of texts. A list of one may be written without its brackets.
type List []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *List) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = List{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

// Load reads a settings file and the files that it names, whose paths start at its folder.
func Load(path string, readText func(path string) (string, error)) (*Settings, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	s, err := decode(text)
	if err == nil {
		err = s.complete(func(name string) (string, error) {
			if !filepath.IsAbs(name) {
				name = filepath.Join(filepath.Dir(path), name)
			}
			return readText(name)
		})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

var (
	unknownKey = model.LazyRegexp(`field (.+) not found in type \S+`)
	notATime   = model.LazyRegexp("cannot unmarshal !!\\w+ (`.*`) into time.Duration")
	wrongShape = model.LazyRegexp("cannot unmarshal !!\\w+ (?:`.*` )?into (\\[\\]|bool|string)?\\S*")
)

// misleading finds what editors and web pages leave in a file, and YAML's own errors do not name.
var misleading = model.LazyRegexp("(?m)^ *(?:\t[ \t]*[^\\s#]|\u00a0|```)|:\u00a0")

func decode(text string) (*Settings, error) {
	if at := misleading().FindStringIndex(text); at != nil {
		return nil, fmt.Errorf("line %d: has a tab, a no-break space or a ``` where YAML takes only plain spaces", strings.Count(text[:at[0]], "\n")+1)
	}
	s, decoder := &Settings{}, yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(s)
	if mistyped, ok := errors.AsType[*yaml.TypeError](err); ok {
		return nil, errors.New(withoutGoTypes(mistyped.Errors[0]))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	}
	var more any
	if err := decoder.Decode(&more); more != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("there are settings after a line of ---, which would be ignored")
	}
	return s, nil
}

func withoutGoTypes(message string) string {
	message = unknownKey().ReplaceAllString(message, `there is no key "$1" here`)
	message = notATime().ReplaceAllString(message, "$1 is not a length of time, such as 5m or 4h")
	if found := wrongShape().FindStringSubmatch(message); found != nil {
		wanted := map[string]string{"[]": "a list", "bool": "true or false", "string": "one value", "": "keys with values, or for a role its name"}
		return strings.Replace(message, found[0], "this must be "+wanted[found[1]], 1)
	}
	return message
}

// complete checks the settings, fills in the defaults, and reads the files.
func (s *Settings) complete(read func(string) (string, error)) error {
	s.Recheck = cmp.Or(s.Recheck, defaultRecheck)
	s.Grace = cmp.Or(s.Grace, max(defaultGrace, s.Recheck))
	switch {
	case s.People == nil && len(s.Services) == 0:
		return errors.New("it has neither people nor services")
	case s.Recheck < time.Second:
		return errors.New("recheck: must be at least 1s")
	case s.Grace < s.Recheck:
		return fmt.Errorf("grace: must be at least recheck, which is %s", s.Recheck)
	}
	if s.CAFile != "" {
		pem, err := read(s.CAFile)
		if err != nil {
			return fmt.Errorf("ca_file: %w", err)
		}
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM([]byte(pem)) {
			return fmt.Errorf("ca_file: %s holds no PEM certificate", s.CAFile)
		}
		s.tls = &tls.Config{RootCAs: roots}
	}
	if s.People != nil {
		if err := s.People.complete(read); err != nil {
			return fmt.Errorf("people: %w", err)
		}
	}
	for i := range s.Services {
		service := &s.Services[i]
		err := service.complete()
		if slices.ContainsFunc(s.Services[:i], func(other Service) bool { return strings.EqualFold(other.Name, service.Name) }) {
			err = errors.New("name: an earlier service has it too; give a claim a list of values instead")
		}
		if err != nil {
			return fmt.Errorf("service %d (%s): %w", i+1, service.Name, err)
		}
	}
	return nil
}

func (p *People) complete(read func(string) (string, error)) error {
	p.SubjectClaim, p.NameClaim, p.GroupsClaim = cmp.Or(p.SubjectClaim, "sub"), cmp.Or(p.NameClaim, "email"), cmp.Or(p.GroupsClaim, "groups")
	if err := cmp.Or(checkURL("issuer", p.Issuer), p.readSecret(read)); err != nil {
		return err
	}
	if p.LoginClient == nil {
		p.LoginClient = &p.Client
	} else if err := p.LoginClient.readSecret(read); err != nil {
		return fmt.Errorf("login_client: %w", err)
	}
	switch {
	case slices.Contains([]string{"email", "name", "nickname", "preferred_username"}, p.SubjectClaim):
		return fmt.Errorf("subject_claim: %s can pass from one person to another; name a claim that cannot, such as sub", p.SubjectClaim)
	case len(p.Roles) == 0:
		return errors.New("roles: is empty, so nobody could sign on")
	}
	for i, entry := range p.Roles {
		err := entry.check(personRoles)
		if _, unfit := model.CleanGroups([]string{entry.Group}); unfit != nil {
			err = fmt.Errorf("group: %q is not the name of a group", entry.Group)
		}
		if err != nil {
			return fmt.Errorf("entry %d of roles: %w", i+1, err)
		}
	}
	return nil
}

func (c *Client) readSecret(read func(string) (string, error)) error {
	if c.ID == "" {
		return errors.New("client_id: is required")
	}
	if c.SecretFile == "" {
		return nil
	}
	text, err := read(c.SecretFile)
	if err != nil {
		return fmt.Errorf("client_secret_file: %w", err)
	}
	if c.secret = strings.TrimSpace(text); c.secret == "" {
		return fmt.Errorf("client_secret_file: %s is empty", c.SecretFile)
	}
	return nil
}

func (s *Service) complete() (err error) {
	if !model.IsPrincipalName(s.Name) {
		return errors.New(`name: must be letters, digits and ". _ - @ +", starting with a letter or digit`)
	}
	if err := cmp.Or(checkURL("issuer", s.Issuer), s.check(append(slices.Clip(personRoles), model.RoleOrchestrator))); err != nil {
		return err
	}
	if s.Audience == "" {
		return errors.New("audience: is required")
	}
	narrowed := false
	for name, values := range s.Claims {
		if len(values) == 0 || slices.Contains(values, "") {
			return fmt.Errorf("claims: %s needs a value", name)
		}
		narrowed = narrowed || name != "iss" && name != "aud" && !slices.ContainsFunc(values, func(v string) bool { return strings.Trim(v, "*") == "" })
	}
	if !narrowed {
		return errors.New("claims: must tell your workloads from all the others that this issuer serves, as sub or repository does")
	}
	s.Groups, err = model.CleanGroups(s.Groups)
	return err
}

func (a Access) check(roles []model.Role) error {
	if !slices.Contains(roles, a.Role) {
		return fmt.Errorf("role: is %q, and must be one of %v", a.Role, roles)
	}
	if a.AllFleets == (len(a.Fleets) > 0) {
		return errors.New("give either fleets or all_fleets: true")
	}
	for _, fleet := range a.Fleets {
		if !model.PlainName.MatchString(fleet) {
			return fmt.Errorf("fleets: %q is not the name of a fleet", fleet)
		}
	}
	return nil
}

// checkURL refuses an address over which keys could be swapped, or secrets read.
func checkURL(what, address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return fmt.Errorf("%s: %q is not an https:// URL", what, address)
	}
	if host := u.Hostname(); u.Scheme == "http" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("%s: %s is off loopback, and so must use https://", what, address)
	}
	return nil
}

// Fleets returns every fleet that the settings name.
func (s *Settings) Fleets() (names []string) {
	if s.People != nil {
		for _, entry := range s.People.Roles {
			names = append(names, entry.Fleets...)
		}
	}
	for _, service := range s.Services {
		names = append(names, service.Fleets...)
	}
	return sortedSet(names)
}

func sortedSet(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
