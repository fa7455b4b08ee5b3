package priors

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"

	"github.com/charter-governance/charter/server/hostname"
	"github.com/charter-governance/charter/server/model"
	"github.com/charter-governance/charter/server/statements"
)

// functions is the library of conditions on SQL, URLs and hosts.
type functions struct{}

func (functions) ProgramOptions() []cel.ProgramOption { return nil }

func (functions) CompileOptions() []cel.EnvOption {
	texts := cel.ListType(cel.StringType)
	// In CEL's units a scan costs a tenth for each byte. SQL may be read four times, token by token.
	parsing := cost.Sum(cost.Const(50), cost.Scale(cost.Arg(0), 2))
	scanning := cost.Sum(cost.Const(10), cost.StringScan(cost.Arg(0)))
	return slices.Concat(
		[]cel.EnvOption{ext.Network(), cel.ASTValidators(hostPatterns{})},
		textFunction("isReadOnlySQL", cel.BoolType, parsing, func(text string) (any, error) { return statements.IsReadOnly(text), nil }),
		listFunction("isReadOnlySQL", cost.Sum(parsing, cost.Arg(1)), func(text string, allowed []string) (bool, error) {
			return statements.IsReadOnly(text, allowed...), nil
		}),
		textFunction("sqlTables", texts, parsing, sqlTables),
		textFunction("urlScheme", cel.StringType, scanning, func(text string) (any, error) { return hostname.Cut(text).Scheme, nil }),
		textFunction("urlHost", cel.StringType, scanning, func(text string) (any, error) { return urlHost(text) }),
		textFunction("urlPort", cel.IntType, scanning, urlPort),
		textFunction("urlPath", cel.StringType, scanning, urlPath),
		listFunction("hostIn", cost.Sum(scanning, cost.Scale(cost.Arg(1), 5)), hostIn),
	)
}

func textFunction(name string, result *cel.Type, price cost.QuantityExpr, call func(string) (any, error)) []cel.EnvOption {
	id := name + "_string"
	return []cel.EnvOption{
		cel.Function(name, cel.Overload(id, []*cel.Type{cel.StringType}, result, cel.UnaryBinding(func(text ref.Val) ref.Val {
			value, err := call(string(text.(types.String)))
			return celResult(name, value, err)
		}))),
		cel.CostModel(cost.Overload(id, cost.EvalCost(price))),
	}
}

func listFunction(name string, price cost.QuantityExpr, call func(string, []string) (bool, error)) []cel.EnvOption {
	id := name + "_string_list"
	return []cel.EnvOption{
		cel.Function(name, cel.Overload(id, []*cel.Type{cel.StringType, cel.ListType(cel.StringType)}, cel.BoolType, cel.BinaryBinding(func(text, list ref.Val) ref.Val {
			items, err := list.ConvertToNative(reflect.TypeFor[[]string]())
			if err != nil {
				return celResult(name, nil, err)
			}
			holds, err := call(string(text.(types.String)), items.([]string))
			return celResult(name, holds, err)
		}))),
		cel.CostModel(cost.Overload(id, cost.EvalCost(price))),
	}
}

func celResult(name string, value any, err error) ref.Val {
	if err != nil {
		return types.WrapErr(fmt.Errorf("%s(): %w", name, err))
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

func sqlTables(text string) (any, error) {
	parsed, err := statements.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("the SQL cannot be read: %w", err)
	}
	return parsed.Tables, nil
}

var errNoHost = errors.New("the text names no host for certain")

func splitURL(text string) (host, port string, _ error) {
	u := hostname.Cut(text)
	host, port, ok := hostname.Split(u.Authority)
	if !ok || u.IsLocal() || strings.Contains(host+port, "*") {
		return "", "", errNoHost
	}
	return host, port, nil
}

func urlHost(text string) (string, error) {
	host, _, err := splitURL(text)
	return host, err
}

var defaultPorts = map[string]string{"http": "80", "ws": "80", "https": "443", "wss": "443"}

func urlPort(text string) (any, error) {
	_, port, err := splitURL(text)
	if err != nil {
		return nil, err
	}
	return strconv.Atoi(cmp.Or(port, defaultPorts[hostname.Cut(text).Scheme], "0"))
}

// urlPath gives the path as most servers would take it, so that /public/../admin and /%61dmin are /admin.
func urlPath(text string) (any, error) {
	rest := hostname.Cut(text).Rest
	decoded, err := url.PathUnescape(rest[:strings.IndexAny(rest+"?", "?#")])
	return path.Clean("/" + strings.ReplaceAll(decoded, `\`, "/")), err
}

// hostIn takes a URL, a host, or an item of effects.hosts.
func hostIn(text string, patterns []string) (found bool, _ error) {
	host := text
	if name, isRemote := strings.CutPrefix(text, hostname.RemotePrefix); text == model.UnknownHost {
		host = ""
	} else if !isRemote || strings.Contains(name, "@") {
		var err error
		if host, err = urlHost(text); err != nil {
			return false, err
		}
	}
	for _, written := range patterns {
		pattern, err := hostname.ParsePattern(written)
		if err != nil {
			return false, fmt.Errorf("%.80q: %w", written, err)
		}
		found = found || pattern.Matches(host)
	}
	return found, nil
}

// hostPatterns refuses, when a condition is compiled, a pattern that hostIn would fail on.
type hostPatterns struct{}

func (hostPatterns) Name() string { return "charter.host_patterns" }

func (hostPatterns) Validate(_ *cel.Env, _ cel.ValidatorConfig, checked *ast.AST, issues *cel.Issues) {
	for _, call := range ast.MatchDescendants(ast.NavigateAST(checked), ast.FunctionMatcher("hostIn")) {
		list := call.AsCall().Args()[1]
		if list.Kind() != ast.ListKind {
			continue
		}
		for _, item := range list.AsList().Elements() {
			written, isText := item.AsLiteral().(types.String)
			if _, err := hostname.ParsePattern(string(written)); isText && err != nil {
				advice := strings.Replace(hostAdvice(string(written), err), "Write host: ", "Write ", 1)
				issues.ReportErrorAtID(item.ID(), "%.80q could never match: %s", string(written), model.Clip(advice, maxAdvice))
			}
		}
	}
}
