package priors

import (
	"errors"
	"fmt"
	"net/mail"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	celtraits "cel.dev/cel-go/common/types/traits"
)

// addressesFunction declares addresses(), which gives each email address in a header's text or in a
// list of such texts, bare and in lower case. A test on the text itself sees only its last address.
func addressesFunction() cel.EnvOption {
	return cel.Function("addresses", cel.Overload("addresses_dyn", []*cel.Type{cel.DynType}, cel.ListType(cel.StringType),
		cel.UnaryBinding(func(value ref.Val) ref.Val {
			found, err := appendAddresses([]string{}, value)
			if err != nil {
				return types.WrapErr(err)
			}
			return types.NewStringList(types.DefaultTypeAdapter, found)
		})))
}

func appendAddresses(found []string, value ref.Val) (_ []string, err error) {
	switch value := value.(type) {
	case types.Null:
		return found, nil
	case types.String:
		return appendParsed(found, string(value))
	case celtraits.Lister:
		for items := value.Iterator(); err == nil && items.HasNext() == types.True; {
			found, err = appendAddresses(found, items.Next())
		}
		return found, err
	}
	return nil, errNoAddresses
}

var errNoAddresses = errors.New("addresses() takes text or a list of text")

func appendParsed(found []string, header string) ([]string, error) {
	if strings.TrimSpace(header) == "" {
		return found, nil
	}
	list, err := mail.ParseAddressList(header)
	if err != nil { // Outlook separates addresses with semicolons.
		list, err = mail.ParseAddressList(strings.ReplaceAll(header, ";", ","))
	}
	if err != nil {
		return nil, fmt.Errorf("reading a list of addresses: %w", err)
	}
	for _, address := range list {
		found = append(found, strings.ToLower(address.Address))
	}
	return found, nil
}
