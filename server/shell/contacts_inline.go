package shell

import (
	"slices"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

// This file records the contacts that no program's arguments show: those of Bash's own sockets, and of code in another language.

func (r *recorder) addContacts(found *addresses, invocation int) {
	if r.spend(targetCost * len(found.hosts)) {
		r.InlineContacts = append(r.InlineContacts, found.contacts(model.Contact{Invocation: invocation, Script: r.place})...)
	}
}

// asUpload says what a program would send if it sent the stream.
func (s *stream) asUpload() model.Upload {
	const fewPieces = 8
	switch {
	case s == nil:
		return model.NoUpload
	case s.partial || len(s.pieces) > fewPieces || slices.ContainsFunc(s.pieces, func(w word) bool { return w.open != nil }):
		return model.UnseenUpload
	}
	return model.AnyUpload
}

func isSocket(file word) bool {
	return strings.HasPrefix(file.text, "/dev/tcp/") || strings.HasPrefix(file.text, "/dev/udp/")
}

// redirectSocket records a redirect to or from /dev/tcp/HOST/PORT.
func (a *analyzer) redirectSocket(file word, upload model.Upload, invocation int) {
	if isSocket(file) {
		host, _, _ := strings.Cut(file.text[len("/dev/tcp/"):], "/")
		found := addresses{upload: upload}
		found.host(host)
		a.addContacts(&found, invocation)
	}
}

// A name in these lists matches the last part of a call's dotted name.
const (
	// urlCalls always take a URL, and hostCalls a host.
	urlCalls  = "urlopen urlretrieve fetch"
	hostCalls = "HTTPConnection HTTPSConnection create_connection SMTP SMTP_SSL FTP TCPSocket fsockopen"
	// requestCalls take a URL if they belong to one of httpModules. Otherwise they count only when they are seen to be given one.
	requestCalls = "get post put patch delete head request stream"
	httpModules  = "requests httpx axios got http https"
	// loadingCalls take a URL or something else.
	loadingCalls = "Request open connect goto axios got WebSocket get_response post_form file_get_contents fopen curl_init read_csv read_json read_html getstore"
)

var sendsBody = model.LazyRegexp(`\b(?:data|json|files|body)\s*[=:]`)

// recordContacts records the URLs and hosts that the script hands to calls that use the network.
func (s *code) recordContacts() {
	s.eachContact(s.file != nil, func(call model.Span, found *addresses) {
		s.moveTo(call)
		s.addContacts(found, s.index)
	})
}

func (s *foreignSource) eachContact(wholeProgram bool, visit func(call model.Span, found *addresses)) {
	if !model.ContainsAny(s.text, "://", "http", "HTTP", "urllib", "requests", "fetch(", "axios", "sock", "smtplib", "ftplib") {
		return
	}
	for name := range callNames(s.bare) {
		dotted := s.bare[name.Start:name.End]
		dot := strings.LastIndexByte(dotted, '.')
		method := dotted[dot+1:]
		isHost := listed(hostCalls, method) || listed("connect connect_ex", method) && strings.HasPrefix(s.bare[name.End:], "((")
		isSure := isHost || listed(urlCalls, method) && (dot < 0 || method != "fetch") || dot > 0 && listed(httpModules, dotted[:dot]) && listed(requestCalls, method)
		if !isSure && !listed(requestCalls, method) && !listed(loadingCalls, method) || !s.spend(wordCost) {
			continue
		}
		args := s.argumentsAt(name.End)
		address := s.address(args[0], maxHops)
		if listed("GET POST PUT PATCH DELETE HEAD", address) {
			method, address = strings.ToLower(address), s.address(args[1], maxHops)
		}
		var found addresses
		switch {
		case isHost:
			found.host(address)
		case wholeURL().MatchString(address):
			found.url(address)
		case isSure && !strings.HasPrefix(address, "/"):
			found.unknown()
		}
		if wholeProgram { // A whole program takes most of its addresses from its settings.
			found.hosts = slices.DeleteFunc(found.hosts, func(host string) bool { return host == "" })
		} else if listed("post put patch post_form", method) || sendsBody().MatchString(s.bare[name.End:args[len(args)-2].End]) {
			found.upload = model.AnyUpload
		}
		if len(found.hosts) > 0 {
			visit(name, &found)
		}
	}
}

// unseenText stands for the part of an address that is not spelled out.
const unseenText = "$("

// expressionStart fits what may come before an address: a parameter's name, a tuple's bracket, or a call that only wraps it.
var expressionStart = model.LazyRegexp(`^(?:[\s=(]|(?:url|host)\s*=|(?:new\s+)?[\w.]*(?:Request|URL|URI)\()*`)

// address returns the text that an expression starts with.
func (s *foreignSource) address(span model.Span, hops int) string {
	if !s.spend(wordCost + 16*(span.End-span.Start)) {
		return unseenText
	}
	span.Start += len(expressionStart().FindString(s.bare[span.Start:span.End]))
	bare := s.bare[span.Start:span.End]
	text, end := unseenText, span.End
	if quote := strings.IndexAny(bare, quoteMarks); quote >= 0 && quote <= 2 && strings.Trim(bare[:quote], "frb") == "" {
		if literals := s.literalsFrom(span.Start + quote); len(literals) > 0 && literals[0].End <= span.End {
			text, end = s.unquote(literals[0]), literals[0].End
		}
	} else if name := codeName().FindString(bare); name != "" && strings.HasPrefix(strings.TrimPrefix(bare, "$"), name) && hops > 0 {
		if definition, ok := s.definition(name, span.Start); ok {
			text, end = s.address(definition, hops-1), span.Start+strings.Index(bare, name)+len(name)
		}
	}
	switch rest := strings.TrimSpace(s.bare[end:span.End]); {
	case rest == "" || rest[0] == ')' || rest[0] == ',':
		return text
	case rest[0] == '+' && hops > 0:
		return text + s.address(model.Span{Start: end + strings.IndexByte(s.bare[end:], '+') + 1, End: span.End}, hops-1)
	}
	return text + unseenText
}
